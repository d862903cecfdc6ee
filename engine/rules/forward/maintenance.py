"""Keeps derived facts true to a change, at a cost that follows its consequences.

A derived fact's stamp is a level, above those of the facts in its component that it was derived from. So a fact that
still has a derivation from lower levels stands, and a cycle cannot hold itself up. The others are deleted, lowest
first; then whatever can be derived again or anew is added. If that grows large, the component is dropped instead, to
be derived afresh when it is next needed.
"""

import heapq
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from ....kb.errors import KBError
from ....kb.relation import Relation
from ....kb.store import Delta
from ....kb.terms import Row
from ..analysis.literals import Call, Component, Predicate, Rule, recursive_calls
from ..compiler.codegen import Enough, Resumption, Until, compile_rows
from .fixpoint import delta_rule
from .triggers import Trigger, triggers

if TYPE_CHECKING:
    from ..solver import Solver

Fact = tuple[Relation, Row]
Deltas = dict[Relation, Delta]

_MAX_WORK = 200_000
_MAX_GOALS = 40  # a rule needs a plan for each of its goals, and past this many those cost more than deriving
_MIN_BUDGET = 10_000
_BUDGET_SHARE = 30  # deriving on columns is about this many times cheaper for each fact


class TooMuch(Exception):
    """Deriving again would be cheaper, or is the only way."""


class Update(NamedTuple):
    """What one change did to one component."""

    component: Component
    levels_were_exact: bool
    added: dict[Fact, int]
    deleted: dict[Fact, int]

    def take_back(self) -> None:
        """Much quicker than following the inverse change, while nothing else has happened since."""
        for relation, row in self.added:
            relation.remove(row)
        for (relation, row), level in self.deleted.items():
            relation.add(row, level)
        self.component.levels_exact = self.levels_were_exact


def maintain(solver: "Solver", changed: dict[Predicate, Delta]) -> list[Update]:
    """Bring every derived relation up to date with changes that the stored ones already have."""
    updates = []
    deltas = {predicate.relation: delta for predicate, delta in changed.items() if predicate.relation is not None}
    queue = [(predicate.component.rank, predicate.component) for predicate in changed]
    queued, touched = {component for _, component in queue}, set[Predicate]()
    heapq.heapify(queue)
    while queue:
        _, component = heapq.heappop(queue)
        members = component.members
        if members[0].forgotten:
            continue
        if members[0].rules and members[0].relation is not None:
            try:
                updates.append(solver.maintainer(component).update(deltas, touched))
            except (TooMuch, KBError):  # an error will be met again by whoever asks
                solver.forget(members)
                continue
        for member in members:
            if member.relation is None or member.relation in deltas:
                touched.add(member)
                for user in _concerned(member, deltas):
                    if user.component not in queued:
                        queued.add(user.component)
                        heapq.heappush(queue, (user.component.rank, user.component))
    return updates


def _concerned(predicate: Predicate, deltas: Deltas) -> Collection[Predicate]:
    """Those of its users that its change may affect."""
    if predicate.relation is None or not any(predicate.users.values()):
        return predicate.users
    values = {pair for rows in deltas[predicate.relation] for row in rows for pair in enumerate(row)}
    return [user for user, constants in predicate.users.items() if constants <= values]


class _Derivations:
    """A rule, run from given values for `inputs`. It finds heads, each with its premises from the same component."""

    def __init__(self, solver: "Solver", owner: Predicate, rule: Rule, inputs: Row, given: Call | None = None) -> None:
        assert owner.relation is not None
        self.relation = owner.relation
        calls = recursive_calls(rule, owner.component)
        self._premises: list[tuple[Relation, slice]] = []
        outputs = rule.head
        for call in calls:
            assert call.predicate.relation is not None
            self._premises.append((call.predicate.relation, slice(len(outputs), len(outputs) + len(call.args))))
            outputs += call.args
        self._run = _Lazy(solver, delta_rule(rule, given) if given else rule, inputs, outputs)

    def rows(self, inputs: Collection[Row]) -> Collection[Row]:
        return self._run(inputs)

    def support(self, head: Row, level: int) -> tuple[bool, int]:
        """Whether it derives a fact from levels below the given one, and how many derivations were tried."""
        tried = Until(lambda row: self.level(row) <= level)
        with suppress(Enough):
            return False, len(self._run([head], tried))
        return True, len(tried)

    def head(self, row: Row) -> Fact:
        return self.relation, row[: self.relation.arity]

    def level(self, row: Row) -> int:
        """The lowest level that this derivation can support."""
        return max([(relation.stamp(row[place]) or 0) + 1 for relation, place in self._premises], default=0)


