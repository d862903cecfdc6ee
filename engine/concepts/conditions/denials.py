"""Negated conjunctions that compare numbers, as a `never` leaves behind, in the light of the other conditions."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from ....kb.goals import Atom, conjoin, negate
from ....kb.terms import Struct, Term, Var, args_of, is_number, key_of, variables
from ....kb.unify import substitute
from ...constraints import computed_values, feasible, numeric_variables, partial_calls, simplify
from .standardizing import negated_goals

MAX_CONTEXT = 12  # tests that one negation is compared with, so that a long plan takes time in step with its length


def with_values(
    conditions: Sequence[Term], tests: Sequence[Term], kept: Collection[Var], inexact: Collection[Var]
) -> list[Term]:
    """The conditions, with the values that the `tests` compute put into the comparisons of each negation."""
    numeric = numeric_variables(tests)
    split = {each: parts for each in conditions if (parts := _split(each, numeric))}
    needed = variables(*[goal for each in conditions for goal in (split[each][0] if each in split else [each])])
    values = computed_values(tests, {*kept, *needed}, inexact) if split else {}
    found = []
    for condition in conditions:
        others, comparisons = split.get(condition, ([], []))
        if values.keys().isdisjoint(variables(*comparisons)):
            found.append(condition)
        elif (simple := simplify([substitute(each, values) for each in comparisons], (), inexact)) is not None:
            found.append(negate(conjoin(others + simple)))
    return found


def in_context(
    conditions: Sequence[Term], tests: Sequence[Term], outer: Collection[Var], inexact: Collection[Var]
) -> list[Term]:
    """The conditions without each negation that the `tests` or a like one ensure, or a part that the tests imply.

    Negations that cannot all hold where two things are the same give way to the condition that those differ.
    """
    context, numeric = _Context(tests, inexact), numeric_variables(tests)
    found: dict[Term, Term] = {}  # what takes the place of each condition that stays
    latest: dict[object, tuple[Term, list[Term]]] = {}  # of each shape, the last negation, and its comparisons
    if_same = defaultdict[frozenset[Term], list[Term]](list)
    for condition in conditions:
        others, comparisons = _split(condition, numeric) or ([], [])
        if comparisons and not context.allows(comparisons):
            continue
        needed = context.needed(comparisons, outer)
        found[condition] = condition if needed == comparisons else negate(conjoin(others + needed))
        if not needed or not all(variable in outer for variable in variables(condition)):
            continue
        if len(needed) == len(others) == 1 and key_of(others[0]) == ("=", 2):
            if_same[frozenset(args_of(others[0]))].append(negate(needed[0]))
        earlier, denied = latest.setdefault(shape := (*others, frozenset(variables(*needed))), (condition, needed))
        if earlier is not condition and context.implies(needed, denied):
            del found[condition]
        else:
            latest[shape] = condition, needed
            if earlier is not condition and context.implies(denied, needed):
                del found[earlier]
    apart = [pair for pair, implied in if_same.items() if not context.allows(implied)]
    return [_kept_apart(condition, apart) for condition in found.values()]


def _kept_apart(condition: Term, apart: Collection[frozenset[Term]]) -> Term:
    """The inequality that implies a negation, if its two sides must differ anyway; or else the condition itself."""
    for part in negated_goals(condition) or ():
        if key_of(part) == ("=", 2) and frozenset(args_of(part)) in apart:
            return Struct("\\=", args_of(part))
    return condition


def _split(condition: Term, numeric: Collection[Var]) -> tuple[list[Term], list[Term]] | None:
    """A negation's other goals, and those of its comparisons that cannot raise an error. None if it has none."""
    others, comparisons = list[Term](), list[Term]()
    for part in negated_goals(condition) or ():
        if key_of(part) == ("\\=", 2) and all(is_number(side) or side in numeric for side in args_of(part)):
            comparisons.append(Struct("=\\=", args_of(part)))
        elif not Atom(part).is_comparison:
            if comparisons and key_of(part) != ("=", 2):
                return None  # the comparisons may be what keeps this goal from raising an error
            others.append(part)
        elif partial_calls(*args_of(part)):
            return None
        else:
            comparisons.append(part)
    return (others, comparisons) if comparisons else None


class _Context:
    """Tests that are known to hold, by the variables that they mention."""

    def __init__(self, tests: Sequence[Term], inexact: Collection[Var]) -> None:
        self._inexact, self._tests = inexact, defaultdict[Var, list[Term]](list)
        for test in tests:
            for variable in variables(test):
                self._tests[variable].append(test)

    def allows(self, goals: Sequence[Term]) -> bool:
        """False if some arithmetic goals contradict the tests on their variables."""
        near = dict.fromkeys([test for variable in variables(*goals) for test in self._tests[variable][:MAX_CONTEXT]])
        return feasible([*list(near)[:MAX_CONTEXT], *goals], self._inexact)

    def implies(self, premises: Sequence[Term], comparisons: Sequence[Term]) -> bool:
        return not any(self.allows([*premises, negate(each)]) for each in comparisons)

    def needed(self, comparisons: list[Term], outer: Collection[Var]) -> list[Term]:
        """The comparisons, less each one of `outer` variables that the tests and the others imply."""
        for each in [each for each in comparisons if all(variable in outer for variable in variables(each))]:
            if self.implies(rest := [other for other in comparisons if other is not each], [each]):
                comparisons = rest
        return comparisons
