"""Forms and constraints as the terms that a person would write."""

from fractions import Fraction
from math import lcm

from ...kb.numbers import DIGITS
from ...kb.terms import InternalName, Struct, Term, number
from .linear import Constraint, Linear, Rational, quotient

ROUNDED = InternalName("rounded")  # around an expression, the value that evaluation gives it


def decimal(value: Rational) -> int | float | None:
    """The number that is exactly this value, if there is one."""
    if value.denominator == 1:
        return value.numerator
    if -(10**DIGITS) < value < 10**DIGITS and Fraction(repr(float(value))) == value:
        return number(float(value))
    return None


def write_value(value: Rational) -> Term:
    exact = decimal(value)
    return Struct("/", (value.numerator, value.denominator)) if exact is None else exact


def write_form(form: Linear) -> Term:
    """A form as an expression. Positive parts come first, so that it starts with a minus sign only if it must."""
    parts: list[tuple[Term | None, Rational]] = [*form.coefficients.items()]
    if form.constant or not parts:
        parts.append((None, form.constant))
    if parts[0][1] < 0:
        parts.sort(key=lambda part: part[1] < 0)
    total = _multiple(*parts[0])
    for unknown, value in parts[1:]:
        total = Struct("+" if value > 0 else "-", (total, _multiple(unknown, max(value, -value))))
    return total


def _multiple(unknown: Term | None, value: Rational) -> Term:
    if unknown is None:
        return write_value(value)
    if type(unknown) is Struct and unknown.name == ROUNDED:
        unknown = unknown.args[0]
    if abs(value) == 1:
        return unknown if value > 0 else Struct("-", (unknown,))
    if (factor := decimal(value)) is not None:
        return _scaled(factor, unknown)
    if 0 < value < 1 and (divisor := decimal(quotient(1, value))) is not None:
        return Struct("/", (unknown, divisor))
    return Struct("/", (_multiple(unknown, value.numerator), value.denominator))


def _scaled(factor: Term, unknown: Term) -> Term:
    match unknown:
        case Struct("*" | "/" as name, (left, right)):
            return Struct(name, (_scaled(factor, left), right))
    return Struct("*", (factor, unknown))


def write_constraint(constraint: Constraint) -> Term:
    """A constraint as a comparison that starts with its first unknown: `W < 16`, `L + 5 =< C`."""
    form, relation = _in_simplest_scale(constraint)
    left = Linear({unknown: value for unknown, value in form.coefficients.items() if value > 0})
    right = left.minus(form)
    if right.coefficients and right.constant < 0:
        left, right = Linear(left.coefficients, form.constant), Linear(right.coefficients)
    return Struct(relation, (write_form(left), write_form(right)))


def _in_simplest_scale(constraint: Constraint) -> Constraint:
    """The constraint divided by its first coefficient, if that leaves whole coefficients and a decimal constant.

    So `3 * X < 1` stays as it is: evaluation would round the bound of `X < 1 / 3`.
    """
    unit = constraint.unit(first := next(iter(constraint.unknowns)))
    if _is_decimal(unit.form) and all(value.denominator == 1 for value in unit.form.coefficients.values()):
        return unit
    form = constraint.form
    scale = 1 if _is_decimal(form) else lcm(*[v.denominator for v in (*form.coefficients.values(), form.constant)])
    return constraint.times(scale if form.coefficients[first] > 0 else -scale)


def _is_decimal(form: Linear) -> bool:
    return all(decimal(value) is not None for value in (*form.coefficients.values(), form.constant))
