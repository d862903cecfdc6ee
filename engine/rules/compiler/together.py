"""Many plans as one function, in which they share what each would otherwise find for itself."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ....kb.terms import Term, is_ground
from ..analysis.literals import Call, Predicate
from ..analysis.procedures import Invocation, JoinPlan, Procedure, Scan, Step
from .codegen import PlanEmitter, Style
from .emitter import Code, as_tuple

_MAX_INLINED = 6  # steps of a test, and of the plan round it; Python limits how deep blocks may nest
_SMALL_WORK = 100  # a test that is more work keeps its routine, which may remember answers or work on columns


def compile_together(plans: Sequence[JoinPlan], style: Style, single: Sequence[Predicate]) -> Code:
    """A `Body` whose plans share the answers of calls that have no inputs, and the one row of each `single` relation.

    It does nothing, and returns None, if one of those relations has more rows or none.
    """
    return _Together(style, single).body(plans)


def relations_read(plans: Sequence[JoinPlan]) -> Iterator[Predicate]:
    """Those that the function for these plans reads itself."""
    for plan in plans:
        for step in plan.steps:
            steps = test.steps if (test := _small_test(step, plan)) else [step]
            yield from (each.access.predicate for each in steps if isinstance(each.access, Scan))


def first_constant(plan: JoinPlan) -> tuple[Predicate, int, Term] | None:
    """The relation that a plan reads first, with a position and the constant that it needs there, if there is one."""
    if not plan.steps:
        return None
    if test := _small_test(step := plan.steps[0], plan):
        step = test.steps[0] if test.steps else step
    if not (isinstance(step.access, Scan) and isinstance(step.literal, Call)):
        return None
    return next(((step.access.predicate, i, arg) for i, arg in enumerate(step.literal.args) if is_ground(arg)), None)


def _small_test(step: Step, plan: JoinPlan) -> JoinPlan | None:
    """The one plan of a call that gives no values, if its code can take the step's place."""
    callee = step.callee
    if not (callee and isinstance(step.literal, Call) and len(callee.plans) == 1 and callee.work <= _SMALL_WORK):
        return None
    predicate, test = callee.procedure.predicate, callee.plans[0]
    if predicate.cyclic or predicate.component.higher_order or test.outputs or test.rest or not callee.procedure.safe:
        return None
    if len(test.steps) == 1 and not test.inputs and _is_set_apart(test.steps[0]):  # its whole body is one test
        test = _small_test(test.steps[0], test) or test
    # A derived relation may be gone while the outer plan still stands, but a stored one is always at hand.
    is_stored = all(each.access.predicate.stored for each in test.steps if isinstance(each.access, Scan))
    is_short = max(len(test.steps), len(plan.steps)) <= _MAX_INLINED
    is_plain = not any(each.lookup for each in (step, *test.steps))
    return test if is_stored and is_short and is_plain else None


def _is_set_apart(step: Step) -> bool:
    """Whether it calls some goals of its own rule, with no inputs (see analysis/existence.py)."""
    access = step.access
    return isinstance(access, Invocation) and not access.inputs and not access.procedure.predicate.component.members


class _Together(PlanEmitter):
    def __init__(self, style: Style, single: Sequence[Predicate]) -> None:
        super().__init__("key, out, me", style)
        self._answers: dict[Procedure, str] = {}  # where those of each call with no inputs are kept, once it is made
        self._cells = {predicate: [self.fresh() for _ in range(predicate.arity)] for predicate in single}
        self._is_inside = False
        for predicate, cells in self._cells.items():
            self.line(f"if len({(relation := self._relation(predicate))}) != 1: return None")
            self.line(f"({as_tuple(cells)},) = {relation}.scan()")
        self._start = len(self._lines)
        self._type_tests: dict[tuple[str, bool], str] = {}

    def type_test(self, name: str, decimals_too: bool) -> str:
        if not any(name in cells for cells in self._cells.values()):
            return super().type_test(name, decimals_too)
        if (name, decimals_too) not in self._type_tests:
            self._type_tests[name, decimals_too] = self.assign_at_start(super().type_test(name, decimals_too))
        return self._type_tests[name, decimals_too]

    def add_plans(self, plans: Sequence[JoinPlan], inputs: Sequence[str]) -> None:
        """Plans in a row that need the same constant are passed over together."""
        for needed, group in groupby(plans, first_constant):
            self.indent = 1
            if needed and needed[0] in self._cells:
                self.open(f"if {self._cells[needed[0]][needed[1]]} == {self.constant(needed[2])}")
            self.margin = self.indent
            super().add_plans(list(group), inputs)

    def _call(self, step: Step, call: Call, index: int, wanted: bool, failed: str = "") -> None:
        if isinstance(step.access, Scan) and call.predicate in self._cells:
            self.match(call.args, self._cells[call.predicate])
        elif not self._is_inside and (test := _small_test(step, self._plan)):
            self._inline(step, test)
        else:
            super()._call(step, call, index, wanted, failed)

    def _inline(self, step: Step, test: JoinPlan) -> None:
        """Go on once if the test has a solution. As in its own routine, the first one ends the search."""
        assert isinstance(step.access, Invocation)
        inputs = [self.value(term) for term in step.access.inputs]
        is_last = step is self._plan.steps[-1] and not self._plan.rest
        if is_last and _is_set_apart(step) and all(map(self._is_plain_test, test.steps)):
            self._steps_of(test, inputs, "")  # no later goal could excuse an error, and no loop needs to be left
            return
        found, indent, loops = self.assign("False"), self.indent, self.loops
        self.open("try")
        self._steps_of(test, inputs, f"if {found}: break")
        self.line(f"{found} = True; break" if self.loops > loops else f"{found} = True")
        self.indent, self.loops = indent, loops
        self.line(f"except KBError as error: {self._handling(step.literal)}")
        self.open(f"if {found}")

    def _is_plain_test(self, step: Step) -> bool:
        return step.access is None or (isinstance(step.access, Scan) and step.access.predicate in self._cells)

    def _steps_of(self, test: JoinPlan, inputs: Sequence[str], in_each_loop: str) -> None:
        outer = self._plan, self.names
        self._plan, self.names, self._is_inside = test, {}, True
        self.match(test.inputs, inputs)
        for index, step in enumerate(test.steps):
            loops = self.loops
            self._step(step, index)
            if self.loops > loops:
                self.line(in_each_loop)
        (self._plan, self.names), self._is_inside = outer, False

    def _answers_to(self, callee: Procedure, call: str) -> str:
        if callee.adornment.inputs:
            return call
        kept = self._answers[callee] = self._answers.get(callee) or self.assign_at_start("None")
        return f"({kept} if {kept} is not None else ({kept} := {call}))"
