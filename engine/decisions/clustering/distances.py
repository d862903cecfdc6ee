"""Distances between points in utility space, a block of rows at a time (equations 4 and 6 to 10)."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats
from ..decimals import whole_units

_BLOCK_CELLS = 1 << 21  # distances that are computed at once, which take 16 MB
_MIN_ROWS, _MAX_ROWS = 32, 256  # of a block: fewer waste the matrix product, and more waste work above the diagonal
_STRIP_BYTES = 300_000  # so many stay in the processor's cache
_SAMPLE = 100  # points whose median serves as the centre
_TINY_WIDTH, _ENLARGEMENT = 1e-50, 2.0**500  # the squares of closer points could underflow, unless they are scaled
_CANCELLED = 1e-4  # a squared distance below this share of a squared length has lost too many digits
_MANY_POINTS = 256  # from here, converting to narrow integers repays its cost
_FEW_COORDINATES = 8  # below this, numpy beats scipy at any size
_CALL_WORK, _IMPORT_WORK = 5_000, 2e7  # in subtractions: what a few numpy calls cost, and well under importing scipy


class Distances:
    """Squared Euclidean distances, or the largest differences in any one coordinate, which are spans.

    Points that are short decimals are scaled to whole numbers. Every distance is then exact, so that what ties on
    paper ties here.
    """

    def __init__(self, points: Floats, euclidean: bool) -> None:
        self.count, self.euclidean = len(points), euclidean
        widths = points.max(axis=0) - points.min(axis=0)
        units = whole_units(points)
        self._points, self._scale = units or (points, 1.0)
        if units is None and widths.max() < _TINY_WIDTH:
            self._points, self._scale = points * _ENLARGEMENT, _ENLARGEMENT  # a power of two, which loses nothing
        widths = widths * self._scale
        largest = (widths**2).sum() if euclidean else widths.max()
        self.exact = units is not None and largest < 2**51
        # A value beyond every distance, and the narrowest type that holds it.
        self.beyond = next((top for top in (2**16 - 1, 2**32 - 1) if self.exact and largest < top), np.inf)
        self.dtype = np.dtype(np.float64) if self.beyond == np.inf else np.min_scalar_type(self.beyond)

    def actual(self, values: Floats) -> Floats:
        """The distances that some values from `blocks` stand for."""
        return (np.sqrt(values) if self.euclidean else values) / self._scale

    def blocks(self) -> Iterator[tuple[int, Floats]]:
        """The lower triangle in blocks of rows: the number of each block's first row, and its distances."""
        height = min(max(_BLOCK_CELLS // self.count, _MIN_ROWS), _MAX_ROWS)
        runs = [(start, min(start + height, self.count)) for start in range(0, self.count, height)]
        return self._squares(runs) if self.euclidean else self._spans(runs)

    def _squares(self, runs: list[tuple[int, int]]) -> Iterator[tuple[int, Floats]]:
        sample = np.sort(self._points[:: self.count // _SAMPLE + 1], axis=0)
        extended = _extended(self._points, centre=sample[len(sample) // 2])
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
        """Blocks of spans. numpy, a coordinate at a time, beats scipy for narrow integers or few coordinates."""
        points, (count, coordinates) = self._points, self._points.shape
        width = np.ptp(points, axis=0).max()
        if self.exact and width < 2**31 and count >= _MANY_POINTS:
            columns = (points - points.min(axis=0)).T.astype(np.int16 if width < 2**15 else np.int32, order="C")
        elif coordinates < _FEW_COORDINATES or coordinates * (count**2 + _CALL_WORK) < _IMPORT_WORK:
            columns = np.ascontiguousarray(points.T)
        else:
            from scipy.spatial.distance import cdist

            return ((start, cdist(points[:stop], points[start:stop], "chebyshev").T) for start, stop in runs)
        return ((start, _largest_differences(columns[:, :stop], start)) for start, stop in runs)


def _extended(points: Floats, centre: Floats) -> Floats:
    """A row for each point: its coordinates from the centre, then its squared length, then 1."""
    extended = np.ones((len(points), points.shape[1] + 2))
    moved = np.subtract(points, centre, out=extended[:, :-2])
    extended[:, -2] = np.einsum("ij,ij->i", moved, moved)
    return extended


def _squared_distances(few: Floats, many: Floats) -> Floats:
    """|x - y|² = -2 x·y + |y|² + |x|², as one matrix product."""
    return np.hstack([-2 * few[:, :-2], few[:, -1:], few[:, -2:-1]]) @ many.T


def _largest_differences(columns: Floats, start: int) -> Floats:
    """The span from each point after `start` to every point. `columns` has a row for each coordinate."""
    stop = columns.shape[1]
    block = np.zeros((stop - start, stop), columns.dtype)
    height = max(_STRIP_BYTES // (stop * columns.itemsize), 1)
    for first in range(start, stop, height):
        strip = block[first - start : first - start + height]
        gaps = np.empty_like(strip)
        for column in columns:
            np.subtract(column[first : first + height, None], column, out=gaps)
            np.maximum(strip, np.abs(gaps, out=gaps), out=strip)
    return block
