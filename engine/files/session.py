"""Where a base's contents came from: the files that were loaded, and the changes made on top of them.

`reload` reads the first again and repeats the second; the journal records both; and `save` marks a point in them.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...kb.edits import Edit
from ...kb.formats.sources import Request
from ...kb.terms import Key, Row, Term, key_of
from ..core.base import MAX_UNDO, Base
from ..core.changes import Changed
from .net_change import NetChange

_MIN_UNDO_FACTS = 200_000  # removed facts that `undo` can bring back however small the base is: about 40 MB
_SMALL_STEP = _MIN_UNDO_FACTS // MAX_UNDO  # a history of steps that remove no more than this is within that limit


@dataclass
class Origins:
    """The loads and changes that account for a base's contents."""

    loads: list[list[Request]] = field(default_factory=list)  # what each load asked for
    read: dict[object, Request] = field(default_factory=dict)  # every file that they led to, by identity
    on_top: NetChange = field(default_factory=NetChange)
    saved: NetChange = field(default_factory=NetChange)  # `on_top` as it was at the last save
    headers: dict[object, list[str]] = field(default_factory=dict)  # of each table, in the order that it first had
    reread: Changed | None = None  # the net effect of reading them all afresh, if that is how these came about


class _Step(NamedTuple):
    """One change that `undo` can take back."""

    edits: list[Edit]
    before: Origins | None  # if it was a load
    removed: int  # how many facts it keeps in memory only for that


class Session:
    """Follows each change to a base, and each undo. Get it with `session(base)`."""

    def __init__(self, base: Base) -> None:
        self.origins = Origins()
        self.checksums: dict[Path, str] = {}  # of saved bases, as they were last read or written here
        self.saved_from: dict[Path, set[Path]] = {}  # for each base saved here, the files whose facts it holds
        self.patterns: dict[Key, dict[Row, Sequence[Term]]] = {}  # what each of the files' facts was retracted by
        self.save_listeners: list[Callable[[Path], None]] = []
        self._base = base
        self._last_saved: Path | None = None
        self._steps: deque[_Step] = deque()  # one for each step of the base's history
        self._coming: Origins | None = None  # those of the load that is under way
        self._stays_saved = False  # whether that load leaves nothing unsaved
        base.listeners.append(self._follow)

    @property
    def unsaved(self) -> bool:
        """Whether the base holds changes that no file has."""
        return self.origins.on_top != self.origins.saved

    @property
    def files(self) -> list[str]:
        return list({request.name: None for request in self.origins.read.values()})

    @property
    def saved_to(self) -> str | None:
        """Where `save` goes when it names no file: where it last went, or else the first saved base that was loaded."""
        path, here = self._last_saved or next(iter(self.checksums), None), Path.cwd()
        return None if path is None else str(path.relative_to(here) if path.is_relative_to(here) else path)

    def path_of(self, name: str) -> Path | None:
        return next((request.path for request in self.origins.read.values() if request.name == name), None)

    def loaded_from(self, path: Path) -> Request | None:
        """The request that read this file, by whatever name."""
        requests = self.origins.read.values() if os.path.exists(path) else ()
        return next((each for each in requests if os.path.exists(each.path) and path.samefile(each.path)), None)

    def note_patterns(self, patterns: Sequence[Term], edit: Edit) -> None:
        """Keep what a user asked to remove, so that `reload` can tell if a file has gained facts that match it."""
        for key, delta in edit.facts.items():
            gone, own = self.origins.on_top.went.facts.get(key, {}), tuple(p for p in patterns if key_of(p) == key)
            self.patterns.setdefault(key, {}).update({row: own for row in delta.removed if gone.get(row)})

    def mark_saved(self, path: Path, checksum: str) -> None:
        self._last_saved, self.checksums[path] = path, checksum
        self.saved_from[path] = {request.path for request in self.origins.read.values()}
        self.origins.saved = self.origins.on_top.copy()
        for listener in self.save_listeners:
            listener(path)

    def rest_on(self, file: Request) -> None:
        """After a save over a loaded file, make that file the only load. The earlier loads can no longer be undone."""
        self.origins = Origins([[file]], self.origins.read)
        while any(step.before for step in self._steps):
            self._forget_oldest_step()

    def forget_history(self) -> None:
        while self._steps:
            self._forget_oldest_step()

    def _forget_oldest_step(self) -> None:
        self.origins.on_top.forget(self._steps.popleft().edits)
        while len(self._base.history) > len(self._steps):
            self._base.history.popleft()

    def _limit_history(self) -> None:
        """Forget old steps until, apart from the largest, they hold no more removed facts than the base has facts."""
        if len(self._steps) > MAX_UNDO:
            self._forget_oldest_step()
        if self._steps[-1].removed > _SMALL_STEP:
            allowed = max(_MIN_UNDO_FACTS, sum(map(len, self._base.store.relations.values())))
            while sum(sizes := [step.removed for step in self._steps]) - max(sizes) > allowed:
                self._forget_oldest_step()

    @contextmanager
    def loading(self, origins: Origins, only_files: bool) -> Iterator[Changed]:
        """A transaction for a load. Its edits are no changes on top: if it stands, `origins` replace the session's."""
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
            origins.saved = origins.on_top.copy()

    def _follow(self, edits: list[Edit]) -> None:
        history = self._base.history
        is_undo = not history or history[-1] is not edits
        if not is_undo:
            self._steps.append(_Step(edits, self._coming and self.origins, sum(edit.removed for edit in edits)))
        if self._coming:
            self._adopt(self._coming)
        elif is_undo and self._steps and (earlier := self._steps.pop().before):
            self.origins = earlier
        else:
            self.origins.on_top.note(edits)
        if not is_undo:
            self._limit_history()


def session(base: Base) -> Session:
    return base.root.state(Session)
