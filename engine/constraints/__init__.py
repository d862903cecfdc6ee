"""Reasoning about arithmetic goals (comparisons, negated ones, and `is`) whose variables have no values.

Goals that are called contradictory always are, and arithmetic on what is no number counts as a contradiction. Goals
that share variables form a group, and each group is read as a `system` of `linear` constraints in one of three ways:

    exact       evaluation rounds nothing that matters, so the algebra of real numbers applies
    rounded     a rounded number, such as a third, is worked with; each expression is then an unknown of its own
    dates       nothing shows that the values are numbers, so they may be dates and timestamps

A variable is taken to hold a short number (see `digits`) unless its group shows otherwise, or the caller lists it as
`inexact`. sympy substitutes and multiplies out (`algebra`); goals that need neither are read without it (`forms`).
`writing` turns constraints back into goals. `elimination` decides and projects them, and leaves what it cannot do
cheaply to `simplex`. Before all that, what is not linear and depends on one variable is solved for it (`solving`).
`domains` knows where a function has a value.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache

from ...kb.errors import EvaluationError
from ...kb.goals import negand
from ...kb.terms import Struct, Term, Var, args_of, variables
from .dates import may_compare_dates, read_dates
from .digits import is_short_form, is_short_term
from .domains import domain, partial_calls
from .elimination import eliminate, irredundant, solvable
from .exact import ExactSystem, Rounds
from .forms import is_linear, linear_form
from .linear import EQUAL, UNEQUAL, Constraint
from .ranges import Bound, Range, as_evaluated, nearest_number
from .rounded import read_rounded
from .solving import Solution, solutions
from .system import System, groups, is_arithmetic, is_definition, normalized
from .writing import decimal, write_constraint, write_form, write_value

__all__ = [
    "Bound",
    "Range",
    "bounds",
    "computed_values",
    "decimal",
    "domain",
    "feasible",
    "is_arithmetic",
    "is_definition",
    "is_short_term",
    "nearest_number",
    "numeric_variables",
    "partial_calls",
    "project",
    "ranges",
    "simplify",
    "write_value",
]


def feasible(goals: Iterable[Term], inexact: Collection[Var] = (), numbers: Collection[Var] = ()) -> bool:
    """False if the goals contradict one another.

    The `inexact` variables may hold numbers that were rounded, and the `numbers` are known not to hold dates.
    """
    return _read([*goals, *[Struct(EQUAL, (Struct("+", (each,)), each)) for each in numbers]], (), inexact) is not None


def simplify(goals: Iterable[Term], keep: Collection[Var] = (), inexact: Collection[Var] = ()) -> list[Term] | None:
    """Equivalent goals with bounds merged and nothing redundant, or None if they are contradictory.

    A variable that an `is` computes gives way to its value, unless it is in `keep`. An `is` whose result nothing uses
    goes, unless it could raise an error.
    """
    try:
        if (normal := normalized(goals, keep)) is None:
            return None
        goals, implied = _solved(normal, keep, inexact)
        tested = set(variables(*[goal for goal in goals if not is_definition(goal)]))
        unread = [goal.args[0] for goal in goals if is_definition(goal) and _may_raise(goal)]
        keep = {*keep, *[result for result in variables(*unread) if result not in tested]}
        if (systems := _systems(goals, implied, keep, inexact, is_shown=True)) is None:
            return None
    except EvaluationError:
        return None
    simple = [goal for system in systems for goal in _written(system, keep)]
    if raising := _may_raise(*goals) - _may_raise(*simple):  # as `sqrt(X) >= 0` is true wherever it is no error
        for group in groups(goals):
            if raising & _may_raise(*group):
                simple = [goal for goal in simple if set(variables(goal)).isdisjoint(variables(*group))] + [*group]
    return simple


def _may_raise(*goals: Term) -> set[str]:
    """The functions in some goals that raise an error for some numbers."""
    sides = [side for goal in goals for side in args_of(negand(goal) or goal)]
    return {call.name for call in partial_calls(*sides)}


def project(goals: Iterable[Term], onto: Collection[Var]) -> list[Term] | None:
    """The comparisons that the goals imply of some of their variables, or None if the goals are contradictory.

    For exact linear goals they are all that is implied. Any other part with a further variable may have any value.
    """
    if (systems := _read(goals, onto, ())) is None:
        return None
    found = [write_constraint(each) for system in systems for each in _projection(system, system.constraints, onto)]
    return found + [goal for system in systems for goal in system.verbatim if set(variables(goal)) <= set(onto)]


def bounds(goals: Iterable[Term], variable: Var, inexact: Collection[Var] = ()) -> Range | None:
    """A range that holds every value of one variable that the goals allow, or None if they are contradictory.

    If the goals are linear in that variable and have no other, each value in the range passes them.
    """
    goals = list(goals)
    if (systems := _read(goals, {variable}, inexact)) is None:
        return None
    low, high, excluded = None, None, []
    for system in systems:
        constraints = _projection(system, system.constraints + system.consequences, {variable})
        for form, relation in [each.unit(variable) for each in constraints if list(each.unknowns) == [variable]]:
            bound = Bound(Fraction(-form.constant), relation in ("<", ">"))
            if relation == UNEQUAL:
                excluded.append(bound.value)
            low = bound if relation in (">", ">=", EQUAL) else low
            high = bound if relation in ("<", "=<", EQUAL) else high
    return as_evaluated(Range(low, high, sorted(excluded)), goals, variable)


@lru_cache(maxsize=1024)  # the search for a repair asks about the same comparisons at each point that it tries
def ranges(comparison: Term, variable: Var) -> Sequence[Range] | None:
    """The ranges in which a comparison of one variable holds, in ascending order, or None if they cannot be found."""
    with suppress(EvaluationError):
        if not is_linear([comparison]):
            return next((each.ranges for each in solutions(normalized([comparison], ()) or [], ())), None)
        if span := bounds([comparison], variable):
            return [span] if span.points or not simplify([comparison]) else None
    return []


def computed_values(goals: Iterable[Term], keep: Collection[Var], inexact: Collection[Var] = ()) -> dict[Var, Term]:
    """An expression that may take the place of each variable that the goals compute, except those in `keep`."""
    found: dict[Var, Term] = {}
    with suppress(EvaluationError):
        for group in groups(normalized(filter(is_definition, goals), keep) or []):
            if isinstance(system := _system(group, keep, inexact), ExactSystem):
                inlined = {each: form for each, form in system.values.items() if each not in form.coefficients}
                found |= {each: write_form(form) for each, form in inlined.items() if is_short_form(form)}
    return found


def numeric_variables(goals: Iterable[Term]) -> set[Var]:
    """The variables that the goals show to be numbers. Those that are only compared with each other may be dates."""
    return set(variables(*[goal for group in groups(list(goals)) if not may_compare_dates(group) for goal in group]))


def _read(goals: Iterable[Term], keep: Collection[Var], inexact: Collection[Var]) -> list[System] | None:
    """A system for each group of the goals, or None if one has no solution."""
    with suppress(EvaluationError):
        if (normal := normalized(goals, keep)) is not None:
            return _systems(*_solved(normal, keep, inexact), keep, inexact, is_shown=False)
    return None


def _solved(
    goals: list[Struct], keep: Collection[Var], inexact: Collection[Var]
) -> tuple[list[Struct], list[Solution]]:
    """Normalized goals with bounds in the place of those that say no more, and the solutions that are not so plain."""
    found = solutions(goals, inexact)
    plain = {goal: each for each in found if each.is_plainer for goal in each.goals}
    used = {*keep, *variables(*[goal for goal in goals if goal not in plain])}
    for step in reversed([goal for goal in plain if goal.name == "is"]):
        used.update(variables(step) if step.args[0] in used else ())
    simpler = []
    for goal in goals:
        if goal not in plain or (goal.name == "is" and goal.args[0] in used):
            simpler.append(goal)
        elif goal is (solution := plain[goal]).goals[-1]:
            simpler += solution.ranges[0].comparisons(solution.variable)
    return simpler, [each for each in found if not each.is_plainer]


def _systems(
    goals: list[Struct], solved: list[Solution], keep: Collection[Var], inexact: Collection[Var], is_shown: bool
) -> list[System] | None:
    systems = []
    for group in groups(goals):
        systems.append(system := _system(group, keep, inexact, is_shown))
        for variable, spans, *_ in [each for each in solved if each.goals[-1] in group]:
            if not spans:
                return None
            for test in Range(spans[0].low, spans[-1].high, []).comparisons(variable):
                system.consequences.append(Constraint(linear_form(Struct("-", test.args)), test.name))
    return systems if all(solvable(each.constraints + each.consequences) for each in systems) else None


def _system(goals: list[Struct], keep: Collection[Var], inexact: Collection[Var], is_shown: bool = True) -> System:
    if may_compare_dates(goals):
        return read_dates(goals)
    if not any(variable in inexact for variable in variables(*goals)):
        with suppress(Rounds):
            return ExactSystem(goals, keep, is_shown)
    return read_rounded(goals, keep)


def _written(system: System, keep: Collection[Var]) -> list[Term]:
    """The goals of a system, without redundant tests and unused definitions."""
    tests = [*map(write_constraint, irredundant(system.tests, system.background)), *system.verbatim]
    used = [*variables(*tests), *[result for result, _ in system.definitions if result in keep]]
    unused = dict(system.definitions)
    for variable in used:
        used += variables(unused.pop(variable)) if variable in unused else []
    return [*[Struct("is", each) for each in system.definitions if each[0] not in unused], *tests]


def _projection(system: System, constraints: list[Constraint], onto: Collection[Var]) -> list[Constraint]:
    unknowns = {unknown for constraint in constraints for unknown in constraint.unknowns}
    unwanted = {unknown for unknown in unknowns if not all(v in onto for v in variables(unknown))}
    return irredundant(eliminate(constraints, unwanted), system.signs)
