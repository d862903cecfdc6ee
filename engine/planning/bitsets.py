"""Sets of small numbers as Python integers, so that one operation handles thousands of members."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import compress
from operator import getitem, or_

_TABLE_BYTES = 200_000_000  # of unions that one `Image` keeps before it forgets them all
_ENTRY_BYTES = 80  # that a dictionary entry and the header of its integer take
_LONG, _MANY_MEMBERS = 2_000, 64  # past both, writing a bitset out once is quicker than copying it for each member
_FEW_MEMBERS = 8  # with more, filling a byte array is quicker than shifting a long integer for each


def bitset(numbers: Iterable[int]) -> int:
    bits = 0
    for number in numbers:
        bits |= 1 << number
    return bits


def members(bits: int) -> list[int]:
    """The numbers in a bitset, in ascending order."""
    found = []
    if bits >> _LONG and bits.bit_count() > _MANY_MEMBERS:
        digits, number = f"{bits:b}"[::-1], -1
        while (number := digits.find("1", number + 1)) >= 0:
            found.append(number)
        return found
    while bits:
        found.append(top := bits.bit_length() - 1)
        bits ^= 1 << top
    found.reverse()
    return found


def transposed(rows: Sequence[Iterable[int]], width: int) -> list[int]:
    """For each number below `width`, the bitset of the rows that hold it."""
    holders: list[list[int]] = [[] for _ in range(width)]
    for index, row in enumerate(rows):
        for number in row:
            holders[number].append(index)
    return [bitset(indexes) if len(indexes) < _FEW_MEMBERS else _long_bitset(indexes) for indexes in holders]


def _long_bitset(ascending: list[int]) -> int:
    data = bytearray((ascending[-1] >> 3) + 1)
    for number in ascending:
        data[number >> 3] |= 1 << (number & 7)
    return int.from_bytes(data, "little")


def union_within(wanted: int, chosen: int, rows: Sequence[int], columns: Sequence[int]) -> int:
    """The `wanted` members of the union of the `chosen` rows. For a single use it is quicker than an `Image`."""
    if chosen.bit_count() < wanted.bit_count():
        return wanted & reduce(or_, map(rows.__getitem__, members(chosen)), 0)
    return bitset([number for number in members(wanted) if columns[number] & chosen])


class Image:
    """The union of the rows that a bitset picks out.

    It goes a byte at a time, remembering the union for each value of each byte (the method of the Four Russians), and
    its loop runs in C. Applicable actions, relaxed planning graphs and landmarks are all made from this.
    """

    def __init__(self, rows: Sequence[int]) -> None:
        self.rows = rows
        self.stored = 0
        self._size = (len(rows) + 7) // 8
        self.tables = [_Unions(self, 8 * index) for index in range(self._size)]

    def __call__(self, bits: int) -> int:
        data = bits.to_bytes(self._size, "little")
        return reduce(or_, map(getitem, compress(self.tables, data), data.translate(None, b"\0")), 0)


class _Unions(dict[int, int]):
    __slots__ = ("_image", "_first")

    def __init__(self, image: Image, first: int) -> None:
        self._image, self._first = image, first

    def __missing__(self, byte: int) -> int:
        image, top = self._image, byte.bit_length() - 1
        union = image.rows[self._first + top]
        if rest := byte ^ 1 << top:
            union |= self[rest]
            image.stored += union.bit_length() // 8 + _ENTRY_BYTES
            if image.stored > _TABLE_BYTES:
                image.stored = 0
                for table in image.tables:
                    table.clear()
        self[byte] = union
        return union
