"""One table of a decision model, asked of the base a column at a time, and checked."""

from collections.abc import Sequence

import numpy as np

from ...kb.columns.symbols import Column
from ...kb.errors import KBError, did_you_mean
from ...kb.syntax.writer import write
from ...kb.terms import Key, Struct, Term, Var, is_ground, standard_order
from ..base import Base
from .decimals import Floats, Indexes
from .memory import allocate
from .model import Names
from .recipe import LARGEST_NUMBER


class Columns:
    """The rows of one predicate that start with some given arguments: columns of names, and then one of numbers."""

    def __init__(self, base: Base, key: Key, *given: Term) -> None:
        self._base, self._name, self._given = base, key[0], given
        self._symbols = base.store.codes.symbols
        outputs = [Var() for _ in range(key[1] - len(given))]
        query, inputs = base.prepare(Struct(key[0], (*given, *outputs)), outputs)
        self._columns = query.columns(inputs)
        self.values = self._numbers()

    def __len__(self) -> int:
        return len(self.values)

    def _numbers(self) -> Floats:
        codes = self._columns[-1]
        values: Floats = self._symbols.floats(codes)
        for row in np.flatnonzero(np.isnan(values)):
            value = self._symbols.term(int(codes[row]))
            if not isinstance(value, int):
                empty = " (an empty cell)" if value == "null" else ""
                raise self.error(f"`{write(value)}`{empty} is not a number", row)
            if abs(value) > LARGEST_NUMBER:
                raise self.error(f"a decision model takes numbers up to {LARGEST_NUMBER}", row)
            values[row] = value
        return values

    def _fact(self, row: int | np.intp) -> Term:
        return Struct(self._name, (*self._given, *(self._symbols.term(int(column[row])) for column in self._columns)))

    def error(self, problem: str, *rows: int | np.intp) -> KBError:
        facts = [self._fact(row) for row in rows]
        shown = " and ".join(f"`{write(fact)}`" for fact in facts)
        source = self._base.store.source_of(facts[-1]) if is_ground(facts[-1]) else None
        return KBError(f"{problem}, in {shown}", source)

    def terms(self, column: int) -> list[Term]:
        """The distinct names in a column."""
        codes = distinct(self._columns[column])
        terms = self._symbols.decode(codes)
        for code, term in zip(codes, terms):
            if not is_ground(term):
                row = np.argmax(self._columns[column] == code)
                raise self.error("a variable stands where a name should; bind it in a rule's body", row)
        return terms

    def places(self, column: int, names: Names) -> Indexes:
        """Where each row's name is among these."""
        if strangers := [term for term in self.terms(column) if term not in names.places]:
            stranger = min(strangers, key=standard_order)
            row = np.argmax(self._columns[column] == self._symbols.code(stranger))
            advice = did_you_mean(write(stranger), map(write, names))
            error = self.error(f"`{write(names.model)}` has no utilities for the {names.noun} `{write(stranger)}`", row)
            raise KBError(error.message + advice, error.source)
        return _positions(self._columns[column], self._symbols.encode(names))

    def grid(self, places: Sequence[Indexes], shape: tuple[int, ...]) -> Floats:
        """The numbers, laid out. A cell that no row fills is NaN."""
        grid: Floats = allocate(shape, np.float64, f"the table `{self._name}`")
        grid.fill(np.nan)
        cells, flat = np.ravel_multi_index(tuple(places), shape), grid.ravel()
        flat[cells] = self.values
        for row in np.flatnonzero(flat[cells] != self.values)[:1]:
            other = np.argmax((cells == cells[row]) & (self.values != self.values[row]))
            raise self.error("one cell has two values", row, other)
        return grid

    def vector(self, names: Names) -> Floats:
        return self.grid([self.places(0, names)], (len(names),))

    def check_probabilities(self) -> None:
        for row in np.flatnonzero((self.values < 0) | (self.values > 1))[:1]:
            raise self.error("a probability must be from 0 to 1", row)


def distinct(codes: Column) -> Column:
    ordered = np.sort(codes)  # many times quicker than `np.unique`
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def _positions(codes: Column, known: Column) -> Indexes:
    """The place of each code among the known ones: by table where they are close together, else by search."""
    low, width = int(known.min()), int(known.max()) - int(known.min()) + 1
    if width <= 4 * len(codes):
        table = np.empty(width, np.intp)
        table[known - low] = np.arange(len(known))
        return table.take(codes - low)
    order = known.argsort()
    return order[known[order].searchsorted(codes)]
