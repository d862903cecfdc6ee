"""The table of file formats, in and out, and of the options that say how to read one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from ..terms import Term
from .export import Columns, delimited_text, json_lines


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
    write_rows: Callable[[Sequence[str], Columns], str] | None = None  # from a header and its columns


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
    "decimal": LoadOption('the decimal mark: "." or ","', '`"."` or `","`', lambda value: value in (".", ",")),
    "missing": LoadOption(
        'the cells that stand for no value, such as "NA" or "NA, -"',
        'the marks for no value in quotes, such as `"NA"` or `"NA, -"`',
        lambda value: type(value) is str,
    ),
    "table": LoadOption("the one table or view to take from a database"),
    "utility": LoadOption("read a grid of actions by states as this model's utilities"),
    "attribute": LoadOption("the attribute that such a grid scores"),
    "model": LoadOption("the decision model that a belief network belongs to; by default it is named after the file"),
    "state": LoadOption("the network's variable whose values are the states", "a name, in quotes if it has a capital"),
}

_DELIMITED_OPTIONS = ("name", "repeats", "utility", "attribute", "separator", "decimal", "header", "footer", "missing")
_DELIMITED = FileFormat("table", "delimited", _DELIMITED_OPTIONS)
_JSON_LINES = FileFormat("table", "jsonl", ("name", "repeats"))
_SQLITE = FileFormat("database", "sqlite", ("name", "repeats", "table"))

FORMATS = {
    ".txt": FileFormat(output="report"),
    ".json": FileFormat(output="report", advice="write one object to a line, in a `.jsonl` file"),
    **dict.fromkeys((".html", ".dot"), FileFormat(output="report")),
    ".csv": _DELIMITED._replace(output="own", write_rows=partial(delimited_text, separator=",")),
    ".tsv": _DELIMITED._replace(output="own", write_rows=partial(delimited_text, separator="\t")),
    ".facts": _DELIMITED,
    ".jsonl": _JSON_LINES._replace(output="own", write_rows=json_lines),
    ".ndjson": _JSON_LINES,
    **dict.fromkeys((".sqlite", ".sqlite3", ".db"), _SQLITE),
    ".kb": FileFormat("program", output="own"),
    ".pl": FileFormat("program"),
    ".pddl": FileFormat("pddl"),
    ".bif": FileFormat("table", "bif", ("model", "state")),
    ".plan": FileFormat(output="own"),
    **dict.fromkeys((".png", ".svg", ".pdf"), FileFormat(output="plot")),
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), FileFormat(advice="save the sheet as CSV")),
    **dict.fromkeys((".gz", ".zip", ".bz2", ".xz", ".zst"), FileFormat(advice="unpack it first")),
    ".parquet": FileFormat(advice="read it into a data frame, and pass that to `add_rows`"),
}


def format_of(suffix: str) -> FileFormat:
    """The format that a file name's extension stands for, in any case."""
    return FORMATS.get(suffix.lower(), FileFormat())


def rows_text(header: Sequence[str], columns: Columns, suffix: str) -> str | None:
    """A table as the text of a file with this extension, or None if that format does not hold rows."""
    write_rows = format_of(suffix).write_rows
    return write_rows(header, columns) if write_rows else None
