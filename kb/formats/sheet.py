"""A table as a file holds it, before it becomes facts."""

import re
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
    """A file's or table's name as one that needs no quotes: `Order Lines` is `order_lines`."""
    words = re.findall(r"\w+", title)
    name = "_".join(words).lstrip("_") or title
    return name.lower() if name[0].isupper() or len(words) > 1 else name
