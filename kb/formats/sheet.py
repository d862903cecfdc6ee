"""A table as a file holds it, before it becomes facts."""

from dataclasses import dataclass

from ..change import FactTable


@dataclass
class Sheet(FactTable):
    header: list[str] | None = None


def relation_name(title: str) -> str:
    """A file's or table's name, in lower case if it would otherwise read as a variable."""
    return title.lower() if title.isidentifier() and title[0].isupper() else title
