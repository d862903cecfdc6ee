"""What the ways of following a change have in common: running joins on given rows, before the change and after it."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from ....kb.edits import Delta
from ....kb.terms import Row
from ..analysis.literals import Component, Predicate, Rule
from ..analysis.ordering import MODES
from ..compiler.codegen import Resumption, Until, compile_rows
from ..evaluator import Evaluator
from ..planner import BottomUpJoin
from .triggers import AtHand, triggers

Deltas: TypeAlias = dict[Predicate, Delta]

_MAX_JOIN_WORK = 200_000  # a larger join is better left to columns, which deriving afresh uses
_MIN_BUDGET = 10_000  # a few milliseconds, which are always worth spending
_COSTLY_JOIN = 1000  # a smaller one is charged only for its results
_BUDGET_SHARE = 30  # deriving on columns is about this many times cheaper for each fact


class Update:
    """One change to one component. `below` is what the relations that it reads gained and lost."""

    def __init__(self, solver: Evaluator, component: Component, below: Deltas) -> None:
        self.solver, self.below = solver, below
        self.relations = {member: solver.database[member] for member in component.members}
        size = sum(map(len, self.relations.values()))
        self.budget = solver.controls.budget.portion(max(_MIN_BUDGET, size // _BUDGET_SHARE))
        self.budget.spend(sum(len(delta.added) + len(delta.removed) for delta in below.values()))
        self._functions: dict[BottomUpJoin, tuple[Resumption, float]] = {}

    def results(
        self, join: BottomUpJoin, inputs: Collection[Row], out: Until | None = None, most_work: float = _MAX_JOIN_WORK
    ) -> Collection[Row]:
        """The outputs of a join for some rows of its inputs."""
        if not inputs:
            return ()
        if join not in self._functions:
            plan = self.solver.planner.join_plan(join)
            self._functions[join] = self.solver.plain.link(compile_rows(plan)), plan.work
        function, work = self._functions[join]
        if len(inputs) * work > most_work:
            raise self.budget.refusal()
        if len(inputs) * work > _COSTLY_JOIN and most_work < math.inf:
            self.budget.spend(len(inputs) * work / _BUDGET_SHARE)
        found: Collection[Row] = function(inputs, (), {} if out is None else out, None)
        return found

    def triggered(self, predicate: Predicate, join: BottomUpJoin) -> set[Row]:
        """The outputs of a join for the rows of a predicate that came or went."""
        delta = self.below.get(predicate)
        return set(self.results(join, [*delta.added, *delta.removed])) if delta else set()

    @contextmanager
    def as_before(self) -> Iterator[None]:
        """Inside, the relations that the component reads are as they were before the change."""
        self.solver.clear_tables()
        for predicate, delta in self.below.items():
            self.solver.database[predicate].update(delta.removed, delta.added)
        try:
            yield
        finally:
            for predicate, delta in self.below.items():
                self.solver.database[predicate].update(delta.added, delta.removed)
            self.solver.clear_tables()


class AffectedBindings:
    """Finds those solutions of a rule's body that a change may have made or unmade, as rows for its head."""

    def __init__(self, rule: Rule, at_hand: AtHand) -> None:
        self.opaque: set[Predicate] = set()  # a change under one of these cannot be traced
        # A predicate; the join from its changed rows to values for some variables; and the rule, run from those.
        self.routes: list[tuple[Predicate, BottomUpJoin, BottomUpJoin]] = []
        inexact = MODES.plan(rule, (), rule.head).inexact
        for literal in rule.body:
            found, opaque = triggers(literal, at_hand)
            self.opaque.update(opaque)
            for trigger in found:
                if inexact and inexact != MODES.plan(rule, trigger.keys, ()).inexact:
                    self.opaque.add(trigger.predicate)  # given its values, a builtin would run another way
                keys = BottomUpJoin(
                    Rule(trigger.values, trigger.siblings, rule.clause), trigger.pattern, trigger.values
                )
                self.routes.append((trigger.predicate, keys, BottomUpJoin(rule, trigger.keys, rule.head)))
        self.reads = {predicate for predicate, _, _ in self.routes}

    def around(self, update: Update) -> tuple[set[Row], set[Row]]:
        """The solutions near the changed rows: those that there were, and those that there are."""
        if self.reads.isdisjoint(update.below):
            return set(), set()
        starts = {join: update.triggered(predicate, keys) for predicate, keys, join in self.routes}
        with update.as_before():
            for predicate, keys, join in self.routes:
                starts[join] |= update.triggered(predicate, keys)
            before = {row for join, inputs in starts.items() for row in update.results(join, inputs)}
        after = {row for join, inputs in starts.items() for row in update.results(join, inputs)}
        update.budget.spend(len(before) + len(after))
        return before, after
