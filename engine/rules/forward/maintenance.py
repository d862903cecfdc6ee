"""Keeps one derived component true to a change, by delete and rederive (DRed), at a cost that follows the consequences.

A derived fact's stamp is a level, above those of the facts in its component that it was derived from. So a fact that
still has a derivation from lower levels stands, and a cycle cannot hold itself up. The others are deleted, lowest
first; then whatever can be derived again or anew is added.
"""

import heapq
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from typing import TypeAlias

from ....kb.errors import LimitError
from ....kb.store import Delta
from ....kb.terms import Row
from ..analysis.literals import Call, Component, Predicate, Rule, recursive_calls
from ..analysis.ordering import MODES
from ..compiler.codegen import Enough, Resumption, Until, compile_rows
from ..evaluator import Evaluator
from ..planner import BottomUpJoin, Planner
from .seminaive import delta_rule
from .triggers import triggers

Fact: TypeAlias = tuple[Predicate, Row]
Deltas: TypeAlias = dict[Predicate, Delta]
_Starts: TypeAlias = Mapping["_Derivations", Collection[Row]]  # rules, each with rows of inputs to run it on

_MAX_JOIN_WORK = 200_000  # a larger join is better left to columns, which deriving afresh uses
_MAX_GOALS = 40  # a rule needs a plan for each of its goals, and past this many those cost more than deriving
_MIN_BUDGET = 10_000  # a few milliseconds, which are always worth spending
_BUDGET_SHARE = 30  # deriving on columns is about this many times cheaper for each fact


def maintain(solver: Evaluator, component: Component, deltas: Deltas, touched: set[Predicate]) -> None:
    """Follow the `deltas` below a component, and add its own. `touched` also has the changed predicates without facts.

    Raises `LimitError` where deriving afresh is cheaper, or is the only way.
    """
    planner, rules = solver.planner, [rule for member in component.members for rule in member.rules]
    # Levels say nothing about what a negation inside the recursion holds up.
    if not component.stratified or any(len(rule.body) > _MAX_GOALS for rule in rules):
        raise LimitError("this cannot be maintained")
    delta_rules = planner.reuse(
        component.compiled.setdefault("maintenance", []), lambda: _DeltaRules(component, planner)
    )
    if not delta_rules.opaque.isdisjoint(touched):
        raise LimitError("this cannot be maintained")
    if solver.database.own(component):
        solver.relink()
    solver.database.maintained.add(component)
    deltas.update(
        _Update(solver, delta_rules).run({each: deltas[each] for each in deltas if each in delta_rules.reads})
    )


class _Derivations(BottomUpJoin):
    """A rule, run from given values for `inputs`. Each result is a head, then its premises in the same component."""

    def __init__(self, owner: Predicate, rule: Rule, inputs: Row, given: Call | None = None) -> None:
        self.owner = owner
        self.premises: list[tuple[Predicate, slice]] = []
        outputs = rule.head
        for call in recursive_calls(rule, owner.component):
            self.premises.append((call.predicate, slice(len(outputs), len(outputs) + len(call.args))))
            outputs += call.args
        super().__init__(delta_rule(rule, given) if given else rule, inputs, outputs)


class _DeltaRules:
    """The ways to run a component's rules from a changed row, or from a head. They hold no facts."""

    def __init__(self, component: Component, planner: Planner) -> None:
        self.direct: dict[Predicate, list[_Derivations]] = {}  # by the predicate whose rows they take
        # For a negation, an aggregate or a call to rules: a predicate under it, the join that turns its changed rows
        # into values for some of the rule's variables, and the rule run from those.
        self.indirect: list[tuple[Predicate, BottomUpJoin, _Derivations]] = []
        self.opaque: set[Predicate] = set()  # a change under one of these cannot be traced to bindings
        self.by_head = {
            each: [_Derivations(each, rule, rule.head) for rule in each.rules] for each in component.members
        }
        for member in component.members:
            for rule in member.rules:
                self._add(member, rule, planner)
        self.reads = {*self.direct, *(predicate for predicate, _, _ in self.indirect)}

    def _add(self, member: Predicate, rule: Rule, planner: Planner) -> None:
        inexact = MODES.plan(rule, (), rule.head).inexact
        for literal in rule.body:
            if isinstance(literal, Call) and planner.is_at_hand(literal.predicate):
                self.direct.setdefault(literal.predicate, []).append(_Derivations(member, rule, literal.args, literal))
                continue
            found, opaque = triggers(literal, planner.is_at_hand)
            self.opaque.update(opaque)
            for trigger in found:
                if inexact and inexact != MODES.plan(rule, trigger.keys, ()).inexact:
                    self.opaque.add(trigger.predicate)  # given its values, a builtin would run another way
                    continue
                keys = BottomUpJoin(
                    Rule(trigger.values, trigger.siblings, rule.clause), trigger.pattern, trigger.values
                )
                self.indirect.append((trigger.predicate, keys, _Derivations(member, rule, trigger.keys)))


