"""The least fixpoint of a pruned recursion, which keeps only the best answer for each key.

Answers are released best first, as in Dijkstra's algorithm, so each is joined once. If a rule gives a better value than
the one that it was given, as a negative weight does, the rest goes in rounds, as in Bellman and Ford's.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from heapq import heappop, heappush
from operator import itemgetter
from typing import Any, NamedTuple

from ....kb.errors import EvaluationError
from ....kb.relation import Relation
from ....kb.syntax.writer import write, write_key
from ....kb.terms import Row, Var, is_ground, is_number, standard_order, subterms
from ....kb.unify import substitute_row
from ..analysis.literals import Call, Optimum, Predicate
from ..analysis.monotonicity import Influence
from ..analysis.optima import NegativeFactor
from ..analysis.procedures import JoinPlan, Procedure
from ..builtins.aggregates import fold
from ..errors import CYCLE_SHOWN
from ..evaluator import Evaluator
from ..growth import GrowthError
from ..planner import BottomUpJoin
from .demand import DeltaRule, Given, Rewritten, demands

_COLUMN_WORK = 150  # from here, a batch is quicker on columns than by searching them for each row
_LAPS = 2  # improvements of a key by its own value that show there is no end; a factor of 0 can make one
_EARLY_ROUNDS = 64  # a cycle is looked for after each of these, and then whenever their number has doubled


class BestAnswers:
    """Answers the calls to one procedure of a pruned recursion, until the facts change."""

    def __init__(self, solver: Evaluator, bulk: bool, procedure: Procedure) -> None:
        self._solver, self._bulk, self._procedure = solver, bulk, procedure
        args, inputs, _ = procedure.adornment
        places = [i for i, arg in enumerate(args) if arg in inputs or is_ground(arg)]
        self._ways = demands(procedure.predicate, places)
        self._failed: list[Given] = []
        is_plain = len(set(args)) == len(args) and all(type(arg) is Var for arg in args)
        self._is_whole = is_plain and bool(self._ways) and not any(self._ways[0].values())
        self._groups: dict[
            Row, dict[Row, None]
        ] = {}  # by their inputs, once a second call has asked for the same answers
        self._is_repeated = False

    def __call__(self, key: Row) -> Collection[Row]:
        if self._groups:
            return self._groups.get(key, ())
        rows = self._answers(key)
        if self._is_repeated and self._is_whole and not self._failed:
            with suppress(EvaluationError):  # then the calls are answered without pruning
                self._group()
        self._is_repeated = True
        return rows

    def _group(self) -> None:
        args, inputs, outputs = self._procedure.adornment
        facts = self._asking(self._ways[0], args).scan()
        columns = dict(zip(args, zip(*facts)))
        keys, rows = (
            [*zip(*[columns[each] for each in part])] if part and facts else [()] * len(facts)
            for part in (inputs, outputs)
        )
        self._solver.tables.append(self._groups)
        for key, row in zip(keys, rows):
            self._groups.setdefault(key, {})[row] = None

    def _answers(self, key: Row) -> Collection[Row]:
        solver, procedure = self._solver, self._procedure
        args = substitute_row(procedure.adornment.args, dict(zip(procedure.adornment.inputs, key)))
        original = procedure.predicate.original
        assert original
        try:
            if self._ways:
                return procedure.outputs_in(args, self._relation(args).matching(args))
            if not original.component.stratified:
                message = "depends on itself through `min` or `max`, which needs a value for each argument"
                raise EvaluationError(f"`{write(original.goal(args))}` {message}", original.clauses[-1].source)
        except NegativeFactor:
            if not original.component.stratified:
                raise
        unpruned = solver.planner.procedure(original, procedure.adornment)
        rows: Collection[Row] = solver.chainer(self._bulk).routines[unpruned].call(key)
        return rows

    def _relation(self, args: Row) -> Relation:
        """A relation with the call's answers. An error in what it does not depend on only makes it ask for less."""
        for given in self._ways[:-1]:
            if given not in self._failed:
                with suppress(EvaluationError, GrowthError):
                    return self._asking(given, args)
                self._failed.append(given)
                self._solver.tables.append(self._failed)
        return self._asking(self._ways[-1], args)

    def _asking(self, given: Given, args: Row) -> Relation:
        predicate, kept = self._procedure.predicate, self._solver.database.fixpoints
        name = (predicate.component, *given.values())
        search = kept.pop(name, None) or BestFirst(self._solver, given)  # it is not kept if it is left unfinished
        relation = search.ask(predicate, tuple([args[i] for i in given[predicate]]), self._bulk)
        kept[name] = search
        return relation


