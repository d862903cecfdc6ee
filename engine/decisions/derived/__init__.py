"""Categories and decisions as derived facts. Every start-up imports this, so the rest waits until it is needed.

`rows` computes the relations. `why` and `whynot` explain them, down to the `premises` that a model's numbers come
from, by way of the `leads` of one action over another and the `keeping` of a few. `repairs` would change a decision.
"""

from functools import partial
from itertools import combinations

from ....kb.terms import Key, Term, key_of
from ...core.base import Problem
from ...core.computed import PROVIDERS, Proposal, Provider, Reasons
from ...core.snapshot import Snapshot
from ...rules import Builtin, Mode, Solutions
from ..predicates import (
    CONDITIONAL,
    LIKELIHOOD,
    MODEL_TABLES,
    OF_ANY_MODEL,
    PROBABILITY,
    RELATIONS,
    STATE_VARIABLE,
    TEST_COST,
)

_FANOUT = 8  # rows that a join should expect for each name not given: a typical count of actions or members


def define_relations(base: Snapshot) -> None:
    for key, keyed in RELATIONS.items():
        modes = [
            Mode(inputs, partial(_solutions, key, inputs), _FANOUT ** (keyed - count), _is_lazy(key, inputs))
            for count in range(keyed, -1, -1)
            for inputs in combinations(range(keyed), count)
        ]
        base.define(key, Builtin(tuple(modes), kind="computed"))


def _solutions(key: Key, inputs: tuple[int, ...], base: Snapshot, *values: Term) -> Solutions:
    from .rows import rows

    given = dict(zip(inputs, values))
    outputs = [place for place in range(key[1]) if place not in given]
    found = rows(base, key[0], *map(given.get, range(RELATIONS[key])))
    solutions = (tuple([row[place] for place in outputs]) for row in found)
    return solutions if _is_lazy(key, inputs) else list(solutions)


def _is_lazy(key: Key, inputs: tuple[int, ...]) -> bool:
    """Whether a mode gives its rows one at a time, as it must where they may be every pair of many members."""
    return RELATIONS[key] - len(inputs) > 1


def _why(base: Snapshot, goal: Term) -> Reasons:
    from .why import why

    return why(base, goal)


def _whynot(base: Snapshot, goal: Term) -> Reasons:
    from .whynot import whynot

    return whynot(base, goal)


def _repairs(base: Snapshot, goal: Term) -> list[Proposal]:
    from .repairs import repairs

    return list(repairs(base, goal))


def _check_name(base: Snapshot, key: Key, name: str) -> None:
    from ..catalog import catalog

    known = catalog(base)
    if name not in known.recipes:
        (known.model if key[0] in OF_ANY_MODEL else known.abstraction)(name)


def _problems(base: Snapshot) -> list[Problem]:
    if not base.store.statements("abstract") and base.kind_of(STATE_VARIABLE) != "user":
        return []
    from ..catalog import catalog

    return list(catalog(base).problems())


def _check_asked(base: Snapshot, atom: Term) -> None:
    if key_of(atom) in (PROBABILITY, LIKELIHOOD) and base.kind_of(CONDITIONAL) == "user":
        from ..networks.facts import check_is_stated

        check_is_stated(base, atom)


_READS = (*MODEL_TABLES, TEST_COST)
PROVIDERS.append(Provider(RELATIONS, _READS, _why, _whynot, _check_name, _problems, _repairs, _check_asked))
