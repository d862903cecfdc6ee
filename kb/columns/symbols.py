"""Terms as 64-bit codes: an integer stands for itself, and anything else is numbered from FIRST_SYMBOL.

The numbers are kept in a dictionary, or in numpy from the time that a long table is loaded (`interning`) until Python
has looked up enough of them for a dictionary to pay.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count, islice
from typing import Any, TypeAlias
from weakref import ref

import numpy as np
from numpy.typing import NDArray

from ..terms import EXACT_FLOATS, Term
from .interning import PackedNumbers, Words, texts_of

Column: TypeAlias = NDArray[Any]

FIRST_SYMBOL = 1 << 62
_SORTS_PER_ROW = 4  # comparing one row of texts in Python costs about as much as sorting this many symbols
_SEARCH_COST = 8  # looking a term up among packed symbols costs as much as putting this many in a dictionary
_FEW_CODES = 10_000  # a column this short is decoded without unpacking all the packed symbols
_PARTIAL_READS = 16  # after this many such columns, unpacking them all is cheaper
_FEW_HOLDERS = 64  # so many references to blocks that have gone are not worth looking for


class Symbols:
    """The dictionary that the columns of one knowledge base share. collection.py drops what none holds."""

    def __init__(self) -> None:
        self.holders: list[ref[Any]] = []  # the blocks: codes kept anywhere else are good only until the command ends
        self._prune_at = _FEW_HOLDERS
        self._numbers: dict[Term, int] = {}
        self.reset(())

    def reset(self, terms: Iterable[Term]) -> None:
        """Hold just these symbols, numbered in this order."""
        self._numbers.clear()  # it refers to itself, so it would wait for the garbage collector
        self._numbers = _numbered(terms)
        self._terms: list[Term] = []
        self._floats: Column = np.empty(0)
        self._ranks: Column = np.empty(0)
        self._rows_to_rank = self._partial_reads = 0
        self._remembered: dict[object, tuple[Column, Column]] = {}  # each by code less FIRST_SYMBOL

    def add_holder(self, block: object) -> None:
        """The references have no callbacks, as an interrupt that landed in one would be lost."""
        self.holders.append(ref(block))
        if len(self.holders) > self._prune_at:
            self.holders = [holder for holder in self.holders if holder() is not None]
            self._prune_at = 2 * len(self.holders) + _FEW_HOLDERS

    def __len__(self) -> int:
        return len(self._numbers)

    @property
    def terms(self) -> list[Term]:
        """The symbols, by code less FIRST_SYMBOL."""
        missing = len(self._numbers) - len(self._terms)
        if missing and isinstance(self._numbers, PackedNumbers):
            self._terms += self._numbers.terms_of(np.arange(len(self._terms), len(self)))
        elif missing:
            self._terms += list(islice(reversed(self._numbers), missing))[::-1] if self._terms else self._numbers
        return self._terms

    def terms_for(self, codes: Iterable[int]) -> Sequence[Term] | dict[int, Term]:
        """Like `terms`, but it may have only these codes' symbols, since a small query need not unpack them all."""
        if not self.are_packed or self._partial_reads >= _PARTIAL_READS:
            return self.terms
        assert isinstance(self._numbers, PackedNumbers)
        self._partial_reads += 1
        numbers = sorted({code - FIRST_SYMBOL for code in codes if code >= FIRST_SYMBOL})
        return dict(zip(numbers, self._numbers.terms_of(np.array(numbers, np.int64))))

    @property
    def are_packed(self) -> bool:
        """Whether `terms` would have to make objects of symbols that numpy holds."""
        return type(self._numbers) is PackedNumbers and len(self._terms) < self._numbers.last_packed

    def find(self, term: Term) -> int | None:
        """The code of a term, or None if no column can hold it yet."""
        if type(term) is int and -FIRST_SYMBOL < term < FIRST_SYMBOL:
            return term
        number = self._numbers.get(term)
        return None if number is None else FIRST_SYMBOL + number

    def code(self, term: Term) -> int:
        if type(term) is int and -FIRST_SYMBOL < term < FIRST_SYMBOL:
            return term
        return FIRST_SYMBOL + self._numbers[term]

    def term(self, code: int) -> Term:
        return code if code < FIRST_SYMBOL else self.terms_for([code])[code - FIRST_SYMBOL]

    def encode(self, terms: Sequence[Any]) -> Column:
        if hasattr(terms, "encode"):
            codes: Column = terms.encode(self)
            return codes
        kinds = set(map(type, terms))
        if kinds != {int} and self._are_slow_to_search(terms):
            self._numbers = _numbered(self.terms)
        if int not in kinds:
            return np.fromiter(map(self._numbers.__getitem__, terms), np.int64, len(terms)) + FIRST_SYMBOL
        if len(kinds) == 1 and min(terms) > -FIRST_SYMBOL and max(terms) < FIRST_SYMBOL:
            return np.fromiter(terms, np.int64, len(terms))
        if kinds == {int, float} and min(terms) > -EXACT_FLOATS and max(terms) < EXACT_FLOATS:
            return self.encode_floats(np.array(terms, np.float64))
        return np.fromiter(map(self.code, terms), np.int64, len(terms))

    def decode(self, column: Column) -> list[Term]:
        if not len(column) or column.max() < FIRST_SYMBOL:
            codes: list[Term] = column.tolist()
            return codes
        terms = self.terms_for(column.tolist()) if len(column) <= _FEW_CODES and self.are_packed else self.terms
        if column.min() >= FIRST_SYMBOL:
            return list(map(terms.__getitem__, (column - FIRST_SYMBOL).tolist()))
        return [code if code < FIRST_SYMBOL else terms[code - FIRST_SYMBOL] for code in column.tolist()]

    def floats(self, column: Column) -> Column:
        """The values as doubles: NaN for anything but a decimal or an integer of up to 62 bits."""
        symbolic = column >= FIRST_SYMBOL
        if not symbolic.any():
            return column.astype(np.float64)
        if isinstance(self._numbers, PackedNumbers) and len(self._floats) < self._numbers.last_packed:
            self._floats = self._numbers.decimals()
        if len(self._floats) < len(self) and (new := self.terms[len(self._floats) :]):
            has_floats = float in set(map(type, new))
            values = [t if type(t) is float else math.nan for t in new] if has_floats else np.full(len(new), math.nan)
            self._floats = np.append(self._floats, values)
        return np.where(symbolic, self._floats.take(column - FIRST_SYMBOL, mode="clip"), column)

    def are_numbers(self, column: Column) -> Column:
        """Whether each code is that of a number."""
        found: Column = column < FIRST_SYMBOL
        if found.all():
            return found
        found = ~np.isnan(self.floats(column))
        if int in map(type, self._numbers):  # integers that are too long to be their own codes
            found |= np.isin(column, [self.code(term) for term in self._numbers if type(term) is int])
        return found

    def remembered(self, column: Column, name: object, read: Callable[[list[Term]], Column], width: int) -> Column:
        """The row of `width` integers that `read` gives for each of these symbols. None is read twice under a name."""
        is_read, rows = self._remembered.get(name) or (np.zeros(0, bool), np.zeros((0, width), np.int64))
        if len(rows) < len(self):
            is_read, rows = self._remembered[name] = _grown(is_read, len(self)), _grown(rows, len(self))
        places = column - FIRST_SYMBOL
        if len(unread := np.sort(places.compress(~is_read.take(places)))):
            unread = unread.compress(np.diff(unread, prepend=-1))  # several times quicker than `np.unique`
            rows[unread] = read(self.decode(unread + FIRST_SYMBOL)).reshape(-1, width)
            is_read[unread] = True
        return rows.take(places, axis=0)

    def ranks(self, columns: Sequence[Column]) -> list[Column] | None:
        """Numbers that order as these texts do. None if some are not text, or sorting every text would not pay yet."""
        self._rows_to_rank += len(columns[0])
        if min(column.min() for column in columns) < FIRST_SYMBOL:
            return None
        if max(column.max() for column in columns) >= FIRST_SYMBOL + len(self._ranks):
            if self._rows_to_rank < len(self) / _SORTS_PER_ROW:
                return None
            terms, self._rows_to_rank = self.terms, 0
            texts = sorted([i for i, term in enumerate(terms) if type(term) is str], key=terms.__getitem__)  # type: ignore[arg-type]
            ranks = np.full(len(terms), -1)
            ranks[texts] = np.arange(len(texts))
            self._ranks = ranks
        found = [self._ranks.take(column - FIRST_SYMBOL) for column in columns]
        return found if min(column.min() for column in found) >= 0 else None

    def encode_floats(self, values: Column, is_input: bool = False) -> Column:
        """The codes of finite doubles below 1e15 in size. Only a column of input starts the packing of symbols."""
        codes = values.astype(np.int64)
        is_fractional = codes != values
        fractions = values.compress(is_fractional)
        if (packed := self._packed_for(len(fractions), is_input)) is not None:
            codes[is_fractional] = packed.number(float, [fractions.view(np.int64)]) + FIRST_SYMBOL
        else:
            codes[is_fractional] = self.encode(fractions.tolist())
        return codes

    def encode_words(self, words: Words) -> Column:
        """The codes of short texts, given as `interning` describes."""
        packed = self._packed_for(len(words[0]), True)
        return self.encode(texts_of(words)) if packed is None else packed.number(str, words) + FIRST_SYMBOL

    def _packed_for(self, count: int, may_start: bool) -> PackedNumbers | None:
        """The packed symbols, if they are the quicker way to number so many values."""
        if may_start and not isinstance(self._numbers, PackedNumbers) and len(self) * _SEARCH_COST < count:
            self._numbers = PackedNumbers(self.terms)
        is_worth = count * _SEARCH_COST**2 > len(self)  # adding to the tables copies them
        return self._numbers if is_worth and isinstance(self._numbers, PackedNumbers) else None

    def _are_slow_to_search(self, terms: Sequence[Term]) -> bool:
        """Whether the symbols are packed, and searching for these would bring the cost up to that of unpacking."""
        if not isinstance(self._numbers, PackedNumbers):
            return False
        allowed = len(self) / _SEARCH_COST - self._numbers.searches
        return len(terms) > allowed and len(set(terms)) > allowed


def _numbered(terms: Iterable[Term]) -> dict[Term, int]:
    """A dictionary that numbers these terms, and gives the next number to any other that is looked up with `[]`."""
    numbers: defaultdict[Term, int] = defaultdict(None, zip(terms, count()))
    numbers.default_factory = numbers.__len__
    return numbers


def _grown(array: Column, more: int) -> Column:
    """The same with rows of zeros after it, which take no memory until they are written to."""
    grown = np.zeros((len(array) + more, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown
