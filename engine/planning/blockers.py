"""Why there is no plan. The planner itself is asked which conditions can ever hold, within a small budget."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product

from ...kb.budget import Budget, OutOfWork
from ...kb.errors import EvaluationError, Source
from ...kb.goals import Atom, Goal, Not, all_of
from ...kb.stack import recursive
from ...kb.syntax.writer import write
from ...kb.terms import Term
from ...kb.unify import unify
from ..core.snapshot import Snapshot
from .effort import GaveUp, SearchBudget
from .planner import GoalPlanner
from .steps import StepFailure, take

_TOTAL_WORK = 2_000_000  # the verdict is already known, so its reason gets a second or two
_SEARCH_WORK = 200_000  # of that, for any one set of conditions
_ASKING_WORK = 1_000  # to ground a set of conditions, even if no search follows
_MAX_DEPTH = 4  # of the tree of causes, and the ways shown for one condition: it should fit a screen
_MAX_WAYS = 3


@dataclass
class Blocker:
    """Conditions that no state has together. `way` is the step or rule that needs them, if they are not the goal's."""

    conditions: Sequence[Goal]
    reason: str  # empty if the causes say it all
    way: Term | None = None
    source: Source | None = None
    causes: list["Blocker"] = field(default_factory=list)
    steps: Sequence[Term] = ()  # those of `with:` that are out of reach along with the conditions


def find_blocker(base: Snapshot, goal: Goal, planner: GoalPlanner) -> Blocker:
    """The part of an unreachable goal that is at fault, and what keeps it out of reach."""
    goals = goal.conjuncts
    if planner.nevers:
        unconstrained = GoalPlanner(base, goal, (), planner.relevance.python_is_opaque)
        with suppress(EvaluationError, OutOfWork, GaveUp):
            if (found := unconstrained.search(goal, False, SearchBudget(base).portion(_TOTAL_WORK))) is not None:
                return _broken_never(base, goals, found if isinstance(found, list) else found.steps)
            planner = unconstrained
    return _Inquiry(base, planner, SearchBudget(base).portion(_TOTAL_WORK)).blocker(goals, [])


def _broken_never(base: Snapshot, goals: Sequence[Goal], steps: list[Term]) -> Blocker:
    blocker, state = Blocker(goals, "every way there breaks a `never`"), base.overlay()
    for step in steps:
        if isinstance(failure := take(state, step), StepFailure):
            reason = f"it would make `{write(failure.condition)}` true"
            blocker.causes.append(Blocker([], reason, step, failure.source))
            break
    return blocker


class _Inquiry:
    def __init__(self, base: Snapshot, planner: GoalPlanner, budget: Budget) -> None:
        self._base, self._planner, self._budget = base, planner, budget

    @recursive
    def blocker(self, goals: Sequence[Goal], above: list[Goal]) -> Blocker:
        """The reason why `goals`, which are known to be out of reach, are so. `above` are those that wait on them."""
        core = self._core(goals)
        if len(core) > 1 and (rest := self._with_static_values(core)) is not None:
            return self.blocker(rest, above)
        trends = {limit.text: limit.is_passed for limit in self._planner.limits(all_of(core))}
        if len(core) > 1:
            return Blocker(core, "; ".join(["they never hold together", *trends]))
        (goal,) = core
        if not self._planner.relevance.is_dynamic(goal):
            return Blocker(core, "it is false now, and no operator can change that")
        if any(unify(goal.term, waiting.term) is not None for waiting in above):
            return Blocker(core, "it is needed to bring itself about")
        ways = list(self._planner.relevance.achievers(goal))
        if not ways:
            verb, atom = ("undoes", goal.goal) if isinstance(goal, Not) else ("adds", goal)
            reason = f"it is false now, and no operator {verb} it" if self._is_stored(atom) else "no steps make it true"
            return Blocker(core, reason)
        passed = [trend for trend, has_passed in trends.items() if has_passed]
        blocker = Blocker(core, passed[0] if passed else "no steps make it true")
        for way, conditions, _, source in ways[:_MAX_WAYS] if len(above) < _MAX_DEPTH else ():
            if self._is_impossible(conditions, _SEARCH_WORK):
                blocker.causes.append(cause := self.blocker(conditions, [*above, goal]))
                cause.way, cause.source, blocker.reason = way, source, ""
        return blocker

    def _with_static_values(self, goals: Sequence[Goal]) -> list[Goal] | None:
        """The other goals with values filled in, if one of them is static and has a single solution."""
        is_dynamic = self._planner.relevance.is_dynamic
        for goal in goals:
            if type(goal) is Atom and self._base.kind_of(goal.key) == "user" and not is_dynamic(goal):
                with suppress(EvaluationError):
                    if len(solutions := self._base.solve(goal.term, limit=2)) == 1:
                        return [other.substitute(solutions[0]) for other in goals if other is not goal]
        return None

    def _is_stored(self, goal: Goal) -> bool:
        relevance = self._planner.relevance
        return type(goal) is Atom and relevance.rules.get(goal.key) == [] and goal.key not in relevance.opaque

    def _core(self, goals: Sequence[Goal]) -> Sequence[Goal]:
        """As few of the goals as can be shown to be out of reach. The earlier ones are preferred."""
        alone = sorted(goals, key=self._planner.relevance.is_dynamic) if len(goals) > 1 else []
        for work, goal in product((0, _SEARCH_WORK), alone):
            if self._is_impossible([goal], work):
                return [goal]
        for goal in goals[::-1]:
            rest = [other for other in goals if other is not goal]
            if self._is_impossible(rest, _SEARCH_WORK):
                goals = rest
        return goals

    def _is_impossible(self, goals: Sequence[Goal], work: int) -> bool:
        """Whether so much work shows that the goals never hold together. They must bind their own inputs."""
        together = all_of(goals)
        if goals and self._budget.left and all(set(together.outer).issuperset(goal.shared) for goal in goals):
            with suppress(EvaluationError, OutOfWork, GaveUp):
                self._budget.spend(_ASKING_WORK)
                if not self._planner.relevance.is_dynamic(together):
                    return not self._base.holds(together.term)
                return self._planner.search(together, False, self._budget.portion(work)) is None
        return False
