"""The numbers with which a repair works.

Tracing a trial gives a cell: conditions under which it would go the same way. The search steps from cell to cell,
outwards from the numbers that the facts have now, and tries one point in each.
"""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_EVEN, Context
from fractions import Fraction
from typing import NamedTuple

from ....kb.budget import Budget
from ....kb.errors import EvaluationError
from ....kb.numbers import AMOUNT_PLACES
from ....kb.terms import Struct, Term, Var, args_of, key_of, variables
from ....kb.unify import substitute
from ...constraints import Bound, Range, bounds, decimal, is_arithmetic, nearest_number, ranges, simplify
from ...rules import compare, exact
from .effort import POINT, charge
from .tweaks import Point

_EFFORT = 80  # failing cells that are tried in search of one that works
_FURTHER_EFFORT = 14  # and then in search of another range: enough to step over a few holes
_UNTRACED_EFFORT = 10  # what a point counts as if its trace was cut short, as its neighbours are only guesses
_MAX_CELLS = 40  # that a range is extended by, and halvings of the distance between two points
_BLIND_STEPS = (-1, 1, -2, 2, -3, 3)  # tried where the conditions show no way on; they reach every day of the week
_FACTORS = (2, 0.5, 4, 0.25, 16, 0.0625, 256, 0)  # and then these, to find the order of magnitude
_TRUSTED_DIGITS, _ROUNDING_ERROR = 12, Fraction(1, 10**13)  # evaluation keeps 15 digits, and a few roundings add up
_TRUSTED = Context(_TRUSTED_DIGITS, ROUND_HALF_EVEN, traps=[])  # the host's own context may trap or round otherwise
_CLOSE = Fraction(1, 1000)  # this is less than a penny, so the next cell is met even between two prices
_CLOSEST = Fraction(1, 10**11)  # a share of an edge that is more than rounding can move it by
_STRICT = {">=": ">", "=<": "<"}
_ANY = Range(None, None, [])


@dataclass
class Cell:
    """The outcome of a trial at one point, and the conditions under which other points have the same outcome."""

    point: Point
    works: bool
    conditions: Sequence[Term]
    whole: bool = True  # False if the trace was cut short, and so vouches for the point alone
    is_pinned: bool = False  # whether a condition keeps a number as it is only because the trace lost sight of it
    rounded: Collection[Term] = ()  # the conditions that evaluation may decide otherwise at their very bound

    def is_solved(self, unknown: Var) -> bool:
        """Whether the range of an unknown is known under each condition."""
        return all(ranges(each, unknown) is not None for each in self._along(unknown))

    def edge(self, unknown: Var, side: int) -> Bound | None:
        """The nearest bound or excluded value on one side, with the other unknowns where they are."""
        here, edges = Fraction(exact(self.point[unknown])), []
        for condition in self._along(unknown):
            low, high, excluded = self.span(condition, unknown)
            edges += [Bound(hole, True) for hole in excluded if (hole - here) * side > 0]
            edges += filter(None, [low if side < 0 else high])
        return min(edges, key=lambda edge: (edge.value * side, not edge.strict), default=None)

    def neighbours(self) -> Iterator[Point]:
        """Points to try next: just beyond each edge, and further guesses where the conditions are no guide."""
        for unknown, value in self.point.items():
            values = [other for side in (-1, 1) for other in _beyond(self.edge(unknown, side), side)]
            is_blind = self.is_pinned or not self.is_solved(unknown)
            values += [value + step for step in _BLIND_STEPS if is_blind]
            values += [
                nearest_number(Fraction(value) * Fraction(each)) for each in _FACTORS if is_blind or not self.whole
            ]
            yield from ({**self.point, unknown: other} for other in values)

    def _along(self, unknown: Var) -> list[Term]:
        others: dict[Var, Term] = {other: value for other, value in self.point.items() if other is not unknown}
        return [substitute(each, others) for each in self.conditions if unknown in variables(each)]

    def span(self, condition: Term, unknown: Var) -> Range:
        """The range about the point in which a condition holds, or every number if that is not known."""
        here, spans = Fraction(exact(self.point[unknown])), ranges(condition, unknown)
        if spans is None or len(spans) == 1:
            return spans[0] if spans else _ANY
        return next((each for each in spans if each.holds(here)), Range(Bound(here, False), Bound(here, False), []))


class Region(NamedTuple):
    point: Point  # that works
    where: list[Term] | None  # conditions under which every point does; None if only that one is known to


