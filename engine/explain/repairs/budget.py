"""The bound on the search for repairs. It counts work and not time, so that a question always has the same answer."""

# What other work counts as, in trials.
GOAL_PROVED = 1 / 100
FACT_DERIVED = 1 / 1_000
STEP = 1 / 30  # of abduction or tracing


class Budget:
    """For the repairs of one size: much until a repair is known, and then little for further ones."""

    def __init__(self) -> None:
        self.steps = 4_000.0  # of abduction from the goal
        self.trials = 300.0

    def narrow(self) -> None:
        self.steps, self.trials = min(self.steps, 150), min(self.trials, 25)
