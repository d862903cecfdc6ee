"""The abstraction hierarchy, by complete linkage (equation 11) or single. It is the tree that scipy would build."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indexes, allocate
from ..decimals import tidy
from .distances import Distances
from .space import Space

Progress = Callable[[str], None]
_Merges = tuple[list[tuple[int, int]], list[float]]  # a point from each side, and the distances, in any order

_ROWS_KEPT = 4  # at the end of the chain of nearest neighbours; each must be updated at every merge
_MERGES_PER_REPORT = 256  # so that writing the progress line costs nothing to speak of
_SUMMING_ERROR = 100  # a sum of many squares is good to two digits fewer than its terms


@dataclass(frozen=True, eq=False)
class Tree:
    """Leaves are numbered from 0, and the merges after them, by distance, as in scipy."""

    children: list[tuple[int, int]]
    distances: Floats
    spans: Floats

    @property
    def leaves(self) -> int:
        return len(self.children) + 1

    @cached_property
    def sizes(self) -> list[int]:
        sizes = [1] * self.leaves
        for left, right in self.children:
            sizes.append(sizes[left] + sizes[right])
        return sizes

    def branches(self, node: int) -> tuple[int, int]:
        """A merge's children as they are drawn, the larger first."""
        left, right = self.children[node - self.leaves]
        return (left, right) if self.sizes[left] >= self.sizes[right] else (right, left)

    @cached_property
    def starts(self) -> list[int]:
        """Where each node's leaves begin, when the leaves are laid out so that no branches cross."""
        starts = [0] * len(self.sizes)
        for node in reversed(range(self.leaves, len(starts))):
            first, second = self.branches(node)
            starts[first], starts[second] = starts[node], starts[node] + self.sizes[first]
        return starts

    @cached_property
    def order(self) -> Indexes:
        """The leaves, in the order in which no branches cross."""
        return np.argsort(self.starts[: self.leaves])

    @cached_property
    def seams(self) -> Indexes:
        """The merge that joins each leaf in `order` to the next."""
        return np.argsort([self.starts[self.branches(node)[1]] for node in range(self.leaves, len(self.sizes))])

    def members(self, node: int) -> Indexes:
        return self.order[self.starts[node] : self.starts[node] + self.sizes[node]]

    def join(self, one: int, other: int) -> int:
        """The first merge that holds two different leaves."""
        start, stop = sorted((self.starts[one], self.starts[other]))
        return int(self.seams[start:stop].max())

    def joins(self, leaf: int) -> Indexes:
        """For each leaf, the first merge that holds both it and the given one; -1 for the given one itself."""
        at = self.starts[leaf]
        before, after = np.maximum.accumulate(self.seams[:at][::-1]), np.maximum.accumulate(self.seams[at:])
        found: Indexes = np.concatenate([before[::-1], [-1], after])[self.starts[: self.leaves]]
        return found

    def labels(self, made: NDArray[np.bool_]) -> Indexes:
        """A number for each leaf's group, when only some merges are made. Those below a made one must be made."""
        found: Indexes = np.concatenate([[0], np.cumsum(~made[self.seams])])[self.starts[: self.leaves]]
        return found


def build_tree(space: Space, linkage: str, progress: Progress) -> Tree:
    distances, factor = space.distances()
    pairs, heights = (_complete if linkage == "complete" else _single)(_Triangle(distances, progress))
    order = np.argsort(heights, kind="stable")
    children = _numbered([pairs[i] for i in order])
    spans, magnitudes = _spans(space, children)
    actual = distances.actual(np.array(heights)[order]) * factor
    # An inexact distance is no better than its utilities, and a sum of many squares is a little worse.
    actual = tidy(actual, actual if distances.exact else np.maximum(_SUMMING_ERROR * actual, magnitudes))
    return Tree(children, np.maximum.accumulate(actual), spans)


