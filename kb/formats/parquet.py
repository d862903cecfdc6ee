"""The table of a Parquet file, through pyarrow."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from ..columns.cells import Cells
from ..columns.symbols import FIRST_SYMBOL
from ..errors import KBError, ReadError, Source, Warn
from ..limits import MAX_ROWS
from ..memory import fits
from ..terms import Term
from ..values import NULL, column_from_python
from .json_files import decoded
from .sheet import Sheet
from .sources import Request

_BYTES_PER_CELL = 40  # while it is loaded: its value, its code, and its share of the search for repeated rows


def read_sheets(request: Request, warn: Warn) -> list[Sheet]:
    """The file's table. A row's number, from 1, stands for its line."""
    try:
        with parquet.ParquetFile(str(request.path), arrow_extensions_enabled=True) as file:
            _check_size(file.metadata, request.name)
            table = file.read(use_threads=False)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        reason = str(error).strip().split("\n")[0]
        raise ReadError(f"this cannot be read as Parquet: {reason}", Source(request.name)) from None
    lines = range(1, table.num_rows + 1)
    sheet = Sheet(request.relation, table.columns, request.name, lines, table.column_names, to_terms=_terms)
    return [sheet] if table.num_columns else []


def _check_size(metadata: Any, name: str) -> None:
    """A few bytes of Parquet can stand for billions of equal cells."""
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    cells = sum(group.column(i).num_values for group in groups for i in range(group.num_columns))
    if metadata.num_rows > MAX_ROWS or not fits(cells * _BYTES_PER_CELL + sum(each.total_byte_size for each in groups)):
        raise ReadError(f"this file has {cells:,} cells, which is more than the memory holds", Source(name))


def _terms(column: Any) -> Sequence[Term]:
    """An Arrow column as terms. As in SQLite, bytes become hexadecimal text."""
    kind = column.type
    try:
        if len(column) and not column.null_count and pa.types.is_signed_integer(kind):
            values = _numbers(column, f"i{kind.byte_width}").astype(np.int64, copy=False)
            if max(-int(values.min()), int(values.max())) < FIRST_SYMBOL:  # such integers are their own codes
                return Cells(values)
        if isinstance(kind, pa.JsonType):
            return column_from_python([text and decoded(text) for text in column.to_pylist()])
        if pa.types.is_float32(kind) or pa.types.is_float16(kind):  # by way of text, so that 0.1 is 0.1
            column = column.cast(pa.float32()).cast(pa.string()).cast(pa.float64())
        if pa.types.is_timestamp(kind) and kind.unit == "ns":
            return _timestamps(column)
        cells = column.to_pylist(maps_as_pydicts="strict")
    except (pa.ArrowException, ValueError, OverflowError, KeyError) as error:
        raise KBError(f"a value cannot be read: {error}") from None
    if {bytes, timedelta} & set(map(type, cells)):
        cells = [
            cell.hex() if type(cell) is bytes else None if cell is None else cell.total_seconds() for cell in cells
        ]
    return column_from_python(cells)


def _numbers(column: Any, dtype: str) -> Any:
    """The values in a column's buffers. pyarrow's own `to_numpy` would import pandas."""
    size = np.dtype(dtype).itemsize
    parts = [
        np.frombuffer(each.buffers()[1], dtype, len(each), each.offset * size) for each in column.chunks if len(each)
    ]
    return np.concatenate(parts)


def _timestamps(column: Any) -> Sequence[Term]:
    """Python's own timestamps stop at microseconds."""
    with suppress(pa.ArrowInvalid):
        return column_from_python(column.cast(pa.timestamp("us", column.type.tz)).to_pylist())
    return [text.replace(" ", "T") if text else NULL for text in column.cast(pa.string()).to_pylist()]
