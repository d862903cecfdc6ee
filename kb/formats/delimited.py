"""CSV, TSV and `.facts` files, as programs write them and as people and spreadsheets save them."""

import re
from collections.abc import Sequence
from typing import Any

from ..errors import ReadError, Source, Warn
from .dialect import QUOTED, Dialect, find_dialect
from .files import read_text
from .grid import read_grid
from .header import find_header, table_width
from .sheet import Sheet
from .sources import Request
from .texts import TextTable, is_number, unguarded

_LONG_TEXT = 500_000  # characters; from here, splitting with numpy repays importing it
_MAX_SPLIT_WIDTH = 1000  # columns; numpy has a fixed cost for each, so a wider table is quicker without it
_TOTAL = re.compile(r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)


def read_sheets(request: Request, warn: Warn) -> list[Sheet]:
    """The file's table, or with `utility:` the facts of its grid. A cell that `missing:` names is empty."""
    table, decimal = _read_table(request), request.option("decimal")
    if (missing := request.option("missing")) is not None:
        marks = {mark.strip() for mark in missing.split(",")}
        table.columns = [["" if cell in marks else cell for cell in map(str, column)] for column in table.columns]
    if model := request.option("utility"):
        return [read_grid(table, model, request.option("attribute"), decimal)]
    columns = table.typed(decimal)
    table.warn_of_text_among_numbers(columns, warn)
    return [Sheet(request.relation, columns, request.name, table.lines, table.header)] if columns else []


def _read_table(request: Request) -> TextTable:
    """The header and the columns, still as text."""
    file, options = request.name, request.options
    text, dialect = find_dialect(read_text(request.path, file), request)
    text = _without_footer(text, int(request.option("footer") or 0), dialect.separator)
    records = dialect.sample(text)
    if (place := find_header(records, request)) is None:
        lines, columns = _read_columns(text, dialect, table_width(records), Source(file, 1))
        return TextTable(file, None, columns, lines, dialect.separator)
    head = records[place]
    width = min(max(head.width, table_width(records[place:])), len(head.cells))
    body = "".join(text.split("\n", head.end)[head.end :])
    lines, columns = _read_columns(body, dialect, width, Source(file, head.end + 1))
    used = [i for i in range(width) if head.cells[i] or any(cell != "" for cell in columns[i])]  # not a margin
    header = [unguarded(head.cells[i]) for i in used]
    table = TextTable(file, header, [columns[i] for i in used], lines, dialect.separator)
    if "footer" not in options:
        _check_for_totals(table)
    return table


def _without_footer(text: str, count: int, separator: str) -> str:
    """The text without its last `count` lines, not counting empty ones."""
    end = len(text)
    while count and end:
        start = text.rfind("\n", 0, end - 1) + 1
        count -= bool(text[start:end].strip(f"{separator} \n"))
        end = start
    return text[:end]


def _check_for_totals(table: TextTable) -> None:
    """Refuse a last row of numbers that opens with a word such as `Total`, if no other row does."""
    last = [str(column[-1]) for column in table.columns if len(column) > 2]
    place = next((i for i, cell in enumerate(last) if cell), None)
    if place is None or not _TOTAL.fullmatch(label := last[place]) or not any(map(is_number, last)):
        return
    if table.columns[place].count(label) == 1:
        message = f"this `{label}` row looks like totals, which a sum would count twice"
        advice = "load the file with `footer: 1` to leave it out, or `footer: 0` to keep it"
        raise ReadError(f"{message}; {advice}", Source(table.file, table.lines[-1]))


def _read_columns(body: str, dialect: Dialect, width: int, start: Source) -> tuple[Sequence[int], list[Any]]:
    """The line of each row that is not empty, and the columns."""
    if len(body) > _LONG_TEXT and 0 < width <= _MAX_SPLIT_WIDTH:
        from .bulk import split_rows

        if found := split_rows(body, dialect, width, start.line):
            return found
    lines, cells = [], []
    for line, _, row in dialect.rows(body, start):
        if "".join(row).strip():
            cells += row if len(row) == width else _fitted(row, width, Source(start.file, line))
            lines.append(line)
    cells = _trimmed(cells, body if dialect.quoted else "")
    return lines, [cells[i::width] for i in range(width)]


def _fitted(row: list[str], width: int, source: Source) -> list[str]:
    """The row cut to the table's width. It is an error if that drops a value, or if the row is too short."""
    if len(row) < width:
        advice = "fill it out, or leave out notes at the end with `footer: N`"
    elif "".join(row[width:]).strip():
        advice = "quote a cell that holds the separator"
    else:
        return row[:width]
    raise ReadError(f"this row has {len(row)} cell{'s' * (len(row) > 1)}, but the table has {width}; {advice}", source)


def _trimmed(cells: list[str], text: str) -> list[str]:
    """The cells without surrounding spaces, except those that the text has in quotes, which `csv` does not report."""
    trimmed = list(map(str.strip, cells))
    if trimmed == cells:
        return cells
    quoted = {cell[1:-1].replace('""', '"') for cell in re.findall(QUOTED, text)}
    return [cell if cell in quoted else bare for cell, bare in zip(cells, trimmed)]
