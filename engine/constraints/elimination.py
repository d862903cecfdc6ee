"""Solving, thinning and projecting linear constraints, by Fourier-Motzkin elimination."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import count
from typing import TypeAlias

from ...kb.errors import LimitError
from ...kb.stack import recursive
from ...kb.terms import Term
from .linear import EQUAL, UNEQUAL, Constraint
from .simplex import Tableau

MAX_COMPARED = 40  # constraints over shared unknowns that are tested for redundancy, as each test solves them all
MAX_PROJECTED = 20_000  # constraints that eliminating one unknown may make; their number can square at each step
MAX_CHEAP_GROWTH = 16  # if eliminating an unknown would make more than this, the simplex method is the better way

_SIDES = {"<": "=<", "=<": "=<", ">": ">=", ">=": ">="}
_Face: TypeAlias = tuple[object, object]  # a direction, and a side of it


class _Region:
    """Constraints, of which only the tightest is kept on each side of each direction."""

    def __init__(self, constraints: Iterable[Constraint]) -> None:
        self.is_empty = False  # whether a constraint without unknowns has failed
        self._faces: dict[_Face, tuple[Constraint, Constraint]] = {}  # as a unit, and as given
        self._leaders: dict[frozenset[Term], Term] = {}  # the unknown that units in these are scaled by
        self._holding: defaultdict[Term, dict[_Face, None]] = defaultdict(dict)
        self._weights: Counter[Term] = Counter()  # the total length of the constraints that each unknown is in
        for constraint in constraints:
            self._add(constraint)

    def constraints(self) -> list[Constraint]:
        """The constraints that it holds, with an equation in the place of two bounds that meet."""
        found = {face: constraint for face, (_, constraint) in self._faces.items()}
        for (direction, side), (unit, constraint) in self._faces.items():
            if unit.relation == "=<" and self._faces.get((direction, ">="), [None])[0] == (unit.form, ">="):
                del found[direction, ">="]
                found[direction, side] = Constraint(constraint.form, EQUAL)
        return list(found.values())

    def lightest_first(self) -> Iterator[Term]:
        """The unknowns, those in the fewest and shortest constraints first, so that a long chain goes from its ends.

        An unknown comes again whenever its constraints change.
        """
        heap: list[tuple[int, int, Term]] = []
        changed, turns = list(self._holding), count()
        while not self.is_empty:
            for unknown in changed:
                heappush(heap, (self._weights[unknown], next(turns), unknown))
            if not heap:
                return
            weight, _, unknown = heappop(heap)
            changed = []
            if weight and weight == self._weights[unknown]:
                faces = [self._faces[face][0] for face in self._holding[unknown]]
                yield unknown
                if not self._weights[unknown]:
                    changed = list({other: None for unit in faces for other in unit.unknowns})

    def growth(self, unknown: Term) -> tuple[int, bool]:
        """How many new constraints eliminating it makes, and whether that loses an excluded point."""
        sides = Counter(_SIDES.get(unit.relation, unit.relation) for unit in self._units(unknown))
        pairs = 0 if sides[EQUAL] else sides["=<"] * sides[">="]
        return pairs, bool(pairs and sides[UNEQUAL])

    @recursive
    def eliminate(self, unknown: Term) -> None:
        units = self._units(unknown)
        for face in list(self._holding[unknown]):
            unknowns = self._faces.pop(face)[0].unknowns
            for other in unknowns:
                del self._holding[other][face]
                self._weights[other] -= len(unknowns)
        for constraint in _combined(units, unknown):
            self._add(constraint)

    def _units(self, unknown: Term) -> list[Constraint]:
        return [self._faces[face][1].unit(unknown) for face in self._holding[unknown]]

    def _add(self, constraint: Constraint) -> None:
        if not (unknowns := constraint.unknowns):
            self.is_empty |= not constraint.true_at_zero
            return
        unit = constraint.unit(self._leaders.setdefault(frozenset(unknowns), next(iter(unknowns))))
        face = frozenset(unit.form.coefficients.items()), _SIDES.get(unit.relation, (unit.relation, unit.form.constant))
        if face not in self._faces:
            for unknown in unknowns:
                self._holding[unknown][face] = None
                self._weights[unknown] += len(unknowns)
        elif _tightness(unit) <= _tightness(self._faces[face][0]):
            return
        self._faces[face] = unit, constraint


def _tightness(unit: Constraint) -> tuple[object, bool]:
    return unit.form.constant * (1 if "<" in unit.relation else -1), unit.relation in ("<", ">")


def _combined(units: list[Constraint], unknown: Term) -> list[Constraint]:
    if equation := next((unit for unit in units if unit.relation == EQUAL), None):
        return [Constraint(form.without(unknown, equation.form), relation) for form, relation in units]
    return [
        Constraint(upper.minus(lower), "=<" if (below, above) == ("=<", ">=") else "<")
        for upper, below in units
        if below in ("<", "=<")
        for lower, above in units
        if above in (">", ">=")
    ]


@recursive
def solvable(constraints: Iterable[Constraint]) -> bool:
    """Whether there is a solution in real numbers. The unknowns that are cheap to eliminate go first."""
    region = _Region(constraints)
    for unknown in region.lightest_first():
        made, is_lossy = region.growth(unknown)
        if made <= MAX_CHEAP_GROWTH and not is_lossy:
            region.eliminate(unknown)
    core = region.constraints()
    return not region.is_empty and all(
        _core_solvable([core[i] for i in group]) for group in components([each.unknowns for each in core])
    )


def _core_solvable(constraints: list[Constraint]) -> bool:
    """Whether there is a solution. Each `=\\=` is tried alone, as planes cover a convex region only if one holds it."""
    convex = [constraint for constraint in constraints if constraint.relation != UNEQUAL]
    planes = [constraint.form for constraint in constraints if constraint.relation == UNEQUAL]
    if not planes:
        return Tableau(convex).solve()
    return all(any(solvable([*convex, Constraint(plane, side)]) for side in "<>") for plane in planes)


def irredundant(constraints: Iterable[Constraint], given: Sequence[Constraint] = ()) -> list[Constraint]:
    """Solvable constraints, less those that the others and the given ones imply."""
    merged = _without_middles(_Region(constraints).constraints())
    everything, implied = [*merged, *given], set[int]()
    for group in components([each.unknowns for each in everything]):
        if 1 < len(group) <= MAX_COMPARED:
            for i in reversed(group):
                others = [everything[j] for j in group if j != i and j not in implied]
                if i < len(merged) and not solvable([*others, everything[i].opposite]):
                    implied.add(i)
    return [constraint for i, constraint in enumerate(merged) if i not in implied]


def _without_middles(constraints: list[Constraint]) -> list[Constraint]:
    """The constraints, less each that its two neighbours over the same unknowns imply, as repeated steps' do."""
    runs, implied = defaultdict[frozenset[Term], list[int]](list), set[int]()
    for i, constraint in enumerate(constraints):
        (run := runs[frozenset(constraint.unknowns)]).append(i)
        if len(run) > 2 and not solvable([constraints[run[-3]], constraints[run[-2]].opposite, constraint]):
            implied.add(run.pop(-2))
    return [constraint for i, constraint in enumerate(constraints) if i not in implied]


@recursive
def eliminate(constraints: list[Constraint], unwanted: Collection[Term]) -> list[Constraint]:
    """What solvable constraints say about their other unknowns. Only single excluded points may be lost."""
    region = _Region(constraints)
    for unknown in filter(unwanted.__contains__, region.lightest_first()):
        made, _ = region.growth(unknown)
        if made > MAX_PROJECTED:
            raise LimitError(f"eliminating a variable from these comparisons takes over {MAX_PROJECTED:,} new ones")
        region.eliminate(unknown)
        if made > MAX_CHEAP_GROWTH:
            return eliminate(irredundant(region.constraints()), unwanted)
    return region.constraints()


def components(unknowns: Sequence[Collection[Term]]) -> Iterator[list[int]]:
    """Given the unknowns of each of some constraints, their places in groups that share no unknown."""
    places, seen = defaultdict[Term, set[int]](set), set[int]()
    for i, own in enumerate(unknowns):
        for unknown in own:
            places[unknown].add(i)
    for start in range(len(unknowns)):
        if start not in seen:
            seen.add(start)
            group = [start]
            for i in group:
                for unknown in unknowns[i]:
                    group += (new := places.pop(unknown, set()) - seen)
                    seen |= new
            yield sorted(group)
