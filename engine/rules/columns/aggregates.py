"""Aggregates over many groups at once."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

import numpy as np

from ....kb.columns.symbols import FIRST_SYMBOL, Column, Symbols
from ....kb.terms import Row, Var
from ..builtins.aggregates import fold
from .arithmetic import Ratios, as_codes, as_floats, as_fraction
from .estimates import Declined
from .frames import Chunk


def fold_columns(name: str, chunks: Iterable[Chunk], groups: int, symbols: Symbols) -> tuple[Column, Column]:
    """For each group, whether the aggregate has a value, and its code.

    A chunk has the group of each solution, and its values for the parameters. An aggregate with no column form here is
    folded a group at a time, as its table entry says.
    """
    if name == "count":
        counts = np.zeros(groups, np.int64)
        for owners, _ in chunks:
            counts += np.bincount(owners, minlength=groups) if groups > 1 else len(owners)
        return np.ones(groups, bool), counts
    chunks = list(chunks)
    owners = np.concatenate([np.empty(0, np.int64), *(owners for owners, _ in chunks)])
    columns = [np.concatenate(parts) for parts in zip(*(values for _, values in chunks))]
    if len(owners) and name in _COLUMN_FORMS:
        with suppress(Declined):
            counts = np.bincount(owners, minlength=groups)
            values = _COLUMN_FORMS[name](owners, columns[0], counts, symbols)
            if len(columns) == 1:
                return (counts > 0) | (fold(name, []) is not None), values
            is_best = columns[0] == values.take(owners)  # only the best of each group can be its witness
            owners, columns = owners.compress(is_best), [column.compress(is_best) for column in columns]
    rows: list[list[Row]] = [[] for _ in range(groups)]
    for owner, row in zip(owners.tolist(), zip(*map(symbols.decode, columns))):
        rows[owner].append(row)
    results = [fold(name, each) for each in rows]
    return np.array([each is not None for each in results]), symbols.encode(
        [0 if each is None else each for each in results]
    )


def _extremes(pick: np.ufunc, owners: Column, codes: Column, counts: Column, symbols: Symbols) -> Column:
    """The code of each group's least or greatest number."""
    column = Var()
    values = codes if codes.max() < FIRST_SYMBOL else as_floats(column, {column: codes}, symbols)
    best, result = np.zeros(len(counts), values.dtype), np.zeros(len(counts), np.int64)
    best[owners] = values
    pick.at(best, owners, values)
    winners = np.flatnonzero(best.take(owners) == values)
    result[owners.take(winners)] = codes.take(winners)
    return result


def _sums(is_mean: bool, owners: Column, codes: Column, counts: Column, symbols: Symbols) -> Column:
    """The code of each group's exact sum or mean."""
    tops, bottom = as_fraction(codes, symbols)
    if max(int(np.abs(tops).max()), bottom) * int(counts.max()) >= FIRST_SYMBOL:
        raise Declined  # numpy would wrap round without a word
    sums = np.zeros(len(counts), np.int64)
    np.add.at(sums, owners, tops)
    ratios = Ratios(sums, np.maximum(counts, 1) * bottom if is_mean else bottom)
    return as_codes(ratios, len(counts), symbols, is_sum=not is_mean)


_COLUMN_FORMS = {
    "sum": partial(_sums, False),
    "mean": partial(_sums, True),
    "min": partial(_extremes, np.minimum),
    "max": partial(_extremes, np.maximum),
}