class _Table:
    """The answers of one stand-in. The `relation` has those that have been released, and that joins can read."""

    def __init__(self, predicate: Predicate, relation: Relation) -> None:
        self.predicate, self.relation = predicate, relation
        self.preference = predicate.preference or Optimum(None, 0, None)
        key = self.preference.key(predicate.arity)
        self.key: Callable[[Row], object] = itemgetter(*key) if key else lambda row: ()
        self.best: dict[object, Row] = {}
        self.released: dict[object, Row] = {}
        self.joins: list[_Join] = []  # those that take its new rows

    def improves(self, new: Any, old: Any) -> bool:
        position, sign, witness = self.preference
        if position is None:
            return False
        value, known = new[position], old[position]
        if value == known:  # a witness that holds the old one has only gone round a cycle
            is_first = witness is not None and standard_order(new[witness]) < standard_order(old[witness])
            return is_first and old[witness] not in subterms(new[witness])
        if type(value) in (int, float) and type(known) in (int, float):
            return bool((value < known) == (sign > 0))
        return bool(fold("min" if sign > 0 else "max", [(value,), (known,)]) == value)


class _Join(BottomUpJoin):
    def __init__(self, delta: DeltaRule, target: _Table, tables: Collection[Predicate]) -> None:
        super().__init__(delta.rule, delta.source.args, delta.rule.head)
        self.source, self.target = delta.source, target
        self.reads = [goal.predicate for goal in delta.rule.body if isinstance(goal, Call) and goal.predicate in tables]

    @property
    def passes_on_gains(self) -> bool:
        """Whether a better row from its source always gives a better head."""
        preference = self.source.predicate.preference
        if preference is None or preference.position is None:
            return False
        return self.source in Influence(self.rule, {self.source: preference._replace(witness=None)}).strict


class _Gain(NamedTuple):
    """An answer, and the one whose value it was computed from."""

    table: _Table
    row: Row
    source: "_Gain | None"


