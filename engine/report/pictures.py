"""The sheet that a result draws itself on. It needs the optional matplotlib, and changes none of its settings."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import matplotlib
from matplotlib.figure import Figure

_DOTS_PER_INCH, _NOTEBOOK_DOTS_PER_INCH = 150, 100


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rc("text", parse_math=False, usetex=False)  # a name is never a formula
        matplotlib.rc("svg", fonttype="none")  # and stays text that can be searched
        matplotlib.rc("font", size=9)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


class Picture(Figure):
    """A matplotlib figure that Jupyter shows by itself, with no need of pyplot."""

    @classmethod
    def drawn_by(cls, draw: Callable[[Figure], None]) -> "Picture":
        with _styled():
            draw(sheet := cls(layout="constrained", dpi=_DOTS_PER_INCH))
        return sheet

    def savefig(self, *args: Any, **options: Any) -> None:
        with _styled():
            super().savefig(*args, **options)

    def contents(self, suffix: str, **options: Any) -> bytes:
        """The picture as a file with this extension."""
        self.savefig(file := BytesIO(), format=suffix.removeprefix("."), **options)
        return file.getvalue()

    def _repr_png_(self) -> bytes:
        return self.contents(".png", dpi=_NOTEBOOK_DOTS_PER_INCH)
