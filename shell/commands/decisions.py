"""Which distinctions matter, and what to do."""

from ...engine.api.knowledge_base import KnowledgeBase
from ...engine.report.result import Result
from ...kb.clauses import Statement
from .table import command, subject


@command(
    "abstract",
    "MODEL [name: N] [over: states | actions] [tolerance: T | distance: D | groups: K | cost: C]",
    "Group a model's states or actions by their utilities",
    {
        "name": "what rules and commands call it; it replaces an abstraction of that name",
        "over": "states (the default) or actions",
        "tolerance": "the largest utility span of a category; 0 by default",
        "distance": "cut the tree at this distance instead",
        "groups": "cut the tree into this many categories instead",
        "cost": "the price of one category of states: cut where detail stops paying for itself",
        "metric": "euclidean (the default) or span; for actions also weighted or expected_span",
        "linkage": "complete (the default), single, or fewest for the fewest categories within the tolerance",
        "states": "consider only these states",
        "actions": "consider only these actions",
    },
    ("robot", "abstract robot over: actions groups: 2"),
)
def abstract(kb: KnowledgeBase, statement: Statement) -> Result:
    from ...engine.decisions import show

    subject(statement)
    return show.abstract(kb.base, statement)


@command(
    "decide",
    "MODEL [given: [State = P, ...]] [evidence: [...]]",
    "Find the action of greatest expected utility",
    {
        "given": "probabilities of the base states, in place of the model's; those left out are 0",
        "evidence": "findings that are present, and `not Finding` for those that are absent",
    },
    ("robot", "decide zones given: [office = 0.7, closet = 0.3]"),
)
def decide(kb: KnowledgeBase, statement: Statement) -> Result:
    from ...engine.decisions import decide

    given = statement.items("given") if "given" in statement.sections else None
    return decide.decide(kb.base, subject(statement), given, statement.items("evidence"), statement.source)


@command(
    "sweep",
    "ABSTRACTION attribute: A [steps: N]",
    "See where categories change as one weight moves",
    {"attribute": "the one whose weight moves; the others keep their proportions", "steps": "100 by default"},
    ("robot", "sweep zones attribute: quiet"),
)
def sweep(kb: KnowledgeBase, statement: Statement) -> Result:
    from ...engine.decisions import sweep

    attribute, steps = statement.sections.get("attribute"), statement.sections.get("steps")
    return sweep.sweep(kb.base, subject(statement), attribute, steps, statement.source)
