"""The functions of arithmetic, on unrounded values.

A value is exact as an `int`, a `Decimal` or, after a division, a `Fraction`. A root, a logarithm and whatever is
computed from one is an `Approximation`.
"""

import math
import operator
from collections.abc import Callable
from decimal import Context, Decimal, DivisionByZero, InvalidOperation, Overflow
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from ....kb.errors import EvaluationError, LimitError
from ....kb.limits import MAX_DIGITS
from ....kb.numbers import UNROUNDED
from ....kb.syntax.writer import write
from ....kb.terms import Key, Struct, Term

Value: TypeAlias = int | Decimal | Fraction

_WORKING = Context(prec=60, traps=[DivisionByZero, InvalidOperation, Overflow])  # for approximations
RELIABLE = Context(prec=54)  # the last working digits of an approximation hold its rounding errors
_MAX_BITS = int(MAX_DIGITS * math.log2(10))
_MAX_EXACT_POWER_BITS = 4000  # a longer power of a fraction costs far more than its approximation


class Approximation(Decimal):
    """A value that is known only to the working precision."""


class BadValue(EvaluationError):
    """A value of the wrong kind, which the rule that met it traces to the fact that it came from."""

    def __init__(self, value: Term, wanted: str, advice: str = "") -> None:
        empty = " (an empty cell)" if value == "null" else ""
        super().__init__(f"`{write(value)[:200]}`{empty} is not {wanted}")
        self.value: Term | None = value  # None once it has been traced
        self.advice = advice


class NumberTooLarge(LimitError):
    """A result with more digits than a number may have."""


class Function(NamedTuple):
    apply: Callable[..., Value]
    inline: str | None = None  # Python source that gives the same result on integers


def too_large() -> NumberTooLarge:
    return NumberTooLarge(f"a number may have at most {MAX_DIGITS:,} digits")


def as_decimal(value: Value) -> int | Decimal:
    """A fraction to the working precision, and any other value as it is."""
    return _WORKING.divide(value.numerator, value.denominator) if isinstance(value, Fraction) else value


def _checked(value: int) -> int:
    if value.bit_length() > _MAX_BITS:
        raise too_large()
    return value


def _approximate(function: Callable[..., Decimal]) -> Callable[..., Value]:
    return lambda *values: Approximation(function(*map(as_decimal, values)))


def _operation(
    on_rationals: Callable[[Any, Any], Any], on_decimals: Callable[[Any, Any], Value], inexact: Callable[..., Decimal]
) -> Callable[[Value, Value], Value]:
    """A binary operation that is exact unless one of its operands is an approximation."""
    on_approximations = _approximate(inexact)

    def apply(a: Value, b: Value) -> Value:
        kinds = type(a), type(b)
        if kinds == (int, int):
            return _checked(on_rationals(a, b))
        if Approximation in kinds:
            return on_approximations(a, b)
        return on_rationals(Fraction(a), Fraction(b)) if Fraction in kinds else on_decimals(a, b)

    return apply


def _cancelling(combine: Callable[[Any, Any], Decimal]) -> Callable[[Any, Any], Decimal]:
    """A sum or difference of approximations that is 0 if only their errors are left, as in `sqrt(2) ** 2 - 2`."""

    def apply(a: int | Decimal, b: int | Decimal) -> Decimal:
        result = combine(a, b)
        lost = Decimal(a).adjusted() - result.adjusted() if a and result.is_finite() else 0
        return Decimal(0) if lost > RELIABLE.prec else result

    return apply


_add = _operation(operator.add, UNROUNDED.add, _cancelling(_WORKING.add))
_subtract = _operation(operator.sub, UNROUNDED.subtract, _cancelling(_WORKING.subtract))
_multiply = _operation(operator.mul, UNROUNDED.multiply, _WORKING.multiply)


