"""Numbers as people spell them in a table's cells, with either decimal mark and with thousands set apart."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from ..errors import EvaluationError
from ..limits import MAX_DIGITS
from ..numbers import DIGITS, InexactNumber
from ..syntax.lexer import number_value
from ..terms import Term
from ..values import NULL, column_from_python

GAPS = {"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "none", "nil", "null", "missing", "\\n", *"-–—?.", "--"}

_GROUPING = "\u00a0\u202f\u2009'’"  # between thousands, with either decimal mark
_MAX_PLACES = 400  # decimal places, which is more than the smallest double needs
_MAX_WHOLE_DIGITS = MAX_DIGITS - 1000  # leaves room for a sign, the decimal places and an exponent
_MINUS = "\u2212"
_OTHER_MARK = {".": ",", ",": "."}
_WHOLE = rf"(?:[1-9][0-9]{{0,{_MAX_WHOLE_DIGITS}}}+|0)"
_EXPONENT = r"(?:[eE][-+]?(?:[012]?[0-9]{1,2}|3[01][0-9]|32[0-4]))?"  # as far as doubles go
_PLAIN = rf"-?{_WHOLE}(?:\.[0-9]{{1,{_MAX_PLACES}}}+)?(?![eE]\+?3\d\d){_EXPONENT}"  # as programs write one
_ADDRESS = r"[12]?\d?\d(?:\.(?:1\d\d|2[0-4]\d|25[0-5])){3}"  # such as 10.168.100.200, which could pass for thousands
_PADDING = r"^\+?0*(?=[0-9])|(?<=^-)0+(?=[0-9])"


def _number(mark: str) -> str:
    """A pattern for numbers with this decimal mark. It leaves out codes like `007`, and `+` telephone numbers."""
    grouped = rf"[1-9][0-9]{{0,2}}(?>[{_OTHER_MARK[mark]}{_GROUPING}][0-9]{{3}})++"
    fraction = rf"[{mark}][0-9]{{1,{_MAX_PLACES}}}+"
    return rf"(?:[-{_MINUS}]|\+(?![0-9]{{7}}))?(?:(?:{_WHOLE}|{grouped})(?:{fraction})?|{fraction}){_EXPONENT}"


@cache
def _column_of(cell: str) -> re.Pattern[str]:
    """A pattern for a column of such cells and empty ones, each followed by a line end."""
    return re.compile(rf"(?>(?:{cell}|{NULL})\n)*+")


_compiled = cache(re.compile)  # on first use, to keep start-up short
_numbers = cache(lambda mark: _column_of(_number(mark)))


def is_numeral(cell: str) -> bool:
    """Whether a cell spells a number, with either decimal mark."""
    return cell != NULL and "\n" not in cell and any(_numbers(mark).fullmatch(cell + "\n") for mark in ".,")


def unpadded(cell: str) -> str:
    """A number without the zeros or the `+` before it, which would otherwise make it a code. Other text is kept."""
    return bare if cell[:1] in "0+-" and is_numeral(bare := re.sub(_PADDING, "", cell)) else cell


def fitting_marks(cells: Sequence[str], candidates: str = ".,") -> str:
    """The decimal marks with which every cell is a number or `null`. It is `.` alone if no cell has a mark."""
    if not is_numeral(next((cell for cell in cells if cell != NULL), "")):
        return ""
    text = "\n".join([*cells, ""])
    if text.count("\n") > len(cells) or _column_of(_ADDRESS).fullmatch(text):
        return ""
    return "".join(mark for mark in (candidates if has_mark(text) else ".") if _numbers(mark).fullmatch(text))


def has_mark(text: str) -> bool:
    return "." in text or "," in text


def numbers_in(cells: Sequence[str], mark: str) -> Sequence[Term] | None:
    """The values of cells that this decimal mark fits, or None if one is out of range. Raises `InexactNumber`."""
    with suppress(ValueError):
        return list(map(int, cells))
    table = {**dict.fromkeys(_GROUPING + _OTHER_MARK[mark]), mark: ".", _MINUS: "-"}
    text = "\n".join(cells)
    plain = cells if text == (translated := text.translate(str.maketrans(table))) else translated.split("\n")
    try:
        if max(map(len, plain)) > DIGITS:  # a double may not hold it exactly
            return [cell if cell == NULL else number_value(cell) for cell in plain]
        return column_from_python(list(map(float, ["nan" if cell == NULL else cell for cell in plain])))
    except InexactNumber:
        raise
    except (ValueError, EvaluationError):
        return None


def packed_decimals(cells: Any) -> Sequence[Term] | None:
    """The numbers in a column that numpy holds, if all its cells are spelt as programs write them; otherwise None."""
    numbers: Sequence[Term] | None = cells.decimals(_compiled(_PLAIN).fullmatch)
    return numbers


def plain_numbers(cells: Sequence[str]) -> Sequence[Term]:
    """Each cell as a number if it is spelt as programs write one, unless another cell spells that number otherwise."""
    spelt = list(filter(_compiled(_PLAIN).fullmatch, cells))
    values = spelt and numbers_in(spelt, ".")
    if not values:
        return cells
    found = dict(zip(spelt, values))
    if merged_cells(spelt, values):
        found = {cell: value for cell, value in found.items() if cell == repr(value)}
    return list(map(found.get, cells, cells))


def merged_cells(cells: Sequence[str], values: Sequence[Term]) -> tuple[str, str] | None:
    """Two different cells that have one value, such as `3.1` and `3.10`. The sign of a zero makes no difference."""
    if len(set(values)) == len(set(cells)):
        return None
    first: dict[tuple[Term, bool], str] = {}
    for cell, value in zip(cells, values):
        if (earlier := first.setdefault((value, value == 0 and cell[0] == "-"), cell)) != cell:
            return earlier, cell
    return None


def gap_marks(cells: Iterable[Term]) -> list[str]:
    """A column's marks for no value, such as `NA`, if it has other cells and all of those are numbers."""
    others = (cell for cell in map(str, cells) if cell.lower() not in GAPS)
    if not is_numeral(next(others, "")) or not all(map(is_numeral, set(others))):
        return []
    return sorted(cell for cell in set(map(str, cells)) if cell != NULL and cell.lower() in GAPS)
