"""`regress` as a command: what must hold for a plan to achieve a goal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...kb.errors import LimitError, Source
from ...kb.syntax.writer import write, write_all
from ...kb.terms import Term, variables
from ...kb.unify import substitute
from ..core.answers import shown_variables
from ..core.base import Base
from ..planning.domain import stated_goal
from ..report.model import Block, Node, counted, heading
from ..report.result import Result
from .conditions.naming import telling_names
from .formulation.examples import plan_for
from .regression.attempt import Regressed, RegressionTask
from .regression.search import regress

MAX_STEPS_SHOWN = 200  # each has its own conditions, so their total grows with the square of this


@dataclass(repr=False)
class Preconditions(Result):
    goal: Term
    plan: Sequence[Term] | None  # None if none was given, and there is none
    conditions: list[Term] | None  # None if the plan cannot achieve the goal
    stages: list[list[Term] | None] | None = None  # the conditions before each step, and at the end

    @property
    def found(self) -> bool:
        return self.conditions is not None

    def report(self) -> list[Block]:
        if self.plan is None:
            return [Node(f"no plan achieves {write(self.goal)}, so there is none to regress through", style="bad")]
        if self.stages is None:
            if self.conditions is None:
                return [Node(f"this plan cannot achieve {write(self.goal)} from any state", style="bad")]
            title = f"{write(self.goal)} is achieved in {counted(len(self.plan), 'step')} if these hold at the start"
            return [heading(title, _lines(self.conditions))]
        titles = [*(f"before {i}. {write(step)}" for i, step in enumerate(self.plan, 1)), "at the end"]
        return [heading(title, _lines(stage)) for title, stage in zip(titles[::-1], self.stages[::-1])]

    def to_sympy(self) -> list[Any]:
        """The conditions that are only about numbers, as sympy relations. It is `[false]` if no state will do."""
        from ..constraints.symbolic import as_sympy

        return as_sympy(["fail"] if self.conditions is None else self.conditions)

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"conditions": _texts(self.conditions), "plan": _texts(self.plan)}
        return fields if self.stages is None else fields | {"steps": list(map(_texts, self.stages))}


def _texts(terms: Sequence[Term] | None) -> list[str] | None:
    return None if terms is None else write_all(list(terms))


def _lines(conditions: list[Term] | None) -> Sequence[str | Node]:
    return [Node("no state will do", style="bad")] if conditions is None else write_all(conditions) or ["true"]


def preconditions(
    base: Base, goal: Term | None, steps: Sequence[Term] | None, by_step: bool = False, source: Source | None = None
) -> Preconditions:
    """With no goal, the stated one; with no plan, one that the planner finds."""
    with base:
        goal = stated_goal(base, source) if goal is None else goal
        base.check_query(goal, source)
        if steps is None and (steps := plan_for(base, goal, False, source).steps) is None:
            return Preconditions(goal, None, None)
        if by_step and len(steps) > MAX_STEPS_SHOWN:
            raise LimitError(f"`steps: true` is for plans of at most {MAX_STEPS_SHOWN} steps; leave it out", source)
        starts = range(len(steps) + 1 if by_step else 1)
        task = RegressionTask(goal, steps, keeps_choices=True, bounds_costs=True)
        stages = [_named(each, goal) for each in regress(base, task, starts, source)]
        return Preconditions(goal, steps, stages[0], stages if by_step else None)


def _named(regressed: Regressed | None, goal: Term) -> list[Term] | None:
    if regressed is None:
        return None
    present = set(variables(*regressed.conditions))
    names = telling_names(regressed.conditions, {each: each.name for each in shown_variables(goal) if each in present})
    return [substitute(condition, names) for condition in regressed.conditions]
