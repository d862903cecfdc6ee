"""Sums, counts and means that follow a change by adding what came and subtracting what went, in a group of any size."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple, TypeAlias

from ....kb.numbers import UNROUNDED
from ....kb.terms import InternalName, Row, Term
from ..analysis.literals import Aggregation, Call, Predicate, Rule
from ..analysis.procedures import Scan, counts_rows
from ..builtins import Mode
from ..builtins.arithmetic import quotient, rounded, total
from ..planner import BottomUpJoin
from .triggers import AtHand
from .update import AffectedBindings, Update

_MIN_GROUP = 32  # solutions; a smaller group is added up again in less time than keeping its total would take
_MAX_GROUP_CHARGE = 200  # so a change may add up a few groups of any size, while many are left to deriving afresh


class Tally(NamedTuple):
    solutions: int
    amount: Any  # exact, so that no rounding builds up


Tallies: TypeAlias = dict[Row, Tally]  # for each large group that a change has reached


class RunningTotal:
    """Stands in for one aggregate of a rule while its component is maintained. `call` takes the aggregate's place."""

    def __init__(self, aggregate: Aggregation, rule: Rule, at_hand: AtHand) -> None:
        self.aggregate, self._width = aggregate, len(aggregate.shared)
        # Each solution is its group, then its amount if it has one, then the values that tell it from the others.
        solution = (*aggregate.shared, *aggregate.template, *aggregate.call.variables)
        solving = Rule(solution, [aggregate.call], rule.clause)
        self._group, self.reach = BottomUpJoin(solving, aggregate.shared, solution), AffectedBindings(solving, at_hand)
        reading = Predicate.internal(
            (InternalName("total"), self._width + 1), Mode(tuple(range(self._width)), self._read)
        )
        self.call = Call(reading, (*aggregate.shared, aggregate.result))
        self._update: Update | None = None
        self._tallies: Tallies = {}

    @classmethod
    def of(cls, literal: object, rule: Rule, at_hand: AtHand) -> "RunningTotal | None":
        if not isinstance(literal, Aggregation) or literal.kind not in ("sum", "count", "mean"):
            return None
        if at_hand(literal.call.predicate) and counts_rows(literal, Scan(literal.call.predicate, 0), literal.needs):
            return None  # the relation or its index knows its size already
        running = cls(literal, rule, at_hand)
        return None if running.reach.opaque or not running.reach.reads else running

    def attach(self, update: Update | None, tallies: Tallies) -> None:
        """Work on one snapshot's tallies, which are as they were before the change until `catch_up`."""
        self._update, self._tallies = update, tallies

    def catch_up(self, update: Update) -> None:
        if not self._tallies:
            return
        before, after = self.reach.around(update)
        for sign, rows in ((-1, before - after), (1, after - before)):
            for row in rows:
                if old := self._tallies.get(group := row[: self._width]):
                    self._tallies[group] = Tally(old.solutions + sign, _shifted(old.amount, self._amount([row]), sign))

    def _amount(self, solutions: Collection[Row]) -> Any:
        return total([row[self._width] for row in solutions]) if self.aggregate.template else 0

    def _read(self, *group: Term) -> list[Row]:
        if (tally := self._tallies.get(group)) is None:
            assert self._update is not None
            solutions = self._update.results(self._group, [group], most_work=math.inf)  # it is paid for only once
            tally = Tally(len(solutions), self._amount(solutions))
            self._update.budget.spend(min(tally.solutions, _MAX_GROUP_CHARGE))
            if tally.solutions >= _MIN_GROUP:
                self._tallies[group] = tally
        if self.aggregate.kind == "mean":
            return [(quotient(tally.amount, tally.solutions),)] if tally.solutions else []
        return [(rounded(tally.amount) if self.aggregate.kind == "sum" else tally.solutions,)]


def _shifted(amount: Any, more: Any, sign: int) -> Any:
    if type(amount) is int and type(more) is int:
        return amount + sign * more
    return UNROUNDED.add(amount, more) if sign > 0 else UNROUNDED.subtract(amount, more)
