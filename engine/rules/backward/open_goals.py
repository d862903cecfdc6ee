"""Solves one goal whose arguments hold variables, on ordinary terms and with tables.

It serves `resolution.py` where that cannot unfold a call, and decides whether an error is covered by a guard.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, Protocol, TypeAlias

from ....kb.errors import EvaluationError
from ....kb.goals import RESERVED, outer_variables
from ....kb.goals.grammar import called_goal
from ....kb.stack import recursive
from ....kb.terms import (
    Row,
    args_of,
    has_compound,
    key_of,
    struct,
    variables,
)
from ....kb.unify import Bindings, apart, canonical, resolve_row, unify_rows
from ..analysis.literals import (
    CALL,
    Absent,
    Call,
    Compare,
    Component,
    Evaluate,
    Literal,
    Predicate,
    Rule,
    is_length,
    may_cycle,
)
from ..analysis.ordering import Situation
from ..analysis.procedures import Invocation, Outlook, Step, Tier
from ..analysis.program import QueryForm
from ..analysis.undefined import refusing
from ..builtins import Mode
from ..builtins.aggregates import fold
from ..builtins.arithmetic import BadValue, compare, evaluate
from ..builtins.lists import open_length
from ..compiler.codegen import Answers, Runtime
from ..evaluator import Evaluator
from ..growth import FACTS_PER_STEP
from ..shapes import shape_of
from .blame import unbound
from .tabling import TabledCalls, Tabling

_CALL_STEPS = 60  # of growth.py, which take about as long as one call here
_FIRST_TRIAL = 20_000  # steps allowed for deriving a whole relation in place of such calls, beside what they have cost
_TRIAL_CALLS = (1, 1000, 10_000)  # the calls at which that is tried


# Given a pattern for a recursive call's answers, what is to be run on them as they come.
Waiting: TypeAlias = Callable[[Row], object]


class Chainer(Runtime, Protocol):
    """What resolution needs of the backward chainer that it belongs to."""

    solver: Evaluator
    tabling: Tabling


class OpenGoals:
    """`solve_rule` finds the answers that one rule gives to a tabled call."""

    def __init__(self, chainer: Chainer, solve_rule: Callable[[Rule, Row, Answers, Any], None]) -> None:
        self._chainer, self._solve_rule = chainer, solve_rule
        self._open: dict[Predicate, TabledCalls] = {}
        self._calls: Counter[Component] = Counter()

    def _open_calls(self, predicate: Predicate) -> TabledCalls:
        """The tabled calls to a predicate whose variables lie too deep in their arguments to compile for.

        The key of such a call is its arguments, and its answers are values for their variables.
        """

        def run(key: Row, out: Answers, goal: Any) -> Answers:
            for rule in predicate.rules:
                self._solve_rule(rule, key, out, goal)
            return out

        if predicate not in self._open:
            self._open[predicate] = TabledCalls(self._chainer.tabling, predicate, tuple, run)
        return self._open[predicate]

    @recursive
    def might_hold(self, literals: list[Literal], values: Bindings) -> bool:
        """Whether these goals have a solution, passing over those that cannot be judged."""
        if not literals:
            return True
        step = self.choose(literals := [literal.under(values) for literal in literals])
        others = [literal for literal in literals if literal is not step.literal]
        try:
            solutions = self.solutions(step, None, None) if step.tier <= Tier.LATE and not _endless(step) else [{}]
        except EvaluationError:
            solutions = [{}]
        for bindings in solutions:  # noqa: SIM110 (`any` would recurse through C)
            if self.might_hold(others, bindings):
                return True
        return False

    def choose(self, literals: list[Literal]) -> Step:
        return self._chainer.solver.planner.choose(literals, (), Situation())

    def solutions(self, step: Step, rest: Waiting | None, goal: Any) -> Iterable[Bindings]:
        """The bindings that solve a goal. With no `rest` to wait for a recursive call's answers, all are needed now."""
        literal = step.literal
        if step.tier == Tier.WAITING:
            raise unbound(literal)
        if isinstance(literal, Compare):
            return [{}] if compare(literal.name, literal.left, literal.right) else []
        if isinstance(literal, Evaluate):
            return unifiers((literal.result,), [(evaluate(literal.expression),)])
        if isinstance(literal, Call):
            return self._answers(literal, step, rest, goal)
        solutions = self._answers(literal.call, step, None, None)
        if isinstance(literal, Absent):
            return [] if any(True for _ in solutions) else [{}]
        distinct = {resolve_row(literal.call.variables, bindings): bindings for bindings in solutions}
        value = fold(literal.kind, [apart(resolve_row(literal.template, bindings)) for bindings in distinct.values()])
        return unifiers((literal.result,), [] if value is None else [(value,)])

    @recursive
    def _answers(self, call: Call, step: Step, rest: Waiting | None, goal: Any) -> Iterable[Bindings]:
        access, negative = step.access, rest is None
        if call.predicate.builtin is CALL:
            inner = self.choose([called := self.called(call)])
            if inner.tier == Tier.WAITING:
                raise unbound(called)
            return self._answers(called, inner, rest, goal)
        if is_length(call.predicate) and not isinstance(access, Mode) and (row := open_length(*call.args)):
            return [found for found in [unify_rows(row, call.args)] if found is not None]
        if step.outlook > Outlook.ENDS and call.predicate.component.growing and has_compound(call.args):
            self._count_growing_call(call.predicate.component, goal)
        chainer = self._chainer
        if (relation := chainer.solver.database.relation(call.predicate)) is not None:
            return unifiers(call.args, relation.matching(call.args))
        if isinstance(access, Mode):
            outputs = tuple([arg for i, arg in enumerate(call.args) if i not in access.inputs])
            run = chainer.builtin(call.predicate, access, negative)
            return unifiers(outputs, run(*[call.args[i] for i in access.inputs]))
        if isinstance(access, Invocation):
            routine = (chainer.complete_routines if negative else chainer.routines)[access.procedure]
            return self._ask(routine, call.predicate, access.inputs, access.outputs, rest, goal)
        owner = self._uncapped() if negative else self  # negating a table that was cut short would be unsound
        return self._ask(
            owner._open_calls(call.predicate), call.predicate, canonical(call.args), call.variables, rest, goal
        )

    def _uncapped(self) -> "OpenGoals":
        uncapped: Any = self._chainer.solver.backward
        return self if self._chainer.tabling.cap is None else uncapped.resolution.open_goals

    def _count_growing_call(self, component: Component, goal: Any) -> None:
        """Charge for a call that may lead to ever larger ones. The facts may be few even so: try deriving them."""
        if goal is not None:
            self._chainer.tabling.spend(component, _CALL_STEPS)
        self._calls[component] += 1
        if component.bottom_up and self._calls[component] in _TRIAL_CALLS:
            steps = _FIRST_TRIAL + _CALL_STEPS * self._calls[component]
            self._chainer.solver.try_to_derive(component, FACTS_PER_STEP * steps)

    def _ask(
        self, routine: Any, callee: Predicate, key: Row, outputs: Row, rest: Waiting | None, goal: Any
    ) -> Iterable[Bindings]:
        if rest is None or goal is None or not may_cycle(goal.calls.predicate, callee):
            return unifiers(outputs, routine.call(key))
        if (rows := routine.table.get(key)) is None:
            tabling = self._chainer.tabling
            height, scheduled = len(tabling.stack), len(tabling.agenda)
            try:
                rows = routine.join(key, goal, rest(outputs), ())
            except EvaluationError:  # the caller may go on
                tabling.abandon(height, scheduled)
                raise
        return unifiers(outputs, rows)

    def called(self, call: Call) -> Call:
        """The goal that `call/N` stands for."""
        return refusing(self._called(call), "a `call`", self._chainer.solver.program.suggestion)

    def _called(self, call: Call) -> Call:
        if (goal := called_goal(struct(call.predicate.key[0], *call.args))) is None:
            raise BadValue(call.args[0], "a goal")
        program = self._chainer.solver.program
        if key_of(goal) not in RESERVED and not program.definition(key_of(goal)).keyed:
            direct = program.call(goal)
            may_collect = direct.predicate.component.collects or direct.predicate.component.higher_order
            if not (call.predicate.added and may_collect):
                return direct
        shape, values = shape_of(goal, program)
        outputs = [variable for variable in outer_variables(shape) if variable not in values]
        summed = variables(*[args_of(shape)[i - call.predicate.arity] for i in call.predicate.added])
        added = tuple([i for i, variable in enumerate(outputs, len(values)) if variable in summed])
        predicate = program.query(QueryForm.of(shape, list(values), outputs, None), added)
        return Call(predicate, (*values.values(), *outputs))


def unifiers(pattern: Row, rows: Iterable[Row]) -> Iterable[Bindings]:
    for row in rows:
        # The row's variables yield, so that the names the user gave survive.
        if (bindings := unify_rows(apart(row), pattern)) is not None:
            yield bindings


def _endless(step: Step) -> bool:
    return isinstance(step.access, Invocation) and bool(step.callee and step.callee.endless and step.access.outputs)
