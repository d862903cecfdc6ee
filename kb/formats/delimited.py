"""CSV, TSV and `.facts` files, as programs write them and as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import ReadError, Source
from .files import read_text
from .sources import Request
from .texts import TextTable, is_number, looks_like_value, unguarded

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 100
_LONG_TEXT = 500_000  # from here, splitting with numpy repays importing it
_FIRST_LINES = re.compile(r"(?>.*+\n?){0,5000}+")  # enough for those rows, though cells hold line ends
_MAX_SPLIT_WIDTH = 1000  # numpy has a cost for each column
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?\n')  # a first line that Excel understands
_TOTAL = re.compile(r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_QUOTED = re.compile(r'"((?>[^"]++|"")*+)"')


class Record(NamedTuple):
    """One of the first rows, from which the layout is worked out."""

    line: int
    end: int  # its last line
    cells: list[str]
    is_prose: bool  # it has a comma and then a space, as a title may

    @property
    def width(self) -> int:
        """As far as its last cell that is not empty."""
        return max((i + 1 for i, cell in enumerate(self.cells) if cell), default=0)


class Dialect(NamedTuple):
    separator: str
    quoted: bool = True

    def reader(self, text: str) -> "csv._reader":  # type: ignore[name-defined]
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        quoting: Any = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return csv.reader(
            io.StringIO(text), delimiter=self.separator, quoting=quoting, skipinitialspace=True, strict=True
        )

    def sample(self, text: str) -> list[Record]:
        start = _FIRST_LINES.match(text)
        assert start
        return list(islice(self._records(start[0]), _SAMPLE_ROWS))

    def _records(self, text: str) -> Iterator[Record]:
        reader, lines, line = self.reader(text), text.split("\n"), 1
        try:
            for cells in reader:
                yield Record(line, reader.line_num, [cell.strip() for cell in cells], ", " in lines[line - 1])
                line = reader.line_num + 1
        except csv.Error:
            return  # it is reported when the whole file is read


def read_delimited(request: Request) -> TextTable:
    """The header and the columns, still as text."""
    file, options = request.name, request.options
    text, dialect = _find_dialect(read_text(request.path, file), file, options.get("separator"))
    text = _without_footer(text, int(str(options.get("footer", 0))), dialect.separator)
    records = dialect.sample(text)
    head = _find_header(records, options.get("header", "false" if _suffix(file) == ".facts" else None), request)
    if head is None:
        lines, columns = _read_columns(text, dialect, _table_width(records), Source(file, 1))
        return TextTable(file, None, columns, lines, dialect.separator)
    width = min(max(head.width, _table_width(records[records.index(head) :])), len(head.cells))
    body = "".join(text.split("\n", head.end)[head.end :])
    lines, columns = _read_columns(body, dialect, width, Source(file, head.end + 1))
    used = [i for i in range(width) if head.cells[i] or any(cell != "" for cell in columns[i])]  # not a margin
    table = TextTable(
        file, [unguarded(head.cells[i]) for i in used], [columns[i] for i in used], lines, dialect.separator
    )
    if "footer" not in options:
        _check_for_totals(table)
    return table


def _suffix(file: str) -> str:
    return Path(file).suffix.lower()


# Separators and quotes


def _find_dialect(text: str, file: str, given: object) -> tuple[str, Dialect]:
    """With the text as that dialect is to read it."""
    if declared := _DECLARED_SEPARATOR.match(text):
        given, text = declared[1], text[declared.end() - 1 :]
    misnamed = _suffix(file) == ".tsv" and "\t" not in text and re.match(r"\s*+.*[,;]", text)
    if given is None and (_suffix(file) == ".csv" or misnamed):
        given = _find_separator(text, file)
    dialect = Dialect("\t" if given in (None, "tab") else str(given), quoted=_suffix(file) != ".facts")
    return _settle_quotes(text, dialect) if dialect.quoted and '"' in text else (text, dialect)


def _find_separator(text: str, file: str) -> str:
    """The one that gives the most rows the same number of cells."""
    scores = {separator: _regularity(Dialect(separator).sample(text)) for separator in _SEPARATORS if separator in text}
    best = [separator for separator, score in scores.items() if score == max(scores.values()) and score[0]]
    if len(best) > 1:
        choices = " or ".join("`separator: tab`" if each == "\t" else f'`separator: "{each}"`' for each in best)
        raise ReadError(f"it is not clear what separates the cells; load the file with {choices}", Source(file, 1))
    return best[0] if best else ","


def _regularity(records: list[Record]) -> tuple[int, int]:
    """How many rows agree on having several cells, and how many cells that is; zeros if most rows have one."""
    lengths = [len(record.cells) for record in records if record.width]
    split = [length for length in lengths if length > 1]
    if not split or 2 * len(split) <= len(lengths) - lengths.index(split[0]) or (len(split) == 1 < len(lengths)):
        return 0, 0
    return max((count, length) for length, count in Counter(split).items())


def _settle_quotes(text: str, dialect: Dialect) -> tuple[str, Dialect]:
    """Drop spaces after closing quotes. Between tabs, quotes that do not enclose whole cells are ordinary text."""
    separator = re.escape(dialect.separator)
    if '" ' in text and dialect.separator != " ":
        text = re.sub(rf'((?<![^{separator}\n]) *+"(?>[^"]++|"")*+") *+', r"\1", text)
    cell = r'(?:"(?>[^"]++|"")*+"|(?!")[^\t\n]*+)'
    if dialect.separator == "\t" and not re.fullmatch(rf"{cell}(?>[\t\n]{cell})*+", text):
        return text, dialect._replace(quoted=False)
    return text, dialect


# The header


def _table_width(records: list[Record]) -> int:
    """The last column in use among the rows of the commonest length."""
    filled = [record for record in records if record.width]
    lengths = Counter(len(record.cells) for record in filled)
    usual = max(lengths, key=lambda length: (lengths[length], length), default=0)
    return max((record.width for record in filled if len(record.cells) == usual), default=0)


def _find_header(records: list[Record], option: object, request: Request) -> Record | None:
    file, is_grid = request.name, "utility" in request.options
    filled = [record for record in records if record.width]
    if option == "false":
        return None
    if not filled:
        raise ReadError("this file is empty; a table needs at least its header", Source(file))
    if option is not None:
        for record in filled:
            if option in ("true", record.line):
                return record
        raise ReadError(f"`header: {option}` is none of the first {_SAMPLE_ROWS} rows, or is empty", Source(file))
    width = _table_width(filled)
    place = next((i for i, record in enumerate(filled) if _may_be_header(record, width)), 0)
    head, below = filled[place], filled[place + 1 :]
    blank = {record.line for record in records if not record.width}
    if place and not _is_under_title(head, filled[:place], below, blank):
        raise _unclear_header(filled[0], head, file)
    if not is_grid and (rival := _header_below_notes(head, below, blank, width)):
        raise _unclear_header(head, rival, file)
    if not is_grid and (value := _value_among_names(head, below)):
        advice = "load the file with `header: false` if it has no header, or else `header: true`"
        raise ReadError(
            f"the first row should name the columns, but `{value}` looks like data; {advice}", Source(file, head.line)
        )
    return head


def _may_be_header(record: Record, width: int) -> bool:
    """It names most columns. A row index above its column may go without a name."""
    named = sum(map(bool, record.cells))
    return len(record.cells) >= width and (record.width >= width and (named > 1 or width <= 2) or 2 * named > width + 1)


def _is_under_title(head: Record, above: list[Record], below: list[Record], blank: set[int]) -> bool:
    """Whether the rows above are surely a title, and not a header that is too short for its rows."""
    padded = all(sum(map(bool, record.cells)) == 1 < len(record.cells) for record in above)
    comments = all(record.cells[0].startswith("#") for record in above)
    gap = head.line - 1 in blank
    return padded or comments or gap or _heads(head, below)


def _header_below_notes(head: Record, below: list[Record], blank: set[int], width: int) -> Record | None:
    """A later row that would be the header, if this one is a title or note that happens to have the table's width."""
    for place, record in enumerate([] if _heads(head, below) else below[:5]):
        set_apart = record.line - 1 in blank or head.cells[0].startswith("# ")
        follows_prose = place == 0 and head.is_prose and not record.is_prose
        if set_apart and record.width == width and (follows_prose or _heads(record, below[place + 1 :])):
            return record
    return None


