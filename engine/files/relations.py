"""The `relation` statement."""

from ...kb.change import Change
from ...kb.clauses import Statement
from ...kb.errors import ReadError
from ...kb.store import declared_keys
from ...kb.syntax.writer import write_key
from ...kb.terms import Struct, indicated_key, struct
from ..core.base import Base
from ..rules import check_head

_MAX_ARITY = 100_000  # far past any table; a larger number is a mistake, and would fill the memory


def signatures(statements: list[Statement]) -> list[Statement]:
    """The `relation` statements among these that list their columns, as in `relation part(code: text, price)`."""
    return [each for each in statements if each.word == "relation" and not indicated_key(each.subject or "")]


def declare(base: Base, statements: list[Statement]) -> None:
    if not statements:
        return
    for statement in statements:
        _check(statement)
    base.apply(Change(declare=statements))
    for key in declared_keys(statements):
        base.store.declaration(key)


def _check(statement: Statement) -> None:
    keys, columns = declared_keys([statement]), statement.items("columns")
    if not keys or (key := keys[0])[1] > _MAX_ARITY or (key == ("/", 2) and signatures([statement])):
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
