"""What separates the cells of a delimited file, and whether they are quoted."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from itertools import islice
from typing import Any, NamedTuple

from ..errors import ReadError, Source
from .sources import Request

SAMPLE_ROWS = 100  # the first rows, from which the separator and the header are worked out
QUOTED = r'"(?>[^"]++|"")*+"'

_SEPARATORS = ",;\t|"
_FIRST_LINES = re.compile(r"(?>.*+\n?){0,5000}+")  # enough for the sample, though cells hold line ends
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?(?=\n)')  # a first line that Excel understands


def _own_csv_module() -> Any:
    """A second instance of the module behind `csv`, whose limit on a cell's length can be lifted for kbshell alone."""
    spec = find_spec("_csv")
    assert spec and spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    module.field_size_limit(2**31 - 1)
    return module


_CSV = _own_csv_module()


class Record(NamedTuple):
    """One of the first rows, from which the layout is worked out."""

    line: int
    end: int  # its last line
    cells: list[str]
    is_prose: bool  # it has a comma and then a space, as a title may

    @property
    def width(self) -> int:
        """How many cells it has, up to the last that is not empty."""
        return max((i + 1 for i, cell in enumerate(self.cells) if cell), default=0)


class Dialect(NamedTuple):
    separator: str
    quoted: bool = True

    def rows(self, text: str, start: Source) -> Iterator[tuple[int, int, list[str]]]:
        """The first and last line of each row, and its cells."""
        reader = _CSV.reader(
            io.StringIO(text),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        line, above = start.line, start.line - 1
        try:
            for cells in reader:
                yield line, (end := above + reader.line_num), cells
                line = end + 1
        except _CSV.Error:
            advice = 'close it at the end of the cell, and write a quote inside it as `""`'
            message = f"a quoted cell in this row does not end properly; {advice}"
            raise ReadError(message, Source(start.file, line)) from None

    def sample(self, text: str) -> list[Record]:
        """The first rows that are not empty."""
        start = next(_FIRST_LINES.finditer(text))[0]
        lines, records = start.split("\n"), []
        with suppress(ReadError):  # it is reported when the whole file is read
            rows = (row for row in self.rows(start, Source("", 1)) if "".join(row[2]).strip())
            for line, end, cells in islice(rows, SAMPLE_ROWS):
                records.append(Record(line, end, [cell.strip() for cell in cells], ", " in lines[line - 1]))
        return records


def find_dialect(text: str, request: Request) -> tuple[str, Dialect]:
    """The text, without any `sep=` line or spaces after closing quotes, and the dialect to read it in."""
    separator = request.options.get("separator")
    if declared := _DECLARED_SEPARATOR.match(text):
        separator, text = declared[1], text[declared.end() :]
    misnamed = request.suffix == ".tsv" and "\t" not in text and re.match(r"\s*+.*[,;]", text)
    if separator is None and (request.suffix == ".csv" or misnamed):
        separator = _find_separator(text, request.name)
    dialect = Dialect("\t" if separator in (None, "tab") else str(separator), quoted=request.suffix != ".facts")
    return _settle_quotes(text, dialect) if dialect.quoted and '"' in text else (text, dialect)


def _find_separator(text: str, file: str) -> str:
    """The separator that gives the most rows the same number of cells."""
    scores = {separator: _regularity(Dialect(separator).sample(text)) for separator in _SEPARATORS if separator in text}
    best = [separator for separator, score in scores.items() if score == max(scores.values()) and score[0]]
    if len(best) > 1:
        choices = " or ".join("`separator: tab`" if each == "\t" else f'`separator: "{each}"`' for each in best)
        raise ReadError(f"it is not clear what separates the cells; load the file with {choices}", Source(file, 1))
    return best[0] if best else ","


def _regularity(records: list[Record]) -> tuple[int, int]:
    """How many rows agree on having several cells, and how many cells that is; zeros if most rows have one."""
    lengths = [len(record.cells) for record in records]
    split = [length for length in lengths if length > 1]
    if not split or 2 * len(split) <= len(lengths) - lengths.index(split[0]) or (len(split) == 1 < len(lengths)):
        return 0, 0
    return max((count, length) for length, count in Counter(split).items())


def _settle_quotes(text: str, dialect: Dialect) -> tuple[str, Dialect]:
    """Drop spaces after closing quotes. Between tabs, quotes that do not enclose whole cells are ordinary text."""
    if '" ' in text and dialect.separator != " ":
        text = re.sub(rf"((?<![^{re.escape(dialect.separator)}\n]) *+{QUOTED}) *+", r"\1", text)
    cell = rf'(?:{QUOTED}|(?!")[^\t\n]*+)'
    if dialect.separator == "\t" and not re.fullmatch(rf"{cell}(?>[\t\n]{cell})*+", text):
        return text, dialect._replace(quoted=False)
    return text, dialect
