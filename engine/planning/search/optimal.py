"""Finding a cheapest plan, by A* with landmark cuts."""

from collections.abc import Generator, Iterator
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import NamedTuple

from ....kb.budget import Budget
from ..bitsets import members
from ..effort import show_progress, take_turn
from .cuts import Landmark, LandmarkCut, whole_costs
from .mutexes import prune, pruning_due
from .task import DEAD, GroundTask, Paths, Search

_BLIND_SHARE = 4  # the informed search does this much work for each unit of the blind one's
_BLIND_STATES = 1_000_000  # after which the blind one stops, as it fills memory fast
_TIE_WORK = 300_000  # the least that may be spent on finding the first of the cheapest plans
_TIE_SHARE = 4  # after a long search, it may take one part in this many of the work done
_STATE_WORK = 2  # microseconds, roughly, to expand a state, apart from its actions


class _Estimate(NamedTuple):
    cost: int
    landmarks: list[Landmark]


_NOTHING = _Estimate(0, [])


def cheapest_plan(task: GroundTask, budget: Budget) -> list[int] | None:
    """The actions of a cheapest plan, or None if there is none.

    A blind search runs beside the informed one, as it is the quicker where states are few.
    """
    costs, unit = whole_costs(task)
    searches = [_AStar(task, costs, LandmarkCut(task, costs)), _AStar(task, costs, None)]
    runs, spent = [search.run() for search in searches], [0, 0]
    due = pruning_due(task)
    while True:
        if sum(spent) >= due:
            due = inf
            prune(task, budget)
        turn = int(_BLIND_SHARE * spent[1] < spent[0] and len(searches[1].distances) < _BLIND_STATES)
        work, ended, plan = take_turn(runs[turn], budget)
        if ended:
            return plan and searches[turn].first_of(plan, max(_TIE_WORK, sum(spent) // _TIE_SHARE))
        spent[turn] += work
        states, least = sum(len(search.distances) for search in searches), max(search.bound for search in searches)
        show_progress(budget, states, f", a plan costs at least {least / unit:g}")


class _AStar:
    """A state inherits the landmarks that its action is not in, and queues under those until it first comes up."""

    def __init__(self, task: GroundTask, costs: list[int], heuristic: LandmarkCut | None) -> None:
        self._task, self._costs, self._heuristic = task, costs, heuristic
        self._estimates: dict[int, _Estimate | None] = {DEAD: None}
        self.distances = {task.initial: 0}
        self._work = 0
        self.bound = 0

    def run(self) -> Search:
        task, distances, order, paths = self._task, self.distances, count(), Paths(self._task.initial)
        queue = [(0, 0, 0, task.initial)]
        while queue:
            self.bound, left, _, state = heappop(queue)
            distance = distances[state]
            if distance < self.bound - left:
                continue
            if task.is_goal(state):
                return paths.to(state)
            if (estimate := (yield from self._estimate(state, *paths[state]))) is None:
                continue
            if estimate.cost > left:
                heappush(queue, (distance + estimate.cost, estimate.cost, -next(order), state))
                continue
            self._work = 0
            for action, child, cost, left in self._children(state, estimate):
                if distance + cost < distances.get(child, inf):
                    distances[child], paths[child] = distance + cost, (state, action)
                    heappush(queue, (distance + cost + left, left, -next(order), child))
            yield self._work
        return None

    def first_of(self, plan: list[int], work: int) -> list[int]:
        """The first in standard order of the plans as cheap as `plan`; or `plan`, if that takes more than `work`."""
        task, distances = self._task, self.distances
        bound = sum(self._costs[action] for action in plan)
        tried = {task.initial: 0}
        stack = [(task.initial, 0, 0, self._children(task.initial, self._estimates.get(task.initial) or _NOTHING))]
        self._work = 0
        while stack and self._work < work:
            state, _, before, children = stack[-1]
            for action, child, cost, left in children:
                distance = before + cost
                if (
                    distance + left > bound
                    or distance > distances.get(child, bound)
                    or distance >= tried.get(child, inf)
                ):
                    continue
                if task.is_goal(child):
                    return [*[taken for _, taken, _, _ in stack[1:]], action]
                tried[child] = distance
                self._work += sum(self._estimate(child, state, action))
                estimate = self._estimates.get(child, _NOTHING)
                if estimate and distance + estimate.cost <= bound:
                    stack.append((child, action, distance, self._children(child, estimate)))
                break
            else:
                stack.pop()
        return plan

    def _estimate(self, state: int, parent: int, action: int) -> Generator[int, None, _Estimate | None]:
        if self._heuristic is None:
            return _NOTHING
        if state not in self._estimates:
            before, bit = self._estimates[parent], 1 << action
            inherited = [landmark for landmark in before.landmarks if not landmark.units & bit] if before else []
            found = yield from self._heuristic.landmarks(state, inherited)
            self._estimates[state] = None if found is None else _Estimate(sum([each.cost for each in found]), found)
        return self._estimates[state]

    def _children(self, state: int, estimate: _Estimate) -> Iterator[tuple[int, int, int, int]]:
        """Each action in standard order, the state after it, its cost, and a bound on what is left from there."""
        task = self._task
        task.relaxation.work = _STATE_WORK
        applicable = task.applicable(state)
        left = dict.fromkeys(members(applicable), estimate.cost)
        for units, cost in estimate.landmarks:
            if charged := units & applicable:
                for action in members(charged):
                    left[action] -= cost
        self._work += task.relaxation.work + task.step_work * len(left)
        for action, bound in left.items():
            if (child := task.successor(state, action)) != DEAD:
                yield action, child, self._costs[action], bound
