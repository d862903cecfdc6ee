"""The computed relations through which rules see categories and decisions. Every start-up imports this."""

from functools import partial
from itertools import combinations

from ...kb.terms import Key, Term
from ..base import Base
from ..explain.computed import Explainer, Reasons, register
from ..rules.builtins import Builtin, Mode, Solutions

# Each with how many of its leading arguments it can look up by. The hidden two are an abstraction's own tables.
RELATIONS: dict[Key, int] = {
    ("category", 3): 3,
    ("same_category", 3): 3,
    ("category_span", 3): 2,
    ("joins_at", 4): 3,
    ("best_action", 2): 1,
    ("expected_utility", 3): 2,
    ("cell_utility", 4): 3,
    ("$utility", 4): 3,
    ("$probability", 3): 2,
}
OF_ANY_MODEL = ("best_action", "expected_utility", "cell_utility")  # the others are of abstractions only


def define_relations(base: Base) -> None:
    for key, keyed in RELATIONS.items():
        modes = [
            Mode(inputs, partial(_solutions, base, key, inputs), 8 ** (keyed - count), _is_lazy(key, inputs))
            for count in range(keyed, -1, -1)
            for inputs in combinations(range(keyed), count)
        ]
        base.define(key, Builtin(tuple(modes), kind="computed"))
        register(base, key, Explainer(partial(_why, base), partial(_whynot, base)))


def _solutions(base: Base, key: Key, inputs: tuple[int, ...], *values: Term) -> Solutions:
    from .facts import rows

    given = dict(zip(inputs, values))
    outputs = [place for place in range(key[1]) if place not in given]
    found = rows(base, key[0], *map(given.get, range(RELATIONS[key])))
    solutions = (tuple([row[place] for place in outputs]) for row in found)
    return solutions if _is_lazy(key, inputs) else list(solutions)


def _is_lazy(key: Key, inputs: tuple[int, ...]) -> bool:
    """Every pair of a large abstraction's members is too many to list for a query that wants a few."""
    return RELATIONS[key] - len(inputs) > 1


def _why(base: Base, goal: Term) -> Reasons:
    from .why import why

    return why(base, goal)


def _whynot(base: Base, goal: Term) -> Reasons:
    from .whynot import whynot

    return whynot(base, goal)
