"""Runs of plain facts, read a block at a time by regular expression. Anything else is left to the parser."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING

from ..change import FactTable
from ..errors import ReadError, Source
from ..numbers import InexactNumber, read_decimal
from ..terms import NIL, Key, Struct, Term, make_list
from .lexer import text_value

if TYPE_CHECKING:
    from ..columns.cells import Cells

_RUN = 4096  # facts that are read before looking again for a faster way
_UNIFORM_BYTES = 400_000  # a shorter run of facts of one shape does not repay importing numpy
_SHORTEST_UNIFORM = _UNIFORM_BYTES // 8  # bytes of such a run, if an irregular fact interrupts it
_PROBE_BYTES = 1000  # several lines, searched further on for a sign that the run gets there
_MAX_DIGITS = 300  # on either side of the point, so that `float` cannot overflow; the parser reads longer numbers
_MAX_OPENED, _MAX_ITEMS = 8, 500  # brackets in a row, and values in a fact, so that a failed match costs little
_PIECES_KEPT = 4096  # lists and pairs that later facts can share, as the rows of a belief network do

_NAME = r"[a-z]\w*+"
_NUMBER = rf"-?[0-9]{{1,{_MAX_DIGITS}}}+(?>\.[0-9]{{1,{_MAX_DIGITS}}}+)?+"
_ESCAPE = r"\\[\\'nrt]|\\x[0-9a-f]{1,5}\\"  # those that the writer uses
_VALUE = rf"""(?:{_NAME}|{_NUMBER}|'[^'\\\n]*+(?>(?:{_ESCAPE}|'')[^'\\\n]*+)*+'|"[^"\\\n]*+")"""
# A value in a run whose texts are all in single quotes, as a saved base's are.
_SAVED_VALUE = rf"(?:[a-z][a-zA-Z0-9_]*+|{_NUMBER}|'[^'\\\n\0]*+(?>(?:{_ESCAPE}|'')[^'\\\n\0]*+)*+')"
# A value that holds nothing which could be taken for the end of a cell.
_PLAIN_VALUE = rf"""(?:[a-z][a-zA-Z0-9_]*+|{_NUMBER}|'[^'\\\n\0,()]*+'|"[^"\\\n\0,()]*+")"""
_ARGUMENTS = rf"{_VALUE}(?>, *+{_VALUE})*+"
_LAYOUT = r"\s(?>\s++|%[^\n]*+)*+"
_FACT = re.compile(rf"({_NAME})\(({_ARGUMENTS})\)\.({_LAYOUT})")
_MIXED_RUN = re.compile(rf"(?>(?!not\(){_NAME}\({_ARGUMENTS}\)\.{_LAYOUT}){{1,{_RUN}}}+")
_VALUES = re.compile(_VALUE)
_VALUE_OR_PAIR = rf"{_VALUE}(?> ?= ?{_VALUE})?+"
# Values, each with the brackets that open before it and close after it. Whether those match is checked later.
_ITEM = rf"(?>{_NAME}\(|\[(?!\])){{0,{_MAX_OPENED}}}+(?:{_VALUE_OR_PAIR}|\[\])[)\]]*+"
_NESTED_FACT = re.compile(rf"(?={_NAME}\()({_ITEM}(?>, *+{_ITEM}){{0,{_MAX_ITEMS}}}+)\.({_LAYOUT})")
_FLAT_LIST = r"""\[(?>[-\w., =]++|'[^'\\]*+'|"[^"]*+")*+\]"""  # of values and pairs; it is read as one piece
_PIECES = re.compile(rf"{_NAME}\(|{_VALUE_OR_PAIR}|{_FLAT_LIST}|[\[\])]")
_LEAF = re.compile(rf"(?<=[(, ]){_VALUE}(?!\()")


class FactReader:
    """Gathers the plain facts of a file into a table for each predicate."""

    def __init__(self, text: str, file: str) -> None:
        self._text = text
        self._file = file
        self._long: list[FactTable] = []
        self._short: dict[Key, tuple[list[list[Term]], list[int]]] = {}

    def read(self, start: int, line: int) -> int:
        """Take the plain facts that begin here, if any, and return where they end."""
        try:
            return self._read(start, line)
        except InexactNumber as error:
            line += self._text.count("\n", start, self._text.find(error.digits, start))
            raise ReadError(error.message, Source(self._file, line)) from None

    def _read(self, start: int, line: int) -> int:
        first = _NESTED_FACT.match(self._text, start)
        if first and first[2] == "\n" and (end := self._read_uniform(first[1], start, line)):
            return end
        if run := _MIXED_RUN.match(self._text, start):
            self._read_mixed(run[0], line)
            return run.end()
        return self._read_nested(start, line)

    def tables(self) -> list[FactTable]:
        short = [FactTable(key[0], columns, self._file, lines) for key, (columns, lines) in self._short.items()]
        return short + self._long

    def _read_uniform(self, first: str, start: int, line: int) -> int | None:
        """Take a long run of facts, a line each, that differ from the first only in their values. Gives its end."""
        opener = first[: first.index("(") + 1]
        if f"\n{opener}" not in self._text[start + _UNIFORM_BYTES : start + _UNIFORM_BYTES + _PROBE_BYTES]:
            return None
        sample, gaps = _assembled(_PIECES.findall(first)), _LEAF.split(f"{first}.\n")
        if sample is None or sample.name == "not" or any("[" in gap or "=" in gap for gap in gaps):
            return None
        is_saved = not any(value[0] == '"' for value in _LEAF.findall(first))
        value = _SAVED_VALUE if is_saved else _PLAIN_VALUE
        run = re.compile(f"(?>{value.join(map(re.escape, gaps))})*+").match(self._text, start)
        if not run or run.end() - start < _SHORTEST_UNIFORM:
            return None
        leaves = _leaves(run[0], gaps, is_saved)
        columns = [_column(arg, leaves) for arg in sample.args]
        self._long.append(FactTable(sample.name, columns, self._file, range(line, line + len(columns[0]))))
        return run.end()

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
            columns, known = self._table(key)
            known += lines
            for i, column in enumerate(columns):
                column += _values(cells[i :: key[1]])

    def _read_nested(self, start: int, line: int) -> int:
        """Take a run of facts that have lists, compounds or pairs such as `a = 1` in them. Gives its end."""
        for _ in range(_RUN):
            found = _NESTED_FACT.match(self._text, start)
            fact = found and _assembled(_PIECES.findall(found[1]))
            if not found or not fact or fact.name == "not" or Struct not in map(type, fact.args):
                break
            columns, lines = self._table((fact.name, len(fact.args)))
            lines.append(line)
            for column, arg in zip(columns, fact.args):
                column.append(arg)
            start, line = found.end(), line + found[2].count("\n")
        return start

    def _table(self, key: Key) -> tuple[list[list[Term]], list[int]]:
        return self._short.get(key) or self._short.setdefault(key, ([[] for _ in range(key[1])], []))


def _leaves(block: str, gaps: list[str], is_saved: bool) -> "Iterator[Cells]":
    """A column for each value in a block of lines, all of which have the text of `gaps` around their values."""
    import numpy as np

    from ..columns.cells import CellReader

    reader = CellReader(block.encode(errors="replace"))
    counts = list(accumulate(sum(map(gap.count, ",()")) for gap in gaps))
    marks = np.flatnonzero((reader.bytes == ord(",")) | (reader.bytes | 1 == ord(")")))
    if is_saved and len(marks) > counts[-1] * block.count("\n"):  # some stand in texts, after an odd number of quotes
        unescaped = re.sub(r"\\\\|\\x\w+\\", lambda found: "_" * len(found[0]), block).replace("\\'", "__")
        quotes = np.flatnonzero(np.frombuffer(unescaped.encode(errors="replace"), np.uint8) == ord("'"))
        marks = marks[quotes.searchsorted(marks) & 1 == 0]
    lines = marks.reshape(-1, counts[-1])
    starts = lines[:, counts[0] - 1] + 1
    for before, gap in zip(counts, gaps[1:]):
        ends = lines[:, before]
        yield reader.integers(starts, ends) or reader.names(starts, ends) or reader.texts(starts, ends, _values)
        starts = ends + len(gap.encode())


def _column(sample: Term, leaves: "Iterator[Cells]") -> "Cells":
    if type(sample) is not Struct:
        return next(leaves)
    parts = [_column(arg, leaves) for arg in sample.args]
    return parts[0].compounds(sample.name, parts)


def _assembled(pieces: list[str]) -> Struct | None:
    """The compound that a fact's values and brackets make, or None if the brackets do not match."""
    items: list[Term] = []
    opened: list[tuple[str, list[Term]]] = []
    for piece in pieces:
        if piece == ")" or piece == "]":
            if not opened or (opened[-1][0] == "[") != (piece == "]"):
                return None
            inner, (opener, items) = items, opened.pop()
            items.append(make_list(inner) if piece == "]" else Struct(opener[:-1], tuple(inner)))
        elif piece[-1] == "]":
            items.append(_flat_list(piece[1:-1]))
        elif piece[-1] in "([":
            opened.append((piece, items))
            items = []
        elif "=" in piece:
            items.append(_value_or_pair(piece))
        else:
            items.append(piece if piece >= "a" else _value(piece))
    return items[0] if not opened and len(items) == 1 and isinstance(items[0], Struct) else None


@lru_cache(_PIECES_KEPT)
def _flat_list(inside: str) -> Term:
    """The list that has this text between its brackets."""
    if "=" in inside or "'" in inside or '"' in inside:
        return make_list(list(map(_value_or_pair, _PIECES.findall(inside))))
    return make_list(_values(inside.replace(" ", "").split(","))) if inside else NIL


@lru_cache(_PIECES_KEPT)
def _value_or_pair(piece: str) -> Term:
    sides = _values(_VALUES.findall(piece))
    return Struct("=", tuple(sides)) if len(sides) == 2 else sides[0]


def _value(cell: str) -> Term:
    if cell[0] == '"':
        return cell[1:-1]
    if cell[0] == "'":
        text = cell[1:-1]
        if "\\" not in text:
            return text.replace("''", "'")
        text = text.replace("\\'", "'").replace("\\n", "\n").replace("\\r", "\r").replace("\\t", "\t")
        return text_value(cell) if "\\" in text or "''" in text else text
    return read_decimal(cell) if "." in cell else int(cell)


def _values(cells: list[str]) -> Sequence[Term]:
    if min(cells) >= "a":  # quotes, signs and digits all sort before letters
        return cells
    try:
        return list(map(int, cells))
    except ValueError:
        return [cell if cell >= "a" else _value(cell) for cell in cells]
