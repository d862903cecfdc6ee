"""Finding a cheapest plan, by A* with landmark cuts."""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from math import lcm
from typing import NamedTuple

from ..rules.arithmetic import exact
from .bitsets import members
from .effort import Effort
from .landmarks import Landmark, LandmarkCut
from .task import DEAD, Paths, Task

_TIE_WORK = 300_000  # the least that is spent on finding the first of the cheapest plans


class _Estimate(NamedTuple):
    cost: int
    landmarks: list[Landmark]


class AStar:
    """A state inherits the landmarks that its action is not in, and queues under those until it first comes up."""

    def __init__(self, task: Task, effort: Effort) -> None:
        self._task, self._effort = task, effort
        self._costs, self._unit = _whole_numbers([action.cost for action in task.actions])
        self._heuristic = LandmarkCut(task, self._costs)
        self._estimates: dict[int, _Estimate | None] = {DEAD: None}
        self._distances = {task.initial: 0}

    def cheapest(self) -> list[int] | None:
        task, distances, order = self._task, self._distances, count()
        paths = Paths(task.initial)
        queue = [(0, 0, 0, task.initial)]
        while queue:
            bound, left, _, state = heappop(queue)
            distance = distances[state]
            if distance < bound - left:
                continue
            if task.is_goal(state):
                return paths.to(state)
            if (estimate := self._estimate(state, *paths[state])) is None:
                continue
            if estimate.cost > left:
                heappush(queue, (distance + estimate.cost, estimate.cost, -next(order), state))
                continue
            self._effort.note = f", a plan costs at least {bound / self._unit:g}"
            for action, child, cost, left in self._children(state, estimate):
                if distance + cost < distances.get(child, distance + cost + 1):
                    distances[child], paths[child] = distance + cost, (state, action)
                    heappush(queue, (distance + cost + left, left, -next(order), child))
        return None

    def first_of(self, plan: list[int]) -> list[int]:
        """The first in standard order of the plans as cheap as this, unless that would much prolong the search."""
        task, distances = self._task, self._distances
        bound = sum(self._costs[action] for action in plan)
        limit = min(self._effort.work + max(_TIE_WORK, self._effort.work // 4), self._effort.limit - _TIE_WORK)
        tried = {task.initial: 0}
        start = self._estimates.get(task.initial)
        stack = [(task.initial, 0, 0, self._children(task.initial, start))] if plan and start else []
        while stack and self._effort.work < limit:
            state, _, before, children = stack[-1]
            for action, child, cost, left in children:
                distance = before + cost
                if distance + left > bound or distance > distances.get(child, bound):
                    continue
                if distance >= tried.get(child, bound + 1):
                    continue
                if task.is_goal(child):
                    return [*[taken for _, taken, _, _ in stack[1:]], action]
                tried[child] = distance
                estimate = self._estimate(child, state, action)
                if estimate and distance + estimate.cost <= bound:
                    stack.append((child, action, distance, self._children(child, estimate)))
                break
            else:
                stack.pop()
        return plan

    def _estimate(self, state: int, parent: int, action: int) -> _Estimate | None:
        if state not in self._estimates:
            relaxation, before, bit = self._task.relaxation, self._estimates[parent], 1 << action
            inherited = [landmark for landmark in before.landmarks if not landmark.units & bit] if before else []
            relaxation.work = 5 + len(inherited)
            found = self._heuristic.landmarks(state, inherited)
            self._estimates[state] = None if found is None else _Estimate(sum([each.cost for each in found]), found)
            self._effort.spend(relaxation.work, states=1)
        return self._estimates[state]

    def _children(self, state: int, estimate: _Estimate) -> Iterator[tuple[int, int, int, int]]:
        """Each action in standard order, the state after it, its cost, and a bound on what is left from there."""
        task, applicable = self._task, self._task.applicable(state)
        left = dict.fromkeys(members(applicable), estimate.cost)
        for units, cost in estimate.landmarks:
            if charged := units & applicable:
                for action in members(charged):
                    left[action] -= cost
        self._effort.spend(5 + (2 + task.step_work) * len(left))
        for action, bound in left.items():
            if (child := task.successor(state, action)) != DEAD:
                yield action, child, self._costs[action], bound


def _whole_numbers(costs: list[int | float]) -> tuple[list[int], int]:
    """The costs multiplied so that all are whole and sums are exact, and the multiplier."""
    ratios = {cost: exact(cost).as_integer_ratio() for cost in set(costs)}
    unit = lcm(*[denominator for _, denominator in ratios.values()])
    return [ratios[cost][0] * unit // ratios[cost][1] for cost in costs], unit
