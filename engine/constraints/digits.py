"""Short numbers: those with so few digits that evaluation rounds neither their sums nor their products."""

from fractions import Fraction

from ...kb.numbers import AMOUNT_PLACES, exact
from ...kb.stack import recursive
from ...kb.terms import Struct, Term, Var, is_ground, key_of, subterms
from ..rules import evaluate
from .linear import Linear, Rational

# Evaluation keeps 15 digits, and this leaves 5 for a sum or a product to grow by. A rounded number has all 15.
SHORT_DIGITS = 10

_GIVE_FEW_PLACES = ("floor", "ceiling", "truncate", "round", "integer", "sign", "//", "div", "mod", "rem", "gcd", "lcm")
_RATIONAL = ("+", "-", "*", "/")  # the algebra works these out exactly
_ADD_FEW_PLACES = ("+", "-", "*", "abs", "min", "max", "float")


def is_short(value: Rational) -> bool:
    """Whether it is a decimal that can be written out in full with at most `SHORT_DIGITS` digits."""
    places = SHORT_DIGITS - len(str(min(abs(int(value)), 10**SHORT_DIGITS)))
    return places >= 0 and 10**places % value.denominator == 0


@recursive
def is_short_term(expression: Term) -> bool:
    """Whether the value of a number or an expression is short, given short values for its variables."""
    match expression:
        case int() | float():
            return is_short(value_of(expression))
        case Struct("**" | "^", (base, int(power))):
            return power >= 0 and is_short_term(base)
        case Struct(name, args):
            return name in _GIVE_FEW_PLACES or (name in _ADD_FEW_PLACES and all([is_short_term(arg) for arg in args]))
    return type(expression) is Var


def has_long_number(*terms: Term) -> bool:
    """Whether a constant in some goals or expressions is not short, and so may have been rounded."""
    constants = [part for part in subterms(*terms) if is_ground(part) and key_of(part)[0] not in _RATIONAL]
    return not all(is_short(value_of(evaluate(each))) for each in constants if "inf" not in subterms(each))


def has_fine_sum(*terms: Term) -> bool:
    """Whether some goals add to a variable a constant so fine that a large number would absorb it."""
    sums = [part for part in subterms(*terms) if type(part) is Struct and part.name in ("+", "-") and not part.ground]
    constants = [arg for part in sums for arg in part.args if is_ground(arg) and "inf" not in subterms(arg)]
    return any(10**AMOUNT_PLACES % value_of(evaluate(each)).denominator for each in constants)


def is_short_form(form: Linear) -> bool:
    return all(map(is_short, [form.constant, *form.coefficients.values()])) and all(
        map(is_short_term, form.coefficients)
    )


def value_of(number: int | float) -> Rational:
    """The exact value of a stored number."""
    return number if isinstance(number, int) else Fraction(exact(number))