class _Update:
    """One change to one component."""

    def __init__(self, solver: Evaluator, rules: _DeltaRules) -> None:
        self._solver, self._rules = solver, rules
        self._relations = {member: solver.database[member] for member in rules.by_head}
        size = sum(map(len, self._relations.values()))
        self._budget = solver.controls.budget.portion(max(_MIN_BUDGET, size // _BUDGET_SHARE))
        self._functions: dict[BottomUpJoin, tuple[Resumption, float]] = {}

    def run(self, below: Deltas) -> Deltas:
        """What the component gained and lost, given what the relations that it reads did."""
        self._budget.spend(sum(len(delta.added) + len(delta.removed) for delta in below.values()))
        keys = self._keys(below)
        suspects: list[tuple[int, Fact]] = []
        if keys or any(delta.removed for delta in below.values()):
            with self._as_before(below):
                for derivations, found in self._keys(below).items():
                    keys[derivations].update(found)
                suspects = self._supported({each: delta.removed for each, delta in below.items()}, keys)
        deleted = self._delete(suspects)
        again = {
            derivations: [row for owner, row in deleted if owner is member]
            for member, rules in self._rules.by_head.items()
            for derivations in rules
        }
        added = self._insert({each: delta.added for each, delta in below.items()}, {**keys, **again})
        deltas: Deltas = {}
        for side, (facts, others) in enumerate([(added, deleted), (deleted, added)]):
            for (member, row), level in facts.items():
                if (member, row) not in others:
                    deltas.setdefault(member, Delta({}, {}))[side][row] = level
        return deltas

    def _results(self, join: BottomUpJoin, inputs: Collection[Row], out: Until | None = None) -> Collection[Row]:
        if not inputs:
            return ()
        if join not in self._functions:
            plan = self._solver.planner.join_plan(join)
            self._functions[join] = self._solver.plain.link(compile_rows(plan)), plan.work
        function, work = self._functions[join]
        if len(inputs) * work > _MAX_JOIN_WORK:
            raise self._budget.refusal()
        found: Collection[Row] = function(inputs, (), {} if out is None else out, None)
        return found

    def _level(self, derivations: _Derivations, row: Row) -> int:
        """The lowest level that one derivation can support."""
        levels = [(self._relations[premise].stamp(row[place]) or 0) + 1 for premise, place in derivations.premises]
        return max(levels, default=0)

    def _keys(self, below: Deltas) -> dict[_Derivations, set[Row]]:
        """For each rule that a change affects indirectly, the values of its variables for which it does."""
        return {
            derivations: set(self._results(keys, [*below[predicate].added, *below[predicate].removed]))
            for predicate, keys, derivations in self._rules.indirect
            if predicate in below
        }

    @contextmanager
    def _as_before(self, below: Deltas) -> Iterator[None]:
        """Inside, the relations that the component reads are as they were before the change."""
        self._solver.clear_tables()
        for predicate, delta in below.items():
            self._solver.database[predicate].update(delta.removed, delta.added)
        try:
            yield
        finally:
            for predicate, delta in below.items():
                self._solver.database[predicate].update(delta.added, delta.removed)
            self._solver.clear_tables()

    def _derived(
        self, changed: Mapping[Predicate, Collection[Row]], keys: _Starts
    ) -> Iterator[tuple[_Derivations, Row]]:
        """The derivations that use one of the changed rows, or have one of the keys."""
        starts = [(each, rows) for predicate, rows in changed.items() for each in self._rules.direct.get(predicate, ())]
        for derivations, inputs in [*starts, *keys.items()]:
            if inputs:
                rows = self._results(derivations, inputs)
                self._budget.spend(len(inputs) + len(rows))
                for row in rows:
                    yield derivations, row

    def _supported(self, changed: Mapping[Predicate, Collection[Row]], keys: _Starts) -> list[tuple[int, Fact]]:
        """The facts that such a derivation may be holding up, with their levels."""
        facts = []
        for derivations, row in self._derived(changed, keys):
            owner, head = derivations.owner, row[: derivations.owner.arity]
            level = self._relations[owner].stamp(head)
            if level is not None and self._level(derivations, row) <= level:
                facts.append((level, (owner, head)))
        return facts

    def _delete(self, suspects: list[tuple[int, Fact]]) -> dict[Fact, int]:
        """Delete the suspects that have lost their support, and what they held up. Gives those, with their levels."""
        order, checked, deleted = count(), set[Fact](), dict[Fact, int]()
        queue = sorted((level, next(order), fact) for level, fact in suspects)
        while queue:
            level, _, fact = heapq.heappop(queue)
            if fact not in checked:
                checked.add(fact)
                owner, row = fact
                if not any(self._supports(derivations, row, level) for derivations in self._rules.by_head[owner]):
                    for higher, other in self._supported({owner: [row]}, {}):
                        heapq.heappush(queue, (higher, next(order), other))
                    self._relations[owner].remove(row)
                    deleted[fact] = level
        return deleted

    def _supports(self, derivations: _Derivations, head: Row, level: int) -> bool:
        """Whether a rule derives a fact from levels below its own."""
        tried, found = Until(lambda row: self._level(derivations, row) <= level), True
        with suppress(Enough):
            self._results(derivations, [head], tried)
            found = False
        self._budget.spend(1 + len(tried))
        return found

    def _insert(self, changed: Mapping[Predicate, Collection[Row]], keys: _Starts) -> dict[Fact, int]:
        """Add, semi-naively, all that follows from the changed rows and keys. Gives those facts, with their levels."""
        added: dict[Fact, int] = {}
        while changed or keys:
            new: dict[Fact, int] = {}
            for derivations, row in self._derived(changed, keys):
                fact = owner, head = derivations.owner, row[: derivations.owner.arity]
                if fact not in new and head not in self._relations[owner]:
                    new[fact] = self._level(derivations, row)
            grown: dict[Predicate, list[Row]] = {}
            for (owner, head), level in new.items():
                self._relations[owner].add(head, level)
                grown.setdefault(owner, []).append(head)
            added |= new
            changed, keys = grown, {}
        return added
