"""Arithmetic as sympy expressions, in which values are substituted for variables and products are multiplied out.

Expressions are built from terms, never parsed from text. Only sums, products and small powers are left to sympy's own
rules. Any other function is an undefined one of the same name, as sympy would cancel `X / X`, which is an error at 0.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from itertools import islice
from typing import Any

from ...kb.stack import recursive
from ...kb.terms import Struct, Term, Var, is_ground
from .forms import linear_form
from .linear import Linear, quotient
from .sympy_import import AppliedUndef, sympy
from .writing import write_form

EXPANDED_POWERS = (1, 2, 3, 4)  # a higher power of a sum is easier to read as it is written
MAX_EXPANDED_PARTS = 32  # a larger factor is not multiplied out, so that the size of a product stays bounded


class Algebra:
    """Translates expressions to sympy and back. `values` gives what some variables stand for; others get symbols."""

    def __init__(self, values: Mapping[Term, sympy.Expr] | None = None) -> None:
        self._values: dict[Term, sympy.Expr] = {**(values or {})}
        self._unknowns: dict[sympy.Expr, Term] = {}  # how each symbol, call and product of them is written

    def define(self, variable: Var, value: Term) -> None:
        """From now on, substitute an expression for a variable."""
        self._values[variable] = _closed(self.expression(value))

    @recursive
    def expression(self, term: Term) -> sympy.Expr:
        """An expression for sympy. Raises `EvaluationError` if a part of it has no value."""
        if is_ground(term) and not (form := linear_form(term)).coefficients:
            return sympy.Rational(form.constant.numerator, form.constant.denominator)
        if type(term) is not Struct:
            if term not in self._values:
                self._values[term] = symbol = sympy.Symbol(f"x{len(self._values)}")
                self._unknowns[symbol] = term
            return self._values[term]
        args: list[Any] = [self.expression(arg) for arg in term.args]
        match term.name, args:
            case "+" | "float", _:
                return sympy.Add(*args)
            case "-", [*first, last]:
                return sympy.Add(*first, -last)
            case "*", [left, right] if left.is_Rational or right.is_Rational:
                return left * right
            case "/", [left, right] if right.is_Rational and right:
                return left / right
            case "*", [left, right] if has_at_most(MAX_EXPANDED_PARTS, left, right):
                return sympy.expand(left * right, deep=False, multinomial=left == right)
            case "**" | "^", [base, power] if power in EXPANDED_POWERS and has_at_most(MAX_EXPANDED_PARTS, base):
                return sympy.expand(base**power, deep=False)
        return sympy.Function(term.name)(*args)

    def form(self, term: Term, order: Sequence[Var]) -> Linear:
        """The linear form of an expression after substitution, with its parts in the `order` of their variables."""
        expression = _closed(self.expression(term))
        return self._form(expression, {self.expression(each): i for i, each in enumerate(dict.fromkeys(order))})

    @recursive
    def _form(self, expression: sympy.Expr, ranks: Mapping[sympy.Expr, int]) -> Linear:
        values = {part: quotient(value.p, value.q) for part, value in expression.as_coefficients_dict().items()}
        constant = values.pop(sympy.S.One, 0)
        parts = sorted(values, key=lambda part: [*[factor[:2] for factor in _factors(part, ranks)], (math.inf,)])
        return Linear({self._unknown(part, ranks): values[part] for part in parts if values[part]}, constant)

    def _unknown(self, part: sympy.Expr, ranks: Mapping[sympy.Expr, int]) -> Term:
        if part not in self._unknowns:
            if isinstance(part, AppliedUndef):
                written: list[Term] = [Struct(part.name, tuple([write_form(self._form(a, ranks)) for a in part.args]))]
            elif part.is_Add:
                written = [write_form(self._form(part, ranks))]
            else:
                powers = [(self._unknown(base, ranks), -power) for _, power, base in _factors(part, ranks)]
                written = [base if power == 1 else Struct("**", (base, power)) for base, power in powers]
            self._unknowns[part] = reduce(lambda left, right: Struct("*", (left, right)), written)
        return self._unknowns[part]


@lru_cache(maxsize=16)  # a value is read, and then defined
def _closed(expression: sympy.Expr) -> sympy.Expr:
    """The expression as a product, if that has a power of a sum: steps of interest give `B * (R + 1) ** 3`."""
    if not expression.is_Add or not has_at_most(MAX_EXPANDED_PARTS, expression):
        return expression
    if len(expression.free_symbols) < 2 or not set.intersection(*[term.free_symbols for term in expression.args]):
        return expression  # it has no amount in every term, with a rate beside it
    product = sympy.factor_terms(expression)
    if all(power.exp in EXPANDED_POWERS for power in product.atoms(sympy.Pow)):
        product = sympy.factor(product)
    powers = product.as_powers_dict()
    if not any(base.is_Add and power > 1 for base, power in powers.items()):
        return expression
    scales = {base: base.as_coeff_Add()[0] or 1 for base in powers}  # for `1 - R / 100`, and not `R - 100`
    return sympy.Mul(*[f**power for base, power in powers.items() for f in (scales[base], base / scales[base])])


def _factors(product: sympy.Expr, ranks: Mapping[sympy.Expr, int]) -> list[tuple[int, int, sympy.Expr]]:
    """The factors of a product in order, each as the rank of its first variable, its negated power and its base."""
    if product in ranks:
        return [(ranks[product], -1, product)]
    found = [
        (min([ranks.get(symbol, len(ranks)) for symbol in base.free_symbols], default=0), -int(power), base)
        for base, power in product.as_powers_dict().items()
    ]
    return sorted(found, key=lambda factor: factor[0])


def has_at_most(parts: int, *expressions: sympy.Expr) -> bool:
    """Whether each expression has no more than so many parts. It stops counting there."""
    return all(next(islice(sympy.preorder_traversal(each), parts, None), None) is None for each in expressions)
