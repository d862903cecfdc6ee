"""Runs plans on columns: a chunk of bindings at a time passes through each step.

Whatever has no column form (a compound term, most builtins, a recursive call) is run by compiled code on the distinct
inputs, and joined back. So every plan can run here.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...kb.columns.block import CHUNK_ROWS, Block, expand
from ...kb.columns.keys import distinct_rows, group
from ...kb.columns.rowset import RowSet
from ...kb.columns.symbols import Column
from ...kb.errors import EvaluationError
from ...kb.relation import Relation
from ...kb.terms import Row, Struct, Term, Var, variables
from .codegen import Resumption, compile_rows
from .column_aggregates import fold_columns
from .column_arithmetic import Declined, compare_columns, evaluate_columns
from .literals import Absent, Aggregate, Call, Compare, Evaluate
from .procedures import Invocation, Plan, Procedure, Step

if TYPE_CHECKING:
    from .backward import Backward
    from .solver import Solver

Chunks = Iterator[tuple[Column, list[Column]]]  # for each result: the input row that it came from, and its values

_ORIGIN = Var("Origin")
_MAX_DEPTH = 40  # of procedures within procedures, which here use the C stack
_FEW_ROWS = 64
_EQUALITIES = {("==", 2): True, ("\\==", 2): False, ("\\=", 2): False, ("dif", 2): False}


class Frame(NamedTuple):
    """Bindings: a column for each variable."""

    size: int
    columns: dict[Var, Column]

    def take(self, rows: Column, keep: Collection[Var]) -> "Frame":
        kept = {v: column for v, column in self.columns.items() if v in keep or v is _ORIGIN}
        return Frame(len(rows), {variable: column.take(rows) for variable, column in kept.items()})

    def where(self, mask: Column, keep: Collection[Var]) -> "Frame":
        if np.all(mask):
            return Frame(self.size, {v: column for v, column in self.columns.items() if v in keep or v is _ORIGIN})
        return self.take(np.flatnonzero(mask), keep)


def _has_compound(terms: Sequence[Term]) -> bool:
    return any(type(term) is Struct and not term.ground for term in terms)


class Columnar:
    def __init__(self, solver: "Solver") -> None:
        self._solver = solver
        self._symbols = solver.store.codes.symbols
        self._compiled: dict[object, Resumption] = {}
        self._calls: Counter[Procedure] = Counter()
        self._asked: Counter[Procedure] = Counter()
        self._depth = 0

    # Procedures

    def rows(self, procedure: Procedure, key: Row) -> list[Row]:
        """One call, answered in rows."""
        chunks = self.results(procedure, [self._symbols.encode([term]) for term in key], 1)
        if not procedure.pattern.outputs:
            return [()] if chunks else []
        return [row for _, columns in chunks for row in zip(*map(self._symbols.decode, columns))]

    def results(self, procedure: Procedure, inputs: list[Column], size: int) -> list[tuple[Column, list[Column]]]:
        """The distinct results of a non-recursive procedure for each of some distinct inputs."""
        if self._depth >= _MAX_DEPTH:
            return self._by_routine(procedure, inputs, size, self._solver.plain)
        plans = self._solver.backward.plans(procedure)
        self._depth += 1
        try:
            chunks = (chunk for plan in plans for chunk in self.run(plan, inputs, size, with_origin=size > 1))
            if len(plans) == 1 and _is_injective(plans[0]):
                return list(chunks)
            if size == 1 and not procedure.pattern.outputs:
                return [(np.zeros(1, np.int64), [])] if next(chunks, None) else []
            found = RowSet(len(procedure.pattern.outputs) + (size > 1))
            for origins, columns in chunks:
                found.offer([origins, *columns] if size > 1 else columns)
        finally:
            self._depth -= 1
        columns = found.take()
        origins = columns.pop(0) if size > 1 else np.zeros(len(columns[0]), np.int64)
        return [(origins, columns)] if len(origins) else []

    def _invoke(self, procedure: Procedure, inputs: list[Column], size: int) -> list[tuple[Column, list[Column]]]:
        solver, predicate = self._solver, procedure.predicate
        self._calls[procedure] += 1
        self._asked[procedure] += size
        if (
            predicate.relation is None
            and self._depth < _MAX_DEPTH
            and solver.worth_deriving(procedure, self._asked[procedure])
        ):
            self._depth += 1
            try:
                (solver.derive if procedure.whole else solver.try_to_derive)(predicate.component)
            finally:
                self._depth -= 1
        solver.planner.plans(procedure)
        repeated = self._calls[procedure] > (4 if size < _FEW_ROWS else 2000)  # routines remember their answers
        light = size * procedure.work < _FEW_ROWS or procedure.stops_early
        if predicate.relation is None and (predicate.cyclic or predicate.component.dynamic or repeated or light):
            return self._by_routine(
                procedure, inputs, size, solver.backward if self._depth < _MAX_DEPTH else solver.plain
            )
        return self.results(procedure, inputs, size)

    def _by_routine(
        self, procedure: Procedure, inputs: list[Column], size: int, chainer: "Backward"
    ) -> list[tuple[Column, list[Column]]]:
        routine = chainer.routine(procedure)
        keys = zip(*map(self._symbols.decode, inputs)) if inputs else [()]
        self._depth += 1
        try:
            found = [dict.fromkeys(routine.call(key)) for key in keys]
        finally:
            self._depth -= 1
        origins = np.repeat(np.arange(size), list(map(len, found)))
        columns = zip(*[row for rows in found for row in rows])
        return [(origins, [self._symbols.encode(column) for column in columns])] if len(origins) else []

    # Plans

    def run(self, plan: Plan, inputs: Sequence[Column], size: int, with_origin: bool = False) -> Chunks:
        """The plan's outputs for rows of inputs, with repeats. Without `with_origin`, every origin is 0."""
        chunks = self._run(plan, inputs, size, with_origin)
        return chunks if self._solver.profile is None else self._solver.profile.measure_chunks(plan, chunks)

    def _run(self, plan: Plan, inputs: Sequence[Column], size: int, with_origin: bool) -> Chunks:
        for start in range(0, size, 4 * CHUNK_ROWS):
            end = min(size, start + 4 * CHUNK_ROWS)
            frame = Frame(end - start, {_ORIGIN: np.arange(start, end)} if with_origin else {})
            first = self._match(
                frame, plan.inputs, [column[start:end] for column in inputs], variables(*plan.inputs), plan
            )
            stack = [iter(first)]
            while stack:
                next_frame = next(stack[-1], None)
                if next_frame is None:
                    stack.pop()
                elif next_frame.size and len(stack) > len(plan.steps):
                    yield from self._outputs(plan, len(plan.steps), next_frame)
                elif next_frame.size:
                    try:
                        stack.append(self._step(plan, len(stack) - 1, next_frame))
                    except EvaluationError:  # compiled code knows whether a guard excuses it, and where it arose
                        yield from self._outputs(plan, len(stack) - 1, next_frame)

    def _outputs(self, plan: Plan, start: int, frame: Frame) -> Chunks:
        """Finish a plan from a given step."""
        outputs = plan.outputs
        origins = frame.columns[_ORIGIN] if _ORIGIN in frame.columns else np.zeros(frame.size, np.int64)
        direct = not _has_compound(outputs) and all(variable in frame.columns for variable in variables(*outputs))
        if start == len(plan.steps) and not plan.rest and direct:
            yield origins, [self._column(term, frame) for term in outputs]
            return
        needed = tuple(variable for variable in frame.columns if variable is not _ORIGIN)
        for rows, columns in self._by_rows(
            frame, replace(plan, inputs=needed, steps=plan.steps[start:]), (plan, start)
        ):
            yield origins.take(rows), columns

    def _by_rows(self, frame: Frame, plan: Plan, name: object, given: Sequence[Column] | None = None) -> Chunks:
        """Run a plan as compiled code, on the distinct values of its inputs."""
        if (name, plan.inputs) not in self._compiled:
            numbered = replace(plan, inputs=(_ORIGIN, *plan.inputs), outputs=(_ORIGIN, *plan.outputs))
            numbered.steps = [replace(step, dedupe=False) for step in plan.steps]
            self._compiled[name, plan.inputs] = compile_rows(numbered, self._solver.backward)
        inputs = [self._column(term, frame) for term in plan.inputs] if given is None else given
        distinct, places, size = _grouped(inputs, frame.size)
        self._depth += 1
        try:
            found = self._compiled[name, plan.inputs](
                zip(range(size), *map(self._symbols.decode, distinct)), (), {}, None
            )
        finally:
            self._depth -= 1
        origins, *columns = [self._symbols.encode(column) for column in zip(*found)] or [places[:0]]
        return self._spread(places, origins, columns)

    def _spread(self, places: Column, origins: Column, columns: list[Column]) -> Chunks:
        """Give each row the results of the distinct input that it has."""
        if len(origins):
            block = Block([origins, *columns], origins, self._symbols)
            index = block.index((0,))
            for rows, found in index.pairs([places]):
                yield rows, [index.ordered(i + 1).take(found) for i in range(len(columns))]

    def _column(self, term: Term, frame: Frame) -> Column:
        return frame.columns[term] if type(term) is Var else np.full(frame.size, self._symbols.code(term))

    def _match(
        self, frame: Frame, patterns: Row, columns: Sequence[Column], keep: Collection[Var], plan: Plan
    ) -> list[Frame]:
        """Bind each pattern to its column, keeping the rows where they agree."""
        if _has_compound(patterns):
            known = tuple(variable for variable in variables(*patterns) if variable in frame.columns)
            new = tuple(variable for variable in variables(*patterns) if variable not in frame.columns)
            given = [*columns, *(frame.columns[variable] for variable in known)]
            chunks = self._by_rows(frame, Plan(plan.rule, (*patterns, *known), [], new), "match", given)
            return [_extended(frame, rows, new, values, keep) for rows, values in chunks]
        bound, mask = Frame(frame.size, dict(frame.columns)), np.True_
        for pattern, column in zip(patterns, columns):
            if type(pattern) is Var and pattern not in bound.columns:
                bound.columns[pattern] = column
            else:
                mask = mask & (column == self._column(pattern, bound))
        return [bound.where(mask, keep)]  # type: ignore[arg-type]

    # Steps. Each raises before it yields anything.

    def _step(self, plan: Plan, number: int, frame: Frame) -> Iterator[Frame]:
        step = plan.steps[number]
        try:
            frames = self._step_on_columns(plan, step, frame)
        except Declined:
            inputs = tuple(variable for variable in step.literal.variables if variable in frame.columns)
            outputs = tuple(variable for variable in step.binds if variable in step.live)
            chunks = self._by_rows(frame, Plan(plan.rule, inputs, [step], outputs), step)
            frames = (_extended(frame, rows, outputs, values, step.live) for rows, values in chunks)
        return map(_without_repeats, frames) if step.dedupe else frames

    def _step_on_columns(self, plan: Plan, step: Step, frame: Frame) -> Iterator[Frame]:
        literal, live = step.literal, step.live
        if isinstance(literal, Compare):
            mask = compare_columns(literal.name, literal.left, literal.right, frame.columns, self._symbols)
            return iter([frame.where(mask, live)])
        if isinstance(literal, Evaluate):
            values = evaluate_columns(literal.expression, frame.columns, frame.size, self._symbols)
            return iter(self._match(frame, (literal.result,), [values], live, plan))
        if isinstance(literal, Absent):
            return iter([frame.where(~self._holds(literal.call, step, frame), live)])
        if isinstance(literal, Aggregate):
            return iter(self._aggregate(plan, step, literal, frame))
        new = [variable for variable in step.binds if variable in live]
        if not new:
            return iter([frame.where(self._holds(literal, step, frame), live)])
        return (
            _extended(frame, rows, new, values, live) for rows, values in self._solutions(literal, step, frame, new)
        )

    def _aggregate(self, plan: Plan, step: Step, literal: Aggregate, frame: Frame) -> list[Frame]:
        if _has_compound(literal.template):
            raise Declined
        distinct, places, size = _grouped([frame.columns[variable] for variable in literal.needs], frame.size)
        groups = Frame(size, dict(zip(literal.needs, distinct)))
        local = [variable for variable in variables(*literal.template) if variable not in groups.columns]
        solutions = (
            (
                rows,
                [
                    self._column(term, _extended(groups, rows, local, values, literal.template))
                    for term in literal.template
                ],
            )
            for rows, values in self._solutions(literal.call, step, groups, local)
        )
        present, values = fold_columns(literal.kind, solutions, size, self._symbols)
        rows = np.flatnonzero(present.take(places))
        kept = frame if len(rows) == frame.size else frame.take(rows, frame.columns)
        return (
            self._match(kept, (literal.result,), [values.take(places.take(rows))], step.live, plan) if len(rows) else []
        )

    def _holds(self, call: Call, step: Step, frame: Frame) -> Column:
        """For each row, whether the call has a solution."""
        mask = np.zeros(frame.size, bool)
        if isinstance(step.access, Relation):
            for block, positions, keys in self._blocks(call, step.access, frame):
                mask |= block.matches(positions, keys) if positions else True
        elif isinstance(step.access, Invocation):
            places, size, chunks = self._invocation(step.access, frame)
            answered = np.zeros(size, bool)
            for origins, _ in chunks:
                answered[origins] = True
            mask = answered.take(places)
        elif call.predicate.library and call.predicate.key in _EQUALITIES and not _has_compound(call.args):
            left, right = (self._column(arg, frame) for arg in call.args)
            mask = (left == right) == _EQUALITIES[call.predicate.key]
        else:
            raise Declined
        return mask

    def _solutions(self, call: Call, step: Step, frame: Frame, wanted: list[Var]) -> Chunks:
        if isinstance(step.access, Relation):
            return self._join(
                self._blocks(call, step.access, frame),
                [call.args.index(v) for v in wanted if v in call.args],
                frame.size,
            )
        if not isinstance(step.access, Invocation):
            raise Declined
        places, size, chunks = self._invocation(step.access, frame)
        chosen = [step.access.outputs.index(variable) for variable in wanted]
        if frame.size == 1:
            return (
                (origins[start : start + CHUNK_ROWS], [columns[i][start : start + CHUNK_ROWS] for i in chosen])
                for origins, columns in chunks
                for start in range(0, len(origins), CHUNK_ROWS)
            )
        origins = np.concatenate([places[:0], *(origins for origins, _ in chunks)])
        return self._spread(places, origins, [np.concatenate([places[:0], *(c[i] for _, c in chunks)]) for i in chosen])

    def _invocation(
        self, invocation: Invocation, frame: Frame
    ) -> tuple[Column, int, list[tuple[Column, list[Column]]]]:
        if _has_compound(invocation.inputs):
            raise Declined
        distinct, places, size = _grouped([self._column(term, frame) for term in invocation.inputs], frame.size)
        return places, size, self._invoke(invocation.procedure, distinct, size)

    def _blocks(
        self, call: Call, relation: Relation, frame: Frame
    ) -> list[tuple[Block, tuple[int, ...], list[Column]]]:
        """The relation's blocks, cut down to the rows that fit the call's constants, each with the key to join on."""
        if _has_compound(call.args):
            raise Declined
        args = call.args
        positions = tuple(i for i, arg in enumerate(args) if type(arg) is Var and arg in frame.columns)
        constants = tuple((i, self._symbols.code(arg)) for i, arg in enumerate(args) if type(arg) is not Var)
        repeats = tuple((i, args.index(arg)) for i, arg in enumerate(args) if type(arg) is Var and args.index(arg) < i)
        keys = [self._column(args[i], frame) for i in positions]
        blocks = [block.where(constants, repeats) for block in relation.columns()]
        return [(block, positions, keys) for block in blocks if block.size]

    def _join(self, blocks: list[tuple[Block, tuple[int, ...], list[Column]]], wanted: list[int], size: int) -> Chunks:
        for block, positions, keys in blocks:
            if size == 1:  # not worth an index
                block = block.select(
                    np.logical_and.reduce([block.columns[i] == key for i, key in zip(positions, keys)])
                )
                for start in range(0, block.size, CHUNK_ROWS):
                    count = min(CHUNK_ROWS, block.size - start)
                    yield np.zeros(count, np.int64), [block.columns[i][start : start + count] for i in wanted]
            elif positions:
                index = block.index(positions)
                for rows, found in index.pairs(keys):
                    yield rows, [index.ordered(i).take(found) for i in wanted]
            else:
                for rows, found in expand(np.zeros(size, np.int64), np.full(size, block.size)):
                    yield rows, [block.columns[i].take(found) for i in wanted]


def _grouped(columns: Sequence[Column], size: int) -> tuple[list[Column], Column, int]:
    """The distinct rows, each row's place among them, and how many there are."""
    if not columns or size == 1:
        return list(columns), np.zeros(size, np.int64), 1
    distinct, places = group(columns)
    return distinct, places, len(distinct[0])


def _extended(
    frame: Frame, rows: Column, new: Sequence[Var], values: Sequence[Column], keep: Collection[Term]
) -> Frame:
    extended = frame.take(rows, keep)  # type: ignore[arg-type]
    extended.columns.update(zip(new, values))
    return extended


def _without_repeats(frame: Frame) -> Frame:
    if not frame.columns or not frame.size:
        return Frame(min(frame.size, 1), frame.columns)
    columns = distinct_rows(list(frame.columns.values()))
    return Frame(len(columns[0]), dict(zip(frame.columns, columns)))


def _is_injective(plan: Plan) -> bool:
    """Whether different solutions of its body must give different outputs."""
    shown = set(variables(*plan.inputs, *plan.outputs))
    chosen = [step for step in plan.steps if isinstance(step.literal, Call) and set(step.binds) & set(step.live)]
    return not plan.rest and all(shown.issuperset(step.binds) for step in chosen)
