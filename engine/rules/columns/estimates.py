"""Arithmetic on whole columns where exact fractions will not do: roots, logarithms, long decimals.

Each value is bounded from both sides in floating point. Nearly always both bounds give the same 15 digits, or the same
side of a comparison. The few other rows go to the builtin `evaluate`, so the results are always its own.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ....kb.columns.symbols import Column, Symbols
from ....kb.errors import KBError
from ....kb.numbers import AMOUNT_PLACES, SAFE_WHOLE_DIGITS
from ....kb.stack import recursive
from ....kb.terms import Struct, Term, Var, variables
from ..builtins.arithmetic import COMPARISONS, CONSTANTS, compare, evaluate

_DOUBLE_SLACK = 2 * float(np.finfo(np.float64).eps)
_ROUNDING_SLACK = 1e-14  # two sides that round to the same 15 digits are equal, and are no further apart than this
_LAST_PLACE_UNITS = 6  # numpy's vector functions may be off by 4 units in the last place
_LEAST_EXPONENT = -700  # below it, `exp` underflows to zero in a double
_EXACT_INTEGERS = 2**53  # a double holds every integer below this
_MAX_PLACES = 15  # rounding to more places than there are digits is left to `evaluate`
_WIDEST = 1e-9  # bounds further apart, for their size, may have a pole, a step or a turning point between them
_TINY = 1e-100  # so that no product or quotient of two leaves a double's range
_SCALES = np.array([10.0**places for places in range(23)], np.longdouble)  # those that a double holds exactly
_DECADES = _SCALES / 10**8  # the sizes whose 15 digits one of those scales makes whole


class Declined(Exception):
    """A step cannot be done on columns, so compiled code must do it a row at a time."""


class _Bounds(NamedTuple):
    """The least and the greatest that each row's value can be; NaN where nothing is known."""

    low: Any
    high: Any

    def widened(self, slack: Any) -> "_Bounds":
        size = abs(self.low)
        known = (self.high - self.low <= _WIDEST * size) & ((size > _TINY) | (size == 0)) & (size < 1 / _TINY)
        pad = np.where(known, slack * size, np.nan)
        return _Bounds(self.low - pad, self.high + pad)


def _digits(values: Any) -> tuple[Any, Any]:
    """The 15 leading digits as a whole number, and the power of ten to divide that by."""
    sizes = abs(values)
    scales = _SCALES.take(len(_SCALES) - _DECADES.searchsorted(sizes, "right"), mode="clip")
    within = (sizes < _DECADES[-1]) & ((sizes > _DECADES[0]) | (sizes == 0))
    return np.where(within, np.rint(values * scales), np.nan), scales


def _as_double(digits: Any, scales: Any) -> Any:
    return digits.astype(np.float64) / scales.astype(np.float64)  # both exact, so this is correctly rounded


def _power(base: Any, exponent: Any) -> Any:
    result = base * base if np.all(exponent == 2) else np.power(base, exponent)
    return np.where((result == 0) & (base != 0) | np.isnan(base + exponent), np.nan, result)


def _nearest(values: Any) -> Any:
    return np.trunc(values) + np.trunc(2 * np.modf(values)[0])


# Each is monotone between bounds that are close.
_FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    ("+", 2): np.add,
    ("-", 2): np.subtract,
    ("*", 2): np.multiply,
    ("/", 2): np.divide,
    ("^", 2): _power,
    ("**", 2): _power,
    **{(name, 1): getattr(np, name) for name in ("abs", "sign", "sqrt", "log", "log2", "log10")},
    ("exp", 1): lambda values: np.exp(np.where(values > _LEAST_EXPONENT, values, np.nan)),
    ("min", 2): np.minimum,
    ("max", 2): np.maximum,
    ("-", 1): np.negative,
    ("float", 1): np.positive,
    ("floor", 1): np.floor,
    ("ceiling", 1): np.ceil,
    ("truncate", 1): np.trunc,
    ("round", 1): _nearest,
    ("integer", 1): _nearest,
}
# `evaluate` works these out in doubles.
_TRIGONOMETRY = {"sin": np.sin, "cos": np.cos, "tan": np.tan, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan}


