"""Arithmetic on whole columns, as exact fractions of 64-bit integers.

Where that could differ from the builtin `evaluate` in any row, it leaves the work to `estimates.py`.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ....kb.columns.dates import DATE, OTHER, Dates
from ....kb.columns.symbols import FIRST_SYMBOL, Column, Symbols
from ....kb.dates import read_date
from ....kb.numbers import DIGITS
from ....kb.stack import recursive
from ....kb.terms import Struct, Term, Var, is_number
from ..builtins.arithmetic import COMPARISONS, must_be_exact
from .estimates import Declined, estimated_comparison, estimated_values

TERM_TESTS = {
    "==": "=:=",
    **dict.fromkeys(("\\==", "\\=", "dif"), "=\\="),
    **{f"@{name}": name for name in ("<", ">", "=<", ">=")},
}

_SAFE_SIZE = 10 ** (DIGITS - 1)  # two different integers below this stay different when rounded to 15 digits
_PLACES = (1, 2, 3, 4, 6, 9)  # the decimal places that a column is tried with; each try is a pass over it


class Ratios(NamedTuple):
    """A fraction for each row. Each part is a column or one Python integer, and the denominator is positive."""

    top: Any
    bottom: Any = 1

    @property
    def whole(self) -> bool:
        return isinstance(self.bottom, int) and self.bottom == 1


def _size(values: Any) -> int:
    return max(-int(np.min(values)), int(np.max(values))) if not isinstance(values, int) else abs(values)


def _times(a: Any, b: Any) -> Any:
    if isinstance(b, int) and b == 1:
        return a
    if _size(a) * _size(b) >= FIRST_SYMBOL:
        raise Declined
    return a * b


def _aligned(a: Ratios, b: Ratios) -> tuple[Any, Any, Any]:
    """Both numerators over a common denominator, and that denominator."""
    common = math.gcd(a.bottom, b.bottom) if isinstance(a.bottom, int) and isinstance(b.bottom, int) else 1
    for_a, for_b = b.bottom // common, a.bottom // common
    return _times(a.top, for_a), _times(b.top, for_b), _times(a.bottom, for_a)


def _over_common(combine: Callable[[Any, Any], Any]) -> Callable[[Ratios, Ratios], Ratios]:
    def apply(a: Ratios, b: Ratios) -> Ratios:
        left, right, bottom = _aligned(a, b)
        top = combine(left, right)
        if _size(top) >= FIRST_SYMBOL:
            raise Declined
        return Ratios(top, bottom)

    return apply


def _divide(a: Ratios, b: Ratios) -> Ratios:
    if not np.all(b.top):
        raise Declined
    sign = (1 if b.top > 0 else -1) if isinstance(b.top, int) else np.sign(b.top)
    return Ratios(_times(a.top, b.bottom) * sign, _times(abs(b.top), a.bottom))


def _integer_division(combine: Callable[[Any, Any], Any]) -> Callable[[Ratios, Ratios], Ratios]:
    def apply(a: Ratios, b: Ratios) -> Ratios:
        if not (a.whole and b.whole and np.all(b.top)):
            raise Declined
        return Ratios(combine(a.top, b.top))

    return apply


def _nearest(a: Ratios) -> Ratios:
    return Ratios(np.sign(a.top) * ((_times(abs(a.top), 2) + a.bottom) // _times(a.bottom, 2)))


def _round_to(a: Ratios, places: Ratios) -> Ratios:
    if not (places.whole and isinstance(places.top, int) and 0 <= places.top < DIGITS):
        raise Declined
    scale = 10**places.top
    return Ratios(_nearest(Ratios(_times(a.top, scale), a.bottom)).top, scale)


_FUNCTIONS: dict[tuple[str, int], Callable[..., Ratios]] = {
    ("+", 2): _over_common(lambda a, b: a + b),
    ("-", 2): _over_common(lambda a, b: a - b),
    ("min", 2): _over_common(np.minimum),
    ("max", 2): _over_common(np.maximum),
    ("*", 2): lambda a, b: Ratios(_times(a.top, b.top), _times(a.bottom, b.bottom)),
    ("/", 2): _divide,
    ("mod", 2): _integer_division(lambda a, b: a % b),
    ("div", 2): _integer_division(lambda a, b: a // b),
    ("//", 2): _integer_division(lambda a, b: (a - np.fmod(a, b)) // b),
    ("rem", 2): _integer_division(np.fmod),
    ("-", 1): lambda a: Ratios(-a.top, a.bottom),
    ("abs", 1): lambda a: Ratios(abs(a.top), a.bottom),
    ("floor", 1): lambda a: Ratios(a.top // a.bottom),
    ("ceiling", 1): lambda a: Ratios(-(-a.top // a.bottom)),
    ("truncate", 1): lambda a: Ratios(np.sign(a.top) * (abs(a.top) // a.bottom)),
    ("round", 1): _nearest,
    ("integer", 1): _nearest,
    ("round", 2): _round_to,
}


def as_fraction(column: Column, symbols: Symbols) -> Ratios:
    """The numbers that some codes stand for, if they all have few enough digits."""
    if column.max() < FIRST_SYMBOL:
        return Ratios(column)
    return _scaled(symbols.floats(column))


def _scaled(values: Column) -> Ratios:
    for places in _PLACES:
        tops = np.rint(values * 10.0**places)
        if not np.abs(tops).max() < _SAFE_SIZE:  # also for NaN, which marks what is no number
            break
        if (tops / 10.0**places == values).all():
            return Ratios(tops.astype(np.int64), 10**places)
    raise Declined


@recursive
def exact_fraction(term: Term, columns: Mapping[Var, Column], symbols: Symbols) -> Ratios:
    """The unrounded value of an expression in each row."""
    if type(term) is Var:
        return as_fraction(columns[term], symbols)
    if type(term) is int and abs(term) < FIRST_SYMBOL:
        return Ratios(term)
    if type(term) is float:
        tops, bottom = _scaled(np.array([term]))
        return Ratios(int(tops[0]), bottom)
    if type(term) is Struct and (function := _FUNCTIONS.get((term.name, len(term.args)))):
        return function(*[exact_fraction(arg, columns, symbols) for arg in term.args])
    raise Declined


def as_codes(value: Ratios, size: int, symbols: Symbols, is_sum: bool = False) -> Column:
    """The codes of some values. An amount that is too long to store is declined if it is a sum, and else rounded."""
    tops = np.broadcast_to(value.top, size).astype(np.int64)
    if value.whole:
        return tops
    if _is_short_decimal(value):
        return symbols.encode_floats(tops / value.bottom)  # to which division rounds correctly
    columns = {Var(): tops, Var(): np.broadcast_to(value.bottom, size).astype(np.int64)}
    quotient = Struct("/", tuple(columns))
    return estimated_values(Struct("+", (quotient, 0)) if is_sum else quotient, columns, symbols)


def _is_short_decimal(value: Ratios) -> bool:
    """Whether every value is a decimal of at most 15 digits, which needs no rounding."""
    powers = (10**places for places in range(DIGITS + 1) if isinstance(value.bottom, int))
    power = next((power for power in powers if power % value.bottom == 0), None)
    return power is not None and bool(_size(value.top) * (power // value.bottom) < 10**DIGITS)


def evaluate_columns(expression: Term, columns: Mapping[Var, Column], size: int, symbols: Symbols) -> Column:
    """The codes of an expression's value in each row. Raises Declined if it has to be done a row at a time."""
    try:
        return as_codes(exact_fraction(expression, columns, symbols), size, symbols, must_be_exact(expression))
    except Declined:
        return estimated_values(expression, columns, symbols)


