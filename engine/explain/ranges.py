"""The numbers with which a repair works.

Tracing a trial gives a cell: conditions under which it would go the same way. The search steps from cell to cell,
outwards from the numbers that the facts have now, and tries one point in each.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from ...kb.terms import Struct, Term, Var, number, variables
from ...kb.unify import substitute
from ..constraints import Bound, Range, bounds, simplify
from ..constraints.writing import decimal, write_value
from ..rules.arithmetic import exact

Point: TypeAlias = dict[Var, int | float]

_MAX_CELLS = 40
_FACTORS = (2, 0.5, 4, 0.25, 16, 0.0625, 256, 0)


class Cell(NamedTuple):
    point: Point
    works: bool
    conditions: Sequence[Term]
    whole: bool = True  # False if the trace was cut short, and so vouches for the point alone


def find_numbers(start: Point, trial: Callable[[Point], Cell]) -> tuple[Point, list[Term] | None] | None:
    """A point that works, and conditions under which every point does; None for those if only that one is known."""
    points, seen = [start], set()
    for point in points:
        cell = trial(point)
        if cell.works:
            return point, _region(cell, trial)
        if (identity := frozenset(cell.conditions)) not in seen and len(seen) < _MAX_CELLS:
            seen.add(identity)
            points += [other for other in _neighbours(cell) if other not in points]
    return None


def _neighbours(cell: Cell) -> Iterator[Point]:
    for unknown, value in cell.point.items():
        conditions = _along(cell, unknown)
        values = [beyond for side in (-1, 1) for beyond in _beyond(_range(cell, unknown), side, value)]
        if not _is_linear(conditions, unknown):
            values += [value - 1, value + 1, *(number(float(value * factor)) for factor in _FACTORS)]
        yield from ({**cell.point, unknown: other} for other in values)


def _region(cell: Cell, trial: Callable[[Point], Cell]) -> list[Term] | None:
    if not cell.whole:
        return None
    unknown, *others = cell.point
    if others or not _is_linear(cell.conditions, unknown):
        return simplify(cell.conditions)
    low, high = (_furthest(cell, unknown, side, trial) for side in (-1, 1))
    limits = [(low, ">", ">="), (high, "<", "=<")]
    return simplify(
        Struct(tests[not bound.strict], (unknown, write_value(bound.value))) for bound, *tests in limits if bound
    )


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
    value = decimal(edge.value) if edge.strict else None
    value = _next_whole(edge.value, side) if value is None else value
    for _ in range(_MAX_CELLS):
        cell = trial({unknown: value})
        if not cell.whole or not _is_linear(cell.conditions, unknown):
            return None
        back = _edge(_range(cell, unknown), -side, value)
        if back is None or (back.value - edge.value) * side <= 0:
            return cell if cell.works else None
        value = _between(edge.value, back.value)
    return None


def _beyond(span: Range, side: int, value: int | float) -> list[int | float]:
    """Values just outside a range: whole if that can be, and then closer, for a narrow cell."""
    if (edge := _edge(span, side, value)) is None:
        return []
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
