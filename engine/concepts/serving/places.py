"""The places that a part has in the operators. Each is a step with the target as one parameter: `sew(X, _, _)`."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from ....kb.operators import Operator
from ....kb.terms import Term, Var, key_of
from ....kb.unify import match, substitute
from ...core.base import Base
from ...planning.domain import operator_of, operators
from ..formulation.cast import TYPING, classified, instances
from ..formulation.definition import Purpose

_ANY = Var()


class Parameter(NamedTuple):
    operator: Operator
    variable: Var

    def place(self, target: Var) -> Term:
        others: dict[Var, Term] = {variable: Var() for variable in self.operator.parameters}
        return substitute(self.operator.head, others | {self.variable: target})

    def types(self, base: Base) -> list[Term]:
        """The preconditions that may be giving it a type, all written with one variable."""
        own = [goal for goal in self.operator.preconditions if classified(base, goal) is self.variable]
        return [substitute(goal, {self.variable: _ANY}) for goal in own]


def parameters(base: Base) -> Iterator[Parameter]:
    return (Parameter(operator, variable) for operator in operators(base) for variable in operator.parameters)


def entrances(base: Base, purpose: Purpose) -> list[tuple[Operator, Term]]:
    """For each of a purpose's places, the operator, and its precondition with the target in that place."""
    return [
        (each.operator, substitute(each.operator.precondition, {each.variable: purpose.target}))
        for each in parameters(base)
        if each.variable in fillers(purpose.places, purpose.target, [each.operator.head])
    ]


def fillers(places: Sequence[Term], target: Var, steps: Sequence[Term]) -> list[Term]:
    """The objects that some steps have in these places."""
    matches = [match(place, step) for step in steps for place in places]
    return list(dict.fromkeys(values[target] for values in matches if values))


def filled_parameters(base: Base, steps: Sequence[Term]) -> dict[Parameter, set[Term]]:
    """The objects that a plan gives to each parameter."""
    filled: dict[Parameter, set[Term]] = {}
    for operator, values in map(partial(operator_of, base), steps):
        for variable, value in values.items():
            filled.setdefault(Parameter(operator, variable), set()).add(value)
    return filled


def with_places(base: Base, purpose: Purpose, example: Term, steps: Sequence[Term]) -> Purpose:
    """The purpose, given places if it needs them: those that its example has to itself in a plan, or else all it has.

    With them goes the one like parameter, if there is just one, of each operator that the plan does not use.
    """
    if purpose.is_in_goal or purpose.places:
        return purpose
    filled = filled_parameters(base, steps)
    own = [each for each, things in filled.items() if things == {example}]
    own = own or [each for each, things in filled.items() if example in things]
    types, used = {goal for each in own for goal in each.types(base)[:1]}, {each.operator for each in filled}
    unused = [each for each in parameters(base) if each.operator not in used]
    others = [
        each
        for each in unused
        if types.intersection(each.types(base)) or any(_stands_in(base, each, mine) for mine in own)
    ]
    own += [each for each in others if sum(other.operator is each.operator for other in others) == 1]
    return replace(purpose, places=[each.place(purpose.target) for each in own])


def _stands_in(base: Base, one: Parameter, other: Parameter) -> bool:
    """Whether two operators with one parameter each, which no declared type tells apart, have an effect in common."""
    made = [{each.atom for each in operator.effects if each.kind == "add"} for operator, _ in (one, other)]
    is_typed = base.store.statements("pddl") or any(key_of(goal) == TYPING for goal in one.types(base))
    return (
        not is_typed and len(one.operator.parameters) == len(other.operator.parameters) == 1 and bool(made[0] & made[1])
    )


def places_for(base: Base, target: Var, things: Collection[Term]) -> list[Term]:
    """The places whose types let one of these objects stand there."""
    changed = {effect.pattern for operator in operators(base) for effect in operator.effects}
    of_type = cache(partial(instances, base))

    def admits(parameter: Parameter) -> bool:
        types = [goal for goal in parameter.types(base) if all(match(goal, each) is None for each in changed)]
        return bool(set(things).intersection(*map(of_type, types)))

    return [each.place(target) for each in parameters(base) if admits(each)]
