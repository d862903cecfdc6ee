"""The names and counts of what a knowledge base holds, for `show`, completion and the status line."""

from itertools import islice

from ...kb.clauses import Statement
from ...kb.declarations import declared_keys
from ...kb.goals import RESERVED
from ...kb.terms import Key, Term, is_internal, key_of, struct
from ..core.snapshot import Snapshot
from ..report.model import counted
from ..rules import library_keys

# Each kind of statement, under the name that `show` lists it by.
KINDS = {
    "operators": "operator",
    "concepts": "concept",
    "abstractions": "abstract",
    "constraints": "never",
    "templates": "say",
    "tests": "test",
}


def predicates(base: Snapshot, start: str = "") -> list[Key]:
    """The user's predicates in order: all, or those whose names begin with some lower-case text."""
    keys = {*base.store.predicates(), *declared_keys(base.store.statements("relation"))}
    return sorted([key for key in keys if key[0].lower().startswith(start) and not is_internal(key)])


def computed_predicates(base: Snapshot) -> list[Key]:
    return sorted(key for key in base.program.computed if not is_internal(key))


def builtins() -> list[Key]:
    return sorted({*RESERVED, *library_keys()})


def names(base: Snapshot) -> list[str]:
    """The names of the operators, concepts and abstractions."""
    return [name for word in ("operator", "concept", "abstract") for name in by_name(base, word)]


def contents(base: Snapshot) -> dict[str, int]:
    """How many there are of each kind of thing, by its noun."""
    store = base.store
    counts = {
        "fact": sum(len(relation) for key, relation in store.relations.items() if not is_internal(key)),
        "rule": sum(rule.owner is None for rule in store.all_rules()),
    }
    counts |= {plural[:-1]: len(store.statements(word)) for plural, word in KINDS.items()}
    return counts | {"concept": len(by_name(base, "concept"))}


def summary(base: Snapshot) -> str:
    return ", ".join(counted(count, noun) for noun, count in contents(base).items() if count) or "nothing is loaded"


def size_of(base: Snapshot, key: Key) -> str:
    sizes = {"fact": len(base.store.relations.get(key, ())), "rule": len(base.store.rules(key))}
    return ", ".join(counted(count, noun) for noun, count in sizes.items() if count) or "no facts or rules"


def first_facts(base: Snapshot, key: Key, count: int) -> list[Term]:
    """Up to `count` stored facts of a predicate, found without making a row of every fact in a long table."""
    if (relation := base.store.relations.get(key)) is None:
        return []
    blocks = relation.columns() if relation.blocks else ()
    rows = [row for block in blocks for row in block.rows_at(range(min(count, block.size)))] or relation.rows
    return [struct(key[0], *row) for row in islice(rows, count)]


def name_of(statement: Statement) -> str:
    return key_of(statement.sections.get("name", statement.subject or ""))[0]


def by_name(base: Snapshot, word: str) -> dict[str, Statement]:
    """The statements with this word, by name. Of a concept with several definitions, the last."""
    return {name_of(each): each for each in base.store.statements(word)}
