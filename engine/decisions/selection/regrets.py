"""A table of regrets, and good choices of its rows by greedy addition and local search (Whitaker 1983)."""

import heapq
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ....kb.budget import Budget
from ..arrays import Floats, Groups
from ..decimals import slack

_CALL_WORK, _CELL_WORK = 25, 0.002  # in the budget's units: a dozen calls to numpy, and one cell of a pass over a table
_SUMMING_ERROR = 50  # a sum over all the states, and a bound made of such sums, is good to that many times less
_GRAIN_ERROR = 0.01  # the share of a grain that is left for the rounding of all the regrets in two losses


class Terms(NamedTuple):
    """What is sought: at most so many actions, whose loss plus a price for each is least."""

    most: int
    price: float = 0


def work_of(cells: int) -> float:
    """The budget's units for one pass over so many cells."""
    return _CALL_WORK + _CELL_WORK * cells


class Regrets:
    """For each action and state, the expected utility lost there by taking that action and not the best.

    A choice is a list of rows. Totals that are within `doubt` of each other are equal on paper.
    """

    def __init__(self, regrets: Floats, magnitude: float) -> None:
        """`magnitude` is the size of the expected utilities that the regrets are differences of."""
        self.table: Floats = np.ascontiguousarray(regrets[:, regrets.any(axis=0)])
        self._order, self._additions = list[int](), self._greedily()
        self._digits = float(slack(magnitude))

    def doubt(self, total: float) -> float:
        """How far a total of this size may be from its value on paper. A total of 0 is exact."""
        return min(self._digits, total / 2) + float(slack(_SUMMING_ERROR * total))

    @cached_property
    def grain(self) -> float:
        """Nearly the least by which two losses can differ, if every regret is a multiple of the least; or else 0."""
        least = self.table.min(where=self.table > 0, initial=np.inf)
        if least == np.inf or least < slack(self.table.max()):
            return 0
        multiples = self.table / least
        is_whole = np.abs(multiples - np.rint(multiples)).max(axis=0).sum() < _GRAIN_ERROR / 2
        return float(least) * (1 - _GRAIN_ERROR) if is_whole else 0

    def loss(self, kept: list[int]) -> float:
        return float(self.table[kept].min(axis=0).sum())

    def total(self, kept: list[int], terms: Terms) -> float:
        return self.loss(kept) + terms.price * len(kept)

    def greedy(self, most: int) -> list[int]:
        """The first actions that are taken by always adding the one that saves most, while any saves anything."""
        while len(self._order) < most and (action := next(self._additions, None)) is not None:
            self._order.append(action)
        return self._order[:most]

    def _greedily(self) -> Iterator[int]:
        """What an action saves can only shrink, so few need to be measured again at each step (Minoux 1978)."""
        yield (first := int(self.table.sum(axis=1).argmin()))
        nearest = self.table[first]
        waiting = [(-np.inf, action) for action in range(len(self.table))]
        while waiting:
            _, action = heapq.heappop(waiting)
            entry = -float(np.maximum(nearest - self.table[action], 0).sum()), action
            if entry[0] and waiting and entry > waiting[0]:
                heapq.heappush(waiting, entry)
            elif entry[0]:
                nearest = np.minimum(nearest, self.table[action])
                yield action

    def improved(self, kept: list[int], terms: Terms, budget: Budget) -> list[int]:
        """The choice after adding, dropping or swapping one action for as long as that helps and work is left."""
        with budget.until_spent():
            while (better := self._best_move(kept, terms)) is not None:
                kept = better
                budget.spend(3 * work_of(self.table.size))
        return sorted(kept)

    def _best_move(self, kept: list[int], terms: Terms) -> list[int] | None:
        """The best neighbouring choice, if it is better; or one with an action fewer, if that is as good."""
        rows, states = self.table[kept], np.arange(self.table.shape[1])
        owners = rows.argmin(axis=0)
        nearest = rows[owners, states]
        rows[owners, states] = np.inf
        second, loss = rows.min(axis=0), float(nearest.sum())
        doubt = self.doubt(loss + terms.price)
        drops = np.bincount(owners, second - nearest, len(kept))[::-1]  # of equals, the last in order goes
        if len(kept) > 1 and drops.min() <= terms.price + doubt:
            return [each for each in kept if each != kept[-1 - int(drops.argmin())]]
        if not loss:
            return None
        capped = np.minimum(self.table, nearest)
        with_each = capped.sum(axis=1)
        if len(kept) < terms.most and with_each.min() + terms.price < loss - doubt:
            return [*kept, int(with_each.argmin())]
        orphans = np.minimum(self.table, second) - capped  # what each state then loses if its own action goes
        swaps = with_each[:, None] + Groups(owners).reduce(np.add, orphans, 1)
        added, dropped = divmod(int(swaps.argmin()), len(kept))
        return [*kept[:dropped], added, *kept[dropped + 1 :]] if swaps.min() < loss - doubt else None
