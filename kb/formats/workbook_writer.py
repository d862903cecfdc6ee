"""Answers as an `.xlsx` file, through XlsxWriter. Text is written as text, so none becomes a formula or a number."""

from collections.abc import Sequence
from datetime import datetime
from io import BytesIO

from xlsxwriter import Workbook

from ..errors import LimitError
from ..numbers import DIGITS
from ..syntax.writer import write
from ..terms import Term
from ..values import JSON_LITERALS, NULL

_MAX_ROWS, _MAX_COLUMNS, _MAX_TEXT = 1_048_575, 16_384, 32_767  # the format's own limits, the header aside
_CREATED = datetime(2000, 1, 1)  # a fixed date, so that the same answers give the same file


class _AllDigits(float):
    """XlsxWriter formats a number to 16 digits, and some doubles need 17."""

    def __format__(self, _specification: str) -> str:
        return float.__repr__(self)


def write_workbook(header: Sequence[str], columns: Sequence[Sequence[Term]]) -> bytes:
    """A sheet with a row for each answer. An integer that a spreadsheet would round is written as text."""
    if len(header) > _MAX_COLUMNS or (columns and len(columns[0]) > _MAX_ROWS):
        raise LimitError(f"a sheet holds at most {_MAX_ROWS:,} rows of {_MAX_COLUMNS:,} columns; write `.csv` instead")
    with Workbook(file := BytesIO(), {"in_memory": True}) as book:
        book.set_properties({"created": _CREATED})
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for place, name in enumerate(header):
            sheet.write_string(0, place, name, bold)
        for row, terms in enumerate(zip(*columns), 1):
            for place, term in enumerate(terms):
                if type(term) is float or (type(term) is int and abs(term) < 10**DIGITS):
                    sheet.write_number(row, place, _AllDigits(term) if type(term) is float else term)
                elif term in ("true", "false"):
                    sheet.write_boolean(row, place, JSON_LITERALS[term])
                elif term != NULL or (not place and set(terms) == {NULL}):  # an empty row is no row
                    sheet.write_string(row, place, _fitting(term if type(term) is str else write(term)))
    return file.getvalue()


def _fitting(text: str) -> str:
    if len(text) > _MAX_TEXT:
        raise LimitError(f"a cell of a sheet holds at most {_MAX_TEXT:,} characters; write `.csv` instead")
    return text
