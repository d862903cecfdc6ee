"""The variables that stand for a plan's objects, and how conditions tie them to one another."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ....kb.goals import goal_of, outer_variables
from ....kb.graphs import reachable
from ....kb.terms import Struct, Term, Var, args_of, is_ground, key_of, variables
from ...core.base import Base
from ..conditions.standardizing import denied_by

TYPING = ("instance_of", 2)


class Cast(NamedTuple):
    """The variables that stand for objects."""

    target: Var
    objects: Collection[Var]  # all of them, the target included
    given: Collection[Var]  # those that the goal names


def is_stored(base: Base, condition: Term) -> bool:
    """Whether a condition only looks up facts."""
    key = key_of(condition)
    return base.kind_of(key) in ("user", "undefined") and not base.store.rules(key)


def classified(base: Base, condition: Term) -> Var | None:
    """The variable of a condition that could be giving it a type, as `instance_of(X, van)` and `van(X)` do; or None."""
    match condition:
        case Struct("instance_of" | "isa", (Var() as variable, kind)) if is_ground(kind):
            return variable
        case Struct(_, (Var() as variable,)) if is_stored(base, condition):
            return variable
    return None


def idle_types(base: Base, conditions: Sequence[Term]) -> list[Term]:
    """The conditions that only give a type, which all that another condition's facts have in that place is of."""
    columns = defaultdict[Term, list[set[Term]]](list)
    for condition in conditions:
        if len(args_of(condition)) > 1 and not classified(base, condition) and is_stored(base, condition):
            relation = base.store.relations.get(key_of(condition))
            for arg, column in zip(args_of(condition), zip(*relation.scan()) if relation else ()):
                columns[arg].append(set(column))
    types: dict[Var | None, Term] = {}
    for condition in sorted(conditions, key=lambda each: key_of(each) != TYPING):  # a variable has one type
        types.setdefault(classified(base, condition), condition)
    typed = [(each, columns[variable]) for variable, each in types.items() if variable and variable in columns]
    return [
        each for each, found in typed if key_of(each) == TYPING or any(map(instances(base, each).issuperset, found))
    ]


def instances(base: Base, goal: Term) -> set[Term]:
    """The values for which a goal with one variable holds."""
    if is_stored(base, goal) and len(args_of(goal)) == 1:
        return {args_of(fact)[0] for fact in base.store.facts(goal)}
    query, key = base.prepare(goal, outer_variables(goal))
    return {row[0] for row in query.rows(key)}


def runnable(
    base: Base, conditions: Sequence[Term], inputs: Collection[Var], outer: Collection[Var]
) -> tuple[list[Term], set[Var]]:
    """The conditions whose inputs the others bind, and the variables that then have values."""
    bound, ready = set(inputs), set[Term]()
    progress = True
    while progress:
        before = len(bound)
        for condition in sorted(set(conditions) - ready, key=lambda each: not is_stored(base, each)):
            if (outputs := _outputs(base, condition, bound, outer)) is not None:
                ready.add(condition)
                bound.update(outputs)
        progress = len(bound) > before
    return [condition for condition in conditions if condition in ready], bound


def _outputs(base: Base, condition: Term, bound: set[Var], outer: Collection[Var]) -> list[Var] | None:
    """The variables that a condition binds, given those that are `bound`. None if it needs more of them."""
    shared = [variable for variable in variables(condition) if variable in outer]
    missing = [variable for variable in shared if variable not in bound]
    if not missing or is_stored(base, condition) or key_of(condition) == TYPING:
        return missing
    if denied_by(goal_of(condition)) is not None or not set(missing) <= set(outer_variables(condition)):
        return None
    procedure = base.query(condition, [variable for variable in shared if variable in bound], missing).procedure
    return [v for i, v in enumerate(missing) if i not in procedure.open_outputs] if procedure.safe else None


def linked_groups(conditions: Iterable[Term], known: Collection[Var] = ()) -> list[list[Term]]:
    """The conditions in groups, no two of which share a variable that is not `known`."""
    places = {condition: place for place, condition in enumerate(conditions)}
    links = defaultdict[Term, list[Term]](list)
    for condition in places:
        for variable in set(variables(condition)).difference(known):
            links[condition].append(variable)
            links[variable].append(condition)
    groups, grouped = [], set[Term]()
    for condition in places:
        if condition not in grouped:
            grouped.update(group := reachable([condition], links.__getitem__))
            groups.append(sorted(filter(places.__contains__, group), key=places.__getitem__))
    return groups


def about_target(base: Base, conditions: Sequence[Term], cast: Cast) -> tuple[list[Term], list[Term]]:
    """The conditions that mention the target or something tied to it, and the others.

    Any condition ties a value, such as a weight. Only a stored fact ties another of the plan's objects, as one does
    a satellite's instrument. Nothing ties an object that the goal names.
    """
    ties = defaultdict[Term, list[Term]](list)
    for condition in conditions:
        for variable in set(variables(condition)).difference(cast.given):
            ties[variable].append(condition)
            if variable not in cast.objects or is_stored(base, condition):
                ties[condition].append(variable)
    start: Term = cast.target
    tied = set(reachable([start], ties.__getitem__))
    return [each for each in conditions if each in tied], [each for each in conditions if each not in tied]
