"""Results to standard output; errors and warnings to standard error."""

import os
import sys
from collections.abc import Iterable
from itertools import islice
from typing import TextIO

from ..engine.report.model import Node, Style
from ..engine.report.result import Result
from ..engine.report.text import Layout, unpainted
from ..kb.errors import KBError, NeverError, Source
from ..kb.formats.json_text import json_text
from .render.diagnostics import error_lines, warning_lines
from .runner import PROMPT, Runner

_CODES = {"heading": "1", "good": "32", "bad": "31", "dim": "2", "warning": "33", "link": "36"}
_MAX_WARNINGS = 50  # for one command; more would scroll its result away
_LINES_PER_WRITE = 4096  # one write for each line is slow, and one for all doubles the memory


def _ansi(text: str, style: str) -> str:
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if text and style else text


def screen(stream: TextIO) -> os.terminal_size:
    """The size of a stream's terminal, or 80 by 24 if it is no terminal or reports none."""
    columns, lines = os.get_terminal_size(stream.fileno()) if stream.isatty() else (0, 0)
    return os.terminal_size((columns or 80, lines or 24))


def layout_for(stream: TextIO) -> Layout:
    """How to lay out text for a stream. Only a terminal gets colour and wrapped lines."""
    if not stream.isatty():
        return Layout()
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return Layout(unpainted if is_plain else _ansi, screen(stream).columns)


def write_lines(lines: Iterable[str], stream: TextIO) -> None:
    lines = iter(lines)
    while chunk := list(islice(lines, _LINES_PER_WRITE)):
        stream.write("\n".join(chunk) + "\n")
    stream.flush()


def say(text: str, style: Style = "dim") -> None:
    """Print a remark of the shell's own, at the prompt."""
    write_lines(layout_for(sys.stdout).lines([Node(text, style=style)]), sys.stdout)


def _error_json(error: KBError) -> dict[str, object]:
    value: dict[str, object] = {"error": error.message}
    if error.source:
        value["source"] = error.source.exact
    if isinstance(error, NeverError):
        value["violates"] = error.violates
    if error.others:
        value["others"] = list(map(_error_json, error.others))
    return value


class Output:
    def __init__(self, runner: Runner, as_json: bool) -> None:
        self._runner = runner
        self.as_json = as_json

    def result(self, result: Result) -> None:
        with self._runner.working():
            lines = [result.json_text()] if self.as_json else layout_for(sys.stdout).lines(result.report())
        self.warnings()
        write_lines(lines, sys.stdout)

    def error(self, error: KBError) -> None:
        self.warnings()
        if self.as_json:
            write_lines([json_text(_error_json(error))], sys.stdout)
            return
        for each in (error, *error.others):
            excerpt = each.excerpt or (self._runner.line_at(each.source) if each.source else None)
            write_lines(
                error_lines(each, excerpt, layout_for(sys.stderr), not self._is_obvious(each.source)), sys.stderr
            )

    def warnings(self) -> None:
        warnings = self._runner.base.warnings
        if not warnings:
            return
        pending, layout = list(dict.fromkeys(warnings)), layout_for(sys.stderr)
        warnings.clear()
        lines: list[str] = []
        for message, source in pending[:_MAX_WARNINGS]:
            lines += warning_lines(message, None if self._is_obvious(source) else source, layout)
        if len(pending) > _MAX_WARNINGS:
            lines += warning_lines(f"and {len(pending) - _MAX_WARNINGS:,} more", None, layout)
        write_lines(lines, sys.stderr)

    def _is_obvious(self, source: Source | None) -> bool:
        """Whether a source is the whole line that was just typed, which is still on the screen."""
        return source == Source(PROMPT, len(self._runner.lines), 1)
