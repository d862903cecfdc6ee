"""The objects for which a known plan would work too: those that meet its regressed conditions."""

from collections.abc import Sequence
from contextlib import suppress

from ....kb.budget import Budget, OutOfWork
from ....kb.goals import conjoin, outer_variables
from ....kb.terms import Term, Var, variables
from ....kb.unify import Bindings, substitute
from ...core.base import Base
from ..formulation.cast import Cast, linked_groups, runnable
from ..formulation.definition import with_objects

# The conditions of a long plan can be a very large join. It gets this much work for each stored fact, and some more:
_WORK_PER_FACT = 100
_LEAST_WORK = 100_000


def meeting(base: Base, conditions: Sequence[Term], cast: Cast, things: Bindings) -> set[Term]:
    """The values of the target with which the conditions hold, for the goal's objects and any others.

    One of the plan's `things` stays as it is if no condition binds it, or if trying all the others is too much work.
    """
    target, given = cast.target, {variable: things[variable] for variable in cast.given}
    objects = {variable: thing for variable, thing in things.items() if variable is not target}
    outer = {target, *objects, *outer_variables(conjoin(conditions))}
    bound = runnable(base, conditions, {target, *given}, outer)[1]
    fixed = {variable: thing for variable, thing in objects.items() if variable not in bound} | given
    own: list[Term] = []
    for group in linked_groups([substitute(each, fixed) for each in conditions]):
        if target in variables(*group):
            own = group
        elif not (base.holds(substitute(conjoin(group), objects)) or _answers(base, group, [])):
            return set()
    own = with_objects(base, own, cast)
    found = _answers(base, own, [target])
    if found is None:
        found = [answer[target] for answer in base.solve(substitute(conjoin(own), objects))]
    return set(found)


def _answers(base: Base, conditions: list[Term], outputs: list[Var]) -> list[Term] | None:
    """The first output of each answer, or a placeholder if there is no output. None if that is too much work."""
    facts = sum(map(len, base.store.relations.values()))
    query, key = base.prepare(conjoin(conditions), outputs)
    with suppress(OutOfWork):
        return [row[0] if row else "" for row in query.rows(key, Budget(_LEAST_WORK + _WORK_PER_FACT * facts))]
    return None
