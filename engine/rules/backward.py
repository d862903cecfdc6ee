"""The backward chainer: each procedure becomes a routine, compiled when it is first called."""

import math
from collections.abc import Callable, Collection, Iterable
from itertools import combinations, islice
from types import MethodType
from typing import TYPE_CHECKING, Any

from ...kb.errors import EvaluationError, KBError
from ...kb.terms import Row, Struct, Term, Var
from ...kb.unify import apart, substitute_row, unify_rows
from .builtins import Mode
from .codegen import Answers, Body, Style, compile_body, compile_single
from .growth import Growth
from .interpreter import Interpreter
from .literals import Call, Literal, Predicate, may_cycle
from .ordering import descends
from .procedures import Invocation, Plan, Procedure
from .tabling import Costly, Goal, Tabling, join

if TYPE_CHECKING:
    from .solver import Solver

_MANY_PLANS = 8
_FIRST_ALLOWANCE = 100_000
_STEPS_PER_ANSWER = 4  # of growth.py, which take about as long


class Routine:
    """`call` gives all the rows for some inputs. `join` is for recursive callers, who may have to wait for them."""

    def __init__(self, chainer: "Backward", predicate: Predicate, procedure: Procedure | None) -> None:
        self.predicate = predicate
        self.table: dict[Row, Collection[Row]] = {}
        self.pending: dict[Row, Goal] = {}
        self.tabling = chainer.tabling
        self._chainer = chainer
        self._allowance = self._granted = float(_FIRST_ALLOWANCE)
        self._procedure = procedure  # None when the inputs are the arguments themselves, variables and all
        self.body: Body
        self.call: Callable[[Row], Collection[Row]] = self._first_call
        self.join: Callable[[Row, Goal, Any, Row], Collection[Row]] = self._first_join

    def goal(self, key: Row) -> Term:
        if self._procedure is None:
            return self.predicate.goal(key)
        pattern = self._procedure.pattern
        values: dict[Var, Term] = {
            **{variable: Var() for variable in pattern.outputs},
            **dict(zip(pattern.inputs, key)),
        }
        return self.predicate.goal(substitute_row(pattern.args, values))

    def _first_call(self, key: Row) -> Collection[Row]:
        self._prepare()
        return self.call(key)

    def _first_join(self, key: Row, caller: Goal, later: Any, saved: Row) -> Collection[Row]:
        self._prepare()
        return self.join(key, caller, later, saved)

    def _prepare(self) -> None:
        """Pick the cheapest way to run that still ends on cycles and never repeats much work."""
        chainer, procedure = self._chainer, self._procedure
        if procedure is None:
            self.body = chainer.interpreter.open_body(self.predicate)
            self._use_tabling()
            return
        plans = chainer.plans(procedure)
        recursive = [
            (plan, call) for plan in plans for call in plan.invocations if chainer.suspends(procedure, call.procedure)
        ]
        interpreted = any(plan.rest for plan in plans) and (self.predicate.cyclic or self.predicate.component.dynamic)
        first_only = not procedure.pattern.outputs and not self.predicate.component.negative
        if not recursive and not interpreted:
            self._use_plain(procedure, plans, Style(procedure, first_only=first_only))
        elif not interpreted and _is_structural(procedure, recursive):
            self._use_direct(procedure, plans, first_only)
        else:
            self.body = chainer.body(plans, Style(procedure, first_only=first_only), lazily=self)
            self._use_tabling()
            if (
                not interpreted
                and chainer.tabling.cap is None
                and all(_is_tail(procedure, *site) for site in recursive)
            ):
                self._use_work_list(chainer.body(plans, Style(procedure, "tail", first_only)), first_only)

    def _use(self, call: Callable[[Row], Collection[Row]]) -> None:
        self.join = lambda key, caller, later, saved: self.call(key)
        self.call = call

    def _use_direct(self, procedure: Procedure, plans: list[Plan], first_only: bool) -> None:
        if self._chainer.solver.profile is None and _has_one_answer(procedure, plans):
            single = compile_single(plans, self._chainer, procedure)
            self._use(lambda key: () if (row := single(*key)) is None else (row,))
        else:
            body = self.body = self._chainer.body(plans, Style(procedure, "direct", first_only))
            self._use(lambda key: body(key, [], None))

    def _use_plain(self, procedure: Procedure, plans: list[Plan], style: Style) -> None:
        chainer, table, filled = self._chainer, self.table, self._chainer.solver.filled
        bulk = chainer.solver.bulk_body(procedure) if chainer.bulk else None
        body = bulk or chainer.body(plans, style)

        def remembering(key: Row) -> Collection[Row]:
            rows = table.get(key)
            if rows is None:
                rows = tuple(body(key, {}, None))
                if not table:
                    filled.append(table)
                table[key] = rows
            return rows

        callees = [call.procedure.predicate for plan in plans for call in plan.invocations]
        reads = any(not isinstance(step.access, Invocation | Mode | None) for plan in plans for step in plan.steps)
        worth_keeping = (reads and procedure.work > 8) or any(
            not callee.cyclic or not callee.component.growing for callee in callees
        )
        self._use(remembering if worth_keeping and not self._is_query() else lambda key: body(key, {}, None))

    def _is_query(self) -> bool:
        return self.predicate.helper and self.predicate in self.predicate.component.members[:1]

    def _use_tabling(self) -> None:
        self.join = MethodType(join, self)
        self.call = self._tabled_call

    def _tabled_call(self, key: Row) -> Collection[Row]:
        """Table what the call needs; but each time that has cost much, see whether as much would derive it all."""
        rows, tabling, component = self.table.get(key), self.tabling, self.predicate.component
        if rows is not None:
            return rows
        inside = bool(tabling.stack) and tabling.stack[-1].routine.predicate.component is component
        may_switch = self._chainer.bulk and component.forward and self._procedure is not None and not inside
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
            if self._chainer.solver.derives_within(component, _STEPS_PER_ANSWER * self._granted):
                return self._first_call(key)
            self._allowance = self._granted = 8 * self._granted

    def _use_work_list(self, body: Body, first_only: bool) -> None:
        """When the recursion only passes answers through, walk the calls and keep one table, not one for each.

        That shares nothing between calls, so it gives way to tabling once it has begun to repeat itself.
        """
        tabled, table, solver = self.call, self.table, self._chainer.solver
        visited: set[Row] = set()
        walked = 0

        def call(key: Row) -> Collection[Row]:
            nonlocal walked
            if not visited:
                solver.filled.append(visited)
                walked = 0
            if key in table or walked > 3 * len(visited) + 100:
                return tabled(key)
            out: dict[Row, None] = {}
            seen = _walk(body, key, out, table, first_only, Growth(self.predicate.component, solver.growth_limit))
            visited.update(seen)
            walked += len(seen)
            if not table:
                solver.filled.append(table)
            table[key] = rows = tuple(out)
            return rows

        self.call = call


