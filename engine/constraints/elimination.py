"""Fewer constraints, and fewer unknowns: redundancy and Fourier-Motzkin elimination."""

from collections.abc import Collection, Sequence

from ...kb.errors import LimitError
from ...kb.terms import Term
from .linear import EQUAL, Constraint, by_unknown, components, merge_parallel
from .simplex import solvable

MAX_COMPARED = 40  # constraints over shared unknowns that are each tested against all the others
MAX_PROJECTED = 20_000  # constraints that eliminating one unknown may make


def irredundant(constraints: list[Constraint], given: Sequence[Constraint] = ()) -> list[Constraint]:
    """Solvable constraints, less those that the others and the given ones imply."""
    merged = merge_parallel(constraints)
    everything, implied = [*merged, *given], set[int]()
    for group in components(everything):
        if 1 < len(group) <= MAX_COMPARED:
            for i in reversed(group):
                others = [everything[j] for j in group if j != i and j not in implied]
                if i < len(merged) and not solvable([*others, everything[i].opposite]):
                    implied.add(i)
    return [constraint for i, constraint in enumerate(merged) if i not in implied]


def eliminate(constraints: list[Constraint], unwanted: Collection[Term]) -> list[Constraint]:
    """What solvable constraints say about their other unknowns. Only single excluded points may be lost."""
    while True:
        places = by_unknown(constraints)
        present = [unknown for unknown in places if unknown in unwanted]
        if not present:
            return constraints
        if loose := {i for unknown in present if len(places[unknown]) == 1 for i in places[unknown]}:
            constraints = [constraint for i, constraint in enumerate(constraints) if i not in loose]
            continue
        unknown = min(present, key=lambda each: len(places[each]))
        made = _combine([constraints[i].unit(unknown) for i in sorted(places[unknown])], unknown)
        constraints = [constraint for i, constraint in enumerate(constraints) if i not in places[unknown]] + made
        if len(made) > len(places[unknown]):
            constraints = irredundant(constraints)


def _combine(units: list[Constraint], unknown: Term) -> list[Constraint]:
    if equation := next((unit for unit in units if unit.relation == EQUAL), None):
        return [Constraint(form.without(unknown, equation.form), relation) for form, relation in units]
    uppers = [unit for unit in units if unit.relation in ("<", "=<")]
    lowers = [unit for unit in units if unit.relation in (">", ">=")]
    if len(uppers) * len(lowers) > MAX_PROJECTED:
        raise LimitError(f"eliminating a variable from these comparisons takes more than {MAX_PROJECTED:,} new ones")
    return [
        Constraint(upper.form.minus(lower.form), "=<" if (upper.relation, lower.relation) == ("=<", ">=") else "<")
        for upper in uppers
        for lower in lowers
    ]
