"""What the pictures share: colours, names along an axis, and heat maps."""

from colorsys import hsv_to_rgb
from typing import TYPE_CHECKING, Any

import numpy as np

from ....kb.syntax.writer import write
from ....kb.terms import Term
from ...report.width import visible
from ..arrays import Floats, Indexes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis as Ruler

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7b61c9", "#9a8f00")
MARKER: dict[str, Any] = {"color": "#c00000", "linestyle": "--", "linewidth": 1}  # for a cut, or the present value
MAX_NAMED = 150  # rows or columns; more names would make a picture too large to take in
MAX_NUMBERED = 24  # rows of a picture that has its figures written in, with half as many columns
_MAX_NAME = 40  # characters
_INCHES_PER_NAME, _INCHES_PER_CHARACTER = 0.14, 0.07  # in the small type


def label(term: Term) -> str:
    """A name as it reads, without quotes. A long one loses its middle, since names often differ only at one end."""
    text = visible(term if isinstance(term, str) else write(term))
    return text if len(text) <= _MAX_NAME else f"{text[: _MAX_NAME // 2]}…{text[1 - _MAX_NAME // 2 :]}"


def length(count: int, roomy: float = 0.36) -> float:
    """The inches for so many rows or columns. A few get `roomy` each, and many just what their names need."""
    return max(min(roomy * count, _INCHES_PER_NAME * count + 2.5), 1) if count <= MAX_NAMED else 7


def margin(names: list[Term]) -> float:
    """The inches that names take beside an axis."""
    return 0.4 + (_INCHES_PER_CHARACTER * max(len(label(name)) for name in names) if len(names) <= MAX_NAMED else 0)


def name_along(ruler: "Ruler", names: list[Term], noun: str) -> None:
    """Write the names of the rows or columns, or just their number if there are too many."""
    if len(names) > MAX_NAMED:
        ruler.set_ticks([])
        ruler.set_label_text(f"{len(names):,} {noun}s")
        return
    style: dict[str, Any] = {"fontsize": 9 if len(names) <= MAX_NUMBERED else 7.5}
    if ruler is ruler.axes.xaxis:
        slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        style |= slanted if len(names) <= MAX_NUMBERED // 2 else {"rotation": 90}
    ruler.set_ticks(range(len(names)), list(map(label, names)), **style)


def heat_map(axes: "Axes", cells: Floats, meaning: str, **colouring: Any) -> None:
    """Draw a table in colours, with its figures if they fit, and a scale on the left."""
    image = axes.imshow(
        cells, aspect="auto", interpolation="nearest" if max(cells.shape) <= 1000 else None, **colouring
    )
    shrink, beyond = min(0.7, 3 / length(len(cells))), "max" if cells.max() > image.get_clim()[1] else "neither"
    axes.figure.colorbar(
        image, ax=axes, location="left", label=meaning, shrink=shrink, aspect=25, pad=0.02, extend=beyond
    )
    if len(cells) <= MAX_NUMBERED and cells.shape[1] <= MAX_NUMBERED // 2:
        lightness = np.asarray(image.to_rgba(cells))[..., :3] @ [0.3, 0.6, 0.1]
        for (row, column), value in np.ndenumerate(cells):
            colour = "black" if lightness[row, column] > 0.5 else "white"
            axes.text(column, row, f"{value:.3g}", ha="center", va="center", color=colour, fontsize=8)


def rule_off(axes: "Axes", rows: Indexes, columns: Indexes, colour: str) -> None:
    """Draw a line wherever the group changes, given the group of each row and of each column."""
    for groups, line in ((rows, axes.axhline), (columns, axes.axvline)):
        seams = np.flatnonzero(np.diff(groups))
        for seam in seams if len(seams) < MAX_NAMED // 2 else ():
            line(seam + 0.5, color=colour, linewidth=2 if len(groups) <= MAX_NUMBERED else 1)


def palette(count: int) -> list[str]:
    from matplotlib.colors import to_hex

    others = (to_hex(hsv_to_rgb(0.618 * turn % 1, 0.35 + 0.2 * (turn % 3), 0.85)) for turn in range(count))
    return [*COLOURS, *others][: max(count, 1)]
