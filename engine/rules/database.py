"""The relations of one snapshot: those that are stored, and those that have been derived so far."""

from collections.abc import Iterable
from copy import copy
from typing import Any

from ...kb.overlay import overlay_of
from ...kb.relation import Relation
from ...kb.store import Store
from ...kb.terms import Key
from .analysis.literals import Component, Predicate


class Database:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.derived: dict[Predicate, Relation] = {}
        self.maintained: set[Component] = set()  # their stamps are levels that changes have moved, not exact rounds
        self.failed: set[Component] = set()  # deriving these whole raised an error, so they are asked top-down
        self.fixpoints: dict[tuple[Any, ...], Any] = {}  # evaluations of pruned recursions; each key starts with one
        self.tallies: dict[Component, dict[Any, Any]] = {}  # the running totals of each maintained component
        self.disturbed: set[Predicate] = set()  # changed or dropped since the watches were last compared
        self._borrowed: dict[Predicate, Relation] = {}  # derived relations that belong to another database
        self._origin: Database | None = None  # the one that it is an overlay of
        self._empty: dict[Key, Relation] = {}

    def overlay(self, store: Store) -> "Database":
        """A database over an overlay of the store. It shares each derived relation until it has to change it."""
        twin = copy(self)
        twin.store, twin.derived, twin._borrowed = store, dict(self.derived), dict(self.derived)
        twin.maintained, twin.failed, twin.fixpoints = set(self.maintained), set(), {}
        twin.tallies, twin.disturbed, twin._origin = {}, set(), self
        return twin

    def relation(self, predicate: Predicate) -> Relation | None:
        """All the facts of a predicate, if they are at hand."""
        if not predicate.stored:
            return self.derived.get(predicate)
        key = predicate.key
        if key in self.store.relations:
            return self.store.relations[key]
        if key not in self._empty:
            self._empty[key] = Relation(key[1], self.store.codes)
        return self._empty[key]

    def __getitem__(self, predicate: Predicate) -> Relation:
        """The same, for a predicate whose facts are known to be at hand."""
        relation = self.relation(predicate)
        assert relation is not None
        return relation

    def has_derived(self, component: Component) -> bool:
        return component.members[0] in self.derived

    def borrow(self, lender: "Database", component: Component) -> None:
        """Share a component that another database has derived from the same facts."""
        for member in component.members:
            self.derived[member] = self._borrowed[member] = lender.derived[member]
        if component in lender.maintained:
            self.maintained.add(component)

    def shared_tallies(self, component: Component) -> dict[Any, Any] | None:
        """The running totals of the database that it overlays, if the two still share a component's facts."""
        first, origin = component.members[0], self._origin
        if origin is None or self._borrowed.get(first) is not self.derived[first]:
            return None
        return origin.tallies.setdefault(component, {}) if origin.derived.get(first) is self.derived[first] else None

    def own(self, component: Component) -> bool:
        """Make a derived component's relations safe to change. True if that replaced them with overlays."""
        borrowed = [each for each in component.members if self._borrowed.pop(each, None) is self.derived[each]]
        self.derived.update({member: overlay_of(self.derived[member]) for member in borrowed})
        return bool(borrowed)

    def own_relations(self) -> list[Relation]:
        """The derived relations that it does not share with another database."""
        return [relation for each, relation in self.derived.items() if relation is not self._borrowed.get(each)]

    def drop(self, predicates: Iterable[Predicate]) -> bool:
        """Forget the derived facts of these predicates. False if they had none."""
        dropped = [predicate for predicate in predicates if self.derived.pop(predicate, None) is not None]
        self.maintained.difference_update([predicate.component for predicate in dropped])
        self.disturbed.update(dropped)
        for predicate in dropped:
            self.tallies.pop(predicate.component, None)
        return bool(dropped)
