"""The backward chainer of one snapshot: a routine for each procedure, made when it is first called."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any

from ....kb.errors import EvaluationError, KBError
from ....kb.relation import Relation
from ....kb.terms import Row, Term, Var
from .. import backward
from ..analysis.literals import Component, Literal, Predicate
from ..analysis.procedures import JoinPlan, Planned, Procedure, Step
from ..builtins import Mode
from ..compiler.codegen import Answers, Body, Style, compile_body, compiled
from ..compiler.emitter import Code
from ..evaluator import Evaluator, Fixpoint
from .blame import located
from .recursion import Recursion
from .routines import ROUTINES
from .strategy import Strategy, choose_strategy
from .tabling import Tabling

_MANY_PLANS = 8  # with more rules, a call looks up those that fit its constants, and compiles only them


class _Routines(dict[Procedure, Any]):
    """The routine for each procedure, made on first use."""

    def __init__(self, make: Callable[[Procedure], Any]) -> None:
        self._make = make

    def __missing__(self, procedure: Procedure) -> Any:
        routine = self[procedure] = self._make(procedure)
        return routine


class Backward:
    """A set of routines and their tables.

    With `bulk`, they may work on columns and derive whole relations. With a `cap`, they cut recursions short.
    """

    def __init__(self, solver: Evaluator, bulk: bool, cap: int | None = None) -> None:
        self.solver, self.bulk = solver, bulk
        self.tabling = Tabling(solver.tables, solver.controls, cap)
        self.routines: dict[Procedure, Any] = _Routines(self.routine)
        self.complete_routines = self.routines if cap is None else solver.backward.routines
        self.fixpoints: dict[Component, Fixpoint] = {}  # for those in which tabling has met a cycle it cannot go round
        self.classes: dict[Predicate, Any] = {}  # the tables of joins/equivalence.py
        self.joins: dict[object, Any] = {}  # the linked functions of refilling.py
        self._functions: dict[Code, Any] = {}
        self._checking_guards: set[tuple[object, ...]] = set()

    @cached_property
    def resolution(self) -> "backward.Resolution":
        """Made, and imported, only once a term holds variables or an error needs its guards checked."""
        resolution = backward.Resolution(self)
        if self.tabling.cap is None:  # one with a cap lasts for less than a command
            self.solver.resets.append(resolution.unfolding.reset)
        return resolution

    def routine(self, procedure: Procedure) -> Any:
        """A new routine. An overlay shares its origin's, tables and all, where the change does not reach it."""
        solver, capped = self.solver, self.tabling.cap is not None
        if not capped and (origin := solver.origin_for(procedure.predicate.component)):
            return (origin.backward if self.bulk else origin.plain).routines[procedure]
        planned = solver.ready(procedure, self.bulk)

        def choose() -> tuple[Recursion, Strategy]:
            recursion = Recursion(planned, solver.planner)
            return recursion, choose_strategy(planned, recursion, solver.planner, self.bulk, capped)

        # Where calls may lead back, the choice also depends on the plans of other procedures, so it is not kept.
        may_recur = procedure.predicate.cyclic or procedure.predicate.component.higher_order
        recursion, strategy = choose() if may_recur else compiled(planned, ("strategy", self.bulk), choose)
        solver.note(procedure, strategy.value)
        return ROUTINES[strategy](self, recursion, strategy)

    def body(self, planned: Planned, style: Style) -> Body:
        """A function that runs all of a procedure's plans on one row of inputs."""
        if len(planned.plans) > _MANY_PLANS or self.solver.profile is not None:
            return backward.RuleSet(self, planned, style, self.solver.profile).run
        body: Body = self.link(compiled(planned, style, lambda: compile_body(planned.plans, style)))
        return body

    # What generated code calls

    def link(self, code: Code) -> Any:
        """Compiled code as a function on this snapshot."""
        if code not in self._functions:
            self._functions[code] = code.function(self)
        return self._functions[code]

    def relation(self, predicate: Predicate) -> Relation:
        return self.solver.database[predicate]

    def builtin(self, predicate: Predicate, mode: Mode, negative: bool) -> Callable[..., Iterable[Row]]:
        """The function for one mode of a builtin. A computed relation is given the snapshot to ask, as well."""
        if predicate.builtin is not None and predicate.builtin.kind == "chained":
            return partial(mode.run, self)
        is_computed = predicate.builtin is not None and predicate.builtin.kind != "builtin"
        run, cap = partial(mode.run, self.solver.snapshot) if is_computed else mode.run, self.tabling.cap
        if cap is None or negative or not mode.lazy:
            return run

        def capped(*inputs: Term) -> list[Row]:
            rows = list(islice(run(*inputs), cap + 1))
            self.tabling.truncated |= len(rows) > cap
            return rows

        return capped

    def search(self, step: Step, key: Row, patterns: Sequence[Term | None]) -> list[Row] | None:
        """What the search that stands in for a step gives for one row, or None if the plain step is to run."""
        if not self.bulk or not self.solver.is_bulk(step.lookup.work):
            return None
        rows: list[Row] | None = self.solver.bulk.lookups.rows(step, key, patterns)
        return rows

    def resolve(self, plan: JoinPlan, values: dict[Var, Term], out: Answers, goal: Any) -> None:
        self.resolution.resume(plan, values, out, goal)

    def raise_unless_guarded(self, error: KBError, plan: JoinPlan, literal: Literal, values: dict[Var, Term]) -> None:
        """Raise the error, unless the goals after the one that met it would fail anyway."""
        if not isinstance(error, EvaluationError) or self._might_go_on(plan, literal, values):
            placed = located(self.solver.database, error, plan.rule, literal, values)
            raise placed.with_traceback(None) from error.__cause__

    def _might_go_on(self, plan: JoinPlan, literal: Literal, values: dict[Var, Term]) -> bool:
        case = literal, *values.values()
        if case in self._checking_guards:  # those goals led round a cycle, back to the same error
            return True
        done = [step.literal for step in plan.steps].index(literal) + 1
        self._checking_guards.add(case)
        try:
            later = [*(step.literal for step in plan.steps[done:]), *plan.rest]
            return self.resolution.open_goals.might_hold(later, values)
        finally:
            self._checking_guards.remove(case)
