"""How much work the search for repairs may do, in the units of `Budget`."""

from contextlib import suppress

from ....kb.budget import Budget, OutOfWork

STEP = 100  # one step of abduction or tracing, which takes about so many microseconds
SMALL_STEP = STEP / 8  # queueing a state, or reading one of its goals or a node of a proof
TRACED_GOAL = 3 * STEP  # choosing the next goal of a trace and asking it, besides the steps for its rows
POINT = 10 * STEP  # finding the cell that a point lies in, and the edges of that
DRAFT = 8 * STEP  # turning a guess into changes that can be tried
TRIAL = 30 * STEP  # making a change and asking the goal, besides the work that the rule engine counts
ENDLESS_GOAL = 1_000 * STEP  # the most for the first answers of a recursion that may not end
SLOWEST_TRIAL = 1_500 * STEP  # the most that one trial is charged, so that a few are made however large the base

# For each size of repair. Together they keep a search that finds nothing to a second or two.
ABDUCTION = 4_000 * STEP
TRIALS = 300 * TRIAL

# Shares of those two.
ONCE_FOUND = 1 / 6  # what is left for further repairs once one is known
ONCE_FOUND_IF_LARGE = 1 / 40  # the same where trials run on a large base, so that `whynot` stays cheaper than `derive`
FOR_A_LEAD = 1 / 20  # for starting from one of the nearest misses, and not from the goal
TO_GO_ON = 1 / 8  # for going on from one change that fell short
TO_GO_ON_OF_TRIALS = 1 / 4  # what is left for trials pays for that, and keeps most for trying what it finds


def charge(budget: Budget, work: float) -> None:
    """Charge work that has been done. The search looks at what is left before it starts on more."""
    with suppress(OutOfWork):
        budget.spend(work)


def narrow(budget: Budget, work: float) -> None:
    """Leave a budget with at most so much work."""
    budget.limit = min(budget.limit, budget.spent + work)
