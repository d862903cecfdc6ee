"""Exact linear forms and constraints. Whatever is not linear, such as `V * D`, counts as one more unknown."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from ...kb.terms import Term
from ..rules.arithmetic import COMPARISONS

ZERO, ONE = Fraction(0), Fraction(1)
EQUAL, UNEQUAL = "=:=", "=\\="
MIRRORED = {"<": ">", ">": "<", "=<": ">=", ">=": "=<", EQUAL: EQUAL, UNEQUAL: UNEQUAL}
_SIDES = {"<": "=<", "=<": "=<", ">": ">=", ">=": ">="}


class Linear(NamedTuple):
    """A sum of multiples of unknowns, and a constant. No coefficient is zero."""

    coefficients: Mapping[Term, Fraction]
    constant: Fraction = ZERO

    def times(self, factor: Fraction) -> "Linear":
        if factor == 1:
            return self
        scaled = {unknown: value * factor for unknown, value in self.coefficients.items()} if factor else {}
        return Linear(scaled, self.constant * factor)

    def plus(self, other: "Linear") -> "Linear":
        summed = dict(self.coefficients)
        for unknown, value in other.coefficients.items():
            if total := summed.get(unknown, ZERO) + value:
                summed[unknown] = total
            else:
                del summed[unknown]
        return Linear(summed, self.constant + other.constant)

    def minus(self, other: "Linear") -> "Linear":
        return self.plus(other.times(-ONE))

    def without(self, unknown: Term, zero: "Linear") -> "Linear":
        """This form plus the multiple of `zero` that cancels an unknown."""
        if unknown not in self.coefficients:
            return self
        return self.plus(zero.times(-self.coefficients[unknown] / zero.coefficients[unknown]))


class Constraint(NamedTuple):
    """`form relation 0`, where the relation is one of the language's comparisons."""

    form: Linear
    relation: str

    @property
    def unknowns(self) -> Iterable[Term]:
        return self.form.coefficients

    @property
    def true_at_zero(self) -> bool:
        """Whether it holds when every unknown is 0, which decides one that has none."""
        return bool(COMPARISONS[self.relation].test(self.form.constant, 0))

    @property
    def opposite(self) -> "Constraint":
        return Constraint(self.form, COMPARISONS[self.relation].opposite)

    def times(self, factor: Fraction) -> "Constraint":
        return Constraint(self.form.times(factor), self.relation if factor > 0 else MIRRORED[self.relation])

    def unit(self, unknown: Term) -> "Constraint":
        """The same constraint, scaled so that the unknown's coefficient is 1."""
        return self.times(1 / self.form.coefficients[unknown])


def by_unknown(constraints: list[Constraint]) -> dict[Term, set[int]]:
    """The places of the constraints that each unknown is in."""
    places: dict[Term, set[int]] = {}
    for i, constraint in enumerate(constraints):
        for unknown in constraint.unknowns:
            places.setdefault(unknown, set()).add(i)
    return places


def components(constraints: list[Constraint]) -> list[list[int]]:
    """The places of the constraints, in groups that share no unknown."""
    places, seen, groups = by_unknown(constraints), set[int](), []
    for start in range(len(constraints)):
        if start not in seen:
            seen.add(start)
            group = [start]
            for i in group:
                for unknown in constraints[i].unknowns:
                    group += (new := places.pop(unknown, set()) - seen)
                    seen |= new
            groups.append(sorted(group))
    return groups


def merge_parallel(constraints: list[Constraint]) -> list[Constraint]:
    """The tightest bound on each side of each direction; two that meet are an equation. Settled ones go."""
    leaders: dict[frozenset[Term], Term] = {}
    tightest: dict[tuple[Any, Any], tuple[Constraint, Constraint]] = {}  # as a unit, and as given
    for constraint in constraints:
        if constraint.unknowns:
            unit = constraint.unit(leaders.setdefault(frozenset(constraint.unknowns), next(iter(constraint.unknowns))))
            direction = frozenset(unit.form.coefficients.items())
            side = _SIDES.get(unit.relation, (unit.relation, unit.form.constant))
            if (direction, side) not in tightest or _tightness(unit) > _tightness(tightest[direction, side][0]):
                tightest[direction, side] = unit, constraint
    for (direction, side), (unit, constraint) in list(tightest.items()):
        if unit.relation == "=<" and tightest.get((direction, ">="), [None])[0] == (unit.form, ">="):
            del tightest[direction, ">="]
            tightest[direction, side] = unit, Constraint(constraint.form, EQUAL)
    return [constraint for _, constraint in tightest.values()]


def _tightness(unit: Constraint) -> tuple[object, bool]:
    return unit.form.constant * (1 if "<" in unit.relation else -1), unit.relation in ("<", ">")
