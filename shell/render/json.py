"""Errors as one line of JSON."""

from ...kb.errors import KBError, NeverError
from ...kb.formats.json_text import json_text


def error_json(error: KBError) -> str:
    value = {"error": error.message}
    if error.source:
        value["source"] = error.source.exact
    if isinstance(error, NeverError):
        value["violates"] = error.violates
    return json_text(value)
