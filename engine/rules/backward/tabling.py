"""SLG resolution, or tabling: each distinct call is solved once, and cycles are run to their fixpoint.

A call that is still being solved gives its caller nothing at once. The caller leaves a consumer instead, which is
resumed with each batch of new answers. The oldest goal of a cycle, its leader, does the resuming and then completes
them all. Negations and aggregates take only completed answers, so tabling cannot go on if it meets an open goal there.
"""

from collections.abc import Callable, Collection
from itertools import islice
from typing import Any

from ....kb.budget import Budget
from ....kb.limits import MAX_CALL_DEPTH
from ....kb.stack import LEVELS, STRIDE, descend, recursive
from ....kb.terms import Row, Var
from ..analysis.literals import Component, Predicate
from ..compiler.codegen import Body
from ..errors import CYCLE_SHOWN, Paradox, paradox
from ..evaluator import Controls
from ..growth import Growth, endless

_DEPTH_PER_CHECK = 16  # new calls are counted each time that the stack is this much deeper than it has been
_BATCH = 64  # answers between charges to the budgets
_FEW_ANSWERS = 4  # a call with no more than this is not worth charging for on its own
_REPEAT_COST = 0.2  # of a fact, for each answer that a consumer takes; so a recursion that mostly repeats ends too


class CycleMet(Exception):
    """Unwinds to the outermost call to a component, which has another way to answer. No guard excuses it."""

    def __init__(self, component: Component, error: Paradox) -> None:
        self.component, self.error = component, error


class Subgoal:
    """A call being solved. `low` is the place on the stack of the oldest subgoal that it depends on."""

    __slots__ = ("calls", "key", "answers", "consumers", "place", "low")

    def __init__(self, calls: "TabledCalls", key: Row, place: int) -> None:
        self.calls, self.key = calls, key
        self.answers: dict[Row, None] = {}
        self.consumers: list[list[Any]] | None = None  # each: answers seen, the code to resume, its variables, its goal
        self.place = self.low = place


class TabledCalls:
    """The tabled calls to one procedure. `body` solves one, and `args` gives the arguments of one."""

    def __init__(self, tabling: "Tabling", predicate: Predicate, args: Callable[[Row], Row], body: Body) -> None:
        self.tabling, self.predicate, self.args, self.body = tabling, predicate, args, body
        self.table: dict[Row, Collection[Row]] = {}  # the answers of each completed call
        self.pending: dict[Row, Subgoal] = {}

    @property
    def has_cheaper_way(self) -> bool:
        """Whether, once tabling has used up its allowance, there is something else to try."""
        return False

    @recursive
    def call(self, key: Row) -> Collection[Row]:
        """All the answers to a call."""
        rows = self.table.get(key)
        return self.tabling.complete(self, key, self.tabling.controls.budget) if rows is None else rows

    def remember(self, key: Row, rows: Collection[Row]) -> Collection[Row]:
        """Enter a call as completed."""
        if not self.table:
            self.tabling.tables.append(self.table)
        kept = self.table[key] = tuple(rows)
        return kept

    def join(self, key: Row, caller: Subgoal | None, later: Any, saved: Row) -> Collection[Row]:
        """The answers to a call if it can be completed; else none now, and `later` gets them as they come.

        Every recursive call passes through here, so it is one flat function.
        """
        tabling, goal = self.tabling, self.pending.get(key)
        if goal is None:
            stack = tabling.stack
            place, scheduled = len(stack), len(tabling.agenda)
            if place > tabling.deepest and not tabling.may_descend(self, key):
                return ()
            goal = Subgoal(self, key, place)
            stack.append(goal)
            self.pending[key] = goal
            if levels := tabling.levels:
                tabling.levels = levels - 1
                self.body(key, goal.answers, goal)
            else:
                tabling.levels = LEVELS
                descend(STRIDE, self.body, key, goal.answers, goal)
            tabling.levels = levels
            if goal.consumers:
                tabling.agenda.append(goal)
                tabling.run_consumers(goal, scheduled)
            if goal.low == place:
                while len(stack) > place:
                    done = stack[-1]
                    table = done.calls.table
                    if not table:
                        tabling.tables.append(table)
                    answers = table[done.key] = tuple(done.answers)
                    del done.calls.pending[done.key]
                    stack.pop()
                if len(answers) > _FEW_ANSWERS:
                    tabling.charge(self, len(answers))
                return answers
        if caller is not None:
            caller.low = min(caller.low, goal.low)
            if goal.consumers is None:
                goal.consumers = []
            goal.consumers.append([0, later, saved, caller])
            tabling.agenda.append(goal)
        return ()


