"""Keeps a base's unsaved changes on disk, so that they outlive a crash."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ...kb.clauses import Clause
from ...kb.errors import KBError
from ...kb.formats.export import facts_text
from ...kb.formats.files import replace_file
from ...kb.formats.saved import VERSION, change_text
from ...kb.formats.sources import Request
from ...kb.store import Edit
from ...kb.syntax.reader import read_program
from ...kb.terms import Struct
from ..base import Base
from ..changes import Changed
from .loading import rebuild
from .session import session


@dataclass
class Abandoned:
    """The journal of a process that ended without saving or discarding its changes."""

    path: Path
    when: datetime
    changes: int
    loads: list[list[Request]]
    came: str  # as `.kb` text
    went: str

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)


class Journal:
    """Make it once the first files are loaded. Its file exists while there are unsaved changes."""

    def __init__(self, base: Base, folder: Path) -> None:
        self._base, self._session = base, session(base)
        self._path = folder / f"{os.getpid()}-{os.urandom(4).hex()}.journal"
        first = [request.path for requests in self._session.origins.loads for request in requests]
        self._started_on = sorted(map(str, first)) or [os.getcwd()]
        self._failing = False
        base.listeners.append(self._update)
        self._session.save_listeners.append(self._update)

    def abandoned(self) -> list[Abandoned]:
        """Those that began with the same files, or with none in the same folder. The newest is first."""
        found = []
        for path in self._path.parent.glob("*.journal"):
            with suppress(OSError, ValueError, LookupError, TypeError):  # not a journal, so it is left alone
                record = json.loads(path.read_bytes())
                if (record["format"], record["started_on"]) == (VERSION, self._started_on) and not _runs(record["pid"]):
                    loads = [[Request(Path(file), *rest) for file, *rest in requests] for requests in record["loads"]]
                    when = datetime.fromtimestamp(path.stat().st_mtime)
                    found.append(Abandoned(path, when, record["changes"], loads, record["came"], record["went"]))
        return sorted(found, key=lambda each: each.when, reverse=True)

    def recover(self, found: Abandoned) -> Changed:
        """Load its files as they are now, and make its changes again. They are then this journal's to keep."""
        came, went = read_program(found.came, "<recovered>"), read_program(found.went, "<recovered>")
        gone = [Clause(Struct(table.name, row)) for table in went.tables for row in zip(*table.columns)]
        came.remove, came.withdraw = went.add + gone, went.declare
        with self._base:
            origins = self._session.origins
            change = origins.overlay.change(self._base.store)
            change.extend(came)
            later = [requests for requests in found.loads if requests not in origins.loads]
            changed = rebuild(self._base, origins.loads + later, change)
        if not self._failing:
            found.discard()
        return changed

    def discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def _update(self, _: list[Edit] | None = None) -> None:
        if not self._session.unsaved:
            self.discard()
            return
        try:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            replace_file(self._path, [json.dumps(self._record()).encode()])
            self._failing = False
        except (OSError, KBError) as error:
            if not self._failing:
                self._base.warn(f"unsaved changes would not survive a crash: {error}")
            self._failing = True

    def _record(self) -> dict[str, object]:
        origins = self._session.origins
        change = origins.overlay.change(self._base.store)
        tables = "".join(facts_text(table.name, table.columns) for table in change.tables)
        return {
            "format": VERSION,
            "pid": os.getpid(),
            "started_on": self._started_on,
            "changes": len(origins.overlay),
            "loads": [[(str(path), name, options) for path, name, options in requests] for requests in origins.loads],
            "came": tables + change_text(change.add, change.declare),
            "went": change_text(change.remove, change.withdraw),
        }


def _runs(pid: int) -> bool:
    """Only POSIX can ask without harm; elsewhere every other process is taken to have ended."""
    if os.name != "posix":
        return pid == os.getpid()
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True
