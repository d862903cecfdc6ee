"""Reading comparisons between values that may be dates.

Against a date, a timestamp stands for its day, so `=<` and `=:=` are not transitive: an evening is no later than its
day, which is no later than its morning. Each value is therefore an interval of time, and only `<` is an order on them.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from ...kb.dates import read_date
from ...kb.errors import EvaluationError
from ...kb.terms import Struct, Term, Var, args_of, key_of
from ..rules import COMPARISONS, compare
from .linear import EQUAL, MIRRORED, Constraint, Linear
from .system import System


def may_compare_dates(goals: Iterable[Term]) -> bool:
    """Whether the goals only compare variables and dates."""
    return all(
        key_of(goal)[0] in COMPARISONS and all(type(side) is Var or read_date(side) for side in args_of(goal))
        for goal in goals
    )


def read_dates(goals: Sequence[Struct]) -> System:
    """A system for normalized goals that only compare variables and dates."""
    system = System()
    for goal in dict.fromkeys(goals):
        name, (left, right) = goal.name, goal.args
        if name in ("<", ">"):
            system.tests.append(Constraint(Linear({left: 1}).minus(Linear({right: 1})), name))
        else:
            system.verbatim.append(goal)
        system.consequences += _consequences(name, left, right)
    sides = dict.fromkeys([side for goal in goals for side in goal.args])
    system.consequences += [_end_to_start(side, side, ">=") for side in sides]
    for earlier, later in pairwise(sorted([side for side in sides if type(side) is str])):
        with suppress(EvaluationError):  # only one of them says its time zone
            if compare("<", earlier, later):
                system.signs.append(Constraint(Linear({earlier: 1, later: -1}), "<"))
    return system


def _consequences(name: str, left: Term, right: Term) -> Iterator[Constraint]:
    """What a comparison says of the ends of its sides; and, if one is a date, of the other's day."""
    for first, relation, second in ((left, name, right), (right, MIRRORED[name], left)):
        if relation in ("<", ">=", EQUAL):
            yield _end_to_start(first, second, "<" if relation == "<" else ">=")
        if (date := read_date(second)) and not date.is_timestamp:
            yield Constraint(Linear({Struct("day", (first,)): 1}, -date.day), relation)


def _end_to_start(first: Term, second: Term, relation: str) -> Constraint:
    """How the end of one interval compares with the start of another."""
    return Constraint(Linear({Struct("end", (first,)): 1, Struct("start", (second,)): -1}), relation)
