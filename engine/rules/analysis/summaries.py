"""What follows from the order of a plan's steps: its costs, and the variables that each step must pass on."""

from ....kb.terms import Var, variables
from ..builtins import Mode
from .procedures import Invocation, JoinPlan, Planned, Procedure, Scan
from .termination import descends

HUGE = 1e15  # estimates stop here
TEST_FANOUT = 0.5  # the share of rows that a goal which binds nothing is taken to let through
_LONE_SEARCH_WORK = 1000  # a search for one row makes as many calls to numpy as a search for a column
_DEDUPE_FANOUT = 8  # repeated bindings are dropped only ahead of this much more work, which repays the set


def summarize(procedure: Procedure, plans: list[JoinPlan], derived: bool) -> Planned:
    """A procedure's plans with their estimates. `derived` says that they only read the predicate's own relation."""
    predicate, component = procedure.predicate, procedure.predicate.component
    steps = [step for plan in plans for step in plan.steps]
    below = [step.callee for step in steps if step.callee]
    planned = Planned(procedure, plans)
    planned.rows = min(sum(plan.rows for plan in plans), HUGE if procedure.adornment.outputs else TEST_FANOUT)
    planned.work = min(1 + sum(plan.work for plan in plans), HUGE)
    planned.search_work = min(sum(plan.search_work for plan in plans), HUGE)
    planned.endless = any(callee.endless for callee in below) or any(plan.rest for plan in plans)
    modes = [step.access for step in steps if isinstance(step.access, Mode)]
    planned.lazy = any(callee.lazy for callee in below) or any(mode.lazy for mode in modes)
    sizes = [step.access.size for step in steps if isinstance(step.access, Scan)]
    planned.largest = max([0, *sizes, *(callee.largest for callee in below)])
    planned.wants = frozenset().union(*[callee.wants for callee in below])
    if predicate.cyclic and not derived and not component.best_first:
        planned.endless |= component.growing and not all([_only_descends(plan, procedure) for plan in plans])
        if component.bottom_up_only or (procedure.whole and (component.bottom_up or component.by_local_strata)):
            planned.wants = frozenset([component])
    return planned


def _only_descends(plan: JoinPlan, procedure: Procedure) -> bool:
    """Whether each of its recursive calls is to the same procedure, on a part of one of the inputs."""
    calls = [step.access for step in plan.steps if isinstance(step.access, Invocation) and not step.callee]
    return all(call.procedure is procedure and descends(call, plan.inputs) for call in calls)


def search_work(plan: JoinPlan) -> float:
    """The further work of a plan's searches, and those of its callees, if each is made for one row at a time."""
    rows, total = 1.0, 0.0
    for step in plan.steps:
        if step.lookup:
            total += rows * min(step.lookup.work, _LONE_SEARCH_WORK)
        elif step.callee:
            total += rows * step.callee.search_work
        rows = min(rows * step.fanout, HUGE)
    return total


def mark_liveness(plan: JoinPlan, many_inputs: bool) -> None:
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
        if repeats and fanout >= _DEDUPE_FANOUT:
            step.dedupe, repeats = True, False
