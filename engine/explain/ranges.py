"""The numbers with which a repair works.

Tracing a trial gives a cell: conditions under which it would go the same way. The search steps from cell to cell,
outwards from the numbers that the facts have now, and tries one point in each.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from ...kb.terms import Struct, Term, Var, args_of, key_of, number, variables
from ...kb.unify import substitute
from ..constraints import Bound, Range, bounds, is_arithmetic, simplify
from ..constraints.writing import decimal, write_value
from ..rules.arithmetic import exact

Point: TypeAlias = dict[Var, int | float]

_MAX_EFFORT = 80  # trials, in search of a point that works
_MAX_CELLS = 40  # that a range is extended by
_FACTORS = (2, 0.5, 4, 0.25, 16, 0.0625, 256, 0)


class Cell(NamedTuple):
    point: Point
    works: bool
    conditions: Sequence[Term]
    whole: bool = True  # False if the trace was cut short, and so vouches for the point alone


def find_numbers(
    start: Point, tests: Sequence[Term], trial: Callable[[Point], Cell]
) -> tuple[Point, list[Term] | None] | None:
    """A point that works, and conditions under which every point does; None for those if only that one is known.

    `tests` are goals that the numbers are expected to have to pass.
    """
    queue = [_passing(start, list(filter(is_arithmetic, tests))), start]
    seen: set[frozenset[Term]] = set()
    tried: list[Point] = []
    effort = 0
    while queue and effort < _MAX_EFFORT:
        point = next((each for each in queue if all(type(value) is int for value in each.values())), queue[0])
        tried.append(point)
        cell = trial(point)
        if cell.works:
            return point, _region(cell, trial)
        effort += 1 if cell.whole else _MAX_EFFORT // 8
        if (identity := frozenset(cell.conditions)) not in seen:
            seen.add(identity)
            queue += _neighbours(cell)
        queue = [other for other in queue if other not in tried]
    return None


def _passing(start: Point, tests: list[Term]) -> Point:
    """The point nearby that passes the tests, as far as they are linear."""
    point = dict(start)
    for unknown, value in start.items():
        low, high, _ = bounds(tests, unknown) or Range(None, None, [])
        for side, edge, far in ((1, low, high), (-1, high, low)):
            if edge and (edge.value - Fraction(exact(value))) * side >= 0:
                inside = _beyond(Bound(edge.value, not edge.strict), side)[0]
                overshoots = far is not None and (Fraction(exact(inside)) - far.value) * side >= 0
                point[unknown] = _between(edge.value, far.value) if far and overshoots else inside
        tests = [substitute(test, {unknown: point[unknown]}) for test in tests]
    return point


def _neighbours(cell: Cell) -> Iterator[Point]:
    for unknown, value in cell.point.items():
        span = _range(cell, unknown)
        values = [other for side in (-1, 1) if (edge := _edge(span, side, value)) for other in _beyond(edge, side)]
        if not _is_linear(_along(cell, unknown), unknown):
            values += [value - 1, value + 1, *(number(float(value * factor)) for factor in _FACTORS)]
        yield from ({**cell.point, unknown: other} for other in values)


def _region(cell: Cell, trial: Callable[[Point], Cell]) -> list[Term] | None:
    if not cell.whole or (cell.conditions and all(map(_only_names, cell.conditions))):
        return None
    unknown, *others = cell.point
    if others or not _is_linear(cell.conditions, unknown):
        conditions = simplify(cell.conditions)
        return conditions and sorted(map(_plainer, conditions), key=lambda each: key_of(each) != ("integer", 1))
    low, high = (_furthest(cell, unknown, side, trial) for side in (-1, 1))
    limits = [(low, ">", ">="), (high, "<", "=<")]
    return simplify(
        Struct(tests[not bound.strict], (unknown, write_value(bound.value))) for bound, *tests in limits if bound
    )


def _only_names(condition: Term) -> bool:
    """Whether it uses a number as a name, which has no range."""
    return key_of(condition)[0] in ("=:=", "=\\=") and not any(type(side) is Struct for side in args_of(condition))


def _plainer(condition: Term) -> Term:
    match condition:
        case Struct("=:=", (Struct("floor", (Var() as a,)), b) | (b, Struct("floor", (Var() as a,)))) if a is b:
            return Struct("integer", (a,))
    return condition


def _furthest(cell: Cell, unknown: Var, side: int, trial: Callable[[Point], Cell]) -> Bound | None:
    """The far bound of the run of working cells on one side."""
    for _ in range(_MAX_CELLS):
        edge = _edge(_range(cell, unknown), side, cell.point[unknown])
        if edge is None or (following := _adjacent(edge, unknown, side, trial)) is None:
            return edge
        cell = following
    return _edge(_range(cell, unknown), side, cell.point[unknown])


def _adjacent(edge: Bound, unknown: Var, side: int, trial: Callable[[Point], Cell]) -> Cell | None:
    """The cell that starts at an edge, if it works."""
    value = _beyond(edge, side)[0]
    for _ in range(_MAX_CELLS):
        cell = trial({unknown: value})
        if not cell.whole or not _is_linear(cell.conditions, unknown):
            return None
        back = _edge(_range(cell, unknown), -side, value)
        if back is None or (back.value - edge.value) * side <= 0:
            return cell if cell.works else None
        value = _between(edge.value, back.value)
    return None


def _beyond(edge: Bound, side: int) -> list[int | float]:
    """Values just outside a range: whole if that can be, and then closer, for a narrow cell."""
    if edge.strict and (on := decimal(edge.value)) is not None:
        return [on]
    return [_next_whole(edge.value, side), _between(edge.value, edge.value + Fraction(side, 500))]


def _edge(span: Range, side: int, value: int | float) -> Bound | None:
    """The nearest bound or excluded value on one side."""
    holes = [Bound(hole, True) for hole in span.excluded if (hole - Fraction(exact(value))) * side > 0]
    edges = [*holes, *filter(None, [span.low if side < 0 else span.high])]
    return min(edges, key=lambda edge: (edge.value * side, not edge.strict), default=None)


def _next_whole(value: Fraction, side: int) -> int:
    return math.floor(value) + 1 if side > 0 else math.ceil(value) - 1


def _between(a: Fraction, b: Fraction) -> int | float:
    return number(float(f"{float((a + b) / 2):.15g}"))


def _along(cell: Cell, unknown: Var) -> list[Term]:
    """The conditions on one unknown, with the others where they are."""
    others: dict[Var, Term] = {other: value for other, value in cell.point.items() if other is not unknown}
    return [substitute(each, others) for each in cell.conditions if unknown in variables(each)]


def _range(cell: Cell, unknown: Var) -> Range:
    here = Bound(Fraction(exact(cell.point[unknown])), False)
    return bounds(_along(cell, unknown), unknown) or Range(here, here, [])


def _is_linear(conditions: Sequence[Term], unknown: Var) -> bool:
    return all(bounds([each], unknown) != Range(None, None, []) or not simplify([each]) for each in conditions)
