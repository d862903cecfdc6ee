"""A table as a file holds it, before it becomes facts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..change import FactTable
from ..errors import Source
from ..terms import Term

_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")  # how a cell starts if a spreadsheet may run it


@dataclass
class Sheet(FactTable):
    """Its `origin` says how much a cell's text may be taken to mean.

    In `delimited` text everything is spelt out, as people spell it. A `workbook` has numbers of its own, but people
    type dates into it. A `plain` file has only a program's spelling of numbers. Among `values`, text is text.
    """

    header: list[str] | None = None
    origin: Literal["delimited", "workbook", "plain", "values"] = "values"
    separator: str = ""  # between the cells of delimited text
    to_terms: Callable[[Any], Sequence[Term]] | None = None  # for a column that still holds another library's values

    def source(self, row: int | None = None) -> Source | None:
        """The place of the row with this index, or of the whole table."""
        return Source(self.file, self.lines[row] if self.lines and row is not None else 0) if self.file else None


def relation_name(title: str) -> str:
    """A file's or table's name, in lower case if it would otherwise read as a variable."""
    return title.lower() if title.isidentifier() and title[0].isupper() else title


def distinct_cells(column: Any) -> Sequence[Any]:
    """The cells that have to be looked at: a long column may hold each only once, and none if they are integers."""
    cells: Sequence[Any] = getattr(column, "terms", column) or ()
    return cells


def with_cells(column: Any, cells: Sequence[Term]) -> Sequence[Term]:
    """The column, with these in the place of its `distinct_cells`."""
    if not hasattr(column, "terms"):
        return cells
    replaced: Sequence[Term] = column if column.terms is None else type(column)(column.numbers, cells)
    return replaced


def guarded(text: str) -> str:
    """Text with the apostrophe that keeps a spreadsheet from running it as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """Text without the apostrophe that `guarded` adds."""
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text
