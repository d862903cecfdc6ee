"""The values of one side of a link, as doubles that are in the same order."""

from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from math import lcm
from typing import NamedTuple

import numpy as np

from ....kb.columns.dates import DATE, OTHER, Dates
from ....kb.columns.keys import group
from ....kb.columns.symbols import FIRST_SYMBOL, Column, Symbols
from ....kb.numbers import DIGITS, SAFE_WHOLE_DIGITS
from ....kb.terms import Struct, Term, Var
from ..columns.arithmetic import evaluate_columns, exact_fraction
from ..columns.estimates import Declined
from ..columns.frames import Frame
from .links import DAY, SECOND, Sum

_EXACT = 2**53  # doubles hold every integer below this
_SHORT = 10 ** (DIGITS - 1)  # a decimal with fewer digits is never rounded
_SLACK = 1e-13  # of the size of its terms: twenty times what rounding to 15 digits can move a value
_FINEST = 10**9  # the denominator of the finest decimal that is treated as exact
_MICROSECOND_SPAN = 2**32  # up to so many seconds from 1970, doubles tell microseconds apart
_NUMBER, _TEXT = -1, -2  # beside the kinds of `Dates`


class SortKeys(NamedTuple):
    values: Column
    kinds: frozenset[int]  # of what was read: numbers, texts, or the kinds of `Dates`
    size: float = 0  # the largest that the sizes of its terms can add up to
    scale: int | None = 1  # they are all multiples of one over this; None if that is not known
    days: Column | None = None  # of timestamps, for comparing them with dates
    texts: Column | None = None  # in order, if `values` are places in it


def keys_of(terms: Sum, kind: str, frame: Frame, symbols: Symbols) -> SortKeys:
    """The value of a sum in each row. Raises Declined where comparing it might raise an error."""
    if kind == "sums":
        return _sums(terms, frame, symbols)
    codes = frame.column(terms[0][1], symbols)
    if kind == "integers" and codes.max() >= FIRST_SYMBOL:
        raise Declined
    values = symbols.floats(codes)
    if np.isnan(values).any():
        return _texts(codes, symbols) if kind == "terms" else _times(codes, symbols)
    size = float(abs(values).max())
    return SortKeys(values, frozenset([_NUMBER]), size, 1 if size < _EXACT else None)


def comparable(inner: SortKeys, outer: SortKeys, kind: str) -> tuple[Column, Column, float]:
    """Values of both sides in one order, and how far apart two may be while the true comparison goes either way."""
    size, kinds = inner.size + outer.size, inner.kinds | outer.kinds
    if inner.days is not None and outer.days is not None and frozenset([DATE]) in (inner.kinds, outer.kinds):
        return inner.days, outer.days, 0
    if len(kinds) > 1:
        raise Declined
    if inner.texts is not None and outer.texts is not None:
        places = inner.texts.searchsorted(outer.texts)
        is_there = inner.texts.take(places, mode="clip") == outer.texts
        return inner.values, (places - 0.5 * ~is_there).take(outer.values.astype(np.int64)), 0
    scale = lcm(inner.scale, outer.scale) if inner.scale and outer.scale else None
    if scale and (kind != "sums" or size * scale < (_EXACT if scale == 1 else _SHORT)):
        return inner.values, outer.values, 0
    if kind == "sums" and scale != 1 and size >= 10**SAFE_WHOLE_DIGITS:
        raise Declined  # such a sum may be refused as too long
    return inner.values, outer.values, _SLACK * max(size, 1e-200)


def _sums(terms: Sum, frame: Frame, symbols: Symbols) -> SortKeys:
    columns, plain, kinds = dict(frame.columns), list[tuple[int, Term]](), set[int]()
    for sign, term in terms:
        if type(term) is Struct and term.name in (DAY, SECOND):
            times = _times(frame.column(term.args[0], symbols), symbols)
            assert times.days is not None
            if term.name == SECOND and times.scale is None:
                raise Declined
            kinds.update(times.kinds if term.name == SECOND else ())
            codes = times.days.astype(np.int64) if term.name == DAY else symbols.encode_floats(times.values)
            columns[term := Var()] = codes
        plain.append((sign, term))
    parts = [sign * _floats(term, columns, frame.size, symbols) for sign, term in plain]
    size = sum(float(abs(part).max()) for part in parts)
    if np.isnan(size):
        raise Declined
    with suppress(Declined):
        whole = reduce(lambda total, each: Struct("+" if each[0] > 0 else "-", (total, each[1])), plain, 0)  # type: ignore[arg-type,return-value]
        top, bottom = exact_fraction(whole, columns, symbols)
        if isinstance(bottom, int) and not _FINEST % bottom:
            return SortKeys(np.broadcast_to(top / bottom, frame.size), frozenset(kinds), size, bottom)
    return SortKeys(np.sum(parts, axis=0), frozenset(kinds), size, None)


def _floats(term: Term, columns: Mapping[Var, Column], size: int, symbols: Symbols) -> Column:
    if type(term) is Struct:
        return symbols.floats(evaluate_columns(term, columns, size, symbols))
    return symbols.floats(Frame(size, dict(columns)).column(term, symbols))


def _times(codes: Column, symbols: Symbols) -> SortKeys:
    """Dates and timestamps, in seconds from 1970."""
    dates = Dates.of(codes, symbols)
    kinds = frozenset(np.flatnonzero(np.bincount(dates.kind)).tolist())
    if min(kinds) < DATE:
        raise Declined
    size = float(abs(dates.second).max())
    is_exact = not dates.nanosecond.any() or (size < _MICROSECOND_SPAN and not (dates.nanosecond % 1000).any())
    values = dates.second + dates.nanosecond / 1e9
    return SortKeys(values, kinds, size, 1 if is_exact else None, dates.day.astype(np.float64))


def _texts(codes: Column, symbols: Symbols) -> SortKeys:
    """Texts in standard order. Those that are or resemble dates must all be plain dates, whose order is the same."""
    (distinct,), places = group([codes])
    texts, kinds = symbols.decode(distinct), Dates.of(distinct, symbols).kind
    if set(map(type, texts)) != {str} or kinds.min() != kinds.max() or kinds[0] not in (OTHER, DATE):
        raise Declined
    order = np.array(sorted(range(len(texts)), key=texts.__getitem__))  # type: ignore[arg-type]
    ranks = np.empty(len(order))
    ranks[order] = np.arange(len(order))
    kind = _TEXT if kinds[0] == OTHER else DATE
    return SortKeys(ranks.take(places), frozenset([kind]), texts=np.array(texts, object).take(order))
