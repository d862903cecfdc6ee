"""Tables that Python holds: rows, numpy arrays and data frames. pandas is never imported."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from ..errors import KBError
from ..terms import Term
from ..values import column_from_python, from_python
from .sheet import Sheet

_SHORT_FLOAT = re.compile(r"Float(16|32)|(half)?float")  # as Polars and Arrow name those types


def is_frame(rows: object) -> bool:
    return hasattr(rows, "shape") and hasattr(rows, "columns")


def read_rows(name: str, rows: Any) -> Sheet | None:
    """The table that a Python value holds, or None if it is empty and so does not show how many columns it has."""
    if hasattr(rows, "iloc") and not is_frame(rows) and _has_labels(rows):  # a pandas Series
        rows = rows.to_frame(name="value" if rows.name is None else rows.name).reset_index(allow_duplicates=True)
    header, columns = _frame(rows) if is_frame(rows) else _array(rows) if hasattr(rows, "ndim") else _rows(rows)
    return Sheet(name, columns, header=header, to_terms=_terms) if columns else None


def _frame(frame: Any) -> tuple[list[str] | None, list[Any]]:
    if hasattr(frame, "iloc"):  # pandas
        frame = frame.reset_index(allow_duplicates=True, drop=not _has_labels(frame))
        return list(map(str, frame.columns)), [series for _, series in frame.items()]
    if hasattr(frame, "column_names"):  # Arrow
        return frame.column_names, [_values(each, each.type, each.to_pylist) for each in frame.columns]
    if hasattr(frame, "get_columns"):  # Polars
        return frame.columns, [_values(each, each.dtype, each.to_list) for each in frame.get_columns()]
    raise KBError(f"this `{type(frame).__name__}` is no frame of pandas, Polars or Arrow; convert it to one of those")


def _has_labels(frame: Any) -> bool:
    """Whether a pandas index is data. A frame's unnamed integers are only the numbers that its rows once had.

    A Series has nothing else to tell its values apart, so its index is data unless it just counts from 0.
    """
    index = frame.index
    if any(name is not None for name in index.names) or (len(frame) > 0 and index.dtype.kind not in "iu"):
        return True
    return bool(frame.ndim == 1 and (index != frame.reset_index(drop=True).index).any())


def _values(column: Any, kind: object, as_list: Callable[[], list[Any]]) -> Any:
    """A column as a list, since an array turns integers with gaps into floats; but short floats stay an array."""
    if not _SHORT_FLOAT.fullmatch(str(kind)):
        return as_list()
    import numpy as np

    return np.asarray(column)


def _array(array: Any) -> tuple[list[str] | None, list[Any]]:
    if fields := getattr(array.dtype, "names", None):
        return list(fields), [array[field] for field in fields]
    if array.ndim not in (1, 2):
        raise KBError(f"an array of rows has one or two dimensions, but this has {array.ndim}")
    return None, [array] if array.ndim == 1 else list(array.T)


def _rows(given: object) -> tuple[list[str] | None, list[Any]]:
    if not isinstance(given, Iterable) or isinstance(given, str | bytes | Mapping):
        raise KBError(f"a `{type(given).__name__}` is not rows; pass a list of tuples, an array or a data frame")
    rows = given.to_pylist() if hasattr(given, "to_pylist") else list(given)
    kinds = set(map(type, rows))
    if rows and all(issubclass(kind, Mapping) for kind in kinds):
        keys = list({key: None for row in rows for key in row})
        return list(map(str, keys)), [[row.get(key) for row in rows] for key in keys]
    if not kinds <= {tuple, list}:
        rows = [row if _is_row(row) else (row,) for row in rows]
    if len(set(map(len, rows))) > 1:
        place = next(i for i, row in enumerate(rows) if len(row) != len(rows[0]))
        raise KBError(f"the row at index {place} has length {len(rows[place])}, but the first has {len(rows[0])}")
    header = list(rows[0]._fields) if rows and hasattr(rows[0], "_fields") else None
    return header, [list(map(itemgetter(i), rows)) for i in range(len(rows[0]) if rows else 0)]


def _is_row(value: object) -> bool:
    """Whether a value is a row of cells, as opposed to the one cell of a row."""
    return (isinstance(value, Sequence) and not isinstance(value, str | bytes)) or getattr(value, "ndim", 0) > 0


def _terms(column: Any) -> Sequence[Term]:
    if hasattr(column, "isna") and (missing := column.isna()).any():
        present = iter(_terms(column[~missing]))
        return [from_python(None) if absent else next(present) for absent in missing.tolist()]
    dtype = getattr(column, "dtype", None)
    if dtype is None:
        return column_from_python(column)
    is_whole = dtype.kind == "i" and len(column) and not hasattr(column, "filled")  # which a masked array has
    if is_whole:
        import numpy as np

        from ..columns.cells import Cells
        from ..columns.symbols import FIRST_SYMBOL

        if max(-int(column.min()), int(column.max())) < FIRST_SYMBOL:  # such integers are their own codes
            return Cells(np.array(column, np.int64))
    if dtype.kind == "f" and dtype.itemsize != 8:  # by way of text, so that a single-precision 0.1 is 0.1
        column = column.astype(str).astype(float)
    return column_from_python(list(column) if dtype.kind in "Mm" else column.tolist())
