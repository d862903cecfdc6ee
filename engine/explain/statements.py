"""Loading `say` statements."""

from ...kb.change import Change
from ...kb.clauses import Statement
from ...kb.terms import Row
from ...kb.unify import canonical
from ..core.base import Base
from .wording import Template


def declare(base: Base, statements: list[Statement]) -> None:
    """A wording replaces any earlier one of the same goal."""
    latest = {_pattern(statement): statement for statement in statements}
    replaced = [old for old in base.store.statements("say") if latest.get(_pattern(old), old).identity != old.identity]
    base.apply(Change(declare=list(latest.values()), withdraw=replaced))


def _pattern(statement: Statement) -> Row:
    return canonical((Template.read(statement).pattern,))
