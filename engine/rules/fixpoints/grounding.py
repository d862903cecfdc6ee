"""Answers calls in the well-founded model: it finds the instances of rules that a call reaches, and solves those.

A fact that may hold is a gate of a `Circuit`, and so is each negation or threshold that an instance assumes. A goal
that raises an error is taken as unknown, so the error counts only where it leaves the answer in doubt.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

from ....kb.errors import EvaluationError
from ....kb.stack import recursive
from ....kb.terms import Row, Term, Var, args_of, is_ground, is_number, variables
from ....kb.unify import Bindings, apart, canonical, resolve_row, substitute, substitute_row, unify_rows
from ..analysis.literals import Absent, Aggregation, Call, Compare, Component, Evaluate, Predicate, Rule, call_of
from ..analysis.procedures import Procedure
from ..builtins.arithmetic import Exact, compare, evaluate, rounded, total
from ..compiler.codegen import Resumption
from ..errors import Paradox, paradox
from ..evaluator import Evaluator
from ..growth import Growth
from .circuit import Circuit
from .stages import MoveKind, Stage, prepared

Asked: TypeAlias = tuple[Predicate, tuple[Term | None, ...]]  # a call, with None for each argument that is not ground
Fact: TypeAlias = tuple[Predicate, Row]
Doubt: TypeAlias = Callable[[], EvaluationError]  # gives the reason why an answer is neither true nor false
Outcome: TypeAlias = dict[
    Row | None, Doubt | None
]  # the answers that are not false. None stands for any that an error hid

_SIDES = {"=:=": (">=", "=<"), "=\\=": (">=", "=<")}  # an equality is two thresholds


class _Subgoal:
    __slots__ = ("predicate", "wires", "consumers")

    def __init__(self, predicate: Predicate) -> None:
        self.predicate = predicate
        self.wires: dict[Row | None, int] = {}  # of each answer that it may have
        self.consumers: list[_Instance] = []


class _Instance(NamedTuple):
    """A rule for `owner`, part of the way through. It holds so far if all its `conditions` do."""

    stage: Stage
    values: Bindings
    conditions: tuple[int, ...]
    owner: _Subgoal


class WellFounded:
    """Decides the facts of the components that are `in_scope`, and keeps what it has decided until the facts change.

    `refusal` is the error for a rule that cannot be grounded, as its terms hold variables.
    """

    def __init__(self, solver: Evaluator, bulk: bool, in_scope: Callable[[Component], bool], refusal: Paradox) -> None:
        self.solver, self.refusal = solver, refusal
        self._bulk, self._in_scope = bulk, in_scope
        self.outcomes: dict[Asked, Outcome] = {}
        self.firsts: dict[Fact, tuple[int, _Grounding, int]] = {}  # when each fact was first found true, and by what
        self.checks: dict[tuple[Stage, Row], None] = {}
        self.clock = 0
        self._open: dict[Predicate, bool] = {}
        self._stages: dict[object, list[Stage]] = {}
        self._joins: dict[Stage, Resumption] = {}
        self._active: dict[Asked, None] = {}  # the calls being answered; each waits on an aggregate's value
        self._is_checking = False

    def answers(self, procedure: Procedure, key: Row) -> Collection[Row]:
        """The rows of outputs for a call. Raises the reason if one is neither true nor false."""
        args = substitute_row(procedure.adornment.args, dict(zip(procedure.adornment.inputs, key)))
        outcome = self._outcome(_asked(procedure.predicate, args))
        rows = procedure.outputs_in(args, [row for row, doubt in outcome.items() if row is not None and doubt is None])
        for row, doubt in outcome.items():
            if doubt and (
                any(each not in rows for each in procedure.outputs_in(args, [row]))
                if row is not None
                else procedure.adornment.outputs or not rows
            ):
                error = doubt()
                if isinstance(error, Paradox):
                    error.certain = rows
                raise error
        return rows

    @recursive
    def _outcome(self, asked: Asked) -> Outcome:
        if asked in self._active:
            cycle = list(self._active)[list(self._active).index(asked) :]
            raise paradox([(each, tuple([Var("_") if arg is None else arg for arg in key])) for each, key in cycle])
        if asked not in self.outcomes:
            try:
                self._active[asked] = None
                try:
                    _Grounding(self).decide(asked)
                finally:
                    del self._active[asked]
                self._run_checks()
            except BaseException:
                if self.checks:  # some of what is known has not been checked
                    self.outcomes, self.checks = {}, {}
                raise
        return self.outcomes[asked]

    def _run_checks(self) -> None:
        """Look for merged amounts in the totals that were tested. That asks for facts, so it comes last."""
        if self._active or self._is_checking:
            return
        try:
            self._is_checking = True
            while self.checks:
                for stage, row in list(self.checks):
                    with suppress(Paradox):  # the test did not depend on the amount that is undefined
                        self.join(stage)([row], (), {}, None)
                    del self.checks[stage, row]
        finally:
            self._is_checking = False

    def is_open(self, predicate: Predicate) -> bool:
        """Whether its facts are decided here, and not by the chainers."""
        if not predicate.helper or predicate.is_query:
            return bool(predicate.rules) and not predicate.builtin and self._in_scope(predicate.component)
        if predicate not in self._open:
            self._open[predicate] = False
            calls = [call for rule in predicate.rules for goal in rule.body if (call := call_of(goal))]
            self._open[predicate] = any([self.is_open(call.predicate) for call in calls])
        return self._open[predicate]

    def stages(self, predicate: Predicate, given: tuple[int, ...]) -> list[Stage]:
        """The first stage of each rule, for the calls that give these positions."""
        if (predicate, given) not in self._stages:
            rules = [each for rule in predicate.rules for each in prepared(rule, self.is_open)]
            self._stages[predicate, given] = [
                Stage(rule, variables(*[rule.head[i] for i in given]), self.is_open) for rule in rules
            ]
        return self._stages[predicate, given]

    def join(self, stage: Stage) -> Resumption:
        """A stage's goals as a function, from values for its variables to those for the next stage's."""
        if stage not in self._joins:
            rule = Rule(stage.after.bound, stage.move.goals, stage.rule.clause)
            self._joins[stage] = self.solver.on_rows(self.solver.planner.plan(rule, stage.bound, rule.head), self._bulk)
        return self._joins[stage]

    def founding(self, call: Call) -> tuple[float, set[Row]]:
        """When a fact was first found true, and by which tests: a total's form and goal, or a negated goal."""
        self._outcome(_asked(*(fact := (call.predicate, call.args))))
        if fact not in self.firsts:
            return float("inf"), set()
        time, grounding, wire = self.firsts[fact]
        return time, set(grounding.tests_under(wire))


