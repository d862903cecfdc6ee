"""Distances between points in utility space, a block of rows at a time (equations 4 and 6 to 10)."""

from collections.abc import Iterator

import numpy as np

from .decimals import Floats, whole_units

_BLOCK_CELLS = 1 << 21
_CANCELLED = 1e-4  # a squared distance below this share of a squared length has lost too many digits
_SMALL_WORK = 2e7  # less arithmetic than this is done before scipy could be imported


class Distances:
    """Squared Euclidean distances, or the largest differences in any one coordinate, which are spans.

    Points that are short decimals are scaled to whole numbers. Every distance is then exact, so that what ties on
    paper ties here.
    """

    def __init__(self, points: Floats, euclidean: bool) -> None:
        self.count, self.euclidean = len(points), euclidean
        widths = points.max(axis=0) - points.min(axis=0)
        units = whole_units(points)
        # Otherwise a power of two, which loses nothing, keeps the squares in range.
        self._points, self._scale = units or (points * (scale := _unit_scale(widths)), scale)
        widths = widths * self._scale
        largest = (widths**2).sum() if euclidean else widths.max()
        self.exact = units is not None and largest < 2**51
        # The narrowest type that holds them all, and a value beyond them.
        narrow = [kind for kind in (np.uint16, np.uint32) if self.exact and largest < np.iinfo(kind).max]
        self.dtype, self.beyond = (narrow[0], np.iinfo(narrow[0]).max) if narrow else (np.float64, np.inf)

    def actual(self, values: Floats) -> Floats:
        """The distances that some values from `blocks` stand for."""
        return (np.sqrt(values) if self.euclidean else values) / self._scale

    def blocks(self) -> Iterator[tuple[int, Floats]]:
        """Runs of rows, each after its first row's number. A run has the columns up to its last row."""
        height = min(max(_BLOCK_CELLS // self.count, 32), 256)
        runs = [(start, min(start + height, self.count)) for start in range(0, self.count, height)]
        return self._squares(runs) if self.euclidean else self._spans(runs)

    def _squares(self, runs: list[tuple[int, int]]) -> Iterator[tuple[int, Floats]]:
        centre = np.median(self._points[:: self.count // 100 + 1], axis=0)
        extended = _extended(self._points, np.rint(centre) if self.exact else centre)
        for start, stop in runs:
            block = _squared_distances(extended[start:stop], extended[:stop])
            if not self.exact:
                np.fill_diagonal(block[:, start:], np.inf)
                self._repair(block, start, _CANCELLED * extended[start:stop, -2:-1])
            yield start, block

    def _repair(self, block: Floats, start: int, floors: Floats) -> None:
        """Points that are close together, but far from the centre, are measured again from one of themselves."""
        if not (suspects := np.flatnonzero(block.min(axis=1) < floors[:, 0])).size:
            return
        doubtful = block < floors
        for row in suspects:
            if (columns := np.flatnonzero(doubtful[row])).size:
                rows = np.flatnonzero(doubtful[:, columns[0]])
                centre, cells = self._points[start + row], np.ix_(rows, columns)
                near = _extended(self._points[start + rows], centre)
                again = _squared_distances(near, _extended(self._points[columns], centre))
                settled = doubtful[cells] & (again >= _CANCELLED * near[:, -2:-1])
                block[cells] = np.where(settled, again, block[cells])
                doubtful[cells] &= ~settled

    def _spans(self, runs: list[tuple[int, int]]) -> Iterator[tuple[int, Floats]]:
        points = self._points
        shifted = points - points.min(axis=0)
        if self.exact and shifted.max() < 2**31:  # narrow integers go through the processor many at once
            columns = shifted.T.astype(np.int16 if shifted.max() < 2**15 else np.int32, order="C")
        elif points.size * self.count < _SMALL_WORK or points.shape[1] < 8:
            columns = np.ascontiguousarray(points.T)
        else:
            from scipy.spatial.distance import cdist

            return ((start, cdist(points[:stop], points[start:stop], "chebyshev").T) for start, stop in runs)
        return ((start, _largest_differences(columns[:, :stop], start)) for start, stop in runs)


def _unit_scale(widths: Floats) -> float:
    return float(np.ldexp(1.0, -np.clip(np.frexp(widths.max())[1], -500, 500)))


def _extended(points: Floats, centre: Floats) -> Floats:
    """Each point from the centre, then its squared length, then 1."""
    extended = np.ones((len(points), points.shape[1] + 2))
    moved = np.subtract(points, centre, out=extended[:, :-2])
    extended[:, -2] = np.einsum("ij,ij->i", moved, moved)
    return extended


def _squared_distances(few: Floats, many: Floats) -> Floats:
    """|x - y|² = -2 x·y + |y|² + |x|², as one matrix product."""
    return np.hstack([-2 * few[:, :-2], few[:, -1:], few[:, -2:-1]]) @ many.T


def _largest_differences(columns: Floats, start: int) -> Floats:
    """From each point after `start` to every point, in strips that stay in the processor's cache."""
    stop = columns.shape[1]
    block = np.zeros((stop - start, stop), columns.dtype)
    height = max(300_000 // (stop * columns.itemsize), 1)
    for first in range(start, stop, height):
        strip = block[first - start : first - start + height]
        gaps = np.empty_like(strip)
        for column in columns:
            np.subtract(column[first : first + height, None], column, out=gaps)
            np.maximum(strip, np.abs(gaps, out=gaps), out=strip)
    return block
