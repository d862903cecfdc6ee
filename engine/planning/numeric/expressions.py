"""The arithmetic of a ground task, as functions of a state that give just what the rule engine would.

Where the decimal places of every value are bounded, an expression is generated Python. Its floats are then so near the
true decimals that rounding to those places is exact. Any other expression is handed to the rule engine's arithmetic.
"""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cache, partial
from math import inf, nan
from typing import Any, NamedTuple, TypeAlias

from ....kb.errors import EvaluationError
from ....kb.numbers import exact
from ....kb.stack import recursive
from ....kb.terms import Struct, Term, args_of, is_number, key_of, number, subterms
from ...core.snapshot import Snapshot
from ...rules import NumberTooLarge, compare, evaluate
from ..relevance import Ungroundable
from ..steps import exact_cost
from .symbolic import ASK, STORED, VALUE

State: TypeAlias = tuple[Any, ...]  # a bitset of the facts, and then the value of each variable
Function: TypeAlias = Callable[[State], float]
Linear: TypeAlias = dict[int, int | Fraction]  # the coefficient of each variable, and under 0 the constant

LARGEST = 1e100  # of the values that are searched, so that estimates made from them stay within floats
_MAX_PLACES = 8  # a variable that gains more is taken to go on gaining them, as under compound interest
_SAFE_UNITS = 1e14  # of its last decimal place that a float may count, for its errors to stay well under half of one
_HEADROOM = 1_000  # generated code must be exact up to this many times the task's largest number, or 1,000
_MAX_SOURCE_DEPTH = 50  # Python's parser refuses much deeper brackets
_ENGINE_WORK = 50  # microseconds, roughly, for the rule engine's arithmetic on each value that it reads
_TINY = 1e-300
_HAIR = 1e-12  # the part of a value that a long run of roundings to 15 digits may add up to


class _Code(NamedTuple):
    """An expression as Python, its decimal places, and a bound: `size * L ** degree`, if no variable passes L."""

    source: str
    places: float
    size: float = 1
    degree: int = 0


_UNKNOWN = _Code("", inf)


