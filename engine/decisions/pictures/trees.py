"""Categories found by similarity: a heat map of the utilities, beside the tree if there is one."""

from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from ..abstraction import Abstraction
from ..arrays import Floats, Indexes
from ..clustering.tree import Tree
from ..dendrogram import outline, scale_of
from .common import COLOURS, MARKER, MAX_NAMED, MAX_NUMBERED, heat_map, length, margin, name_along, rule_off

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ABOVE_CUT = "#777777"
_PAPER = {"facecolor": "white", "edgecolor": "none", "pad": 0.3}  # behind a label, so that no line runs through it
_MAX_BRANCHES = 1500  # that are drawn; more would be finer than a pixel
_TREE_WIDTH = 4  # in inches


def draw_similarity(sheet: "Figure", abstraction: Abstraction, title: str) -> None:
    items, coordinates, tree = abstraction.items, abstraction.coordinates, abstraction.tree
    rows = tree.order if tree else np.argsort(abstraction.groups.labels, kind="stable")
    width, tree_width = max(length(len(coordinates), 0.7), 2.5), _TREE_WIDTH if tree and tree.children else 0
    sheet.set_size_inches(width + margin(items) + 1.4 + tree_width, length(len(items)) + margin(coordinates) + 0.9)
    sheet.suptitle(title)
    if tree and tree.children:
        table, branches = sheet.subplots(1, 2, sharey=True, width_ratios=[width, tree_width])
        _draw_tree(branches, abstraction, tree)
    else:
        table = sheet.subplots()
    cells, labels = abstraction.space.points[rows], abstraction.groups.labels[rows]
    columns, blocks = _diagonal_order(cells, labels)
    heat_map(table, cells[:, columns], "utility", cmap="viridis")
    name_along(table.yaxis, items.at(rows), items.noun)
    name_along(table.xaxis, coordinates.at(columns), coordinates.noun)
    rule_off(table, labels, blocks[: 0 if len(columns) <= MAX_NUMBERED else None], "white")


def _diagonal_order(cells: Floats, labels: Indexes) -> tuple[Indexes, Indexes]:
    """The columns in order, and the block of each: the category of rows in which it stands out most.

    Within a block they follow the row in which they stand out most, so that a finer diagonal shows too.
    """
    standing = cells - cells.mean(axis=0) - cells.mean(axis=1, keepdims=True) + cells.mean()
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    sizes = np.diff(starts, append=len(labels))
    blocks = (np.add.reduceat(standing, starts) / np.sqrt(sizes)[:, None]).argmax(axis=0)
    is_own = np.repeat(np.arange(len(starts)), sizes)[:, None] == blocks
    order = np.where(is_own, standing, -np.inf).argmax(axis=0).argsort(kind="stable")
    return order, blocks[order]


def _draw_tree(axes: "Axes", abstraction: Abstraction, tree: Tree) -> None:
    """Draw the tree with a colour for each category; of a very large one, only the top."""
    from matplotlib.collections import LineCollection

    scale, (nodes, branches) = scale_of(abstraction, tree), outline(abstraction, tree, _MAX_BRANCHES)
    ends = [(0.0, tree.starts[node] + (tree.sizes[node] - 1) / 2) for node in nodes]  # where each row's line has got to
    in_order = [label for label, _ in groupby(abstraction.groups.labels[tree.order].tolist())]
    shared = [label for label in in_order if abstraction.groups.sizes[label] > 1]
    colour_of = {label: COLOURS[turn % len(COLOURS)] for turn, label in enumerate(shared)}
    lines, colours = [], []
    for merge, row, joining_row in branches:
        first, second, height = ends[row], ends[joining_row], float(scale.heights[merge])
        lines.append([first, (height, first[1]), (height, second[1]), second])
        label = abstraction.groups.labels[tree.members(tree.leaves + merge)[0]]
        colours.append(colour_of[label] if abstraction.made[merge] else _ABOVE_CUT)
        ends[row] = height, (first[1] + second[1]) / 2
        if tree.leaves <= MAX_NUMBERED:
            axes.annotate(
                f"{tree.spans[merge]:.3g}", ends[row], (3, 3), textcoords="offset points", fontsize=8, bbox=_PAPER
            )
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=1.6 if tree.leaves <= MAX_NAMED else 0.6))
    tallest = float(scale.heights.max()) or 1.0
    axes.axvline(min(scale.cut, 1.06 * tallest), **MARKER)
    axes.set_xlim(-0.01 * tallest, 1.12 * tallest)
    labelled = ", each merge labelled with its span" if scale.name != "span" and tree.leaves <= MAX_NUMBERED else ""
    axes.set_xlabel(f"{scale.name}{labelled}; the dashed line is the cut")
    axes.tick_params(left=False, labelleft=False)
    axes.spines[["left", "top", "right"]].set_visible(False)
