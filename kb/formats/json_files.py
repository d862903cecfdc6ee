"""JSON: one document in a `.json` file, or in JSON Lines an object or an array on each line."""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any

from ..errors import KBError, ReadError, Source, Warn
from ..limits import MAX_NESTING
from ..numbers import InexactNumber, read_decimal
from ..terms import Struct
from ..values import column_from_python
from .documents import RepeatedKey, facts_of, is_table, object_of, table_of
from .sheet import Sheet
from .sources import Request

_BATCH_LINES = 250  # decoded as one array; few enough that their brackets seldom need counting for depth
_LONG_TEXT = 2_000_000  # characters; from here, splitting with numpy repays importing it
_ALL_BUT_BRACKETS = re.compile(r'"(?>[^"\\]++|\\.)*+"?|[^"\[\]{}]++')
_UP_TO_BRACKET = re.compile(r'(?>"(?>[^"\\]++|\\.)*+"|[^"{}]++)*+([{}])')  # the next one of an object
_TOO_DEEP = f"a value may be nested at most {MAX_NESTING:,} deep"


def read_sheets(request: Request, warn: Warn) -> list[Sheet]:
    """The file's table if it has rows, or the fact of its document."""
    text = request.text()
    if request.suffix != ".json":
        return _read_lines(text, request)
    advice = "if there is a value on each line, end the file's name in `.jsonl`"
    document = _value(text, Source(request.name, 1), _decoder(text), advice)
    if is_table(document):
        return table_of(document, _lines_of_objects(text), request)
    return facts_of([document], [1], request)


def _lines_of_objects(text: str) -> list[int]:
    """The line on which each outermost object starts."""
    lines, line, counted, depth, end = [], 1, 0, 0, 0
    while found := _UP_TO_BRACKET.match(text, end):
        end = found.end()
        if not depth:
            line, counted = line + text.count("\n", counted, end), end
            lines.append(line)
        depth += 1 if found[1] == "{" else -1
    return lines


def _read_lines(text: str, request: Request) -> list[Sheet]:
    name, file = request.relation, request.name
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
    shapes = [len(record) if type(record) is list else type(record) for record in records]
    if len(set(shapes)) > 1 or type(records[0]) not in (dict, list):
        place = next(i for i, shape in enumerate(shapes) if shape != shapes[0] or type(records[i]) not in (dict, list))
        raise ReadError("the lines must all be objects, or all arrays of one length", Source(file, lines[place]))
    if not any(records):
        raise ReadError("these rows have no values", Source(file, lines[0]))
    if len(records) == 1 and is_table(records[0]):
        advice = "write one object to a line, or end the file's name in `.json`"
        raise ReadError(f"this is one JSON array of objects; {advice}", Source(file, lines[0]))
    if is_table(records):
        return table_of(records, lines, request)
    return [Sheet(name, list(zip(*records)), file, lines, to_terms=column_from_python)]


def _records(texts: list[str], lines: Sequence[int], file: str) -> list[Any]:
    """The JSON value of each line. All are tried as one array, which is quicker, and singly to locate an error."""
    decode = _decoder(array := f"[{','.join(texts)}]")
    with suppress(ValueError, KBError, RecursionError):
        if _is_shallow(array) and len(records := decode(array)) == len(texts):
            return list(records)
    advice = "write one object or array to a line"
    return [_value(text, Source(file, line), decode, advice) for text, line in zip(texts, lines)]


def _decoder(text: str) -> Callable[[str], Any]:
    hook = _compound if '"functor"' in text else object_of
    return json.JSONDecoder(object_pairs_hook=hook, parse_float=read_decimal).decode


def decoded(text: str) -> Any:
    """The value of some JSON that another file holds. Raises `KBError`."""
    return _value(text, Source(""), _decoder(text), "write one value")


def _value(text: str, start: Source, decode: Callable[[str], Any], advice_on_extra: str) -> Any:
    """The value of a text that starts at this place in its file."""
    try:
        if _is_shallow(text):
            return decode(text)
        message, offset = _TOO_DEEP, 0
    except json.JSONDecodeError as error:
        cause = error.msg.lower().removesuffix(" at").removesuffix(" starting")
        advice = f"; {advice_on_extra}" if cause == "extra data" or "\n" not in text else ""
        message, offset = f"this is not one whole JSON value: {cause}{advice}", error.pos
    except InexactNumber as error:
        message, offset = error.message, max(text.find(error.digits), 0)
    except RepeatedKey as error:
        message, offset = error.message, _end_of_faulty_object(text, decode)
    except RecursionError:
        message, offset = "this value is nested too deeply", 0
    except (ValueError, KBError):
        message, offset = "a number here is too large", 0
    above, column = text.count("\n", 0, offset), offset - text.rfind("\n", 0, offset)
    raise ReadError(message, Source(start.file, start.line + above, column), text.split("\n", above + 1)[above])


def _end_of_faulty_object(text: str, decode: Callable[[str], Any]) -> int:
    """Where the first object with a repeated key ends. The decoder does not say, so this bisects."""

    def has_one_by(end: int) -> bool:
        try:
            with suppress(ValueError):
                decode(text[:end])
        except RepeatedKey:
            return True
        return False

    return bisect_left(range(len(text)), True, key=has_one_by) - 1


def _is_shallow(text: str) -> bool:
    """Whether JSON is within the nesting limit. The decoder recurses in C, where going deeper ends the process."""
    if text.count("[") + text.count("{") <= MAX_NESTING:
        return True
    brackets = _ALL_BUT_BRACKETS.sub("", text)
    return max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=0) <= MAX_NESTING


def _compound(pairs: list[tuple[str, Any]]) -> object:
    """A compound term, if the object has the form that answers give one; otherwise the object itself."""
    match value := object_of(pairs):
        case {"functor": str(name), "args": [_, *_] as args} if len(value) == 2:
            return Struct(name, tuple(args))
    return value
