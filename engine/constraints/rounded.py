"""Reading goals in which evaluation rounds, so that no expression may be rearranged or put inside another."""

from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction

from ...kb.terms import Struct, Term, Var, variables
from .digits import has_long_number, value_of
from .forms import linear_form, signs
from .linear import EQUAL, UNEQUAL, Constraint, Linear
from .system import System
from .writing import ROUNDED

# Two numbers that round to the same 15 digits differ by less than this share of either.
ROUNDING_ERROR = Fraction(2, 10**14)


def read_rounded(goals: Sequence[Struct], keep: Collection[Var]) -> System:
    """A system for normalized goals, in which each expression, as it is written, is an unknown of its own.

    A variable gives way to its expression only if it is never more than one whole side of a comparison.
    """
    expressions = {goal.args[0]: goal.args[1] for goal in goals if goal.name == "is"}
    operands = [side for goal in goals for side in goal.args if type(side) is Struct]
    staying = {*keep, *variables(*operands, *expressions.values())}
    system = System()
    for goal in goals:
        resolved = [expressions.get(side, side) for side in goal.args]
        left, right = [side if side in staying else value for side, value in zip(goal.args, resolved)]
        if goal.name != "is":
            system.tests.append(Constraint(_unknown(left).minus(_unknown(right)), goal.name))
            for first, second in dict.fromkeys([goal.args, tuple(resolved)]):
                system.consequences += _unrounded(goal.name, first, second)
        elif type(result := goal.args[0]) is Var and result in staying:
            system.definitions.append((result, goal.args[1]))
            system.equations.append(Constraint(_unknown(result).minus(_unknown(goal.args[1])), EQUAL))
    system.consequences += signs(goals, linear_form)
    return system


def _unknown(side: Term) -> Linear:
    """The rounded value of an expression. It is another unknown than the exact value, which `linear_form` gives."""
    if isinstance(side, int | float):
        return Linear({}, value_of(side))
    return Linear({side if type(side) is Var else Struct(ROUNDED, (side,)): 1})


def _unrounded(name: str, left: Term, right: Term) -> Iterator[Constraint]:
    """What a comparison shows of the exact values of its sides.

    Rounding can make two values equal, but never reverses their order. So a strict comparison holds of the exact
    values, and any other puts them within the rounding error, which is known only if one of them is a constant.
    """
    first, second = linear_form(left), linear_form(right)
    difference = first.minus(second)
    if name in ("<", ">", UNEQUAL) and not has_long_number(left, right):
        yield Constraint(difference, name)
    elif name != UNEQUAL and not (first.coefficients and second.coefficients):
        error = Linear({}, ROUNDING_ERROR * max(first.constant, -first.constant, second.constant, -second.constant))
        if "<" not in name:
            yield Constraint(difference.plus(error), ">=")
        if ">" not in name:
            yield Constraint(difference.minus(error), "=<")
