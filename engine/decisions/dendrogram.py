"""A tree drawn in text: a row for each leaf, merges placed by height, and a dotted line for the cut."""

import heapq
from typing import NamedTuple

import numpy as np

from ..report.model import Block, Node, Table
from .abstraction import Abstraction
from .arrays import Floats
from .clustering.tree import Tree
from .wording import MAX_ROWS, figure, short_name

_COLUMNS = 32  # of the drawing; with its labels and figures it fits a screen of 80
_FOLDED_ROWS = 40  # of a tree too large to draw whole: about a screenful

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
    below = tree.distances[made].max(initial=0)
    above = tree.distances[~made].min(initial=tree.distances.max(initial=0))
    return Scale("distance", tree.distances, float(recipe.level) if recipe.cut == "distance" else (below + above) / 2)


def _label(abstraction: Abstraction, tree: Tree, node: int) -> str:
    """A leaf's name, or one from a folded subtree (a category's name, if it can be) and how many more that has."""
    members = tree.members(node)
    leaders = members[np.isin(members, abstraction.leaders)]
    name = short_name(abstraction.items[leaders[0] if len(leaders) else members[0]])
    return name if len(members) == 1 else f"{name} +{len(members) - 1:,}"


def dendrogram(abstraction: Abstraction, tree: Tree) -> list[Block]:
    """The tree as a table. Beside each row stand the span and the distance of the merge that ends it."""
    folded = tree.leaves > MAX_ROWS
    nodes, branches = outline(abstraction, tree, _FOLDED_ROWS if folded else tree.leaves)
    columns, cut = _columns(abstraction, tree, [branch.merge for branch in branches])
    merges = {branch.joining_row: branch.merge for branch in branches}
    table = []
    for row, (node, strokes) in enumerate(zip(nodes, _strokes(len(nodes), branches, columns))):
        strokes[cut] = "┊" if node < tree.leaves or abstraction.made[node - tree.leaves] else "≡"
        figures = [figure(each[merges[row]]) if row in merges else "" for each in (tree.spans, tree.distances)]
        table.append([_label(abstraction, tree, node), "".join(strokes), *figures])
    several = "; ≡ marks one that holds several categories" if any("≡" in row[1] for row in table) else ""
    legend = [Node(f"+N counts the other leaves of a folded branch{several}", style="dim")] if folded else []
    return [Table([abstraction.items.noun, "cut".rjust(cut + 2), "span", "distance"], table, drawing=1), *legend]


def _strokes(rows: int, branches: list[Branch], columns: list[int]) -> list[list[str]]:
    """The characters of the drawing, by row. Each row's line runs on until it turns up to join an earlier one."""
    grid = [[_LEFT | _RIGHT] * (_COLUMNS + 3) for _ in range(rows)]
    for branch, column in zip(branches, columns):
        grid[branch.joining_row][column:] = [_LEFT] + [0] * (_COLUMNS + 2 - column)
    for branch, column in zip(branches, columns):
        for row in range(branch.row, branch.joining_row):
            grid[row][column] |= _DOWN
            grid[row + 1][column] |= _UP
    return [[_STROKES[cell] for cell in row] for row in grid]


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
