"""Results and errors as one line of JSON."""

from ...engine.answers import Answers
from ...engine.report.result import Result
from ...kb.errors import KBError, NeverError
from ...kb.formats.json_text import json_text
from ...kb.limits import deep_recursion


def result_json(result: Result) -> str:
    with deep_recursion:
        if isinstance(result, Answers):
            return result.json_text()
        value = result.to_json()
    return json_text(value)


def error_json(error: KBError) -> str:
    value = {"error": error.message}
    if error.source:
        value["source"] = error.source.exact
    if isinstance(error, NeverError):
        value["violates"] = error.violates
    return json_text(value)
