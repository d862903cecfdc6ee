"""Columns of ISO dates and timestamps as numbers. It reads and orders them just as kb/dates.py does single ones."""

import re
from typing import NamedTuple

import numpy as np

from ..dates import DAY, FIELD_LIMITS, FURTHEST_ZONE, ISO, looks_like_date
from ..terms import NIL, Term
from ..values import NULL
from .keys import group
from .symbols import FIRST_SYMBOL, Column, Symbols

# The kinds of value. MISLEADING is `null` or a date in another spelling; LOCAL and ZONED are timestamps.
OTHER, MISLEADING, DATE, LOCAL, ZONED = range(1, 6)
_WIDTH = 40  # bytes: the longest timestamp fits, in a whole number of 64-bit words


class Dates(NamedTuple):
    """For each value its kind and, if it is a date or timestamp, its place in time."""

    kind: Column
    day: Column
    second: Column  # in UTC, if it states an offset
    nanosecond: Column

    @classmethod
    def of(cls, column: Column, symbols: Symbols) -> "Dates":
        """An integer is of the kind OTHER, and is read as the symbol `[]` is."""
        symbolic = (
            column if column.min() >= FIRST_SYMBOL else np.where(column < FIRST_SYMBOL, symbols.code(NIL), column)
        )
        return cls(*symbols.dates(symbolic, _read).T)

    def order(self, other: "Dates") -> Column | None:
        """Numbers that are below, at or above 0 as `time_order` is, or None if some pair has no order in time."""
        if min(self.kind.min(), other.kind.min()) < DATE:
            return None
        by_day, seconds = (self.kind == DATE) | (other.kind == DATE), self.second - other.second
        if (~by_day & (self.kind != other.kind) & (abs(seconds) <= FURTHEST_ZONE + 1)).any():
            return None
        return np.where(by_day, self.day - other.day, np.where(seconds, seconds, self.nanosecond - other.nanosecond))


def _read(terms: list[Term]) -> Column:
    """A row of the fields of `Dates` for each term. Texts that differ only in their digits are read together."""
    texts = [term if type(term) is str else "" for term in terms]
    table = np.zeros((len(texts), len(Dates._fields)), np.int64)
    plain = [text if text[4:5] == "-" and text.isascii() and "\0" not in text else "" for text in texts]
    letters = np.array(plain, f"S{_WIDTH}").view(np.uint8).reshape(-1, _WIDTH)
    digits = letters - np.uint8(ord("0"))
    layouts = np.where(digits < 10, np.uint8(ord("0")), letters).view(np.int64)
    layout_of = group(list(np.ascontiguousarray(layouts.T)))[1]
    for layout, example in enumerate(np.unique(layout_of, return_index=True)[1].tolist()):
        if found := re.fullmatch(ISO, plain[example]):
            rows = np.flatnonzero(layout_of == layout)
            table[rows] = _fields(digits[rows], found)
    others = np.flatnonzero(table[:, 0] == 0).tolist()
    table[others, 0] = [MISLEADING if texts[i] == NULL or looks_like_date(texts[i]) else OTHER for i in others]
    return table


def _fields(digits: Column, example: re.Match[str]) -> Column:
    """The rows for texts that are laid out like the example. The kind is 0 where there is no such day or time."""

    def field(name: str) -> Column:
        start, end = example.span(name)
        value: Column = digits[:, start:end] @ 10 ** np.arange(end - start)[::-1]
        return value

    year, month, day = field("year"), field("month"), field("day")
    months = (year - 1970) * 12 + month - 1
    first, following = (each.astype("M8[M]").astype("M8[D]").astype(np.int64) for each in (months, months + 1))
    clock = hour, minute, second, zone_hour, zone_minute = [field(name) for name in FIELD_LIMITS]
    exists = (year > 0) & (month > 0) & (month <= 12) & (day > 0) & (first + day <= following)
    exists &= np.all([value < limit for value, limit in zip(clock, FIELD_LIMITS.values())], axis=0)
    offset = (zone_hour * 3600 + zone_minute * 60) * (-1 if example["sign"] == "-" else 1)
    seconds = (first + day) * DAY + hour * 3600 + minute * 60 + second - offset
    nanoseconds = field("fraction") * 10 ** (9 - len(example["fraction"] or ""))
    kind = ZONED if example["zone"] else LOCAL if example["hour"] else DATE
    return np.column_stack([kind * exists, first + day, seconds, nanoseconds])
