"""Where rounding bears on a comparison of formulas: that which evaluation does, and that of `floor` and its kin."""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from ....kb.errors import EvaluationError
from ....kb.numbers import AMOUNT_PLACES, DIGITS
from ....kb.stack import recursive
from ....kb.terms import Struct, Term, Var, subterms, variables
from ...constraints import ranges
from ...rules import evaluate, exact
from .tweaks import Point

STEP_FUNCTIONS = ("floor", "ceiling", "truncate", "round", "integer", "sign", "//", "div", "mod", "rem")
_ERROR = Fraction(1, 10 ** (DIGITS - 1))  # the share of a value by which two roundings can change it
_SAFE_POWERS = range(2 * DIGITS, -1, -1)  # of ten; a margin that outlasts the first does not shrink as numbers grow
_FAR = 1_000_003  # a factor that takes a number off any one step of a step function
_ROUNDED = Var()  # what a step function is applied to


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
    """Bounds on `E` that say the same as a comparison in which only `floor(E)`, or one of its kin, is unknown.

    The result is None for any other comparison, and for one that holds in several ranges.
    """
    match call := next((each for each in subterms(left, right) if _is_step(each)), None):
        case Struct("//" | "div" as kind, (_, _) as args):
            argument, opened = Struct("/", args), Struct("truncate" if kind == "//" else "floor", (_ROUNDED,))
        case Struct(kind, (argument, *places)) if kind not in ("mod", "rem"):
            opened = Struct(kind, (_ROUNDED, *places))
        case _:
            return None
    test = Struct(name, (_replaced(left, call, opened), _replaced(right, call, opened)))
    spans = ranges(test, _ROUNDED) if variables(test) == [_ROUNDED] else None
    return spans[0].comparisons(argument) if spans and len(spans) == 1 else None


def _is_step(term: Term) -> bool:
    return type(term) is Struct and term.name in STEP_FUNCTIONS and not term.ground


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
