"""Which columns of the stored relations a predicate's rules join with one another."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from typing import TypeAlias

from ....kb.errors import Source
from ....kb.terms import Key, Var, is_internal
from .literals import Absent, Aggregation, Call, Predicate, Rule, own_rules

JoinSide: TypeAlias = frozenset[tuple[Key, int]]  # the stored columns that a goal's values for a variable come from


def joined_columns(predicates: Iterable[Predicate]) -> dict[tuple[JoinSide, JoinSide], Source | None]:
    """The two sides of each join in some predicates, with the place of its rule. Computed values are left out."""
    joins, sides = {}, dict[tuple[Predicate, int], JoinSide]()
    users = sorted([each for each in predicates if not each.library], key=lambda each: each.component.rank)
    for rule in [rule for predicate in users for rule in own_rules(predicate)]:
        for places in _joined_places(rule):
            for place in places if len(places) > 1 else ():
                if place not in sides:
                    sides[place] = _origins(place, sides)
            for one, other in combinations(dict.fromkeys(filter(None, map(sides.get, places))), 2):
                joins[one, other] = rule.clause.source
    return joins


def _joined_places(rule: Rule) -> Iterator[list[tuple[Predicate, int]]]:
    """The arguments of calls that must have one value: those of each variable, and of two that `==` compares."""
    places = _places(rule)
    yield from places.values()
    for call, _ in _calls(rule):
        if call.predicate.key == ("==", 2):
            yield [place for arg in call.args if type(arg) is Var for place in places.get(arg, ())]


def _places(rule: Rule) -> dict[Var, list[tuple[Predicate, int]]]:
    """The arguments of calls at which each variable of a rule stands: first those of the goals that must hold."""
    found: dict[Var, list[tuple[Predicate, int]]] = {}
    for call, shared in _calls(rule):
        for position, arg in enumerate(call.args):
            if type(arg) is Var and arg in shared:
                found.setdefault(arg, []).append((call.predicate, position))
    return found


def _calls(rule: Rule) -> Iterator[tuple[Call, tuple[Var, ...]]]:
    yield from ((each, each.variables) for each in rule.body if isinstance(each, Call))
    closed = [each for each in rule.body if isinstance(each, Absent | Aggregation)]
    yield from ((each.call, each.needs) for each in closed if not each.call.predicate.is_check)


def _origins(place: tuple[Predicate, int], known: Mapping[tuple[Predicate, int], JoinSide]) -> JoinSide:
    """The stored columns that give an argument its values, or that test them. None at all if a rule computes one."""
    pending, seen, found = [place], {place}, set[tuple[Key, int]]()
    for predicate, position in pending:
        if side := known.get((predicate, position)):
            found |= side
            continue
        if predicate.library or predicate.builtin or (predicate.stored and is_internal(predicate.key)):
            return frozenset()
        if predicate.stored:
            found.add((predicate.key, position))
        for rule in predicate.rules:
            places = _places(rule).get(arg, []) if type(arg := rule.head[position]) is Var else []
            if (giver := next((each for each in places if not each[0].library), None)) is None:
                return frozenset()
            pending += [] if giver in seen else [giver]
            seen.add(giver)
    return frozenset(found)
