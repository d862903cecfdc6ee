"""Evaluation and comparison. An expression is worked out without rounding, and its value is rounded once, to be stored.

An integer or an amount (see kb/numbers.py) is kept exactly. Any other value is rounded to 15 significant digits.
"""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from decimal import ROUND_HALF_UP, Context, Decimal, Overflow
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from ....kb.dates import Date, looks_like_date, read_date, time_order
from ....kb.errors import EvaluationError, did_you_mean
from ....kb.limits import MAX_DIGITS
from ....kb.numbers import AMOUNT_PLACES, DIGITS, SAFE_WHOLE_DIGITS, UNROUNDED, InexactNumber, exact, is_amount, stored
from ....kb.stack import recursive
from ....kb.syntax.writer import write, write_key
from ....kb.terms import Struct, Term, Var, key_of, subterms
from ....kb.unify import substitute
from ....kb.values import NULL
from .functions import CONSTANTS, FUNCTIONS, RELIABLE, Approximation, BadValue, Value, as_decimal, divide, too_large

__all__ = ["COMPARISONS", "CONSTANTS", "FUNCTIONS", "BadValue", "Exact", "compare", "evaluate", "exact"]

Exact: TypeAlias = int | Decimal

_KEPT = Context(prec=DIGITS, rounding=ROUND_HALF_UP)
# An approximation with more whole digits has too few places left to show whether it is an amount.
_MAX_APPROXIMATE_AMOUNT_DIGITS = 40
_UNCHECKED_LEVELS = 8  # of an expression, between checks for room on the stack
_SELECTING = ("+", "-", "abs", "float", "min", "max")  # as functions, these give an argument or its negative


class Comparison(NamedTuple):
    test: Callable[[Any, Any], Any]
    inline: str  # Python's operator
    opposite: str


COMPARISONS = {
    "<": Comparison(operator.lt, "<", ">="),
    ">": Comparison(operator.gt, ">", "=<"),
    "=<": Comparison(operator.le, "<=", ">"),
    ">=": Comparison(operator.ge, ">=", "<"),
    "=:=": Comparison(operator.eq, "==", "=\\="),
    "=\\=": Comparison(operator.ne, "!=", "=:="),
}


def evaluate(expression: Term, values: Mapping[Var, Term] | None = None) -> int | float:
    """The value of an expression, given the values of its variables. A bare number is never rounded."""
    values = values or {}
    bare = values.get(expression, expression) if type(expression) is Var else expression
    if isinstance(bare, int | float):
        return bare
    value = _work_out(expression, values)
    try:
        return rounded(value)
    except InexactNumber:
        if must_be_exact(substitute(expression, values)):
            raise
        return quotient(value, 1)


@recursive
def must_be_exact(expression: Term) -> bool:
    """Whether an amount that it gives is refused if it is too long to store. That of a product is rounded instead."""
    match expression:
        case Struct("+" | "-" | "round", (_, _)):
            return True
        case Struct(name, args) if name in _SELECTING:
            return any([must_be_exact(arg) for arg in args])
    return False


def rounded(value: Value) -> int | float:
    """The term for a result. Raises InexactNumber for an amount that is too long to store."""
    kept = _kept(value)
    if isinstance(kept, int):
        return kept
    if not kept.is_finite():
        raise EvaluationError("`inf` can be compared with, but is no value for a variable")
    if kept.adjusted() >= MAX_DIGITS:
        raise too_large()
    return stored(kept)


def total(values: Iterable[Term]) -> Exact:
    """The sum of some numbers, without rounding, so that their order cannot matter."""
    whole, rest = 0, None
    for value in values:
        if type(value) is int:
            whole += value
        elif type(value) is str:
            raise _not_a_number(value)
        else:
            rest = UNROUNDED.add(rest or 0, exact(value) if type(value) is float else as_decimal(_work_out(value, {})))
    return whole if rest is None else UNROUNDED.add(rest, whole)


def quotient(dividend: Value, divisor: Value) -> int | float:
    """The term for a quotient, which is rounded if it is too long to store."""
    value = divide(dividend, divisor)
    try:
        return rounded(value)
    except InexactNumber:
        return stored(_KEPT.plus(as_decimal(value)))


