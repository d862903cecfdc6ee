"""The columns of an Arrow table as terms. The commonest kinds stay in numpy, with no Python object for each cell."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from ..columns.cells import CellReader, Cells
from ..columns.keys import group
from ..columns.packed import Doubles, PackedTexts
from ..columns.symbols import FIRST_SYMBOL, Column
from ..errors import KBError
from ..numbers import DIGITS
from ..terms import Term
from ..values import NULL, column_from_python
from .json_files import decoded

_NANOSECONDS_A_DAY = 24 * 60 * 60 * 10**9


def column_terms(column: Any) -> Sequence[Term]:
    """An Arrow column as terms."""
    try:
        array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        array.validate(full=True)
        return (_without_objects(array) if len(array) else None) or _from_objects(array)
    except (pa.ArrowException, ValueError, OverflowError, KeyError) as error:
        raise KBError(f"a value cannot be read: {error}") from None


def _from_objects(array: Any) -> Sequence[Term]:
    """Any Arrow array as terms, by way of Python's objects. As in SQLite, bytes become hexadecimal text."""
    kind = array.type
    if isinstance(kind, pa.JsonType):
        return column_from_python([text and decoded(text) for text in array.to_pylist()])
    if (spelt := _short_floats_as(pa.string(), kind)) != kind:  # by way of text, so that 0.1 is 0.1
        return column_terms(pa.chunked_array([array.cast(spelt).cast(_short_floats_as(pa.float64(), kind))]))
    if (pa.types.is_timestamp(kind) or pa.types.is_time(kind)) and kind.unit == "ns":
        return _nanoseconds(array)
    if pa.types.is_duration(kind):
        ticks = int(np.timedelta64(1, "s") / np.timedelta64(1, kind.unit))
        return column_from_python([count and count / ticks for count in array.cast(pa.int64()).to_pylist()])
    return column_from_python(list(map(_plain, array.to_pylist(maps_as_pydicts="strict"))))


def _short_floats_as(other: Any, kind: Any) -> Any:
    """An Arrow type, with another in the place of each float of fewer than 64 bits."""
    if pa.types.is_float32(kind) or pa.types.is_float16(kind):
        return other
    if pa.types.is_map(kind):
        return pa.map_(kind.key_field, kind.item_field.with_type(_short_floats_as(other, kind.item_type)))
    fields = [kind.field(i) for i in range(kind.num_fields)]
    changed = [field.with_type(_short_floats_as(other, field.type)) for field in fields]
    return kind if changed == fields else pa.struct(changed) if pa.types.is_struct(kind) else pa.large_list(*changed)


def _plain(cell: Any) -> Any:
    if type(cell) is list:
        return list(map(_plain, cell))
    if type(cell) is dict:
        return {_plain(key): _plain(value) for key, value in cell.items()}
    return cell.hex() if type(cell) is bytes else cell


def _without_objects(array: Any) -> Sequence[Term] | None:
    """The commonest kinds of column, straight from their buffers; None for the others."""
    kind = array.type
    if pa.types.is_signed_integer(kind) or pa.types.is_float64(kind):
        return _numbers(_buffer(array, f"{'f' if pa.types.is_float64(kind) else 'i'}{kind.byte_width}"), array)
    if pa.types.is_decimal128(kind) and 0 <= kind.scale <= DIGITS:
        low, high = _buffer(array, "2i8").T  # a column is often declared far wider than its values are
        is_short = (high == low >> 63) & (low > -(10**DIGITS)) & (low < 10**DIGITS)
        return _numbers(low / 10**kind.scale, array) if (is_short | _is_null(array)).all() else None
    if pa.types.is_string(kind):
        return _texts(array)
    if pa.types.is_dictionary(kind):
        places = _buffer(array, f"i{kind.index_type.byte_width}").astype(np.int64)
        return _by_place(places, _from_objects(array.dictionary), array)
    if pa.types.is_boolean(kind):
        return _by_place(_bits(array, 1).astype(np.int64), ["false", "true"], array)
    if pa.types.is_date32(kind):
        return _moments(_buffer(array, "i4"), "D", "", array)
    if pa.types.is_timestamp(kind) and kind.tz in (None, "UTC"):
        return _moments(_buffer(array, "i8"), kind.unit, "+00:00" if kind.tz else "", array)
    return None


