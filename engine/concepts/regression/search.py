"""Regression as a search: attempts are made, with different choices, until one gets through."""

from collections.abc import Callable, Iterable
from functools import partial

from ....kb.errors import LimitError, Source, located
from ....kb.unify import substitute
from ...core.base import Base
from .attempt import Attempt, Regressed, Task, TooDeep
from .choices import Choices, DeadEnd, Pick, only_option
from .footprints import Footprints
from .negation import Unregressable
from .rehearsal import rehearsing

MAX_RETRIED_STEPS = 20_000  # regressed again after a choice that led nowhere
MAX_DOUBTFUL_TRIES = 20  # once some way has met a condition that cannot be regressed, as most others then will


def regress(
    base: Base, task: Task, starts: Iterable[int] = (0,), source: Source | None = None
) -> list[Regressed | None]:
    """The conditions before each of the steps at `starts`; None where the rest of the plan cannot achieve the goal."""
    steps = [substitute(step, task.objects) for step in task.steps]
    with located(source), rehearsing(base, steps, source) as rehearsal:
        attempt = partial(Attempt, base, task, rehearsal, Footprints(base))
        return [_search(attempt, start, MAX_RETRIED_STEPS // (len(steps) + 10)) for start in starts]


def _search(attempt: Callable[[Pick], Attempt], start: int, retries: int) -> Regressed | None:
    """Depth-first search over the choices. A plan that works in the present state needs only the first try."""
    choices, doubt = Choices(), None
    for tries in range(1 + retries):
        try:
            return attempt(choices.pick).run(start)
        except DeadEnd:
            pass
        except (Unregressable, TooDeep) as error:
            doubt = doubt or error
        if not choices.advance() or (doubt and tries >= MAX_DOUBTFUL_TRIES):
            if doubt:
                raise doubt
            return None
        if not tries and _is_hopeless(attempt(only_option), start):
            return None
    raise doubt or LimitError("regression gave up: the plan fails here, and there are too many ways to make it work")


def _is_hopeless(attempt: Attempt, start: int) -> bool:
    try:
        attempt.run(start)
    except (DeadEnd, LimitError, Unregressable) as error:
        return isinstance(error, DeadEnd)
    return False
