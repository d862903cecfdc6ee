"""Facts that were added or removed on top of the files follow their columns, when a `reload` finds that those moved."""

from dataclasses import replace

from ...kb.change import Change
from ...kb.clauses import Clause, Statement
from ...kb.declarations import Declaration, declared_keys, folded, has_names
from ...kb.errors import ReadError, Source
from ...kb.names import Lookup, terms_of
from ...kb.repeats import repeated_key
from ...kb.store import Store, is_fact
from ...kb.syntax.writer import write_text
from ...kb.terms import Key, Struct, Term, Var, args_of, key_of, struct, subterms
from ...kb.values import NULL
from ..core.base import Base


def following_columns(base: Base, on_top: Change, before: Lookup, force: bool) -> Change:
    """The same change for the columns that the base has now. `before` gives those that it had when it was made.

    Unless it is forced, raises `ReadError` if one of its rules or statements would then read the wrong columns.
    """
    own = declared_keys(filter(has_names, on_top.declare))
    keys = {each.key for each in on_top.tables} | {each.key for each in on_top.add + on_top.remove if is_fact(each)}
    by_position = {} if force else _goals_by_position(on_top)
    for key in sorted({*keys, *by_position}.difference(own)):
        for old in [each for each in before(key[0]) if each.predicate == key]:
            if new := _successor(old, base.store):
                if key in by_position:
                    raise _stranded(new, by_position[key])
                on_top = _moved(base, on_top, old, new)
    return on_top


def _goals_by_position(change: Change) -> dict[Key, Source | None]:
    """The predicates that a change's rules and statements mention without naming columns, each with such a place."""
    statements = [each for each in change.declare if each.word != "relation"]
    items: list[Clause | Statement] = [*(each for each in change.add if not is_fact(each)), *statements]
    return {
        key_of(part): item.source
        for item in items
        for part in subterms(*terms_of(item))
        if type(part) is Struct and type(part.name) is str
    }


def _stranded(new: Declaration, source: Source | None) -> ReadError:
    """The error for a rule or a statement that takes by position the columns of a relation in which they moved."""
    name = write_text(new.predicate[0])
    problem = f"this takes the columns of `{name}` by position, and they are now {', '.join(new.names)}"
    advice = f"write it with `{name}{{...}}`, which follows them, or keep it as it is with `reload force: true`"
    return ReadError(f"{problem}, so nothing was reloaded; {advice}", source)


def _successor(old: Declaration, store: Store) -> Declaration | None:
    """The declaration that has taken the place of another, if a column has moved, come or gone."""
    names, known = list(map(folded, old.names)), store.named(old.predicate[0])
    if same := [each for each in known if each.predicate == old.predicate]:
        has_moved = any(name != here and name in names for name, here in zip(map(folded, same[0].names), names))
        return same[0] if has_moved else None
    return known[0] if len(known) == 1 and not set(names).isdisjoint(map(folded, known[0].names)) else None


def _moved(base: Base, change: Change, old: Declaration, new: Declaration) -> Change:
    """The change with its facts of one relation rearranged from the `old` columns into the `new` ones."""
    positions = {folded(name): position for position, name in enumerate(old.names)}
    sources = [positions.get(folded(name)) for name in new.names]

    def is_own(clause: Clause) -> bool:
        return is_fact(clause) and old.predicate in (clause.key, repeated_key(clause.key))

    def placed(clause: Clause, is_pattern: bool) -> Term:
        row = args_of(clause.head)
        return struct(clause.key[0], *[row[i] if i is not None else Var() if is_pattern else NULL for i in sources])

    tables = [each for each in change.tables if each.key == old.predicate]
    if None in sources and (tables or any(map(is_own, change.add))):
        base.warn(
            f"`{write_text(old.predicate[0])}` has a new column, which is `null` in the facts that were added here"
        )
    add = [replace(each, head=placed(each, False)) if is_own(each) else each for each in change.add]
    gone = [Clause(fact) for each in filter(is_own, change.remove) for fact in base.store.facts(placed(each, True))]
    moved = [
        replace(each, columns=[[NULL] * len(each) if i is None else each.columns[i] for i in sources])
        for each in tables
    ]
    remove = [each for each in change.remove if not is_own(each)] + gone
    return replace(
        change, add=add, remove=remove, tables=[each for each in change.tables if each.key != old.predicate] + moved
    )
