"""Plans as Python functions over ground values."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from ....kb.errors import KBError
from ....kb.memory import check_memory
from ....kb.relation import Relation
from ....kb.stack import LEVELS, STRIDE, descend
from ....kb.terms import Row, Term, Var, variables
from ....kb.unify import numbered, substitute_row
from ..analysis.literals import Absent, Aggregation, Call, Compare, Evaluate, Literal, Predicate, may_cycle
from ..analysis.procedures import Invocation, JoinPlan, Planned, Procedure, Scan, Step, counts_rows
from ..builtins import Mode
from ..builtins.aggregates import fold
from .arithmetic import arithmetic
from .emitter import Code, Emitter, as_tuple

Answers: TypeAlias = Any  # a dictionary with rows as keys, or a list of rows
Body: TypeAlias = Callable[[Row, Answers, Any], Answers]  # inputs, where to put answers, the calling goal
Resumption: TypeAlias = Callable[[Iterable[Row], Row, Answers, Any], Answers]  # rows, saved variables, and the same

_Made = TypeVar("_Made")

_ANSWERS_PER_CHECK = 50_000  # of the memory, in a join that is expected to give more: a few megabytes
_MAX_LOOPS = 14  # Python allows 20 nested blocks
_MAX_INDENT = 80  # and 100 levels of indentation
_WORTH_SEARCHING = 2000  # a search for a single row takes about as long as trying this many
_ANSWER = {"direct": "out.append({})", "single": "return {}"}


class Style(NamedTuple):
    """How a procedure's own recursion and answers are handled."""

    procedure: Procedure | None = None
    # `tabled`; `direct`, a plain call; `single`, the same for one answer at most; or `tail`, by a work list of inputs
    recursion: str = "tabled"
    first_only: bool = False


class Enough(Exception):
    """Stops generated code in the middle."""


class Until(dict[Row, None]):
    """Answers that raise `Enough` once one passes a test."""

    def __init__(self, test: Callable[[Row], bool]) -> None:
        self._test = test

    def __setitem__(self, row: Row, value: None) -> None:
        super().__setitem__(row, value)
        if self._test(row):
            raise Enough


class Runtime(Protocol):
    """What generated code is given: one snapshot's relations, and the routines that answer calls in it."""

    routines: dict[Procedure, Any]
    complete_routines: dict[Procedure, Any]  # for negations and aggregates, which need every answer

    def link(self, code: Code) -> Any: ...
    def relation(self, predicate: Predicate) -> Relation: ...
    def builtin(self, predicate: Predicate, mode: Mode, negative: bool) -> Callable[..., Iterable[Row]]: ...
    def search(self, step: Step, key: Row, patterns: Sequence[Term | None]) -> list[Row] | None: ...
    def resolve(self, plan: JoinPlan, values: dict[Var, Term], out: Answers, goal: Any) -> None: ...
    def raise_unless_guarded(
        self, error: KBError, plan: JoinPlan, literal: Literal, values: dict[Var, Term]
    ) -> None: ...


def compile_body(plans: Sequence[JoinPlan], style: Style) -> Code:
    """A `Body` that runs all these plans on one row of inputs."""
    return PlanEmitter("key, out, me", style).body(plans)


def compile_single(plans: Sequence[JoinPlan], procedure: Procedure) -> Code:
    """A function from inputs to the one answer, if any. It is for short plans that call only themselves."""
    keys = [f"k{i}" for i in range(len(procedure.adornment.inputs))]
    function = PlanEmitter(", ".join(["me", *keys]), Style(procedure, "single"))
    function.add_plans(plans, keys)
    return function.finish("None")


def compile_rows(plan: JoinPlan) -> Code:
    """A `Resumption` that runs a plan on each of many rows of inputs."""
    return compiled(plan, "rows", lambda: _resumption(plan, 0, plan.inputs, (), Style()))


def compiled(owner: JoinPlan | Planned, name: object, make: Callable[[], _Made]) -> _Made:
    """What `make` gives, kept under a name for as long as the plans that it was made from."""
    if name not in owner.compiled:
        owner.compiled[name] = make()
    made: _Made = owner.compiled[name]
    return made


