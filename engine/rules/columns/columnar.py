"""Runs plans on columns: a chunk of bindings at a time passes through each step.

Whatever has no column form (building a compound, most builtins) is run by compiled code on the distinct inputs, and
joined back. So every plan can run here.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import NoneType
from typing import TYPE_CHECKING

import numpy as np

from ....kb.columns.block import CHUNK_ROWS
from ....kb.columns.symbols import FIRST_SYMBOL, Column
from ....kb.errors import EvaluationError, KBError
from ....kb.terms import Row, Term, Var, has_compound, variables
from ..analysis.literals import Absent, Aggregation, Call, Compare, Evaluate, Rule
from ..analysis.procedures import Access, Invocation, JoinPlan, Scan, Step
from ..builtins import Mode
from ..compiler.codegen import compile_rows
from ..evaluator import Evaluator
from .aggregates import fold_columns
from .arithmetic import TERM_TESTS, compare_columns, compare_terms, evaluate_columns, readable_rows
from .estimates import Declined
from .frames import ORIGIN, Chunk, Distinct, Frame, Join
from .intersection import intersected

if TYPE_CHECKING:
    from .bulk_calls import BulkCalls

_OPENING_GAIN = 50  # taking all of a relation's compounds apart pays once one in so many of them is read
_INPUT_CHUNKS = 4  # inputs are taken so many chunks at a time, as a plan's first steps usually filter them


class Columnar:
    def __init__(self, solver: Evaluator, calls: "BulkCalls") -> None:
        self._solver, self._calls = solver, calls
        self._symbols = solver.store.codes.symbols
        self._plans: dict[object, JoinPlan] = {}  # for the parts that run as compiled code

    # Plans

    def run(self, plan: JoinPlan, inputs: Sequence[Column], size: int, with_origin: bool = False) -> Iterator[Chunk]:
        """The plan's outputs for `size` rows of inputs, with repeats.

        With `with_origin`, each chunk also says which row of inputs each output came from; otherwise it says 0.
        """
        chunks = self._run(plan, inputs, size, with_origin)
        return chunks if self._solver.profile is None else self._solver.profile.measure_chunks(plan, chunks)

    def _run(self, plan: JoinPlan, inputs: Sequence[Column], size: int, with_origin: bool) -> Iterator[Chunk]:
        for start in range(0, size, _INPUT_CHUNKS * CHUNK_ROWS):
            end = min(size, start + _INPUT_CHUNKS * CHUNK_ROWS)
            empty = Frame(end - start, {ORIGIN: np.arange(start, end)} if with_origin else {})
            given = [column[start:end] for column in inputs]
            stack = [self._match(plan.rule, empty, plan.inputs, given, variables(*plan.inputs))]
            while stack:
                frame, done = next(stack[-1], None), len(stack) - 1
                if frame is None:
                    stack.pop()
                elif frame.size and done == len(plan.steps):
                    yield from self._finish(plan, done, frame)
                elif frame.size:
                    frames, faulty = self._attempt(plan.rule, plan.steps[done], frame)
                    stack.append(frames)
                    if faulty is not None:  # compiled code knows whether a guard covers it, and where it arose
                        yield from self._finish(plan, done, faulty)

    def _attempt(self, rule: Rule, step: Step, frame: Frame) -> tuple[Iterator[Frame], Frame | None]:
        """The frames that a step gives, and the rows on which it raised an error, for compiled code to run again.

        Those are the rows that hold no number or date, if the rest can be done without them; or else all the rows.
        """
        with suppress(EvaluationError):
            return self._step(rule, step, frame), None
        if isinstance(step.literal, Compare | Evaluate):
            read = [frame.columns[variable] for variable in step.literal.variables if variable in frame.columns]
            numeric = readable_rows(read, frame.size, self._symbols)
            if 0 < numeric.sum() < frame.size:
                with suppress(EvaluationError):
                    frames = self._step(rule, step, frame.where(numeric, frame.columns))
                    return frames, frame.where(~numeric, frame.columns)
        return iter(()), frame

    def _finish(self, plan: JoinPlan, done: int, frame: Frame) -> Iterator[Chunk]:
        """The outputs of a plan for a frame that has passed `done` steps. Compiled code runs any that are left."""
        origins = frame.columns[ORIGIN] if ORIGIN in frame.columns else np.zeros(frame.size, np.int64)
        at_hand = not has_compound(plan.outputs) and all(each in frame.columns for each in variables(*plan.outputs))
        if done == len(plan.steps) and not plan.rest and at_hand:
            yield origins, [frame.column(term, self._symbols) for term in plan.outputs]
            return
        known = {variable: column for variable, column in frame.columns.items() if variable is not ORIGIN}
        rest = replace(plan, inputs=tuple(known), steps=plan.steps[done:])
        for rows, columns in self._by_rows(rest, (plan, done), list(known.values()), frame.size):
            yield origins.take(rows), columns

    def _by_rows(self, plan: JoinPlan, name: object, inputs: Sequence[Column], size: int) -> Iterator[Chunk]:
        """Run a plan as compiled code, on the distinct rows of its inputs. The code is kept under `name`."""
        if (name, plan.inputs) not in self._plans:
            steps = [replace(step, dedupe=False) for step in plan.steps]
            numbered = replace(plan, inputs=(ORIGIN, *plan.inputs), steps=steps, outputs=(ORIGIN, *plan.outputs))
            self._plans[name, plan.inputs] = numbered
        distinct = Distinct.of(inputs, size)
        rows = zip(range(distinct.size), *map(self._symbols.decode, distinct.columns))
        with self._calls.deeper():
            found = self._solver.backward.link(compile_rows(self._plans[name, plan.inputs]))(rows, (), {}, None)
        columns = [self._symbols.encode(column) for column in zip(*found)]
        return distinct.spread([(columns[0], columns[1:])] if found else [])

    def _match(
        self, rule: Rule, frame: Frame, patterns: Row, columns: Sequence[Column], keep: Collection[Var]
    ) -> Iterator[Frame]:
        """Bind each pattern to its column, keeping the rows where they agree."""
        if has_compound(patterns):
            known = tuple(variable for variable in variables(*patterns) if variable in frame.columns)
            new = tuple(variable for variable in variables(*patterns) if variable not in frame.columns)
            given = [*columns, *(frame.columns[variable] for variable in known)]
            chunks = self._by_rows(JoinPlan(rule, (*patterns, *known), [], new), "match", given, frame.size)
            return (frame.extended(chunk, new, keep) for chunk in chunks)
        bound, mask = Frame(frame.size, dict(frame.columns)), np.True_
        for pattern, column in zip(patterns, columns):
            if type(pattern) is Var and pattern not in bound.columns:
                bound.columns[pattern] = column
            else:
                mask = mask & (column == bound.column(pattern, self._symbols))
        return iter([bound.where(mask, keep)])

    # Steps. Any error is raised before a frame is given, so that no row is run twice.

    def _step(self, rule: Rule, step: Step, frame: Frame) -> Iterator[Frame]:
        new = tuple(variable for variable in step.binds if variable in step.live)
        try:
            frames = self._step_on_columns(rule, step, frame, new)
        except Declined:
            known = tuple(variable for variable in step.literal.variables if variable in frame.columns)
            given = [frame.columns[variable] for variable in known]
            chunks = self._by_rows(JoinPlan(rule, known, [step], new), step, given, frame.size)
            frames = (frame.extended(chunk, new, step.live) for chunk in chunks)
        return map(Frame.without_repeats, frames) if step.dedupe else frames

    def _step_on_columns(self, rule: Rule, step: Step, frame: Frame, new: Sequence[Var]) -> Iterator[Frame]:
        literal, symbols = step.literal, self._symbols
        if isinstance(literal, Evaluate):
            values = evaluate_columns(literal.expression, frame.columns, frame.size, symbols)
            return self._match(rule, frame, (literal.result,), [values], step.live)
        if isinstance(literal, Aggregation):
            frame, values = self._aggregate(literal, step, frame)
            return self._match(rule, frame, (literal.result,), [values], step.live) if frame.size else iter(())
        if isinstance(literal, Call) and _is_function(literal, step.access):
            return self._apply(rule, literal, step, frame)
        if isinstance(literal, Call) and new:
            return (frame.extended(chunk, new, step.live) for chunk in self._solutions(literal, step, frame, new))
        if isinstance(literal, Compare):
            mask = compare_columns(literal.name, literal.left, literal.right, frame.columns, symbols)
        elif isinstance(literal, Absent):
            mask = ~self._holds(literal.call, step, frame)
        else:
            mask = self._holds(literal, step, frame)
        return iter([frame.where(mask, step.live)])

    def _apply(self, rule: Rule, call: Call, step: Step, frame: Frame) -> Iterator[Frame]:
        """Map a builtin over its distinct inputs, if it has exactly one result for each, as `downcase_atom` does."""
        mode, symbols = step.access, self._symbols
        assert isinstance(mode, Mode)
        inputs = [frame.column(call.args[i], symbols) for i in mode.inputs]
        if mode.value and len(inputs) == 1 and inputs[0].min() >= FIRST_SYMBOL:
            values = symbols.remembered(inputs[0], mode.value, partial(self._results_of, mode), 1).reshape(-1)
        else:
            distinct = Distinct.of(inputs, frame.size)
            values = self._results_of(mode, *map(symbols.decode, distinct.columns)).take(distinct.places)
        output = tuple([arg for i, arg in enumerate(call.args) if i not in mode.inputs])
        return self._match(rule, frame, output, [values], step.live)

    def _results_of(self, mode: Mode, *inputs: list[Term]) -> Column:
        """The codes of a builtin's one result for each row of inputs."""
        try:
            values = [*map(mode.value, *inputs)] if mode.value else [value for ((value,),) in map(mode.run, *inputs)]
        except (KBError, ValueError):  # the second if some input has no result, or several
            raise Declined from None
        if NoneType in map(type, values):
            raise Declined
        return self._symbols.encode(values)

    def _aggregate(self, literal: Aggregation, step: Step, frame: Frame) -> tuple[Frame, Column]:
        """The rows of the frame for which the aggregate has a value, and those values."""
        if has_compound(literal.template):
            raise Declined
        distinct = Distinct.of([frame.columns[variable] for variable in literal.needs], frame.size)
        groups = Frame(distinct.size, dict(zip(literal.needs, distinct.columns)))
        searched = self._calls.lookups.aggregate(step, literal, groups) if step.lookup else None
        present, values = (searched.present, searched.codes) if searched else self._folded(literal, step, groups)
        if searched and searched.doubtful.any():
            doubtful = searched.doubtful
            present[doubtful], values[doubtful] = self._folded(literal, step, groups.where(doubtful, groups.columns))
        mask = present.take(distinct.places)
        return frame.where(mask, frame.columns), values.take(distinct.places.compress(mask))

    def _folded(self, literal: Aggregation, step: Step, groups: Frame) -> tuple[Column, Column]:
        """Which of some distinct rows have a value, and those values. Solutions are folded as they come."""
        local = [variable for variable in variables(*literal.template) if variable not in groups.columns]

        def templates(chunk: Chunk) -> Chunk:
            solutions = groups.extended(chunk, local, literal.template)
            return chunk[0], [solutions.column(term, self._symbols) for term in literal.template]

        access = step.access
        chunks: Iterator[Chunk]
        if isinstance(access, Invocation) and not has_compound(access.inputs) and {*access.inputs} >= {*groups.columns}:
            inputs = [groups.column(term, self._symbols) for term in access.inputs]
            places = [access.outputs.index(variable) for variable in local]
            results = self._calls.stream(access.procedure, inputs, groups.size)
            chunks = ((rows, [columns[i] for i in places]) for rows, columns in results)
        else:
            chunks = self._solutions(literal.call, step, groups, local)
        return fold_columns(literal.kind, map(templates, chunks), groups.size, self._symbols)

    def _holds(self, call: Call, step: Step, frame: Frame) -> Column:
        """For each row, whether the call has a solution."""
        if step.lookup and step.lookup.folds and (mask := self._calls.lookups.holds(step, frame)) is not None:
            return mask
        if isinstance(step.access, Invocation):
            distinct, chunks = self._invoke(step.access, frame)
            answered = np.zeros(distinct.size, bool)
            for origins, _ in chunks:
                answered[origins] = True
            return answered.take(distinct.places)
        if call.predicate.library and call.predicate.key[0] in TERM_TESTS and not has_compound(call.args):
            sides = [frame.column(arg, self._symbols) for arg in call.args]
            return compare_terms(call.predicate.key[0], sides, self._symbols)
        return self._join(call, step, frame).matched()

    def _solutions(self, call: Call, step: Step, frame: Frame, wanted: Sequence[Var]) -> Iterator[Chunk]:
        """The values of the `wanted` variables in each solution of the call, for each row of the frame."""
        if step.lookup and not step.lookup.folds and (found := self._calls.lookups.candidates(step, frame, wanted)):
            return found
        if step.rivals and frame.size > 1:
            return intersected(self._solver.database, frame, call, step.rivals, wanted)
        if not isinstance(step.access, Invocation):
            return self._join(call, step, frame).chunks(wanted)
        distinct, chunks = self._invoke(step.access, frame)
        places = [step.access.outputs.index(variable) for variable in wanted]
        return distinct.spread([(rows, [columns[i] for i in places]) for rows, columns in chunks])

    def _invoke(self, invocation: Invocation, frame: Frame) -> tuple[Distinct, list[Chunk]]:
        if has_compound(invocation.inputs):
            raise Declined
        distinct = Distinct.of([frame.column(term, self._symbols) for term in invocation.inputs], frame.size)
        return distinct, self._calls.results(invocation.procedure, distinct.columns, distinct.size)

    def _join(self, call: Call, step: Step, frame: Frame) -> Join:
        if not isinstance(step.access, Scan):
            raise Declined
        relation = self._solver.database[call.predicate]
        if has_compound(call.args) and _OPENING_GAIN * frame.size * step.fanout < len(relation):
            raise Declined
        return Join(frame, relation, call.args)


def _is_function(call: Call, access: Access) -> bool:
    """Whether it runs one of the library's builtins from some inputs to one output, and expects one result."""
    builtin = call.predicate.builtin
    if not isinstance(access, Mode) or builtin is None or builtin.kind != "builtin" or has_compound(call.args):
        return False
    return access.fanout == 1 and not access.lazy and 0 < len(access.inputs) == len(call.args) - 1