def _walk(body: Body, key: Row, out: Answers, table: dict[Row, Any], first_only: bool, growth: Growth) -> set[Row]:
    seen: set[Row] = set()
    keys = [key]
    while keys and not (first_only and out):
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
    return seen


def _is_structural(procedure: Procedure, recursive: list[tuple[Plan, Invocation]]) -> bool:
    """One recursive call, on a part of its input: it must end, and cannot meet the same call twice."""
    (plan, call), *others = recursive
    positive = all(isinstance(step.literal, Call) for step in plan.steps if step.access is call)
    return (
        not others
        and positive
        and call.procedure is procedure
        and descends(call, plan.inputs)
        and _unbranched(plan, call)
    )


def _unbranched(plan: Plan, call: Invocation) -> bool:
    before = plan.steps[: [step.access for step in plan.steps].index(call)]
    return all(not step.binds or not isinstance(step.literal, Call) for step in before)


def _has_one_answer(procedure: Procedure, plans: list[Plan]) -> bool:
    """Whether no two plans fit the same inputs and no step has a choice, or no outputs could tell answers apart."""
    if len(plans) > _MANY_PLANS or any(plan.rest or len(plan.steps) > _MANY_PLANS for plan in plans):
        return False
    calls = [step for plan in plans for step in plan.steps if isinstance(step.literal, Call) and step.binds]
    choices = [step for step in calls if getattr(step.access, "procedure", None) is not procedure]
    overlap = any(unify_rows(a.inputs, apart(b.inputs)) is not None for a, b in combinations(plans, 2))
    return not procedure.pattern.outputs or not (choices or overlap)


def _is_tail(procedure: Procedure, plan: Plan, call: Invocation) -> bool:
    last = plan.steps[-1]
    passes_through = call.procedure is procedure and call.outputs == plan.outputs and call.inputs != plan.inputs
    return last.access is call and isinstance(last.literal, Call) and passes_through