def _moments(ticks: Column, unit: Any, zone: str, array: Any) -> Sequence[Term] | None:
    """Moments, counted in a unit from 1970, as Python would write them: dates if all are at midnight, in no zone."""
    per_day = int(np.timedelta64(1, "D") // np.timedelta64(1, unit))
    days, ticks = _divided(np.where(_is_null(array), np.int64(0), ticks), per_day)
    microseconds, rest = _divided(ticks * (_NANOSECONDS_A_DAY // per_day), 1000)
    (distinct,), places = group([days])
    texts = np.datetime_as_string(distinct.view("M8[D]"))
    if rest.any() or (np.strings.str_len(texts) != len("2021-03-25")).any():
        return None
    if not zone and not microseconds.any():
        return _by_place(places, texts.tolist(), array)
    months, days_of_month = _words(texts)  # `2021-03-` and `25`
    minutes, microseconds = _divided(microseconds, 60 * 10**6)
    [clocks] = _words([f"T{minute // 60:02}:{minute % 60:02}" for minute in range(24 * 60)])
    middles = days_of_month.take(places) | (clocks << 16).take(minutes)  # `25T14:05`
    ends = _seconds(microseconds, zone)
    return PackedTexts([months.take(places), middles, *ends]).with_nulls(_is_null(array))


def _seconds(microseconds: Column, zone: str) -> list[Column]:
    """The words that end each timestamp, such as `:07` or `:07.250000+00:00`, from the time since its minute began."""
    seconds, fractions = _divided(microseconds, 10**6)
    texts = np.array([f":{second:02}" for second in range(60)], "S")
    if not fractions.any():
        return [word.take(seconds) for word in _words(np.strings.add(texts, zone.encode()))]
    digits = np.array([f"{number:03}" for number in range(1000)], "S")
    decimals = np.where(fractions, b"." + digits.take(fractions // 1000) + digits.take(fractions % 1000), b"")
    return _words(texts.take(seconds) + decimals + zone.encode())


def _divided(numbers: Column, divisor: int) -> tuple[Column, Column]:
    """The quotients and the remainders. This is several times quicker than `np.divmod`."""
    quotients = numbers // divisor
    return quotients, numbers - quotients * divisor


def _words(texts: Any) -> list[Column]:
    """ASCII texts as the words that `interning` describes."""
    width = -(-int(np.strings.str_len(texts).max()) // 8)
    return list(np.array(texts, f"S{8 * width}").view("<i8").reshape(-1, width).T.copy())


def _numbers(values: Column, array: Any) -> Sequence[Term] | None:
    if values.dtype.kind == "i" and not array.null_count:
        is_small = max(-int(values.min()), int(values.max())) < FIRST_SYMBOL  # such integers are their own codes
        return Cells(values.astype(np.int64)) if is_small else None
    values = np.where(_is_null(array), np.nan, values)
    return None if (np.abs(values) >= 10.0**DIGITS).any() else Doubles(values)


def _texts(array: Any) -> Sequence[Term] | None:
    offsets = np.frombuffer(array.buffers()[1], np.int32, len(array) + 1, 4 * array.offset).astype(np.int64)
    data = bytes(array.buffers()[2] or b"")[: offsets[-1]]
    words = None if b"\0" in data or b"\n" in data else CellReader(data).words(offsets[:-1], offsets[1:])
    return None if words is None else PackedTexts(words).with_nulls(_is_null(array))


def _by_place(places: Column, terms: Sequence[Term], array: Any) -> Cells:
    """The column whose cells are the `terms` at these places, with `null` wherever the array has one."""
    if not array.null_count:
        return Cells(places, terms)
    return Cells(np.where(_is_null(array), len(terms), places), [*terms, NULL])


def _buffer(array: Any, dtype: str) -> Column:
    """The values of an array, with anything in the place of a null. pyarrow's own `to_numpy` would import pandas."""
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * np.dtype(dtype).itemsize)


def _bits(array: Any, buffer: int) -> Column:
    bits = np.unpackbits(np.frombuffer(array.buffers()[buffer], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(bool)


def _is_null(array: Any) -> Column:
    return ~_bits(array, 0) if array.null_count else np.zeros(len(array), bool)


def _nanoseconds(column: Any) -> Sequence[Term]:
    """Timestamps or times of day in nanoseconds, as text. Python's own types stop at microseconds."""
    coarser = pa.time64("us") if pa.types.is_time(column.type) else pa.timestamp("us", column.type.tz)
    with suppress(pa.ArrowInvalid):
        return column_from_python(column.cast(coarser).to_pylist())
    return [text.replace(" ", "T") if text else NULL for text in column.cast(pa.string()).to_pylist()]
