"""Many calls to one procedure at once: by deriving its predicate, by running its plans on columns, or one by one."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ....kb.columns.block import JoinIndex
from ....kb.columns.rowset import RowSet
from ....kb.columns.symbols import Column
from ....kb.errors import EvaluationError
from ....kb.memory import check_room
from ....kb.stack import recursive
from ....kb.terms import Row, variables
from ..analysis.literals import Call
from ..analysis.procedures import JoinPlan, Planned, Procedure
from ..backward.widening import can_widen
from ..evaluator import Evaluator
from ..forward.seminaive import bytes_per_fact
from .columnar import Columnar
from .frames import Chunk

if TYPE_CHECKING:
    from ..joins.lookups import Lookups

_MAX_DEPTH = 40  # of procedures within procedures on columns, whose generators use the C stack
_FEW_ROWS = 64  # with less work than this for each rule, compiled code is quicker
_SMALL_BATCHES = 4  # after so many batches of few calls in one query, routines do better, as they remember answers
_LARGE_BATCHES = 2000  # the same, for larger batches
_DERIVING_GAIN = 3  # deriving a relation whole takes about a third of the work of asking for each of its facts
_MIN_RECURSIVE_CALLS = 32  # fewer calls to a recursion are tabled one by one
_ROWS_PER_RECURSIVE_CALL = 200  # and so are fewer than one for this many rows of its largest relation
_SCAN = 1000  # the work of a call that is more than some lookups
_ROW_BYTES, _VALUE_BYTES = 100, 60  # about what a tuple in a list takes, and each value that is decoded for it
_JOINING_GAIN = 8  # estimates are rough, so finding all solutions must promise to be this much cheaper


class BulkCalls:
    def __init__(self, solver: Evaluator) -> None:
        self.run = Columnar(solver, self).run
        self._solver = solver
        self._symbols = solver.store.codes.symbols
        self._batches: Counter[Procedure] = Counter()
        self._calls: Counter[Procedure] = Counter()
        self._depth = 0

    @contextmanager
    def deeper(self) -> Iterator[None]:
        """Count one more procedure that is running within the others."""
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def rows(self, procedure: Procedure, key: Row) -> list[Row]:
        """The answers to one call, found on columns and given as rows."""
        if not self._depth:
            self._batches.clear()
        chunks = self.on_columns(procedure, [self._symbols.encode([term]) for term in key], 1)
        if not procedure.adornment.outputs:
            return [()] if chunks else []
        check_room(
            sum(len(origins) for origins, _ in chunks), _ROW_BYTES + _VALUE_BYTES * len(procedure.adornment.outputs)
        )
        return [row for _, columns in chunks for row in zip(*map(self._symbols.decode, columns))]

    @cached_property
    def lookups(self) -> "Lookups":
        from ..joins.lookups import Lookups

        return Lookups(self._solver, self.results)

    @recursive
    def results(self, procedure: Procedure, inputs: list[Column], size: int) -> list[Chunk]:
        """The distinct results for each of some distinct inputs, by whichever way is cheapest."""
        return list(_within_memory(self.stream(procedure, inputs, size)))

    def stream(self, procedure: Procedure, inputs: list[Column], size: int) -> Iterable[Chunk]:
        """The same results, where possible without holding them all at once."""
        solver, predicate = self._solver, procedure.predicate
        self._batches[procedure] += 1
        self._calls[procedure] += size
        if self._depth < _MAX_DEPTH and self._is_worth_deriving(procedure) and not _agree(procedure, inputs):
            with self.deeper():
                (solver.derive if procedure.whole else solver.try_to_derive)(predicate.component)
        planned = solver.planner.planned(procedure)
        if (chunks := self._by_joining(planned, inputs, size)) is not None:
            return chunks
        repeated = self._batches[procedure] > (_SMALL_BATCHES if size < _FEW_ROWS else _LARGE_BATCHES)
        light = size * planned.work < _FEW_ROWS * len(planned.plans) or (planned.stops_early and not _searches(planned))
        by_rows = predicate.cyclic or predicate.component.higher_order or repeated or light
        if by_rows and solver.database.relation(predicate) is None:
            return self._one_by_one(procedure, inputs, size)
        return self._streamed(procedure, inputs, size)

    def _is_worth_deriving(self, procedure: Procedure) -> bool:
        """Whether the calls so far have cost about as much as deriving all of the predicate would."""
        predicate, component, planner = procedure.predicate, procedure.predicate.component, self._solver.planner
        database, calls = self._solver.database, self._calls[procedure]
        if predicate.helper or database.relation(predicate) is not None or component in database.failed:
            return False
        if not component.bottom_up and not component.by_local_strata:
            return False
        if procedure.whole:
            return True
        whole = planner.planned(planner.whole(predicate))
        if component.recursive:
            ends = component.by_local_strata or not component.growing
            return ends and calls >= max(_MIN_RECURSIVE_CALLS, whole.largest / _ROWS_PER_RECURSIVE_CALL)
        return not whole.endless and _DERIVING_GAIN * calls * planner.planned(procedure).work >= whole.work

    def _by_joining(self, planned: Planned, inputs: list[Column], size: int) -> list[Chunk] | None:
        """Find all solutions once and look them up, where calls that cannot be derived would scan the same rows."""
        procedure, predicate = planned.procedure, planned.procedure.predicate
        scans = (predicate.helper or procedure.inexact) and planned.work > _SCAN
        if not scans or predicate.cyclic or predicate.component.higher_order:
            return None
        whole = self._solver.planner.without_inputs(procedure)
        if whole is None or _JOINING_GAIN * whole.work > size * planned.work:
            return None
        with suppress(EvaluationError):  # it may lie in rows that no call asks for
            index = JoinIndex(inputs, range(len(inputs)))
            return [
                (index.order.take(places), [column.take(rows) for column in columns[len(inputs) :]])
                for _, columns in self.on_columns(whole.procedure, [], 1)
                for rows, places in index.pairs(columns[: len(inputs)])
            ]
        return None

    @recursive
    def on_columns(self, procedure: Procedure, inputs: list[Column], size: int) -> list[Chunk]:
        """The distinct results for each of some distinct inputs, by running the plans, none of which may recur."""
        return list(_within_memory(self._streamed(procedure, inputs, size)))

    def _streamed(self, procedure: Procedure, inputs: list[Column], size: int) -> Iterable[Chunk]:
        if self._depth >= _MAX_DEPTH:
            return self._one_by_one(procedure, inputs, size)
        plans = self._solver.ready(procedure).plans
        with self.deeper():
            chunks = (chunk for plan in plans for chunk in self.run(plan, inputs, size, with_origin=size > 1))
            if len(plans) == 1 and _is_injective(plans[0]):
                return self._one_level_down(chunks)
            if size == 1 and not procedure.adornment.outputs:
                return [(np.zeros(1, np.int64), [])] if next(chunks, None) else []
            found = RowSet(len(procedure.adornment.outputs) + (size > 1))
            for origins, columns in chunks:
                found.offer([origins, *columns] if size > 1 else columns)
                check_room(found.size, bytes_per_fact(len(columns)))
        columns = found.take()
        origins = columns.pop(0) if size > 1 else np.zeros(len(columns[0]), np.int64)
        return [(origins, columns)] if len(origins) else []

    def _one_level_down(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        while True:
            with self.deeper():
                chunk = next(chunks, None)
            if chunk is None:
                return
            yield chunk

    def _one_by_one(self, procedure: Procedure, inputs: list[Column], size: int) -> list[Chunk]:
        routine = (self._solver.backward if self._depth < _MAX_DEPTH else self._solver.plain).routines[procedure]
        keys = zip(*map(self._symbols.decode, inputs)) if inputs else [()]
        with self.deeper():
            found = [dict.fromkeys(routine.call(key)) for key in keys]
        origins = np.repeat(np.arange(size), list(map(len, found)))
        columns = zip(*[row for rows in found for row in rows])
        return [(origins, [self._symbols.encode(column) for column in columns])] if len(origins) else []


def _agree(procedure: Procedure, inputs: list[Column]) -> bool:
    """Whether these calls to a recursion have an argument in common, so that its routine can answer them together."""
    if not procedure.predicate.cyclic or not can_widen(procedure) or len(inputs[0]) == 1:
        return False
    return not all(map(variables, procedure.adornment.args)) or any(column.min() == column.max() for column in inputs)


def _searches(planned: Planned) -> bool:
    """Whether a search leaves it so few solutions that stopping at the first would gain little."""
    return any(step.lookup and step.lookup.is_narrow for plan in planned.plans for step in plan.steps)


def _within_memory(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    rows = 0
    for origins, columns in chunks:
        rows += len(origins)
        check_room(rows, bytes_per_fact(len(columns)))
        yield origins, columns


def _is_injective(plan: JoinPlan) -> bool:
    """Whether different solutions of its body must give different outputs."""
    shown = set(variables(*plan.inputs, *plan.outputs))
    chosen = [step for step in plan.steps if isinstance(step.literal, Call) and set(step.binds) & set(step.live)]
    return not plan.rest and all(shown.issuperset(step.binds) for step in chosen)
