"""What follows from the order of a plan's steps: its costs, and the variables that each step must pass on."""

from ....kb.relation import Relation
from ....kb.terms import Var, variables
from ..builtins import Mode
from .procedures import Plan, Procedure
from .termination import descends

HUGE = 1e15  # estimates stop here


def summarize(procedure: Procedure, plans: list[Plan]) -> None:
    """Give a procedure its plans, and the estimates that its callers plan with."""
    predicate, component = procedure.predicate, procedure.predicate.component
    steps = [step for plan in plans for step in plan.steps]
    calls = [call.procedure for plan in plans for call in plan.invocations]
    below = [callee for callee in calls if callee.predicate.component is not component or not callee.predicate.cyclic]
    procedure.plans = plans
    procedure.rows = min(sum(plan.rows for plan in plans), HUGE if procedure.pattern.outputs else 0.5)
    procedure.work = min(1 + sum(plan.work for plan in plans), HUGE)
    procedure.endless = any(callee.endless for callee in below) or any(plan.rest for plan in plans)
    procedure.lazy = any(callee.lazy for callee in below) or any(
        isinstance(step.access, Mode) and step.access.lazy for step in steps
    )
    sizes = [len(step.access) for step in steps if isinstance(step.access, Relation)]
    procedure.largest = max([0, *sizes, *(callee.largest for callee in calls)])
    procedure.wants = frozenset().union(*[callee.wants for callee in below])
    if predicate.cyclic and predicate.relation is None:
        shrinking = all(
            call.procedure in below or (call.procedure is procedure and descends(call, plan.inputs))
            for plan in plans
            for call in plan.invocations
        )
        procedure.endless |= component.growing and not shrinking
        if component.dismantling or (procedure.whole and (component.forward or component.layered)):
            procedure.wants = frozenset([component])


def mark_liveness(plan: Plan, many_inputs: bool) -> None:
    """Note what each step must pass on, and where bindings would repeat ahead of much more work."""
    needed = {*variables(*plan.outputs), *(variable for literal in plan.rest for variable in literal.variables)}
    after: list[tuple[frozenset[Var], float]] = []  # for each step: what is needed later, and the fanout to come
    ahead = 1.0
    for step in reversed(plan.steps):
        after.append((frozenset(needed), ahead))
        needed.update(step.literal.variables)
        ahead = min(ahead * max(step.fanout, 1), HUGE)
    live = tuple(variables(*plan.inputs))
    varying, repeats = set(live if many_inputs else ()), False
    for step, (need, fanout) in zip(plan.steps, reversed(after)):
        varying.update(step.binds if step.fanout > 1 else ())
        repeats = repeats or any([variable in varying and variable not in need for variable in (*live, *step.binds)])
        step.live = live = tuple([variable for variable in (*live, *step.binds) if variable in need])
        if repeats and fanout >= 8:
            step.dedupe, repeats = True, False
