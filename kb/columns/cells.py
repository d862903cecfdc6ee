"""Columns of values straight from the bytes of a file, without a Python object for each cell."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from math import nan
from typing import Any

import numpy as np

from ..numbers import DIGITS
from ..terms import Struct, Term
from .interning import MAX_WORDS, Words, hashes_of, texts_of
from .keys import group, may_repeat, sorted_distinct
from .packed import Doubles, PackedTexts
from .symbols import Column, Symbols

_PIECE = 1 << 15  # cells read at once; so many stay in the processor's cache
_GLANCE = 4096  # cells that show whether a column has many different ones
_VARIED = 0.7  # the share of those that differ, if the column has about 5,000 different cells
_MAX_DIGITS = 16  # two words of them, which always fit a code
_ZEROS = 0x3030303030303030  # the character `0` in every byte
_LOW_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)


class Cells(Sequence[Term]):
    """A column of terms: `numbers` are the integers themselves, or else places in `terms`."""

    def __init__(self, numbers: Column, terms: Sequence[Term] | None = None) -> None:
        self.numbers, self.terms = numbers, terms

    @classmethod
    def compounds(cls, name: str, args: Sequence["Cells"]) -> "Cells":
        """A compound for each row of some columns, made once for equal rows."""
        distinct, places = group([column.numbers for column in args])
        rows = zip(*[cls(numbers, column.terms) for numbers, column in zip(distinct, args)])
        return cls(places, [Struct(name, row) for row in rows])

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Term]:
        numbers = self.numbers.tolist()
        terms = list(self.terms) if isinstance(self.terms, PackedTexts) else self.terms
        return iter(numbers) if terms is None else map(terms.__getitem__, numbers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Cells(self.numbers[index], self.terms)
        return int(self.numbers[index]) if self.terms is None else self.terms[self.numbers[index]]

    def encode(self, symbols: Symbols) -> Column:
        return self.numbers if self.terms is None else symbols.encode(self.terms).take(self.numbers)


class CellReader:
    """Reads cells that lie between given offsets of some UTF-8. No cell may hold a NUL or a line end."""

    def __init__(self, data: bytes) -> None:
        padding = 8 * MAX_WORDS
        self._data = data
        padded = np.zeros(len(data) + 2 * padding, np.uint8)
        self.bytes = padded[padding : padding + len(data)]
        self.bytes[:] = np.frombuffer(data, np.uint8)
        self._padding = padding
        self._words = np.ndarray((len(padded) - 7,), "<u8", padded.data, strides=(1,))  # one at every offset

    def integers(self, starts: Column, ends: Column) -> Cells | None:
        """The cells as integers, if each is a few digits after an optional minus."""
        if not self._data[starts[0] : ends[0]].lstrip(b"-").isdigit():
            return None
        values = np.zeros(len(starts), np.int64)
        pieces = [slice(start, start + _PIECE) for start in range(0, len(starts), _PIECE)]
        return Cells(values) if all(self._add_integers(starts[at], ends[at], values[at]) for at in pieces) else None

    def _add_integers(self, starts: Column, ends: Column, values: Column) -> bool:
        negative = self.bytes.take(starts, mode="clip") == ord("-")
        lengths = ends - starts - negative
        if lengths.min() < 1 or lengths.max() > _MAX_DIGITS:
            return False
        for skipped in range(0, int(lengths.max()), 8):
            digits = self._words[ends + (self._padding - 8 - skipped)] ^ np.uint64(_ZEROS)
            digits &= ~_LOW_BYTES.take(8 + skipped - lengths, mode="clip")
            if np.bitwise_or.reduce(digits + np.uint64(0x7676767676767676) | digits) & np.uint64(0x8080808080808080):
                return False  # some byte is above 9
            values += _decimal(digits).view(np.int64) * 10**skipped
        if negative.any():
            np.negative(values, out=values, where=negative)
        return True

    def texts(self, starts: Column, ends: Column, convert: Callable[[list[str]], Sequence[Term]]) -> Cells:
        """The cells as whatever `convert` makes of their distinct texts."""
        if (words := self.words(starts, ends)) is None:
            texts = [self._data[a:b].decode() for a, b in zip(starts.tolist(), ends.tolist())]
            return Cells(np.arange(len(starts)), convert(texts))
        words, places = group(words) if may_repeat(words) else (words, np.arange(len(starts)))
        return Cells(places, convert(texts_of(words)))

    def varied_texts(self, starts: Column, ends: Column) -> PackedTexts | None:
        """The cells as they are, if they are short, and so many differ that `texts` would be slow."""
        step = len(starts) // _GLANCE + 1
        sample = self.words(starts[::step], ends[::step])
        if sample is None or len(sorted_distinct(hashes_of(sample))) < _VARIED * len(sample[0]):
            return None
        return None if (words := self.words(starts, ends)) is None else PackedTexts(words)

    def names(self, starts: Column, ends: Column) -> Cells | None:
        """The cells as they are, if they are varied and each starts with a small letter."""
        texts = self.varied_texts(starts, ends) if self.bytes.take(starts).min() >= ord("a") else None
        return None if texts is None else Cells(np.arange(len(starts)), texts)

    def words(self, starts: Column, ends: Column) -> Words | None:
        """The cells as `interning` describes them, or None if one is too long."""
        lengths = ends - starts
        if (longest := int(lengths.max())) > 8 * MAX_WORDS:
            return None
        words = [np.empty(len(starts), "<u8") for _ in range(0, max(longest, 1), 8)]
        for start in range(0, len(starts), _PIECE):
            at = slice(start, start + _PIECE)
            for i, column in enumerate(words):
                masks = _LOW_BYTES.take(lengths[at] - 8 * i, mode="clip")
                np.bitwise_and(self._words[starts[at] + (self._padding + 8 * i)], masks, out=column[at])
        return [column.view("<i8") for column in words]


def packed_numbers(cells: list[Any]) -> Doubles | None:
    """Python's doubles as a column that numpy holds, if they are of moderate size and every other cell is `""`."""
    try:
        values = np.frombuffer(array("d", cells))
    except TypeError:
        values = np.frombuffer(array("d", [cell if type(cell) is float else nan for cell in cells]))
        if np.isnan(values).sum() != cells.count(""):
            return None
    return None if (np.abs(values) >= 10.0**DIGITS).any() else Doubles(values)


def packed_texts(cells: list[str]) -> PackedTexts | None:
    """Python's texts as a column that numpy holds, if they are short and varied."""
    sample = cells[:: len(cells) // _GLANCE + 1]
    if len(set(sample)) < _VARIED * len(sample) or "\0" in (text := "\n".join([*cells, ""])):
        return None
    reader = CellReader(text.encode(errors="surrogatepass"))
    ends = np.flatnonzero(reader.bytes == ord("\n"))
    return reader.varied_texts(np.concatenate([[0], ends[:-1] + 1]), ends) if len(ends) == len(cells) else None


def _decimal(digits: Column) -> Column:
    """Eight digits, a byte each with the first lowest, as one number: pairs, then fours, then all."""
    for shift, mask in ((8, 0x00FF00FF00FF00FF), (16, 0x0000FFFF0000FFFF), (32, 0x00000000FFFFFFFF)):
        digits *= np.uint64((10 ** (shift // 8) << shift) + 1)
        digits >>= np.uint64(shift)
        digits &= np.uint64(mask)
    return digits
