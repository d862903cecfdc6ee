"""Regression, generalization and concepts."""

from ...engine.api.knowledge_base import KnowledgeBase
from ...engine.report.result import Result
from ...kb.clauses import Statement
from .table import command, flag, subject


@command(
    "regress",
    "[GOAL] [plan: [STEP, ...]] [steps: true]",
    "Find what must hold for a plan to achieve a goal",
    {
        "plan": "a list of steps, or a plan file; by default one is found",
        "steps": "true to show each step's conditions",
    },
    ("cup", "regress holding(robbie, mug1) plan: [grasp(robbie, mug1), pickup(robbie, mug1)]"),
)
def regress(kb: KnowledgeBase, statement: Statement) -> Result:
    from ...engine.concepts.regress import preconditions
    from ...engine.planning.validation import steps_of

    sections, source = statement.sections, statement.source
    steps = steps_of(kb.base, sections["plan"], source) if "plan" in sections else None
    return preconditions(kb.base, statement.subject, steps, flag(statement, "steps"), source)


@command(
    "generalize", "GOAL", "Turn the proof of an example into a general rule", example=("cup", "generalize vessel(mug1)")
)
def generalize(kb: KnowledgeBase, statement: Statement) -> Result:
    from ...engine.concepts import generalize

    return generalize.generalize(kb.base, subject(statement), statement.source)


@command(
    "formulate",
    "GOAL [name: N] [target: T] [example: E, ...] [plan: [STEP, ...]] [lasting: [p/1, ...]]",
    "Define the kind of object that would serve a purpose",
    {
        "name": "the predicate to define; by default the next free conceptN",
        "target": "the variable or object that the concept is about; by default the goal's variable",
        "example": "objects that serve, each of which gives one definition",
        "plan": "the steps to reason from, or a list of plans; by default a cheapest one",
        "lasting": "predicates to keep in the definition although operators change them",
    },
    ("cup", "formulate displayed(robbie, X) name: ornament example: vase1"),
)
def formulate(kb: KnowledgeBase, statement: Statement) -> Result:
    from ...engine.concepts.story import formulated

    if not kb.base.store.statements("goal"):
        subject(statement)
    return formulated(kb.base, statement)
