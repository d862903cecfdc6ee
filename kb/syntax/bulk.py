"""Runs of plain facts, read a block at a time by regular expression. Anything else is left to the parser."""

import re
from collections import defaultdict
from collections.abc import Sequence

from ..change import FactTable
from ..terms import Key, Term
from .lexer import number_value

_NAME = r"[a-z]\w*+"
_VALUE = rf"""(?:{_NAME}|-?[0-9]{{1,300}}+(?:\.[0-9]{{1,300}}+)?+|'[^'\\\n]*+'|"[^"\\\n]*+")"""
# One that holds nothing which could be taken for the end of a cell.
_PLAIN_VALUE = r"""(?:[a-z][a-zA-Z0-9_]*+|-?[0-9]{1,300}+(?:\.[0-9]{1,300}+)?+|'[^'\\\n\0,()]*+'|"[^"\\\n\0,()]*+")"""
_ARGUMENTS = rf"{_VALUE}(?:, *+{_VALUE})*+"
_FACT = re.compile(rf"({_NAME})\(({_ARGUMENTS})\)\.(\s++)")
_MIXED_RUN = re.compile(rf"(?:(?!not\(){_NAME}\({_ARGUMENTS}\)\.\s++){{1,4096}}+")
_VALUES = re.compile(_VALUE)
_UNIFORM_BYTES = 400_000  # a shorter run does not repay importing numpy


class FactReader:
    """Gathers the tables of a file."""

    def __init__(self, text: str, file: str) -> None:
        self._text = text
        self._file = file
        self._long: list[FactTable] = []
        self._short: dict[Key, tuple[list[list[Term]], list[int]]] = {}

    def read(self, start: int, line: int) -> int:
        """Take the plain facts that begin here, if any, and return where they end."""
        first = _FACT.match(self._text, start)
        if not first or first[1] == "not":
            return start
        name, arity, spaced = first[1], first[2].count(",") + 1, ", " in first[2]
        if first[3] == "\n" and f"\n{name}(" in self._text[start + _UNIFORM_BYTES : start + _UNIFORM_BYTES + 1000]:
            arguments = (", " if spaced else ",").join([_PLAIN_VALUE] * arity)
            run = re.compile(rf"(?:{name}\({arguments}\)\.\n)*+").match(self._text, start)
            if run and run.end() - start > _UNIFORM_BYTES // 8:
                self._read_uniform(run[0], (name, arity), spaced, line)
                return run.end()
        run = _MIXED_RUN.match(self._text, start)
        assert run
        self._read_mixed(run[0], line)
        return run.end()

    def tables(self) -> list[FactTable]:
        short = [FactTable(key[0], columns, self._file, lines) for key, (columns, lines) in self._short.items()]
        return short + self._long

    def _read_uniform(self, block: str, key: Key, spaced: bool, line: int) -> None:
        """Facts of one predicate, a line each."""
        import numpy as np

        from ..columns.cells import CellReader

        reader = CellReader(block.encode(errors="replace"))
        marks = np.flatnonzero((reader.bytes == ord(",")) | (reader.bytes | 1 == ord(")"))).reshape(-1, key[1] + 1)
        columns = []
        for i in range(key[1]):
            starts, ends = marks[:, i] + (2 if i and spaced else 1), marks[:, i + 1]
            columns.append(reader.integers(starts, ends) or reader.texts(starts, ends, _values))
        self._long.append(FactTable(key[0], columns, self._file, range(line, line + len(marks))))

    def _read_mixed(self, block: str, line: int) -> None:
        groups: dict[Key, tuple[list[str], list[int]]] = defaultdict(lambda: ([], []))
        quoted = "'" in block or '"' in block
        for name, arguments, layout in _FACT.findall(block):
            values = _VALUES.findall(arguments) if quoted else arguments.replace(" ", "").split(",")
            cells, lines = groups[name, len(values)]
            cells += values
            lines.append(line)
            line += layout.count("\n")
        for key, (cells, lines) in groups.items():
            columns, known = self._short.setdefault(key, ([[] for _ in range(key[1])], []))
            known += lines
            for i, column in enumerate(columns):
                column += _values(cells[i :: key[1]])


def _values(cells: list[str]) -> Sequence[Term]:
    if min(cells) >= "a":  # quotes, signs and digits all sort before letters
        return cells
    try:
        return list(map(int, cells))
    except ValueError:
        return [cell if cell >= "a" else cell[1:-1] if cell[0] in "'\"" else number_value(cell) for cell in cells]
