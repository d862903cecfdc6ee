"""Planning on the ground task."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ...kb.budget import Budget
from ...kb.goals import Goal, goal_of, negate
from ...kb.terms import Term
from ..core.snapshot import Snapshot
from .grounding.actions import Grounding
from .grounding.facts import merged
from .grounding.reachability import Reachability
from .links import Role, ground_roles
from .relevance import Relevance, Ungroundable
from .search.solving import solved
from .search.task import GroundTask

_SETUP_WORK = 5  # for each action, to make a task's tables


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

    @property
    def roles(self) -> list[Role]:
        return ground_roles(self.task, self.actions)


class GroundPlanner:
    """Plans for a goal, or for any condition that bears on it. No state on the way may make one of `nevers` true."""

    def __init__(self, base: Snapshot, relevance: Relevance, nevers: Sequence[Goal] = ()) -> None:
        self._base, self.relevance, self._nevers = base, relevance, nevers
        self._grounding: Grounding | None = None
        self._tried = False

    def search(self, goal: Goal, optimal: bool, budget: Budget) -> GroundPlan | None:
        """A plan for the goal, or None if there is none. Raises `Ungroundable` if that cannot be settled here."""
        grounding = self._grounding or self._ground()
        wanted = grounding.condition(goal)
        invariant = merged([grounding.condition(goal_of(negate(never.term), never.source)) for never in self._nevers])
        if wanted is None or invariant is None:
            return None
        task = GroundTask(grounding.facts, grounding.actions, grounding.initial, wanted, invariant)
        budget.spend(_SETUP_WORK * len(grounding.actions))
        plan = solved(task, optimal, budget)
        return None if plan is None else GroundPlan(task, plan, grounding.needs_replay)

    def is_unreached(self, goal: Goal) -> bool:
        """Whether a goal would be out of reach even if nothing were deleted, and no negation mattered."""
        return not self._reachability.reached.holds(self.relevance.relaxed(goal).term)

    @cached_property
    def _reachability(self) -> Reachability:
        return Reachability(self._base, self.relevance)

    def _ground(self) -> Grounding:
        """Once this has failed, it is not tried again."""
        if self._tried:
            raise Ungroundable
        self._base.controls.progress, self._tried = "planning: grounding the operators", True
        self._grounding = Grounding(self._reachability, self._base.store)
        return self._grounding
