"""The backward chainer: each procedure becomes a routine, compiled when it is first called."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any

from ....kb.errors import EvaluationError, KBError
from ....kb.terms import Row, Struct, Term, Var
from ..analysis.literals import Literal, Predicate, may_cycle
from ..analysis.procedures import Plan, Procedure
from ..builtins import Mode
from ..compiler.codegen import Answers, Body, Style, compile_body
from .blame import located
from .interpreter import Interpreter
from .routines import Routine
from .tabling import Tabling

if TYPE_CHECKING:
    from ..solver import Solver

_MANY_PLANS = 8


class Backward:
    """A set of routines and their tables. With `bulk`, they may work on columns and derive whole relations."""

    def __init__(self, solver: "Solver", bulk: bool, cap: int | None = None) -> None:
        self.solver = solver
        self.bulk = bulk
        self.tabling = Tabling(solver.filled, lambda: solver.growth_limit, cap)
        self.interpreter = Interpreter(self)
        self._routines: dict[Procedure | Predicate, Routine] = {}
        self._excusing: set[tuple[object, ...]] = set()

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
        wanted = [component for component in procedure.wants if self.bulk or component.dismantling]
        for component in sorted(wanted, key=lambda component: component.rank):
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
        """Raise the error, unless the goals after the one that met it would fail anyway."""
        if not isinstance(error, EvaluationError) or self._might_go_on(plan, literal, values):
            placed = located(self.solver.store, error, plan.rule, literal, values)
            raise placed.with_traceback(None) from error.__cause__

    def _might_go_on(self, plan: Plan, literal: Literal, values: dict[Var, Term]) -> bool:
        case = literal, *values.values()
        if case in self._excusing:  # those goals led round a cycle, back to the same error
            return True
        done = [step.literal for step in plan.steps].index(literal) + 1
        self._excusing.add(case)
        try:
            return self.interpreter.might_hold([*(step.literal for step in plan.steps[done:]), *plan.rest], values)
        finally:
            self._excusing.remove(case)
