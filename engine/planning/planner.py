"""Choosing how to search for a goal: on a ground task, on a sample of its objects, or through the rule engine."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TypeAlias, Union

from ...kb.budget import Budget, OutOfWork
from ...kb.errors import EvaluationError, LimitError
from ...kb.goals import Goal, goal_of
from ...kb.syntax.writer import write
from ...kb.terms import Term
from ..core.snapshot import Snapshot
from . import numeric, reductions
from .domain import operators
from .effort import GaveUp, open_ended
from .ground import GroundPlan, GroundPlanner
from .lifted import LiftedSearch
from .relevance import TYPING, Relevance, Ungroundable
from .steps import check_conditions

Found: TypeAlias = Union[GroundPlan, "numeric.NumericPlan"]

_MANY_FACTS = 1_000  # with more, like objects are looked for before the whole task is grounded
_SPARE = 2  # objects of each class that the first sample has for steps to use; most plans need no more
_SAMPLE_WORK = 500_000  # after which a sample is taken to be too small for any plan


class GoalPlanner:
    """Plans for a goal, or for any condition that bears on it. No state on the way may make one of `nevers` true."""

    def __init__(self, base: Snapshot, goal: Goal, nevers: Sequence[Goal], python_is_opaque: bool) -> None:
        self._base, self._goal, self.nevers = base, goal, nevers
        self.relevance = Relevance(base, operators(base), [goal, *nevers], python_is_opaque)
        self._whole = GroundPlanner(base, self.relevance, nevers)
        for operator in self.relevance.operators:
            check_conditions(base, operator)

    def check_steps_are_listed(self) -> None:
        """Raise `GaveUp` if a builtin gives only some values of a parameter, as search then does not see every step."""
        if all(key == TYPING or self._base.kind_of(key) != "builtin" for key in self.relevance.rules):
            return
        for operator in self.relevance.operators:
            listing = self._base.query(operator.precondition, (), operator.parameters, operator.source)
            testing = self._base.query(operator.precondition, operator.parameters, (), operator.source)
            if listing.procedure.inexact - testing.procedure.inexact:
                raise GaveUp(
                    f"`pre:` lists only some of the steps `{write(operator.head)}`, as a builtin in it runs backwards, "
                    "so no plan can be shown to be cheapest, or impossible; bind each parameter with another goal",
                    operator.source,
                )

    def search(self, goal: Goal, optimal: bool, budget: Budget) -> "Found | list[Term] | None":
        """A ground plan, or the steps that lifted search found, or None if there is no plan."""
        methods: list[Callable[[Goal, bool, Budget], Found | None]] = [self._whole.search, self._search_samples]
        relations = self._base.store.relations
        if sum(len(relations.get(key, ())) for key in self.relevance.rules) > _MANY_FACTS:
            methods.reverse()
        for method in [self._numeric.search] if self._numeric else methods:
            try:
                return method(goal, optimal, budget)
            except (OutOfWork, GaveUp):
                raise
            except (Ungroundable, EvaluationError, LimitError):
                pass  # the relaxation joins facts that no state has together, so no real step may meet this error
        return self.search_lifted(goal, optimal, budget)

    def search_lifted(self, goal: Goal, optimal: bool, budget: Budget) -> list[Term] | None:
        """The steps of a plan, or None, from asking the rule engine about each state. Only this sees every clash."""
        relevance = self.relevance.with_clashes()
        passed = [goal_of(each.dead_end, outputs=()) for each in self.limits(goal) if each.dead_end is not None]
        return LiftedSearch(self._base, relevance, goal, [*self.nevers, *passed], optimal, open_ended(budget)).run()

    def limits(self, goal: Goal) -> "list[numeric.TrendLimit]":
        """The trends of numbers that work against a goal."""
        with suppress(Ungroundable, EvaluationError):
            return self._numeric.limits(goal) if self._numeric else []
        return []

    @cached_property
    def _numeric(self) -> "numeric.NumericPlanner | None":
        """The planner for a task whose steps work out new numbers, if they can be kept apart from its facts."""
        with suppress(Ungroundable, EvaluationError, LimitError):
            if self.relevance.inventive:
                return numeric.NumericPlanner(self._base, self.relevance, self._goal, self.nevers)
        return None

    def _search_samples(self, goal: Goal, optimal: bool, budget: Budget) -> GroundPlan | None:
        """Where many objects are alike, plan with a few of each class, and with more until that is enough."""
        self.relevance.check_groundable()
        task = reductions.TabledTask(self._base, self.relevance, [goal, *self.nevers])
        symmetry, (goal, *nevers) = reductions.Symmetry(task), task.goals
        size: float = task.width + _SPARE
        found = None
        while symmetry.is_worthwhile(size):
            sample = symmetry.sample(int(size))
            planner = GroundPlanner(sample, Relevance(sample, task.operators, task.goals), nevers)
            if not found:
                with budget.portion(_SAMPLE_WORK).until_spent() as portion:
                    found = planner.search(goal, False, portion)
            if found and optimal:
                found = planner.search(goal, True, budget)
            if not found and planner.is_unreached(goal):
                return None
            needed = symmetry.size_for(found.task.actions, found.actions, optimal) if found else 2 * size
            if found and needed <= size:
                return found._replace(needs_replay=True)
            size, found = (needed, found) if optimal else (max(needed, 2 * size), None)
        raise Ungroundable
