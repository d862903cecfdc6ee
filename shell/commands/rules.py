"""Asking, and changing what is known."""

from ...engine import answers, derivation, editing
from ...engine.knowledge_base import KnowledgeBase
from ...engine.report.result import Result
from ...kb.clauses import Statement
from .table import command, subject


@command(
    "query", "GOAL", "Find the answers to a goal", {"limit": "at most this many"}, ("cup", "weight(X, W, oz), W < 8")
)
def query(kb: KnowledgeBase, statement: Statement) -> Result:
    return answers.ask(kb.base, subject(statement), statement.sections.get("limit"), statement.source)  # type: ignore[arg-type]


@command("assert", "CLAUSE", "Add a fact or a rule")
def assert_(kb: KnowledgeBase, statement: Statement) -> Result:
    return editing.change(kb.base, add=[subject(statement)], source=statement.source)


@command("retract", "PATTERN", "Remove the facts or rules that match")
def retract(kb: KnowledgeBase, statement: Statement) -> Result:
    return editing.change(kb.base, remove=[subject(statement)], source=statement.source)


@command("change", "[add: ...] [del: ...]", "Remove and add in one step", {"add": "clauses", "del": "patterns"})
def change(kb: KnowledgeBase, statement: Statement) -> Result:
    return editing.change(kb.base, statement.items("add"), statement.items("del"), statement.source)


@command("undo", "", "Take back the last change")
def undo(kb: KnowledgeBase, statement: Statement) -> Result:
    return kb.base.undo()


@command("derive", "", "Derive everything that follows, and keep it up to date")
def derive(kb: KnowledgeBase, statement: Statement) -> Result:
    return derivation.derive(kb.base)


@command("watch", "GOAL", "Report the answers that each change gains and loses")
def watch(kb: KnowledgeBase, statement: Statement) -> Result:
    editing.watch(kb.base, subject(statement), source=statement.source)
    return answers.ask(kb.base, subject(statement))
