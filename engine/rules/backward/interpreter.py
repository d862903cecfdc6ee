"""Runs goals whose arguments hold variables, choosing each next goal by what is bound by then.

Compiled plans hand over to it when an answer may be open. It also decides whether an error is excused by a guard.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

from ....kb.clauses import outer_variables
from ....kb.errors import EvaluationError, KBError
from ....kb.goals import RESERVED
from ....kb.relation import Relation
from ....kb.stack import recursive
from ....kb.terms import (
    Row,
    Var,
    args_of,
    has_compound,
    is_number,
    key_of,
    list_items,
    make_list,
    struct,
    variables,
)
from ....kb.unify import Bindings, apart, canonical, resolve_row, substitute_row, unify_rows
from ..analysis.literals import Absent, Call, Compare, Component, Evaluate, Literal, Predicate, Rule, may_cycle
from ..analysis.ordering import Context
from ..analysis.procedures import Invocation, Outlook, Plan, Step, Tier
from ..analysis.program import CALL
from ..builtins import Mode
from ..builtins.aggregates import fold
from ..builtins.arithmetic import BadValue, compare, evaluate
from ..builtins.modes import within_limit
from ..compiler.codegen import Answers, Body
from ..shapes import shape_of
from .blame import Unbound, located, unbound

if TYPE_CHECKING:
    from .chainer import Backward
    from .routines import Routine


_CALL_STEPS = 60  # of growth.py, which take about as long as one interpreted call
_FIRST_TRIAL = 20_000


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
        self._goals: dict[Row, Predicate] = {}
        self._calls: Counter[Component] = Counter()

    def resume(self, plan: Plan, values: Bindings, out: Answers, goal: Any) -> None:
        self.solve(Rule(plan.outputs, plan.rest, plan.rule.clause).under(values), out, goal)

    def open_body(self, predicate: Predicate) -> Body:
        """Its answers are values for the variables of its key."""

        def run(key: Row, out: Answers, goal: Any) -> Answers:
            key = apart(key)
            for rule in predicate.rules:
                if (bindings := unify_rows(key, rule.head)) is not None:
                    self.solve(Rule(tuple(variables(*key)), rule.body, rule.clause).under(bindings), out, goal)
            return out

        return run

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
                store = self._chainer.solver.store
                raise located(store, error, rule, step.literal, {}).with_traceback(None) from error.__cause__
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
        step = self._chainer.solver.planner.choose(literals, (), Context())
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
            called = self._called(call)
            inner = self._chainer.solver.planner.choose([called], (), Context())
            if inner.tier == Tier.WAITING:
                raise unbound(called)
            return self._answers(called, inner, rest, goal)
        if not isinstance(access, Mode) and call.predicate.library and (rows := _by_spine(call)) is not None:
            return [found for row in rows if (found := unify_rows(row, call.args)) is not None]
        if step.outlook > Outlook.ENDS and call.predicate.component.growing and has_compound(call.args):
            derived = self._derived_instead(call.predicate, goal)
            access = access if derived is None else derived
        if isinstance(access, Relation):
            return _unifiers(call.args, access.matching(call.args))
        if isinstance(access, Mode):
            outputs = tuple([arg for i, arg in enumerate(call.args) if i not in access.inputs])
            return _unifiers(outputs, self._chainer.builtin(access, negative)(*[call.args[i] for i in access.inputs]))
        if isinstance(access, Invocation):
            return self._ask(
                self._chainer.routine(access.procedure, negative), access.inputs, access.outputs, rest, goal
            )
        routine = self._chainer.open_routine(call.predicate, negative)
        return self._ask(routine, canonical(call.args), call.variables, rest, goal)

    def _derived_instead(self, predicate: Predicate, goal: Any) -> Relation | None:
        """Count a call that may lead to ever larger ones. Its facts may be few for all that, so now and then see."""
        component = predicate.component
        if goal is not None:
            self._chainer.tabling.spend(component, _CALL_STEPS)
        self._calls[component] += 1
        if component.forward and self._calls[component] in (1, 1000, 10_000):
            self._chainer.solver.derives_within(component, _FIRST_TRIAL + _CALL_STEPS * self._calls[component])
        return predicate.relation

    def _ask(self, routine: "Routine", key: Row, outputs: Row, rest: Rule | None, goal: Any) -> Iterable[Bindings]:
        if rest is None or goal is None or not may_cycle(goal.routine.predicate, routine.predicate):
            return _unifiers(outputs, routine.call(key))
        if (rows := routine.table.get(key)) is None:
            height, scheduled = len(routine.tabling.stack), len(routine.tabling.agenda)
            try:
                rows = routine.join(key, goal, _Waiting(self, outputs, rest), ())
            except EvaluationError:  # the caller may go on
                routine.tabling.abandon(height, scheduled)
                raise
        return _unifiers(outputs, rows)

    def _called(self, call: Call) -> Call:
        """The goal that `call/N` stands for."""
        closure, *extra = call.args
        if is_number(closure):
            raise BadValue(closure, "a goal")
        goal = struct(key_of(closure)[0], *args_of(closure), *extra)
        program = self._chainer.solver.program
        if key_of(goal) not in RESERVED:
            return program.call(goal)
        shape, values = shape_of(goal, program)
        outputs = [variable for variable in outer_variables(shape) if variable not in values]
        shared = [*values, *outputs]
        key = canonical((shape, *shared))
        if key not in self._goals or self._goals[key].forgotten:
            self._goals[key] = program.anonymous(list(values), outputs, shape)
        return Call(self._goals[key], substitute_row(shared, values))


def _by_spine(call: Call) -> list[Row] | None:
    """The commonest list goals need only the list's length to be known, whatever its items hold."""
    match call.predicate.key[0], call.args:
        case "member" | "memberchk", (_, whole) if (items := list_items(whole)) is not None:
            return [(item, whole) for item in items]
        case "append", (front, back, _) if (items := list_items(front)) is not None:
            return [(front, back, make_list(items, back))]
        case "length", (whole, _) if (items := list_items(whole)) is not None:
            return [(whole, len(items))]
        case "length", (Var(), int(size)) if size >= 0:
            return [(make_list([Var() for _ in range(within_limit(size))]), size)]
    return None


def _unifiers(pattern: Row, rows: Iterable[Row]) -> Iterable[Bindings]:
    for row in rows:
        # The row's variables yield, so that the names the user gave survive.
        if (bindings := unify_rows(apart(row), pattern)) is not None:
            yield bindings


def _endless(step: Step) -> bool:
    return isinstance(step.access, Invocation) and step.access.procedure.endless and bool(step.access.outputs)
