"""How much a search has done: its progress, and the point at which it gives up."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import TypeVar

from ...kb.errors import LimitError
from ..core.base import Base

_Found = TypeVar("_Found")

_WORK = 150_000_000
_OPEN_ENDED_WORK = 8_000_000  # where there may be no end of states
_STATES = 5_000_000  # which take about 2 GB
_TURN = 2_000
_REPORT_EVERY = 50_000


class GaveUp(LimitError):
    """The search ended with neither a plan nor a proof that there is none."""


class Effort:
    """Work is counted, not timed, so that results repeat. A unit is very roughly a microsecond."""

    def __init__(self, base: Base, scale: float = 1) -> None:
        self._solver = base.solver
        self._scale = scale
        self.limit = int(_WORK * scale)
        self.work = self.states = 0
        self.note = ""  # how near the search has come
        self._next_report = 0

    def spend(self, work: int, states: int = 0) -> None:
        self.work += work
        self.states += states
        if self.work > self.limit or self.states > _STATES * self._scale:
            advice = "a plan may still exist, and `effort: 10` searches ten times as long"
            raise GaveUp(f"the search gave up after {self.states:,} states; {advice}")
        if self.work >= self._next_report:
            self._next_report = self.work + _REPORT_EVERY
            self._solver.progress = f"planning: {self.states:,} states{self.note}"

    def turn(self, search: Generator[int, None, _Found]) -> tuple[int, bool, _Found | None]:
        """Let a search go on for a moment. Gives the work that it did, whether it ended, and what it found."""
        work = 0
        try:
            while work < _TURN:
                work += next(search)
        except StopIteration as end:
            return work, True, end.value
        self.spend(work)
        return work, False, None

    def tighten(self) -> None:
        """Give up sooner, as the search might otherwise never end."""
        self.limit = min(self.limit, int(_OPEN_ENDED_WORK * self._scale))

    @contextmanager
    def at_most(self, work: int) -> Iterator[None]:
        """A block that is left quietly once it has done this much more."""
        outer = self.limit
        self.limit = min(outer, self.work + work)
        try:
            yield
        except GaveUp:
            if self.work > outer:
                raise
        finally:
            self.limit = outer
