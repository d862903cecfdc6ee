"""Planning where steps work out new numbers."""

from collections.abc import Sequence
from typing import NamedTuple

from ....kb.budget import Budget
from ....kb.goals import Goal, goal_of, negate
from ....kb.syntax.writer import write
from ....kb.terms import Term, Var
from ...core.snapshot import Snapshot
from ..effort import GaveUp, open_ended
from ..grounding.actions import Action
from ..grounding.facts import Conjunction, merged
from ..links import Role
from ..relevance import Relevance, Ungroundable
from ..search.solving import solved
from ..search.task import GroundTask
from .grounding import NumericGrounding
from .optimal import cheapest_plan
from .relaxation import NumericRelaxation
from .satisficing import some_plan
from .shortening import improved
from .symbolic import SymbolicTask
from .task import NumericTask
from .trends import Trends

_HOPELESS_WORK = 500_000  # on showing that the numbers are not what is in the way; half a second or so


class NumericPlan(NamedTuple):
    steps: list[Term]
    costs: list[int | float]
    roles: list[Role]
    needs_replay: bool  # only the rule engine can tell whether each step can be taken, and has one outcome


class TrendLimit(NamedTuple):
    """A trend, in words. The goal is out of reach from any state in which its `dead_end` holds."""

    text: str
    is_passed: bool
    dead_end: Term | None


class NumericPlanner:
    """Plans for the `goal`, or any condition that bears on it. Raises `Ungroundable` if the task has no such form."""

    def __init__(self, base: Snapshot, relevance: Relevance, goal: Goal, nevers: Sequence[Goal]) -> None:
        base.controls.progress = "planning: grounding the operators"
        self._grounding = grounding = NumericGrounding(SymbolicTask(base, relevance), [goal, *nevers])
        self._invariant = merged([grounding.condition(goal_of(negate(each.term), each.source)) for each in nevers])

    def search(self, goal: Goal, optimal: bool, budget: Budget) -> NumericPlan | None:
        """A plan for the goal, or None if there is none."""
        if self._grounding.symbolic.is_loose:
            raise Ungroundable
        if (wanted := self._grounding.condition(goal)) is None or self._invariant is None:
            return None
        task = NumericTask(self._grounding, wanted, self._invariant)
        if not task.is_allowed(task.initial):
            return None
        if task.is_goal(task.initial):
            return self._plan(task, [])
        if not task.tests and len(task.initial) == 1:  # its numbers only keep count, so it is a classical task
            priced = [move.ground.facts._replace(cost=task.cost(task.initial, n)) for n, move in enumerate(task.moves)]
            plan = self._plain_plan(priced, wanted, optimal, budget)
            return None if plan is None else self._plan(task, plan)
        relaxation = NumericRelaxation(task)
        if relaxation.plan(relaxation.distances(task.initial)) is None or relaxation.trends.is_missed(task.goal):
            return None
        budget = budget if relaxation.trends.is_bounded else open_ended(budget)
        plan = some_plan(relaxation, budget, lambda: self._is_hopeless(wanted, budget))
        if plan is None:
            _check_rounding(task, "that there is no plan")
            return None
        plan, task.is_complete = improved(relaxation, plan, budget), True
        if optimal:
            plan = cheapest_plan(relaxation, plan, budget)
            if not task.is_complete:
                raise Ungroundable
            _check_rounding(task, "which plan is cheapest")
        return self._plan(task, plan)

    def limits(self, goal: Goal) -> list[TrendLimit]:
        """The trends that keep a test of the goal from becoming true."""
        if (wanted := self._grounding.condition(goal)) is None:
            return []
        trends = Trends(task := NumericTask(self._grounding, wanted, ()))
        return [
            TrendLimit(text, not task.holds(fact, task.initial), trends.dead_end(fact))
            for fact in wanted
            if fact in task.tests and (text := trends.described(fact))
        ]

    def _is_hopeless(self, goal: Conjunction, budget: Budget) -> bool:
        """Whether the goal would be out of reach even if every test could be had both ways at once."""
        plain = self._grounding.plain
        if any(each.outcomes for each in plain.actions) or any(each.unless for each in plain.facts.axioms.values()):
            return False
        with budget.portion(_HOPELESS_WORK).until_spent() as portion:
            return self._plain_plan(plain.actions, goal, False, portion) is None
        return False

    def _plain_plan(self, actions: list[Action], goal: Conjunction, optimal: bool, budget: Budget) -> list[int] | None:
        """A plan by classical search, to which every test is true."""
        plain = self._grounding.plain
        return solved(GroundTask(plain.facts, actions, plain.initial, goal, self._invariant or ()), optimal, budget)

    def _plan(self, task: NumericTask, plan: list[int]) -> NumericPlan:
        states = task.states(plan)
        steps = [task.arithmetic.filled(task.moves[action].ground.step, state) for action, state in zip(plan, states)]
        needs_replay = self._grounding.needs_replay or task.may_fail
        return NumericPlan(steps, task.costs(plan), task.roles(plan, states), needs_replay)


def _check_rounding(task: NumericTask, claim: str) -> None:
    """Raise `GaveUp` if a search has passed over a test that might have held with exact fractions."""
    if (variable := task.arithmetic.doubted) is not None:
        raise GaveUp(
            f"`{write(task.fact(variable, Var()))}` is rounded to 15 digits, which decides a comparison, so it cannot "
            f"be shown {claim}; use smaller units, so that each quotient is a whole number or a short decimal"
        )
