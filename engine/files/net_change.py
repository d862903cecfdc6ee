"""The changes that were made on top of the loaded files, kept so that they can be made again."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

from ...kb.change import Change, FactTable
from ...kb.clauses import Clause, Statement
from ...kb.edits import Edit
from ...kb.repeats import repeated_key, repeats_of
from ...kb.store import Store
from ...kb.terms import Key, Row, struct

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")

PINNED = -1  # the stamp of a removal that no later addition cancels, since no stored fact has this stamp


@dataclass
class Side:
    """The facts, rules and statements that were added, or those that were removed."""

    facts: dict[Key, dict[Row, int]] = field(default_factory=dict)  # with their stamps
    rules: dict[Row, Clause] = field(default_factory=dict)
    statements: dict[Row, Statement] = field(default_factory=dict)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An identity holds the numbered variables of one process, so it is worked out again after pickling."""
        self.facts = state["facts"]
        self.rules = {rule.identity: rule for rule in state["rules"].values()}
        self.statements = {statement.identity: statement for statement in state["statements"].values()}

    def clauses(self, store: Store) -> list[Clause]:
        facts = [
            Clause(struct(key[0], *row), source=store.source_at(max(stamp, 0)))
            for key, rows in self.facts.items()
            for row, stamp in rows.items()
        ]
        return [*facts, *self.rules.values()]


@dataclass
class NetChange:
    """The net effect of the changes that were not loads. One that takes back another leaves no trace."""

    came: Side = field(default_factory=Side)
    went: Side = field(default_factory=Side)
    bulk: dict[Key, int] = field(default_factory=dict)  # how many rows came in long tables, which are not copied here
    marks: list[object] = field(default_factory=list)  # one for each such table, to tell it from another as long

    def copy(self) -> "NetChange":
        came, went = (
            Side({key: dict(rows) for key, rows in side.facts.items()}, dict(side.rules), dict(side.statements))
            for side in (self.came, self.went)
        )
        return NetChange(came, went, dict(self.bulk), list(self.marks))

    def note(self, edits: list[Edit]) -> None:
        for edit in edits:
            self._note(edit)

    def _note(self, edit: Edit) -> None:
        came, went = self.came, self.went
        for key, delta in edit.facts.items():
            here, gone = came.facts.setdefault(key, {}), went.facts.setdefault(key, {})
            _move(delta.removed, here, gone)
            _move(delta.added, gone, here)
            for side, rows in ((came, here), (went, gone)):
                if not rows:
                    del side.facts[key]
        if edit.rules_removed or edit.rules_added:
            _move({rule.identity: rule for rule in edit.rules_removed if not rule.owner}, came.rules, went.rules)
            _move({rule.identity: rule for rule in edit.rules_added if not rule.owner}, went.rules, came.rules)
        if edit.withdrawn or edit.declared:
            _move({each.identity: each for each in edit.withdrawn}, came.statements, went.statements)
            _move({each.identity: each for each in edit.declared}, went.statements, came.statements)
        if edit.replaced:
            self.marks = [*self.marks, object()] if edit.table_rows > 0 else self.marks[:-1]
        for key in edit.replaced:
            self.bulk[key] = self.bulk.get(key, 0) + edit.table_rows
            if not self.bulk[key]:
                del self.bulk[key]

    def forget(self, edits: list[Edit]) -> None:
        """These edits can no longer be undone, so the rows that they removed from long tables need no record."""
        for key, delta in [item for edit in edits for item in edit.facts.items()]:
            if delta.removed and key in self.bulk and (gone := self.went.facts.get(key)):
                for row in delta.removed:
                    if gone.get(row) == 0:  # it came from no file
                        del gone[row]
                self.marks[:1] = [object()]

    def follow_load(self, store: Store) -> None:
        """Take account of a load into `store`: its files may restore what was removed, or repeat what was added."""
        went = self.went
        self._pin_repeats(store)
        for key, rows in list(went.facts.items()):
            went.facts[key] = {row: stamp for row, stamp in rows.items() if row not in store.relations.get(key, ())}
            if not went.facts[key]:
                del went.facts[key]
        for key in {rule.key for rule in went.rules.values()}:
            for rule in store.rules(key):
                went.rules.pop(rule.identity, None)
        for statement in store.statements() if went.statements else ():
            went.statements.pop(statement.identity, None)
        # So that retracting it later holds whatever the files say, what came is also noted as having gone first.
        for key, rows in self.came.facts.items():
            went.facts.setdefault(key, {}).update(dict.fromkeys(rows, PINNED))
        went.rules.update({identity: Clause(rule.head, rule.body) for identity, rule in self.came.rules.items()})

    def _pin_repeats(self, store: Store) -> None:
        """Whether a loaded fact repeats one that came or went here depends on their order, which a reload forgets."""
        for key, rows in [*self.came.facts.items(), *self.went.facts.items()]:
            repeats = store.relations.get(repeats_of(key))
            for row in [row for row in rows if row in store.relations.get(key, ()) and not repeated_key(key)]:
                stamp = None if repeats is None else repeats.stamp(row)
                side = self.went if stamp is None else self.came
                side.facts.setdefault(repeats_of(key), {}).setdefault(row, PINNED if stamp is None else stamp)

    def change(self, store: Store) -> Change:
        """A `Change` that would have this effect again. `store` is the one whose edits were noted."""
        came, went, tables = self.came, self.went, []
        for key in self.bulk:
            stamped = store.relations[key].stamped()
            if rows := [row for row, stamp in stamped.items() if not stamp or _is_typed(store, stamp)]:
                tables.append(FactTable(key[0], [[row[i] for row in rows] for i in range(key[1])]))
        declare, withdraw = list(came.statements.values()), list(went.statements.values())
        return Change(came.clauses(store), went.clauses(store), tables, declare, withdraw)


def _move(items: dict[_Key, _Value], opposite: dict[_Key, _Value], own: dict[_Key, _Value]) -> None:
    """Put the items in `own`, except for those that cancel an entry of `opposite`."""
    if not opposite:
        own.update(items)
        return
    for identity, item in items.items():
        if opposite.get(identity) == item:  # the very one, from the same place
            del opposite[identity]
        else:
            own[identity] = item


def _is_typed(store: Store, stamp: int) -> bool:
    """Whether a fact with this stamp was typed or given as text, and so comes from no file."""
    return str(store.source_at(stamp)).startswith("<")