def _heads(record: Record, below: list[Record]) -> bool:
    """Whether it is all names, and one of them stands over a column of numbers or dates."""
    columns = [_column(below, i) for i, cell in enumerate(record.cells) if cell]
    return not any(map(looks_like_value, record.cells)) and any(
        column and all(map(looks_like_value, column)) for column in columns
    )


def _column(records: list[Record], place: int) -> list[str]:
    return [record.cells[place] for record in records if place < len(record.cells) and record.cells[place]]


def _value_among_names(head: Record, below: list[Record]) -> str | None:
    """A number or date in the header, unless it is a year that heads something else."""
    is_year = re.compile(r"(?:19|20)\d\d").fullmatch
    for place, cell in enumerate(head.cells):
        if looks_like_value(cell) and not (is_year(cell) and not any(map(is_year, _column(below, place)))):
            return cell
    return None


def _unclear_header(first: Record, second: Record, file: str) -> ReadError:
    message = f"it is not clear whether the header is on line {first.line} or line {second.line}"
    advice = f"load the file with `header: {first.line}` or `header: {second.line}`"
    return ReadError(f"{message}; {advice}", Source(file, second.line))


# The footer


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


# The rows


def _read_columns(body: str, dialect: Dialect, width: int, start: Source) -> tuple[Sequence[int], list[Any]]:
    """The line of each row that is not empty, and the columns."""
    if len(body) > _LONG_TEXT and 0 < width <= _MAX_SPLIT_WIDTH:
        from .regular import split_rows

        first = len(body) - len(body.lstrip("\n"))
        last = body.find("\n", len(body.rstrip(f"{dialect.separator} \n")))
        if columns := split_rows(body[first : last if last >= 0 else None] + "\n", *dialect, width):
            return range(start.line + first, start.line + first + len(columns[0])), columns
    lines, cells = _read_rows(body, dialect, width, start)
    return lines, [_trimmed(cells[i::width], body, dialect) for i in range(width)]


