"""Long tables, split into columns with numpy.

Each function gives None unless its text is wholly regular. The `csv`, `json` or `sqlite3` module then reads it a row at
a time, with the same result or a located error.
"""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import cast

import numpy as np

from ..columns.cells import CellReader, Cells
from ..columns.symbols import Column
from ..errors import KBError
from ..terms import Term
from ..values import column_from_python

_PIECE = 1 << 18  # bytes; so many stay in the processor's cache
_CELLS = re.compile(r'(?>(?>"(?>[^"\n]++|"")*+"|[^"\n]*+)\n)*+')  # each wholly quoted, or not at all
_MEMBER = re.compile(r'([{,] ?"[^"]*+": ?)(?>"[^"]*+"|[^,]*+)')  # the group leads up to the value


class _Irregular(ValueError):
    pass


def split_rows(body: str, separator: str, quoted: bool, width: int) -> list[Cells] | None:
    """Delimited lines. Each column is integers, or else its texts."""
    if not separator.isascii() or separator == " ":
        return None
    quoted = quoted and '"' in body
    convert = _unquoted if quoted else _stripped if _may_have_spaces(body, separator) else lambda texts: texts
    with suppress(_Irregular):
        reader, starts, ends = _cells(body, separator, quoted, width)
        bounds = zip(starts, ends)
        columns = [(quoted and _strings(reader, *each)) or _column(reader, *each, convert) for each in bounds]
        if not _has_empty_row(columns):
            return columns
    return None


def split_objects(text: str) -> tuple[list[str], list[Cells]] | None:
    """The keys and the columns of JSON Lines that are flat objects, all laid out alike."""
    text = _with_plain_quotes(text)
    leads = [lead.encode(errors="replace") for lead in _MEMBER.findall(text, 0, text.find("\n"))]
    with suppress(ValueError, KBError):
        keys, width = list(json.loads(b"".join(lead + b"0" for lead in leads) + b"}")), len(leads)
        reader, starts, ends = _cells(text, ",", True, width)
        ends[-1] -= 1
        if len(keys) == width and (reader.bytes[ends[-1]] == ord("}")).all():
            values = [_after(lead.removeprefix(b","), reader, each) for lead, each in zip(leads, starts)]
            return keys, [_json_column(reader, *each, float) for each in zip(values, ends)]
    return None


def split_array(text: str) -> Cells | None:
    """A JSON array of texts, integers and nulls, written without spaces."""

    def refuse(decimal: str) -> float:
        raise _Irregular

    with suppress(ValueError):
        reader = _reader(_with_plain_quotes(text)[1:-1] + ",")
        ends = _marks(reader, ",", '"' in text)
        return _json_column(reader, _starts(ends), ends, refuse)
    return None


# Finding the cells


def _cells(text: str, separator: str, quoted: bool, width: int) -> tuple[CellReader, Column, Column]:
    """Where the cells of each column start and end. Every line must be one row of this width."""
    reader = _reader(text)
    ends = _marks(reader, separator, quoted)
    if len(ends) != width * text.count("\n") or (reader.bytes[ends[width - 1 :: width]] != ord("\n")).any():
        raise _Irregular
    return reader, _starts(ends).reshape(-1, width).T, ends.reshape(-1, width).T


def _reader(text: str) -> CellReader:
    if "\0" in text:
        raise _Irregular
    return CellReader(text.encode())


def _starts(ends: Column) -> Column:
    return np.concatenate([[0], ends[:-1] + 1])


def _marks(reader: CellReader, separator: str, quoted: bool) -> Column:
    """The places of the separators and line ends that have an even number of quotes before them."""
    places, carried = [], 0
    for start in range(0, len(reader.bytes), _PIECE):
        piece = reader.bytes[start : start + _PIECE]
        is_mark = (piece == ord(separator)) | (piece == ord("\n"))
        if quoted:
            odd = np.packbits(piece == ord('"'))
            odd[0] ^= carried << 7
            for shift in (1, 2, 4):  # a running parity, within each byte and then across them
                odd ^= odd >> shift
            odd[1:] ^= np.bitwise_xor.accumulate(odd[:-1] & 1) * np.uint8(255)
            is_mark &= np.unpackbits(~odd, count=len(piece)).view(bool)
            carried = odd[-1] & 1
        places.append(np.flatnonzero(is_mark) + start)
    return np.concatenate(places)


def _strings(reader: CellReader, starts: Column, ends: Column) -> Cells | None:
    """What is between the quotes, if every cell has them and needs no other decoding."""
    if not ((reader.bytes[starts] == ord('"')) & (reader.bytes[ends - 1] == ord('"'))).all():
        return None
    cells = reader.texts(starts + 1, ends - 1, lambda texts: texts)
    whole = "".join(cast(list[str], cells.terms))
    return cells if whole.isprintable() and '"' not in whole and "\\" not in whole else None


def _column(reader: CellReader, starts: Column, ends: Column, convert: Callable[[list[str]], Sequence[Term]]) -> Cells:
    integers = reader.integers(starts, ends)
    if integers is not None:
        digits = starts + (reader.bytes[starts] == ord("-"))
        if not ((reader.bytes[digits] == ord("0")) & (ends - digits > 1)).any():  # `007` is a code
            return integers
    return reader.texts(starts, ends, convert)


# Delimited cells


def _may_have_spaces(body: str, separator: str) -> bool:
    return not body.isascii() or any(space in body for space in " \t\v\f\x1c\x1d\x1e\x1f" if space != separator)


def _stripped(texts: list[str]) -> list[str]:
    return list(map(str.strip, texts))


def _unquoted(texts: list[str]) -> list[str]:
    cells = _stripped(texts)
    if '"' not in (lines := "\n".join(["", *cells, ""])):
        return cells
    if not _CELLS.fullmatch(lines):
        raise _Irregular
    return lines.replace('\n"', "\n").replace('"\n', "\n").replace('""', '"').split("\n")[1:-1]


def _has_empty_row(columns: list[Cells]) -> bool:
    empty = np.ones(len(columns[0]), bool)
    for column in columns:
        if column.terms is None or all(column.terms):
            return False
        empty &= np.array([not text for text in column.terms])[column.numbers]
    return bool(empty.any())


# JSON values


def _with_plain_quotes(text: str) -> str:
    """The same JSON, in which every quote opens or closes a string."""
    return text.replace("\\\\", "\\u005c").replace('\\"', "\\u0022") if "\\" in text else text


def _after(lead: bytes, reader: CellReader, starts: Column) -> Column:
    """The place after these bytes, with which every cell must start."""
    windows = np.lib.stride_tricks.sliding_window_view(reader.bytes, len(lead)).view(f"S{len(lead)}")
    if starts[-1] >= len(windows) or windows[starts].tobytes() != lead * len(starts):
        raise _Irregular
    return starts + len(lead)


def _json_column(reader: CellReader, starts: Column, ends: Column, parse_float: Callable[[str], float]) -> Cells:
    def decode(texts: list[str]) -> Sequence[Term]:
        return column_from_python(json.loads(f"[{','.join(texts)}]", parse_float=parse_float))

    first = reader.bytes[starts]
    if ((starts >= ends) | (first <= ord(" ")) | (first == ord("[")) | (first == ord("{"))).any():
        raise _Irregular
    return _strings(reader, starts, ends) or _column(reader, starts, ends, decode)
