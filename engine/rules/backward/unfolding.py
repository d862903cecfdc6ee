"""The states of a depth-first search, and when it must give way to tabling. `resolution.py` runs the search."""

from typing import Any, TypeAlias

from ....kb.clauses import Clause
from ....kb.limits import MAX_CALL_DEPTH
from ....kb.terms import Row, Struct, Term, Var, has_compound, variables
from ....kb.unify import canonical
from ..analysis.literals import CALL, Call, Literal, Predicate, Rule, is_length, may_cycle
from ..analysis.procedures import Outlook
from ..analysis.termination import outlook
from ..compiler.cells import KINDS, Cell, Value, to_terms
from ..compiler.heads import LAST_LEVEL, SHALLOW_LEVELS, Places
from ..evaluator import Controls

# The goals to solve, their environment, their level of recursion, and the frame to go on with after them.
# The last frame has no goals, and holds the answer.
Frame: TypeAlias = tuple[Any, Any, int, Any]

_MAX_RULES = 64  # heads are tried one by one, so a predicate with more is left to its routine, which has an index
_LEVELS_PER_PART = 4  # that a recursion may descend for each part of its arguments, and each predicate in its cycle
_INTERVAL = 1024  # goals between two looks for repeated work
_GOALS_PER_PART = 32  # more go by for each part of a term that had to be copied, so that linear work stays linear
_REPEATS = 8  # looks that found a state seen before, beyond those that found a new one


class Goals:
    """The goals of a rule that are still `pending`. `unfolded` is its predicate, unless the search began with it."""

    def __init__(
        self, rule: Rule, layout: Places, pending: list[Literal], touched: set[Var], unfolded: Predicate | None
    ) -> None:
        self._rule, self._touched = rule, touched
        self.head: Row = rule.head
        self.clause: Clause = rule.clause
        self.layout, self.pending, self.unfolded = layout, pending, unfolded
        self._following: dict[int, Goals] = {}
        # With one call left there is no order to choose, and any compound with cells is reason enough to unfold it.
        last = pending[0].predicate if len(pending) == 1 and type(pending[0]) is Call else None
        self.is_last_call = bool(last and last.rules and (not last.builtin or last is unfolded))
        self.is_tail_recursion = last is not None and last is unfolded and not last.helper and self.is_last_call
        needed = {variable for literal in pending for variable in literal.variables} & touched  # the others are free
        self.needed = [i for i, variable in enumerate(layout.variables) if variable in needed]
        # How far each of those is instantiated is one digit of a number. Here is each place with its digit's weight.
        self.places = [] if self.is_tail_recursion else [(place, KINDS**i) for i, place in enumerate(self.needed)]
        self.actions: dict[object, Any] = {}  # by that number; or by a call, the action that unfolds it

    @classmethod
    def of(cls, rule: Rule, unfolded: Predicate | None) -> "Goals":
        layout = Places(rule.body)
        return cls(rule, layout, layout.literals, {*variables(*rule.head), *layout.built}, unfolded)

    def without(self, index: int) -> "Goals":
        """Those that remain once one of them has been solved."""
        if index not in self._following:
            pending = self.pending[:index] + self.pending[index + 1 :]
            touched = self._touched.union(self.pending[index].variables)
            self._following[index] = Goals(self._rule, self.layout, pending, touched, self.unfolded)
        return self._following[index]

    def recurs_in(self, literal: Literal) -> bool:
        """Whether a goal may lead back to the predicate that is being unfolded."""
        return self.unfolded is not None and type(literal) is Call and may_cycle(self.unfolded, literal.predicate)

    def copies(self, values: list[Value], known: dict[Var, Cell], only: int | None = None) -> list[Literal]:
        """The goals, or `only` one, with ordinary terms for the values of their variables, noted in `known`."""
        literals = self.pending if only is None else [self.pending[only]]
        needed = {variable for literal in literals for variable in literal.variables}
        found = {variable: value for variable, value in zip(self.layout.variables, values) if variable in needed}
        terms = dict(zip(found, to_terms(found.values(), known)))
        return [literal.under(terms) for literal in literals]


