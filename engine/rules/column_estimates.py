"""Arithmetic on whole columns where exact fractions will not do: roots, logarithms, long decimals.

Each value is bounded from both sides in extended precision. Nearly always both bounds give the same 15 digits, or the
same side of a comparison. The few other rows are worked out by `arithmetic.py`, so the results are always its own.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ...kb.columns.symbols import Column, Symbols
from ...kb.errors import KBError
from ...kb.terms import Struct, Term, Var, variables
from .arithmetic import COMPARISONS, CONSTANTS, compare, evaluate

_SLACK = 4 * np.finfo(np.longdouble).eps  # of one operation, on a platform without extended precision too
_DOUBLE_SLACK = 2 * np.finfo(np.float64).eps
_WIDEST = 1e-11  # bounds further apart, for their size, may have a pole, a step or a turning point between them
_TINY = 1e-100  # so that no product or quotient of two underflows
_SCALES = np.array([10.0**places for places in range(23)], np.longdouble)  # those that a double holds exactly
_DECADES = _SCALES / 10**8


class Declined(Exception):
    """This has no column form."""


class _Bounds(NamedTuple):
    """NaN where nothing is known."""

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
    within = (sizes < 1e14) & ((sizes > 1e-8) | (sizes == 0))
    return np.where(within, np.rint(values * scales), np.nan), scales


def _as_double(digits: Any, scales: Any) -> Any:
    return digits.astype(np.float64) / scales.astype(np.float64)  # both exact, so this is correctly rounded


def _rounding(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda values: function(np.divide(*_digits(values)))


def _power(base: Any, exponent: Any) -> Any:
    result = np.power(base, exponent)
    return np.where((result == 0) & (base != 0), np.nan, result)


_nearest = _rounding(lambda values: np.trunc(values + np.copysign(0.5, values)))

# Each is monotone between bounds that are close. Those that `arithmetic.py` works out in doubles are apart.
_FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    **{(name, 2): function for name, function in zip("+-*/^", (np.add, np.subtract, np.multiply, np.divide, _power))},
    **{(name, 1): getattr(np, name) for name in ("abs", "sign", "sqrt", "log", "log2", "log10")},
    ("**", 2): _power,
    ("exp", 1): lambda values: np.exp(np.where(values > -700, values, np.nan)),
    ("min", 2): np.minimum,
    ("max", 2): np.maximum,
    ("-", 1): np.negative,
    ("float", 1): np.positive,
    ("floor", 1): _rounding(np.floor),
    ("ceiling", 1): _rounding(np.ceil),
    ("truncate", 1): _rounding(np.trunc),
    ("round", 1): _nearest,
    ("integer", 1): _nearest,
}
_IN_DOUBLES = {"sin": np.sin, "cos": np.cos, "tan": np.tan, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan}


def _applied(function: Callable[..., Any], arguments: list[_Bounds], slack: Any = _SLACK) -> _Bounds:
    ends = [each[:1] if each.low is each.high else each for each in arguments]
    corners = [function(*corner) for corner in product(*ends)]
    unknown = sum(0 * each.low for each in arguments)  # or else `1 ** NaN` would be 1
    return _Bounds(reduce(np.minimum, corners) + unknown, reduce(np.maximum, corners)).widened(slack)


def _of_doubles(doubles: Any) -> _Bounds:
    """A double stands for its shortest decimal, which is known exactly if it has at most 15 digits."""
    digits, scales = _digits(doubles.astype(np.longdouble))
    short = _as_double(digits, scales) == doubles
    values = np.where(short, digits / scales, doubles)
    return _Bounds(values, values).widened(np.where(short, _SLACK, _DOUBLE_SLACK))


def _is_small_integer(term: Term, columns: Mapping[Var, Column], limit: int) -> bool:
    return bool(abs(columns[term]).max() < limit) if type(term) is Var else type(term) is int and abs(term) < limit


def _bounds(term: Term, columns: Mapping[Var, Column], symbols: Symbols) -> _Bounds:
    match term:
        case Var() | int() if _is_small_integer(term, columns, 2**53):
            values = np.array(columns[term] if type(term) is Var else [term], np.longdouble)
            return _Bounds(values, values)
        case Var():
            return _of_doubles(symbols.floats(columns[term]))
        case float():
            return _of_doubles(np.array([term]))
        case "pi" | "e":
            return _Bounds(values := np.array([str(CONSTANTS[term])], np.longdouble), values).widened(_SLACK)
        case Struct("round", (value, places)) if _is_small_integer(places, columns, 15):
            scale = Struct("**", (10, places))
            return _bounds(Struct("/", (Struct("round", (Struct("*", (value, scale)),)), scale)), columns, symbols)
        case Struct(name, (angle,)) if name in _IN_DOUBLES:
            return _applied(_IN_DOUBLES[name], [_bounds(angle, columns, symbols).widened(_DOUBLE_SLACK)], _DOUBLE_SLACK)
        case Struct(name, args) if (name, len(args)) in _FUNCTIONS:
            return _applied(_FUNCTIONS[name, len(args)], [_bounds(arg, columns, symbols) for arg in args])
    raise Declined


def _exactly(
    function: Callable[[dict[Var, Term]], Any], rows: Column, columns: Mapping[Var, Column], symbols: Symbols
) -> list[Any]:
    try:
        decoded = [symbols.decode(column.take(rows)) for column in columns.values()]
        return [function(dict(zip(columns, row))) for row in zip(*decoded)]
    except KBError:
        raise Declined from None  # compiled code knows whether a guard excuses it, and where it arose


@np.errstate(all="ignore")
def estimated_values(expression: Term, columns: Mapping[Var, Column], symbols: Symbols) -> Column:
    """The codes of an expression's values."""
    columns = {variable: columns[variable] for variable in variables(expression)}
    if type(expression) is not Struct or not columns:
        raise Declined
    low, high = (_as_double(*_digits(end)) for end in _bounds(expression, columns, symbols))
    unsure = np.flatnonzero(low != high)
    low[unsure] = 0
    codes = symbols.encode_floats(low)
    codes[unsure] = symbols.encode(_exactly(lambda values: evaluate(expression, values), unsure, columns, symbols))
    return codes


@np.errstate(all="ignore")
def estimated_comparison(name: str, left: Term, right: Term, columns: Mapping[Var, Column], symbols: Symbols) -> Column:
    """For each row, whether it holds."""
    columns = {variable: columns[variable] for variable in variables(left, right)}
    if not columns:
        raise Declined
    a, b = (_bounds(side, columns, symbols).widened(1e-14) for side in (left, right))  # each is rounded first
    mask: Column = COMPARISONS[name].test(a.low, b.low)
    unsure = np.flatnonzero(~((a.high < b.low) | (b.high < a.low)))
    mask[unsure] = _exactly(lambda values: compare(name, left, right, values), unsure, columns, symbols)
    return mask
