"""Probes: means-ends analysis in real states, guided by the relaxation, with little backtracking.

A probe takes the goal's conditions nearest first. For each it picks an action, works out how many times it is needed,
brings about its conditions with enough of each resource for them all, and takes the steps. Failure proves nothing.
"""

from collections import Counter
from collections.abc import Iterator
from math import ceil, inf, log1p
from operator import itemgetter
from random import Random
from typing import NamedTuple

from ....kb.stack import recursive
from .expressions import LARGEST, State
from .relaxation import NumericRelaxation, TestForm, shifted

_TRIES = 3  # of the best ways to meet one condition; the later ones seldom work if these do not
_THRIFTY_TRIES = 8
_RESTOCKS = 6  # that may be made without getting nearer to the goal
_STALLS = 6  # rounds in which an action's conditions may come no nearer to holding together
_MAX_TIMES = 100_000  # that one action is repeated at once
_BOOSTS = (1, 2, 3, 4, 6, 9, 14, 20, 40)  # times that an action which speeds up another is considered
_NOISE = 0.6  # the most by which chance raises a score, as a part of it
_TRIAL_SHARE = 0.15  # of the work left, that a thrifty probe spends on one choice
_SCALE = 100  # so that coming a hundredth of the way counts as getting nearer
_THRIFT = 0.001  # what steps count for, beside harm to other tests, when a probe is thrifty


class _Option(NamedTuple):
    """A way to meet a condition: a unit taken so many times, perhaps after another that makes it go further."""

    score: float
    unit: int
    times: int = 1
    boost: tuple[int, int] | None = None


