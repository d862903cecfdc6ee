"""The record of what a change did to a store, from which it can be reverted and derived facts brought up to date."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from .clauses import Clause, Statement
from .declarations import declared_keys
from .relation import Contents, Relation
from .repeats import repeated_key
from .terms import Key, Row


class Delta(NamedTuple):
    """The rows that a relation gained and lost, with their stamps."""

    added: dict[Row, int]
    removed: dict[Row, int]

    def inverse(self) -> "Delta":
        return Delta(self.removed, self.added)


@dataclass
class Edit:
    """What a change really did. Each part is noted before it is done, so half an edit can be reverted too."""

    facts: dict[Key, Delta] = field(default_factory=dict)
    replaced: dict[Key, Contents] = field(default_factory=dict)  # as it was before a table went in
    table_rows: int = 0  # how many facts those tables added; negative for the edit that takes them out
    introduced: list[Key] = field(default_factory=list)  # relations that came to be
    dropped: dict[Key, Relation] = field(default_factory=dict)  # and those that ceased to
    rules_added: list[Clause] = field(default_factory=list)
    rules_removed: list[Clause] = field(default_factory=list)
    declared: list[Statement] = field(default_factory=list)
    withdrawn: list[Statement] = field(default_factory=list)
    # The order that each group had before it lost a member: the rules of a predicate, the statements of a word, or
    # (under None) the predicates with rules.
    orders: dict[Key | str | None, list[object]] = field(default_factory=dict)

    def note_order(self, name: Key | str | None, group: Iterable[object]) -> None:
        if name not in self.orders:
            self.orders[name] = list(group)

    @property
    def added(self) -> int:
        """How many of the user's own clauses came."""
        rules = sum(rule.owner is None for rule in self.rules_added)
        return sum(len(delta.added) for delta in self._user_deltas()) + rules + max(self.table_rows, 0)

    @property
    def removed(self) -> int:
        rules = sum(rule.owner is None for rule in self.rules_removed)
        return sum(len(delta.removed) for delta in self._user_deltas()) + rules + max(-self.table_rows, 0)

    @property
    def changes_theory(self) -> bool:
        """Whether a rule or a statement came or went."""
        return bool(self.rules_added or self.rules_removed or self.declared or self.withdrawn)

    @property
    def rewritten(self) -> set[Key]:
        """The predicates whose rules or declarations changed."""
        rules, statements = self.rules_added + self.rules_removed, self.declared + self.withdrawn
        return {*(rule.key for rule in rules), *declared_keys(statements)}

    @property
    def reloaded(self) -> set[Key]:
        """The relations whose rows changed in ways that `facts` does not list."""
        restored = [key for key in self.introduced if key not in self.facts]
        return {*self.replaced, *restored, *(key for key, relation in self.dropped.items() if len(relation))}

    @property
    def redefined(self) -> set[Key]:
        """The predicates that changed by more than a few facts."""
        return {*self.replaced, *self.introduced, *self.dropped, *self.rewritten}

    def _user_deltas(self) -> list[Delta]:
        return [delta for key, delta in self.facts.items() if not repeated_key(key)]

    def __bool__(self) -> bool:
        return bool(self.facts or self.redefined or self.changes_theory)
