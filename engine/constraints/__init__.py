"""Reasoning about arithmetic goals (comparisons, negated ones, and `is`) whose variables have no values.

Variables range over the real numbers. Linear goals are decided exactly; a non-linear part is kept as an unknown of its
own, so goals that are called contradictory always are. Arithmetic on what is no number counts as a contradiction.
"""

from collections.abc import Collection, Iterable
from fractions import Fraction
from typing import NamedTuple

from ...kb.errors import EvaluationError
from ...kb.terms import Struct, Term, Var, variables
from .elimination import eliminate, irredundant
from .linear import EQUAL, UNEQUAL, Constraint, by_unknown
from .reading import System, is_arithmetic
from .simplex import solvable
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


def simplify(goals: Iterable[Term], keep: Collection[Var] = (), has_solution: bool = False) -> list[Term] | None:
    """Equivalent goals with bounds merged and nothing redundant, or None if they are contradictory.

    A variable that an `is` computes gives way to its value, unless it is in `keep`. A caller that has seen a solution
    says so, which saves a search that is slow on a long chain of bounded variables.
    """
    if (system := _read(goals, keep, has_solution)) is None:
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
        bound = Bound(-form.constant, relation in ("<", ">"))
        if relation == UNEQUAL:
            excluded.append(bound.value)
        low = bound if relation in (">", ">=", EQUAL) else low
        high = bound if relation in ("<", "=<", EQUAL) else high
    return Range(low, high, sorted(excluded))


def _read(goals: Iterable[Term], keep: Collection[Var], has_solution: bool = False) -> System | None:
    try:
        system = System(goals, keep)
    except EvaluationError:
        return None
    undecided = [*system.tests, *system.background]
    return system if solvable([each for each in undecided if not (has_solution and each.unknowns)]) else None


def _projection(goals: Iterable[Term], onto: Collection[Var]) -> list[Constraint] | None:
    if (system := _read(goals, onto)) is None:
        return None
    constraints = [*system.tests, *system.background]
    unwanted = {unknown for unknown in by_unknown(constraints) if not all(v in onto for v in variables(unknown))}
    return irredundant(eliminate(constraints, unwanted), system.signs)
