"""Where the table is in a file that people lay out by hand: under a title, between margins, above totals or notes.

A row is left out only when it is surely no part of the table. Otherwise the user is asked to say.
"""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ..dates import looks_like_date
from ..errors import ReadError, Source
from ..values import NULL
from .numerals import GAPS, is_numeral
from .sheet import Sheet, distinct_cells
from .sources import Request

SAMPLE_ROWS = 100  # the first rows, from which the separator and the header are worked out

_MAX_NOTES = 20  # rows of titles and notes that are looked through for a header below them
_YEAR = re.compile(r"(?:19|20)\d\d")
_TIME = re.compile(r"\d\d?:\d\d(?::\d\d[.\d]*)?(?: ?[AP]M)?", re.IGNORECASE)
_NOTE = re.compile(r": |^\W{3,}$")  # as in `Source: the ledger`, or a rule such as `-----`
_TOTAL = re.compile(r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)


class Record(NamedTuple):
    """One of the first rows that are not empty, as text."""

    line: int
    end: int  # its last line
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def usual_length(records: list[Record]) -> int:
    """The commonest number of cells in a row."""
    lengths = Counter(len(record.cells) for record in records)
    return max(lengths, key=lambda length: (lengths[length], length), default=0)


def find_header(records: list[Record], request: Request) -> int | None:
    """The header's place among the records, or None if the file has no header."""
    option = request.options.get("header", "false" if request.suffix == ".facts" else None)
    if option == "false":
        return None
    if not records:
        raise ReadError("this file is empty; a table needs at least its header", Source(request.name))
    if option is None:
        place = _place_below_titles(records, request)
        if "utility" not in request.options and (value := _value_among_names(records[place:])):
            advice = "load the file with `header: false` if it has no header, or else `header: true`"
            advice = advice.replace("true", str(records[place].line)) if place else advice
            message = f"the first row should name the columns, but `{value}` looks like data; {advice}"
            raise ReadError(message, Source(request.name, records[place].line))
        return place
    for place, record in enumerate(records):
        if option in ("true", record.line):
            return place
    raise ReadError(f"`header: {option}` is none of the first {SAMPLE_ROWS} rows, or is empty", Source(request.name))


