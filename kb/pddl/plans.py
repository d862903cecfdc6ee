"""Plan files in the format of the planning competitions: `(pick-up a)`, a step to a line."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import ReadError, Source
from ..syntax.reader import read_term
from ..syntax.writer import write
from ..terms import Term, args_of, key_of, struct
from .names import Names, Table, plain

_STEP = r"(?:[\d.]+\s*:)?\s*\((.+?)\)\s*(?:\[[\d.]+\])?\s*(?:;[^']*|;.*[^)\s])?"  # time and duration are ignored
_PIECE = r"'(?:\\.|[^'\\])*'|."
_NAME = r"[^\W\d][\w-]*"


def write_plan(steps: Sequence[Term], cost: int | float, names: Names) -> str:
    lines = []
    for step in steps:
        words = [_write(key_of(step)[0], names.actions), *[_write(arg, names.objects) for arg in args_of(step)]]
        lines.append(f"({' '.join(words)})\n")
    return "".join(lines) + f"; cost = {write(cost)}\n"


def _write(term: Term, table: Table) -> str:
    return table.originals.get(term) or write(term, 0)


def read_plan(path: Path, names: Names) -> list[tuple[Term, Source]]:
    """Each step, and its place."""
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise ReadError(f"cannot read this file: {reason}", Source(str(path))) from None
    steps = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and not line.startswith(";"):
            source, found = Source(str(path), number), re.fullmatch(_STEP, line)
            if not found or not (words := list(_words(found[1]))):
                raise ReadError("expected one step, as in `(pick-up a)`", source, line)
            args = [_read(word, names.objects, source) for word in words[1:]]
            steps.append((struct(str(_read(words[0], names.actions, source)), *args), source))
    return steps


def _words(text: str) -> Iterator[str]:
    """Split at the spaces outside quotes and brackets: an argument of a `.kb` operator can be any term."""
    word, depth = "", 0
    for piece in [*re.findall(_PIECE, text), " "]:
        depth += (piece in ("(", "[")) - (piece in (")", "]"))
        if depth or not piece.isspace():
            word += piece
        elif word:
            yield word
            word = ""
    if word:
        yield word


def _read(word: str, table: Table, source: Source) -> Term:
    if word.lower() in table.ours:
        return table.ours[word.lower()]
    if re.fullmatch(_NAME, word):
        return plain(word if word[0].islower() else word.lower())
    try:
        return read_term(word)
    except ReadError as error:
        raise ReadError(f"in `{word}`: {error.message}", source) from None
