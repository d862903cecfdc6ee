"""The rule engine of one store: its analysis, both chainers, and the facts derived so far."""

import sys
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from ...kb.errors import EvaluationError
from ...kb.limits import DEFAULT_GROWTH
from ...kb.relation import Relation
from ...kb.stack import recursive
from ...kb.store import Edit, Store
from ...kb.terms import Key
from .analysis.literals import Component, Predicate
from .analysis.ordering import Planner
from .analysis.procedures import Plan, Procedure
from .analysis.program import Program
from .backward.chainer import Backward
from .compiler.codegen import Body
from .forward.fixpoint import ROUND_WORK, Fixpoint
from .forward.layers import layers_of
from .growth import Growth, GrowthError

if TYPE_CHECKING:
    from .columns.bulk_calls import BulkCalls
    from .forward.maintenance import Maintainer, Update
    from .profile import Profile

_Function = TypeVar("_Function", bound=Callable[..., Any])

_MAX_NESTED = 8  # past so many derivations waiting on one another, the rest are done bottom-up
_BULK_WORK = 5_000
_BULK_INPUT = 100  # below this many rows in any relation, a large estimate is only a deep rule set
_IMPORT_WORK = 300_000  # what compiled code gets through while numpy is imported
_QUERIES_PER_TABLE = 20_000  # tables are emptied this often, so that a long run of queries stays small


