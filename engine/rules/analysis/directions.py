"""Decides from a rule's goals alone, and never from sizes, in which direction a builtin may run.

An inexact mode gives only some of its relation: `atom_concat(a, X, a1)` finds `'1'` but not `1`. It runs only if the
other goals cannot bind the inputs of a better mode. A call to a rule that would use such a mode waits in the same way.
"""

from collections.abc import Callable, Collection
from dataclasses import replace

from ....kb.terms import Var, standard_order
from ..builtins import Mode, best_mode
from .literals import Call, Literal
from .procedures import Outlook, Step, Tier, is_bound
from .termination import outlook

_StepOf = Callable[[Literal, Collection[Var]], Step]


def directed(step: Step, pending: list[Literal], bound: Collection[Var], step_of: _StepOf) -> Step:
    """The step itself, the step in a join mode, or a step that waits, according to what the pending goals can bind.

    `step_of` says how a goal would run once some variables are bound, without regard to cost.
    """
    call = step.literal
    if not isinstance(call, Call):
        return step
    join_modes = call.predicate.builtin.join_modes if call.predicate.builtin and type(step.access) is Mode else ()
    if join_modes:
        reached, others = set(bound), [literal for literal in pending if literal is not call]
        if not set(step.binds).isdisjoint([variable for literal in others for variable in literal.variables]):
            _run_exact(others, reached, step_of, may_not_end=pending)
        given = [i for i, arg in enumerate(call.args) if is_bound(arg, bound)]
        if reached.issuperset(step.binds):
            return replace(step, access=best_mode(join_modes, given), inexact=None)
    if step.inexact and _must_wait(step, pending, bound, step_of):
        return Step(call, Tier.WAITING)
    return step


def _must_wait(step: Step, pending: list[Literal], bound: Collection[Var], step_of: _StepOf) -> bool:
    """Whether an inexact step would run differently after the other goals.

    It waits for a goal that may not end only if that is written first, since it may be what makes that goal end.
    """
    reached = set(bound)
    earlier = [goal for goal in pending[: pending.index(step.literal)] if not _is_endless(goal, bound)]
    if any(_is_opaque(step_of(goal, bound)) and set(goal.variables) & set(step.binds) for goal in earlier):
        return True
    others = [literal for literal in pending if literal is not step.literal]
    while True:
        inexact = _run_exact(others, reached, step_of, may_not_end=earlier)
        if step_of(step.literal, reached).inexact != step.inexact:
            return True
        first = min([step, *inexact], key=_turn)
        if first is step or not set(first.binds).isdisjoint(step.binds):
            return first is not step
        others.remove(first.literal)
        reached.update(first.binds)


def _turn(step: Step) -> tuple[object, ...]:
    """The order of inexact steps, whatever order they are written in. First are those that miss only numbers."""
    builtin = step.literal.predicate.builtin if isinstance(step.literal, Call) else None
    return not (builtin and builtin.join_modes), standard_order(step.literal.goal)


def _is_opaque(step: Step) -> bool:
    """Whether only running the goal will show what it binds, as with a closure that comes from a fact."""
    return step.tier == Tier.OPEN and step.access is None


def _run_exact(goals: list[Literal], reached: set[Var], step_of: _StepOf, may_not_end: list[Literal]) -> list[Step]:
    """Remove the goals that can run exactly, and add what they bind to `reached`. Gives the inexact steps that remain.

    Of the goals that are not known to end, only those in `may_not_end` are run.
    """
    while True:
        size, inexact = len(reached), []
        for goal in list(goals):
            step = step_of(goal, reached)
            if step.tier > Tier.OPEN or (goal not in may_not_end and not _ends(step, reached)):
                continue
            if step.inexact:
                inexact.append(step)
            elif step.tier < Tier.OPEN or step.binds:
                goals.remove(goal)
                reached.update(step.binds)
        if len(reached) == size:
            return inexact


def _ends(step: Step, bound: Collection[Var]) -> bool:
    call = step.literal
    return not isinstance(call, Call) or type(step.access) is Mode or outlook(call, bound) <= Outlook.ENDS


def _is_endless(goal: Literal, bound: Collection[Var]) -> bool:
    return isinstance(goal, Call) and outlook(goal, bound) == Outlook.ENDLESS
