"""A growing binary relation as a matrix of bits, so that one operation joins 64 pairs.

A value can only be paired with those of its own connected component, so a row needs bits for those alone.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from .block import CHUNK_ROWS
from .keys import group, run_starts, sorted_with_order
from .symbols import Column

Pairs: TypeAlias = tuple[Column, Column]

_WORD = np.dtype("<u8")  # little-endian, so that its bytes list its bits in order


class Nodes:
    """Numbers the values of some pairs from 0, in such a way that each connected component is one stretch."""

    def __init__(self, relations: Sequence[Pairs]) -> None:
        sides = [np.concatenate(side) for side in zip(*relations)]
        (codes,), places = group([np.concatenate(sides)])
        labels = _component_labels(len(codes), *np.split(places, 2))
        _, order = sorted_with_order(labels)
        sizes = np.bincount(labels)
        self.count = len(codes)
        self.width = (int(sizes.max()) + 63) // 64  # the words in a row
        self.codes = codes.take(order)
        self.firsts = (np.cumsum(sizes) - sizes).take(labels.take(order))  # the first node of each one's component
        numbers = np.empty(self.count, np.int64)
        numbers[order] = np.arange(self.count)
        ends = np.cumsum([len(left) for left, _ in relations])[:-1]
        left, right = (np.split(side, ends) for side in np.split(numbers.take(places), 2))
        self.relations: list[Pairs] = list(zip(left, right))  # the same pairs, by number

    def zeros(self) -> Column:
        return np.zeros((self.count, self.width), _WORD)

    def bits(self, pairs: Pairs) -> Column:
        """The matrix that holds these pairs, which must be distinct."""
        rows, columns = pairs
        words, offsets = self.zeros(), columns - self.firsts.take(columns)
        masks = np.left_shift(1, offsets & 63).view(np.uint64)
        np.add.at(words.reshape(-1), rows * self.width + (offsets >> 6), masks)  # far quicker than `bitwise_or.at`
        return words

    def pairs(self, words: Column) -> Pairs:
        """The pairs that a matrix holds, in order."""
        octets = words.reshape(-1).view(np.uint8)
        used = np.flatnonzero(octets != 0)
        rows = used // (8 * self.width)
        starts = 8 * (used - rows * (8 * self.width)) + self.firsts.take(rows)  # the node of each one's lowest bit
        columns = np.flatnonzero(np.unpackbits(octets.take(used), bitorder="little").view(bool))
        owners = columns >> 3
        columns &= 7
        columns += starts.take(owners)
        return rows.take(owners), columns


class BitMatrix:
    """A relation that grows in rounds.

    `add` and `add_product` gather pairs during a round, and `settle` ends it. `new` is then the gathered pairs that the
    relation did not have before.
    """

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._all = self._new = nodes.zeros()
        self._found: Column | None = None
        self._new_columns: Column | None = None
        self.new: Pairs = (nodes.codes[:0], nodes.codes[:0])

    def add(self, pairs: Pairs) -> None:
        """Gather some distinct pairs in this round."""
        if len(pairs[0]):
            words = self._nodes.bits(pairs)
            self._found = words if self._found is None else self._found | words

    def add_product(self, left: "BitMatrix", right: "BitMatrix") -> None:
        """Gather each (x, z) for which `left` has (x, y) and `right` has (y, z), if one of those two is new."""
        self._add_rows(left.new, right._all)
        if len(right.new[0]):
            self._add_rows(self._nodes.pairs(left._all & ~left._new & right._leading_to_new()), right._new)

    def _leading_to_new(self) -> Column:
        """The matrix of all the pairs whose second node has something new in its row here."""
        if self._new_columns is None:
            nodes, rows = self._nodes, self.new[0]
            rows = rows.compress(run_starts(rows))
            self._new_columns = nodes.bits((nodes.firsts.take(rows), rows)).take(nodes.firsts, axis=0)
        return self._new_columns

    def _add_rows(self, pairs: Pairs, words: Column) -> None:
        """For each of the sorted pairs, add the second node's row of `words` to the first node's row."""
        step = max(CHUNK_ROWS // self._nodes.width, 1)
        for start in range(0, len(pairs[0]), step):
            if self._found is None:
                self._found = self._nodes.zeros()
            rows, columns = (side[start : start + step] for side in pairs)
            starts = np.flatnonzero(run_starts(rows))
            targets = rows.take(starts)
            merged = np.bitwise_or.reduceat(words.take(columns, axis=0), starts)
            merged |= self._found.take(targets, axis=0)
            _as_records(self._found)[targets] = _as_records(merged)

    def settle(self) -> None:
        """End a round: add the pairs that were gathered, and make `new` those of them that were not known."""
        found, self._found, self._new_columns = self._found, None, None
        if found is not None:
            found &= ~self._all
            self._all, self._new, self.new = self._all | found, found, self._nodes.pairs(found)
        elif len(self.new[0]):
            self._new, self.new = self._nodes.zeros(), (self.new[0][:0], self.new[1][:0])


def _as_records(words: Column) -> Column:
    """Each row as one item, since numpy assigns those several times faster than rows."""
    return words.view(f"V{words.shape[1] * words.itemsize}").reshape(-1)


def _component_labels(count: int, left: Column, right: Column) -> Column:
    """The least node of each node's connected component, by hooking and pointer jumping (Shiloach and Vishkin).

    scipy has this too, but takes longer to import than most recursions take to run.
    """
    labels = np.arange(count)
    while len(left):
        np.minimum.at(labels, np.maximum(left, right), np.minimum(left, right))
        while not np.array_equal(above := labels.take(labels), labels):
            labels = above
        left, right = labels.take(left), labels.take(right)
        apart = np.flatnonzero(left != right)
        left, right = left.take(apart), right.take(apart)
    return labels
