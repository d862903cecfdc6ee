"""The forward chainer: derives all the facts of one component, semi-naively.

Each round joins only what the last one found. Small rounds run as compiled code and large ones on columns. A fact's
stamp is its round, which is the height of its shallowest proof within the component.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ....kb.memory import check_room
from ....kb.relation import Relation
from ....kb.terms import Row
from ..analysis.literals import Call, Component, Predicate, Rule, recursive_calls
from ..analysis.procedures import Plan
from ..compiler.codegen import Resumption, compile_rows
from ..growth import Growth

if TYPE_CHECKING:
    from ....kb.columns.block import Block
    from ....kb.columns.rowset import RowSet
    from ..solver import Solver

ROUND_WORK = 600  # a round on columns costs at least as much as this many steps of compiled code
_BATCH = 16  # rounds between looks at their size
_ROW_WORK = 0.1  # and moving between the two costs this much for each fact so far


def bytes_per_fact(arity: int) -> int:
    """At the peak of a derivation on columns."""
    return 16 + 16 * arity


def delta_rule(rule: Rule, call: Call) -> Rule:
    """What is left of a rule once some new rows are put in for one of its calls."""
    return Rule(rule.head, [literal for literal in rule.body if literal is not call], rule.clause)


def _starts(rule: Rule, component: Component) -> Sequence[Call | None]:
    return recursive_calls(rule, component) or (None,)


class _Join:
    """A rule, with the new facts of `source` at one of its recursive calls; or one that has none."""

    def __init__(self, solver: "Solver", target: Predicate, rule: Rule, call: Call | None) -> None:
        self._solver = solver
        self._rule, self._inputs = (delta_rule(rule, call), call.args) if call else (rule, ())
        self.target = target
        self.source = call.predicate if call else None
        self.reads = [other.predicate for other in recursive_calls(self._rule, target.component)]
        self.replan()

    def replan(self) -> None:
        self.plan: Plan = self._solver.planner.plan(self._rule, self._inputs, self._rule.head)
        self.run: Resumption = self._first_run
        self._sizes = [len(each.relation or ()) for each in self.reads]

    @property
    def is_outgrown(self) -> bool:
        return any(len(each.relation or ()) > 4 * size + 16 for each, size in zip(self.reads, self._sizes))

    def _first_run(self, *arguments: Any) -> Any:
        self.run = self._solver.measured(self.plan, compile_rows(self.plan, self._solver.backward))
        return self.run(*arguments)


class Fixpoint:
    def __init__(
        self, solver: "Solver", relations: dict[Predicate, Relation], component: Component, growth: Growth
    ) -> None:
        self._solver, self._relations, self._component = solver, relations, component
        self._growth = growth
        self._round = self._facts = self._planned_at = 0
        self._joins: dict[Predicate | None, list[_Join]] = {}  # by whose new facts they take; None starts it all
        self._read: set[Predicate] = set()  # those that joins read whole, beside their new facts
        self._spent = 0.0  # on rounds as compiled code

    def run(self) -> None:
        every = [
            _Join(self._solver, member, rule, call)
            for member in self._component.members
            for rule in member.rules
            for call in _starts(rule, self._component)
        ]
        for join in every:
            self._joins.setdefault(join.source, []).append(join)
        self._read = {member for join in every for member in join.reads}
        if self._solver.derive_wanted([join.plan for join in every]):
            for join in every:
                join.replan()
        delta: dict[Any, Any] = {None: [()]}
        while delta:
            delta = self._on_columns(delta) if self._prefers_columns(delta) else self._on_rows(delta)

    def _work(self, sizes: dict[Any, int]) -> float:
        """Of a round, less what its joins after the first would cost on columns for nothing."""
        works = [size * join.plan.work for source, size in sizes.items() for join in self._joins.get(source, ())]
        return max(sum(works) - ROUND_WORK * (len(works) - 1) / 2, *works) if works else 0

    def _prefers_columns(self, delta: dict[Any, Any]) -> bool:
        work = self._work({source: len(rows) for source, rows in delta.items()})
        self._spent += _BATCH * work if self._round > _BATCH else work
        return work > 2 * ROUND_WORK + _ROW_WORK * self._facts / _BATCH and self._solver.is_bulk(self._spent)

    def _next_round(self, found: int) -> None:
        self._round += 1
        self._facts += found
        if self._read and self._facts > 2 * self._planned_at + 16:
            self._planned_at = self._facts
            for joins in self._joins.values():
                for join in joins:
                    if join.is_outgrown:
                        join.replan()

    def _report(self) -> None:
        name, arity = self._component.members[0].key
        self._solver.progress = f"deriving {name}/{arity}: round {self._round:,}, {self._facts:,} facts"

    def _on_rows(self, delta: dict[Any, Any]) -> dict[Any, Any]:
        """Rounds as compiled code, until it is time to look again at how large they are."""
        relations, joins, first, start = self._relations, self._joins, self._round, self._facts
        for _ in range(_BATCH if first > _BATCH else 1):
            found: dict[Predicate, dict[Row, None]] = {}
            for source, rows in delta.items():
                for join in joins.get(source, ()):
                    join.run(rows, (), found.setdefault(join.target, {}), None)
            delta, count = {}, 0
            for target, rows in found.items():
                if new := relations[target].add_new(rows, self._round):
                    delta[target] = new
                    count += len(new)
            self._next_round(count)
            if not 0 < count < ROUND_WORK:
                break
        if delta and self._component.recursive:
            self._growth.spend(self._round - first + 0.4 * (self._facts - start), next(iter(delta.values()))[-1])
            self._report()
        return delta

    def _on_columns(self, rows: dict[Any, Any]) -> dict[Any, Any]:
        """Rounds on columns, until they have been small for as long as it takes to go back to rows."""
        from ....kb.columns.block import Block

        symbols = self._solver.store.codes.symbols
        delta = {source: Block.of(dict.fromkeys(new, 0), symbols) for source, new in rows.items()}
        stores = {member: _Columns(relation) for member, relation in self._relations.items()}
        wasted = 0.0
        while delta and wasted < ROUND_WORK + _ROW_WORK * self._facts:
            joins = [(join, block) for source, block in delta.items() for join in self._joins.get(source, ())]
            for join, block in joins:
                self._offer(join.plan, block, stores[join.target].rows)
            targets = dict.fromkeys(join.target for join, _ in joins)
            blocks = {target: stores[target].take(self._round, target in self._read) for target in targets}
            self._next_round(sum(block.size for block in blocks.values()))
            delta = {target: block for target, block in blocks.items() if block.size and target in self._joins}
            wasted = max(0, wasted + ROUND_WORK - self._work({target: block.size for target, block in delta.items()}))
            if delta:
                self._growth.spend(
                    30 + sum(block.size for block in delta.values()) / 16, next(iter(delta.values())).rows_at([0])[0]
                )
        for store in stores.values():
            store.finish()
        return {member: block.rows() for member, block in delta.items()}

    def _offer(self, plan: Plan, delta: "Block", found: "RowSet") -> None:
        rows, symbols = found.size, len(delta.symbols)
        for origins, columns in self._solver.bulk.columnar.run(plan, delta.columns, delta.size):
            found.offer(columns or [origins])
            self._growth.spend(len(origins) / 400 + (found.size - rows) / 16 + 2 * (len(delta.symbols) - symbols))
            rows, symbols = found.size, len(delta.symbols)
            check_room(self._facts + rows, bytes_per_fact(len(columns)))
            self._report()


class _Columns:
    """A relation while it grows by blocks."""

    def __init__(self, relation: Relation) -> None:
        from ....kb.columns.rowset import RowSet

        self._relation = relation
        self._blocks: list[Block] = list(relation.columns())
        self.rows = RowSet(relation.arity or 1)
        for block in self._blocks:
            self.rows.offer(block.columns or [block.stamps * 0])
        self.rows.take()

    def take(self, stamp: int, is_read: bool) -> "Block":
        """The new rows. If joins read the relation, it is kept in few blocks, most of which keep their indexes."""
        import numpy as np

        from ....kb.columns.block import Block

        columns = self.rows.take()
        size = len(columns[0])
        runs = [size] if self.rows.sorts else []
        new = Block(columns[: self._relation.arity], np.full(size, stamp, np.int32), self._relation.symbols, runs)
        if size and is_read:
            self._blocks = new.after(self._blocks)
            self._relation.hold(self._blocks)
        elif size:
            self._blocks.append(new)
        return new

    def finish(self) -> None:
        from ....kb.columns.block import Block

        del self.rows
        if self._blocks:
            self._relation.hold([Block.joined(self._blocks)])
