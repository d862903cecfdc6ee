"""Where rounding bears on a comparison of formulas: that which evaluation does, and that of `floor` and its kin."""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from ....kb.errors import EvaluationError
from ....kb.numbers import AMOUNT_PLACES, DIGITS
from ....kb.stack import recursive
from ....kb.terms import Struct, Term, Var, is_ground, subterms, variables
from ...constraints import Bound, bounds, write_value
from ...rules import evaluate, exact
from .tweaks import Point

STEP_FUNCTIONS = ("floor", "ceiling", "truncate", "round", "integer", "sign", "//", "div", "mod", "rem")
_ERROR = Fraction(1, 10 ** (DIGITS - 1))  # the share of a value by which two roundings can change it
_SAFE_POWERS = range(2 * DIGITS, -1, -1)  # of ten; a margin that outlasts the first does not shrink as numbers grow
_FAR = 1_000_003  # a factor that takes a number off any one step of a step function


@recursive
def rounds(formula: Term) -> bool:
    """Whether its value may have more digits than are kept, because of a quotient, a root, or a long decimal."""
    if type(formula) is float:
        return round(formula, AMOUNT_PLACES) != formula
    if type(formula) is not Struct or formula.name in STEP_FUNCTIONS:
        return False
    return formula.name not in ("+", "-", "*") or any([rounds(arg) for arg in formula.args])


def constant_margin(left: Term, right: Term, point: Point) -> Fraction | None:
    """How far apart two formulas are, if their unknowns cancel out. It is 0 if only rounding can tell them apart."""
    difference = Struct("-", (left, right))
    margin = _value(difference, point)
    for factor in (1, _FAR):
        probe: Point = {v: value * factor + i for i, (v, value) in enumerate(point.items(), 1)}
        with suppress(EvaluationError):
            if abs(_value(difference, probe) - margin) > _ERROR * _size(difference, probe):
                return None
    return abs(margin) if abs(margin) > _ERROR * _size(difference, point) else Fraction(0)


def safe_size(left: Term, right: Term, margin: Fraction) -> float:
    """A power of ten below which the unknowns keep rounding errors under a margin. It may be 0 or infinite."""
    both = Struct("-", (left, right))
    for power in _SAFE_POWERS:
        with suppress(EvaluationError):
            if _ERROR * _size(both, dict.fromkeys(variables(both), 10**power)) < margin:
                return math.inf if power == _SAFE_POWERS[0] else int(10**power)
    return 0


def _value(formula: Term, point: Point) -> Fraction:
    return Fraction(exact(evaluate(Struct("*", (formula, 1)), point)))  # a product is rounded, and never refused


@recursive
def _size(formula: Term, point: Point) -> Fraction:
    """What a formula would come to if nothing in it cancelled. Its rounding error is in proportion to that."""
    match formula:
        case Struct("+" | "-", args):
            return sum([_size(arg, point) for arg in args], Fraction(0))
        case Struct("*", (left, right)):
            return _size(left, point) * _size(right, point)
        case Struct("/", (left, right)):
            return _size(left, point) * abs(_value(Struct("/", (1, right)), point))
    return abs(_value(formula, point))


def without_step(name: str, left: Term, right: Term) -> list[Struct] | None:
    """Bounds on `E` that say the same as a linear comparison of `floor(E)`, or one of its kin, with a constant.

    The result is None for any other comparison, and for `=\\=`.
    """
    call = next((each for each in subterms(left, right) if _is_step(each)), None)
    if type(call) is not Struct or (quotient := _as_quotient(call)) is None or name == "=\\=":
        return None
    kind, argument, unit = quotient
    count = Var()
    test = _replaced(Struct(name, (left, right)), call, count if unit == 1 else Struct("*", (write_value(unit), count)))
    if variables(test) != [count] or not _is_linear(test) or (span := bounds([test], count)) is None:
        return None
    ends = [_end(kind, bound, side) for bound, side in ((span.low, 1), (span.high, -1)) if bound]
    return [Struct(relation, (argument, write_value(value * unit))) for relation, value in ends]


def _is_step(term: Term) -> bool:
    return type(term) is Struct and term.name in STEP_FUNCTIONS and not term.ground


def _is_linear(test: Term) -> bool:
    return all(map(_keeps_linear, list(subterms(test))[1:]))


def _keeps_linear(part: Term) -> bool:
    match part:
        case Struct("*", (left, right)):
            return is_ground(left) or is_ground(right)
        case Struct("/", (_, divisor)):
            return is_ground(divisor)
        case Struct(name, _):
            return name in ("+", "-") or is_ground(part)
    return True


def _as_quotient(call: Struct) -> tuple[str, Term, Fraction] | None:
    """How a call rounds, what it rounds, and the unit to a multiple of which it does so."""
    match call:
        case Struct("//" | "div" as name, (_, _) as args):
            return "truncate" if name == "//" else "floor", Struct("/", args), Fraction(1)
        case Struct("round", (argument, int(places))):
            return "round", argument, Fraction(10) ** -places
        case Struct(name, (argument,)) if name != "sign":
            return name, argument, Fraction(1)
    return None


def _end(kind: str, bound: Bound, side: int) -> tuple[str, Fraction]:
    """The comparison under which a value rounds to within a lower (`side` is 1) or an upper bound."""
    value = bound.value * side  # an upper bound is a lower one on the negated value
    least = math.floor(value) + 1 if bound.strict else math.ceil(value)
    if kind in ("round", "integer"):
        edge, is_strict = least - Fraction(1, 2), least <= 0
    else:
        is_strict = least <= 0 if kind == "truncate" else (kind == "ceiling") == (side > 0)
        edge = Fraction(least - is_strict)
    return {1: (">=", ">"), -1: ("=<", "<")}[side][is_strict], edge * side


@recursive
def _replaced(term: Term, old: Term, new: Term) -> Term:
    if term == old or type(term) is not Struct:
        return new if term == old else term
    return Struct(term.name, tuple([_replaced(arg, old, new) for arg in term.args]))


def operands(*formulas: Term) -> Iterator[Term]:
    """The parts of some formulas that are worked with further. One that a step function takes whole is left out."""
    for part in subterms(*formulas):
        if type(part) is Struct and part.name not in STEP_FUNCTIONS:
            yield from part.args
