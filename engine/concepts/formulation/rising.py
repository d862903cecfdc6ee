"""For display: the most general type that each object of the goal could be replaced by, with no change of members."""

from collections.abc import Sequence
from dataclasses import replace

import networkx as nx

from ....kb.terms import Struct, Term, Var, row_order, variables
from ....kb.unify import Bindings, substitute
from ...base import Base
from ..conditions.naming import capitalized, renamed_apart
from .definition import Definition


def risen(base: Base, definition: Definition) -> Definition:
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


def _widest_type(base: Base, definition: Definition, variable: Var) -> Term | None:
    given = definition.given
    kinds = _values(base, Struct("instance_of", (given[variable], Var())))
    if not kinds:
        return None
    query = base.query(definition.body(base, "functional", "context"), list(given), [definition.purpose.target])
    members, same = set(query.rows(tuple(given.values()))), {given[variable]: True}

    def keeps_members(thing: Term) -> bool:
        if thing not in same:
            key: Bindings = given | {variable: thing}
            same[thing] = set(query.rows(tuple(key.values()))) == members
        return same[thing]

    instances = {kind: _values(base, Struct("instance_of", (Var(), kind))) for kind in kinds}
    above = nx.from_dict_of_lists({kind: _values(base, Struct("subtype", (kind, Var()))) for kind in kinds}, nx.DiGraph)
    widest_first = sorted(
        kinds, key=lambda kind: (-len(instances[kind]), len(nx.descendants(above, kind)), row_order([kind]))
    )
    return next((kind for kind in widest_first if members and all(map(keeps_members, instances[kind]))), None)


def _values(base: Base, goal: Term) -> Sequence[Term]:
    return [value for answer in base.solve(goal) for value in answer.values()]
