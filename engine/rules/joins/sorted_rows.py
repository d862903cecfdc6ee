"""Rows in order of their group and then of one value, and questions about many ranges of them at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ....kb.columns.block import JoinIndex, expand
from ....kb.columns.symbols import Column

_CACHED_ROWS = 1 << 12  # past this many, values are sorted before they are searched for, to use the processor's cache
_STRIDE = 3  # levels of a tree of maxima that a descent takes at once, so that a block has eight parts


class Ranges(NamedTuple):
    """For each row that is searched for, the places from `low` and before `high`."""

    low: Column
    high: Column

    @property
    def sizes(self) -> Column:
        sizes: Column = np.maximum(self.high - self.low, 0)
        return sizes


class SortedRows:
    """`order` has the number of the row at each place."""

    def __init__(self, keys: Sequence[Column], values: Column | None, size: int) -> None:
        self.order = np.arange(size) if values is None else values.argsort()
        self._index = JoinIndex([key.take(self.order) for key in keys], range(len(keys))) if keys else None
        if self._index:
            self.order = self.order.take(self._index.order)
        self._values = self.order[:0] if values is None else values.take(self.order)

    def groups(self, keys: Sequence[Column], size: int) -> Ranges:
        """Where the rows lie that have each of `size` keys."""
        if self._index is None:
            return Ranges(np.zeros(size, np.int64), np.full(size, len(self.order)))
        groups = self._index.groups(keys)
        return Ranges(self._index.offsets.take(groups), self._index.offsets.take(groups + 1))

    def places(self, groups: Ranges, values: Column, after: bool) -> Column:
        """In each group, the first place whose value is not below the one given; with `after`, is above it."""
        low, high = groups
        if low.min() == low.max() and high.min() == high.max():
            return _search(self._values[low[0] : high[0]], values, after) + low
        places, is_passed = low.copy(), np.less_equal if after else np.less
        for bit in reversed(range(int(groups.sizes.max()).bit_length())):  # a binary search in every group at once
            tried = places + ((1 << bit) - 1)
            places += (is_passed(self._values.take(tried, mode="clip"), values) & (tried < high)) << bit
        return places


class Maxima:
    """A segment tree: level `k` has the greatest value in each aligned block of `2 ** k` places."""

    def __init__(self, values: Column) -> None:
        self._levels = [values]
        while len(level := self._levels[-1]) > 1:
            self._levels.append(np.maximum.reduceat(level, np.arange(0, len(level), 2)))

    def greatest(self, ranges: Ranges) -> Column:
        """The greatest value in each range, or minus infinity."""
        best = np.full(len(ranges.low), -np.inf)
        rows, (low, high) = np.arange(len(best)), ranges
        for level in self._levels:
            left = np.flatnonzero(low < high)
            rows, low, high = rows.take(left), low.take(left), high.take(left)
            best[rows] = np.maximum(best.take(rows), np.maximum(level.take(low), level.take(high - 1)))
            low, high = (low + 1) >> 1, high >> 1
        return best

    def reaching(self, rows: Column, ranges: Ranges, least: Column) -> Iterator[tuple[Column, Column]]:
        """Each of `rows` with every place in its range whose value is at least `least[row]`, in chunks."""
        height = min(int(ranges.sizes.max()).bit_length(), len(self._levels) - 1)
        return self._descend(height - height % _STRIDE, rows, ranges, least)

    def _descend(self, height: int, rows: Column, ranges: Ranges, least: Column) -> Iterator[tuple[Column, Column]]:
        first = ranges.low >> height
        counts = np.where(ranges.low < ranges.high, ((ranges.high - 1) >> height) + 1 - first, 0)
        for owners, blocks in expand(first, counts):
            kept = np.flatnonzero(self._levels[height].take(blocks) >= least.take(rows.take(owners)))
            owners, blocks = owners.take(kept), blocks.take(kept)
            if height:
                low = np.maximum(ranges.low.take(owners), blocks << height)
                high = np.minimum(ranges.high.take(owners), (blocks + 1) << height)
                yield from self._descend(height - _STRIDE, rows.take(owners), Ranges(low, high), least)
            else:
                yield rows.take(owners), blocks


def _search(ordered: Column, values: Column, after: bool) -> Column:
    order = values.argsort() if len(values) > _CACHED_ROWS else slice(None)
    places = np.empty(len(values), np.int64)
    places[order] = ordered.searchsorted(values[order], "right" if after else "left")
    return places
