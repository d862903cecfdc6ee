"""Telling a pasted piece of a file, whose facts are to be added, from a run of questions."""

from ...engine.core.snapshot import Snapshot
from ...kb.errors import ReadError
from ...kb.goals import TRUE
from ...kb.syntax.reader import read_program
from ...kb.terms import is_ground
from ..runner import VOCABULARY


def is_program(base: Snapshot, text: str) -> bool:
    """Whether a text reads as a file, defines something new, and holds nothing that looks like a question."""
    try:
        change = read_program(text, "", operators=base.store.operators, places=False)
    except ReadError:
        return False
    rules = [clause for clause in change.add if clause.body != TRUE]
    facts = [clause for clause in change.add if clause.body == TRUE]
    keys = {fact.key for fact in facts} | {table.key for table in change.tables}
    if any(base.store.rules(key) or base.kind_of(key) not in ("user", "undefined") for key in keys):
        return False
    if any(name in VOCABULARY and not arity for name, arity in keys):
        return False
    # A fact before a rule of its own predicate is a base case; after the last one, it is someone trying them out.
    last_rule = {rule.key: rule.source.line for rule in rules if rule.source}
    lines = [(fact.key, fact.source.line) for fact in facts if fact.source]
    lines += [(table.key, table.lines[-1]) for table in change.tables if table.lines]
    if any(line > last_rule.get(key, line) for key, line in lines):
        return False
    if any(not is_ground(fact.head) and fact.key not in last_rule for fact in facts):
        return False
    return bool(rules or change.declare) or any(base.kind_of(key) == "undefined" for key in keys)
