"""What the text in a table's cells stands for. A column is numeric only if all of it is."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, cast

from ..errors import EvaluationError, ReadError, Source, Warn
from ..limits import MAX_DIGITS, MAX_QUOTED
from ..numbers import DIGITS, InexactNumber
from ..syntax.lexer import number_value
from ..terms import Term
from ..values import NULL, column_from_python

if TYPE_CHECKING:
    from ..columns.cells import Cells

_GROUPING = "\u00a0\u202f\u2009'’"  # between thousands, with either decimal mark
_SAMPLE = 100  # the first cells of a column, which show whether it is mostly numbers
_MAX_PLACES = 400  # decimal places, which is more than the smallest double needs
_MAX_WHOLE_DIGITS = MAX_DIGITS - 1000  # leaves room for a sign, the decimal places and an exponent
_MINUS = "\u2212"
_OTHER_MARK = {".": ",", ",": "."}
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")  # how a cell starts if a spreadsheet may run it
_DATE = r"\d{4}-\d\d-\d\d.*"
_GAPS = {"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "none", "nil", "null", "missing", "\\n", *"-–—?.", "--"}
_TRUTHS = {"TRUE", "FALSE", "True", "False", "true", "false", ""}


def guarded(text: str) -> str:
    """Text with the apostrophe that keeps a spreadsheet from running it as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """Text without the apostrophe that `guarded` adds."""
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def _number(mark: str) -> str:
    """A pattern for numbers with this decimal mark. It leaves out codes like `007`, and `+` telephone numbers."""
    grouped = rf"[1-9][0-9]{{0,2}}(?>[{_OTHER_MARK[mark]}{_GROUPING}][0-9]{{3}})++"
    whole = rf"(?:[1-9][0-9]{{0,{_MAX_WHOLE_DIGITS}}}+|0)"
    fraction = rf"[{mark}][0-9]{{1,{_MAX_PLACES}}}+"
    exponent = r"(?:[eE][-+]?[012]?[0-9]{1,2})?"
    return rf"(?:[-{_MINUS}]|\+(?![0-9]{{7}}))?(?:(?:{whole}|{grouped})(?:{fraction})?|{fraction}){exponent}"


@cache
def _numbers(mark: str) -> re.Pattern[str]:
    """A pattern for a column of numbers and empty cells, each followed by a line end."""
    return re.compile(rf"(?>(?:{_number(mark)}|{NULL})?\n)*+")


def is_number(cell: str) -> bool:
    return cell not in ("", NULL) and "\n" not in cell and any(_numbers(mark).fullmatch(cell + "\n") for mark in ".,")


def looks_like_value(cell: str) -> bool:
    return is_number(cell) or cell.isdigit() or bool(re.fullmatch(_DATE, cell))


