"""Chooses how to go on once tabling has met a cycle through negation or an aggregate."""

from collections.abc import Collection
from functools import cache

from ....kb.stack import recursive
from ....kb.terms import Row
from ..analysis.literals import Component, Predicate
from ..analysis.optima import stratified_copies
from ..analysis.procedures import Procedure
from ..errors import Paradox
from ..evaluator import Evaluator, Fixpoint
from .grounding import WellFounded


class LeastFixpoint:
    """Answers a monotone recursion through `min` or `max` from its stratified copies."""

    def __init__(self, solver: Evaluator, bulk: bool, copies: dict[Predicate, Predicate]) -> None:
        self._solver, self._bulk, self._copies = solver, bulk, copies

    def answers(self, procedure: Procedure, key: Row) -> Collection[Row]:
        own = self._solver.planner.procedure(self._copies[procedure.predicate], procedure.adornment)
        rows: Collection[Row] = self._solver.chainer(self._bulk).routines[own].call(key)
        return rows


def past_cycles(solver: Evaluator, bulk: bool, component: Component, error: Paradox) -> Fixpoint:
    """What answers the calls to a component whose facts depend on themselves."""
    if copies := _copies(solver, component):
        return LeastFixpoint(solver, bulk, copies)
    return WellFounded(solver, bulk, lambda other: other is component, error)


def derive_least(solver: Evaluator, component: Component) -> bool:
    """Derive a monotone recursion through `min` without waiting for tabling to meet a cycle. False if it is none.

    One through `max` is left to tabling, which finds longest paths in linear time where there is no cycle.
    """
    copies = _copies(solver, component)
    if not copies or not all(each.component.bottom_up for each in copies.values()):
        return False
    below = solver.components_under(copies.values())
    if any(member.preference and member.preference.sign < 0 for each in below for member in each.members):
        return False
    for each in copies.values():
        solver.derive(each.component)
    solver.database.derived.update({member: solver.database[each] for member, each in copies.items()})
    return True


def _copies(solver: Evaluator, component: Component) -> dict[Predicate, Predicate] | None:
    copies: dict[Predicate, Predicate] | None = component.compiled.get("stratified", {})
    if copies is not None and not (copies and all(each in solver.program.users for each in copies.values())):
        copies = component.compiled["stratified"] = stratified_copies(component)
        for each in (copies or {}).values():
            solver.program.analysed(each)
    return copies


def through_undefined(solver: Evaluator, error: Paradox) -> WellFounded:
    """What answers a query that has met an undefined fact. Every rule above that is run in three-valued logic."""

    @cache
    @recursive
    def may_be_undefined(component: Component) -> bool:
        if not component.stratified:
            return not _copies(solver, component)
        below = {used.component for member in component.members for used in member.uses} - {component}
        return not component.best_first and any([may_be_undefined(each) for each in below])

    return WellFounded(solver, True, may_be_undefined, error)