def divide(a: Value, b: Value) -> Value:
    if not b:
        raise ZeroDivisionError
    if Approximation in (type(a), type(b)):
        return _approximate(_WORKING.divide)(a, b)
    (a_top, a_bottom), (b_top, b_bottom) = a.as_integer_ratio(), b.as_integer_ratio()
    top, bottom = a_top * b_bottom, a_bottom * b_top
    return Fraction(top, bottom) if top % bottom else _checked(top // bottom)


def _power(base: Value, exponent: Value) -> Value:
    if not base and exponent < 0:
        raise ZeroDivisionError
    if Approximation not in (type(base), type(exponent)) and exponent == (times := int(exponent)):
        top, bottom = base.as_integer_ratio()
        bits = (max(abs(top), bottom).bit_length() - 1) * abs(times)
        if bottom == 1 and times >= 0:
            if bits > _MAX_BITS:
                raise too_large()
            return _checked(top**times)
        if bits <= _MAX_EXACT_POWER_BITS:
            return Fraction(top, bottom) ** times
    return _approximate(_WORKING.power)(base, exponent) if exponent else 1


def _square_root(value: Value) -> Value:
    root = _WORKING.sqrt(as_decimal(value))
    return root if type(value) is not Approximation and UNROUNDED.multiply(root, root) == value else Approximation(root)


def _logarithm(function: Callable[[Any], Decimal]) -> Callable[..., Value]:
    return _approximate(lambda value: function(value if value > 0 else -1))  # zero is as undefined as a negative


def _on_floats(function: Callable[..., float]) -> Callable[..., Value]:
    return lambda *values: Approximation(repr(function(*map(float, values))))


def _ratio(value: Value) -> tuple[int, int]:
    """The numerator and denominator of a value whose units digit is known. Of an approximation, without its errors."""
    if type(value) is Approximation:
        if value and value.adjusted() >= RELIABLE.prec:
            raise EvaluationError(f"`{value:.3e}` is approximate, and too large for its last digits to be known")
        value = RELIABLE.plus(value)
    return value.as_integer_ratio()


def _whole(value: Value) -> int:
    top, bottom = _ratio(value)
    if bottom > 1:
        raise BadValue(top / bottom if (top / bottom) % 1 else Struct("/", (top, bottom)), "an integer")
    return top


def _on_integers(function: Callable[..., int]) -> Callable[..., Value]:
    return lambda *values: function(*map(_whole, values))


def _rounding(quotient: Callable[[int, int], int]) -> Callable[[Value], int]:
    return lambda value: quotient(*_ratio(value))


def _toward_zero(a: int, b: int) -> int:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


_nearest = _rounding(lambda top, bottom: _toward_zero(2 * top + (bottom if top > 0 else -bottom), 2 * bottom))


def _round_to(value: Value, places: Value) -> Value:
    digits = _whole(places)
    return UNROUNDED.scaleb(_nearest(_multiply(value, UNROUNDED.scaleb(1, digits))), -digits)


def _shift(a: int, b: int) -> int:
    if a and b > _MAX_BITS:
        raise too_large()
    return _checked(a << b) if b >= 0 else a >> -b


_ln = _logarithm(_WORKING.ln)
_TRIGONOMETRY = ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh")

FUNCTIONS: dict[Key, Function] = {
    ("+", 2): Function(_add, "({} + {})"),
    ("-", 2): Function(_subtract, "({} - {})"),
    ("*", 2): Function(_multiply, "({} * {})"),
    ("/", 2): Function(divide),
    ("//", 2): Function(_on_integers(_toward_zero)),
    ("div", 2): Function(_on_integers(operator.floordiv), "({} // {})"),
    ("mod", 2): Function(_on_integers(operator.mod), "({} % {})"),
    ("rem", 2): Function(_on_integers(lambda a, b: a - b * _toward_zero(a, b))),
    ("**", 2): Function(_power),
    ("^", 2): Function(_power),
    ("-", 1): Function(lambda a: _multiply(a, -1), "(-{})"),
    ("+", 1): Function(lambda a: a, "{}"),
    ("abs", 1): Function(lambda a: _multiply(a, -1) if a < 0 else a, "abs({})"),
    ("sign", 1): Function(lambda a: (a > 0) - (a < 0)),
    ("min", 2): Function(min, "min({}, {})"),
    ("max", 2): Function(max, "max({}, {})"),
    ("gcd", 2): Function(_on_integers(math.gcd)),
    ("lcm", 2): Function(_on_integers(lambda a, b: _checked(math.lcm(a, b)))),
    ("floor", 1): Function(_rounding(operator.floordiv)),
    ("ceiling", 1): Function(_rounding(lambda top, bottom: -(-top // bottom))),
    ("truncate", 1): Function(_rounding(_toward_zero)),
    ("round", 1): Function(_nearest),
    ("integer", 1): Function(_nearest),
    ("round", 2): Function(_round_to),
    ("float", 1): Function(lambda a: a, "{}"),
    ("sqrt", 1): Function(_square_root),
    ("exp", 1): Function(_approximate(_WORKING.exp)),
    ("log", 1): Function(_ln),
    ("log", 2): Function(lambda base, a: divide(_ln(a), _ln(base))),
    ("log2", 1): Function(lambda a: divide(_ln(a), _ln(2))),
    ("log10", 1): Function(_logarithm(_WORKING.log10)),
    ("/\\", 2): Function(_on_integers(operator.and_), "({} & {})"),
    ("\\/", 2): Function(_on_integers(operator.or_), "({} | {})"),
    ("xor", 2): Function(_on_integers(operator.xor), "({} ^ {})"),
    ("\\", 1): Function(_on_integers(operator.invert), "(~{})"),
    ("<<", 2): Function(_on_integers(_shift)),
    (">>", 2): Function(_on_integers(lambda a, b: _shift(a, -b))),
    ("atan2", 2): Function(_on_floats(math.atan2)),
    **{(name, 1): Function(_on_floats(getattr(math, name))) for name in _TRIGONOMETRY},
}

CONSTANTS: dict[str, Decimal] = {
    "pi": Approximation("3.14159265358979323846264338327950288419716939937510582097494"),
    "e": Approximation(_WORKING.exp(1)),
    "inf": Approximation("Infinity"),
}
