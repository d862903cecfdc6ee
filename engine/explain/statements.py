"""Loading `say` and `test` statements."""

from ...kb.change import Change
from ...kb.clauses import Statement
from ...kb.errors import ReadError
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


def declare_tests(base: Base, statements: list[Statement]) -> None:
    """A test is only stored, so the rules that it tests may come later. Two may have one name, and both are run."""
    for statement in statements:
        if not isinstance(statement.subject, str) or "expect" not in statement.sections:
            form = 'test "an adult" assuming: age(ann, 18) expect: adult(ann)'
            raise ReadError(f"a test has a name and a goal that must hold: {form}", statement.source)
    base.apply(Change(declare=statements))
