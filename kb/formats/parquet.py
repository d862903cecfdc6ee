"""The table of a Parquet file, through pyarrow."""

from typing import Any

import pyarrow as pa
from pyarrow import parquet

from ..errors import ReadError, Source, Warn
from ..limits import MAX_ROWS
from ..memory import fits
from .arrow_columns import column_terms
from .sheet import Sheet
from .sources import Request

_BYTES_PER_CELL = 40  # while it is loaded: its value, its code, and its share of the search for repeated rows
_FEW_BYTES = 3  # for each row; a column of text that takes fewer must repeat its values
_TIGHT_PACKING = 50  # and so must one that is compressed by more than this factor


def read_sheets(request: Request, warn: Warn) -> list[Sheet]:
    """The file's table. A row's number, from 1, stands for its line."""
    try:
        metadata = _metadata(str(request.path))
        _check_size(metadata, request.name)
        options = {"read_dictionary": _with_few_texts(metadata), "arrow_extensions_enabled": True, "pre_buffer": False}
        with parquet.ParquetFile(str(request.path), metadata=metadata, **options) as file:
            table = _with_range_index(file.read(use_threads=False))
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        reason = str(error).strip().split("\n")[0]
        raise ReadError(f"this cannot be read as Parquet: {reason}", Source(request.name)) from None
    lines = range(1, table.num_rows + 1)
    sheet = Sheet(request.relation, table.columns, request.name, lines, table.column_names, to_terms=column_terms)
    return [sheet] if table.num_columns else []


def _metadata(path: str) -> Any:
    """The file's metadata, once it is safe to look into.

    pyarrow ends the process if Python asks about a damaged column chunk. When it prepares to read, it goes through
    every chunk itself, and raises an error for such a one.
    """
    with parquet.ParquetFile(path, pre_buffer=True) as file:
        next(file.iter_batches(1, use_threads=False), None)
        return file.metadata


def _with_range_index(table: Any) -> Any:
    """pandas stores a named index as the last column; but if it is evenly spaced, such as years, only as a note."""
    for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] is not None and str(index["name"]) not in table.column_names:
            values = range(index["start"], index["stop"], index["step"])
            if len(values) == table.num_rows:  # or else another program has taken rows out, and kept the note
                table = table.append_column(str(index["name"]), pa.array(values, pa.int64()))
    return table


def _check_size(metadata: Any, name: str) -> None:
    """A few bytes of Parquet can stand for billions of equal cells."""
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    cells = sum(group.column(i).num_values for group in groups for i in range(group.num_columns))
    if metadata.num_rows > MAX_ROWS or not fits(cells * _BYTES_PER_CELL + sum(each.total_byte_size for each in groups)):
        raise ReadError(f"this file has {cells:,} cells, which is more than the memory holds", Source(name))


def _with_few_texts(metadata: Any) -> list[str]:
    """The columns of text that take so few bytes, or pack so well, that they must have few different values."""
    groups, few = [metadata.row_group(i) for i in range(metadata.num_row_groups)], []
    for place in range(metadata.num_columns):
        column, chunks = metadata.schema.column(place), [group.column(place) for group in groups]
        size = sum(each.total_uncompressed_size for each in chunks)
        packed_size = sum(each.total_compressed_size for each in chunks)
        is_few = size < _FEW_BYTES * metadata.num_rows or size > _TIGHT_PACKING * packed_size
        if column.logical_type.type == "STRING" and column.path == column.name and is_few:
            few.append(column.path)
    return few
