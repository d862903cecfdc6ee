"""The things being grouped, as points whose coordinates are utilities, and the span of a group of them."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

import numpy as np

from ..arrays import Floats, Indexes
from ..decimals import difference, product
from .distances import Distances


@dataclass(frozen=True, eq=False)
class Space:
    """A state has a coordinate for each action, and an action one for each state."""

    points: Floats
    metric: str
    probabilities: Floats | None  # of the coordinates, under a metric that weighs them

    @cached_property
    def digest(self) -> tuple[object, ...]:
        """A key that is equal for equal spaces."""
        arrays = [array for array in (self.points, self.probabilities) if array is not None]
        return self.metric, self.points.shape, *(sha256(np.ascontiguousarray(each).data).digest() for each in arrays)

    @property
    def span_weights(self) -> Floats | None:
        return self.probabilities if self.metric == "expected_span" else None

    def distances(self) -> tuple[Distances, float]:
        """The distances, and a factor for them: equal probabilities stay out, as they would spoil exact digits."""
        points, weights, factor = self.points, self.probabilities, 1.0
        if weights is not None and (weights == weights[0]).all():
            factor = float(weights[0])
        elif weights is not None:
            points = product(points, weights)
        return Distances(points, euclidean=self.metric in ("euclidean", "weighted")), factor

    def widest(self, high: Floats, low: Floats) -> Indexes:
        """The coordinate that sets the span of each box."""
        widths = high - low
        found: Indexes = (widths if self.span_weights is None else widths * self.span_weights).argmax(axis=-1)
        return found

    def span_along(self, coordinates: Indexes, high: Floats, low: Floats) -> Floats:
        """The spans between greatest and least utilities in the given coordinates (equations 3, 5 and 7)."""
        spans = difference(high, low)
        return spans if self.span_weights is None else product(spans, self.span_weights[coordinates])

    def spans(self, high: Floats, low: Floats) -> Floats:
        """The span of each box, which is a row of greatest and a row of least utilities (equations 4 and 6)."""
        boxes, coordinates = np.arange(len(high)), self.widest(high, low)
        return self.span_along(coordinates, high[boxes, coordinates], low[boxes, coordinates])