class GiveUp(Exception):
    """A search must start again without unfolding one predicate, or with None, any."""

    def __init__(self, predicate: Predicate | None) -> None:
        self.predicate = predicate


class Unfolding:
    """Which predicates may be unfolded. What it learns holds until the end of the command."""

    def __init__(self, controls: Controls) -> None:
        self._controls = controls
        self.reset()

    def reset(self) -> None:
        self.countdown = self._interval = _INTERVAL  # goals until the next call of `inspect`
        self.growth_limit = self._controls.growth_limit  # under another, it must be learnt again
        self._refused: set[Predicate | None] = set()
        self._seen: set[int] = set()
        self._repeats = self._unexplained = self._largest = 0

    @staticmethod
    def suits(predicate: Predicate) -> bool:
        """Not one whose facts can be derived, nor a recursion through negation or with no terms to take apart."""
        component = predicate.component
        if predicate.builtin is CALL:
            return True
        if is_length(predicate) or component.bottom_up:
            return False
        has_tables = predicate.cyclic and not (component.growing and component.stratified)
        return 0 < len(predicate.rules) <= _MAX_RULES and not has_tables

    def allows(self, predicate: Predicate) -> bool:
        """A `call/N` repeats no work of its own, so only an error stops that."""
        return predicate not in self._refused and (None not in self._refused or predicate.builtin is CALL)

    def give_up(self, reason: GiveUp) -> None:
        self._refused.add(reason.predicate)

    def deeper(self, callee: Predicate, args: tuple[Value, ...], level: int) -> int:
        """The level of a recursive call. A recursion may go as deep as the size of its terms and numbers explains."""
        if callee.helper:
            return level
        if level == LAST_LEVEL:
            raise GiveUp(callee)
        if level != SHALLOW_LEVELS:
            return level + 1
        terms = to_terms(args)
        size, counted = _size(terms), sum([abs(term) for term in terms if type(term) is int])
        if size > self._largest:
            self._wait(_GOALS_PER_PART * (size - self._largest))
            self._largest = size
        levels = _LEVELS_PER_PART * len(callee.component.members) * (size + counted)
        return LAST_LEVEL - int(min(levels, self.growth_limit, MAX_CALL_DEPTH))  # where tabling would stop too

    def inspect(self, frame: Frame) -> None:
        """Charge for the latest goals, and take this state as a sample of them.

        Deep in a recursion, tables would save the work of any repeated goal. Elsewhere a goal is cheap, and only a
        repetition of the whole state, from duplicate answers, is worth avoiding.
        """
        goals, values, level, then = frame
        self._controls.budget.spend(done := self._interval)
        self.countdown = self._interval = _INTERVAL
        if None in self._refused:
            return
        state, parts = [goals], [values[place] for place in goals.needed]
        while level >= 0 and then is not None:
            state.append(then[0])
            parts += then[1] if then[0] is None else [then[1][place] for place in then[0].needed]
            then = then[3]
        terms = canonical(to_terms(parts))
        self._wait(min(_size(terms), self._controls.growth_limit))
        sample = hash((*state, *terms))
        self._repeats = self._repeats + 1 if sample in self._seen else max(self._repeats - 1, 0)
        self._seen.add(sample)
        calls = [literal for literal in goals.copies(values, {}) if goals.recurs_in(literal)] if level < 0 else []
        if any(type(call) is Call and has_compound(call.args) and outlook(call, ()) > Outlook.ENDS for call in calls):
            self._unexplained += done
        if self._repeats > _REPEATS or self._unexplained > self._controls.growth_limit:
            raise GiveUp(None)

    def _wait(self, goals: float) -> None:
        goals = int(min(goals, self._controls.budget.left))
        self.countdown += goals
        self._interval += goals


def _size(terms: tuple[Term, ...]) -> int:
    return sum([term.size if type(term) is Struct else 1 for term in terms])
