"""Why, why not, what if, and what is wrong."""

from ...engine.api.knowledge_base import KnowledgeBase
from ...engine.report.result import Result
from ...kb.clauses import Statement
from .table import command, flag, subject

_WORDS = "`false` shows goals as terms, without `say` templates"


@command(
    "why",
    "GOAL [proof: N] [words: false]",
    "Show a shallowest proof of a goal",
    {"proof": "which proof to show; 2 is the next", "words": _WORDS},
    ("cup", "why light(mug2)"),
)
def why(kb: KnowledgeBase, statement: Statement) -> Result:
    from ...engine.explain.why import why

    number = statement.sections.get("proof", 1)
    return why(kb.base, subject(statement), number, flag(statement, "words", True), statement.source)


@command(
    "whynot",
    "GOAL [changing: [p/2, ...]] [words: false]",
    "Show what blocks a goal, and what would make it true",
    {"changing": "the only predicates that a repair may change", "words": _WORDS},
    ("cup", "whynot light(stein1)"),
)
def whynot(kb: KnowledgeBase, statement: Statement) -> Result:
    from ...engine.explain.whynot import whynot

    changing = statement.items("changing") if "changing" in statement.sections else None
    return whynot(kb.base, subject(statement), changing, flag(statement, "words", True), statement.source)


@command(
    "whatif",
    "GOAL [add: ...] [del: ...]",
    "Answer a goal as if a change had been made",
    {"add": "clauses to suppose", "del": "patterns of those to leave out"},
    ("cup", "whatif light(X) del: weight(stein1, _, _) add: weight(stein1, 12, oz)"),
)
def whatif(kb: KnowledgeBase, statement: Statement) -> Result:
    from ...engine.explain.whatif import whatif

    return whatif(kb.base, subject(statement), statement.items("add"), statement.items("del"), statement.source)


@command("check", "", "Look for mistakes in the rules", example=("cup", "check"))
def check(kb: KnowledgeBase, statement: Statement) -> Result:
    return kb.check()
