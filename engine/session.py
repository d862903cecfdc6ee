"""Where a base's contents came from: the files that were loaded, and the changes made on top of them.

`reload` reads the first again and repeats the second; the journal records both; and `save` marks a point in them.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from ..kb.change import Change, FactTable
from ..kb.clauses import Clause, Statement
from ..kb.formats.sources import Request
from ..kb.store import Edit, Store
from ..kb.terms import Key, Row, struct
from .base import MAX_UNDO, Base
from .changes import Changed

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")

_PINNED = -1  # a stamp that no stored fact has, so that nothing cancels it


@dataclass
class Side:
    """What came, or what went."""

    facts: dict[Key, dict[Row, int]] = field(default_factory=dict)  # with their stamps
    rules: dict[Row, Clause] = field(default_factory=dict)
    statements: dict[Row, Statement] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(map(len, self.facts.values())) + len(self.rules) + len(self.statements)

    def clauses(self, store: Store) -> list[Clause]:
        facts = [
            Clause(struct(key[0], *row), source=store.source_at(max(stamp, 0)))
            for key, rows in self.facts.items()
            for row, stamp in rows.items()
        ]
        return [*facts, *self.rules.values()]


@dataclass
class Overlay:
    """The net effect of the changes that were not loads. One that takes back another leaves no trace."""

    came: Side = field(default_factory=Side)
    went: Side = field(default_factory=Side)
    bulk: dict[Key, int] = field(default_factory=dict)  # how many rows came in long tables, which are not copied here

    def __len__(self) -> int:
        came, went = self.came, self.went
        both = sum(len(rows.keys() & went.facts.get(key, {}).keys()) for key, rows in came.facts.items())
        return len(came) + len(went) - both - len(came.rules.keys() & went.rules.keys()) + sum(self.bulk.values())

    def copy(self) -> "Overlay":
        came, went = (
            Side({key: dict(rows) for key, rows in side.facts.items()}, dict(side.rules), dict(side.statements))
            for side in (self.came, self.went)
        )
        return Overlay(came, went, dict(self.bulk))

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
        for key in edit.replaced:
            self.bulk[key] = self.bulk.get(key, 0) + edit.table_rows
            if not self.bulk[key]:
                del self.bulk[key]

    def follow_load(self, store: Store) -> None:
        """A load may have brought back some of what went; and it may hold some of what came, unseen."""
        went = self.went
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
            went.facts.setdefault(key, {}).update(dict.fromkeys(rows, _PINNED))
        went.rules.update({identity: Clause(rule.head, rule.body) for identity, rule in self.came.rules.items()})

    def change(self, store: Store) -> Change:
        """The change that has this effect. The store is the one that it was noted in."""
        came, went, tables = self.came, self.went, []
        for key in self.bulk:
            stamped = store.relations[key].stamped()
            if rows := [row for row, stamp in stamped.items() if not stamp or _is_typed(store, stamp)]:
                tables.append(FactTable(key[0], [[row[i] for row in rows] for i in range(key[1])]))
        declare, withdraw = list(came.statements.values()), list(went.statements.values())
        return Change(came.clauses(store), went.clauses(store), tables, declare, withdraw)


def _move(items: dict[_Key, _Value], opposite: dict[_Key, _Value], own: dict[_Key, _Value]) -> None:
    if not opposite:
        own.update(items)
        return
    for identity, item in items.items():
        if opposite.get(identity) == item:  # the very one, from the same place
            del opposite[identity]
        else:
            own[identity] = item


def _is_typed(store: Store, stamp: int) -> bool:
    return str(store.source_at(stamp)).startswith("<")


@dataclass
class Origins:
    loads: list[list[Request]] = field(default_factory=list)  # what each load asked for
    read: dict[object, Request] = field(default_factory=dict)  # every file that they led to, by identity
    overlay: Overlay = field(default_factory=Overlay)
    saved: Overlay = field(default_factory=Overlay)  # the overlay when a file last had all of it


class Session:
    def __init__(self, base: Base) -> None:
        self.origins = Origins()
        self.checksums: dict[Path, str] = {}  # of saved bases, as they were last read or written here
        self.save_listeners: list[Callable[[], None]] = []
        self._base = base
        self._before: deque[Origins | None] = deque(maxlen=MAX_UNDO)  # for each step of history that was a load
        self._coming: Origins | None = None
        self._stays_saved = False
        base.listeners.append(self._follow)

    @property
    def unsaved(self) -> bool:
        """Whether the base holds changes that no file has."""
        return self.origins.overlay != self.origins.saved

    @property
    def files(self) -> list[str]:
        return list({request.name: None for request in self.origins.read.values()})

    @property
    def saved_to(self) -> str | None:
        """Where `save` goes when it names no file: the last saved base that was written or loaded."""
        if not self.checksums:
            return None
        path, here = next(reversed(self.checksums)), Path.cwd()
        return str(path.relative_to(here) if path.is_relative_to(here) else path)

    def path_of(self, name: str) -> Path | None:
        return next((request.path for request in self.origins.read.values() if request.name == name), None)

    def loaded_from(self, path: Path) -> Request | None:
        """The request that read this file, by whatever name."""
        requests = self.origins.read.values() if os.path.exists(path) else ()
        return next((each for each in requests if os.path.exists(each.path) and path.samefile(each.path)), None)

    def mark_saved(self) -> None:
        self.origins.saved = self.origins.overlay.copy()
        for listener in self.save_listeners:
            listener()

    def rest_on(self, file: Request) -> None:
        """This loaded file now holds the whole base, so it takes the place of every load. Those cannot be undone."""
        self.origins = Origins([[file]], self.origins.read)
        while any(self._before):
            self._before.popleft()
        while len(self._base.history) > len(self._before):
            self._base.history.popleft()

    def forget_history(self) -> None:
        self._base.history.clear()
        self._before.clear()

    @contextmanager
    def loading(self, origins: Origins, only_files: bool) -> Iterator[Changed]:
        """A transaction whose edits are not noted: if it stands, these origins account for the base."""
        self._coming, self._stays_saved = origins, only_files and not self.unsaved
        try:
            with self._base.transaction() as changed:
                yield changed
            if self._coming:  # a load that changed nothing was not announced
                self._adopt(origins)
        finally:
            self._coming = None

    def _adopt(self, origins: Origins) -> None:
        self.origins, self._coming = origins, None
        if self._stays_saved:
            origins.saved = origins.overlay.copy()

    def _follow(self, edits: list[Edit]) -> None:
        history = self._base.history
        is_undo = not history or history[-1] is not edits
        if not is_undo:
            self._before.append(self._coming and self.origins)
        if self._coming:
            self._adopt(self._coming)
        elif is_undo and self._before and (earlier := self._before.pop()):
            self.origins = earlier
        else:
            self.origins.overlay.note(edits)


def session(base: Base) -> Session:
    return base.state(Session)
