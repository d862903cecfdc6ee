"""Semi-naive evaluation: derives all the facts of one component, bottom-up.

Each round joins only what the last one found. Small rounds run as compiled code, and large ones on columns or, for
chain rules, on bit matrices. A fact's stamp is its round, which is the height of its shallowest proof within the
component.
"""

from typing import TYPE_CHECKING, Any

from ....kb.memory import check_room
from ....kb.relation import Relation
from ....kb.terms import Row
from ..analysis.literals import Call, Component, Predicate, Rule, recursive_calls
from ..analysis.procedures import JoinPlan
from ..compiler.codegen import Resumption
from ..evaluator import Evaluator
from ..planner import BottomUpJoin

if TYPE_CHECKING:
    from ....kb.columns.block import Block
    from ....kb.columns.rowset import RowSet
    from .chains import MatrixRounds

ROUND_WORK = 600  # a round on columns costs at least as much as this many steps of compiled code
_ROW_WORK = 0.1  # and moving between the two costs this much for each fact so far
_BATCH = 16  # rounds between looks at their size
_MATRIX_WORK = 20_000  # a smaller round does not repay the making of matrices
_WORDS_PER_WORK = 8  # of a matrix are gone through in the time of one step on columns
_LEAVING_WORK = 4  # for each fact: after the matrices, joins need their indexes again
_REPEAT_COST = 0.01  # of a fact, for each derivation on columns; so a recursion that mostly repeats itself ends too


def bytes_per_fact(arity: int) -> int:
    """The memory that a fact takes at the peak of a derivation on columns: two copies of its codes and its stamp."""
    return 16 + 16 * arity


def delta_rule(rule: Rule, call: Call) -> Rule:
    """What is left of a rule once some new rows are put in for one of its calls."""
    return Rule(rule.head, [literal for literal in rule.body if literal is not call], rule.clause)


class _DeltaJoin(BottomUpJoin):
    """A rule for `target`, with the new facts of `source` at one of its recursive calls; or a rule that has none."""

    def __init__(self, target: Predicate, rule: Rule, call: Call | None) -> None:
        super().__init__(delta_rule(rule, call) if call else rule, call.args if call else (), rule.head)
        self.target, self.source = target, call.predicate if call else None
        self.reads = [other.predicate for other in recursive_calls(self.rule, target.component)]


def _delta_joins(component: Component) -> list[_DeltaJoin]:
    if "joins" not in component.compiled:
        component.compiled["joins"] = [
            _DeltaJoin(member, rule, call)
            for member in component.members
            for rule in member.rules
            for call in (*recursive_calls(rule, component),) or (None,)
        ]
    joins: list[_DeltaJoin] = component.compiled["joins"]
    return joins


