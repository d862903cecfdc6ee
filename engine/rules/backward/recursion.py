"""The shapes of recursion that can be run more cheaply than with a table for each call."""

from itertools import combinations
from typing import NamedTuple

from ....kb.terms import subterms, variables
from ....kb.unify import apart, unify_rows
from ..analysis.literals import Call, may_cycle
from ..analysis.procedures import Invocation, JoinPlan, Planned, Procedure, Step
from ..analysis.termination import descends
from ..planner import Planner

_FEW = 8  # rules, goals or procedures; with more, the general way is used and nothing is looked into


class Site(NamedTuple):
    """One recursive call."""

    plan: JoinPlan
    step: Step
    call: Invocation


class Recursion:
    """The recursive calls in a procedure's plans, if there are any."""

    def __init__(self, planned: Planned, planner: Planner) -> None:
        self.planned, self.procedure = planned, planned.procedure
        procedure, plans = planned.procedure, planned.plans
        predicate = procedure.predicate
        calls = [Site(p, step, step.access) for p in plans for step in p.steps if isinstance(step.access, Invocation)]
        self.sites = [site for site in calls if may_cycle(predicate, site.call.procedure.predicate)]
        hidden = any(plan.rest for plan in plans) and (predicate.cyclic or predicate.component.higher_order)
        self.exists = hidden or (bool(self.sites) and _may_return(procedure, planner))
        own = all(site.call.procedure is procedure and isinstance(site.step.literal, Call) for site in self.sites)
        self._simple = own and not hidden
        self.is_leaf = all(site.call.procedure is procedure for site in calls) and not any(plan.rest for plan in plans)

    @property
    def is_structural(self) -> bool:
        """One call, on a part of its input: it must end, and cannot meet the same call twice."""
        if not self._simple or len(self.sites) != 1:
            return False
        plan, step, call = self.sites[0]
        return descends(call, plan.inputs) and not any(map(_is_choice, plan.steps[: plan.steps.index(step)]))

    @property
    def has_one_answer(self) -> bool:
        """Whether no two plans fit the same inputs and no step has a choice, or no outputs could tell answers apart."""
        plans, own = self.planned.plans, [site.step for site in self.sites]
        if len(plans) > _FEW or any(plan.rest or len(plan.steps) > _FEW for plan in plans):
            return False
        choices = any(_is_choice(step) and step not in own for plan in plans for step in plan.steps)
        overlap = any(unify_rows(a.inputs, apart(b.inputs)) is not None for a, b in combinations(plans, 2))
        return not self.procedure.adornment.outputs or not (choices or overlap)

    @property
    def is_tail(self) -> bool:
        """Each call comes last, and its answers are the caller's own."""
        return self._simple and all(
            step is plan.steps[-1] and call.outputs == plan.outputs and call.inputs != plan.inputs
            for plan, step, call in self.sites
        )

    @property
    def records_choices(self) -> bool:
        """Whether its one call adds each choice to an accumulator, so that it does not meet the same call twice."""
        (plan, step, call), *others = self.sites
        grown = [new for old, new in zip(plan.inputs, call.inputs) if new != old and old in subterms(new)]
        recorded = set(variables(*grown))
        choices = [each for each in plan.steps if each is not step and _is_choice(each)]
        return bool(grown) and not others and not any(recorded.isdisjoint(each.binds) for each in choices)

    @property
    def is_left(self) -> bool:
        """Each call has the caller's own inputs, so there is only ever one table."""
        return self._simple and all(call.inputs == plan.inputs for plan, _, call in self.sites)


def _may_return(procedure: Procedure, planner: Planner) -> bool:
    """Whether its calls may lead back to it. They often lead only to its predicate in another pattern."""
    reached = [procedure]
    for caller in reached:
        plans = planner.planned(caller).plans
        callees = [call.procedure for plan in plans for call in plan.invocations]
        if procedure in callees or len(reached) > _FEW or any(plan.rest for plan in plans):
            return True
        reached += {each for each in callees if may_cycle(procedure.predicate, each.predicate)}.difference(reached)
    return False


def _is_choice(step: Step) -> bool:
    return isinstance(step.literal, Call) and bool(step.binds)