def _place_below_titles(records: list[Record], request: Request) -> int:
    """The place of the header among the records.

    It is the first record, unless a later one is the first full row or is set apart, and those above it are surely
    titles. Raises `ReadError` if either could be the header.
    """
    first, later = records[0], sorted(record.filled for record in records[len(records) // 2 :])
    full = later[(len(later) - 1) // 2]
    if first.filled > 1 and _heads(records):
        return 0
    gaps = [i for i, (above, below) in enumerate(pairwise(records), 1) if below.line > above.end + 1]
    gaps = gaps if len(gaps) < len(records) - 1 or len(gaps) == 1 else []  # or else the file is double-spaced
    is_comment = first.cells[0].startswith("# ")
    for place, rival in enumerate(records[1:_MAX_NOTES], 1):
        if is_comment and rival.cells[0].startswith("#") and not _heads(records[place:]):
            continue  # a further comment, which may hold the separator
        is_apart = place in gaps or (is_comment and not rival.cells[0].startswith("#"))
        is_fuller = rival.filled >= full > first.filled and not _lacks_only_inner_names(first, rival)
        is_names = "utility" in request.options and not rival.cells[0] or not _value_among_names(records[place:])
        is_names = is_names and not GAPS.intersection(map(str.lower, rival.cells))
        if is_fuller and not is_names and not is_apart and 2 * first.filled >= rival.filled:
            return 0  # a header with a blank heading, right above its data
        if is_fuller or (is_apart and is_names and rival.filled >= full and (place == 1 or _heads(records[place:]))):
            if _are_titles(records[:place], rival, place in gaps, is_names and _heads(records[place:])):
                return place
            message = f"it is not clear whether the header is on line {first.line} or line {rival.line}"
            advice = f"load the file with `header: {first.line}` or `header: {rival.line}`"
            raise ReadError(f"{message}; {advice}", Source(request.name, rival.line))
    return 0


def _lacks_only_inner_names(head: Record, row: Record) -> bool:
    """Whether a record names most of a row's cells, and the last of them. Row numbers often have no heading."""
    last = max(i for i, cell in enumerate(row.cells) if cell)
    return any(head.cells[last:]) and (2 * head.filled > row.filled or (head.filled == 1 == last and not head.cells[0]))


def _are_titles(above: list[Record], head: Record, is_apart: bool, heads_values: bool) -> bool:
    """Whether the records above a possible header are surely titles, and not a header with blank headings."""
    are_comments = all(record.cells[0].startswith("# ") for record in above)
    if any(record.filled >= head.filled for record in above):
        return are_comments and heads_values and above[0].filled < head.filled
    if are_comments:
        return True
    wide = [record for record in above if record.filled > 1]
    if is_apart and heads_values:  # several wide rows may be another table
        return len(wide) < 2 or all(next(filter(None, record.cells)).endswith(":") for record in wide)
    if wide or not (is_apart or heads_values):
        return False
    # A lone cell with empty ones beside it may head its column. Two of these three signs say that it does not.
    padded = ["".join(record.cells) for record in above if len(record.cells) > 1]
    return all(is_apart + (head.filled > 2) + (" " in title) >= 2 for title in padded)


def _is_value(cell: str) -> bool:
    return cell.isdigit() or is_numeral(cell) or looks_like_date(cell) or bool(_TIME.fullmatch(cell))


def _heads(records: list[Record]) -> bool:
    """Whether the first record is all names, and one of them stands over a column of numbers or dates."""
    columns = (_column(records[1:], i) for i, cell in enumerate(records[0].cells) if cell)
    return any(column and all(map(_is_value, column)) for column in columns) and not _value_among_names(records)


def _value_among_names(records: list[Record]) -> str | None:
    """A number, date or time in the first record, unless it is a year that heads something else."""
    for place, cell in enumerate(records[0].cells):
        if _is_value(cell) and (not _YEAR.fullmatch(cell) or any(map(_YEAR.fullmatch, _column(records[1:], place)))):
            return cell
    return None


def _column(records: list[Record], place: int) -> list[str]:
    cells = (record.cells[place] for record in records if place < len(record.cells))
    return [cell for cell in cells if cell and cell.lower() not in GAPS]


def without_margins(sheet: Sheet, request: Request) -> Sheet:
    """The sheet without the empty columns round its table. A last row that may be no part of the table is refused."""
    names = sheet.header or [""] * len(sheet.columns)
    used = [i for i, column in enumerate(sheet.columns) if names[i] or any(cell != NULL for cell in column[:1])]
    unsure = sorted({*range(len(names))} - {*used})
    used = sorted(used + [i for i in unsure if any(cell != NULL for cell in distinct_cells(sheet.columns[i]))])
    if sheet.header is None:
        return replace(sheet, columns=sheet.columns[: max(used, default=len(names)) + 1])
    sheet = replace(sheet, header=[names[i] for i in used], columns=[sheet.columns[i] for i in used])
    if "footer" not in request.options and len(sheet) > 1 and (doubt := _doubt_on_last_row(sheet)):
        advice = "load the file with `footer: 1` to leave it out, or `footer: 0` to keep it"
        raise ReadError(f"{doubt}; {advice}", sheet.source(len(sheet) - 1))
    return sheet


def _doubt_on_last_row(sheet: Sheet) -> str | None:
    """Why the last row may be totals or a note, or None."""
    last = {i: str(column[-1]) for i, column in enumerate(sheet.columns) if column[-1] != NULL}
    if not last:
        return None
    label, column = last[min(last)], sheet.columns[min(last)]
    if _TOTAL.fullmatch(label) and len(sheet) > 2 and any(map(is_numeral, last.values())) and column.count(label) == 1:
        return f"this `{label}` row looks like totals, which a sum would count twice"
    if list(last) == [0] and len(sheet.columns) > 1 and not _is_value(label) and _ends_in_note(sheet):
        return "this last row looks like a note"
    return None


def _ends_in_note(sheet: Sheet) -> bool:
    """Whether only the last rows have nothing but a first cell, and they are set apart or unlike the cells above."""
    rows = list(zip(*[map(str, column[-SAMPLE_ROWS:]) for column in sheet.columns]))
    are_lone = [set(row[1:]) == {NULL} for row in rows]
    start, lines = are_lone.index(True), (sheet.lines or ())[-SAMPLE_ROWS:]
    if not start or not all(are_lone[start:]):
        return False
    label, above = rows[-1][0], [row[0] for row in rows[:start] if row[0] != NULL]
    steps = [below - line - "".join(row).count("\n") for row, (line, below) in zip(rows, pairwise(lines))]
    is_apart = steps[start - 1] > min(steps[: start - 1], default=1)
    is_wordy = label.count(" ") > 1 + max((cell.count(" ") for cell in above), default=0)
    is_marked = bool(_NOTE.search(label)) and not any(map(_NOTE.search, above))
    return is_apart or is_wordy or is_marked or (bool(above) and all(map(_is_value, above)))
