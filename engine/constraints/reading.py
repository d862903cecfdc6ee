"""From arithmetic goals to linear constraints, with intermediate variables replaced by what they stand for."""

from collections.abc import Collection, Iterable
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from ...kb.stack import recursive
from ...kb.terms import Struct, Term, Var, is_ground, subterms
from ..rules.builtins.arithmetic import COMPARISONS, FUNCTIONS, BadValue, compare, evaluate, exact
from .linear import EQUAL, Constraint, Linear, quotient
from .writing import write_form

if TYPE_CHECKING:
    from .polynomials import Polynomials

# An intermediate variable stays if its value is longer than this, which keeps a long chain of them linear in size.
MAX_INLINED_SYMBOLS = 24
MAX_INLINED_NUMBER = 10**15
MAX_EXPANDED_POWER = 4

_INFINITIES: dict[Term, int] = {"inf": 1, Struct("-", ("inf",)): -1}


def is_arithmetic(goal: Term) -> bool:
    """Whether it is a comparison, a negated comparison or an `is`."""
    match goal:
        case Struct("not", (Struct(name, (_, _)),)):
            return name in COMPARISONS
        case Struct(name, (_, _)):
            return name in COMPARISONS or name == "is"
    return False


class System:
    """Arithmetic goals, read. A variable that an `is` computes is replaced by its value unless it is to be kept."""

    def __init__(self, goals: Iterable[Term], keep: Collection[Var]) -> None:
        self.tests: list[Constraint] = []
        self.definitions: list[tuple[Var, Linear]] = []  # each `is` that stays
        self._expressions: dict[Var, Term] = {}
        self._values: dict[Var, Linear] = {}
        self._nonnegative: dict[Term, Constraint] = {}
        others = []
        for goal in goals:
            match goal:
                case Struct("is", (Var() as result, value)) if result not in keep and result not in self._expressions:
                    self._expressions[result] = value
                case _:
                    others.append(goal)
        for variable in self._expressions:
            self._variable(variable)
        for goal in others:
            self._read(goal, keep)

    @property
    def signs(self) -> list[Constraint]:
        """That squares and the like are not negative."""
        return list(self._nonnegative.values())

    @property
    def background(self) -> list[Constraint]:
        """What holds apart from the tests."""
        equations = [Constraint(Linear({variable: 1}).minus(value), EQUAL) for variable, value in self.definitions]
        return equations + self.signs

    def _read(self, goal: Term, keep: Collection[Var]) -> None:
        match goal:
            case Struct("not", (Struct(name, (left, right)),)):
                self._compare(COMPARISONS[name].opposite, left, right)
            case Struct("is", (Var() as result, value)) if result in keep:
                self.definitions.append((result, self._value(value)))
            case Struct("is", (result, value)):
                self._compare(EQUAL, value, result)
            case Struct(name, (left, right)):
                self._compare(name, left, right)

    def _compare(self, name: str, left: Term, right: Term) -> None:
        if left in _INFINITIES or right in _INFINITIES:
            form = Linear({}, _INFINITIES.get(left, 0) - _INFINITIES.get(right, 0))
        else:
            first, second = self._form(left), self._form(right)
            form, known = first.minus(second), not (first.coefficients or second.coefficients)
            if known and compare(EQUAL, write_form(first), write_form(second)):
                form = Linear({})  # equal to the 15 digits that the engine compares
        self.tests.append(Constraint(form, name))

    def _variable(self, variable: Var) -> Linear:
        if variable not in self._values:
            self._values[variable] = Linear({variable: 1})
            if variable in self._expressions:
                value = self._value(self._expressions[variable])
                if variable not in value.coefficients and _is_short(value):
                    self._values[variable] = value
                else:
                    self.definitions.append((variable, value))
        return self._values[variable]

    @recursive
    def _value(self, expression: Term) -> Linear:
        """A known value is rounded, as `is` rounds it."""
        form = self._form(expression)
        return form if form.coefficients else _constant(write_form(form))

    @recursive
    def _form(self, term: Term) -> Linear:
        if type(term) is Var:
            return self._variable(term)
        if type(term) is not Struct:
            return Linear({term: 1}) if term == "inf" else _constant(term)
        if (term.name, len(term.args)) not in FUNCTIONS:
            raise BadValue(term, "a number")
        return self._apply(term.name, [self._form(arg) for arg in term.args])

    def _apply(self, name: str, args: list[Linear]) -> Linear:
        match name, args:
            case "+", [left, right]:
                return left.plus(right)
            case "-", [left, right]:
                return left.minus(right)
            case "-", [only]:
                return only.times(-1)
            case "+" | "float", [only]:
                return only
            case "*", [left, right] if not (left.coefficients and right.coefficients):
                return left.times(right.constant) if left.coefficients else right.times(left.constant)
            case "/", [left, right] if right.constant and not right.coefficients:
                return left.times(quotient(1, right.constant))
            case "*", [left, right] if _is_short(left) and _is_short(right):
                return self._product(args)
            case "**" | "^", [base, Linear(powers, power)] if (
                base.coefficients and not powers and power in range(1, MAX_EXPANDED_POWER + 1) and _is_short(base)
            ):
                return self._product([base] * int(power))
        term = Struct(name, tuple([write_form(arg) for arg in args]))
        if is_ground(term) and "inf" not in subterms(term):
            return _constant(term)
        if name in ("abs", "sqrt", "exp"):
            self._nonnegative[term] = Constraint(Linear({term: 1}), ">=")
        return Linear({term: 1})

    def _product(self, factors: list[Linear]) -> Linear:
        product = self._polynomials.product(factors)
        if len(factors) % 2 == 0 and all(factor == factors[0] for factor in factors):
            self._nonnegative[write_form(product)] = Constraint(product, ">=")
        return product

    @cached_property
    def _polynomials(self) -> "Polynomials":
        from .polynomials import Polynomials

        return Polynomials()


def _constant(term: Term) -> Linear:
    return Linear({}, quotient(Fraction(exact(evaluate(term))), 1))


def _is_short(form: Linear) -> bool:
    parts = list(islice(subterms(*form.coefficients), MAX_INLINED_SYMBOLS + 1))
    numbers = [*form.coefficients.values(), form.constant] if form.coefficients else []
    return len(parts) <= MAX_INLINED_SYMBOLS and all(
        max(abs(value.numerator), value.denominator) < MAX_INLINED_NUMBER for value in numbers
    )
