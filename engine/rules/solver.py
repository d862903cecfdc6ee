"""The rule engine of one snapshot: it holds both chainers, derives relations, and follows changes."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ...kb.budget import Budget
from ...kb.edits import Edit
from ...kb.errors import EvaluationError
from ...kb.graphs import reachable
from ...kb.relation import Relation
from ...kb.stack import recursive
from ...kb.store import Store
from ...kb.terms import Key, Row
from . import fixpoints, forward
from .analysis.literals import Call, Component, Predicate
from .analysis.ordering import MODES
from .analysis.procedures import Procedure
from .analysis.program import Program
from .backward.chainer import Backward
from .backward.strategy import Strategy
from .builtins import Builtin
from .database import Database
from .errors import Paradox
from .evaluator import Controls, Evaluator, Fixpoint, in_stratum_order
from .forward.local_strata import local_strata
from .forward.seminaive import SemiNaive
from .growth import GrowthError
from .profile import Profile

if TYPE_CHECKING:
    from .columns.bulk_calls import BulkCalls

_MAX_NESTED = 8  # past so many derivations waiting on one another, the rest are done bottom-up
_COMMANDS_PER_TABLE = 20_000  # tables are emptied this often, so that a long run of queries stays small


class Solver(Evaluator):
    backward: Backward
    plain: Backward

    def __init__(self, program: Program, database: Database, controls: Controls, snapshot: object) -> None:
        super().__init__(program, database, controls, snapshot)
        self.eager = False  # after `derive`: what a derived relation rests on is derived too, to follow changes
        self._commands = self._deriving = 0
        self._three_valued: list[Fixpoint] = []  # at most one; it is emptied like a table
        self._written: set[Key] = set()  # an overlay's first change to a relation puts another in its place
        self.relink()

    @classmethod
    def of(cls, store: Store, snapshot: object) -> "Solver":
        return cls(Program(store), Database(store), Controls(), snapshot)

    def overlay(self, store: Store, snapshot: object) -> "Solver":
        """The solver for an overlay of its store that has not been edited yet."""
        twin = Solver(self.program, self.database.overlay(store), self.controls, snapshot)
        twin.eager, twin.origin, twin.changed = self.eager, self.origin or self, self.changed | 1
        return twin

    def past_undefined(self, procedure: Procedure, key: Row, error: Paradox) -> Collection[Row]:
        """The answers to a query that has met an undefined fact, if they do not depend on it."""
        if not self._three_valued:
            self._three_valued.append(fixpoints.through_undefined(self, error))
            self.tables.append(self._three_valued)
        return self._three_valued[0].answers(procedure, key)

    def founding(self, call: Call) -> tuple[float, set[Row]]:
        """When a true fact on a cycle was found, and the totals that it then rested on. See `WellFounded.founding`."""
        component = call.predicate.component
        solver = self.origin_for(component) or self
        assert isinstance(solver, Solver)
        model = solver.backward.fixpoints.get(component)
        return model.founding(call) if isinstance(model, fixpoints.WellFounded) else (math.inf, set())

    def relink(self) -> None:
        self.clear_tables()
        self.resets.clear()
        self.backward, self.plain = Backward(self, bulk=True), Backward(self, bulk=False)
        self._bulk: BulkCalls | None = None
        self._outdated = False

    def _replan(self) -> None:
        """Relations have come or gone. Routines that are running are still right, so they stay until `settle`."""
        self.planner.reset()
        self._outdated = True

    @property
    def bulk(self) -> "BulkCalls":
        if self._bulk is None:
            from .columns.bulk_calls import BulkCalls  # imports numpy

            self._bulk = BulkCalls(self)
        return self._bulk

    def settle(self, interrupted: bool = False) -> None:
        """Tidy up between commands, when nothing is running."""
        self._commands += 1
        self.controls.progress = ""
        for reset in self.resets:
            reset()
        if interrupted:
            self.controls.budget = Budget()
        if interrupted or self._outdated:
            self.relink()
        elif not self._commands % _COMMANDS_PER_TABLE:
            self._use(self.program)  # which also drops what was kept for queries that the program has let go
        elif self.program.calls_python:
            self.clear_tables()
        if self.program.calls_python:
            self._forget_fixpoints(0)

    # Forward chaining

    @recursive
    def derive(self, component: Component) -> None:
        if self.database.has_derived(component):
            return
        strategy = Strategy.LOCAL_STRATA if component.by_local_strata else Strategy.SEMI_NAIVE
        if origin := self.origin_for(component):
            origin.derive(component)
            if origin.database.has_derived(component):
                self.database.borrow(origin.database, component)
                self._replan()
        elif component.by_local_strata:
            strategy = self._derive_unstratified(component)
        else:
            self._derive_below(component)
            self._derive_semi_naively(component)
        if self.profile is not None and self.database.has_derived(component):
            for member in component.members:
                self.note(MODES.whole(member), strategy.value)

    def _derive_below(self, component: Component) -> None:
        if self.eager or self._deriving > _MAX_NESTED:
            for below in self.components_under(component.members)[:-1]:
                if below.bottom_up and not below.growing and (self.eager or not below.recursive):
                    self.try_to_derive(below)

    def _derive_semi_naively(self, component: Component) -> None:
        self._deriving += 1
        try:
            self.database.derived.update({each: Relation(each.arity, self.store.codes) for each in component.members})
            SemiNaive(self, component).run()
        except BaseException:
            self.database.drop(component.members)
            raise
        finally:
            self._deriving -= 1
            self._replan()

    def _derive_unstratified(self, component: Component) -> Strategy:
        """If that cannot be done, it is left to tabling, which can tell a paradox and place an error."""
        if component not in self.database.failed:
            with suppress(EvaluationError):
                if strata := local_strata(self, component):
                    from .forward.by_local_strata import derive_strata  # imports numpy

                    self.database.derived.update(derive_strata(self, strata))
                    self._replan()
                    return Strategy.LOCAL_STRATA
                if component.growing and fixpoints.derive_least(self, component):
                    self._replan()
                    return Strategy.LEAST_FIXPOINT
            self.database.failed.add(component)
        return Strategy.TABLED

    def try_to_derive(self, component: Component, work: float | None = None) -> bool:
        """An error is not raised, because the query may never touch the facts that are at fault."""
        if component in self.database.failed:
            return False
        budget = self.controls.budget.portion(work or math.inf)
        try:
            with budget.until_spent(), self.controls.charging(budget):
                self.derive(component)
        except EvaluationError:
            self.database.failed.add(component)
        except GrowthError:
            if work is None:
                raise
        return self.database.has_derived(component)

    def discard(self, predicates: Iterable[Predicate]) -> None:
        if self.database.drop(self.program.dependents(predicates)):
            self.planner.reset()
            self.relink()

    def components_under(self, predicates: Iterable[Predicate]) -> list[Component]:
        needed = reachable(
            predicates, lambda each: [used for used in each.uses if self.database.relation(used) is None]
        )
        return in_stratum_order({predicate.component for predicate in needed})

    # Change

    def define(self, computed: Mapping[Key, Builtin]) -> None:
        """Add computed relations."""
        self._use(self.program.changed(self.store, computed, computed))

    def start_cold(self, profile: Profile | None) -> None:
        """Make a new overlay do all of its own work, with nothing derived."""
        self.origin, self.changed, self.eager, self.profile = None, 0, False, profile
        self.database.drop(list(self.database.derived))

    def forget_all(self) -> None:
        """Trust nothing that was analysed, derived or indexed, as an interrupt may have landed anywhere."""
        self._use(Program(self.store).changed(self.store, (), self.program.computed))
        self.origin = None
        for relation in self.store.relations.values():
            relation.reset_indexes()

    def _use(self, program: Program) -> None:
        self.program = program
        self.database.drop([predicate for predicate in self.database.derived if predicate not in program.users])
        self.planner.reset()
        self.relink()

    def follow(self, edit: Edit) -> None:
        """Catch up with an edit that the store already has."""
        self.clear_tables()
        self.database.failed.clear()
        self._follow_definitions(edit)
        self._forget_fixpoints(self.program.bits([*edit.facts, *edit.reloaded]))
        if self.origin is not None:
            self.changed |= self.program.bits([*edit.facts, *edit.redefined])
        reloaded = [predicate for key in edit.reloaded if (predicate := self.program.stored(key))]
        changed = {predicate: delta for key, delta in edit.facts.items() if (predicate := self.program.stored(key))}
        self.discard(reloaded)
        if any(map(self.planner.has_outgrown, [*reloaded, *changed])):
            self._replan()
        if self._outdated or edit.redefined or not self._written.issuperset(edit.facts):
            self._written.update(edit.facts)
            self.relink()
        if self.database.derived:
            forward.propagate(self, changed)

    def forget(self, keys: Sequence[Key]) -> None:
        """Drop all that has been derived from the stored facts of these names, with no attempt to maintain it."""
        self.database.failed.clear()
        self._forget_fixpoints(self.program.bits(keys))
        self.database.drop(self.program.dependents(filter(None, map(self.program.stored, keys))))
        self.planner.reset()
        self.relink()

    def forget_answers(self, keys: Sequence[Key]) -> None:
        """The same, and quickly if nothing has been derived since the last time, so that only tables hold answers."""
        if self._outdated or self.database.failed or self.database.fixpoints:
            self.forget(keys)
        elif self.tables:
            self.clear_tables()
        for reset in self.resets:
            reset()

    def check_sizes(self, keys: Sequence[Key]) -> None:
        """Have the rules planned again if the relation of one of these names has outgrown a plan."""
        if any(map(self.planner.has_outgrown, filter(None, map(self.program.stored, keys)))):
            self._replan()

    def _forget_fixpoints(self, changed: int) -> None:
        """Drop the evaluations of pruned recursions whose rules have changed, or that may read these names."""
        kept, known = self.database.fixpoints, self.program.users
        for name in [
            name for name in kept if name[0].opaque or name[0].sources & changed or name[0].members[0] not in known
        ]:
            del kept[name]

    def _follow_definitions(self, edit: Edit) -> None:
        filled = {key for key in (*edit.introduced, *edit.dropped) if self.program.depends_on_having_facts(key)}
        if self.store.is_overlay and not edit.changes_theory and not edit.dropped:
            if filled:
                self._use(self.program.with_facts_for(self.store, frozenset(filled)))
        elif filled or edit.changes_theory:
            self._use(self.program.changed(self.store, filled | edit.rewritten))