class _Triangle:
    """The distances between the clusters that remain, each held once and updated in place.

    A cluster takes the slot of its last point. Rows are given for the living slots only, in order.
    """

    def __init__(self, distances: Distances, progress: Progress) -> None:
        count = distances.count
        self.alive = np.arange(count)
        self._progress = progress
        self._offsets = self.alive * (self.alive + 1) // 2  # of the living slots' rows
        self._cells = allocate(count * (count + 1) // 2, distances.dtype, f"a tree of {count:,} leaves")
        for start, block in distances.blocks():
            progress(f"measuring distances: {(start / count) ** 2:.0%}")
            for slot, (offset, row) in enumerate(zip(self._offsets[start:], block), start):
                self._cells[offset : offset + slot] = row[:slot]
        self._cells[self._offsets + self.alive] = distances.beyond

    def row(self, place: int) -> NDArray[Any]:
        before = self._cells[self._offsets[place] :].take(self.alive[:place])
        return np.concatenate([before, self._cells[self.alive[place] :].take(self._offsets[place:])])

    def set_row(self, place: int, row: NDArray[Any]) -> None:
        self._cells[self._offsets[place] :][self.alive[:place]] = row[:place]
        self._cells[self.alive[place] :][self._offsets[place:]] = row[place:]

    def drop(self, place: int) -> None:
        self.alive, self._offsets = _without(self.alive, place), _without(self._offsets, place)
        if not len(self.alive) % _MERGES_PER_REPORT:
            self._progress(f"merging: {len(self.alive):,} groups left")


def _without(array: NDArray[Any], place: int) -> NDArray[Any]:
    array[place:-1] = array[place + 1 :]
    return array[:-1]


def _single(triangle: _Triangle) -> _Merges:
    """Prim's algorithm: take in the point that is nearest to those already taken."""
    pairs, heights = [], []
    place, nearest = 0, triangle.row(0)
    while len(triangle.alive) > 1:
        latest, nearest = int(triangle.alive[place]), _without(np.minimum(nearest, triangle.row(place)), place)
        triangle.drop(place)
        place = int(nearest.argmin())
        pairs.append((latest, int(triangle.alive[place])))
        heights.append(float(nearest[place]))
    return pairs, heights


def _complete(triangle: _Triangle) -> _Merges:
    """Follow a chain of nearest neighbours until two are each other's, and merge those."""
    pairs, heights = [], []
    chain: list[int] = []  # of slots
    rows: dict[int, NDArray[Any]] = {}  # for the end of the chain, since fetching a row is most of the work

    def visit(slot: int) -> tuple[int, NDArray[Any]]:
        place = int(triangle.alive.searchsorted(slot))
        if slot not in rows:
            rows[slot] = triangle.row(place)
        return place, rows[slot]

    while len(triangle.alive) > 1:
        chain = chain or [int(triangle.alive[0])]
        place, row = visit(chain[-1])
        nearest = row.argmin()
        if len(chain) == 1 or row[nearest] < row[triangle.alive.searchsorted(chain[-2])]:
            chain.append(int(triangle.alive[nearest]))
            if len(chain) > _ROWS_KEPT:
                rows.pop(chain[-_ROWS_KEPT - 1], None)
            continue
        other, other_row = visit(chain[-2])
        pairs.append((chain.pop(), chain.pop()))
        heights.append(float(row[other]))
        merged, dropped, kept = np.maximum(row, other_row), min(place, other), max(place, other)
        triangle.set_row(kept, merged)
        triangle.drop(dropped)
        rows = {slot: rows[slot] for slot in chain[-_ROWS_KEPT:] if slot in rows}
        for slot, waiting in rows.items():
            waiting[kept] = np.maximum(waiting[kept], waiting[dropped])
            rows[slot] = _without(waiting, dropped)
        rows[max(pairs[-1])] = _without(merged, dropped)
    return pairs, heights


def _numbered(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The two nodes of each merge, given one point from each side, by union and find."""
    parents = list(range(len(pairs) + 1))

    def root(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    children = []
    for pair in pairs:
        left, right = sorted(map(root, pair))
        parents[left] = parents[right] = len(parents)
        parents.append(len(parents))
        children.append((left, right))
    return children


def _spans(space: Space, children: list[tuple[int, int]]) -> tuple[Floats, Floats]:
    """The span of each merge, and the size of the largest utility that varies within it."""
    boxes = {leaf: (point, point) for leaf, point in enumerate(space.points)}
    coordinates, ends = np.empty(len(children), np.intp), np.empty((3, len(children)))
    for merge, (left, right) in enumerate(children):
        (high, low), (other_high, other_low) = boxes.pop(left), boxes.pop(right)
        high, low = boxes[len(space.points) + merge] = np.maximum(high, other_high), np.minimum(low, other_low)
        widest = coordinates[merge] = space.widest(high, low)
        ends[:, merge] = high[widest], low[widest], np.maximum(high, -low).max(where=high > low, initial=0)
    spans = space.span_along(coordinates, ends[0], ends[1])
    for merge, pair in enumerate(children):  # rounding must never make a part wider than the whole
        for child in pair:
            if child >= len(space.points):
                spans[merge] = max(spans[merge], spans[child - len(space.points)])
    weight = 1.0 if space.probabilities is None else space.probabilities.max()
    return spans, weight * ends[2]
