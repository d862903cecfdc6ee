"""CSV, TSV and `.facts` files, as programs write them and as people and spreadsheets save them."""

import re
from collections.abc import Sequence
from typing import Any

from ..errors import ReadError, Source, Warn
from ..values import NULL
from .dialect import QUOTED, Dialect, find_dialect
from .layout import Record, find_header, usual_length, without_margins
from .sheet import Sheet, unguarded
from .sources import Request

_LONG_TEXT = 400_000  # characters; from here, splitting with numpy repays importing it
_MAX_SPLIT_WIDTH = 1000  # columns; numpy has a fixed cost for each, so a wider table is quicker without it


def read_sheets(request: Request, warn: Warn) -> list[Sheet]:
    """The file's table, with text in its cells and `null` in the empty ones."""
    text, dialect = find_dialect(request.text(), request)
    text = _without_footer(text, int(request.option("footer") or 0), dialect.separator)
    records, header, above = dialect.sample(text), None, 0
    guesses_header = not dialect.is_plain and "header" not in request.options
    if guesses_header and records and records[0].filled > 1 and _is_from_r(records, text):
        records[0] = records[0]._replace(cells=["", *records[0].cells])
    if (place := find_header(records, request)) is not None:
        rest, above = records[place:], records[place].end
        # Between commas, a stray one in each row would look like the names of the rows.
        is_short = _is_from_r(rest, text) if dialect.separator == "," else _lacks_corner(rest)
        header = [""] * is_short + list(map(unguarded, rest[0].cells))
        text = "".join(text.split("\n", above)[above:])
    width = len(header) if header else max([usual_length(records), *(len(each.cells) for each in records[:1])])
    lines, columns = _read_columns(text, dialect, width, Source(request.name, above + 1))
    origin: Any = "plain" if dialect.is_plain else "delimited"
    sheet = Sheet(request.relation, columns, request.name, lines, header, origin, dialect.separator)
    return [without_margins(sheet, request)] if columns else []


def _lacks_corner(records: list[Record]) -> bool:
    """Whether the first record is one cell short, and the others start with names that differ, as R writes a table."""
    head, *rows = records
    is_short = {len(row.cells) for row in rows} == {len(head.cells) + 1} and any(row.cells[-1] for row in rows)
    return is_short and len({row.cells[0] for row in rows} - {""}) == len(rows)


def _is_from_r(records: list[Record], text: str) -> bool:
    """Whether the table lacks its corner, and also has the quotes that R puts round the names of columns and rows."""
    if not _lacks_corner(records):
        return False
    lines = text.split("\n", records[1].line)
    return all(lines[record.line - 1].startswith('"') for record in records[:2])


def _without_footer(text: str, count: int, separator: str) -> str:
    """The text without its last `count` lines, not counting empty ones."""
    end = len(text)
    while count and end:
        start = text.rfind("\n", 0, end - 1) + 1
        count -= bool(text[start:end].strip(f"{separator} \n"))
        end = start
    return text[:end]


def _read_columns(body: str, dialect: Dialect, width: int, start: Source) -> tuple[Sequence[int], list[Any]]:
    """The line of each row that is not empty, and the columns."""
    if len(body) > _LONG_TEXT and 0 < width <= _MAX_SPLIT_WIDTH:
        from .bulk import split_rows

        if found := split_rows(body, dialect, width, start.line):
            return found
    lines, cells = [], []
    for line, _, row in dialect.rows(body, start):
        if "".join(row).strip():
            cells += row if len(row) == width else _fitted(row, width, dialect, Source(start.file, line))
            lines.append(line)
    if not dialect.is_plain:
        cells = _trimmed(cells, body if dialect.quoted else "")
    return lines, [[cell or NULL for cell in cells[i::width]] for i in range(width)]


def _fitted(row: list[str], width: int, dialect: Dialect, source: Source) -> list[str]:
    """The row at the table's width. It may leave out empty cells at its end, but may not have a value past the last."""
    if "".join(row[width:]).strip():
        advice = "quote a cell that holds the separator, or add a heading for each column"
    elif len(row) < width and dialect.is_plain:
        advice = "fill it out, or leave out notes at the end with `footer: N`"
    else:
        return row[:width] + [""] * (width - len(row))
    raise ReadError(f"this row has {len(row)} cell{'s' * (len(row) > 1)}, but the table has {width}; {advice}", source)


def _trimmed(cells: list[str], text: str) -> list[str]:
    """The cells without surrounding spaces, except those that the text has in quotes, which `csv` does not report."""
    trimmed = list(map(str.strip, cells))
    if trimmed == cells:
        return cells
    quoted = {cell[1:-1].replace('""', '"') for cell in re.findall(QUOTED, text)}
    return [cell if cell in quoted else bare for cell, bare in zip(cells, trimmed)]
