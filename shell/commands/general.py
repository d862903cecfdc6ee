"""Looking around, settings, help and leaving."""

from ...engine.api.knowledge_base import KnowledgeBase
from ...engine.report.listing import Listing
from ...engine.report.model import Table
from ...engine.report.result import Result
from ...kb.clauses import Statement
from ...kb.errors import KBError
from ..settings import MAX_TIMEOUT, Settings
from .table import command

_SETTINGS = {
    "growth": "the steps allowed to a recursion that builds new terms or numbers",
    "timeout": "the seconds allowed to each command; 0 is no limit",
}


@command(
    "show",
    "[NAME | TOPIC]",
    "Show what is loaded: all of it, one kind, or one name",
    {"of": "with `dependencies`, the predicate to start from"},
    ("cup", "show operators", "show weight", "show concept22", "show dependencies of: concept22"),
)
def show(kb: KnowledgeBase, statement: Statement) -> Result:
    from ...engine.show import overview

    return overview.show(kb.base, statement.subject, statement.sections.get("of"), statement.source)


@command("set", "[growth: N] [timeout: SECONDS]", "Show or change the limits", _SETTINGS, ("cup", "set timeout: 30"))
def set_(kb: KnowledgeBase, statement: Statement) -> Result:
    solver, settings = kb.base.solver, kb.base.state(Settings)
    growth = statement.sections.get("growth", solver.growth_limit)
    timeout = statement.sections.get("timeout", settings.timeout)
    if not isinstance(growth, int) or growth < 1:
        raise KBError("`growth:` takes a whole number of steps, 1 or more", statement.source)
    if not isinstance(timeout, int | float) or not 0 <= timeout <= MAX_TIMEOUT:
        raise KBError(f"`timeout:` takes a number of seconds up to {MAX_TIMEOUT:,}, or 0 for none", statement.source)
    solver.growth_limit, settings.timeout = growth, timeout
    values = {"growth": growth, "timeout": timeout}
    rows = [[name, f"{value:,}", _SETTINGS[name]] for name, value in values.items()]
    return Listing([Table(["setting", "value", "meaning"], rows)], values)


@command("help", "[COMMAND]", "List the commands, or explain one", example=("cup", "help whynot"))
def help_(kb: KnowledgeBase, statement: Statement) -> Result:
    from .. import manual

    return manual.index() if statement.subject is None else manual.page(statement.subject, statement.source)


@command("quit", "", "Leave", example=("cup", "quit"))
def quit_(kb: KnowledgeBase, statement: Statement) -> Result:
    """The loop that reads commands ends when it sees this word."""
    return Listing([], {"quit": True})
