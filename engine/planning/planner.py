"""Choosing how to search for a goal: on the ground task if there is one, and else through the rule engine."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ...kb.clauses import conjoin, negate
from ...kb.errors import EvaluationError, LimitError, Source
from ...kb.operators import Operator
from ...kb.terms import Term
from ..base import Base
from .dependence import Dependence, Ungroundable
from .effort import Effort, GaveUp
from .facts import BEYOND, Conjunction, all_of
from .grounding import Grounding
from .reachability import Reachability
from .satisficing import some_plan
from .shortening import shortened
from .task import DEAD, Task

_SIZES = (64, 256, 1_024, 4_096, 16_384, 65_536)  # of the growing part of a grounding that has no end in sight
_WORK_PER_STEP = 200  # that a search of such a grounding may do, before a larger one is tried
_HOPELESS_WORK = 1_000_000


class GroundPlan(NamedTuple):
    task: Task
    actions: list[int]
    doubtful: bool  # only the rule engine can tell whether each step has one outcome

    @property
    def steps(self) -> list[Term]:
        return [self.task.actions[action].step for action in self.actions]


class _Unsettled(Exception):
    """What has been grounded so far holds neither a plan nor a proof that there is none."""


class Planner:
    """Plans for a goal, or for any condition that bears on it. With `safe`, no state may break a `never`."""

    def __init__(
        self, base: Base, operators: Sequence[Operator], goal: Term, source: Source | None = None, safe: bool = True
    ) -> None:
        self._base, self._source = base, source
        self._nevers = [each.subject or "true" for each in base.store.statements("never")] if safe else []
        self.dependence = Dependence(base, operators, [goal, *self._nevers])
        self._grounding: Grounding | None = None  # once one is complete

    def search(self, goal: Term, optimal: bool, effort: Effort) -> GroundPlan | list[Term] | None:
        """None if there is no plan."""
        try:
            return self._search_ground(goal, optimal, effort)
        except GaveUp:
            raise
        except (Ungroundable, EvaluationError, LimitError):
            pass  # the relaxation joins facts that no state has together, so its errors may be no one's
        from .lifted import LiftedSearch

        effort.tighten()
        return LiftedSearch(self._base, self.dependence.operators, goal, effort, bool(self._nevers)).run(optimal)

    def _search_ground(self, goal: Term, optimal: bool, effort: Effort) -> GroundPlan | None:
        if self._grounding is not None:
            return self._solve(self._grounding, goal, optimal, effort)
        self._base.solver.progress = "planning: grounding the operators"
        reachability = Reachability(self._base, self.dependence)
        with reachability.reached:
            for size in _SIZES:
                if not reachability.grow(size) and _SIZES[0] < size < _SIZES[-1]:
                    continue
                grounding = Grounding(reachability, self._base.store)
                if grounding.closed:
                    self._grounding = grounding
                    return self._solve(grounding, goal, optimal, effort)
                effort.tighten()
                with suppress(_Unsettled):
                    return self._solve_partial(grounding, goal, optimal, effort, _WORK_PER_STEP * size)
                if size == _SIZES[0] and self._is_hopeless(goal, effort):
                    return None
                effort.spend(20 * len(grounding.actions))
        raise Ungroundable

    def _solve(self, grounding: Grounding, goal: Term, optimal: bool, effort: Effort) -> GroundPlan | None:
        return self._run(grounding, grounding.condition(goal, self._source), optimal, effort)

    def _solve_partial(
        self, grounding: Grounding, goal: Term, optimal: bool, effort: Effort, work: int
    ) -> GroundPlan | None:
        """A plan must reach the goal or go beyond what is grounded, so the cheapest way to do either is a lower bound.

        A quick search would head for the edge, so it first stays within; the two take ever longer turns.
        """
        facts = grounding.condition(goal, self._source)
        either = grounding.facts.any_of([facts, (BEYOND,)])
        if optimal:
            return _unless_beyond(self._run(grounding, either, True, effort))
        while True:
            with effort.at_most(work):
                if found := self._run(grounding, facts, False, effort, within=True):
                    return found
            with effort.at_most(work):
                return _unless_beyond(self._run(grounding, either, False, effort))
            work *= 4

    def _run(
        self, grounding: Grounding, goal: Conjunction | None, optimal: bool, effort: Effort, within: bool = False
    ) -> GroundPlan | None:
        invariant = all_of([grounding.condition(negate(conjoin([never]))) for never in self._nevers])
        if goal is None or invariant is None:
            return None
        actions = [action for action in grounding.actions if BEYOND not in action.add] if within else grounding.actions
        task = Task(grounding.facts, actions, grounding.initial, goal, invariant)
        if not task.possible or task.initial == DEAD:
            return None
        effort.spend(5 * len(actions))
        if optimal:
            from .optimal import AStar

            search = AStar(task, effort)
            plan = (cheapest := search.cheapest()) and search.first_of(cheapest)
        else:
            plan = some_plan(task, effort)
        return None if plan is None else GroundPlan(task, shortened(task, plan), grounding.doubtful)

    def _is_hopeless(self, goal: Term, effort: Effort) -> bool:
        from .abstraction import without_new_values

        operators, goal = without_new_values(self.dependence, goal)
        with suppress(Ungroundable), effort.at_most(_HOPELESS_WORK):
            return Planner(self._base, operators, goal, safe=False)._search_ground(goal, False, effort) is None
        return False


def _unless_beyond(found: GroundPlan | None) -> GroundPlan | None:
    if found and any(BEYOND in found.task.actions[action].add for action in found.actions):
        raise _Unsettled
    return found
