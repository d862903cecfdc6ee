"""Two ways to identify rows: packed into one integer where they fit, and by a hash table where they do not."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from .symbols import Column

_MULTIPLIER = 0x9E3779B97F4A7C15  # 2^64 over the golden ratio, for Fibonacci hashing
_MIXING_SHIFT = 29  # folds a hash's high bits, which are the best mixed, into its low ones
_WORD = (1 << 64) - 1
_PIECE = 1 << 17  # rows added to a hash table at once, so that one with few distinct rows stays small
_MOSTLY_NEW = 0.9  # if this share of the first piece is distinct, room is made for all the rest at once
_GLANCE = 4096  # rows that are checked for repeats first, since a column that has any usually shows them early
_DIRECT_SLOTS = 16  # up to this many possible keys a row, marking them in an array is quicker than hashing


class Packing:
    """A bit field for each column, over a fixed range of codes. Keys sort as the rows do."""

    def __init__(self, ranges: Sequence[tuple[int, int]]) -> None:
        self.lows = [low for low, _ in ranges]
        self.widths = [(high - low).bit_length() for low, high in ranges]
        self.bits = sum(self.widths)

    def covers(self, ranges: Sequence[tuple[int, int]]) -> bool:
        fields = zip(ranges, self.lows, self.widths)
        return all(low >= own and not (high - own) >> width for (low, high), own, width in fields)

    def pack(self, columns: Sequence[Column]) -> Column:
        keys = columns[0] - self.lows[0]
        for column, low, width in zip(columns[1:], self.lows[1:], self.widths[1:]):
            keys <<= width
            keys += column
            if low:
                keys -= low
        return keys

    def pack_or(self, columns: Sequence[Column], outside: int) -> Column:
        """Like `pack`, with `outside` for each row that is out of range."""
        keys = self.pack(columns)
        if not self.covers(ranges_of(columns)):
            for column, low, width in zip(columns, self.lows, self.widths):
                keys[(column - low).view(np.uint64) >= (1 << width)] = outside
        return keys

    def pack_one(self, codes: Sequence[int], outside: int) -> int:
        key = 0
        for code, low, width in zip(codes, self.lows, self.widths):
            if (code - low) >> width:
                return outside
            key = (key << width) + code - low
        return key

    def unpack(self, keys: Column) -> list[Column]:
        columns, shift = [], self.bits
        for low, width in zip(self.lows, self.widths):
            shift -= width
            column = keys >> shift
            column &= (1 << width) - 1
            column += low
            columns.append(column)
        return columns


def ranges_of(columns: Sequence[Column]) -> list[tuple[int, int]]:
    return [(int(column.min()), int(column.max())) if len(column) else (0, 0) for column in columns]


def sorted_distinct(keys: Column) -> Column:
    """The distinct keys, in order. It sorts its argument in place, and is several times faster than `np.unique`."""
    keys.sort()
    is_first = run_starts(keys)
    return keys if is_first.all() else keys.compress(is_first)


def run_starts(values: Column) -> Column:
    """For each value, whether it differs from the one before."""
    is_first = np.empty(len(values), bool)
    is_first[:1] = True
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return is_first


def sorted_with_order(keys: Column) -> tuple[Column, Column]:
    """The keys in order, and where each was; equal ones keep their order. This is quicker than `argsort`.

    No key may be negative, or so large that a row's number does not fit beside it in a word.
    """
    bits = len(keys).bit_length()
    packed = keys << bits
    packed += np.arange(len(keys))
    packed.sort()
    return packed >> bits, packed & ((1 << bits) - 1)


def _hashes(columns: Sequence[Column]) -> Column:
    mixed = columns[0].view(np.uint64) * np.uint64(_MULTIPLIER)
    for column in columns[1:]:
        mixed ^= mixed >> np.uint64(_MIXING_SHIFT)
        mixed += column.view(np.uint64)
        mixed *= np.uint64(_MULTIPLIER)
    return mixed


def may_repeat(columns: Sequence[Column]) -> bool:
    """False if the rows are certainly distinct, which is much quicker to learn than which of them are not."""
    parts = ([column[:_GLANCE] for column in columns], columns)
    return any(len(sorted_distinct(_hashes(part))) < len(part[0]) for part in parts)


class HashTable:
    """Numbers distinct rows of any width from 0, by open addressing over whole columns at once."""

    def __init__(self, arity: int) -> None:
        self.size = 0
        self._columns = [np.zeros(8, np.int64) for _ in range(arity)]
        self._bits = 4
        self._slots = np.full(1 << self._bits, -1, np.int32)

    def rows(self, start: int = 0) -> list[Column]:
        return [column[start : self.size] for column in self._columns]

    def add(self, columns: Sequence[Column]) -> Column:
        """The number of each row. New rows take the next numbers."""
        pieces, count, before = [], len(columns[0]), self.size
        for start in range(0, count, _PIECE):
            if start == _PIECE and self.size - before > _MOSTLY_NEW * _PIECE:
                self._reserve(before + count)
            pieces.append(self._add([column[start : start + _PIECE] for column in columns]))
        return pieces[0] if len(pieces) == 1 else np.concatenate([np.empty(0, np.int64), *pieces])

    def _add(self, columns: Sequence[Column]) -> Column:
        count, start = len(columns[0]), self.size
        self._reserve(start + count)
        for own, column in zip(self._columns, columns):
            own[start : start + count] = column
        numbers, slots = self._probe(columns, claim_from=start)
        new = np.flatnonzero(numbers == np.arange(start, start + count))
        self.size += len(new)
        if len(new) < count:  # close the gaps that the repeated rows left
            self._slots[slots[new]] = np.arange(start, self.size)
            for own, column in zip(self._columns, columns):
                own[start : self.size] = column[new]
            numbers = self._slots.take(slots).astype(np.int64)
        return numbers

    def find(self, columns: Sequence[Column]) -> Column:
        """The number of each row, or `size` for one that is absent."""
        numbers, _ = self._probe(columns, claim_from=None)
        numbers[numbers < 0] = self.size
        return numbers

    def find_one(self, codes: Sequence[int]) -> int:
        slots, columns = self._views
        mixed = 0
        for code in codes:
            mixed = ((mixed ^ (mixed >> _MIXING_SHIFT)) + code) * _MULTIPLIER & _WORD
        slot = mixed >> (64 - self._bits)
        while (number := slots[slot]) >= 0:
            if [column[number] for column in columns] == codes:
                return number
            slot = (slot + 1) % len(slots)
        return self.size

    @cached_property
    def _views(self) -> tuple[memoryview, list[memoryview]]:
        return self._slots.data, [column.data for column in self._columns]

    def _probe(self, columns: Sequence[Column], claim_from: int | None) -> tuple[Column, Column]:
        """Each row's number (-1 if absent) and slot. An absent row may claim a slot, as `claim_from` + its index."""
        slots = (_hashes(columns) >> np.uint64(64 - self._bits)).view(np.int64)
        numbers = np.empty(len(slots), np.int64)
        pending, trying = np.arange(len(slots)), slots
        while len(pending):
            occupants = self._slots.take(trying)
            if claim_from is not None:
                free = np.flatnonzero(occupants < 0)
                claimed = trying.take(free)
                self._slots[claimed] = pending.take(free) + claim_from
                occupants[free] = self._slots.take(claimed)  # of several claimants, one won
            numbers[pending] = occupants
            differs = np.zeros(len(pending), bool)
            for own, column in zip(self._columns, columns):
                differs |= own.take(occupants) != column
            unsettled = np.flatnonzero(differs & (occupants >= 0))
            pending, columns = pending.take(unsettled), [column.take(unsettled) for column in columns]
            trying = slots[pending] = (trying.take(unsettled) + 1) & (len(self._slots) - 1)
        return numbers, slots

    def _reserve(self, size: int) -> None:
        if size > len(self._columns[0]):
            capacity = max(size, 2 * self.size)
            for i, old in enumerate(self.rows()):
                self._columns[i] = np.zeros(capacity, np.int64)
                self._columns[i][: self.size] = old
        if 2 * size > len(self._slots):
            self._bits = (3 * size).bit_length()
            self._slots = np.full(1 << self._bits, -1, np.int32)
            self._probe(self.rows(), claim_from=0)


def group(columns: Sequence[Column]) -> tuple[list[Column], Column]:
    """The distinct rows, and for each given row its place among them."""
    packing = Packing(ranges_of(columns))
    if 1 << packing.bits <= _DIRECT_SLOTS * len(columns[0]):
        keys = packing.pack(columns)
        present = np.zeros(1 << packing.bits, bool)
        present[keys] = True
        distinct = np.flatnonzero(present)
        places = np.empty(len(present), np.int64)
        places[distinct] = np.arange(len(distinct))
        return packing.unpack(distinct), places.take(keys)
    if packing.bits + len(columns[0]).bit_length() < 64:
        keys, order = sorted_with_order(packing.pack(columns))
        is_first = run_starts(keys)
        places = np.empty(len(keys), np.int64)
        places[order] = np.cumsum(is_first) - 1
        return packing.unpack(keys.compress(is_first)), places
    table = HashTable(len(columns))
    places = table.add(columns)
    return table.rows(), places


def distinct_rows(columns: Sequence[Column]) -> list[Column]:
    packing = Packing(ranges_of(columns))
    if packing.bits < 64:
        return packing.unpack(sorted_distinct(packing.pack(columns)))
    return group(columns)[0]
