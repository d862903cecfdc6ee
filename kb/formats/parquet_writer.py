"""Answers as a Parquet file, through pyarrow."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from ..terms import EXACT_FLOATS, Term
from ..values import NULL, to_json
from .json_text import json_text


def write_parquet(header: Sequence[str], columns: Sequence[Sequence[Term]]) -> bytes:
    """A file with a column for each name, in which `null` is a missing value."""
    arrays = list(map(_array, columns or [()] * len(header)))
    parquet.write_table(pa.Table.from_arrays(arrays, list(header)), file := pa.BufferOutputStream())
    return bytes(file.getvalue())


def _array(column: Sequence[Term]) -> Any:
    """A column of one of Parquet's types if that holds every value exactly, and otherwise of JSON."""
    values: list[Any] = [None if term == NULL else term for term in column]
    given = [value for value in values if value is not None]
    kinds = set(map(type, given))
    if given and all(value in ("true", "false") for value in given):
        return pa.array([value and value == "true" for value in values], pa.bool_())
    if kinds <= {str}:
        with suppress(UnicodeError):
            return pa.array(values, pa.string())
    elif kinds <= {int, float} and max(map(abs, given)) < (EXACT_FLOATS if float in kinds else 2**63):
        return pa.array(values, pa.float64() if float in kinds else pa.int64())
    return pa.array([None if each is None else json_text(to_json(each, True)) for each in values], pa.json_())
