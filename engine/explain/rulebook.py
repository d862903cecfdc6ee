"""The rules as they were written, in standard order, so that the order of a file decides nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from ...kb.clauses import Clause
from ...kb.goals import RESERVED, Goal, conjuncts
from ...kb.terms import Key, Term, args_of, key_of, row_order
from ...kb.unify import canonical, renaming, substitute
from ..core.snapshot import Snapshot
from ..rules import Definition, signature
from .goals import written_rules


class _Rules:
    """The rules of one predicate, indexed by the constants and functors in their heads."""

    def __init__(self, definition: Definition, rules: list[Clause]) -> None:
        self.definition = definition  # the engine replaces this whenever the rules change
        self.all = sorted(rules, key=lambda rule: row_order(canonical((rule.head, *conjuncts(rule.body)))[1:]))
        self._numbers: dict[tuple[int, object], list[int]] = defaultdict(list)
        for number, rule in enumerate(self.all):
            for position, arg in enumerate(args_of(rule.head)):
                self._numbers[position, signature(arg)].append(number)
        self._selective = {position for position, mark in self._numbers if mark is not None}

    def fitting(self, goal: Term) -> Sequence[Clause]:
        choices = [
            (self._numbers.get((position, mark), []), self._numbers.get((position, None), []))
            for position in self._selective
            if (mark := signature(args_of(goal)[position])) is not None
        ]
        if not choices:
            return self.all
        same, general = min(choices, key=lambda lists: sum(map(len, lists)))
        return [self.all[number] for number in sorted(same + general)]


class Rulebook:
    """Finds the written rules of a predicate, or those that may fit a goal. It follows changes to the rules."""

    def __init__(self, base: Snapshot, rules_of: Callable[[Snapshot, Key], list[Clause]] = written_rules) -> None:
        self._base, self._rules_of = base, rules_of
        self._known: dict[Key, _Rules] = {}

    def rules(self, key: Key) -> Sequence[Clause]:
        return () if key in RESERVED else self._of(key).all

    def fitting(self, goal: Term) -> Sequence[Clause]:
        """The rules whose heads may unify with a goal."""
        return () if key_of(goal) in RESERVED else self._of(key_of(goal)).fitting(goal)

    def unfoldings(self, goal: Term) -> Iterator[tuple[Term, Goal]]:
        """The head and body of each rule that may fit a goal, with new variables."""
        for rule in self.fitting(goal):
            fresh = renaming(rule.head, rule.goal.term)
            yield substitute(rule.head, fresh), rule.goal.substitute(fresh)

    def _of(self, key: Key) -> _Rules:
        definition, rules = self._base.program.definition(key), self._known.get(key)
        if rules is None or rules.definition is not definition:
            rules = self._known[key] = _Rules(definition, self._rules_of(self._base, key))
        return rules


def rulebook_for_repairs(base: Snapshot) -> Rulebook:
    """A rulebook that also has the library's rules that call a goal, such as those of `maplist`."""

    def rules_of(base: Snapshot, key: Key) -> list[Clause]:
        rules = base.rules_of(key)
        calls_a_goal = any(name == "call" for rule in rules for name, _ in rule.goal.called_keys())
        return rules if calls_a_goal else written_rules(base, key)

    return Rulebook(base, rules_of)
