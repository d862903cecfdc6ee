"""JSON Lines: an object or an array on each line."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, chain, repeat
from typing import Any

from ..errors import KBError, ReadError, Source, Warn
from ..limits import MAX_NESTING
from ..numbers import InexactNumber, read_decimal
from ..terms import Struct, Term
from ..values import column_from_python
from .files import read_text
from .sheet import Sheet
from .sources import Request

_BATCH_LINES = 250  # decoded as one array; few enough that their brackets seldom need counting for depth
_LONG_TEXT = 2_000_000  # characters; from here, splitting with numpy repays importing it
_ALL_BUT_BRACKETS = re.compile(r'"(?>[^"\\]++|\\.)*+"?|[^"\[\]{}]++')


def read_sheets(request: Request, warn: Warn) -> list[Sheet]:
    """The file's table, if it has rows. The keys of objects are columns, in the order that they first appear."""
    text, name, file = read_text(request.path, request.name), request.relation, request.name
    if len(text) > _LONG_TEXT:
        from .bulk import split_json_lines

        if sheet := split_json_lines(text, name, file):
            return [sheet]
    texts = text.rstrip().split("\n")
    lines: Sequence[int] = range(1, len(texts) + 1)
    if not all(map(str.strip, texts)):
        lines = [line for line, each in enumerate(texts, 1) if each.strip()]
        texts = [texts[line - 1] for line in lines]
    if not texts:
        return []
    batches = [slice(start, start + _BATCH_LINES) for start in range(0, len(texts), _BATCH_LINES)]
    records = [record for batch in batches for record in _records(texts[batch], lines[batch], file)]
    shapes = {len(record) if type(record) is list else type(record) for record in records}
    if len(shapes) > 1 or type(records[0]) not in (dict, list):
        raise _misfit(records, lines, file)
    if len(records) == 1 and type(records[0]) is list and set(map(type, records[0])) == {dict}:
        raise ReadError("this is one JSON array of objects; write one object to a line", Source(file, lines[0]))
    header = list(dict.fromkeys(chain.from_iterable(records))) if shapes == {dict} else None
    columns = list(zip(*records)) if header is None else [list(map(dict.get, records, repeat(key))) for key in header]
    if not columns:
        raise ReadError("these rows have no values", Source(file, lines[0]))
    return [Sheet(name, [_terms(column, lines, file) for column in columns], file, lines, header)]


def _records(texts: list[str], lines: Sequence[int], file: str) -> list[Any]:
    """The JSON value of each line. All are tried as one array, which is quicker, and singly to locate an error."""
    array = f"[{','.join(texts)}]"
    decode = json.JSONDecoder(object_hook=_compound if '"functor"' in array else None, parse_float=read_decimal).decode
    with suppress(ValueError, KBError, RecursionError):
        if _is_shallow(array) and len(records := decode(array)) == len(texts):
            return list(records)
    records = []
    for text, line in zip(texts, lines):
        if not _is_shallow(text):
            raise ReadError(f"a value may be nested at most {MAX_NESTING:,} deep", Source(file, line))
        try:
            records.append(decode(text))
        except json.JSONDecodeError as error:
            cause = error.msg.lower().removesuffix(" at").removesuffix(" starting")
            message = f"this line is not one whole JSON value: {cause}; write one object or array to a line"
            raise ReadError(message, Source(file, line, error.colno), text) from None
        except InexactNumber as error:
            raise ReadError(error.message, Source(file, line, text.find(error.digits) + 1), text) from None
        except (ValueError, KBError, RecursionError):
            raise ReadError("a value on this line is too large", Source(file, line)) from None
    return records


def _is_shallow(text: str) -> bool:
    """Whether JSON is within the nesting limit. The decoder recurses in C, where going deeper ends the process."""
    if text.count("[") + text.count("{") <= MAX_NESTING:
        return True
    brackets = _ALL_BUT_BRACKETS.sub("", text)
    return max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=0) <= MAX_NESTING


def _compound(value: dict[str, Any]) -> object:
    """A compound term, if the object has the form that answers give one; otherwise the object itself."""
    match value:
        case {"functor": str(name), "args": [_, *_] as args} if len(value) == 2:
            return Struct(name, tuple(args))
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
