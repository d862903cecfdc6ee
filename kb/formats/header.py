"""Which of a delimited file's first rows is its header. Where that is not plain, the user is asked to say."""

import re
from collections import Counter

from ..errors import ReadError, Source
from .dialect import SAMPLE_ROWS, Record
from .sources import Request
from .texts import looks_like_value

_YEAR = re.compile(r"(?:19|20)\d\d")
_MAX_NOTES = 5  # rows of titles and notes that are looked through for a header below them


def table_width(records: list[Record]) -> int:
    """How many columns the table has: up to the last one in use, among the rows of the commonest length."""
    lengths = Counter(len(record.cells) for record in records)
    usual = max(lengths, key=lambda length: (lengths[length], length), default=0)
    return max((record.width for record in records if len(record.cells) == usual), default=0)


def find_header(records: list[Record], request: Request) -> int | None:
    """The header's place among the records, or None if the file has no header."""
    option = request.options.get("header", "false" if request.suffix == ".facts" else None)
    if option == "false":
        return None
    if not records:
        raise ReadError("this file is empty; a table needs at least its header", Source(request.name))
    if option is None:
        return _likely_header(records, request)
    for place, record in enumerate(records):
        if option in ("true", record.line):
            return place
    raise ReadError(f"`header: {option}` is none of the first {SAMPLE_ROWS} rows, or is empty", Source(request.name))


def _likely_header(records: list[Record], request: Request) -> int:
    width = table_width(records)
    place = next((i for i, record in enumerate(records) if _names_most_columns(record, width)), 0)
    above, head, below = records[:place], records[place], records[place + 1 :]
    if above and not (_is_title(above, head) or _heads(head, below)):
        raise _unclear(records[0], head, request.name)
    if "utility" in request.options:  # a grid's states may be numbers
        return place
    if rival := _header_below_notes(head, below, width):
        raise _unclear(head, rival, request.name)
    if value := _value_among_names(head, below):
        advice = "load the file with `header: false` if it has no header, or else `header: true`"
        message = f"the first row should name the columns, but `{value}` looks like data; {advice}"
        raise ReadError(message, Source(request.name, head.line))
    return place


def _names_most_columns(record: Record, width: int) -> bool:
    """Whether a record has enough filled cells to be the header. A column of row numbers may lack a name."""
    named = sum(map(bool, record.cells))
    return len(record.cells) >= width and (record.width >= width and (named > 1 or width <= 2) or 2 * named > width + 1)


def _is_title(above: list[Record], head: Record) -> bool:
    """Whether the records above the likely header are a title, and not a header that is too short for its rows."""
    padded = all(sum(map(bool, record.cells)) == 1 < len(record.cells) for record in above)
    comments = all(record.cells[0].startswith("#") for record in above)
    return padded or comments or _has_gap(above[-1], head)


def _header_below_notes(head: Record, below: list[Record], width: int) -> Record | None:
    """A later row that would be the header, if this one is a title or note that happens to have the table's width."""
    for place, (previous, record) in enumerate([] if _heads(head, below) else zip([head, *below], below[:_MAX_NOTES])):
        set_apart = _has_gap(previous, record) or head.cells[0].startswith("# ")
        follows_prose = place == 0 and head.is_prose and not record.is_prose
        if set_apart and record.width == width and (follows_prose or _heads(record, below[place + 1 :])):
            return record
    return None


def _has_gap(first: Record, second: Record) -> bool:
    return second.line > first.end + 1


def _heads(record: Record, below: list[Record]) -> bool:
    """Whether a record is all names, and one of them stands over a column of numbers or dates."""
    columns = (_column(below, i) for i, cell in enumerate(record.cells) if cell)
    has_values = any(column and all(map(looks_like_value, column)) for column in columns)
    return has_values and not any(map(looks_like_value, record.cells))


def _value_among_names(head: Record, below: list[Record]) -> str | None:
    """A number or date in the header, unless it is a year that heads something else."""
    for place, cell in enumerate(head.cells):
        if looks_like_value(cell) and (not _YEAR.fullmatch(cell) or any(map(_YEAR.fullmatch, _column(below, place)))):
            return cell
    return None


def _column(records: list[Record], place: int) -> list[str]:
    return [record.cells[place] for record in records if place < len(record.cells) and record.cells[place]]


def _unclear(first: Record, second: Record, file: str) -> ReadError:
    message = f"it is not clear whether the header is on line {first.line} or line {second.line}"
    advice = f"load the file with `header: {first.line}` or `header: {second.line}`"
    return ReadError(f"{message}; {advice}", Source(file, second.line))
