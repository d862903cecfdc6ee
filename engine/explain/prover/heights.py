"""Lower bounds on the heights of proofs, from the rules and from the rounds of the forward chainer."""

from collections import Counter

from ....kb.stack import recursive
from ....kb.terms import Term, key_of
from ...core.snapshot import Snapshot
from ...rules import Component
from ..rulebook import Rulebook

_MAX_BLIND_WAYS = 2_000  # instances of one recursion, after which deriving it costs less than going on


class Heights:
    def __init__(self, base: Snapshot) -> None:
        self._base, self._rulebook = base, base.theory.state(Rulebook)
        self._floors: dict[Component, int] = {}
        self._ways_seen: Counter[Component] = Counter()

    def least(self, goal: Term) -> int:
        """A lower bound on the height of the proofs of a true goal that is not a stored fact."""
        if (component := self._component(goal)) is None:
            return 0
        return self._floor(component) + self._base.level(goal)

    def sharpen(self, goal: Term, ways: int) -> bool:
        """Note that the search has met so many more ways to prove a goal, and say whether the bounds are now better.

        Without rounds, a doubly recursive rule has cubically many instances to look at, so at some point it is derived.
        """
        if (component := self._component(goal)) is None or self._ways_seen[component] > _MAX_BLIND_WAYS:
            return False
        self._ways_seen[component] += ways
        if self._ways_seen[component] <= _MAX_BLIND_WAYS or not component.bottom_up or component.growing:
            return False
        if component.linear:
            return False
        self._base.derive(component, exact_levels=True)
        return True

    def _component(self, goal: Term) -> Component | None:
        return self._base.program.component(goal) if self._rulebook.rules(key_of(goal)) else None

    @recursive
    def _floor(self, component: Component | None) -> int:
        """The least height that the rules allow to any fact of a component."""
        if component is None:
            return 0
        if component not in self._floors:
            self._floors[component] = 0
            heights = [0 for member in component.members if member.facts]
            for rule in [rule for member in component.members for rule in member.clauses]:
                below = [self._component(goal.term) for goal in rule.goal.conjuncts]
                if component not in below:
                    heights.append(max([1 + self._floor(each) for each in below], default=0))
            self._floors[component] = min(heights, default=0)
        return self._floors[component]