class SemiNaive:
    """Fills the relations of a component's members, which must be in the database, and empty."""

    def __init__(self, solver: Evaluator, component: Component) -> None:
        self._solver, self._component, self._growth = solver, component, solver.growth(component)
        self._relations = {member: solver.database[member] for member in component.members}
        self._round = self._facts = self._planned_at = 0
        self._joins: dict[Predicate | None, list[_DeltaJoin]] = {}  # by whose new facts they take; None starts it all
        for join in _delta_joins(component):
            self._joins.setdefault(join.source, []).append(join)
        self._read = {member for join in _delta_joins(component) for member in join.reads}  # whole, beside new facts
        self._matrices_from: float = _MATRIX_WORK  # the work of a round for which they are next considered
        self._plans: dict[_DeltaJoin, JoinPlan] = {}
        self._functions: dict[_DeltaJoin, Resumption] = {}

    def run(self) -> None:
        self._plan(_delta_joins(self._component))
        if self._solver.derive_wanted(self._plans.values()):
            self._plan(_delta_joins(self._component))
        delta: dict[Any, Any] = {None: [()]}
        while delta:
            delta = self._on_columns(delta) if self._prefers_columns(delta) else self._on_rows(delta)

    def _plan(self, joins: list[_DeltaJoin]) -> None:
        for join in joins:
            self._plans[join] = self._solver.planner.join_plan(join)
            self._functions.pop(join, None)

    def _work(self, sizes: dict[Any, int]) -> float:
        """The work of a round, less what its joins after the first would cost on columns for nothing."""
        runs = [(size, self._plans[join]) for source, size in sizes.items() for join in self._joins.get(source, ())]
        works = [size * (plan.work + plan.search_work) for size, plan in runs]
        return max(sum(works) - ROUND_WORK * (len(works) - 1) / 2, *works) if works else 0

    def _prefers_columns(self, delta: dict[Any, Any]) -> bool:
        work = self._work({source: len(rows) for source, rows in delta.items()})
        if work <= 2 * ROUND_WORK + _ROW_WORK * self._facts / _BATCH:
            return False
        return self._solver.is_bulk(_BATCH * work if self._round > _BATCH else work)

    def _next_round(self, found: int) -> None:
        """Count a round. Each time that the facts have doubled, the joins that read them may need another plan."""
        self._round += 1
        self._facts += found
        if self._read and self._facts > 2 * self._planned_at + _BATCH:
            self._planned_at = self._facts
            self._plan([join for join in self._plans if join.reads])

    def _report(self) -> None:
        name, arity = self._component.members[0].key
        self._solver.controls.progress = f"deriving {name}/{arity}: round {self._round:,}, {self._facts:,} facts"

    def _on_rows(self, delta: dict[Any, Any]) -> dict[Any, Any]:
        """Rounds as compiled code, until it is time to look again at how large they are."""
        relations, joins, functions = self._relations, self._joins, self._functions
        first, start = self._round, self._facts
        for _ in range(_BATCH if first > _BATCH else 1):
            found: dict[Predicate, dict[Row, None]] = {}
            for source, rows in delta.items():
                for join in joins.get(source, ()):
                    if join not in functions:
                        functions[join] = self._solver.on_rows(self._plans[join])
                    functions[join](rows, (), found.setdefault(join.target, {}), None)
            delta, count = {}, 0
            for target, rows in found.items():
                if new := relations[target].add_new(rows, self._round):
                    delta[target] = new
                    count += len(new)
            self._next_round(count)
            if not 0 < count < ROUND_WORK:
                break
        self._growth.charge(self._facts - start, self._round - first, next(iter(delta.values()))[-1] if delta else ())
        self._report()
        return delta

    def _on_columns(self, rows: dict[Any, Any]) -> dict[Any, Any]:
        """Rounds on columns, until they have been small for as long as it takes to go back to rows."""
        from ....kb.columns.block import Block

        symbols = self._solver.store.codes.symbols
        delta = {source: Block.of(dict.fromkeys(new, 0), symbols) for source, new in rows.items()}
        stores = {member: _GrowingRelation(relation) for member, relation in self._relations.items()}
        wasted = 0.0
        while delta and wasted < ROUND_WORK + _ROW_WORK * self._facts:
            if matrices := self._matrices(delta, stores):
                delta = self._on_matrices(matrices, stores)
                break
            joins = [(join, block) for source, block in delta.items() for join in self._joins.get(source, ())]
            for join, block in joins:
                self._offer(self._plans[join], block, stores[join.target].rows)
            targets = dict.fromkeys(join.target for join, _ in joins)
            delta = self._end_round({each: stores[each].take(self._round, each in self._read) for each in targets})
            wasted = max(0, wasted + ROUND_WORK - self._work_on(delta))
        for store in stores.values():
            store.finish()
        return {member: block.rows() for member, block in delta.items()}

    def _end_round(self, blocks: dict[Predicate, "Block"]) -> dict[Predicate, "Block"]:
        """Count the new facts of a round, and return those that the next must join."""
        new = [block for block in blocks.values() if block.size]
        self._next_round(count := sum(block.size for block in new))
        self._growth.charge(count, 1, new[0].rows_at([new[0].size - 1])[0] if new and self._component.growing else ())
        return {target: block for target, block in blocks.items() if block.size and target in self._joins}

    def _work_on(self, delta: dict[Any, "Block"]) -> float:
        return self._work({source: block.size for source, block in delta.items()})

    def _matrices(
        self, delta: dict[Any, "Block"], stores: dict[Predicate, "_GrowingRelation"]
    ) -> "MatrixRounds | None":
        """Matrices for the rounds to come, if the rules are chain rules and the next round would be quicker so."""
        work, database = self._work_on(delta), self._solver.database
        if None in delta or work < self._matrices_from or self._solver.profile:
            return None
        from .chains import MatrixRounds, chains_of

        chains = chains_of(self._component)
        relations = [database.relation(link.call.predicate) for chain in chains or () for link in chain.links]
        sizes = [len(relation) for relation in {*relations} if relation is not None]
        if not chains or None in relations or _WORDS_PER_WORK * work < sum(sizes):
            return None
        for store in stores.values():
            store.publish()
        matrices = MatrixRounds(self._component, chains, database)
        words = matrices.size + matrices.width * sum(block.size for block in delta.values())
        self._matrices_from = 2 * max(work, words / _WORDS_PER_WORK)
        return matrices if words <= _WORDS_PER_WORK * work else None

    def _on_matrices(self, matrices: "MatrixRounds", stores: dict[Predicate, "_GrowingRelation"]) -> dict[Any, Any]:
        """Rounds on matrices, until they have been small for as long as it takes to go back to joins."""
        wasted = 0.0
        for found in matrices.rounds():
            delta = self._end_round({each: stores[each].add(columns, self._round) for each, columns in found.items()})
            check_room(self._facts, bytes_per_fact(2))
            self._report()
            wasted = max(0, wasted + ROUND_WORK + matrices.size / _WORDS_PER_WORK - self._work_on(delta))
            if not delta or wasted > _LEAVING_WORK * self._facts:
                break
        return delta

    def _offer(self, plan: JoinPlan, delta: "Block", found: "RowSet") -> None:
        """Run one join of a round on columns. A round that is already past a limit is not finished."""
        for origins, columns in self._solver.bulk.run(plan, delta.columns, delta.size):
            found.offer(columns or [origins])
            self._growth.charge(_REPEAT_COST * len(origins))
            if found.size > self._growth.left:
                self._growth.charge(found.size)
            check_room(self._facts + found.size, bytes_per_fact(len(columns)))
            self._report()


class _GrowingRelation:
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
        """Add the rows that have been offered and are new."""
        columns = self.rows.take()
        return self.add(columns, stamp, self.rows.sorts, is_read)

    def add(self, columns: list[Any], stamp: int, is_sorted: bool = False, is_read: bool = False) -> "Block":
        """Add new rows. If joins read the relation, it is kept in few blocks, most of which keep their indexes."""
        import numpy as np

        from ....kb.columns.block import Block

        size = len(columns[0])
        runs = [size] if is_sorted else []
        new = Block(columns[: self._relation.arity], np.full(size, stamp, np.int32), self._relation.symbols, runs)
        if size and is_read:
            self._blocks = new.after(self._blocks)
            self.publish()
        elif size:
            self._blocks.append(new)
        return new

    def publish(self) -> None:
        """Let the relation hold all the rows so far."""
        self._relation.hold(self._blocks)

    def finish(self) -> None:
        from ....kb.columns.block import Block

        del self.rows
        if self._blocks:
            self._relation.hold([Block.joined(self._blocks)])
