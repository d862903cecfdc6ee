"""A run of a plan from the present state. It shows regression which effect or rule meets each condition."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ....kb.change import Change
from ....kb.errors import EvaluationError, LimitError, Source
from ....kb.goals import TRUE, conjuncts
from ....kb.operators import Operator
from ....kb.terms import Row, Term, in_standard_order, is_ground, row_order
from ....kb.unify import Bindings, substitute, substitute_row
from ...core.base import Base
from ...explain.proof import Proof
from ...explain.prover import prove
from ...planning.domain import operator_of
from ...planning.steps import Transition, attempt, fact_of, transition


class TakenStep(NamedTuple):
    operator: Operator
    values: Bindings  # of the operator's variables, as far as they are known
    is_ambiguous: bool  # whether it could not be taken because its precondition is met with several values


class Trajectory:
    """The states of a plan. A step whose precondition fails is taken anyway, as it may be meant for another state."""

    def __init__(self, base: Base, goal: Term, steps: Sequence[Term], source: Source | None) -> None:
        self.steps: list[TakenStep] = []
        self.deleted: set[Term] = set()  # the facts that any step takes away
        self._changes: list[dict[Term, bool]] = []  # each fact that a step changes, and whether it is then there
        self._state, self._time = base.overlay(), 0  # one for each step would take space in the square of their number
        asks = base.controls.python_asks
        for step in steps:
            self._take(step, source)
        for each in [goal, *[never.subject or TRUE for never in base.store.statements("never")]]:
            self._meet(each, {})
        self.python_asks_base = base.controls.python_asks > asks  # whether a Python predicate was seen to do so

    def solution(self, goal: Term, time: int) -> Bindings | None:
        """The goal's first answer after so many steps, or None."""
        with suppress(EvaluationError):
            if answers := self._state_at(time).solve(goal):
                first = min(answers, key=lambda answer: row_order(answer.values()))
                return {variable: value for variable, value in first.items() if is_ground(value)}
        return None

    def facts(self, atom: Term, time: int, limit: int) -> list[Term] | None:
        """The atom's true instances after so many steps. None if they cannot be listed, or are more than the limit."""
        with suppress(EvaluationError, LimitError):
            facts = [substitute(atom, answer) for answer in self._state_at(time).solve(atom, limit + 1)]
            if len(facts) <= limit and all(map(is_ground, facts)):
                return in_standard_order(facts)
        return None

    def proof(self, goal: Term, time: int) -> Proof | None:
        with suppress(EvaluationError):
            return prove(self._state_at(time), goal)
        return None

    def _take(self, step: Term, source: Source | None) -> None:
        state, outcome, ways = self._state_at(len(self.steps)), None, set[Row]()
        operator, values = operator_of(state, step, source)
        with suppress(EvaluationError):
            outcome = attempt(state, step, source)
        if outcome is None:
            with suppress(EvaluationError):
                answers = state.solve(substitute(operator.precondition, values))
                ways = {substitute_row(operator.deciding, answer) for answer in answers}
        if isinstance(outcome, Transition):
            values, added, deleted = outcome.bindings, outcome.added, outcome.deleted
        else:
            added, deleted = _forced(state, operator, values := self._meet(operator.precondition, values))
        self.steps.append(TakenStep(operator, values, len(ways) > 1))
        after = dict.fromkeys(deleted, False) | dict.fromkeys(added, True)
        self._changes.append(
            {fact: is_there for fact, is_there in after.items() if is_there != state.store.has_fact(fact)}
        )
        self.deleted.update([fact for fact, is_there in self._changes[-1].items() if not is_there])

    def _state_at(self, time: int) -> Base:
        """The overlay, moved forward or back to the state after so many steps."""
        facts = {fact: is_there for change in self._changes[self._time : time] for fact, is_there in change.items()}
        for change in reversed(self._changes[time : self._time]):
            facts |= {fact: not is_there for fact, is_there in change.items()}
        if facts:
            self._state.edit(Change.of(filter(facts.get, facts), [fact for fact in facts if not facts[fact]]))
        self._time = time
        return self._state

    def _meet(self, goal: Term, values: Bindings) -> Bindings:
        """The values, with those of the first answer to each conjunct in turn that has one after the last step."""
        for part in conjuncts(goal):
            values = values | (self.solution(substitute(part, values), len(self.steps)) or {})
        return values


def _forced(state: Base, operator: Operator, values: Bindings) -> tuple[frozenset[Term], frozenset[Term]]:
    """What a step that cannot be taken would add and delete, as far as that can be told."""
    if all(variable in values for variable in operator.deciding):
        with suppress(EvaluationError):
            outcome = transition(state, operator, [values])
            return outcome.added, outcome.deleted
    facts: dict[bool, set[Term]] = {True: set(), False: set()}
    for effect in operator.effects:
        if effect.condition == TRUE:
            with suppress(EvaluationError):
                facts[effect.kind != "del"].add(fact_of(operator, effect, values))
    return frozenset(facts[True]), frozenset(facts[False])
