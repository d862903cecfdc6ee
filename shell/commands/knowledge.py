"""The commands that ask about what is known, and those that change it."""

from ...engine.api import features
from ...engine.api.explaining import compare_with_files
from ...engine.api.knowledge_base import KnowledgeBase
from ...engine.core import answers, derivation, editing, lint
from ...engine.files import loading
from ...engine.report.listing import Listing
from ...engine.report.model import Node
from ...engine.report.result import Result
from ...kb.clauses import Statement
from ...kb.errors import KBError
from ...kb.goals import operands
from ...kb.syntax.writer import write
from ...kb.unify import canonical
from .table import CommandGroup, flag, subject

ASK, CHANGE = CommandGroup("ask", asks=True), CommandGroup("change")

_WORDS = "`false` shows goals as terms, without `say` templates"
_BRIEF = "`true` gives only the reasons that would go in a letter, with their citations and a digest"
_BY = "the variables by which an old answer and a new one are paired"


@ASK.command(
    "query",
    "GOAL",
    "Find the answers to a goal",
    {"limit": "at most this many answers"},
    ("cup", "weight(X, W, oz), W < 8"),
)
def query(kb: KnowledgeBase, statement: Statement) -> Result:
    if statement.subject is None:
        raise KBError("a goal is missing here; `help` lists the commands", statement.source)
    found = answers.ask(kb.base, statement.subject, statement.sections.get("limit"), statement.source)
    kb.base.warnings += lint.in_query(kb.base, statement.subject, statement.source)
    return found


@ASK.command(
    "why",
    "GOAL [proof: N] [brief: true] [words: false]",
    "Show a shallowest proof of a goal",
    {"proof": "which proof to show; 2 is the next", "brief": _BRIEF, "words": _WORDS},
    ("cup", "why light(mug2)"),
)
def why(kb: KnowledgeBase, statement: Statement) -> Result:
    number, words = statement.sections.get("proof", 1), flag(statement, "words", True)
    if flag(statement, "brief"):
        return features.brief(kb.base, subject(statement), True, words, number, statement.source)
    return features.why(kb.base, subject(statement), number, words, statement.source)


@ASK.command(
    "whynot",
    "GOAL [changing: [p/2, ...]] [brief: true] [words: false]",
    "Show what blocks a goal, and what would make it true",
    {"changing": "the only predicates that a repair may change", "brief": _BRIEF, "words": _WORDS},
    ("cup", "whynot light(stein1)"),
)
def whynot(kb: KnowledgeBase, statement: Statement) -> Result:
    if flag(statement, "brief"):
        return features.brief(kb.base, subject(statement), False, flag(statement, "words", True), 1, statement.source)
    changing = statement.items_if_given("changing")
    return features.whynot(kb.base, subject(statement), changing, flag(statement, "words", True), statement.source)


@ASK.command(
    "whatif",
    "GOAL [add: ...] [del: ...] [by: VARS]",
    "Answer a goal as if a change had been made",
    {"add": "clauses to suppose", "del": "patterns of those to leave out", "by": _BY},
    ("cup", "whatif light(X) del: weight(stein1, _, _) add: weight(stein1, 12, oz)"),
)
def whatif(kb: KnowledgeBase, statement: Statement) -> Result:
    by = statement.items_if_given("by")
    return features.whatif(
        kb.base, subject(statement), statement.items("add"), statement.items("del"), by, statement.source
    )


@ASK.command(
    "compare",
    'GOAL with: "FILE" [by: VARS]',
    "Set a goal's answers beside those of another version",
    {"with": "the file, or the list of files, that make up the new version", "by": _BY},
    ("cup", 'save "before.kb"', "assert weight(mug3, 7, oz)", 'compare weight(X, W, oz) with: "before.kb" by: X'),
)
def compare(kb: KnowledgeBase, statement: Statement) -> Result:
    if "with" not in statement.sections:
        raise KBError('`compare` needs `with: "FILE"`, which loads the other version', statement.source)
    return compare_with_files(kb, subject(statement), statement.items("with"), statement.items("by"), statement.source)


