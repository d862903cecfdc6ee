"""Planning on the ground task. Where numbers or terms may grow without end, it is grounded a part at a time."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from math import inf
from typing import NamedTuple

from ...kb.clauses import TRUE, negate
from ...kb.errors import Source
from ...kb.operators import Operator
from ...kb.terms import Term
from ..core.base import Base
from .dependence import Dependence, Ungroundable
from .effort import Effort
from .grounding.actions import Action, Grounding
from .grounding.facts import BEYOND, Conjunction, all_of
from .grounding.reachability import Reachability
from .search.satisficing import some_plan
from .search.shortening import shortened
from .search.task import DEAD, Task
from .steps import total_cost

_SIZES = (64, 256, 1_024, 4_096, 16_384, 65_536)  # of the growing part of a grounding that has no end in sight
_WORK_PER_ACTION = 200  # that a search of such a grounding may do, before a larger one is considered
_HOPELESS_WORK = 1_000_000


class GroundPlan(NamedTuple):
    task: Task
    actions: list[int]
    doubtful: bool  # only the rule engine can tell whether each step has one outcome

    @property
    def steps(self) -> list[Term]:
        return [self.task.actions[action].step for action in self.actions]

    @property
    def cost(self) -> int | float:
        return total_cost([self.task.actions[action].cost for action in self.actions])


class GroundPlanner:
    """Plans for a goal, or for any condition that bears on it. No state on the way may make one of `nevers` true."""

    def __init__(
        self,
        base: Base,
        operators: Sequence[Operator],
        goal: Term,
        nevers: Sequence[Term] = (),
        source: Source | None = None,
    ) -> None:
        self._base, self._nevers, self._source = base, nevers, source
        self.dependence = Dependence(base, operators, [goal, *nevers])
        self._grounding: Grounding | None = None
        self._sizes = iter(_SIZES)

    def search(self, goal: Term, optimal: bool, effort: Effort) -> GroundPlan | None:
        """None if there is no plan. Raises `Ungroundable` if that cannot be settled here."""
        grounding, doubted = self._grounding or self._ground(), False
        nevers = self._nevers if grounding.closed else self.forbidden(goal)
        while True:
            attempt = _Attempt(grounding, grounding.condition(goal, self._source), nevers, effort)
            if grounding.closed:
                return attempt.solve(optimal)
            effort.tighten()
            with suppress(_Unsettled):
                return attempt.solve_within(optimal)
            if not doubted and self._is_hopeless(goal, effort):
                return None
            grounding, doubted = self._ground(), True

    def forbidden(self, goal: Term) -> Sequence[Term]:
        """The `nevers`, and that a number has gone past the point of no return."""
        if not self.dependence.inventive:
            return self._nevers
        from .reductions.trends import Trends

        invariant = Trends(self._base, self.dependence).invariant(goal)
        return self._nevers if invariant == TRUE else [*self._nevers, negate(invariant)]

    def is_unreached(self, goal: Term) -> bool:
        """Whether it would be out of reach even if nothing were deleted, and no negation mattered."""
        return self._reachability.closed and not self._reachability.reached.holds(self.dependence.relaxed(goal))

    @cached_property
    def _reachability(self) -> Reachability:
        return Reachability(self._base, self.dependence)

    def _ground(self) -> Grounding:
        """The first grounding, or a larger one than the last. Once this has failed, it is not tried again."""
        self._base.solver.progress = "planning: grounding the operators"
        is_first, sizes = self._grounding is None, self._sizes
        self._grounding, self._sizes = None, iter(())
        for size in sizes:
            if self._reachability.grow(size) or is_first:
                self._grounding, self._sizes = Grounding(self._reachability, self._base.store), sizes
                return self._grounding
        raise Ungroundable

    def _is_hopeless(self, goal: Term, effort: Effort) -> bool:
        """Whether it would be out of reach whatever the numbers."""
        from .reductions.forgetting import without_new_values

        operators, goal = without_new_values(self.dependence, goal)
        with suppress(Ungroundable), effort.at_most(_HOPELESS_WORK):
            return GroundPlanner(self._base, operators, goal).search(goal, False, effort) is None
        return False


class _Unsettled(Exception):
    """What has been grounded so far holds neither a plan nor a proof that there is none."""


class _Attempt:
    """The searches for one goal in one grounding."""

    def __init__(self, grounding: Grounding, goal: Conjunction | None, nevers: Sequence[Term], effort: Effort) -> None:
        self._grounding, self._goal, self._effort = grounding, goal, effort
        self._invariant = all_of([grounding.condition(negate(never)) for never in nevers])

    def solve(self, optimal: bool) -> GroundPlan | None:
        return self._search(self._task(self._goal, self._grounding.actions), optimal)

    def solve_within(self, optimal: bool) -> GroundPlan | None:
        """A plan within what is grounded is a plan. It is the cheapest, or there is none, if no way leads beyond."""
        effort, actions = self._effort, self._grounding.actions
        inside = [action for action in actions if BEYOND not in action.add]
        within, beyond = self._task(self._goal, inside), cache(lambda: self._task((BEYOND,), actions))
        work = _WORK_PER_ACTION * (len(inside) + 100)
        while True:
            exhausted = False
            with effort.at_most(work):
                if found := self._search(within):
                    break
                exhausted = True
            with effort.at_most(work):
                if self._search(beyond()):
                    raise _Unsettled
                return None if exhausted else self._search(within, optimal)
            work *= 4
        best = self._search(within, optimal=True) if optimal else found
        if optimal and best and self._search(beyond(), optimal=True, below=best.cost):
            raise _Unsettled
        return best

    def _task(self, goal: Conjunction | None, actions: list[Action]) -> Task | None:
        """None if it plainly has no plan."""
        if goal is None or self._invariant is None:
            return None
        task = Task(self._grounding.facts, actions, self._grounding.initial, goal, self._invariant)
        if not task.possible or task.initial == DEAD:
            return None
        self._effort.spend(5 * len(actions))
        return task

    def _search(self, task: Task | None, optimal: bool = False, below: float = inf) -> GroundPlan | None:
        if task is None:
            return None
        if optimal:
            from .search.optimal import cheapest_plan

            plan = cheapest_plan(task, self._effort, below)
        else:
            plan = some_plan(task, self._effort)
        return None if plan is None else GroundPlan(task, shortened(task, plan), self._grounding.doubtful)