def compare(name: str, left: Term, right: Term, values: Mapping[Var, Term] | None = None) -> bool:
    """Whether a comparison holds between two expressions, or between two dates.

    Values that differ count as equal if they round to the same number, so that `X is 1 / 3, X =:= 1 / 3` holds. Where
    only integers occur, no number can have been rounded before, and no such allowance is made.
    """
    values, test = values or {}, COMPARISONS[name].test
    first, second = (values.get(side, side) if type(side) is Var else side for side in (left, right))
    if (type(first) is str or type(second) is str) and (read_date(first) or read_date(second)):
        return bool(test(time_order(as_date(first), as_date(second)), 0))
    try:
        a, b = _work_out(left, values), _work_out(right, values)
    except BadValue as error:
        if type(first) is type(second) is str and NULL not in (first, second) and not error.advice:
            error.advice = "compare texts with `@<`, `@>` or `==`"
        raise
    if (a if type(first) is float else _kept(a)) == (b if type(second) is float else _kept(b)) and a != b:
        parts = subterms(substitute(first, values), substitute(second, values))
        if Approximation in (type(a), type(b)) or float in map(type, parts):
            return bool(test(0, 0))
    return bool(test(a, b))


def as_date(term: Term) -> Date:
    date = read_date(term)
    if date is None:
        raise not_a_date(term)
    return date


def not_a_date(term: Term) -> BadValue:
    advice = "guard it with `\\= null`" if term == NULL else ""
    if type(term) is str and looks_like_date(term):
        advice = "only dates that exist, written in that form, have an order in time"
        if re.match(r"\d\d?[-/.]\d\d?[-/.]\d{4}", term):
            advice = "load its table with `dates: day_first` or `dates: month_first`"
        elif not re.search(r"\d{4}", term):
            advice = "write its year with four digits, and load its table with `dates: day_first` or `month_first`"
    elif type(term) is Struct and term.name in ("-", "/"):
        advice = "write a date in quotes"
    return BadValue(term, "a date written like '2024-03-31'", advice)


def _kept(value: Value) -> Exact:
    """An integer or an amount as it is, and any other value to 15 digits."""
    if isinstance(value, int):
        return value
    if type(value) is Fraction:
        scaled, remainder = divmod(value.numerator * 10**AMOUNT_PLACES, value.denominator)
        return _KEPT.divide(*value.as_integer_ratio()) if remainder else UNROUNDED.scaleb(scaled, -AMOUNT_PLACES)
    assert isinstance(value, Decimal)
    if value.adjusted() < SAFE_WHOLE_DIGITS:
        return _KEPT.plus(value)
    if type(value) is Approximation:
        value = (RELIABLE if value.adjusted() < _MAX_APPROXIMATE_AMOUNT_DIGITS else _KEPT).plus(value)
    return value if value.adjusted() >= MAX_DIGITS or is_amount(value) else _KEPT.plus(value)


def _work_out(term: Term, values: Mapping[Var, Term], depth: int = 1) -> Value:
    """The unrounded value of an expression."""
    if type(term) is Var:
        term = values.get(term, term)
        if type(term) is str:  # data is never a named constant: a grade of `e` is not 2.718
            raise _not_a_number(term)
    if type(term) is int:
        return term
    if type(term) is float:
        return Decimal(repr(term))
    if type(term) is Struct and (function := FUNCTIONS.get((term.name, len(term.args)))):
        work_out = _work_out if depth % _UNCHECKED_LEVELS else _work_out_deeply
        arguments = [work_out(arg, values, depth + 1) for arg in term.args]
        try:
            return function.apply(*arguments)
        except ZeroDivisionError:
            raise EvaluationError("division by zero") from None
        except (OverflowError, Overflow):
            raise too_large() from None
        except (ArithmeticError, ValueError):
            shown = tuple("inf" if a in (CONSTANTS["inf"], -CONSTANTS["inf"]) else rounded(a) for a in arguments)
            raise EvaluationError(f"`{write(Struct(term.name, shown))}` is undefined") from None
    if term in CONSTANTS:
        return CONSTANTS[str(term)]
    raise _not_a_number(substitute(term, values))


_work_out_deeply = recursive(_work_out)


def _not_a_number(term: Term) -> BadValue:
    advice = ""
    if read_date(term):
        advice = "work on dates with `date_add`, `days_between`, `min_list` and `max_list`"
    elif type(term) is str and looks_like_date(term):
        return not_a_date(term)
    elif type(term) is Struct and term.name.isalpha():
        similar = did_you_mean(term.name, [name for name, arity in FUNCTIONS if arity == len(term.args)])
        advice = f"there is no function `{write_key(key_of(term))}`{similar}"
    return BadValue(term, "a number", advice)
