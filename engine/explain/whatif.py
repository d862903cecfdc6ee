"""`whatif`: the answers under a supposed change, beside those there are now."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...kb.errors import KBError, Source
from ...kb.syntax.writer import Writer, write, write_key
from ...kb.terms import Term
from ..core.answers import Answers, ask, shown_variables
from ..core.base import Base
from ..core.editing import change_of
from ..core.integrity import check_supposed
from ..report.model import Block, Node, Table
from ..report.result import Result
from ..rules import check_goal
from . import versions

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(repr=False)
class WhatIf(Result):
    answers: Answers
    gained: Answers
    lost: Answers
    violates: Term | None  # an instance of a `never` that the change would make true
    comparison: "versions.Compared | None" = None  # with `by:`, the old answers paired with the new

    @property
    def found(self) -> bool:
        return self.answers.found

    @property
    def changed(self) -> "list[versions.Difference]":
        return self._paired().changed

    @property
    def totals(self) -> dict[str, dict[str, int | float]]:
        return self._paired().totals

    @property
    def untotalled(self) -> dict[str, str]:
        return self._paired().untotalled

    def _paired(self) -> "versions.Compared":
        if self.comparison is None:
            raise KBError("old and new answers are paired only if `whatif` is given `by`")
        return self.comparison

    def report(self) -> list[Block]:
        blocks = self._listing() if self.comparison is None else self.comparison.report()
        if self.violates is not None:
            refusal = f"this change would be refused, as it breaks a `never`: {write(self.violates)}"
            blocks.append(Node(refusal, style="bad"))
        return blocks

    def _listing(self) -> list[Block]:
        changed = self.gained.found or self.lost.found
        blocks = self._table() if self.answers.names and changed else self.answers.report()
        if self.answers.names:
            summary = f"{len(self.gained):,} gained, {len(self.lost):,} lost" if changed else "the same as now"
        else:
            summary = f"as things are, it {'holds' if self.lost else 'does not hold'}" if changed else "the same as now"
        return [*blocks, Node(summary, style="dim")]

    def _table(self) -> list[Block]:
        gained = set(self.gained.rows)
        kept = [row for row in self.answers.rows if row not in gained]
        marked = ((self.gained.rows, "gained"), (self.lost.rows, "lost"), (kept, ""))
        rows = [[*Writer(*row).texts(row), mark] for rows, mark in marked for row in rows]
        return [Table([*self.answers.names, "change"], rows)]

    def draw(self, sheet: "Figure") -> None:
        self._paired().draw(sheet)

    def to_json(self) -> dict[str, Any]:
        return {
            **self.answers.to_json(),
            "gained": self.gained.to_json()["answers"],
            "lost": self.lost.to_json()["answers"],
            "violates": None if self.violates is None else write(self.violates),
            **({} if self.comparison is None else self.comparison.to_json()),
        }

    def own_format(self, suffix: str) -> str | bytes | None:
        return (self.answers if self.comparison is None else self.comparison).own_format(suffix)


def whatif(
    base: Base,
    goal: Term,
    add: Sequence[Term] = (),
    remove: Sequence[Term] = (),
    by: Sequence[Term] | None = None,
    source: Source | None = None,
) -> WhatIf:
    with base:
        change = change_of(base, add, remove, source)
        unknown = [clause.key for clause in change.add if base.kind_of(clause.key) == "undefined"]
        supposed = base.overlay(change)
        check_supposed(supposed.store, change.add)
        for clause in change.add:
            check_goal(clause.goal, supposed.program)
        after, violation = ask(supposed, goal, source=source), supposed.violation()
        used = supposed.program.dependencies(goal)
        for key in dict.fromkeys(key for key in unknown if key not in used):
            base.warn(f"the goal does not rest on `{write_key(key)}`, which is new{base.suggestion(key)}", source)
        query, inputs = base.prepare(goal, shown_variables(goal))
        old, new = set(query.rows(inputs)), set(after.rows)
        gained, lost = Answers(after.names, new - old), Answers(after.names, old - new)
        comparison = None if by is None else versions.compare(base, supposed, goal, by, source)
        return WhatIf(after, gained, lost, violation and violation[0], comparison)