class MeansEndsProbe:
    """`steps` are the actions taken from `states[0]`.

    Probes with different seeds go different ways. Those after the first two choose partly by chance, and every other
    one is eager: before it takes a step, it does whatever the other goals need that the step would make impossible. One
    that `is_thrifty` goes a long way to spare a resource, and tries each way to raise a test before it chooses.
    """

    def __init__(
        self, relaxation: NumericRelaxation, state: State, work: float, seed: int, is_thrifty: bool = False
    ) -> None:
        self._relaxation, self._task, self._meter = relaxation, relaxation.task, relaxation.task.arithmetic
        self.steps, self.states = list[int](), [state]
        self._end, self._noise, self._random = (
            self._meter.work + work,
            _NOISE * (seed > 1 and not is_thrifty),
            Random(seed),
        )
        self._is_eager, self._is_thrifty = seed % 2 == 0, is_thrifty
        self._yields: dict[int, float] = {}  # how much each unit raised a test by, when it was last tried
        self._measure()
        self._pursued: list[int] = []  # the aims that wait on what is being done
        self._wanted = [dict.fromkeys(self._task.goal, 0.0)]  # the conditions of each waiting action, and their margins
        self._repairs = Counter[int]()  # how often each of the goal's conditions has been undone
        self._used = Counter[int]()  # how much of each test the steps have used up, or would have
        self._restocks = 0  # since the goal last came nearer
        self._shortage: int | None = None  # a test that failed for want of a resource

    def run(self, reward: float = 0) -> bool:
        """Whether the goal is reached. Each time that it is nearer than before, the probe may do `reward` more work."""
        marks, stocked, failed = [0], set[tuple[State, int]](), set[int]()
        nearest = self._remoteness(unmet := self._unmet())
        while unmet and self._meter.work < self._end:
            self._shortage = None
            self._refresh()
            if not (left := [fact for fact in unmet if fact not in failed]):
                return False
            goal = min(left, key=lambda fact: (self._repairs[fact], self._noisy(self._estimate(fact))))
            if self._advance(goal, 0) or self._restock(marks, stocked):
                marks.append(len(self.steps))
                before, unmet = set(unmet), self._unmet()
                self._repairs.update([fact for fact in unmet if fact not in before])
                failed.clear()
                if (remoteness := self._remoteness(unmet)) < nearest:
                    nearest, self._end, self._restocks = remoteness, max(self._end, self._meter.work + reward), 0
            else:
                failed.add(goal)
        return not unmet

    def _unmet(self) -> list[int]:
        self._meter.work += len(self._task.goal)
        return [fact for fact in self._task.goal if not self._task.holds(fact, self.states[-1])]

    def _remoteness(self, unmet: list[int]) -> tuple[int, int]:
        """How many conditions of the goal fail, and by how much, on a coarse scale that has only so many steps."""
        return len(unmet), int(_SCALE * log1p(sum(map(self._lack, unmet))))

    def _restock(self, marks: list[int], stocked: set[tuple[State, int]]) -> bool:
        """Stock up on the resource that ran out, going back over the goals last met to where that can still be done."""
        if (test := self._shortage) is None:
            spent = [each for each, _ in self._used.most_common() if self._distances.facts[each] == inf]
            if not spent:
                return False
            test = spent[0]
        steps, states, self._restocks = self.steps.copy(), self.states.copy(), self._restocks + 1
        for position in reversed(range(len(marks))) if self._restocks <= _RESTOCKS else ():
            self._undo(marks[position])
            if (attempt := (self.states[-1], self._relaxation.form_of[test])) in stocked:
                break
            stocked.add(attempt)
            if self._advance(test, 2 * max(self._task.slacks[test](self.states[-1]), 0) + self._used[test]):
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
        if self._meter.work > self._end or self._is_pursued(fact):
            return False
        length, lack = len(self.steps), self._lack(fact, margin)
        self._pursued.append(self._aim(fact))
        options = sorted(self._producers(fact, lack) if is_test else self._achievers(fact))
        options = [option for option in options if option.score < inf]
        if self._is_thrifty and is_test and len(self._pursued) == 1:
            options = self._by_yield(options, fact, lack, margin)
        for option in options[: _THRIFTY_TRIES if self._is_thrifty else _TRIES]:
            if self._follow(option) and self._lack(fact, margin) < lack and not self._is_stranded(length):
                break
            self._undo(length)
        self._pursued.pop()
        return self._lack(fact, margin) < lack

    def _follow(self, option: _Option) -> bool:
        return (option.boost is None or self._take(*option.boost)) and self._take(option.unit, option.times)

    def _is_stranded(self, length: int) -> bool:
        """Whether the steps past this many have put a wanted fact out of reach. Only a thrifty probe looks."""
        if not self._is_thrifty or self.states[length][0] == self.states[-1][0] or len(self._pursued) == 1:
            return False
        self._refresh()
        return any(self._distances.facts[fact] == inf for wanted in self._wanted for fact in wanted)

    def _by_yield(self, options: list[_Option], test: int, lack: float, margin: float) -> list[_Option]:
        """The options that turn out to raise a test, the most first.

        It tries those that did best before, and then others, for as long as a share of the work allows.
        """
        yields, end = {}, self._meter.work + (self._end - self._meter.work) * _TRIAL_SHARE
        known = sorted([each for each in options if each.unit in self._yields], key=lambda e: -self._yields[e.unit])
        new = [each for each in options if each.unit not in self._yields]
        for option in [*known[:_TRIES], *new, *known[_TRIES:]]:
            gain = self._yields[option.unit] = self._yield(option, test, lack, margin)
            if 0 < gain < lack:  # it may have used up some of what it gave
                more = option._replace(times=ceil(min(option.times * lack / gain, _MAX_TIMES)))
                gain, option = max((gain, option), (self._yield(more, test, lack, margin), more), key=itemgetter(0))
            if gain > 0:
                yields[option] = gain
            if gain == lack or (yields and self._meter.work > end):
                break
        return sorted(yields, key=lambda option: -yields[option])

    def _yield(self, option: _Option, test: int, lack: float, margin: float) -> float:
        length = len(self.steps)
        gain = lack - self._lack(test, margin) if self._follow(option) else 0
        self._undo(length)
        return gain

    def _take(self, unit: int, times: int) -> bool:
        """Bring about a unit's conditions, and take its action as many of these times as can be."""
        action, pre, _, _ = self._relaxation.units[unit]
        uses = self._uses(unit, self._relaxation.deltas(unit, self.states[-1]), self.states[-1])
        self._wanted.append(margins := {fact: (times - 1) * uses.get(fact, 0) for fact in pre})
        self._used.update({test: ceil(min(times * use, LARGEST)) for test, use in uses.items()})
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
                    self._shortage = self._shortage or (fact if fact in uses else None)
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
            pursued = [each for each in fixed if self._is_pursued(each) and self._lack(each)]
            self._shortage = self._shortage or next(iter(pursued), None)
            return _Option(inf, unit, 0)
        pre = relaxation.units[unit].pre
        entry = sum([self._estimate(fact, (allowed - 1) * uses.get(fact, 0)) for fact in pre if fact not in fixed])
        stride = int(allowed) if relaxation.compounding.isdisjoint(deltas) else 1  # as the choice may soon differ
        times, harm = self._side_effects(test, deltas, state, stride, gain)
        if self._is_thrifty:
            return _Option(_THRIFT * (_THRIFT * entry + lack / gain) + needed * harm / times, unit, times)
        return _Option(entry * needed / allowed + needed * (relaxation.weights[unit] + harm / times), unit, times)

    def _is_pursued(self, fact: int) -> bool:
        return self._aim(fact) in self._pursued

    def _aim(self, fact: int) -> int:
        """The fact; or for a test, the first of its form, since raising one raises them all."""
        forms, form_of = self._relaxation.forms, self._relaxation.form_of
        return forms[form_of[fact]].tests[0] if fact in form_of else fact

    def _can_raise(self, test: int, aim: TestForm) -> bool:
        """Whether a test can be raised without going round in a circle, or against the form that is aimed at."""
        form = self._relaxation.forms[self._relaxation.form_of[test]]
        agreement = sum([each * aim.coefficients.get(variable, 0) for variable, each in form.coefficients.items()])
        return bool(form.producers) and agreement >= 0 and not self._is_pursued(test)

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
