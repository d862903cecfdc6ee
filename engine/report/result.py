"""The base of every command's result."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from ...kb.errors import KBError
from ...kb.formats.catalog import FORMATS, format_of
from ...kb.formats.files import needing
from ...kb.formats.json_text import json_text
from ...kb.syntax.operators import STANDARD, using
from .. import report
from .model import Block
from .text import plain_lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .pictures import Picture

GENERAL_FORMATS = [suffix for suffix, each in FORMATS.items() if each.output == "report"]


class Result(ABC):
    """What a command gives. A dataclass that derives from this passes `repr=False`, so that it prints as its report."""

    operators = STANDARD  # those that it is printed with from Python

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

    def json_text(self) -> str:
        return json_text(self.to_json())

    def export(self, suffix: str) -> Any:
        """What `to:` writes to a file with this extension: text, or for `.xlsx`, `.parquet` and pictures bytes."""
        suffix = "." + str(suffix).lower().removeprefix(".")
        if format_of(suffix).output == "plot":
            return self.plot().contents(suffix)
        with using(self.operators if suffix in GENERAL_FORMATS else STANDARD):  # the others may be loaded anywhere
            text = general_format(self, suffix) if suffix in GENERAL_FORMATS else self.own_format(suffix)
        if text is None:
            raise KBError(f"this result cannot be written as `{suffix}`; use one of {', '.join(GENERAL_FORMATS)}")
        return text

    def own_format(self, suffix: str) -> str | bytes | None:
        """The result in a file format that only some results have, if this extension names one."""
        return None

    def plot(self) -> "Picture":
        """The result as a matplotlib figure, which Jupyter shows and `savefig` writes."""
        with needing("plot"), using(self.operators):
            return report.Picture.drawn_by(self.draw)

    def draw(self, sheet: "Figure") -> None:
        """Draw the result on an empty figure, if it has a picture."""
        raise KBError("only a model, an abstraction, a sweep or a comparison can be drawn; use `.html` or `.dot`")

    def __bool__(self) -> bool:
        return self.found

    def __repr__(self) -> str:
        with using(self.operators):
            return "\n".join(plain_lines(self.report()))

    def _repr_html_(self) -> str:
        """What Jupyter shows."""
        with using(self.operators):
            return report.fragment(self.report())


def general_format(result: Result, suffix: str, title: str = "kbshell") -> str:
    """The result in one of the formats that every result has."""
    if suffix == ".html":
        return report.page(result.report(), title)
    if suffix == ".dot":
        return "\n".join(report.dot_lines(result.report())) + "\n"
    return f"{result.json_text() if suffix == '.json' else result}\n"
