"""What JSON and YAML files share: a list of objects is a table, and any other document is one fact."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any

from ..errors import KBError
from ..values import column_from_python
from .sheet import Sheet
from .sources import Request


def is_table(document: object) -> bool:
    return type(document) is list and set(map(type, document)) <= {dict} and (any(document) or not document)


def table_of(records: list[Any], lines: Sequence[int], request: Request) -> list[Sheet]:
    """The table of some objects, whose keys are columns in the order that they first appear; none if there are none."""
    header = list(dict.fromkeys(chain.from_iterable(records)))
    if not header:
        return []
    columns: list[Any] = [list(map(dict.get, records, repeat(key))) for key in header]
    return [Sheet(request.relation, columns, request.name, lines, header, to_terms=column_from_python)]


def facts_of(documents: list[Any], lines: Sequence[int], request: Request) -> list[Sheet]:
    """A relation with one argument, and a fact for each document."""
    return [Sheet(request.relation, [documents], request.name, lines, to_terms=column_from_python)]


class RepeatedKey(KBError):
    """An object that gives one key two values, of which most programs would keep the last without a word."""

    def __init__(self, key: str) -> None:
        super().__init__(f"the key `{key}` is in this object twice; keep one")


def object_of(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The object with these members. Raises `RepeatedKey`."""
    if len(members := dict(pairs)) < len(pairs):
        raise RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return members
