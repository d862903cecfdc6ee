"""A floor under the total of any choice, by Lagrangian relaxation and the volume algorithm (Barahona and Anbil 2000).

Give each state a cap, and let an action *save* whatever its regrets fall short of the caps. No choice loses less
than the sum of the caps, less what its actions save. So the actions that save most give a floor, for any caps.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indexes
from .regrets import Terms

# These were tuned on random, clustered and low-rank tables from 30 by 105 to 200 by 10,000.
_NEWEST = 0.1  # the least share of the latest direction in the average that is followed
_LAST_STRIDE = 0.002  # a stride is a share of the step that would close the gap if the floor were linear
_LONGER, _SHORTER, _PATIENCE = 1.2, 0.6, 8  # after a step that raises the floor; and after so many that do not


class Floor(NamedTuple):
    height: float
    caps: Floats
    charges: Floats  # for each action, its price less what it saves
    picked: Indexes  # the actions that gain most, of those that gain

    def with_each_action(self, terms: Terms) -> Floats:
        """For each action, a floor under the choices that have it."""
        displaced = self.charges[self.picked].max() if len(self.picked) == terms.most else 0
        floors: Floats = self.height + np.maximum(self.charges - displaced, 0)
        return floors


def _floor_at(table: Floats, terms: Terms, caps: Floats, scratch: Floats) -> Floor:
    whole = caps.sum()
    charges = np.minimum(table, caps, out=scratch).sum(axis=1) + (terms.price - whole)
    picked = charges.argsort(kind="stable")[: terms.most]
    picked = picked[charges[picked] < 0]
    return Floor(float(whole + charges[picked].sum()), caps, charges, picked)


def floors(
    table: Floats, terms: Terms, caps: Floats, target: Callable[[], float], stride: float
) -> Iterator[tuple[Floor, Floor]]:
    """The highest floor so far and the latest, as the caps are moved to raise it towards a target above it.

    No cap goes above its state's greatest regret, which stands for keeping none of these actions.
    """
    ceilings = table.max(axis=0)
    scales = ceilings - table.min(axis=0)
    scratch = np.empty_like(table)
    best = floor = _floor_at(table, terms, np.minimum(caps, ceilings), scratch)
    direction, idle, step = np.zeros(len(caps)), 0, 0
    while True:
        yield best, floor
        # A cap goes up if no picked action is under it, and down if several are.
        wanting = 1 - (table[floor.picked] < floor.caps).sum(axis=0)
        direction += max(_NEWEST, 1 / (step := step + 1)) * (wanting - direction)
        move = np.where((best.caps < ceilings) | (direction < 0), direction * scales, 0)
        if stride < _LAST_STRIDE or not (slope := (move * direction).sum()):
            return
        caps = np.minimum(best.caps + stride * (target() - best.height) / slope * move, ceilings)
        floor = _floor_at(table, terms, caps, scratch)
        if floor.height > best.height:
            best, stride, idle = floor, min(stride * _LONGER, 2), 0
        elif (idle := idle + 1) == _PATIENCE:
            stride, idle = stride * _SHORTER, 0
