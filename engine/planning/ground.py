"""Planning on the ground task. Where numbers or terms may grow without end, it is grounded a part at a time."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property
from math import inf
from typing import NamedTuple

from ...kb.budget import Budget
from ...kb.goals import TRUE, Goal, goal_of, negate
from ...kb.terms import Term
from ..core.snapshot import Snapshot
from . import reductions
from .effort import open_ended
from .grounding.actions import Action, Grounding
from .grounding.facts import BEYOND, Conjunction, merged
from .grounding.reachability import Reachability
from .relevance import Relevance, Ungroundable
from .search.optimal import cheapest_plan
from .search.satisficing import some_plan
from .search.shortening import shortened
from .search.task import DEAD, GroundTask
from .steps import exact_cost

_GROWTH = 4  # of the size of a grounding, or of the work on it, from one try to the next; so the last try dominates
_SIZES = [64 * _GROWTH**power for power in range(6)]  # steps that make new values; past 65,536 lifted search is better
_WORK_PER_ACTION = 200  # that a search of a partial grounding may do, before a larger one is considered
_LEAST_WORK = 20_000  # and besides that, as grounding again costs this much even for a small task
_SETUP_WORK = 5  # for each action, to make a task's tables
_HOPELESS_WORK = 1_000_000  # on showing that the numbers are not what is in the way; a second or so


class GroundPlan(NamedTuple):
    task: GroundTask
    actions: list[int]
    needs_replay: bool  # only the rule engine can tell whether each step can be taken, and has one outcome

    @property
    def steps(self) -> list[Term]:
        return [self.task.actions[action].step for action in self.actions]

    @property
    def costs(self) -> list[int | float]:
        return [self.task.actions[action].cost for action in self.actions]


class GroundPlanner:
    """Plans for a goal, or for any condition that bears on it. No state on the way may make one of `nevers` true."""

    def __init__(self, base: Snapshot, relevance: Relevance, nevers: Sequence[Goal] = ()) -> None:
        self._base, self.relevance, self._nevers = base, relevance, nevers
        self._grounding: Grounding | None = None
        self._sizes = iter(_SIZES)

    def search(self, goal: Goal, optimal: bool, budget: Budget) -> GroundPlan | None:
        """A plan for the goal, or None if there is none. Raises `Ungroundable` if that cannot be settled here."""
        grounding, doubted = self._grounding or self._ground(), False
        nevers = self._nevers if grounding.closed else self.forbidden(goal)
        while True:
            attempt = _GroundSearch(grounding, grounding.condition(goal), nevers)
            if grounding.closed:
                return attempt.solve(optimal, budget)
            budget = open_ended(budget)
            with suppress(_Unsettled):
                return attempt.solve_within(optimal, budget)
            if not doubted and self._is_hopeless(goal, budget):
                return None
            budget.spend(_SETUP_WORK * len(grounding.actions))
            grounding, doubted = self._ground(), True

    def forbidden(self, goal: Goal) -> Sequence[Goal]:
        """The conditions that no state on the way to the goal has: the `nevers`, and a number gone too far."""
        if not self.relevance.inventive:
            return self._nevers
        invariant = reductions.Trends(self._base, self.relevance).invariant(goal)
        return self._nevers if invariant == TRUE else [*self._nevers, goal_of(negate(invariant))]

    def is_unreached(self, goal: Goal) -> bool:
        """Whether a goal would be out of reach even if nothing were deleted, and no negation mattered."""
        return self._reachability.closed and not self._reachability.reached.holds(self.relevance.relaxed(goal).term)

    @cached_property
    def _reachability(self) -> Reachability:
        return Reachability(self._base, self.relevance)

    def _ground(self) -> Grounding:
        """The first grounding, or a larger one than the last. Once this has failed, it is not tried again."""
        self._base.controls.progress = "planning: grounding the operators"
        is_first, sizes = self._grounding is None, self._sizes
        self._grounding, self._sizes = None, iter(())
        for size in sizes:
            if self._reachability.grow(size) or is_first:
                self._grounding, self._sizes = Grounding(self._reachability, self._base.store), sizes
                return self._grounding
        raise Ungroundable

    def _is_hopeless(self, goal: Goal, budget: Budget) -> bool:
        """Whether a goal would be out of reach whatever the numbers."""
        operators, goal = reductions.without_new_values(self.relevance, goal)
        with suppress(Ungroundable), budget.portion(_HOPELESS_WORK).until_spent() as portion:
            planner = GroundPlanner(self._base, Relevance(self._base, operators, [goal]))
            return planner.search(goal, False, portion) is None
        return False


class _Unsettled(Exception):
    """What has been grounded so far holds neither a plan nor a proof that there is none."""


class _GroundSearch:
    """The searches for one goal in one grounding."""

    def __init__(self, grounding: Grounding, goal: Conjunction | None, nevers: Sequence[Goal]) -> None:
        self._grounding, self._goal = grounding, goal
        self._invariant = merged([grounding.condition(goal_of(negate(never.term), never.source)) for never in nevers])

    def solve(self, optimal: bool, budget: Budget) -> GroundPlan | None:
        return self._search(self._task(self._grounding.actions, self._goal, self._invariant, budget), budget, optimal)

    def solve_within(self, optimal: bool, budget: Budget) -> GroundPlan | None:
        """A plan within a partial grounding, or None if there is no plan at all. Raises `_Unsettled` if it takes more.

        That there is no plan, or no cheaper one, is proved only if no steps, or no cheaper steps, lead beyond it.
        """
        actions, facts = self._grounding.actions, self._grounding.facts
        inside = [action for action in actions if BEYOND not in action.add]
        may_leave = any(BEYOND in outcome.add for action in inside for outcome in action.outcomes)
        staying = merged([self._invariant, (facts.atom_count + BEYOND,) if may_leave else ()])
        within = self._task(inside, self._goal, staying, budget)
        # A state that is beyond lacks its new values, so it cannot be held to the invariant.
        beyond = cache(lambda: self._task(actions, (BEYOND,), facts.any_of([self._invariant, (BEYOND,)]), budget))
        work = _LEAST_WORK + _WORK_PER_ACTION * len(inside)
        while True:
            exhausted = False
            with budget.portion(work).until_spent() as portion:
                if found := self._search(within, portion):
                    break
                exhausted = True
            with budget.portion(work).until_spent() as portion:
                if self._search(beyond(), portion):
                    raise _Unsettled
                return None if exhausted else self._search(within, portion, optimal)
            work *= _GROWTH
        best = self._search(within, budget, optimal=True) if optimal else found
        if optimal and best and self._search(beyond(), budget, optimal=True, below=sum(map(exact_cost, best.costs))):
            raise _Unsettled
        return best

    def _task(
        self, actions: list[Action], goal: Conjunction | None, invariant: Conjunction | None, budget: Budget
    ) -> GroundTask | None:
        """The task of reaching `goal` by these actions, or None if it plainly has no plan."""
        if goal is None or invariant is None:
            return None
        task = GroundTask(self._grounding.facts, actions, self._grounding.initial, goal, invariant)
        if not task.possible or task.initial == DEAD:
            return None
        budget.spend(_SETUP_WORK * len(actions))
        return task

    def _search(
        self, task: GroundTask | None, budget: Budget, optimal: bool = False, below: Fraction | float = inf
    ) -> GroundPlan | None:
        if task is None:
            return None
        plan = cheapest_plan(task, budget, below) if optimal else some_plan(task, budget)
        return None if plan is None else GroundPlan(task, shortened(task, plan), self._grounding.needs_replay)
