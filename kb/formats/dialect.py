"""What separates the cells of a delimited file, and whether they are quoted."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from itertools import islice
from typing import Any, NamedTuple

from ..errors import ReadError, Source
from .layout import SAMPLE_ROWS, Record
from .sources import Request

QUOTED = r'"(?>[^"]++|"")*+"'

_SEPARATORS = ",;\t|"
_FIRST_LINES = re.compile(r"(?>.*+\n?){0,5000}+")  # enough for the sample, though cells hold line ends
_BARE_COMMA = re.compile(r"(?<!\d),(?! )|,(?![ \d])")  # neither a decimal comma nor one of prose
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?(?=\n)')  # a first line that Excel understands


def _own_csv_module() -> Any:
    """A second instance of the module behind `csv`, whose limit on a cell's length can be lifted for kbshell alone."""
    spec = find_spec("_csv")
    assert spec and spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    module.field_size_limit(2**31 - 1)
    return module


_CSV = _own_csv_module()


class Dialect(NamedTuple):
    separator: str
    quoted: bool = True
    is_plain: bool = False  # a program wrote it, so spaces count and no cell is left out

    def rows(self, text: str, start: Source) -> Iterator[tuple[int, int, list[str]]]:
        """The first and last line of each row, and its cells."""
        reader = _CSV.reader(
            io.StringIO(text),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=not self.is_plain,
            strict=True,
        )
        line, above = start.line, start.line - 1
        try:
            for cells in reader:
                yield line, (end := above + reader.line_num), cells
                line = end + 1
        except _CSV.Error:
            advice = 'write a quote inside a cell as `""`, or load the file with `quotes: false` if quotes are text'
            message = f"a quoted cell in this row does not end properly; {advice}"
            raise ReadError(message, Source(start.file, line)) from None

    def sample(self, text: str) -> list[Record]:
        """The first rows that are not empty."""
        start = next(_FIRST_LINES.finditer(text))[0]
        records = []
        with suppress(ReadError):  # it is reported when the whole file is read
            rows = (row for row in self.rows(start, Source("", 1)) if "".join(row[2]).strip())
            for line, end, cells in islice(rows, SAMPLE_ROWS):
                records.append(Record(line, end, [cell.strip() for cell in cells]))
        return records


def find_dialect(text: str, request: Request) -> tuple[str, Dialect]:
    """The text, without any `sep=` line or spaces after closing quotes, and the dialect to read it in."""
    separator, quotes, is_plain = request.option("separator"), request.option("quotes"), request.suffix == ".facts"
    if not is_plain and (declared := _DECLARED_SEPARATOR.match(text)):
        separator, text = declared[1], text[declared.end() :]
    misnamed = request.suffix == ".tsv" and "\t" not in text and re.match(r"\s*+.*[,;]", text)
    if separator is None and (request.suffix == ".csv" or misnamed):
        separator = _find_separator(text, quotes != "false", request.name)
    separator = "\t" if separator is None or separator == "tab" else separator
    if '"' not in text or quotes == "false" or (quotes is None and is_plain):
        return text, Dialect(separator, False, is_plain)
    if quotes is None and separator == "\t" and not _has_quoted_cells(text, request.name):
        return text, Dialect(separator, False)
    if '" ' in text and separator != " ":
        inside = f"[^{re.escape(separator)}\n]"
        text = re.sub(rf"((?<!{inside}) *+{QUOTED})(?: ++(?!{inside}))?", r"\1", text)
    return text, Dialect(separator, True, is_plain)


def _find_separator(text: str, quoted: bool, file: str) -> str:
    """The separator that splits the most rows. Commas yield to another if they may all be decimal commas or prose."""
    start = next(_FIRST_LINES.finditer(text))[0]
    scores = {each: _rows_split(Dialect(each, quoted).sample(start)) for each in _SEPARATORS if each in start}
    best = [separator for separator, score in scores.items() if 0 < score == max(scores.values())]
    if len(best) > 1 and "," in best and not _BARE_COMMA.search(re.sub(QUOTED, "x", start)):
        best.remove(",")
    if len(best) > 1:
        choices = " or ".join("`separator: tab`" if each == "\t" else f'`separator: "{each}"`' for each in best)
        raise ReadError(f"it is not clear what separates the cells; load the file with {choices}", Source(file, 1))
    return best[0] if best else ","


def _rows_split(records: list[Record]) -> int:
    """How many rows have several cells, not counting a title that is set apart above them.

    The result is 0 if the table seems to have only one column.
    """
    if len(records) > 2 and records[1].line > records[0].end + 1 and records[2].line == records[1].end + 1:
        records = records[1:]
    are_split = [len(record.cells) > 1 for record in records]
    count = sum(are_split)
    if not count or count == 1 < len(records):
        return 0
    return count if are_split[0] or 2 * count > len(records) - are_split.index(True) else 0


def _has_quoted_cells(text: str, file: str) -> bool:
    """Whether the quotes of tab-separated text enclose cells. Many programs write them as ordinary characters."""
    cell = rf'(?: *+{QUOTED} *+|(?! *")[^\t\n]*+)'
    if not re.fullmatch(rf"{cell}(?>[\t\n]{cell})*+", text):
        return False
    if not text.startswith('"'):  # a quoted heading shows that quotes are meant
        for found in re.finditer(rf"(?<![^\t\n]) *+{QUOTED}", text):
            if "\n" in found[0] and ("\t" in found[0] or "\t" not in text):
                advice = "load the file with `quotes: true` if it is, or `quotes: false` if the quotes are text"
                message = f"it is not clear whether this is one quoted cell of several lines; {advice}"
                raise ReadError(message, Source(file, text.count("\n", 0, found.start()) + 1))
    return True
