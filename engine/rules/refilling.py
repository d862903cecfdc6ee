"""Runs one overlay's linked routines on case after case, by putting other rows into the same relations.

Making an overlay, maintaining its derived facts and linking its code cost far more than a small query does. Here that
is done once for a set of relations: whatever was derived from them is dropped, and is asked top-down instead.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeAlias

from ...kb.edits import Edit
from ...kb.graphs import reachable
from ...kb.overlay import LastingOverlay
from ...kb.relation import Relation
from ...kb.terms import Key, Row
from .analysis.literals import Predicate
from .compiler.codegen import compile_rows
from .forward.update import AffectedBindings
from .planner import STEADY_SIZE, BottomUpJoin
from .query import Query
from .solver import Solver

# For each relation, the rows that a case adds, with their stamps, and the stored rows that it hides.
Filling: TypeAlias = Sequence[tuple[dict[Row, int], Any]]

_FEW_ROWS = 64  # a `never` that reads no larger relation is asked whole, which is quicker than following the changes


class Refiller:
    """Takes over the solver of a new overlay, and fills its relations for `keys`. `before` is the one it lies over."""

    def __init__(self, solver: Solver, keys: Sequence[Key], before: Solver) -> None:
        assert isinstance(solver.origin, Solver)
        self._solver, self._before, self._origin, self._keys = solver, before, solver.origin, keys
        self._origin_routines = self._origin.backward
        self._had_derived = set(solver.database.derived)
        self._was_large = False
        store, new = solver.store, [key for key in keys if key not in solver.store.relations]
        self._relations = [
            LastingOverlay(stored, {}, set()) if (stored := store.relations.get(key)) else Relation(key[1], store.codes)
            for key in keys
        ]
        store.relations.update(zip(keys, self._relations))
        solver.follow(Edit(introduced=new))
        self._bits = solver.program.bits(keys)
        solver.changed |= self._bits
        solver.eager = False
        solver.forget(keys)

    @property
    def is_current(self) -> bool:
        """False once the origin has dropped the routines that this one shares, as it does when it derives more."""
        return self._origin.backward is self._origin_routines

    def fill(self, filling: Filling) -> None:
        """Replace the rows of the last case, and forget all that followed from them."""
        solver, is_large = self._solver, False
        for relation, (rows, hidden) in zip(self._relations, filling):
            relation.rows = rows
            if type(relation) is LastingOverlay:
                relation.hidden = hidden
            relation.reset_indexes()
            if len(rows) > STEADY_SIZE:
                is_large = True
        if is_large or self._was_large:
            self._was_large = is_large
            solver.check_sizes(self._keys)
        solver.forget_answers(self._keys)

    def reaches(self, query: Query) -> bool:
        """Whether a query's answers may depend on the rows."""
        return bool(query.predicate.component.sources & self._bits)

    def rederives(self, query: Query) -> bool:
        """Whether a query must work out facts that the base has derived, which an ordinary overlay would maintain."""
        lost = self._had_derived.difference(self._solver.database.derived)
        return not lost.isdisjoint(reachable([query.predicate], lambda predicate: predicate.uses))

    def new_answers(self, query: Query) -> Callable[[Filling], bool] | None:
        """For a query that has no answers before a filling: a test for one after it, that starts from the rows.

        None if the query is better asked whole, or if a change cannot be traced to values for its variables.
        """
        solver, predicate = self._solver, query.predicate
        if not predicate.component.bottom_up or query.planned().largest <= _FEW_ROWS:
            return None
        places = {solver.program.stored(key): place for place, key in enumerate(self._keys)}
        routes: list[tuple[int, BottomUpJoin, BottomUpJoin]] = []
        for rule in predicate.rules:
            affected = AffectedBindings(rule, _is_stored)
            if any(each.component.sources & self._bits for each in affected.opaque):
                return None
            routes += [(places[read], keys, join) for read, keys, join in affected.routes if read in places]

        def holds(filling: Filling) -> bool:
            for place, keys, join in routes:
                if changed := [*filling[place][0], *filling[place][1]]:
                    starts = _results(solver, keys, changed)
                    if keys.rule.body:  # it joins other relations, whose rows may have been replaced too
                        starts |= _results(self._before, keys, changed)
                    if _results(solver, join, starts):
                        return True
            return False

        return holds


def _results(solver: Solver, join: BottomUpJoin, inputs: Collection[Row]) -> dict[Row, None]:
    """The outputs of a join for some rows of its inputs. Its plan is checked only when the routines are made anew."""
    joins = solver.plain.joins
    if join not in joins:
        plan = solver.planner.join_plan(join)
        joins[join] = solver.plain.link(compile_rows(plan)), plan.work
    function, work = joins[join]
    solver.controls.budget.spend(work * len(inputs))
    found: dict[Row, None] = function(inputs, (), {}, None)
    return found


def _is_stored(predicate: Predicate) -> bool:
    return predicate.stored
