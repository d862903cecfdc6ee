"""A goal, prepared once to be asked many times with different inputs."""

import math
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ...kb.budget import Budget
from ...kb.relation import Relation
from ...kb.terms import Row
from ...kb.unify import numbered
from .analysis.literals import Predicate
from .analysis.ordering import MODES
from .analysis.procedures import Adornment, Planned, Procedure
from .analysis.program import QueryForm
from .backward.chainer import Backward
from .backward.strategy import fits_columns
from .compiler.codegen import Enough, Style, Until
from .errors import Paradox
from .growth import GrowthError
from .solver import Solver

if TYPE_CHECKING:
    from ...kb.columns.symbols import Column

# A recursion that may not end is cut short at a cap on its answers and its depth, which is raised until it is enough.
_FIRST_CAP = 16
_CAP_FACTOR = 4  # so that all the earlier runs together cost a third of the last
_QUICK_CAP = 1024  # for one proof of a yes-or-no question, before the whole recursion is tried
_LAST_CAP_SHARE = 16  # and after it has failed: a capped run costs about this much more for each step

_VAST = 1e6  # a query that would give more rows than this is not run to its end for the sake of a few
_MAX_JOIN_CHARGE = 10  # times the largest relation: joins are charged by their estimate, which can be far too high


class Query:
    """Its rows are the values of `outputs`, given ground values for `inputs`. Rows may hold numbered variables.

    Its work is charged to the budget that is given with a question, or else to its own, if it has one.
    """

    def __init__(self, solver: Solver, form: QueryForm, budget: Budget | None = None) -> None:
        self._solver, self.form, self._budget = solver, form, budget
        self.goal, self.inputs, self.outputs = form.goal, form.inputs, form.outputs
        self._procedure: Procedure | None = None

    @property
    def procedure(self) -> Procedure:
        """Its analysis under the present rules. It is another object once a rule that it rests on has changed."""
        program = self._solver.program
        if self._procedure is None or self._procedure.predicate not in program.users:
            predicate = program.query(self.form)
            inputs = tuple([numbered(2 * i) for i in range(len(self.inputs))])
            outputs = tuple([numbered(2 * i + 1) for i in range(len(self.outputs))])
            self._procedure = MODES.procedure(predicate, Adornment(inputs + outputs, inputs, outputs))
        return self._procedure

    @property
    def predicate(self) -> Predicate:
        return self.procedure.predicate

    def planned(self) -> Planned:
        """Its plans and estimates for the data as it is now."""
        return self._solver.planner.planned(self.procedure)

    @property
    def join_work(self) -> float:
        """The estimated work of its joins, which do not count their own as recursions do."""
        planned = self.planned()
        return min(planned.work, _MAX_JOIN_CHARGE * (1 + planned.largest))

    @property
    def is_vast(self) -> bool:
        """Whether it may have endless or very many answers, so that they are better taken a few at a time."""
        planned = self.planned()
        return planned.streams or planned.rows > _VAST

    # Keeping its answers

    @property
    def kept(self) -> Relation | None:
        """Its answers, if they have been derived."""
        return self._solver.database.relation(self.predicate)

    def keep(self) -> Relation | None:
        """Derive its answers, if that can be done, so that changes maintain them. It must have no inputs."""
        if self.predicate.component.bottom_up:
            self._solver.program.kept_queries.add(self.form.identity)
            with self._solver.controls.charging(self._budget):
                self._solver.try_to_derive(self.predicate.component)
        return self.kept

    def release(self) -> None:
        """Stop maintaining its answers."""
        self._solver.program.kept_queries.discard(self.form.identity)
        self._solver.discard([self.predicate])

    # Asking

    def rows(self, key: Row = (), budget: Budget | None = None) -> Collection[Row]:
        """Every answer for these values of the inputs."""
        if (budget := budget or self._budget) is None:
            return self._rows(key)
        with self._solver.controls.charging(budget):
            budget.spend(self.join_work)
            return self._rows(key)

    def _rows(self, key: Row) -> Collection[Row]:
        solver, procedure = self._solver, self.procedure
        if not self.inputs and (kept := solver.database.derived.get(procedure.predicate)) is not None:
            return kept.scan()
        # One proof settles a yes-or-no question, so look for one before, and after, a recursion that may not end.
        if not self.outputs and self._needs_whole_growth(procedure) and self._stream(key, 0, _QUICK_CAP)[0]:
            return [()]
        try:
            rows: Collection[Row] = solver.backward.routines[procedure].call(key)
            return rows
        except Paradox as error:
            return solver.past_undefined(procedure, key, error)
        except GrowthError:
            if self.outputs or not self._stream(key, 0, solver.controls.growth_limit // _LAST_CAP_SHARE)[0]:
                raise
            return [()]

    def _needs_whole_growth(self, procedure: Procedure) -> bool:
        if not procedure.predicate.component.unbounded:
            return False
        planned = self.planned()
        return planned.endless and any(component.growing for component in planned.wants)

    def some(self, key: Row, limit: int, budget: Budget | None = None) -> tuple[Collection[Row], bool]:
        """More than `limit` rows if there are, and whether those are all."""
        with self._solver.controls.charging(budget or self._budget), suppress(Paradox):
            planned = self.planned()
            if planned.streams:
                return self._stream(key, limit)
            if planned.rows > _VAST:
                planned = self._solver.ready(self.procedure)
            if planned.rows <= _VAST or self.predicate.component.higher_order:
                return self.rows(key, budget), True
            out: Until = Until(lambda _: len(out) > limit)
            with suppress(Enough):
                return self._solver.backward.body(planned, Style(self.procedure))(key, out, None), True
            return out, False
        return self.rows(key, budget), True  # which may not depend on the fact that is undefined

    def _stream(self, key: Row, limit: int, last_cap: float = math.inf) -> tuple[Collection[Row], bool]:
        """Run with recursions cut short, and less short each time, until there are enough rows."""
        cap = max(limit + 1, _FIRST_CAP)
        while True:
            chainer = Backward(self._solver, bulk=False, cap=cap)
            rows = chainer.routines[self.procedure].call(key)
            if not chainer.tabling.truncated or len(rows) > limit:
                return rows, not chainer.tabling.truncated
            self._solver.clear_tables()
            cap *= _CAP_FACTOR
            if cap > last_cap:
                return (), False

    def columns(self, key: Row = ()) -> "list[Column]":
        """The rows as columns of codes, without making a tuple of each. There must be outputs."""
        import numpy as np

        solver, symbols = self._solver, self._solver.store.codes.symbols
        parts: list[Any]
        if fits_columns(solver.ready(self.procedure)) and not self.predicate.component.higher_order:
            inputs = [symbols.encode([term]) for term in key]
            parts = [columns for _, columns in solver.bulk.on_columns(self.procedure, inputs, 1)]
        else:
            parts = [[symbols.encode(column) for column in zip(*rows)] for rows in [self.rows(key)] if rows]
        return [np.concatenate([np.empty(0, np.int64), *(part[i] for part in parts)]) for i in range(len(self.outputs))]

    def columns_for(self, inputs: "list[Column]", size: int) -> "tuple[Column, list[Column]]":
        """The rows for many distinct inputs at once, as columns of codes, and for each row the place of its input."""
        import numpy as np

        chunks = self._solver.bulk.results(self.procedure, inputs, size) if size else []
        parts = [[np.empty(0, np.int64)] * (1 + len(self.outputs)), *([places, *rest] for places, rest in chunks)]
        places, *columns = map(np.concatenate, zip(*parts))
        return places, columns
