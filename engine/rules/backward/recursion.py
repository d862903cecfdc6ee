"""The shapes of recursion that can be run more cheaply than with a table for each call."""

from collections.abc import Collection
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from ....kb.relation import Relation
from ....kb.terms import Row, subterms, variables
from ....kb.unify import apart, unify_rows
from ..analysis.literals import Call, Component, Literal, Predicate, Rule, may_cycle
from ..analysis.ordering import Planner
from ..analysis.procedures import Invocation, Plan, Procedure, Step
from ..analysis.termination import descends
from ..forward.fixpoint import Fixpoint
from ..growth import Growth

if TYPE_CHECKING:
    from ..solver import Solver

_FEW = 8


class Site(NamedTuple):
    """One recursive call."""

    plan: Plan
    step: Step
    call: Invocation


class Recursion:
    def __init__(self, procedure: Procedure, plans: list[Plan], planner: Planner) -> None:
        self.procedure, self.plans = procedure, plans
        predicate = procedure.predicate
        calls = [Site(p, step, step.access) for p in plans for step in p.steps if isinstance(step.access, Invocation)]
        self._sites = [site for site in calls if may_cycle(predicate, site.call.procedure.predicate)]
        hidden = any(plan.rest for plan in plans) and (predicate.cyclic or predicate.component.dynamic)
        self.exists = hidden or (bool(self._sites) and _may_return(procedure, planner))
        own = all(site.call.procedure is procedure and isinstance(site.step.literal, Call) for site in self._sites)
        self._simple = own and not hidden
        self.is_leaf = all(site.call.procedure is procedure for site in calls) and not any(plan.rest for plan in plans)

    @property
    def is_structural(self) -> bool:
        """One call, on a part of its input: it must end, and cannot meet the same call twice."""
        if not self._simple or len(self._sites) != 1:
            return False
        plan, step, call = self._sites[0]
        return descends(call, plan.inputs) and not any(map(_is_choice, plan.steps[: plan.steps.index(step)]))

    @property
    def has_one_answer(self) -> bool:
        """Whether no two plans fit the same inputs and no step has a choice, or no outputs could tell answers apart."""
        plans, own = self.plans, [site.step for site in self._sites]
        if len(plans) > _FEW or any(plan.rest or len(plan.steps) > _FEW for plan in plans):
            return False
        choices = any(_is_choice(step) and step not in own for plan in plans for step in plan.steps)
        overlap = any(unify_rows(a.inputs, apart(b.inputs)) is not None for a, b in combinations(plans, 2))
        return not self.procedure.pattern.outputs or not (choices or overlap)

    @property
    def is_tail(self) -> bool:
        """Each call comes last, and its answers are the caller's own."""
        return self._simple and all(
            step is plan.steps[-1] and call.outputs == plan.outputs and call.inputs != plan.inputs
            for plan, step, call in self._sites
        )

    @property
    def records_choices(self) -> bool:
        """Whether its one call adds each choice to an accumulator, so that it does not meet the same call twice."""
        (plan, step, call), *others = self._sites
        grown = [new for old, new in zip(plan.inputs, call.inputs) if new != old and old in subterms(new)]
        recorded = set(variables(*grown))
        choices = [each for each in plan.steps if each is not step and _is_choice(each)]
        return bool(grown) and not others and not any(recorded.isdisjoint(each.binds) for each in choices)

    @property
    def is_left(self) -> bool:
        """Each call has the caller's own inputs, so there is only ever one table."""
        return self._simple and all(call.inputs == plan.inputs for plan, _, call in self._sites)

    def derive(self, solver: "Solver", key: Row) -> Collection[Row]:
        """The answers to one call of a tail or left recursion, by the forward chainer on rules made for that call."""
        answers = self._predicate(len(self.procedure.pattern.outputs), recursive=self.is_left)
        if self.is_left:
            for plan in self.plans:
                body = [Call(answers, call.outputs) for own, _, call in self._sites if own is plan] + self._others(plan)
                if (bindings := unify_rows(plan.inputs, key)) is not None:
                    answers.rules.append(Rule(plan.outputs, list(body), plan.rule.clause).under(bindings))
            return _derived(solver, answers).scan()
        asked = self._predicate(len(key), recursive=True)
        asked.rules.append(Rule(key, [], self.plans[0].rule.clause))
        onward = {site.plan: site.call.inputs for site in self._sites}
        for plan in self.plans:
            rule = Rule(
                onward.get(plan, plan.outputs), [Call(asked, plan.inputs), *self._others(plan)], plan.rule.clause
            )
            (asked if plan in onward else answers).rules.append(rule)
        _derived(solver, asked)
        return _derived(solver, answers).scan()

    def _others(self, plan: Plan) -> list[Literal]:
        return [step.literal for step in plan.steps if all(step is not site.step for site in self._sites)]

    def _predicate(self, arity: int, recursive: bool) -> Predicate:
        original = self.procedure.predicate
        predicate = Predicate((original.key[0], arity), cyclic=recursive)
        predicate.component = Component([predicate], 0, recursive, growing=recursive and original.component.growing)
        return predicate


def _derived(solver: "Solver", predicate: Predicate) -> Relation:
    relation = predicate.relation = Relation(predicate.arity, solver.store.codes)
    Fixpoint(solver, {predicate: relation}, predicate.component, Growth(predicate.component, solver.growth_limit)).run()
    return relation


def _may_return(procedure: Procedure, planner: Planner) -> bool:
    """Whether its calls may lead back to it. They often lead only to its predicate in another pattern."""
    reached = [procedure]
    for caller in reached:
        plans = planner.plans(caller)
        callees = [call.procedure for plan in plans for call in plan.invocations]
        if procedure in callees or len(reached) > _FEW or any(plan.rest for plan in plans):
            return True
        reached += {each for each in callees if may_cycle(procedure.predicate, each.predicate)}.difference(reached)
    return False


def _is_choice(step: Step) -> bool:
    return isinstance(step.literal, Call) and bool(step.binds)
