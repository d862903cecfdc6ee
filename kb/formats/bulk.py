"""Long tables, split into columns with numpy.

Each function gives None unless its text is wholly regular. The `csv`, `json` or `sqlite3` module then reads it a row at
a time, with the same result or a located error.
"""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, cast

import numpy as np

from ..columns.cells import CellReader, Cells
from ..columns.packed import PackedTexts
from ..columns.symbols import Column
from ..errors import KBError
from ..numbers import DIGITS, read_decimal
from ..terms import Term
from ..values import NULL, column_from_python
from .dialect import Dialect
from .sheet import Sheet

_PIECE = 1 << 18  # bytes; so many stay in the processor's cache
_LEAST_OF_LENGTH = np.array([0, 0, *(10**power for power in range(1, 17))])  # of the integers with so many digits
_CELLS = re.compile(r'(?>(?>"(?>[^"\n]++|"")*+"|[^"\n]*+)\n)*+')  # each wholly quoted, or not at all
_MEMBER = re.compile(r'([\[{,] ?(?>"[^"]*+": ?)?+)(?>"[^"]*+"|[^,]*+)')  # the group leads up to the value


class _Irregular(ValueError):
    """The text has to be read a row at a time."""


class _Rows(NamedTuple):
    reader: CellReader
    starts: list[Column]  # of the cells of each column
    ends: list[Column]
    lines: Sequence[int]


def split_rows(body: str, dialect: Dialect, width: int, first_line: int) -> tuple[Sequence[int], list[Any]] | None:
    """The line of each row of delimited text, and the columns: each as integers, or else as its texts."""
    separator, quoted = dialect.separator, dialect.quoted and '"' in body
    if not separator.isascii() or separator == " ":
        return None
    convert = _unquoted if quoted else (lambda texts: texts) if dialect.is_plain else _stripped
    with suppress(_Irregular, UnicodeError):
        reader, starts, ends, lines = _rows(body, separator, quoted, width, first_line)
        columns = [
            _integers(reader, *each)
            or _bare_texts(reader, *each, quoted, dialect.is_plain)
            or _with_nulls((quoted and _strings(reader, *each)) or reader.texts(*each, convert))
            for each in zip(starts, ends)
        ]
        if not _has_blank_row(columns):
            return lines, columns
    return None


def split_json_lines(text: str, name: str, file: str) -> Sheet | None:
    """The table of a JSON Lines text whose lines are flat objects or arrays, all laid out alike."""
    text = _with_plain_quotes(text)
    leads, closer = _MEMBER.findall(text, 0, text.find("\n")), "]" if text.startswith("[") else "}"
    with suppress(ValueError, KBError):
        shape = json.loads("".join(f"{lead}0" for lead in leads) + closer)
        reader, starts, ends, lines = _rows(text, ",", True, len(leads), 1)
        ends[-1] -= 1
        if len(shape) == len(leads) and (reader.bytes[ends[-1]] == ord(closer)).all():
            values = [_after(lead.removeprefix(",").encode(), reader, each) for lead, each in zip(leads, starts)]
            columns = [_json_column(reader, *each, read_decimal) for each in zip(values, ends)]
            return Sheet(name, columns, file, lines, list(shape) if closer == "}" else None)
    return None


def split_array(text: str) -> Cells | None:
    """The column in a JSON array of texts, integers and nulls that is written without spaces."""

    def refuse(decimal: str) -> float:
        raise _Irregular

    with suppress(ValueError):
        reader = _reader(_with_plain_quotes(text)[1:-1] + ",")
        ends = _marks(reader, ",", '"' in text)
        return _json_column(reader, _starts(ends), ends, refuse)
    return None


# Finding the cells


def _rows(text: str, separator: str, quoted: bool, width: int, first_line: int) -> _Rows:
    """Where each cell of a text lies. Every row must have this width, or nothing but separators."""
    reader = _reader(text if text.endswith("\n") else text + "\n")
    ends = _marks(reader, separator, quoted)
    count = len(ends) // width
    if count * width == len(ends) and 0 < count == np.count_nonzero(reader.bytes == ord("\n")):
        by_column = [ends[i::width].copy() for i in range(width)]
        firsts = [_starts(by_column[-1]), *(each + 1 for each in by_column[:-1])]
        if (reader.bytes.take(by_column[-1]) == ord("\n")).all() and (by_column[-1] - firsts[0]).min() >= width:
            return _Rows(reader, firsts, by_column, range(first_line, first_line + count))  # a row on each line
    starts, lasts = _starts(ends), np.flatnonzero(reader.bytes[ends] == ord("\n"))
    counts, line_ends = np.diff(lasts, prepend=-1), ends[lasts]
    filled = np.diff(line_ends, prepend=-1) > counts
    if not filled.any() or line_ends[-1] + 1 < len(reader.bytes) or (counts[filled] != width).any():
        raise _Irregular
    starts, ends = (each[filled.repeat(counts)] for each in (starts, ends))
    breaks = np.flatnonzero(reader.bytes == ord("\n"))
    lines = (breaks.searchsorted(starts[::width]) + first_line).tolist()
    reader.bytes[breaks] = ord("\r")  # which the text never has; a cell may not hold a line end
    firsts, by_column = (list(each.reshape(-1, width).T.copy()) for each in (starts, ends))
    return _Rows(CellReader(reader.bytes.tobytes()), firsts, by_column, lines)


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
        places.append(found := np.flatnonzero(is_mark))
        found += start
    return np.concatenate(places)


