"""A partition of the numbers from 0, and sums and extremes over each of its parts."""

from functools import cached_property

import numpy as np

from .decimals import Floats, Indexes, slack


class Groups:
    """`labels` gives each item's group. Groups are numbered from 0, and none is empty."""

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

    def first_best(self, values: Floats, magnitudes: Floats) -> Indexes:
        """The first item with the largest value in each group. Each value is a sum of terms of that magnitude."""
        enough = self.reduce(np.maximum, values - slack(magnitudes))
        places = np.where(values + slack(magnitudes) >= enough[self.labels], np.arange(len(values)), np.inf)
        return self.reduce(np.minimum, places).astype(np.intp)
