"""One of two versions of a base: what it answers, and the rules and facts that it has and the other lacks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple, TypeAlias

import numpy as np

from ....kb.clauses import Clause
from ....kb.columns.block import Block
from ....kb.columns.keys import HashTable
from ....kb.columns.symbols import FIRST_SYMBOL, Column
from ....kb.errors import EvaluationError, KBError
from ....kb.goals import Goal
from ....kb.terms import Key, Row, Term, Var, is_ground, variables
from ....kb.unify import substitute
from ...core.snapshot import Snapshot
from ..goals import written_rules

Values: TypeAlias = Mapping[Var, Column]


class Batch(NamedTuple):
    """Rows of values for some variables, as one side's codes, each with a number that says what it belongs to."""

    owners: Column
    values: Values

    def take(self, places: Column) -> "Batch":
        return Batch(self.owners.take(places), {name: column.take(places) for name, column in self.values.items()})

    def only(self, wanted: Sequence[Var]) -> "Batch":
        return Batch(self.owners, {name: self.values[name] for name in wanted if name in self.values})


def padded(columns: Sequence[Column], size: int) -> list[Column]:
    """The columns, or one of zeros if there are none, so that rows without values can be told equal too."""
    return list(columns) or [np.zeros(size, np.int64)]


def places_in(rows: Sequence[Column], among: Sequence[Column]) -> Column:
    """For each row, its place among some distinct rows, or -1."""
    table = HashTable(len(among))
    table.add(among)
    places = table.find(rows)
    return np.where(places < table.size, places, -1)


@contextmanager
def in_version(name: str) -> Iterator[None]:
    """Make an error say which version it arose in, since both may have the rule that it names."""
    try:
        yield
    except KBError as error:
        error.message = f"in the {name} version, {error.message}"
        raise


class VersionSide:
    """The `old` or the `new` version, with the goal as it reads there, where a named column may have another place."""

    other: "VersionSide"

    def __init__(self, base: Snapshot, name: str, goal: Term) -> None:
        self.goal = goal
        self.base, self.name, self.symbols = base, name, base.store.codes.symbols
        self._imported: Column = np.zeros(1, np.int64)  # own codes for the other's symbols, after one that is unused
        self._own_facts: dict[Key, Block | None] = {}
        self._own_rules: dict[Key, list[Clause]] = {}
        self._reaching: dict[Term, bool] = {}

    # Codes

    def imported(self, column: Column) -> Column:
        """A column of the other side's codes, translated into this side's codes for the same values."""
        if self.symbols is self.other.symbols or not len(column) or column.max() < FIRST_SYMBOL:
            return column
        if more := self.other.symbols.terms[len(self._imported) - 1 :]:
            self._imported = np.append(self._imported, self.symbols.encode(more))
        return np.where(column < FIRST_SYMBOL, column, self._imported.take(column - (FIRST_SYMBOL - 1), mode="clip"))

    def borrowed(self, batch: Batch) -> Batch:
        """A batch of the other side's, with its values translated into this side's codes."""
        return Batch(batch.owners, {name: self.imported(column) for name, column in batch.values.items()})

    def column(self, term: Term, batch: Batch) -> Column:
        """The value of a term in each row."""
        if type(term) is Var:
            return batch.values[term]
        if is_ground(term):
            return np.full(len(batch.owners), self.symbols.code(term))
        names = variables(term)
        rows = zip(*[self.symbols.decode(batch.values[name]) for name in names])
        return self.symbols.encode([substitute(term, dict(zip(names, row))) for row in rows])

    # Asking

    def solutions(self, goal: Term, batch: Batch, outputs: Sequence[Var]) -> Batch:
        """A batch with a row for each solution of a goal, for each of the given rows, which must be distinct.

        A row for which the goal raises an error has no solutions.
        """
        query, inputs = self.base.query(goal, list(batch.values), outputs), list(batch.values.values())
        try:
            places, columns = query.columns_for(inputs, len(batch.owners))
        except EvaluationError:
            found: list[Row] = []
            for place, key in enumerate(zip(*map(self.symbols.decode, inputs)) if inputs else [()]):
                with suppress(EvaluationError):
                    found += [(place, *row) for row in query.rows(key)]
            places, *columns = [self.symbols.encode([row[i] for row in found]) for i in range(1 + len(outputs))]
        owners, values = batch.take(places)
        return Batch(owners, {**values, **dict(zip(outputs, columns))})

    def unmatched(self, goal: Term, batch: Batch) -> Batch:
        """Those of some distinct rows for which a goal does not hold on the other side."""
        is_unmatched = np.ones(len(batch.owners), bool)
        numbered = self.other.borrowed(Batch(np.arange(len(is_unmatched)), batch.values))
        is_unmatched[self.other.solutions(goal, numbered, ()).owners] = False
        return batch.take(np.flatnonzero(is_unmatched))

    # Differences

    def own_rules(self, key: Key) -> list[Clause]:
        """The rules of a predicate that the other side lacks."""
        if key not in self._own_rules:
            theirs = {rule.identity for rule in written_rules(self.other.base, key)}
            self._own_rules[key] = [rule for rule in written_rules(self.base, key) if rule.identity not in theirs]
        return self._own_rules[key]

    def own_facts(self, key: Key) -> Block | None:
        """The stored facts of a predicate that the other side lacks, if there are any."""
        if key not in self._own_facts:
            ours, theirs = (side.base.store.relations.get(key) for side in (self, self.other))
            block = Block.joined(ours.columns()) if ours and ours is not theirs else None
            if block and theirs:
                for other in theirs.columns():
                    block = self._without(block, other)
            self._own_facts[key] = block if block and block.size else None
        return self._own_facts[key]

    def _without(self, own: Block, other: Block) -> Block:
        """The rows of one of this side's blocks that are not in one of the other side's."""
        rows, among = padded(own.columns, own.size), padded(list(map(self.imported, other.columns)), other.size)
        is_same = all(map(np.array_equal, rows, among))  # as when both sides load one file
        return own.select(np.zeros(own.size, bool) if is_same else places_in(rows, among) < 0)

    def may_differ(self, goal: Goal) -> bool:
        """Whether a goal rests on a predicate whose rules or facts are not the same on both sides."""
        if goal.term not in self._reaching:
            keys = self.base.program.dependencies(goal.term)
            differing = (side.own_rules(key) or side.own_facts(key) for key in keys for side in (self, self.other))
            self._reaching[goal.term] = any(differing)
        return self._reaching[goal.term]
