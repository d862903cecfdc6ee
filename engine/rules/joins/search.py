"""One search: many rows of a join's outer side against the solutions of its inner side, by their keys and links."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ....kb.columns.block import expand
from ....kb.columns.symbols import Column, Symbols
from ....kb.terms import Var
from ..columns.estimates import Declined
from ..columns.frames import Frame
from .keys import SortKeys, comparable, keys_of
from .links import JoinLink, Sum
from .sorted_rows import Maxima, Ranges, SortedRows, Wavelet, running_totals

_Made = TypeVar("_Made")


class InnerSide:
    """The solutions of an inner side, with all that has been built on them."""

    def __init__(self, frame: Frame, symbols: Symbols) -> None:
        self.frame, self.symbols = frame, symbols
        self._built: dict[object, Any] = {}

    def built(self, name: object, make: Callable[[], _Made]) -> _Made:
        """What `make` gives, which is made only once. So is the finding that it is declined."""
        if name not in self._built:
            try:
                self._built[name] = make()
            except Declined:
                self._built[name] = None
        if self._built[name] is None:
            raise Declined
        made: _Made = self._built[name]
        return made

    def keys(self, terms: Sum, kind: str) -> SortKeys:
        return self.built((terms, kind), lambda: keys_of(terms, kind, self.frame, self.symbols))


class LinkBound(NamedTuple):
    """A link with the values of both sides. If it has slack, rows that are that close may or may not pass it."""

    link: JoinLink
    inner: Column
    outer: Column
    slack: float

    @classmethod
    def of(cls, link: JoinLink, side: InnerSide, rows: Frame) -> "LinkBound":
        outer = keys_of(link.outer, link.kind, rows, side.symbols)
        return cls(link, *comparable(side.keys(link.inner, link.kind), outer, link.kind))

    @property
    def is_strict(self) -> bool:
        return 0 not in self.link.signs and not self.slack


class Search:
    """The rows of the side that may fit each of the outer `rows`.

    They are sorted by the value that most bounds are on, and `ranges` has those that pass these bounds. The bounds on
    a second value, from one direction, are served by a tree. Any others only make the search inexact.
    """

    def __init__(
        self, side: InnerSide, rows: Frame, keys: Sequence[tuple[Var, Var]], bounds: Sequence[LinkBound]
    ) -> None:
        self.side = side
        equal = [bound for bound in bounds if not bound.link.direction and not bound.slack]
        others = [bound for bound in bounds if bound.link.direction or bound.slack]
        # The side keeps each column of values, so a column's identity names what it is sorted by.
        weights = Counter[int]()
        for bound in others:
            weights[id(bound.inner)] += 1 if bound.link.direction else 2
        main = max(weights, key=weights.__getitem__, default=None)
        self.bounds = [bound for bound in others if id(bound.inner) == main]
        rest = [bound for bound in others if id(bound.inner) != main and bound.link.direction]
        self.second = [b for b in rest if b.inner is rest[0].inner and b.link.direction == rest[0].link.direction]
        self.is_exact = len(self.bounds + self.second) == len(others) and not any(b.slack for b in self.second)
        self.doubtful = np.zeros(rows.size, bool)  # the outer rows that have an inner value within slack of a bound

        def sort() -> SortedRows:
            columns = [side.frame.columns[inner] for inner, _ in keys] + [_as_codes(bound.inner) for bound in equal]
            return SortedRows(columns, self.bounds[0].inner if self.bounds else None, side.frame.size)

        self.sorted = side.built((*keys, *[id(bound.inner) for bound in equal], main), sort)
        given = [rows.columns[outer] for _, outer in keys] + [_as_codes(bound.outer) for bound in equal]
        low, high = groups = self.sorted.groups(given, rows.size)
        places = partial(self.sorted.places, groups)
        for bound in self.bounds:
            below, above = bound.outer - bound.slack, bound.outer + bound.slack
            if bound.slack:
                self.doubtful |= places(below, after=False) < places(above, after=True)
            if bound.link.direction >= 0:
                low = np.maximum(low, places(below, after=bound.is_strict))
            if bound.link.direction <= 0:
                high = np.minimum(high, places(above, after=not bound.is_strict))
        self.ranges = Ranges(low, high)

    def built(self, name: object, make: Callable[[Column], _Made]) -> _Made:
        """What `make` gives for the numbers of the side's rows, in this search's order. It is made only once."""
        return self.side.built((self.sorted, name), lambda: make(self.sorted.order))

    def pairs(self) -> Iterator[tuple[Column, Column]]:
        """In chunks, the number of an outer row beside that of each inner row that may fit it."""
        if self.second:
            found = self._maxima().reaching(np.arange(len(self.doubtful)), self.ranges, self._least())
        else:
            found = expand(self.ranges.low, self.ranges.sizes)
        return ((rows, self.sorted.order.take(places)) for rows, places in found if len(rows))

    def has_any(self) -> Column:
        """For each outer row, whether an inner row may fit it."""
        if not self.second:
            return self.ranges.sizes > 0
        return (self.ranges.sizes > 0) & (self._maxima().greatest(self.ranges) >= self._least())

    def totals(self, amounts: Column | None = None) -> Column:
        """For each outer row, the total of a column of the side over the inner rows that fit; or their number."""
        if not self.second and amounts is None:
            return self.ranges.sizes

        def in_order(order: Column) -> Column:
            return np.ones(len(order), np.int64) if amounts is None else amounts.take(order)

        if not self.second:
            running = self.built(("totals", id(amounts)), lambda order: running_totals(in_order(order)))
            return running.take(self.ranges.low + self.ranges.sizes) - running.take(self.ranges.low)
        values, sign = self.second[0].inner, self.second[0].link.direction
        tree = self.built(
            ("totals", id(amounts), id(values), sign), lambda order: Wavelet(sign * values.take(order), in_order(order))
        )
        return tree.reaching(self.ranges, self._least())

    def _maxima(self) -> Maxima:
        """The tree of the second value, negated if that is bounded from above."""
        values, sign = self.second[0].inner, self.second[0].link.direction
        return self.built((id(values), sign), lambda order: Maxima(sign * values.take(order)))

    def _least(self) -> Column:
        """The least that the second value, negated likewise, must be for each outer row."""
        limits = [bound.link.direction * bound.outer - bound.slack for bound in self.second]
        least = [np.nextafter(each, np.inf) if bound.is_strict else each for each, bound in zip(limits, self.second)]
        greatest: Column = np.maximum.reduce(least)
        return greatest


def _as_codes(values: Column) -> Column:
    codes: Column = (values + 0.0).view(np.int64)  # the sum turns a negative zero into zero
    return codes
