"""How much a search has done: its progress, and the point at which it gives up."""

from ...kb.errors import LimitError
from ..base import Base


class GaveUp(LimitError):
    """The search ended with neither a plan nor a proof that there is none."""


class Effort:
    """Work is counted, not timed, so that results repeat. A unit is very roughly a microsecond."""

    def __init__(self, base: Base, limit: float) -> None:
        self._solver = base.solver
        self.limit = limit
        self.work = 0
        self.states = 0
        self.note = ""  # how near the search has come
        self._next_report = 0

    def spend(self, work: int, states: int = 0) -> None:
        self.work += work
        self.states += states
        if self.work >= self._next_report:
            self._next_report = self.work + 50_000
            self._solver.progress = f"planning: {self.states:,} states{self.note}"
            if self.work > self.limit:
                raise GaveUp(f"the search gave up after {self.states:,} states; a plan may still exist")
