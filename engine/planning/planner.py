"""Choosing how to search for a goal: on the ground task if there is one, and else through the rule engine."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from ...kb.clauses import TRUE, negate
from ...kb.errors import EvaluationError, LimitError, Source
from ...kb.operators import Operator
from ...kb.terms import Term
from ..base import Base
from .dependence import Dependence, Ungroundable
from .effort import Effort, GaveUp
from .facts import BEYOND, Conjunction, all_of
from .grounding import Action, Grounding
from .reachability import Reachability
from .satisficing import some_plan
from .shortening import shortened
from .steps import total_cost
from .task import DEAD, Task

if TYPE_CHECKING:
    from .trends import Trends

_SIZES = (64, 256, 1_024, 4_096, 16_384, 65_536)  # of the growing part of a grounding that has no end in sight
_WORK_PER_ACTION = 200  # that a search of such a grounding may do, before a larger one is considered
_HOPELESS_WORK = 1_000_000
_MANY_FACTS = 1_000  # with more, like objects are looked for before the task is grounded
_SAMPLE_WORK = 500_000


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


class _Unsettled(Exception):
    """What has been grounded so far holds neither a plan nor a proof that there is none."""


class Planner:
    """Plans for a goal, or for any condition that bears on it. No state on the way may make one of `nevers` true."""

    def __init__(
        self,
        base: Base,
        operators: Sequence[Operator],
        goal: Term,
        nevers: Sequence[Term] = (),
        source: Source | None = None,
    ) -> None:
        self._base, self.nevers, self._source = base, nevers, source
        self.dependence = Dependence(base, operators, [goal, *nevers])
        self._grounding: Grounding | None = None
        self._sizes = iter(_SIZES)

    def search(self, goal: Term, optimal: bool, effort: Effort) -> GroundPlan | list[Term] | None:
        """None if there is no plan."""
        relations = self._base.store.relations
        methods = [self._search_ground, self._search_samples]
        if sum(len(relations.get(key, ())) for key in self.dependence.rules) > _MANY_FACTS:
            methods.reverse()
        for method in methods:
            try:
                return method(goal, optimal, effort)
            except GaveUp:
                raise
            except (Ungroundable, EvaluationError, LimitError):
                pass  # the relaxation joins facts that no state has together, so its errors may be no one's
        from .lifted import LiftedSearch

        effort.tighten()
        return LiftedSearch(self._base, self.dependence, goal, self._forbidden(goal), optimal, effort).run()

    def _search_samples(self, goal: Term, optimal: bool, effort: Effort) -> GroundPlan | None:
        """Where many objects are alike, plan with a few of each class, and with more until that is enough."""
        from .symmetry import Symmetry
        from .tables import TabledTask

        task = TabledTask(self._base, self.dependence, [goal, *self.nevers])
        symmetry, (goal, *nevers) = Symmetry(task), task.goals
        size: float = task.width + 2
        found = None
        while symmetry.is_worthwhile(size):
            planner = Planner(symmetry.sample(int(size)), task.operators, goal, nevers, self._source)
            if not (found and optimal):  # a sample may be too small for any plan, and that may be hard to show
                found = None
                with effort.at_most(_SAMPLE_WORK):
                    found = planner._search_ground(goal, False, effort)
            if found and optimal:
                found = planner._search_ground(goal, True, effort)
            if not found and planner._is_unreached(goal):
                return None
            needed = symmetry.size_for(found.task.actions, found.actions, optimal) if found else 2 * size
            if found and needed <= size:
                return found._replace(doubtful=True)
            size = needed if optimal else max(needed, 2 * size)
        raise Ungroundable

    def _is_unreached(self, goal: Term) -> bool:
        """Whether it would be out of reach even if nothing were deleted, and no negation mattered."""
        return self._reachability.closed and not self._reachability.reached.holds(self.dependence.relaxed(goal))

    def _search_ground(self, goal: Term, optimal: bool, effort: Effort) -> GroundPlan | None:
        grounding, doubted = self._grounding or self._ground(), False
        nevers = self.nevers if grounding.closed else self._forbidden(goal)
        while not grounding.closed:
            effort.tighten()
            with suppress(_Unsettled):
                return self._solve_partial(grounding, goal, nevers, optimal, effort)
            if not doubted and self._is_hopeless(goal, effort):
                return None
            grounding, doubted = self._ground(), True
        task = _task(grounding, grounding.condition(goal, self._source), nevers, grounding.actions, effort)
        return _run(task, _cheapest if optimal else some_plan, effort, grounding)

    def _forbidden(self, goal: Term) -> Sequence[Term]:
        """The `nevers`, and that a number has gone past the point of no return."""
        invariant = self.trends.invariant(goal) if self.dependence.inventive else TRUE
        return self.nevers if invariant == TRUE else [*self.nevers, negate(invariant)]

    @cached_property
    def trends(self) -> "Trends":
        from .trends import Trends

        return Trends(self._base, self.dependence)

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

    def _solve_partial(
        self, grounding: Grounding, goal: Term, nevers: Sequence[Term], optimal: bool, effort: Effort
    ) -> GroundPlan | None:
        """A plan within what is grounded is a plan. It is the cheapest, or there is none, if no way leads beyond."""
        inside = [action for action in grounding.actions if BEYOND not in action.add]
        within = _task(grounding, grounding.condition(goal, self._source), nevers, inside, effort)
        beyond = cache(partial(_task, grounding, (BEYOND,), nevers, grounding.actions, effort))
        work = _WORK_PER_ACTION * (len(inside) + 100)
        while True:
            exhausted = False
            with effort.at_most(work):
                if found := _run(within, some_plan, effort, grounding):
                    break
                exhausted = True
            with effort.at_most(work):
                if _run(beyond(), some_plan, effort, grounding):
                    raise _Unsettled
                return None if exhausted else _run(within, _cheapest if optimal else some_plan, effort, grounding)
            work *= 4
        if not optimal:
            return found
        best, way_out = _run(within, _cheapest, effort, grounding), beyond()
        if best and way_out and _cheapest(way_out, effort, best.cost) is not None:
            raise _Unsettled
        return best

    def _is_hopeless(self, goal: Term, effort: Effort) -> bool:
        from .abstraction import without_new_values

        operators, goal = without_new_values(self.dependence, goal)
        with suppress(Ungroundable), effort.at_most(_HOPELESS_WORK):
            return Planner(self._base, operators, goal)._search_ground(goal, False, effort) is None
        return False


def _task(
    grounding: Grounding, goal: Conjunction | None, nevers: Sequence[Term], actions: list[Action], effort: Effort
) -> Task | None:
    """None if it plainly has no plan."""
    invariant = all_of([grounding.condition(negate(never)) for never in nevers])
    if goal is None or invariant is None:
        return None
    task = Task(grounding.facts, actions, grounding.initial, goal, invariant)
    if not task.possible or task.initial == DEAD:
        return None
    effort.spend(5 * len(actions))
    return task


def _run(
    task: Task | None, search: Callable[[Task, Effort], list[int] | None], effort: Effort, grounding: Grounding
) -> GroundPlan | None:
    if task is None or (plan := search(task, effort)) is None:
        return None
    return GroundPlan(task, shortened(task, plan), grounding.doubtful)


def _cheapest(task: Task, effort: Effort, below: float = inf) -> list[int] | None:
    from .optimal import cheapest_plan

    return cheapest_plan(task, effort, below)
