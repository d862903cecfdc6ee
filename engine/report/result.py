"""The base of every command's result."""

from abc import ABC, abstractmethod
from typing import Any

from .model import Block
from .text import plain_lines


class Result(ABC):
    """Dataclasses that derive from this pass `repr=False`, so that they print as their report."""

    @abstractmethod
    def report(self) -> list[Block]:
        """What to show a person."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """What `--json` prints."""

    @property
    def found(self) -> bool:
        """False if the command found nothing, which is exit status 1."""
        return True

    def export(self, suffix: str) -> str | None:
        """The result in a file format of its own, if it has the one that this extension names."""
        return None

    def __bool__(self) -> bool:
        return self.found

    def __repr__(self) -> str:
        return "\n".join(plain_lines(self.report()))

    def _repr_html_(self) -> str:
        """What Jupyter shows."""
        from .html import fragment

        return fragment(self.report())