class BestFirst:
    """One evaluation, which goes on from where it stopped when a new call needs more keys."""

    def __init__(self, solver: Evaluator, given: Given) -> None:
        self._solver, self._rules = solver, Rewritten(given)
        self._component = next(iter(given)).component
        stand_ins = [*self._rules.answers.values(), *self._rules.calls.values()]
        self._tables = {each: _Table(each, Relation(each.arity, solver.store.codes)) for each in stand_ins}
        for delta in self._rules.triggers:
            self._tables[delta.source.predicate].joins.append(_Join(delta, self._tables[delta.target], self._tables))
        self._plans: dict[_Join, JoinPlan] = {}  # looked at again for each call, and whenever the facts have doubled
        self._bulk = False
        self._facts = self._planned_at = 0

    def ask(self, predicate: Predicate, values: Row, bulk: bool) -> Relation:
        """A relation that has the best answers for these values of the given positions."""
        calls = self._tables[self._rules.calls[predicate]]
        if values not in calls.relation:
            self._bulk, self._growth = bulk, self._solver.growth(self._component)
            with self._at_hand():
                self._in_rounds(self._in_order(calls, values))
        return self._tables[self._rules.answers[predicate]].relation

    @contextmanager
    def _at_hand(self) -> Iterator[None]:
        try:
            self._solver.database.derived.update({each: table.relation for each, table in self._tables.items()})
            self._plans.clear()
            yield
        finally:
            self._solver.database.drop(self._tables)

    def _in_order(self, calls: _Table, values: Row) -> list[_Gain]:
        """Release answers best first for as long as none is better than one released. Gives those still waiting."""
        calls.best[calls.key(values)] = values
        waiting: dict[float, dict[_Table, list[Row]]] = {-math.inf: {calls: [values]}}
        ranks, is_ordered = [-math.inf], True
        while ranks and is_ordered:
            for table, rows in waiting.pop(floor := heappop(ranks)).items():
                rows = self._release(table, rows)
                for join in table.joins if rows else ():
                    target, (position, sign, _) = join.target, join.target.preference
                    for row in self._better(target, self._heads(join, rows)):
                        value: Any = None if position is None else row[position]
                        rank = value * sign if is_number(value) else floor
                        is_ordered &= rank >= floor and (value is None or is_number(value))
                        if rank not in waiting:
                            waiting[rank] = {}
                            heappush(ranks, rank)
                        waiting[rank].setdefault(target, []).append(row)
        return [_Gain(table, row, None) for batch in waiting.values() for table, rows in batch.items() for row in rows]

    def _in_rounds(self, gains: list[_Gain]) -> None:
        strict = {join for table in self._tables.values() for join in table.joins if gains and join.passes_on_gains}
        rounds = 0
        while gains:
            current, gains, rounds = gains, [], rounds + 1
            for gain in current:
                for join in gain.table.joins if self._release(gain.table, [gain.row]) else ():
                    rows = self._better(join.target, self._heads(join, [gain.row]))
                    gains += [_Gain(join.target, row, gain if join in strict else None) for row in rows]
            if gains and (rounds < _EARLY_ROUNDS or rounds.bit_count() == 1):
                for gain in gains[0], gains[-1]:
                    _refuse_cycle(gain)

    def _release(self, table: _Table, rows: list[Row]) -> list[Row]:
        """Put those of the rows that are still the best into the relation, and give them."""
        key, best, released, relation = table.key, table.best, table.released, table.relation
        rows = [row for row in rows if best[key(row)] is row]
        for row in rows:
            if (old := released.get(key(row))) is not None:
                relation.remove(old)
            released[key(row)] = row
            relation.add(row, 0)
        self._facts += len(rows)
        self._growth.charge(len(rows), 0, rows[0] if rows else ())
        if self._facts > 2 * self._planned_at:
            self._planned_at = self._facts
            self._plans.clear()
            self._solver.controls.progress = (
                f"deriving {write_key(self._component.members[0].key)}: {self._facts:,} facts"
            )
        return rows

    def _better(self, table: _Table, rows: Collection[Row]) -> list[Row]:
        """Note those of the rows that are the best so far for their keys, and give them."""
        key, best, improves, found = table.key, table.best, table.improves, []
        for row in rows:
            if (old := best.get(own := key(row))) is None or improves(row, old):
                best[own] = row
                found.append(row)
        return found

    def _heads(self, join: _Join, rows: list[Row]) -> Collection[Row]:
        solver = self._solver
        if join not in self._plans:
            if self._bulk:
                solver.derive_wanted([solver.planner.join_plan(join)])
            self._plans[join] = solver.planner.join_plan(join)
        work = len(rows) * (plan := self._plans[join]).work
        if (
            work > _COLUMN_WORK
            and self._bulk
            and join.inputs
            and join.outputs
            and not join.reads
            and solver.is_bulk(work)
        ):
            symbols = solver.store.codes.symbols
            chunks = solver.bulk.run(plan, [symbols.encode(column) for column in zip(*rows)], len(rows))
            return [row for _, columns in chunks for row in zip(*map(symbols.decode, columns))]
        found: Collection[Row] = solver.on_rows(plan, self._bulk)(rows, (), {}, None)
        return found


def _refuse_cycle(last: _Gain) -> None:
    """Raise an error if an answer comes from worse answers for one key again and again, as it then would for ever."""
    chain: list[_Gain] = []
    gain: _Gain | None = last
    while gain is not None:
        chain.append(gain)
        gain = gain.source
    chain.reverse()
    keys, laps = [(each.table, each.table.key(each.row)) for each in chain], Counter[object]()
    for key in keys:
        laps[key] += 1
        if laps[key] > _LAPS:
            start = keys.index(key)
            raise _endless_gains(chain[start : keys.index(key, start + 1) + 1])


def _endless_gains(cycle: list[_Gain]) -> EvaluationError:
    table, row, _ = cycle[0]
    position, sign, witness = table.preference
    texts = [write(each.table.predicate.goal(each.row)) for each in cycle]
    shown = " -> ".join([*texts[:CYCLE_SHOWN], *(["...", texts[-1]] if len(texts) > CYCLE_SHOWN else [])])
    goal = write(
        table.predicate.goal(tuple([Var("_") if i in (position, witness) else arg for i, arg in enumerate(row)]))
    )
    problem = (
        "no least value, as it falls each time round a negative"
        if sign > 0
        else "no greatest value, as it rises each time round a"
    )
    source = next(join.rule.clause.source for join in table.joins if join.target is cycle[1].table)
    error = EvaluationError(
        f"`{goal}` has {problem} cycle: {shown}; change a step of it, or limit the number of steps", source
    )
    error.placed = True
    return error
