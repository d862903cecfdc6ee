"""What a repair is made of."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from ....kb.terms import Row, Term, Var
from ....kb.unify import resolve

Point: TypeAlias = dict[Var, int | float]


class Repair(NamedTuple):
    """Facts to add and to remove. It works for any values of the variables in `add` that meet `where`."""

    add: Row
    remove: Row
    where: Row = ()


class Tweak(NamedTuple):
    """One fact is added, removed, or replaced. The new one may hold unknowns."""

    old: Term | None
    new: Term | None


Tweaks: TypeAlias = tuple[Tweak, ...]


def added(tweaks: Tweaks) -> Row:
    return tuple([new for _, new in tweaks if new is not None])


def removed(tweaks: Tweaks) -> Row:
    return tuple([old for old, _ in tweaks if old is not None])


def filled(tweaks: Tweaks, values: Mapping[Var, Term]) -> Tweaks:
    return tuple([Tweak(old, None if new is None else resolve(new, values)) for old, new in tweaks])