def regions(start: Point, tests: Sequence[Term], trial: Callable[[Point], Cell], budget: Budget) -> list[Region]:
    """Each range of one unknown that works; or, of several unknowns or an unsolved one, the first cell that does.

    The search begins near `start`, at a point that passes `tests`, the goals that the numbers are expected to meet.
    """
    cells, effort = _Cells(trial), _EFFORT
    queue, tried, found = [_passing(start, list(filter(is_arithmetic, tests))), start], [], list[Region]()
    seen: set[object] = set()
    while queue and effort > 0 and budget.left:
        tried.append(point := next((each for each in queue if set(map(type, each.values())) == {int}), queue[0]))
        cell, (unknown, *others) = cells.at(point), point
        charge(budget, POINT)
        if not cell.works:
            identity = frozenset(cell.conditions), None if others else cell.edge(unknown, 1)  # a hole splits a cell
            if identity not in seen:
                queue += cell.neighbours()
            if not cell.whole or identity not in seen:
                effort -= 1 if cell.whole else _UNTRACED_EFFORT
            seen.add(identity)
        elif others or not _has_range(cell) or not cell.is_solved(unknown):
            cell = cells.loosened(cell) if _has_range(cell) else cells.nearest(cell, start)
            is_known = any(meets(cell.point, each.where or ()) for each in found)
            return found if is_known else [*found, Region(cell.point, cells.where(cell))]
        else:
            low, high = (cells.furthest(cell, unknown, side) for side in (-1, 1))
            if low != high and cells.has_rounded:
                low, high = (cells.checked(each, unknown, point) for each in (low, high))
            where = list[Term](Range(low, high, []).comparisons(unknown))
            found = [*(each for each in found if not meets(each.point, where)), Region(point, where)]
            effort = min(effort - 1, _FURTHER_EFFORT)
            queue += [{unknown: value} for value in _beyond(low, -1) + _beyond(high, 1)]
        queue = [each for each in queue if each not in tried and not any(meets(each, r.where or ()) for r in found)]
    return found


