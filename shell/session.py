"""Reading and running commands on one knowledge base, for the command line and the prompt alike."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ..engine import loading
from ..engine.knowledge_base import KnowledgeBase
from ..engine.report.result import Result
from ..kb.change import Change
from ..kb.clauses import Statement
from ..kb.errors import KBError, ReadError, Source, did_you_mean
from ..kb.syntax.lexer import is_variable_name, tokens
from ..kb.syntax.reader import STATEMENTS, read_command
from ..kb.terms import Struct
from .commands import COMMANDS
from .entries import Entry
from .render.files import Destination
from .settings import Settings, Timeout, time_limit

VOCABULARY = {word: [*keys, "to"] for word, keys in STATEMENTS.items()} | {
    word: [*command.keys, "to"] for word, command in COMMANDS.items()
}
WORDS = sorted(VOCABULARY.keys() - {"query"})

# What people type from habit. Each counts only while no predicate has its name.
_HABITS = {"exit": "quit", "halt": "quit", "listing": "show"}


class Session:
    """`origin` names the input, as in `<stdin>`. Its lines are numbered from the start, and kept for error messages."""

    def __init__(self, origin: str) -> None:
        self.kb = KnowledgeBase()
        self.base = self.kb.base
        self.settings = self.base.state(Settings)
        self.origin = origin
        self.lines: list[str] = []

    def record(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            self.lines.append(line)
            yield line

    def line_at(self, source: Source) -> str | None:
        """The text of a line of the input, or of a file."""
        if source.file == self.origin:
            return self.lines[source.line - 1] if 0 < source.line <= len(self.lines) else None
        return _line_of_file(source)

    @contextmanager
    def working(self, source: Source | None = None) -> Iterator[None]:
        """Hold the base, under the time limit."""
        try:
            with time_limit(self.settings.timeout), self.base:
                yield
        except Timeout as timeout:
            raise KBError(str(timeout), source) from None

    def start(self, files: Sequence[str]) -> None:
        """Load the files of the command line, which `undo` does not take back."""
        if files:
            with self.working():
                self.kb.load(*files)
            self.base.history.clear()

    def read(self, entry: Entry) -> Statement:
        try:
            statement = read_command(entry.text, VOCABULARY, self.origin)
        except ReadError as error:
            error.message = _unknown_command(entry.text, error) or error.message
            error.source, error.excerpt = _placed(error.source, entry), None
            raise
        return self._understood(replace(statement, source=_placed(statement.source, entry)))

    def _understood(self, statement: Statement) -> Statement:
        """A rule on its own is asserted, and a lone word that is no predicate may have been meant as a command."""
        if statement.word != "query":
            return statement
        match statement.subject:
            case Struct(":-", (_, _)):
                return replace(statement, word="assert")
            case str(name) if self.base.kind_of((name, 0)) == "undefined":
                if name in _HABITS:
                    return replace(statement, word=_HABITS[name], subject=None)
                if not self.base.suggestion((name, 0)) and (advice := did_you_mean(name, WORDS)):
                    try:
                        self.base.check_query(name)
                    except KBError:
                        raise KBError(f"`{name}` is no command or predicate{advice}", statement.source) from None
        return statement

    def run(self, statement: Statement) -> Result:
        """Carry out a command or a statement, and write its result where `to:` says."""
        sections = dict(statement.sections)
        destination = Destination(sections.pop("to"), statement.source) if "to" in sections else None
        statement = replace(statement, sections=sections)
        with self.working(statement.source):
            if statement.word in COMMANDS:
                result = COMMANDS[statement.word].run(self.kb, statement)
            else:
                result = loading.install(self.base, Change(declare=[statement]))
        if destination:
            destination.write(result, statement)
        return result


def _placed(source: Source | None, entry: Entry) -> Source | None:
    return source and Source(source.file, source.line + entry.line - 1, source.column)


def _line_of_file(source: Source) -> str | None:
    for path in (Path(source.file), loading.SHIPPED / source.file):
        if source.line and path.is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return next((line.rstrip("\n") for line in islice(file, source.line - 1, None)), None)
    return None


def _unknown_command(text: str, error: ReadError) -> str:
    """A better message for text that goes wrong straight after its first word."""
    match list(islice(tokens(text), 2)):
        case [("word", word, _), (_, _, start)] if word not in VOCABULARY and error.source:
            if error.source[1:] == (1, start + 1):
                advice = did_you_mean(word.lower(), WORDS)
                if advice or not is_variable_name(word):
                    return f"`{word}` is no command{advice or '; `help` lists them'}"
    return ""
