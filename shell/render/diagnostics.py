"""Errors and warnings for a person: what is wrong, where, the line itself, and the remedy."""

from collections.abc import Iterator

from ...engine.report.text import Paint
from ...engine.report.width import visible, width
from ...kb.errors import Source
from ...kb.syntax.lexer import TOKEN

_CONTEXT = 60  # characters shown on each side of the place, in a very long line


def error_lines(message: str, source: Source | None, excerpt: str | None, paint: Paint) -> Iterator[str]:
    headline, *more = map(visible, message.split("\n"))
    yield f"{paint('error', 'bad')}: {paint(headline, 'heading')}"
    yield from more
    if source is None:
        return
    margin = " " * len(str(source.line))
    yield f"{margin}{paint('-->', 'dim')} {visible(source.exact)}"
    if excerpt and excerpt.strip():
        before, marked, after = _around(excerpt.rstrip("\r"), source.column)
        yield paint(f"{margin} |", "dim")
        yield f"{paint(f'{source.line} |', 'dim')} {before}{marked}{after}"
        yield f"{paint(f'{margin} |', 'dim')} {' ' * width(before)}{paint('^' * max(width(marked), 1), 'bad')}"


def warning_line(message: str, source: Source | None, paint: Paint) -> str:
    return f"{paint('warning', 'warning')}: {visible(f'{source}: {message}' if source else message)}"


def _around(line: str, column: int) -> list[str]:
    """The line before, at and after the token at a column. Column 0 marks the whole line."""
    if column:
        start = column - 1
        token = TOKEN.match(line, start)
        end = token.end() if token else start
    else:
        start, end = len(line) - len(line.lstrip()), len(line.rstrip())
    end = min(end, start + 2 * _CONTEXT)
    before = line[:start] if start <= 2 * _CONTEXT else "..." + line[start - _CONTEXT : start]
    after = line[end:] if len(line) - end <= 2 * _CONTEXT else line[end : end + _CONTEXT] + "..."
    return [visible(part.replace("\t", "    ")) for part in (before, line[start:end], after)]