@dataclass
class TextTable:
    file: str
    header: list[str] | None
    columns: "Sequence[list[str] | Cells]"  # the second holds integers, or refers to distinct texts
    lines: Sequence[int]
    separator: str

    def typed(self, decimal: str | None) -> list[Sequence[Term]]:
        """The columns as terms. Where `decimal` is not given, each column's numbers show which mark they use."""
        texts = list(map(_texts_in, self.columns))
        marks = [_marks(each, decimal or ".,") for each in texts]
        shown = {own for own in marks if len(own) == 1}
        typed: list[Sequence[Term]] = []
        for column, each, own in zip(self.columns, texts, marks):
            mark = own if decimal or own in ("", ".") else self._settled_mark("".join(each), own, shown)
            if mark is None:
                raise self._unclear_mark(column)
            try:
                values = _numeric(each, mark) if mark else _textual(each)
            except InexactNumber as error:
                raise ReadError(error.message, Source(self.file, self._first_inexact_line(column, mark))) from None
            if isinstance(column, list):
                typed.append(values)
            else:
                typed.append(column if column.terms is None else type(column)(column.numbers, values))
        return typed

    def warn_of_text_among_numbers(self, typed: list[Sequence[Term]], warn: Warn) -> None:
        """Warn of each column that is text, though it is mostly numbers, or all numbers and marks like `NA`."""
        for place, column in enumerate(typed):
            sample = [cell for cell in column[:_SAMPLE] if cell != NULL]
            if not all(type(cell) is str for cell in sample):
                continue
            marks = _gap_marks(_texts_in(self.columns[place]))
            if not marks and 2 * sum(map(is_number, map(str, sample))) <= len(sample):
                continue
            cells = ((line, str(cell)) for line, cell in zip(self.lines, column) if cell != NULL)
            line, cell = next(((line, cell) for line, cell in cells if not is_number(cell)), (0, ""))
            if not cell.isdigit():  # codes, such as `007`
                name = f"`{self.header[place]}`" if self.header else place + 1
                cause = f"`{cell[:MAX_QUOTED]}` is no number" if cell else "its decimal marks are not all as expected"
                option = json.dumps(", ".join(marks) or cell[:MAX_QUOTED], ensure_ascii=False)
                advice = f"; if that stands for no value, load the file with `missing: {option}`" if cell else ""
                warn(f"column {name} is read as text, since {cause}{advice}", Source(self.file, line))

    def _settled_mark(self, digits: str, marks: str, shown: set[str]) -> str | None:
        """A column's decimal mark, given the `marks` that fit it and those `shown` by other columns; None if unclear.

        `1,234` can be read two ways; and where commas separate cells, `1,5` may well be a list.
        """
        if "," not in digits and "." not in digits:
            return "."
        if marks == ",":
            return "," if self.separator != "," else None
        if shown == {"."} or (shown == {","} and self.separator != ","):
            return min(shown)
        return "." if "," not in digits and self.separator != ";" and not shown else None

    def _first_inexact_line(self, column: Iterable[Term], mark: str) -> int:
        for line, cell in zip(self.lines, column):
            try:
                _numeric([str(cell)], mark)
            except InexactNumber:
                return line
        return 0

    def _unclear_mark(self, column: Iterable[Term]) -> ReadError:
        line, cell = next((line, cell) for line, cell in zip(self.lines, map(str, column)) if {".", ","} & set(cell))
        message = f"it is not clear whether `{cell}` has a decimal {'comma' if ',' in cell else 'point'}"
        return ReadError(f'{message}; load the file with `decimal: ","` or `decimal: "."`', Source(self.file, line))


def _texts_in(column: "list[str] | Cells") -> list[str]:
    return column if isinstance(column, list) else cast(list[str], column.terms or [])


def _gap_marks(column: list[str]) -> list[str]:
    """A column's marks for no value, such as `NA`, if it has other cells and all of those are numbers."""
    others = (cell for cell in column if cell and cell.lower() not in _GAPS)
    if not is_number(next(others, "")) or not all(map(is_number, set(others))):
        return []
    return sorted(cell for cell in set(column) if cell != NULL and cell.lower() in _GAPS)


def _marks(column: list[str], candidates: str) -> str:
    """The decimal marks with which every cell is a number."""
    if column and column[0] not in ("", NULL) and not is_number(column[0]):
        return ""
    text = "\n".join([*column, ""])
    if text.count("\n") > len(column):
        return ""
    if "." not in text and "," not in text:
        return candidates if _numbers(".").fullmatch(text) else ""
    return "".join(mark for mark in candidates if _numbers(mark).fullmatch(text))


def _numeric(column: list[str], mark: str) -> Sequence[Term]:
    try:
        return list(map(int, column))
    except ValueError:
        table = {**dict.fromkeys(_GROUPING + _OTHER_MARK[mark]), mark: ".", _MINUS: "-"}
        text = "\n".join(column)
        plain = column if text == (translated := text.translate(str.maketrans(table))) else translated.split("\n")
    try:
        if max(map(len, plain)) > DIGITS:  # a double may not hold it exactly
            return [NULL if cell in ("", NULL) else number_value(cell) for cell in plain]
        return column_from_python(list(map(float, ["nan" if cell in ("", NULL) else cell for cell in plain])))
    except InexactNumber:
        raise
    except (ValueError, EvaluationError):  # out of range
        return _textual(column)


def _textual(column: list[str]) -> list[str]:
    if all(cell in _TRUTHS for cell in column):  # spreadsheets write these in capitals
        return [cell.lower() or NULL for cell in column]
    if "'" in "".join(column):
        column = list(map(unguarded, column))
    return [cell or NULL for cell in column] if "" in column else column
