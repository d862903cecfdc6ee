"""A query as a user asks it, and its answers."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

from ..kb.clauses import outer_variables
from ..kb.errors import KBError, Source
from ..kb.syntax.writer import Writer
from ..kb.terms import Row, Term, Var, row_order
from ..kb.values import to_json, to_python
from .base import Base
from .report.model import Block, Node, Table
from .report.result import Result


class Answers(Result):
    """A sequence of `{variable: value}` in standard order. A yes has one empty answer, and a no has none."""

    def __init__(self, names: Sequence[str], rows: Collection[Row], complete: bool = True) -> None:
        self.names = names
        self.complete = complete  # False if a limit cut them short
        self._rows = rows

    @cached_property
    def rows(self) -> list[Row]:
        return in_order(self._rows)

    @property
    def found(self) -> bool:
        return bool(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        names = self.names
        for row in self.rows if len(self._rows) > 1 else self._rows:
            yield dict(zip(names, map(to_python, row)))

    def __getitem__(self, index: int) -> dict[str, Any]:
        return dict(zip(self.names, map(to_python, self.rows[index])))

    def report(self) -> list[Block]:
        if not self.names or not self.rows:
            return [Node("yes", style="good") if self.rows else Node("no", style="bad")]
        table = Table(self.names, [Writer(*row).texts(row) for row in self.rows])
        return [table] if self.complete else [table, Node("and more", style="dim")]

    def to_json(self) -> dict[str, Any]:
        answers = [
            dict(zip(self.names, [to_json(term, lambda variable: variable.name) for term in row])) for row in self.rows
        ]
        return {"answers": answers, "complete": self.complete}


def in_order(rows: Collection[Row]) -> list[Row]:
    try:
        return sorted(rows)  # the same order, much faster, while each column is all text or all numbers
    except TypeError:
        return sorted(rows, key=row_order)


def shown_variables(goal: Term) -> list[Var]:
    return [variable for variable in outer_variables(goal) if not variable.name.startswith("_")]


def ask(base: Base, goal: Term, limit: int | None = None, source: Source | None = None) -> Answers:
    if limit is not None and (type(limit) is not int or limit < 0):
        raise KBError("`limit:` takes a whole number, 0 or more", source)
    with base:
        base.check_query(goal, source)
        outputs = shown_variables(goal)
        names = [variable.name for variable in outputs]
        query, key = base.prepare(goal, outputs)
        if limit is None:
            return Answers(names, list(query.rows(key)))
        rows, complete = query.some(key, limit)
        return Answers(names, in_order(rows)[:limit], complete and len(rows) <= limit)
