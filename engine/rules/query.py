"""A goal, prepared once to be asked many times with different inputs."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ...kb.errors import Source
from ...kb.relation import Relation
from ...kb.terms import Row, Term, Var
from ...kb.unify import numbered
from .analysis.literals import Predicate
from .analysis.procedures import Pattern, Procedure
from .backward.chainer import Backward
from .backward.routines import Routine
from .compiler.codegen import Enough, Style, Until
from .growth import GrowthError
from .solver import Solver

if TYPE_CHECKING:
    from ...kb.columns.symbols import Column

_FIRST_CAP = 16
_QUICK_CAP = 1024
_STOP_EARLY = 1e6  # a query that would give more rows than this is not run to its end for the sake of a few


class Query:
    """Its rows are the values of `outputs`, given ground values for `inputs`. Rows may hold numbered variables."""

    def __init__(
        self, solver: Solver, goal: Term, inputs: Sequence[Var], outputs: Sequence[Var], source: Source | None
    ) -> None:
        self.solver, self.goal, self.source = solver, goal, source
        self.inputs, self.outputs = tuple(inputs), tuple(outputs)
        self._procedure: Procedure | None = None
        self._chainer: Backward | None = None
        self._routine: Routine

    @property
    def procedure(self) -> Procedure:
        if self._procedure is None or self._procedure.predicate.forgotten:
            predicate = self.solver.program.anonymous(self.inputs, self.outputs, self.goal, self.source)
            inputs = tuple(numbered(2 * i) for i in range(len(self.inputs)))
            outputs = tuple(numbered(2 * i + 1) for i in range(len(self.outputs)))
            self._procedure = self.solver.planner.procedure(predicate, Pattern(inputs + outputs, inputs, outputs))
        return self._procedure

    def planned(self) -> Procedure:
        """Its procedure, with estimates for the data as it is now."""
        self.solver.planner.plans(procedure := self.procedure)
        return procedure

    @property
    def predicate(self) -> Predicate:
        return self.procedure.predicate

    def release(self) -> None:
        if self._procedure is not None:
            self.solver.program.forget([self._procedure.predicate])

    def keep(self) -> Relation | None:
        """Derive its answers, if that can be done, so that changes maintain them. It must have no inputs."""
        component = self.predicate.component
        if component.forward:
            self.solver.try_to_derive(component)
        return self.predicate.relation

    def rows(self, key: Row = ()) -> Collection[Row]:
        if not self.inputs and (kept := self.predicate.relation) is not None:
            return kept.scan()
        if self._chainer is not self.solver.backward or self._routine.predicate.forgotten:
            self._routine = self.solver.backward.routine(self.procedure)
            self._chainer = self.solver.backward
        # One proof settles a yes-or-no question, so look for one before, and after, a recursion that may not end.
        if not self.outputs and self._needs_whole_growth() and self._stream(key, 0, _QUICK_CAP)[0]:
            return [()]
        try:
            return self._routine.call(key)
        except GrowthError:
            if self.outputs or not self._stream(key, 0, self.solver.growth_limit // 16)[0]:
                raise
            return [()]

    def _needs_whole_growth(self) -> bool:
        procedure = self.planned()
        return procedure.endless and any(component.growing for component in procedure.wants)

    @property
    def is_vast(self) -> bool:
        """Whether it may have endless or very many answers, so that they are better taken a few at a time."""
        procedure = self.planned()
        return procedure.streams or procedure.rows > _STOP_EARLY

    def some(self, key: Row, limit: int) -> tuple[Collection[Row], bool]:
        """More than `limit` rows if there are, and whether those are all."""
        procedure = self.planned()
        if procedure.streams:
            return self._stream(key, limit)
        if procedure.rows > _STOP_EARLY:
            plans = self.solver.backward.plans(procedure)
            if procedure.rows > _STOP_EARLY and not procedure.predicate.component.dynamic:
                out: Until = Until(lambda _: len(out) > limit)
                with suppress(Enough):
                    return self.solver.backward.body(plans, Style(procedure))(key, out, None), True
                return out, False
        return self.rows(key), True

    def _stream(self, key: Row, limit: int, last_cap: float = math.inf) -> tuple[Collection[Row], bool]:
        """Run with recursions cut short, and less short each time, until there are enough rows."""
        cap = max(limit + 1, _FIRST_CAP)
        while True:
            chainer = Backward(self.solver, bulk=False, cap=cap)
            rows = chainer.routine(self.procedure).call(key)
            if not chainer.tabling.truncated or len(rows) > limit:
                return rows, not chainer.tabling.truncated
            self.solver.clear_tables()
            cap *= 4
            if cap > last_cap:
                return (), False

    def columns(self, key: Row = ()) -> "list[Column]":
        """The rows as columns of codes, without making a tuple of each. There must be outputs."""
        import numpy as np

        symbols, procedure = self.solver.store.codes.symbols, self.procedure
        self.solver.backward.plans(procedure)
        parts: list[Any]
        if self.solver.bulk_body(procedure) and not procedure.predicate.component.dynamic:
            inputs = [symbols.encode([term]) for term in key]
            parts = [columns for _, columns in self.solver.bulk.on_columns(procedure, inputs, 1)]
        else:
            parts = [[symbols.encode(column) for column in zip(*rows)] for rows in [self.rows(key)] if rows]
        return [np.concatenate([np.empty(0, np.int64), *(part[i] for part in parts)]) for i in range(len(self.outputs))]
