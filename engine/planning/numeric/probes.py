"""Probes: means-ends analysis in real states, guided by the relaxation, with little backtracking.

A probe takes the goal's conditions nearest first. For each it picks an action, works out how many times it is needed,
brings about its conditions with enough of each resource for them all, and takes the steps. Failure proves nothing.
"""

from collections import Counter
from collections.abc import Iterator
from math import ceil, inf
from random import Random
from typing import NamedTuple

from ....kb.stack import recursive
from .expressions import LARGEST, State
from .relaxation import NumericRelaxation, TestForm, shifted

_TRIES = 3  # of the best ways to meet one condition; the later ones seldom work if these do not
_STALLS = 6  # rounds in which an action's conditions may come no nearer to holding together
_MAX_TIMES = 100_000  # that one action is repeated at once
_BOOSTS = (1, 2, 3, 4, 6, 9, 14, 20, 40)  # times that an action which speeds up another is considered
_NOISE = 0.6  # the most by which chance raises a score, as a part of it
_RESERVE = 10  # uses of a resource that are stocked, beyond doubling it, after it has run out


class _Option(NamedTuple):
    """A way to meet a condition: a unit taken so many times, perhaps after another that makes it go further."""

    score: float
    unit: int
    times: int = 1
    boost: tuple[int, int] | None = None


