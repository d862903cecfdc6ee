"""A case: the base with some facts assumed, which replace the stored ones that have their keys."""

from dataclasses import replace

from ...kb.change import Change
from ...kb.clauses import Clause
from ...kb.errors import KBError, Source
from ...kb.goals import TRUE
from ...kb.store import Store, is_fact
from ...kb.syntax.writer import write, write_key
from ...kb.terms import Key, Row, args_of, struct
from ..rules import check_head
from .base import Base
from .computed import PROVIDERS
from .lint import unquoted_dates

_ALIKE = 0.75  # the share of their letters that two names have in common, from which one is a slip for the other


def assume(base: Base, change: Change) -> Base:
    """An overlay of the base that also has the clauses and tables of a change. Use it inside `with base:`.

    Raises `KBError` if they break a type, a key or a `never`, or if a name seems to be misspelt.
    """
    for clause in change.add:
        check_head(clause.head, clause.source)
        if clause.body == TRUE and not is_fact(clause):
            advice = "put a name that starts with a capital in quotes"
            raise KBError(f"`{write(clause.head)}` has a variable, so it cannot be assumed; {advice}", clause.source)
    _check_names(base, change)
    base.warnings += unquoted_dates(change.add)
    if base is base.root:
        base.violation()  # so that the case maintains each `never` from the base's, and need not derive it whole
    case = base.overlay()
    case.reactions = base.root.reactions
    try:
        case.apply(replace(change, remove=_replaced(base.store, change), notes_repeats=True))
    except KBError:
        case.release()
        raise
    return case


def _check_names(base: Base, change: Change) -> None:
    """Facts that no rule reads change no answer, so a slip in a name would pass for a case without them."""
    places: dict[Key, Source | None] = {clause.key: clause.source for clause in change.add if is_fact(clause)}
    places |= {table.key: None for table in change.tables}
    read = {key for clause in change.add for key in clause.goal.called_keys()}
    read.update(key for provider in PROVIDERS for key in provider.reads)
    for key, source in places.items():
        if key not in read and base.kind_of(key) != "user" and key not in (known := base.known_keys()):
            from difflib import SequenceMatcher

            alike = [each for each in known if SequenceMatcher(None, key[0], each[0]).ratio() >= _ALIKE]
            unknown = f"no rule reads `{write_key(key)}`"
            if key[1] == 0 and "." in key[0]:
                raise KBError(f"`assuming` takes facts, not the name of a file; `load` `{key[0]}` instead", source)
            if alike:
                meant = " or ".join(f"`{write_key(each)}`" for each in alike)
                raise KBError(f"{unknown}; did you mean {meant}? If not, declare it with `relation`", source)
            if any(base.store.all_rules()):
                base.warn(f"{unknown}; declare it with `relation` if only goals use it", source)


def _replaced(store: Store, change: Change) -> list[Clause]:
    """The stored facts that have the same key as one that a change adds."""
    tables = [(clause.key, [[arg] for arg in args_of(clause.head)]) for clause in change.add if is_fact(clause)]
    found = []
    for key, columns in [*tables, *((table.key, table.columns) for table in change.tables)]:
        declaration, relation = store.declaration(key), store.relations.get(key)
        if declaration and declaration.key is not None and relation and columns and len(columns[0]):
            if len(relation) < len(columns[0]):
                keys: set[Row] = set(zip(*[columns[i] for i in declaration.key], strict=True)) or {()}
                rows = [row for row in relation.scan() if declaration.key_of(row) in keys]
            else:
                rows = [old for row in zip(*columns) for old in relation.matching(declaration.same_key(row))]
            found += [Clause(struct(key[0], *row)) for row in rows]
    return found
