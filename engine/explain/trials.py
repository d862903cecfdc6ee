"""Trying a change to see whether a goal then holds, at a cost that does not follow the size of what is derived."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from ...kb.change import Change
from ...kb.clauses import atoms_in, conjoin
from ...kb.errors import KBError
from ...kb.terms import Row, Term, key_of
from ...kb.unify import substitute_row
from ..base import Base
from .agenda import Agenda
from .goals import written_rules
from .ranges import Cell, Point
from .tracing import Tracer, Untraceable

LARGE = 20_000  # derived facts
_COST_OF_TRACING = 30  # in trials, when it runs out of steps
_COST_OF_DERIVING = 60  # and when the copy has to derive much


def nevers(base: Base) -> list[Term]:
    return [statement.subject or "true" for statement in base.store.statements("never")]


class Trials:
    """A change makes the base bring all that is derived up to date. If that is much, trials run on a bare copy."""

    def __init__(self, base: Base, goal: Term) -> None:
        self._base, self._goal = base, goal
        self._used = base.dependencies(conjoin([goal, *nevers(base)]))
        portable = all(base.kind_of(key) not in ("computed", "python") for key in self._used)
        self.is_large = portable and _derived_facts(base) >= LARGE
        self.spent = 0

    @cached_property
    def _scratch(self) -> Base:
        if not self.is_large:
            return self._base
        copies = self._base.state(_copies)
        if self._base.version not in copies:
            copies.clear()
            copies[self._base.version] = self._base.fork()
        return copies[self._base.version]

    @cached_property
    def agenda(self) -> Agenda:
        return Agenda(self._scratch)

    @contextmanager
    def supposing(self, add: Row, remove: Row) -> Iterator[Base]:
        self.spent += 1
        with self._scratch.supposing(Change.of(add, remove)):
            before = _derived_facts(self._scratch) if self.is_large else 0
            yield self._scratch
            if self.is_large and _derived_facts(self._scratch) - before >= LARGE:
                self.spent += _COST_OF_DERIVING

    def trial(self, add: Row, remove: Row, point: Point) -> Cell:
        """`point` gives values to the variables of `add`."""
        tracer, works = Tracer(self._scratch, self.agenda, add, point), False
        try:
            with self.supposing(substitute_row(add, point), remove) as base:
                works = base.holds(self._goal) and base.violation() is None
                if point:
                    tracer.trace(self._goal)
                    for never in nevers(base):
                        tracer.trace_never(never)
        except (KBError, Untraceable):  # an error, such as a division by zero, is no repair
            self.spent += _COST_OF_TRACING * tracer.is_spent
            return Cell(point, works, list(tracer.conditions), whole=False)
        return Cell(point, works, list(tracer.conditions))

    def works(self, add: Row, remove: Row, is_derived: bool) -> bool:
        """`is_derived` says that the goal has been derived from these facts and the present answers."""
        return (is_derived and self._derivation_will_do(add, remove)) or self.trial(add, remove, {}).works

    def _derivation_will_do(self, add: Row, remove: Row) -> bool:
        """Whether that derivation can stand for a trial, on a large base.

        It can if nothing could take the present answers away or raise an error: no negation, aggregate,
        builtin or `never` sees the new facts.
        """
        base, keys, agenda = self._base, set(map(key_of, add)), Agenda(self._base)
        if remove or not self.is_large or any(agenda.rests_on(never, keys) for never in nevers(base)):
            return False
        bodies = [self._goal, *(rule.body for key in self._used for rule in written_rules(base, key))]
        atoms = [atom for body in bodies if agenda.rests_on(body, keys) for atom in atoms_in(body)]
        if any(key[0] == "call" for key in self._used):
            return False
        return all(positive and base.kind_of(key_of(atom)) != "builtin" for atom, positive in atoms)


def _copies(_: Base) -> dict[int, Base]:
    return {}


def _derived_facts(base: Base) -> int:
    definitions = base.solver.program.definitions.values()
    predicates = [predicate for definition in definitions for predicate in definition.predicates.values()]
    return sum(len(each.relation or ()) for each in predicates if each.rules and not each.forgotten)
