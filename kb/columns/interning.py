"""Numbering short texts and decimals in numpy, so that a long column needs no Python object for each of its values.

A dictionary of a million texts takes longer to fill than their file takes to read. Here a value is a row of 64-bit
words, and equal rows are found by sorting their hashes.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..interrupts import interrupts_held
from ..terms import Term

Words = Sequence[NDArray[Any]]  # the first word of each value, then the second, and so on

MAX_WORDS = 8  # a longer text is kept as an object
_PLACE_BITS = 32  # a sort key is the top half of a hash, over the place of its row
_PLACE = (1 << _PLACE_BITS) - 1
_MULTIPLIER = 0x9E3779B97F4A7C15  # 2^64 over the golden ratio, for Fibonacci hashing
_WORD = (1 << 64) - 1


def hashes_of(words: Words) -> NDArray[np.uint64]:
    """A hash of each row of words. Zero words at its end make no difference, so the width of a column does not."""
    mixed = words[-1].view(np.uint64) * np.uint64(_MULTIPLIER)
    for word in words[-2::-1]:
        mixed ^= mixed >> np.uint64(_PLACE_BITS)
        mixed += word.view(np.uint64)
        mixed *= np.uint64(_MULTIPLIER)
    return mixed


def texts_of(words: Words) -> list[str]:
    """The texts whose UTF-8 these words hold, padded with zeros. None has a NUL or a line end."""
    table = np.column_stack([*words, np.full(len(words[0]), ord("\n"))]).astype("<i8", copy=False)
    return table.tobytes().translate(None, b"\0").decode(errors="surrogatepass").split("\n")[:-1]


def _words_of(term: Term) -> list[int] | None:
    """The words of a decimal or a short text, or None for any other term."""
    if type(term) is float:
        return [int(np.float64(term).view(np.int64))]
    if type(term) is not str or "\0" in term or "\n" in term:
        return None
    data = term.encode(errors="surrogatepass")
    words = [
        int.from_bytes(data[i : i + 8].ljust(8, b"\0"), "little", signed=True) for i in range(0, len(data) or 1, 8)
    ]
    return words if len(words) <= MAX_WORDS else None


class _WordTable:
    """Distinct rows of words, each with its symbol's number."""

    def __init__(self) -> None:
        self.words: list[NDArray[Any]] = [np.empty(0, np.int64)]
        self.numbers = np.empty(0, np.int64)
        self._keys = np.empty(0, np.uint64)  # sorted

    def find_one(self, row: list[int]) -> int | None:
        """The number of one row of words, or None if it is absent. Its hash is worked out as `hashes_of` does it."""
        mixed = 0
        for word in reversed(row):
            mixed = ((mixed ^ (mixed >> _PLACE_BITS)) + word) * _MULTIPLIER & _WORD
        row = row + [0] * (len(self.words) - len(row))
        slot = int(self._keys.searchsorted(np.uint64(mixed & ~_PLACE)))
        while slot < len(self._keys) and ((key := self._keys.item(slot)) ^ mixed) <= _PLACE:
            if [column.item(key & _PLACE) for column in self.words] == row:
                return int(self.numbers.item(key & _PLACE))
            slot += 1
        return None

    def number(self, words: Words, new_numbers: Callable[[NDArray[Any]], NDArray[Any]]) -> NDArray[Any]:
        """The number of each row of words.

        Rows that the table lacks are added to it. `new_numbers` is called with their places, in order, and gives their
        numbers.
        """
        count = len(words[0])
        self.words += [np.zeros(len(self.numbers), np.int64) for _ in words[len(self.words) :]]
        padded = [*words, *(np.zeros(count, np.int64) for _ in self.words[len(words) :])]
        hashes, firsts, alike = _distinct(words)
        numbers = np.zeros(count, np.int64)
        numbers[firsts] = found = self._find(hashes, firsts, padded) if len(self.numbers) else np.full(len(firsts), -1)
        if len(new := np.flatnonzero(numbers < 0)):
            numbers[new] = np.arange(len(self.numbers), len(self.numbers) + len(new))
            keys = hashes.compress(found < 0) | numbers.take(firsts.compress(found < 0)).view(np.uint64)
            numbers[new] = given = new_numbers(new)
            self._keep([column.take(new) for column in padded], given, keys)
        return numbers.take(alike)

    def _find(self, hashes: NDArray[Any], rows: NDArray[Any], words: Words) -> NDArray[Any]:
        """The numbers of some rows whose hashes are in order, and -1 for each that is absent."""
        found, pending, slots = np.full(len(rows), -1), np.arange(len(rows)), self._keys.searchsorted(hashes)
        while len(pending):
            keys = self._keys.take(slots, mode="clip")
            is_near = ((keys ^ hashes.take(pending)) <= _PLACE) & (slots < len(self._keys))
            pending, slots = pending.compress(is_near), slots.compress(is_near)
            places, own = (keys.compress(is_near) & np.uint64(_PLACE)).view(np.int64), rows.take(pending)
            differs = np.logical_or.reduce([old.take(places) != new.take(own) for old, new in zip(self.words, words)])
            found[pending] = np.where(differs, -1, self.numbers.take(places))
            pending, slots = pending.compress(differs), slots.compress(differs) + 1
        return found

    def _keep(self, words: Words, numbers: NDArray[Any], keys: NDArray[Any]) -> None:
        if len(self.numbers):
            words = [np.concatenate(parts) for parts in zip(self.words, words)]
            numbers, keys = np.concatenate([self.numbers, numbers]), np.concatenate([self._keys, keys])
            keys.sort(kind="stable")  # which merges two sorted runs in one pass
        self.words, self.numbers, self._keys = list(words), numbers, keys


