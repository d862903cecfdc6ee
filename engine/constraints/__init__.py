"""Reasoning about arithmetic goals (comparisons, negated ones, and `is`) whose variables have no values.

Variables range over the real numbers. Linear goals are decided exactly; a non-linear part is kept as an unknown of its
own, so goals that are called contradictory always are. Arithmetic on what is no number counts as a contradiction.

`reading` turns goals into `linear` constraints, with `polynomials` for products, and `writing` turns them back.
`elimination` decides and projects them, and leaves what it cannot do cheaply to `simplex`.
"""

from collections.abc import Collection, Iterable
from fractions import Fraction
from typing import NamedTuple

from ...kb.errors import EvaluationError
from ...kb.terms import Struct, Term, Var, variables
from .elimination import eliminate, irredundant, solvable
from .linear import EQUAL, UNEQUAL, Constraint
from .reading import System, is_arithmetic
from .writing import write_constraint, write_form

__all__ = ["Bound", "Range", "bounds", "feasible", "is_arithmetic", "project", "simplify"]


class Bound(NamedTuple):
    value: Fraction
    strict: bool


class Range(NamedTuple):
    """The values of one variable. A missing bound is infinite."""

    low: Bound | None
    high: Bound | None
    excluded: list[Fraction]


def feasible(goals: Iterable[Term]) -> bool:
    """False if the goals contradict one another."""
    return _read(goals, ()) is not None


def simplify(goals: Iterable[Term], keep: Collection[Var] = ()) -> list[Term] | None:
    """Equivalent goals with bounds merged and nothing redundant, or None if they are contradictory.

    A variable that an `is` computes gives way to its value, unless it is in `keep`.
    """
    if (system := _read(goals, keep)) is None:
        return None
    tests = [write_constraint(test) for test in irredundant(system.tests, system.background)]
    definitions: list[Term] = []
    used = {*keep, *variables(*tests), *variables(*(write_form(v) for r, v in system.definitions if r in keep))}
    for result, value in reversed(system.definitions):
        if result in used:
            definitions.append(Struct("is", (result, write_form(value))))
            used.update(variables(definitions[-1]))
    return definitions[::-1] + tests


def project(goals: Iterable[Term], onto: Collection[Var]) -> list[Term] | None:
    """The comparisons on some variables under which the others can be chosen, or None if there are no such values.

    This is exact for linear goals. A non-linear part with one of the other variables is taken to have any value.
    """
    constraints = _projection(goals, onto)
    return None if constraints is None else [write_constraint(constraint) for constraint in constraints]


def bounds(goals: Iterable[Term], variable: Var) -> Range | None:
    """The range that the linear goals leave to one variable, or None if it is empty."""
    if (constraints := _projection(goals, {variable})) is None:
        return None
    low, high, excluded = None, None, []
    for form, relation in [each.unit(variable) for each in constraints if list(each.unknowns) == [variable]]:
        bound = Bound(Fraction(-form.constant), relation in ("<", ">"))
        if relation == UNEQUAL:
            excluded.append(bound.value)
        low = bound if relation in (">", ">=", EQUAL) else low
        high = bound if relation in ("<", "=<", EQUAL) else high
    return Range(low, high, sorted(excluded))


def _read(goals: Iterable[Term], keep: Collection[Var]) -> System | None:
    try:
        system = System(goals, keep)
    except EvaluationError:
        return None
    return system if solvable([*system.tests, *system.background]) else None


def _projection(goals: Iterable[Term], onto: Collection[Var]) -> list[Constraint] | None:
    if (system := _read(goals, onto)) is None:
        return None
    constraints = [*system.tests, *system.background]
    unknowns = {unknown for constraint in constraints for unknown in constraint.unknowns}
    unwanted = {unknown for unknown in unknowns if not all(v in onto for v in variables(unknown))}
    return irredundant(eliminate(constraints, unwanted), system.signs)
