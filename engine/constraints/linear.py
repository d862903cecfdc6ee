"""Exact linear forms and constraints. Whatever is not linear, such as `V * D`, counts as one more unknown."""

from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from ...kb.terms import Term
from ..rules import COMPARISONS

Rational: TypeAlias = int | Fraction  # most are whole, and integers are many times quicker

EQUAL, UNEQUAL = "=:=", "=\\="
MIRRORED = {"<": ">", ">": "<", "=<": ">=", ">=": "=<", EQUAL: EQUAL, UNEQUAL: UNEQUAL}


def quotient(dividend: Rational, divisor: Rational) -> Rational:
    return dividend // divisor if dividend % divisor == 0 else Fraction(dividend, divisor)


class Linear(NamedTuple):
    """A sum of multiples of unknowns, and a constant. No coefficient is zero."""

    coefficients: Mapping[Term, Rational]
    constant: Rational = 0

    def times(self, factor: Rational) -> "Linear":
        if factor == 1:
            return self
        scaled = {unknown: value * factor for unknown, value in self.coefficients.items()} if factor else {}
        return Linear(scaled, self.constant * factor)

    def plus(self, other: "Linear") -> "Linear":
        summed = dict(self.coefficients)
        for unknown, value in other.coefficients.items():
            if total := summed.get(unknown, 0) + value:
                summed[unknown] = total
            else:
                del summed[unknown]
        return Linear(summed, self.constant + other.constant)

    def minus(self, other: "Linear") -> "Linear":
        return self.plus(other.times(-1))

    def without(self, unknown: Term, zero: "Linear") -> "Linear":
        """This form plus the multiple of `zero` that cancels an unknown."""
        if unknown not in self.coefficients:
            return self
        return self.plus(zero.times(quotient(-self.coefficients[unknown], zero.coefficients[unknown])))


class Constraint(NamedTuple):
    """`form relation 0`, where the relation is one of the language's comparisons."""

    form: Linear
    relation: str

    @property
    def unknowns(self) -> Collection[Term]:
        return self.form.coefficients

    @property
    def true_at_zero(self) -> bool:
        """Whether it holds when every unknown is 0, which decides one that has none."""
        return bool(COMPARISONS[self.relation].test(self.form.constant, 0))

    @property
    def opposite(self) -> "Constraint":
        return Constraint(self.form, COMPARISONS[self.relation].opposite)

    def times(self, factor: Rational) -> "Constraint":
        return Constraint(self.form.times(factor), self.relation if factor > 0 else MIRRORED[self.relation])

    def unit(self, unknown: Term) -> "Constraint":
        """The same constraint, scaled so that the unknown's coefficient is 1."""
        return self.times(quotient(1, self.form.coefficients[unknown]))
