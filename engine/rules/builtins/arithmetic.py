"""Arithmetic as on paper: integers are exact, and any other result is worked in decimal and kept to 15 digits."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Context, Decimal, DivisionByZero, InvalidOperation, Overflow
from typing import Any, NamedTuple, TypeAlias

from ....kb.errors import EvaluationError, LimitError, did_you_mean
from ....kb.limits import MAX_DIGITS
from ....kb.syntax.writer import write, write_key
from ....kb.terms import Key, Struct, Term, Var, key_of, number
from ....kb.unify import substitute, substitute_row

Exact: TypeAlias = int | Decimal

_TRAPS = [DivisionByZero, InvalidOperation, Overflow]
_WORKING = Context(prec=60, rounding=ROUND_HALF_EVEN, traps=_TRAPS)
_KEPT = Context(prec=15, rounding=ROUND_HALF_UP, traps=_TRAPS)
_SUMMING = Context(prec=MAX_DIGITS + 400, traps=_TRAPS)  # loses nothing, so the order of a sum cannot matter
_TRIGONOMETRY = ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh")
_MAX_BITS = int(MAX_DIGITS * math.log2(10))


class BadValue(EvaluationError):
    """A value of the wrong kind, which the rule that met it traces to the fact that it came from."""

    def __init__(self, value: Term, wanted: str, advice: str = "") -> None:
        empty = " (an empty cell)" if value == "null" else ""
        super().__init__(f"`{write(value)[:200]}`{empty} is not {wanted}")
        self.value: Term | None = value  # None once it has been traced
        self.advice = advice


class Function(NamedTuple):
    apply: Callable[..., Exact]
    inline: str | None = None  # Python source that gives the same result on integers


def _checked(value: int) -> int:
    if value.bit_length() > _MAX_BITS:
        raise _too_large()
    return value


def _too_large() -> LimitError:
    return LimitError(f"a number may have at most {MAX_DIGITS:,} digits")


def _mixed(
    on_integers: Callable[[int, int], int], on_decimals: Callable[[Exact, Exact], Decimal]
) -> Callable[..., Exact]:
    return lambda a, b: _checked(on_integers(a, b)) if type(a) is int and type(b) is int else on_decimals(a, b)


def _cancelling(combine: Callable[[Exact, Exact], Decimal]) -> Callable[[Exact, Exact], Decimal]:
    """What is left of only the last working digits is their rounding: `1 / 3 * 3 - 1` is 0."""

    def apply(a: Exact, b: Exact) -> Decimal:
        result = combine(a, b)
        lost = Decimal(a).adjusted() - result.adjusted() if a and result.is_finite() else 0
        return Decimal(0) if lost > _WORKING.prec - 6 else result

    return apply


def _whole(value: Exact) -> int:
    term = rounded(value)
    if not isinstance(term, int):
        raise BadValue(term, "an integer")
    return term


def _on_integers(function: Callable[..., int]) -> Callable[..., Exact]:
    return lambda *values: function(*map(_whole, values))


def _on_floats(function: Callable[..., float]) -> Callable[..., Exact]:
    return lambda *values: Decimal(repr(function(*map(float, values))))


def _rounding(function: Callable[[Decimal], Any]) -> Callable[..., Exact]:
    # From 15 digits, so that floor(1 / 3 * 3) is 1.
    return lambda value: value if isinstance(value, int) else int(function(Decimal(exact(rounded(value)))))


def _divide(a: Exact, b: Exact) -> Exact:
    if not b:
        raise ZeroDivisionError
    return a // b if type(a) is int and type(b) is int and not a % b else _WORKING.divide(a, b)


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def _power(a: Exact, b: Exact) -> Exact:
    if not a and b < 0:
        raise ZeroDivisionError
    if type(a) is int and type(b) is int and b >= 0:
        if (abs(a).bit_length() - 1) * b > _MAX_BITS:
            raise _too_large()
        return _checked(a**b)
    return _WORKING.power(a, b) if b else 1


def _shift(a: int, b: int) -> int:
    if a and b > _MAX_BITS:
        raise _too_large()
    return _checked(a << b) if b >= 0 else a >> -b


def _round_to(value: Exact, places: Exact) -> Exact:
    return Decimal(exact(rounded(value))).quantize(
        Decimal(1).scaleb(-_whole(places), _WORKING), ROUND_HALF_UP, _WORKING
    )


def _logarithm(function: Callable[[Exact], Decimal]) -> Callable[..., Exact]:
    return lambda value: function(value if value > 0 else -1)  # zero is as undefined as a negative


_ln = _logarithm(_WORKING.ln)
_nearest = _rounding(lambda value: value.to_integral_value(ROUND_HALF_UP))

FUNCTIONS: dict[Key, Function] = {
    ("+", 2): Function(_mixed(operator.add, _cancelling(_WORKING.add)), "({} + {})"),
    ("-", 2): Function(_mixed(operator.sub, _cancelling(_WORKING.subtract)), "({} - {})"),
    ("*", 2): Function(_mixed(operator.mul, _WORKING.multiply), "({} * {})"),
    ("/", 2): Function(_divide),
    ("//", 2): Function(_on_integers(_quotient)),
    ("div", 2): Function(_on_integers(operator.floordiv), "({} // {})"),
    ("mod", 2): Function(_on_integers(operator.mod), "({} % {})"),
    ("rem", 2): Function(_on_integers(lambda a, b: a - b * _quotient(a, b))),
    ("**", 2): Function(_power),
    ("^", 2): Function(_power),
    ("-", 1): Function(lambda a: -a if isinstance(a, int) else a.copy_negate(), "(-{})"),
    ("+", 1): Function(lambda a: a, "{}"),
    ("abs", 1): Function(lambda a: abs(a) if isinstance(a, int) else a.copy_abs(), "abs({})"),
    ("sign", 1): Function(lambda a: (a > 0) - (a < 0)),
    ("min", 2): Function(min, "min({}, {})"),
    ("max", 2): Function(max, "max({}, {})"),
    ("gcd", 2): Function(_on_integers(math.gcd)),
    ("lcm", 2): Function(_on_integers(lambda a, b: _checked(math.lcm(a, b)))),
    ("floor", 1): Function(_rounding(math.floor)),
    ("ceiling", 1): Function(_rounding(math.ceil)),
    ("truncate", 1): Function(_rounding(math.trunc)),
    ("round", 1): Function(_nearest),
    ("integer", 1): Function(_nearest),
    ("round", 2): Function(_round_to),
    ("float", 1): Function(lambda a: a, "{}"),
    ("sqrt", 1): Function(_WORKING.sqrt),
    ("exp", 1): Function(_WORKING.exp),
    ("log", 1): Function(_ln),
    ("log", 2): Function(lambda base, a: _divide(_ln(a), _ln(base))),
    ("log2", 1): Function(lambda a: _divide(_ln(a), _ln(2))),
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

CONSTANTS: dict[str, Decimal] = {"pi": Decimal(repr(math.pi)), "e": Decimal(repr(math.e)), "inf": Decimal("Infinity")}


class Comparison(NamedTuple):
    test: Callable[[Any, Any], Any]
    inline: str
    opposite: str


COMPARISONS = {
    "<": Comparison(operator.lt, "<", ">="),
    ">": Comparison(operator.gt, ">", "=<"),
    "=<": Comparison(operator.le, "<=", ">"),
    ">=": Comparison(operator.ge, ">=", "<"),
    "=:=": Comparison(operator.eq, "==", "=\\="),
    "=\\=": Comparison(operator.ne, "!=", "=:="),
}


def exact(value: int | float) -> Exact:
    """A stored double is read as its shortest decimal."""
    return value if isinstance(value, int) else Decimal(repr(value))


def rounded(value: Exact) -> int | float:
    """The term for a result. A whole one stays exact."""
    if isinstance(value, int):
        return value
    if not value.is_finite():
        raise EvaluationError("`inf` can be compared with, but is no value for a variable")
    if value.adjusted() >= MAX_DIGITS:
        raise _too_large()
    if value.adjusted() >= _WORKING.prec - 5 or value != value.to_integral_value():
        value = _KEPT.plus(value)
    return int(value) if value == value.to_integral_value() else number(float(value))


def _work_out(term: Term, values: Mapping[Var, Term]) -> Exact:
    if type(term) is Var:
        term = values.get(term, term)
        if type(term) is str:  # data is never a named constant: a grade of `e` is not 2.718
            raise BadValue(term, "a number")
    if type(term) is int:
        return term
    if type(term) is float:
        return Decimal(repr(term))
    if type(term) is Struct and (function := FUNCTIONS.get((term.name, len(term.args)))):
        arguments = [_work_out(arg, values) for arg in term.args]
        try:
            return function.apply(*arguments)
        except ZeroDivisionError:
            raise EvaluationError("division by zero") from None
        except (OverflowError, Overflow):
            raise _too_large() from None
        except (ArithmeticError, ValueError):
            shown = Struct(term.name, tuple("inf" if abs(a) == math.inf else rounded(a) for a in arguments))
            raise EvaluationError(f"`{write(shown)}` is undefined") from None
    if term in CONSTANTS:
        return CONSTANTS[str(term)]
    term = substitute(term, values)
    if type(term) is Struct and term.name.isalpha():
        advice = did_you_mean(term.name, [name for name, arity in FUNCTIONS if arity == len(term.args)])
        raise BadValue(term, "a number", f"there is no function `{write_key(key_of(term))}`{advice}")
    raise BadValue(term, "a number")


def evaluate(expression: Term, values: Mapping[Var, Term] | None = None) -> int | float:
    """The value of an expression. A bare number is never rounded."""
    values = values or {}
    bare = values.get(expression, expression) if type(expression) is Var else expression
    return bare if isinstance(bare, int | float) else rounded(_work_out(expression, values))


def compare(name: str, left: Term, right: Term, values: Mapping[Var, Term] | None = None) -> bool:
    try:
        return bool(COMPARISONS[name].test(_comparable(left, values), _comparable(right, values)))
    except BadValue as error:
        if all(type(side) is str and side != "null" for side in substitute_row((left, right), values or {})):
            error.advice = "compare texts and ISO dates with `@<`, `@>` or `==`"
        raise


def _comparable(side: Term, values: Mapping[Var, Term] | None) -> int | float:
    match side:
        case "inf":
            return math.inf
        case Struct("-", ("inf",)):
            return -math.inf
    return evaluate(side, values)


def total(values: Iterable[Term]) -> Exact:
    """The exact sum of some numbers."""
    whole, rest = 0, None
    for value in values:
        if type(value) is int:
            whole += value
        else:
            rest = _SUMMING.add(rest or 0, _work_out(value, {}) if type(value) is not str else _not_a_number(value))
    return whole if rest is None else _SUMMING.add(rest, whole)


def _not_a_number(value: Term) -> Exact:
    raise BadValue(value, "a number")


def quotient(dividend: Exact, divisor: Exact) -> int | float:
    return rounded(_divide(dividend, divisor))
