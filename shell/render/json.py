"""Results and errors as one line of JSON."""

import json
import re
from typing import Any

from ...engine.answers import Answers
from ...engine.report.result import Result
from ...kb.errors import KBError, NeverError
from ...kb.limits import deep_recursion
from ...kb.syntax.writer import write_number

# JSON may hold these as they are, but a terminal would obey them, or a reader take them for line ends.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def result_json(result: Result) -> str:
    with deep_recursion:
        value = result.json_text() if isinstance(result, Answers) else result.to_json()
    return _safe(value if isinstance(value, str) else _dumps(value))


def error_json(error: KBError) -> str:
    value = {"error": error.message}
    if error.source:
        value["source"] = error.source.exact
    if isinstance(error, NeverError):
        value["violates"] = error.violates
    return _safe(_dumps(value))


def _safe(text: str) -> str:
    if text.isascii() and "\x7f" not in text:
        return text
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _dumps(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, check_circular=False)
    except (RecursionError, ValueError):  # `json` refuses deep nesting and long integers
        return _encode(value)


class _Raw(str):
    """Punctuation waiting on the stack, as opposed to a text that is still to be encoded."""


def _encode(value: Any) -> str:
    parts, stack = [], [value]
    while stack:
        value = stack.pop()
        if isinstance(value, dict):
            parts.append("{")
            stack.append(_Raw("}"))
            for i, (key, item) in reversed(list(enumerate(value.items()))):
                stack += (item, _Raw(f"{', ' if i else ''}{json.dumps(str(key))}: "))
        elif isinstance(value, list | tuple):
            parts.append("[")
            stack.append(_Raw("]"))
            for i, item in reversed(list(enumerate(value))):
                stack += (item, _Raw(", " if i else ""))
        else:
            parts.append(
                value if type(value) is _Raw else write_number(value) if type(value) is int else json.dumps(value)
            )
    return "".join(parts)
