"""The budget that `effort:` sets for a search, and the progress that the search shows."""

from collections.abc import Generator
from typing import TypeVar

from ...kb.budget import Budget, OutOfWork
from ...kb.errors import LimitError
from ..core.snapshot import Snapshot

_Found = TypeVar("_Found")

_WORK = 150_000_000  # a few minutes
_OPEN_ENDED_WORK = 8_000_000  # about ten seconds, for a search that might otherwise never end
_STATES = 5_000_000  # which take about 2 GB
_TURN = 2_000  # long enough that switching between searches costs nothing


class GaveUp(LimitError):
    """The search ended with neither a plan nor a proof that there is none."""


class SearchBudget(Budget):
    """All that one `plan` may spend: `effort` times the usual work, and as many times the usual states."""

    def __init__(self, base: Snapshot, effort: float = 1) -> None:
        super().__init__(_WORK * effort)
        self.base, self.effort, self.states = base, effort, 0


def _whole(budget: Budget) -> SearchBudget:
    while not isinstance(budget, SearchBudget):
        assert budget.within is not None
        budget = budget.within
    return budget


def effort_of(budget: Budget) -> float:
    return _whole(budget).effort


def open_ended(budget: Budget) -> Budget:
    """The smaller portion of `budget` that a search gets where there may be no end of states."""
    whole = _whole(budget)
    return budget.portion(_OPEN_ENDED_WORK * whole.effort - whole.spent)


def show_progress(budget: Budget, states: int, note: str = "") -> None:
    """Show how many states a search holds, and how near it has come. Raises `OutOfWork` if they are too many."""
    whole = _whole(budget)
    whole.states = max(whole.states, states)
    whole.base.controls.progress = f"planning: {whole.states:,} states{note}"
    if states > _STATES * whole.effort:
        raise OutOfWork(whole)


def take_turn(search: Generator[int, None, _Found], budget: Budget) -> tuple[int, bool, _Found | None]:
    """Let a search go on for a moment. Gives the work that it did, whether it ended, and what it found."""
    work = 0
    try:
        while work < _TURN:
            work += next(search)
    except StopIteration as end:
        return work, True, end.value
    budget.spend(work)
    return work, False, None
