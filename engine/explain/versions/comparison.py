"""`compare`: what changed between two versions, by how much in all, and which rules and facts did it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ....kb.columns.symbols import Column
from ....kb.errors import KBError, Source, did_you_mean
from ....kb.formats.catalog import rows_text
from ....kb.names import Placer
from ....kb.syntax.writer import write
from ....kb.terms import Term, Var, is_number
from ....kb.values import NULL, to_json, to_python
from ...core.answers import shown_variables
from ...core.snapshot import Snapshot
from ...core.sorting import in_order
from ...report.model import Block, Node, Table, and_more
from ...report.result import Result
from .blame import Blame, Culprit
from .pairing import Version, difference, paired
from .picture import draw_comparison
from .sides import VersionSide, in_version
from .totals import Totals, totals_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_ROWS = 10  # of each table that is printed, so that the whole report fits a screen
_MAX_CAUSES = 8  # that one cell names


class Difference(NamedTuple):
    """One changed answer. `old` or `new` is None if that version has none. `because` lists the sources responsible."""

    by: dict[str, Any]
    old: dict[str, Any] | None
    new: dict[str, Any] | None
    because: list[str]


class Impact(NamedTuple):
    """The changes that have the same causes: how many they are, and what they add to each total."""

    causes: list[Culprit]
    changes: int
    totals: dict[str, int | float]

    @property
    def label(self) -> str:
        """The causes in a few words, such as `old.kb:3, 7; new.kb:3`."""
        return _label(self.causes)


def _label(causes: list[Culprit]) -> str:
    places = sorted({(cause.side != "old", cause.source or Source(cause.text)) for cause in causes})
    lines: dict[str, dict[str, None]] = {}
    for _, (file, line, _) in places[:_MAX_CAUSES]:
        lines.setdefault(file, {})[str(line or "")] = None
    text = "; ".join(f"{file}:{', '.join(own)}".removesuffix(":") for file, own in lines.items()) or "not traced"
    return f"{text} and {more:,} more" if (more := len(places) - _MAX_CAUSES) > 0 else text


@dataclass(repr=False, eq=False)
class Compared(Result):
    by: list[str]
    compared: list[str]  # the goal's other variables
    old: Version
    new: Version
    blame: Blame
    totals: Totals  # the `old` and `new` sum over all answers of each compared variable that has numbers
    untotalled: dict[str, str]  # the variables whose sums would lose an amount, each with the reason

    def __len__(self) -> int:
        """How many answers have changed."""
        return len(self.old.places)

    @cached_property
    def changed(self) -> list[Difference]:
        """Each changed answer, in standard order."""
        return self._differences(to_python)

    def effects(self, most: int | None = None) -> tuple[list[Impact], int]:
        """The changes grouped by what is responsible, with the largest groups first, and how many groups there are."""
        numbers, causes_of = self._groups
        counts, effects = np.bincount(numbers), []
        for number in (-counts).argsort(kind="stable")[: np.count_nonzero(counts)][:most].tolist():
            own = np.flatnonzero(numbers == number)
            sums = {name: difference(self.new.parts(name, own), self.old.parts(name, own)) for name in self.totals}
            effects.append(Impact(causes_of(own[0]), len(own), sums))
        return effects, int(np.count_nonzero(counts))

    def moves(self, name: str) -> Column:
        """How far a variable moves in each change, as doubles. An answer that comes or goes moves from or to 0."""
        moves: Column = self.new.floats(name) - self.old.floats(name)
        return moves

    @property
    def summary(self) -> str:
        gained, lost = (int((each.places < 0).sum()) for each in (self.old, self.new))
        counts = {"changed": len(self) - gained - lost, "gained": gained, "lost": lost}
        parts = [f"{count:,} {word}" for word, count in counts.items() if count] or ["nothing changes"]
        return ", ".join([*parts, f"{self.old.size - len(self) + gained:,} the same"])

    @cached_property
    def _groups(self) -> tuple[Column, Callable[[int], list[Culprit]]]:
        return self.blame.groups(len(self))

    # As text

    def report(self) -> list[Block]:
        blocks: list[Block] = [Node(self.summary, style="heading")]
        blocks += [Node(f"no total of {name}: {reason}", style="warning") for name, reason in self.untotalled.items()]
        if self.totals:
            blocks += [Node(""), Table(["total", "old", "new", "change", "up", "down"], self._total_rows())]
        if len(self):
            effects, count = self.effects(_MAX_ROWS)
            rows = [[each.label, f"{each.changes:,}", *map(_figure, each.totals.values())] for each in effects]
            header = ["because of", "answers", *(f"change in {name}" for name in self.totals)]
            blocks += [Node(""), Table(header, rows), *and_more(count - len(rows), "group")]
            blocks += [Node(""), self._movers(), *and_more(len(self) - _MAX_ROWS, "answer")]
        return blocks

    def _total_rows(self) -> list[list[str]]:
        rows = []
        for name, sums in self.totals.items():
            moves, change = self.moves(name), _figure(difference([sums["new"]], [sums["old"]]))
            counts = [f"{np.count_nonzero(each):,}" for each in (moves > 0, moves < 0)]
            rows.append([name, f"{sums['old']:,}", f"{sums['new']:,}", change, *counts])
        return rows

    def _movers(self) -> Table:
        """A table of the changes in which the first amount moves furthest. Ties go to the first in standard order."""
        sizes = np.round(np.abs(self.moves(next(iter(self.totals)))), 6) if self.totals else np.zeros(len(self))
        rivals = np.flatnonzero(sizes >= np.sort(sizes)[-_MAX_ROWS:][0])
        rivals = rivals.take(self._part(rivals)._order)
        chosen = rivals.take((-sizes.take(rivals)).argsort(kind="stable")[:_MAX_ROWS])
        header, columns = self._part(chosen)._table()
        cells = [["" if value == NULL else write(value) for value in column] for column in columns]
        _, causes_of = self._groups
        labels = [_label(causes_of(change)) for change in chosen]
        return Table([*header, "because of"], list(zip(*cells, labels)))

    def _part(self, changes: Column) -> "Compared":
        """A copy of the comparison that has only these changes. Its values can be read, but not its causes."""
        old, new = (each._replace(places=each.places.take(changes)) for each in (self.old, self.new))
        return replace(self, old=old, new=new)

    # As data

    def _keys(self) -> list[list[Term]]:
        """A column for each variable of `by`, with its value in each change."""
        has_old = (self.old.places >= 0).tolist()
        pairs = [zip(has_old, self.old.values(name), self.new.values(name)) for name in self.by]
        return [[old if is_old else new for is_old, old, new in each] for each in pairs]

    @cached_property
    def _order(self) -> list[int]:
        """The numbers of the changes, sorted by their values in standard order."""
        values = [each.values(name) for each in (self.old, self.new) for name in self.compared]
        return [row[-1] for row in in_order(list(zip(*self._keys(), *values, range(len(self)))))]  # type: ignore[misc]

    def _table(self) -> tuple[list[str], list[list[Term]]]:
        """A header, and columns with a cell for each change."""
        header, columns = list(self.by), self._keys()
        for name in self.compared:
            old, new = self.old.values(name), self.new.values(name)
            header, columns = [*header, f"old {name}", f"new {name}"], [*columns, old, new]
            if name in self.totals:
                header.append(f"change in {name}")
                columns.append([difference([b] if is_number(b) else [], [a]) for a, b in zip(old, new)])
        places = zip(self.old.places.tolist(), self.new.places.tolist())
        kinds: list[Term] = ["gained" if old < 0 else "lost" if new < 0 else "changed" for old, new in places]
        return [*header, "answer"], [*columns, kinds]

    def _differences(self, convert: Callable[[Term], Any]) -> list[Difference]:
        """The changes in standard order, with each value passed through `convert`."""

        def records(names: list[str], columns: list[list[Term]]) -> list[dict[str, Any]]:
            rows = zip(*[map(convert, column) for column in columns]) if names else [()] * len(self)
            return [dict(zip(names, row)) for row in rows]

        def answers(version: Version) -> list[dict[str, Any] | None]:
            own = records(self.compared, list(map(version.values, self.compared)))
            return [record if place >= 0 else None for place, record in zip(version.places.tolist(), own)]

        keys, because = records(self.by, self._keys()), self.blame.of_each(len(self))
        found = list(map(Difference, keys, answers(self.old), answers(self.new), because))
        return [found[change] for change in self._order]

    def draw(self, sheet: "Figure") -> None:
        draw_comparison(sheet, self)

    def to_json(self) -> dict[str, Any]:
        effects = [
            {"because": list(dict.fromkeys(map(str, each.causes))), "changes": each.changes, "totals": each.totals}
            for each in self.effects()[0]
        ]
        changed = [each._asdict() for each in self._differences(to_json)]
        return {"changed": changed, "totals": self.totals, "untotalled": self.untotalled, "effects": effects}

    def own_format(self, suffix: str) -> str | bytes | None:
        header, columns = self._table()
        columns.append([" ".join(each) or NULL for each in self.blame.of_each(len(self))])
        return rows_text([*header, "because"], [[each[i] for i in self._order] for each in columns], suffix)


def _figure(value: int | float) -> str:
    return f"{value:,}"


def compare(old: Snapshot, new: Snapshot, goal: Term, by: Sequence[Term], source: Source | None = None) -> Compared:
    """The answers to a goal in two versions of a base, paired by their values of the variables in `by`."""
    shown = {variable.name: variable for variable in shown_variables(goal)}
    for item in by:
        if type(item) is not Var or item.name not in shown:
            advice = did_you_mean(write(item), shown) or f"; it has {', '.join(f'`{v}`' for v in shown) or 'none'}"
            raise KBError(f"`by:` takes variables of the goal's answers, and `{write(item)}` is none{advice}", source)
    keys = list(dict.fromkeys(map(write, by)))
    others = [name for name in shown if name not in keys]
    with old, new:
        before, after = _side(old, "old", goal, source), _side(new, "new", goal, source)
        before.other, after.other = after, before
        compared = [shown[name] for name in others]
        was, now, blame = paired(before, after, [shown[name] for name in keys], compared)
        return Compared(keys, others, was, now, blame, *totals_of({before: was, after: now}, compared))


def _side(base: Snapshot, name: str, goal: Term, source: Source | None) -> VersionSide:
    with in_version(name):
        base.check_query(placed := Placer(base.store.named).term(goal), source)
    return VersionSide(base, name, placed)
