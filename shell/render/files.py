"""`to: "FILE"`: a result in the format that the file's extension names."""

from dataclasses import replace

from ...engine.core.base import Base
from ...engine.files.saving import check_target, write_file
from ...engine.report.result import GENERAL_FORMATS, Result, general_format
from ...kb.clauses import Statement
from ...kb.errors import KBError, Source, located
from ...kb.formats.catalog import FORMATS
from ...kb.syntax.writer import write_statement
from ...kb.terms import Term


class Destination:
    """The file that `to:` names. It is made before its command runs, so that a bad name is caught before long work."""

    def __init__(self, base: Base, name: Term, source: Source | None) -> None:
        self._base, self._source = base, source
        self._path = check_target(base, name, source)
        self._suffix = self._path.suffix.lower()
        if self._suffix not in (known := [suffix for suffix, each in FORMATS.items() if each.output]):
            raise KBError(f"`{self._path.name}` names no format; end it in one of {', '.join(known)}", source)

    def write(self, result: Result, statement: Statement) -> None:
        write_file(self._base, str(self._path), self._contents(result, statement), self._source)

    def _contents(self, result: Result, statement: Statement) -> str | bytes:
        if self._suffix in GENERAL_FORMATS:
            title = write_statement(replace(statement, word="") if statement.word == "query" else statement)
            return general_format(result, self._suffix, " ".join(title[:-1].split("\n    ")).strip())
        with located(self._source):
            contents: str | bytes = result.export(self._suffix)
        return contents
