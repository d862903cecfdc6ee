"""Plan files in the format of the planning competitions: `(pick-up a)`, a step to a line."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import ReadError, Source
from ..formats.files import read_text
from ..syntax.reader import read_term
from ..syntax.writer import write
from ..terms import Term, args_of, key_of, struct
from .names import Names, NameTable, plain

_PIECE = re.compile(r"'(?:\\.|[^'\\\n])*'|[^\s()\[\]';]+|\s+|.")
# Between steps there may be comments, times, durations and costs.
_BETWEEN = re.compile(r"\s+|;.*|(?P<time>\d+\.?\d*|\.\d+)\s*:|\[(?:[\d.;\s]|[DC]:)+\]")
_NAME = re.compile(r"[^\W\d][\w-]*")


def write_plan(steps: Sequence[Term], cost: int | float, names: Names) -> str:
    lines = []
    for step in steps:
        words = [_write(key_of(step)[0], names.actions), *[_write(arg, names.objects) for arg in args_of(step)]]
        lines.append(f"({' '.join(words)})\n")
    return "".join(lines) + f"; cost = {write(cost)}\n"


def _write(term: Term, table: NameTable) -> str:
    return table.originals.get(term) or write(term, 0)


def read_plan(path: Path, names: Names) -> list[tuple[list[Term], Source]]:
    """For each step, its place and the terms that it may stand for: one, unless two actions share a name.

    They are in order of time. A step with no time of its own has that of the one before it.
    """
    actions: dict[str, list[Term]] = {}
    for ours, original in names.actions.originals.items():
        actions.setdefault(original, []).append(ours)
    text, position, line = read_text(path, str(path)), 0, 1
    time, steps = 0.0, []
    while position < len(text):
        start = position
        if between := _BETWEEN.match(text, start):
            position, time = between.end(), float(between["time"] or time)
        else:
            source = Source(str(path), line)
            (name, *words), position = _words(text, start, source)
            args = [names.objects.ours.get(word.lower()) or _read(word, source) for word in words]
            meanings = [struct(str(each), *args) for each in actions.get(name.lower()) or [_read(name, source)]]
            steps.append((time, meanings, source))
        line += text.count("\n", start, position)
    return [(meanings, source) for _, meanings, source in sorted(steps, key=lambda step: step[0])]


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
