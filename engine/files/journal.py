"""Keeps a base's unsaved changes on disk, so that they outlive a crash.

A journal is JSON Lines. The first record has all that was changed on top of the loaded files, and each further one a
change. Every record names those files, so that it can be used whichever others are damaged.
"""

import json
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeAlias

from ...kb.change import Change
from ...kb.clauses import Clause
from ...kb.edits import Edit
from ...kb.errors import KBError, Warn
from ...kb.formats.files import replace_file
from ...kb.formats.saved import item_texts, repeats_in
from ...kb.formats.sources import Request
from ...kb.store import is_fact
from ...kb.syntax.operators import STANDARD, using
from ...kb.syntax.writer import write
from ...kb.terms import Struct
from ..core.base import Base
from ..core.changes import Changed
from ..report.model import counted
from .loading import read_saved, rebuild
from .net_change import NetChange
from .session import Origins, session

if sys.platform != "win32":
    import fcntl

_FORMAT = 3
_TEXT_FORMATS = {2: 1, 3: 2}  # for each format of journal, the saved format of the clauses in it

Record: TypeAlias = dict[str, Any]


@dataclass
class Abandoned:
    """The journal of a process that ended without saving or discarding its changes."""

    path: Path
    when: datetime
    loads: list[list[Request]]
    version: int  # the saved format of its clauses
    effect: dict[str, bool]  # the text of each clause or statement that changed, and whether it came or went
    damaged: int  # how many lines could not be read
    saved_from: list[Path] = field(default_factory=list)  # what the file last saved holds, if it is recovered on that

    @property
    def changes(self) -> int:
        return len(self.effect)

    def change(self, warn: Warn) -> Change:
        """The net effect of its sound records."""
        came, went = ("\n".join(text for text in self.effect if self.effect[text] is side) for side in (True, False))
        change = read_saved(came, "<recovered>", self.version, warn)
        gone = read_saved(went, "<recovered>", self.version, lambda *_: None)
        # The declarations that a migration appends have no place in the text, and were never withdrawn.
        change.remove, change.withdraw = _clauses(gone), [each for each in gone.declare if each.source]
        with using(STANDARD):
            change.extend(Change(add=repeats_in(came), remove=repeats_in(went)))
        return change

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)


class _Save(NamedTuple):
    """A file that the base was saved to, and the loads and the changes on top of them that it holds."""

    path: Path
    loads: list[list[Request]]
    effect: dict[str, bool]


class Journal:
    """Records each change to a base in a file of `folder`, which exists and is locked while there are unsaved changes.

    Make it once the first files are loaded.
    """

    def __init__(self, base: Base, folder: Path) -> None:
        self._base, self._session = base, session(base)
        self._path = folder / f"{os.urandom(8).hex()}.journal"
        first = [request.path for requests in self._session.origins.loads for request in requests]
        self._started_on = sorted(map(str, first)) or [os.getcwd()]
        self._file: BinaryIO | None = None
        self._origins: Origins | None = None  # those that the file's first line describes
        self._failing = False
        self._last_save: _Save | None = None
        self._heading: Record = {}  # what every record repeats
        base.listeners.append(self._update)
        self._session.save_listeners.append(self._note_save)

    def abandoned(self) -> list[Abandoned]:
        """The journals of sessions that began with the same files as this one, or last saved to its one file.

        With no files, they are those that began with none in the same folder. The newest is first.
        """
        found = []
        for path in set(self._path.parent.glob("*.journal")) - {self._path}:
            with suppress(OSError), path.open("rb") as file:
                _lock(file, wait=False)  # one that is in use is left alone
                if journal := _read(path, file.readlines(), self._started_on):
                    found.append(journal)
        return sorted(found, key=lambda each: each.when, reverse=True)

    def recover(self, found: Abandoned) -> Changed:
        """Load an abandoned journal's files as they are now, and make its changes again, which this one then keeps."""
        with self._base:
            origins = self._session.origins
            change = origins.on_top.change(self._base.store)
            change.extend(found.change(self._base.warn))
            for request in origins.read.values() if found.saved_from else ():
                self._session.saved_from[request.path] = set(found.saved_from)
            later = [requests for requests in found.loads if requests not in origins.loads]
            for clause in () if later else filter(is_fact, change.remove):
                if not self._base.store.has_fact(clause.head):
                    advice = "if it was edited, look for a second value"
                    self._base.warn(f"`{write(clause.head)}` had been removed, and is no longer in the files; {advice}")
                    break
            changed = rebuild(self._base, origins.loads + later, change, force=True)
        if found.damaged:
            kept = found.path if self._failing else found.path.replace(found.path.with_suffix(".damaged"))
            lines = counted(found.damaged, "damaged line")
            self._base.warn(f"the changes on {lines} of the journal were not recovered; it is kept as `{kept}`")
        elif not self._failing:
            found.discard()
        return changed

    def sync(self) -> None:
        """Force the journal to disk. Until then its latest changes would survive a crash, but not a power cut."""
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

    def _note_save(self, path: Path) -> None:
        origins = self._session.origins
        self._last_save = _Save(path, origins.loads, _effect([self._record(origins.on_top)]))
        self._update([])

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
        self._heading = {"format": _FORMAT, "started_on": self._started_on, "loads": _as_json(origins.loads)}
        record, save = self._record(origins.on_top), self._last_save
        if save and origins.loads[: len(save.loads)] == save.loads:  # or else the file holds a load that was undone
            self._heading |= {"saved_to": [str(save.path)], "loads_saved": len(save.loads)}
            record["since_save"] = _difference(save.effect, _effect([record]))
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        replace_file(self._path, [self._line(record)])
        self._file = self._path.open("ab")
        _lock(self._file, wait=True)

    def _append(self, file: BinaryIO, edits: list[Edit]) -> None:
        latest = NetChange()
        latest.note(edits)
        file.write(self._line(self._record(latest)))
        file.flush()

    def _record(self, on_top: NetChange) -> Record:
        change = on_top.change(self._base.store)
        with using(STANDARD):  # records are read back in no set order
            added, removed = item_texts(_clauses(change), change.declare), item_texts(change.remove, change.withdraw)
        return {"added": added, "removed": removed}

    def _line(self, record: Record) -> bytes:
        return f"{json.dumps(self._heading | record)}\n".encode()


