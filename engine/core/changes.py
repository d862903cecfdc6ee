"""What a change did, and what it did to the goals being watched."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from ...kb.declarations import is_counted
from ...kb.edits import Edit
from ...kb.goals import outer_variables
from ...kb.names import Lookup, Placer, left_out
from ...kb.relation import Relation
from ...kb.syntax.writer import write
from ...kb.terms import Row, Term, row_order
from ...kb.unify import substitute
from ..report.model import Block, Node, counted
from ..report.result import Result
from ..rules import Query

Callback = Callable[[list[Term], list[Term]], object]  # takes the instances gained, and those lost


class Watch:
    """A goal whose answers are compared after each change: only the rows that it touched, where those are known."""

    def __init__(self, goal: Term, prepare: Callable[..., Query], callback: Callback | None = None) -> None:
        self.goal, self.callback, self._prepare = goal, callback, prepare
        unnamed = left_out(goal)
        self._query = prepare(goal, outputs=[each for each in outer_variables(goal) if each not in unnamed])
        self._answers: set[Row] = set()
        self._relation: Relation | None = None
        self._gained: Collection[Row] = ()
        self._lost: Collection[Row] = ()
        self.compare()

    def __len__(self) -> int:
        return len(self._answers)

    def follow_columns(self, placer: Placer) -> bool:
        """If the goal names columns that have moved, watch them where they are now. Returns whether they have."""
        if (goal := placer.term(self.goal)) == self.goal:
            return False
        outputs = self._query.outputs
        self._query.release()
        self.goal, self._query = goal, self._prepare(goal, outputs=outputs)
        return True

    @property
    def maintained_as(self) -> object:
        """The predicate whose derived facts are its answers, or None if they must be asked for after every change."""
        return None if self._relation is None else self._query.predicate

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


class Watches:
    """The watches of a base, in the order they were made. A change looks only at those that it may have reached."""

    def __init__(self) -> None:
        self._numbers: dict[Watch, int] = {}
        self._count = count()
        self._by_text: dict[str, Watch] = {}  # those with no callback, of which one for each goal is enough
        self._by_predicate: dict[object, set[Watch]] = {}  # None has those whose answers are not maintained
        self._places: dict[Watch, object] = {}
        self._placed_by: Lookup | None = None

    def __iter__(self) -> Iterator[Watch]:
        return iter(list(self._numbers))

    def __contains__(self, watch: object) -> bool:
        return isinstance(watch, Watch) and watch in self._numbers

    def add(self, goal: Term, prepare: Callable[..., Query], callback: Callback | None) -> Watch:
        if callback is None and write(goal) in self._by_text:
            return self._by_text[write(goal)]
        watch = Watch(goal, prepare, callback)
        self._numbers[watch] = next(self._count)
        if callback is None:
            self._by_text[write(goal)] = watch
        self.accept(watch)
        return watch

    def remove(self, watch: Watch) -> None:
        self._unfile(watch)
        del self._numbers[watch]
        self._by_text = {text: each for text, each in self._by_text.items() if each is not watch}

    def follow_columns(self, lookup: Lookup | None) -> None:
        """Keep the goals that name columns true to the declarations. One that has moved is compared at this change."""
        if lookup is not self._placed_by:
            for watch in self:
                if watch.follow_columns(Placer(lookup)):
                    self._file(watch, None)
            self._placed_by = lookup

    def reached(self, predicates: Iterable[object]) -> list[Watch]:
        """Those whose answers may differ, once these predicates have changed or been dropped."""
        found = [watch for each in (None, *predicates) for watch in self._by_predicate.get(each, ())]
        return sorted(found, key=self._numbers.__getitem__)

    def accept(self, watch: Watch) -> None:
        watch.accept()
        self._file(watch, watch.maintained_as)

    def _file(self, watch: Watch, place: object) -> None:
        self._unfile(watch)
        self._places[watch] = place
        self._by_predicate.setdefault(place, set()).add(watch)

    def _unfile(self, watch: Watch) -> None:
        if watch in self._places:
            (filed := self._by_predicate[place := self._places.pop(watch)]).remove(watch)
            if not filed:
                del self._by_predicate[place]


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
        self.statements = sum(map(is_counted, [each for edit in edits for each in edit.declared + edit.withdrawn]))

    def follow(self, watches: list[Watch]) -> None:
        found = [watch.compare() for watch in watches]
        self.gained, self.lost = (list({term: None for each in found for term in each[side]}) for side in (0, 1))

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
