"""The computed relations through which rules see categories and decisions. Every start-up imports this."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

from ...kb.terms import Key, Row, Term
from ..base import Base
from ..explain.computed import Explainer, Reasons, register
from ..rules.builtins import Builtin, Mode

# Each with how many of its leading arguments it can look up by. The hidden two are an abstraction's own tables.
RELATIONS: dict[Key, int] = {
    ("category", 3): 3,
    ("same_category", 3): 3,
    ("category_span", 3): 2,
    ("joins_at", 4): 3,
    ("best_action", 2): 1,
    ("expected_utility", 3): 2,
    ("$utility", 4): 3,
    ("$probability", 3): 2,
}


def define_relations(base: Base) -> None:
    for key, keyed in RELATIONS.items():
        modes = [
            Mode(inputs, partial(_solutions, base, key, inputs), fanout=8 ** (keyed - count), lazy=keyed - count > 1)
            for count in range(keyed, -1, -1)
            for inputs in combinations(range(keyed), count)
        ]
        base.define(key, Builtin(tuple(modes), kind="computed"))
        register(base, key, Explainer(partial(_why, base), partial(_whynot, base)))


def _solutions(base: Base, key: Key, inputs: tuple[int, ...], *values: Term) -> Iterator[Row]:
    from .facts import rows

    given = dict(zip(inputs, values))
    outputs = [place for place in range(key[1]) if place not in given]
    found = rows(base, key[0], *map(given.get, range(RELATIONS[key])))
    return (tuple([row[place] for place in outputs]) for row in found)


def _why(base: Base, goal: Term) -> Reasons:
    from .explanations import why

    return why(base, goal)


def _whynot(base: Base, goal: Term) -> Reasons:
    from .explanations import whynot

    return whynot(base, goal)
