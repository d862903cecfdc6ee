"""Telling new rows from ones seen before, which is most of the work of a fixpoint."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .keys import HashTable, Packing, ranges_of, sorted_distinct
from .symbols import Column

_MAP_BITS = 25  # up to here, a byte for every possible row is cheaper than sorting
_MAP_BYTES_PER_ROW = 32  # that has been offered: a larger map would cost more to make than it has saved
_BUFFER_ROWS = 1 << 22  # keys that may wait unsorted, repeats and all: 32 MB
_MERGE_RATIO = 8  # each sorted run is kept this many times as long as the next, so that there are few to search
_STRETCH = 512  # keys that are searched for together, in a part of a run that fits the processor's cache


class RowSet:
    """Rows are offered in chunks; `take` returns the distinct ones that no earlier `take` returned.

    It holds packed keys: in a byte map if they are small, else in sorted runs. Wider rows go in a hash table.
    """

    def __init__(self, arity: int) -> None:
        self._arity = arity
        self._ranges: list[tuple[int, int]] = []
        self._packing: Packing | None = None
        self._map: Column | None = None
        self._runs: list[Column] = []  # every key but those still buffered, longest run first
        self._buffer: list[Column] = []
        self._buffered = self._offered = 0
        self._fresh: list[Column] = []
        self._table: HashTable | None = None
        self._taken = 0

    @property
    def size(self) -> int:
        """How many rows the next `take` will return, not counting those that are still buffered."""
        return sum(map(len, self._fresh)) if self._table is None else self._table.size - self._taken

    @property
    def sorts(self) -> bool:
        """Whether `take` returns its rows in order."""
        return self._table is None

    def offer(self, columns: Sequence[Column]) -> None:
        if self._table is None:
            ranges = ranges_of(columns)
            self._ranges = [_union(new, own) for new, own in zip(ranges, self._ranges or ranges)]
            self._offered += len(columns[0])
            if not (self._packing and self._packing.covers(ranges)) or (self._map is None and self._suits_map()):
                self._widen()
        if self._table is not None:
            self._table.add(columns)
            return
        assert self._packing
        keys = self._packing.pack(columns)
        if self._map is None:
            self._buffer.append(keys)
            self._buffered += len(keys)
            if self._buffered > _BUFFER_ROWS:
                self._flush()
        elif len(keys := keys.compress(self._map.take(keys))):
            self._fresh.append(sorted_distinct(keys))
            self._map[self._fresh[-1]] = False

    def take(self) -> list[Column]:
        if self._table is not None:
            start, self._taken = self._taken, self._table.size
            return [column.copy() for column in self._table.rows(start)]
        self._flush()
        if not self._packing or not self._fresh:
            return [np.empty(0, np.int64)] * self._arity
        keys = self._fresh[0]
        if len(self._fresh) > 1:
            keys = np.concatenate(self._fresh)
            keys.sort()
        self._fresh = []
        return self._packing.unpack(keys)

    def _suits_map(self) -> bool:
        assert self._packing
        return self._packing.bits <= _MAP_BITS and 1 << self._packing.bits <= _MAP_BYTES_PER_ROW * self._offered

    def _flush(self) -> None:
        if not self._buffer:
            return
        keys = sorted_distinct(np.concatenate(self._buffer))
        self._buffer, self._buffered = [], 0
        while len(self._runs) > 1 and len(self._runs[-2]) < _MERGE_RATIO * len(self._runs[-1]):
            self._runs[-2:] = [np.concatenate(self._runs[-2:])]
            self._runs[-1].sort(kind="stable")  # finds the two runs, and merges them
        for run in reversed(self._runs):
            keys = keys.compress(run.take(_places(run, keys), mode="clip") != keys)
        if len(keys):
            self._runs.append(keys)
            self._fresh.append(keys)

    def _widen(self) -> None:
        """Move to a packing, or a hash table, that holds every row offered so far."""
        self._flush()
        old = self._packing
        known = self._runs if self._map is None else [np.flatnonzero(~self._map)]
        packing = self._packing = Packing(self._ranges)
        self._map, self._runs = None, []
        if packing.bits > 63:
            self._table = HashTable(self._arity)
            if old and known:
                fresh = np.concatenate([np.empty(0, np.int64), *self._fresh])
                self._table.add(old.unpack(np.setdiff1d(np.concatenate(known), fresh, assume_unique=True)))
                self._taken = self._table.size
                self._table.add(old.unpack(fresh))
            return
        if old:
            self._fresh = [packing.pack(old.unpack(keys)) for keys in self._fresh]
            self._runs = [packing.pack(old.unpack(keys)) for keys in known if len(keys)]
        if self._suits_map():
            self._map = np.ones(1 << packing.bits, bool)  # True while a row is unseen
            while self._runs:
                self._map[self._runs.pop()] = False


def _places(run: Column, keys: Column) -> Column:
    """`run.searchsorted(keys)` for sorted keys: each stretch of them searches only its own stretch of the run."""
    bounds = [*run.searchsorted(keys[::_STRETCH]).tolist(), len(run)]
    places = np.empty(len(keys), np.int64)
    for i, (low, high) in enumerate(pairwise(bounds)):
        stretch = slice(i * _STRETCH, (i + 1) * _STRETCH)
        np.add(run[low:high].searchsorted(keys[stretch]), low, out=places[stretch])
    return places


def _union(new: tuple[int, int], old: tuple[int, int]) -> tuple[int, int]:
    """A range that holds both. If its low end has fallen it gets a margin, so that keys are seldom packed again."""
    low, high = min(new[0], old[0]), max(new[1], old[1])
    if low < old[0]:
        low = max(low - (high - low) // 4, 0 if low >= 0 else -(1 << 62))
    return low, high
