"""One table of commands, which reading, dispatch, completion and help all share."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ...engine.api.knowledge_base import KnowledgeBase
from ...engine.report.result import Result
from ...kb.clauses import Statement
from ...kb.errors import KBError
from ...kb.terms import Term

Handler = Callable[[KnowledgeBase, Statement], Result]

_ASSUMING = "facts that hold for this command only; each replaces a stored one with its key"


class Command(NamedTuple):
    group: str
    word: str
    usage: str
    summary: str
    keys: Mapping[str, str] = {}  # each section, and what it means; `to:` is added to all
    example: tuple[str, ...] = ()  # a shipped file, and then commands that run on it
    remark: str = ""  # a further line for its help page
    run: Handler | None = None  # None for a word that the table only describes

    @property
    def arguments(self) -> str:
        """Its usage after the word."""
        return self.usage.removeprefix(self.word).strip()

    @property
    def takes_subject(self) -> bool:
        """Whether anything but a section follows the word."""
        return bool(self.arguments) and not self.arguments.split()[0].endswith(":")


COMMANDS: dict[str, Command] = {}


class CommandGroup(NamedTuple):
    """Commands that `help` lists together. Both methods take the fields of `Command`, from `word` on."""

    name: str
    asks: bool = False  # whether its commands take `assuming:`, unless one says otherwise

    def describe(self, word: str, *fields: Any, asks: bool | None = None, **named: Any) -> None:
        """Enter a word that has a help page but no function here: a statement, or one that the prompt handles."""
        command = Command(self.name, word, *fields, **named)
        if asks is None:
            asks = self.asks and command.run is not None
        COMMANDS[word] = command._replace(keys={**command.keys, "assuming": _ASSUMING}) if asks else command

    def command(self, word: str, arguments: str, *fields: Any, **named: Any) -> Callable[[Handler], None]:
        """A decorator that enters a function as a command. `arguments` is its usage after the word."""
        usage = arguments if word == "query" else f"{word} {arguments}".strip()
        return lambda run: self.describe(word, usage, *fields, **named, run=run)


def subject(statement: Statement) -> Term:
    """What a command is about, where it needs something."""
    if statement.subject is None:
        word = statement.word
        raise KBError(f"`{word}` needs more; write `{COMMANDS[word].usage}`", statement.source)
    return statement.subject


def flag(statement: Statement, key: str, default: bool = False) -> bool:
    """A section that takes `true` or `false`."""
    value = statement.sections.get(key, str(default).lower())
    if value not in ("true", "false"):
        raise KBError(f"`{key}:` takes `true` or `false`", statement.source)
    return value == "true"