class Arithmetic:
    """`numbers` gives each changing quantity its place in a state. The others keep their values from the `start`."""

    def __init__(
        self, base: Snapshot, start: Mapping[Term, int | float], numbers: Mapping[Term, int], sets: Sequence[Struct]
    ) -> None:
        self._base, self._start, self.numbers = base, start, numbers
        self._places = {quantity: _places(start.get(quantity, 0)) for quantity in numbers}
        self._code, self._compiled = cache(self._generate), cache(_compile)
        self.linear, self.variables, self.is_exact = cache(self._linear), cache(self._variables), cache(self._is_exact)
        while gaining := [each.args for each in sets if self._code(each.args[1]).places > self._places[each.args[0]]]:
            for quantity, value in gaining:
                places = max(self._code(value).places, self._places[quantity])
                self._places[quantity] = places if places <= _MAX_PLACES else inf
            self._code.cache_clear()
        written = [term for term in subterms(*sets) if isinstance(term, int | float)]
        largest = max(map(abs, [_HEADROOM, *written, *[start.get(quantity, 0) for quantity in numbers]]))
        if largest > LARGEST:
            raise Ungroundable
        self._least_limit = _HEADROOM * largest
        self.limit = LARGEST  # the functions that have been made are exact while no value passes it
        self.asks_engine = False  # whether any of them needs the rule engine, and so may meet an error
        self._is_pddl = bool(base.store.statements("pddl"))  # whose numbers are meant to be exact fractions
        self.doubted: int | None = None  # a variable whose rounding may have decided a test, which then failed
        self.work = 0  # that has been done on the task, for a search to charge to its budget

    def _is_exact(self, term: Term) -> bool:
        """Whether an expression is worked out with no rounding at all."""
        return _limit(self._code(term)) >= self._least_limit

    def function(self, term: Term) -> Function:
        """The value that an expression is stored as. It may raise what evaluation raises."""
        if not self.is_exact(term):
            self.asks_engine = True
            return lambda state: evaluate(self.filled(term, state))
        source, places, *_ = self._kept(term)
        return self._compiled(f"round({source}, {places})" if places else source)

    def slack(self, test: Term) -> Function:
        """By how much a test holds: under 0 if it fails, and not a number if it has no meaning."""
        if key_of(test)[0] == ASK or not self.is_exact(difference := Struct("-", args_of(test))):
            self.asks_engine = True
            return partial(self._asked_slack, test)
        (source, places, *_), strict = self._kept(difference), key_of(test)[0] == ">"
        margin = (-0.5 if strict else 0.5) * 10**-places if places else -strict
        return self._compiled(f"{source} + {margin}" if margin else source)

    def _asked_slack(self, test: Term, state: State) -> float:
        left, right = args_of(test)
        try:
            if key_of(test)[0] == ASK:
                return 0 if self._base.holds(self.filled(left, state)) == bool(right) else -1
            left, right = self.filled(left, state), self.filled(right, state)
            size = min(abs(evaluate(Struct("*", (Struct("-", (left, right)), 1)))), LARGEST)
            holds = compare(key_of(test)[0], left, right)
            if self._is_pddl and holds == (key_of(test)[0] == ">") and size < _HAIR * max(abs(evaluate(left)), 1):
                for variable in [each for each in self.variables(test) if _places(state[each]) > _MAX_PLACES]:
                    self.doubted, holds = variable, False  # with no rounding, the sides might have been equal
            return size if holds else -size - _TINY
        except (EvaluationError, NumberTooLarge):
            return nan

    @recursive
    def filled(self, term: Term, state: State) -> Term:
        """A term with each symbol replaced by its number."""
        if type(term) is not Struct:
            return term
        if term.name == VALUE:
            self.work += _ENGINE_WORK
            value = state[self.numbers[term.args[0]]] if term.args[0] in self.numbers else self._constant(term)
            return number(value) if type(value) is float else value
        args = tuple([self.filled(arg, state) for arg in term.args])
        return evaluate(args[0]) if term.name == STORED else Struct(term.name, args)

    def _constant(self, term: Struct) -> int | float:
        return self._start.get(term.args[0], 0)  # what has no value is never read

    def _variables(self, term: Term) -> tuple[int, ...]:
        return tuple(sorted({self.numbers[each] for each in quantities_in(term) if each in self.numbers}))

    def _kept(self, term: Term) -> _Code:
        self.limit = min(self.limit, _limit(code := self._code(term)))
        return code

    def _generate(self, term: Term) -> _Code:
        if isinstance(term, int | float):
            return _Code(f"({term})", _places(term), abs(term)) if abs(term) < LARGEST else _UNKNOWN
        if type(term) is not Struct or term.depth > _MAX_SOURCE_DEPTH:
            return _UNKNOWN
        if term.name == VALUE:
            if (quantity := term.args[0]) not in self.numbers:
                return self._code(self._constant(term))
            return _Code(f"v[{self.numbers[quantity]}]", self._places[quantity], 1, 1)
        name, a, b = term.name, self._code(term.args[0]), self._code(term.args[-1])
        match name, len(term.args):
            case _, 1 if name in (STORED, "+", "-", "abs"):
                return a._replace(source=f"{name if name in ('-', 'abs') else ''}({a.source})")
            case "+" | "-" | "min" | "max", 2:
                source = f"({a.source} {name} {b.source})" if name in "+-" else f"{name}({a.source}, {b.source})"
                return _Code(source, max(a.places, b.places), a.size + b.size, max(a.degree, b.degree))
            case "*", 2:
                return _Code(f"({a.source} * {b.source})", a.places + b.places, a.size * b.size, a.degree + b.degree)
            case "/", 2 if b.places < inf and list(divisor := self.linear(term.args[1]) or {}) == [0] and divisor[0]:
                inverse = 1 / Fraction(divisor[0])
                places = next((each for each in range(1, _MAX_PLACES) if inverse * 10**each % 1 == 0), inf)
                return _Code(f"({a.source} * {float(inverse)})", a.places + places, a.size * abs(inverse), a.degree)
        return _UNKNOWN

    @recursive
    def _linear(self, term: Term) -> Linear | None:
        """An expression as a sum of multiples of variables, as it would be with no rounding. None if it is not one."""
        if isinstance(term, int | float):
            return {0: exact_cost(term)} if abs(term) < LARGEST else None
        if type(term) is not Struct:
            return None
        if term.name == VALUE:
            return (
                {self.numbers[term.args[0]]: 1} if term.args[0] in self.numbers else self.linear(self._constant(term))
            )
        match term.name, *map(self.linear, term.args):
            case name, dict(a) if name in (STORED, "+", "-"):
                return scaled(a, -1) if name == "-" else a
            case "+" | "-" as name, dict(a), dict(b):
                return added(a, b if name == "+" else scaled(b, -1))
            case "*", dict(a), dict(b) if a.keys() <= {0} or b.keys() <= {0}:
                return scaled(b, a.get(0, 0)) if a.keys() <= {0} else scaled(a, b.get(0, 0))
            case "/", dict(a), dict(b) if list(b) == [0] and b[0]:
                return scaled(a, 1 / Fraction(b[0]))
        return None


def added(a: Linear, b: Linear) -> Linear:
    return {place: total for place in a | b if (total := a.get(place, 0) + b.get(place, 0))}


def scaled(a: Linear, factor: int | Fraction) -> Linear:
    return {place: coefficient * factor for place, coefficient in a.items()} if factor else {}


def quantities_in(term: Term) -> list[Term]:
    return [part.args[0] for part in subterms(term) if type(part) is Struct and part.name == VALUE]


def is_numeric(term: Term) -> bool:
    """Whether a ground term is a number, or the symbol for one."""
    return is_number(term) or (type(term) is Struct and term.name in (VALUE, STORED))


def _places(value: int | float) -> float:
    return 0 if isinstance(value, int) else max(0, -int(exact(value).as_tuple().exponent))  # type: ignore[union-attr]


def _limit(code: _Code) -> float:
    """The largest that its variables may be for some code to be exact. Integers are, at any size."""
    if code.places > _MAX_PLACES:
        return 0
    room = (_SAFE_UNITS / 10**code.places if code.places else LARGEST**2) / max(code.size, 1)
    return float(room ** (1 / code.degree)) if code.degree else inf if room >= 1 else 0


def _compile(source: str) -> Function:
    """The source holds only numbers, operators and places in the state: nothing that a user wrote."""
    function: Function = eval(f"lambda v: {source}")
    return function
