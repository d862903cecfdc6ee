"""Answers a step for many rows at once by the searches that `splitting.py` planned.

Each method gives None where the plain step must run: while that has cost less than solving the inner side would, and
wherever a value might raise an error, since only the plain step knows whether a guard covers it.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from math import lcm
from typing import NamedTuple, TypeVar

import numpy as np

from ....kb.columns.block import Block
from ....kb.columns.keys import distinct_rows, may_repeat
from ....kb.columns.symbols import Column
from ....kb.errors import EvaluationError
from ....kb.terms import Row, Term, Var, variables
from ....kb.unify import substitute_row
from ..analysis.literals import Aggregation, Call
from ..analysis.procedures import AdornmentMaker, Procedure, Step
from ..columns.aggregates import fold_columns
from ..columns.estimates import Declined
from ..columns.frames import ORIGIN, Chunk, Distinct, Frame, joined
from ..evaluator import Evaluator
from .folds import best_rows, ordering_values, sums, totals
from .keys import comparable, keys_of
from .search import InnerSide, LinkBound, Search
from .splitting import Lookup, Split

_Found = TypeVar("_Found")

_SORTING_COST = 8  # solving a side and sorting it costs about as much as this many plain passes over it
_BATCH_ROWS = 1 << 14  # outer rows whose pairs are held together, where repeated pairs must be dropped


class _Probe(NamedTuple):
    """The rows of an outer side, each with the ORIGIN that it came from, and the inner side to search for them."""

    split: Split
    side: InnerSide
    rows: Frame

    def origins(self, chosen: Column) -> Column:
        """The origins of the rows that a mask or some row numbers choose."""
        origins: Column = self.rows.columns[ORIGIN][chosen]
        return origins

    def is_barred(self, rows: Column, inner_rows: Column) -> Column:
        """For each outer row, whether the inner row beside it has a value that must differ, and does not."""
        barred = np.zeros(len(rows), bool)
        for inner, outer in self.split.differing:
            barred |= self.side.frame.columns[inner].take(inner_rows) == self.rows.columns[outer].take(rows)
        return barred


class Folded(NamedTuple):
    """For each row, whether an aggregate has a value and its code; but the plain step must answer `doubtful` rows."""

    present: Column
    codes: Column
    doubtful: Column


class Lookups:
    def __init__(self, solver: Evaluator, results: Callable[[Procedure, list[Column], int], list[Chunk]]) -> None:
        self._solver, self._results = solver, results
        self._symbols = solver.store.codes.symbols
        self._sides: dict[Split, tuple[Block, InnerSide] | None] = {}
        self._spent: Counter[Split] = Counter()  # the work of the plain step, since the facts last changed

    # On columns

    def candidates(self, step: Step, frame: Frame, wanted: Sequence[Var]) -> Iterator[Chunk] | None:
        """The solutions of a call for each row, without most of those that later goals would reject."""

        def find(probes: list[_Probe]) -> Iterator[Chunk]:
            free = list(step.binds)
            searches = [(probe, self._search(probe, with_nearest=True)) for probe in probes]
            if len(probes) == 1 and _gives_each_once(probes[0], free):
                return _pairs(*searches[0], wanted)
            return self._without_repeats(probes, frame.size, free, wanted)

        return self._attempt(step.lookup, frame, find)

    def holds(self, step: Step, frame: Frame) -> Column | None:
        """For each row, whether a call has a solution."""

        def find(probes: list[_Probe]) -> Column:
            mask = np.zeros(frame.size, bool)
            for probe in probes:
                searches = self._signed(probe)
                if any(search.doubtful.any() for _, search in searches):
                    raise Declined
                if probe.split.differing:
                    counts = np.sum([sign * search.totals() for sign, search in searches], axis=0)
                    mask[probe.origins(counts > 0)] = True
                else:
                    mask[probe.origins(searches[0][1].has_any())] = True
            return mask

        return self._attempt(step.lookup, frame, find)

    def aggregate(self, step: Step, literal: Aggregation, frame: Frame) -> Folded | None:
        """An aggregate for each row."""
        fold = self._extreme if literal.kind in ("min", "max") else self._total
        return self._attempt(step.lookup, frame, lambda probes: fold(literal, probes, frame.size))

    # For compiled code

    def rows(self, step: Step, key: Row, patterns: Sequence[Term | None]) -> list[Row] | None:
        """The same for one row: its aggregate, a row if the call holds, or the candidates as values for `patterns`."""
        frame = Frame(1, {variable: self._symbols.encode([term]) for variable, term in zip(step.lookup.inputs, key)})
        if isinstance(step.literal, Aggregation):
            folded = self.aggregate(step, step.literal, frame)
            if folded is None or folded.doubtful[0]:
                return None
            return list(zip(self._symbols.decode(folded.codes.compress(folded.present))))
        if step.lookup.folds:
            mask = self.holds(step, frame)
            return None if mask is None else [()] * int(mask[0])
        if (chunks := self.candidates(step, frame, list(step.binds))) is None:
            return None
        names, shape = (*step.lookup.inputs, *step.binds), [0 if each is None else each for each in patterns]
        found = [row for _, columns in chunks for row in zip(*map(self._symbols.decode, columns))]
        return [substitute_row(shape, dict(zip(names, key + row))) for row in found]

    # The two sides

    def _attempt(self, lookup: Lookup, frame: Frame, find: Callable[[list[_Probe]], _Found]) -> _Found | None:
        if not self._spent:
            self._solver.tables += [self._spent, self._sides]
        self._spent[lookup.splits[0]] += int(frame.size * lookup.work) + 1
        with suppress(Declined, EvaluationError):
            sides = [self._side(split, self._spent[lookup.splits[0]]) for split in lookup.splits]
            probes = [self._probe(split, side, frame) for split, side in zip(lookup.splits, sides)]
            return find([probe for probe in probes if probe.rows.size and probe.side.frame.size])
        return None

    def _procedure(self, split: Split, call: Call, bound: Sequence[Var]) -> tuple[Procedure, AdornmentMaker]:
        maker, planner = AdornmentMaker(bound, ()), self._solver.planner
        procedure = planner.procedure(call.predicate, maker.adornment(call.predicate, call.args))
        if not procedure.safe or procedure.open_outputs or (procedure.inexact and not split.is_inexact):
            raise Declined
        if planner.planned(procedure).wants:
            raise Declined
        return procedure, maker

    def _side(self, split: Split, spent: float) -> InnerSide:
        """The solutions of an inner side. A block holds them, so that their codes outlast the command."""
        if split not in self._sides:
            procedure, maker = self._procedure(split, split.inner, ())
            if spent < _SORTING_COST * self._solver.planner.planned(procedure).work or not maker.outputs:
                raise Declined
            self._sides[split] = None
            try:
                _, columns = joined(self._results(procedure, [], 1), len(maker.outputs))
            except BaseException as error:
                if not isinstance(error, EvaluationError):  # it was only cut short
                    self._sides.pop(split, None)
                raise
            self._sides[split] = self._held(split, Block(columns, columns[0], self._symbols))
        if (entry := self._sides[split]) is None:
            raise Declined
        block, side = entry
        if any(column is not own for column, own in zip(block.columns, side.frame.columns.values())):
            self._sides[split] = _, side = self._held(split, block)  # the symbols have been numbered again
        return side

    def _held(self, split: Split, block: Block) -> tuple[Block, InnerSide]:
        return block, InnerSide(Frame(block.size, dict(zip(split.inner.variables, block.columns))), self._symbols)

    def _probe(self, split: Split, side: InnerSide, frame: Frame) -> _Probe:
        rows = Frame(frame.size, {**frame.columns, ORIGIN: np.arange(frame.size)})
        if split.outer:
            procedure, maker = self._procedure(split, split.outer, list(frame.columns))
            distinct = Distinct.of([frame.column(term, self._symbols) for term in maker.inputs], frame.size)
            found = distinct.spread(self._results(procedure, distinct.columns, distinct.size))
            rows = rows.extended(joined(list(found), len(maker.outputs)), maker.outputs, rows.columns)
        return _Probe(split, side, rows)

    # Searching

    def _search(self, probe: _Probe, keys: Sequence[tuple[Var, Var]] = (), with_nearest: bool = False) -> Search:
        bounds = [LinkBound.of(link, probe.side, probe.rows) for link in probe.split.links]
        for index in range(len(probe.split.nearest) if with_nearest else 0):
            with suppress(Declined):
                bounds += self._nearest(probe, index)
        return Search(probe.side, probe.rows, [*probe.split.keys, *keys], bounds)

    def _nearest(self, probe: _Probe, index: int) -> list[LinkBound]:
        """The bound that the nearest solution of a negated goal sets, for each row; infinite if it has none."""
        split, link = probe.split.nearest[index]
        other = self._probe(split, self._side(split, np.inf), probe.rows)
        if not other.rows.size or not other.side.frame.size or split.differing:
            return []
        kind = "min" if link.direction < 0 else "max"
        search = _exact(self._search(other), single=True)
        rows, best = best_rows(search, kind, ordering_values(other.side, variables(link.outer[0][1])[0]), ())
        rows, best = rows[~search.doubtful[rows]], best[~search.doubtful[rows]]
        if not len(rows):
            return []
        bound = LinkBound.of(link, probe.side, other.side.frame.take(best, other.side.frame.columns))
        limits = np.full(probe.rows.size, -link.direction * np.inf)
        limits[other.origins(rows)] = bound.outer
        return [bound._replace(outer=limits)]

    def _signed(self, probe: _Probe) -> list[tuple[int, Search]]:
        """Searches whose ranges, added or taken away, have just the rows that fit."""
        if len(differing := probe.split.differing) > 1:
            raise Declined
        searches = [(1, self._search(probe)), *[(-1, self._search(probe, [pair])) for pair in differing]]
        return [(sign, _exact(search)) for sign, search in searches]

    def _without_repeats(
        self, probes: list[_Probe], size: int, free: list[Var], wanted: Sequence[Var]
    ) -> Iterator[Chunk]:
        """Candidates that several branches, or several solutions of one, may have in common."""
        searches = []
        for start in range(0, size, _BATCH_ROWS):
            searches.append(batch := list[tuple[_Probe, Search]]())
            for probe in probes:
                origins = probe.rows.columns[ORIGIN]
                rows = probe.rows.where((origins >= start) & (origins < start + _BATCH_ROWS), probe.rows.columns)
                if rows.size:
                    batch.append((part := probe._replace(rows=rows), self._search(part, with_nearest=True)))
        pairs = (joined([chunk for each in batch for chunk in _pairs(*each, free)], len(free)) for batch in searches)
        distinct = (distinct_rows([origins, *columns]) for origins, columns in pairs if len(origins))
        return ((columns[0], [columns[1 + free.index(variable)] for variable in wanted]) for columns in distinct)

    # Aggregates

    def _total(self, literal: Aggregation, probes: list[_Probe], size: int) -> Folded:
        counts, parts, doubtful = np.zeros(size, np.int64), [], np.zeros(size, bool)
        for probe in probes:
            if not _gives_each_once(probe, literal.call.variables):
                raise Declined
            origins = probe.rows.columns[ORIGIN]
            for sign, search in self._signed(probe):
                doubtful[origins] |= search.doubtful
                counts[origins] += sign * search.totals()
                for amount in variables(*literal.template):
                    tops, bottom = sums(search, amount)
                    parts.append((spread := np.zeros(size, tops.dtype), bottom))
                    spread[origins] = sign * tops
        if literal.kind == "count":
            return Folded(np.ones(size, bool), counts, doubtful)
        return Folded(*totals(literal.kind, parts, counts, self._symbols), doubtful)

    def _extreme(self, literal: Aggregation, probes: list[_Probe], size: int) -> Folded:
        template, chunks = [term for term in literal.template if type(term) is Var], []
        if len(template) < len(literal.template):
            raise Declined
        doubtful = np.zeros(size, bool)
        for probe in probes:
            search = _exact(self._search(probe), single=True)
            rows, best, values = _best(probe, search, literal.kind, template)
            doubtful[probe.origins(search.doubtful)] = True
            doubtful[probe.origins(rows.compress(probe.is_barred(rows, best)))] = True
            witnesses = [probe.side.frame.columns[variable].take(best) for variable in template[1:]]
            chunks.append((probe.origins(rows), [values, *witnesses]))
        return Folded(*fold_columns(literal.kind, chunks, size, self._symbols), doubtful)


def _best(probe: _Probe, search: Search, kind: str, template: list[Var]) -> tuple[Column, Column, Column]:
    """The outer rows that have a `min` or `max`, the inner row that gives each, and the code of its value."""
    side, measure, (value, *witness) = probe.side, probe.split.measure, template
    is_barred = probe.is_barred if probe.split.differing else None
    if measure is None:
        rows, best = best_rows(search, kind, ordering_values(side, value), witness, is_barred)
        return rows, best, side.frame.columns[value].take(best)
    keys = side.keys(measure.inner, measure.kind), keys_of(measure.outer, measure.kind, probe.rows, side.symbols)
    inner, outer, slack = comparable(*keys, measure.kind)
    if slack:
        raise Declined
    sign, scale = -measure.direction, lcm(*[each.scale or 1 for each in keys])
    rows, best = best_rows(search, "max" if (kind == "max") == (sign > 0) else "min", inner, witness, is_barred)
    gaps = np.rint(inner.take(best) * scale) - np.rint(outer.take(rows) * scale)
    return rows, best, side.symbols.encode_floats(sign * gaps / scale)


def _exact(search: Search, single: bool = False) -> Search:
    """The search, if it is exact for all but doubtful rows; with `single`, if its ranges alone are."""
    if not search.is_exact or (single and search.second):
        raise Declined
    return search


def _gives_each_once(probe: _Probe, shown: Sequence[Var]) -> bool:
    """Whether the inner rows that fit one origin all differ in the variables `shown`."""
    side, keys = probe.side, [inner for inner, _ in probe.split.keys]
    columns = [column for variable, column in side.frame.columns.items() if variable in shown or variable in keys]
    if probe.split.outer and may_repeat([probe.rows.columns[ORIGIN]]):
        return False
    if len(columns) == len(side.frame.columns):
        return True
    return bool(columns) and not side.built("repeats", lambda: may_repeat(columns))


def _pairs(probe: _Probe, search: Search, wanted: Sequence[Var]) -> Iterator[Chunk]:
    for rows, found in search.pairs():
        yield probe.origins(rows), [probe.side.frame.columns[each].take(found) for each in wanted]
