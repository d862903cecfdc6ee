"""How far each number can go, and which way each action moves it: an interval analysis, with widening.

It is what makes a dead end certain, so it claims nothing that rounding could upset.
"""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from math import gcd, inf, lcm
from typing import NamedTuple, TypeAlias

from ....kb.goals import conjoin, negate
from ....kb.syntax.writer import write
from ....kb.terms import Struct, Term, Var, args_of, key_of, number, subterms
from ..grounding.facts import Conjunction
from ..steps import exact_cost
from .expressions import Linear, added, quantities_in, scaled
from .symbolic import ASK, STORED
from .task import NumericTask, VariableUpdate

Number: TypeAlias = int | Fraction | float  # a float only if it is infinite
Range: TypeAlias = tuple[Number, Number]

_ROUNDS = 4  # after which a bound that is still moving is given up


class Shift(NamedTuple):
    """The least and the most that an update can add to its variable."""

    update: VariableUpdate
    low: Number
    high: Number


class Trends:
    def __init__(self, task: NumericTask) -> None:
        self._task, self._arithmetic = task, task.arithmetic
        self.forms = {fact: self._form(test) for fact, test in task.tests.items()}
        self.ranges: list[Range] = [(exact_cost(value), exact_cost(value)) for value in task.initial]
        self._exact = {
            fact
            for fact, form in self.forms.items()
            if form is not None and self._arithmetic.is_exact(Struct("-", args_of(task.tests[fact])))
        }
        changes = {
            id(each): (each.updates, self._bounding(move.pre + each.condition))
            for move in task.moves
            for each in move.changes
        }
        cases = dict.fromkeys([(update, tests) for updates, tests in changes.values() for update in updates])
        guards = {tests: self._guards(tests) for _, tests in cases}
        constants = [*task.initial[1:], *[update.term for update, _ in cases]]
        self._is_short = all(float(f"{each:.15g}") == each for each in constants if isinstance(each, int | float))
        rounds = 0
        while sum([self._widen(update, guards[tests], rounds >= _ROUNDS) for update, tests in cases]):
            rounds += 1
        shifts = {(update, tests): self._shift(update, guards[tests]) for update, tests in cases}
        self.shifts = {key: [shifts[update, tests] for update in updates] for key, (updates, tests) in changes.items()}

    @property
    def is_bounded(self) -> bool:
        """Whether there are only so many states."""
        return all(-inf < low and high < inf for low, high in self.ranges)

    def is_exact(self, test: int) -> bool:
        return test in self._exact

    def is_monotone(self, test: int) -> bool:
        """Whether only a move of one of its variables, in the direction of its form, can make a test true."""
        return self.is_exact(test) or (self.forms[test] is not None and len(quantities_in(self._task.tests[test])) == 1)

    def is_possible(self, test: int) -> bool:
        """False if a test fails for all the values that its variables can have."""
        if (form := self.forms[test]) is None or not self.is_exact(test):
            return True
        most = self._range(form, {})[1]
        return most > 0 or (most == 0 and key_of(self._task.tests[test])[0] == ">=")

    def is_missed(self, facts: Conjunction) -> bool:
        """Whether two of these tests leave a gap that every step jumps over, as steps of 2 from 0 never give 7."""
        forms = [self.forms[test] or {} for test in facts if test in self._exact]
        constants = {frozenset(_slope(form).items()): form.get(0, 0) for form in forms}
        for form in forms:
            slope, constant = _slope(form), form.get(0, 0)
            opposite = constants.get(frozenset(scaled(slope, -1).items()))
            if opposite is not None and (stride := self._stride(slope)):
                slack = constant + sum(slope[each] * exact_cost(self._task.initial[each]) for each in slope)
                if slack % stride > constant + opposite:
                    return True
        return False

    def _stride(self, slope: Linear) -> Fraction | None:
        """The largest amount of which each change to a sum of variables is a multiple. None if the changes vary."""
        amounts = []
        for shift in [shift for own in self.shifts.values() for shift in own if shift.update.variable in slope]:
            if shift.low != shift.high:
                return None
            amounts.append(slope[shift.update.variable] * Fraction(shift.low))
        return Fraction(gcd(*[each.numerator for each in amounts]), lcm(*[each.denominator for each in amounts]))

    def described(self, test: int) -> str | None:
        """In words, what keeps the one variable of a test from making it true, if anything does."""
        terms = [pair for pair in (self.forms[test] or {}).items() if pair[0]]
        if len(terms) != 1 or not self.is_monotone(test):
            return None
        ((variable, coefficient),) = terms
        name, upward = f"`{write(self._task.fact(variable, Var()))}`", coefficient > 0
        shifts = [shift for own in self.shifts.values() for shift in own if shift.update.variable == variable]
        if not any(shift.high > 0 if upward else shift.low < 0 for shift in shifts):
            return f"{name} never {'increases' if upward else 'decreases'}"
        if self.is_possible(test):
            return None
        return f"{name} never goes {'above' if upward else 'below'} {number(float(self.ranges[variable][upward]))}"

    def dead_end(self, test: int) -> Term | None:
        """A goal that holds where a test fails, if the test can then never be made true."""
        if not (self.described(test) and self.is_exact(test)):
            return None
        form, value = self.forms[test] or {}, Var()
        factor, constant = [Struct("/", form.get(each, 0).as_integer_ratio()) for each in (max(form), 0)]
        comparison = Struct(key_of(self._task.tests[test])[0], (Struct("*", (factor, value)), Struct("-", (constant,))))
        return conjoin([self._task.fact(max(form), value), negate(comparison)])

    def _form(self, test: Term) -> Linear | None:
        return None if key_of(test)[0] == ASK else self._arithmetic.linear(Struct("-", args_of(test)))

    def _bounding(self, facts: Conjunction) -> Conjunction:
        """The tests among some facts that bound a single variable."""
        return tuple(
            [fact for fact in facts if fact in self._exact and len((self.forms[fact] or {}).keys() - {0}) == 1]
        )

    def _guards(self, tests: Conjunction) -> dict[int, Range]:
        """The ranges that such tests keep their variables within."""
        guards: dict[int, Range] = {}
        for form in [self.forms[test] or {} for test in tests]:
            low, high = guards.get(variable := max(form), (-inf, inf))
            top, bottom = -form.get(0, 0), form[variable]
            bound = top * bottom if abs(bottom) == 1 else Fraction(top, bottom)
            guards[variable] = (max(low, bound), high) if bottom > 0 else (low, min(high, bound))
        return guards

    def _range(self, form: Linear, guards: Mapping[int, Range]) -> Range:
        low: Number = form.get(0, 0)
        high = low
        for variable in form.keys() - {0}:
            (least, most), (floor, ceiling) = self.ranges[variable], guards.get(variable, (-inf, inf))
            ends = [form[variable] * max(least, floor), form[variable] * min(most, ceiling)]
            low, high = low + ends[form[variable] < 0], high + ends[form[variable] > 0]
        return low, high

    def _shift(self, update: VariableUpdate, guards: Mapping[int, Range]) -> Shift:
        """Rounding once keeps a result on its side of a value that has 15 digits or fewer."""
        variable, _, term = update
        if (form := self._arithmetic.linear(term)) is not None:
            low, high = self._range(added(form, {variable: -1}), guards)
            if self._arithmetic.is_exact(term):
                return Shift(update, low, high)
            if self._is_short and not _rounds_within(args_of(term)):
                return Shift(update, -inf if low < 0 else 0, inf if high > 0 else 0)
        return Shift(update, -inf, inf)

    def _widen(self, update: VariableUpdate, guards: Mapping[int, Range], wholly: bool) -> bool:
        """Make a variable's range hold what an update can give it. False if it did already."""
        variable, form = update.variable, self._arithmetic.linear(update.term)
        low, high = before = self.ranges[variable]
        if before == (-inf, inf):
            return False
        if form is None or not self._arithmetic.is_exact(update.term):
            shift = self._shift(update, guards)
            self.ranges[variable] = (-inf if shift.low < 0 else low, inf if shift.high > 0 else high)
            return self.ranges[variable] != before
        least, most = self._range(form, guards)
        self.ranges[variable] = (-inf if least < low else low, inf if most > high else high)
        if not wholly:  # the guards may still bound it, however far it has gone
            least, most = self._range(form, guards)
            self.ranges[variable] = (min(low, least), max(high, most))
        return self.ranges[variable] != before


def _slope(form: Linear) -> Linear:
    return {variable: coefficient for variable, coefficient in form.items() if variable}


def _rounds_within(terms: Iterable[Term]) -> bool:
    return any(type(part) is Struct and part.name == STORED for part in subterms(*terms))
