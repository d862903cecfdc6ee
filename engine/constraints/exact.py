"""Reading goals by the algebra of real numbers, which is right as long as no rounded number is worked with."""

from collections.abc import Collection, Sequence

from ...kb.stack import recursive
from ...kb.terms import Struct, Term, Var
from .digits import is_short_form
from .forms import Forms, is_small
from .linear import EQUAL, Constraint, Linear
from .system import System
from .writing import write_form


class Rounds(Exception):
    """Evaluation rounds a number in these goals, and the algebra of real numbers could contradict it."""


class ExactSystem(System):
    """Normalized goals, in which each variable that an `is` computes is replaced by its value unless it is to be kept.

    A value that evaluation may round, such as `G / 28.35`, may only be compared with a short constant. It then equals
    the constant or is far from it, so rounding cannot change the outcome. Any other use of one raises `Rounds`.
    """

    def __init__(self, goals: Sequence[Struct], keep: Collection[Var]) -> None:
        super().__init__()
        self._keep, self._forms = keep, Forms(lambda variable: _short(self._value(variable)))
        self._expressions = {goal.args[0]: goal.args[1] for goal in goals if goal.name == "is"}
        self._values: dict[Var, Linear] = {}
        for goal in goals:
            if goal.name == "is":
                self._side(goal.args[0])
        self.tests = [self._test(goal) for goal in goals if goal.name != "is"]
        self.signs = list(self._forms.signs.values())
        if self._forms.has_long_number or self._forms.has_fine_sum:
            raise Rounds

    def _test(self, comparison: Struct) -> Constraint:
        left, right = map(self._side, comparison.args)
        if (left.coefficients and right.coefficients) or not (left.coefficients or right.coefficients):
            return Constraint(_short(left).minus(_short(right)), comparison.name)
        _short(right if left.coefficients else left)
        return Constraint(left.minus(right), comparison.name)

    def _side(self, expression: Term) -> Linear:
        return self._value(expression) if type(expression) is Var else self._forms.of(expression)

    @recursive
    def _value(self, variable: Var) -> Linear:
        if variable not in self._values:
            self._values[variable] = itself = Linear({variable: 1})
            if variable in self._expressions:
                value = self._side(self._expressions[variable])
                if variable in self._keep or variable in value.coefficients or not is_small(value):
                    self.definitions.append((variable, write_form(_short(value))))
                    self.equations.append(Constraint(itself.minus(value), EQUAL))
                else:
                    self._values[variable] = value
        return self._values[variable]


def _short(form: Linear) -> Linear:
    if not is_short_form(form):
        raise Rounds
    return form
