"""A belief network, and what it says of evidence in each value of its state variable."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from ....kb.errors import LimitError, Source
from ....kb.syntax.writer import write
from ..arrays import Floats, Scaled
from ..model import Axis
from .elimination import Elimination, Factor, Observed
from .ordering import SMALL_CELLS, elimination_order

MAX_CELLS = 100_000_000  # in the tables of one inference: about a second, and up to a gigabyte


class Network:
    """Variables and their values are numbered in standard order. A factor's scope is the parents, then the variable.

    The state variable's factor is left out if it has no parents, so that any prior can take its place. `prior` is
    None if the facts give it no table.
    """

    def __init__(
        self, variables: Axis, values: list[Axis], factors: dict[int, Factor], state: int, source: Source | None
    ) -> None:
        self.variables, self.values, self.state, self.source = variables, values, state, source
        self._sizes, self._factors = list(map(len, values)), dict(factors)
        self._parents = [factors[each].scope[:-1] if each in factors else () for each in range(len(variables))]
        self._children: list[list[int]] = [[] for _ in values]
        for child, parents in enumerate(self._parents):
            for parent in parents:
                self._children[parent].append(child)
        self._with_zeros = {each for each, factor in factors.items() if not factor.table.all()}
        self.prior: Floats | None = None
        if self._parents[state]:
            self.prior = np.ldexp(*self._total({}))
        elif state in factors:
            self.prior = self._factors.pop(state).table

    @property
    def ruled_out(self) -> list[int]:
        """The states that cannot hold given their parents, so that nothing is known of the evidence in them."""
        return np.flatnonzero(self.prior == 0).tolist() if self._parents[self.state] else []

    def likelihood(self, observed: Observed) -> Scaled:
        """The probability of the evidence in each state, times some positive number that is the same in all."""
        total = self._total(observed)
        if self.prior is None or not self._parents[self.state]:
            return total
        return Scaled(total.fractions / np.where(self.prior > 0, self.prior, 1), total.exponents)

    def _total(self, observed: Observed) -> Scaled:
        needed = self._bearing(observed)
        return (self._for_any_evidence or self._elimination(needed, observed, MAX_CELLS)).total(needed, observed)

    def chances(self, observed: Observed) -> dict[int, Floats]:
        """For each variable that the evidence leaves open, the probability of each value (rows) in each state."""
        wanted = [each for each in self._factors if each != self.state and len(observed.get(each, ())) != 1]
        room = MAX_CELLS / self._sizes[self.state]  # each table gains an axis for the state
        whole = self._for_any_evidence if room >= SMALL_CELLS else None
        if whole := whole or self._narrow_elimination(list(self._factors), observed, room):
            return whole.chances(list(self._factors), observed)
        # Each variable with its own ancestors may still be narrow. All are planned first, so that a refusal is quick.
        parts = {each: sorted(self._ancestry([each, *observed])) for each in reversed(wanted)}
        plans = {each: self._elimination(needed, observed, room) for each, needed in parts.items()}
        return {each: plans[each].chances(parts[each], observed)[each] for each in wanted}

    def _bearing(self, observed: Observed) -> list[int]:
        """The variables whose tables can tell the states apart under this evidence, or show it to be impossible.

        A known value cuts the links through its variable. A part that is thus cut off from the state only scales all
        the states alike, and by more than 0 unless one of its observed variables has a 0 in its table.
        """
        left = self._ancestry(observed)
        passed = {each for each, values in observed.items() if len(values) == 1} - {self.state}
        found = list(
            left.intersection([self.state, *self._children[self.state], *self._with_zeros.intersection(observed)])
        )
        left.difference_update(found)
        for owner in found:
            for variable in self._factors[owner].scope:
                if variable not in passed:
                    passed.add(variable)
                    for other in (variable, *self._children[variable]):
                        if other in left:
                            left.remove(other)
                            found.append(other)
        return sorted(found)

    def _ancestry(self, variables: Iterable[int]) -> set[int]:
        """Those with a factor among these variables, the state and their ancestors. Any other's table sums to 1."""
        found = {self.state, *variables}
        waiting = list(found)
        for variable in waiting:
            for parent in self._parents[variable]:
                if parent not in found:
                    found.add(parent)
                    waiting.append(parent)
        return found & self._factors.keys()

    @cached_property
    def _for_any_evidence(self) -> Elimination | None:
        """One way to sum out that serves all evidence, if the network is small enough for that to be quick."""
        return self._narrow_elimination(list(self._factors), {}, SMALL_CELLS)

    def _narrow_elimination(self, variables: list[int], observed: Observed, most_cells: float) -> Elimination | None:
        """A way to sum out these variables under this evidence within so many cells, if one is found."""
        factors = {each: self._factors[each] for each in variables}
        known = {each for each, values in observed.items() if len(values) == 1} - {self.state}
        scopes = ([each for each in factor.scope if each not in known] for factor in factors.values())
        order = elimination_order(scopes, self._sizes, self.state, most_cells)
        return None if order is None else Elimination(factors, [*sorted(known), *order, self.state], self._sizes)

    def _elimination(self, variables: list[int], observed: Observed, most_cells: float) -> Elimination:
        if (found := self._narrow_elimination(variables, observed, most_cells)) is None:
            raise LimitError(
                f"the network of `{write(self.variables.model)}` is too wide for exact inference: the "
                f"{len(variables):,} variables that bear on this would need tables of over {most_cells:,.0f} cells; "
                "observe variables that many others depend on, or remove weak links",
                self.source,
            )
        return found
