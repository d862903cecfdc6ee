"""Writing files: `save`, and the results of commands. Neither replaces what could not be had again."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...kb.declarations import is_counted
from ...kb.errors import KBError, ReadError, Source
from ...kb.formats import saved
from ...kb.formats.catalog import format_of
from ...kb.formats.files import encoded, exclusive, file_name, read_text, replace_file
from ...kb.formats.sources import Request
from ...kb.syntax.operators import using
from ...kb.syntax.writer import write_key
from ...kb.terms import Term
from ..core.answers import ANSWERS_HEADING, RULE_HEADING
from ..core.base import Base
from ..report.model import Block, Node, counted
from ..report.result import Result
from .session import session


@dataclass(repr=False)
class Saved(Result):
    """Where `save` wrote, and how much."""

    file: str
    clauses: int
    statements: int

    def report(self) -> list[Block]:
        statements = f" and {counted(self.statements, 'statement')}" if self.statements else ""
        return [Node(f"saved {counted(self.clauses, 'clause')}{statements} to {self.file}", style="dim")]

    def to_json(self) -> dict[str, Any]:
        return {"saved": self.file, "clauses": self.clauses, "statements": self.statements}


def save(base: Base, file: Term | None = None, replace: bool = False, source: Source | None = None) -> Saved:
    """Write the whole base. Without `replace`, only a saved base that nobody has changed is written over."""
    with base:
        own, store = session(base), base.store
        if file is None and own.saved_to is None:
            raise KBError('this base has not been saved before; name a file, as in `save "notes.kb"`', source)
        path = Path(file_name(own.saved_to if file is None else file, source))
        if file is not None and not path.suffix and not os.path.isdir(path):
            path = path.with_name(f"{path.name}.kb")
        if format_of(path.suffix).holds not in ("program", None):
            raise KBError(f"`save` writes `.kb` text, so `{path}` would not load; end the name in `.kb`", source)
        real = Path(os.path.realpath(path))
        loaded = own.loaded_from(path)
        text = saved.SavedText(store)
        with exclusive(path, source):
            if not replace and (objection := _objection(path, own.checksums.get(real))):
                advice = "choose another name, or add `replace: true` to write over it"
                raise KBError(f"`{path}` {objection}; {advice}", source)
            _warn_of_saving(base, path, loaded)
            with using(store.operators):
                replace_file(path, text, source)
        if loaded:
            own.rest_on(loaded)
        own.mark_saved(real, text.checksum)
        facts = sum(len(store.relations.get(key, ())) for key in store.predicates())
        rules = sum(rule.owner is None for rule in store.all_rules())
        statements = sum(map(is_counted, store.statements()))
        return Saved(str(path), facts + rules, statements)


def _warn_of_saving(base: Base, path: Path, loaded: Request | None) -> None:
    if loaded and any(request.path != loaded.path for requests in session(base).origins.loads for request in requests):
        base.warn(f"`{path}` now holds what the other files gave too, so `reload` will read it alone")
    for key, builtin in base.program.computed.items():
        if builtin.kind == "python":
            base.warn(f"`{write_key(key)}` is a Python function, so register it again after loading `{path}`")
    base.issue_warnings()


def _objection(path: Path, checksum: str | None) -> str | None:
    """Why a file must not be saved over, or None. `checksum` is the one that it had when last read or written here."""
    text = _existing_text(path)
    if text == "":
        return None
    if text is None or not saved.is_saved(text):
        return "was not written by `save`"
    if not saved.is_unedited(text):
        return "has been edited since it was saved"
    return None if checksum in (None, saved.stated_checksum(text)) else "has been saved from elsewhere in the meantime"


def _existing_text(path: Path) -> str | None:
    """The text of a file: empty if there is no such file, and None if it cannot be read as text."""
    try:
        return read_text(path, str(path)) if os.path.isfile(path) else ""
    except ReadError:
        return None


def check_target(base: Base, file: Term, source: Source | None = None) -> Path:
    """Refuse to put a result over a file that is loaded, or over a program or database that no result made."""
    path = Path(file_name(file, source))
    if session(base).loaded_from(path):
        raise KBError(f"`{path}` is loaded, so writing this there would lose it; choose another name", source)
    if format_of(path.suffix).holds in ("program", "pddl", "database"):
        text = _existing_text(path)
        if text is None or (text and not text.startswith((ANSWERS_HEADING, RULE_HEADING))):
            raise KBError(f"`{path}` holds something other than answers; choose another name", source)
    if not os.path.isdir(path.parent):
        raise KBError(f"`{path}` cannot be written: there is no folder `{path.parent}`", source)
    return path


def write_file(base: Base, file: Term, content: str | bytes, source: Source | None = None) -> None:
    replace_file(check_target(base, file, source), [encoded(content) if isinstance(content, str) else content], source)
