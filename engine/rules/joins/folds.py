"""Aggregates over ranges of sorted rows, without visiting the rows: by running totals and by range maxima."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import TypeAlias

import numpy as np

from ....kb.columns.keys import group, sorted_distinct
from ....kb.columns.symbols import FIRST_SYMBOL, Column, Symbols
from ....kb.numbers import UNROUNDED
from ....kb.terms import Var, standard_order
from ..builtins.arithmetic import quotient, rounded
from ..columns.aggregates import totals_as_codes
from ..columns.arithmetic import as_fraction
from ..columns.estimates import Declined
from .search import InnerSide, Search
from .sorted_rows import Maxima, Ranges

IsBarred: TypeAlias = Callable[[Column, Column], Column]  # for each outer row, whether it may not have this inner row


def sums(search: Search, amount: Var) -> tuple[Column, int]:
    """The total of an amount in each range, as numerators over one denominator."""
    tops, bottom = search.side.built(("amounts", amount), lambda: _amounts(search.side, amount))
    return search.totals(tops), bottom


def _amounts(side: InnerSide, amount: Var) -> tuple[Column, int]:
    """Exact numerators, which are Python's own integers if a total of them might not fit a word."""
    codes = side.frame.columns[amount]
    try:
        tops, bottom = as_fraction(codes, side.symbols)
    except Declined:
        numbers = [Decimal(repr(number)) for number in side.symbols.decode(codes)]
        places = max(0, *[-int(number.as_tuple().exponent) for number in numbers])
        return np.array([int(number.scaleb(places, UNROUNDED)) for number in numbers], object), 10**places
    return tops if max(int(abs(tops).max()), bottom) * len(tops) < FIRST_SYMBOL else tops.astype(object), bottom


def totals(kind: str, parts: Sequence[tuple[Column, int]], counts: Column, symbols: Symbols) -> tuple[Column, Column]:
    """Which groups have a `sum` or `mean`, and its code. The parts to add have powers of ten below the line."""
    bottom = max([own for _, own in parts], default=1)
    if all(own == bottom and tops.dtype != object for tops, own in parts) and len(parts) < 3:
        tops = sum([tops for tops, _ in parts], np.zeros(len(counts), np.int64))
        if abs(tops).max() < FIRST_SYMBOL:
            try:
                return totals_as_codes(kind, tops, bottom, counts, symbols)
            except Declined:
                pass
    tops = sum([tops.astype(object) * (bottom // own) for tops, own in parts], np.zeros(len(counts), object))
    exact = [UNROUNDED.scaleb(top, 1 - len(str(bottom))) if top % bottom else top // bottom for top in tops.tolist()]
    if kind == "sum":
        return np.ones(len(counts), bool), symbols.encode(list(map(rounded, exact)))
    return counts > 0, symbols.encode(list(map(quotient, exact, np.maximum(counts, 1).tolist())))


def best_rows(
    search: Search, kind: str, values: Column, witness: Sequence[Var], is_barred: IsBarred | None = None
) -> tuple[Column, Column]:
    """The outer rows whose range is not empty, and for each the inner row with the `min` or `max` of the values.

    Where the best row is barred, the next best is given, although that may be barred too.
    """
    side, name = search.side, (kind, id(values), *witness)  # the side keeps the column, so its identity names it
    if (
        not witness
        and not is_barred
        and search.built(("sorted by", id(values)), lambda _: _is_sorted_by(search, values))
    ):
        rows = np.flatnonzero(search.ranges.sizes)
        return rows, search.sorted.order.take((search.ranges.high - 1 if kind == "max" else search.ranges.low)[rows])

    def sort() -> Column:
        """From worst to best. Of tied witnesses, the first in standard order is best."""
        ties = [-_in_standard_order(side.frame.columns[each], side.symbols) for each in witness]
        order: Column = np.lexsort([*ties, values if kind == "max" else -values])
        return order

    def tree(order: Column) -> Maxima:
        ranks = np.empty(len(order))
        ranks[worst_first] = np.arange(len(order))
        return Maxima(ranks.take(order))

    worst_first = side.built(name, sort)
    maxima, (low, high) = search.built(name, tree), search.ranges
    best = maxima.greatest(search.ranges)
    if is_barred:
        rows = np.flatnonzero(best >= 0)
        found = worst_first.take(best.take(rows).astype(np.int64))
        barred = is_barred(rows, found)
        rows, places = rows[barred], search.built("places", np.argsort).take(found[barred])
        before, after = Ranges(low.take(rows), places), Ranges(places + 1, high.take(rows))
        best[rows] = np.maximum(maxima.greatest(before), maxima.greatest(after))
    rows = np.flatnonzero(best >= 0)
    return rows, worst_first.take(best.take(rows).astype(np.int64))


def _is_sorted_by(search: Search, values: Column) -> bool:
    return bool(search.bounds) and np.array_equal(search.bounds[0].inner, values)


def ordering_values(side: InnerSide, value: Var) -> Column:
    """Numbers that are in the order in which `min` and `max` put a variable's values."""
    return side.built(("ordered", value), lambda: _ordering_values(side, value))


def _ordering_values(side: InnerSide, value: Var) -> Column:
    try:
        keys = side.keys(((1, value),), "values")
    except Declined:
        keys = side.keys(((1, value),), "terms")
    spellings = len(sorted_distinct(side.frame.columns[value].copy()))
    if len(keys.kinds) > 1 or len(sorted_distinct(keys.values.copy())) < spellings:
        raise Declined  # different terms tie, and the plain aggregate knows which to give
    return keys.values


def _in_standard_order(codes: Column, symbols: Symbols) -> Column:
    """Numbers that are in the order of these terms."""
    if codes.max() < FIRST_SYMBOL:
        return codes
    (distinct,), places = group([codes])
    keys = list(map(standard_order, symbols.decode(distinct)))
    return np.argsort(sorted(range(len(keys)), key=keys.__getitem__)).take(places)
