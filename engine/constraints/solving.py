"""Solving for one variable the comparisons that depend on it alone, directly or through each `is` computed from it.

The algebra only says where to look (`crossings`); evaluation gives each verdict (`ranges`). A chain of steps is solved
from its end, a step at a time, so the values that each step would round are rounded here too.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from ...kb.errors import EvaluationError, LimitError
from ...kb.numbers import InexactNumber
from ...kb.terms import Struct, Term, Var, subterms, variables
from ..rules import compare, evaluate
from .digits import has_long_number, is_short, is_short_term, value_of
from .forms import MAX_SYMBOLS, exceeds, is_linear, linear_form
from .ranges import Range, Stored, Unsolved, passing_ranges, tidied
from .writing import write_value

MIN_CHAIN = 4  # linear steps that round; fewer are easy to read as they are
MIN_SYMBOLS = 24  # goals with more are harder to read than a bound of 15 digits
MAX_ENDS = 8  # of the ranges that are taken back through a step; each step could double their number

_SOLVABLE = (
    *("+", "-", "*", "/", "**", "^", "abs", "sign", "min", "max", "float", "sqrt", "exp", "log", "log2", "log10"),
    *("floor", "ceiling", "truncate", "round", "integer"),
)


class Solution(NamedTuple):
    variable: Var
    ranges: list[Range]  # in ascending order
    goals: list[Struct]  # the comparisons that hold just there, and each `is` that they use
    is_plainer: bool  # whether the one range says it better than the goals do


def solutions(goals: Sequence[Struct], inexact: Collection[Var]) -> list[Solution]:
    """The solutions of those normalized goals that elimination could not simplify, as far as they can be found."""
    found, computed = [], {goal.args[0] for goal in goals if goal.name == "is"}
    for variable, own in _by_origin(goals).items():
        steps = [goal for goal in own if goal.name == "is"]
        is_chain = len(steps) >= MIN_CHAIN and not (is_linear(steps) and is_short(_scale(steps)))
        if is_chain or not is_linear(own):
            try:
                is_exact = not (variable in inexact or variable in computed or has_long_number(*own))
                ranges, refuses = _solved(own, is_exact)
            except (Unsolved, LimitError, InexactNumber):
                continue
            is_long = is_chain or exceeds(MIN_SYMBOLS, *own)
            is_plain = len(ranges) == 1 and (is_long or all(map(is_short, ranges[0].points)))
            # A test that fails only by being an error, as `sqrt(X) >= 0` does, stays to raise it.
            found.append(Solution(variable, ranges, own, is_plain and (refuses or not ranges[0].points)))
    return found


def _by_origin(goals: Sequence[Struct]) -> dict[Var, list[Struct]]:
    """For each variable, the comparisons that depend on it alone, each just after the last `is` that it needs."""
    origins, places, tests = dict[Var, Var](), dict[Var, int](), list[tuple[int, Var, Struct]]()
    steps: dict[Term, tuple[int, Var, Struct]] = {}
    for place, goal in enumerate(sorted(goals, key=lambda goal: goal.name != "is"), 1):
        read = variables(*goal.args[goal.name == "is" :])
        sources = {origins.setdefault(each, each) for each in read}
        if len(sources) != 1 or not _is_solvable(goal, read[0]):
            continue
        if goal.name != "is":
            tests.append((max(places.get(each, 0) for each in read), sources.pop(), goal))
        elif type(result := goal.args[0]) is Var and result not in origins:
            origins[result], places[result] = sources.pop(), place
            steps[result] = place, origins[result], goal
    needed, used = [], variables(*[test for _, _, test in tests])
    for variable in used:
        if variable in steps:
            needed.append(step := steps.pop(variable))
            used += variables(step[2].args[1])
    found = defaultdict[Var, list[Struct]](list)
    for _, origin, goal in sorted(needed + tests, key=lambda entry: entry[0]):
        found[origin].append(goal)
    return found


def _is_solvable(goal: Struct, variable: Var) -> bool:
    """Whether it is worth a try. One that is too hard on its own must not keep the others from being solved."""
    parts = list(subterms(*goal.args))
    calls = {part.name for part in parts if type(part) is Struct and not part.ground}
    if len(parts) > MAX_SYMBOLS or "inf" in parts or not calls.issubset(_SOLVABLE):
        return False
    if goal.name == "is" or parts.count(variable) < 2 or variables(goal) != [variable] or is_linear([goal]):
        return True
    from .crossings import crossings

    with suppress(Unsolved, LimitError):
        return crossings([goal], variable, may_cancel=True) is not None
    return False


def _scale(steps: Sequence[Struct]) -> Fraction:
    """By how much some linear steps together multiply."""
    return Fraction(math.prod(value for step in steps for value in linear_form(step.args[1]).coefficients.values()))


def _solved(goals: Sequence[Struct], holds_short_numbers: bool) -> tuple[list[Range], bool]:
    """The ranges in which the goals of one variable hold, and whether some comparison is false anywhere.

    Wherever all the later goals depend on one variable, they give way to its ranges.
    """
    stage, read, later, refuses = list[Struct](), set[Var](), None, False
    for goal in [*reversed(goals), None]:
        if goal is None or (goal.name == "is" and read == {goal.args[0]}):
            (variable,) = read
            solver = _Stage(stage[::-1], variable, later)
            later = variable, solver.ranges()
            stage, refuses = [], refuses or solver.refuses
        if goal is not None:
            stage.append(goal)
            read.update(variables(goal))
            read.difference_update(goal.args[:1] if goal.name == "is" else ())
    assert later
    return tidied(later[1], holds_short_numbers), refuses


class _Stage:
    """Goals that depend on one variable, and the ranges that the later goals allow to a variable that these compute."""

    def __init__(self, goals: Sequence[Struct], variable: Var, later: tuple[Var, list[Range]] | None) -> None:
        self._goals, self._variable, self._later = goals, variable, later
        self.refuses = False  # whether a comparison has been false, and not merely an error

    def ranges(self) -> list[Range]:
        from .crossings import crossings

        goals = list(self._goals)
        if self._later:
            result, ranges = self._later
            points = [point for span in ranges for point in span.points] or [Fraction(0)]
            if len(points) > MAX_ENDS:
                raise Unsolved
            goals += [Struct("=:=", (result, write_value(point))) for point in points]
        # Where a stored value meets what it was computed from, its rounding error may be all that is left.
        steps = [goal.args[1] for goal in self._goals if goal.name == "is"]
        may_cancel = len(self._goals) == 1 or all(map(is_short_term, steps))
        return passing_ranges(crossings(goals, self._variable, may_cancel), self._passes)

    def _passes(self, value: Stored) -> bool:
        values: dict[Var, Stored] = {self._variable: value}
        try:
            for goal in self._goals:
                if goal.name == "is" and type(result := goal.args[0]) is Var:
                    values[result] = evaluate(goal.args[1], values)
                elif not compare(goal.name, goal.args[0], goal.args[1], values):
                    self.refuses = True
                    return False
        except InexactNumber:
            raise
        except EvaluationError:
            return False
        return not self._later or any(span.holds(Fraction(value_of(values[self._later[0]]))) for span in self._later[1])
