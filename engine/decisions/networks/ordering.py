"""The order in which to sum variables out, by the greedy rule of least fill-in. It gives up as soon as it must."""

import heapq
import math
from collections.abc import Iterable, Sequence


def elimination_order(
    scopes: Iterable[Sequence[int]], sizes: Sequence[int], kept: int, most_cells: float
) -> list[int] | None:
    """The variables of some tables, but for `kept`, in an order that keeps the tables made on the way small.

    `scopes` gives each table's variables, and `sizes` each variable's number of values. The result is None if the
    tables made would have more than `most_cells` cells in all.
    """
    neighbours: dict[int, set[int]] = {}  # the variables that share a table with each one, itself included
    for scope in scopes:
        for variable in scope:
            neighbours.setdefault(variable, set()).update(scope)

    def price(variable: int) -> tuple[float, float, int]:
        """The new links that summing a variable out would make, and the cells of its table."""
        near = neighbours[variable]
        if len(near) > math.log2(most_cells) or (cells := math.prod([sizes[each] for each in near])) > most_cells:
            return math.inf, math.inf, variable
        return sum([len(near - neighbours[each]) for each in near]), cells, variable

    prices = {variable: price(variable) for variable in neighbours if variable != kept}
    waiting, order, spent = sorted(prices.values()), [], 0.0
    while prices:
        _, cells, variable = entry = heapq.heappop(waiting)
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
    return order
