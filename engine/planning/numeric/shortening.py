"""Making a plan cheaper, with a little more work: further probes, dropping steps, and a short search for the best."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, groupby, islice

from ....kb.budget import Budget, OutOfWork
from ..effort import effort_of
from .expressions import State
from .optimal import cheapest_plan
from .probes import MeansEndsProbe
from .relaxation import NumericRelaxation
from .trends import Number

_PROBES = 8  # that are tried at most, within this work:
_PROBE_WORK = 25_000
_DROPPING_WORK = 30_000
_SEARCH_WORK = 15_000  # which is enough to find the cheapest plan of a small task
_SCALES = (2, 10, 100)  # of all that, in later rounds; more would take minutes, and seldom finds more


def improved(relaxation: NumericRelaxation, plan: list[int], budget: Budget) -> list[int]:
    """A plan that is no dearer than this one. More `effort:` buys further, longer rounds, until it is the cheapest."""
    task, meter, effort, seeds = relaxation.task, relaxation.task.arithmetic, effort_of(budget), count(1)
    for scale in [min(effort, 1), *[each for each in _SCALES if each <= effort]]:
        best, end = _Dropper(relaxation, plan), meter.work + _PROBE_WORK * scale
        for seed in islice(seeds, int(_PROBES * scale)):
            if meter.work < end and (probe := MeansEndsProbe(relaxation, task.initial, end - meter.work, seed)).run():
                best = min(best, _Dropper(relaxation, probe.steps), key=lambda each: each.price)
        plan = best.shortened(meter.work + _DROPPING_WORK * scale)
        with suppress(OutOfWork):
            return cheapest_plan(relaxation, plan, budget.portion(_SEARCH_WORK * scale))
    return plan


class _Dropper:
    """A plan from which steps are dropped. It starts by cancelling all the steps that undo one another, if it can."""

    def __init__(self, relaxation: NumericRelaxation, plan: list[int]) -> None:
        self._task, self._plan, self._states = relaxation.task, plan, relaxation.task.states(plan)
        self.price = self._price(plan, self._states)
        self._shifts = {  # of the actions that only add fixed amounts
            action: frozenset([(shift.update.variable, shift.low) for shift in shifts])
            for action in set(plan)
            for first, *others in [self._task.moves[action].changes]
            for shifts in [relaxation.trends.shifts.get(id(first), ())]
            if not (others or first.add or first.delete) and all(shift.low == shift.high for shift in shifts)
        }
        counts, dropped = Counter(map(self._shifts.get, plan)), set[int]()
        spare = {shifts: min(times, counts[_opposite(shifts)]) for shifts, times in counts.items() if shifts}
        for position, action in reversed(list(enumerate(plan))):
            if (shifts := self._shifts.get(action)) and spare[shifts]:
                spare[shifts] -= 1
                dropped.add(position)
        if dropped:
            self._drop(dropped, retry=True)

    def _price(self, plan: list[int], states: list[State]) -> tuple[float, int]:
        self._task.arithmetic.work += 2 * len(plan)
        return sum(map(self._task.cost, states, plan)), len(plan)

    def shortened(self, end: float) -> list[int]:
        """The plan without the steps that it is found not to need, before the task's work reaches `end`."""
        position, meter = 0, self._task.arithmetic
        while position < len(self._plan) and meter.work < end:
            run = len(list(next(groupby(self._plan[position:]))[1]))
            if not any(self._drop(positions) for positions in self._candidates(position, run)):
                position += run
        return self._plan

    def _candidates(self, position: int, run: int) -> Iterator[set[int]]:
        """Steps that might go: a run of one action, or one of it; alone, or with the next steps that undo them."""
        opposite = _opposite(self._shifts.get(self._plan[position], frozenset()))
        undoing = [
            later for later in range(position, len(self._plan)) if self._shifts.get(self._plan[later]) == opposite
        ]
        for size in sorted({1, min(run, len(undoing))}, reverse=True) if undoing else ():
            yield {*range(position, position + size), *undoing[:size]}
        for size in sorted({1, run}, reverse=True):
            yield set(range(position, position + size))

    def _drop(self, positions: set[int], retry: bool = False) -> bool:
        """Drop some steps, if the plan still works and is no dearer. Those that needed them go too, or wait."""
        task, start = self._task, min(positions)
        plan, states = self._plan[:start], self._states[: start + 1]
        rest = [action for position, action in enumerate(self._plan[start:], start) if position not in positions]
        while rest:
            task.arithmetic.work += len(rest) * (2 + len(task.initial) // 50)
            waiting = []
            for action in rest:
                if after := task.successor(states[-1], action):
                    plan.append(action)
                    states.append(after)
                else:
                    waiting.append(action)
            rest = waiting if retry and len(waiting) < len(rest) else []
        if not task.is_goal(states[-1]) or (price := self._price(plan, states)) > self.price:
            return False
        self._plan, self._states, self.price = plan, states, price
        return True


def _opposite(shifts: frozenset[tuple[int, Number]]) -> frozenset[tuple[int, Number]]:
    return frozenset([(variable, -amount) for variable, amount in shifts])
