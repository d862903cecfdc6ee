"""Errands: the steps that only get things into place. Which way they go is an accident of where the example began."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ....kb.goals import TRUE, conjuncts
from ....kb.operators import Effect
from ....kb.terms import Term, args_of, is_ground, key_of
from ....kb.unify import match, substitute, unify
from ...core.base import Base
from ...planning.domain import operator_of
from ...planning.steps import is_computed
from ..regression.read_sets import ReadSets
from .objects import mentions


class _Step(NamedTuple):
    needs: list[Term]
    effects: list[Effect]
    moves: dict[Term, Term]  # each fact that it adds in place of one of the same predicate, and that one


class Errands:
    """The errands of a ground plan, seen from one of its objects.

    An errand moves something for a later step, or serves only other errands. A step that involves the object is one
    only if what moves is that object's own state, and the last such step never is.
    """

    def __init__(self, base: Base, goal: Term, plan: Sequence[Term], example: Term) -> None:
        self._steps = [*[_step(base, step) for step in plan], _Step(conjuncts(goal), [], {})]
        self._uses = _causal_links(self._steps, ReadSets(base))
        self._example, self._involved = example, {i for i, step in enumerate(plan) if mentions([step], example)}
        self._errands: set[int] = set()
        for place in reversed(range(len(plan))):
            self._errands |= {place} if self._is_errand(place) else set()
        self._asked = defaultdict[object, list[tuple[Term, bool]]](list)
        for place, step in enumerate(self._steps):
            for need in step.needs:
                self._asked[key_of(need)].append((need, place in self._errands))

    @property
    def arranged(self) -> list[Term]:
        """The facts that errands supply to the other steps, unless those only move the thing further."""
        uses = [use for place in sorted(self._errands) for use in self._uses[place]]
        uses = [(fact, user) for fact, user in uses if fact not in self._steps[user].moves.values()]
        return list(dict.fromkeys(fact for fact, user in uses if user not in self._errands))

    def askers(self, condition: Term) -> set[bool]:
        """For each step that has a condition among its own, and for the goal, whether that is an errand."""
        return {is_errand for need, is_errand in self._asked[key_of(condition)] if match(need, condition) is not None}

    def _is_errand(self, place: int) -> bool:
        step, uses, goal = self._steps[place], self._uses[place], len(self._steps) - 1
        if place == max(self._involved, default=None) or any(user == goal for _, user in uses):
            return False
        if not step.moves:
            users = {user for _, user in uses}
            return bool(users) and users <= self._errands and (place not in self._involved or users <= self._involved)
        if place in self._involved and not any(
            self._example in args_of(new) and self._example in args_of(old) for new, old in step.moves.items()
        ):
            return False
        spent = {key_of(effect.atom) for effect in step.effects if effect.kind == "set"}
        return all(fact in step.moves or key_of(fact) in spent or user in self._errands for fact, user in uses)


def _step(base: Base, step: Term) -> _Step:
    operator, values = operator_of(base, step)
    needs = [substitute(goal, values) for goal in operator.preconditions]
    effects = [each._replace(atom=substitute(each.atom, values)) for each in operator.effects]
    sure = [effect for effect in effects if effect.condition == TRUE]
    left = [effect.atom for effect in sure if effect.kind == "del" and effect.atom in needs]
    moves = {new.atom: old for new in sure for old in left if new.kind == "add" and key_of(new.atom) == key_of(old)}
    for new in [effect for effect in sure if effect.kind == "set" and not is_computed(args_of(effect.atom)[-1])]:
        moves.update((new.atom, old) for old in needs if match(new.pattern, old) is not None)
    return _Step(needs, effects, moves)


def _causal_links(steps: Sequence[_Step], read_sets: ReadSets) -> dict[int, list[tuple[Term, int]]]:
    """For each step, the facts that it may supply, each with a later step that reads it."""
    uses = defaultdict[int, list[tuple[Term, int]]](list)
    suppliers = defaultdict[object, dict[Term, int]](dict)  # of the facts that still stand, by predicate

    def standing(pattern: Term) -> list[Term]:
        facts = suppliers[key_of(pattern)]
        if is_ground(pattern) and pattern in facts:
            return [pattern]
        return [fact for fact in facts if unify(pattern, fact) is not None]

    for place, step in enumerate(steps):
        for atom in [atom for need in step.needs for atom, _, helps in read_sets.readings(need) if helps]:
            for fact in standing(atom):
                uses[suppliers[key_of(fact)][fact]].append((fact, place))
        for effect in step.effects:
            if effect.kind != "add" and effect.condition == TRUE:
                for fact in standing(effect.pattern):
                    del suppliers[key_of(fact)][fact]
        for effect in step.effects:
            if effect.kind != "del":
                is_exact = effect.kind == "add" or effect.atom in step.moves
                suppliers[key_of(effect.atom)][effect.atom if is_exact else effect.pattern] = place
    return uses
