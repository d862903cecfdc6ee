"""Branch and bound over the actions to keep."""

from itertools import islice

import numpy as np

from ....kb.budget import Budget
from ....kb.stack import recursive
from ..arrays import Floats, Indexes
from .regrets import Regrets, Terms, work_of
from .relaxation import Floor, floors

# These were tuned on random, clustered and low-rank tables.
_FIRST_STEPS, _FIRST_STRIDE = 200, 0.1  # for the first floor
_BRANCH_STEPS, _BRANCH_STRIDE = 15, 0.3  # for that of a branch, which starts from the caps of the one above
_FEW = 3  # with no more actions left to add, trying them is quicker than raising a floor


class Incumbent:
    """The best choice so far, and the search for a better. It is changed in place, so the search can be cut short.

    The search passes over any choice whose total is `wanted` or more.
    """

    def __init__(self, regrets: Regrets, terms: Terms, kept: list[int], wanted: float) -> None:
        self._regrets, self._terms, self._wanted = regrets, terms, wanted
        self._take(kept)
        self._polished = kept

    def _take(self, kept: list[int]) -> None:
        self.kept, self.total = kept, self._regrets.total(kept, self._terms)
        step = max(self._regrets.doubt(self.total), 0 if self._terms.price else self._regrets.grain)
        self.to_beat = min(self.total - step, self._wanted)  # a floor this high rules out anything better

    def offer(self, kept: list[int]) -> None:
        if kept and self._regrets.total(kept, self._terms) < self.total - self._regrets.doubt(self.total):
            self._take(kept)

    def polish(self, budget: Budget) -> None:
        """Improve a newly found choice by local search, which also drops the actions that it does not need."""
        if self.kept is not self._polished:
            self._polished = self._regrets.improved(self.kept, self._terms, budget)
            self._take(self._polished)

    def first_floor(self, budget: Budget) -> Floor:
        """A floor under all choices. The choices that it suggests on the way are tried too."""
        table = self._regrets.table
        steps = floors(table, self._terms, table[self.kept].min(axis=0), lambda: self.total, _FIRST_STRIDE)
        with budget.until_spent():
            for best, latest in islice(steps, _FIRST_STEPS):
                self.offer(latest.picked.tolist())
                if max(best.height, self._terms.price) >= self.to_beat:
                    break
                budget.spend(2 * work_of(table.size // 2))
        return best

    def search(self, floor: Floor, budget: Budget) -> bool:
        """Look for a better choice among those that the floor allows. Gives whether the search ran to its end."""
        rivals = np.flatnonzero(floor.with_each_action(self._terms) < self.to_beat)
        with budget.until_spent():
            self._extend([], self._regrets.table.max(axis=0), rivals, floor.caps, budget)
            return True
        return False

    @recursive
    def _extend(self, chosen: list[int], nearest: Floats, actions: Indexes, caps: Floats, budget: Budget) -> None:
        """Try the choices that add some of these actions to those chosen, under which the regrets are `nearest`."""
        rest = self._terms._replace(most=self._terms.most - len(chosen))
        paid = rest.price * len(chosen)
        while len(actions) and self.to_beat > paid + rest.price:
            budget.spend(work_of(2 * len(actions) * len(nearest)))
            rows = np.minimum(self._regrets.table[actions], nearest)
            totals = rows.sum(axis=1) + (paid + rest.price)
            order = totals.argsort(kind="stable")
            if totals[order[0]] < self.to_beat:
                self.offer([*chosen, int(actions[order[0]])])
            hopeful = self._hopeful(totals[order].tolist(), float(nearest.sum()) + paid, rest.most)
            if not hopeful or rest.most <= _FEW:
                for turn, place in enumerate(order[:hopeful], 1):
                    self._extend([*chosen, int(actions[place])], rows[place], actions[order[turn:]], caps, budget)
                return
            for floor, _ in islice(floors(rows, rest, caps, lambda: self.total - paid, _BRANCH_STRIDE), _BRANCH_STEPS):
                budget.spend(2 * work_of(rows.size // 2))
                if floor.height + paid >= self.to_beat:
                    return
            self.offer([*chosen, *actions[floor.picked].tolist()])
            first, left = int(floor.charges.argmin()), floor.with_each_action(rest) + paid < self.to_beat
            left[first] = False
            action, actions, caps = int(actions[first]), actions[left], floor.caps
            self._extend([*chosen, action], rows[first], actions, caps, budget)

    def _hopeful(self, totals: list[float], now: float, room: int) -> int:
        """How many of the best next actions could lead to a better choice with more of the later ones.

        `totals` are those after each action, least first. Several save no more together than they do one at a time.
        """
        gains, to_beat = [max(now - total, 0) for total in totals], self.to_beat
        count = len(totals) - 1 if room > 1 else 0
        return next((i for i in range(count) if totals[i] - sum(gains[i + 1 : i + room]) >= to_beat), count)
