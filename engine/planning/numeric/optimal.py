"""Finding a cheapest plan, by A* with h-max, below the cost of a plan that is known."""

from fractions import Fraction
from heapq import heappop, heappush
from math import ceil, inf, lcm

from ....kb.budget import Budget
from ..effort import show_progress
from ..steps import exact_cost
from .expressions import State
from .relaxation import CostBounds, NumericRelaxation

_TIE_WORK = 300_000  # that may be spent on finding the first of the cheapest plans
_SHORT_OF = 1 - 1e-9  # an estimate is made in floats, so it is lowered by more than their errors


def cheapest_plan(relaxation: NumericRelaxation, known: list[int], budget: Budget) -> list[int]:
    """The first in standard order of the cheapest plans, unless it is hard to find and `known` is as cheap.

    Plans with fewer free steps come first, as otherwise the first would wander through them.
    """
    task, meter = relaxation.task, relaxation.task.arithmetic
    fixed = [
        None if meter.variables(move.ground.cost) else exact_cost(task.cost(task.initial, action))
        for action, move in enumerate(task.moves)
    ]
    unit = lcm(*[cost.denominator for cost in fixed if cost])  # costs are counted in parts, so that most are whole
    costs = [None if cost is None else int(cost * unit) for cost in fixed]
    bounds, bound = _bounds(relaxation, costs), sum(map(exact_cost, task.costs(known))) * unit
    best: dict[State, tuple[int | Fraction, int, tuple[int, ...]]] = {task.initial: (0, 0, ())}
    estimates: dict[State, float] = {}
    queue: list[tuple[float | Fraction, int, tuple[int, ...], State]] = [(0, 0, (), task.initial)]
    ties = 0
    while queue and ties < _TIE_WORK:
        before, (total, free, path, state) = meter.work, heappop(queue)
        if best[state][2] is not path:
            continue
        if task.is_goal(state):
            return list(path)
        if state not in estimates:
            distances = relaxation.distances(state, bounds).facts
            left = max([distances[fact] for fact in task.goal]) * _SHORT_OF
            estimates[state] = left if left == inf or None in costs else ceil(left)
        if (own := (spent := best[state][0]) + estimates[state]) > total:
            if own <= bound:
                heappush(queue, (own, free, path, state))
        else:
            for action, child in task.successors(state):
                price = exact_cost(task.cost(state, action)) * unit if (same := costs[action]) is None else same
                entry = (spent + price, free + (price == 0), (*path, action))
                if entry[0] <= bound and (child not in best or entry < best[child]):
                    best[child] = entry
                    heappush(queue, (max(total, entry[0]), entry[1], entry[2], child))
                meter.work += 2 + len(path) // 20
        ties += (meter.work - before) * (total >= bound)
        budget.spend(meter.work - before)
        show_progress(budget, len(best), f", a plan costs at least {float(total / unit):g}")
    return known


def _bounds(relaxation: NumericRelaxation, costs: list[int | None]) -> CostBounds:
    """A cost that depends on the state counts as nothing. Each change of an action is charged its share of the cost."""
    units, moves = relaxation.units, relaxation.task.moves
    prices = [float(costs[unit.action] or 0) if unit.action >= 0 else 0 for unit in units]
    least = [min(map(prices.__getitem__, form.producers), default=0) for form in relaxation.forms]
    rates = [
        min([prices[n] / len(moves[units[n].action].changes) / (gain or inf) for n, gain in own.items()], default=0)
        for _, _, own in relaxation.forms
    ]
    return CostBounds(prices, least, rates)
