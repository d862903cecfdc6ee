"""The one way in to the searches of a ground task."""

from ....kb.budget import Budget
from .improving import improved
from .optimal import cheapest_plan
from .satisficing import some_plan
from .shortening import shortened
from .task import DEAD, GroundTask


def solved(task: GroundTask, optimal: bool, budget: Budget) -> list[int] | None:
    """The actions of a cheap plan, or with `optimal` of a cheapest one; None if there is no plan."""
    if not task.possible or task.initial == DEAD:
        return None
    if optimal:
        plan = cheapest_plan(task, budget)
        return plan and shortened(task, plan)
    plan = some_plan(task, budget)
    return plan and improved(task, plan, budget)
