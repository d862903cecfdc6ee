"""Garbage collection of symbols, by marking and compacting, so that memory comes back when facts go."""

import numpy as np

from ..interrupts import interrupts_held
from .block import Block
from .symbols import FIRST_SYMBOL, Column, Symbols

_MIN_GARBAGE = 50_000  # symbols, or about 10 MB: fewer are not worth a pass over every column
_CELLS_PER_SYMBOL = 16  # a pass over this many cells takes less time than it took to make one symbol


class Collector:
    """Drops the symbols that no block holds, once there may be enough of them to pay for the work."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._seen = (0, 0)  # the number of symbols and the version of the base, at the last look
        self._cells = 0  # in all blocks, at the last look
        self._suspects = 0  # about the most symbols that may have become garbage since the last collection

    def collect_if_due(self, version: int) -> None:
        """Call it only between commands, when every code that is still needed is in a block."""
        symbols = self._symbols
        if len(symbols) < _MIN_GARBAGE or self._seen == (len(symbols), version):
            return
        blocks = [block for holder in symbols.holders if (block := holder()) is not None]
        cells = sum(block.size * len(block.columns) for block in blocks)
        self._suspects += max(len(symbols) - self._seen[0] - (cells - self._cells), 0)
        if self._suspects > max(_MIN_GARBAGE, len(symbols) / 2, cells / _CELLS_PER_SYMBOL):
            _compact(symbols, blocks)
            self._suspects = 0
        self._seen, self._cells = (len(symbols), version), cells


def _compact(symbols: Symbols, blocks: list[Block]) -> None:
    """Number the symbols that these blocks hold afresh, in the same order, unless few would be dropped."""
    columns = {id(column): column for block in blocks for column in block.columns}  # blocks may share a column
    live = np.zeros(len(symbols), bool)
    for column in columns.values():
        live[column.compress(column >= FIRST_SYMBOL) - FIRST_SYMBOL] = True
    if len(live) - np.count_nonzero(live) < max(_MIN_GARBAGE, len(live) / 2) / 2:
        return
    codes = np.cumsum(live) + (FIRST_SYMBOL - 1)
    recoded = {identity: _recoded(column, codes) for identity, column in columns.items()}
    kept = symbols.decode(np.flatnonzero(live) + FIRST_SYMBOL)
    with interrupts_held():
        symbols.reset(kept)
        for block in blocks:
            block.recode([recoded[id(column)] for column in block.columns])


def _recoded(column: Column, codes: Column) -> Column:
    symbolic = column >= FIRST_SYMBOL
    return np.where(symbolic, codes.take(column - FIRST_SYMBOL, mode="clip"), column) if symbolic.any() else column
