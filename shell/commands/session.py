"""The commands for files and for the shell itself, and the help on statements."""

from ...engine.api import features
from ...engine.api.knowledge_base import KnowledgeBase
from ...engine.files import loading, saving
from ...engine.report.listing import Listing
from ...engine.report.model import Table
from ...engine.report.result import Result
from ...kb.clauses import Statement, items_of
from ...kb.errors import KBError
from ...kb.formats.catalog import LOAD_OPTIONS
from ..settings import MAX_TIMEOUT, Settings
from . import manual
from .table import CommandGroup, flag, subject

FILES, DECLARE, SHELL = CommandGroup("files"), CommandGroup("declare"), CommandGroup("shell")

_LOAD_KEYS = {key: option.help for key, option in LOAD_OPTIONS.items()}
_SETTINGS = {
    "growth": "the steps allowed to a recursion that builds new terms or numbers",
    "timeout": "the seconds allowed to each command; 0 is no limit",
}


@FILES.command("load", '"FILE"', "Load a program, a table, a database or PDDL", _LOAD_KEYS, ("cup", 'load "robot"'))
def load(kb: KnowledgeBase, statement: Statement) -> Result:
    return loading.load(kb.base, items_of(subject(statement)), statement.sections, statement.source)


@FILES.command(
    "reload",
    "[force: true]",
    "Read the files afresh, keeping the changes made here",
    {"force": "`true` to go on though a file has a new version of something that was changed here, and keep both"},
    ("cup", "assert weight(mug3, 7, oz)", "reload", "weight(mug3, W, oz)"),
)
def reload(kb: KnowledgeBase, statement: Statement) -> Result:
    return loading.reload(kb.base, flag(statement, "force"))


@FILES.command(
    "save",
    '["FILE"]',
    "Write the whole base as one .kb file",
    {"replace": "`true` to write over a file that `save` did not write, or that has changed since"},
    ("cup", "assert weight(mug3, 7, oz)", 'save "kitchen.kb"'),
)
def save(kb: KnowledgeBase, statement: Statement) -> Result:
    return saving.save(kb.base, statement.subject, flag(statement, "replace"), statement.source)


FILES.describe(
    "to",
    'COMMAND to: "FILE"',
    "Also write the result to a file",
    example=("cup", 'why concept22(mug1) to: "proof.html"'),
    remark="Any result can be .txt, .json, .html or .dot; answers .csv, .tsv, .xlsx, .parquet, .jsonl or .kb; "
    "and a plan .plan.",
)
DECLARE.describe(
    "operator",
    "operator HEAD [pre: ...] [add: ...] [del: ...] [set: ...] [cost: N].",
    "Define an action for plans",
    {
        "pre": "the goals that must hold before it",
        "add": "the facts that it adds",
        "del": "the facts that it deletes, before adding",
        "set": "facts whose last argument it computes and replaces",
        "cost": "what a step costs; 1 if left out",
    },
    ("cup", "operator rinse(X) pre: empty(X) add: rinsed(X).", "plan rinsed(mug1)"),
)
DECLARE.describe(
    "goal",
    "goal GOAL.",
    "Set the goal that a bare `plan` works for",
    {},
    ("cup", "goal holding(robbie, mug1).", "plan"),
)
DECLARE.describe(
    "never", "never GOAL.", "Refuse any change that makes a goal true", {}, ("cup", "never weight(_, W, _), W < 0.")
)
DECLARE.describe(
    "say",
    'say GOAL as: "TEXT" [cite: "TEXT"].',
    "Give a goal plain words for explanations",
    {
        "as": "a sentence, in which {X} stands for the value of X",
        "cite": "the provision that brief reasons give with it",
    },
    ("cup", 'say weight(X, W, oz) as: "{X} weighs {W} ounces".', "why weight(mug1, W, oz)"),
)
DECLARE.describe(
    "operational",
    "operational NAME/ARITY.",
    "Make generalization stop at a predicate",
    {},
    ("cup", "operational stable/1."),
)
DECLARE.describe(
    "relation",
    "relation NAME(COLUMN, COLUMN: TYPE, ...) [key: COLUMNS] [fixed: true].",
    "Declare a predicate, with the names and types of its columns",
    {
        "key": "the columns that no two rows may agree in",
        "fixed": "`true` if no repair may change it",
        "repeats": "`merge` lets a total count equal amounts once",
    },
    ("cup", "relation price(item: text, pence: integer) key: item.", "assert price(mug1, 450)", "price{pence: P}"),
    remark="A type is text, integer, number, date, timestamp or a list of values. `relation NAME/ARITY` also works.",
)


@SHELL.command(
    "show",
    "[NAME | TOPIC]",
    "Show what is loaded: all of it, one kind, or one name",
    {"of": "with `dependencies`, the predicate to start from"},
    ("cup", "show operators", "show weight", "show concept22", "show dependencies of: concept22"),
    "The topics are predicates, rules, operators, concepts, abstractions, constraints, templates, tests, "
    "dependencies, watches, builtins.",
    asks=True,
)
def show(kb: KnowledgeBase, statement: Statement) -> Result:
    return features.show(kb.base, statement.subject, statement.sections.get("of"), statement.source)


@SHELL.command(
    "set", "[growth: N] [timeout: SECONDS]", "Show or change the limits", _SETTINGS, ("cup", "set timeout: 30")
)
def set_(kb: KnowledgeBase, statement: Statement) -> Result:
    controls, settings = kb.base.controls, kb.base.root.state(Settings)
    growth = statement.sections.get("growth", controls.growth_limit)
    timeout = statement.sections.get("timeout", settings.timeout)
    if not isinstance(growth, int) or growth < 1:
        raise KBError("`growth:` takes a whole number of steps, 1 or more", statement.source)
    if not isinstance(timeout, int | float) or not 0 <= timeout <= MAX_TIMEOUT:
        raise KBError(f"`timeout:` takes a number of seconds up to {MAX_TIMEOUT:,}, or 0 for none", statement.source)
    controls.growth_limit, settings.timeout = growth, timeout
    values = {"growth": growth, "timeout": timeout}
    rows = [[name, f"{value:,}", _SETTINGS[name]] for name, value in values.items()]
    return Listing([Table(["setting", "value", "meaning"], rows)], values)


@SHELL.command("help", "[COMMAND]", "List the commands, or explain one", example=("cup", "help whynot"))
def help_(kb: KnowledgeBase, statement: Statement) -> Result:
    return manual.index() if statement.subject is None else manual.page(statement.subject, statement.source)


@SHELL.command("quit", "", "Leave", example=("cup", "quit"))
def quit_(kb: KnowledgeBase, statement: Statement) -> Result:
    """The loop that reads commands ends when it sees this word."""
    return Listing([], {"quit": True})


SHELL.describe("open", "open N | open all", "Open a folded branch, at the prompt")
SHELL.describe("more", "more | more all", "Show the next page, or all the rest, at the prompt")
