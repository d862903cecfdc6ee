"""Trying a change to see whether a goal then holds, at a cost that does not follow the size of what is derived."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice

from ....kb.budget import Budget
from ....kb.change import Change
from ....kb.errors import KBError
from ....kb.goals import Goal, goal_of
from ....kb.terms import Term, Var
from ....kb.unify import match, substitute
from ...core.base import Base
from ..asking import answers, curbed
from .days import day_of, is_day, values_at
from .effort import SLOWEST_TRIAL, STEP, TRIAL, charge
from .ranges import Cell
from .reach import Dependencies
from .tracing import Tracer, Untraceable
from .tweaks import Point, Tweaks, added, filled, removed

LARGE = 20_000  # derived facts


class Trials:
    """A change makes the base bring all that is derived up to date. If that is much, trials run on a bare copy."""

    def __init__(self, base: Base, goal: Goal) -> None:
        self._base, self._goal = base, goal
        self.nevers = [goal_of(statement.subject or "true") for statement in base.store.statements("never")]
        self.dependencies = Dependencies(base, [goal, *self.nevers])
        portable = all(base.kind_of(key) not in ("computed", "python") for key in self.dependencies.keys)
        self.is_large = portable and base.derived_facts >= LARGE
        self._rederived = 0 if self.is_large else base.derived_facts
        self.budget = Budget()

    @cached_property
    def _scratch(self) -> Base:
        if not self.is_large:
            return self._base
        copies = self._base.state(_copies)
        if self._base.version not in copies:
            copies.clear()
            copies[self._base.version] = self._base.copy()
        return copies[self._base.version]

    @contextmanager
    def supposing(self, tweaks: Tweaks) -> Iterator[Base]:
        charge(self.budget, min(TRIAL + self._rederived, SLOWEST_TRIAL))
        with self._scratch as base, base.supposing(Change.of(added(tweaks), removed(tweaks))):
            yield base

    def newly_true(self, base: Base, goals: Sequence[Goal], tweaks: Tweaks) -> Term | None:
        """An answer to one of some goals that had none before the supposed change. Only what that reaches is asked."""
        reach = self.dependencies.reach(added(tweaks) + removed(tweaks))
        reached = [substitute(goal.term, case) for goal in goals for case in reach.cases(goal)]
        found = [answer for goal in reached for answer in islice(answers(base, goal), 1)]  # all, as one may raise
        return found[0] if found else None

    def works(self, tweaks: Tweaks) -> bool:
        return self.cell(tweaks, (), {}).works

    def cell(self, tweaks: Tweaks, dates: Collection[Var], point: Point) -> Cell:
        """Whether they work with these numbers, and the conditions under which any others would do the same.

        An error, such as a division by zero, is no repair.
        """
        if not all(is_day(value) for unknown, value in point.items() if unknown in dates):
            return Cell(point, False, [], whole=False)
        tracer, works, whole = Tracer(self._scratch, self.dependencies, tweaks, point, dates), False, False
        with (
            suppress(KBError, Untraceable),
            self.supposing(filled(tweaks, values_at(point, dates))) as base,
            curbed(base),
        ):
            answer = self.newly_true(base, [self._goal], tweaks)
            works = answer is not None and self.newly_true(base, self.nevers, tweaks) is None
            # One answer is enough for the goal to hold, so the trace keeps to the objects of that.
            values = {} if answer is None else match(self._goal.term, answer) or {}
            objects = {
                variable: value for variable, value in values.items() if isinstance(value, str) and not day_of(value)
            }
            for goal in (self._goal.substitute(objects), *self.nevers):
                tracer.trace(goal)
            whole = True
        charge(self.budget, tracer.steps * STEP)
        path = tracer.path
        return Cell(point, works, list(path.conditions), whole, path.is_pinned, path.rounded)

    def derivation_will_do(self, tweaks: Tweaks) -> bool:
        """Whether deriving the goal from these new facts and the present answers can stand for a trial.

        A trial on the bare copy would have to find all those answers again, and with joins alone it is sure to.
        """
        if not self.is_large or removed(tweaks) or not self._is_datalog:
            return False
        return not any(map(self.dependencies.reach(added(tweaks)).touches, self.nevers))

    @cached_property
    def _is_datalog(self) -> bool:
        """Whether the goal rests on joins alone, so that more facts take no answer away, raise no error, and end."""
        base = self._base
        bodies = [self._goal, *(rule.goal for rule in Dependencies(base, [self._goal]).rules)]
        return all(
            polarity.positive
            and base.kind_of(atom.key) in ("user", "undefined")
            and not base.program.component(atom.term).unbounded
            for body in bodies
            for atom, polarity in body.polarities()
        )


def _copies(_: Base) -> dict[int, Base]:
    """The fork for the base's latest version, which later questions use again."""
    return {}
