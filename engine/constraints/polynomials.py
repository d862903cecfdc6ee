"""Products of forms, multiplied out by sympy so that like terms meet. Only numbered symbols ever reach it."""

from functools import reduce

import sympy

from ...kb.terms import Struct, Term
from .linear import Linear, Rational, quotient


class Polynomials:
    def __init__(self) -> None:
        self._symbols: dict[Term, sympy.Symbol] = {}  # factors come out in the order that they were first met
        self._monomials: dict[Term, sympy.Expr] = {}

    def product(self, factors: list[Linear]) -> Linear:
        expression = sympy.Mul(*[self._expression(factor) for factor in factors])
        present = expression.free_symbols
        unknowns = [unknown for unknown, symbol in self._symbols.items() if symbol in present]
        terms = sympy.Poly(expression, *[self._symbols[unknown] for unknown in unknowns]).terms()
        values = {powers: quotient(int(value.p), int(value.q)) for powers, value in terms}
        constant = values.pop((0,) * len(unknowns), 0)
        return Linear({self._monomial(dict(zip(unknowns, powers))): v for powers, v in values.items()}, constant)

    def _expression(self, form: Linear) -> sympy.Expr:
        parts = [_rational(value) * self._unknown(unknown) for unknown, value in form.coefficients.items()]
        return sympy.Add(_rational(form.constant), *parts)

    def _unknown(self, unknown: Term) -> sympy.Expr:
        if unknown in self._monomials:
            return self._monomials[unknown]
        return self._symbols.setdefault(unknown, sympy.Symbol(f"x{len(self._symbols)}"))

    def _monomial(self, powers: dict[Term, int]) -> Term:
        factors = [base if power == 1 else Struct("**", (base, power)) for base, power in powers.items() if power]
        monomial = reduce(lambda left, right: Struct("*", (left, right)), factors)
        self._monomials[monomial] = sympy.Mul(*[self._symbols[base] ** power for base, power in powers.items()])
        return monomial


def _rational(value: Rational) -> sympy.Expr:
    return sympy.Rational(value.numerator, value.denominator)
