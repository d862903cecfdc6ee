"""The order in which the grounder takes a rule's goals. Those that are open are assumed; the others run as joins."""

from collections.abc import Callable, Collection
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from ....kb.stack import recursive
from ....kb.terms import Term, Var, variables
from ..analysis.literals import Absent, Aggregation, Call, Compare, Evaluate, Literal, Predicate, Rule, call_of
from ..analysis.monotonicity import tests_on
from ..analysis.ordering import MODES
from ..analysis.procedures import is_bound
from ..analysis.unfolding import unfolded, with_aggregates

IsOpen = Callable[[Predicate], bool]  # whether its facts are among those being decided

_SUMS = ("sum", "count")
_MAX_RELAYS = 3  # rules that a total is followed through, on its way to a test


class MoveKind(Enum):
    JOIN = "run goals whose answers are certain"
    CALL = "take each answer that a call may have"
    NEGATION = "assume that a call has no answer"
    THRESHOLD = "assume that a total passes its tests"
    CHECK = "put off a check for merged amounts until the facts are decided"
    ANSWER = "give the head"
    STUCK = "no goal has its inputs"


class Move(NamedTuple):
    action: MoveKind
    goals: list[Literal]


class Stage:
    """A rule with the goals that are left, once the variables in `bound` have values."""

    def __init__(self, rule: Rule, bound: Collection[Var], is_open: IsOpen, singly: bool = False) -> None:
        self.rule, self._is_open, self._singly = rule, is_open, singly
        self._needed = {*variables(*rule.head), *(variable for goal in rule.body for variable in goal.variables)}
        self.bound = tuple([variable for variable in bound if variable in self._needed])

    @cached_property
    def move(self) -> Move:
        """What to do next: whatever needs no inputs from the open goals goes before them, as it narrows them."""
        body = self.rule.body
        open_goals = [goal for goal in body if (call := call_of(goal)) and self._is_open(call.predicate)]
        if certain := self._runnable([goal for goal in body if goal not in open_goals]):
            return Move(MoveKind.JOIN, certain[:1] if self._singly else certain)
        ready = [goal for goal in open_goals if self._runnable([goal])]
        if negations := [goal for goal in ready if isinstance(goal, Absent)]:
            return Move(MoveKind.CHECK if negations[0].call.predicate.is_check else MoveKind.NEGATION, [negations[0]])
        if calls := [goal for goal in ready if isinstance(goal, Call)]:
            return Move(
                MoveKind.CALL, [max(calls, key=lambda call: sum(is_bound(arg, self.bound) for arg in call.args))]
            )
        for goal in ready:
            if isinstance(goal, Aggregation) and (tests := self._thresholds(goal)) is not None:
                return Move(MoveKind.THRESHOLD, [goal, *tests])
        return Move(MoveKind.JOIN, ready[:1]) if ready else Move(MoveKind.STUCK if body else MoveKind.ANSWER, [])

    def _runnable(self, goals: list[Literal]) -> list[Literal]:
        wanted = tuple(
            [
                v
                for v in self._needed
                if v in variables(*self.rule.head) or sum(v in goal.variables for goal in self.rule.body) > 1
            ]
        )
        plan = MODES.plan(Rule(wanted, goals, self.rule.clause), self.bound, wanted) if goals else None
        return [step.literal for step in plan.steps if step.literal in goals] if plan else []

    def _thresholds(self, total: Aggregation) -> list[Compare | Evaluate] | None:
        """The tests on a sum or a count, if nothing else uses its value and they have their other inputs."""
        if total.kind not in _SUMS:
            return None
        if is_bound(total.result, self.bound):
            return []
        tests = tests_on(total.result, [goal for goal in self.rule.body if goal is not total], self.rule.head)
        known = {*self.bound, total.result, *(test.result for test in tests or () if isinstance(test, Evaluate))}
        is_fresh = all(test.result not in self.bound for test in tests or () if isinstance(test, Evaluate))
        return tests if is_fresh and all(known.issuperset(test.variables) for test in tests or ()) else None

    @cached_property
    def after(self) -> "Stage":
        """The stage once its move has succeeded."""
        found = [variable for goal in self.move.goals for variable in goal.variables]
        return self._without_move(dict.fromkeys([*self.bound, *found]))

    @cached_property
    def skipping(self) -> "Stage":
        """The stage once its move has raised an error, which counts only if the other goals could hold."""
        return self._without_move(self.bound)

    @cached_property
    def singly(self) -> "Stage":
        """The same stage, with one goal in its join, to find where an error lies."""
        return Stage(self.rule, self.bound, self._is_open, singly=True)

    def _without_move(self, bound: Collection[Var]) -> "Stage":
        rest = [goal for goal in self.rule.body if goal not in self.move.goals]
        return Stage(Rule(self.rule.head, rest, self.rule.clause), bound, self._is_open)


def prepared(rule: Rule, is_open: IsOpen) -> list[Rule]:
    """The rule, with each total that an open predicate hands it for testing brought beside those tests."""

    def gives_tested_total(call: Call, within: Rule) -> bool:
        others = [goal for goal in within.body if goal is not call]
        places = [
            i
            for i, arg in enumerate(call.args)
            if isinstance(arg, Var) and tests_on(arg, others, within.head) is not None
        ]
        return any(_gives_total(call, call.args[i], is_open, _MAX_RELAYS) for i in places)

    return [with_aggregates(each) for each in unfolded(with_aggregates(rule), gives_tested_total)]


@recursive
def _gives_total(goal: Literal, value: Term, is_open: IsOpen, relays: int) -> bool:
    """Whether a goal gives a variable the sum or count of open facts, or what is computed from one."""
    if isinstance(goal, Aggregation):
        return goal.kind in _SUMS and goal.result is value and is_open(goal.call.predicate)
    if not isinstance(goal, Call) or not relays or value not in goal.args or not is_open(goal.predicate):
        return False
    for rule in map(with_aggregates, goal.predicate.rules):
        values = [rule.head[goal.args.index(value)]]
        values += [v for each in rule.body if isinstance(each, Evaluate) and each.result in values for v in each.needs]
        if any(_gives_total(inner, each, is_open, relays - 1) for inner in rule.body for each in values):
            return True
    return False
