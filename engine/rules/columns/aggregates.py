"""Aggregates over many groups at once."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from ....kb.columns.dates import Dates
from ....kb.columns.keys import distinct_rows, group, may_repeat
from ....kb.columns.symbols import FIRST_SYMBOL, Column, Symbols
from ....kb.dates import read_date
from ....kb.numbers import DIGITS
from ....kb.terms import Row, Var
from ..builtins.aggregates import AGGREGATES, fold
from .arithmetic import Ratios, as_codes, as_floats, as_fraction
from .estimates import Declined
from .frames import Chunk, joined

_HELD_ROWS = 1 << 20  # solutions that are held before they are folded into one for each group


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
    counts, held = np.zeros(groups, np.int64), list[Chunk]()
    size, most = 0, max(_HELD_ROWS, 2 * groups)
    for chunk in chunks:
        np.add.at(counts, chunk[0], 1)
        held.append(chunk)
        if (size := size + len(chunk[0])) > most:
            held = [_reduced(name, *joined(held), groups, symbols)]
            size, most = len(held[0][0]), max(most, 2 * len(held[0][0]))
    owners, columns = joined(held)
    with suppress(Declined):
        if len(owners) and name in ("sum", "mean"):
            return totals_as_codes(name, *_sums(owners, columns[0], groups, symbols), counts, symbols)
        if len(owners) and name in ("min", "max"):
            owners, columns = _best(name, owners, columns, groups, symbols)  # only these can be witnesses
            if len(columns) == 1:
                codes = np.zeros(groups, np.int64)
                codes[owners] = columns[0]
                return counts > 0, codes
    rows: list[list[Row]] = [[] for _ in range(groups)]
    for owner, row in zip(owners.tolist(), zip(*map(symbols.decode, columns))):
        rows[owner].append(row)
    if name == "mean":  # a zero for each solution that has been added into another
        rows = [each + [(0,)] * (count - len(each)) for each, count in zip(rows, counts.tolist())]
    results = [fold(name, each) for each in rows]
    return np.array([each is not None for each in results]), symbols.encode(
        [0 if each is None else each for each in results]
    )


def _reduced(name: str, owners: Column, columns: list[Column], groups: int, symbols: Symbols) -> Chunk:
    """Fewer solutions with the same aggregate, if there are such. A `mean` must still be told how many there were."""
    with suppress(Declined):
        if name in ("sum", "mean"):
            sums, bottom = _sums(owners, columns[0], groups, symbols)
            if bottom == 1 or abs(sums).max() < 10 ** (DIGITS - 1):  # so that no digit is lost
                kept = np.flatnonzero(np.bincount(owners, minlength=groups))
                return kept, [as_codes(Ratios(sums.take(kept), bottom), len(kept), symbols)]
        if name in ("min", "max"):
            owners, columns = _best(name, owners, columns, groups, symbols)
    if not AGGREGATES[name].counts_repeats:
        owners, *columns = distinct_rows([owners, *columns])
    return owners, columns


def _best(name: str, owners: Column, columns: list[Column], groups: int, symbols: Symbols) -> Chunk:
    """The solutions that have their group's `min` or `max`."""
    values = _in_order(columns[0], symbols)
    best = np.zeros(groups, values.dtype)
    best[owners] = values
    (np.minimum if name == "min" else np.maximum).at(best, owners, values)
    winners = np.flatnonzero(best.take(owners) == values)
    return owners.take(winners), [column.take(winners) for column in columns]


def _in_order(codes: Column, symbols: Symbols) -> Column:
    """Numbers in the order of these numbers, or of these dates or timestamps if they are of one kind and never tie."""
    if codes.max() < FIRST_SYMBOL:
        return codes
    if not read_date(symbols.term(int(codes[0]))):
        values: Column = as_floats(column := Var(), {column: codes}, symbols)
        return values
    (distinct,), places = group([codes])
    dates = Dates.of(distinct, symbols)
    if dates.kind.min() != dates.kind.max() or may_repeat([dates.second.copy(), dates.nanosecond.copy()]):
        raise Declined
    return np.lexsort([dates.nanosecond, dates.second]).argsort().take(places)


def _sums(owners: Column, codes: Column, groups: int, symbols: Symbols) -> tuple[Column, int]:
    """The exact total of each group, as numerators over one denominator."""
    tops, bottom = as_fraction(codes, symbols)
    if int(np.abs(tops).max()) * int(np.bincount(owners).max()) >= FIRST_SYMBOL:
        raise Declined  # numpy would wrap round without a word
    sums = np.zeros(groups, np.int64)
    np.add.at(sums, owners, tops)
    return sums, bottom


def totals_as_codes(name: str, sums: Column, bottom: int, counts: Column, symbols: Symbols) -> tuple[Column, Column]:
    """Which groups have a `sum` or `mean`, and its code, given the numerator of each group's total."""
    if name == "sum":
        return np.ones(len(sums), bool), as_codes(Ratios(sums, bottom), len(sums), symbols, is_sum=True)
    if bottom * int(counts.max()) >= FIRST_SYMBOL:
        raise Declined
    return counts > 0, as_codes(Ratios(sums, np.maximum(counts, 1) * bottom), len(sums), symbols)
