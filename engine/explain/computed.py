"""How a feature explains a relation that it computes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...kb.errors import Source
from ...kb.terms import Key, Term
from ..core.base import Base


class Reasons(NamedTuple):
    goals: Sequence[Term]
    note: str = ""  # a few words, shown beside the goal that these explain
    source: Source | None = None


class Explainer(NamedTuple):
    """`why` is given a true ground goal, and names true goals that it rests on, which are proved in turn.

    `whynot` is given a false goal, which may hold variables. All the goals that it names are blockers: the true ones
    are shown as what stands in the way, and the false ones as what failed.
    """

    why: Callable[[Term], Reasons]
    whynot: Callable[[Term], Reasons]


def register(base: Base, key: Key, explainer: Explainer) -> None:
    base.state(_explainers)[key] = explainer


def explainer_of(base: Base, key: Key) -> Explainer | None:
    return base.state(_explainers).get(key) if base.kind_of(key) == "computed" else None


def _explainers(_: Base) -> dict[Key, Explainer]:
    return {}
