"""Probabilities that should sum to 1, and may have been rounded."""

from decimal import Decimal

from ...kb.errors import KBError
from .arrays import Floats
from .decimals import as_term, tidy

EXACT_ENOUGH = 1e-6  # by which any sum may miss 1, as one of single-precision numbers does
_FEWEST_PLACES = 2  # no table is rounded to tenths, so 0.5 and 0.4 are a mistake
_MOST_ROUNDING = 0.03  # twice what twenty whole percentages typically miss by


def sum_of(probabilities: Floats) -> int | float:
    return as_term(tidy(probabilities.sum(), 10))


def sums_to_one(probabilities: Floats) -> bool:
    """Whether the sum misses 1 by less than rounding each number to its last digit could explain."""
    miss = abs(Decimal(repr(sum_of(probabilities))) - 1)
    places = (-int(Decimal(repr(each)).as_tuple().exponent) for each in probabilities.tolist() if each)
    if miss <= EXACT_ENOUGH or miss > _MOST_ROUNDING:
        return miss <= EXACT_ENOUGH
    return miss < sum(Decimal("0.5").scaleb(-max(each, _FEWEST_PLACES)) for each in places)


def distribution(probabilities: Floats, what: str, advice: str = "") -> Floats:
    """The probabilities scaled to a sum of exactly 1. Raises, calling them `what`, unless they nearly have it."""
    if not sums_to_one(probabilities):
        raise KBError(f"{what} sum to {sum_of(probabilities)}, not 1{advice}")
    return probabilities / sum_of(probabilities)
