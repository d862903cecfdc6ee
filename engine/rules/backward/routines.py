"""A routine answers the calls to one procedure in one snapshot. There is a kind for each strategy."""

import math
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ....kb.budget import Budget, OutOfWork
from ....kb.errors import EvaluationError
from ....kb.stack import LEVELS, recursive
from ....kb.terms import Row
from .. import fixpoints
from ..analysis.procedures import Planned
from ..compiler.codegen import Body, Style, compile_single, compiled
from ..evaluator import Fixpoint
from .magic import answers_by_magic_sets
from .recursion import Recursion
from .strategy import Strategy, column_work, is_worth_memoizing
from .tabling import CycleMet, Subgoal, TabledCalls
from .widening import Widening, can_widen

if TYPE_CHECKING:
    from .chainer import Backward

Answer = Callable[[Row], Collection[Row]]  # from a row of inputs to all the rows of outputs

_FIRST_ALLOWANCE = 50_000  # answers tabled before bottom-up evaluation is tried
_BOTTOM_UP_SPEED = 64  # facts derived on columns in the time that tabling takes for one answer
_ALLOWANCE_FACTOR = 8  # after a failed try; so all the tries together cost little more than the last
_MANY_TABLES = 32  # with fewer calls tabled, deriving the whole relation is unlikely to be quicker
_FIRST_LEVELS = 6  # of a direct recursion, which fit in the frames that `recursive` allows for one call
_WIDE = 5_000  # a work list this long is better run on columns
_BATCH = 32  # calls taken from a work list between charges to the budget
_REPEATS = 3  # a work list gives way to tabling once it has made each call this often,
_FEW_CALLS = 100  # and this many more


class Routine:
    """`call` gives all the rows for some inputs. `join` is for recursive callers, which tabling may suspend."""

    def __init__(self, answer: Answer, is_leaf: bool) -> None:
        self.call = answer if is_leaf else recursive(answer)
        self.table: dict[Row, Collection[Row]] = {}

    def join(self, key: Row, caller: Subgoal | None, later: Any, saved: Row) -> Collection[Row]:
        return self.call(key)


class JoinRoutine(Routine):
    """A procedure that does not recur: its rules run once for each call, or once for each distinct call."""

    def __init__(self, chainer: "Backward", recursion: Recursion, strategy: Strategy) -> None:
        planned, solver = recursion.planned, chainer.solver
        style = Style(first_only=_needs_one_answer(planned))
        body = _on_columns(chainer, planned, style) if strategy is Strategy.COLUMNS else chainer.body(planned, style)

        def memoized(key: Row) -> Collection[Row]:
            if (rows := self.table.get(key)) is None:
                rows = tuple(body(key, {}, None))
                if not self.table:
                    solver.tables.append(self.table)
                self.table[key] = rows
            return rows

        remembers = strategy is Strategy.MEMOIZED or (strategy is Strategy.COLUMNS and is_worth_memoizing(planned))
        super().__init__(memoized if remembers else lambda key: body(key, {}, None), recursion.is_leaf)


def _on_columns(chainer: "Backward", planned: Planned, style: Style) -> Body:
    solver, work = chainer.solver, column_work(planned)

    def body(key: Row, out: Any, goal: Any) -> Any:
        if solver.is_bulk(work):
            return solver.bulk.rows(planned.procedure, key)
        return chainer.body(planned, style)(key, out, goal)

    return body


class GroupedRoutine(JoinRoutine):
    """Runs its rules for each call until that has cost as much as listing all its answers, and then looks them up."""

    def __init__(self, chainer: "Backward", recursion: Recursion, strategy: Strategy) -> None:
        super().__init__(chainer, recursion, Strategy.MEMOIZED)
        planned, one_call = recursion.planned, self.call
        listing = chainer.solver.planner.without_inputs(planned.procedure)
        assert listing
        groups: dict[Row, list[Row]] = {}

        def call(key: Row) -> Collection[Row]:
            if len(self.table) == enough_calls and not groups and key not in self.table:
                with suppress(EvaluationError):  # the calls may never reach the facts that are at fault
                    found: dict[Row, list[Row]] = {key: []}
                    for row in chainer.routines[listing.procedure].call(()):
                        found.setdefault(row[: len(key)], []).append(row[len(key) :])
                    chainer.solver.tables.append(groups)
                    groups.update(found)
            return groups.get(key, ()) if groups else one_call(key)

        enough_calls = math.ceil(listing.work / planned.work)
        self.call = recursive(call)


