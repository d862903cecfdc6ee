"""Reading an expression as a linear form, as it is written. Nothing is substituted or multiplied out; see `algebra`."""

from collections.abc import Callable, Iterable
from itertools import islice

from ...kb.stack import recursive
from ...kb.terms import Struct, Term, Var, args_of, is_ground, subterms
from ..rules import FUNCTIONS, BadValue, evaluate
from .digits import value_of
from .linear import Constraint, Linear, quotient

MAX_SYMBOLS = 300  # of a goal that sympy is given; its work grows with the square of this


@recursive
def linear_form(expression: Term) -> Linear:
    """Its form, with each non-linear part as an unknown. Raises `EvaluationError` if a part has no value."""
    if type(expression) is Var or expression == "inf":
        return Linear({expression: 1})
    if type(expression) is not Struct:
        return Linear({}, value_of(evaluate(expression)))
    if (expression.name, len(expression.args)) not in FUNCTIONS:
        raise BadValue(expression, "a number")
    match expression.name, [linear_form(arg) for arg in expression.args]:
        case "+", [left, right]:
            return left.plus(right)
        case "-", [left, right]:
            return left.minus(right)
        case "-", [only]:
            return only.times(-1)
        case "+" | "float", [only]:
            return only
        case "*", [left, right] if not (left.coefficients and right.coefficients):
            return left.times(right.constant) if left.coefficients else right.times(left.constant)
        case "/", [left, right] if right.constant and not right.coefficients:
            return left.times(quotient(1, right.constant))
    is_constant = is_ground(expression) and "inf" not in subterms(expression)
    return Linear({}, value_of(evaluate(expression))) if is_constant else Linear({expression: 1})


def is_linear(goals: Iterable[Term]) -> bool:
    """Whether some arithmetic goals only add variables and scale them."""
    sides = [side for goal in goals for side in args_of(goal) if type(side) is Struct]
    return all(type(unknown) is Var for side in sides for unknown in linear_form(side).coefficients)


def exceeds(symbols: int, *terms: Term) -> bool:
    """Whether some terms take more than so many symbols to write. It stops counting there."""
    return next(islice(subterms(*terms), symbols, None), None) is not None


def signs(goals: Iterable[Struct], read: Callable[[Term], Linear]) -> list[Constraint]:
    """That the squares, roots and the like in some goals are not negative. `read` gives the form of an expression."""
    parts = subterms(*[goal for goal in goals if not exceeds(MAX_SYMBOLS, goal)])
    return [Constraint(read(part), ">=") for part in dict.fromkeys(filter(_is_never_negative, parts))]


def _is_never_negative(term: Term) -> bool:
    match term:
        case Struct("*", (left, right)):
            return left == right
        case Struct("**" | "^", (_, int(power))):
            return power % 2 == 0
    return type(term) is Struct and term.name in ("abs", "sqrt", "exp")
