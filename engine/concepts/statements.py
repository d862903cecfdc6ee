"""Loading `operational`, `concept` and `formulate` statements."""

from ...kb.change import Change
from ...kb.clauses import Statement
from ..base import Base


def declare(base: Base, statements: list[Statement]) -> None:
    base.apply(Change(declare=[statement for statement in statements if statement.word == "operational"]))
