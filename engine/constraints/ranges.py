"""The ranges of one variable, with ends at which evaluation agrees."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from ...kb.errors import EvaluationError, LimitError
from ...kb.numbers import DIGITS, InexactNumber
from ...kb.terms import Struct, Term, Var, number, variables
from ...kb.unify import substitute
from .digits import SHORT_DIGITS, is_short, value_of
from .system import normalized
from .writing import decimal, write_value

Stored: TypeAlias = int | float

MAX_END = 10**50  # integers are exact, so each further digit makes an end slower to find
_NEAR = Fraction(1, 10 ** (SHORT_DIGITS - 1))  # rounding moves an end by less than this share of it, or of 1
_LAST_DIGITS = Fraction(1, 10 ** (DIGITS - 2))  # and as a rule by less than this
_TINY = 1e-300  # stands for the neighbour of 0
_FAR = (10**SHORT_DIGITS, 10**100)  # where a large number has absorbed a small one, if it ever does


class Unsolved(Exception):
    """Some comparisons are too hard to solve, or evaluation does not bear out their solution."""


class Bound(NamedTuple):
    value: Fraction
    strict: bool


class Range(NamedTuple):
    """The values of one variable. A missing bound is infinite."""

    low: Bound | None
    high: Bound | None
    excluded: list[Fraction]

    def holds(self, value: Fraction) -> bool:
        ends = [(end, (value - end.value) * side) for end, side in ((self.low, 1), (self.high, -1)) if end]
        return all(room > 0 if end.strict else room >= 0 for end, room in ends) and value not in self.excluded

    @property
    def points(self) -> list[Fraction]:
        """Its ends, and the values that it excludes."""
        return [*[end.value for end in (self.low, self.high) if end], *self.excluded]

    def comparisons(self, subject: Term) -> list[Struct]:
        """The goals that keep a variable or an expression within it."""
        if self.low and self.low == self.high:
            return [Struct("=:=", (subject, write_value(self.low.value)))]
        limits = [(self.low, ">", ">="), (self.high, "<", "=<"), *[(Bound(v, True), "=\\=", "") for v in self.excluded]]
        return [Struct(names[not end.strict], (subject, write_value(end.value))) for end, *names in limits if end]


def passing_ranges(crossings: Collection[Fraction], passes: Callable[[Stored], bool]) -> list[Range]:
    """The ranges of the numbers that pass a test, in order, given the points near which its verdict may change.

    Every verdict is the test's own. Raises `Unsolved` if one changes where the points say that it cannot.
    """
    if any(abs(point) > MAX_END for point in crossings):
        raise Unsolved
    near = {each for point in crossings for each in _around(point)}
    far = [side * size for size in (*_FAR, 2 * int(max(map(abs, near), default=0))) for side in (-1, 1)]
    verdicts = {value: passes(value) for value in near}
    for value in [*far, *[nearest_number((a + b) / 2) for a, b in pairwise(sorted(crossings))]]:
        with suppress(LimitError, InexactNumber):  # a number that is too long to work with has no verdict
            verdicts[value] = passes(value)
    if not (values := sorted(verdicts)):
        raise Unsolved
    ends: list[Bound | None] = [None] if verdicts[values[0]] else []
    for a, b in pairwise(values):
        if verdicts[a] != verdicts[b]:
            if b - a > 2 * _NEAR * max(abs(a), 1):
                raise Unsolved
            ends.append(_threshold(a, b, passes) if verdicts[a] else _threshold(b, a, passes))
    return [Range(low, high, []) for low, high in zip(ends[::2], [*ends[1::2], None])]


def _around(point: Fraction) -> list[Stored]:
    steps = [_NEAR * max(abs(point), Fraction(1)), _LAST_DIGITS * abs(point) or Fraction(_TINY)]
    beside = [nearest_number(point + side * step) for step in steps for side in (-1, 1)]
    return [decimal(point) or nearest_number(point), *beside]


def _threshold(inside: Stored, outside: Stored, passes: Callable[[Stored], bool]) -> Bound:
    """The end between a number that passes and one that fails. Of the two neighbours there, it names the shorter."""
    while True:
        middle = nearest_number(Fraction(value_of(inside) + value_of(outside), 2))
        if middle in (inside, outside) or abs(middle) < _TINY:
            end = min(inside, outside, key=lambda value: (len(repr(value)), value))
            return Bound(Fraction(value_of(end)), strict=end == outside)
        inside, outside = (middle, outside) if passes(middle) else (inside, middle)


def tidied(ranges: Sequence[Range], holds_short_numbers: bool) -> list[Range]:
    """The ranges, with one for two that meet. For short numbers, an end that rounding has moved off one is put back."""
    found: list[Range] = []
    for span in ranges:
        moved = Range(_shortened(span.low, span), _shortened(span.high, span), [])
        is_lost = moved.low and moved.high and moved.low.value == moved.high.value and moved.low.strict
        low, high, _ = moved if holds_short_numbers and not is_lost else span
        if found and low and (last := found[-1]).high and last.high.value == low.value:
            found[-1] = Range(last.low, high, last.excluded + [low.value] * (low.strict and last.high.strict))
        else:
            found.append(Range(low, high, []))
    return found


def _shortened(end: Bound | None, span: Range) -> Bound | None:
    if end is None:
        return None
    short = round(end.value, max(SHORT_DIGITS - len(str(abs(int(end.value)))), 0))
    is_close = abs(short - end.value) < 10 * _LAST_DIGITS * max(abs(short), Fraction(1))
    return Bound(short, not span.holds(short)) if is_close and is_short(short) else end


def as_evaluated(span: Range, goals: Sequence[Term], variable: Var) -> Range:
    """The range, with each end that is no short number moved to where evaluation of the goals changes its verdict.

    That can be done only if the goals have no other variable.
    """

    def passes(value: Stored) -> bool:
        try:
            return normalized([substitute(goal, {variable: value}) for goal in goals], ()) is not None
        except EvaluationError:
            return False

    def moved(end: Bound | None, inward: int) -> Bound | None:
        if end and not is_short(end.value):
            *inner, outside = sorted(_around(end.value), reverse=inward > 0)
            if (inside := next(filter(passes, inner), None)) is not None and not passes(outside):
                return _threshold(inside, outside, passes)
        return end

    return Range(moved(span.low, 1), moved(span.high, -1), span.excluded) if variables(*goals) == [variable] else span


def nearest_number(value: Fraction) -> Stored:
    """The nearest number that evaluation could give."""
    return round(value) if abs(value) >= 10**DIGITS else number(float(f"{float(value):.{DIGITS}g}"))
