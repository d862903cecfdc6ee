"""The points at which an expression in one variable may change its sign, or cease to have a value.

A function that chooses, such as `min`, splits the line into pieces. One that rounds is inverted, as is a root, a
power or a logarithm. That leaves a quotient of polynomials, whose real roots sympy isolates.
Some of the points may be needless.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import pairwise
from typing import TypeAlias

from ...kb.budget import Budget
from ...kb.errors import EvaluationError
from ...kb.terms import Struct, Term, Var
from ..rules import evaluate
from .algebra import Algebra, has_at_most
from .digits import value_of
from .ranges import Unsolved
from .sympy_import import AppliedUndef, sympy

MAX_PARTS = 400  # of one expression; a tax with ten bands has about half as many
MAX_PIECES = 300  # that are looked at for one expression, at about a millisecond each
MAX_DEGREE = 12  # of a polynomial whose roots are isolated
MAX_COEFFICIENT_BITS = 1_500  # the time to isolate a root grows with these
_DIGITS = 30  # to which a root of a polynomial is found: twice what evaluation keeps

_X, _LEVEL = sympy.symbols("x level")
_HALF = sympy.S.Half
# Where a function that rounds starts and stops giving a whole number, measured from that number.
_EDGES = {"floor": (0, 1), "ceiling": (-1, 0), "truncate": (-1, 0, 1), "round": (-_HALF, _HALF)}
_EDGES["integer"] = _EDGES["round"]
_POWER, _LOG, _EXP = map(sympy.Function, ("**", "log", "exp"))

_End: TypeAlias = Fraction | float  # a float only if it is infinite


def crossings(goals: Sequence[Struct], variable: Var, may_cancel: bool) -> set[Fraction]:
    """The values of a variable at which some comparisons may change their outcome. Each `is` precedes its uses.

    Raises `Unsolved` if they are too hard; and, unless they `may_cancel`, if two sides are equal along a whole piece.
    """
    algebra, points = Algebra({variable: _X}), set[Fraction]()
    for goal in goals:
        difference = algebra.expression(goal.args[1] if goal.name == "is" else Struct("-", goal.args))
        if not has_at_most(MAX_PARTS, difference):
            raise Unsolved
        if goal.name == "is" and type(result := goal.args[0]) is Var:
            algebra.define(result, goal.args[1])
        else:
            points |= _all_crossings(difference, may_cancel)
    return points


@lru_cache(maxsize=256)  # the steps of a plan, and the trials of a repair, meet the same comparisons again and again
def _all_crossings(expression: sympy.Expr, may_cancel: bool) -> frozenset[Fraction]:
    with Budget(MAX_PIECES).until_spent() as budget:
        return frozenset(_Pieces(budget, may_cancel).crossings(expression, -math.inf, math.inf))
    raise Unsolved


class _Pieces:
    def __init__(self, budget: Budget, may_cancel: bool) -> None:
        self._budget, self._may_cancel = budget, may_cancel

    def crossings(self, expression: sympy.Expr, low: _End, high: _End) -> list[Fraction]:
        """Those that lie between two points, in ascending order."""
        self._budget.spend(1)
        calls = [part for part in sympy.postorder_traversal(expression) if isinstance(part, AppliedUndef)]
        if constant := next((call for call in calls if not call.has(_X)), None):
            if (value := _value(constant)) is None:
                return []
            return self.crossings(expression.xreplace({constant: sympy.Rational(value)}), low, high)
        if choice := next((call for call in calls if _switch(call) is not None), None):
            found = self._by_cases(expression, choice, low, high)
        elif calls:
            found = self._inverted(expression, calls[-1], low, high)
        elif expression == 0 and not self._may_cancel:
            raise Unsolved
        else:
            self._budget.spend(sum(map(_degree, parts := expression.as_numer_denom())) ** 2 // 2)
            found = (root for part in parts for root in _roots(part))
        return sorted({point for point in found if low < point < high})

    def _by_cases(self, expression: sympy.Expr, call: sympy.Expr, low: _End, high: _End) -> Iterator[Fraction]:
        """Split the line where a call changes its formula, and take each piece with the formula that it has there."""
        points = self.crossings(switch := _switch(call), low, high)
        yield from points
        for start, end in pairwise([low, *points, high]):
            if (value := _value(switch.xreplace({_X: sympy.Rational(_inside(start, end))}))) is not None:
                formula = _formula(call, (value > 0) - (value < 0))
                yield from [] if formula is None else self.crossings(expression.xreplace({call: formula}), start, end)

    def _inverted(self, expression: sympy.Expr, call: sympy.Expr, low: _End, high: _End) -> Iterator[Fraction]:
        """Solve for the value of a call, and then for its argument."""
        outer, (argument, *others) = expression.xreplace({call: _LEVEL}), [a for a in call.args if a.has(_X)]
        if others:
            raise Unsolved
        if outer.has(_X):
            yield from self._by_steps(outer, call, low, high)
            return
        levels = self.crossings(outer.xreplace({_LEVEL: _X}), -math.inf, math.inf)
        values = [_value(each) for level in [0, *levels] for each in _arguments(call, sympy.Rational(level))]
        for value in dict.fromkeys([each for each in values if each is not None]):
            yield from self.crossings(argument - sympy.Rational(value), low, high)

    def _by_steps(self, outer: sympy.Expr, call: sympy.Expr, low: _End, high: _End) -> Iterator[Fraction]:
        """For a rounded value that meets the variable again, as in `X - round(0.2 * X, 2)`; `outer` has it as a level.

        It is within a unit of its argument. Only where that leaves the sign open is each of its steps looked at.
        """
        argument, unit = call.args[0], _unit(call)
        if unit is None or (outer - outer.coeff(_LEVEL) * _LEVEL).has(_LEVEL) or not _is_straight(argument):
            raise Unsolved
        extremes = [outer.xreplace({_LEVEL: argument + error}) for error in (-unit, unit)]
        points = sorted({point for each in extremes for point in self.crossings(each, low, high)})
        yield from points
        for start, end in pairwise([low, *points, high]):
            values = [_value(each.xreplace({_X: sympy.Rational(_inside(start, end))})) or 0 for each in extremes]
            if values[0] * values[1] > 0:
                continue
            if float in (type(start), type(end)):
                raise Unsolved
            first, last = sorted(int(argument.xreplace({_X: sympy.Rational(each)}) / unit) for each in (start, end))
            for level in (unit * count for count in range(first - 1, last + 2)):
                for each in [outer.xreplace({_LEVEL: level}), *[argument - edge for edge in _arguments(call, level)]]:
                    yield from self.crossings(each, start, end)


def _unit(call: sympy.Expr) -> sympy.Expr | None:
    """The number to a multiple of which a call rounds, or None if it does no such thing."""
    places = call.args[1:]
    is_step = call.name in _EDGES and all(each.is_Integer and abs(each) < _DIGITS for each in places)
    return sympy.Integer(10) ** -sum(places) if is_step else None


def _is_straight(expression: sympy.Expr) -> bool:
    """Whether it is a multiple of the variable, plus a constant."""
    return bool(expression.as_coeff_Add()[1].as_coeff_Mul()[1] == _X)


def _switch(call: sympy.Expr) -> sympy.Expr:
    """The expression on whose sign the formula of a call depends, or None if it has no formula."""
    match call.name, call.args:
        case "min" | "max", (left, right):
            return left - right
        case ("abs" | "sign", (switch,)) | ("/", (_, switch)):
            return switch
        case "*", _:
            return sympy.S.One
        case "**" | "^", (base, power) if power.is_Integer and abs(power) <= MAX_DEGREE:
            return base if power < 0 else sympy.S.One
    return None


def _formula(call: sympy.Expr, sign: int) -> sympy.Expr | None:
    """What a call comes to where its switch has this sign, or None if it has no value there."""
    first, last = call.args[0], call.args[-1]
    match call.name:
        case "min" | "max":
            return first if (sign > 0) == (call.name == "max") else last
        case "abs" | "sign":
            return sign * (first if call.name == "abs" else sympy.S.One)
        case "*":
            return first * last
        case "/":
            return first / last if sign else None
    return first**last if sign else None


def _arguments(call: sympy.Expr, level: sympy.Expr) -> list[sympy.Expr]:
    """The arguments at which a call reaches or leaves a level, and at which it ceases to have a value."""
    match call.name, call.args:
        case name, _ if unit := _unit(call):
            return [(round(Fraction(level / unit)) + edge) * unit for edge in _EDGES[name]]
        case "sqrt", _:
            return [level**2]
        case "**" | "^", (_, power) if power.is_Rational:
            return [root := _POWER(abs(level), 1 / power), -root, sympy.S.Zero]
        case "**" | "^", (base, _) if base.is_positive:
            return [_LOG(base, level)]
        case "exp", _:
            return [_LOG(level)]
        case "log", (_,):
            return [sympy.S.Zero, _EXP(level)]
        case "log" | "log2" | "log10" as name, (*bases, _) if all(each.is_positive for each in bases):
            return [sympy.S.Zero, _POWER(bases[0] if bases else int(name.removeprefix("log")), level)]
    raise Unsolved


def _roots(polynomial: sympy.Expr) -> list[Fraction]:
    """The real roots of a polynomial, and its turning points, where rounding may close a narrow gap."""
    if _is_straight(polynomial):
        constant, rest = polynomial.as_coeff_Add()
        return [Fraction(-constant / rest.as_coeff_Mul()[0])]
    if polynomial.is_Rational:
        return []
    if _degree(polynomial) > MAX_DEGREE:
        raise Unsolved
    whole = sympy.Poly(polynomial, _X).clear_denoms(convert=True)[1]
    if int(whole.max_norm()).bit_length() > MAX_COEFFICIENT_BITS:
        raise Unsolved
    width = sympy.Rational(1, 10**_DIGITS)
    isolated = [each.sqf_part().intervals(eps=width, fast=True, sqf=True) for each in (whole, whole.diff())]
    return [Fraction(low) for intervals in isolated for low, _ in intervals]


def _degree(polynomial: sympy.Expr) -> int:
    """An upper bound on the degree, found without multiplying out."""
    if polynomial.is_Pow:
        return _degree(polynomial.base) * int(polynomial.exp)
    degrees = [_degree(part) for part in polynomial.args]
    return sum(degrees) if polynomial.is_Mul else max(degrees, default=int(polynomial == _X))


def _inside(low: _End, high: _End) -> Fraction:
    if isinstance(low, Fraction):
        return (low + high) / 2 if isinstance(high, Fraction) else low + abs(low) + 1
    return high - abs(high) - 1 if isinstance(high, Fraction) else Fraction(0)


def _value(constant: sympy.Expr) -> Fraction | None:
    """What an expression without the variable comes to, or None. The evaluator has limits on size; sympy has none."""
    try:
        return Fraction(constant if constant.is_Rational else value_of(evaluate(_term(constant))))
    except EvaluationError:
        return None


def _term(constant: sympy.Expr) -> Term:
    if constant.is_Rational:
        return Struct("/", (constant.p, constant.q))
    if not constant.args:
        raise Unsolved  # sympy's own infinity
    args = tuple(map(_term, constant.args))
    if isinstance(constant, AppliedUndef):
        return Struct(constant.name, args)
    return reduce(lambda a, b: Struct("+" if constant.is_Add else "*" if constant.is_Mul else "**", (a, b)), args)
