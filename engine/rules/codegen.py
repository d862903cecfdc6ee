"""Plans as Python functions over ground values.

The source is made of fixed templates and generated names only. Every name, text and number of the user's reaches it
as a value in the function's globals, never as code.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache, partial
from types import CodeType, FunctionType
from typing import Any, NamedTuple, Protocol, TypeAlias

from ...kb.errors import KBError
from ...kb.relation import Relation
from ...kb.terms import NIL, Row, Struct, Term, Var, subterms, variables
from ...kb.unify import numbered, substitute_row
from .aggregates import fold
from .arithmetic import COMPARISONS, FUNCTIONS, compare, evaluate
from .builtins import Mode
from .literals import Absent, Aggregate, Call, Compare, Evaluate, Literal
from .procedures import Invocation, Plan, Procedure, Step, counts_rows, is_bound

Answers: TypeAlias = Any  # a dictionary with rows as keys, or a list of rows
Body: TypeAlias = Callable[[Row, Answers, Any], Answers]  # inputs, where to put answers, the calling goal
Resumption: TypeAlias = Callable[[Iterable[Row], Row, Answers, Any], Answers]  # rows, saved variables, and the same

_MAX_LOOPS = 14  # Python allows 20 nested blocks
_MAX_INDENT = 80
_MAX_INLINE = 40  # subterms of an expression
_ANSWER = {"direct": "out.append({})", "single": "return {}"}
_WORD = 1 << 256  # a larger product goes the slow way, which keeps to the limit on digits


class Style(NamedTuple):
    """How a procedure's own recursion and answers are handled."""

    procedure: Procedure | None = None
    # `tabled`; `direct`, a plain call; `single`, the same for one answer at most; or `tail`, by a work list of inputs
    recursion: str = "tabled"
    first_only: bool = False


class Runtime(Protocol):
    """What generated code calls."""

    def routine(self, procedure: Procedure, negative: bool = False) -> Any: ...
    def builtin(self, mode: Mode, negative: bool) -> Callable[..., Iterable[Row]]: ...
    def suspends(self, caller: Procedure | None, callee: Procedure) -> bool: ...
    def interpret(self, plan: Plan, values: dict[Var, Term], out: Answers, goal: Any) -> None: ...
    def excuse(self, error: KBError, plan: Plan, literal: Literal, values: dict[Var, Term]) -> None: ...


def compile_body(plans: Sequence[Plan], runtime: Runtime, style: Style) -> Body:
    """A function that runs all these plans on one row of inputs."""
    function = _Function("key, out, me", runtime, style)
    keys = [function.fresh() for _ in plans[0].inputs] if plans else []
    if keys:
        function.line(f"{_tuple(keys)} = key")
    for plan in plans:
        function.begin(plan)
        function.match(plan.inputs, keys)
        function.steps(0)
    body: Body = function.finish()
    return body


def compile_single(plans: Sequence[Plan], runtime: Runtime, procedure: Procedure) -> Callable[..., Row | None]:
    """A function from inputs to the one answer, if any. It is for short plans that call only themselves."""
    keys = [f"k{i}" for i in range(len(procedure.pattern.inputs))]
    function = _Function(", ".join(keys), runtime, Style(procedure, "single"))
    for plan in plans:
        function.begin(plan)
        function.match(plan.inputs, keys)
        function.steps(0)
    single: Callable[..., Row | None] = function.finish("None")
    return single


def compile_rows(plan: Plan, runtime: Runtime) -> Resumption:
    """A function that runs a plan on each of many rows of inputs."""
    return _resumption(plan, 0, plan.inputs, (), runtime, Style())


def _resumption(
    plan: Plan, start: int, pattern: Row, saved: Sequence[Var], runtime: Runtime, style: Style
) -> Resumption:
    function = _Function("rows, saved, out, me", runtime, style)
    function.begin(plan)
    if saved:
        function.line(f"{_tuple([function.name(variable) for variable in saved])} = saved")
    function.loop(pattern, "rows")
    function.steps(start)
    resumption: Resumption = function.finish()
    return resumption


class Later:
    """A function that is compiled if it is ever needed."""

    def __init__(self, make: Callable[[], Resumption]) -> None:
        self._make = make

    @cached_property
    def run(self) -> Resumption:
        return self._make()


@lru_cache(maxsize=4096)
def _code(source: str) -> CodeType:
    """Rules of the same shape share their code."""
    return next(item for item in compile(source, "<rule>", "exec").co_consts if isinstance(item, CodeType))