class _Lazy:
    """A plan that is made when it first has rows to run on. It refuses work that columns would do much faster."""

    def __init__(self, solver: "Solver", rule: Rule, inputs: Row, outputs: Row) -> None:
        self._solver, self._parts = solver, (rule, inputs, outputs)

    @cached_property
    def _compiled(self) -> tuple[Resumption, float]:
        plan = self._solver.planner.plan(*self._parts)
        return compile_rows(plan, self._solver.plain), plan.work

    def __call__(self, rows: Collection[Row], out: Until | None = None) -> Collection[Row]:
        if not rows:
            return ()
        run, work = self._compiled
        if len(rows) * work > _MAX_WORK:
            raise TooMuch
        found: Collection[Row] = run(rows, (), {} if out is None else out, None)
        return found


class Maintainer:
    def __init__(self, solver: "Solver", component: Component) -> None:
        if component.layered:  # levels say nothing about what a negation in the recursion holds up
            raise TooMuch
        self._solver, self._component = solver, component
        self._direct: dict[Relation, list[_Derivations]] = {}  # by the relation whose rows they take
        self._indirect: list[tuple[Trigger, _Lazy, _Derivations]] = []
        self._by_head: dict[Relation, list[_Derivations]] = {}
        self._opaque: set[Predicate] = set()
        self._budget = 0
        for member in component.members:
            assert member.relation is not None
            self._by_head[member.relation] = [_Derivations(solver, member, rule, rule.head) for rule in member.rules]
            for rule in member.rules:
                self._add_rule(member, rule)
        self._reads = {*self._direct, *(trigger.relation for trigger, _, _ in self._indirect)}

    def _add_rule(self, member: Predicate, rule: Rule) -> None:
        if len(rule.body) > _MAX_GOALS:
            raise TooMuch
        for literal in rule.body:
            if isinstance(literal, Call) and literal.predicate.relation is not None:
                derivations = _Derivations(self._solver, member, rule, literal.args, literal)
                self._direct.setdefault(literal.predicate.relation, []).append(derivations)
                continue
            found, opaque = triggers(literal)
            self._opaque.update(opaque)
            for trigger in found:
                keys = _Lazy(
                    self._solver, Rule(trigger.values, trigger.siblings, rule.clause), trigger.pattern, trigger.values
                )
                self._indirect.append((trigger, keys, _Derivations(self._solver, member, rule, trigger.keys)))

    def update(self, deltas: Deltas, touched: set[Predicate]) -> Update:
        """Follow the changes below this component, and add its own to `deltas`."""
        if not self._opaque.isdisjoint(touched):
            raise TooMuch
        below = {relation: delta for relation, delta in deltas.items() if relation in self._reads}
        self._budget = max(_MIN_BUDGET, sum(map(len, self._by_head)) // _BUDGET_SHARE)
        self._spend(sum(len(delta.added) + len(delta.removed) for delta in below.values()))
        keys = self._keys(below)
        suspects: list[tuple[int, Fact]] = []
        if keys or any(delta.removed for delta in below.values()):
            with self._as_before(below):
                for derivations, found in self._keys(below).items():
                    keys[derivations].update(found)
                suspects = self._supported({relation: delta.removed for relation, delta in below.items()}, keys)
        deleted = self._delete(suspects)
        again = {
            derivations: [row for own, row in deleted if own is relation]
            for relation, rules in self._by_head.items()
            for derivations in rules
        }
        added = self._insert({relation: delta.added for relation, delta in below.items()}, {**keys, **again})
        update = Update(self._component, self._component.levels_exact, added, deleted)
        self._component.levels_exact = False
        for relation in self._by_head:
            gained = {
                row: level for (own, row), level in added.items() if own is relation and (own, row) not in deleted
            }
            lost = {row: level for (own, row), level in deleted.items() if own is relation and (own, row) not in added}
            if gained or lost:
                deltas[relation] = Delta(gained, lost)
        return update

    def _spend(self, steps: int) -> None:
        self._budget -= steps
        if self._budget < 0:
            raise TooMuch

    def _keys(self, below: Deltas) -> dict[_Derivations, set[Row]]:
        return {
            derivations: set(keys([*below[trigger.relation].added, *below[trigger.relation].removed]))
            for trigger, keys, derivations in self._indirect
            if trigger.relation in below
        }

    @contextmanager
    def _as_before(self, below: Deltas) -> Iterator[None]:
        self._solver.clear_tables()
        for relation, delta in below.items():
            relation.update(delta.removed, delta.added)
        try:
            yield
        finally:
            for relation, delta in below.items():
                relation.update(delta.added, delta.removed)
            self._solver.clear_tables()

    def _derived(
        self, changed: Mapping[Relation, Collection[Row]], keys: Mapping[_Derivations, Collection[Row]]
    ) -> Iterator[tuple[_Derivations, Row]]:
        """The derivations that use one of the changed rows, or have one of the keys."""
        starts = [(each, rows) for relation, rows in changed.items() for each in self._direct.get(relation, ())]
        for derivations, inputs in [*starts, *keys.items()]:
            rows = derivations.rows(inputs)
            self._spend(len(inputs) + len(rows))
            for row in rows:
                yield derivations, row

    def _supported(
        self, changed: Mapping[Relation, Collection[Row]], keys: Mapping[_Derivations, Collection[Row]]
    ) -> list[tuple[int, Fact]]:
        """The facts that such a derivation may be holding up, with their levels."""
        facts = []
        for derivations, row in self._derived(changed, keys):
            relation, head = fact = derivations.head(row)
            level = relation.stamp(head)
            if level is not None and derivations.level(row) <= level:
                facts.append((level, fact))
        return facts

    def _delete(self, suspects: list[tuple[int, Fact]]) -> dict[Fact, int]:
        order, checked, deleted = count(), set[Fact](), dict[Fact, int]()
        queue = sorted((level, next(order), fact) for level, fact in suspects)
        while queue:
            level, _, fact = heapq.heappop(queue)
            if fact not in checked:
                checked.add(fact)
                relation, row = fact
                if not self._stands(relation, row, level):
                    for higher, other in self._supported({relation: [row]}, {}):
                        heapq.heappush(queue, (higher, next(order), other))
                    relation.remove(row)
                    deleted[fact] = level
        return deleted

    def _stands(self, relation: Relation, row: Row, level: int) -> bool:
        for rule in self._by_head[relation]:
            found, tried = rule.support(row, level)
            self._spend(1 + tried)
            if found:
                return True
        return False

    def _insert(
        self, changed: Mapping[Relation, Collection[Row]], keys: Mapping[_Derivations, Collection[Row]]
    ) -> dict[Fact, int]:
        added: dict[Fact, int] = {}
        while changed or keys:
            new: dict[Fact, int] = {}
            for derivations, row in self._derived(changed, keys):
                relation, head = fact = derivations.head(row)
                if fact not in new and head not in relation:
                    new[fact] = derivations.level(row)
            grown: dict[Relation, list[Row]] = {}
            for (relation, head), level in new.items():
                relation.add(head, level)
                grown.setdefault(relation, []).append(head)
            added |= new
            changed, keys = grown, {}
        return added
