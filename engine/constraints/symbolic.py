"""Conditions as sympy expressions, for programs that work on with them."""

from collections.abc import Callable, Sequence

from ...kb.dates import read_date
from ...kb.goals import conjuncts, negand
from ...kb.syntax.writer import Writer
from ...kb.terms import Term, args_of, key_of, variables
from ..rules import COMPARISONS
from .algebra import Algebra
from .sympy_import import AppliedUndef, sympy
from .system import is_arithmetic


def _truncated(value: sympy.Expr) -> sympy.Expr:
    return sympy.sign(value) * sympy.floor(abs(value))


def _rounded(value: sympy.Expr, places: sympy.Expr = sympy.S.Zero) -> sympy.Expr:
    return sympy.sign(value) * sympy.floor(abs(value) * 10**places + sympy.S.Half) / 10**places


_MEANINGS: dict[str, Callable[..., sympy.Expr]] = {
    **{name: getattr(sympy, name) for name in ("floor", "ceiling", "sign", "sqrt", "exp", "atan2")},
    **{name: getattr(sympy, name) for name in ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh")},
    "abs": sympy.Abs,
    "min": sympy.Min,
    "max": sympy.Max,
    "*": sympy.Mul,
    "**": sympy.Pow,
    "^": sympy.Pow,
    "mod": sympy.Mod,
    "truncate": _truncated,
    "round": _rounded,
    "integer": _rounded,
    "/": lambda a, b: a / b,
    "//": lambda a, b: _truncated(a / b),
    "div": lambda a, b: sympy.floor(a / b),
    "rem": lambda a, b: a - b * _truncated(a / b),
    "log": lambda *args: sympy.log(*reversed(args)),
    "log2": lambda a: sympy.log(a, 2),
    "log10": lambda a: sympy.log(a, 10),
}


def as_sympy(conditions: Sequence[Term]) -> list[sympy.Basic]:
    """A relation for each condition that is only about numbers. Each symbol is named as its variable is shown."""
    writer = Writer(*conditions)
    symbols: dict[Term, sympy.Expr] = {each: sympy.Symbol(writer.name(each)) for each in variables(*conditions)}
    algebra = Algebra(symbols | {"inf": sympy.oo})
    return [relation for condition in conditions if (relation := _relation(condition, algebra)) is not None]


def _relation(condition: Term, algebra: Algebra) -> sympy.Basic | None:
    if condition == "fail":
        return sympy.false
    if (denied := negand(condition)) is not None:
        parts = [_relation(part, algebra) for part in conjuncts(denied)]
        return None if None in parts else sympy.Not(sympy.And(*parts))
    if not is_arithmetic(condition) or any(map(read_date, args_of(condition))):
        return None
    name = key_of(condition)[0]
    left, right = [
        algebra.expression(side).replace(
            lambda part: isinstance(part, AppliedUndef) and part.name in _MEANINGS,
            lambda call: _MEANINGS[call.name](*call.args),
        )
        for side in args_of(condition)
    ]
    return sympy.Rel(left, right, "==" if name == "is" else COMPARISONS[name].inline)
