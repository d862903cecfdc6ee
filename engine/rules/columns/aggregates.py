"""Aggregates over many groups at once."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from ....kb.columns.symbols import FIRST_SYMBOL, Column, Symbols
from ....kb.terms import Row, Var
from ..builtins.aggregates import fold
from .arithmetic import Ratios, as_codes, as_floats, as_fraction
from .estimates import Declined

Solutions = Iterable[tuple[Column, list[Column]]]  # chunks: each solution's group, and its template's values


def fold_columns(kind: str, solutions: Solutions, groups: int, symbols: Symbols) -> tuple[Column, Column]:
    """Which groups have a value, and each group's code for it."""
    if kind == "count":
        counts = np.zeros(groups, np.int64)
        for owners, _ in solutions:
            counts += np.bincount(owners, minlength=groups) if groups > 1 else len(owners)
        return np.ones(groups, bool), counts
    chunks = list(solutions)
    owners = np.concatenate([np.empty(0, np.int64), *(owners for owners, _ in chunks)])
    columns = [np.concatenate(parts) for parts in zip(*(values for _, values in chunks))]
    if len(owners) and len(columns) == 1 and kind in ("sum", "mean", "min", "max"):
        with suppress(Declined):
            return _numeric(kind, owners, columns[0], groups, symbols)
    if len(owners) and len(columns) == 2:  # only the best of each group can be its witness
        with suppress(Declined):
            best = columns[0] == _numeric(kind, owners, columns[0], groups, symbols)[1].take(owners)
            owners, columns = owners.compress(best), [column.compress(best) for column in columns]
    rows: list[list[Row]] = [[] for _ in range(groups)]
    for owner, row in zip(owners.tolist(), zip(*map(symbols.decode, columns))):
        rows[owner].append(row)
    values = [fold(kind, each) for each in rows]
    return np.array([value is not None for value in values]), symbols.encode([0 if v is None else v for v in values])


def _numeric(kind: str, owners: Column, codes: Column, groups: int, symbols: Symbols) -> tuple[Column, Column]:
    counts = np.bincount(owners, minlength=groups)
    if kind in ("min", "max"):
        column = Var()
        values = codes if codes.max() < FIRST_SYMBOL else as_floats(column, {column: codes}, symbols)
        best, result = np.zeros(groups, values.dtype), np.zeros(groups, np.int64)
        best[owners] = values
        (np.minimum if kind == "min" else np.maximum).at(best, owners, values)
        winners = np.flatnonzero(best.take(owners) == values)
        result[owners.take(winners)] = codes.take(winners)
        return counts > 0, result
    tops, bottom = as_fraction(codes, symbols)
    if max(int(np.abs(tops).max()), bottom) * int(counts.max()) >= FIRST_SYMBOL:
        raise Declined
    sums = np.zeros(groups, np.int64)
    np.add.at(sums, owners, tops)
    if kind == "sum":
        return np.ones(groups, bool), as_codes(Ratios(sums, bottom), groups, symbols, is_sum=True)
    return counts > 0, as_codes(Ratios(sums, np.maximum(counts, 1) * bottom), groups, symbols)
