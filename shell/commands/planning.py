"""Finding, checking and carrying out plans."""

from ...engine.api.knowledge_base import KnowledgeBase
from ...engine.report.result import Result
from ...kb.clauses import Statement
from ...kb.errors import KBError
from .table import command, flag, subject


@command(
    "plan",
    "[GOAL] [optimal: true] [effort: N]",
    "Find steps that reach a goal, or the PDDL problem's",
    {"optimal": "true for a cheapest plan", "effort": "search this many times as long before giving up"},
    ("blocks", "plan on(a, b), on(b, c) optimal: true"),
)
def plan(kb: KnowledgeBase, statement: Statement) -> Result:
    from ...engine.planning.plans import find_plan

    effort = statement.sections.get("effort", 1)
    return find_plan(kb.base, statement.subject, flag(statement, "optimal"), statement.source, effort)


@command(
    "validate",
    '[GOAL] plan: [STEP, ...] or "FILE.plan"',
    "Check a plan, and name the first step that fails",
    {"plan": "a list of steps, or a plan file"},
    ("blocks", "validate on_table(c) plan: [unstack(c, a), put_down(c)]"),
)
def validate(kb: KnowledgeBase, statement: Statement) -> Result:
    from ...engine.planning import validation

    if "plan" not in statement.sections:
        raise KBError('`validate` needs `plan: [STEP, ...]` or `plan: "FILE.plan"`', statement.source)
    steps = validation.steps_of(kb.base, statement.sections["plan"], statement.source)
    return validation.validate(kb.base, statement.subject, steps, statement.source)


@command(
    "do",
    'STEP or [STEP, ...] or "FILE.plan"',
    "Take steps, all or none, as one change",
    example=("blocks", "do [unstack(c, a), put_down(c)]"),
)
def do(kb: KnowledgeBase, statement: Statement) -> Result:
    from ...engine.planning import validation

    return validation.do(kb.base, validation.steps_of(kb.base, subject(statement)), statement.source)
