"""Plan files in the format of the planning competitions: `(pick-up a)`, a step to a line."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import ReadError, Source
from ..formats.files import read_text
from ..syntax.reader import read_term
from ..syntax.writer import write
from ..terms import Term, args_of, key_of, struct
from .names import Names, NameTable, plain

_PIECE = re.compile(r"'(?:\\.|[^'\\\n])*'|[^\s()\[\]';]+|\s+|.")
_IGNORED = re.compile(
    r"\s+|;.*|[\d.]+\s*:|\[(?:[\d.;\s]|[DC]:)+\]"
)  # between steps: comments, times, durations and costs
_NAME = re.compile(r"[^\W\d][\w-]*")


def write_plan(steps: Sequence[Term], cost: int | float, names: Names) -> str:
    lines = []
    for step in steps:
        words = [_write(key_of(step)[0], names.actions), *[_write(arg, names.objects) for arg in args_of(step)]]
        lines.append(f"({' '.join(words)})\n")
    return "".join(lines) + f"; cost = {write(cost)}\n"


def _write(term: Term, table: NameTable) -> str:
    return table.originals.get(term) or write(term, 0)


def read_plan(path: Path, names: Names) -> Iterator[tuple[list[Term], Source]]:
    """For each step, its place and the terms that it may stand for: one, unless two actions share a name."""
    actions: dict[str, list[Term]] = {}
    for ours, original in names.actions.originals.items():
        actions.setdefault(original, []).append(ours)
    text, position, line = read_text(path, str(path)), 0, 1
    while position < len(text):
        start = position
        if ignored := _IGNORED.match(text, start):
            position = ignored.end()
        else:
            source = Source(str(path), line)
            (name, *words), position = _words(text, start, source)
            args = [names.objects.ours.get(word.lower()) or _read(word, source) for word in words]
            yield [struct(str(each), *args) for each in actions.get(name.lower()) or [_read(name, source)]], source
        line += text.count("\n", start, position)


def _words(text: str, start: int, source: Source) -> tuple[list[str], int]:
    """The words of the step that starts here, and where it ends. An argument of a `.kb` operator is any term."""
    words, depth = [""], 1
    for piece in _PIECE.finditer(text, start + 1) if text[start] == "(" else ():
        depth += (piece[0] in ("(", "[")) - (piece[0] in (")", "]"))
        if not depth and any(words):
            return list(filter(None, words)), piece.end()
        if depth == 1 and piece[0].isspace():
            words.append("")
        elif depth:
            words[-1] += piece[0]
        else:
            break
    raise ReadError("expected a step, as in `(pick-up a)`", source)


def _read(word: str, source: Source) -> Term:
    if _NAME.fullmatch(word):
        return plain(word if word[0].islower() else word.lower())
    try:
        return read_term(word)
    except ReadError as error:
        raise ReadError(f"in `{word}`: {error.message}", source) from None
