"""Runs goals whose arguments hold variables, choosing each next goal by what is bound by then.

Compiled plans hand over to it when an answer may be open. It also decides whether an error is covered by a guard.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

from ....kb.errors import EvaluationError, KBError
from ....kb.goals import RESERVED, outer_variables
from ....kb.goals.grammar import called_goal
from ....kb.stack import recursive
from ....kb.terms import (
    Row,
    has_compound,
    key_of,
    struct,
    variables,
)
from ....kb.unify import Bindings, apart, canonical, resolve_row, unify_rows
from ..analysis.literals import CALL, Absent, Call, Compare, Component, Evaluate, Literal, Predicate, Rule, may_cycle
from ..analysis.ordering import Situation
from ..analysis.procedures import Invocation, JoinPlan, Outlook, Step, Tier
from ..analysis.program import QueryForm
from ..analysis.undefined import refusing
from ..builtins import Mode
from ..builtins.aggregates import fold
from ..builtins.arithmetic import BadValue, compare, evaluate
from ..builtins.lists import rows_by_length
from ..compiler.codegen import Answers
from ..growth import FACTS_PER_STEP
from ..shapes import shape_of
from .blame import Unbound, located, unbound
from .tabling import TabledCalls

if TYPE_CHECKING:
    from .chainer import Backward


_CALL_STEPS = 60  # of growth.py, which take about as long as one interpreted call
_FIRST_TRIAL = 20_000  # steps allowed for deriving a whole relation in place of such calls, beside what they have cost
_TRIAL_CALLS = (1, 1000, 10_000)  # the calls at which that is tried


class _Waiting:
    """The rest of a rule, waiting for a recursive call's answers."""

    def __init__(self, interpreter: "Interpreter", pattern: Row, rest: Rule) -> None:
        self._interpreter, self._pattern, self._rest = interpreter, pattern, rest

    def run(self, rows: Iterable[Row], saved: Row, out: Answers, goal: Any) -> None:
        for bindings in _unifiers(self._pattern, rows):
            self._interpreter.solve(self._rest.under(bindings), out, goal)


