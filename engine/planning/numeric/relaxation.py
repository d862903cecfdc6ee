"""How far each fact is from a state: the subgoaling relaxation of Scala, Haslum and Thiébaux.

Nothing is deleted, and each test is reached on its own, by repeating an action that raises it as often as it takes.
"""

from collections.abc import Sequence
from functools import cached_property
from heapq import heappop, heappush
from math import ceil, inf
from typing import NamedTuple

from ....kb.errors import EvaluationError
from ...rules import NumberTooLarge
from ..bitsets import members
from ..grounding.facts import Conjunction
from .expressions import LARGEST, Function, State
from .task import CompiledEffect, NumericTask
from .trends import Shift, Trends

_DOUBT = 4  # times that an action is counted if it might raise a test in some state, but does not in this one
_STEP_SHARE = 0.5  # of the weight of an average action that is for being a step at all; the rest is for its cost


class RelaxedUnit(NamedTuple):
    """One change of an action, or with the `action` -1 one body of a derived fact."""

    action: int
    pre: Conjunction
    add: Sequence[int]
    shifts: Sequence[Shift] = ()


class TestForm(NamedTuple):
    """The tests that differ only in a constant. It has no `coefficients` if they are not linear."""

    coefficients: dict[int, float]
    tests: list[int]
    producers: dict[int, float | None]  # each unit that may raise it, and by how much, if that is always the same


class RelaxedDistances(NamedTuple):
    """The distance of each fact, with the unit that reaches it and how many times; and of each unit's conditions."""

    facts: list[float]
    supporters: dict[int, tuple[int, int]]
    units: list[float]
    waiting: list[int]  # of each unit's conditions, how many are out of reach


