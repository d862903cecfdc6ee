"""How a feature that computes relations tells the other features about them, without being imported by them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...kb.errors import Source, located
from ...kb.goals import conjuncts
from ...kb.terms import InternalName, Key, Row, Struct, Term, Var, key_of
from .base import Problem
from .snapshot import Snapshot

# It is true of everything, so explanations leave it out. With no value given, it lists the objects of the stored facts.
ANY_OBJECT = (InternalName("object"), 1)


class Reasons(NamedTuple):
    goals: Sequence[Term]
    note: str = ""  # a few words, shown beside the goal that these explain
    source: Source | None = None
    is_summary: bool = False  # the note says enough, so the goals are shown only if this is the one that was asked


class Proposal(NamedTuple):
    """Facts to add and to remove that make a computed goal true, for any values of the unknowns that meet `where`."""

    add: Row
    remove: Row
    where: Row
    example: Mapping[Var, Term]  # some such values


class Provider(NamedTuple):
    """One feature's computed relations.

    `why` is given a true ground goal, and names true goals that it rests on, which are proved in turn. `whynot` is
    given a false goal, which may hold variables. All the goals that it names are blockers: the true ones are shown as
    what stands in the way, and the false ones as what failed.
    """

    keys: Collection[Key]
    reads: Sequence[Key]  # the predicates that they are computed from
    why: Callable[[Snapshot, Term], Reasons]
    whynot: Callable[[Snapshot, Term], Reasons]
    check_name: Callable[[Snapshot, Key, str], None]  # raises if a goal's first argument is a name that the base lacks
    problems: Callable[[Snapshot], Iterable[Problem]]  # for `check` to report
    repairs: Callable[[Snapshot, Term], Iterable[Proposal]] = lambda base, goal: ()  # of a false goal
    # Raises if an atom of one of `reads` would find nothing, although the feature has worked out what it asks for.
    check_asked: Callable[[Snapshot, Term], None] = lambda base, atom: None


PROVIDERS: list[Provider] = []


def provider_of(base: Snapshot, key: Key) -> Provider | None:
    """The feature that computes a predicate, unless the user's own clauses have taken its place."""
    return next((each for each in PROVIDERS if key in each.keys and base.kind_of(key) == "computed"), None)


def check_asked(base: Snapshot, goal: Term, source: Source | None = None) -> None:
    """Refuse a query whose `no` would mislead, because a feature keeps the figures that it asks for elsewhere."""
    for atom in conjuncts(goal):
        for provider in PROVIDERS:
            if type(atom) is Struct and key_of(atom) in provider.reads:
                with located(source):
                    provider.check_asked(base, atom)


def computed_problems(base: Snapshot) -> Iterator[Problem]:
    """What keeps any computed relation from being computed."""
    for provider in PROVIDERS:
        yield from provider.problems(base)
