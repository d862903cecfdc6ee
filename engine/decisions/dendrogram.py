"""A tree as lines of text: a row for each leaf, merges placed by height, and a dotted line for the cut."""

import heapq
from typing import NamedTuple

import numpy as np

from ..report.width import width
from .abstraction import Abstraction
from .decimals import Floats
from .tree import Tree
from .wording import MAX_ROWS, figure, short_name

_COLUMNS = 32
_FOLDED_ROWS = 40

_LEFT, _RIGHT, _UP, _DOWN = 1, 2, 4, 8
_STROKES = " ───│┘└┴│┐┌┬│┤├┼"  # by the sum of the directions that a character reaches in


class Branch(NamedTuple):
    """A merge that is drawn. Its line carries on along the first of its rows."""

    merge: int
    row: int
    joining_row: int


class Outline(NamedTuple):
    nodes: list[int]  # one for each row: a leaf, or a subtree that is folded
    branches: list[Branch]  # the lower first


def outline(abstraction: Abstraction, tree: Tree, rows: int) -> Outline:
    """The tree opened from its root as far as so many rows allow: first what lies above the cut, then the largest."""

    def entry(node: int) -> tuple[bool, bool, int, int]:
        return node < tree.leaves, node < tree.leaves or abstraction.made[node - tree.leaves], -tree.sizes[node], node

    frontier, opened = [entry(len(tree.sizes) - 1)], []
    while len(frontier) < min(rows, tree.leaves):
        opened.append(node := heapq.heappop(frontier)[-1])
        for child in tree.branches(node):
            heapq.heappush(frontier, entry(child))
    nodes = sorted((each[-1] for each in frontier), key=tree.starts.__getitem__)
    row_at = {tree.starts[node]: row for row, node in enumerate(nodes)}
    return Outline(
        nodes,
        [
            Branch(node - tree.leaves, *(row_at[tree.starts[child]] for child in tree.branches(node)))
            for node in sorted(opened)
        ],
    )


class Scale(NamedTuple):
    """What merges are placed by: the measure in which the cut is one straight line."""

    name: str
    heights: Floats
    cut: float


def scale_of(abstraction: Abstraction, tree: Tree) -> Scale:
    recipe, made = abstraction.recipe, abstraction.made
    if recipe.cut == "tolerance":
        return Scale("span", tree.spans, float(recipe.level))
    if recipe.cut == "distance":
        return Scale("distance", tree.distances, float(recipe.level))
    below = tree.distances[made].max(initial=0)
    return Scale(
        "distance", tree.distances, (below + tree.distances[~made].min(initial=tree.distances.max(initial=0))) / 2
    )


def _label(abstraction: Abstraction, tree: Tree, node: int) -> str:
    """A leaf's name, or one from a folded subtree (a category's name, if it can be) and how many more that has."""
    members = tree.members(node)
    leaders = members[np.isin(members, abstraction.leaders)]
    name = short_name(abstraction.items[leaders[0] if len(leaders) else members[0]])
    return name if len(members) == 1 else f"{name} +{len(members) - 1:,}"


def dendrogram(abstraction: Abstraction, tree: Tree) -> list[str]:
    """Beside each row stand the span and the distance of the merge that ends it."""
    nodes, branches = outline(abstraction, tree, tree.leaves if tree.leaves <= MAX_ROWS else _FOLDED_ROWS)
    columns, cut = _columns(abstraction, tree, [branch.merge for branch in branches])
    grid = [[0] * (_COLUMNS + 3) for _ in nodes]
    ends = [len(grid[0])] * len(nodes)
    figures = [("", "")] * len(nodes)
    for (merge, row, joining_row), column in zip(branches, columns):
        ends[joining_row] = column
        figures[joining_row] = figure(tree.spans[merge]), figure(tree.distances[merge])
        grid[joining_row][column] |= _LEFT
        for between in range(row, joining_row):
            grid[between][column] |= _DOWN
            grid[between + 1][column] |= _UP
    pictures = []
    for node, cells, end in zip(nodes, grid, ends):
        strokes = [_STROKES[cell | (_LEFT | _RIGHT if column < end else 0)] for column, cell in enumerate(cells)]
        whole = node < tree.leaves or abstraction.made[node - tree.leaves]  # the row is no more than one category
        strokes[cut] = "┊" if cut > end or whole else "≡"
        pictures.append("".join(strokes))
    labels = [_label(abstraction, tree, node) for node in nodes]
    title = "cut".rjust(cut + 2)
    table = [("", title, "span", "distance"), *((a, b, *c) for a, b, c in zip(labels, pictures, figures))]
    widths = [max(map(width, column)) for column in zip(*table)]
    return ["  ".join(cell + " " * (room - width(cell)) for cell, room in zip(row, widths)).rstrip() for row in table]


def _columns(abstraction: Abstraction, tree: Tree, merges: list[int]) -> tuple[list[int], int]:
    """Where each merge stands, and where the cut does: in a column of its own, with just the made merges before it."""
    scale = scale_of(abstraction, tree)
    heights, made = scale.heights[merges], abstraction.made[merges]
    # A folded tree's merges may all be of much the same height, so its axis starts at the lowest that is drawn.
    start, stop = heights.min() if tree.leaves > MAX_ROWS else 0.0, scale.heights.max()
    places = np.rint((np.append(heights, scale.cut).clip(start, stop) - start) / (stop - start or 1) * (_COLUMNS - 2))
    cut = int(places[-1]) + 2
    columns = np.where(made, np.minimum(places[:-1] + 1, cut - 1), np.maximum(places[:-1] + 3, cut + 1))
    return columns.astype(int).tolist(), cut
