"""Monotonicity invariants: numbers that steps move only one way, or never past zero. They prune an endless search."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from ....kb.goals import TRUE, Atom, Goal, conjoin, disjoin, negate
from ....kb.stack import recursive
from ....kb.syntax.writer import write
from ....kb.terms import Key, Row, Struct, Term, Var, args_of, is_number, key_of, variables
from ....kb.unify import canonical, match, rename
from ...constraints import bounds, feasible, is_arithmetic
from ...core.snapshot import Snapshot
from ..relevance import Achiever, Relevance
from ..steps import is_computed

_MAX_GOALS = 200  # that are traced back to the ways of making them true; the invariant is asked of every state
_ORDERS = (("=<", 2), (">=", 2))
_MARGIN = Fraction(1, 10**13)  # a number that is past a bound by less than this part of it may be rounded back to it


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
    def __init__(self, base: Snapshot, relevance: Relevance) -> None:
        self._base, self._relevance = base, relevance
        self._keys = {key for effect in relevance.inventive if not relevance.rules[key := key_of(effect.atom)]}
        self._trends: dict[Row, list[Trend]] = {}

    def invariant(self, goal: Goal) -> Term:
        """What holds in every state from which the goal can be reached."""
        return self._invariant(goal.conjuncts, set(), iter(range(1, _MAX_GOALS)))

    @recursive
    def _invariant(self, goals: Sequence[Goal], above: set[Key], allowance: Iterator[int]) -> Term:
        parts = [limit for _, limit in self.limits(goals)]
        for atom in _atoms(goals):
            if atom.key in self._relevance.dynamic - above and next(allowance, 0):
                needs = [way.conditions for way in self._relevance.achievers(atom)]
                ways = [self._invariant(conditions, {*above, atom.key}, allowance) for conditions in needs]
                if ways and TRUE not in ways and (stored := self._stored(atom)) is not None:
                    parts.append(disjoin([*stored, *ways]))  # it holds already, or some way to it is still open
        return conjoin(parts)

    def _stored(self, atom: Atom) -> list[Term] | None:
        """The goal that an atom is stored, or no goal if it never is. None if asking would also run its rules."""
        if not self._relevance.rules[atom.key]:
            return None if atom.key in self._relevance.opaque else [rename(atom.term)]
        return None if atom.key in self._relevance.fluents or atom.key in self._base.store.relations else []

    def limits(self, goals: Sequence[Goal]) -> Iterator[tuple[Trend, Term]]:
        """Each trend that can keep a number from what these goals allow, and the goal that it has not done so yet."""
        for atom in _atoms(goals):
            for trend in self._trends_of(atom):
                value = Var()
                known = [*self._known(goals), Struct("=:=", (value, atom.args[-1]))]
                allowed = bounds(known, value, inexact=variables(*known))
                if allowed is None:
                    yield trend, "fail"
                elif trend.steady and (bound := allowed.high if trend.upward else allowed.low):
                    limit = bound.value + abs(bound.value) * (_MARGIN if trend.upward else -_MARGIN)
                    within = trend.in_order(_last(trend.quantity), Struct("/", limit.as_integer_ratio()))
                    yield trend, rename(conjoin([trend.quantity, within]))

    @recursive
    def _trends_of(self, atom: Atom) -> list[Trend]:
        if atom.key not in self._keys or not atom.args or not _is_numeric(atom.args[-1]):
            return []
        quantity = Struct(atom.key[0], (*args_of(rename(atom.term))[:-1], Var()))
        if (identity := canonical((quantity,))) not in self._trends:
            self._trends[identity] = []  # while this is being worked out, nothing relies on it
            self._trends[identity] = list(self._discover(quantity))
        return self._trends[identity]

    def _discover(self, quantity: Struct) -> Iterator[Trend]:
        if values := _numbers(list(map(_last, self._base.store.facts(quantity)))):
            ways = list(self._relevance.achievers(Atom(quantity)))
            for upward, first in ((True, min), (False, max)):
                guesses = [Trend(quantity, upward, first(values), steady=True)]
                guesses += [Trend(quantity, upward, first(0, *values), steady=False)]
                guesses = [trend for trend in guesses if _is_rounded(trend.start)]
                yield from [trend for trend in guesses if all(self._keeps(way, trend) for way in ways)][:1]

    def _keeps(self, way: Achiever, trend: Trend) -> bool:
        """Whether an effect keeps to a trend that has held so far: the step of the induction."""
        olds = [atom.args[-1] for atom in _atoms(way.conditions) if match(trend.quantity, atom.term) is not None]
        olds, new = list(filter(_is_numeric, olds)), _last(way.made)
        known = [*self._known(way.conditions), *[trend.in_order(trend.start, old) for old in olds]]
        if _is_numeric(new) or is_computed(new):
            known += [negate(trend.in_order(old, new)) for old in (olds if trend.steady else [trend.start])]
        return not feasible(known, inexact=variables(*known))

    def _known(self, goals: Sequence[Goal]) -> list[Term]:
        """The arithmetic among these goals, and the ranges that the others keep their variables within."""
        known = [goal.term for goal in goals if is_arithmetic(goal.term)]
        for atom in _atoms(goals):
            known += [trend.in_order(trend.start, atom.args[-1]) for trend in self._trends_of(atom)]
            if not atom.is_primitive and not self._relevance.is_dynamic(atom):
                known += self._ranges(atom, goals)
        return known

    def _ranges(self, static: Atom, goals: Sequence[Goal]) -> Iterator[Term]:
        """The bounds that a static goal's answers put on its variables, and on what the goals compare those with.

        A goal with no answers gives a contradiction.
        """
        rows = self._relevance.answers(static, static.variables)
        if rows == []:
            yield Struct("<", (0, 0))
        orders = [atom.args[:: 1 if atom.key[0] == "=<" else -1] for atom in _atoms(goals) if atom.key in _ORDERS]
        for variable, column in zip(static.variables, zip(*rows or ())):
            if values := _numbers(column):
                for lesser, greater in [(variable, variable), *orders]:
                    yield from [Struct(">=", (greater, min(values)))] if lesser is variable else ()
                    yield from [Struct("=<", (lesser, max(values)))] if greater is variable else ()


def _atoms(goals: Sequence[Goal]) -> list[Atom]:
    return [goal for goal in goals if type(goal) is Atom]


def _last(atom: Term) -> Term:
    return args_of(atom)[-1]


def _is_rounded(value: int | float) -> bool:
    """Whether rounding to 15 digits leaves a number as it is."""
    return abs(value) < 10**15 and float(f"{value:.15g}") == value


def _is_numeric(term: Term) -> bool:
    return type(term) is Var or is_number(term)


def _numbers(terms: Sequence[Term]) -> list[int | float]:
    """The terms if they are all numbers, and else an empty list."""
    numbers = [term for term in terms if isinstance(term, int | float)]
    return numbers if len(numbers) == len(terms) else []
