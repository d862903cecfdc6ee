"""Runs of plain facts, read a block at a time by regular expression. Anything else is left to the parser."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from ..change import FactTable
from ..terms import Term
from .lexer import number_value

_NAME = r"[a-z]\w*+"
_VALUE = rf"""(?:{_NAME}|-?[0-9]{{1,300}}+(?:\.[0-9]{{1,300}}+)?+|'[^'\\\n]*+'|"[^"\\\n]*+")"""
_PLAIN_VALUE = r"(?:[a-z][a-zA-Z0-9_]*+|-?[0-9]{1,300}+(?:\.[0-9]{1,300}+)?+)"
_ARGUMENTS = rf"{_VALUE}(?:, *+{_VALUE})*+"
_FACT = re.compile(rf"({_NAME})\(({_ARGUMENTS})\)\.(\s++)")
_MIXED_RUN = re.compile(rf"(?:(?!not\(){_NAME}\({_ARGUMENTS}\)\.\s++){{1,4096}}+")
_VALUES = re.compile(_VALUE)
_UNIFORM_LINES = 64  # fewer are not worth a pattern of their own
_BLOCK_LINES = 50_000  # bounds the memory that splitting takes


class FactReader:
    """Gathers one table for each predicate of a file."""

    def __init__(self, text: str, file: str) -> None:
        self._text = text
        self._file = file
        self._columns: dict[tuple[str, int], list[list[Term]]] = {}
        self._lines: dict[tuple[str, int], Sequence[int]] = {}

    def read(self, start: int, line: int) -> int:
        """Take the plain facts that begin here, if any, and return where they end."""
        first = _FACT.match(self._text, start)
        if not first or first[1] == "not":
            return start
        if (
            first[3] == "\n"
            and self._text.count(f"\n{first[1]}(", start, start + 200 * _UNIFORM_LINES) > _UNIFORM_LINES
        ):
            separator = ", " if ", " in first[2] else ","
            arity = first[2].count(",") + 1
            if run := _uniform_run(first[1], arity, separator).match(self._text, start):
                self._read_uniform(run[0], first[1], arity, separator, line)
                return run.end()
        run = _MIXED_RUN.match(self._text, start)
        assert run
        self._read_mixed(run[0], line)
        return run.end()

    def tables(self) -> list[FactTable]:
        return [FactTable(key[0], columns, self._file, self._lines[key]) for key, columns in self._columns.items()]

    def _read_uniform(self, block: str, name: str, arity: int, separator: str, line: int) -> None:
        cells = block[len(name) + 1 : -3].replace(f").\n{name}(", separator).split(separator)
        self._store(name, arity, cells, range(line, line + len(cells) // arity))

    def _read_mixed(self, block: str, line: int) -> None:
        groups: dict[tuple[str, int], tuple[list[str], list[int]]] = defaultdict(lambda: ([], []))
        quoted = "'" in block or '"' in block
        for name, arguments, layout in _FACT.findall(block):
            values = _VALUES.findall(arguments) if quoted else arguments.replace(" ", "").split(",")
            cells, lines = groups[name, len(values)]
            cells += values
            lines.append(line)
            line += layout.count("\n")
        for (name, arity), (cells, lines) in groups.items():
            self._store(name, arity, cells, lines)

    def _store(self, name: str, arity: int, cells: list[str], lines: Sequence[int]) -> None:
        key = name, arity
        for i, column in enumerate(self._columns.setdefault(key, [[] for _ in range(arity)])):
            column += _values(cells[i::arity])
        self._lines[key] = _joined(self._lines[key], lines) if key in self._lines else lines


@lru_cache(maxsize=256)
def _uniform_run(name: str, arity: int, separator: str) -> re.Pattern[str]:
    arguments = separator.join([_PLAIN_VALUE] * arity)
    return re.compile(rf"(?:{name}\({arguments}\)\.\n){{{_UNIFORM_LINES},{_BLOCK_LINES}}}+")


def _values(cells: list[str]) -> Sequence[Term]:
    if min(cells) >= "a":  # quotes, signs and digits all sort before letters
        return cells
    try:
        return list(map(int, cells))
    except ValueError:
        return [cell if cell >= "a" else cell[1:-1] if cell[0] in "'\"" else number_value(cell) for cell in cells]


def _joined(first: Sequence[int], second: Sequence[int]) -> Sequence[int]:
    if (
        second[0] == first[-1] + 1
        and isinstance(first, range)
        and list(second) == list(range(second[0], second[-1] + 1))
    ):
        return range(first.start, second[-1] + 1)
    lines = first if isinstance(first, list) else list(first)
    lines += second
    return lines
