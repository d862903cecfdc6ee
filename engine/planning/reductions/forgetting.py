"""A finite task that has a plan whenever an endless one has, to show that there is none."""

from collections.abc import Sequence
from dataclasses import replace

from ....kb.clauses import conjoin, conjuncts, keys_in, outer_variables
from ....kb.operators import Effect, Operator
from ....kb.terms import Key, Term, Var, key_of, struct, variables
from ..dependence import Dependence


def without_new_values(dependence: Dependence, goal: Term) -> tuple[list[Operator], Term]:
    """Operators and goal with no mention of the predicates that may take endless values, or of what those decide."""
    effects = [(operator, effect) for operator in dependence.operators for effect in dependence.effects(operator)]
    forgotten = {key_of(effect.atom) for effect in dependence.inventive}
    while True:
        unknown = dependence.resting_on(forgotten)
        kept = {each: _known(dependence, each.preconditions, each.scope, unknown) for each in dependence.operators}
        undecided = {key_of(e.atom) for operator, e in effects if not _is_decided(e, operator, kept[operator], unknown)}
        if undecided <= forgotten:
            break
        forgotten |= undecided
    operators = [
        replace(
            operator,
            head=struct(f"step{number}", *outer_variables(conjoin(goals))),
            preconditions=tuple(goals),
            effects=tuple(effect for effect in dependence.effects(operator) if key_of(effect.atom) not in forgotten),
            cost=1,
        )
        for number, (operator, goals) in enumerate(kept.items())
    ]
    return operators, conjoin(_known(dependence, conjuncts(goal), outer_variables(goal), unknown))


def _known(dependence: Dependence, goals: Sequence[Term], scope: list[Var], unknown: set[Key]) -> list[Term]:
    """The goals that rest on nothing unknown, and still have their inputs."""
    goals = [goal for goal in goals if unknown.isdisjoint(keys_in([goal]))]
    lost = set(scope) - dependence.looked_up(goals)
    return [goal for goal in goals if lost.isdisjoint(variables(goal))]


def _is_decided(effect: Effect, operator: Operator, kept: list[Term], unknown: set[Key]) -> bool:
    lost = set(operator.scope) - set(outer_variables(conjoin(kept)))
    return unknown.isdisjoint(keys_in([effect.condition])) and lost.isdisjoint(variables(effect.atom, effect.condition))
