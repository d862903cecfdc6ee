"""PDDL text as nested lists that know their place."""

import re
from collections.abc import Iterable
from typing import TypeAlias, Union

from ..errors import ReadError, Source

MAX_DEPTH = 500  # of brackets; far beyond real domains, and the goals that it makes stay within a term's limit

Item: TypeAlias = Union[str, "Form"]

_COMMENT = re.compile(r";[^\n]*")
_PIECE = re.compile(r"\(([^()]*)(\))?|\)|[^()\s][^()]*")  # an innermost list is taken whole, which is most of a problem


class Form(list[Item]):
    """A bracketed list of lower-case words and other forms."""

    __slots__ = ("source",)

    def __init__(self, items: Iterable[Item] = (), source: Source | None = None) -> None:
        super().__init__(items)
        self.source = source

    @property
    def word(self) -> str:
        """Its first item if that is a word, and otherwise empty text."""
        return self[0] if self and isinstance(self[0], str) else ""

    def error(self, message: str) -> ReadError:
        return ReadError(message, self.source)

    def unsupported(self, feature: str) -> ReadError:
        return self.error(f"{feature} (`{self.word}`) are not supported")

    def form(self, item: Item, wanted: str) -> "Form":
        """One of its items, which must be bracketed."""
        if isinstance(item, str):
            raise self.error(f"expected {wanted} in brackets, found `{item}`")
        return item

    def call(self, item: Item) -> "Form":
        """One of its items as the use of a function, which needs no brackets if it has no arguments."""
        return item if isinstance(item, Form) else Form([item], self.source)

    def name(self, item: Item, wanted: str = "a name") -> str:
        """One of its items, which must be a word."""
        if not isinstance(item, str):
            raise item.error(f"expected {wanted}, found a list")
        return item

    def operands(self, count: int) -> list[Item]:
        if len(self) != count + 1:
            raise self.error(f"`{self.word}` takes {count} argument{'s' * (count != 1)}, not {len(self) - 1}")
        return self[1:]

    def typed(self, start: int = 0) -> list[tuple[Item, list[str]]]:
        """Each item of `a b - type c`, with its types: several under `either`, and `object` if none is given."""
        pairs: list[tuple[Item, list[str]]] = []
        waiting: list[Item] = []
        items = iter(self[start:])
        for item in items:
            if isinstance(item, str) and not (item[0].isalnum() or item[0] in "?_-"):
                raise self.error(f"`{item}` is not a name; types follow a plain `-`")
            if not (isinstance(item, str) and item.startswith("-")):
                waiting.append(item)
                continue
            kind = item[1:] or next(items, None)
            if kind is None or (isinstance(kind, Form) and (kind.word != "either" or len(kind) < 2)):
                raise self.error("expected a type or `(either ...)` after `-`")
            kinds = [kind] if isinstance(kind, str) else [self.name(each, "a type") for each in kind[1:]]
            pairs += [(each, kinds) for each in waiting]
            waiting = []
        return pairs + [(each, ["object"]) for each in waiting]


def read_forms(text: str, file: str) -> Form:
    """All that a text holds, as one form."""
    text = _COMMENT.sub("", text)
    current = Form((), Source(file, 1, 1))
    stack: list[Form] = []
    line, counted = 1, 0
    for piece in _PIECE.finditer(text):
        start = piece.start()
        if text[start] not in "()":
            current += _words(piece[0])
            continue
        line += text.count("\n", counted, start)
        counted = start
        source = Source(file, line, start - text.rfind("\n", 0, start))
        if piece[1] is None:
            if not stack:
                raise ReadError("this `)` closes nothing", source)
            current = stack.pop()
            continue
        current.append(form := Form(_words(piece[1]), source))
        if not piece[2]:
            stack.append(current)
            current = form
            if len(stack) > MAX_DEPTH:
                raise ReadError(f"PDDL may be nested at most {MAX_DEPTH} deep", source)
    if stack:
        raise current.error("this `(` is never closed")
    if (bad := text.find("\ufffd")) >= 0:
        raise ReadError("this is not UTF-8 text", Source(file, text.count("\n", 0, bad) + 1))
    return current


def _words(text: str) -> list[str]:
    return text.lower().replace("?", " ?").split()
