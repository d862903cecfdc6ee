"""The objects for which a known plan would work too: those that meet its regressed conditions."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from ....kb.budget import Budget, OutOfWork
from ....kb.goals import conjoin, outer_variables
from ....kb.graphs import reachable
from ....kb.terms import Term, Var, is_ground, key_of, variables
from ....kb.unify import Bindings, substitute
from ...core.base import Base
from ..conditions.tidying import truth_of
from ..formulation.cast import Cast, linked_groups, runnable
from ..formulation.definition import with_objects

# The conditions of a long plan can be a very large join, so it is limited.
MAX_FREE_OBJECTS = 10  # of the plan's, that others may replace
_WORK_PER_FACT = 100
_LEAST_WORK = 100_000


def meeting(base: Base, conditions: Sequence[Term], cast: Cast, things: Bindings) -> set[Term]:
    """The values of the target with which the conditions hold, for the goal's objects and any others.

    One of the plan's `things` stays as it is if no condition binds it, or if trying all the others is too much work.
    """
    objects = {variable: thing for variable, thing in things.items() if variable is not cast.target}
    given = {variable: things[variable] for variable in cast.given}
    own: list[Term] = []
    for group in linked_groups([substitute(each, given) for each in conditions]):
        if cast.target in variables(*group):
            own = group
        elif not (_holds(base, _fixed(base, group, objects)) or _answers(base, group, objects, cast, [])):
            return set()
    found = _answers(base, own, objects, cast, [cast.target])
    return set(_answers(base, _fixed(base, own, objects), {}, cast, [cast.target]) or () if found is None else found)


def _fixed(base: Base, conditions: list[Term], values: Bindings) -> list[Term]:
    """The conditions with these values, less the facts and tests that then plainly hold."""
    fixed = [substitute(each, values) for each in conditions]
    return [each for each in fixed if not (truth_of(base, each) or (is_ground(each) and base.store.has_fact(each)))]


def _holds(base: Base, conditions: list[Term]) -> bool:
    return all(base.holds(conjoin(group)) for group in linked_groups(conditions))


def _answers(
    base: Base, conditions: list[Term], objects: Bindings, cast: Cast, outputs: list[Var]
) -> list[Term] | None:
    """The output of each answer, or a placeholder if there is no output. None if that is too much work."""
    bound = runnable(base, conditions, outputs, {*outputs, *objects, *outer_variables(conjoin(conditions))})[1]
    near = [each for each in _nearest_first(conditions, outputs) if each in objects and each in bound]
    goals = _fixed(base, conditions, {v: thing for v, thing in objects.items() if v not in near[:MAX_FREE_OBJECTS]})
    query, key = base.prepare(conjoin(with_objects(base, goals, cast) if outputs else goals), outputs)
    budget = Budget(_LEAST_WORK + _WORK_PER_FACT * sum(map(len, base.store.relations.values())))
    with suppress(OutOfWork):
        return [row[0] if row else "" for row in query.rows(key, budget)]
    return None


def _nearest_first(conditions: list[Term], starts: list[Var]) -> list[Var]:
    """The variables of the conditions, by how few of them lead there. One that only says two differ leads nowhere."""
    neighbours = defaultdict[Var, list[Var]](list)
    for own in [variables(each) for each in conditions if key_of(each) != ("\\=", 2)]:
        for variable in own:
            neighbours[variable] += own
    return list(dict.fromkeys([*reachable(starts, neighbours.__getitem__), *variables(*conditions)]))
