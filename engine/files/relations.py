"""The `relation` statement."""

from collections.abc import Sequence
from dataclasses import replace

from ...kb.change import Change
from ...kb.clauses import Statement
from ...kb.declarations import declaration_of, declared_keys, folded, is_signature
from ...kb.edits import Edit
from ...kb.errors import ReadError
from ...kb.goals import RESERVED
from ...kb.store import Store
from ...kb.syntax.writer import write_key
from ...kb.terms import CONS, Key, Struct, struct
from ..core.base import Base
from ..rules import check_head

_MAX_ARITY = 100_000  # far past any table; a larger number is a mistake, and would fill the memory
_DECLARE_FIRST = "list them all in that order, or declare the relation before its table is loaded"


def declare(base: Base, statements: list[Statement], withdraw: Sequence[Statement] = ()) -> None:
    """Take in some `relation` statements, in the place of those to `withdraw`. A signature replaces an earlier one."""
    if withdraw:
        base.apply(Change(withdraw=list(withdraw)))
    signatures: dict[Key, Statement] = {}
    for statement in statements:
        key = _checked_key(statement)
        if is_signature(statement) and signatures.setdefault(key, statement).identity != statement.identity:
            problem = f"the columns of `{write_key(key)}` are also declared at {signatures[key].source}"
            raise ReadError(f"{problem}; keep one of the two", statement.source)
    replaced = [old for key, new in signatures.items() for old in _replaced_by(base.store, key, new)]
    if statements:
        base.apply(Change(declare=statements, withdraw=replaced))
    for key in declared_keys(statements):
        base.store.declaration(key)  # reading it refuses a key that is no column


def declare_typed(base: Base, typed: Change) -> list[Edit]:
    """Declare the signatures of a change that comes from no file, so that they govern the tables that are read next."""
    with base.transaction() as changed:
        declare(base, list(filter(is_signature, typed.declare)))
    return changed.edits


def _replaced_by(store: Store, key: Key, signature: Statement) -> list[Statement]:
    """The earlier signature of a predicate. Raises `ReadError` if the new one would rename the facts that it has."""
    names = [folded(name) for name in declaration_of(key, [replace(signature, sections={})]).names]
    if twice := [name for position, name in enumerate(names) if name in names[:position]]:
        raise ReadError(f"the column `{twice[0]}` is named twice", signature.source)
    earlier = [each for each in store.declarations(key) if is_signature(each)]
    if signature.identity in [each.identity for each in earlier]:
        return []
    for old in store.named(key[0]):
        own = list(map(folded, old.names))
        moves = any(new != here and new in own for new, here in zip(names, own))
        is_meant = moves if old.predicate == key else not old.signature and set(names) < set(own)
        if is_meant and len(store.relations.get(old.predicate, ())):
            problem = f"`{write_key(old.predicate)}` has facts already, with the columns {', '.join(old.names)}"
            advice = "change the declaration in its file, and `reload`" if old.signature else _DECLARE_FIRST
            raise ReadError(f"{problem}; {advice}", signature.source)
    return earlier


def _is_no_name(key: Key) -> bool:
    """Whether it is how `a/b`, a list or several predicates with commas between them are read."""
    return key in RESERVED or key in (("/", 2), (CONS, 2))


def _checked_key(statement: Statement) -> Key:
    """The predicate that a statement declares. Raises `ReadError` if the statement is ill formed."""
    keys, columns = declared_keys([statement]), statement.items("columns")
    if not keys or (key := keys[0])[1] > _MAX_ARITY or (is_signature(statement) and _is_no_name(key)):
        raise ReadError("`relation` takes a predicate written as name(column, ...) or name/arity", statement.source)
    check_head(struct(key[0], *[0] * key[1]), statement.source)
    if "columns" in statement.sections and (len(columns) != key[1] or any(type(name) is not str for name in columns)):
        raise ReadError(f"`columns:` takes a name for each argument of `{write_key(key)}`", statement.source)
    if statement.sections.get("repeats", "merge") not in ("merge", "unresolved"):
        advice = "to keep each row of a table, say `repeats: number` on its `load`"
        raise ReadError(f"`repeats:` takes `merge` here; {advice}", statement.source)
    if statement.sections.get("keep") not in [
        None,
        *(Struct(kind, (i + 1,)) for kind in ("min", "max") for i in range(key[1])),
    ]:
        raise ReadError("`keep:` takes `min(N)` or `max(N)`, where `N` is the number of an argument", statement.source)
    return key
