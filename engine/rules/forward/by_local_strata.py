"""Derives a recursion through negation or aggregates bottom-up: each stratum reads only the finished ones below it."""

from copy import copy
from dataclasses import replace

import numpy as np

from ....kb.columns.block import Block
from ....kb.columns.keys import distinct_rows
from ....kb.relation import Codes, Relation
from ....kb.stack import recursive
from ....kb.syntax.writer import write_key
from ....kb.terms import Row
from ..analysis.literals import Call, Component, Literal, Predicate, Rule, call_of
from ..evaluator import Evaluator
from .local_strata import LocalStrata
from .seminaive import ROUND_WORK

_MIN_COLUMN_WORK = 4 * ROUND_WORK  # of one stratum: its rules run one by one, and its keys must be encoded


def derive_strata(solver: Evaluator, strata: LocalStrata) -> dict[Predicate, Relation]:
    """All the facts of each member of a component."""
    codes = solver.store.codes
    relations = {member: _Unfinished(member.arity, codes, key, strata.size) for member, key in strata.positions.items()}
    stand_ins = _StandIns(relations)
    rules = {member: [stand_ins.rule(rule) for rule in member.rules] for member in relations}
    try:
        solver.database.derived.update(stand_ins.relations)
        fillers = {member: _Filler(solver, rules[member], relation) for member, relation in relations.items()}
        for number, stratum in enumerate(strata.keys):
            for member, keys in stratum.items():
                fillers[member].add(keys)
                solver.controls.budget.spend(len(keys))
                solver.controls.progress = (
                    f"deriving {write_key(member.key)}: stratum {number:,} of {len(strata.keys):,}"
                )
            solver.clear_tables()  # a goal that ran ahead of its guards may have read a stratum that was not there yet
    finally:
        solver.database.drop(stand_ins.relations)
    finished = {member: Relation(member.arity, codes) for member in relations}
    for member, relation in finished.items():
        relation.set_contents(relations[member].contents())
    return finished


class _Unfinished(Relation):
    """It is empty when the plans are made, so it gives the statistics that it will have."""

    def __init__(self, arity: int, codes: Codes, key: list[int], size: int) -> None:
        super().__init__(arity, codes)
        self.key, self._size = key, size

    def fanout(self, positions: tuple[int, ...]) -> float:
        return 1 if set(positions).issuperset(self.key) else self._size


class _StandIns:
    """Copies of rules that read unfinished relations. No query can reach those, so a failure leaves no trace."""

    def __init__(self, relations: dict[Predicate, _Unfinished]) -> None:
        self._unfinished = relations
        self.relations: dict[Predicate, Relation] = {}  # of the stand-ins that have been made
        self._original = next(iter(relations)).component
        self._component = Component([], 0, range_restricted=True)

    @recursive
    def rule(self, rule: Rule) -> Rule:
        return Rule(rule.head, [self._literal(literal) for literal in rule.body], rule.clause)

    def _literal(self, literal: Literal) -> Literal:
        call = call_of(literal)
        if call is None or not call.predicate.cyclic or call.predicate.component is not self._original:
            return literal
        old = call.predicate
        rules = [self.rule(rule) for rule in old.rules] if old.helper else []
        new = replace(old, rules=rules, cyclic=False, procedures={})
        new.arity, new.component = old.arity, self._component
        if not old.helper:
            self.relations[new] = self._unfinished[old]
        if isinstance(literal, Call):
            return Call(new, call.args)
        twin = copy(literal)
        twin.call = Call(new, call.args)  # type: ignore[union-attr]
        return twin


class _Filler:
    """Adds the facts of one predicate for given keys, on rows or on columns."""

    def __init__(self, solver: Evaluator, rules: list[Rule], relation: _Unfinished) -> None:
        self._solver, self._relation = solver, relation
        self._plans = [
            solver.planner.plan(rule, tuple(rule.head[i] for i in relation.key), rule.head) for rule in rules
        ]
        self._compiled = [solver.on_rows(plan) for plan in self._plans]
        self._work = sum(plan.work for plan in self._plans)

    def add(self, keys: list[Row]) -> None:
        if len(keys) * self._work > _MIN_COLUMN_WORK:
            self._add_columns(keys)
            return
        found: dict[Row, None] = {}
        for run in self._compiled:
            run(keys, (), found, None)
        self._relation.update(dict.fromkeys(found, 0), ())

    def _add_columns(self, keys: list[Row]) -> None:
        relation, bulk = self._relation, self._solver.bulk
        inputs = [relation.symbols.encode(column) for column in zip(*keys)]
        if chunks := [columns for plan in self._plans for _, columns in bulk.run(plan, inputs, len(keys))]:
            columns = distinct_rows([np.concatenate(parts) for parts in zip(*chunks)])
            block = Block(columns, np.zeros(len(columns[0]), np.int32), relation.symbols)
            relation.hold(block.after(relation.columns()))
