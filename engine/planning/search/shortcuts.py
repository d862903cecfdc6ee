"""Cheaper ways between the points of a plan, found by searching round it (after Nakhost and Müller)."""

from collections import deque
from collections.abc import Generator
from functools import reduce
from itertools import accumulate
from operator import or_
from typing import NamedTuple

from ..bitsets import Image, members, transposed
from .task import DEAD, GroundTask

_MAX_STATES = 2_000_000  # which take about a gigabyte
# Microseconds, roughly: to set up a place of the plan, to expand a state, and to look at each new state after it.
_PLACE_WORK, _STATE_WORK, _CHILD_WORK = 30, 4, 4
_FACTS_PER_WORK = 40  # that the plan needs, and that each new state is checked for


class _Shortcut(NamedTuple):
    gain: int
    start: int  # the place in the plan that it leaves from
    end: int  # and the place that it joins again
    actions: list[int]


class Neighbourhood:
    """The states round a plan, nearest first. One that has all that the rest of the plan needs can join it there."""

    def __init__(self, task: GroundTask, costs: list[int], plan: list[int]) -> None:
        self._task, self._costs, self._plan = task, costs, plan
        states = task.states(plan)
        self._places = {state: place for place, state in reversed([*enumerate(states)])}
        self._spent = [0, *accumulate(costs[action] for action in plan)]
        needs = [task.goal]
        for action, state in zip(reversed(plan), reversed(states[:-1])):
            needs.append((needs[-1] & ~task.made_true(action) | task.pre[action]) & state)
        self._wanted = reduce(or_, needs)
        self._lacking = Image(transposed([members(need) for need in reversed(needs)], self._wanted.bit_length()))
        self._parents: dict[int, tuple[int, int]] = {}  # for each state that is not best reached by the plan
        self._shortcuts: list[_Shortcut] = []
        self._gains = [0] * len(states)  # of the best shortcut to each place

    def search(self) -> Generator[int, None, None]:
        """Look for shortcuts, and yield the work. It ends once no state is left, or they are too many."""
        task, costs, spent, lacking, wanted = self._task, self._costs, self._spent, self._lacking, self._wanted
        parents, all_places = self._parents, (1 << len(spent)) - 1
        child_work = _CHILD_WORK + wanted.bit_count() // _FACTS_PER_WORK
        distances = {state: spent[place] for state, place in self._places.items()}
        queue = deque(reversed(distances.items()))
        distances[DEAD] = -1
        yield _PLACE_WORK * len(spent) * task.step_work
        while queue and len(distances) < _MAX_STATES:
            state, distance = queue.popleft()
            if distance > distances[state]:
                continue
            task.relaxation.work = _STATE_WORK
            actions, waiting = members(task.applicable(state)), len(queue)
            for action in actions:
                reached = distance + costs[action]
                if reached < spent[-1] and reached < distances.get(child := task.successor(state, action), reached + 1):
                    distances[child], parents[child] = reached, (state, action)
                    queue.append((child, reached))
                    end = (all_places ^ lacking(wanted & ~child)).bit_length() - 1
                    if end > 0 and spent[end] - reached > self._gains[end]:
                        self._note(child, end, spent[end] - reached)
            yield task.relaxation.work + task.step_work * len(actions) + child_work * (len(queue) - waiting)

    def _note(self, state: int, end: int, gain: int) -> None:
        """Keep the way to a state, from where it leaves the plan, as the best shortcut to a place."""
        actions = []
        while state in self._parents:
            state, action = self._parents[state]
            actions.append(action)
        self._gains[end] = gain
        self._shortcuts.append(_Shortcut(gain, self._places[state], end, actions[::-1]))

    def best_plan(self) -> list[int]:
        """The plan with as many of the shortcuts as work together, the largest gains first."""
        steps, used = [[action] for action in self._plan], 0
        for _, start, end, actions in sorted(self._shortcuts, reverse=True):
            if not used & (span := (1 << end) - (1 << start)):
                trial = [*steps[:start], actions, *[[] for _ in range(start + 1, end)], *steps[end:]]
                self._task.relaxation.work += len(steps) * self._task.step_work
                if self._task.solves([action for part in trial for action in part]):
                    steps, used = trial, used | span
        return [action for part in steps for action in part]
