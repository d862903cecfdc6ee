"""Results to standard output; errors and warnings to standard error."""

import os
import sys
from collections.abc import Iterable
from itertools import islice
from typing import TextIO

from ..engine.report.model import Node, Style
from ..engine.report.result import Result
from ..engine.report.text import Layout, Paint, unpainted
from ..kb.errors import KBError
from .render.diagnostics import error_lines, warning_line
from .render.json import error_json, result_json
from .runner import Runner

_CODES = {"heading": "1", "good": "32", "bad": "31", "dim": "2", "warning": "33", "link": "36"}
_MAX_WARNINGS = 50
_LINES_OFF_SCREEN = 50


def ansi(text: str, style: str) -> str:
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if text and style else text


def paint_for(stream: TextIO) -> Paint:
    return (
        ansi if stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb" else unpainted
    )


def screen() -> os.terminal_size:
    """The size of the terminal on standard output. One that reports none is taken to be 80 by 24."""
    columns, lines = os.get_terminal_size(sys.stdout.fileno())
    return os.terminal_size((columns or 80, lines or 24))


def write_lines(lines: Iterable[str], stream: TextIO) -> None:
    lines = iter(lines)
    while chunk := list(islice(lines, 4096)):
        stream.write("\n".join(chunk) + "\n")
    stream.flush()


class Output:
    def __init__(self, runner: Runner, as_json: bool) -> None:
        self._runner = runner
        self.as_json = as_json
        self._on_terminal = sys.stdout.isatty()
        self.paint = paint_for(sys.stdout)

    def layout(self) -> Layout:
        return Layout(self.paint, screen().columns if self._on_terminal else None)

    def height(self) -> int:
        return screen().lines if self._on_terminal else _LINES_OFF_SCREEN

    def result(self, result: Result) -> None:
        with self._runner.working():
            lines = [result_json(result)] if self.as_json else self.layout().lines(result.report())
        self.warnings()
        write_lines(lines, sys.stdout)

    def say(self, text: str, style: Style = "dim") -> None:
        """A remark of the shell's own, at the prompt."""
        write_lines(self.layout().lines([Node(text, style=style)]), sys.stdout)

    def interrupted(self) -> None:
        self.warnings()
        write_lines([paint_for(sys.stderr)("\rinterrupted", "warning")], sys.stderr)

    def error(self, error: KBError) -> None:
        self.warnings()
        if self.as_json:
            write_lines([error_json(error)], sys.stdout)
            return
        excerpt = error.excerpt or (self._runner.line_at(error.source) if error.source else None)
        write_lines(error_lines(error.message, error.source, excerpt, paint_for(sys.stderr)), sys.stderr)

    def warnings(self) -> None:
        if pending := list(dict.fromkeys(self._runner.base.warnings)):
            self._runner.base.warnings.clear()
            paint = paint_for(sys.stderr)
            lines = [warning_line(*problem, paint) for problem in pending[:_MAX_WARNINGS]]
            if len(pending) > _MAX_WARNINGS:
                lines.append(warning_line(f"and {len(pending) - _MAX_WARNINGS:,} more", None, paint))
            write_lines(lines, sys.stderr)
