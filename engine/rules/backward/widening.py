"""One more general call in the place of many that agree on an argument, as `reaches(A, hub)` does for each `A`."""

from collections.abc import Collection
from contextlib import suppress

from ....kb.errors import EvaluationError
from ....kb.terms import Row, variables
from ..analysis.procedures import AdornmentMaker, Procedure
from ..compiler.codegen import Runtime
from ..evaluator import Evaluator

_MANY_CALLS = 50_000  # that the recursion has made of itself; with fewer, a more general call might cost far more
_FEW_CALLERS = 4  # calls from outside that may agree by chance


def can_widen(procedure: Procedure) -> bool:
    """Whether it has inputs to do without, in a recursion whose facts are finite."""
    component = procedure.predicate.component
    return bool(procedure.adornment.inputs) and component.bottom_up and not component.unbounded


class Widening:
    """Watches the calls that reach one procedure from outside its recursion, until the facts change."""

    def __init__(self, procedure: Procedure, solver: Evaluator, chainer: Runtime) -> None:
        self._procedure, self._solver, self._chainer = procedure, solver, chainer
        self._has_constant = not all(map(variables, procedure.adornment.args))
        self._first: Row = ()
        self._agreed: list[int] = []  # the inputs that have been the same since the first call
        self._callers = self._calls_before = 0
        self._answers: dict[Row, list[Row]] | None = None  # by all the inputs; empty if the wider call failed

    def clear(self) -> None:
        self._callers, self._answers = 0, None

    def answers(self, key: Row, calls_so_far: int) -> Collection[Row] | None:
        """The answers to a call, or None if it is to be solved by itself."""
        if not self._callers:
            self._solver.tables.append(self)
        agreed = [i for i in self._agreed if key[i] == self._first[i]] if self._callers else []
        is_lost = not (agreed or self._has_constant) or (self._answers is not None and agreed != self._agreed)
        if is_lost or not self._callers:
            self._first, self._calls_before, self._callers, self._answers = key, calls_so_far, 0, None
            agreed = list(range(len(key)))
        self._agreed, self._callers = agreed, self._callers + 1
        is_costly = calls_so_far - self._calls_before > _MANY_CALLS and self._callers > _FEW_CALLERS
        if self._answers is None and is_costly and len(agreed) < len(key):
            self._answers = {}
            with suppress(EvaluationError):  # it may lie in facts that no call reaches
                self._answers = {key: [], **self._widened()}
        return self._answers.get(key, ()) if self._answers else None

    def _widened(self) -> dict[Row, list[Row]]:
        """The answers to every call that has the agreed inputs."""
        predicate, (args, inputs, outputs) = self._procedure.predicate, self._procedure.adornment
        given = {inputs[i]: self._first[i] for i in self._agreed}
        maker = AdornmentMaker(given, {*variables(*args)} - {*inputs, *outputs})
        wider = self._solver.planner.procedure(predicate, maker.adornment(predicate, args))
        found: dict[Row, list[Row]] = {}
        for row in self._chainer.routines[wider].call(tuple([given[each] for each in variables(*maker.inputs)])):
            values = given | dict(zip(maker.outputs, row))
            key, answer = (tuple([values[variable] for variable in part]) for part in (inputs, outputs))
            found.setdefault(key, []).append(answer)
        return found
