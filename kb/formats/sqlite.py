"""The tables of an SQLite database, which is opened for reading only."""

import sqlite3
from contextlib import closing
from pathlib import Path

from ..errors import KBError, ReadError, Source, did_you_mean
from ..values import column_from_python
from .sheet import Sheet, relation_name

_LISTING = (
    r"select name, type from sqlite_master where type in ('table', 'view') and name not like 'sqlite\_%' escape '\'"
)


def read_sqlite(path: Path, file: str, table: str | None) -> list[Sheet]:
    """Every table, or the one table or view that is named. Values keep the types that they are stored with."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            database.execute("pragma trusted_schema = off")
            database.execute("begin")  # so that all the tables are of one moment
            kinds = dict(database.execute(_LISTING).fetchall())
            if table is not None and table not in kinds:
                raise ReadError(f"there is no table `{table}`{did_you_mean(table, kinds)}", Source(file))
            names = [table] if table else [name for name, kind in kinds.items() if kind == "table"]
            return [_read_table(database, name, file) for name in names]
    except sqlite3.Error as error:
        raise ReadError(f"this cannot be read as an SQLite database: {error}", Source(file)) from None


def _read_table(database: sqlite3.Connection, table: str, file: str) -> Sheet:
    cursor = database.execute('select * from "{}"'.format(table.replace('"', '""')))
    header = [description[0] for description in cursor.description]
    cells: list[object] = []
    for row in cursor:
        cells += row
    if bytes in set(map(type, cells)):
        cells = [cell.hex() if type(cell) is bytes else cell for cell in cells]
    try:
        columns = [column_from_python(cells[i :: len(header)]) for i in range(len(header))]
    except KBError as error:
        raise ReadError(f"in the table `{table}`, {error.message}", Source(file)) from None
    return Sheet(relation_name(table), header, columns, file)