class Solver:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.planner = Planner()
        self.program = Program(store, self.planner.is_total)
        self.growth_limit = DEFAULT_GROWTH
        self.eager = False  # after `derive`: what a derived relation rests on is derived too, to follow changes
        self.progress = ""
        self.profile: Profile | None = None
        self.filled: list[Any] = []  # the tables that hold answers
        self._failed: set[Component] = set()
        self._queries = self._deriving = 0
        self._impure = False
        # The latest edits and what they did to derived facts, for as long as nothing new has been derived.
        self._followed: deque[tuple[Edit, list[Update]]] = deque(maxlen=8)
        self._start_afresh()

    def _start_afresh(self) -> None:
        """Drop all compiled code, which was made for other rules or for data of another size."""
        self.clear_tables()
        self.backward = Backward(self, bulk=True)
        self.plain = Backward(self, bulk=False)
        self._maintainers: dict[Component, Maintainer] = {}
        self.__dict__.pop("bulk", None)
        self._epoch = self.planner.epoch

    @cached_property
    def bulk(self) -> "BulkCalls":
        from .columns.bulk_calls import BulkCalls

        return BulkCalls(self)

    def clear_tables(self) -> None:
        while self.filled:
            self.filled[-1].clear()
            self.filled.pop()

    def settle(self, interrupted: bool = False) -> None:
        """Tidy up between queries, when nothing is running."""
        self._queries += 1
        self.progress = ""
        if interrupted or self._epoch != self.planner.epoch:
            self._start_afresh()
        elif self._impure or not self._queries % _QUERIES_PER_TABLE:
            self.clear_tables()

    def measured(self, plan: Plan, function: _Function) -> _Function:
        return function if self.profile is None else self.profile.measure(plan, function)  # type: ignore[return-value]

    # Choosing between rows and columns, and between asking and deriving

    def is_bulk(self, work: float) -> bool:
        return work > (_BULK_WORK if "numpy" in sys.modules else _IMPORT_WORK)

    def bulk_body(self, procedure: Procedure) -> Body | None:
        """A body that runs on columns, if one call is that much work."""
        work = procedure.work / (4 if procedure.pattern.inputs else 1) - ROUND_WORK * (len(procedure.plans) - 1) / 2
        if not self.is_bulk(work) or procedure.endless or procedure.stops_early or procedure.largest < _BULK_INPUT:
            return None
        return lambda key, out, goal: self.bulk.rows(procedure, key)

    def worth_deriving(self, procedure: Procedure, calls: int) -> bool:
        """Whether so many calls would cost about as much as deriving all of the predicate."""
        predicate, component = procedure.predicate, procedure.predicate.component
        if predicate.helper or predicate.relation is not None or component in self._failed:
            return False
        if not component.forward and not component.layered:
            return False
        if procedure.whole:
            return True
        self.planner.plans(whole := self.planner.whole(predicate))
        self.planner.plans(procedure)
        if component.recursive:
            return (component.layered or not component.growing) and calls >= max(32, whole.largest / 200)
        return not whole.endless and 3 * calls * procedure.work >= whole.work

    # Forward chaining

    @recursive
    def derive(self, component: Component, trial: float | None = None) -> None:
        """Derive all the facts of a component, unless they are at hand. A `trial` has only so many steps."""
        if component.members[0].relation is not None:
            return
        if component.layered:
            self._derive_layers(component)
            return
        if self.eager or self._deriving > _MAX_NESTED:
            for below in self.components_under(component.members)[:-1]:
                if below.forward and not below.growing and (self.eager or not below.recursive):
                    self.try_to_derive(below)
        growth = Growth(component, trial or self.growth_limit, trial is not None)
        relations = {member: Relation(member.arity, self.store.codes) for member in component.members}
        self.planner.epoch += 1
        self._deriving += 1
        self._followed.clear()
        try:
            for member, relation in relations.items():
                member.relation = relation
            Fixpoint(self, relations, component, growth).run()
        except BaseException:
            for member in relations:
                member.relation = None
            raise
        finally:
            self._deriving -= 1
            self.planner.epoch += 1
        component.levels_exact = True

    def _derive_layers(self, component: Component) -> None:
        """If that cannot be done, it is left to tabling, which can tell a paradox and place an error."""
        if component not in self._failed:
            self._failed.add(component)
            with suppress(EvaluationError):
                if layers := layers_of(self, component):
                    from .forward.layered import derive_layers

                    for member, relation in derive_layers(self, layers).items():
                        member.relation = relation
                    self.planner.epoch += 1
                    self._followed.clear()

    def try_to_derive(self, component: Component) -> None:
        """Derive it unless that raises: the query may never touch the facts that are at fault."""
        if component not in self._failed:
            try:
                self.derive(component)
            except EvaluationError:
                self._failed.add(component)

    def derives_within(self, component: Component, steps: float) -> bool:
        """Try deriving all of it, in place of a bound query that has turned out to need much of it."""
        try:
            self.derive(component, trial=steps)
        except (EvaluationError, GrowthError):
            return False
        return True

    def derive_wanted(self, plans: Iterable[Plan]) -> bool:
        """Derive the recursions that these plans need whole. False if there are none."""
        wanted = {component for plan in plans for call in plan.invocations for component in call.procedure.wants}
        for component in sorted(wanted, key=lambda component: component.rank):
            self.try_to_derive(component)
        return bool(wanted)

    def components_under(self, predicates: Iterable[Predicate]) -> list[Component]:
        """Theirs, and all that those rest on and are not derived yet, lowest first."""
        pending = list(seen := dict.fromkeys(predicates))
        for predicate in pending:
            new = [used for used in predicate.uses if used not in seen and used.relation is None]
            seen.update(dict.fromkeys(new))
            pending += new
        return sorted({predicate.component for predicate in seen}, key=lambda component: component.rank)

    # Change

    def define(self, key: Key, builtin: Any) -> None:
        self.program.computed[key] = builtin
        self._impure = self._impure or builtin.kind == "python"
        self.redefine([key])

    def redefine(self, keys: Iterable[Key]) -> None:
        if self.program.redefine(keys):
            self._start_afresh()
        self.clear_tables()

    def forget(self, predicates: Iterable[Predicate]) -> None:
        self.program.forget(predicates)
        self.planner.epoch += 1

    def forget_all(self) -> None:
        self._followed.clear()
        self.program.redefine([key for key, _ in self.program.definitions])
        self.planner.epoch += 1
        for relation in self.store.relations.values():
            relation.reset_indexes()

    def maintainer(self, component: Component) -> "Maintainer":
        if component not in self._maintainers:
            from .forward.maintenance import Maintainer

            self._maintainers[component] = Maintainer(self, component)
        return self._maintainers[component]

    def follow(self, edit: Edit, reverting: Edit | None = None) -> None:
        """Catch up with an edit that the store already has, and which may be the inverse of an earlier one."""
        self._failed.clear()
        self.redefine(edit.redefined)
        if self._epoch != self.planner.epoch:
            self._start_afresh()
        definitions = [(self.program.definitions.get((key, False)), delta) for key, delta in edit.facts.items()]
        stored = [(definition.stored(), delta) for definition, delta in definitions if definition]
        changed = {predicate: delta for predicate, delta in stored if predicate.users}
        if self._followed and self._followed[-1][0] is reverting:
            for update in self._followed.pop()[1]:
                update.take_back()
        elif changed:
            from .forward.maintenance import maintain

            if reverting is not None:
                self._followed.clear()
            self._followed.append((edit, maintain(self, changed)))
        for key in edit.facts.keys() & self.store.relations.keys():
            relation = self.store.relations[key]
            planned = self.planner.planned_sizes.get(relation, len(relation))
            if not planned / 4 - 4 <= len(relation) <= 4 * planned + 4:
                self.planner.planned_sizes.clear()
                self.planner.epoch += 1
        if self._epoch != self.planner.epoch:
            self._start_afresh()
