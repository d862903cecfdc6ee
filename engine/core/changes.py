"""What a change did, and what it did to the goals being watched."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from ...kb.relation import Relation
from ...kb.store import Edit
from ...kb.syntax.writer import write
from ...kb.terms import Row, Term, row_order
from ...kb.unify import substitute
from ..report.model import Block, Node, counted
from ..report.result import Result
from ..rules import Query

Callback = Callable[[list[Term], list[Term]], object]  # takes the instances gained, and those lost


class Watch:
    """A goal whose answers are compared after each change: only the rows that it touched, where those are known."""

    def __init__(self, goal: Term, query: Query, callback: Callback | None = None) -> None:
        self.goal, self.callback = goal, callback
        self._query = query
        self._answers: set[Row] = set()
        self._relation: Relation | None = None
        self._gained: Collection[Row] = ()
        self._lost: Collection[Row] = ()
        self.compare()
        self.accept()

    def __len__(self) -> int:
        return len(self._answers)

    def compare(self) -> tuple[list[Term], list[Term]]:
        relation = self._query.keep()
        if relation is not None and relation is self._relation and relation.log is not None:
            self._gained = {row for row in relation.log if row not in self._answers and row in relation}
            self._lost = {row for row in relation.log if row in self._answers and row not in relation}
        else:
            now = set(self._query.rows())
            self._gained, self._lost = now - self._answers, self._answers - now
        return self._instances(self._gained), self._instances(self._lost)

    def accept(self) -> None:
        """The change that was last compared stands."""
        self._answers.update(self._gained)
        self._answers.difference_update(self._lost)
        self._relation = self._query.kept
        if self._relation is not None:
            self._relation.log = []

    def stop(self) -> None:
        """Let go of the answers, so that changes no longer maintain them or log their rows."""
        self._query.release()
        self._relation, self._answers = None, set()

    def notify(self) -> None:
        if self.callback and (self._gained or self._lost):
            self.callback(self._instances(self._gained), self._instances(self._lost))

    def _instances(self, rows: Collection[Row]) -> list[Term]:
        query = self._query
        return [substitute(query.goal, dict(zip(query.outputs, row))) for row in sorted(rows, key=row_order)]


@dataclass(repr=False)
class Changed(Result):
    """How many clauses came and went; and, once something is watched, its instances that did."""

    added: int = 0
    removed: int = 0
    gained: list[Term] = field(default_factory=list)
    lost: list[Term] = field(default_factory=list)
    statements: int = 0  # how many came or went
    edits: list[Edit] = field(default_factory=list)

    def count(self, edits: list[Edit]) -> None:
        self.edits = edits
        self.added, self.removed = sum(edit.added for edit in edits), sum(edit.removed for edit in edits)
        self.statements = sum(each.word != "relation" for edit in edits for each in edit.declared + edit.withdrawn)

    def follow(self, watches: list[Watch]) -> None:
        for watch in watches:
            gained, lost = watch.compare()
            self.gained, self.lost = [*dict.fromkeys(self.gained + gained)], [*dict.fromkeys(self.lost + lost)]

    def report(self) -> list[Block]:
        parts = [
            f"{verb} {counted(count, 'clause')}"
            for verb, count in (("added", self.added), ("removed", self.removed))
            if count
        ]
        summary = ", ".join(parts) or ("done" if self.statements else "nothing changed")
        gained = [Node(f"+ {write(term)}", style="good") for term in self.gained]
        return [Node(summary, style="dim"), *gained, *(Node(f"- {write(term)}", style="bad") for term in self.lost)]

    def to_json(self) -> dict[str, Any]:
        watched = {"gained": list(map(write, self.gained)), "lost": list(map(write, self.lost))}
        return {"added": self.added, "removed": self.removed, **watched}