class MeansEndsProbe:
    """`steps` are the actions taken from `states[0]`.

    Probes with different seeds go different ways. Those after the first two choose partly by chance, and every other
    one is eager: before it takes a step, it does whatever the other goals need that the step would make impossible.
    """

    def __init__(self, relaxation: NumericRelaxation, state: State, work: float, seed: int) -> None:
        self._relaxation, self._task, self._meter = relaxation, relaxation.task, relaxation.task.arithmetic
        self.steps, self.states = list[int](), [state]
        self._end, self._noise, self._random = self._meter.work + work, _NOISE * (seed > 1), Random(seed)
        self._is_eager = seed % 2 == 0
        self._measure()
        self._pursued: list[int | TestForm] = []  # the facts and forms that wait on what is being done
        self._wanted = [dict.fromkeys(self._task.goal, 0.0)]  # the conditions of each waiting action, and their margins
        self._repairs = Counter[int]()  # how often each of the goal's conditions has been undone
        self._shortage: tuple[int, float] | None = None  # a test that failed for want of a resource, and one use of it

    def run(self) -> bool:
        """Whether the goal is reached."""
        marks, stocked, failed = [0], set[tuple[State, int]](), set[int]()
        unmet = self._unmet()
        while unmet and self._meter.work < self._end:
            self._refresh()
            if not (left := [fact for fact in unmet if fact not in failed]):
                return False
            goal, self._shortage = min(left, key=lambda f: (self._repairs[f], self._noisy(self._estimate(f)))), None
            if self._advance(goal, 0) or self._restock(marks, stocked):
                marks.append(len(self.steps))
                before, unmet = set(unmet), self._unmet()
                self._repairs.update([fact for fact in unmet if fact not in before])
                failed.clear()
            else:
                failed.add(goal)
        return not unmet

    def _unmet(self) -> list[int]:
        self._meter.work += len(self._task.goal)
        return [fact for fact in self._task.goal if not self._task.holds(fact, self.states[-1])]

    def _restock(self, marks: list[int], stocked: set[tuple[State, int]]) -> bool:
        """Stock up on the resource that ran out, going back over the goals last met to where that can still be done."""
        if self._shortage is None:
            return False
        (test, use), steps, states = self._shortage, self.steps.copy(), self.states.copy()
        for position in reversed(range(len(marks))):
            self._undo(marks[position])
            if (attempt := (self.states[-1], self._relaxation.form_of[test])) in stocked:
                break
            stocked.add(attempt)
            if self._advance(test, 2 * max(self._task.slacks[test](self.states[-1]), 0) + _RESERVE * use):
                del marks[position:]
                return True
        self.steps, self.states = steps, states
        return False

    def _undo(self, length: int) -> None:
        del self.steps[length:], self.states[length + 1 :]

    def _measure(self) -> None:
        self._distances = self._relaxation.distances(self.states[-1])
        self._measured, self._measured_at, self._entries = self.states[-1], self._meter.work, dict[int, float]()

    def _refresh(self) -> None:
        """Measure again if the facts have changed; or if the values have, and it would not double the work."""
        state, is_due = self.states[-1], self._meter.work - self._measured_at > self._relaxation.work
        if state[0] != self._measured[0] or (is_due and state != self._measured):
            self._measure()

    def _noisy(self, score: float) -> float:
        return score + abs(score) * self._noise * self._random.random() if self._noise else score

    def _lack(self, fact: int, margin: float = 0) -> float:
        """By how much a fact falls short of holding, with a margin if it is a test."""
        if fact not in self._task.slacks:
            return not self._task.holds(fact, self.states[-1])
        slack = self._task.slacks[fact](self.states[-1])
        return max(margin - slack, 0) if slack == slack else 1

    def _estimate(self, fact: int, margin: float = 0) -> float:
        """About what it would take to make a fact true."""
        self._meter.work += 1
        if not (lack := self._lack(fact, margin)):
            return 0
        relaxation, distances = self._relaxation, self._distances
        if fact not in self._task.slacks:
            return inf if fact in self._pursued else distances.facts[fact] or 1
        form = relaxation.forms[number := relaxation.form_of[fact]]
        if number not in self._entries:
            reached = [distances.units[unit] for unit in form.producers if not distances.waiting[unit]]
            self._entries[number] = min(reached, default=inf)
        return self._entries[number] + max(lack / relaxation.rates[number], 1)

    @recursive
    def _advance(self, fact: int, margin: float) -> bool:
        """Make a fact true, or bring a test nearer to holding with this margin. If that fails, nothing is changed."""
        is_test = fact in self._task.slacks
        pursued = self._relaxation.forms[self._relaxation.form_of[fact]] if is_test else fact
        if self._meter.work > self._end or any(each is pursued or each == fact for each in self._pursued):
            return False
        length, lack = len(self.steps), self._lack(fact, margin)
        self._pursued.append(pursued)
        options = sorted(self._producers(fact, lack) if is_test else self._achievers(fact))
        for score, unit, times, boost in options[:_TRIES]:
            is_taken = score < inf and (boost is None or self._take(*boost)) and self._take(unit, times)
            if is_taken and self._lack(fact, margin) < lack:
                break
            self._undo(length)
        self._pursued.pop()
        return self._lack(fact, margin) < lack

    def _take(self, unit: int, times: int) -> bool:
        """Bring about a unit's conditions, and take its action as many of these times as can be."""
        action, pre, _, _ = self._relaxation.units[unit]
        uses = self._uses(unit, self._relaxation.deltas(unit, self.states[-1]), self.states[-1])
        self._wanted.append(margins := {fact: (times - 1) * uses.get(fact, 0) for fact in pre})
        is_ready = self._prepare(margins, uses)
        self._wanted.pop()
        if not is_ready or action < 0:
            return is_ready
        if self._is_eager and not self._relaxation.repeats(unit):
            self._seize(action)
        return self._repeat(action, times)

    def _repeat(self, action: int, times: int) -> bool:
        """Take an action up to so many times. False if it cannot be taken at all."""
        states = list(self._task.repeated(self.states[-1], action, min(times, _MAX_TIMES)))
        self.states += states
        self.steps += [action] * len(states)
        return bool(states)

    def _seize(self, action: int) -> None:
        """Take the steps of a relaxed plan that an action would make impossible, and that leave it possible."""
        self._refresh()
        task, lost = self._task, self._task.moves[action].changes[0].delete
        for unit, times in (self._relaxation.plan(self._distances) or {}).items():
            if (other := self._relaxation.units[unit].action) >= 0 and task.moves[other].present & lost:
                length, held = len(self.steps), [f for each in self._wanted[1:] for f in each if not self._lack(f)]
                if self._repeat(other, times) and (
                    any(map(self._lack, held)) or not task.successor(self.states[-1], action)
                ):
                    self._undo(length)

    def _prepare(self, margins: dict[int, float], uses: dict[int, float]) -> bool:
        """Make some facts hold together: first the resources, then the farthest fact, and then the other tests."""
        least, stalls, slacks = inf, 0, self._task.slacks
        while lacks := {fact: lack for fact, margin in margins.items() if (lack := self._lack(fact, margin))}:
            least, stalls = (total, stalls) if (total := sum(lacks.values())) < least else (least, stalls + 1)
            fact = min(lacks, key=lambda f: (f not in uses, f in slacks, -self._distances.facts[f]))
            if stalls > _STALLS + len(margins) or not self._advance(fact, margins[fact]):
                if not margins[fact] or self._lack(fact):
                    self._shortage = self._shortage or ((fact, uses[fact]) if fact in uses else None)
                    return False
                margins[fact] = 0
        return True

    def _uses(self, unit: int, deltas: dict[int, float], state: State) -> dict[int, float]:
        """The tests among a unit's conditions that it lowers, and by how much."""
        relaxation = self._relaxation
        tests = [fact for fact in relaxation.units[unit].pre if fact in relaxation.form_of] if deltas else []
        gains = {test: relaxation.gain(relaxation.forms[relaxation.form_of[test]], deltas, state) for test in tests}
        self._meter.work += 3 + 2 * len(tests)
        return {test: -gain for test, gain in gains.items() if gain < 0}

    def _achievers(self, fact: int) -> Iterator[_Option]:
        relaxation = self._relaxation
        units = relaxation.achievers.get(fact, [])
        if not any(self._task.all_hold(relaxation.units[unit].pre, self.states[-1]) for unit in units):
            self._refresh()
        for unit in units:
            if not self._distances.waiting[unit] or self._measured[0] != self.states[-1][0]:
                score = relaxation.weights[unit] + sum(map(self._estimate, relaxation.units[unit].pre))
                yield _Option(self._noisy(score), unit)

    def _producers(self, test: int, lack: float) -> Iterator[_Option]:
        self._refresh()
        relaxation, state = self._relaxation, self.states[-1]
        form = relaxation.forms[relaxation.form_of[test]]
        for unit, gain in form.producers.items():
            if self._distances.waiting[unit]:
                continue
            options = [self._option(test, lack, unit, state)]
            for booster in relaxation.boosters(unit) if gain is None else ():
                deltas = relaxation.deltas(booster, state)
                most = self._most_times(self._uses(booster, deltas, state), state)
                for times in [each for each in _BOOSTS if each <= most]:
                    option = self._option(test, lack, unit, shifted(state, deltas, times))
                    entry = (
                        sum(map(self._estimate, relaxation.units[booster].pre)) + times * relaxation.weights[booster]
                    )
                    options.append(option._replace(score=option.score + entry, boost=(booster, times)))
                    if option.times == 1:
                        break
            best = min(options, key=lambda option: option.score)
            yield best._replace(score=self._noisy(best.score))

    def _most_times(self, uses: dict[int, float], state: State) -> float:
        """How many times in a row these tests allow the unit that lowers them."""
        slacks = [(self._task.slacks[test](state), use) for test, use in uses.items()]
        return min([slack // use + 1 if slack >= 0 else 0 for slack, use in slacks], default=inf)

    def _option(self, test: int, lack: float, unit: int, state: State) -> _Option:
        """Scored by what it would take to make up the whole lack in this way, and by what it does to other tests."""
        relaxation, deltas = self._relaxation, self._relaxation.deltas(unit, state)
        form = relaxation.forms[relaxation.form_of[test]]
        if (gain := relaxation.gain(form, deltas, state)) <= 1 / LARGEST:
            return _Option(inf, unit, 0)
        uses, needed = self._uses(unit, deltas, state), ceil(min(lack / gain, LARGEST)) or 1
        fixed = {each: use for each, use in uses.items() if not self._can_raise(each, form)}
        if not (allowed := min(needed if relaxation.repeats(unit) else 1, self._most_times(fixed, state))):
            self._shortage = self._shortage or next(iter(fixed.items()))
            return _Option(inf, unit, 0)
        pre = relaxation.units[unit].pre
        entry = sum([self._estimate(fact, (allowed - 1) * uses.get(fact, 0)) for fact in pre if fact not in fixed])
        times, harm = self._side_effects(test, deltas, state, int(allowed), gain)
        return _Option(entry * needed / allowed + needed * (relaxation.weights[unit] + harm / times), unit, times)

    def _can_raise(self, test: int, aim: TestForm) -> bool:
        """Whether a test can be raised without going round in a circle, or against the form that is aimed at."""
        form = self._relaxation.forms[self._relaxation.form_of[test]]
        agreement = sum([each * aim.coefficients.get(variable, 0) for variable, each in form.coefficients.items()])
        return bool(form.producers) and agreement >= 0 and not any(each is form for each in self._pursued)

    def _side_effects(
        self, aim: int, deltas: dict[int, float], state: State, times: int, own_gain: float
    ) -> tuple[int, float]:
        """How many of these times to make some changes, and about how many steps that adds to the other wanted tests.

        It stops where a test that it helps is met, as another action may then do better.
        """
        relaxation, effects = self._relaxation, []
        for number in {number: None for variable in deltas for number in relaxation.watchers.get(variable, ())}:
            form = relaxation.forms[number]
            wanted = [
                (test, each[test]) for each in self._wanted for test in form.tests if test in each and test != aim
            ]
            self._meter.work += 1 + len(form.tests) // 4
            if wanted and (gain := relaxation.gain(form, deltas, state)):
                rate = relaxation.rates[number] if None not in form.producers.values() else own_gain
                for test, margin in wanted:
                    if (lack := margin - self._task.slacks[test](state)) > 0 and gain > 0:
                        times = min(times, ceil(min(lack / gain, LARGEST)) or 1)
                    effects.append((lack if lack == lack else 0, gain, (1 + self._repairs[test]) / rate))
        return times, sum([(max(lack - times * gain, 0) - max(lack, 0)) * weight for lack, gain, weight in effects])
