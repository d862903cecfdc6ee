"""Keeps a base's unsaved changes on disk, so that they outlive a crash.

A journal is JSON Lines. The first has the loads and all that was changed on top of them, and each further one a change.
"""

import json
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

from ...kb.change import Change
from ...kb.clauses import Clause
from ...kb.errors import KBError
from ...kb.formats.files import replace_file
from ...kb.formats.saved import item_texts
from ...kb.formats.sources import Request
from ...kb.store import Edit, is_fact
from ...kb.syntax.writer import write
from ...kb.terms import Struct
from ..core.base import Base
from ..core.changes import Changed
from .loading import rebuild
from .migration import Warn, read_saved
from .overlay import Overlay
from .session import Origins, session

_FORMAT = 3
_TEXT_FORMATS = {2: 1, 3: 2}  # for each format of journal, the saved format of the clauses in it


@dataclass
class Abandoned:
    """The journal of a process that ended without saving or discarding its changes."""

    path: Path
    when: datetime
    records: list[dict[str, Any]]

    @property
    def changes(self) -> int:
        return int(self.records[-1]["changes"])

    @property
    def loads(self) -> list[list[Request]]:
        return [[Request(Path(file), *rest) for file, *rest in requests] for requests in self.records[0]["loads"]]

    def change(self, warn: Warn) -> Change:
        """The net effect of its records."""
        came: dict[str, None] = {}
        went = []
        for record in self.records:
            for text in record["removed"]:
                if text in came:
                    del came[text]
                else:
                    went.append(text)
            came.update(dict.fromkeys(record["added"]))
        version = _TEXT_FORMATS[self.records[0]["format"]]
        change = read_saved("\n".join(came), "<recovered>", version, warn)
        gone = read_saved("\n".join(went), "<recovered>", version, lambda *_: None)
        # The declarations that a migration appends have no place in the text, and were never withdrawn.
        change.remove, change.withdraw = _clauses(gone), [each for each in gone.declare if each.source]
        return change

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)


class Journal:
    """Make it once the first files are loaded. Its file exists, and is locked, while there are unsaved changes."""

    def __init__(self, base: Base, folder: Path) -> None:
        self._base, self._session = base, session(base)
        self._path = folder / f"{os.urandom(8).hex()}.journal"
        first = [request.path for requests in self._session.origins.loads for request in requests]
        self._started_on = sorted(map(str, first)) or [os.getcwd()]
        self._file: BinaryIO | None = None
        self._origins: Origins | None = None  # those that the file's first line describes
        self._failing = False
        base.listeners.append(self._update)
        self._session.save_listeners.append(lambda: self._update([]))

    def abandoned(self) -> list[Abandoned]:
        """Those that began with the same files, or with none in the same folder. The newest is first."""
        found = []
        for path in set(self._path.parent.glob("*.journal")) - {self._path}:
            # One that is in use, or is no journal, is left alone.
            with suppress(OSError, ValueError, LookupError, TypeError), path.open("rb") as file:
                _lock(file, wait=False)
                first = json.loads(file.readline())
                if first["format"] in _TEXT_FORMATS and first["started_on"] == self._started_on:
                    records = [first, *(json.loads(line) for line in file if line.endswith(b"\n"))]
                    found.append(Abandoned(path, datetime.fromtimestamp(path.stat().st_mtime), records))
        return sorted(found, key=lambda each: each.when, reverse=True)

    def recover(self, found: Abandoned) -> Changed:
        """Load its files as they are now, and make its changes again. They are then this journal's to keep."""
        with self._base:
            origins = self._session.origins
            change = origins.overlay.change(self._base.store)
            change.extend(found.change(self._base.warn))
            later = [requests for requests in found.loads if requests not in origins.loads]
            for clause in () if later else filter(is_fact, change.remove):
                if not self._base.store.has_fact(clause.head):
                    advice = "if it was edited, look for a second value"
                    self._base.warn(f"`{write(clause.head)}` had been removed, and is no longer in the files; {advice}")
                    break
            changed = rebuild(self._base, origins.loads + later, change, force=True)
        if not self._failing:
            found.discard()
        return changed

    def sync(self) -> None:
        """Each change outlives the process at once. After this, those so far outlive a power cut too."""
        if self._file:
            with suppress(OSError):
                os.fsync(self._file.fileno())

    def discard(self) -> None:
        self._close()
        with suppress(OSError):
            self._path.unlink()

    def _close(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError):
                file.close()

    def _update(self, edits: list[Edit]) -> None:
        if not self._session.unsaved:
            self.discard()
            return
        try:
            if self._file and self._origins is self._session.origins and not any(edit.replaced for edit in edits):
                self._append(self._file, edits)
            else:
                self._start_afresh()
            self._failing = False
        except (OSError, KBError) as error:
            self._close()
            if not self._failing:
                self._base.warn(f"unsaved changes would not survive a crash: {error}")
            self._failing = True

    def _start_afresh(self) -> None:
        self._close()
        origins = self._origins = self._session.origins
        loads = [[(str(path), name, options) for path, name, options in requests] for requests in origins.loads]
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        line = self._line(origins.overlay, format=_FORMAT, started_on=self._started_on, loads=loads)
        replace_file(self._path, [line])
        self._file = self._path.open("ab")
        _lock(self._file, wait=True)

    def _append(self, file: BinaryIO, edits: list[Edit]) -> None:
        latest = Overlay()
        latest.note(edits)
        file.write(self._line(latest))
        file.flush()

    def _line(self, overlay: Overlay, **more: object) -> bytes:
        change = overlay.change(self._base.store)
        record = {
            "changes": len(self._session.origins.overlay),
            "added": item_texts(_clauses(change), change.declare),
            "removed": item_texts(change.remove, change.withdraw),
        }
        return f"{json.dumps(more | record)}\n".encode()


def _clauses(change: Change) -> list[Clause]:
    """Those that it adds, singly or in tables."""
    return change.add + [Clause(Struct(table.name, row)) for table in change.tables for row in zip(*table.columns)]


def _lock(file: BinaryIO, wait: bool) -> None:
    """The lock ends with its process, whose number may well be used again. Windows has no such lock."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