@ASK.command(
    "test",
    '["NAME"] [assuming: FACTS] [expect: GOAL]',
    "Run the tests, and list the rules that none uses",
    {
        "assuming": "the facts of this test",
        "expect": "the goal that must hold; with it, a test is declared and not run",
    },
    ("cup", 'test "a light mug" assuming: weight(mug3, 7, oz) expect: light(mug3).', "test"),
    asks=False,
)
def test(kb: KnowledgeBase, statement: Statement) -> Result:
    if statement.sections:
        return loading.declare(kb.base, statement)
    if statement.subject is None and kb.base.store.defines(("test", 0)) and not kb.base.store.statements("test"):
        return answers.ask(kb.base, "test", source=statement.source)  # a Prolog program's own `test`
    return features.run_tests(kb.base, statement.subject, statement.source)


@ASK.command("check", "", "Look for mistakes in the rules", example=("cup", "check"))
def check(kb: KnowledgeBase, statement: Statement) -> Result:
    return features.check(kb.base)


@ASK.command("profile", "GOAL", "Time a goal, rule by rule", example=("cup", "profile can(What)"))
def profile(kb: KnowledgeBase, statement: Statement) -> Result:
    return features.profile(kb.base, subject(statement))


@CHANGE.command(
    "assert",
    "CLAUSE",
    "Add a fact or a rule",
    example=("cup", "assert weight(mug3, 7, oz)", "assert heavy(X) :- weight(X, W, oz), W >= 16", "heavy(X)"),
    remark="A rule needs no `assert` before it.",
)
def assert_(kb: KnowledgeBase, statement: Statement) -> Result:
    return loading.edit(kb.base, add=operands(subject(statement), ","), source=statement.source)


@CHANGE.command(
    "retract", "PATTERN", "Remove the facts or rules that match", example=("cup", "retract weight(mug1, _, _)")
)
def retract(kb: KnowledgeBase, statement: Statement) -> Result:
    return loading.edit(kb.base, remove=[subject(statement)], source=statement.source)


@CHANGE.command(
    "change",
    "[add: ...] [del: ...]",
    "Remove and add in one step",
    {"add": "the clauses to add", "del": "patterns for the clauses to remove, which happens first"},
    ("cup", "change del: weight(stein1, _, _) add: weight(stein1, 12, oz)"),
)
def change(kb: KnowledgeBase, statement: Statement) -> Result:
    return loading.edit(kb.base, statement.items("add"), statement.items("del"), statement.source)


@CHANGE.command("undo", "", "Take back the last change", example=("cup", "retract weight(_, _, _)", "undo"))
def undo(kb: KnowledgeBase, statement: Statement) -> Result:
    return loading.undo(kb.base)


@CHANGE.command("derive", "", "Derive everything that follows, and keep it up to date", example=("cup", "derive"))
def derive(kb: KnowledgeBase, statement: Statement) -> Result:
    return derivation.derive(kb.base)


@CHANGE.command(
    "watch",
    "GOAL",
    "Report the answers that each change gains and loses",
    example=("cup", "watch weight(X, W, oz), W < 8", "assert weight(mug3, 7, oz)"),
)
def watch(kb: KnowledgeBase, statement: Statement) -> Result:
    editing.watch(kb.base, subject(statement), source=statement.source)
    return answers.ask(kb.base, subject(statement))


@CHANGE.command(
    "unwatch", "[GOAL]", "Stop watching a goal, or all of them", example=("cup", "watch open(X)", "unwatch")
)
def unwatch(kb: KnowledgeBase, statement: Statement) -> Result:
    goal, watches = statement.subject, kb.base.watches
    ended = [each for each in watches if goal is None or canonical((each.goal,)) == canonical((goal,))]
    if goal is not None and not ended:
        raise KBError(f"`{write(goal)}` is not being watched; `show watches` lists what is", statement.source)
    for each in ended:
        kb.unwatch(each)
    goals = [write(each.goal) for each in ended]
    lines = [f"no longer watching {goal}" for goal in goals] or ["nothing was being watched"]
    return Listing([Node(line, style="dim") for line in lines], {"unwatched": goals})
