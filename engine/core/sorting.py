"""Rows in standard order: by Python's sort when they are few, and a column at a time with numpy when they are many."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from ...kb.formats.export import looks_distinct
from ...kb.terms import Row, Term, in_standard_order, row_order, standard_order

if TYPE_CHECKING:
    from ...kb.columns.symbols import Column


def in_order(rows: Collection[Row]) -> list[Row]:
    return in_standard_order(rows, row_order)


def sorted_columns(columns: list[list[Term]]) -> list[list[Term]]:
    """Each column is ranked, and the ranks are packed into one key, until that tells all the rows apart."""
    import numpy as np

    size = len(columns[0])
    keys, span = np.zeros(size, np.int64), 1
    for column in columns:
        ranks = _ranks(column)
        count = int(ranks.max()) + 1
        if span * count >= 1 << 63:
            keys, span = np.unique(keys, return_inverse=True)[1], size
        keys, span = keys * count + ranks, span * count
        if count == size:
            break
    order = keys.argsort()
    return [np.fromiter(column, object, size).take(order).tolist() for column in columns]


def _ranks(column: list[Any]) -> "Column":
    """For each term, how many distinct ones come before it."""
    import numpy as np

    size, kinds = len(column), set(map(type, column))
    if kinds <= {int, float} and max(max(column), -min(column)) < 2**53:
        return np.unique(np.fromiter(column, np.float64, size), return_inverse=True)[1]
    if kinds == {str} and looks_distinct(column):
        order = np.fromiter(sorted(range(size), key=column.__getitem__), np.int64, size)
        texts, ranks = np.fromiter(column, object, size).take(order), np.zeros(size, np.int64)
        ranks[order[1:]] = np.cumsum(texts[1:] != texts[:-1])
        return ranks
    distinct = sorted(set(column), key=None if kinds == {str} else standard_order)
    places = dict(zip(distinct, range(size)))
    return np.fromiter(map(places.__getitem__, column), np.int64, size)
