"""Any value as one line of JSON that is safe to print."""

import json
import re
from typing import Any

from ..stack import recursive
from ..syntax.writer import write_number

_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False)


def json_text(value: Any) -> str:
    try:
        return safe_json(_ENCODER.encode(value))
    except (RecursionError, ValueError):  # `json` refuses deep nesting and long integers
        return _piece_by_piece(value)


def safe_json(text: str) -> str:
    """The same JSON, with escapes for the characters that could disturb a terminal or a reader of lines."""
    if text.isascii() and "\x7f" not in text:
        return text
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


@recursive
def _piece_by_piece(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join([f"{json.dumps(str(key))}: {_piece_by_piece(value[key])}" for key in value]) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join([_piece_by_piece(item) for item in value]) + "]"
    return write_number(value) if type(value) is int else json.dumps(value)
