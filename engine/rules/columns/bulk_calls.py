"""Many calls to one procedure at once: by deriving its predicate, by running its plans on columns, or one by one."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import numpy as np

from ....kb.columns.block import Block
from ....kb.columns.rowset import RowSet
from ....kb.columns.symbols import Column
from ....kb.errors import EvaluationError
from ....kb.memory import check_room
from ....kb.stack import recursive
from ....kb.terms import Row, variables
from ..analysis.literals import Call
from ..analysis.procedures import Pattern, Plan, Procedure
from ..forward.fixpoint import bytes_per_fact
from .columnar import Columnar
from .frames import Chunk

if TYPE_CHECKING:
    from ..solver import Solver

_MAX_DEPTH = 40  # of procedures within procedures, which here use the C stack
_FEW_ROWS = 64
_SCAN = 1000  # the work of a call that is more than some lookups
_JOINING_GAIN = 8


class BulkCalls:
    def __init__(self, solver: "Solver") -> None:
        self.columnar = Columnar(solver, self)
        self._solver = solver
        self._symbols = solver.store.codes.symbols
        self._batches: Counter[Procedure] = Counter()
        self._calls: Counter[Procedure] = Counter()
        self._depth = 0

    @contextmanager
    def deeper(self) -> Iterator[None]:
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def rows(self, procedure: Procedure, key: Row) -> list[Row]:
        """One call, answered in rows."""
        chunks = self.on_columns(procedure, [self._symbols.encode([term]) for term in key], 1)
        if not procedure.pattern.outputs:
            return [()] if chunks else []
        check_room(sum(len(origins) for origins, _ in chunks), 100 + 60 * len(procedure.pattern.outputs))
        return [row for _, columns in chunks for row in zip(*map(self._symbols.decode, columns))]

    @recursive
    def results(self, procedure: Procedure, inputs: list[Column], size: int) -> list[Chunk]:
        """The distinct results for each of some distinct inputs, by whichever way is cheapest."""
        solver, predicate = self._solver, procedure.predicate
        self._batches[procedure] += 1
        self._calls[procedure] += size
        if self._depth < _MAX_DEPTH and solver.worth_deriving(procedure, self._calls[procedure]):
            with self.deeper():
                (solver.derive if procedure.whole else solver.try_to_derive)(predicate.component)
        solver.planner.plans(procedure)
        if (chunks := self._by_joining(procedure, inputs, size)) is not None:
            return chunks
        repeated = self._batches[procedure] > (4 if size < _FEW_ROWS else 2000)  # routines remember their answers
        light = size * procedure.work < _FEW_ROWS * len(procedure.plans) or procedure.stops_early
        if predicate.relation is None and (predicate.cyclic or predicate.component.dynamic or repeated or light):
            return self._one_by_one(procedure, inputs, size)
        return self.on_columns(procedure, inputs, size)

    def _by_joining(self, procedure: Procedure, inputs: list[Column], size: int) -> list[Chunk] | None:
        """Where each call to a helper would scan much the same rows, find all its solutions once, and look them up."""
        predicate, (args, given, outputs), planner = procedure.predicate, procedure.pattern, self._solver.planner
        scans = predicate.helper and given and procedure.work > _SCAN
        if not scans or predicate.cyclic or predicate.component.dynamic:
            return None
        whole = planner.procedure(predicate, Pattern(args, (), given + outputs))
        if not whole.safe or whole.open_outputs:
            return None
        planner.plans(whole)
        if whole.streams or _JOINING_GAIN * whole.work > size * procedure.work:
            return None
        with suppress(EvaluationError):  # it may lie in rows that no call asks for
            index = Block(inputs, inputs[0], self._symbols).index(tuple(range(len(inputs))))
            return [
                (index.order.take(places), [column.take(rows) for column in columns[len(given) :]])
                for _, columns in self.on_columns(whole, [], 1)
                for rows, places in index.pairs(columns[: len(given)])
            ]
        return None

    @recursive
    def on_columns(self, procedure: Procedure, inputs: list[Column], size: int) -> list[Chunk]:
        """The same, for a procedure that does not recur."""
        if self._depth >= _MAX_DEPTH:
            return self._one_by_one(procedure, inputs, size)
        plans = self._solver.backward.plans(procedure)
        with self.deeper():
            chunks = (chunk for plan in plans for chunk in self.columnar.run(plan, inputs, size, with_origin=size > 1))
            if len(plans) == 1 and _is_injective(plans[0]):
                return list(_within_memory(chunks))
            if size == 1 and not procedure.pattern.outputs:
                return [(np.zeros(1, np.int64), [])] if next(chunks, None) else []
            found = RowSet(len(procedure.pattern.outputs) + (size > 1))
            for origins, columns in chunks:
                found.offer([origins, *columns] if size > 1 else columns)
                check_room(found.size, bytes_per_fact(len(columns)))
        columns = found.take()
        origins = columns.pop(0) if size > 1 else np.zeros(len(columns[0]), np.int64)
        return [(origins, columns)] if len(origins) else []

    def _one_by_one(self, procedure: Procedure, inputs: list[Column], size: int) -> list[Chunk]:
        routine = (self._solver.backward if self._depth < _MAX_DEPTH else self._solver.plain).routine(procedure)
        keys = zip(*map(self._symbols.decode, inputs)) if inputs else [()]
        with self.deeper():
            found = [dict.fromkeys(routine.call(key)) for key in keys]
        origins = np.repeat(np.arange(size), list(map(len, found)))
        columns = zip(*[row for rows in found for row in rows])
        return [(origins, [self._symbols.encode(column) for column in columns])] if len(origins) else []


def _within_memory(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    rows = 0
    for origins, columns in chunks:
        rows += len(origins)
        check_room(rows, bytes_per_fact(len(columns)))
        yield origins, columns


def _is_injective(plan: Plan) -> bool:
    """Whether different solutions of its body must give different outputs."""
    shown = set(variables(*plan.inputs, *plan.outputs))
    chosen = [step for step in plan.steps if isinstance(step.literal, Call) and set(step.binds) & set(step.live)]
    return not plan.rest and all(shown.issuperset(step.binds) for step in chosen)