class Backward:
    """A set of routines and their tables. With `bulk`, they may work on columns and derive whole relations."""

    def __init__(self, solver: "Solver", bulk: bool, cap: int | None = None) -> None:
        self.solver = solver
        self.bulk = bulk
        self.tabling = Tabling(solver.filled, lambda: solver.growth_limit, cap)
        self.interpreter = Interpreter(self)
        self._routines: dict[Procedure | Predicate, Routine] = {}

    def routine(self, procedure: Procedure, negative: bool = False) -> Routine:
        if negative and self.tabling.cap is not None:  # negating a truncated table would be unsound
            return self.solver.backward.routine(procedure)
        if procedure not in self._routines:
            self._routines[procedure] = Routine(self, procedure.predicate, procedure)
        return self._routines[procedure]

    def open_routine(self, predicate: Predicate, negative: bool) -> Routine:
        """For calls with variables too deep in their arguments to compile for."""
        if negative and self.tabling.cap is not None:
            return self.solver.backward.open_routine(predicate, False)
        if predicate not in self._routines:
            self._routines[predicate] = Routine(self, predicate, None)
        return self._routines[predicate]

    def plans(self, procedure: Procedure) -> list[Plan]:
        """Its plans, once the recursions that it needs whole have been derived."""
        solver = self.solver
        plans = solver.planner.plans(procedure)
        for component in sorted(procedure.wants if self.bulk else (), key=lambda component: component.rank):
            if component is procedure.predicate.component:
                solver.derive(component)
            elif not (component.growing and procedure.pattern.inputs):
                solver.try_to_derive(component)
            plans = solver.planner.plans(procedure)
        return plans

    def body(self, plans: list[Plan], style: Style, lazily: Routine | None = None) -> Body:
        """With `lazily`, that routine's body is compiled only when it is first run."""
        if lazily is not None:

            def first(key: Row, out: Answers, goal: Any) -> Answers:
                lazily.body = self.body(plans, style)
                return lazily.body(key, out, goal)

            return first
        if len(plans) <= _MANY_PLANS and self.solver.profile is None:
            return compile_body(plans, self, style)
        return self._dispatch(plans, style)

    def _dispatch(self, plans: list[Plan], style: Style) -> Body:
        """Compile each plan when it is first needed, and try only those whose head has the right constant."""
        inputs = [plan.inputs for plan in plans]
        constants = [[None if isinstance(term, Var | Struct) else term for term in column] for column in zip(*inputs)]
        place = max(range(len(constants)), key=lambda i: len(set(constants[i])), default=None)
        groups: dict[Term | None, list[Plan]] = {None: []}
        for i, plan in enumerate(plans):
            groups.setdefault(None if place is None else constants[place][i], []).append(plan)
        bodies: dict[Plan, Body] = {}

        def run(key: Row, out: Answers, goal: Any) -> Answers:
            for plan in groups[None] if place is None else [*groups.get(key[place], ()), *groups[None]]:
                if plan not in bodies:
                    bodies[plan] = self.solver.measured(plan, compile_body([plan], self, style))
                if bodies[plan](key, out, goal) and style.first_only:
                    break
            return out

        return run

    # What generated code calls

    def suspends(self, caller: Procedure | None, callee: Procedure) -> bool:
        return caller is not None and may_cycle(caller.predicate, callee.predicate)

    def builtin(self, mode: Mode, negative: bool) -> Callable[..., Iterable[Row]]:
        cap = self.tabling.cap
        if cap is None or negative or not mode.lazy:
            return mode.run

        def capped(*inputs: Term) -> list[Row]:
            rows = list(islice(mode.run(*inputs), cap + 1))
            self.tabling.truncated |= len(rows) > cap
            return rows

        return capped

    def interpret(self, plan: Plan, values: dict[Var, Term], out: Answers, goal: Any) -> None:
        self.interpreter.resume(plan, values, out, goal)

    def excuse(self, error: KBError, plan: Plan, literal: Literal, values: dict[Var, Term]) -> None:
        done = [step.literal for step in plan.steps].index(literal) + 1
        later = [*(step.literal for step in plan.steps[done:]), *plan.rest]
        if not isinstance(error, EvaluationError) or self.interpreter.might_hold(later, values):
            raise self.interpreter.located(error, plan.rule, literal, values).with_traceback(None) from error.__cause__
