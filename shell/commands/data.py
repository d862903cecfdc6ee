"""Files in, and the whole base out."""

from ...engine.api.knowledge_base import KnowledgeBase
from ...engine.files import loading, saving
from ...engine.report.result import Result
from ...kb.clauses import Statement, items_of
from .table import command, flag, subject

_LOAD_KEYS = {
    "name": "the relation that a table becomes; by default it is named after the file",
    "repeats": "what identical rows are: `merge` makes them one fact, and `number` puts the row's number first",
    "header": "`false` if the first row is data, `true` if it is the header, or the header's line",
    "footer": "how many lines at the end are totals or notes, and not rows",
    "separator": 'what stands between cells, such as ";" or `tab`',
    "decimal": 'the decimal mark: "." or ","',
    "missing": 'the cells that stand for no value, such as "NA" or "NA, -"',
    "table": "the one table or view to take from a database",
    "utility": "read a grid of actions by states as this model's utilities",
    "attribute": "the attribute that such a grid scores",
}


@command("load", '"FILE"', "Load a program, a table, a database or PDDL", _LOAD_KEYS, ("cup", 'load "robot"'))
def load(kb: KnowledgeBase, statement: Statement) -> Result:
    return loading.load(kb.base, items_of(subject(statement)), statement.sections, statement.source)


@command(
    "reload",
    "[force: true]",
    "Read the files afresh, keeping the changes made here",
    {"force": "`true` to go on though a file has a new version of something that was changed here, and keep both"},
    ("cup", "assert weight(mug3, 7, oz)", "reload", "weight(mug3, W, oz)"),
)
def reload(kb: KnowledgeBase, statement: Statement) -> Result:
    return loading.reload(kb.base, flag(statement, "force"))


@command(
    "save",
    '["FILE"]',
    "Write the whole base as one .kb file",
    {"replace": "`true` to write over a file that `save` did not write, or that has changed since"},
    ("cup", "assert weight(mug3, 7, oz)", 'save "kitchen.kb"'),
)
def save(kb: KnowledgeBase, statement: Statement) -> Result:
    return saving.save(kb.base, statement.subject, flag(statement, "replace"), statement.source)