def _resumption(plan: JoinPlan, start: int, pattern: Row, saved: Sequence[Var], style: Style) -> Code:
    function = PlanEmitter("rows, saved, out, me", style)
    function.begin(plan)
    if saved:
        function.names.update({variable: function.fresh() for variable in saved})
        function.line(f"{function.row(saved)} = saved")
    function.loop(pattern, "rows")
    function.steps(start)
    return function.finish("out")


class _Continuation:
    """The rest of a plan as a function, `run`, which is compiled only if it is ever needed."""

    def __init__(self, make: Callable[[], Code], runtime: Runtime) -> None:
        self._make, self._runtime = make, runtime

    def __getattr__(self, name: str) -> Resumption:
        run: Resumption = self._runtime.link(self._make())
        setattr(self, name, run)
        return run


class PlanEmitter(Emitter):
    def __init__(self, parameters: str, style: Style) -> None:
        super().__init__(parameters)
        self._style = style
        self.margin = 1  # the indent at which each plan begins

    def body(self, plans: Sequence[JoinPlan]) -> Code:
        keys = [self.fresh() for _ in plans[0].inputs] if plans else []
        if keys:
            self.line(f"{as_tuple(keys)} = key")
        self.add_plans(plans, keys)
        return self.finish("out")

    def begin(self, plan: JoinPlan) -> None:
        self._plan, self.names, self.indent, self.loops = plan, {}, self.margin, 0
        self.note_clause(plan.rule.clause)

    def add_plans(self, plans: Sequence[JoinPlan], inputs: Sequence[str]) -> None:
        for plan in plans:
            self.begin(plan)
            self.match(plan.inputs, inputs)
            self.steps(0)

    def steps(self, start: int) -> None:
        plan = self._plan
        for i in range(start, len(plan.steps)):
            if self.loops > _MAX_LOOPS or self.indent > _MAX_INDENT:
                later, saved = self._later(i, ())
                self.line(f"{self.constant(descend)}(3, {later}.run, ((),), {saved}, out, me)")
                self._stop_if_answered()
                return
            step = plan.steps[i]
            if self._style.recursion == "tail" and self._is_own(step):
                assert isinstance(step.access, Invocation)
                self.line(f"me.append({self.row(step.access.inputs)})")
                return
            self._step(step, i)
            if step.dedupe:
                seen = self.assign_at_start("set()")
                self.open(f"if ({seen}k := {self.row(step.live)}) not in {seen}")
                self.line(f"{seen}.add({seen}k)")
        self._answer()

    def _answer(self) -> None:
        plan = self._plan
        if plan.rest:
            bound = self.bound
            rest = self.constant(
                lambda runtime, row, out, goal: runtime.resolve(plan, dict(zip(bound, row)), out, goal)
            )
            self.line(f"{rest}(runtime, {self.row(bound)}, out, me)")
            self._stop_if_answered()
            return
        free = [variable for variable in variables(*plan.outputs) if variable not in self.names]
        row = self._open_row(plan.outputs, free) if free else self.row(plan.outputs)
        self.line(_ANSWER.get(self._style.recursion, "out[{}] = None").format(row))
        if self._style.first_only:
            self.line("return out")
        elif plan.rows > _ANSWERS_PER_CHECK and self._style.recursion not in _ANSWER:
            checked = self.assign_at_start(str(_ANSWERS_PER_CHECK))
            self.line(
                f"if len(out) > {checked}: {checked} = len(out) + {_ANSWERS_PER_CHECK}; {self.constant(check_memory)}()"
            )

    def _open_row(self, terms: Row, free: list[Var]) -> str:
        stand_ins = {variable: Var() for variable in free}
        self.names.update({stand_in: self.constant(numbered(i)) for i, stand_in in enumerate(stand_ins.values())})
        return self.row(substitute_row(terms, stand_ins))

    def _stop_if_answered(self) -> None:
        if self._style.first_only:
            self.line("if out: return out")

    def _later(self, start: int, pattern: Row) -> tuple[str, str]:
        """The rest of the plan as a separate function, and the variables to save for it."""
        plan = self._plan
        needed = {
            v for literal in (*(step.literal for step in plan.steps[start:]), *plan.rest) for v in literal.variables
        }
        needed.update(variables(*plan.outputs))
        saved = [variable for variable in self.bound if variable in needed]
        make = cache(partial(_resumption, plan, start, pattern, saved, self._style))
        return self.linked(partial(_Continuation, make)), self.row(saved)

    def _is_own(self, step: Step) -> bool:
        return isinstance(step.access, Invocation) and step.access.procedure is self._style.procedure

    def _step(self, step: Step, index: int) -> None:
        literal = step.literal
        if self._style.recursion == "single" and self._is_own(step):
            assert isinstance(step.access, Invocation)
            inputs = ", ".join(map(self.value, step.access.inputs))
            found = self.assign(self._own_call("run", f"{{}}, {inputs}"))
            self.open(f"if {found} is not None")
            self.match(step.access.outputs, [f"{found}[{i}]" for i in range(len(step.access.outputs))])
        elif isinstance(literal, Call):
            self._call(step, literal, index, wanted=any(variable in step.live for variable in step.binds))
        elif isinstance(literal, Compare):
            self.open(f"if {arithmetic(self, literal, self._on_error(literal))}")
        elif isinstance(literal, Evaluate):
            value = self.assign(arithmetic(self, literal, self._on_error(literal)))
            self.open(f"if {value} is not None")
            self.match([literal.result], [value])
        elif isinstance(literal, Aggregation) and counts_rows(literal, step.access, self.bound):
            predicate, args = literal.call.predicate, literal.call.args
            patterns = [None if self.is_bound(arg) else arg for arg in args]
            rows = self._lookup(predicate, args, patterns) if None in patterns else self._relation(predicate)
            self.match([literal.result], [self.assign(f"len({rows})")])
        else:
            self._nested(step, literal, index)

    def _nested(self, step: Step, literal: Absent | Aggregation, index: int) -> None:
        found = self.assign("[]" if isinstance(literal, Aggregation) else "False")
        indent, loops, names = self.indent, self.loops, dict(self.names)
        searched = self._search(step, []) if isinstance(literal, Aggregation) else None
        if searched:
            searched = self.assign(searched)
            self.open(f"if {searched} is None")
        self._call(step, literal.call, index, wanted=isinstance(literal, Aggregation), failed=f"{found} = None")
        if isinstance(literal, Aggregation):
            self.line(f"{found}.append({self.row(literal.template)})")
        else:
            self.line(f"{found} = True; break" if self.loops > loops else f"{found} = True")
        self.indent, self.loops, self.names = indent, loops, names
        if isinstance(literal, Absent):
            self.open(f"if {found} is False")
        else:
            folded = f"None if {found} is None else {self.constant(fold)}({self.constant(literal.kind)}, {found})"
            if searched:
                folded = f"{searched}[0][0] if {searched} else None if {searched} is not None else {folded}"
            value = self._guarded(literal, folded, "None")
            self.open(f"if {value} is not None")
            self.match([literal.result], [value])

    def _call(self, step: Step, call: Call, index: int, wanted: bool, failed: str = "") -> None:
        """Go on for each solution; or just once, if none of their values are `wanted`."""
        access, negative = step.access, step.literal is not call
        patterns: list[Term | None]
        if isinstance(access, Scan):
            patterns = [None if self.is_bound(arg) else arg for arg in call.args]
            rows = self._searched_or(step, patterns, self._lookup(call.predicate, call.args, patterns))
        elif isinstance(access, Mode):
            patterns = [arg for i, arg in enumerate(call.args) if i not in access.inputs]
            function = self.linked(lambda runtime: runtime.builtin(call.predicate, access, negative))
            rows = self._guarded(step.literal, function + self.row(call.args[i] for i in access.inputs), "()", failed)
        else:
            assert isinstance(access, Invocation)
            patterns, rows = list(access.outputs), self._invoke(step, access, index, failed)
            if negative and wanted:
                rows = f"dict.fromkeys({rows})"
        free = [pattern for pattern in patterns if pattern is not None]
        plain = len(set(free)) == len(free) and all(type(term) is Var and term not in self.names for term in free)
        if (not free or (plain and not wanted)) and not (isinstance(access, Mode) and access.lazy and free):
            self.open(f"if {rows}")
        else:
            self.loop(patterns, rows)

    def _search(self, step: Step, patterns: Sequence[Term | None]) -> str | None:
        """An expression for the rows that a step's search gives, which is None while the plain step is to run."""
        lookup = step.lookup
        if not lookup or not (lookup.folds or lookup.is_narrow) or lookup.work < _WORTH_SEARCHING:
            return None
        return f"runtime.search({self.constant(step)}, {self.row(lookup.inputs)}, {self.constant(patterns)})"

    def _searched_or(self, step: Step, patterns: Sequence[Term | None], plain: str) -> str:
        searched = None if isinstance(step.literal, Aggregation) else self._search(step, patterns)
        return f"({(rows := self.fresh())} if ({rows} := {searched}) is not None else {plain})" if searched else plain

    def _lookup(self, predicate: Predicate, args: Row, patterns: list[Term | None]) -> str:
        """An expression for the rows that fit the bound arguments; if all are bound, for whether there is one."""
        positions = tuple(i for i, pattern in enumerate(patterns) if pattern is None)
        if len(positions) == len(args):
            name, row = self._relation(predicate), self.assign(self.row(args))
            return f"{row} in {name}.rows or {name}.is_split and {row} in {name}"
        if not positions:
            return f"{self._relation(predicate)}.scan()"
        key = self.value(args[positions[0]]) if len(positions) == 1 else self.row(args[i] for i in positions)
        return f"{self.linked(lambda runtime: runtime.relation(predicate).index(positions))}[{key}]"

    def _relation(self, predicate: Predicate) -> str:
        return self.linked(lambda runtime: runtime.relation(predicate))

    def _invoke(self, step: Step, invocation: Invocation, index: int, failed: str) -> str:
        """An expression for the rows of a call. A call that may be on a cycle waits for them instead."""
        key, caller, callee = self.row(invocation.inputs), self._style.procedure, invocation.procedure
        if self._style.recursion == "direct" and self._is_own(step):
            return self._own_call(f"routines[{self.constant(callee)}].body", f"{key}, [], {{}}")
        positive = isinstance(step.literal, Call)
        routine = f"{'routines' if positive else 'runtime.complete_routines'}[{self.constant(callee)}]"
        if not (positive and caller and may_cycle(caller.predicate, callee.predicate)):
            called = self._answers_to(callee, f"{routine}.call({key})") if positive else f"{routine}.call({key})"
            return self._guarded(step.literal, self._searched_or(step, invocation.outputs, called), "()", failed)
        key, routine = self.assign(key), self.assign(routine)
        rows = self.assign(f"{routine}.table.get({key})")
        later, saved = self._later(index + 1, invocation.outputs)
        self.line(f"if {rows} is None: {rows} = {routine}.join({key}, me, {later}, {saved})")
        return rows

    def _answers_to(self, callee: Procedure, call: str) -> str:
        """An expression for the answers to a call that is on no cycle."""
        return call

    def _own_call(self, function: str, arguments: str) -> str:
        """A direct recursive call. Its argument `{}`, which is `me`, counts down to a check for room on the stack."""
        checked = f"{self.constant(descend)}({STRIDE}, {function}, {arguments.format(LEVELS)})"
        return f"({function}({arguments.format('me - 1')}) if me else {checked})"

    def _guarded(self, literal: Literal, expression: str, otherwise: str, failed: str = "") -> str:
        """Evaluate something that may raise. If the goals still to come would fail anyway, it gives `otherwise`."""
        name, handling = self.fresh(), self._handling(literal)
        self.line(f"try: {name} = {expression}")
        self.line(f"except KBError as error: {handling}; {name} = {otherwise}; {failed or 'pass'}")
        return name

    def _handling(self, literal: Literal) -> str:
        """A statement that raises the `error` of a literal, unless the goals still to come would fail anyway."""
        on_error, bound = self._on_error(literal), self.bound
        handler = self.constant(lambda runtime, error, row: on_error(runtime, error, dict(zip(bound, row))))
        return f"{handler}(runtime, error, {self.row(bound)})"

    def _on_error(self, literal: Literal) -> Callable[[Runtime, KBError, dict[Var, Term]], None]:
        plan = self._plan
        return lambda runtime, error, values: runtime.raise_unless_guarded(error, plan, literal, values)
