"""Columns of ISO dates and timestamps as numbers. It reads and orders them just as kb/dates.py does single ones."""

import re
from typing import NamedTuple, cast

import numpy as np

from ..dates import DAY, FIELD_LIMITS, FURTHEST_ZONE, ISO, looks_like_date
from ..terms import NIL, Term
from ..values import NULL
from .keys import group
from .symbols import FIRST_SYMBOL, Column, Symbols

# The kinds of value. MISLEADING is `null` or a date in another spelling; LOCAL and ZONED are timestamps.
OTHER, MISLEADING, DATE, LOCAL, ZONED = range(1, 6)
_PIECE = 1 << 13  # texts that are read together, few enough to stay in the processor's cache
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
        return cls(*symbols.remembered(symbolic, cls, _read_in_pieces, len(cls._fields)).T)

    def order(self, other: "Dates") -> Column | None:
        """Numbers that are below, at or above 0 as `time_order` is, or None if some pair has no order in time."""
        if min(self.kind.min(), other.kind.min()) < DATE:
            return None
        by_day, seconds = (self.kind == DATE) | (other.kind == DATE), self.second - other.second
        if (~by_day & (self.kind != other.kind) & (abs(seconds) <= FURTHEST_ZONE + 1)).any():
            return None
        return np.where(by_day, self.day - other.day, np.where(seconds, seconds, self.nanosecond - other.nanosecond))


def _read_in_pieces(terms: list[Term]) -> Column:
    return np.concatenate([_read(terms[start : start + _PIECE]) for start in range(0, len(terms), _PIECE)])


def _read(terms: list[Term]) -> Column:
    """A row of the fields of `Dates` for each term. Texts that differ only in their digits are read together."""
    texts = cast(list[str], terms if set(map(type, terms)) == {str} else [t if type(t) is str else "" for t in terms])
    table = np.zeros((len(texts), len(Dates._fields)), np.int64)
    plain = texts if _is_plain("".join(texts)) else [text if _is_plain(text) else "" for text in texts]
    letters = np.array(plain, f"S{_WIDTH}").view(np.uint8).reshape(-1, _WIDTH)
    letters[letters[:, 4] != ord("-")] = 0
    digits = letters - np.uint8(ord("0"))
    layouts = (letters - digits * (digits < 10)).view(np.int64)
    distinct, layout_of = group(list(np.ascontiguousarray(layouts.T)))
    examples = np.empty(len(distinct[0]), np.int64)
    examples[layout_of] = np.arange(len(texts))
    for layout, example in enumerate(examples.tolist()):
        if found := re.fullmatch(ISO, plain[example]):
            rows = np.flatnonzero(layout_of == layout)
            table[rows] = _fields(digits.take(rows, axis=0), found)
    others = np.flatnonzero(table[:, 0] == 0).tolist()
    table[others, 0] = [MISLEADING if texts[i] == NULL or looks_like_date(texts[i]) else OTHER for i in others]
    return table


def _is_plain(text: str) -> bool:
    """Whether numpy can hold it as bytes."""
    return text.isascii() and "\0" not in text


def _fields(digits: Column, example: re.Match[str]) -> Column:
    """The rows for texts that are laid out like the example. The kind is 0 where there is no such day or time."""

    def field(name: str) -> Column:
        value = np.zeros(len(digits), np.int64)
        for place in range(*example.span(name)):
            value *= 10
            value += digits[:, place]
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