class Tabling:
    """With a `cap`, a cycle is cut short at so many answers, and so is a chain of calls; `truncated` then says so."""

    def __init__(self, tables: list[Any], controls: Controls, cap: int | None = None) -> None:
        self.tables, self.controls, self.cap = tables, controls, cap
        self.stack: list[Subgoal] = []
        self.agenda: list[Subgoal] = []  # those with answers that some consumer has not seen
        self.watched: set[Component] = set()  # those in which a paradox raises CycleMet
        self.truncated = False
        self.deepest = 0
        self.levels = LEVELS  # calls that may yet nest before there must be a check for room on the stack
        self._allowance = controls.budget  # of the call being completed
        self._descent: Growth | None = None

    def complete(self, calls: TabledCalls, key: Row, allowance: Budget) -> Collection[Row]:
        """All the answers to a call that is not in its table. They are charged to the `allowance`."""
        height, scheduled, outer = len(self.stack), len(self.agenda), self._allowance
        if not height:
            self.deepest, self._descent = 0, None
        try:
            self._allowance = allowance
            answers = calls.join(key, None, None, ())
            if key in calls.pending:
                raise self._paradox(calls.pending[key])
            return answers
        except BaseException:
            self.abandon(height, scheduled)
            raise
        finally:
            self._allowance = outer

    def abandon(self, height: int, scheduled: int) -> None:
        """Drop the subgoals begun since the stack and the agenda were this long, so that none is taken as complete."""
        for goal in self.stack[height:]:
            goal.calls.pending.pop(goal.key, None)
        del self.stack[height:], self.agenda[scheduled:]

    def charge(self, calls: TabledCalls, answers: int) -> None:
        """Spend from the allowance. Stopping is of use only where there is another way to go on."""
        (self._allowance if calls.has_cheaper_way else self.controls.budget).spend(answers)

    def may_descend(self, calls: TabledCalls, key: Row) -> bool:
        """Count a call that is deeper than any before it. False if the cap cuts it off."""
        depth, component = len(self.stack), calls.predicate.component
        if self.cap is not None and component.growing:
            self.truncated |= depth > self.cap
            if depth > self.cap:
                return False
        if depth >= MAX_CALL_DEPTH:
            raise endless(component, f"its calls are more than {MAX_CALL_DEPTH:,} deep")
        if component.growing:
            self.spend(component, min(depth, _DEPTH_PER_CHECK), key)
        self.deepest = depth + _DEPTH_PER_CHECK - 1
        return True

    def spend(self, component: Component, steps: float, key: Row = ()) -> None:
        """Count the making of new calls toward the growth limit."""
        self._descent = self._descent or Growth(component, self.controls.growth_limit, self.controls.budget)
        self._descent.charge(0, steps, key)

    @recursive
    def run_consumers(self, leader: Subgoal, scheduled: int) -> None:
        """Resume the consumers in a leader's cycle, a wave at a time, until none has answers left to take."""
        agenda, component = self.agenda, leader.calls.predicate.component
        growth = Growth(component, self.controls.growth_limit, None)
        waves = found = taken = paid_waves = paid_found = 0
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
                        taken += new
                        if taken + found - paid_found > _BATCH:
                            self.charge(owner.calls, taken)
                            growth.charge(found - paid_found + _REPEAT_COST * taken, waves - paid_waves, rows[0])
                            taken, paid_waves, paid_found = 0, waves, found
            waves += 1
            if self.cap is not None and component.growing and max(found, waves) > self.cap:
                self.truncated = True
                if leader.low == leader.place:
                    del agenda[scheduled:]

    def _paradox(self, goal: Subgoal) -> Exception:
        cycle = [each for each in self.stack[min(goal.low, goal.place) :] if not each.calls.predicate.helper]
        calls = [(each.calls.predicate, each.calls.args(each.key)) for each in cycle[: CYCLE_SHOWN + 1] or [goal]]
        if not cycle and goal.calls.predicate.cyclic:  # only a part of a rule is on the stack
            owner = goal.calls.predicate.component.members[0]
            calls = [(owner, tuple([Var("_") for _ in range(owner.arity)]))]
        error = paradox(calls)
        return (
            CycleMet(goal.calls.predicate.component, error) if goal.calls.predicate.component in self.watched else error
        )