class StructuralRoutine(Routine):
    """A recursion on a part of its input. It must end and cannot meet a call twice, so it is a plain Python call."""

    def __init__(self, chainer: "Backward", recursion: Recursion, strategy: Strategy) -> None:
        planned, levels = recursion.planned, LEVELS if recursion.is_leaf else _FIRST_LEVELS
        if chainer.solver.profile is None and recursion.has_one_answer:
            single = chainer.link(compiled(planned, "single", lambda: compile_single(planned.plans, planned.procedure)))
            super().__init__(lambda key: () if (row := single(levels, *key)) is None else (row,), recursion.is_leaf)
        else:
            body = self.body = chainer.body(planned, Style(planned.procedure, "direct", _needs_one_answer(planned)))
            super().__init__(lambda key: body(key, [], levels), recursion.is_leaf)


class TabledRoutine(TabledCalls):
    """SLG resolution, which always works. Each time that it has cost much, bottom-up evaluation is given a try."""

    def __init__(self, chainer: "Backward", recursion: Recursion, strategy: Strategy) -> None:
        planned, procedure = recursion.planned, recursion.procedure
        self._chainer, self._recursion = chainer, recursion
        self._style = Style(procedure, first_only=_needs_one_answer(planned))
        super().__init__(chainer.tabling, procedure.predicate, procedure.args, self._first_run)
        closed = chainer.bulk and procedure.safe and not procedure.open_outputs
        self._is_linear = closed and (recursion.is_left or recursion.is_tail)
        self._granted = self._allowance = float(_FIRST_ALLOWANCE)
        self._derived: Routine | None = None  # reads the whole relation, once that has been derived
        self._widening = Widening(procedure, chainer.solver, chainer) if closed and can_widen(procedure) else None

    def _first_run(self, key: Row, out: Any, goal: Any) -> Any:
        """The body is compiled only now, as a work list seldom needs it."""
        self.body = self._chainer.body(self._recursion.planned, self._style)
        return self.body(key, out, goal)

    @property
    def has_cheaper_way(self) -> bool:
        return self._is_linear or len(self.table) + len(self.pending) > _MANY_TABLES

    @recursive
    def call(self, key: Row) -> Collection[Row]:
        if self._derived is not None:
            return self._derived.call(key)
        rows = self.table.get(key)
        if rows is None:
            rows = self._from_wider_call(key, len(self.table))
        while rows is None:
            rows = self._within_allowance(key)
            if rows is None:
                rows = self._bottom_up(key)
        return rows

    def _from_wider_call(self, key: Row, calls_so_far: int) -> Collection[Row] | None:
        return self._widening.answers(key, calls_so_far) if self._widening and not self.tabling.stack else None

    def _within_allowance(self, key: Row) -> Collection[Row] | None:
        """The answers by tabling; or None, if this and the calls before it have used up the allowance."""
        stack, component = self.tabling.stack, self.predicate.component
        inside = bool(stack) and stack[-1].calls.predicate.component is component
        may_switch = not inside and (self._is_linear or (self._chainer.bulk and component.bottom_up))
        if not self.table:
            self._allowance = self._granted
        allowance = Budget(self._allowance if may_switch else math.inf, within=self._chainer.solver.controls.budget)
        try:
            return self.tabling.complete(self, key, allowance)
        except OutOfWork as error:
            if error.budget is not allowance:
                raise
            return None
        finally:
            self._allowance -= allowance.spent

    def _bottom_up(self, key: Row) -> Collection[Row] | None:
        """The answers by magic sets or from the whole relation; or None, and then tabling has a larger allowance."""
        chainer, component = self._chainer, self.predicate.component
        if self._is_linear and self._recursion.is_left and len(self.table) <= _MANY_TABLES:
            return self.remember(key, self._by_magic_sets(key))
        if component.bottom_up and chainer.solver.try_to_derive(component, _BOTTOM_UP_SPEED * self._granted):
            derived: Routine = chainer.routine(self._recursion.procedure)
            self._derived = chainer.routines[self._recursion.procedure] = derived
            return derived.call(key)
        self._allowance = self._granted = _ALLOWANCE_FACTOR * self._granted
        return None

    def _by_magic_sets(self, key: Row) -> Collection[Row]:
        self._chainer.solver.note(self._recursion.procedure, Strategy.MAGIC_SETS.value)
        return answers_by_magic_sets(self._chainer.solver, self._recursion, key)


