"""Finding some plan quickly: probes, a greedy search and a search for novelty take turns."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from heapq import heappop, heappush
from itertools import count
from math import inf
from operator import itemgetter
from typing import TypeAlias

from ....kb.budget import Budget
from ..effort import show_progress
from ..relevance import Ungroundable
from .expressions import State
from .probes import MeansEndsProbe
from .relaxation import NumericRelaxation
from .task import NumericTask

Search: TypeAlias = Generator[None, None, list[int] | None]  # ends with a plan, or None if none exists

_PROBE_WORK = 30_000  # that the first probe may do, besides
_PROBE_MEASURES = 40  # this many relaxations, without getting nearer to the goal
_GROWTH = 1.2  # of that work, each time that it is not enough
_THRIFTY_TURN, _THRIFTY_WORK = 4, 8  # one probe in so many is thrifty, and may do this many times the work
_TURN = 3_000  # long enough that switching between searches costs nothing
_PATIENCE = 150_000  # work after which a search is slow
_FAIR_TURN = 4  # one state in so many is the oldest, so that endless novel ones cannot hide a short plan
_BOOST = 300  # states that the queue of helpful actions is ahead by, after progress
_LONGEST_RUN = 200  # of one action, where nothing else stops it
_LONGEST_JUMP = 10_000  # of one action that a relaxed plan repeats
_VALUES_PER_STATE = 40  # that take about as much memory as the rest of a state


class _Paths(dict[State, tuple[State | None, Sequence[int]]]):
    """For each state that a search has met, an earlier state and the actions from there."""

    def to(self, state: State | None) -> list[int]:
        parts = []
        while state is not None:
            state, actions = self[state]
            parts.append(actions)
        return [action for part in reversed(parts) for action in part]


def some_plan(relaxation: NumericRelaxation, budget: Budget, is_hopeless: Callable[[], bool]) -> list[int] | None:
    """The actions of some plan, or None if there is none. Both searches are complete, so either can settle it.

    If they are slow, `is_hopeless` is asked once for another proof that there is none.
    """
    meter, greedy, novel = relaxation.task.arithmetic, _GreedySearch(relaxation), _NoveltySearch(relaxation)
    runs, spent = [greedy.probe(), greedy.run(), novel.run()], [0.0, 0.0, 0.0]
    while True:
        turn, before = spent.index(min(spent)), meter.work
        try:
            while meter.work - before < _TURN:
                next(runs[turn])
        except StopIteration as end:
            plan: list[int] | None = end.value
            if plan is None and not relaxation.task.is_complete:
                raise Ungroundable from None
            return plan
        if sum(spent) < _PATIENCE <= sum(spent) + meter.work - before and is_hopeless():
            return None
        spent[turn] += meter.work - before
        budget.spend(meter.work - before)
        states = (len(greedy.paths) + len(novel.paths)) * (1 + len(relaxation.task.initial) // _VALUES_PER_STATE)
        show_progress(budget, states, f", about {min(greedy.best, 1e9):,.0f} steps from the goal")


def _probe_work(relaxation: NumericRelaxation) -> float:
    return _PROBE_WORK + _PROBE_MEASURES * relaxation.work


class _GreedySearch:
    """Lazy greedy search on relaxed plans. Their actions are preferred, and also taken as many times as they say."""

    def __init__(self, relaxation: NumericRelaxation) -> None:
        self._relaxation, self._task = relaxation, relaxation.task
        self.paths = _Paths({self._task.initial: (None, ())})
        self._queues: list[list[tuple[float, int, State]]] = [[(0, 0, self._task.initial)], []]
        self._order = count(1)
        self.best = inf
        self._nearest = self._latest = self._task.initial

    def probe(self) -> Search:
        """Probes from the start, the nearest state and the latest in turn. Where they end, the search may go on."""
        work = _probe_work(self._relaxation)
        for seed in count():
            start = (self._task.initial, self._nearest, self._latest)[seed % 3]
            before = self._task.arithmetic.work
            is_thrifty = seed % _THRIFTY_TURN == _THRIFTY_TURN - 1
            allowed = work * (_THRIFTY_WORK if is_thrifty else 1)
            probe = MeansEndsProbe(self._relaxation, start, allowed, seed, is_thrifty)
            if probe.run(allowed):
                return self.paths.to(start) + probe.steps
            work *= _GROWTH if self._task.arithmetic.work - before >= allowed else 1
            if probe.states[-1] not in self.paths:
                self.paths[probe.states[-1]] = start, probe.steps
                heappush(self._queues[0], (0, next(self._order), probe.states[-1]))
            yield
        return None

    def run(self) -> Search:
        task, relaxation, queues, turns, closed = self._task, self._relaxation, self._queues, [0, 0], set[State]()
        while queues[0]:
            turns[side := int(bool(queues[1]) and turns[1] <= turns[0])] += 1
            if (state := heappop(queues[side])[2]) in closed:
                continue
            closed.add(state)
            if task.is_goal(state):
                return self.paths.to(state)
            if (plan := relaxation.plan(relaxation.distances(state))) is not None:
                estimate, self._latest = sum([relaxation.weights[unit] * times for unit, times in plan.items()]), state
                if estimate < self.best:
                    self.best, self._nearest, turns[1] = estimate, state, turns[1] - _BOOST
                self._expand(state, estimate, {relaxation.units[unit].action: times for unit, times in plan.items()})
            yield
        return None

    def _expand(self, state: State, estimate: float, helpful: dict[int, int]) -> None:
        for action, after in self._task.successors(state):
            children = [(after, 1)]
            if helpful.get(action, 0) > 1:
                children.insert(0, _run(self._task, after, action, helpful[action]))
            for child, times in children:
                if child not in self.paths:
                    self.paths[child], entry = (state, [action] * times), (estimate, next(self._order), child)
                    for queue in self._queues[: 1 + (action in helpful)]:
                        heappush(queue, entry)


def _run(task: NumericTask, after: State, action: int, most: int) -> tuple[State, int]:
    """Where an action that has just been taken leads, if it is taken up to so many times in all; and how many."""
    states = [after, *task.repeated(after, action, min(most, _LONGEST_JUMP) - 1)]
    return states[-1], len(states)


class _NoveltySearch:
    """Best-first width search, with no relaxation. An action is also repeated for as long as it can be.

    States are grouped by the nearest that their path has been to the goal, so that a path may go away from it for a
    while, as in buying to sell. A state is novel if it has a fact, or a highest or lowest value, that is new to its
    group; or less so, if the value is new to those of its group that have the same facts.
    """

    def __init__(self, relaxation: NumericRelaxation) -> None:
        self._task = task = relaxation.task
        self.paths = _Paths({task.initial: (None, ())})
        self._tests = [(task.slacks[f], relaxation.rates[relaxation.form_of[f]]) for f in task.goal if f in task.slacks]
        self._others = [fact for fact in task.goal if fact not in task.slacks]
        self._endless: set[int] = set()  # the actions that have gone on for a long time without stopping
        self._facts: dict[float, int] = {}
        self._ranges: dict[object, tuple[list[float], list[float]]] = {}

    def run(self) -> Search:
        task, order = self._task, count(1)
        queue, oldest = (
            [(0, self._distance(task.initial), 0, 0, task.initial)],
            deque([(self._distance(task.initial), 0, task.initial)]),
        )
        closed = set[State]()
        while queue and oldest:
            is_fair_turn = len(closed) % _FAIR_TURN == 0
            nearest, depth, state = oldest.popleft() if is_fair_turn else itemgetter(1, 2, 4)(heappop(queue))
            if state in closed:
                continue
            closed.add(state)
            for child, actions in self._children(state):
                if child not in self.paths:
                    self.paths[child] = state, actions
                    if not (distance := self._distance(child)) and task.is_goal(child):
                        return self.paths.to(child)
                    group = min(nearest, distance)
                    heappush(queue, (self._novelty(child, group), group, depth + 1, next(order), child))
                    oldest.append((group, depth + 1, child))
            yield
        return None

    def _children(self, state: State) -> Iterator[tuple[State, list[int]]]:
        for action, after in self._task.successors(state):
            if after[0] == state[0] and action not in self._endless:
                last, times = _run(self._task, after, action, _LONGEST_RUN)
                self._endless.update([action] * (times == _LONGEST_RUN))
                if times > 1:
                    yield last, [action] * times
            yield after, [action]

    def _distance(self, state: State) -> float:
        self._task.arithmetic.work += 4 + len(self._task.goal) // 2 + len(state) // 10
        lacks = [-slack / rate for function, rate in self._tests if (slack := function(state)) < 0]
        return sum(lacks) + len(lacks) + sum([not self._task.holds(fact, state) for fact in self._others])

    def _novelty(self, state: State, group: float) -> int:
        seen = self._facts.get(group, 0)
        self._facts[group], novelty = seen | state[0], 0 if state[0] & ~seen else 2
        for level, key in enumerate((group, (group, state[0]))):
            if key not in self._ranges:
                self._ranges[key], novelty = (list(state), list(state)), min(novelty, level)
                continue
            lows, highs = self._ranges[key]
            for variable in range(1, len(state)):
                if not lows[variable] <= (value := state[variable]) <= highs[variable]:
                    lows[variable], highs[variable] = min(lows[variable], value), max(highs[variable], value)
                    novelty = min(novelty, level)
        return novelty
