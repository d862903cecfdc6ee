"""Where a relation has room for one value only, so that a repair replaces that value and adds no second.

Keys (functional dependencies) that are not declared are inferred from the stored facts: if each vessel has one
material, then the first column of `material/2` is a key.
"""

from collections.abc import Collection
from functools import cache
from operator import itemgetter

from ....kb.terms import Key, Struct, Term, args_of, is_ground, key_of
from ....kb.unify import match, numbered
from ...core.snapshot import Snapshot
from ..asking import some_rows
from .reach import Dependencies
from .tweaks import Tweaks, added, removed

_MAX_SCANNED = 2_000  # rows; a longer relation is judged by its own estimate of the rows to a key, and by a sample
_NEARLY_ONE = 1.01  # what that estimate may be, for a key
_SAMPLED = 6  # rows of that sample, which cost a lookup each
_MIN_OWNED = 3  # rows; with fewer it is no sign of ownership that no two subjects have the same thing
_MIN_PAIRED = 5  # the same if each subject has one thing, which may as well be a grade or a colour
_MAX_HOLDERS = 20  # of one value, that are looked at to see whether it goes with others


class Keys:
    """The keys of the stored relations, as they bear on repairs to a goal that is about `subjects`."""

    def __init__(self, base: Snapshot, dependencies: Dependencies, subjects: Collection[Term]) -> None:
        self._base, self._dependencies, self._subjects = base, dependencies, subjects
        self._is_key, self._facts = cache(self._are_distinct), cache(base.store.facts)

    def superseded(self, fact: Term) -> list[Term]:
        """The stored facts that have the same key as a new fact."""
        return [old for slot in self._slots(fact) for old in self._facts(slot)]

    def is_single_valued(self, fact: Term) -> bool:
        """Whether a new fact may never stand beside one with the same key.

        It may if the relation has a single row, which shows nothing, or if the rules expect several values.
        """
        if self._declared_slot(fact) is not None:
            return True
        rows = self._base.store.relations.get(key_of(fact), ())
        return len(rows) > 1 and key_of(fact) not in self._dependencies.many_valued and bool(self._slots(fact))

    def allow(self, tweaks: Tweaks) -> bool:
        """Whether a change leaves each single-valued relation with one fact for each key."""
        for slot in [slot for fact in added(tweaks) if self.is_single_valued(fact) for slot in self._slots(fact)]:
            kept = [old for old in self._facts(slot) if old not in removed(tweaks)]
            if len(kept) + sum(match(slot, new) is not None for new in added(tweaks)) > 1:
                return False
        return True

    def borrowed(self, fact: Term) -> list[Term]:
        """If a new fact gives its subject a thing that belongs to another, the stored facts about that thing.

        That is so in a relation like `has_part(Whole, Part)`, where each part has facts of its own, and one whole.
        """
        key, store = key_of(fact), self._base.store
        if key[1] != 2 or not isinstance(thing := args_of(fact)[1], str) or key not in store.relations:
            return []
        least = _MIN_PAIRED if self._is_key(key, (0,)) else _MIN_OWNED
        if len(store.relations[key]) < least or not self._is_key(key, (1,)) or not self._facts(_pattern(fact, (1,))):
            return []
        facts = [each for each in self._dependencies.facts_about(thing) if key_of(each) != key]
        return [] if any(arg in self._subjects for each in facts for arg in args_of(each)) else facts

    def reclassifies(self, fact: Term) -> bool:
        """Whether a new fact gives a thing one more value, of a kind that no stored thing has together with another.

        A part may be both flat and sealed; but if nothing that is a handle is anything else, a base cannot be one too.
        """
        if key_of(fact)[1] != 2 or not is_ground(fact) or not self._facts(_pattern(fact, (0,))):
            return False
        holders = self._facts(_pattern(fact, (1,)))[:_MAX_HOLDERS]
        return bool(holders) and all(len(self._facts(_pattern(each, (0,)))) == 1 for each in holders)

    def _declared_slot(self, fact: Term) -> Term | None:
        """The pattern of the rows with a fact's key, if one is declared and the fact has values for it."""
        declaration = self._base.store.declaration(key_of(fact))
        if declaration is None or declaration.key is None or not all(map(is_ground, declaration.key_of(args_of(fact)))):
            return None
        return _pattern(fact, declaration.key)

    def _slots(self, fact: Term) -> list[Term]:
        """For each key of the fact's relation, the pattern that the fact shares with any that it would supersede.

        The key is the fewest leading columns that will do. But if no stored row begins with a subject of the goal, a
        column in which the fact has one is tried first.
        """
        if (declared := self._declared_slot(fact)) is not None:
            return [declared]
        key, args = key_of(fact), args_of(fact)
        if key not in self._base.store.relations or len(args) < 2:
            return []
        own = [(i,) for i, arg in enumerate(args) if arg in self._subjects]
        first = (_pattern(Struct(key[0], (subject, *args[1:])), (0,)) for subject in self._subjects)
        if len(self._base.store.relations[key]) == 1 or any(map(self._facts, first)):
            own = []
        leading = [tuple(range(count)) for count in range(1, len(args))]
        found = [columns for columns in own + leading if self._is_key(key, columns)][:1]
        if self.borrowed(fact):
            found.append((1,))
        slots = [_pattern(fact, columns) for columns in found if all(is_ground(args[i]) for i in columns)]
        return [slot for slot in slots if len(self._facts(slot)) <= 1]  # a sample may have missed them

    def _are_distinct(self, key: Key, columns: tuple[int, ...]) -> bool:
        """Whether no two stored rows of a relation agree in these columns."""
        relation = self._base.store.relations[key]
        if len(relation) > _MAX_SCANNED:
            samples = (_pattern(Struct(key[0], row), columns) for row in some_rows(self._base, key, _SAMPLED))
            return relation.fanout(columns) < _NEARLY_ONE and all(len(self._facts(s)) == 1 for s in samples)
        rows = some_rows(self._base, key, _MAX_SCANNED)
        return 0 < len(rows) == len(set(map(itemgetter(*columns), rows)))


def _pattern(fact: Term, columns: Collection[int]) -> Term:
    """The fact with variables outside these columns. They are numbered, so that equal patterns share a lookup."""
    return Struct(key_of(fact)[0], tuple([arg if i in columns else numbered(i) for i, arg in enumerate(args_of(fact))]))
