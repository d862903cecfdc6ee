"""JSON Lines: an object or an array on each line."""

import json
from collections.abc import Sequence
from itertools import chain
from typing import Any

from ..errors import KBError, ReadError, Source
from ..terms import Struct, Term
from ..values import column_from_python, from_python
from .sheet import Sheet


def read_jsonl(text: str, name: str, file: str) -> Sheet | None:
    """The keys of objects are columns, in the order that they first appear. None if there are no rows."""
    texts = text.rstrip().split("\n")
    lines: Sequence[int] = range(1, len(texts) + 1)
    if not all(map(str.strip, texts)):
        lines = [line for line, each in enumerate(texts, 1) if each.strip()]
        texts = [texts[line - 1] for line in lines]
    if not texts:
        return None
    records = _records(texts, lines, file)
    shapes = {len(record) if type(record) is list else type(record) for record in records}
    if len(shapes) > 1 or type(records[0]) not in (dict, list):
        raise _misfit(records, lines, file)
    header = list(dict.fromkeys(chain.from_iterable(records))) if shapes == {dict} else None
    columns = list(zip(*records)) if header is None else [[record.get(key) for record in records] for key in header]
    if not columns:
        raise ReadError("these rows have no values", Source(file, lines[0]))
    return Sheet(name, header, [_terms(column, lines, file) for column in columns], file, lines)


def _records(texts: list[str], lines: Sequence[int], file: str) -> list[Any]:
    """Reading all the lines as one array is several times quicker; reading each alone finds what is wrong."""
    decode = json.JSONDecoder(object_hook=_compound if any('"functor"' in each for each in texts) else None).decode
    try:
        records: list[Any] = decode(f"[{','.join(texts)}]")
    except (ValueError, RecursionError, KBError):
        records = []
    if len(records) == len(texts):
        return records
    records = []
    for text, line in zip(texts, lines):
        try:
            records.append(decode(text))
        except json.JSONDecodeError as error:
            message = f"this line is not one whole JSON value: {error.msg.lower()}"
            raise ReadError(message, Source(file, line, error.colno), text) from None
        except (ValueError, RecursionError, KBError):
            raise ReadError("a value on this line is too large or too deeply nested", Source(file, line)) from None
    return records


def _compound(value: dict[str, Any]) -> object:
    """A compound term as answers are written, so that they read back."""
    match value:
        case {"functor": str(name), "args": [_, *_] as args} if len(value) == 2:
            return Struct(name, tuple([from_python(arg) for arg in args]))
    return value


def _misfit(records: list[Any], lines: Sequence[int], file: str) -> ReadError:
    first = records[0]
    fits = [
        type(each) is type(first) and (type(each) is dict or (type(each) is list and len(each) == len(first)))
        for each in records
    ]
    message = "the lines must all be objects, or all arrays of one length"
    return ReadError(message, Source(file, lines[fits.index(False)]))


def _terms(column: Sequence[Any], lines: Sequence[int], file: str) -> Sequence[Term]:
    try:
        return column_from_python(column)
    except KBError:
        for cell, line in zip(column, lines):
            try:
                column_from_python([cell])
            except KBError as error:
                raise ReadError(error.message, Source(file, line)) from None
        raise
