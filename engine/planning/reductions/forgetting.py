"""A finite task that has a plan whenever an endless one has, to show that there is none."""

from dataclasses import replace

from ....kb.goals import Goal, all_of
from ....kb.operators import Effect, Operator
from ....kb.terms import Key, Var, key_of, struct, variables
from ..relevance import Relevance


def without_new_values(relevance: Relevance, goal: Goal) -> tuple[list[Operator], Goal]:
    """Operators and goal with no mention of the predicates that may take endless values, or of what those decide."""
    effects = [(operator, effect) for operator in relevance.operators for effect in relevance.effects(operator)]
    forgotten = {key_of(effect.atom) for effect in relevance.inventive}
    while True:
        unknown = relevance.resting_on(forgotten)
        kept = {each: _known(relevance, each.goal, unknown) for each in relevance.operators}
        undecided = {key_of(e.atom) for operator, e in effects if not _is_decided(e, operator, kept[operator], unknown)}
        if undecided <= forgotten:
            break
        forgotten |= undecided
    operators = [
        replace(
            operator,
            head=struct(f"step{number}", *_shared(known)),
            preconditions=(known.term,),
            effects=tuple(effect for effect in relevance.effects(operator) if key_of(effect.atom) not in forgotten),
            cost=1,
        )
        for number, (operator, known) in enumerate(kept.items())
    ]
    return operators, _known(relevance, goal, unknown)


def _known(relevance: Relevance, goal: Goal, unknown: set[Key]) -> Goal:
    """The conjunction of those parts of a goal that rest on nothing unknown, and still have their inputs."""
    parts = [part for part in goal.conjuncts if unknown.isdisjoint(part.called_keys())]
    while True:  # a part that is left out may be the one that bound the inputs of another
        bound = relevance.looked_up(all_of(parts))
        kept = [part for part in parts if bound.issuperset(part.shared)]
        if len(kept) == len(parts):
            return all_of(kept)
        parts = kept


def _shared(goal: Goal) -> list[Var]:
    return variables(*[variable for part in goal.conjuncts for variable in part.shared])


def _is_decided(effect: Effect, operator: Operator, known: Goal, unknown: set[Key]) -> bool:
    """Whether the known part of the precondition is enough to tell what an effect does."""
    lost, condition = set(operator.scope) - set(_shared(known)), operator.condition_of(effect)
    return unknown.isdisjoint(condition.called_keys()) and lost.isdisjoint(variables(effect.atom, effect.condition))
