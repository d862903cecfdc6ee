"""The rows of a long file, split with numpy. Anything irregular is left to the `csv` or `json` module."""

import json
import re
from collections.abc import Callable, Sequence

import numpy as np

from ..columns.cells import CellReader, Cells
from ..columns.symbols import Column
from ..terms import Term
from ..values import column_from_python

_WHOLLY_QUOTED = re.compile(r'"(?>[^"]++|"")*+"')
_SCALAR = r'(?:"[^"\\\0-\x1f]*+"|-?(?:0|[1-9][0-9]{0,300}+)(?>\.[0-9]++)?+|true|false|null)'
_FIELD = re.compile(rf'([{{,] ?"[^"\\\0-\x1f]*+": ?){_SCALAR}')  # the group leads up to the value


class _Irregular(Exception):
    pass


def split_rows(body: str, separator: str, quoted: bool, width: int) -> list[Cells] | None:
    """Each column as integers, or else as its texts. None unless every line is one row of this width."""
    if "\0" in body or not separator.isascii() or separator == " ":
        return None
    reader = CellReader(body.encode())
    quoted = quoted and '"' in body
    if (ends := _cell_ends(reader, separator, quoted, width)) is None:
        return None
    convert = _unquoted if quoted else _stripped if _may_have_spaces(body, separator) else lambda texts: texts
    starts = np.concatenate([[0], ends[:-1] + 1])
    try:
        columns = [_column(reader, starts[i::width], ends[i::width], convert) for i in range(width)]
    except _Irregular:
        return None
    return None if _has_empty_row(columns) else columns


def split_objects(text: str) -> tuple[list[str], list[Cells]] | None:
    """The keys and the columns of JSON Lines. None unless all the lines are flat objects that are laid out alike."""
    first = text[: text.find("\n")]
    leads = _FIELD.findall(first)
    line = "".join(re.escape(lead) + _SCALAR for lead in leads)
    if [lead[0] for lead in leads] != ["{", *"," * (len(leads) - 1)] or not re.fullmatch(rf"(?>{line}\}}\n)++", text):
        return None
    keys, reader, width = list(json.loads(first)), CellReader(text.encode()), len(leads)
    if len(keys) < width or (ends := _cell_ends(reader, ",", True, width)) is None:
        return None
    starts = np.concatenate([[-1], ends[:-1]])  # at the comma, or at the line end before the brace
    columns = [
        _column(reader, starts[i::width] + len(lead.encode()) + (i == 0), ends[i::width] - (i == width - 1), _decoded)
        for i, lead in enumerate(leads)
    ]
    return keys, columns


def _decoded(texts: list[str]) -> Sequence[Term]:
    return column_from_python(json.loads(f"[{','.join(texts)}]"))


def _cell_ends(reader: CellReader, separator: str, quoted: bool, width: int) -> Column | None:
    is_end = reader.bytes == ord("\n")
    is_mark = is_end | (reader.bytes == ord(separator))
    if quoted:
        is_mark &= ~np.logical_xor.accumulate(reader.bytes == ord('"'))
    ends = np.flatnonzero(is_mark)
    return ends if len(ends) == width * np.count_nonzero(is_end) and is_end[ends[width - 1 :: width]].all() else None


def _column(reader: CellReader, starts: Column, ends: Column, convert: Callable[[list[str]], Sequence[Term]]) -> Cells:
    integers = reader.integers(starts, ends)
    if integers is not None:
        digits = starts + (reader.bytes[starts] == ord("-"))
        if not ((reader.bytes[digits] == ord("0")) & (ends - digits > 1)).any():  # `007` is a code
            return integers
    return reader.texts(starts, ends, convert)


def _may_have_spaces(body: str, separator: str) -> bool:
    return not body.isascii() or any(space in body for space in " \t\v\f\x1c\x1d\x1e\x1f" if space != separator)


def _stripped(texts: list[str]) -> list[str]:
    return list(map(str.strip, texts))


def _unquoted(texts: list[str]) -> Sequence[Term]:
    cells = _stripped(texts)
    if not all(_WHOLLY_QUOTED.fullmatch(cell) for cell in cells if '"' in cell):
        raise _Irregular
    return [cell[1:-1].replace('""', '"') if '"' in cell else cell for cell in cells]


def _has_empty_row(columns: list[Cells]) -> bool:
    empty = np.ones(len(columns[0]), bool)
    for column in columns:
        if column.terms is None or all(column.terms):
            return False
        empty &= np.array([not text for text in column.terms])[column.numbers]
    return bool(empty.any())
