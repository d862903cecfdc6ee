"""Making a plan cheaper, with a small share of the work that finding it took."""

from ....kb.budget import Budget
from ..effort import effort_of, take_turn
from .cuts import whole_costs
from .greedy import GreedySearch
from .shortcuts import Neighbourhood
from .shortening import shortened
from .task import GroundTask
from .weights import Weights, weights_of

# The work allowed, in microseconds: a fixed part, and a share of the work so far. The first search is blind to costs,
# so there is more to gain where they differ.
_ALLOWANCE, _SHARE = 8_000, 0.15
_ALLOWANCE_WITH_COSTS, _SHARE_WITH_COSTS = 40_000, 0.3
_GROUNDING_WORK = 30  # for each action, which the budget has not been charged
_RESTART_PART = 4  # one part in so many of the allowance goes to a new search that minds costs
_FIRST_LOOK = 100  # work for each step of a plan, before the shortcuts so far are taken


def improved(task: GroundTask, plan: list[int], budget: Budget) -> list[int]:
    """A plan that costs no more than this one. `effort:` multiplies the work that goes into it."""
    costs, weights = whole_costs(task)[0], weights_of(task)
    spent = budget.spent + _GROUNDING_WORK * len(task.actions)
    work = _ALLOWANCE_WITH_COSTS + _SHARE_WITH_COSTS * spent if weights else _ALLOWANCE + _SHARE * spent
    allowance, plan = Budget(work * effort_of(budget)), shortened(task, plan)
    if weights and (other := _minding_costs(task, weights, allowance.portion(allowance.left / _RESTART_PART))):
        plan = min(plan, shortened(task, other), key=lambda each: sum(map(costs.__getitem__, each)))
    cheapest = plan
    while (cheaper := _by_shortcuts(task, costs, cheapest, allowance)) != cheapest:
        cheapest = cheaper
    return plan if cheapest is plan else shortened(task, cheapest)


def _minding_costs(task: GroundTask, weights: Weights, allowance: Budget) -> list[int] | None:
    """The plan of a greedy search on the cost of relaxed plans, if that ends within the allowance."""
    search, ended, plan = GreedySearch(task, weights).run(), False, None
    with allowance.until_spent():
        while not ended:
            _, ended, plan = take_turn(search, allowance)
    return plan


def _by_shortcuts(task: GroundTask, costs: list[int], plan: list[int], allowance: Budget) -> list[int]:
    """The plan with the first shortcuts that are found, or the same plan. Each look goes twice as far as the last."""
    look = _FIRST_LOOK * len(plan) * task.step_work
    if not plan or allowance.left < look / 2:
        return plan
    neighbourhood, ended = Neighbourhood(task, costs, plan), False
    search = neighbourhood.search()
    with allowance.until_spent():
        while not ended:
            until = allowance.spent + look
            while allowance.spent < until and not ended:
                _, ended, _ = take_turn(search, allowance)
            if (cheaper := neighbourhood.best_plan()) != plan:
                return cheaper
            look *= 2
    return neighbourhood.best_plan()
