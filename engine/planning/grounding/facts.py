"""The numbered facts of a ground task: atoms, their negations, and what axioms derive from those."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

from ....kb.goals import negate
from ....kb.terms import InternalName, Key, Row, Term, struct

Conjunction: TypeAlias = tuple[int, ...]  # all of these facts; the empty one is true, and None stands for false

NEVER = 0  # an atom that no state has


class GroundAxiom(NamedTuple):
    """A derived fact holds when one of its bodies does; or, if it has `unless`, when that fact does not.

    Strata are worked out in ascending order. Those with an even number above 0 are recursive.
    """

    stratum: int
    bodies: list[Conjunction]
    unless: int | None = None


class NumberedFacts:
    """Atom `i` is fact `i`, its negation is fact `atom_count + i`, and the derived facts follow."""

    def __init__(self, atoms: dict[Key, list[Row]]) -> None:
        self.numbers: dict[Key, dict[Row, int]] = {}
        self._atoms: list[tuple[str, Row]] = [(InternalName("never"), ())]
        for key, rows in atoms.items():
            self.numbers[key] = {row: number for number, row in enumerate(rows, len(self._atoms))}
            self._atoms += [(key[0], row) for row in rows]
        self.atom_count = len(self._atoms)
        self.axioms: dict[int, GroundAxiom] = {}
        self._disjunctions: dict[frozenset[Conjunction], Conjunction] = {}

    def literal(self, fact: int) -> Term:
        """The atom or negation that a fact stands for. It must not be a derived one."""
        name, row = self._atoms[fact % self.atom_count]
        return struct(name, *row) if fact < self.atom_count else negate(struct(name, *row))

    def derive(self, axiom: GroundAxiom) -> int:
        fact = 2 * self.atom_count + len(self.axioms)
        self.axioms[fact] = axiom
        return fact

    def any_of(self, options: Iterable[Conjunction | None]) -> Conjunction | None:
        bodies = list(dict.fromkeys([option for option in options if option is not None]))
        if len(bodies) < 2 or () in bodies:
            return min(bodies, default=None)
        if (identity := frozenset(bodies)) not in self._disjunctions:
            strata = [self.axioms[fact].stratum for body in bodies for fact in body if fact in self.axioms]
            self._disjunctions[identity] = (self.derive(GroundAxiom(max(strata, default=0), bodies)),)
        return self._disjunctions[identity]


def merged(parts: Sequence[Conjunction | None]) -> Conjunction | None:
    """The conjunction of several conjunctions."""
    return None if None in parts else tuple(chain.from_iterable(parts))  # type: ignore[arg-type]
