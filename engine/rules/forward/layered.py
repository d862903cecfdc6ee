"""Derives a recursion through negation or aggregates bottom-up: each layer reads only the finished ones below it."""

from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ....kb.columns.block import Block
from ....kb.columns.keys import distinct_rows
from ....kb.relation import Codes, Relation
from ....kb.stack import recursive
from ....kb.terms import Row
from ..analysis.literals import Call, Component, Literal, Predicate, Rule, call_of
from ..compiler.codegen import compile_rows
from .fixpoint import ROUND_WORK
from .layers import Layers

if TYPE_CHECKING:
    from ..solver import Solver


def derive_layers(solver: "Solver", layers: Layers) -> dict[Predicate, Relation]:
    """All the facts of each member."""
    relations = {
        member: _Unfinished(member.arity, solver.store.codes, key, layers.size)
        for member, key in layers.positions.items()
    }
    stand_ins = _StandIns(relations)
    fillers = {
        member: _Filler(solver, [stand_ins.rule(rule) for rule in member.rules], relation)
        for member, relation in relations.items()
    }
    for number, layer in enumerate(layers.keys):
        for member, keys in layer.items():
            fillers[member].add(keys)
            solver.progress = f"deriving {member.key[0]}/{member.key[1]}: layer {number:,} of {len(layers.keys):,}"
        solver.clear_tables()  # a goal that ran ahead of its guards may have read a layer that was not there yet
    finished = {member: Relation(member.arity, solver.store.codes) for member in relations}
    for member, relation in finished.items():
        relation.contents = relations[member].contents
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
        self._relations = relations
        self._original = next(iter(relations)).component
        self._component = Component([], 0, total=True)

    @recursive
    def rule(self, rule: Rule) -> Rule:
        return Rule(rule.head, [self._literal(literal) for literal in rule.body], rule.clause)

    def _literal(self, literal: Literal) -> Literal:
        call = call_of(literal)
        if call is None or not call.predicate.cyclic or call.predicate.component is not self._original:
            return literal
        old = call.predicate
        rules = [self.rule(rule) for rule in old.rules] if old.helper else []
        new = replace(old, rules=rules, relation=self._relations.get(old), cyclic=False, procedures={})
        new.arity, new.component = old.arity, self._component
        if isinstance(literal, Call):
            return Call(new, call.args)
        twin = copy(literal)
        twin.call = Call(new, call.args)  # type: ignore[union-attr]
        return twin


class _Filler:
    """Adds the facts of one predicate for given keys, on rows or on columns."""

    def __init__(self, solver: "Solver", rules: list[Rule], relation: _Unfinished) -> None:
        self._solver, self._relation = solver, relation
        self._plans = [
            solver.planner.plan(rule, tuple(rule.head[i] for i in relation.key), rule.head) for rule in rules
        ]
        self._compiled = [solver.measured(plan, compile_rows(plan, solver.backward)) for plan in self._plans]
        self._work = sum(plan.work for plan in self._plans)

    def add(self, keys: list[Row]) -> None:
        if len(keys) * self._work > 4 * ROUND_WORK:
            self._add_columns(keys)
            return
        found: dict[Row, None] = {}
        for run in self._compiled:
            run(keys, (), found, None)
        self._relation.update(dict.fromkeys(found, 0), ())

    def _add_columns(self, keys: list[Row]) -> None:
        relation, columnar = self._relation, self._solver.bulk.columnar
        inputs = [relation.symbols.encode(column) for column in zip(*keys)]
        if chunks := [columns for plan in self._plans for _, columns in columnar.run(plan, inputs, len(keys))]:
            columns = distinct_rows([np.concatenate(parts) for parts in zip(*chunks)])
            block = Block(columns, np.zeros(len(columns[0]), np.int32), relation.symbols)
            relation.hold(block.after(relation.columns()))
