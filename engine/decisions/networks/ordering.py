"""The order in which to sum variables out: by least fill-in, or in one sweep across the network if that is cheaper."""

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

_Neighbours: TypeAlias = dict[int, set[int]]  # the variables that share a table with each one, itself included

SMALL_CELLS = 1_000_000  # up to here, seeking a better order would cost more than it saves


class _Plan(NamedTuple):
    order: list[int]
    cells: float


def elimination_order(
    scopes: Iterable[Sequence[int]], sizes: Sequence[int], kept: int, most_cells: float
) -> list[int] | None:
    """The variables of some tables, but for `kept`, in an order that keeps the tables made on the way small.

    `scopes` gives each table's variables, and `sizes` each variable's number of values. The result is None if the
    tables made would have more than `most_cells` cells in all.

    Least fill-in suits most networks. On a grid, or a model that repeats through time, it starts in many places at
    once, and the fronts are wide where they meet. A sweep has only one front.
    """
    neighbours: _Neighbours = {}
    for scope in scopes:
        for variable in scope:
            neighbours.setdefault(variable, set()).update(scope)
    plan = _greedy(neighbours, sizes, kept, most_cells, {})
    if plan is None or plan.cells > SMALL_CELLS:
        plan = _greedy(neighbours, sizes, kept, plan.cells if plan else most_cells, _sweep(neighbours, kept)) or plan
    return plan.order if plan else None


def _greedy(
    graph: _Neighbours, sizes: Sequence[int], kept: int, most_cells: float, stages: Mapping[int, int]
) -> _Plan | None:
    """Take the variable of least price each time, and give up as soon as the tables pass `most_cells`."""
    neighbours = {variable: set(near) for variable, near in graph.items()}

    def price(variable: int) -> tuple[float, float, float, int]:
        """Its stage, unless summing it out makes no new links; the number of those; and the cells of its table."""
        near = neighbours[variable]
        if len(near) > math.log2(most_cells) or (cells := math.prod([sizes[each] for each in near])) > most_cells:
            return math.inf, math.inf, math.inf, variable
        links = sum([len(near - neighbours[each]) for each in near])
        return stages.get(variable, 0) if links else 0, links, cells, variable

    prices = {variable: price(variable) for variable in neighbours if variable != kept}
    waiting, order, spent = sorted(prices.values()), [], 0.0
    while prices:
        _, _, cells, variable = entry = heapq.heappop(waiting)
        if prices.get(variable) != entry:
            continue
        if (spent := spent + cells) > most_cells:
            return None
        order.append(variable)
        del prices[variable]
        near = neighbours.pop(variable) - {variable}
        for each in near:
            neighbours[each] |= near
            neighbours[each].remove(variable)
        for each in near - {kept}:
            prices[each] = price(each)
            heapq.heappush(waiting, prices[each])
    return _Plan(order, spent)


def _sweep(neighbours: _Neighbours, kept: int) -> dict[int, int]:
    """Each variable's distance from one far end of its part of the network."""
    stages: dict[int, int] = {}
    for start in neighbours:
        if start not in stages and start != kept:
            distances = _distances(neighbours, start, kept)
            for _ in range(2):  # the farthest from anywhere is at an edge, and the farthest from that is at an end
                distances = _distances(neighbours, next(reversed(distances)), kept)
            stages |= distances
    return stages


def _distances(neighbours: _Neighbours, start: int, kept: int) -> dict[int, int]:
    """The number of links from `start` to each variable that it reaches without passing `kept`, nearest first."""
    distances, waiting = {start: 0}, [start]
    for variable in waiting:
        for each in sorted(neighbours[variable]):
            if each not in distances and each != kept:
                distances[each] = distances[variable] + 1
                waiting.append(each)
    return distances
