"""The range of one variable, with ends at which evaluation agrees."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from ...kb.errors import EvaluationError
from ...kb.numbers import DIGITS
from ...kb.terms import Term, Var, number, variables
from ...kb.unify import substitute
from .digits import SHORT_DIGITS, is_short, value_of
from .system import normalized


class Bound(NamedTuple):
    value: Fraction
    strict: bool


class Range(NamedTuple):
    """The values of one variable. A missing bound is infinite."""

    low: Bound | None
    high: Bound | None
    excluded: list[Fraction]


def as_evaluated(span: Range, goals: Sequence[Term], variable: Var) -> Range:
    """The range, with each end that is no short number moved to where evaluation of the goals changes its verdict.

    That can be done only if the goals have no other variable.
    """

    def passes(value: Fraction) -> bool:
        try:
            return normalized([substitute(goal, {variable: nearest_number(value)}) for goal in goals], ()) is not None
        except EvaluationError:
            return False

    if variables(*goals) != [variable]:
        return span
    return Range(_threshold(span.low, 1, passes), _threshold(span.high, -1, passes), span.excluded)


def _threshold(end: Bound | None, inward: int, passes: Callable[[Fraction], bool]) -> Bound | None:
    """The end, moved by bisection to two neighbouring numbers of which one passes. It names the shorter of them."""
    if end is None or is_short(end.value):
        return end
    margin = inward * max(abs(end.value), Fraction(1)) / 10**SHORT_DIGITS
    outside, candidates = _nearest(end.value - margin), [_nearest(end.value + margin), _nearest(end.value)]
    if (inside := next(filter(passes, candidates), None)) is None or passes(outside):
        return end
    while (middle := _nearest((inside + outside) / 2)) not in (inside, outside):
        inside, outside = (middle, outside) if passes(middle) else (inside, middle)
    bound = min(inside, outside, key=lambda value: (len(repr(nearest_number(value))), value))
    return Bound(bound, strict=bound == outside)


def _nearest(value: Fraction) -> Fraction:
    return Fraction(value_of(nearest_number(value)))


def nearest_number(value: Fraction) -> int | float:
    """The nearest number that evaluation could give."""
    return round(value) if abs(value) >= 10**DIGITS else number(float(f"{float(value):.{DIGITS}g}"))
