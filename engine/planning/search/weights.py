"""The costs of actions as small whole numbers, for a heuristic that minds them."""

from statistics import median_high
from typing import NamedTuple

from ..bitsets import members, transposed
from .task import GroundTask

_TYPICAL = 4  # what the median cost adds to a weight; finer steps would make more layers in each planning graph
_DIGITS = 3  # binary ones that a weight keeps, so that there are few different weights
_HEAVIEST = 1 << 20


class Weights(NamedTuple):
    of_action: list[int]  # none is 0, or free steps would make plateaus
    units: dict[int, int]  # the units of the relaxation that have each weight


def weights_of(task: GroundTask) -> Weights | None:
    """None if all the useful actions cost the same."""
    costs, relaxation = [action.cost for action in task.actions], task.relaxation
    distinct = {costs[action] for action in members(task.applicable(-1))}
    if len(distinct) < 2:
        return None
    step = max(median_high([cost for cost in costs if cost]) / _TYPICAL, min(distinct - {0}) / 2)
    rounded = {cost: _shortened(1 + round(min(cost / step, _HEAVIEST))) for cost in set(costs)}
    of_action, weights = [rounded[cost] for cost in costs], sorted({0, *rounded.values()})
    of_unit = [of_action[owner] for owner in relaxation.owners] + [0] * (len(relaxation.pre) - len(relaxation.owners))
    places = {weight: (place,) for place, weight in enumerate(weights)}
    groups = transposed([places[weight] for weight in of_unit], len(weights))
    return Weights(of_action, {weight: units for weight, units in zip(weights, groups) if units})


def _shortened(weight: int) -> int:
    dropped = max(weight.bit_length() - _DIGITS, 0)
    return weight >> dropped << dropped