def _read(path: Path, lines: list[bytes], files: list[str]) -> Abandoned | None:
    """What the sound lines of a journal say to a session that began with these files, if they are meant for it."""
    found: Abandoned | None = None
    records, heading = [], dict[str, Any]()
    for line in lines:
        with suppress(ValueError, LookupError, TypeError, KBError):
            record = json.loads(line)
            fields = heading | record  # in a journal of format 2, only the first line has a heading
            version, loads = _TEXT_FORMATS[fields["format"]], fields["loads"]
            if files == fields.get("saved_to"):
                record, loads = record.get("since_save", record), loads[fields["loads_saved"] :]
            elif files != fields["started_on"]:
                continue
            read_saved("\n".join([*record["added"], *record["removed"]]), "", version, lambda *_: None)
            requests = [[Request(Path(file), *rest) for file, *rest in load] for load in loads]
            found = found or Abandoned(path, datetime.fromtimestamp(path.stat().st_mtime), requests, version, {}, 0)
            found.saved_from = [Path(file) for load in fields["loads"][: -len(loads) or None] for file, *_ in load]
            heading = heading or {key: fields[key] for key in ("format", "started_on", "loads")}
            records.append(record)
    whole = sum(line.endswith(b"\n") for line in lines)  # a line that the crash cut short was never a change that stood
    return found and replace(found, effect=_effect(records), damaged=max(whole - len(records), 0))


def _effect(records: list[Record]) -> dict[str, bool]:
    """For each text that these records change on balance, whether it came or went."""
    effect: dict[str, bool] = {}
    had_gone: set[str] = set()  # such a text may be in the files, so removing it again does not just cancel adding it
    for record in records:
        for text in record["removed"]:
            if not effect.pop(text, False) or text in had_gone:
                effect[text] = False
                had_gone.add(text)
        effect.update(dict.fromkeys(record["added"], True))
    return effect


def _difference(old: dict[str, bool], new: dict[str, bool]) -> Record:
    """The record that leads from one effect on the loaded files to another."""
    changed = {text: not came for text, came in old.items() if text not in new}
    changed |= {text: came for text, came in new.items() if old.get(text) is not came}
    return {"added": [text for text in changed if changed[text]], "removed": [t for t in changed if not changed[t]]}


def _as_json(loads: list[list[Request]]) -> list[list[object]]:
    return [[(str(path), name, options) for path, name, options in requests] for requests in loads]


def _clauses(change: Change) -> list[Clause]:
    """The clauses that a change adds, singly or in tables."""
    return change.add + [Clause(Struct(table.name, row)) for table in change.tables for row in zip(*table.columns)]


def _lock(file: BinaryIO, wait: bool) -> None:
    """Mark a journal as in use until its process ends. Raises `OSError` if it is, unless `wait`. Not on Windows."""
    if sys.platform != "win32":
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
