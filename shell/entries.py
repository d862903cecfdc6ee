"""Where one command ends and the next begins, in text that is typed, pasted or piped."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..kb.syntax.lexer import Token, is_variable_name, tokens
from ..kb.syntax.operators import ALIASES, STANDARD
from ..kb.syntax.parser import Parser
from ..kb.syntax.reader import STATEMENTS


class Entry(NamedTuple):
    """The text of one command. Its first line is padded with spaces, so that columns are those of the input."""

    text: str
    line: int


class Splitter:
    """Takes lines, and gives each command as soon as it is known to have ended.

    A command ends at a full stop, or at a line end outside brackets that follows no comma or operator. A statement
    or a rule stays open there, until a blank line or a line that cannot be part of it. With `whole`, the text is
    all there already, so every command may stay open in that way.
    """

    def __init__(self, first_line: int = 1, whole: bool = False) -> None:
        self._whole = whole
        self._next_line = first_line
        self._held: list[str] = []  # lines that end inside a comment or a quotation
        self._in_comment = False
        self._reset()

    def _reset(self) -> None:
        self._parts: list[str] = []
        self._line = self._brackets = 0
        self._dangling = self._is_statement = self._is_rule = False

    def split(self, lines: Iterable[str]) -> Iterator[Entry]:
        for line in lines:
            yield from self.feed(line)
        if self._held:
            self._line = self._line or self._next_line - len(self._held)
            self._parts += self._held
        if self._line:
            yield self._take()

    @property
    def awaited(self) -> str:
        """What must still be typed before the command runs, or nothing."""
        if self._held:
            return "the end of the comment" if self._in_comment else "the end of the quotation"
        if self._brackets > 0:
            return "a closing bracket"
        if self._dangling:
            return "the rest of the goal"
        return "a full stop or a blank line" if self._is_statement else ""

    def feed(self, line: str) -> Iterator[Entry]:
        """Take one line, without its line end, and give the commands that are now known to have ended."""
        self._next_line += 1
        self._held.append(line)
        if self._in_comment and "*/" not in line:
            return
        text = "\n".join(self._held)
        found = list(tokens(text))
        unclosed = next((token.text for token in found if token.kind == "unclosed"), "")
        self._in_comment = unclosed == "/*"
        if self._in_comment or (unclosed and line.endswith("\\")):
            return
        first_line, self._held = self._next_line - len(self._held), []
        if self._line and not self._unfinished and not _continues(text, found):
            yield self._take()
        yield from self._scan(text, found, first_line)
        stays_open = self._unfinished or self._is_statement or self._is_rule or self._whole
        if self._line and (unclosed or not stays_open):
            yield self._take()

    @property
    def _unfinished(self) -> bool:
        return self._brackets > 0 or self._dangling

    def _scan(self, text: str, found: list[Token], first_line: int) -> Iterator[Entry]:
        start = column = 0
        for kind, value, position in found:
            if not self._line:
                start, column = position, position - text.rfind("\n", 0, position) - 1
                self._line = first_line + text.count("\n", 0, position)
                self._is_statement = value in STATEMENTS and _starts_statement(text, position)
            if kind == "stop":
                self._parts.append(" " * column + text[start : position + 1])
                yield self._take()
                continue
            value = ALIASES.get(value, value)
            self._dangling = value in STANDARD
            if kind == "punctuation":
                self._brackets += (value in "([{") - (value in ")]}")
            elif value in (":-", "-->") and not self._brackets:
                self._is_rule = True
        if self._line:
            self._parts.append(" " * column + text[start:])

    def _take(self) -> Entry:
        entry = Entry("\n".join(self._parts), self._line)
        self._reset()
        return entry


def _starts_statement(text: str, position: int) -> bool:
    parser = Parser(text, "")
    parser.seek(position)
    return parser.at_statement(STATEMENTS, bare=True)


def _continues(line: str, found: list[Token]) -> bool:
    """Whether a line can belong to a command that could have ended before it."""
    if not found:
        return bool(line.strip())
    kind, value, start = found[0]
    after = line[start + len(value) :]
    if kind == "word" and after.startswith(":") and not after.startswith(":-"):
        return not is_variable_name(value)
    return kind == "stop" or (
        ALIASES.get(value, value) in STANDARD.infix and not (kind == "word" and after.startswith("("))
    )
