"""Any value as one line of JSON that is safe to print."""

import json
import re
from typing import Any

from ..syntax.writer import write_number

_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")  # for a terminal, or a reader of lines
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False)


def json_text(value: Any) -> str:
    try:
        return safe_json(_ENCODER.encode(value))
    except (RecursionError, ValueError):  # `json` refuses deep nesting and long integers
        return _piece_by_piece(value)


def safe_json(text: str) -> str:
    if text.isascii() and "\x7f" not in text:
        return text
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


class _Raw(str):
    """Punctuation waiting on the stack, as opposed to a text that is still to be encoded."""


def _piece_by_piece(value: Any) -> str:
    parts, stack = [], [value]
    while stack:
        match stack.pop():
            case _Raw() as punctuation:
                parts.append(str(punctuation))
            case dict() as members:
                parts.append("{")
                stack.append(_Raw("}"))
                for i, (key, item) in reversed(list(enumerate(members.items()))):
                    stack += (item, _Raw(f"{', ' if i else ''}{json.dumps(str(key))}: "))
            case list() | tuple() as items:
                parts.append("[")
                stack.append(_Raw("]"))
                for i, item in reversed(list(enumerate(items))):
                    stack += (item, _Raw(", " if i else ""))
            case scalar:
                parts.append(write_number(scalar) if type(scalar) is int else json.dumps(scalar))
    return "".join(parts)
