"""Results and errors as one line of JSON."""

import json
from typing import Any

from ...engine.answers import Answers
from ...engine.report.result import Result
from ...kb.errors import KBError, NeverError
from ...kb.formats.export import safe_json
from ...kb.limits import deep_recursion
from ...kb.syntax.writer import write_number


def result_json(result: Result) -> str:
    with deep_recursion:
        if isinstance(result, Answers):
            return result.json_text()
        value = result.to_json()
    return _dumps(value)


def error_json(error: KBError) -> str:
    value = {"error": error.message}
    if error.source:
        value["source"] = error.source.exact
    if isinstance(error, NeverError):
        value["violates"] = error.violates
    return _dumps(value)


def _dumps(value: Any) -> str:
    try:
        return safe_json(json.dumps(value, ensure_ascii=False, check_circular=False))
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
