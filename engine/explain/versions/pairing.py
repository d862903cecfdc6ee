"""The answers of two versions, with each old one that has changed beside the new one that takes its place."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....kb.columns.keys import group
from ....kb.columns.symbols import Column
from ....kb.numbers import AMOUNT_PLACES
from ....kb.terms import Term, Var, is_number
from ....kb.values import NULL
from ...rules import quotient, total
from .blame import Blame, BlameSearch
from .sides import Batch, VersionSide, in_version, padded

# Below this size, an amount is a whole number of its smallest units that a double holds exactly.
_LARGEST = 1e11


class Readings(NamedTuple):
    """The values of one variable in one version's answers, as terms and as doubles. What is no number is NaN there."""

    terms: list[Term]
    floats: Column

    @property
    def are_numbers(self) -> bool:
        others = np.flatnonzero(np.isnan(self.floats)).tolist()
        return all(is_number(self.terms[place]) or self.terms[place] == NULL for place in others)

    def parts(self, places: Column) -> list[Term]:
        """A few numbers whose exact sum is that of the amounts at these places."""
        floats = self.floats.take(places)
        units = np.rint(np.where(np.abs(floats) < _LARGEST, floats, 0) * 10**AMOUNT_PLACES)
        is_plain = units / 10**AMOUNT_PLACES == floats
        whole, rest = divmod(sum(units.compress(is_plain).astype(np.int64).tolist()), 10**AMOUNT_PLACES)
        others = [self.terms[place] for place in places.compress(~is_plain).tolist()]
        return [whole, rest / 10**AMOUNT_PLACES, *filter(is_number, others)]


def difference(new: Sequence[Term], old: Sequence[Term] = ()) -> int | float:
    """The sum of some numbers less that of others. It is exact, unless it has more digits than a number holds."""
    return quotient(total([*new, *(-each for each in old if isinstance(each, int | float))]), 1)


class Version(NamedTuple):
    """One version's answers, by variable, and for each change the place of its answer there, or -1."""

    size: int
    amounts: dict[str, Readings]
    places: Column
    is_keyed: bool  # whether `by:` was given, and no two answers have the same values of it

    def values(self, name: str) -> list[Term]:
        """A variable's value in each change, or `null` where this version has no answer."""
        return list(map([*self.amounts[name].terms, NULL].__getitem__, self.places.tolist()))

    def floats(self, name: str) -> Column:
        """A variable's value in each change as a double, or 0 where it is no number or there is no answer."""
        floats: Column = np.append(np.nan_to_num(self.amounts[name].floats), 0)
        return floats.take(self.places)

    def parts(self, name: str, changes: Column) -> list[Term]:
        """Numbers that add up to a variable's total over some changes."""
        places = self.places.take(changes)
        return self.amounts[name].parts(places.compress(places >= 0))


def paired(old: VersionSide, new: VersionSide, by: list[Var], others: list[Var]) -> tuple[Version, Version, Blame]:
    """Both versions of a goal's answers, and what is responsible for the changes.

    Two answers are a pair if each is its version's only one with those values of `by`. Any other that the other version
    lacks is a change by itself.
    """
    before, after = (_answers(side, by + others) for side in (old, new))
    count, both = len(before.owners), [before.values, old.borrowed(after).values]
    size, is_new = count + len(after.owners), np.arange(count + len(after.owners)) >= count

    def numbered(names: list[Var]) -> tuple[Column, Column, Column]:
        """For each answer, a number for its values of `names`, and how many old and new answers have them."""
        columns = padded([np.concatenate([values[name] for values in both]) for name in names], size)
        numbers = group(columns)[1] if size else columns[0]
        olds, news = (np.bincount(part, minlength=size).take(numbers) for part in (numbers[:count], numbers[count:]))
        return numbers, olds, news

    (_, old_copies, new_copies), (keys, olds, news) = numbered(by + others), numbered(by)
    is_changed, is_pair = old_copies != new_copies, (olds == 1) & (news == 1)
    partner = np.full(size, -1)
    partner[keys[count:]] = np.arange(size - count)
    lost, gained = np.flatnonzero(is_changed & ~is_new), np.flatnonzero(is_changed & is_new & ~is_pair) - count
    old_places = np.append(lost, np.full(len(gained), -1))
    new_places = np.append(np.where(is_pair.take(lost), partner.take(keys.take(lost)), -1), gained)
    versions, changed = [], {}
    for side, answers, places, sharing in ((old, before, old_places, olds), (new, after, new_places, news)):
        changes = np.flatnonzero(places >= 0)
        changed[side] = Batch(changes, answers.take(places.take(changes)).values)
        amounts = {v.name: Readings(side.symbols.decode(c), side.symbols.floats(c)) for v, c in answers.values.items()}
        versions.append(Version(len(answers.owners), amounts, places, bool(by) and not (sharing > 1).any()))
    return versions[0], versions[1], BlameSearch(len(old_places)).blame(changed)


def _answers(side: VersionSide, outputs: list[Var]) -> Batch:
    with in_version(side.name):
        query, key = side.base.prepare(side.goal, outputs)
        columns = query.columns(key) if outputs else []
        return Batch(np.arange(len(columns[0] if columns else query.rows(key))), dict(zip(outputs, columns)))
