"""One table of commands, which reading, dispatch, completion and help all share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ...engine.api.knowledge_base import KnowledgeBase
from ...engine.report.result import Result
from ...kb.clauses import Statement
from ...kb.errors import KBError
from ...kb.terms import Term

Handler = Callable[[KnowledgeBase, Statement], Result]


@dataclass(frozen=True)
class Command:
    word: str
    usage: str  # what follows the word
    summary: str
    run: Handler
    keys: Mapping[str, str] = field(default_factory=dict)  # each section, and what it means; `to:` is added to all
    example: tuple[str, ...] = ()  # a shipped file, and then commands that run on it

    @property
    def takes_subject(self) -> bool:
        """Whether its usage starts with anything but a section."""
        return bool(self.usage) and not self.usage.split()[0].endswith(":")


COMMANDS: dict[str, Command] = {}


def command(
    word: str, usage: str, summary: str, keys: Mapping[str, str] | None = None, example: tuple[str, ...] = ()
) -> Callable[[Handler], Handler]:
    def register(run: Handler) -> Handler:
        COMMANDS[word] = Command(word, usage, summary, run, keys or {}, example)
        return run

    return register


def subject(statement: Statement) -> Term:
    """What a command is about, where it needs something."""
    if statement.subject is None:
        word = statement.word
        raise KBError(f"`{word}` needs more; write `{word} {COMMANDS[word].usage}`", statement.source)
    return statement.subject


def flag(statement: Statement, key: str, default: bool = False) -> bool:
    """A section that takes `true` or `false`."""
    value = statement.sections.get(key, str(default).lower())
    if value not in ("true", "false"):
        raise KBError(f"`{key}:` takes `true` or `false`", statement.source)
    return value == "true"
