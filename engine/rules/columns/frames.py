"""Bindings as columns, and their joins with relations."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ....kb.columns.block import CHUNK_ROWS, JoinIndex, expand
from ....kb.columns.keys import distinct_rows, group
from ....kb.columns.symbols import Column, Symbols
from ....kb.relation import Relation
from ....kb.terms import Row, Term, Var, args_of, has_compound, key_of

Chunk: TypeAlias = tuple[Column, list[Column]]  # for each result: the row that it came from, and its values

ORIGIN = Var("Origin")  # which of a plan's inputs each row came from; every frame keeps it


class Frame(NamedTuple):
    """A column for each variable."""

    size: int
    columns: dict[Var, Column]

    def column(self, term: Term, symbols: Symbols) -> Column:
        return self.columns[term] if type(term) is Var else np.full(self.size, symbols.code(term))

    def take(self, rows: Column, keep: Collection[Term]) -> "Frame":
        return Frame(len(rows), {variable: column.take(rows) for variable, column in self._kept(keep).items()})

    def where(self, mask: Column | np.bool_, keep: Collection[Term]) -> "Frame":
        return Frame(self.size, self._kept(keep)) if np.all(mask) else self.take(np.flatnonzero(mask), keep)

    def extended(self, chunk: Chunk, new: Sequence[Var], keep: Collection[Term]) -> "Frame":
        """The rows that a chunk came from, with its values for the `new` variables."""
        frame = self.take(chunk[0], keep)
        frame.columns.update(zip(new, chunk[1]))
        return frame

    def without_repeats(self) -> "Frame":
        if not self.columns or not self.size:
            return Frame(min(self.size, 1), self.columns)
        columns = distinct_rows(list(self.columns.values()))
        return Frame(len(columns[0]), dict(zip(self.columns, columns)))

    def _kept(self, keep: Collection[Term]) -> dict[Var, Column]:
        return {variable: column for variable, column in self.columns.items() if variable in keep or variable is ORIGIN}


class Distinct(NamedTuple):
    """The distinct rows of some columns, and each row's place among them."""

    columns: list[Column]
    places: Column
    size: int

    @classmethod
    def of(cls, columns: Sequence[Column], size: int) -> "Distinct":
        if not columns or size == 1:
            return cls(list(columns), np.zeros(size, np.int64), 1)
        distinct, places = group(columns)
        return cls(distinct, places, len(distinct[0]))

    def spread(self, results: Sequence[Chunk]) -> Iterator[Chunk]:
        """Give each original row the results of the distinct row that it is."""
        if len(self.places) == 1:
            yield from (piece for origins, columns in results for piece in _pieces(len(origins), columns))
        elif results:
            origins, columns = joined(results)
            index = JoinIndex([origins, *columns], (0,))
            for rows, found in index.pairs([self.places]):
                yield rows, [index.ordered(i + 1).take(found) for i in range(len(columns))]


class Join:
    """The join of a frame with the rows of a relation that fit a call's arguments."""

    def __init__(self, frame: Frame, relation: Relation, args: Row) -> None:
        symbols, blocks = relation.symbols, relation.columns()
        while has_compound(args):
            i = next(i for i, arg in enumerate(args) if has_compound([arg]))
            blocks = [fitting for block in blocks if (fitting := block.opened(i, key_of(args[i]))).size]
            args = (*args[:i], *args_of(args[i]), *args[i + 1 :])
        free = [(i, arg) for i, arg in enumerate(args) if type(arg) is Var]
        constants = tuple((i, symbols.code(arg)) for i, arg in enumerate(args) if type(arg) is not Var)
        repeats = tuple((i, args.index(arg)) for i, arg in free if args.index(arg) < i)
        self._blocks = [fitting for block in blocks if (fitting := block.where(constants, repeats)).size]
        self._positions = tuple(i for i, arg in free if arg in frame.columns)
        self._keys = [frame.column(args[i], symbols) for i in self._positions]
        self._args, self._size = args, frame.size

    def matched(self) -> Column:
        """For each of the frame's rows, whether it has a match."""
        mask = np.zeros(self._size, bool)
        for block in self._blocks:
            mask |= block.matches(self._positions, self._keys) if self._positions else True
        return mask

    def counts(self) -> Column:
        """For each of the frame's rows, the number of its matches."""
        counts = np.zeros(self._size, np.int64)
        for block in self._blocks:
            index = block.index(self._positions) if self._positions else None
            counts += index.counts.take(index.groups(self._keys)) if index else block.size
        return counts

    def chunks(self, wanted: Sequence[Var]) -> Iterator[Chunk]:
        """For each match, the frame's row and the values of the `wanted` variables."""
        places = [self._args.index(variable) for variable in wanted]
        for block in self._blocks:
            if self._size == 1:  # not worth an index
                tests = [block.columns[i] == key for i, key in zip(self._positions, self._keys)]
                block = block.select(np.logical_and.reduce(tests))
                yield from _pieces(block.size, [block.columns[i] for i in places])
            elif self._positions:
                index = block.index(self._positions)
                for rows, found in index.pairs(self._keys):
                    yield rows, [index.ordered(i).take(found) for i in places]
            else:
                for rows, found in expand(np.zeros(self._size, np.int64), np.full(self._size, block.size)):
                    yield rows, [block.columns[i].take(found) for i in places]


def joined(chunks: Sequence[Chunk], width: int = 0) -> Chunk:
    """Some chunks as one. If there are none, it has `width` columns of values."""
    parts = [(rows, *columns) for rows, columns in chunks] or [(np.empty(0, np.int64),) * (width + 1)]
    origins, *columns = map(np.concatenate, zip(*parts))
    return origins, columns


def _pieces(size: int, columns: Sequence[Column]) -> Iterator[Chunk]:
    """Columns of results that all come from a frame's only row, cut into chunks."""
    for start in range(0, size, CHUNK_ROWS):
        count = min(CHUNK_ROWS, size - start)
        yield np.zeros(count, np.int64), [column[start : start + count] for column in columns]
