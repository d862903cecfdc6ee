"""The least height of a node in an AND/OR graph that has cycles, and is explored only as far as it must be.

Every node has a lower bound. A depth-first descent tries to bear a bound out, and raises it where it cannot (learning
depth-first search, of Bonet and Geffner). From good bounds, such as the forward chainer's rounds, it goes straight to
a proof. From poor ones it would creep, so after a number of failures the explored region is doubled, and all its
bounds are worked out at once by Knuth's generalization of Dijkstra's algorithm.
"""

import math
from collections.abc import Sequence
from heapq import heapify, heappop, heappush
from typing import Generic, Protocol, TypeVar

from ....kb.stack import recursive


class Way(Protocol):
    """One way to prove a node: it is `step` higher than the highest of its premises."""

    step: int

    @property
    def premises(self) -> "Sequence[Vertex[Way]]": ...


_Way = TypeVar("_Way", bound=Way, covariant=True)

_PATIENCE = 64  # failures of the first descent; good bounds have none, and a survey of so few nodes is cheap


class Vertex(Generic[_Way]):
    """Once `best` is set, `low` is the least height, and `best` the first way that has it."""

    __slots__ = ("low", "best", "_ways")

    def __init__(self) -> None:
        self.low: float = 0
        self.best: _Way | None = None
        self._ways: Sequence[_Way] | None = None

    def expand(self) -> Sequence[_Way]:
        raise NotImplementedError

    @property
    def ways(self) -> Sequence[_Way]:
        if self._ways is None:
            self._ways = self.expand()
        return self._ways

    @property
    def explored(self) -> bool:
        return self._ways is not None


def settle(root: Vertex[Way]) -> bool:
    """Set `best` in every node of a shallowest proof. False if there is no proof."""
    size = _PATIENCE
    while not _Descent(size).reaches(root, math.inf) and root.low < math.inf:
        size = _survey(root, size)
    return root.best is not None


class _Descent:
    def __init__(self, patience: int) -> None:
        self._patience = patience

    @recursive
    def reaches(self, node: Vertex[Way], bound: float) -> bool:
        """Whether the node was settled at a height below the bound."""
        while node.best is None and node.low < bound and self._patience > 0:
            self._try(node)
        return node.best is not None and node.low < bound

    def _try(self, node: Vertex[Way]) -> None:
        """Settle the node at its lower bound, or raise that."""
        low = node.low
        for way in node.ways:
            bound = low - way.step + 1
            if _height(way) <= low:
                for premise in way.premises:
                    if not self.reaches(premise, bound):
                        break
                else:
                    node.best = way
                    self._patience += 1
                    return
                if self._patience <= 0:
                    return
        self._patience -= 1
        node.low = max(node.low, min([_height(way) for way in node.ways], default=math.inf))


def _height(way: Way) -> float:
    return way.step + max([premise.low for premise in way.premises], default=0)


def _survey(root: Vertex[Way], count: int) -> int:
    """Explore `count` more nodes, nearest first, and raise the bounds of all that are explored. Gives their number."""
    region = []
    queue, seen = [root], {root}
    for node in queue:
        if node.best is None and (node.explored or (count := count - 1) >= 0):
            region.append(node)
            for way in node.ways:
                for premise in way.premises:
                    if premise not in seen:
                        seen.add(premise)
                        queue.append(premise)
    _raise_bounds(region)
    return max(len(region), _PATIENCE)


def _raise_bounds(nodes: list[Vertex[Way]]) -> None:
    """Knuth's algorithm, with each node outside the region taken at its bound."""
    waiting: dict[Vertex[Way], list[tuple[int, Way, list[int]]]] = {node: [] for node in nodes}
    ready = []
    for number, node in enumerate(nodes):
        for way in node.ways:
            inside = [premise for premise in way.premises if premise in waiting]
            entry = number, way, [len(inside)]
            for premise in inside:
                waiting[premise].append(entry)
            if not inside:
                ready.append((max(_height(way), node.low), number))
    heapify(ready)
    while ready:
        height, number = heappop(ready)
        if (node := nodes[number]) in waiting:
            node.low = height
            for user, way, unsettled in waiting.pop(node):
                unsettled[0] -= 1
                if not unsettled[0]:
                    heappush(ready, (max(_height(way), nodes[user].low), user))
    for node in waiting:
        node.low = math.inf