def _distinct(words: Words) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The hashes of the distinct rows in order, the first place of each such row, and for every row its first place."""
    hashes, firsts, alike = _by_hash(words)
    strays = np.flatnonzero(np.logical_or.reduce([column.take(alike) != column for column in words]))
    if not len(strays):  # a stray shares only its hash with the first
        return hashes, firsts, alike
    stray_hashes, stray_firsts, stray_alike = _distinct([column.take(strays) for column in words])
    alike[strays] = strays.take(stray_alike)
    slots = hashes.searchsorted(stray_hashes, "right")
    return np.insert(hashes, slots, stray_hashes), np.insert(firsts, slots, strays.take(stray_firsts)), alike


def _by_hash(words: Words) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Like `_distinct`, but it takes rows with the same hash to be equal."""
    alike = np.arange(len(words[0]))
    keys = hashes_of(words)
    keys &= ~np.uint64(_PLACE)
    keys |= alike.view(np.uint64)
    keys.sort()
    rows = (keys & np.uint64(_PLACE)).view(np.int64)
    keys &= ~np.uint64(_PLACE)
    is_repeat = np.zeros(len(keys), bool)
    is_repeat[1:] = keys[1:] == keys[:-1]
    starts = np.flatnonzero(~is_repeat)
    firsts = rows.take(starts)
    alike[rows.compress(is_repeat)] = firsts.repeat(np.diff(starts, append=len(rows)) - 1)
    return keys.take(starts), firsts, alike


class PackedNumbers(dict[Term, int]):
    """The number of each symbol, like the dictionary of `Symbols`: a term that is looked up with `[]` gets one.

    The dictionary itself has only the terms that Python has asked for. Tables of words have the rest.
    """

    def __init__(self, terms: Sequence[Term] = ()) -> None:
        super().__init__(zip(terms, range(len(terms))))
        self.searches = 0  # for single terms, each of which costs about ten times what a dictionary would
        self._own = dict(self)  # those that Python gave, in order
        self._shared = 0  # the tables have been offered those with numbers below this
        self._packed = 0  # how many symbols came as words
        self.last_packed = 0  # no symbol from this number on is in the tables alone
        self._tables = {str: _WordTable(), float: _WordTable()}

    def __len__(self) -> int:
        return len(self._own) + self._packed

    def __missing__(self, term: Term) -> int:
        if (number := self.get(term)) is None:
            number = self[term] = self._own.setdefault(term, len(self))  # one step, which no interrupt can split
        return int(number)

    def get(self, term: Term, default: Any = None) -> Any:
        if term not in self and (row := _words_of(term)):
            self.searches += 1
            if (number := self._tables[type(term)].find_one(row)) is not None:
                self[term] = number
        return super().get(term, default)

    def number(self, kind: type, words: Words) -> NDArray[Any]:
        """The number of each text (`str`) or decimal (`float`) that some words hold."""

        def next_numbers(rows: NDArray[Any]) -> NDArray[Any]:
            self._packed += len(rows)
            self.last_packed = len(self)
            return np.arange(len(self) - len(rows), len(self))

        with interrupts_held():
            for each in self._tables:
                self._share(each)
            self._shared = len(self)
            return self._tables[kind].number(words, next_numbers)

    def _own_from(self, first: int) -> dict[Term, int]:
        """The terms that Python gave, from the number `first` on, with their numbers."""
        return dict(takewhile(lambda entry: entry[1] >= first, reversed(self._own.items())))

    def _share(self, kind: type) -> None:
        """Put the terms of one kind that Python has given lately into their table."""
        own = self._own_from(self._shared)
        rows = {number: row for term, number in own.items() if type(term) is kind and (row := _words_of(term))}
        if rows:
            width = max(map(len, rows.values()))
            words = np.array([row + [0] * (width - len(row)) for row in rows.values()], np.int64)
            self._tables[kind].number(list(words.T.copy()), np.array(list(rows)).take)

    def terms_of(self, numbers: NDArray[Any]) -> list[Term]:
        """The symbols with these numbers, which are distinct and in order. It may take a pass over all the others."""
        terms = np.empty(len(numbers), object)
        if len(numbers) and numbers[0] < self.last_packed:
            places = np.full(len(self), -1, np.int32)
            places[numbers] = np.arange(len(numbers))
            for kind, table in self._tables.items():
                rows = np.flatnonzero((found := places.take(table.numbers)) >= 0)
                words = [column.take(rows) for column in table.words]
                values = texts_of(words) if kind is str else words[0].view(np.float64).tolist()
                terms[found.take(rows)] = np.array(values, object)
        for term, number in self._own_from(int(numbers[0])).items() if len(numbers) else ():
            if (place := bisect_left(numbers, number)) < len(numbers) and numbers[place] == number:
                terms[place] = term
        return list(terms.tolist())

    def decimals(self) -> NDArray[Any]:
        """Each symbol as a double, or NaN if it is no decimal."""
        values, table = np.full(len(self), np.nan), self._tables[float]
        values[table.numbers] = table.words[0].view(np.float64)
        own = {number: term for term, number in self._own_from(self._shared).items() if type(term) is float}
        values[list(own)] = list(own.values())
        return values
