"""Greedy best-first search on the length of relaxed plans, with preferred actions and lookahead."""

from collections import defaultdict, deque
from heapq import heappop, heappush
from itertools import cycle
from typing import TypeAlias

from ..bitsets import bitset
from .landmarks import LandmarkCount
from .task import DEAD, GroundTask, Paths, Search
from .weights import Weights
from .width import has_new_pair

_BOOST = 1_000  # turns that the preferred actions get after each step nearer to the goal
_PATIENCE = 6_000  # there is no lookahead while this much work may do, as plans are shorter without
_STALE = 1 << 30  # added to the estimate of a state that has no fact that is new among those of its estimate
_STALL = 15_000  # this much work without progress brings in the landmarks
_STATE_WORK = 8  # microseconds, roughly, to queue a state
_TESTS_PER_WORK = 4  # of an action against a state, in a microsecond

_Estimated: TypeAlias = tuple[int, int]  # a state, and the length of its relaxed plan


class GreedySearch:
    """A state is estimated only when it comes up, and its actions then queue under that estimate.

    The actions of its relaxed plan are preferred, and have a queue of their own. After progress, as much of the relaxed
    plan as works is carried out at once, which crosses the easy stretches of a large task in a few estimates.

    Once it stalls, every other turn goes to the state with the fewest landmarks left, among those that were the first
    with their estimates to have some pair of facts. Given `weights`, it goes by the weight of relaxed plans.
    """

    def __init__(self, task: GroundTask, weights: Weights | None = None) -> None:
        self._task, self._relaxation = task, task.relaxation
        self._weights = weights
        self.paths = Paths(task.initial)
        self._landmarks: LandmarkCount | None = None
        self._every, self._preferred, self._novel = _Queue(), _Queue(), _Queue()
        self._seen: dict[int, int] = {}  # for each estimate, the facts of the states that had it
        self._pairs: defaultdict[tuple[int, int], dict[int, int]] = defaultdict(dict)  # for each two, likewise
        self._turns = cycle([False, True])
        self.best = _STALE, _STALE  # the least estimates so far: by relaxed plans, and by landmarks
        self._closed = {DEAD}
        self._credit = self._work = self._progressed = 0

    def run(self) -> Search:
        task, relaxation, weights = self._task, self._relaxation, self._weights
        state, before = task.initial, _STALE
        while not task.is_goal(state):
            self._closed.add(state)
            relaxation.work = _STATE_WORK
            units = relaxation.cheap_plan(state, weights.units) if weights else relaxation.plan(state)
            if units is not None:
                plan = relaxation.actions_of(units)
                estimate = sum(map(weights.of_action.__getitem__, plan)) if weights else len(plan)
                walk = relaxation.work * len(plan)  # to estimate each state along it, or to find the landmarks
                if not self._landmarks and self._work - self._progressed > _STALL + walk:
                    self._landmarks = LandmarkCount(task, self.paths)
                self._enqueue(state, plan, estimate)
                if estimate < before and self._work + walk > _PATIENCE:
                    state, before = self._look_ahead(state, plan), estimate
            while state in self._closed:
                if (chosen := self._next()) is None:
                    return None
                (parent, before), action = chosen
                state = task.successor(parent, action)
                self.paths.setdefault(state, (parent, action))
                relaxation.work += task.step_work
            self._work += relaxation.work
            yield relaxation.work
        return self.paths.to(state)

    def _enqueue(self, state: int, plan: list[int], estimate: int) -> None:
        node, applicable = (state, estimate), self._task.applicable(state)
        seen = self._seen.get(estimate, 0)
        self._seen[estimate] = seen | state
        self._every.push(estimate + _STALE * (state & seen == state), node, applicable)
        self._preferred.push(estimate, node, applicable & bitset(plan))
        left = self._landmarks.estimate(state) if self._landmarks else _STALE
        if self._landmarks and has_new_pair(self._pairs[estimate, left], state, state & ~self.paths[state][0]):
            self._novel.push(left * _STALE + estimate, node, applicable)
        if (best := (min(estimate, self.best[0]), min(left, self.best[1]))) != self.best:
            self.best, self._progressed = best, self._work
            self._credit += _BOOST

    def _next(self) -> tuple[_Estimated, int] | None:
        if next(self._turns) and (novel := self._novel.pop()):
            return novel
        preferred = self._preferred.pop() if self._credit > 0 else None
        self._credit += -1 if preferred else 1
        return preferred or self._every.pop()

    def _look_ahead(self, state: int, plan: list[int]) -> int:
        """The state after every action of the relaxed plan that can be taken, as it is or by a stand-in."""
        pre, relaxation = self._task.pre, self._relaxation
        while plan:
            waiting: list[int] = []
            for place, action in enumerate(plan):
                ready = state & pre[action] == pre[action] and not self._spoils(state, action, waiting + plan[place:])
                if ready and (after := self._advance(state, action)) != DEAD:
                    state = after
                else:
                    waiting.append(action)
            relaxation.work += len(plan) // _TESTS_PER_WORK
            if len(waiting) == len(plan):
                if (after := self._stand_in(state, waiting)) == DEAD:
                    break
                state = after
            plan = waiting
        return state

    def _spoils(self, state: int, action: int, others: list[int]) -> bool:
        """Whether an action would rule out one of the others that could go first, as driving off rules out loading."""
        pre, made_false = self._task.pre, self._task.made_false
        lost = made_false(action)
        return any(
            pre[each] & lost and state & pre[each] == pre[each] and not made_false(each) & pre[action]
            for each in others
        )

    def _stand_in(self, state: int, waiting: list[int]) -> int:
        """Take another action that adds what one of these was to add, and strike that one off."""
        task, relaxation = self._task, self._relaxation
        wanted, applicable = task.goal, task.applicable(state)
        for action in waiting:
            wanted |= task.pre[action]
        wanted &= ~state
        relaxation.work += len(waiting) // _TESTS_PER_WORK
        for action in waiting:
            facts = relaxation.add[action] & wanted
            others = facts and relaxation.achievers.rows[facts.bit_length() - 1] & applicable
            if others and (after := self._advance(state, others.bit_length() - 1)) != DEAD:
                waiting.remove(action)
                return after
        return DEAD

    def _advance(self, state: int, action: int) -> int:
        """The state after an action of the lookahead, or DEAD if it would undo a goal, which only search may do."""
        after = self._task.successor(state, action)
        self._relaxation.work += self._task.step_work
        if after == DEAD or self._task.goal & state & ~after:
            return DEAD
        self.paths.setdefault(after, (state, action))
        return after


class _Queue:
    """Actions to try, lowest estimate first and then oldest first. All those of one state are a single entry."""

    def __init__(self) -> None:
        self._levels: list[int] = []
        self._entries: dict[int, deque[tuple[_Estimated, int]]] = {}

    def push(self, level: int, node: _Estimated, actions: int) -> None:
        if actions:
            if level not in self._entries:
                self._entries[level] = deque()
                heappush(self._levels, level)
            self._entries[level].append((node, actions))

    def pop(self) -> tuple[_Estimated, int] | None:
        if not self._levels:
            return None
        entries = self._entries[self._levels[0]]
        node, actions = entries.popleft()
        action = actions.bit_length() - 1
        if rest := actions ^ 1 << action:
            entries.appendleft((node, rest))
        elif not entries:
            del self._entries[heappop(self._levels)]
        return node, action
