"""YAML, read by the rules of version 1.2 from PyYAML's events. Nothing is constructed but text, numbers and lists.

PyYAML's own loaders follow version 1.1, in which `NO` is false, `010` is 8 and `12:30` is 750.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from ..errors import KBError, ReadError, Source, Warn
from ..limits import MAX_NESTING
from ..syntax.lexer import number_value
from .documents import RepeatedKey, facts_of, is_table, table_of
from .sheet import Sheet
from .sources import Request

MAX_ALIASED = 1_000_000  # values that aliases may add to a file; a few nested ones can stand for billions

_STANDARD = "tag:yaml.org,2002:"
_KNOWN_TAGS = {
    None,
    "!",
    *(_STANDARD + name for name in ("str", "int", "float", "bool", "null", "timestamp", "map", "seq")),
}
_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL", ".nan", ".NaN", ".NAN")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# As in a spreadsheet, `007` and `+4412345678` are codes.
_NUMBER = re.compile(
    r"(?:-|\+(?!\d{7}))?(?:(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d\d?\d?)?|\.\d+)|0x[\da-fA-F]+|0o[0-7]+", re.ASCII
)
_MERGE = "<<"


@dataclass
class _Open:
    """A list or an object that has begun and not yet ended."""

    start: Any  # its event
    values_before: int
    items: list[Any] = field(default_factory=list)  # of an object, keys and values in turn
    lines: list[int] = field(default_factory=list)

    @property
    def is_at_key(self) -> bool:
        return type(self.start) is yaml.MappingStartEvent and not len(self.items) % 2


def read_sheets(request: Request, warn: Warn) -> list[Sheet]:
    """The file's table if it is one list of objects, and otherwise a fact for each of its documents."""
    text, builder = request.text(), _Builder(request.name)
    try:
        for event in yaml.parse(text, yaml.CSafeLoader):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        source = Source(request.name, mark.line + 1, mark.column + 1) if mark else Source(request.name)
        raise ReadError(f"this is not YAML: {error.problem}", source) from None
    except yaml.YAMLError as error:  # a character that YAML does not allow
        line = text.encode().count(b"\n", 0, getattr(error, "position", 0)) + 1
        raise ReadError(f"this is not YAML: {getattr(error, 'reason', error)}", Source(request.name, line)) from None
    found = {line: each for line, each in zip(builder.stream.lines, builder.stream.items) if each is not None}
    if not found:
        raise ReadError("this file is empty", Source(request.name))
    documents = list(found.values())
    if len(documents) == 1 and is_table(documents[0]):
        return table_of(documents[0], builder.lines_of_rows, request)
    return facts_of(documents, list(found), request)


class _Builder:
    """Makes Python's values of events, without recursion. The documents become the items of `stream`."""

    def __init__(self, file: str) -> None:
        self.stream = _Open(None, 0)
        self.lines_of_rows: list[int] = []  # of the items of the last document that is a list
        self._file, self._open = file, [self.stream]
        self._anchors: dict[str, tuple[Any, int]] = {}  # each one's value, and how many values that holds
        self._values = self._aliased = 0

    def take(self, event: Any) -> None:
        if (tag := getattr(event, "tag", None)) not in _KNOWN_TAGS:
            message = (
                f"the tag `{str(tag).replace(_STANDARD, '!!')}` has no meaning here; remove it, or put it in quotes"
            )
            raise self._error(message, event)
        if type(event) is yaml.ScalarEvent:
            self._values += 1
            self._add(event.value if self._open[-1].is_at_key else self._scalar(event), event, 1)
        elif type(event) is yaml.AliasEvent:
            self._add_alias(event)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self._open) > MAX_NESTING:
                raise self._error(f"a value may be nested at most {MAX_NESTING:,} deep", event)
            self._open.append(_Open(event, self._values))
            self._values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            ended = self._open.pop()
            self.lines_of_rows = ended.lines
            value = self._object(ended) if type(event) is yaml.MappingEndEvent else ended.items
            self._add(value, ended.start, self._values - ended.values_before)

    def _add(self, value: Any, event: Any, size: int) -> None:
        if self._open[-1].is_at_key and type(value) is not str:
            raise self._error("a key has to be text", event)
        if event.anchor:
            self._anchors[event.anchor] = value, size
        self._open[-1].items.append(value)
        self._open[-1].lines.append(event.start_mark.line + 1)

    def _add_alias(self, event: Any) -> None:
        if event.anchor not in self._anchors:
            raise self._error(f"no value with the anchor `&{event.anchor}` ends before this alias", event)
        value, size = self._anchors[event.anchor]
        self._values, self._aliased = self._values + size, self._aliased + size
        if self._aliased > MAX_ALIASED:
            raise self._error(f"the aliases of a file may stand for at most {MAX_ALIASED:,} values", event)
        self._add(value, event, size)

    def _scalar(self, event: Any) -> Any:
        text = event.value
        if event.tag in ("!", f"{_STANDARD}str") or (event.style and not event.tag):
            return text
        if not _NUMBER.fullmatch(text):
            return _WORDS.get(text, text)
        try:
            return number_value(re.sub(r"^([-+]?)\.", r"\g<1>0.", text))
        except (ValueError, KBError) as error:
            raise self._error(f"{error}; put it in quotes if it is text", event) from None

    def _object(self, ended: _Open) -> dict[str, Any]:
        """Its own members outweigh those that `<<` merges in, and of those the earlier outweigh the later."""
        members: dict[str, Any] = {}
        for key, value, line in zip(ended.items[::2], ended.items[1::2], ended.lines[::2]):
            if key in members:
                raise ReadError(RepeatedKey(key).message, Source(self._file, line))
            members[key] = value
        merged = members.pop(_MERGE, [])
        for other in merged if type(merged) is list else [merged]:
            if type(other) is not dict:
                raise self._error(f"`{_MERGE}` takes an object, or a list of them", ended.start)
            members |= {key: value for key, value in other.items() if key not in members}
        return members

    def _error(self, message: str, event: Any) -> ReadError:
        return ReadError(message, Source(self._file, event.start_mark.line + 1, event.start_mark.column + 1))
