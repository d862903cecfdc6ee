"""What the text in a table's cells stands for. A column is numeric only if all of it is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from ..errors import ReadError, Source
from ..limits import MAX_DIGITS
from ..syntax.lexer import number_value
from ..terms import Term, number
from ..values import NULL

_GROUPING = "\u00a0\u202f\u2009'’"  # between thousands, with either decimal mark
_MINUS = "\u2212"
_OTHER_MARK = {".": ",", ",": "."}
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")  # how a cell starts if a spreadsheet may run it
_DATE = r"\d{4}-\d\d-\d\d.*"
_TRUTHS = {"TRUE", "FALSE", "True", "False", "true", "false", ""}


def guarded(text: str) -> str:
    """Text with the apostrophe that keeps a spreadsheet from running it as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def _number(mark: str) -> str:
    """A number with this decimal mark. Leading zeros make a code, and `+` with many digits a telephone number."""
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{_OTHER_MARK[mark]}{_GROUPING}][0-9]{{3}})++"
    whole = rf"(?:[1-9][0-9]{{0,{MAX_DIGITS - 1000}}}+|0)"
    fraction = rf"[{mark}][0-9]{{1,400}}+"
    exponent = r"(?:[eE](?:-[0-9]{1,3}|\+?[12]?[0-9]{1,2}))?"
    return rf"(?:[-{_MINUS}]|\+(?![0-9]{{7}}))?(?:(?:{whole}|{grouped})(?:{fraction})?|{fraction}){exponent}"


@cache
def _numbers(mark: str) -> re.Pattern[str]:
    """Numbers and empty cells, each followed by a line end."""
    return re.compile(rf"(?:(?:{_number(mark)}|{NULL})?\n)*+")


def is_number(cell: str) -> bool:
    return cell not in ("", NULL) and any(_numbers(mark).fullmatch(cell + "\n") for mark in ".,")


def looks_like_value(cell: str) -> bool:
    return is_number(cell) or cell.isdigit() or bool(re.fullmatch(_DATE, cell))


@dataclass
class Cells:
    file: str
    header: list[str] | None
    columns: list[list[str]]
    lines: Sequence[int]
    separator: str

    def typed(self, decimal: str | None) -> list[Sequence[Term]]:
        """The columns as terms. Where `decimal` is not given, each column's numbers show which mark they use."""
        marks = [_marks(column, decimal or ".,") for column in self.columns]
        shown = {own for own in marks if len(own) == 1}
        typed = []
        for column, own in zip(self.columns, marks):
            if not decimal and own in (".,", ","):
                own = self._settled_mark(column, own, shown)
            typed.append(self._values(column, own))
        return typed

    def _settled_mark(self, column: list[str], marks: str, shown: set[str]) -> str:
        """`1,234` can be read two ways; and where commas separate cells, `1,5` may well be a list."""
        marked = "".join(column)
        if "," not in marked and "." not in marked:
            return "."
        if marks == ",":
            if self.separator != ",":
                return ","
        elif shown == {"."} or (shown == {","} and self.separator != ","):
            return min(shown)
        elif "," not in marked and self.separator != ";" and not shown:
            return "."
        place = next(i for i, cell in enumerate(column) if "," in cell or "." in cell)
        advice = 'load the file with `decimal: ","` or `decimal: "."`'
        message = (
            f"it is not clear whether `{column[place]}` has a decimal {'comma' if ',' in column[place] else 'point'}"
        )
        raise ReadError(f"{message}; {advice}", Source(self.file, self.lines[place]))

    def _values(self, column: list[str], mark: str) -> Sequence[Term]:
        if not mark:
            return _texts(column)
        try:
            return list(map(int, column))
        except ValueError:
            table = {**dict.fromkeys(_GROUPING + _OTHER_MARK[mark], ""), mark: ".", _MINUS: "-"}
            plain = "\n".join(column).translate(str.maketrans(table)).split("\n")
        if max(map(len, plain)) <= 15 and "" not in plain and NULL not in plain:  # doubles hold these exactly
            return [number(value) if value.is_integer() else value for value in map(float, plain)]
        try:
            return [NULL if cell in ("", NULL) else number_value(cell) for cell in plain]
        except ValueError:
            return _texts(column)


def _marks(column: list[str], candidates: str) -> str:
    """The decimal marks with which every cell is a number."""
    if column and column[0] not in ("", NULL) and not is_number(column[0]):
        return ""
    text = "\n".join(column) + "\n"
    if text.count("\n") > max(len(column), 1) or not _numbers(candidates[0]).fullmatch(text):
        return candidates[1:] if text.count("\n") == len(column) and _numbers(candidates[-1]).fullmatch(text) else ""
    same = len(candidates) == 1 or ("." not in text and "," not in text) or _numbers(candidates[1]).fullmatch(text)
    return candidates if same else candidates[0]


def _texts(column: list[str]) -> list[str]:
    if all(cell in _TRUTHS for cell in column):  # spreadsheets write these in capitals
        return [cell.lower() or NULL for cell in column]
    if "'" in "".join(column):
        column = list(map(unguarded, column))
    return [cell or NULL for cell in column] if "" in column else column
