"""Numbers that carry a formula beside their value, and the comparisons that they have met (concolic execution)."""

import math
from bisect import bisect_left
from collections.abc import Callable, Collection
from functools import cmp_to_key
from typing import Any

from ....kb.stack import recursive
from ....kb.terms import (
    InternalName,
    Row,
    Struct,
    Term,
    Var,
    args_of,
    is_number,
    key_of,
    occurrences,
    standard_order,
    subterms,
    variables,
)
from ....kb.unify import Bindings, resolve, substitute, substitute_row, unify
from ...constraints import domain
from ...rules import COMPARISONS, compare, evaluate
from .days import DAYS, date_of, day_of, values_at
from .rounding import STEP_FUNCTIONS, constant_margin, operands, rounds, safe_size, without_step
from .tweaks import Point

# Both are ground, so that unification takes them for values. No text can spell a lone surrogate.
_TRACED = InternalName("traced")  # a value, and its formula; a date has that of its day
_UNKNOWN = InternalName("unknown")  # in a formula: which unknown

_PROBED = DAYS[100_000:-100_000]  # short of the ends of the calendar, from which adding to a date is an error


class Path:
    """A path condition. Each comparison is decided at one point, and noted in `conditions` as it came out."""

    def __init__(self, point: Point, dates: Collection[Var]) -> None:
        self._point = dict(point)
        values = enumerate(values_at(point, dates).items())
        self.unknowns = {v: Struct(_TRACED, (value, Struct(_UNKNOWN, (i,)))) for i, (v, value) in values}
        self.conditions: dict[Term, None] = {}
        self.rounded: set[Term] = set()  # those that evaluation may decide otherwise at their very bound
        self.is_pinned = False  # whether a number went into something that cannot be seen through
        self._stored: set[Term] = set()  # the formulas whose values may have been rounded to be stored
        self._steps: dict[Var, tuple[Term, Callable[[int], Term]]] = {}

    @recursive
    def test(self, name: str, left: Term, right: Term) -> bool:
        """Whether a comparison of two expressions or two dates holds at the point."""
        if is_traced(left, right) and day_of(plain(left)) and day_of(plain(right)):
            left, right = day_number(left), day_number(right)
        left, right = self.computed(left), self.computed(right)
        holds = compare(name, plain(left), plain(right))
        if is_traced(left, right):
            self._compared(name if holds else COMPARISONS[name].opposite, self._formula(left), self._formula(right))
        return holds

    @recursive
    def _compared(self, name: str, left: Term, right: Term) -> None:
        """Note a comparison of two formulas that evaluation finds true, in as linear a form as it has."""
        is_reworked = not self._stored.isdisjoint(operands(left, right))  # a rounded value is worked with further
        is_rounded = is_reworked or (Struct in (type(left), type(right)) and (rounds(left) or rounds(right)))
        order = name if name != "=\\=" else "<" if compare("<", left, right, self._point) else ">"
        if (tests := without_step(order, left, right)) is not None:
            for test in tests:
                self._compared(test.name, *test.args)
            if is_reworked and not compare(order, left, right, self._point):
                self._pin(left, right)
        elif is_rounded and (margin := constant_margin(left, right, self._point)) is not None:
            if margin or is_reworked:
                self._keep_below(safe_size(left, right, margin), left, right)
        else:
            self._note(name, left, right)
            steps = [part for part in subterms(left, right) if type(part) is Struct and part.name in STEP_FUNCTIONS]
            if is_reworked and not self._stored.isdisjoint(operands(*steps)):
                self._pin(left, right)  # the least error can take a value to the next step
            elif is_rounded:
                self.rounded.add(Struct(name, (left, right)))

    def _keep_below(self, size: float, *formulas: Term) -> None:
        """Note that the unknowns of some formulas are smaller than `size`; or, if they are not, pin them."""
        for unknown in variables(*formulas) if size < math.inf else ():
            if abs(self._point[unknown]) < size:
                self._note("<", unknown, size)
                self._note(">", unknown, -size)
            else:
                self._pin(unknown)

    def _pin(self, *formulas: Term) -> None:
        """Note that the unknowns of some formulas must stay as they are."""
        for unknown in variables(*formulas):
            self._note("=:=", unknown, self._point[unknown])
            self.is_pinned = True

    def key(self, number: Term) -> Any:
        """A key for sorting numbers, which notes each comparison that the sort makes."""
        return cmp_to_key(self._before)(number)

    def _before(self, left: Term, right: Term) -> int:
        return -1 if self.test("<", left, right) else 0  # a sort asks only which is less

    def order(self, name: str, left: Term, right: Term) -> bool:
        """Whether a comparison holds between any two terms in standard order."""
        a, b, test = plain(left), plain(right), COMPARISONS[name].test
        if is_number(a) and is_number(b):
            return self.test(name, left, right)
        if all((day := day_of(each)) and date_of(day) == each for each in (a, b)):
            return self.test(name, left, right)
        if day_of(a) and day_of(b):  # on the timestamp's own day the two orders differ, which may be an error
            self.test("<", left, right)
            self.test(">", left, right)
        elif type(a) is type(b) is Struct:
            self.pinned(Struct("", (left, right)))
        elif isinstance(a, str) and isinstance(b, str) and is_traced(left, right):
            moving = left if is_traced(left) else right
            self._turn(moving, lambda day: test(date_of(day), b) if moving is left else test(a, date_of(day)))
        return bool(test(standard_order(a), standard_order(b)))

    def step(self, date: Term, function: Callable[[int], Term]) -> Term:
        """A traced value for a `function` of a traced date's day that only rises or only falls, as an age does."""
        self._steps[unknown := Var()] = date, function
        self._point[unknown] = value = evaluate(function(int(evaluate(plain(day_number(date))))))
        return Struct(_TRACED, (value, Struct(_UNKNOWN, (len(self._point) - 1,))))

    @recursive
    def _note(self, name: str, left: Term, right: Term) -> None:
        """Note a condition. One on a step becomes one on its date if it is monotonic, or else fixes the step."""
        if (step := next((each for each in variables(left, right) if each in self._steps), None)) is None:
            self.conditions[Struct(name, (left, right))] = None
            return
        (date, function), here = self._steps[step], {step: self._point[step]}
        operators = {key_of(part)[0] for part in subterms(left, right) if type(part) is Struct}
        if occurrences((left, right)) == [step] and operators <= {"+", "-", "*"}:
            if name in ("=:=", "=\\="):
                self._note("<", left, right)
                self._note(">", left, right)
            else:
                self._turn(date, lambda day: compare(name, left, right, {step: function(day)}))
        else:
            self._note("=:=", step, here[step])
            self._note(name, substitute(left, here), substitute(right, here))

    def _turn(self, date: Term, holds: Callable[[int], bool]) -> None:
        """Note on which side a date lies of the one day when a test starts or stops holding."""
        if (last := holds(_PROBED[-1])) != holds(_PROBED[0]):
            self.test(">=", day_number(date), _PROBED[bisect_left(_PROBED, True, key=lambda day: holds(day) == last)])

    @recursive
    def is_whole(self, value: Term) -> bool:
        holds, formula = type(plain(value)) is int, self._formula(value)
        if is_traced(value):
            self._note("=:=" if holds else "=\\=", Struct("floor", (formula,)), formula)
            if not self._stored.isdisjoint(operands(formula)):
                self._pin(formula)
        return holds

    @recursive
    def computed(self, expression: Term) -> Term:
        """The value of an expression, traced if any part is. `min`, `max` and `abs` are decided, to keep it linear."""
        if type(expression) is not Struct or expression.name == _TRACED or not is_traced(expression):
            return expression
        args = tuple([self.computed(arg) for arg in expression.args])
        match expression.name, args:
            case "min" | "max" as name, (left, right):
                chosen = left if self.test("=<" if name == "min" else ">=", left, right) else right
                return chosen if is_traced(chosen) else evaluate(chosen)
            case "abs", (only,):
                return only if self.test(">=", only, 0) else self.computed(Struct("-", args))
        formula = Struct(expression.name, tuple(args_of(arg)[1] if is_traced(arg) else arg for arg in args))
        is_in_domain = self._is_in_domain(expression.name, args)
        if not is_traced(*args):
            return evaluate(formula)
        value = evaluate(plain(expression))
        if not is_in_domain:
            self._pin(self._formula(formula))
        return Struct(_TRACED, (value, formula))

    def stored(self, expression: Term) -> Term:
        """The value of an expression as a variable takes it, which is rounded."""
        if is_traced(value := self.computed(expression)) and rounds(formula := self._formula(value)):
            self._stored.add(formula)
        return value

    def _is_in_domain(self, name: str, args: Row) -> bool:
        """Whether a function is sure to have a value for its arguments, and so for all that meet the same tests."""
        numbers: dict[Var, Term] = {}
        if (tests := domain(Struct(name, tuple([opened(arg, numbers) for arg in args])))) is None:
            return False
        return all([self._passes(test.name, substitute_row(test.args, numbers)) for test in tests])

    def _passes(self, name: str, args: Row) -> bool:
        if name == "=\\=":  # the side is noted too, so that a ratio has one range
            return any([self.test(side, *args) for side in "><"])
        return self.is_whole(*args) if name == "integer" else self.test(name, *args)

    @recursive
    def pinned(self, term: Term) -> Term:
        """A term with plain values for its traced ones, noting that they must stay as they are."""
        for part in subterms(term):
            if type(part) is Struct and part.name == _TRACED:
                self.order("=:=", part, part.args[0])
                self.is_pinned = True
        return plain(term)

    def unify(self, left: Term, right: Term) -> Bindings | None:
        """The unifier of two terms, or None. Where a traced number meets another value, a comparison is noted."""
        if (bindings := unify(left, right)) is not None or not is_traced(left, right):
            return bindings
        numbers: dict[Var, Term] = {}
        if (bindings := unify(opened(left, numbers), opened(right, numbers))) is None:
            return None
        met: Bindings = {}
        for stand_in, number in numbers.items():
            other = resolve(stand_in, bindings)
            other = met.setdefault(other, number) if type(other) is Var else other
            if not self.order("=:=", number, other):
                return None
        return bindings | met

    @recursive
    def _formula(self, term: Term) -> Term:
        match term:
            case Struct(name, (_, formula)) if name == _TRACED:
                return self._formula(formula)
            case Struct(name, (int(number),)) if name == _UNKNOWN:
                return list(self._point)[number]
            case Struct(name, args) if args:
                return Struct(name, tuple([self._formula(arg) for arg in args]))
        return term


def is_traced(*terms: Term) -> bool:
    return any(type(part) is Struct and part.name == _TRACED for part in subterms(*terms))


@recursive
def plain(term: Term) -> Term:
    """The term with the value of each traced number."""
    if type(term) is not Struct or not term.args:
        return term
    return term.args[0] if term.name == _TRACED else Struct(term.name, tuple([plain(arg) for arg in term.args]))


def day_number(date: Term) -> Term:
    """The number of a date's day, which is traced if the date is."""
    day = day_of(plain(date)) or 0
    return Struct(_TRACED, (day, args_of(date)[1])) if is_traced(date) else day


def dated(day: Term) -> Term:
    """The traced date of a traced number of a day."""
    return Struct(_TRACED, (date_of(evaluate(plain(day))), args_of(day)[1]))


@recursive
def opened(term: Term, numbers: dict[Var, Term]) -> Term:
    """The term with a variable for each traced number; the two are added to `numbers`."""
    if type(term) is not Struct or not term.args:
        return term
    if term.name == _TRACED:
        numbers[stand_in := Var()] = term
        return stand_in
    return Struct(term.name, tuple([opened(arg, numbers) for arg in term.args]))
