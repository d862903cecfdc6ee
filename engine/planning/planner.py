"""Choosing how to search for a goal: on the ground task, on a sample of its objects, or through the rule engine."""

from collections.abc import Sequence

from ...kb.errors import EvaluationError, LimitError, Source
from ...kb.terms import Term
from ..core.base import Base
from .dependence import Ungroundable
from .domain import operators
from .effort import Effort, GaveUp
from .ground import GroundPlan, GroundPlanner

_MANY_FACTS = 1_000  # with more, like objects are looked for before the whole task is grounded
_SAMPLE_WORK = 500_000  # after which a sample is taken to be too small for any plan


class Planner:
    """Plans for a goal, or for any condition that bears on it. No state on the way may make one of `nevers` true."""

    def __init__(self, base: Base, goal: Term, nevers: Sequence[Term] = (), source: Source | None = None) -> None:
        self._base, self.nevers, self._source = base, nevers, source
        self._whole = GroundPlanner(base, operators(base), goal, nevers, source)
        self.dependence = self._whole.dependence

    def search(self, goal: Term, optimal: bool, effort: Effort) -> GroundPlan | list[Term] | None:
        """None if there is no plan."""
        methods, relations = [self._whole.search, self._search_samples], self._base.store.relations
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
        return LiftedSearch(self._base, self.dependence, goal, self._whole.forbidden(goal), optimal, effort).run()

    def _search_samples(self, goal: Term, optimal: bool, effort: Effort) -> GroundPlan | None:
        """Where many objects are alike, plan with a few of each class, and with more until that is enough."""
        from .reductions.symmetry import Symmetry
        from .reductions.tables import TabledTask

        task = TabledTask(self._base, self.dependence, [goal, *self.nevers])
        symmetry, (goal, *nevers) = Symmetry(task), task.goals
        size: float = task.width + 2
        found = None
        while symmetry.is_worthwhile(size):
            planner = GroundPlanner(symmetry.sample(int(size)), task.operators, goal, nevers, self._source)
            if not found:
                with effort.at_most(_SAMPLE_WORK):
                    found = planner.search(goal, False, effort)
            if found and optimal:
                found = planner.search(goal, True, effort)
            if not found and planner.is_unreached(goal):
                return None
            needed = symmetry.size_for(found.task.actions, found.actions, optimal) if found else 2 * size
            if found and needed <= size:
                return found._replace(doubtful=True)
            size, found = (needed, found) if optimal else (max(needed, 2 * size), None)
        raise Ungroundable
