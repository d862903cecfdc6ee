"""Tabled evaluation of recursive calls: each distinct call is solved once, and cycles are run to their fixpoint.

A call that is still being solved gives its caller nothing at once. The caller leaves a consumer instead, which is
resumed with each batch of new answers. The oldest goal of a cycle, its leader, does the resuming and then completes
them all. Negations and aggregates take only completed answers, so meeting an open goal there is a paradox.
"""

import math
from collections.abc import Callable, Collection
from itertools import islice
from typing import Any, Protocol

from ....kb.errors import EvaluationError
from ....kb.limits import MAX_CALL_DEPTH
from ....kb.stack import LEVELS, STRIDE, descend, recursive
from ....kb.syntax.writer import write
from ....kb.terms import Row, Term
from ..analysis.literals import Component, Predicate
from ..compiler.codegen import Body
from ..growth import Growth, endless


class Table(Protocol):
    predicate: Predicate
    table: dict[Row, Collection[Row]]  # completed calls
    pending: dict[Row, "Goal"]
    body: Body
    tabling: "Tabling"

    @property
    def has_cheaper_way(self) -> bool: ...

    def goal(self, key: Row) -> Term: ...


class Costly(Exception):
    """A call has used up its allowance, and the forward chainer may do better."""


class Goal:
    """A call being solved. `low` is the place on the stack of the oldest goal that it depends on."""

    __slots__ = ("routine", "key", "answers", "consumers", "place", "low")

    def __init__(self, routine: Table, key: Row, place: int) -> None:
        self.routine, self.key = routine, key
        self.answers: dict[Row, None] = {}
        self.consumers: list[list[Any]] | None = None  # each: answers seen, the code to resume, its variables, its goal
        self.place = self.low = place


class Tabling:
    """With a `cap`, a cycle is cut short at so many answers, and so is a chain of calls; `truncated` then says so."""

    def __init__(self, filled: list[Any], growth_limit: Callable[[], int], cap: int | None = None) -> None:
        self.stack: list[Goal] = []
        self.cap = cap
        self.truncated = False
        self.allowance = math.inf  # of answers, for the call being completed
        self.filled = filled
        self._growth_limit = growth_limit
        self.agenda: list[Goal] = []  # goals with answers that some consumer has not seen
        self.deepest = 0
        self.levels = LEVELS  # calls that may yet nest before there must be a check for room on the stack
        self._descent: Growth | None = None

    def complete(self, routine: Table, key: Row) -> Collection[Row]:
        """All the answers to a call."""
        height, scheduled = len(self.stack), len(self.agenda)
        if not height:
            self.deepest, self._descent = 0, None
        try:
            answers = join(routine, key, None, None, ())
            if key in routine.pending:
                raise self._paradox(routine.pending[key])
            return answers
        except BaseException:
            self.abandon(height, scheduled)
            raise

    def abandon(self, height: int, scheduled: int) -> None:
        """Drop the goals begun since the stack and the agenda were this long, so that none is taken as complete."""
        for goal in self.stack[height:]:
            goal.routine.pending.pop(goal.key, None)
        del self.stack[height:], self.agenda[scheduled:]

    def charge(self, routine: Table, answers: int) -> None:
        self.allowance -= answers
        if self.allowance < 0 and routine.has_cheaper_way:
            raise Costly

    def may_descend(self, routine: Table, key: Row) -> bool:
        depth, component = len(self.stack), routine.predicate.component
        if self.cap is not None and component.growing:
            self.truncated |= depth > self.cap
            if depth > self.cap:
                return False
        if depth >= MAX_CALL_DEPTH:
            raise endless(component, f"its calls are more than {MAX_CALL_DEPTH:,} deep")
        if component.growing:
            self.spend(component, min(depth, 16), key)
        self.deepest = depth + 15
        return True

    def spend(self, component: Component, steps: float, key: Row = ()) -> None:
        """Count the making of new calls toward the growth limit."""
        self._descent = self._descent or Growth(component, self._growth_limit())
        self._descent.spend(steps, key)

    @recursive
    def run_consumers(self, leader: Goal, scheduled: int) -> None:
        agenda, component = self.agenda, leader.routine.predicate.component
        growth, waves, unpaid, found = Growth(component, self._growth_limit()), 0, 0.0, 0
        while len(agenda) > scheduled and leader.low == leader.place:
            wave = dict.fromkeys(agenda[scheduled:])
            del agenda[scheduled:]
            for goal in wave:
                for consumer in goal.consumers or ():
                    seen, later, saved, owner = consumer
                    if new := len(goal.answers) - seen:
                        consumer[0] += new
                        rows, before = list(islice(reversed(goal.answers), new)), len(owner.answers)
                        later.run(rows[::-1], saved, owner.answers, owner)
                        if gained := len(owner.answers) - before:
                            agenda.append(owner)
                            found += gained
                        leader.low = min(leader.low, owner.low)
                        self.charge(owner.routine, new)
                        unpaid += 0.4 * gained + 0.05 * new
                        if unpaid > 32:
                            growth.spend(unpaid, rows[0])
                            unpaid = 0
            waves, unpaid = waves + 1, unpaid + 1
            if self.cap is not None and component.growing and max(found, waves) > self.cap:
                self.truncated = True
                if leader.low == leader.place:
                    del agenda[scheduled:]

    def _paradox(self, goal: Goal) -> EvaluationError:
        cycle = [each for each in self.stack[min(goal.low, goal.place) :] if not each.routine.predicate.helper] or [
            goal
        ]
        texts = [write(each.routine.goal(each.key)) for each in cycle[:8]]
        shown = " -> ".join([*texts, *(["..."] if len(cycle) > 8 else []), texts[0]])
        clauses = cycle[0].routine.predicate.clauses
        source = next((clause.source for clause in reversed(clauses) if clause.body != "true"), None)
        return EvaluationError(f"`{texts[0]}` depends on itself through a negation or an aggregate: {shown}", source)


def join(routine: Table, key: Row, caller: Goal | None, later: Any, saved: Row) -> Collection[Row]:
    """The answers to a call if it can be completed; else none now, and `later` gets them as they come.

    Every recursive call passes through here, so it is one flat function, bound to each routine as its method.
    """
    tabling, goal = routine.tabling, routine.pending.get(key)
    if goal is None:
        stack = tabling.stack
        place, scheduled = len(stack), len(tabling.agenda)
        if place > tabling.deepest and not tabling.may_descend(routine, key):
            return ()
        goal = Goal(routine, key, place)
        stack.append(goal)
        routine.pending[key] = goal
        if levels := tabling.levels:
            tabling.levels = levels - 1
            routine.body(key, goal.answers, goal)
        else:
            tabling.levels = LEVELS
            descend(STRIDE, routine.body, key, goal.answers, goal)
        tabling.levels = levels
        if goal.consumers:
            tabling.agenda.append(goal)
            tabling.run_consumers(goal, scheduled)
        if goal.low == place:
            while len(stack) > place:
                done = stack[-1]
                table = done.routine.table
                if not table:
                    tabling.filled.append(table)
                answers = table[done.key] = tuple(done.answers)
                del done.routine.pending[done.key]
                stack.pop()
            if len(answers) > 4:
                tabling.charge(routine, len(answers))
            return answers
    if caller is not None:
        caller.low = min(caller.low, goal.low)
        if goal.consumers is None:
            goal.consumers = []
        goal.consumers.append([0, later, saved, caller])
        tabling.agenda.append(goal)
    return ()
