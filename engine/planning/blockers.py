"""Why there is no plan. The planner itself is asked which conditions can ever hold, within a small budget."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product

from ...kb.clauses import conjoin, conjuncts, outer_variables
from ...kb.errors import EvaluationError, Source
from ...kb.stack import recursive
from ...kb.syntax.writer import write
from ...kb.terms import Struct, Term, Var, is_ground, key_of, variables
from ...kb.unify import substitute, unify
from ..core.base import Base
from ..rules.analysis.lowering import CONTROL
from .effort import Effort
from .ground import GroundPlan
from .planner import Planner
from .reductions.trends import Trends
from .steps import Failure, Simulation

_TOTAL_WORK = 2_000_000
_SEARCH_WORK = 200_000
_MAX_DEPTH = 4
_MAX_WAYS = 3


@dataclass
class Blocker:
    """Conditions that no state has together. `way` is the step or rule that needs them, if they are not the goal's."""

    conditions: list[Term]
    reason: str  # empty if the causes say it all
    way: Term | None = None
    source: Source | None = None
    causes: list["Blocker"] = field(default_factory=list)


def find_blocker(base: Base, goal: Term, planner: Planner) -> Blocker:
    """The part of an unreachable goal that is at fault, and what keeps it out of reach."""
    effort, goals = Effort(base), conjuncts(goal)
    if planner.nevers:
        careless = Planner(base, goal)
        with suppress(EvaluationError), effort.at_most(_TOTAL_WORK):
            if (found := careless.search(goal, False, effort)) is not None:
                return _broken_never(base, goals, found.steps if isinstance(found, GroundPlan) else found)
            planner = careless
    return _Inquiry(base, planner, Effort(base)).blocker(goals, [])


def _broken_never(base: Base, goals: list[Term], steps: list[Term]) -> Blocker:
    blocker = Blocker(goals, "every way there breaks a `never`")
    with Simulation(base) as simulation:
        for step in steps:
            if isinstance(failure := simulation.take(step), Failure):
                reason = f"it would make `{write(failure.condition)}` true"
                blocker.causes.append(Blocker([], reason, step, failure.source))
                break
    return blocker


class _Inquiry:
    def __init__(self, base: Base, planner: Planner, effort: Effort) -> None:
        self._base, self._planner, self._effort = base, planner, effort
        self._trends = Trends(base, planner.dependence)

    @recursive
    def blocker(self, goals: list[Term], above: list[Term]) -> Blocker:
        """For goals that are known to be out of reach. `above` are the conditions that wait on them."""
        core = self._core(goals)
        if len(core) > 1 and (rest := self._with_static_values(core)) is not None:
            return self.blocker(rest, above)
        limits = dict(self._trends.limits(core))
        if len(core) > 1:
            return Blocker(core, "; ".join(["they never hold together", *map(str, limits)]))
        (goal,) = core
        if not self._planner.dependence.is_dynamic(goal):
            return Blocker(core, "it is false now, and no operator can change that")
        if any(unify(goal, waiting) is not None for waiting in above):
            return Blocker(core, "it is needed to bring itself about")
        ways = list(self._planner.dependence.ways(goal))
        if not ways:
            verb = {("not", 1): "undoes"}.get(key_of(goal), "adds")
            plain = key_of(goal) not in CONTROL or (verb == "undoes" and self._is_stored(goal))
            return Blocker(core, f"it is false now, and no operator {verb} it" if plain else "no steps make it true")
        passed = [trend for trend, limit in limits.items() if not self._base.holds(limit)]
        blocker = Blocker(core, str(passed[0]) if passed else "no steps make it true")
        for way, conditions, _, source in ways[:_MAX_WAYS] if len(above) < _MAX_DEPTH else ():
            if conditions and self._is_impossible(conditions, _SEARCH_WORK):
                blocker.causes.append(cause := self.blocker(conditions, [*above, goal]))
                cause.way, cause.source, blocker.reason = way, source, ""
        return blocker

    def _with_static_values(self, goals: list[Term]) -> list[Term] | None:
        """The other goals with values filled in, if one of them is static and has a single solution."""
        dependence = self._planner.dependence
        for goal in goals:
            if self._base.kind_of(key_of(goal)) == "user" and not dependence.is_dynamic(goal):
                with suppress(EvaluationError):
                    if len(solutions := self._base.solve(goal, limit=2)) == 1:
                        return [substitute(other, solutions[0]) for other in goals if other is not goal]
        return None

    def _is_stored(self, negation: Term) -> bool:
        assert type(negation) is Struct
        return self._planner.dependence.rules.get(key_of(negation.args[0])) == []

    def _core(self, goals: list[Term]) -> list[Term]:
        """As few of the goals as can be shown to be out of reach. The earlier ones are preferred."""
        visible = set(outer_variables(conjoin(goals)))
        alone = [goal for goal in goals if _stands_alone([goal], visible)] if len(goals) > 1 else []
        for work, goal in product((0, _SEARCH_WORK), sorted(alone, key=self._planner.dependence.is_dynamic)):
            if self._is_impossible([goal], work):
                return [goal]
        for goal in goals[::-1]:
            rest = [other for other in goals if other is not goal]
            if rest and _stands_alone(rest, visible) and self._is_impossible(rest, _SEARCH_WORK):
                goals = rest
        return goals

    def _is_impossible(self, goals: Sequence[Term], work: int) -> bool:
        if self._effort.work < _TOTAL_WORK:
            self._effort.spend(1_000)
            with suppress(EvaluationError), self._effort.at_most(work):
                if not any(map(self._planner.dependence.is_dynamic, goals)):
                    return not self._base.holds(conjoin(goals))
                return self._planner.search(conjoin(goals), False, self._effort) is None
        return False


def _stands_alone(goals: list[Term], visible: set[Var]) -> bool:
    """Whether no variable would become local to a negation, for want of the goals that bind it."""
    return all(map(is_ground, goals)) or visible.intersection(variables(*goals)) <= set(outer_variables(conjoin(goals)))
