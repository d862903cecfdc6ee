"""From arithmetic expressions to linear forms."""

from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from ...kb.numbers import AMOUNT_PLACES
from ...kb.stack import recursive
from ...kb.terms import Struct, Term, Var, is_ground, subterms
from ..rules import FUNCTIONS, BadValue, evaluate
from .digits import is_short, value_of
from .linear import Constraint, Linear, quotient
from .writing import write_form

if TYPE_CHECKING:
    from .polynomials import Polynomials

# A larger form is neither put in a variable's place nor multiplied out, so that a long chain stays linear in size.
MAX_INLINED_SYMBOLS = 24
MAX_EXPANDED_POWER = 4  # a higher power of a sum is easier to read as it is written


class Forms:
    """Reads expressions. `lookup` gives the form that a variable stands for."""

    def __init__(self, lookup: Callable[[Var], Linear] = lambda variable: Linear({variable: 1})) -> None:
        self.signs: dict[Term, Constraint] = {}  # that the squares and the like among them are not negative
        self.has_long_number = False  # whether a constant among them is not short, and so may have been rounded
        self.has_fine_sum = False  # whether one adds a constant so fine that a large number would absorb it
        self._lookup = lookup

    @recursive
    def of(self, expression: Term) -> Linear:
        """The form of an expression. Raises `EvaluationError` if a part of it has no value."""
        if type(expression) is Var:
            return self._lookup(expression)
        if type(expression) is not Struct:
            return Linear({expression: 1}) if expression == "inf" else self._constant(expression)
        if (expression.name, len(expression.args)) not in FUNCTIONS:
            raise BadValue(expression, "a number")
        return self._apply(expression.name, [self.of(arg) for arg in expression.args])

    def _constant(self, expression: Term) -> Linear:
        value = value_of(evaluate(expression))
        self.has_long_number |= not is_short(value)
        return Linear({}, value)

    def _apply(self, name: str, args: list[Linear]) -> Linear:
        if name in ("+", "-") and any(arg.coefficients for arg in args):
            self.has_fine_sum |= any(10**AMOUNT_PLACES % arg.constant.denominator for arg in args)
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
            case "*", [left, right] if is_small(left) and is_small(right):
                return self._product(args)
            case "**" | "^", [base, Linear(powers, power)] if (
                base.coefficients and not powers and power in range(1, MAX_EXPANDED_POWER + 1) and is_small(base)
            ):
                return self._product([base] * int(power))
        term = Struct(name, tuple([write_form(arg) for arg in args]))
        if is_ground(term) and "inf" not in subterms(term):
            return self._constant(term)
        if name in ("abs", "sqrt", "exp"):
            self.signs[term] = Constraint(Linear({term: 1}), ">=")
        return Linear({term: 1})

    def _product(self, factors: list[Linear]) -> Linear:
        product = self._polynomials.product(factors)
        if len(factors) % 2 == 0 and all(factor == factors[0] for factor in factors):
            self.signs[write_form(product)] = Constraint(product, ">=")
        return product

    @cached_property
    def _polynomials(self) -> "Polynomials":
        from .polynomials import Polynomials

        return Polynomials()


def is_small(form: Linear) -> bool:
    """Whether its unknowns take at most `MAX_INLINED_SYMBOLS` symbols to write."""
    return next(islice(subterms(*form.coefficients), MAX_INLINED_SYMBOLS, None), None) is None
