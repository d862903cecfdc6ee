"""Pictures, through the optional matplotlib: an abstraction's tree beside its utilities, and a sweep."""

import warnings
from colorsys import hsv_to_rgb
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...engine.decisions.abstraction import Abstraction
from ...engine.decisions.arrays import Indexes
from ...engine.decisions.clustering.tree import Tree
from ...engine.decisions.dendrogram import outline, scale_of
from ...engine.decisions.show import Categories
from ...engine.decisions.sweep import Sweep
from ...engine.decisions.wording import MAX_ROWS, figure, short_name
from ...engine.explain.versions.comparison import Compared
from ...engine.explain.whatif import WhatIf
from ...engine.report.result import Result
from ...kb.errors import KBError
from ...kb.formats.files import replace_file
from ...kb.terms import Term
from .moves import draw_comparison

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7b61c9", "#9a8f00")
_ALONE, _ABOVE_CUT = "#e4e4e4", "#777777"
_PAPER = {"facecolor": "white", "edgecolor": "none", "pad": 0.3}  # behind a label, so that no line runs through it
_MARKER: dict[str, Any] = {"color": "#c00000", "linestyle": "--", "linewidth": 1}  # for a cut, or the present weight
_MAX_BRANCHES = 1500  # that are drawn; more would be finer than a pixel
_MAX_VECTOR_CELLS = 5000  # more make a file that is slow to open, so they are drawn as an image
_MAX_OUTLINED = 30  # ranges of a sweep; narrower ones would be all outline
_MAX_NUMBERED = 24  # rows or columns of a picture that has its figures written in


def save_plot(result: Result, path: Path) -> None:
    """Write a PNG, SVG or PDF, as the extension says."""
    if isinstance(result, WhatIf) and result.comparison is not None:
        result = result.comparison
    if not isinstance(result, Categories | Sweep | Compared):
        raise KBError(
            f"only an abstraction, a sweep or a comparison can be drawn as `{path.suffix}`; use `.html` or `.dot`"
        )
    try:
        import matplotlib
        from matplotlib.figure import Figure
    except ImportError:
        raise KBError("drawing needs matplotlib; install it with `pip install matplotlib`") from None
    picture = BytesIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rc("text", parse_math=False, usetex=False)  # a name is never a formula
        matplotlib.rc("svg", fonttype="none")  # and stays text that can be searched
        matplotlib.rc("font", size=9)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        sheet = Figure(layout="constrained")
        if isinstance(result, Compared):
            draw_comparison(sheet, result)
        elif isinstance(result, Sweep):
            _draw_sweep(sheet, result)
        else:
            _draw_abstraction(sheet, result)
        sheet.savefig(picture, format=path.suffix[1:].lower(), dpi=150)
    replace_file(path, [picture.getvalue()])


def _height(rows: int) -> float:
    """The height of a picture in inches. Rows get less room as they grow many, and none once they are unnamed."""
    return 2.2 + min(0.36 * rows, 0.12 * rows + 3, 0.16 * MAX_ROWS) if rows <= MAX_ROWS else 8


def _name_rows(axes: "Axes", names: list[Term], noun: str) -> None:
    if len(names) <= MAX_ROWS:
        axes.set_yticks(range(len(names)), list(map(short_name, names)))
    else:
        axes.set_yticks([])
        axes.set_ylabel(f"{len(names):,} {noun}s")
    axes.set_ylim(len(names) - 0.5, -0.5)


# Abstractions


def _draw_abstraction(sheet: "Figure", result: Categories) -> None:
    abstraction = result.abstraction
    tree, labels = abstraction.tree, abstraction.groups.labels
    order = tree.order if tree else np.argsort(labels, kind="stable")
    table_width = float(np.clip(0.7 * len(abstraction.coordinates), 2.5, 0.14 * MAX_ROWS))
    sheet.set_size_inches(table_width + (7 if tree and tree.children else 3.5), _height(len(order)))
    sheet.suptitle(f"{result.title}\n{result.method}")
    if tree and tree.children:
        table, branches = sheet.subplots(1, 2, sharey=True, width_ratios=[table_width, 4.5])
        _draw_tree(branches, abstraction, tree)
    else:
        table = sheet.subplots()
    _draw_utilities(table, abstraction, order.tolist())