class Interpreter:
    def __init__(self, chainer: "Backward") -> None:
        self._chainer = chainer
        self._open: dict[Predicate, TabledCalls] = {}
        self._calls: Counter[Component] = Counter()

    def resume(self, plan: JoinPlan, values: Bindings, out: Answers, goal: Any) -> None:
        self.solve(Rule(plan.outputs, plan.rest, plan.rule.clause).under(values), out, goal)

    def _open_calls(self, predicate: Predicate) -> TabledCalls:
        """The tabled calls to a predicate whose variables lie too deep in their arguments to compile for.

        The key of such a call is its arguments, and its answers are values for their variables.
        """

        def run(key: Row, out: Answers, goal: Any) -> Answers:
            key = apart(key)
            for rule in predicate.rules:
                if (bindings := unify_rows(key, rule.head)) is not None:
                    self.solve(Rule(tuple(variables(*key)), rule.body, rule.clause).under(bindings), out, goal)
            return out

        if predicate not in self._open:
            self._open[predicate] = TabledCalls(self._chainer.tabling, predicate, predicate.goal, run)
        return self._open[predicate]

    @recursive
    def solve(self, rule: Rule, out: Answers, goal: Any, postponed: Collection[Literal] = ()) -> None:
        """Add the head to `out` for each solution of the body."""
        if not rule.body:
            out[canonical(rule.head)] = None
            return
        step, others = self._next([literal for literal in rule.body if literal not in postponed])
        rest = Rule(rule.head, [literal for literal in rule.body if literal is not step.literal], rule.clause)
        try:
            solutions = self._solutions(step, rest, goal)
        except KBError as error:
            if isinstance(error, Unbound) and others and self._next(others)[0].tier < Tier.WAITING:
                # Only running it showed that it lacks an input, which another goal may give.
                self.solve(rule, out, goal, [*postponed, step.literal])
            elif step.tier == Tier.WAITING or not isinstance(error, EvaluationError) or self.might_hold(rest.body, {}):
                database = self._chainer.solver.database
                raise located(database, error, rule, step.literal, {}).with_traceback(None) from error.__cause__
            return
        for bindings in solutions:
            self.solve(rest.under(bindings) if bindings else rest, out, goal)

    @recursive
    def might_hold(self, literals: list[Literal], values: Bindings) -> bool:
        """Whether these goals have a solution, passing over those that cannot be judged."""
        if not literals:
            return True
        step, others = self._next([literal.under(values) for literal in literals])
        try:
            solutions = self._solutions(step, None, None) if step.tier <= Tier.LATE and not _endless(step) else [{}]
        except EvaluationError:
            solutions = [{}]
        for bindings in solutions:  # noqa: SIM110 (`any` would recurse through C)
            if self.might_hold(others, bindings):
                return True
        return False

    def _next(self, literals: list[Literal]) -> tuple[Step, list[Literal]]:
        step = self._chainer.solver.planner.choose(literals, (), Situation())
        return step, [literal for literal in literals if literal is not step.literal]

    def _solutions(self, step: Step, rest: Rule | None, goal: Any) -> Iterable[Bindings]:
        literal = step.literal
        if step.tier == Tier.WAITING:
            raise unbound(literal)
        if isinstance(literal, Compare):
            return [{}] if compare(literal.name, literal.left, literal.right) else []
        if isinstance(literal, Evaluate):
            return _unifiers((literal.result,), [(evaluate(literal.expression),)])
        if isinstance(literal, Call):
            return self._answers(literal, step, rest, goal)
        solutions = self._answers(literal.call, step, None, None)
        if isinstance(literal, Absent):
            return [] if any(True for _ in solutions) else [{}]
        distinct = {resolve_row(literal.call.variables, bindings): bindings for bindings in solutions}
        value = fold(literal.kind, [apart(resolve_row(literal.template, bindings)) for bindings in distinct.values()])
        return _unifiers((literal.result,), [] if value is None else [(value,)])

    @recursive
    def _answers(self, call: Call, step: Step, rest: Rule | None, goal: Any) -> Iterable[Bindings]:
        access, negative = step.access, rest is None
        if call.predicate.builtin is CALL:
            called = refusing(self._called(call), "a `call`", self._chainer.solver.program.suggestion)
            inner = self._chainer.solver.planner.choose([called], (), Situation())
            if inner.tier == Tier.WAITING:
                raise unbound(called)
            return self._answers(called, inner, rest, goal)
        is_open = call.predicate.library and not isinstance(access, Mode)
        if is_open and (rows := rows_by_length(call.predicate.key[0], call.args)) is not None:
            return [found for row in rows if (found := unify_rows(row, call.args)) is not None]
        if step.outlook > Outlook.ENDS and call.predicate.component.growing and has_compound(call.args):
            self._count_growing_call(call.predicate.component, goal)
        chainer = self._chainer
        if (relation := chainer.solver.database.relation(call.predicate)) is not None:
            return _unifiers(call.args, relation.matching(call.args))
        if isinstance(access, Mode):
            outputs = tuple([arg for i, arg in enumerate(call.args) if i not in access.inputs])
            run = chainer.builtin(call.predicate, access, negative)
            return _unifiers(outputs, run(*[call.args[i] for i in access.inputs]))
        if isinstance(access, Invocation):
            routine = (chainer.complete_routines if negative else chainer.routines)[access.procedure]
            return self._ask(routine, call.predicate, access.inputs, access.outputs, rest, goal)
        owner = self._uncapped() if negative else self  # negating a table that was cut short would be unsound
        return self._ask(
            owner._open_calls(call.predicate), call.predicate, canonical(call.args), call.variables, rest, goal
        )

    def _uncapped(self) -> "Interpreter":
        uncapped: Any = self._chainer.solver.backward
        return self if self._chainer.tabling.cap is None else uncapped.interpreter

    def _count_growing_call(self, component: Component, goal: Any) -> None:
        """Charge for a call that may lead to ever larger ones. The facts may be few even so: try deriving them."""
        if goal is not None:
            self._chainer.tabling.spend(component, _CALL_STEPS)
        self._calls[component] += 1
        if component.bottom_up and self._calls[component] in _TRIAL_CALLS:
            steps = _FIRST_TRIAL + _CALL_STEPS * self._calls[component]
            self._chainer.solver.try_to_derive(component, FACTS_PER_STEP * steps)

    def _ask(
        self, routine: Any, callee: Predicate, key: Row, outputs: Row, rest: Rule | None, goal: Any
    ) -> Iterable[Bindings]:
        if rest is None or goal is None or not may_cycle(goal.calls.predicate, callee):
            return _unifiers(outputs, routine.call(key))
        if (rows := routine.table.get(key)) is None:
            tabling = self._chainer.tabling
            height, scheduled = len(tabling.stack), len(tabling.agenda)
            try:
                rows = routine.join(key, goal, _Waiting(self, outputs, rest), ())
            except EvaluationError:  # the caller may go on
                tabling.abandon(height, scheduled)
                raise
        return _unifiers(outputs, rows)

    def _called(self, call: Call) -> Call:
        """The goal that `call/N` stands for."""
        if (goal := called_goal(struct(call.predicate.key[0], *call.args))) is None:
            raise BadValue(call.args[0], "a goal")
        program = self._chainer.solver.program
        if key_of(goal) not in RESERVED:
            return program.call(goal)
        shape, values = shape_of(goal, program)
        outputs = [variable for variable in outer_variables(shape) if variable not in values]
        predicate = program.query(QueryForm.of(shape, list(values), outputs, None))
        return Call(predicate, (*values.values(), *outputs))


def _unifiers(pattern: Row, rows: Iterable[Row]) -> Iterable[Bindings]:
    for row in rows:
        # The row's variables yield, so that the names the user gave survive.
        if (bindings := unify_rows(apart(row), pattern)) is not None:
            yield bindings


def _endless(step: Step) -> bool:
    return isinstance(step.access, Invocation) and bool(step.callee and step.callee.endless and step.access.outputs)