class _Cells:
    """The cells that have been tried. A point in one of them needs no trial of its own."""

    def __init__(self, trial: Callable[[Point], Cell]) -> None:
        self._trial = trial
        self._known: list[Cell] = []

    def at(self, point: Point) -> Cell:
        for cell in self._known:
            if point == cell.point or (cell.whole and meets(point, cell.conditions)):
                return replace(cell, point=point)
        self._known.append(cell := self._trial(point))
        return cell

    @property
    def has_rounded(self) -> bool:
        return any(cell.rounded for cell in self._known)

    def checked(self, bound: Bound | None, unknown: Var, point: Point) -> Bound | None:
        """A bound that came through rounding, included only if a trial at its very value works.

        One that differs from a short number only in the last digits that are kept is taken for that number.
        """
        if bound is None:
            return None
        short = Fraction(_TRUSTED.divide(bound.value.numerator, bound.value.denominator))
        is_amount = (bound.value * 10**AMOUNT_PLACES).denominator == 1
        if not is_amount and abs(short - bound.value) < abs(short) * _ROUNDING_ERROR:
            bound = Bound(short, False)
        return Bound(
            bound.value, bound.strict or not self._trial({**point, unknown: nearest_number(bound.value)}).works
        )

    def where(self, cell: Cell) -> list[Term] | None:
        """The conditions of one working cell, made safe against rounding. None if only its point is known to work."""
        if not _has_range(cell):
            return None
        safe = list(cell.conditions)
        for condition in [each for each in cell.conditions if each in cell.rounded]:
            (unknown, *others), name = variables(condition), key_of(condition)[0]
            low, high, _ = _ANY if others else cell.span(condition, unknown)
            if low != high:
                low, high = (self.checked(each, unknown, cell.point) for each in (low, high))
                safe += Range(low, high, []).comparisons(unknown)
            elif name in _STRICT:
                safe.append(Struct(_STRICT[name], args_of(condition)))
                if not meets(cell.point, safe[-1:]) and not any(meets(each, safe) for each in cell.neighbours()):
                    return None  # nothing shows that the range still holds a value
            elif name == "=:=" and others:
                return None
        return _plainer(safe)

    def loosened(self, cell: Cell) -> Cell:
        """A working cell close by with fewer equations, if there is one: numbers may be equal by chance."""
        for point in cell.neighbours() if _equations(cell) else ():
            if (other := self.at(point)).works and other.whole and _equations(other) < _equations(cell):
                return self.loosened(other)
        return cell

    def nearest(self, cell: Cell, start: Point) -> Cell:
        """A working cell whose whole number is as close to the start as halving finds, if the trace was no guide."""
        unknown, *others = start
        failing = round(start[unknown])
        for _ in range(_MAX_CELLS if not others and (cell.is_pinned or not cell.whole) else 0):
            if abs(cell.point[unknown] - failing) < 2:
                break
            middle = self.at({unknown: (round(cell.point[unknown]) + failing) // 2})
            cell, failing = (middle, failing) if middle.works else (cell, round(middle.point[unknown]))
        return cell

    def furthest(self, cell: Cell, unknown: Var, side: int) -> Bound | None:
        """The far bound of the run of working cells on one side."""
        for _ in range(_MAX_CELLS):
            edge = cell.edge(unknown, side)
            if edge is None or (following := self._adjacent(edge, unknown, side)) is None:
                return edge
            cell = following
        return cell.edge(unknown, side)

    def _adjacent(self, edge: Bound, unknown: Var, side: int) -> Cell | None:
        """The cell that starts at an edge, if it works."""
        value = _beyond(edge, side)[0]
        for _ in range(_MAX_CELLS):
            cell = self.at({unknown: value})
            if not cell.whole or cell.is_pinned or not cell.is_solved(unknown):
                return None
            back = cell.edge(unknown, -side)
            if back is None or (back.value - edge.value) * side <= 0:
                return cell if cell.works else None
            value = _between(edge.value, back.value)
        return None


def _passing(start: Point, tests: list[Term]) -> Point:
    """The point nearest to `start` that passes the tests, as far as they are linear."""
    point = dict(start)
    for unknown, value in start.items():
        low, high, _ = bounds(tests, unknown) or _ANY
        for side, edge, far in ((1, low, high), (-1, high, low)):
            if edge and (edge.value - Fraction(exact(value))) * side >= 0:
                inside = _beyond(Bound(edge.value, not edge.strict), side)[0]
                overshoots = far is not None and (Fraction(exact(inside)) - far.value) * side >= 0
                point[unknown] = _between(edge.value, far.value) if far and overshoots else inside
        tests = [substitute(test, {unknown: point[unknown]}) for test in tests]
    return point


def meets(point: Mapping[Var, Term], comparisons: Sequence[Term]) -> bool:
    with suppress(EvaluationError):
        return all(compare(key_of(each)[0], args_of(each)[0], args_of(each)[1], point) for each in comparisons)
    return False


def _has_range(cell: Cell) -> bool:
    """Whether a cell's conditions give a range: not if its one number is pinned, or its numbers are only names."""
    names = [key_of(each)[0] in ("=:=", "=\\=") and Struct not in map(type, args_of(each)) for each in cell.conditions]
    return cell.whole and not (names and all(names)) and not (cell.is_pinned and len(cell.point) == 1)


def _equations(cell: Cell) -> int:
    """How many of a cell's conditions make an unknown equal to another, or to a number."""
    return sum(key_of(each)[0] == "=:=" and Struct not in map(type, args_of(each)) for each in cell.conditions)


def _plainer(conditions: Sequence[Term]) -> list[Term] | None:
    """The conditions simplified, with `integer(N)` first in the place of `floor(N) =:= N`. None if they contradict."""
    if (simple := simplify(conditions)) is None:
        return None
    for i, condition in enumerate(simple):
        match condition:
            case Struct("=:=", (Struct("floor", (Var() as a,)), b) | (b, Struct("floor", (Var() as a,)))) if a is b:
                simple[i] = Struct("integer", (a,))
    return sorted(simple, key=lambda each: key_of(each) != ("integer", 1))


def _beyond(edge: Bound | None, side: int) -> list[int | float]:
    """Values to try just outside the edge of a range: a whole number, and closer ones for a narrow cell."""
    if edge is None:
        return []
    if edge.strict and (on := decimal(edge.value)) is not None:
        return [on, nearest_number(edge.value + side)] if on else [on]  # the edge itself may be a hole; a sign is kept
    whole = math.floor(edge.value) + 1 if side > 0 else math.ceil(edge.value) - 1
    steps = [_CLOSE, _CLOSEST * max(abs(edge.value), Fraction(1)), *([Fraction(0)] if edge.strict else [])]
    return [whole, *[nearest_number(edge.value + side * step) for step in steps]]


def _between(a: Fraction, b: Fraction) -> int | float:
    return nearest_number((a + b) / 2)