class UnstratifiedRoutine(TabledRoutine):
    """A recursion through negation or aggregates is tabled until one of its goals turns out to depend on itself."""

    def _fixpoint(self) -> Fixpoint | None:
        return None if self.predicate.helper else self._chainer.fixpoints.get(self.predicate.component)

    @recursive
    def call(self, key: Row) -> Collection[Row]:
        chainer, component, watched = self._chainer, self.predicate.component, self.tabling.watched
        if component not in watched and component not in chainer.fixpoints:
            try:
                watched.add(component)
                return super().call(key)
            except CycleMet as met:
                if met.component is not component:
                    raise
                chainer.solver.tables.append(chainer.fixpoints)
                chainer.fixpoints[component] = fixpoints.past_cycles(chainer.solver, chainer.bulk, component, met.error)
            finally:
                watched.discard(component)
        if (fixpoint := self._fixpoint()) is None:
            return super().call(key)
        is_well_founded = isinstance(fixpoint, fixpoints.WellFounded)
        chainer.solver.note(
            self._recursion.procedure, (Strategy.WELL_FOUNDED if is_well_founded else Strategy.LEAST_FIXPOINT).value
        )
        return fixpoint.answers(self._recursion.procedure, key)

    def join(self, key: Row, caller: Subgoal | None, later: Any, saved: Row) -> Collection[Row]:
        return super().join(key, caller, later, saved) if self._fixpoint() is None else self.call(key)


def _tabled(chainer: "Backward", recursion: Recursion, strategy: Strategy) -> TabledRoutine:
    kind = TabledRoutine if recursion.procedure.predicate.component.stratified else UnstratifiedRoutine
    return kind(chainer, recursion, strategy)


def _best_first(chainer: "Backward", recursion: Recursion, strategy: Strategy) -> Routine:
    return Routine(fixpoints.BestAnswers(chainer.solver, chainer.bulk, recursion.procedure), is_leaf=False)


class SearchRoutine(TabledRoutine):
    """A tail recursion that never meets a call twice. Calls take turns, so one endless branch cannot hide an answer."""

    @recursive
    def call(self, key: Row) -> Collection[Row]:
        body = self._chainer.body(self._recursion.planned, self._style._replace(recursion="tail"))
        growth = self._chainer.solver.growth(self.predicate.component)
        out: dict[Row, None] = {}
        keys = deque([key])
        while keys and not (self._style.first_only and out):
            waiting = max(len(keys) - 2 * _BATCH, 0)
            for _ in range(len(keys) - waiting):
                body(key := keys.popleft(), out, keys)
            growth.charge(0, len(keys) - waiting, key)
        return out


class WorkListRoutine(TabledRoutine):
    """A tail recursion only passes answers through, so it walks its calls and keeps one table, not one for each.

    That shares nothing between calls, so it gives way to tabling once it has begun to repeat itself.
    """

    def __init__(self, chainer: "Backward", recursion: Recursion, strategy: Strategy) -> None:
        super().__init__(chainer, recursion, strategy)
        self._step = chainer.body(recursion.planned, self._style._replace(recursion="tail"))
        self._visited: set[Row] = set()  # by all the walks since the tables were last emptied
        self._walked = 0

    @recursive
    def call(self, key: Row) -> Collection[Row]:
        if not self._visited:
            self.tabling.tables.append(self._visited)
            self._walked = 0
        if key in self.table or self._walked > _REPEATS * len(self._visited) + _FEW_CALLS:
            return super().call(key)
        if (rows := self._from_wider_call(key, self._walked)) is not None:
            return rows
        seen: set[Row] = set()
        rows = self._walk(key, seen)
        self._visited.update(seen)
        self._walked += len(seen)
        return self.remember(key, rows)

    def _walk(self, start: Row, seen: set[Row]) -> Collection[Row]:
        """The answers to a call. `seen` collects the calls that were made for them."""
        table, step, component = self.table, self._step, self.predicate.component
        growth = self._chainer.solver.growth(component)
        out: dict[Row, None] = {}
        keys = [start]
        while keys and not (self._style.first_only and out):
            if len(keys) > _WIDE and self._is_linear and not component.growing:
                return self._by_magic_sets(start)
            following: list[Row] = []
            for key in keys:
                if key not in seen:
                    seen.add(key)
                    if key in table:
                        out.update(dict.fromkeys(table[key]))
                    else:
                        step(key, out, following)
                    if not len(seen) % _BATCH:
                        growth.charge(0, _BATCH, key)
            keys = following
        return out


def _needs_one_answer(planned: Planned) -> bool:
    """Whether it is a test. One that recurs through negation must still run to its end, to find any paradox."""
    return not planned.procedure.adornment.outputs and planned.procedure.predicate.component.stratified


ROUTINES: dict[Strategy, Callable[["Backward", Recursion, Strategy], Any]] = {
    Strategy.JOINS: JoinRoutine,
    Strategy.MEMOIZED: JoinRoutine,
    Strategy.COLUMNS: JoinRoutine,
    Strategy.GROUPED: GroupedRoutine,
    Strategy.STRUCTURAL: StructuralRoutine,
    Strategy.SEARCH: SearchRoutine,
    Strategy.WORK_LIST: WorkListRoutine,
    Strategy.TABLED: _tabled,
    Strategy.BEST_FIRST: _best_first,
}
