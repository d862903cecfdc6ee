"""The one measure of work. Limits count it and never read the clock, so results are the same on every machine."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import LimitError
from .memory import check_memory

_WORK_PER_CHECK = 50_000  # of the memory: it takes a few megabytes, and a hundred times as long as the check


class OutOfWork(LimitError):
    """Raised when `budget` has been spent."""

    def __init__(self, budget: "Budget") -> None:
        super().__init__(budget.reason)
        self.budget = budget


class Budget:
    """The work that a task may still do. One unit is about the work of deriving one fact: a microsecond or so.

    What is spent from a budget is also spent from the one that it lies `within`. `reason` is the message of the error
    that the user sees if nothing catches it.
    """

    __slots__ = ("limit", "spent", "reason", "within", "_checked")

    def __init__(
        self, limit: float = math.inf, reason: str = "this takes too much work", within: "Budget | None" = None
    ) -> None:
        self.limit, self.reason, self.within = limit, reason, within
        self.spent = self._checked = 0.0

    @property
    def left(self) -> float:
        """How much can be spent before this budget, or one that it lies within, runs out."""
        own = max(self.limit - self.spent, 0)
        return own if self.within is None else min(own, self.within.left)

    def spend(self, work: float) -> None:
        """Charge `work` units. Raises `OutOfWork` for the outermost budget that this exhausts."""
        self.spent += work
        if self.within is not None:
            self.within.spend(work)
        elif self.spent - self._checked > _WORK_PER_CHECK:
            self._checked = self.spent
            check_memory()
        if self.spent > self.limit:
            raise self.refusal()

    def refusal(self) -> LimitError:
        """The error for running out."""
        return OutOfWork(self)

    def portion(self, limit: float) -> "Budget":
        """A budget for one part of the task, which may spend at most `limit` of this one."""
        return Budget(limit, self.reason, self)

    @contextmanager
    def until_spent(self) -> Iterator["Budget"]:
        """Leave the block quietly when this budget runs out. Running out of any other is still an error."""
        try:
            yield self
        except OutOfWork as error:
            if error.budget is not self:
                raise
