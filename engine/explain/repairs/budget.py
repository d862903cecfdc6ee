"""The bounds on the search for repairs of one size."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import process_time

STEPS_PER_TRIAL = 30  # of abduction or tracing, that take about as long

_STEPS = 4_000  # of abduction from the goal
_TRIALS = 300

# CPU time ends the search only where trials are slow. Elsewhere the counts do, and a question always has one answer.
_SECONDS, _FURTHER_SECONDS = 1.5, 0.5
_SLOWEST = 0.25  # what one trial counts as at most, so that a few are made however slow they are


class Budget:
    def __init__(self, share: float = 1) -> None:
        self.steps, self.trials, self.seconds = _STEPS * share, _TRIALS * share, _SECONDS

    def narrow(self, share: float) -> None:
        """A repair is known, so further ones get little."""
        self.steps, self.trials = min(self.steps, _STEPS * share), min(self.trials, _TRIALS * share)
        self.seconds = min(self.seconds, _FURTHER_SECONDS)

    @property
    def is_spent(self) -> bool:
        return self.trials <= 0 or self.seconds <= 0

    @contextmanager
    def trial(self) -> Iterator[None]:
        start = process_time()
        try:
            yield
        finally:
            self.trials -= 1
            self.seconds -= min(process_time() - start, _SLOWEST)
