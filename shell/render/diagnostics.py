"""Errors and warnings for a person: what is wrong, where, the line itself, and the remedy."""

import re
from collections.abc import Iterator

from ...engine.report.text import Layout
from ...engine.report.width import visible, width, wrap
from ...kb.errors import KBError, ReadError, Source
from ...kb.syntax.lexer import tokens

_LONGEST_EXCERPT = 160  # characters, where there is no screen to fit
_REMEDY = re.compile(r"`[^`]*`|(?<!\w)'[^']*'|(?<=\S)(; )")  # messages give it after a semicolon, outside any quotes


def error_lines(error: KBError, excerpt: str | None, layout: Layout, placed: bool = True) -> Iterator[str]:
    """The lines that report an error. Unless `placed`, its source and excerpt are left out."""
    paint, source = layout.paint, error.source
    problem, *remedies = _parts(error.message)
    yield from _labelled("error", "bad", problem, layout, "heading")
    if source and placed:
        margin = " " * len(str(source.line))
        yield f"{margin}{paint('-->', 'dim')} {visible(source.exact)}"
        if excerpt and excerpt.strip():
            room = (layout.columns or _LONGEST_EXCERPT) - len(margin) - 3
            before, marked, after = _cut(room, *_around(excerpt.rstrip(), source, isinstance(error, ReadError)))
            yield paint(f"{margin} |", "dim")
            yield f"{paint(f'{source.line} |', 'dim')} {before}{marked}{after}"
            yield f"{paint(f'{margin} |', 'dim')} {' ' * width(before)}{paint('^' * max(width(marked), 1), 'bad')}"
    for remedy in remedies:
        yield from _labelled("help", "link", remedy, layout)


def warning_lines(message: str, source: Source | None, layout: Layout) -> Iterator[str]:
    return _labelled("warning", "warning", f"{source}: {message}" if source else message, layout)


def _parts(message: str) -> list[str]:
    cuts = [found.span() for found in _REMEDY.finditer(message) if found[1]]
    return [message[start:end] for (_, start), (end, _) in zip([(0, 0), *cuts], [*cuts, (len(message), 0)])]


def _labelled(label: str, label_style: str, text: str, layout: Layout, style: str = "") -> Iterator[str]:
    indent, lines = len(label) + 2, [visible(line) for line in text.split("\n")]
    if layout.columns:
        lines = [piece for line in lines for piece in wrap(line, max(layout.columns - indent, 1))]
    for i, line in enumerate(lines):
        yield (" " * indent if i else f"{layout.paint(label, label_style)}: ") + layout.paint(line, style)


def _around(line: str, source: Source, one_token: bool) -> list[str]:
    """The line before, at and after the place: a token that could not be read, or the clause starting there."""
    start = source.column - 1 if source.column else len(line) - len(line.lstrip())
    length = len(line)
    if source.column:
        for kind, text, offset in tokens(line[start : start + _LONGEST_EXCERPT]):
            length = offset + len(text)
            if one_token or kind == "stop":
                break
    return [
        visible(part.replace("\t", "    ")) for part in (line[:start], line[start:][:length], line[start + length :])
    ]


def _cut(room: int, before: str, marked: str, after: str) -> tuple[str, str, str]:
    """Shorten a line that is too long to have its marks under it."""
    if width(before + marked + after) <= room:
        return before, marked, after
    if width(before) > room // 2:
        before = "..." + wrap(before[::-1][:room], max(room // 2 - 3, 1))[0][::-1]
    rest = marked + after
    if width(before + rest) > room:
        rest = wrap(rest[:room], max(room - width(before) - 4, 1))[0] + " ..."
    return before, rest[: len(marked)], rest[len(marked) :]
