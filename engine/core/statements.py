"""What the engine knows of each kind of statement. The table that names them all is in engine/api/statements.py."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ...kb.clauses import Statement
from ...kb.syntax.reader import STATEMENTS
from ..report.result import Result
from .base import Base


class StatementGroup(NamedTuple):
    """Kinds of statement that one function takes into a base, all those of a load together."""

    keys: Mapping[str, str]  # for each statement's word, the keys of its sections, with spaces between
    declare: Callable[[Base, list[Statement]], object]
    show: Callable[[Base, str], Result | None] | None = None  # tells all about the one that has this name


STATEMENT_GROUPS: list[StatementGroup] = []


def define_statements(*groups: StatementGroup) -> None:
    """From now on these are read as statements, and a load declares them in this order."""
    STATEMENT_GROUPS.extend(groups)
    STATEMENTS.update({word: keys.split() for group in groups for word, keys in group.keys.items()})
