"""A whole store as `.kb` text. The first line gives the format's version, and the last a checksum of the rest."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ..clauses import Clause, Statement
from ..declarations import declared_keys
from ..errors import ReadError, Source
from ..relation import Relation
from ..repeats import repeat_of, repeated_fact, repeats_of
from ..store import Store
from ..syntax.operators import DIRECTIVE
from ..syntax.reader import read_term
from ..syntax.writer import write_clause, write_statement
from ..terms import Key, indicator
from .export import facts_text
from .files import encoded

VERSION = 2
_FIRST_LINE = re.compile(r"% Saved by kbshell, format (\d{1,9})\.")
_LAST_LINE = "% End of the saved base. Checksum: "
_REPEAT = "% Entered again: "
_CHUNK_ROWS = 100_000  # facts that are turned into text at once: a few megabytes


class SavedText:
    """A store's saved text as an iterable of pieces, so that a large store is never all in memory twice."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.checksum = ""  # known once the last piece is given

    def __iter__(self) -> Iterator[bytes]:
        digest = _sha256()
        for text in _parts(self._store):
            digest.update(chunk := encoded(text))
            yield chunk
        self.checksum = digest.hexdigest()
        yield f"{_LAST_LINE}{self.checksum}\n".encode()


def _sha256(data: bytes = b"") -> Any:
    from hashlib import sha256  # it loads OpenSSL, which a command that saves nothing should not wait for

    return sha256(data)


def is_saved(text: str) -> bool:
    return bool(_FIRST_LINE.match(text))


def stated_checksum(text: str) -> str:
    return text[text.rfind(_LAST_LINE) :].removeprefix(_LAST_LINE).strip()


def is_unedited(text: str) -> bool:
    checksum: str = _sha256(text[: text.rfind(_LAST_LINE)].encode()).hexdigest()
    return checksum == stated_checksum(text)


def is_cut_short(text: str) -> bool:
    return _LAST_LINE not in text


def version_of(text: str, file: str) -> int:
    """The format that a text was saved in. One that a person wrote is read as today's, and a later one is refused."""
    version = int(first[1]) if (first := _FIRST_LINE.match(text)) else VERSION
    if version > VERSION:
        message = f"this was saved in format {version}, but this kbshell reads only up to {VERSION}; upgrade kbshell"
        raise ReadError(message, Source(file, 1))
    return version


def item_texts(clauses: Iterable[Clause], statements: Iterable[Statement] = ()) -> list[str]:
    return [*map(_clause_text, clauses), *map(write_statement, statements)]


def _clause_text(clause: Clause) -> str:
    fact = repeated_fact(clause)
    return write_clause(clause) if fact is None else _REPEAT + write_clause(Clause(fact))


def repeats_in(text: str) -> list[Clause]:
    """The records of repeats among some `item_texts`. They are comments, which reading the text passes over."""
    facts = [line.removeprefix(_REPEAT) for line in text.split("\n") if line.startswith(_REPEAT)]
    return [repeat_of(Clause(read_term(fact))) for fact in facts]


def _parts(store: Store) -> Iterator[str]:
    yield f"% Saved by kbshell, format {VERSION}.\n"
    yield _paragraph(item_texts((), store.statements(DIRECTIVE)))
    yield _paragraph(item_texts((), _declarations(store)))
    for key in store.predicates():
        if len(store.relations.get(key, ())):
            yield "\n"
            yield from _facts(key, store.relations[key])
        if len(store.relations.get(repeats_of(key), ())):
            yield "% These were entered more than once.\n"
            yield from _facts(key, store.relations[repeats_of(key)])
        yield _paragraph(item_texts(rule for rule in store.rules(key) if rule.owner is None))
    for statement in store.statements():
        if statement.word not in ("relation", DIRECTIVE):
            yield _paragraph([write_statement(statement)])
    yield "\n"


def _declarations(store: Store) -> Iterator[Statement]:
    """The `relation` statements, and one for each emptied relation. A table with no repeat left does not claim one."""
    for statement in store.statements("relation"):
        repeats = store.relations.get(repeats_of(declared_keys([statement])[0]))
        if repeats is not None and not len(repeats) and statement.sections.get("repeats") == "unresolved":
            sections = {name: value for name, value in statement.sections.items() if name != "repeats"}
            statement = replace(statement, sections=sections)
        yield statement
    for key in store.predicates():
        if key in store.relations and not len(store.relations[key]) and not store.declares(key):
            yield Statement("relation", indicator(key))


def _paragraph(texts: list[str]) -> str:
    return "\n".join(["", *texts, ""]) if texts else ""


def _facts(key: Key, relation: Relation) -> Iterator[str]:
    if not key[1]:
        yield write_clause(Clause(key[0])) + "\n"
    elif not relation.blocks:
        yield facts_text(key[0], [[row[i] for row in relation.rows] for i in range(key[1])])
    else:
        for block in relation.columns():
            for start in range(0, block.size, _CHUNK_ROWS):
                columns = [relation.symbols.decode(column[start : start + _CHUNK_ROWS]) for column in block.columns]
                yield facts_text(key[0], columns)
