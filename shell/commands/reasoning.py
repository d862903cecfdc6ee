"""The commands that plan, learn concepts and decide."""

from ...engine.api import features
from ...engine.api.knowledge_base import KnowledgeBase
from ...engine.api.planning import planned
from ...engine.report.result import Result
from ...kb.clauses import Statement
from ...kb.errors import KBError
from ...kb.terms import Term
from .table import CommandGroup, flag, subject

PLAN, LEARN, DECIDE = (CommandGroup(name, asks=True) for name in ("plan", "learn", "decide"))


@PLAN.command(
    "plan",
    "[GOAL] [optimal: true] [effort: N] [with: STEPS] [without: STEPS] [changing: [p/2, ...]]",
    "Find steps that reach a goal, or the PDDL problem's",
    {
        "optimal": "true for a cheapest plan",
        "effort": "search this many times as long before giving up",
        "with": "patterns of steps, each of which the plan must take",
        "without": "patterns of steps that it must not take",
        "changing": "if there is no plan, the predicates whose facts a repair may change",
    },
    ("blocks", "plan on(a, b), on(b, c) optimal: true"),
)
def plan(kb: KnowledgeBase, statement: Statement) -> Result:
    effort = statement.sections.get("effort", 1)
    steps = statement.items("with"), statement.items("without")
    question = features.PlanQuestion(statement.subject, flag(statement, "optimal"), effort, *steps)
    changing = statement.items_if_given("changing")
    return planned(kb.base, question, changing, statement.source)


@PLAN.command(
    "validate",
    '[GOAL] plan: [STEP, ...] or "FILE.plan"',
    "Check a plan, and name the first step that fails",
    {"plan": "a list of steps, or a plan file"},
    ("blocks", "validate on_table(c) plan: [unstack(c, a), put_down(c)]"),
)
def validate(kb: KnowledgeBase, statement: Statement) -> Result:
    if "plan" not in statement.sections:
        raise KBError('`validate` needs `plan: [STEP, ...]` or `plan: "FILE.plan"`', statement.source)
    steps = features.steps_of(kb.base, statement.sections["plan"], statement.source)
    return features.validate(kb.base, statement.subject, steps, statement.source)


@PLAN.command(
    "do",
    'STEP or [STEP, ...] or "FILE.plan"',
    "Take steps, all or none, as one change",
    example=("blocks", "do [unstack(c, a), put_down(c)]"),
    asks=False,
)
def do(kb: KnowledgeBase, statement: Statement) -> Result:
    return features.do(kb.base, features.steps_of(kb.base, subject(statement)), statement.source)


@PLAN.command(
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
    sections, source = statement.sections, statement.source
    steps = features.steps_of(kb.base, sections["plan"], source) if "plan" in sections else None
    return features.preconditions(kb.base, statement.subject, steps, flag(statement, "steps"), source)


@LEARN.command(
    "formulate",
    "GOAL [name: N] [target: T] [example: E, ...] [plan: [STEP, ...]] [lasting: [p/1, ...]] [roles: true]",
    "Define the kind of object that would serve a purpose",
    {
        "name": "the predicate to define; by default the next free conceptN",
        "target": "a variable, object, type, predicate or operator's parameter; by default the goal's variable",
        "example": "objects that serve, each of which gives one definition; by default every way to serve is found",
        "plan": "the steps to reason from, or a list of plans; by default a cheapest one",
        "lasting": "predicates to keep in the definition although operators change them",
        "roles": "true for a concept for each role in the goal's plan",
    },
    ("cup", "formulate displayed(robbie, X) name: ornament example: vase1"),
)
def formulate(kb: KnowledgeBase, statement: Statement) -> Result:
    if not kb.base.store.statements("goal"):
        subject(statement)
    return features.formulated(kb.base, statement)


@LEARN.command(
    "generalize", "GOAL", "Turn the proof of an example into a general rule", example=("cup", "generalize vessel(mug1)")
)
def generalize(kb: KnowledgeBase, statement: Statement) -> Result:
    return features.generalize(kb.base, subject(statement), statement.source)


_CONTEXT = {
    "given": "probabilities of the base states, in place of the model's; those left out are 0",
    "evidence": "what is known: `Finding`, `Variable = Value` or `Variable = [One, Other]`, or `not` before one",
}


def _context(statement: Statement) -> tuple[list[Term] | None, list[Term]]:
    """The items of `given:`, if it is there, and of `evidence:`."""
    return statement.items_if_given("given"), statement.items("evidence")


@DECIDE.command(
    "abstract",
    "MODEL [name: N] [by: decision] [over: states | actions] [tolerance: T | groups: K | loss: L | cost: C]",
    "Group a model's states or actions by their utilities",
    {
        "name": "what rules and commands call it; it replaces an abstraction of that name",
        "by": "similarity of utilities (the default), or decision for the categories that lose the least",
        "over": "states (the default) or actions",
        "tolerance": "the largest utility span of a category; 0 by default",
        "distance": "cut the tree at this distance instead",
        "groups": "make this many categories instead",
        "loss": "make the fewest categories that give up no more expected utility than this",
        "cost": "the price of one category: stop where detail stops paying for itself",
        "metric": "euclidean (the default) or span; for actions also weighted or expected_span",
        "linkage": "complete (the default), single, or fewest for the fewest categories within the tolerance",
        "states": "consider only these states",
        "actions": "consider only these actions",
        **_CONTEXT,
    },
    ("robot", "abstract robot over: actions groups: 2"),
)
def abstract(kb: KnowledgeBase, statement: Statement) -> Result:
    subject(statement)
    return features.abstract(kb.base, statement)


@DECIDE.command(
    "decide",
    "MODEL [given: [State = P, ...]] [evidence: [...]]",
    "Find the action of greatest expected utility",
    _CONTEXT,
    ("robot", "decide zones given: [office = 0.7, closet = 0.3]"),
)
def decide(kb: KnowledgeBase, statement: Statement) -> Result:
    return features.decide(kb.base, subject(statement), *_context(statement), statement.source)


@DECIDE.command(
    "investigate",
    "MODEL [given: [State = P, ...]] [evidence: [...]]",
    "Find what is most worth learning before acting",
    _CONTEXT,
    ("clinic", "investigate clinic evidence: [fever]"),
)
def investigate(kb: KnowledgeBase, statement: Statement) -> Result:
    return features.investigate(kb.base, subject(statement), *_context(statement), statement.source)


@DECIDE.command(
    "sweep",
    "MODEL attribute: A | probability: STATE",
    "See where the best action or the categories change",
    {
        "attribute": "the one whose weight moves from 0 to 1; the others keep their proportions",
        "probability": "the state whose probability moves from 0 to 1; the others keep their proportions",
        "steps": "how many weights an abstraction's categories are formed at; 100 by default",
        **_CONTEXT,
    },
    ("robot", "sweep zones attribute: quiet"),
)
def sweep(kb: KnowledgeBase, statement: Statement) -> Result:
    attribute, state, steps = map(statement.sections.get, ("attribute", "probability", "steps"))
    return features.sweep(kb.base, subject(statement), attribute, state, steps, *_context(statement), statement.source)
