"""Whether equations and inequalities have a solution in real numbers, by the simplex method in exact arithmetic."""

from typing import TypeAlias

from ...kb.terms import Term
from .linear import EQUAL, Constraint, Linear, Rational

# A number, and a multiple of an infinitely small one: `X < 3` is `X =< (3, -1)`.
Level: TypeAlias = tuple[Rational, Rational]

_ORIGIN: Level = (0, 0)
_LOWER: dict[str, Level] = {">": (0, 1), ">=": _ORIGIN, EQUAL: _ORIGIN}
_UPPER: dict[str, Level] = {"<": (0, -1), "=<": _ORIGIN, EQUAL: _ORIGIN}


class Tableau:
    """Each constraint's form is a numbered variable with bounds; the unknowns follow, and have none.

    A row says that a basic variable equals a form in the others, which are always within their bounds.
    """

    def __init__(self, constraints: list[Constraint]) -> None:
        unknowns = dict.fromkeys(unknown for constraint in constraints for unknown in constraint.unknowns)
        numbers = {unknown: i for i, unknown in enumerate(unknowns, len(constraints))}
        self.rows: dict[Term, Linear] = {
            i: Linear({numbers[unknown]: value for unknown, value in form.coefficients.items()})
            for i, (form, _) in enumerate(constraints)
        }
        self.levels: dict[Term, Level] = dict.fromkeys(range(len(constraints) + len(numbers)), _ORIGIN)
        self.lower, self.upper = (
            dict[Term, Level](
                (i, (-form.constant, side[relation][1]))
                for i, (form, relation) in enumerate(constraints)
                if relation in side
            )
            for side in (_LOWER, _UPPER)
        )

    def solve(self) -> bool:
        """Whether the constraints have a solution. It pivots by Bland's rule, under which the search ends."""
        while True:
            for basic, level in self.levels.items():
                goal = max(level, self.lower.get(basic, level))
                goal = min(goal, self.upper.get(basic, goal))
                if goal != level:
                    break
            else:
                return True
            row = self.rows[basic].coefficients
            free = [other for other in row if self._can_move(other, up=(row[other] > 0) == (goal > level))]
            if not free:
                return False
            self._pivot(basic, min(free), goal)  # type: ignore[type-var]

    def _can_move(self, variable: Term, up: bool) -> bool:
        return self.levels[variable] != (self.upper if up else self.lower).get(variable)

    def _pivot(self, leaving: Term, entering: Term, goal: Level) -> None:
        zero = self.rows.pop(leaving).plus(Linear({leaving: -1}))
        shift = goal[0] - self.levels[leaving][0], goal[1] - self.levels[leaving][1]
        self.levels[leaving] = goal
        self.rows[entering] = Linear({entering: 1})
        for basic, row in self.rows.items():
            if entering in row.coefficients:
                self.rows[basic] = row = row.without(entering, zero)
                rate, level = row.coefficients[leaving], self.levels[basic]
                self.levels[basic] = level[0] + rate * shift[0], level[1] + rate * shift[1]