def _read_rows(body: str, dialect: Dialect, width: int, start: Source) -> tuple[list[int], list[str]]:
    """The line of each row, and all their cells in one list."""
    reader, line = dialect.reader(body), start.line
    lines: list[int] = []
    cells: list[str] = []
    try:
        for row in reader:
            if len(row) != width or not row or not row[0].strip():
                row = _fitted(row, width, Source(start.file, line))
            if row:
                cells += row
                lines.append(line)
            line = start.line + reader.line_num
    except csv.Error:
        advice = 'close it at the end of the cell, and write a quote inside it as `""`'
        raise ReadError(
            f"a quoted cell in this row does not end properly; {advice}", Source(start.file, line)
        ) from None
    return lines, cells


def _fitted(row: list[str], width: int, source: Source) -> list[str]:
    """Nothing for an empty row; else the row without the empty cells beyond the table."""
    if not "".join(row).strip():
        return []
    if len(row) < width or "".join(row[width:]).strip():
        advice = (
            "quote a cell that holds the separator"
            if len(row) > width
            else "fill it out, or leave out notes at the end with `footer: N`"
        )
        cells = f"{len(row)} cell{'s' * (len(row) > 1)}"
        raise ReadError(f"this row has {cells}, but the table has {width}; {advice}", source)
    return row[:width]


def _trimmed(column: list[str], text: str, dialect: Dialect) -> list[str]:
    """The cells without the spaces around them, except for spaces within quotes."""
    trimmed = list(map(str.strip, column))
    if trimmed == column or not dialect.quoted:
        return trimmed
    quoted = {cell.replace('""', '"') for cell in _QUOTED.findall(text) if cell != cell.strip()}
    return [cell if cell in quoted else bare for cell, bare in zip(column, trimmed)]
