"""Columns of values straight from the bytes of a file, without a Python object for each cell."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..terms import Struct, Term
from .keys import group, may_repeat
from .symbols import Column, Symbols

_MAX_WORDS = 8  # a column with a cell longer than this many 8-byte words is read a cell at a time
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
        return iter(numbers) if self.terms is None else map(self.terms.__getitem__, numbers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Cells(self.numbers[index], self.terms)
        return int(self.numbers[index]) if self.terms is None else self.terms[self.numbers[index]]

    def encode(self, symbols: Symbols) -> Column:
        return self.numbers if self.terms is None else symbols.encode(self.terms).take(self.numbers)


class CellReader:
    """Reads cells that lie between given offsets of some UTF-8. No cell may hold a NUL or a line end."""

    def __init__(self, data: bytes) -> None:
        padding = 8 * _MAX_WORDS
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
        negative = self.bytes.take(starts, mode="clip") == ord("-")
        lengths = ends - starts - negative
        if lengths.min() < 1 or lengths.max() > _MAX_DIGITS:
            return None
        values = np.zeros(len(starts), np.int64)
        for skipped in range(0, int(lengths.max()), 8):
            digits = self._words[ends + (self._padding - 8 - skipped)] ^ np.uint64(_ZEROS)
            digits &= ~_LOW_BYTES.take(8 + skipped - lengths, mode="clip")
            if ((digits + np.uint64(0x7676767676767676) | digits) & np.uint64(0x8080808080808080)).any():
                return None  # some byte is above 9
            values += _decimal(digits).view(np.int64) * 10**skipped
        return Cells(np.negative(values, out=values, where=negative))

    def texts(self, starts: Column, ends: Column, convert: Callable[[list[str]], Sequence[Term]]) -> Cells:
        """The cells as whatever `convert` makes of their distinct texts."""
        lengths, places = ends - starts, np.arange(len(starts))
        if lengths.max() > 8 * _MAX_WORDS:
            return Cells(places, convert([self._data[a:b].decode() for a, b in zip(starts.tolist(), ends.tolist())]))
        words = [
            (self._words[starts + (self._padding + offset)] & _LOW_BYTES.take(lengths - offset, mode="clip")).view(
                "<i8"
            )
            for offset in range(0, max(int(lengths.max()), 1), 8)
        ]
        if may_repeat(words):
            words, places = group(words)
        table = np.column_stack([*words, np.full(len(words[0]), ord("\n"))]).astype("<i8", copy=False).view(np.uint8)
        return Cells(places, convert(table[table != 0].tobytes().decode().split("\n")[:-1]))


def _decimal(digits: Column) -> Column:
    """Eight digits, a byte each with the first lowest, as one number: pairs, then fours, then all."""
    for shift, mask in ((8, 0x00FF00FF00FF00FF), (16, 0x0000FFFF0000FFFF), (32, 0x00000000FFFFFFFF)):
        digits = (digits * np.uint64(10 ** (shift // 8)) + (digits >> np.uint64(shift))) & np.uint64(mask)
    return digits
