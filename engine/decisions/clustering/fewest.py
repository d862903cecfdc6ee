"""The fewest categories within a tolerance.

A group is within a tolerance just when each pair in it is, so this is a least cover of a graph by cliques. The graph
is shrunk and split, each part gets a greedy cover, and branch and bound improves on that or proves that nothing can.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ....kb.budget import Budget
from ..arrays import Groups, Indexes, allocate
from ..decimals import rounded, slack
from .cliques import STEP_WORK, Bits, least_cover, members_of
from .space import Space
from .tree import Progress, build_tree

Graph: TypeAlias = NDArray[np.bool_]  # which pairs may share a category; each point may with itself
Cliques: TypeAlias = list[list[int]]

ALWAYS_EXACT = 40  # points in one part of the graph
_SEARCHED = 200  # a larger part is left to the heuristic
_SEARCH_STEPS = 60_000  # shared among the parts; counting steps, not seconds, keeps the result the same everywhere
_GREEDY_STEPS, _MAX_ROUNDS = 200_000, 200  # points refitted in all, and rounds: about as long as the search takes
_MAX_WITNESSES = 40  # failed tries to find a point that dominates another, which keeps a pass linear in the points
_WORTH_ANOTHER_PASS = 0.99  # a pass that leaves more than this share of the points has found nearly all there is
_PAIRS_AT_ONCE = 4096  # of those that are measured again, each of which copies two points


class Cover(NamedTuple):
    labels: Indexes
    exact: bool  # whether it is proved that there can be no fewer


def fewest(space: Space, tolerance: float, progress: Progress) -> Cover:
    # Along the widest coordinate, where a point at one end is the likeliest to decide its neighbours' category.
    order = space.points[:, space.widest(space.points.max(axis=0), space.points.min(axis=0))].argsort(kind="stable")
    graph = _compatible(replace(space, points=space.points[order]), tolerance, progress)
    neighbours = _bitsets(graph)
    core, followers = _without_followers(neighbours)
    parts = [np.array(members_of(part)) for part in _components(neighbours, core)]
    hard = sum(len(part) > ALWAYS_EXACT for part in parts)
    progress("seeking the fewest categories")
    covers = [_cover(graph, part, hard) for part in parts]
    for labels in _tree_cuts(space, tolerance, progress) if not all(exact for _, exact in covers) else ():
        for i, (part, (cliques, exact)) in enumerate(zip(parts, covers)):
            cut = Groups(np.unique(labels[order[part]], return_inverse=True)[1])
            if len(cut) < len(cliques):
                covers[i] = _improved(graph, [part[each].tolist() for each in cut.members], hard), exact
    labels = np.empty(len(order), np.intp)
    for label, clique in enumerate(clique for cliques, _ in covers for clique in cliques):
        labels[clique] = label
    for follower, leader in reversed(followers):
        labels[follower] = labels[leader]
    return Cover(labels[order.argsort()], all(exact for _, exact in covers))


def _tree_cuts(space: Space, tolerance: float, progress: Progress) -> Iterator[Indexes]:
    """The labels from each tree with the same meaning of span, so that the heuristic never does worse than a tree."""
    metrics = [space.metric] if space.metric == "expected_span" else dict.fromkeys(["span", "euclidean", space.metric])
    for metric in metrics:
        measured = replace(space, metric=metric, probabilities=space.probabilities if metric == space.metric else None)
        for linkage in ("complete", "single"):
            tree = build_tree(measured, linkage, progress)
            yield tree.labels(tree.spans <= tolerance)


def _compatible(space: Space, tolerance: float, progress: Progress) -> Graph:
    """For each pair of points, whether their span is within the tolerance."""
    points, count = space.points, len(space.points)
    graph: Graph = allocate(count**2, np.bool_, f"comparing every pair of {count:,}").reshape(count, count)
    distances, factor = (space if space.metric == "expected_span" else Space(points, "span", None)).distances()
    margin = slack(tolerance if distances.exact else np.abs(points).max())
    for start, block in distances.blocks():
        progress(f"measuring spans: {(start / count) ** 2:.0%}")
        spans = distances.actual(block.astype(np.float64)) * factor
        close = spans <= tolerance
        rows, columns = np.nonzero((np.abs(spans - tolerance) <= margin) & (spans > 0))  # rounding could tip these
        if distances.exact:
            close[rows, columns] = rounded(spans[rows, columns]) <= tolerance
        else:
            for at in range(0, len(rows), _PAIRS_AT_ONCE):
                row, column = rows[at : at + _PAIRS_AT_ONCE], columns[at : at + _PAIRS_AT_ONCE]
                one, other = points[start + row], points[column]
                close[row, column] = space.spans(np.maximum(one, other), np.minimum(one, other)) <= tolerance
        stop = start + len(block)
        graph[start:stop, :stop], graph[:stop, start:stop] = close, close.T
    return graph


def _bitsets(graph: Graph) -> list[Bits]:
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(graph, axis=1, bitorder="little")]


def _without_followers(neighbours: list[Bits]) -> tuple[Bits, list[tuple[int, int]]]:
    """The points that must be covered, and pairs of a follower and its leader.

    A follower fits with all that its leader fits with, so it can always join the leader's category afterwards.
    """
    core, followers, before = (1 << len(neighbours)) - 1, [], 2 * len(neighbours)
    while core.bit_count() < _WORTH_ANOTHER_PASS * before:
        before = core.bit_count()
        for leader in members_of(core):
            own = neighbours[leader] & core
            candidates, witnesses = own ^ (1 << leader) if core >> leader & 1 else 0, 0
            while candidates and witnesses < _MAX_WITNESSES:
                point = (candidates & -candidates).bit_length() - 1
                if misfits := own & ~neighbours[point]:
                    candidates &= neighbours[misfits.bit_length() - 1]
                    witnesses += 1
                else:
                    followers.append((point, leader))
                    core, own, candidates = (bits ^ (1 << point) for bits in (core, own, candidates))
    return core, followers


def _components(neighbours: list[Bits], rest: Bits) -> Iterator[Bits]:
    while rest:
        part = frontier = rest & -rest
        while frontier:
            reached = 0
            for point in members_of(frontier):
                reached |= neighbours[point]
            frontier = reached & rest & ~part
            part |= frontier
        rest &= ~part
        yield part


def _cover(graph: Graph, part: Indexes, hard_parts: int) -> tuple[Cliques, bool]:
    """Cliques that cover one component, and whether they are proved fewest. `hard_parts` share the work allowed."""
    if len(part) == 1:
        return [part.tolist()], True
    part = part[np.argsort([np.count_nonzero(graph[point]) for point in part], kind="stable")]  # the choosiest first
    cliques = _first_fit(graph, part)
    if len(part) > ALWAYS_EXACT:
        cliques = _improved(graph, cliques, hard_parts)
    if len(part) > _SEARCHED:
        return cliques, False
    neighbours = _bitsets(graph[np.ix_(part, part)])
    budget = Budget() if len(part) <= ALWAYS_EXACT else Budget(_SEARCH_STEPS // hard_parts * STEP_WORK)
    better, exact = least_cover(neighbours, len(cliques), budget)
    if better:  # fitted again, since a search that was cut short may leave two cliques that could be one
        cliques = _first_fit(graph, part[[point for clique in better for point in members_of(clique)]])
    return cliques, exact


def _first_fit(graph: Graph, order: Indexes) -> Cliques:
    """The cliques that result when each point in turn joins the first one that it fits."""
    cliques, placed = [], np.zeros(len(graph), bool)
    while len(order):
        clique, candidates = [], order
        while len(candidates):
            clique.append(point := int(candidates[0]))
            candidates = candidates[1:][graph[point].take(candidates[1:])]
        cliques.append(clique)
        placed[clique] = True
        order = order[~placed[order]]
    return cliques


def _improved(graph: Graph, cliques: Cliques, hard_parts: int) -> Cliques:
    """Iterated greedy: fitting the points again, a clique at a time in any order, never takes more cliques."""
    generator = np.random.RandomState(0)  # unlike `default_rng`, it gives the same numbers in every numpy
    for turn in range(min(_GREEDY_STEPS // hard_parts // sum(map(len, cliques)) + 1, _MAX_ROUNDS)):
        if turn % 3 == 0:
            cliques = cliques[::-1]
        elif turn % 3 == 1:
            cliques = sorted(cliques, key=len)
        else:
            cliques = [cliques[i] for i in generator.permutation(len(cliques))]
        cliques = _first_fit(graph, np.concatenate(cliques))
    return cliques