def compare_columns(name: str, left: Term, right: Term, columns: Mapping[Var, Column], symbols: Symbols) -> Any:
    """Whether a comparison holds: a mask, or one truth value for all the rows."""
    test = COMPARISONS[name].test
    with suppress(Declined):
        a, b = exact_fraction(left, columns, symbols), exact_fraction(right, columns, symbols)
        tops = _aligned(a, b)[:2]
        if not (a.whole and b.whole) and max(map(_size, tops)) >= _SAFE_SIZE:
            raise Declined
        return test(*tops)
    with suppress(Declined):
        return test(_time_order([left, right], columns, symbols), 0)
    with suppress(Declined):
        return test(as_floats(left, columns, symbols), as_floats(right, columns, symbols))
    return estimated_comparison(name, left, right, columns, symbols)


def _time_order(sides: list[Term], columns: Mapping[Var, Column], symbols: Symbols) -> Column:
    """For each row a number with the sign of `time_order`, if both sides are dates in every row."""
    if Struct in map(type, sides):
        raise Declined
    codes = [columns[side] if type(side) is Var else np.array([symbols.code(side)]) for side in sides]
    if not all(read_date(symbols.term(int(column[0]))) for column in codes):  # so that numbers are not read as dates
        raise Declined
    order = Dates.of(codes[0], symbols).order(Dates.of(codes[1], symbols))
    if order is None:
        raise Declined
    return order


def readable_rows(columns: list[Column], size: int, symbols: Symbols) -> Column:
    """Which rows hold only numbers and dates, so that arithmetic or a comparison may well not raise on them."""
    readable = np.ones(size, bool)
    for column in columns:
        readable &= ~np.isnan(symbols.floats(column)) | (Dates.of(column, symbols).kind >= DATE)
    return readable


def compare_terms(name: str, sides: list[Column], symbols: Symbols) -> Column:
    """For each row, whether a test of equality or standard order holds, if codes or the ranks of texts can tell."""
    by_code = not name.startswith("@") or max(side.max() for side in sides) < FIRST_SYMBOL
    comparable = sides if by_code else symbols.ranks(sides)
    if comparable is None:
        raise Declined
    test = COMPARISONS[TERM_TESTS[name]].test
    mask: Column = test(*comparable)
    if not by_code:
        first, second = (Dates.of(side, symbols) for side in sides)
        if ((first.kind > OTHER) & (second.kind > OTHER)).any():
            order = first.order(second)
            if order is None or (test(order, 0) != mask).any():
                raise Declined  # the builtin says why this is refused
    return mask


def as_floats(term: Term, columns: Mapping[Var, Column], symbols: Symbols) -> Any:
    """The values of a bare number or variable as doubles, which order as they do however many digits they have."""
    if type(term) is not Var and not (is_number(term) and abs(term) < 2**53):  # type: ignore[arg-type]
        raise Declined
    values = symbols.floats(columns[term]) if type(term) is Var else np.float64(term)  # type: ignore[arg-type]
    if not np.abs(values).max() < 2**53:
        raise Declined
    return values
