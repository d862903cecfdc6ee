"""A table as a file holds it, before it becomes facts."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..terms import Term


@dataclass
class Sheet:
    name: str
    header: list[str] | None
    columns: list[Sequence[Term]]
    file: str | None = None
    lines: Sequence[int] | None = None

    def __len__(self) -> int:
        return len(self.columns[0])


def relation_name(title: str) -> str:
    """A file's or table's name, in lower case if it would otherwise read as a variable."""
    return title.lower() if title.isidentifier() and title[0].isupper() else title