def _tuple(parts: Sequence[str]) -> str:
    return f"({', '.join(parts)},)" if parts else "()"


class _Function:
    def __init__(self, parameters: str, runtime: Runtime, style: Style) -> None:
        self._runtime, self._style = runtime, style
        self._lines = [f"def run({parameters}):"]
        self._globals: dict[str, Any] = {"Struct": Struct, "NIL": NIL, "KBError": KBError, "fold": fold}
        self._count = 0
        self._indent, self._loops = 1, 0
        self._names: dict[Term, str] = {}  # of bound variables, and of the compounds at hand

    def begin(self, plan: Plan) -> None:
        self._plan, self._names, self._indent, self._loops = plan, {}, 1, 0

    def finish(self, result: str = "out") -> Any:
        source = "\n".join([*self._lines, f" return {result}"])
        self._globals["__builtins__"] = __builtins__
        self._globals["run"] = function = FunctionType(_code(source).replace(), self._globals)
        return function

    # Source text

    def line(self, text: str) -> None:
        self._lines.append(" " * self._indent + text)

    def open(self, header: str) -> None:
        self.line(f"{header}:")
        self._indent += 1

    def fresh(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def name(self, variable: Var) -> str:
        self._names[variable] = self.fresh()
        return self._names[variable]

    def constant(self, value: object) -> str:
        name = f"c{len(self._globals)}"
        self._globals[name] = value
        return name

    def assign(self, expression: str) -> str:
        name = self.fresh()
        self.line(f"{name} = {expression}")
        return name

    def _bound(self) -> list[Var]:
        return [term for term in self._names if type(term) is Var]

    def _is_bound(self, term: Term) -> bool:
        return is_bound(term, self._names)  # type: ignore[arg-type]

    # Terms

    def value(self, term: Term) -> str:
        if type(term) is Var or (type(term) is Struct and not term.ground):
            if term not in self._names:
                assert isinstance(term, Struct)
                self._names[term] = self.assign(f"Struct({self.constant(term.name)}, {self.row(term.args)})")
            return self._names[term]
        return self.constant(term)

    def row(self, terms: Iterable[Term]) -> str:
        return _tuple([self.value(term) for term in terms])

    def match(self, patterns: Sequence[Term], values: Sequence[str]) -> None:
        """Go on only where the values fit the patterns, whose free variables are then bound."""
        tests: list[str] = []
        found: dict[Term, str] = {}
        pairs = list(zip(patterns, values))
        for pattern, value in pairs:
            if pattern is NIL:
                tests.append(f"{value} is NIL")
            elif pattern in found:
                tests.append(f"{value} == {found[pattern]}")
            elif self._is_bound(pattern):
                tests.append(f"{value} == {self.value(pattern)}")
            else:
                found[pattern] = value
                if type(pattern) is Struct:
                    args, name = self.fresh(), self.constant(pattern.name)
                    tests.append(f"type({value}) is Struct and {value}.name == {name}")
                    tests.append(f"len({args} := {value}.args) == {len(pattern.args)}")
                    pairs += [(arg, f"{args}[{i}]") for i, arg in enumerate(pattern.args)]
        if tests:
            self.open(f"if {' and '.join(tests)}")
        self._names.update(found)

    def loop(self, patterns: Sequence[Term | None], rows: str) -> None:
        """Match each of the rows. None stands for a position that is known to match."""
        targets = [self.fresh() for _ in patterns]
        self.open(f"for {_tuple(targets)} in {rows}")
        self._loops += 1
        kept = [(pattern, target) for pattern, target in zip(patterns, targets) if pattern is not None]
        self.match([pattern for pattern, _ in kept], [target for _, target in kept])

    # Steps

    def steps(self, start: int) -> None:
        plan = self._plan
        for i in range(start, len(plan.steps)):
            if self._loops > _MAX_LOOPS or self._indent > _MAX_INDENT:
                later, saved = self._later(i, ())
                self.line(f"{later}.run(((),), {saved}, out, me)")
                self._stop_if_answered()
                return
            step = plan.steps[i]
            if self._style.recursion == "tail" and self._is_own(step):
                assert isinstance(step.access, Invocation)
                self.line(f"me.append({self.row(step.access.inputs)})")
                return
            self._step(step, i)
            if step.dedupe:
                seen = self.fresh()
                self._lines.insert(1, f" {seen} = set()")
                self.open(f"if ({seen}k := {self.row(step.live)}) not in {seen}")
                self.line(f"{seen}.add({seen}k)")
        self._answer()

    def _answer(self) -> None:
        plan, runtime = self._plan, self._runtime
        if plan.rest:
            bound = self._bound()
            rest = self.constant(lambda row, out, goal: runtime.interpret(plan, dict(zip(bound, row)), out, goal))
            self.line(f"{rest}({self.row(bound)}, out, me)")
            self._stop_if_answered()
            return
        free = [variable for variable in variables(*plan.outputs) if variable not in self._names]
        row = self._open_row(plan.outputs, free) if free else self.row(plan.outputs)
        self.line(_ANSWER.get(self._style.recursion, "out[{}] = None").format(row))
        if self._style.first_only:
            self.line("return out")

    def _open_row(self, terms: Row, free: list[Var]) -> str:
        stand_ins = {variable: Var() for variable in free}
        self._names.update({stand_in: self.constant(numbered(i)) for i, stand_in in enumerate(stand_ins.values())})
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
        saved = [variable for variable in self._bound() if variable in needed]
        return self.constant(
            Later(partial(_resumption, plan, start, pattern, saved, self._runtime, self._style))
        ), self.row(saved)

    def _is_own(self, step: Step) -> bool:
        return isinstance(step.access, Invocation) and step.access.procedure is self._style.procedure

    def _step(self, step: Step, index: int) -> None:
        literal = step.literal
        if self._style.recursion == "single" and self._is_own(step):
            assert isinstance(step.access, Invocation)
            found = self.assign(f"run{self.row(step.access.inputs)}")
            self.open(f"if {found} is not None")
            self.match(step.access.outputs, [f"{found}[{i}]" for i in range(len(step.access.outputs))])
        elif isinstance(literal, Call):
            self._call(step, literal, index, wanted=any(variable in step.live for variable in step.binds))
        elif isinstance(literal, Compare):
            self.open(f"if {self._arithmetic(literal)}")
        elif isinstance(literal, Evaluate):
            value = self.assign(self._arithmetic(literal))
            self.open(f"if {value} is not None")
            self.match([literal.result], [value])
        elif isinstance(literal, Aggregate) and counts_rows(literal, step.access, self._bound()):
            assert isinstance(step.access, Relation)
            patterns = [None if self._is_bound(arg) else arg for arg in literal.call.args]
            rows = (
                self._lookup(step.access, literal.call.args, patterns)
                if None in patterns
                else self.constant(step.access)
            )
            self.match([literal.result], [self.assign(f"len({rows})")])
        else:
            self._nested(step, literal, index)

    def _nested(self, step: Step, literal: Absent | Aggregate, index: int) -> None:
        found = self.assign("[]" if isinstance(literal, Aggregate) else "False")
        indent, loops, names = self._indent, self._loops, dict(self._names)
        self._call(step, literal.call, index, wanted=isinstance(literal, Aggregate), failed=f"{found} = None")
        if isinstance(literal, Aggregate):
            self.line(f"{found}.append({self.row(literal.template)})")
        else:
            self.line(f"{found} = True; break" if self._loops > loops else f"{found} = True")
        self._indent, self._loops, self._names = indent, loops, names
        if isinstance(literal, Absent):
            self.open(f"if {found} is False")
        else:
            value = self._guarded(
                literal, f"None if {found} is None else fold({self.constant(literal.kind)}, {found})", "None"
            )
            self.open(f"if {value} is not None")
            self.match([literal.result], [value])

    def _call(self, step: Step, call: Call, index: int, wanted: bool, failed: str = "") -> None:
        """Go on for each solution; or just once, if none of their values are `wanted`."""
        access, negative = step.access, step.literal is not call
        patterns: list[Term | None]
        if isinstance(access, Relation):
            patterns = [None if self._is_bound(arg) else arg for arg in call.args]
            rows = self._lookup(access, call.args, patterns)
        elif isinstance(access, Mode):
            patterns = [arg for i, arg in enumerate(call.args) if i not in access.inputs]
            function = self.constant(self._runtime.builtin(access, negative))
            rows = self._guarded(step.literal, function + self.row(call.args[i] for i in access.inputs), "()", failed)
        else:
            assert isinstance(access, Invocation)
            patterns, rows = list(access.outputs), self._invoke(step, access, index, failed)
            if negative and wanted:
                rows = f"dict.fromkeys({rows})"
        free = [pattern for pattern in patterns if pattern is not None]
        plain = len(set(free)) == len(free) and all(type(term) is Var and term not in self._names for term in free)
        if (not free or (plain and not wanted)) and not (isinstance(access, Mode) and access.lazy and free):
            self.open(f"if {rows}")
        else:
            self.loop(patterns, rows)

    def _lookup(self, relation: Relation, args: Row, patterns: list[Term | None]) -> str:
        positions = tuple(i for i, pattern in enumerate(patterns) if pattern is None)
        if len(positions) == len(args):
            name, row = self.constant(relation), self.assign(self.row(args))
            return f"{row} in {name}.rows or {name}.blocks and {row} in {name}"
        if not positions:
            return f"{self.constant(relation)}.scan()"
        key = self.value(args[positions[0]]) if len(positions) == 1 else self.row(args[i] for i in positions)
        return f"{self.constant(relation.index(positions))}[{key}]"

    def _invoke(self, step: Step, invocation: Invocation, index: int, failed: str) -> str:
        key = self.row(invocation.inputs)
        if self._style.recursion == "direct" and self._is_own(step):
            return f"{self.constant(self._runtime.routine(invocation.procedure))}.body({key}, [], None)"
        positive = isinstance(step.literal, Call)
        routine = self._runtime.routine(invocation.procedure, not positive)
        if not (positive and self._runtime.suspends(self._style.procedure, invocation.procedure)):
            return self._guarded(step.literal, f"{self.constant(routine)}.call({key})", "()", failed)
        key = self.assign(key)
        rows = self.assign(f"{self.constant(routine.table)}.get({key})")
        later, saved = self._later(index + 1, invocation.outputs)
        self.line(f"if {rows} is None: {rows} = {self.constant(routine)}.join({key}, me, {later}, {saved})")
        return rows

    def _guarded(self, literal: Literal, expression: str, otherwise: str, failed: str = "") -> str:
        """Evaluate something that may raise. If the goals still to come would fail anyway, it gives `otherwise`."""
        plan, runtime, bound, name = self._plan, self._runtime, self._bound(), self.fresh()
        excuse = self.constant(lambda error, row: runtime.excuse(error, plan, literal, dict(zip(bound, row))))
        self.line(f"try: {name} = {expression}")
        self.line(
            f"except KBError as error: {excuse}(error, {self.row(bound)}); {name} = {otherwise}; {failed or 'pass'}"
        )
        return name

    # Arithmetic

    def _arithmetic(self, literal: Compare | Evaluate) -> str:
        """An expression for its truth or value, or None: inline on integers, and by `evaluate` on anything else."""
        plan, runtime, bound = self._plan, self._runtime, self._bound()

        def slowly(row: Row) -> Term | None:
            values = dict(zip(bound, row))
            try:
                if isinstance(literal, Compare):
                    return compare(literal.name, literal.left, literal.right, values)
                return evaluate(literal.expression, values)
            except KBError as error:
                runtime.excuse(error, plan, literal, values)
                return None

        slow = f"{self.constant(slowly)}({self.row(bound)})"
        sides = (literal.left, literal.right) if isinstance(literal, Compare) else (literal.expression,)
        parts = list(subterms(*sides))
        bare = len(parts) == len(sides)
        if len(parts) > _MAX_INLINE or not all(_can_inline(part, bare) for part in parts):
            return slow
        kinds = f"in {self.constant((int, float))}" if bare else "is int"
        for variable in variables(*sides):
            if "[" in self._names[variable]:
                self._names[variable] = self.assign(self._names[variable])
        tests = [f"type({self._names[variable]}) {kinds}" for variable in variables(*sides)]
        sources = [self._inline(side, tests) for side in sides]
        fast = f" {COMPARISONS[literal.name].inline} ".join(sources) if isinstance(literal, Compare) else sources[0]
        if isinstance(literal, Evaluate) and any(type(part) is Struct and part.name == "*" for part in parts):
            value = self.fresh()
            tests.append(f"{self.constant(-_WORD)} < ({value} := {fast}) < {self.constant(_WORD)}")
            fast = value
        return f"({fast} if {' and '.join(tests) or 'True'} else {slow})"

    def _inline(self, term: Term, tests: list[str]) -> str:
        if type(term) is not Struct:
            return self.value(term)
        operands = [self._inline(arg, tests) for arg in term.args]
        if term.name in ("mod", "div") and not (type(term.args[1]) is int and term.args[1]):
            tests.append(operands[1])  # a zero goes the slow way, to be reported
        return str(FUNCTIONS[term.name, len(term.args)].inline).format(*operands)


def _can_inline(part: Term, bare: bool) -> bool:
    if type(part) is Struct:
        function = FUNCTIONS.get((part.name, len(part.args)))
        return function is not None and function.inline is not None
    return type(part) in (int, Var) or (bare and type(part) is float)
