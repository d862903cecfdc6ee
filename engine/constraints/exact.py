"""Reading goals by the algebra of real numbers, which is right as long as no rounded number is worked with."""

from collections.abc import Collection, Sequence
from functools import reduce

from ...kb.stack import recursive
from ...kb.terms import Struct, Term, Var, args_of, key_of, subterms, variables
from .digits import has_fine_sum, has_long_number, is_short_form
from .forms import MAX_SYMBOLS, exceeds, is_linear, linear_form, signs
from .linear import EQUAL, Constraint, Linear
from .system import System
from .writing import write_form

MAX_INLINED_SYMBOLS = 24  # a larger value is not put in its variable's place, so that a chain stays linear in size


class Rounds(Exception):
    """These goals must stay as written: evaluation rounds a number in them, or they are too large to work on."""


class ExactSystem(System):
    """Normalized goals, in which each variable that an `is` computes is replaced by its value unless it is to be kept.

    A value that evaluation may round, such as `G / 28.35`, may only be compared with a short constant. It then equals
    the constant or is far from it, so rounding cannot change the outcome. Any other use of one raises `Rounds`.

    Linear goals that are only to be decided, and not shown, are left to exact elimination, which needs no sympy.
    """

    def __init__(self, goals: Sequence[Struct], keep: Collection[Var], is_shown: bool = True) -> None:
        super().__init__()
        if has_long_number(*goals) or has_fine_sum(*goals):
            raise Rounds
        self._expressions = {goal.args[0]: goal.args[1] for goal in goals if goal.name == "is"}
        self._keep, self._algebra = keep, None
        if (self._expressions and is_shown) or not is_linear(goals):
            if any(exceeds(MAX_SYMBOLS, goal) for goal in goals):
                raise Rounds
            from .algebra import Algebra

            self._algebra = Algebra()
        self.values: dict[Var, Linear] = {}  # what stands in each variable's place
        for variable in self._expressions:
            self._side(variable)
        self.tests = [self._test(goal) for goal in goals if goal.name != "is"]
        self.signs = signs(goals, self._side)

    def _test(self, comparison: Struct) -> Constraint:
        left, right = map(self._side, comparison.args)
        if (left.coefficients and right.coefficients) or not (left.coefficients or right.coefficients):
            return Constraint(_short(left).minus(_short(right)), comparison.name)
        _short(right if left.coefficients else left)
        return Constraint(left.minus(right), comparison.name)

    def _side(self, expression: Term) -> Linear:
        if type(expression) is Var:
            return self._value(expression)
        values = {each: _short(self._value(each)) for each in variables(expression)}
        if self._algebra:
            operands = [unknown for value in values.values() for unknown in value.coefficients]
            return self._algebra.form(expression, variables(*operands))
        form = linear_form(expression)
        parts = [values[each].times(form.coefficients[each]) for each in variables(*form.coefficients)]
        return reduce(Linear.plus, parts, Linear({}, form.constant)) if self._expressions else form

    @recursive
    def _value(self, variable: Var) -> Linear:
        if variable not in self.values:
            self.values[variable] = itself = Linear({variable: 1})
            if variable in self._expressions:
                value = self._side(self._expressions[variable])
                is_large = exceeds(MAX_INLINED_SYMBOLS, *value.coefficients)
                if variable in self._keep or is_large or variable in variables(*value.coefficients):
                    if variable in self._keep and _has_high_power(value) and self._reads_computed(variable):
                        raise Rounds  # the steps round their products, so one formula would give other last digits
                    self.definitions.append((variable, write_form(_short(value))))
                    self.equations.append(Constraint(itself.minus(value), EQUAL))
                else:
                    self.values[variable] = value
                    if self._algebra:
                        self._algebra.define(variable, self._expressions[variable])
        return self.values[variable]

    def _reads_computed(self, variable: Var) -> bool:
        return any(each in self._expressions for each in variables(self._expressions[variable]))


def _has_high_power(form: Linear) -> bool:
    return any(key_of(part) == ("**", 2) and args_of(part)[1] != 2 for part in subterms(*form.coefficients))


def _short(form: Linear) -> Linear:
    if not is_short_form(form):
        raise Rounds
    return form
