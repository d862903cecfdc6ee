"""Keeps one derived component true to a change, by delete and rederive (DRed), at a cost that follows the consequences.

A derived fact's stamp is a level, above those of the facts in its component that it was derived from. So a fact that
still has a derivation from lower levels stands, and a cycle cannot hold itself up. The others are deleted, lowest
first; then whatever can be derived again or anew is added.
"""

import heapq
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import TypeAlias

from ....kb.edits import Delta
from ....kb.errors import LimitError
from ....kb.terms import Row
from ..analysis.literals import Aggregation, Call, Component, Predicate, Rule, recursive_calls
from ..analysis.ordering import MODES
from ..compiler.codegen import Enough, Until
from ..evaluator import Evaluator
from ..planner import BottomUpJoin, Planner
from .running_totals import RunningTotal, Tallies
from .seminaive import delta_rule
from .strata_maintenance import KeyRules
from .triggers import triggers
from .update import Deltas, Update

Fact: TypeAlias = tuple[Predicate, Row]
_Starts: TypeAlias = Mapping["_Derivations", Collection[Row]]  # rules, each with rows of inputs to run it on

_AllTallies: TypeAlias = dict[Aggregation, Tallies]  # of one component

_MAX_GOALS = 40  # a rule needs a plan for each of its goals, and past this many those cost more than deriving


def maintain(solver: Evaluator, component: Component, deltas: Deltas, touched: set[Predicate]) -> None:
    """Follow the `deltas` below a component, and add its own. `touched` also has the changed predicates without facts.

    Raises `LimitError` where deriving afresh is cheaper, or is the only way.
    """
    planner, rules = solver.planner, [rule for member in component.members for rule in member.rules]
    if any(len(rule.body) > _MAX_GOALS for rule in rules) or not (component.stratified or component.by_local_strata):
        raise LimitError("this cannot be maintained")
    make = _DeltaRules if component.stratified else KeyRules  # levels say nothing of what a negation holds up
    ways: _DeltaRules | KeyRules = planner.reuse(
        component.compiled.setdefault("maintenance", []), lambda: make(component, planner)
    )
    if not ways.opaque.isdisjoint(touched):
        raise LimitError("this cannot be maintained")
    shared = solver.database.shared_tallies(component)
    if solver.database.own(component):
        solver.relink()
    solver.database.maintained.add(component)
    below = {each: deltas[each] for each in deltas if each in ways.reads}
    if isinstance(ways, KeyRules):
        deltas.update(ways.run(Update(solver, component, below)))
    else:
        deltas.update(_Update(solver, component, below, ways, shared).run())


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
        self.by_head: dict[Predicate, list[_Derivations]] = {each: [] for each in component.members}
        self.totals: list[RunningTotal] = []
        for member in component.members:
            for rule in member.rules:
                self._add(member, rule, planner)
        self.reads = {*self.direct, *(predicate for predicate, _, _ in self.indirect)}

    def _add(self, member: Predicate, written: Rule, planner: Planner) -> None:
        inexact = MODES.plan(written, (), written.head).inexact
        totals = {each: total for each in written.body if (total := RunningTotal.of(each, written, planner.is_at_hand))}
        self.totals += totals.values()
        rule = Rule(
            written.head, [totals[each].call if each in totals else each for each in written.body], written.clause
        )
        self.by_head[member].append(_Derivations(member, rule, rule.head))
        for literal in written.body:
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


class _Update(Update):
    """One change to one stratified component.

    In an overlay's first change, the totals from before it are those of the base. They are taken from `shared` and
    left there, so that a large group is added up once and not in every overlay.
    """

    def __init__(
        self, solver: Evaluator, component: Component, below: Deltas, rules: _DeltaRules, shared: _AllTallies | None
    ) -> None:
        super().__init__(solver, component, below)
        self._rules, self._shared = rules, shared
        kept = solver.database.tallies.pop(component, {})
        kept |= {aggregate: dict(tallies) for aggregate, tallies in (shared or {}).items()}
        self._tallies = {each.aggregate: kept.get(each.aggregate, {}) for each in rules.totals}
        solver.database.tallies[component] = self._tallies

    def run(self) -> Deltas:
        """What the component gained and lost."""
        try:
            for each in self._rules.totals:
                each.attach(self, self._tallies[each.aggregate])
            return self._run(self.below)
        finally:
            for each in self._rules.totals:
                each.attach(None, {})  # the rules outlive this snapshot

    def _run(self, below: Deltas) -> Deltas:
        keys = self._keys(below)
        suspects: list[tuple[int, Fact]] = []
        if keys or any(delta.removed for delta in below.values()):
            with self.as_before():
                for derivations, found in self._keys(below).items():
                    keys[derivations].update(found)
                suspects = self._supported({each: delta.removed for each, delta in below.items()}, keys)
        for each in self._rules.totals:
            if self._shared is not None:
                self._shared[each.aggregate] = dict(self._tallies[each.aggregate])
            each.catch_up(self)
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

    def _level(self, derivations: _Derivations, row: Row) -> int:
        """The lowest level that one derivation can support."""
        levels = [(self.relations[premise].stamp(row[place]) or 0) + 1 for premise, place in derivations.premises]
        return max(levels, default=0)

    def _keys(self, below: Deltas) -> dict[_Derivations, set[Row]]:
        """For each rule that a change affects indirectly, the values of its variables for which it does."""
        return {
            derivations: self.triggered(predicate, keys)
            for predicate, keys, derivations in self._rules.indirect
            if predicate in below
        }

    def _derived(
        self, changed: Mapping[Predicate, Collection[Row]], keys: _Starts
    ) -> Iterator[tuple[_Derivations, Row]]:
        """The derivations that use one of the changed rows, or have one of the keys."""
        starts = [(each, rows) for predicate, rows in changed.items() for each in self._rules.direct.get(predicate, ())]
        for derivations, inputs in [*starts, *keys.items()]:
            if inputs:
                rows = self.results(derivations, inputs)
                self.budget.spend(len(inputs) + len(rows))
                for row in rows:
                    yield derivations, row

    def _supported(self, changed: Mapping[Predicate, Collection[Row]], keys: _Starts) -> list[tuple[int, Fact]]:
        """The facts that such a derivation may be holding up, with their levels."""
        facts = []
        for derivations, row in self._derived(changed, keys):
            owner, head = derivations.owner, row[: derivations.owner.arity]
            level = self.relations[owner].stamp(head)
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
                    self.relations[owner].remove(row)
                    deleted[fact] = level
        return deleted

    def _supports(self, derivations: _Derivations, head: Row, level: int) -> bool:
        """Whether a rule derives a fact from levels below its own."""
        tried, found = Until(lambda row: self._level(derivations, row) <= level), True
        with suppress(Enough):
            self.results(derivations, [head], tried)
            found = False
        self.budget.spend(1 + len(tried))
        return found

    def _insert(self, changed: Mapping[Predicate, Collection[Row]], keys: _Starts) -> dict[Fact, int]:
        """Add, semi-naively, all that follows from the changed rows and keys. Gives those facts, with their levels."""
        added: dict[Fact, int] = {}
        while changed or keys:
            new: dict[Fact, int] = {}
            for derivations, row in self._derived(changed, keys):
                fact = owner, head = derivations.owner, row[: derivations.owner.arity]
                if fact not in new and head not in self.relations[owner]:
                    new[fact] = self._level(derivations, row)
            grown: dict[Predicate, list[Row]] = {}
            for (owner, head), level in new.items():
                self.relations[owner].add(head, level)
                grown.setdefault(owner, []).append(head)
            added |= new
            changed, keys = grown, {}
        return added
