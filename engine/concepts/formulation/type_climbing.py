"""Climbing the type hierarchy, for display: each object of the goal becomes the widest type that keeps the members."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from ....kb.goals import conjoin, conjuncts
from ....kb.terms import Struct, Term, Var, standard_order, variables
from ....kb.unify import substitute
from ...core.base import Base
from ...explain.proof import in_reading_order
from ..conditions.naming import capitalized, renamed_apart
from .cast import Cast, about_target
from .definition import ConceptDefinition


def with_types(base: Base, definition: ConceptDefinition) -> ConceptDefinition:
    """The definition with each of the goal's objects either a typed variable or itself."""
    given = definition.given
    types = {variable: kind for variable in given if (kind := _widest_type(base, definition, variable)) is not None}
    everything = [condition for stage in definition.stages.values() for condition in stage]
    taken = [variable.name for variable in variables(definition.purpose.target, *everything) if variable not in given]
    wanted = {variable: capitalized(str(kind)) or variable.name for variable, kind in types.items()}
    shown = given | renamed_apart(wanted, taken)
    stages = {name: [substitute(condition, shown) for condition in stage] for name, stage in definition.stages.items()}
    if stages:
        typing: list[Term] = [Struct("instance_of", (shown[variable], kind)) for variable, kind in types.items()]
        stages["context"] = list(dict.fromkeys(typing + stages["context"]))
    objects = {new: thing for old, thing in definition.objects.items() if type(new := shown.get(old, old)) is Var}
    return replace(definition, objects=objects, stages=stages)


def _widest_type(base: Base, definition: ConceptDefinition, variable: Var) -> Term | None:
    """The type with the most instances, all of which give the same members as this variable's object; or None."""
    given = definition.given
    instances = {
        kind: _values(base, Struct("instance_of", (Var(), kind)))
        for kind in _values(base, Struct("instance_of", (given[variable], Var())))
    }
    if not instances:
        return None

    def narrowness(kind: Term) -> tuple[int, int, tuple[object, ...]]:
        above = in_reading_order(kind, lambda lower: _values(base, Struct("subtype", (lower, Var()))))
        return -len(instances[kind]), len(list(above)), standard_order(kind)

    keeps_members = _members_test(base, definition, variable)
    return next((kind for kind in sorted(instances, key=narrowness) if all(map(keeps_members, instances[kind]))), None)


def _members_test(base: Base, definition: ConceptDefinition, variable: Var) -> Callable[[Term], bool]:
    """A test of an object: whether the concept has members, and the same ones with that object as this variable."""
    given, target = definition.given, definition.purpose.target
    body = definition.body(base, "functional", "context")
    # Conditions that nothing ties to the target leave all the members or none, so these need not be listed each time.
    tied, loose = about_target(base, conjuncts(body), Cast(target, given, given))
    query = base.query(body, list(given), [target])
    if not query.rows(tuple(given.values())):
        return lambda _: False
    if variable not in variables(*tied):
        query = base.query(conjoin(loose), list(given), [])
    members = set(query.rows(tuple(given.values())))
    return cache(lambda thing: set(query.rows(tuple((given | {variable: thing}).values()))) == members)


def _values(base: Base, goal: Term) -> Sequence[Term]:
    return [value for answer in base.solve(goal) for value in answer.values()]