def _asked(predicate: Predicate, args: Row) -> Asked:
    return predicate, tuple([arg if is_ground(arg) else None for arg in args])


class _Grounding:
    """One circuit: the instances that a call reaches, and that have not been decided before."""

    def __init__(self, model: WellFounded) -> None:
        self._model, self._circuit = model, Circuit()
        self._subgoals: dict[Asked, _Subgoal] = {}
        self._agenda: list[_Instance] = []
        self._facts: dict[int, Fact] = {}  # by their true wires
        self._doubts: dict[int, Doubt] = {}  # the same, for gates that are unknown
        self._totals: dict[int, tuple[Aggregation, Bindings]] = {}
        self._negations: dict[int, tuple[Absent, Bindings]] = {}
        self._unfinished: list[Callable[[], None]] = []  # thresholds, which wait until all their amounts are known
        self._checks: list[_Instance] = []
        self._growth: dict[Component, Growth] = {}

    def decide(self, asked: Asked) -> None:
        model, circuit = self._model, self._circuit
        self._subgoal(asked)
        while self._agenda:
            self._advance(self._agenda.pop())
        for finish in self._unfinished:
            finish()
        circuit.facts, circuit.unknown = list(self._facts), list(self._doubts)
        circuit.solve(model.solver.controls.budget)
        times = circuit.times
        for stage, values, conditions, _ in self._checks:
            if not any(wire ^ 1 in times for wire in conditions):
                model.checks[stage, tuple([values[variable] for variable in stage.bound])] = None
        for each, subgoal in self._subgoals.items():
            wires = [(row, wire) for row, wire in subgoal.wires.items() if wire ^ 1 not in times]
            model.outcomes.setdefault(
                each, {row: None if wire in times else partial(self._reason, wire) for row, wire in wires}
            )
        for wire in [wire for wire in times if wire in self._facts]:
            model.firsts.setdefault(self._facts[wire], (model.clock + times[wire], self, wire))
        model.clock += len(times)

    # Finding instances

    def _subgoal(self, asked: Asked) -> _Subgoal:
        if (subgoal := self._subgoals.get(asked)) is None:
            predicate, key = asked
            subgoal = self._subgoals[asked] = _Subgoal(predicate)
            if (outcome := self._model.outcomes.get(asked)) is not None:
                subgoal.wires = {
                    row: self._unknown(doubt) if doubt else self._circuit.all_of(()) for row, doubt in outcome.items()
                }
                return subgoal
            given = tuple([i for i, arg in enumerate(key) if arg is not None])
            inputs: Any = tuple([key[i] for i in given])
            self._charge(predicate, inputs)
            for stage in self._model.stages(predicate, given):
                if (values := unify_rows(tuple([stage.rule.head[i] for i in given]), inputs)) is not None:
                    self._agenda.append(_Instance(stage, values, (), subgoal))
        return subgoal

    def _charge(self, predicate: Predicate, sample: Row) -> None:
        if predicate.component not in self._growth:
            self._growth[predicate.component] = self._model.solver.growth(predicate.component)
        self._growth[predicate.component].charge(0, 1, sample)

    def _called(self, call: Call, values: Bindings) -> _Subgoal:
        return self._subgoal(_asked(call.predicate, substitute_row(call.args, values)))

    def _advance(self, instance: _Instance) -> None:
        stage, values, conditions, owner = instance
        action, goals = stage.move
        goal: Any = goals[0] if goals else None
        if action is MoveKind.JOIN:
            self._join(instance)
        elif action is MoveKind.CALL:
            (subgoal := self._called(goal, values)).consumers.append(instance)
            for row, wire in subgoal.wires.items():
                self._resume(instance, row, wire)
        elif action is MoveKind.ANSWER:
            self._answer(instance)
        elif action is MoveKind.STUCK:
            self._answer(instance if _FAILED in values else self._failed(instance, self._model.refusal))
        elif action is MoveKind.CHECK:
            self._checks.append(instance)
            self._agenda.append(_Instance(stage.after, values, conditions, owner))
        else:
            assumed = [self._negation(goal, values)] if action is MoveKind.NEGATION else self._thresholds(instance)
            self._agenda.append(_Instance(stage.after, values, (*conditions, *assumed), owner))

    def _join(self, instance: _Instance) -> None:
        stage, values, conditions, owner = instance
        try:
            rows = self._model.join(stage)([tuple([values[variable] for variable in stage.bound])], (), {}, None)
        except EvaluationError as error:
            if len(stage.move.goals) > 1:
                self._agenda.append(instance._replace(stage=stage.singly))
            else:
                self._agenda.append(self._failed(instance, error)._replace(stage=stage.skipping))
            return
        after = stage.after
        self._agenda += [_Instance(after, values | dict(zip(after.bound, row)), conditions, owner) for row in rows]

    def _failed(self, instance: _Instance, error: EvaluationError) -> _Instance:
        conditions = *instance.conditions, self._unknown(lambda: error)
        return instance._replace(values=instance.values | {_FAILED: 0}, conditions=conditions)

    def _unknown(self, doubt: Doubt) -> int:
        self._doubts[wire := self._circuit.any_of()] = doubt
        return wire

    def _resume(self, consumer: _Instance, row: Row | None, wire: int) -> None:
        stage, values, conditions, owner = consumer
        call: Any = stage.move.goals[0]
        if row is None:
            self._agenda.append(_Instance(stage.skipping, values | {_FAILED: 0}, (*conditions, wire), owner))
        elif (found := unify_rows(call.args, apart(row), values)) is not None:
            self._agenda.append(_Instance(stage.after, found, (*conditions, wire), owner))

    def _answer(self, instance: _Instance) -> None:
        stage, values, conditions, owner = instance
        head = resolve_row(stage.rule.head, values)
        row = head if all(map(is_ground, head)) else None if _FAILED in values else canonical(head)
        if (wire := owner.wires.get(row)) is None:
            wire = owner.wires[row] = self._circuit.any_of()
            if not owner.predicate.helper:
                self._facts[wire] = owner.predicate, head
                self._charge(owner.predicate, head)
            for consumer in owner.consumers:
                self._resume(consumer, row, wire)
        self._circuit.inputs[wire // 2].append(self._circuit.all_of(conditions))

    def _fitting(self, call: Call, values: Bindings, subgoal: _Subgoal) -> Iterator[tuple[Bindings | None, int]]:
        """The bindings and wire of each answer that a call may have, where None is for those that an error hid."""
        for row, wire in subgoal.wires.items():
            if row is None:
                yield None, wire
            elif (found := unify_rows(call.args, apart(row), values)) is not None:
                yield found, wire

    def _negation(self, absent: Absent, values: Bindings) -> int:
        shared = {variable: values[variable] for variable in absent.needs}
        subgoal, some = self._called(absent.call, shared), self._circuit.any_of()
        wires = (wire for _, wire in self._fitting(absent.call, shared, subgoal))
        self._unfinished.append(partial(self._circuit.inputs[some // 2].extend, wires))
        self._negations[some ^ 1] = absent, shared
        return some ^ 1

    def _thresholds(self, instance: _Instance) -> list[int]:
        """A wire for each test on a total."""
        total: Any
        (total, *tests), values = instance.stage.move.goals, instance.values
        shared = {variable: values[variable] for variable in total.needs}
        subgoal, result = self._called(total.call, shared), total.result
        if is_ground(wanted := substitute(result, values)):
            if not is_number(wanted):
                return [self._circuit.any_of()]
            tests = [Compare("=:=", result := Var(), wanted)]
        steps, wires = [test for test in tests if isinstance(test, Evaluate)], []
        for test in [test for test in tests if isinstance(test, Compare)]:
            gates = []
            for name in _SIDES.get(test.name, [test.name]):
                holds = partial(_passes, result, steps, Compare(name, test.left, test.right), values)
                self._totals[gate := self._circuit.any_of()] = total, shared
                self._unfinished.append(partial(self._finish_threshold, gate, subgoal, holds, instance.stage.rule))
                gates.append(gate)
            wires.append(self._circuit.all_of(gates) ^ (test.name == "=\\="))
        return wires

    def _finish_threshold(self, gate: int, subgoal: _Subgoal, holds: Callable[[Exact], bool], rule: Rule) -> None:
        (aggregate, shared), circuit = self._totals[gate], self._circuit
        solutions = list(self._fitting(aggregate.call, shared, subgoal))
        try:
            amounts = [
                (wire, 1 if aggregate.kind == "count" else total(resolve_row(aggregate.template, found)))
                for found, wire in solutions
                if found is not None
            ]
            hidden = [wire for found, wire in solutions if found is None]
            circuit.make_threshold(tested := circuit.any_of(), amounts, holds)
        except EvaluationError as error:
            error.source = error.source or rule.clause.source
            self._doubts[gate] = partial(lambda raised: raised, error)
            return
        # While an error may hide an amount, the gate is neither true nor false.
        circuit.inputs[gate // 2] += [circuit.all_of([tested, *(wire ^ 1 for wire in hidden)]), *hidden]

    # Explaining the outcome

    def tests_under(self, fact: int) -> Iterator[Row]:
        """The totals and negated goals that were tested before a fact became true, in the rules that made it so."""
        times, pending = self._circuit.times, [fact]
        for wire in pending:
            if wire in self._negations:
                absent, shared = self._negations[wire]
                yield canonical((substitute(absent.call.goal, shared),))
            if wire & ~1 in self._totals:
                aggregate, shared = self._totals[wire & ~1]
                yield canonical(args_of(substitute(aggregate.goal, shared))[:2])
            elif wire == fact or wire & ~1 not in self._facts:
                inputs = [each ^ (wire & 1) for each in self._circuit.inputs[wire // 2]]
                pending += [each for each in inputs if times.get(each, times[wire]) < times[wire]]

    def _reason(self, wire: int) -> EvaluationError:
        return self._reasons[wire // 2]()

    @cached_property
    def _reasons(self) -> dict[int, Doubt]:
        """For each undecided gate, an error or a cycle through negation that it waits for."""
        import networkx as nx

        circuit = self._circuit
        graph: nx.DiGraph[int] = nx.DiGraph()
        for gate in [gate for gate in range(len(circuit.inputs)) if not circuit.is_decided(2 * gate)]:
            graph.add_node(gate)
            for wire in [wire for wire in circuit.inputs[gate] if not circuit.is_decided(wire)]:
                graph.add_edge(gate, wire // 2, **({"negative": True} if wire & 1 else {}))

        def cycle(start: int, end: int) -> EvaluationError:
            gates = [gate for gate in nx.shortest_path(graph, end, start) if 2 * gate in self._facts]
            first = gates.index(min(gates))
            return paradox([self._facts[2 * gate] for gate in gates[first:] + gates[:first]])

        reasons: dict[int, Doubt] = {}
        for part in nx.strongly_connected_components(graph):  # each comes after those that it waits for
            edges = sorted(graph.edges(part, data="negative", default=False))
            found = [self._doubts[2 * gate] for gate in sorted(part) if 2 * gate in self._doubts]
            found += [partial(cycle, start, end) for start, end, is_negative in edges if is_negative and end in part][
                :1
            ]
            found += [reasons[end] for _, end, _ in edges if end not in part][:1]
            reasons |= dict.fromkeys(part, found[0])
        return reasons


_FAILED = Var()  # has a value in an instance that has passed over a goal which raised an error


def _passes(result: Var, steps: list[Evaluate], test: Compare, values: Bindings, amount: Exact) -> bool:
    """Whether a test holds where a total comes to this amount."""
    known: dict[Any, Term] = values | {result: rounded(amount)}
    for step in steps:
        known[step.result] = evaluate(step.expression, known)
    return compare(test.name, test.left, test.right, known)
