"""Regression as a search: attempts are made, with different choices, until one gets through."""

from collections.abc import Callable, Iterable
from functools import partial

from ....kb.budget import Budget
from ....kb.errors import LimitError, Source, located
from ....kb.goals import TRUE
from ....kb.syntax.writer import write_key
from ....kb.terms import Term
from ....kb.unify import substitute
from ...core.base import Base, Problem
from .attempt import Attempt, Inconclusive, Regressed, RegressionTask
from .choices import Choices, DeadEnd, NoChoices
from .functions import may_ask_base
from .negation import Unregressable
from .read_sets import ReadSets
from .trajectory import Trajectory

MAX_RETRIED_STEPS = 20_000  # regressed again after a choice that led nowhere; this many take some seconds
STEPS_PER_TRY = 10  # what the goal and the tidying of one try cost, in steps
MAX_INCONCLUSIVE_TRIES = 20  # once some way has met a condition that cannot be regressed, most others will too


def regress(
    base: Base, task: RegressionTask, starts: Iterable[int] = (0,), source: Source | None = None
) -> list[Regressed | None]:
    """The conditions before each of the steps at `starts`; None where the rest of the plan cannot achieve the goal."""
    goal, *steps = [substitute(term, task.objects) for term in (task.goal, *task.steps)]
    with located(source):
        trajectory = Trajectory(base, goal, steps, source)
        if steps and not trajectory.python_asks_base:
            _warn_of_python(base, goal, trajectory, source)
        attempt = partial(Attempt, base, task, trajectory, ReadSets(base, trajectory.python_asks_base))
        return [_search(attempt, start, len(steps) + STEPS_PER_TRY) for start in starts]


def _warn_of_python(base: Base, goal: Term, trajectory: Trajectory, source: Source | None) -> None:
    """Warn of each Python predicate that is asked after the first step, and is only presumed to be unaffected by it."""
    goals = [goal, *[never.subject or TRUE for never in base.store.statements("never")]]
    for operator in [taken.operator for taken in trajectory.steps[1:]]:
        goals += [operator.precondition, *[effect.condition for effect in operator.effects]]
    for key in may_ask_base(base, goals):
        doubt = f"these conditions may not be enough if the Python predicate `{write_key(key)}` asks the base"
        message = f"{doubt} for arguments that were not tried; if it does, move that question into a rule"
        if Problem(message, source) not in base.warnings:
            base.warn(message, source)


def _search(attempt: Callable[[Choices], Attempt], start: int, cost_of_try: int) -> Regressed | None:
    """Depth-first search over the choices. A plan that works in the present state needs only the first try."""
    choices, doubt, tries = Choices(), None, 0
    with Budget(MAX_RETRIED_STEPS).until_spent() as budget:
        while not (doubt and tries > MAX_INCONCLUSIVE_TRIES):
            try:
                return attempt(choices).run(start)
            except DeadEnd:
                pass
            except (Unregressable, Inconclusive) as error:
                doubt = doubt or error
            if not choices.advance():
                if doubt:
                    break
                return None
            if (tries := tries + 1) == 1 and _is_hopeless(attempt(NoChoices()), start):
                return None
            budget.spend(cost_of_try)
    raise doubt or LimitError("regression gave up: the plan fails here, and there are too many ways to make it work")


def _is_hopeless(attempt: Attempt, start: int) -> bool:
    try:
        attempt.run(start)
    except (DeadEnd, LimitError, Unregressable) as error:
        return isinstance(error, DeadEnd)
    return False