def _draw_utilities(axes: "Axes", abstraction: Abstraction, order: list[int]) -> None:
    cells, columns = abstraction.space.points[order], abstraction.coordinates
    image = axes.imshow(cells, aspect="auto", cmap="viridis", interpolation="nearest")
    axes.figure.colorbar(image, ax=axes, location="left", label="utility", shrink=0.7, aspect=30)
    _name_rows(axes, [abstraction.items[place] for place in order], abstraction.items.noun)
    if len(columns) <= MAX_ROWS:
        names = list(map(short_name, columns))
        axes.set_xticks(range(len(columns)), names, rotation=45, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks([])
        axes.set_xlabel(f"{len(columns):,} {columns.noun}s")
    if len(abstraction.groups) <= MAX_ROWS:
        for row in np.flatnonzero(np.diff(abstraction.groups.labels[order])):
            axes.axhline(row + 0.5, color="white", linewidth=2.5 if len(order) <= MAX_ROWS else 1)
    if len(order) <= _MAX_NUMBERED and len(columns) <= _MAX_NUMBERED // 2:
        for (row, column), value in np.ndenumerate(cells):
            colour = "black" if value > cells.min() + 0.55 * np.ptp(cells) else "white"
            axes.text(column, row, f"{value:.3g}", ha="center", va="center", color=colour, fontsize=8)


def _draw_tree(axes: "Axes", abstraction: Abstraction, tree: Tree) -> None:
    """Draw the tree with a colour for each category; of a very large one, only the top."""
    from matplotlib.collections import LineCollection

    scale, (nodes, branches) = scale_of(abstraction, tree), outline(abstraction, tree, _MAX_BRANCHES)
    ends = [(0.0, tree.starts[node] + (tree.sizes[node] - 1) / 2) for node in nodes]  # where each row's line has got to
    in_order = [label for label, _ in groupby(abstraction.groups.labels[tree.order].tolist())]
    shared = [label for label in in_order if abstraction.groups.sizes[label] > 1]
    colour_of = {label: _COLOURS[turn % len(_COLOURS)] for turn, label in enumerate(shared)}
    lines, colours = [], []
    for merge, row, joining_row in branches:
        first, second, height = ends[row], ends[joining_row], float(scale.heights[merge])
        lines.append([first, (height, first[1]), (height, second[1]), second])
        label = abstraction.groups.labels[tree.members(tree.leaves + merge)[0]]
        colours.append(colour_of[label] if abstraction.made[merge] else _ABOVE_CUT)
        ends[row] = height, (first[1] + second[1]) / 2
        if tree.leaves <= _MAX_NUMBERED:
            axes.annotate(
                f"{tree.spans[merge]:.3g}", ends[row], (3, 3), textcoords="offset points", fontsize=8, bbox=_PAPER
            )
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=1.6 if tree.leaves <= MAX_ROWS else 0.6))
    tallest = float(scale.heights.max()) or 1.0
    axes.axvline(min(scale.cut, 1.06 * tallest), **_MARKER)
    axes.set_xlim(-0.01 * tallest, 1.12 * tallest)
    labelled = ", each merge labelled with its span" if scale.name != "span" and tree.leaves <= _MAX_NUMBERED else ""
    axes.set_xlabel(f"{scale.name}{labelled}; the dashed line is the cut")
    axes.tick_params(left=False, labelleft=False)
    axes.spines[["left", "top", "right"]].set_visible(False)


# Sweeps


def _draw_sweep(sheet: "Figure", sweep: Sweep) -> None:
    from matplotlib.colors import ListedColormap

    members = list({member: None for each in sweep.ranges for group in each.categories for member in group.members})
    shades = _shades(sweep, members)
    order = np.lexsort(np.where(shades < 0, shades.max() + 1, shades).T[::-1])
    edges = [0, *((left.end + right.start) / 2 for left, right in zip(sweep.ranges, sweep.ranges[1:])), 1]
    sheet.set_size_inches(9, _height(len(members)) + 0.8)
    sheet.suptitle(f"{sweep.title}\nat each weight, a colour marks one category; grey is alone")
    counts, bands = sheet.subplots(2, 1, sharex=True, height_ratios=[1.1, _height(len(members)) - 1.6])
    counts.stairs([len(each.categories) for each in sweep.ranges], edges, baseline=None, color=_COLOURS[0], linewidth=2)
    counts.set_ylabel("categories")
    counts.locator_params("y", integer=True, min_n_ticks=1, nbins=4)
    counts.spines[["top", "right"]].set_visible(False)
    palette = ListedColormap([_ALONE, *_palette(int(shades.max()) + 1)])
    rows, is_large = np.arange(len(members) + 1) - 0.5, shades.size > _MAX_VECTOR_CELLS
    lines = "white" if len(members) <= MAX_ROWS and len(edges) <= _MAX_OUTLINED else "none"
    limits = {"vmin": -1.5, "vmax": palette.N - 1.5}
    bands.pcolormesh(edges, rows, shades[order], cmap=palette, edgecolors=lines, rasterized=is_large, **limits)
    _name_rows(bands, [members[place] for place in order], "member")
    now = ""
    if sweep.weight is not None:
        now = f"; the dashed line is {figure(sweep.weight)}, as it stands"
        for axes in (counts, bands):
            axes.axvline(sweep.weight, **_MARKER)
    bands.set_xlabel(f"weight of {short_name(sweep.attribute)}{now}")
    bands.set_xlim(0, 1)


def _shades(sweep: Sweep, members: list[Term]) -> Indexes:
    """For each member and range, its category's colour, or -1. A category keeps the colour that most of it last had."""
    places = {member: place for place, member in enumerate(members)}
    shades, last = np.full((len(members), len(sweep.ranges)), -1), np.full(len(members), -1)
    for column, each in enumerate(sweep.ranges):
        groups = [[places[member] for member in category.members] for category in each.categories]
        free = dict.fromkeys(range(len(groups)))
        for rows in sorted((rows for rows in groups if len(rows) > 1), key=len, reverse=True):
            had = [shade for shade in last[rows].tolist() if shade in free]
            shade = int(np.bincount(had).argmax()) if had else next(iter(free))
            del free[shade]
            shades[rows, column] = last[rows] = shade
    return shades


def _palette(count: int) -> list[str]:
    from matplotlib.colors import to_hex

    others = (to_hex(hsv_to_rgb(0.618 * turn % 1, 0.35 + 0.2 * (turn % 3), 0.85)) for turn in range(count))
    return [*_COLOURS, *others][: max(count, 1)]
