"""Numbers that steps move only one way, or never past some value. They show where an endless search is in vain."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from ....kb.clauses import TRUE, conjoin, conjuncts, negate
from ....kb.stack import recursive
from ....kb.syntax.writer import write
from ....kb.terms import Row, Struct, Term, Var, args_of, is_number, key_of, variables
from ....kb.unify import canonical, match, rename
from ...constraints import bounds, feasible, is_arithmetic
from ...core.base import Base
from ...rules.analysis.lowering import CONTROL
from ..dependence import Dependence, Way
from ..steps import is_computed

_MAX_GOALS = 200  # that are traced back to the ways of making them true


class Trend(NamedTuple):
    """The last argument of the facts that match `quantity` keeps to one side of `start`: above it, if `upward`.

    If it is `steady`, each new value is also on that side of one that was there before.
    """

    quantity: Struct
    upward: bool
    start: int | float
    steady: bool

    def __str__(self) -> str:
        if self.steady:
            return f"`{write(self.quantity)}` never {'decreases' if self.upward else 'increases'}"
        return f"`{write(self.quantity)}` never goes {'below' if self.upward else 'above'} {write(self.start)}"

    def in_order(self, earlier: Term, later: Term) -> Term:
        return Struct("=<" if self.upward else ">=", (earlier, later))


class Trends:
    def __init__(self, base: Base, dependence: Dependence) -> None:
        self._base, self._dependence = base, dependence
        self._keys = {key for effect in dependence.inventive if not dependence.rules[key := key_of(effect.atom)]}
        self._trends: dict[Row, list[Trend]] = {}

    def invariant(self, goal: Term) -> Term:
        """What holds in every state from which the goal can be reached."""
        return self._invariant(conjuncts(goal), [], iter(range(1, _MAX_GOALS)))

    @recursive
    def _invariant(self, goals: list[Term], above: list[Term], allowance: Iterator[int]) -> Term:
        parts = [limit for _, limit in self.limits(goals)]
        for goal in goals:
            if key_of(goal) in self._dependence.dynamic - set(map(key_of, above)) and next(allowance, 0):
                needs = [way.conditions for way in self._dependence.ways(goal)]
                ways = [self._invariant(conditions, [*above, goal], allowance) for conditions in needs]
                if ways and TRUE not in ways:  # it holds already, or some way to it is still open
                    parts.append(reduce(lambda left, right: Struct(";", (left, right)), ways, rename(goal)))
        return conjoin(parts)

    def limits(self, goals: Sequence[Term]) -> Iterator[tuple[Trend, Term]]:
        """Each trend that can keep a number from what these goals allow, and the goal that it has not done so yet."""
        for goal in goals:
            for trend in self._trends_of(goal):
                value = Var()
                allowed = bounds([*self._known(goals), Struct("=:=", (value, _last(goal)))], value)
                if allowed is None:
                    yield trend, "fail"
                elif trend.steady and (bound := allowed.high if trend.upward else allowed.low):
                    within = trend.in_order(_last(trend.quantity), Struct("/", bound.value.as_integer_ratio()))
                    yield trend, rename(conjoin([trend.quantity, within]))

    @recursive
    def _trends_of(self, goal: Term) -> list[Trend]:
        if key_of(goal) not in self._keys or not _is_numeric(_last(goal)):
            return []
        quantity = Struct(key_of(goal)[0], (*args_of(rename(goal))[:-1], Var()))
        if (identity := canonical((quantity,))) not in self._trends:
            self._trends[identity] = []  # while this is being worked out, nothing relies on it
            self._trends[identity] = list(self._discover(quantity))
        return self._trends[identity]

    def _discover(self, quantity: Struct) -> Iterator[Trend]:
        if values := _numbers(list(map(_last, self._base.store.facts(quantity)))):
            ways = list(self._dependence.ways(quantity))
            for upward, first in ((True, min), (False, max)):
                guesses = [Trend(quantity, upward, first(values), steady=True)]
                guesses += [Trend(quantity, upward, first(0, *values), steady=False)]
                yield from [trend for trend in guesses if all(self._keeps(way, trend) for way in ways)][:1]

    def _keeps(self, way: Way, trend: Trend) -> bool:
        """The step of the induction: if the trend has held so far, this effect keeps to it."""
        olds = [_last(goal) for goal in way.conditions if match(trend.quantity, goal) is not None]
        olds, new = list(filter(_is_numeric, olds)), _last(way.made)
        known = [*self._known(way.conditions), *[trend.in_order(trend.start, old) for old in olds]]
        breaches = [negate(trend.in_order(old, new)) for old in (olds if trend.steady else [trend.start])]
        return not feasible([*known, *breaches] if _is_numeric(new) or is_computed(new) else known)

    def _known(self, goals: Sequence[Term]) -> list[Term]:
        """The arithmetic among these goals, and the ranges that the others keep their variables within."""
        known = list(filter(is_arithmetic, goals))
        for goal in goals:
            known += [trend.in_order(trend.start, _last(goal)) for trend in self._trends_of(goal)]
            if key_of(goal) not in CONTROL and not self._dependence.is_dynamic(goal):
                known += self._ranges(goal)
        return known

    def _ranges(self, goal: Term) -> Iterator[Term]:
        """Of a static goal. One with no answers gives a contradiction."""
        rows = self._dependence.answers(goal, outputs := variables(goal))
        if rows == []:
            yield Struct("<", (0, 0))
        for variable, column in zip(outputs, zip(*rows or ())):
            if values := _numbers(column):
                yield from (Struct(">=", (variable, min(values))), Struct("=<", (variable, max(values))))


def _last(atom: Term) -> Term:
    return args_of(atom)[-1]


def _is_numeric(term: Term) -> bool:
    return type(term) is Var or is_number(term)


def _numbers(terms: Sequence[Term]) -> list[int | float]:
    """None of them, unless they are all numbers."""
    numbers = [term for term in terms if isinstance(term, int | float)]
    return numbers if len(numbers) == len(terms) else []
