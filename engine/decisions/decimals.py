"""Arrays of doubles that come out as decimals do on paper, to 15 digits."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...kb.numbers import DIGITS
from ...kb.terms import number
from .arrays import Floats

_POWERS = np.array([float(10**places) for places in range(23)])  # those that a double holds exactly
_TIE = 2e-14  # a sum is nearer to its value on paper than this share of its terms
INFERENCE_ERROR = 100  # a figure that comes from many products and sums is good to two digits fewer than its terms
_SAMPLE = 500  # values that are tried first, so that a scale which does not fit costs little


def tidy(values: ArrayLike, magnitude: ArrayLike) -> Floats:
    """Round off what binary arithmetic added, given how large the operands were: `100.1 - 100` becomes 0.1."""
    exact, sizes = np.asarray(values), np.asarray(magnitude)
    shape = exact.shape
    exact, sizes = exact.ravel(), (sizes if sizes.shape == shape else np.broadcast_to(sizes, shape)).ravel()
    places = DIGITS - 1 - np.floor(np.log10(np.where(sizes > 0, sizes, 1))).astype(np.intp)
    scale = _POWERS.take(places, mode="clip")
    result: Floats = np.rint(exact * scale) / scale + 0.0  # which is never -0.0
    if len(tiny := (places >= len(_POWERS)).nonzero()[0]):
        result[tiny] = list(map(round, exact[tiny].tolist(), places[tiny].tolist()))
    return result.reshape(shape)


def rounded(values: ArrayLike) -> Floats:
    return tidy(values, np.abs(values))


def difference(left: ArrayLike, right: ArrayLike) -> Floats:
    return tidy(np.subtract(left, right), np.maximum(np.abs(left), np.abs(right)))


def product(left: ArrayLike, right: ArrayLike) -> Floats:
    return rounded(np.multiply(left, right))


def weighted_sum(values: Floats, weights: Floats) -> Floats:
    """The sum of values times weights along the last axis."""
    terms = np.multiply(values, weights, order="C")  # only so does numpy add pairwise, and keep the last digits
    return tidy(terms.sum(axis=-1), np.abs(terms).sum(axis=-1))


def slack(magnitude: ArrayLike) -> Floats:
    """How far a sum of terms of this size may be from its value on paper, so that ties can be told."""
    return np.multiply(_TIE, magnitude)


def whole_units(values: Floats) -> tuple[Floats, float] | None:
    """The values as whole numbers, and what they were multiplied by, if they are short enough decimals."""
    sample, largest = values.ravel()[:: values.size // _SAMPLE + 1], max(values.max(), -values.min())
    for scale in _POWERS[largest * _POWERS < 10.0**DIGITS]:
        if all(np.array_equal(np.rint(part * scale) / scale, part) for part in (sample, values)):
            return np.rint(values * scale), float(scale)
    return None


def as_term(value: Any) -> int | float:
    return number(float(value))


def as_terms(values: Floats) -> list[int | float]:
    return list(map(number, values.tolist()))
