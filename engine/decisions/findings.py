"""What can be observed of a model: the variables of its network, and those that `likelihood/4` gives.

A plain finding such as `fever` is a variable with the values `true` and `false`.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...kb.errors import KBError
from ...kb.goals import negand
from ...kb.numbers import plain_number
from ...kb.syntax.writer import write
from ...kb.terms import InternalName, Struct, Term, Var, args_of, in_standard_order, is_ground, key_of, list_items
from ..core.snapshot import Snapshot
from .arrays import Floats, Scaled
from .decimals import difference
from .model import Axis
from .networks.network import Network
from .predicates import LIKELIHOOD, equation
from .probabilities import sum_of, sums_to_one
from .reading import Facts, place_of
from .wording import listed, quoting, suggestion

Evidence: TypeAlias = dict[Term, list[int]]  # for each variable that it speaks of, the places of the values left

OTHER = InternalName("other")  # the value that has whatever probability a variable's named values leave over
_PRESENT = ("true", "yes", "present")  # the value that a variable's bare name stands for, in any letter case
_LISTED = 80  # characters of a list of values in a message


class Independent(NamedTuple):
    """A variable that `likelihood/4` gives. It is independent of all the others, given the state."""

    values: Axis
    findings: list[Term]  # as `likelihood/4` names the values, but for the last, which takes the rest
    chances: Floats  # by value and state; NaN where a likelihood is missing


class Findings:
    """The findings of one base model. Its methods take the snapshot, since a likelihood is read when first needed."""

    def __init__(self, base: Snapshot, states: Axis, network: Network | None) -> None:
        self._model, self.states, self._network = states.model, states, network
        self._linked = network.variables.places if network else {}
        self._values = dict(zip(network.variables, network.values)) if network else {}
        self._independent: dict[Term, Independent] = {}
        for variable in filter(self._linked.__contains__, self._stated(base)) if network else ():
            problem = f"`{write(variable)}` has both `conditional` and `likelihood` facts in `{write(self._model)}`"
            raise KBError(f"{problem}; keep one kind", network.source if network else None)

    def variables(self, base: Snapshot) -> Axis:
        """All that could be observed, in standard order."""
        return Axis(in_standard_order({*self._linked, *self._stated(base)}), "finding", self._model)

    def _stated(self, base: Snapshot) -> list[Term]:
        return [(equation(each) or (each,))[0] for each in Facts(base, LIKELIHOOD, self._model).names[0]]

    def values(self, base: Snapshot, variable: Term) -> Axis:
        if variable not in self._values:
            self._independent[variable] = self._read(base, variable)
            self._values[variable] = self._independent[variable].values
        return self._values[variable]

    def named(self, base: Snapshot, variable: Term) -> list[Term]:
        """The finding that stands for each of a variable's values, but for one that merely takes the rest."""
        values = self.values(base, variable)
        if variable in self._independent:
            return self._independent[variable].findings
        return [Struct("=", (variable, value)) for value in values]

    def _read(self, base: Snapshot, variable: Term) -> Independent:
        pattern = Struct(LIKELIHOOD[0], (self._model, Struct("=", (variable, value := Var())), Var(), Var()))
        if plain := Facts(base, LIKELIHOOD, self._model, variable):
            if base.store.facts(pattern):
                raise plain.error(f"`{write(variable)}` is a finding, and also a variable with values", 0)
            truths = Axis(["true", "false"], "value", variable)
            truths.places.update({1: 0, 0: 1})  # as a table of cases would have them
            return Independent(truths, [variable], self._table([plain]))
        values = in_standard_order({each[value] for each in base.solve(pattern) if is_ground(each[value])})
        findings: list[Term] = [Struct("=", (variable, each)) for each in values]
        if not findings:
            lacks = "no variable" if self._network else "no `likelihood` for the finding"
            advice = suggestion(variable, self.variables(base))
            raise KBError(f"`{write(self._model)}` has {lacks} `{write(variable)}`{advice}")
        chances = self._table([Facts(base, LIKELIHOOD, self._model, each) for each in findings])
        for place in np.flatnonzero(np.abs(chances[-1]) > 0):
            named = chances[:-1, place]
            if len(named) > 1 and sums_to_one(named):
                chances[:, place] = [*named / named.sum(), 0]
            elif chances[-1, place] < 0:
                where = f"the values of `{write(variable)}` in the state `{write(self.states[place])}`"
                raise KBError(f"the likelihoods of {where} sum to {sum_of(named)}, over 1", place_of(base, pattern))
        return Independent(Axis([*values, OTHER], "value", variable), findings, chances)

    def _table(self, tables: list[Facts]) -> Floats:
        """A row for each table, and then one for what they leave over."""
        for table in tables:
            table.check_probabilities()
        rows = np.array([table.grid(self.states) for table in tables])
        return np.vstack([rows, difference(1, rows.sum(axis=0))])

    # Evidence

    def observe(self, base: Snapshot, items: Sequence[Term]) -> Evidence:
        """What the items of `evidence:` say. Raises if one means nothing here, or if they contradict each other."""
        evidence: Evidence = {}
        for item in items:
            variable, places = self._meaning(base, item)
            if variable in evidence:
                places = [place for place in places if place in evidence[variable]]
            if not places:
                raise KBError(self._contradiction(base, variable, items))
            evidence[variable] = places
        return evidence

    def _meaning(self, base: Snapshot, item: Term) -> tuple[Term, list[int]]:
        """The variable that one item is about, and the places of the values that it allows."""
        pair = equation(item)
        if pair and (known := self._values.get(pair[0])) and pair[1] in known.places:  # the usual item
            return pair[0], [known.places[pair[1]]]
        if not is_ground(item):
            raise KBError(f"`evidence:` takes findings without variables, not `{write(item)}`{quoting(item)}")
        if pair:
            variable, value = pair
            values = self.values(base, variable)
            choices = None if value in values.places else list_items(value)
            return variable, sorted({_place(values, each) for each in ([value] if choices is None else choices)})
        is_unequal = key_of(item) == ("\\=", 2)
        if (denied := Struct("=", args_of(item)) if is_unequal else negand(item)) is not None:
            variable, places = self._meaning(base, denied)
            return variable, [place for place in range(len(self.values(base, variable))) if place not in places]
        values = self.values(base, item)
        if len(places := [place for place, each in enumerate(values) if str(each).lower() in _PRESENT]) != 1:
            raise KBError(f"`{write(item)}` needs a value, as in `{write(Struct('=', (item, values[0])))}`")
        return item, places

    def _contradiction(self, base: Snapshot, variable: Term, items: Sequence[Term]) -> str:
        if variable in self._independent and self._independent[variable].findings == [variable]:
            return f"`evidence:` has `{write(variable)}` both present and absent"
        about = " and ".join(f"`{write(item)}`" for item in items if self._meaning(base, item)[0] == variable)
        return f"the evidence is impossible: no value of `{write(variable)}` fits {about}"

    def likelihoods(self, evidence: Evidence, possible: NDArray[np.bool_]) -> Iterator[Scaled]:
        """Independent factors of the evidence's probability in each state. It must be known in the `possible` ones."""
        if self._network and (observed := self._in_network(evidence, possible)):
            yield self._network.likelihood(observed)
        for variable, places in evidence.items():
            if variable not in self._linked:
                yield Scaled(*np.frexp(self._rows(variable, places, possible).sum(axis=0)))

    def chances(self, base: Snapshot, evidence: Evidence, possible: NDArray[np.bool_]) -> dict[Term, Floats]:
        """For each variable that the evidence leaves open, the probability of each value (rows) in each state."""
        found: dict[Term, Floats] = {}
        if network := self._network:
            linked = network.chances(self._in_network(evidence, possible))
            found = {network.variables[each]: table for each, table in linked.items() if len(table) > 1}
        for variable in dict.fromkeys(self._stated(base)):
            count = len(self.values(base, variable))
            if len(places := evidence.get(variable, list(range(count)))) > 1:
                rows = self._rows(variable, places, possible)
                found[variable] = np.zeros((count, len(self.states)))
                found[variable][places] = rows / np.where(rows.any(axis=0), rows.sum(axis=0), 1)
        return found

    def _in_network(self, evidence: Evidence, possible: NDArray[np.bool_]) -> dict[int, list[int]]:
        for place in self._network.ruled_out if self._network else ():
            if possible[place]:
                problem = f"the network gives the state `{write(self.states[place])}` probability 0"
                raise KBError(f"{problem}, so it cannot weigh evidence in it; give it no probability either")
        return {self._linked[variable]: places for variable, places in evidence.items() if variable in self._linked}

    def _rows(self, variable: Term, places: list[int], possible: NDArray[np.bool_]) -> Floats:
        """The likelihoods of some values of an independent variable. All are 0 in a state that lacks one.

        Raises if that state is possible.
        """
        _, findings, chances = self._independent[variable]
        unknown = np.isnan(chances[places]).any(axis=0)
        for state in np.flatnonzero(unknown & possible):
            finding = findings[np.isnan(chances[:, state]).argmax()]
            wanted = Struct(LIKELIHOOD[0], (self._model, finding, self.states[state], Var("P")))
            raise KBError(f"a likelihood is missing; add `{write(wanted)}`")
        return np.where(unknown, 0, chances[places])


def _place(values: Axis, value: Term) -> int:
    """The place of a value. A file does not tell `1` from `'1'` or `'1.0'`, so one may stand for another."""
    if value in values.places:
        return values.places[value]
    if len(alike := [place for place, each in enumerate(values) if plain_number(each) == plain_number(value)]) == 1:
        return alike[0]
    known = [each for each in values if each is not OTHER]
    advice = suggestion(value, known) or f"; its values are {listed(known, _LISTED)}"
    raise KBError(f"`{write(values.model)}` has no value `{write(value)}`{advice}")
