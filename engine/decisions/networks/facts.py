"""Reads a belief network from `conditional/4` and `state_variable/2`, and names what is wrong with it."""

import math
from graphlib import CycleError, TopologicalSorter
from itertools import product
from statistics import mode

import numpy as np

from ....kb.errors import KBError
from ....kb.syntax.writer import write, write_key
from ....kb.terms import Struct, Term, Var, args_of, in_standard_order, is_ground, key_of, list_items, make_list
from ...core.snapshot import Snapshot
from ..arrays import Floats, Groups, Indexes
from ..model import Axis
from ..predicates import CONDITIONAL, STATE_VARIABLE, equation
from ..probabilities import EXACT_ENOUGH, sum_of, sums_to_one
from ..reading import Facts, place_of
from .elimination import Factor
from .network import Network


def read_network(base: Snapshot, model: Term) -> Network | None:
    """The model's network, or None if it has none."""
    facts = Facts(base, CONDITIONAL, model)
    return _Reader(base, model, facts).network() if facts else None


def check_is_stated(base: Snapshot, atom: Term) -> None:
    """Refuse a goal of `probability/3` or `likelihood/4` that asks for figures which only the model's network has.

    The model is read from those two predicates, so they cannot also give what is worked out from it.
    """
    name, (model, *rest) = key_of(atom)[0], args_of(atom)
    *finding, _, _ = rest
    variable = (equation(finding[0]) or finding)[0] if finding else Var()
    in_network = Struct(CONDITIONAL[0], (model, Struct("=", (variable, Var())), Var(), Var()))
    if is_ground(model) and base.holds(in_network) and not base.holds(Struct(name, (model, *finding, Var(), Var()))):
        raise KBError(
            f"`{write(model)}` is a belief network, and `{write_key(key_of(atom))}` holds only the figures that are "
            f"stated for it; for those of the network, use "
            f"`abstract {write(model)} name: whole over: actions` and then `{write(Struct(name, ('whole', *rest)))}`"
        )


