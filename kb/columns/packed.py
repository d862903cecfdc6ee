"""Long columns of short texts, or of numbers, that stay in numpy until a cell is asked for."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..numbers import DIGITS, SAFE_WHOLE_DIGITS
from ..terms import Term
from ..values import NULL
from .interning import Words, hashes_of, texts_of
from .keys import sorted_distinct
from .symbols import Column, Symbols

_NULL_WORD = int.from_bytes(NULL.encode(), "little")
_PIECE = 1 << 15  # cells handled at once; so many stay in the processor's cache
_FIRST_PIECE = 64  # cells that an iteration unpacks first, since most readers stop early
_MAX_PLACES = 22  # a double holds the powers of ten exactly up to this one
_POWERS = np.array([float(10**power) for power in range(_MAX_PLACES + 1)])
_FIVES = 5 ** np.arange(_MAX_PLACES + 1, dtype=np.int64)
_SIGNIFICAND = 53  # bits of a double


class PackedTexts(Sequence[str]):
    """Texts as the words that `interning` describes."""

    holds = "texts"

    def __init__(self, words: Words) -> None:
        self.words = words

    def __len__(self) -> int:
        return len(self.words[0])

    def __iter__(self) -> Iterator[str]:
        yield from texts_of(self[:_FIRST_PIECE].words)
        for start in range(_FIRST_PIECE, len(self), _PIECE):
            yield from texts_of(self[start : start + _PIECE].words)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int):
            return texts_of([column[[index]] for column in self.words])[0]
        return PackedTexts([column[index] for column in self.words])

    def encode(self, symbols: Symbols) -> Column:
        return symbols.encode_words(self.words)

    def with_nulls(self, is_null: Column | None = None) -> "PackedTexts":
        """The same with `null` in some rows: by default, those that are empty."""
        is_null = self.words[0] == 0 if is_null is None else is_null
        if not is_null.any():
            return self
        return PackedTexts([np.where(is_null, 0 if i else _NULL_WORD, each) for i, each in enumerate(self.words)])

    def is_null(self) -> Column:
        is_null: Column = self.words[0] == _NULL_WORD
        return is_null

    def any_holds(self, character: str) -> bool:
        """Whether some text has this ASCII character."""
        return any((np.ascontiguousarray(column).view(np.uint8) == ord(character)).any() for column in self.words)

    def any_starts_with(self, characters: str) -> bool:
        """Whether some text starts with one of these ASCII characters."""
        return bool(np.bincount(self.words[0] & 0xFF, minlength=128)[list(characters.encode())].any())

    def decimals(self, is_plain_number: Callable[[str], object]) -> "Doubles | None":
        """The numbers, if each text is `null` or a number of moderate size, spelt plainly and in only one way.

        A text that is not just digits, with perhaps a minus and a point, has to pass `is_plain_number`.
        """
        values = np.empty(len(self))
        for start in range(0, len(self), _PIECE):
            piece = self[start : start + _PIECE]
            own, is_odd = _decimals(piece.words)
            is_odd &= ~piece.is_null()
            if not all(map(is_plain_number, odd := texts_of(piece[is_odd].words))):
                return None
            own[is_odd] = list(map(float, odd))
            values[start : start + _PIECE] = own
        if (np.abs(values) >= 10.0**SAFE_WHOLE_DIGITS).any():
            return None
        counts = {len(sorted_distinct(each)) for each in (hashes_of(self.words), values.view(np.int64).copy())}
        return Doubles(values) if len(counts) == 1 else None


def _decimals(words: Words) -> tuple[Column, Column]:
    """The value of each text, and whether it is anything but digits with a minus and a point; those get NaN."""
    table = np.column_stack(words).astype("<i8", copy=False).view(np.uint8)
    characters = table.T.copy()  # a row for each position
    characters = characters[: np.count_nonzero(characters.any(axis=1))]
    is_negative, digits, is_point = characters[0] == ord("-"), characters - np.uint8(ord("0")), characters == ord(".")
    is_digit = digits < 10
    places, after_point = np.zeros(len(table), np.uint8), np.zeros(len(table), bool)
    for counts, point in zip(is_digit, is_point):
        places += counts & after_point
        after_point |= point
    count, points = is_digit.sum(axis=0, dtype=np.uint8), is_point.sum(axis=0, dtype=np.uint8)
    is_odd = count + points + is_negative != (characters != 0).sum(axis=0, dtype=np.uint8)
    is_odd |= (points != (places > 0)) | (count == places)
    is_odd |= (np.where(is_negative, table[:, 1], table[:, 0]) == ord("0")) & (count - places > 1)  # `007` is a code
    values = _whole(digits, is_digit, np.float64) / _POWERS.take(places, mode="clip")
    if ((count > DIGITS) & ~is_odd).any():  # with fewer digits both sides are exact, so the quotient is the nearest
        values = _nearest(values, _whole(digits, is_digit, np.int64), places)
        unsure = np.flatnonzero(np.isnan(values) & ~is_odd)
        values[unsure] = np.abs(table[unsure].view(f"S{table.shape[1]}").ravel().astype(np.float64))
    np.negative(values, out=values, where=is_negative)
    values[is_odd] = np.nan
    return values, is_odd


def _whole(digits: Column, is_digit: Column, kind: type) -> Column:
    """The number that the digits of each text spell, without its point. As an `int64` it is right modulo 2^64."""
    whole: Column = np.zeros(digits.shape[1], kind)
    for factor, digit in zip(is_digit * np.uint8(9) + np.uint8(1), digits * is_digit):
        whole *= factor
        whole += digit
    return whole


def _nearest(estimates: Column, whole: Column, places: Column) -> Column:
    """The double nearest to each `whole / 10^places`, given one that is close to it; NaN where this cannot tell.

    The exact significand is `whole * 2^shift / 5^places`. What the estimate leaves over of that division is small, so
    arithmetic modulo 2^64 finds it exactly. The divisor is odd, so there are no ties.
    """
    fractions, exponents = np.frexp(estimates)
    significands, shifts = (fractions * 2.0**_SIGNIFICAND).astype(np.int64), _SIGNIFICAND - exponents - places
    divisors = _FIVES.take(places, mode="clip")
    significands += ((whole << shifts) - significands * divisors + divisors // 2) // divisors
    has_same_exponent = (significands > 1 << _SIGNIFICAND - 1) & (significands < 1 << _SIGNIFICAND)
    is_sure = has_same_exponent & (shifts >= 0) & (shifts < 64) & (places <= _MAX_PLACES)
    return np.where(is_sure, np.ldexp(significands, exponents - _SIGNIFICAND), np.nan)


class Doubles(Sequence[Term]):
    """Numbers below 1e15 in size, with NaN for `null`."""

    holds = "numbers"

    def __init__(self, values: Column) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Term]:
        return (NULL if value != value else value if value % 1 else int(value) for value in self.values.tolist())

    def __getitem__(self, index: Any) -> Any:
        return Doubles(self.values[index]) if isinstance(index, slice) else next(iter(Doubles(self.values[[index]])))

    def encode(self, symbols: Symbols) -> Column:
        if not (is_null := np.isnan(self.values)).any():
            return symbols.encode_floats(self.values, is_input=True)
        return np.where(is_null, symbols.code(NULL), Doubles(np.where(is_null, 0, self.values)).encode(symbols))