class _Estimator:
    """Doubles settle comparisons. Digits need `longdouble`; where that is only a double, more rows are left unsure."""

    def __init__(self, terms: list[Term], columns: Mapping[Var, Column], symbols: Symbols, kind: Any) -> None:
        self._columns = {variable: columns[variable] for variable in variables(*terms)}
        self._symbols, self._kind = symbols, kind
        self._slack = _LAST_PLACE_UNITS * float(np.finfo(kind).eps)
        if not self._columns:
            raise Declined

    @recursive
    def bounds(self, term: Term) -> _Bounds:
        match term:
            case Var() | int() if self._is_integer_below(term, _EXACT_INTEGERS):
                values = np.array(self._columns[term] if type(term) is Var else [term], self._kind)
                return _Bounds(values, values)
            case Var():
                return self._decimals(self._symbols.floats(self._columns[term]))
            case float():
                return self._decimals(np.array([term]))
            case "pi" | "e":
                return _Bounds(values := np.array([str(CONSTANTS[str(term)])], self._kind), values).widened(self._slack)
            case Struct("round", (value, places)) if self._is_integer_below(places, _MAX_PLACES):
                scale = Struct("**", (10, places))
                return self.bounds(Struct("/", (Struct("round", (Struct("*", (value, scale)),)), scale)))
            case Struct("log", (base, value)):
                return self.bounds(Struct("/", (Struct("log", (value,)), Struct("log", (base,)))))
            case Struct(name, (angle,)) if name in _TRIGONOMETRY:
                given = self.bounds(angle).widened(_DOUBLE_SLACK)
                return self._applied(_TRIGONOMETRY[name], [given]).widened(_DOUBLE_SLACK)
            case Struct(name, args) if (name, len(args)) in _FUNCTIONS:
                return self._applied(_FUNCTIONS[name, len(args)], [self.bounds(arg) for arg in args])
        raise Declined

    def exactly(self, function: Callable[[dict[Var, Term]], Any], rows: Column) -> list[Any]:
        decoded = [self._symbols.decode(column.take(rows)) for column in self._columns.values()]
        try:
            return [function(dict(zip(self._columns, row))) for row in zip(*decoded)]
        except KBError:
            raise Declined from None  # compiled code knows whether a guard covers it, and where it arose

    def _is_integer_below(self, term: Term, limit: int) -> bool:
        if type(term) is Var:
            return bool(abs(self._columns[term]).max() < limit)
        return type(term) is int and abs(term) < limit

    def _decimals(self, doubles: Any) -> _Bounds:
        """A double stands for its shortest decimal, which can be had more closely if it has at most 15 digits."""
        if self._kind is np.float64:
            return _Bounds(doubles, doubles).widened(_DOUBLE_SLACK)
        digits, scales = _digits(doubles.astype(self._kind))
        short = _as_double(digits, scales) == doubles
        values = np.where(short, digits / scales, doubles)
        return _Bounds(values, values).widened(np.where(short, self._slack, _DOUBLE_SLACK))

    def _applied(self, function: Callable[..., Any], arguments: list[_Bounds]) -> _Bounds:
        ends = [each[:1] if each.low is each.high else each for each in arguments]
        corners = [function(*corner) for corner in product(*ends)]
        return _Bounds(reduce(np.minimum, corners), reduce(np.maximum, corners)).widened(self._slack)


@np.errstate(all="ignore")
def estimated_values(expression: Term, columns: Mapping[Var, Column], symbols: Symbols) -> Column:
    """The codes of an expression's values."""
    if type(expression) is not Struct:  # a bare number is never rounded
        raise Declined
    estimator = _Estimator([expression], columns, symbols, np.longdouble)
    bounds = estimator.bounds(expression)
    low, high = (_as_double(*_digits(end)) for end in bounds)
    large = np.flatnonzero(abs(low) >= 10**SAFE_WHOLE_DIGITS)  # an amount so large is not rounded to 15 digits
    least, most = (end[large] * 10**AMOUNT_PLACES for end in bounds)
    unsure = np.union1d(np.flatnonzero(low != high), large[np.floor(most) >= least])
    low[unsure] = 0
    codes = symbols.encode_floats(low)
    codes[unsure] = symbols.encode(estimator.exactly(lambda values: evaluate(expression, values), unsure))
    return codes


@np.errstate(all="ignore")
def estimated_comparison(name: str, left: Term, right: Term, columns: Mapping[Var, Column], symbols: Symbols) -> Column:
    """For each row, whether the comparison holds."""
    estimator = _Estimator([left, right], columns, symbols, np.float64)
    a, b = (estimator.bounds(side).widened(_ROUNDING_SLACK) for side in (left, right))
    mask: Column = COMPARISONS[name].test(a.low, b.low)
    unsure = np.flatnonzero(~((a.high < b.low) | (b.high < a.low)))
    mask[unsure] = estimator.exactly(lambda values: compare(name, left, right, values), unsure)
    return mask
