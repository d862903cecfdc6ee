"""A sheet of an Excel or OpenDocument workbook, through python-calamine. Formulas give their saved values."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from itertools import chain, compress, islice
from math import isfinite
from operator import itemgetter
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ..errors import ReadError, Source, Warn, did_you_mean
from ..store import COLUMN_ROWS
from ..terms import Term, number
from ..values import NULL, from_python
from .files import unreadable
from .layout import SAMPLE_ROWS, Record, find_header, without_margins
from .sheet import Sheet
from .sources import Request
from .workbook_checks import PackageCheck, negative_cells


def read_sheets(request: Request, warn: Warn) -> list[Sheet]:
    """The table on the sheet that is named, or on the only sheet that has one."""
    try:
        uncalculated = PackageCheck(request.path, request.name).uncalculated
        with CalamineWorkbook.from_path(request.path) as book:
            page = _chosen_page(book, request, warn)
            rows = page.to_python(preserve_errors=True)
    except PasswordError:
        raise ReadError("this workbook has a password; save a copy without one", Source(request.name)) from None
    except CalamineError as error:
        raise ReadError(f"this cannot be read as a workbook: {error}", Source(request.name)) from None
    except OSError as error:
        raise unreadable(error, request.name) from None
    top, left = (place + 1 for place in page.start or (0, 0))

    def value_at(line: int, column: int) -> Any:
        is_inside = 0 <= line - top < page.height and 0 <= column - left < page.width
        return rows[line - top][column - left] if is_inside else None

    for (line, column), cell in uncalculated.items():
        if value_at(line, column) == "":
            message = f"the formula in {cell} has never been calculated; save the file from a spreadsheet program"
            raise ReadError(message, Source(request.name, line))
    for (line, column), cell in _may_be_too_early(rows, page.name, request).items():
        if type(value_at(line, column)) is time:
            message = f"{cell} has a date before 1900 or a negative time, which Excel's format cannot hold"
            raise ReadError(f"{message}; make it text, or save the workbook as `.ods`", Source(request.name, line))
    return _table(rows, top, request)


def _may_be_too_early(rows: list[list[Any]], sheet: str, request: Request) -> dict[tuple[int, int], str]:
    """The cells with negative numbers, if there are times of day: python-calamine gives a negative date as one."""
    if request.suffix == ".ods" or time not in map(type, chain.from_iterable(rows)):
        return {}
    try:
        return negative_cells(request.path, sheet)
    except (KeyError, StopIteration, SyntaxError, ValueError):  # python-calamine passes over some damage
        raise ReadError(
            "this cannot be read as a workbook: its list of sheets is damaged", Source(request.name)
        ) from None


def _chosen_page(book: CalamineWorkbook, request: Request, warn: Warn) -> CalamineSheet:
    """Without `sheet:`, sheets that are hidden or empty are passed over, and so are notes after the table."""
    named, file = request.option("sheet"), Source(request.name)
    if named is not None:
        if named not in book.sheet_names:
            names = ", ".join(f"`{name}`" for name in book.sheet_names)
            raise ReadError(
                f"there is no sheet `{named}`{did_you_mean(named, book.sheet_names) or f'; it has {names}'}", file
            )
        return book.get_sheet_by_name(named, load_merged_cells=False)
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    shown = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    pages = [page for name in shown if (page := book.get_sheet_by_name(name, load_merged_cells=False)).height]
    if not pages:
        raise ReadError("this workbook is empty; a table needs at least its header", file)
    if len(pages) > 1 and [page for page in pages if page.width > 1] != pages[:1]:
        choices = " or ".join(f'`sheet: "{page.name}"`' for page in pages)
        raise ReadError(f"this workbook has several sheets; load it with {choices}", file)
    for page in pages[1:]:
        warn(f'the sheet `{page.name}` has one column, and is left out as notes; `sheet: "{page.name}"` loads it', file)
    return pages[0]


def _table(rows: list[list[Any]], first_line: int, request: Request) -> list[Sheet]:
    """The table in the rows of a sheet. A row's number is its line."""
    is_filled = [type(row[0]) is float or any(map(str.strip, map(str, row))) for row in rows]
    lines: Sequence[int] = range(first_line, first_line + len(rows))
    if not all(is_filled):
        rows, lines = list(compress(rows, is_filled)), list(compress(lines, is_filled))
    end = max(len(rows) - int(request.option("footer") or 0), 0)
    records = [Record(line, line, list(map(_text, row))) for line, row in zip(lines[:end], islice(rows, SAMPLE_ROWS))]
    place = find_header(records, request)
    if not records:
        return []
    header, body = (None, slice(end)) if place is None else (records[place].cells, slice(place + 1, end))
    rows, lines = rows[body], lines[body]
    columns = [_terms(list(map(itemgetter(i), rows))) for i in range(len(records[0].cells))]
    return [without_margins(Sheet(request.relation, columns, request.name, lines, header, "workbook"), request)]


def _text(cell: Any) -> str:
    return "" if type(cell) is str and not cell.strip() else str(_terms([cell])[0])


def _terms(cells: list[Any]) -> Sequence[Term]:
    """A column's cells as terms. Text loses the spaces round it, which nobody sees in a spreadsheet."""
    kinds = set(map(type, cells))
    if kinds == {str}:
        cells = list(map(str.strip, cells))
        cells = cells if all(cells) else [text or NULL for text in cells]
    if kinds <= {str, float} and len(cells) >= COLUMN_ROWS:
        from ..columns.cells import packed_numbers, packed_texts

        if column := packed_numbers(cells) if float in kinds else packed_texts(cells):
            return column
    if kinds == {str}:
        return cells
    has_times = datetime in kinds  # beside other times of day, midnight does not stand for the whole day
    if kinds & {float, int, CellError}:  # in a set, 1.0 and True would be one
        return [_term(cell, has_times) for cell in cells]
    terms = {cell: _term(cell, has_times) for cell in set(cells)}
    return list(map(terms.__getitem__, cells))


def _term(cell: Any, has_times: bool) -> Term:
    if type(cell) is str:
        return cell.strip() or NULL
    if type(cell) is float:
        return number(cell) if isfinite(cell) else str(cell)
    if type(cell) is CellError:
        return cell.value
    if type(cell) is timedelta:  # as a spreadsheet shows it
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        return f"{'-' * (cell < timedelta())}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if type(cell) is date:
        return cell.isoformat() + "T00:00:00" * has_times
    return cell.isoformat() if type(cell) in (datetime, time) else from_python(cell)
