"""An immutable block of rows in columns, with indexes for joins and for single lookups."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from ..terms import Key, Row, Struct
from .keys import HashTable, Packing, group, may_repeat, ranges_of, sorted_with_order
from .symbols import FIRST_SYMBOL, Column, Symbols

CHUNK_ROWS = 1 << 16  # joins work in pieces that stay in the processor's cache
_MAX_SORTED_RUNS = 256  # with more than this, bisecting each is slower than a scan
_MAX_SELECTIONS = 64  # subsets of its rows that a block remembers
_MERGE_RATIO = 3  # each block of a relation is kept this many times as long as those after it together
_FEW_TO_DECODE = 24  # up to so many rows, Python decodes them quicker than numpy does
_FEW_TO_FILTER = 64  # and likewise tests them
_GOLDEN_SECTION = 0.6180339887498949  # its multiples are spread evenly, and fall in step with no pattern

# Costs of a lookup without an index, where putting one row in an index costs 1.
_BISECTION_COST = 100  # for each sorted run
_SCAN_COST, _ROWS_SCANNED_PER_UNIT = 200, 256
_FILTER_COST = 2  # for each row that matches on the first column
_HASHING_COST = 16  # for each row of an index on several columns

# An index has a place for every possible key if that makes at most so many a row, or more while it stays in the cache.
_DENSE_SLOTS, _CACHED_DENSE_SLOTS, _CACHED_SLOTS = 8, 256, 1 << 21


class JoinIndex:
    """Rows grouped by the columns at some positions: group `g` is `order[offsets[g] : offsets[g + 1]]`, ascending."""

    def __init__(self, all_columns: Sequence[Column], positions: Iterable[int]) -> None:
        self._columns = all_columns
        self._ordered: dict[int, Column] = {}
        columns = [all_columns[i] for i in positions]
        self._packing = Packing(ranges_of(columns))
        self._table: HashTable | None = None
        if _fits_offsets(self._packing, len(columns[0])):
            self._absent = 1 << self._packing.bits
            self._groups = self._packing.pack(columns)
        else:
            self._table = HashTable(len(columns))
            self._groups = self._table.add(columns)
            self._absent = self._table.size
        self.counts = np.bincount(self._groups, minlength=self._absent + 1)

    @cached_property
    def offsets(self) -> Column:
        offsets = np.zeros(len(self.counts) + 1, np.int64)
        np.cumsum(self.counts, out=offsets[1:])
        return offsets

    @cached_property
    def order(self) -> Column:
        _, order = sorted_with_order(self._groups)
        self._groups = order[:0]
        return order

    def ordered(self, position: int) -> Column:
        if position not in self._ordered:
            self._ordered[position] = self._columns[position].take(self.order)
        return self._ordered[position]

    def groups(self, columns: Sequence[Column]) -> Column:
        """The group of each key. An absent key gets an empty one."""
        return self._table.find(columns) if self._table else self._packing.pack_or(columns, self._absent)

    def pairs(self, columns: Sequence[Column]) -> Iterator[tuple[Column, Column]]:
        """Every match, in chunks: the index of the key, and the place of the row in `order`."""
        groups = self.groups(columns)
        return expand(self.offsets.take(groups), self.counts.take(groups))

    @cached_property
    def _views(self) -> tuple[memoryview, memoryview]:
        return self.offsets.data, self.order.data

    def numbers(self, codes: list[int]) -> Sequence[int]:
        offsets, order = self._views
        found = self._table.find_one(codes) if self._table else self._packing.pack_one(codes, self._absent)
        return order[offsets[found] : offsets[found + 1]]


def expand(starts: Column, counts: Column) -> Iterator[tuple[Column, Column]]:
    """For each `i`, the pairs of `i` with `counts[i]` numbers from `starts[i]`, in chunks."""
    owners = np.flatnonzero(counts)
    if len(owners) < len(counts):
        starts, counts = starts.take(owners), counts.take(owners)
    ends = np.cumsum(counts)
    if len(ends) and ends[-1] == len(ends):
        yield owners, starts
        return
    shifts = starts - ends + counts
    first = done = 0
    while first < len(ends):
        last = max(int(ends.searchsorted(done + CHUNK_ROWS, "right")), first + 1)
        repeated = np.repeat(np.arange(first, last), counts[first:last])
        places = shifts.take(repeated)
        places += np.arange(done, done + len(places))
        yield owners.take(repeated), places
        first, done = last, done + len(places)


class Block:
    """Distinct rows, each with a stamp. `runs` are the ends of stretches known to be sorted, if it consists of such."""

    def __init__(self, columns: Sequence[Column], stamps: Column, symbols: Symbols, runs: Sequence[int] = ()) -> None:
        self.stamps = stamps
        self.symbols = symbols
        self.runs = runs if len(runs) <= _MAX_SORTED_RUNS else ()
        self.size = len(stamps)
        self.recode(columns)
        symbols.add_holder(self)

    def recode(self, columns: Sequence[Column]) -> None:
        """Hold the same rows under new codes that keep their order, and drop all that was built on the old."""
        self.columns = list(columns)
        vars(self).pop("_views", None)
        self._indexes: dict[tuple[int, ...], JoinIndex] = {}
        self._selections: dict[object, Block] = {}
        self._scans: dict[tuple[int, int], Sequence[int]] = {}
        self._dense: dict[tuple[int, ...], bool] = {}
        self._searched: dict[tuple[int, ...], int] = {}

    @classmethod
    def of(cls, rows: dict[Row, int], symbols: Symbols) -> "Block":
        stamps = np.fromiter(rows.values(), np.int64, len(rows))
        return cls([symbols.encode(column) for column in zip(*rows)], stamps, symbols)

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> "Block":
        if len(blocks) == 1:
            return blocks[0]
        starts = np.cumsum([0, *(block.size for block in blocks)]).tolist()
        runs = [start + end for block, start in zip(blocks, starts) for end in block.runs]
        columns = [np.concatenate(parts) for parts in zip(*(block.columns for block in blocks))]
        stamps = np.concatenate([block.stamps for block in blocks])
        return cls(columns, stamps, blocks[0].symbols, runs if all(block.runs for block in blocks) else ())

    def after(self, earlier: Sequence["Block"]) -> list["Block"]:
        """The blocks of a relation that had `earlier` and gains this one. The last few merge, as in an LSM tree."""
        kept, merged = list(earlier), [self]
        while kept and kept[-1].size < _MERGE_RATIO * sum(block.size for block in merged):
            merged.insert(0, kept.pop())
        if len(merged) > 1:
            for block in merged:
                block._indexes, block._selections = {}, {}  # `undo` may keep the block, but need not keep these
        return [*kept, Block.joined(merged)]

    def select(self, keep: Column) -> "Block":
        """The rows where a mask is true."""
        if keep.all():
            return self
        return Block([column.compress(keep) for column in self.columns], self.stamps.compress(keep), self.symbols)

    def where(self, constants: tuple[tuple[int, int], ...], repeats: tuple[tuple[int, int], ...]) -> "Block":
        """The rows with the given code at each position of `constants`, and equal codes at each pair of `repeats`."""
        if not constants and not repeats:
            return self
        if (constants, repeats) not in self._selections:
            if len(self._selections) >= _MAX_SELECTIONS:
                self._selections.clear()
            tests = [self.columns[i] == code for i, code in constants]
            tests += [self.columns[i] == self.columns[j] for i, j in repeats]
            self._selections[constants, repeats] = self.select(np.logical_and.reduce(tests))
        return self._selections[constants, repeats]

    def opened(self, position: int, functor: Key) -> "Block":
        """The rows that have such a compound at a position, with its arguments in its place."""
        if (position, functor) not in self._selections:
            (codes,), places = group([self.columns[position]])
            terms, (name, arity) = self.symbols.decode(codes), functor
            rows = [term.args if type(term) is Struct and term.name == name else () for term in terms]
            fits = np.fromiter(map(len, rows), np.int64, len(rows)) == arity
            args = zip(*[row if len(row) == arity else (0,) * arity for row in rows])
            columns = list(self.columns)
            columns[position : position + 1] = [self.symbols.encode(column).take(places) for column in args]
            self._selections[position, functor] = Block(columns, self.stamps, self.symbols).select(fits.take(places))
        return self._selections[position, functor]

    def without(self, numbers: set[int]) -> "Block":
        keep = np.ones(self.size, bool)
        keep[list(numbers)] = False
        return self.select(keep)

    def is_first(self) -> Column:
        """For each row, whether no earlier row is equal to it."""
        if not may_repeat(self.columns):
            return np.ones(self.size, bool)
        distinct, places = group(self.columns)
        firsts = np.full(len(distinct[0]), self.size)
        np.minimum.at(firsts, places, np.arange(self.size))
        is_first: Column = firsts.take(places) == np.arange(self.size)
        return is_first

    def is_in(self, others: Sequence["Block"]) -> Column:
        """For each row, whether one of the other blocks has it."""
        found = np.zeros(self.size, bool)
        for other in others:
            found |= other.matches(tuple(range(len(self.columns))), self.columns)
        return found

    def index(self, positions: tuple[int, ...]) -> JoinIndex:
        if positions not in self._indexes:
            self._indexes[positions] = JoinIndex(self.columns, positions)
        return self._indexes[positions]

    def matches(self, positions: tuple[int, ...], keys: Sequence[Column]) -> Column:
        """For each key, whether some row has it."""
        index = self.index(positions)
        return index.counts.take(index.groups(keys)) > 0

    def rows(self) -> list[Row]:
        return list(zip(*[self.symbols.decode(column) for column in self.columns]))

    def sample(self, count: int) -> list[tuple[int, ...]]:
        """Up to `count` rows, as codes, from all over the block."""
        chosen = (np.arange(count) * _GOLDEN_SECTION % 1 * self.size).astype(np.int64)
        return list(zip(*[column[chosen if count < self.size else slice(None)].tolist() for column in self.columns]))

    # One row at a time. Memory views are much quicker than numpy at that.

    @cached_property
    def _views(self) -> list[memoryview]:
        return [column.data for column in self.columns]

    def rows_at(self, numbers: Sequence[int]) -> list[Row]:
        if len(numbers) > _FEW_TO_DECODE or (len(numbers) and self.symbols.are_packed):
            return list(zip(*[self.symbols.decode(column.take(numbers)) for column in self.columns]))
        terms, views = self.symbols.terms if len(numbers) else [], self._views
        return [
            tuple([code if (code := view[n]) < FIRST_SYMBOL else terms[code - FIRST_SYMBOL] for view in views])
            for n in numbers
        ]

    def numbers(self, positions: tuple[int, ...], codes: list[int]) -> Sequence[int]:
        """The numbers of the rows with these codes. An index is built once searches have cost as much as it would."""
        index = self._indexes.get(positions)
        if index is not None:
            return index.numbers(codes)
        bisecting = bool(self.runs) and positions[0] == 0
        spent = self._searched.get(positions, 0)
        if spent < self.size:
            cost = _BISECTION_COST * len(self.runs) if bisecting else _SCAN_COST + self.size // _ROWS_SCANNED_PER_UNIT
            self._searched[positions] = spent + cost
            if bisecting:
                return self._bisect(positions, codes)
            return self._narrowed(self._scan(positions[0], codes[0]), positions, codes)
        # An index on the first column is far quicker to build than a hash table, and will do for a long while.
        if len(positions) > 1 and spent < _HASHING_COST * self.size and not self._is_dense(positions):
            found = self.index(positions[:1]).numbers(codes[:1])
            self._searched[positions] = spent + _FILTER_COST * len(found)
            return self._narrowed(found, positions, codes)
        return self.index(positions).numbers(codes)

    def _scan(self, position: int, code: int) -> Sequence[int]:
        if (position, code) not in self._scans:
            self._scans[position, code] = np.flatnonzero(self.columns[position] == code).data
        return self._scans[position, code]

    def _is_dense(self, positions: tuple[int, ...]) -> bool:
        if positions not in self._dense:
            self._dense[positions] = _fits_offsets(Packing(ranges_of([self.columns[i] for i in positions])), self.size)
        return self._dense[positions]

    def _narrowed(
        self, found: Sequence[int], positions: tuple[int, ...], codes: list[int], first: int = 1
    ) -> Sequence[int]:
        """The row numbers in `found` that also match the positions and codes from `first` on."""
        for position, code in zip(positions[first:], codes[first:]):
            if len(found) > _FEW_TO_FILTER:
                numbers = np.asarray(found)
                found = numbers[self.columns[position].take(numbers) == code].tolist()
            else:
                view = self._views[position]
                found = [n for n in found if view[n] == code]
        return found

    def _bisect(self, positions: tuple[int, ...], codes: list[int]) -> Sequence[int]:
        prefix = sum(i == position for i, position in enumerate(positions))
        found: list[int] = []
        for low, high in zip([0, *self.runs], self.runs):
            for view, code in zip(self._views, codes[:prefix]):
                low = bisect_left(view, code, low, high)
                high = bisect_right(view, code, low, high)
            found += range(low, high)
        return self._narrowed(found, positions, codes, prefix)


def _fits_offsets(packing: Packing, size: int) -> bool:
    """Whether a place for every possible key is affordable."""
    return 1 << packing.bits <= max(_DENSE_SLOTS * size, min(_CACHED_DENSE_SLOTS * size, _CACHED_SLOTS))
