"""How decimals are stored: as the double whose shortest spelling they are.

An amount is a number with at most four decimal places. One that no double can stand for is refused, never altered.
"""

import math
import re
from decimal import Context, Decimal, DivisionByZero, InvalidOperation, Overflow

from .errors import EvaluationError
from .limits import MAX_DIGITS
from .terms import Term, number

DIGITS = 15  # a double holds every decimal with this many significant digits
AMOUNT_PLACES = 4
SAFE_WHOLE_DIGITS = DIGITS - AMOUNT_PLACES  # an amount with no more before its point always fits a double
_SAFE_SIZE = 10.0**SAFE_WHOLE_DIGITS
_PLAIN_NUMERAL = r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?"

# Sums and products lose nothing in this context. The margin is for the places of the smallest double.
UNROUNDED = Context(prec=MAX_DIGITS + 400, Emax=MAX_DIGITS, traps=[DivisionByZero, InvalidOperation, Overflow])


class InexactNumber(EvaluationError, ValueError):
    """An amount with more digits than can be stored."""

    def __init__(self, digits: str) -> None:
        super().__init__(
            f"`{digits[:60]}` has too many digits to be kept exactly; round it, or count in a smaller unit, as "
            "integers are exact at any size"
        )
        self.digits = digits


def exact(value: int | float) -> int | Decimal:
    """The value that a stored number stands for."""
    return value if isinstance(value, int) else Decimal(repr(value))


def is_amount(value: Decimal) -> bool:
    scaled = value.scaleb(AMOUNT_PLACES, UNROUNDED)
    return scaled == scaled.to_integral_value()


def stored(value: Decimal) -> int | float:
    """The term for a finite decimal: an integer or an amount exactly, and any other as the nearest double."""
    if value == value.to_integral_value():
        return int(value)
    nearest = float(value)
    if value.adjusted() >= SAFE_WHOLE_DIGITS and exact(nearest) != value and is_amount(value):
        raise InexactNumber(str(value))
    return number(nearest)


def read_decimal(text: str) -> int | float:
    """The term for a decimal in Python's or JSON's spelling. Raises ValueError if it cannot be stored."""
    nearest = float(text)
    if abs(nearest) < _SAFE_SIZE:
        return number(nearest)
    if math.isinf(nearest):
        raise ValueError("this number is too large for a decimal")
    return stored(Decimal(text))


def plain_number(name: Term) -> Term:
    """The number that a name such as `12` or `1.0` spells, or else the name itself. `007` and `1e5` are codes."""
    return number(float(name)) if type(name) is str and re.fullmatch(_PLAIN_NUMERAL, name) else name
