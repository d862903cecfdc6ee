"""The two cells that set the span of some of an abstraction's members."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...kb.syntax.writer import write
from ...kb.terms import Struct, Term
from ..base import Base
from .abstraction import Abstraction
from .cells import cell, probability, worked
from .decimals import as_term, product
from .wording import figure


class Gap(NamedTuple):
    """The members with the greatest and the least utility in the coordinate where a group is widest."""

    abstraction: Abstraction
    coordinate: int
    high: int
    low: int
    span: int | float

    @property
    def ends(self) -> list[int]:
        return list(dict.fromkeys([self.high, self.low]))

    def cell(self, base: Base, member: int) -> Struct:
        abstraction = self.abstraction
        names = abstraction.coordinates[self.coordinate], abstraction.items[member]
        return cell(base, abstraction.source, *(names if abstraction.recipe.over == "states" else names[::-1]))

    def goals(self, base: Base) -> list[Term]:
        """The cells, and the subtraction."""
        high, low = self.cell(base, self.high), self.cell(base, self.low)
        width: Term = Struct("-", (high.args[-1], low.args[-1]))
        goals: list[Term] = [high, low]
        if (weights := self.abstraction.space.span_weights) is not None:
            width = Struct("*", (as_term(product(weights[self.coordinate], 1)), width))
            goals += probability(base, self.abstraction.source, self.abstraction.coordinates[self.coordinate])
        return list(dict.fromkeys([*goals, worked(width)]))

    @property
    def place(self) -> str:
        coordinates = self.abstraction.coordinates
        return f"{'on' if coordinates.noun == 'action' else 'in'} {write(coordinates[self.coordinate])}"

    @property
    def wording(self) -> str:
        if not self.span:
            return f"they are alike for every {self.abstraction.coordinates.noun}, such as {self.place[3:]}"
        items, values = self.abstraction.items, self.abstraction.space.points[:, self.coordinate]
        high, low = (f"{write(items[end])} ({figure(values[end])})" for end in (self.high, self.low))
        return f"{high} and {low} differ most {self.place}"


def gap(abstraction: Abstraction, members: Sequence[int], preferred: Sequence[int] = ()) -> Gap:
    """Where cells tie, a preferred member's is taken. Where nothing differs, the greatest utility stands for all."""
    space, order = abstraction.space, list(dict.fromkeys([*preferred, *members]))
    points = space.points[order]
    high, low = points.max(axis=0), points.min(axis=0)
    spans = space.span_along(np.arange(len(high)), high, low)
    coordinate = int(spans.argmax() if spans.any() else high.argmax())
    values = points[:, coordinate]
    top = int(values.argmax())
    bottom = int(values.argmin()) if spans.any() else min(1, len(order) - 1)
    return Gap(abstraction, coordinate, order[top], order[bottom], as_term(spans[coordinate]))
