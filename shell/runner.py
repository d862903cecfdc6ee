"""Reading and running commands on one knowledge base, for the command line and the prompt alike."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice

from ..engine.api.knowledge_base import KnowledgeBase
from ..engine.files import loading
from ..engine.files.session import session
from ..engine.report.result import Result
from ..kb import pddl
from ..kb.change import Change
from ..kb.clauses import Statement
from ..kb.errors import KBError, ReadError, Source, nearest
from ..kb.formats.files import read_text
from ..kb.syntax.lexer import is_variable_name, tokens
from ..kb.syntax.operators import using
from ..kb.syntax.reader import STATEMENTS, read_command
from ..kb.syntax.writer import write
from ..kb.terms import Struct, Term, key_of
from . import render
from .commands import COMMANDS
from .entries import Entry
from .progress import Progress
from .settings import Settings, Timeout, memory_limit, time_limit

PROMPT = "<prompt>"

VOCABULARY = {word: [*keys, "to"] for word, keys in STATEMENTS.items()} | {
    word: [*command.keys, "to"] for word, command in COMMANDS.items() if command.run
}

_DIRECTIVE = ":-"  # the word given to one, whose subject is its text
_HELP_ON_SECTION = re.compile(r"\A(\s*help\s+\w+):(?=[\s.]*\Z)")  # `help to:`, as the index lists it

# What people type from habit. Each counts only while no predicate has its name.
_HABITS = {"exit": "quit", "halt": "quit", "listing": "show", "assertz": "assert"}


class Runner:
    """Reads and runs the commands of one input, such as `<stdin>`, whose lines it keeps for error messages."""

    def __init__(self, origin: str) -> None:
        self.kb = KnowledgeBase()
        self.base = self.kb.base
        self.settings = self.base.root.state(Settings)
        self.origin = origin
        self.lines: list[str] = []
        self._progress = Progress(self.base)

    def record(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            self.lines.append(line)
            yield line

    def line_at(self, source: Source) -> str | None:
        """The text of a line of the input, or of a loaded file."""
        lines = self.lines if source.file == self.origin else []
        if source.line and (path := session(self.base).path_of(source.file)):
            with suppress(ReadError):
                lines = read_text(path, source.file).split("\n", source.line)
        return lines[source.line - 1] if 0 < source.line <= len(lines) else None

    @contextmanager
    def working(self, source: Source | None = None) -> Iterator[None]:
        """Hold the base, under the time limit, and show progress."""
        try:
            with (
                self._progress,
                time_limit(self.settings.timeout),
                self.base,
                memory_limit(),
                using(self.base.store.operators),
            ):
                yield
        except Timeout as timeout:
            raise KBError(str(timeout), source) from None

    def start(self, files: Sequence[str]) -> None:
        """Load the files of the command line, which `undo` does not take back."""
        with self.working():
            loading.start(self.base, files)

    def read(self, entry: Entry) -> Statement:
        if entry.text.lstrip().startswith(":-"):
            return Statement(_DIRECTIVE, "\n" * (entry.line - 1) + entry.text)
        try:
            text, names = _HELP_ON_SECTION.sub(r"\1", entry.text), self.base.store.statements("pddl")
            with using(self.base.store.operators):
                statement = read_command(pddl.respelt(text, names) if names else text, VOCABULARY, self.origin)
        except ReadError as error:
            error = _unknown_command(entry.text, error) or error
            raise ReadError(error.message, _placed(error.source, entry)) from None
        statement = replace(statement, source=_placed(statement.source, entry))
        if statement.word in COMMANDS and statement.subject is not None and not COMMANDS[statement.word].takes_subject:
            usage = COMMANDS[statement.word].arguments
            raise KBError(f"`{statement.word}` takes {f'only {usage}' if usage else 'nothing more'}", statement.source)
        return self._understood(statement, entry) if statement.word == "query" else statement

    def _understood(self, query: Statement, entry: Entry) -> Statement:
        """The command that a query was meant as: a rule on its own is asserted, and `exit` is `quit`."""
        match query.subject:
            case None:  # the word alone is a predicate of the user's
                return replace(query, subject=query.word)
            case Struct(":-" | "-->", (_, _)) if "limit" not in query.sections:
                return replace(query, word="assert")
            case Struct("op", (_, _, _)) as goal if self._refusal(goal):
                return Statement(_DIRECTIVE, "\n" * (entry.line - 1) + f":- {write(goal)}")
            case Struct("consult" | "ensure_loaded" | "[|]" as name, args) as goal if self._refusal(goal):
                return replace(query, word="load", subject=goal if name == "[|]" else args[0])
            case str(name) if name in _HABITS and self._refusal(name):
                return replace(query, word=_HABITS[name], subject=None)
            case str(name) if (refusal := self._refusal(name)) and (command := _nearest_command(name)):
                raise KBError(f"{refusal}; there is a command `{command}`", query.source)
            case Struct(name, (subject,)) as goal if (command := _HABITS.get(name, name)) in VOCABULARY:
                if command != "query" and self._refusal(goal) and name not in dict(self.base.store.predicates()):
                    advice = f"the command is written `{command} {write(subject)}`"
                    raise KBError(f"nothing is known about `{name}/1`; {advice}", query.source)
        return query

    def _refusal(self, goal: Term) -> str | None:
        """Why a goal cannot be asked, if it names no predicate."""
        try:
            if self.base.kind_of(key_of(goal)) == "undefined":
                self.base.check_names(goal)
        except KBError as error:
            return error.message
        return None

    def run(self, statement: Statement) -> Result:
        """Carry out a command or a statement, and write its result where `to:` says."""
        with self.working(statement.source):
            if "to" not in statement.sections:
                return self._carry_out(statement)
            sections = dict(statement.sections)
            destination = render.Destination(self.base, sections.pop("to"), statement.source)
            statement = replace(statement, sections=sections)
            history = self.base.history
            latest = history[-1] if history else None
            result = self._carry_out(statement)
            try:
                destination.write(result, statement)
            except KBError:
                if history and history[-1] is not latest and statement.word != "undo":
                    self.base.undo()  # a command that fails changes nothing
                raise
            return result

    def _carry_out(self, statement: Statement) -> Result:
        if statement.word in COMMANDS and (run := COMMANDS[statement.word].run):
            if "assuming" not in statement.sections or statement.word in STATEMENTS:  # a test keeps its own
                return run(self.kb, statement)
            case = self.kb.assuming(Change.of(statement.items("assuming"), source=statement.source))
            sections = {key: value for key, value in statement.sections.items() if key != "assuming"}
            return run(case, replace(statement, sections=sections))
        if statement.word == _DIRECTIVE:
            return loading.tell(self.base, str(statement.subject), self.origin)
        return loading.declare(self.base, statement)


def _placed(source: Source | None, entry: Entry) -> Source | None:
    return source and Source(source.file, source.line + entry.line - 1, source.column)


def _nearest_command(word: str) -> str:
    return "".join(nearest(word.lower(), VOCABULARY.keys() - {"query"}, 1))


def _unknown_command(text: str, error: ReadError) -> ReadError | None:
    """A better error for text that goes wrong straight after its first word."""
    match list(islice(tokens(text), 2)), error.source:
        case [("word", word, start), (_, second, end)], Source(file, 1, column) if column == end + 1:
            if word in VOCABULARY:
                return None
            if command := _nearest_command(word):
                return ReadError(f"`{word}` is no command; did you mean `{command}`?", Source(file, 1, start + 1))
            if not is_variable_name(word) and second[0].isalpha():
                return ReadError(f"`{word}` is no command; `help` lists them", Source(file, 1, start + 1))
    return None
