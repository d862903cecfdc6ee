"""A set of ground rows that serves both a row at a time and whole columns."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from itertools import islice
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from .terms import Row, Term, is_ground
from .unify import unify_rows

if TYPE_CHECKING:
    from .columns.block import Block
    from .columns.collection import Collector
    from .columns.symbols import Column, Symbols

_SAMPLE = 1000  # rows looked at to estimate the number of distinct keys
_MAX_EXACT_COUNT = 50 * _SAMPLE  # up to here, counting the keys of every row takes only milliseconds
_CROWDING = -1  # stands before the positions, to keep that statistic apart from their fanout
_MAX_THAW = 4_000_000  # more rows than this stay in columns, which take a tenth of the memory
_ROWS_PER_SEARCH = 8  # one slow lookup costs about as much as moving this many rows into a dictionary
_SEARCHES_PER_CHECK = 1024  # how often the cost of slow lookups is compared with that of moving the rows
_LARGE_BUCKET = 64  # rows with one key, past which removing one from a list is slower than from a dictionary


class Codes:
    """Holds the symbols that relations share, so that numpy is imported only when a column is first made."""

    @property
    def in_use(self) -> bool:
        """Whether any column has been made."""
        return "symbols" in vars(self)

    @cached_property
    def symbols(self) -> "Symbols":
        from .columns.symbols import Symbols

        return Symbols()

    @cached_property
    def _collector(self) -> "Collector":
        from .columns.collection import Collector

        return Collector(self.symbols)

    def collect_garbage(self, version: int) -> None:
        """Between commands, drop the symbols that have gone out of use. `version` moves on whenever facts change."""
        if self.in_use:
            self._collector.collect_if_due(version)


class Contents(NamedTuple):
    rows: dict[Row, int]
    blocks: "dict[Block, set[int]]"


class ValueKind(NamedTuple):
    """Two tests of whether there is a value of some kind: among terms, and in a column of codes."""

    is_among: Callable[[Iterable[Term]], bool]
    is_in_column: "Callable[[Column, Symbols], bool]"


class _LargeBucket(dict[Row, None]):
    """Stands in for a list that is too long to search for each row that goes."""

    append, remove = dict.setdefault, dict.pop


class Index(dict[Any, Collection[Row]]):
    """The rows for each key: a term if there is one position, else a tuple. Look up with `[]`.

    It is filled on first use. While the relation is split it stays empty, and each lookup also searches the rest.
    """

    __slots__ = ("_relation", "_positions", "_key", "_buckets")

    def __init__(self, relation: "Relation", positions: tuple[int, ...]) -> None:
        self._relation = relation
        self._positions = positions
        self._key: Callable[[Row], Any] = itemgetter(*positions)
        self._buckets: dict[Any, Any] | None = None

    def __missing__(self, key: Any) -> Collection[Row]:
        if self._buckets is self:
            return ()
        relation = self._relation
        if self._buckets is None:
            self._fill()
        if not relation.is_split:
            return self.get(key, ())
        found = list(self._buckets.get(key, ())) if self._buckets else []
        return found + relation.search(self._positions, key if len(self._positions) > 1 else (key,))

    def _fill(self) -> None:
        buckets: dict[Any, list[Row]] = {}
        rows = self._relation.rows
        for key, row in zip(map(self._key, rows), rows):
            if key in buckets:
                buckets[key].append(row)
            else:
                buckets[key] = [row]
        if not self._relation.is_split:
            self.update(buckets)
        self._buckets = buckets if self._relation.is_split else self

    def reset(self) -> None:
        self._buckets = None
        self.clear()

    def insert(self, row: Row) -> None:
        if self._buckets is not None:
            self._buckets.setdefault(self._key(row), []).append(row)

    def delete(self, row: Row) -> None:
        if self._buckets is not None:
            key = self._key(row)
            bucket = self._buckets[key]
            if len(bucket) > _LARGE_BUCKET and type(bucket) is list:
                bucket = self._buckets[key] = _LargeBucket.fromkeys(bucket)
            bucket.remove(row)
            if not bucket:
                del self._buckets[key]


class Relation:
    """Rows live in a dictionary, in blocks of columns, or some in each.

    Every row has a stamp: where it was read if it is stored, and the round that found it if it is derived.
    """

    def __init__(self, arity: int, codes: Codes) -> None:
        self.arity = arity
        self.rows: dict[Row, int] = {}
        self.blocks: dict[Block, set[int]] = {}  # each with the numbers of its deleted rows
        self.is_split = False  # whether some rows may be held outside `rows`
        self.log: list[Row] | None = None  # when a list, it collects each row that comes or goes
        self.codes = codes
        self._all = tuple(range(arity))
        self._indexes: dict[tuple[int, ...], Index] = {}
        self._columns: list[Block] | None = None
        self._kinds: dict[tuple[ValueKind, int], bool] = {}  # what `may_hold` has found, kept up like an index
        self._searches = 0
        self._statistics: tuple[int, dict[tuple[int, ...], float]] = (0, {})

    def __len__(self) -> int:
        if not self.blocks:
            return len(self.rows)
        return len(self.rows) + sum(block.size - len(deleted) for block, deleted in self.blocks.items())

    def __contains__(self, row: Row) -> bool:
        return row in self.rows or (self.is_split and self.stamp(row) is not None)

    # Reading rows

    def scan(self) -> Collection[Row]:
        """Every row. The result may be a live view."""
        if not self.blocks:
            return self.rows
        return [row for block in self.columns() for row in block.rows()]

    def stamped(self) -> dict[Row, int]:
        """A copy of every row, with its stamp."""
        rows: dict[Row, int] = {}
        for block, deleted in self.blocks.items():
            live = block.without(deleted) if deleted else block
            rows.update(zip(live.rows(), live.stamps.tolist()))
        return rows | self.rows

    def first_rows(self, count: int) -> list[Row]:
        """Up to `count` of its rows, without making a tuple of every one."""
        rows = list(islice(self.rows, count))
        for block in self.columns() if self.blocks and len(rows) < count else ():
            rows += block.rows_at(range(min(count, block.size)))
        return rows[:count]

    def stamp(self, row: Row) -> int | None:
        stamp = self.rows.get(row)
        if stamp is None and self.blocks:
            for block, numbers in self._locate(self._all, row):
                return int(block.stamps[numbers[0]])
        return stamp

    def index(self, positions: tuple[int, ...]) -> Index:
        """Stays valid through every change."""
        if positions not in self._indexes:
            self._indexes[positions] = Index(self, positions)
        return self._indexes[positions]

    def matching(self, pattern: Row) -> list[Row]:
        """The rows that unify with a pattern."""
        positions = tuple([i for i, term in enumerate(pattern) if is_ground(term)])
        if len(positions) == self.arity:
            return [pattern] if pattern in self else []
        rows = self.index(positions)[itemgetter(*positions)(pattern)] if positions else self.scan()
        free = [term for term in pattern if not is_ground(term)]
        if len(set(free)) == len(free) and not any(hasattr(term, "args") for term in free):
            return list(rows)
        return [row for row in rows if unify_rows(pattern, row) is not None]

    def search(self, positions: tuple[int, ...], key: Sequence[Term]) -> list[Row]:
        """The rows with this key among those that are held outside `rows`."""
        found: list[Row] = []
        for block, numbers in self._locate(positions, key):
            found += block.rows_at(numbers)
        return found

    def _locate(self, positions: tuple[int, ...], key: Sequence[Term]) -> "list[tuple[Block, Sequence[int]]]":
        codes: list[Any] = list(map(self.codes.symbols.find, key))
        found = []
        if None not in codes:
            for block, deleted in self.blocks.items():
                numbers = block.numbers(positions, codes)
                if deleted:
                    numbers = [n for n in numbers if n not in deleted]
                if numbers:
                    found.append((block, numbers))
        self._count_search()
        return found

    def _count_search(self) -> None:
        """Move every row into `rows`, once single lookups elsewhere have cost about as much as the move."""
        self._searches += 1
        if self._searches % _SEARCHES_PER_CHECK or len(self) >= min(_ROWS_PER_SEARCH * self._searches, _MAX_THAW):
            return
        columns = self._columns if self.rows or not self.blocks else self.columns()
        self.set_contents(Contents(self.stamped(), {}))
        self._columns = columns

    # Changing rows

    def add(self, row: Row, stamp: int) -> None:
        """The row must be absent."""
        self.rows[row] = stamp
        self._columns = None
        for index in self._indexes.values():
            index.insert(row)
        if self._kinds:
            self._note_kinds([row])
        if self.log is not None:
            self.log.append(row)

    def add_new(self, rows: Iterable[Row], stamp: int) -> list[Row]:
        """Add those of some distinct rows that are absent, and return them."""
        own = self.rows
        new = [row for row in rows if row not in self] if self.is_split else [row for row in rows if row not in own]
        if self._indexes or self.is_split or self.rows is not own:
            for row in new:
                self.add(row, stamp)
        else:
            self._columns = None
            for row in new:
                own[row] = stamp
            self._note_kinds(new)
        return new

    def _note_kinds(self, rows: Collection[Row]) -> None:
        for (kind, position), is_found in self._kinds.items():
            if not is_found:
                self._kinds[kind, position] = kind.is_among(map(itemgetter(position), rows))

    def remove(self, row: Row) -> None:
        """The row must be present."""
        located = [] if row in self.rows else self._locate(self._all, row)
        self._columns = None
        if row in self.rows:
            del self.rows[row]
            for index in self._indexes.values():
                index.delete(row)
        else:
            self.blocks[located[0][0]].add(located[0][1][0])
        if self.log is not None:
            self.log.append(row)

    def update(self, add: dict[Row, int], remove: Collection[Row]) -> None:
        """Remove rows that are present, then add rows that are absent."""
        for row in remove:
            self.remove(row)
        for row, stamp in add.items():
            self.add(row, stamp)

    def reset_indexes(self) -> None:
        self._kinds.clear()
        self._columns = None
        for index in self._indexes.values():
            if index or index._buckets is not None:
                index.reset()

    def contents(self) -> Contents:
        """Its rows and blocks, not copied."""
        return Contents(self.rows, self.blocks)

    def set_contents(self, contents: Contents) -> None:
        """Replace every row. Indexes and compiled rules outlive this."""
        self.reset_indexes()
        self.rows, self.blocks = contents
        self.is_split = bool(self.blocks)
        self._searches = 0

    def copy(self) -> "Relation":
        """An independent relation with the same rows. Blocks never change, so it shares them."""
        twin = Relation(self.arity, self.codes)
        twin.set_contents(Contents(dict(self.rows), {block: set(gone) for block, gone in self.blocks.items()}))
        twin._statistics = self._statistics
        return twin

    # Columns

    @property
    def symbols(self) -> "Symbols":
        return self.codes.symbols

    def columns(self) -> "list[Block]":
        """Every row, in blocks that are not empty."""
        if self._columns is None:
            from .columns.block import Block

            blocks = [block.without(deleted) if deleted else block for block, deleted in self.blocks.items()]
            if self.rows:
                blocks.append(Block.of(self.rows, self.codes.symbols))
            self._columns = [block for block in blocks if block.size]
        return self._columns

    def hold(self, blocks: "Iterable[Block]") -> None:
        """Replace the contents with these disjoint blocks."""
        self.set_contents(Contents({}, {block: set() for block in blocks if block.size}))
        if self.blocks and not self.arity:  # with no column to search, the one possible row is kept as a row
            self.set_contents(Contents({(): int(next(iter(self.blocks)).stamps[0])}, {}))

    # Statistics

    def may_hold(self, kind: ValueKind, position: int) -> bool:
        """Whether a column has a value of some kind. A row that has been removed may still count."""
        if (kind, position) not in self._kinds:
            in_blocks = (kind.is_in_column(block.columns[position], self.symbols) for block in self.blocks)
            self._kinds[kind, position] = any(in_blocks) or kind.is_among(map(itemgetter(position), self.rows))
        return self._kinds[kind, position]

    def fanout(self, positions: tuple[int, ...]) -> float:
        """About how many rows share a key."""
        size = len(self)
        if not positions or not size:
            return size
        measured_at, known = self._statistics
        if not measured_at / 2 <= size <= measured_at * 2:
            self._statistics = _, known = size, {}
        if positions not in known:
            known[positions] = size / self._distinct(positions, size)
        return known[positions]

    def crowding(self, positions: tuple[int, ...]) -> float:
        """About how many rows share the key of a row that is picked at random. Skew puts it far above the fanout."""
        size, known = len(self), self._statistics[1]
        if (name := (_CROWDING, *positions)) not in known:
            counts = self._sampled_keys(positions, size, _SAMPLE)
            known[name] = size * sum(count * (count - 1) for count in counts.values()) / max(counts.total(), 1) ** 2
        return known[name]

    def _sampled_keys(self, positions: tuple[int, ...], size: int, most: int) -> Counter[Any]:
        """How often each key occurs in a sample of the rows; or in all, if there are no more than `most`."""
        sample: Iterable[Sequence[Term]]
        if 2 * len(self.rows) < size:
            sample = max(self.blocks, key=lambda block: block.size).sample(_SAMPLE)
        elif len(self.rows) > most:
            sample = islice(self.rows, 0, None, len(self.rows) // _SAMPLE | 1)
        else:
            sample = self.rows
        return Counter(map(itemgetter(*positions), sample))

    def _distinct(self, positions: tuple[int, ...], size: int) -> float:
        counts = self._sampled_keys(positions, size, _MAX_EXACT_COUNT)
        if counts.total() >= size:
            return len(counts)
        times = Counter(counts.values())
        if times[1] == len(counts):
            return size
        return min(size, len(counts) + times[1] * (times[1] - 1) / (2 * times[2] + 2))  # Chao's estimator
