"""CSV, TSV and `.facts` files, as programs write them and as people and spreadsheets save them."""

import re
from collections.abc import Sequence
from typing import Any

from ..errors import ReadError, Source
from .dialect import QUOTED, Dialect, find_dialect
from .files import read_text
from .header import find_header, table_width
from .sources import Request
from .texts import TextTable, is_number, unguarded

_LONG_TEXT = 500_000  # from here, splitting with numpy repays importing it
_MAX_SPLIT_WIDTH = 1000  # numpy has a cost for each column
_TOTAL = re.compile(r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)


def read_delimited(request: Request) -> TextTable:
    """The header and the columns, still as text. A cell that `missing:` names is empty."""
    table = _read_table(request)
    if "missing" in request.options:
        marks = {mark.strip() for mark in str(request.options["missing"]).split(",")}
        table.columns = [["" if cell in marks else cell for cell in map(str, column)] for column in table.columns]
    return table


def _read_table(request: Request) -> TextTable:
    file, options = request.name, request.options
    text, dialect = find_dialect(read_text(request.path, file), request)
    text = _without_footer(text, int(str(options.get("footer", 0))), dialect.separator)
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
    """Without its last lines, not counting empty ones."""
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
    """Without the empty cells beyond the table."""
    if len(row) < width:
        advice = "fill it out, or leave out notes at the end with `footer: N`"
    elif "".join(row[width:]).strip():
        advice = "quote a cell that holds the separator"
    else:
        return row[:width]
    raise ReadError(f"this row has {len(row)} cell{'s' * (len(row) > 1)}, but the table has {width}; {advice}", source)


def _trimmed(cells: list[str], text: str) -> list[str]:
    """Without the spaces around them, unless the text has those within quotes. The `csv` module does not say."""
    trimmed = list(map(str.strip, cells))
    if trimmed == cells:
        return cells
    quoted = {cell[1:-1].replace('""', '"') for cell in re.findall(QUOTED, text)}
    return [cell if cell in quoted else bare for cell, bare in zip(cells, trimmed)]