class NumericRelaxation:
    def __init__(self, task: NumericTask) -> None:
        self.task, self.trends = task, Trends(task)
        self.units = [self._unit(action, change) for action, move in enumerate(task.moves) for change in move.changes]
        for fact, (_, bodies, unless) in task.axioms.items():
            self.units += [RelaxedUnit(-1, tuple(set(body)), (fact,)) for body in (bodies if unless is None else [()])]
        self._users: list[list[int]] = [[] for _ in range(max(task.needed, default=0) + 1)]
        self.achievers: dict[int, list[int]] = {}
        for number, unit in enumerate(self.units):
            for fact in unit.pre:
                self._users[fact].append(number)
            for fact in unit.add:
                self.achievers.setdefault(fact, []).append(number)
        self._negations = [fact for fact in sorted(task.needed) if task.atom_count <= fact < 2 * task.atom_count]
        self._sizes = [len(unit.pre) for unit in self.units]
        self._free = [number for number, unit in enumerate(self.units) if not unit.pre]
        self._movers: dict[int, list[tuple[int, Shift]]] = {}
        for number, unit in enumerate(self.units):
            for shift in unit.shifts:
                self._movers.setdefault(shift.update.variable, []).append((number, shift))
        self.forms = self._forms()
        self.form_of = {test: number for number, form in enumerate(self.forms) for test in form.tests}
        self._gains: list[list[tuple[int, float | None]]] = [[] for _ in self.units]
        for number, form in enumerate(self.forms):
            for producer, gain in form.producers.items():
                self._gains[producer].append((number, gain))
        self.weights = self._weights()
        self.rates = [  # for each form, the most that a unit of weight is known to raise it by
            max([(gain or 1) / self.weights[unit] for unit, gain in form.producers.items()], default=1)
            for form in self.forms
        ]
        self.watchers: dict[int, list[int]] = {}  # the forms that each variable is in
        for number, form in enumerate(self.forms):
            for variable in task.arithmetic.variables(task.tests[form.tests[0]]):
                self.watchers.setdefault(variable, []).append(number)
        self.work = 10 + len(task.tests) + (sum(self._sizes) + len(self.units) + sum(map(len, self._gains))) // 4

    def _unit(self, action: int, change: CompiledEffect) -> RelaxedUnit:
        task = self.task
        made = [*members(change.add), *[task.atom_count + atom for atom in members(change.delete & ~change.add)]]
        pre = tuple(dict.fromkeys(task.moves[action].pre + change.condition))
        return RelaxedUnit(action, pre, [f for f in made if f in task.needed], self.trends.shifts.get(id(change), ()))

    def _forms(self) -> list[TestForm]:
        task, trends, forms = self.task, self.trends, dict[object, TestForm]()
        for test in task.tests:
            linear = {variable: each for variable, each in (trends.forms[test] or {}).items() if variable}
            is_monotone, is_possible = trends.is_monotone(test), trends.is_possible(test)
            identity = (frozenset(linear.items()), is_possible) if is_monotone else test
            if identity not in forms:
                forms[identity] = form = TestForm({variable: float(each) for variable, each in linear.items()}, [], {})
                totals: dict[int, tuple[float, float]] = {}
                for variable in linear if is_monotone else task.arithmetic.variables(task.tests[test]):
                    for number, shift in self._movers.get(variable, ()) if is_possible else ():
                        ends = sorted([linear[variable] * end for end in shift[1:]]) if is_monotone else [-inf, inf]
                        low, high = totals.get(number, (0, 0))
                        is_repeated = task.moves[self.units[number].action].may_clash  # then it may count only once
                        totals[number] = (
                            (low + min(ends[0], 0), high + max(ends[1], 0))
                            if is_repeated
                            else (low + ends[0], high + ends[1])
                        )
                form.producers.update(
                    {n: float(high) if low == high else None for n, (low, high) in totals.items() if high > 0}
                )
            forms[identity].tests.append(test)
        return list(forms.values())

    def _weights(self) -> list[float]:
        """For each unit, a blend of its cost and of being a step, which is 1 on average for those that have a cost."""
        costs = [max(self.value(move.cost, self.task.initial), 0) for move in self.task.moves]
        mean = sum(costs) / max(sum(map(bool, costs)), 1)  # many free steps must not make the others look vast
        weights = [_STEP_SHARE + (1 - _STEP_SHARE) * cost / mean if mean else 1 for cost in costs]
        return [weights[unit.action] if unit.action >= 0 else 0 for unit in self.units]

    @staticmethod
    def value(function: Function, state: State) -> float:
        """A function's value in a state in which it may have none, and is then taken as 0."""
        try:
            return max(-LARGEST, min(function(state), LARGEST))
        except (EvaluationError, NumberTooLarge):
            return 0

    def deltas(self, unit: int, state: State) -> dict[int, float]:
        """What a unit would add to each variable in a state."""
        return {
            variable: float(low) if low == high else self.value(function, state) - state[variable]
            for (variable, function, _), low, high in self.units[unit].shifts
        }

    @cached_property
    def compounding(self) -> set[int]:
        """The variables that some step multiplies, so that which step raises them most depends on where they stand."""
        updates = {shift.update for unit in self.units for shift in unit.shifts}
        return {
            each.variable
            for each in updates
            if (self.task.arithmetic.linear(each.term) or {}).get(each.variable, 0) > 1
        }

    def repeats(self, unit: int) -> bool:
        """Whether a unit's action leaves the facts that it needs as they were."""
        _, present, mentioned, _, _, (change, *_), *_ = self.task.moves[self.units[unit].action]
        return (present & ~change.delete | change.add) & mentioned == present

    def boosters(self, unit: int) -> list[int]:
        """The units that make a fixed change to a variable on which this one's changes depend."""
        updates = [shift.update for shift in self.units[unit].shifts]
        read = {variable for update in updates for variable in self.task.arithmetic.variables(update.term)}
        others = sorted(read.difference([update.variable for update in updates]))
        return [number for variable in others for number, shift in self._movers[variable] if shift.low == shift.high]

    def gain(self, form: TestForm, deltas: dict[int, float], state: State) -> float:
        """By how much some changes to the variables would raise a form."""
        if form.coefficients:
            return sum([coefficient * deltas.get(variable, 0) for variable, coefficient in form.coefficients.items()])
        slack = self.task.slacks[form.tests[0]]
        gain = slack(shifted(state, deltas)) - slack(state)
        return gain if gain == gain else 0

    def _start(self, state: State) -> tuple[list[int], dict[int, list[tuple[int, float]]]]:
        """The facts that hold; and for each form, its tests that fail and by how much."""
        task, unmet = self.task, dict[int, list[tuple[int, float]]]()
        true = [*members(state[0]), *[f for f in self._negations if not state[0] >> f - task.atom_count & 1]]
        for test, function in task.slacks.items():
            if (slack := function(state)) >= 0:
                true.append(test)
            else:
                unmet.setdefault(self.form_of[test], []).append((test, -slack if slack < 0 else 1))
        task.arithmetic.work += self.work
        return [fact for fact in true if fact in task.needed], unmet

    def distances(self, state: State, bounds: "CostBounds | None" = None) -> RelaxedDistances:
        """The additive estimates, by Dijkstra's algorithm. With `bounds` they are those of h-max: never too high."""
        reached, unmet = self._start(state)
        users, units, gains, weights = self._users, self.units, self._gains, bounds.costs if bounds else self.weights
        costs, entries, waiting = [inf] * len(users), [0.0] * len(units), self._sizes.copy()
        supporters, rates, queue, ready = {}, [0.0] * len(self.forms), list[tuple[float, int]](), self._free.copy()
        worst = [inf if form in unmet else 0 for form in range(len(self.forms))]  # the distance of its farthest test
        for fact in reached:
            costs[fact] = 0
            for unit in users[fact]:
                waiting[unit] -= 1
                if not waiting[unit]:
                    ready.append(unit)
        while True:
            for unit in ready:
                entry, weight, deltas = entries[unit], weights[unit], None
                for fact in units[unit].add:
                    if entry + weight < costs[fact]:
                        costs[fact], supporters[fact] = entry + weight, (unit, 1)
                        heappush(queue, (entry + weight, fact))
                for form, gain in gains[unit]:
                    if worst[form] <= entry + weight:
                        continue
                    if bounds:
                        worst[form] = 0
                        for fact, need in unmet[form]:
                            costs[fact] = entry + max(bounds.least[form], need * bounds.rates[form])
                            heappush(queue, (costs[fact], fact))
                        continue
                    if gain is None:
                        gain = self.gain(self.forms[form], deltas := deltas or self.deltas(unit, state), state)
                        gain = gain if gain > 1 / LARGEST else 1 / _DOUBT
                        self.task.arithmetic.work += 2
                    if gain > rates[form] * weight:  # or else a nearer unit does as well
                        rates[form] = gain / weight
                        for fact, need in unmet[form]:
                            if (cost := entry + weight * (times := ceil(min(need / gain, LARGEST)) or 1)) < costs[fact]:
                                costs[fact], supporters[fact] = cost, (unit, times)
                                heappush(queue, (cost, fact))
                        worst[form] = max([costs[fact] for fact, _ in unmet[form]])
            if not queue:
                return RelaxedDistances(costs, supporters, entries, waiting)
            cost, fact = heappop(queue)
            ready = []
            if cost == costs[fact]:
                for unit in users[fact]:
                    entries[unit] = cost if bounds else entries[unit] + cost
                    waiting[unit] -= 1
                    if not waiting[unit]:
                        ready.append(unit)

    def plan(self, distances: RelaxedDistances) -> dict[int, int] | None:
        """The units of a relaxed plan, and how many times each is taken. None at a dead end."""
        facts, times = list(self.task.goal), dict[int, int]()
        if any(distances.facts[fact] == inf for fact in facts):
            return None
        for fact in facts:
            if fact in distances.supporters:
                unit, count = distances.supporters[fact]
                facts += () if unit in times else self.units[unit].pre
                times[unit] = max(count, times.get(unit, 0))
        return times


class CostBounds(NamedTuple):
    """Lower bounds on the cost of each unit; and for each form, on that of raising it at all, and by 1."""

    costs: list[float]
    least: list[float]
    rates: list[float]


def shifted(state: State, deltas: dict[int, float], times: float = 1) -> State:
    values = list(state)
    for variable, delta in deltas.items():
        values[variable] = max(-LARGEST, min(values[variable] + times * delta, LARGEST))
    return tuple(values)
