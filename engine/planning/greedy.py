"""Greedy best-first search on the length of relaxed plans, with preferred actions and lookahead."""

from collections import deque
from heapq import heappop, heappush

from .bitsets import bitset
from .task import DEAD, Paths, Search, Task

_BOOST = 1_000  # turns that the preferred actions get after each step nearer to the goal
_PATIENCE = 6_000  # there is no lookahead while this much work may do, as plans are shorter without
_STALE = 1 << 30  # added to the estimate of a state that has no fact that is new among those of its estimate


class GreedySearch:
    """A state is estimated only when it comes up, and its actions then queue under that estimate.

    The actions of its relaxed plan are preferred, and have a queue of their own. After progress, as much of the relaxed
    plan as works is carried out at once, which crosses the easy stretches of a large task in a few estimates.
    """

    def __init__(self, task: Task) -> None:
        self._task, self._relaxation = task, task.relaxation
        self.paths = Paths(task.initial)
        self._queues = _Queue(), _Queue()
        self._closed = {DEAD}
        self._seen: dict[int, int] = {}
        self._credit = 0
        self.best = _STALE

    def run(self) -> Search:
        task, relaxation = self._task, self._relaxation
        state, before, work = task.initial, _STALE, 0
        while not task.is_goal(state):
            self._closed.add(state)
            relaxation.work = 8
            if (units := relaxation.plan(state)) is not None:
                plan = relaxation.actions_of(units)
                self._enqueue(state, plan)
                if len(plan) < before and work + relaxation.work * len(plan) > _PATIENCE:
                    state, before = self._look_ahead(state, plan), len(plan)
            while state in self._closed:
                if (chosen := self._next()) is None:
                    return None
                before, parent, action = chosen
                state = task.successor(parent, action)
                self.paths.setdefault(state, (parent, action))
                relaxation.work += task.step_work
            work += relaxation.work
            yield relaxation.work
        return self.paths.to(state)

    def _enqueue(self, state: int, plan: list[int]) -> None:
        estimate, applicable = len(plan), self._task.applicable(state)
        seen = self._seen.get(estimate, 0)
        self._seen[estimate] = seen | state
        self._queues[0].push(estimate + _STALE * (state & seen == state), state, applicable)
        self._queues[1].push(estimate, state, applicable & bitset(plan))
        if estimate < self.best:
            self.best = estimate
            self._credit += _BOOST

    def _next(self) -> tuple[int, int, int] | None:
        preferred = self._credit > 0 and bool(self._queues[1].levels)
        self._credit += -1 if preferred else 1
        return self._queues[preferred].pop()

    def _look_ahead(self, state: int, plan: list[int]) -> int:
        """The state after every action of the relaxed plan that can be taken, as it is or by a stand-in."""
        pre, relaxation = self._task.pre, self._relaxation
        while plan:
            waiting = []
            for action in plan:
                if state & pre[action] == pre[action] and (after := self._advance(state, action)) != DEAD:
                    state = after
                else:
                    waiting.append(action)
            relaxation.work += len(plan) // 8
            if len(waiting) == len(plan):
                if (after := self._stand_in(state, waiting)) == DEAD:
                    break
                state = after
            plan = waiting
        return state

    def _stand_in(self, state: int, waiting: list[int]) -> int:
        """Take another action that adds what one of these was to add, and strike that one off."""
        task, relaxation = self._task, self._relaxation
        wanted, applicable = task.goal, task.applicable(state)
        for action in waiting:
            wanted |= task.pre[action]
        wanted &= ~state
        relaxation.work += relaxation.layer_work + len(waiting) // 4
        for action in waiting:
            facts = relaxation.add[action] & wanted
            others = facts and relaxation.achievers.rows[facts.bit_length() - 1] & applicable
            if others and (after := self._advance(state, others.bit_length() - 1)) != DEAD:
                waiting.remove(action)
                return after
        return DEAD

    def _advance(self, state: int, action: int) -> int:
        """DEAD if the action would undo a goal, which is not for a blind rush to decide."""
        after = self._task.successor(state, action)
        self._relaxation.work += self._task.step_work
        if after == DEAD or self._task.goal & state & ~after:
            return DEAD
        self.paths.setdefault(after, (state, action))
        return after


class _Queue:
    """Actions to try, lowest estimate first and then oldest first. All those of one state are a single entry."""

    def __init__(self) -> None:
        self.levels: list[int] = []
        self._entries: dict[int, deque[list[int]]] = {}

    def push(self, level: int, state: int, actions: int) -> None:
        if actions:
            if level not in self._entries:
                self._entries[level] = deque()
                heappush(self.levels, level)
            self._entries[level].append([state, actions])

    def pop(self) -> tuple[int, int, int] | None:
        """An estimate, its state, and an action."""
        if not self.levels:
            return None
        level = self.levels[0]
        entries = self._entries[level]
        entry = entries[0]
        action = entry[1].bit_length() - 1
        entry[1] ^= 1 << action
        if not entry[1]:
            entries.popleft()
            if not entries:
                del self._entries[heappop(self.levels)]
        return level % _STALE, entry[0], action
