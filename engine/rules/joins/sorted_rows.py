"""Rows in order of their group and then of one value, and questions about many ranges of them at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ....kb.columns.block import expand
from ....kb.columns.keys import HashTable, sorted_distinct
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

    def __init__(self, keys: Sequence[Column], values: Column) -> None:
        self._groups = HashTable(len(keys)) if keys else None
        self._values = sorted_distinct(values.copy())
        places = _search(self._values, values, "left")
        if self._groups:
            places += self._groups.add(keys) * (len(self._values) + 1)
        self.order = places.argsort()
        self._places = places.take(self.order)

    def rank(self, values: Column, after: bool) -> Column:
        """How many of its distinct values are below each of these; with `after`, below or equal."""
        return _search(self._values, values, "right" if after else "left")

    def ranges(self, keys: Sequence[Column], low: Column, high: Column) -> Ranges:
        """Where the rows lie that have each key, and a value whose rank is from `low` and below `high`."""
        start = self._groups.find(keys) * (len(self._values) + 1) if self._groups else 0
        low, high = start + low, start + np.minimum(high, len(self._values))
        if not self._groups and len(self._values) == len(self._places):
            return Ranges(low, high)
        return Ranges(_search(self._places, low, "left"), _search(self._places, high, "left"))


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


def _search(ordered: Column, values: Column, side: str) -> Column:
    order = values.argsort() if len(values) > _CACHED_ROWS else slice(None)
    places = np.empty(len(values), np.int64)
    places[order] = ordered.searchsorted(values[order], "left" if side == "left" else "right")
    return places
