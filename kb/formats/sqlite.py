"""The tables of an SQLite database, which is opened for reading only."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import chain

from ..errors import KBError, ReadError, Source, Warn, did_you_mean
from ..store import COLUMN_ROWS
from ..terms import Term
from ..values import column_from_python
from .sheet import Sheet, relation_name
from .sources import Request

_SAMPLE = 100  # rows that are looked at for decimals, before a long table is read by columns

# A virtual table, such as a full-text index, has no page of its own. Like a view, it is read only when it is named.
_LISTING = r"""select name, rootpage > 0 from sqlite_master
    where type in ('table', 'view') and name not like 'sqlite\_%' escape '\'"""


def read_sheets(request: Request, warn: Warn) -> list[Sheet]:
    """Every table, or the one table or view that is named. Values keep the types that they are stored with."""
    file, table = request.name, request.option("table")
    try:
        with closing(sqlite3.connect(f"{request.path.as_uri()}?mode=ro", uri=True)) as database:
            database.execute("begin")  # so that all the tables are of one moment
            is_stored = dict(database.execute(_LISTING).fetchall())
            if table is not None and table not in is_stored:
                raise ReadError(f"there is no table `{table}`{did_you_mean(table, is_stored)}", Source(file))
            names = [table] if table else [name for name in is_stored if is_stored[name]]
            return [_read_table(database, name, is_stored[name], file) for name in names]
    except (sqlite3.Error, UnicodeError) as error:
        raise ReadError(f"this cannot be read as an SQLite database: {error}", Source(file)) from None


def _read_table(database: sqlite3.Connection, table: str, is_stored: bool, file: str) -> Sheet:
    try:
        cursor = database.execute(f"select * from {_quoted(table)}")
        header = [description[0] for description in cursor.description]
        columns = (is_stored and _by_columns(database, _quoted(table), header)) or _by_rows(cursor, len(header))
    except (KBError, sqlite3.OperationalError) as error:
        raise ReadError(f"the table `{table}` cannot be read: {error}", Source(file)) from None
    return Sheet(relation_name(table), columns, file, header=header)


def _by_rows(cursor: sqlite3.Cursor, width: int) -> list[Sequence[Term]]:
    cells = list(chain.from_iterable(cursor))
    if bytes in set(map(type, cells)):
        cells = [cell.hex() if type(cell) is bytes else cell for cell in cells]
    return [column_from_python(cells[i::width]) for i in range(width)]


def _by_columns(database: sqlite3.Connection, table: str, header: list[str]) -> Sequence[Sequence[Term]] | None:
    """The columns of a long table by way of SQLite's JSON, which is three times as fast as fetching rows.

    None if the table is short, or has decimals or blobs, which JSON would alter.
    """
    sample = database.execute(f"select * from {table} limit {_SAMPLE} offset {COLUMN_ROWS}").fetchall()
    if not sample or float in map(type, chain.from_iterable(sample)):
        return None
    from .bulk import split_array

    names = list(map(_quoted, header))
    any_blob = " or ".join(f"{name} >= x''" for name in names)  # blobs sort after all other values
    arrays = ", ".join(f"json_group_array({name})" for name in names)
    with suppress(sqlite3.Error):
        has_blobs, *texts = database.execute(f"select max({any_blob}), {arrays} from {table}").fetchone()
        if not has_blobs and len(columns := list(filter(None, map(split_array, texts)))) == len(header):
            return columns
    return None


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