class _Reader:
    def __init__(self, base: Snapshot, model: Term, facts: Facts) -> None:
        self._base, self._model, self._facts = base, model, facts
        facts.check_probabilities()
        self._state = self._state_variable()
        heads = [self._pair(head, 0, head) for head in facts.names[0]]
        conditions = [self._conditions(each) for each in facts.names[1]]
        values: dict[Term, set[Term]] = {}
        for variable, value in heads:
            values.setdefault(variable, set()).add(value)
        # The state variable needs no table of its own, since `probability/3` can give its prior.
        if self._state not in values and (used := {each[self._state] for each in conditions if self._state in each}):
            values[self._state] = used
        self._variables = variables = Axis(in_standard_order(values), "variable", model)
        self._values = [Axis(in_standard_order(values[each]), "value", each) for each in variables]
        self._heads: Indexes = np.array([self._places(*head) for head in heads])[facts.places[0]]
        self._rows = [self._numbered(each, term) for each, term in zip(conditions, facts.names[1])]

    def network(self) -> Network:
        source = place_of(self._base, Struct(STATE_VARIABLE[0], (self._model, self._state)))
        if self._state not in self._variables.places:
            problem = f"the network of `{write(self._model)}` has no variable `{write(self._state)}`"
            raise KBError(problem + self._variables.suggestion(self._state), source)
        owners, labels = np.unique(self._heads[:, 0], return_inverse=True)
        facts_of = dict(zip(owners.tolist(), map(np.array, Groups(labels).members)))
        factors = {variable: self._factor(variable, own) for variable, own in facts_of.items()}
        try:
            TopologicalSorter({variable: factor.scope[:-1] for variable, factor in factors.items()}).prepare()
        except CycleError as error:
            cycle = " depends on ".join(f"`{write(self._variables[each])}`" for each in reversed(error.args[1]))
            problem = f"a belief network cannot have a cycle, but {cycle}"
            raise self._facts.error(problem, facts_of[error.args[1][0]][0], advice="; remove one link") from None
        return Network(self._variables, self._values, factors, self._variables.place(self._state), source)

    def _state_variable(self) -> Term:
        wanted = Struct(STATE_VARIABLE[0], (self._model, variable := Var("Variable")))
        found = in_standard_order({answer[variable] for answer in self._base.solve(wanted)})
        if not found or not is_ground(found[0]):
            problem = f"the network of `{write(self._model)}` does not say which variable is the state"
            advice = f"; add `{write(wanted)}`, or `state:` to its `load`"
            raise KBError(problem + advice, self._facts.source(0))
        if len(found) > 1:
            problem = f"`{write(self._model)}` has two state variables, `{write(found[0])}` and `{write(found[1])}`"
            second = Struct(STATE_VARIABLE[0], (self._model, found[1]))
            raise KBError(f"{problem}; keep one", place_of(self._base, second))
        return found[0]

    def _pair(self, term: Term, column: int, name: Term) -> tuple[Term, Term]:
        """The sides of `Variable = Value`, which stands in `name` in one column of the facts."""
        if (pair := equation(term)) is None:
            problem = f"`{write(term)}` is not of the form `Variable = Value`"
            raise self._facts.error(problem, self._facts.row_with(column, name))
        return pair

    def _conditions(self, term: Term) -> dict[Term, Term]:
        items = list_items(term)
        conditions = dict([self._pair(item, 1, term) for item in items or ()])
        if items is None or len(conditions) < len(items):
            problem = "the parents must be a list of `Parent = Value`, with each parent once"
            raise self._facts.error(problem, self._facts.row_with(1, term))
        return conditions

    def _places(self, variable: Term, value: Term) -> tuple[int, int]:
        place = self._variables.place(variable)
        return place, self._values[place].place(value)

    def _numbered(self, conditions: dict[Term, Term], term: Term) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The parents that a list of conditions names, in order, and their values."""
        try:
            pairs = sorted([self._places(*pair) for pair in conditions.items()])
        except KBError as error:
            problem = f"each parent's value needs `conditional` facts of its own, but {error.message}"
            raise KBError(problem, self._facts.source(self._facts.row_with(1, term))) from None
        return tuple([parent for parent, _ in pairs]), tuple([value for _, value in pairs])

    def _factor(self, variable: int, own: Indexes) -> Factor:
        """The table of a variable, from the facts with these numbers."""
        lists, firsts, list_of = np.unique(self._facts.places[1][own], return_index=True, return_inverse=True)
        scopes, rows = zip(*[self._rows[each] for each in lists.tolist()])
        parents = mode(scopes)
        for scope, first in zip(scopes, firsts):
            if scope != parents:
                problem = f"the facts of `{write(self._variables[variable])}` must all name the same parents"
                raise self._facts.error(problem, own[firsts[scopes.index(parents)]], own[first])
        scope = (*parents, variable)
        *shape, width = [len(self._values[each]) for each in scope]
        if len(present := set(rows)) < math.prod(shape):
            absent = next(row for row in product(*map(range, shape)) if row not in present)
            raise KBError(
                f"a row of the network is missing; add `{self._wanted(scope, absent)}`", self._facts.source(own[0])
            )
        row_of = np.array(rows, np.intp) @ np.array([math.prod(shape[i + 1 :]) for i in range(len(shape))], np.intp)
        cells = row_of[list_of] * width + self._heads[own, 1]
        table = self._facts.filled(math.prod(shape) * width, cells, own).reshape(*shape, width)
        return Factor(scope, self._normalized(table, scope, own, cells // width))

    def _normalized(self, table: Floats, scope: tuple[int, ...], own: Indexes, row_of: Indexes) -> Floats:
        """The table with each row scaled to a sum of 1. A value may be left out of a row that sums to 1 without it."""
        stated = np.nan_to_num(table)
        totals = stated.sum(axis=-1, keepdims=True)
        for number in np.flatnonzero(np.abs(totals - 1) > EXACT_ENOUGH):
            row = tuple(map(int, np.unravel_index(number, table.shape[:-1])))
            absent = np.flatnonzero(np.isnan(table[row])).tolist()
            source = self._facts.source(own[row_of == number][0])
            if absent and totals[row] < 1:
                problem = f"a probability is missing; add `{self._wanted(scope, (*row, absent[0]))}`"
                raise KBError(problem, source)
            if not sums_to_one(stated[row]):
                problem = f"the probabilities of `{self._wanted(scope, row)}` sum to {sum_of(stated[row])}, not 1"
                raise KBError(problem, source)
        scaled: Floats = stated / totals
        return scaled

    def _wanted(self, scope: tuple[int, ...], places: tuple[int, ...]) -> str:
        """The fact for some values of the parents, and of their variable if that has a place too."""
        values = [*(self._values[each][place] for each, place in zip(scope, places)), Var("Value")]
        *conditions, head = (Struct("=", (self._variables[each], value)) for each, value in zip(scope, values))
        return write(Struct(CONDITIONAL[0], (self._model, head, make_list(conditions), Var("P"))))
