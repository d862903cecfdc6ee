"""What this package needs of arrays beyond numpy: reducing by groups, and refusing one that would not fit."""

from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...kb.errors import LimitError
from ...kb.memory import fits

Floats: TypeAlias = NDArray[np.float64]
Indexes: TypeAlias = NDArray[np.intp]


class Scaled(NamedTuple):
    """Numbers with their powers of two kept apart, so that no product of probabilities is rounded to 0."""

    fractions: Floats
    exponents: NDArray[np.int32]


class Groups:
    """A partition: `labels` gives each item's group. Groups are numbered from 0, and none is empty."""

    def __init__(self, labels: Indexes) -> None:
        self.labels = labels
        self.sizes = np.bincount(labels)
        self._order = np.argsort(labels, kind="stable")
        self._starts = np.cumsum(self.sizes) - self.sizes

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def members(self) -> list[list[int]]:
        order = self._order.tolist()
        return [order[start : start + size] for start, size in zip(self._starts.tolist(), self.sizes.tolist())]

    def reduce(self, function: np.ufunc, values: Floats, axis: int = 0) -> Floats:
        """One value for each group, where `values` has one for each item along this axis."""
        ordered = values.take(self._order, axis)
        reduced: Floats = ordered if len(self) == len(self.labels) else function.reduceat(ordered, self._starts, axis)
        return reduced

    def shares(self, weights: Floats) -> Floats:
        """Each item's share of its group's weight. In a group with none, they are equal."""
        totals = self.reduce(np.add, weights)[self.labels]
        shares: Floats = np.divide(weights, totals, 1 / self.sizes[self.labels], where=totals > 0)
        return shares

    def first_best(self, values: Floats, slack: Floats) -> Indexes:
        """The first item with the largest value in each group. Values within their slack of each other tie."""
        enough = self.reduce(np.maximum, values - slack)
        places = np.where(values + slack >= enough[self.labels], np.arange(len(values)), np.inf)
        return self.reduce(np.minimum, places).astype(np.intp)


def allocate(count: int, dtype: DTypeLike, purpose: str) -> NDArray[Any]:
    """An array of `count` unset items. Raises LimitError, naming the purpose, if memory would not hold it."""
    size = count * np.dtype(dtype).itemsize
    if fits(size):
        with suppress(MemoryError):
            return np.empty(count, dtype)
    raise LimitError(
        f"{purpose} would need {size / 1e9:,.1f} GB of memory, which is more than there is to spare; "
        "take a part of the model with `states:` or `actions:`"
    )
