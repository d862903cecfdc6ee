"""Finding some plan quickly: two searches with different blind spots take turns."""

from collections import deque
from collections.abc import Generator
from heapq import heappop, heappush
from typing import TypeAlias

from .bitsets import bitset, members
from .effort import Effort
from .task import DEAD, Task

Search: TypeAlias = Generator[int, None, list[int] | None]  # yields its work; ends with a plan, or None if none exists
Parents: TypeAlias = dict[int, tuple[int, int]]  # each state's predecessor, and the action from there

_TURN = 2_000
_BOOST = 1_000


def some_plan(task: Task, effort: Effort) -> list[int] | None:
    searches = [greedy_search(task, effort), width_search(task, effort)]
    spent = [0] * len(searches)
    try:
        while True:
            turn = spent.index(min(spent))
            work = states = 0
            while work < _TURN:
                work += next(searches[turn])
                states += 1
            spent[turn] += work
            effort.spend(work, states)
    except StopIteration as end:
        plan: list[int] | None = end.value
        effort.spend(0, states)
        return plan


def path_to(state: int, parents: Parents) -> list[int]:
    plan = []
    while (link := parents[state])[0] != DEAD:
        state, action = link
        plan.append(action)
    return plan[::-1]


def greedy_search(task: Task, effort: Effort) -> Search:
    """Greedy best-first search on the length of relaxed plans, each worked out only when its state comes up."""
    relaxation, successor, goal = task.relaxation, task.successor, task.goal
    parents: Parents = {DEAD: (DEAD, 0), task.initial: (DEAD, 0)}
    queues = _Queue(), _Queue()
    priority, best = 0, None
    state = task.initial
    owners, unit_count = relaxation.owners, len(relaxation.owners)
    while state & goal != goal:
        relaxation.work = 10 + task.step_work
        if (plan := relaxation.plan(state)) is not None:
            actions = bitset([owners[unit] for unit in plan if unit < unit_count])
            applicable, estimate = task.applicable(state), actions.bit_count()
            queues[0].push(estimate, state, applicable)
            queues[1].push(estimate, state, applicable & actions)
            if best is None or estimate < best:
                best = estimate
                priority += _BOOST
                effort.note = f", about {best:,} steps from the goal"
        work = relaxation.work
        while state in parents:
            preferred = priority > 0 and bool(queues[1].levels)
            priority += -1 if preferred else 1
            if not queues[preferred].levels:
                return None
            parent, action = queues[preferred].pop()
            state = successor(parent, action)
            work += 1 + task.step_work
        parents[state] = parent, action
        yield work
    return path_to(state, parents)


class _Queue:
    """Actions to try, lowest estimate first and then oldest first. All those of one state are a single entry."""

    def __init__(self) -> None:
        self.levels: list[int] = []
        self._entries: dict[int, deque[list[int]]] = {}

    def push(self, estimate: int, state: int, actions: int) -> None:
        if actions:
            if estimate not in self._entries:
                self._entries[estimate] = deque()
                heappush(self.levels, estimate)
            self._entries[estimate].append([state, actions])

    def pop(self) -> tuple[int, int]:
        entries = self._entries[self.levels[0]]
        entry = entries[0]
        action = entry[1].bit_length() - 1
        entry[1] ^= 1 << action
        if not entry[1]:
            entries.popleft()
            if not entries:
                del self._entries[heappop(self.levels)]
        return entry[0], action


def width_search(task: Task, effort: Effort) -> Search:
    """Best-first width search, after Lipovetzky and Geffner."""
    relaxation, successor, goal = task.relaxation, task.successor, task.goal
    parents: Parents = {DEAD: (DEAD, 0), task.initial: (DEAD, 0)}
    tables: dict[tuple[int, int], dict[int, int]] = {}
    queue = [(0, (goal & ~task.initial).bit_count(), 0, 0, task.initial, -1, 0)]
    order = 0
    while queue:
        _, unmet, depth, _, state, relevant, achieved = heappop(queue)
        if not unmet:
            return path_to(state, parents)
        relaxation.work = 6
        if relevant < 0:
            if (plan := relaxation.plan(state)) is None:
                yield relaxation.work
                continue
            relevant, achieved = goal, 0
            for unit in plan:
                relevant |= relaxation.pre[unit]
            relevant &= ~state
        actions = members(task.applicable(state))
        absent = ~state
        for action in actions:
            child = successor(state, action)
            if child in parents:
                continue
            parents[child] = state, action
            left = (goal ^ goal & child).bit_count()
            if not left:
                return path_to(child, parents)
            own = achieved | child & relevant if left >= unmet else 0
            seen = tables.get(group := (left, own.bit_count()))
            if seen is None:
                seen = tables[group] = {-1: 0}
            novelty = 3
            if child & seen[-1] != child:
                novelty = 1
                seen[-1] |= child
            new = child & absent
            while new:
                fact = new.bit_length()
                new ^= 1 << fact - 1
                partners = seen.get(fact, 0)
                if partners & child != child:
                    seen[fact] = partners | child
                    if novelty == 3:
                        novelty = 2
            order += 1
            heappush(queue, (novelty, left, depth + 1, order, child, relevant if left >= unmet else -1, own))
        yield relaxation.work + (2 + task.step_work) * len(actions)
    return None
