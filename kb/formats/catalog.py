"""The table of file formats, in and out, and of the options that say how to read one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from ..terms import Term
from .export import Columns, delimited_text, json_lines, parquet_bytes, workbook_bytes


class LoadOption(NamedTuple):
    help: str
    wanted: str = "a name"  # what its value must be, in the words of an error
    fits: Callable[[Term], bool] = lambda value: type(value) is str and value != ""


class FileFormat(NamedTuple):
    """What loading does with a file of this format, and what `to:` writes to one."""

    holds: Literal["program", "pddl", "table", "database", None] = None  # None is read as a program, if at all
    reader: str = ""  # the module of this package whose `read_sheets(request, warn)` reads it, imported on first use
    options: tuple[str, ...] = ()
    advice: str = ""  # what to do instead, if it cannot be loaded
    # Every result has a `report`, some have a `plot`, and `own` is left to each result's `own_format`.
    output: Literal["report", "plot", "own", None] = None
    write_rows: Callable[[Sequence[str], Columns], str | bytes] | None = None  # from a header and its columns
    extra: str = "all"  # of this package, which installs the libraries that the reader imports


def _is_encoding(name: Term) -> bool:
    try:
        "".encode(name if type(name) is str else "")
    except (LookupError, ValueError):
        return False
    return True


LOAD_OPTIONS = {
    "name": LoadOption("the relation that a table becomes; by default it is named after the file"),
    "repeats": LoadOption(
        "what identical rows are: `merge` makes them one fact, and `number` puts the row's number first",
        "`merge` or `number`",
        lambda value: value in ("merge", "number"),
    ),
    "header": LoadOption(
        "`false` if the first row is data, `true` if it is the header, or the header's line",
        "`true`, `false`, or the number of the header's line",
        lambda value: value in ("true", "false") or (type(value) is int and value > 0),
    ),
    "footer": LoadOption(
        "how many lines at the end are totals or notes, and not rows",
        "the number of lines to leave out at the end",
        lambda value: type(value) is int and value >= 0,
    ),
    "separator": LoadOption(
        'what stands between cells, such as ";" or `tab`',
        'one character in quotes, such as `";"`, or `tab`',
        lambda value: value == "tab" or (type(value) is str and len(value) == 1 and value not in '"\n\r\0'),
    ),
    "quotes": LoadOption(
        "`false` if quotes are ordinary text, `true` if they enclose cells",
        "`true` or `false`",
        lambda value: value in ("true", "false"),
    ),
    "encoding": LoadOption(
        'the encoding of a file that is not UTF-8, such as `cp1252` or "utf-16"',
        'the name of an encoding, such as `cp1252` or `"utf-16"`',
        _is_encoding,
    ),
    "dates": LoadOption(
        "what a date such as 01/02/2021 is: `day_first` or `month_first`",
        "`day_first` or `month_first`",
        lambda value: value in ("day_first", "month_first"),
    ),
    "decimal": LoadOption('the decimal mark: "." or ","', '`"."` or `","`', lambda value: value in (".", ",")),
    "missing": LoadOption(
        'the cells that stand for no value, such as "NA" or "NA, -"',
        'the marks for no value in quotes, such as `"NA"` or `"NA, -"`',
        lambda value: type(value) is str,
    ),
    "table": LoadOption("the one table or view to take from a database"),
    "sheet": LoadOption(
        "the one sheet to take from a workbook", "a sheet's name in quotes", lambda value: type(value) in (str, int)
    ),
    "utility": LoadOption("read a grid of actions by states as this model's utilities"),
    "attribute": LoadOption("the attribute that such a grid scores"),
    "model": LoadOption("the decision model that a belief network belongs to; by default it is named after the file"),
    "state": LoadOption("the network's variable whose values are the states", "a name, in quotes if it has a capital"),
}

_ANY_TABLE = ("name", "repeats", "dates")
_LAID_OUT = (*_ANY_TABLE, "utility", "attribute", "decimal", "header", "footer", "missing")
_DELIMITED = FileFormat("table", "delimited", (*_LAID_OUT, "separator", "quotes", "encoding"))
_WORKBOOK = FileFormat("table", "workbook", (*_LAID_OUT, "sheet"))
_JSON = FileFormat("table", "json_files", (*_ANY_TABLE, "encoding"))
_SQLITE = FileFormat("database", "sqlite", (*_ANY_TABLE, "table"))

FORMATS = {
    ".txt": FileFormat(output="report"),
    ".json": _JSON._replace(output="report"),
    **dict.fromkeys((".html", ".dot"), FileFormat(output="report")),
    ".csv": _DELIMITED._replace(output="own", write_rows=partial(delimited_text, separator=",")),
    ".tsv": _DELIMITED._replace(output="own", write_rows=partial(delimited_text, separator="\t")),
    ".facts": _DELIMITED,
    ".jsonl": _JSON._replace(output="own", write_rows=json_lines),
    ".ndjson": _JSON,
    **dict.fromkeys((".yaml", ".yml"), _JSON._replace(reader="yaml_files")),
    ".xlsx": _WORKBOOK._replace(output="own", write_rows=workbook_bytes),
    **dict.fromkeys((".xlsm", ".ods"), _WORKBOOK),
    ".parquet": FileFormat("table", "parquet", _ANY_TABLE, output="own", write_rows=parquet_bytes, extra="parquet"),
    **dict.fromkeys((".sqlite", ".sqlite3", ".db"), _SQLITE),
    ".kb": FileFormat("program", output="own"),
    ".pl": FileFormat("program"),
    ".pddl": FileFormat("pddl"),
    ".bif": FileFormat("table", "bif", ("model", "state", "encoding")),
    ".plan": FileFormat(output="own"),
    **dict.fromkeys((".png", ".svg", ".pdf"), FileFormat(output="plot")),
    **dict.fromkeys((".xls", ".xlsb", ".numbers"), FileFormat(advice="save it as `.xlsx` or as CSV")),
    **dict.fromkeys((".gz", ".zip", ".bz2", ".xz", ".zst"), FileFormat(advice="unpack it first")),
}


def format_of(suffix: str) -> FileFormat:
    """The format that a file name's extension stands for, in any case."""
    return FORMATS.get(suffix.lower(), FileFormat())


def rows_text(header: Sequence[str], columns: Columns, suffix: str) -> str | bytes | None:
    """A table as the contents of a file with this extension, or None if that format does not hold rows."""
    write_rows = format_of(suffix).write_rows
    return write_rows(header, columns) if write_rows else None
