"""Recursive predicates under a negation, where the plan changes what they rest on.

Their rules cannot be unfolded to the end, so the facts that the trajectory gives them stand in for them. Those are all
the facts in any state where no rule leads from them to another, which is a condition without recursion. They are all
true in any state where each has a proof.
"""

from typing import NamedTuple

from ....kb.goals import conjoin, negate
from ....kb.terms import Key, Struct, Term, key_of, make_list
from ....kb.unify import unify
from ...core.base import Base
from ...explain.goals import is_recursive, most_general, written_rules
from ..conditions.standardizing import renamed_rule
from .read_sets import ReadSets
from .trajectory import Trajectory

MAX_LISTED_FACTS = 500  # of one predicate at one step; conditions that list more could not be read

_MEMBER = ("member", 2)


class StandIn(NamedTuple):
    """Facts that take the place of a recursive goal, and what has yet to be shown for them to do so."""

    facts: list[Term]
    must_hold: list[Term]
    must_fail: list[Term]


class Recursions:
    """For one attempt, in which each thing is asked to be shown only once."""

    def __init__(self, base: Base, trajectory: Trajectory, read_sets: ReadSets) -> None:
        self._base, self._trajectory, self._read_sets = base, trajectory, read_sets
        self._facts: dict[tuple[Key, int], list[Term] | None] = {}
        self._asked: set[tuple[object, int]] = set()

    def is_unchanged(self, goal: Term, time: int) -> bool:
        """Whether the trajectory gives a goal the same answers after so many steps as at the start."""
        return self._answers(goal, time) == self._answers(goal, 0)

    def stand_in(self, goal: Term, time: int, wanted: bool) -> StandIn | None:
        """At least the goal's answers after so many steps; or at most those, if it is `wanted`. None if not known."""
        if (facts := self._answers(goal, time)) is None:
            return None
        if wanted:
            return StandIn(facts, [fact for fact in facts if self._is_new(fact, time)], [])
        rules = written_rules(self._base, key_of(goal)) if self._is_new(key_of(goal), time) else []
        known = self._facts[key_of(goal), time] or []
        escapes = [conjoin([body, negate(among(head, known))]) for head, body in map(renamed_rule, rules)]
        return StandIn(facts, [], escapes)

    def _is_new(self, thing: object, time: int) -> bool:
        is_new = (thing, time) not in self._asked
        self._asked.add((thing, time))
        return is_new

    def _answers(self, goal: Term, time: int) -> list[Term] | None:
        if (key := key_of(goal), time) not in self._facts:
            general = most_general(key)
            is_plain = (
                self._base.kind_of(key) == "user" and is_recursive(self._base, general) and self._is_monotone(key)
            )
            is_listable = is_plain and self._base.kind_of(_MEMBER) == "builtin"
            self._facts[key, time] = self._trajectory.facts(general, time, MAX_LISTED_FACTS) if is_listable else None
        facts = self._facts[key, time]
        return None if facts is None else [fact for fact in facts if unify(goal, fact) is not None]

    def _is_monotone(self, key: Key) -> bool:
        """Whether only its rules give it facts, and none of those asks for it under a negation or an aggregate."""
        dependencies = self._base.program.dependencies
        cycle = [each for each in dependencies(most_general(key)) if key in dependencies(most_general(each))]
        atoms = [pair for each in cycle for rule in self._base.store.rules(each) for pair in rule.goal.polarities()]
        is_added = any(self._read_sets.direct_cause(most_general(each), True) for each in cycle)
        return not is_added and all(polarity.positive for atom, polarity in atoms if atom.key in cycle)


def among(goal: Term, facts: list[Term]) -> Term:
    """The goal that an atom is one of these facts."""
    if goal in facts or not facts:
        return "true" if facts else "fail"
    return Struct("=", (goal, facts[0])) if len(facts) == 1 else Struct(_MEMBER[0], (goal, make_list(facts)))