def _strings(reader: CellReader, starts: Column, ends: Column) -> Cells | None:
    """The cells without their quotes, if every cell has them and needs no other decoding."""
    if not _are_quoted(reader, starts, ends):
        return None
    cells = reader.texts(starts + 1, ends - 1, lambda texts: texts)
    whole = "".join(cast(list[str], cells.terms))
    return cells if whole.isprintable() and '"' not in whole and "\\" not in whole else None


def _are_quoted(reader: CellReader, starts: Column, ends: Column) -> bool:
    return all((reader.bytes.take(places) == ord('"')).all() for places in (starts[:1], starts, ends - 1))


def _integers(reader: CellReader, starts: Column, ends: Column) -> Cells | None:
    """The cells as integers, unless one would be written otherwise: `007` is a code."""
    if (integers := reader.integers(starts, ends)) is not None:
        lengths = ends - starts - (integers.numbers < 0)
        if (np.abs(integers.numbers) >= _LEAST_OF_LENGTH.take(lengths, mode="clip")).all():
            return integers
    return None


# Delimited cells


def _bare_texts(reader: CellReader, starts: Column, ends: Column, quoted: bool, is_plain: bool) -> PackedTexts | None:
    """The cells as packed texts, if they are varied and need no decoding beyond losing quotes that all of them have."""
    if quoted and _are_quoted(reader, starts, ends):
        starts, ends = starts + 1, ends - 1
    texts = reader.varied_texts(starts, ends)
    if texts is None or (quoted and (texts.any_holds('"') or texts.any_holds("\r"))):
        return None
    if not is_plain:
        edges = [reader.bytes.take(places).view(np.int8) <= ord(" ") for places in (starts, ends - 1)]  # or not ASCII
        if any(text != text.strip() for text in texts[(edges[0] | edges[1]) & (starts < ends)]):
            return None
    return texts.with_nulls()


def _with_nulls(cells: Cells) -> Cells:
    return Cells(cells.numbers, [text or NULL for text in cells.terms or ()])


def _stripped(texts: list[str]) -> list[str]:
    return list(map(str.strip, texts))


def _unquoted(texts: list[str]) -> list[str]:
    cells = _stripped(texts)
    if '"' not in (lines := "\n".join(["", *cells, ""])):
        return cells
    if not _CELLS.fullmatch(lines):
        raise _Irregular
    cells = lines.replace('\n"', "\n").replace('"\n', "\n").replace('""', '"').split("\n")[1:-1]
    return [cell.replace("\r", "\n") for cell in cells] if "\r" in lines else cells


def _has_blank_row(columns: list[Any]) -> bool:
    """Whether some row may have only blank cells, which is no row. One that says `null` is taken for such a row."""
    may_be_blank = np.ones(len(columns[0]), bool)
    for column in columns:
        if isinstance(column, PackedTexts):
            rows = np.flatnonzero(may_be_blank & (column.is_null() | (column.words[0].astype(np.int8) <= ord(" "))))
            may_be_blank[:] = False
            may_be_blank[rows] = list(map(_is_blank, column[rows]))
        elif column.terms is None:
            return False
        else:
            may_be_blank &= np.array(list(map(_is_blank, column.terms))).take(column.numbers)
        if not may_be_blank.any():
            return False
    return True


def _is_blank(text: str) -> bool:
    return text == NULL or text.isspace()


# JSON values


def _with_plain_quotes(text: str) -> str:
    """The same JSON, in which every quote opens or closes a string."""
    return text.replace("\\\\", "\\u005c").replace('\\"', "\\u0022") if "\\" in text else text


def _after(lead: bytes, reader: CellReader, starts: Column) -> Column:
    """Where each cell goes on after `lead`, with which every one must start."""
    if not lead:
        return starts
    windows = np.lib.stride_tricks.sliding_window_view(reader.bytes, len(lead)).view(f"S{len(lead)}")
    if starts[-1] >= len(windows) or windows[starts].tobytes() != lead * len(starts):
        raise _Irregular
    return starts + len(lead)


def _json_column(reader: CellReader, starts: Column, ends: Column, parse_float: Callable[[str], float]) -> Cells:
    def decode(texts: list[str]) -> Sequence[Term]:
        is_safe = parse_float is read_decimal and max(map(len, texts)) <= DIGITS  # `float` is quicker, and exact here
        return column_from_python(json.loads(f"[{','.join(texts)}]", parse_float=float if is_safe else parse_float))

    first = reader.bytes[starts]
    if ((starts >= ends) | (first <= ord(" ")) | (first == ord("[")) | (first == ord("{"))).any():
        raise _Irregular
    return _strings(reader, starts, ends) or _integers(reader, starts, ends) or reader.texts(starts, ends, decode)
