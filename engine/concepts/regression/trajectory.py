"""A run of a plan from the present state. It shows regression which effect or rule meets each condition."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from ....kb.change import Change
from ....kb.errors import EvaluationError, Source
from ....kb.goals import TRUE, conjuncts
from ....kb.operators import Operator
from ....kb.terms import Row, Term, is_ground, row_order
from ....kb.unify import Bindings, substitute, substitute_row
from ...core.base import Base
from ...explain.proof import Proof
from ...explain.prover import prove
from ...planning.domain import operator_of
from ...planning.steps import Transition, attempt, fact_of, transition


class TakenStep(NamedTuple):
    operator: Operator
    values: Bindings  # of the operator's variables, as far as they are known
    added: frozenset[Term]  # only what really changed
    deleted: frozenset[Term]
    is_ambiguous: bool  # whether it could not be taken because its precondition is met with several values


class Trajectory:
    """The states of a plan. A step whose precondition fails is taken anyway, as it may be meant for another state."""

    def __init__(self, base: Base) -> None:
        self.steps: list[TakenStep] = []
        self.deleted: set[Term] = set()  # by any step
        self._base = base
        self._time = 0

    def take(self, step: Term, source: Source | None) -> None:
        operator, values = operator_of(self._base, step, source)
        outcome, ways = None, set[Row]()
        with suppress(EvaluationError):
            outcome = attempt(self._base, step, source)
        if outcome is None:
            with suppress(EvaluationError):
                answers = self._base.solve(substitute(operator.precondition, values))
                ways = {substitute_row(operator.deciding, answer) for answer in answers}
        if isinstance(outcome, Transition):
            values, added, deleted = outcome.bindings, outcome.added, outcome.deleted
        else:
            values = self.meet(operator.precondition, values)
            added, deleted = self._forced(operator, values)
        stored = {fact for fact in added | deleted if self._base.store.has_fact(fact)}
        self.steps.append(TakenStep(operator, values, added - stored, (deleted - added) & stored, len(ways) > 1))
        self.deleted |= self.steps[-1].deleted
        self._go_to(len(self.steps))

    def meet(self, goal: Term, values: Bindings) -> Bindings:
        """The values, with those of the first answer to each conjunct in turn that has one after the last step."""
        for part in conjuncts(goal):
            values = values | (self.solution(substitute(part, values), len(self.steps)) or {})
        return values

    def solution(self, goal: Term, time: int) -> Bindings | None:
        """The goal's first answer after so many steps."""
        self._go_to(time)
        with suppress(EvaluationError):
            if answers := self._base.solve(goal):
                first = min(answers, key=lambda answer: row_order(answer.values()))
                return {variable: value for variable, value in first.items() if is_ground(value)}
        return None

    def proof(self, goal: Term, time: int) -> Proof | None:
        self._go_to(time)
        with suppress(EvaluationError):
            return prove(self._base, goal)
        return None

    def _forced(self, operator: Operator, values: Bindings) -> tuple[frozenset[Term], frozenset[Term]]:
        """What a step adds and deletes, as far as that can be told."""
        if all(variable in values for variable in operator.deciding):
            with suppress(EvaluationError):
                outcome = transition(self._base, operator, [values])
                return outcome.added, outcome.deleted
        facts: dict[bool, set[Term]] = {True: set(), False: set()}
        for effect in operator.effects:
            if effect.condition == TRUE:
                with suppress(EvaluationError):
                    facts[effect.kind != "del"].add(fact_of(operator, effect, values))
        return frozenset(facts[True]), frozenset(facts[False])

    def _go_to(self, time: int) -> None:
        moves = [(step.added, step.deleted) for step in self.steps[self._time : time]]
        moves += [(step.deleted, step.added) for step in reversed(self.steps[time : self._time])]
        present: dict[Term, bool] = {}
        for come, go in moves:
            present |= dict.fromkeys(come, True) | dict.fromkeys(go, False)
        if present:
            added = [fact for fact, is_there in present.items() if is_there]
            self._base.apply(Change.of(added, [fact for fact, is_there in present.items() if not is_there]))
        self._time = time


@contextmanager
def following(base: Base, goal: Term, steps: Sequence[Term], source: Source | None) -> Iterator[Trajectory]:
    """Inside, the base is in whichever state of the plan was last asked about."""
    with base.supposing(Change()):
        trajectory = Trajectory(base)
        for step in steps:
            trajectory.take(step, source)
        # Asking these shows whether a Python predicate under them asks the base.
        for each in [goal, *[never.subject or TRUE for never in base.store.statements("never")]]:
            trajectory.meet(each, {})
        yield trajectory
