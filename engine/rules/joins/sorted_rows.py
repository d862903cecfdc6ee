"""Rows in order of their group and then of one value, and questions about many ranges of them at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ....kb.columns.block import JoinIndex, expand
from ....kb.columns.keys import sorted_distinct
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


class Wavelet:
    """A wavelet matrix: each level parts the rows of the one above by one more bit of their value's rank."""

    def __init__(self, values: Column, amounts: Column) -> None:
        self._values = sorted_distinct(values.copy())
        ranks = _search(self._values, values, after=False)
        self._levels: list[tuple[int, Column, Column]] = []  # a bit, a running count of rows without it, and totals
        for bit in reversed(range(len(self._values).bit_length())):
            is_clear = (ranks >> bit) & 1 == 0
            order = np.concatenate([np.flatnonzero(is_clear), np.flatnonzero(~is_clear)])
            ranks, amounts = ranks.take(order), amounts.take(order)
            self._levels.append((bit, running_totals(is_clear).astype(np.int32), running_totals(amounts)))

    def reaching(self, ranges: Ranges, least: Column) -> Column:
        """The total amount in each range of the rows whose value is at least `least`."""
        ranks, low, high = _search(self._values, least, after=False), ranges.low, ranges.low + ranges.sizes
        found: Column = np.zeros(len(low), np.int64)
        for bit, clear, totals in self._levels:
            is_set, clear_low, clear_high = (ranks >> bit) & 1 == 1, clear.take(low), clear.take(high)
            set_low, set_high = clear[-1] + low - clear_low, clear[-1] + high - clear_high
            found = found + np.where(is_set, 0, totals.take(set_high) - totals.take(set_low))  # all of these are higher
            low, high = np.where(is_set, set_low, clear_low), np.where(is_set, set_high, clear_high)
        total: Column = found + totals.take(high) - totals.take(low)
        return total


def running_totals(amounts: Column) -> Column:
    """For each place, and for the end, the total of the amounts before it."""
    return np.cumsum(np.append(amounts[:1] * 0, amounts))


def _search(ordered: Column, values: Column, after: bool) -> Column:
    order = values.argsort() if len(values) > _CACHED_ROWS else slice(None)
    places = np.empty(len(values), np.int64)
    places[order] = ordered.searchsorted(values[order], "right" if after else "left")
    return places
