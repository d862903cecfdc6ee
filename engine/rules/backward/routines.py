"""A procedure as it runs: in the cheapest way that still ends on cycles and never repeats much work."""

import math
from collections import deque
from collections.abc import Callable, Collection
from types import MethodType
from typing import TYPE_CHECKING, Any

from ....kb.relation import Relation
from ....kb.stack import LEVELS, recursive
from ....kb.terms import Row, Term, Var
from ....kb.unify import substitute_row
from ..analysis.literals import Predicate
from ..analysis.procedures import Plan, Procedure
from ..compiler.codegen import Body, Style, compile_single
from ..growth import Growth
from .recursion import Recursion
from .tabling import Costly, Goal, join

if TYPE_CHECKING:
    from .chainer import Backward

_FIRST_ALLOWANCE = 50_000  # answers tabled before other ways are tried
_STEPS_PER_ANSWER = 8  # of growth.py, which on columns take about as long
_MANY_TABLES = 32
_FIRST_LEVELS = 6  # of a direct recursion, which fit in the frames that `recursive` allows for one call
_WIDE = 5_000  # a work list this long is better run on columns


class Routine:
    """`call` gives all the rows for some inputs. `join` is for recursive callers, who may have to wait for them."""

    def __init__(self, chainer: "Backward", predicate: Predicate, procedure: Procedure | None) -> None:
        self.predicate = predicate
        self.table: dict[Row, Collection[Row]] = {}
        self.pending: dict[Row, Goal] = {}
        self.tabling = chainer.tabling
        self.body: Body
        self.call: Callable[[Row], Collection[Row]] = self._first_call
        self.join: Callable[[Row, Goal, Any, Row], Collection[Row]] = self._first_join
        self._chainer = chainer
        self._procedure = procedure  # None when the inputs are the arguments themselves, variables and all
        self._linear: Recursion | None = None  # set if one call can be handed to the forward chainer
        self._allowance = self._granted = float(_FIRST_ALLOWANCE)

    def goal(self, key: Row) -> Term:
        if self._procedure is None:
            return self.predicate.goal(key)
        pattern = self._procedure.pattern
        values = dict(zip((*pattern.inputs, *pattern.outputs), (*key, *(Var() for _ in pattern.outputs))))
        return self.predicate.goal(substitute_row(pattern.args, values))

    @property
    def has_cheaper_way(self) -> bool:
        """Whether, once tabling has cost much, there is something else to try."""
        return self._linear is not None or len(self.table) + len(self.pending) > _MANY_TABLES

    def _first_call(self, key: Row) -> Collection[Row]:
        self._prepare()
        return self.call(key)

    def _first_join(self, key: Row, caller: Goal, later: Any, saved: Row) -> Collection[Row]:
        self._prepare()
        return self.join(key, caller, later, saved)

    def _prepare(self) -> None:
        chainer, procedure = self._chainer, self._procedure
        if procedure is None:
            self._use_tabling(chainer.interpreter.open_body(self.predicate))
            return
        plans = chainer.plans(procedure)
        recursion = Recursion(procedure, plans, chainer.solver.planner)
        style = Style(procedure, first_only=not procedure.pattern.outputs and not self.predicate.component.negative)
        if not recursion.exists:
            self._use_plain(procedure, plans, style._replace(procedure=None))
        elif recursion.is_structural:
            self._use_direct(recursion, style._replace(recursion="direct"))
        else:
            self._use_tabling(chainer.body(plans, style, lazily=self))
            closed = chainer.bulk and procedure.safe and not procedure.open_outputs
            self._linear = recursion if closed and (recursion.is_left or recursion.is_tail) else None
            if recursion.is_tail and chainer.tabling.cap is None:
                body = chainer.body(plans, style._replace(recursion="tail"))
                (self._use_search if recursion.records_choices else self._use_work_list)(body, style.first_only)
        if not recursion.is_leaf:
            self.call = recursive(self.call)

    def _use(self, call: Callable[[Row], Collection[Row]]) -> None:
        self.join = lambda key, caller, later, saved: self.call(key)
        self.call = call

    def _remember(self, key: Row, rows: Collection[Row]) -> Collection[Row]:
        if not self.table:
            self._chainer.solver.filled.append(self.table)
        self.table[key] = kept = tuple(rows)
        return kept

    def _use_plain(self, procedure: Procedure, plans: list[Plan], style: Style) -> None:
        chainer, table = self._chainer, self.table
        body = (chainer.solver.bulk_body(procedure) if chainer.bulk else None) or chainer.body(plans, style)

        def remembering(key: Row) -> Collection[Row]:
            rows = table.get(key)
            return self._remember(key, body(key, {}, None)) if rows is None else rows

        self._use(remembering if _is_worth_remembering(procedure, plans) else lambda key: body(key, {}, None))

    def _use_direct(self, recursion: Recursion, style: Style) -> None:
        levels = LEVELS if recursion.is_leaf else _FIRST_LEVELS
        if self._chainer.solver.profile is None and recursion.has_one_answer:
            single = compile_single(recursion.plans, self._chainer, recursion.procedure)
            self._use(lambda key: () if (row := single(levels, *key)) is None else (row,))
        else:
            body = self.body = self._chainer.body(recursion.plans, style)
            self._use(lambda key: body(key, [], levels))

    def _use_tabling(self, body: Body) -> None:
        self.body = body
        self.join = MethodType(join, self)
        self.call = self._tabled_call

    def _tabled_call(self, key: Row) -> Collection[Row]:
        """Table what the call needs; but each time that has cost much, see whether the forward chainer does better."""
        rows, tabling, component = self.table.get(key), self.tabling, self.predicate.component
        if rows is not None:
            return rows
        inside = bool(tabling.stack) and tabling.stack[-1].routine.predicate.component is component
        may_switch = not inside and (self._linear or (self._chainer.bulk and component.forward and self._procedure))
        while True:
            if not self.table:
                self._allowance = self._granted
            outer, tabling.allowance = tabling.allowance, self._allowance if may_switch else math.inf
            try:
                return tabling.complete(self, key)
            except Costly:
                pass
            finally:
                self._allowance, tabling.allowance = tabling.allowance, outer
            if self._linear and self._linear.is_left and len(self.table) <= _MANY_TABLES:
                return self._remember(key, self._linear.derive(self._chainer.solver, key))
            if component.forward and self._chainer.solver.derives_within(component, _STEPS_PER_ANSWER * self._granted):
                return self._first_call(key)
            self._allowance = self._granted = 8 * self._granted

    def _use_search(self, body: Body, first_only: bool) -> None:
        """A work list with nothing to remember, taken in turns so that one endless branch cannot hide an answer."""

        def call(key: Row) -> Collection[Row]:
            growth = Growth(self.predicate.component, self._chainer.solver.growth_limit)
            out: dict[Row, None] = {}
            keys = deque([key])
            while keys and not (first_only and out):
                waiting = max(len(keys) - 64, 0)
                for _ in range(len(keys) - waiting):
                    body(key := keys.popleft(), out, keys)
                growth.spend(len(keys) - waiting, key)
            return out

        self.call = call

    def _use_work_list(self, body: Body, first_only: bool) -> None:
        """When the recursion only passes answers through, walk the calls and keep one table, not one for each.

        That shares nothing between calls, so it gives way to tabling once it has begun to repeat itself.
        """
        solver = self._chainer.solver
        visited: set[Row] = set()
        walked = 0

        def call(key: Row) -> Collection[Row]:
            nonlocal walked
            if not visited:
                solver.filled.append(visited)
                walked = 0
            if key in self.table or walked > 3 * len(visited) + 100:
                return self._tabled_call(key)
            rows, seen = self._walk(body, key, first_only)
            visited.update(seen)
            walked += len(seen)
            return self._remember(key, rows)

        self.call = call

    def _walk(self, body: Body, start: Row, first_only: bool) -> tuple[Collection[Row], set[Row]]:
        """The answers, and the calls that were made for them."""
        solver, table = self._chainer.solver, self.table
        growth = Growth(self.predicate.component, solver.growth_limit)
        out: dict[Row, None] = {}
        seen, keys = set[Row](), [start]
        while keys and not (first_only and out):
            if len(keys) > _WIDE and self._linear and not self.predicate.component.growing:
                return self._linear.derive(solver, start), seen
            following: list[Row] = []
            for key in keys:
                if key not in seen:
                    seen.add(key)
                    if key in table:
                        out.update(dict.fromkeys(table[key]))
                    else:
                        body(key, out, following)
                    if not len(seen) & 31:
                        growth.spend(32, key)
            keys = following
        return out, seen


def _is_worth_remembering(procedure: Procedure, plans: list[Plan]) -> bool:
    """Not for a query, a few lookups, or work on lists, whose inputs cost more to hash than to use."""
    predicate = procedure.predicate
    if _works_on_terms(predicate) or predicate.is_query:
        return False
    reads = any(isinstance(step.access, Relation) for plan in plans for step in plan.steps)
    callees = [call.procedure.predicate for plan in plans for call in plan.invocations]
    return (reads and procedure.work > 8) or not all(map(_works_on_terms, callees))


def _works_on_terms(predicate: Predicate) -> bool:
    return predicate.cyclic and predicate.component.growing
