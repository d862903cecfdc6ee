"""Reads a decision model from facts and rules, a column at a time, and names what is wrong with it."""

import math
from collections.abc import Callable
from itertools import filterfalse

import numpy as np

from ...kb.columns.block import Block
from ...kb.columns.keys import group, sorted_distinct
from ...kb.errors import KBError, Source, located
from ...kb.syntax.writer import write
from ...kb.terms import Key, Struct, Term, Var, args_of, in_standard_order, is_ground, key_of, standard_order
from ...kb.unify import rename, substitute, unify
from ..core.snapshot import Snapshot
from ..rules import evaluate
from .arrays import Floats, Indexes, allocate
from .decimals import as_term
from .model import Attributes, Axis, Model, missing_cell
from .networks.network import Network
from .predicates import ATTRIBUTE_UTILITY, LARGEST_NUMBER, PROBABILITY, UTILITY, WEIGHT
from .probabilities import distribution

_AGREEMENT = 1e-12  # the share by which a stated utility may differ from the weighted sum of its attributes
_SPARSE_CELLS = 1_000_000  # a model with more missing cells than this, and than it has, is not laid out


class Facts:
    """The rows of one predicate that start with some given arguments: columns of names, and then one of numbers."""

    def __init__(self, base: Snapshot, key: Key, *given: Term) -> None:
        self._base, self._name, self._given = base, key[0], given
        self._symbols = base.store.codes.symbols
        outputs = [Var() for _ in range(key[1] - len(given))]
        query, inputs = base.prepare(Struct(key[0], (*given, *outputs)), outputs)
        *self.places, numbers = query.columns(inputs)
        self._numbers = Block([numbers], numbers, self._symbols)  # only a block keeps its codes between commands
        self.names: list[list[Term]] = []  # the distinct ones of each column, among which each row has its place
        for column, codes in enumerate(self.places):
            [distinct], self.places[column] = group([codes]) if len(codes) else ([codes], codes)
            self.names.append(self._symbols.decode(distinct))
        self.values: Floats = self._symbols.floats(numbers)
        self._check()

    def __len__(self) -> int:
        return len(self.values)

    def _check(self) -> None:
        for row in np.flatnonzero(np.isnan(self.values)):
            value = self._symbols.term(int(self._numbers.columns[0][row]))
            match value:
                case Struct("/", (int() | float(), int() | float() as divisor)) if divisor:
                    value = evaluate(value)
            if not isinstance(value, int | float):
                empty = " (an empty cell)" if value == "null" else ""
                raise self.error(f"`{write(value)}`{empty} is not a number", row)
            if abs(value) > LARGEST_NUMBER:
                raise self.error(f"a decision model takes numbers up to {LARGEST_NUMBER}", row)
            self.values[row] = value
        for column, names in enumerate(self.names):
            for name in filterfalse(is_ground, names):
                problem = "a variable stands where a name should"
                raise self.error(problem, self.row_with(column, name), advice="; bind it in a rule's body")

    def check_probabilities(self) -> None:
        for row in np.flatnonzero((self.values < 0) | (self.values > 1)):
            raise self.error("a probability must be from 0 to 1", row)

    def cells(self, *axes: Axis) -> Indexes:
        """Each row's place in a grid with an axis for each leading column, of which the first runs fastest."""
        cells = np.zeros(len(self), np.intp)
        for column, axis in reversed(list(enumerate(axes))):
            if strangers := [name for name in self.names[column] if name not in axis.places]:
                stranger = min(strangers, key=standard_order)
                problem = f"`{write(axis.model)}` has no utilities for the {axis.noun} `{write(stranger)}`"
                raise self.error(problem, self.row_with(column, stranger), advice=axis.suggestion(stranger))
            cells *= len(axis)
            cells += np.array([axis.places[name] for name in self.names[column]], np.intp).take(self.places[column])
        return cells

    def grid(self, *axes: Axis) -> Floats:
        """The numbers, laid out so that a state's utilities lie together. A cell that no row fills is NaN."""
        shape = tuple(map(len, axes))
        return self.filled(math.prod(shape), self.cells(*axes)).reshape(shape, order="F")

    def filled(self, size: int, cells: Indexes, rows: Indexes | slice = slice(None)) -> Floats:
        """An array with the numbers of some rows in the given cells, and NaN in the others."""
        flat: Floats = allocate(size, np.float64, f"the table `{self._name}`")
        flat.fill(np.nan)
        flat[cells] = values = self.values[rows]
        for one in np.flatnonzero(flat[cells] != values):
            other = np.argmax((cells == cells[one]) & (values != values[one]))
            raise self.error(
                "one cell has two values", *np.arange(len(self))[rows][[one, other]], advice="; remove one"
            )
        return flat

    def error(self, problem: str, *rows: int | np.intp, advice: str = "") -> KBError:
        shown = " and ".join(f"`{write(self._fact(row))}`" for row in rows)
        return KBError(f"{problem}, in {shown}{advice}", self.source(rows[-1]))

    def source(self, row: int | np.intp) -> Source | None:
        return place_of(self._base, self._fact(row))

    def _fact(self, row: int | np.intp) -> Term:
        names = [names[places[row]] for names, places in zip(self.names, self.places)]
        return Struct(self._name, (*self._given, *names, self._symbols.term(int(self._numbers.columns[0][row]))))

    def row_with(self, column: int, name: Term) -> np.intp:
        return np.argmax(self.places[column] == self.names[column].index(name))


def place_of(base: Snapshot, goal: Term) -> Source | None:
    """Where a fact that matches a goal was stated, or else the first of the user's rules that could give one."""
    for fact in base.store.facts(goal):
        return base.store.source_of(fact)
    rules = [rule for rule in base.store.rules(key_of(goal)) if rule.owner is None]
    return next((rule.source for rule in rules if unify(rename(goal), rule.head) is not None), None)


def read_model(base: Snapshot, name: Term, parts: Facts, network: Callable[[], Network | None]) -> Model | None:
    """The model of this name, or None if it has no utilities. `parts` are the values of its attributes.

    Cells may be missing, since an abstraction may leave them out.
    """
    plain = Facts(base, UTILITY, name)
    if not plain and not parts:
        return None
    actions = _names(plain.names[0] + parts.names[0], "action", name)
    states = _names(plain.names[1] + parts.names[1], "state", name)
    _refuse_sparse([plain, parts], actions, states)
    utilities, attributes = plain.grid(actions, states), None
    if parts:
        names = _names(parts.names[2], "attribute", name)
        attributes = Attributes(names, parts.grid(actions, states, names), _weights(base, names))
        utilities = attributes.weighted(utilities)
        weighted = utilities.ravel("F")[plain.cells(actions, states)]
        for row in np.flatnonzero(np.abs(weighted - plain.values) > _AGREEMENT * np.abs(plain.values)):
            problem = f"its attributes weigh {as_term(weighted[row])}, not what is stated"
            raise plain.error(f"one cell has two values: {problem}", row)
    return Model(name, actions, states, utilities, _probabilities(base, states, network()), attributes)


def _names(terms: list[Term], noun: str, model: Term) -> Axis:
    return Axis(in_standard_order(set(terms)), noun, model)


def _refuse_sparse(tables: list[Facts], actions: Axis, states: Axis) -> None:
    """Raise for the first missing cell if most are missing, before a huge grid is laid out for them."""
    size = len(actions) * len(states)
    if size > 2 * sum(map(len, tables)) + _SPARSE_CELLS:
        columns, rows = divmod(np.concatenate([table.cells(actions, states) for table in tables]), len(actions))
        filled = sorted_distinct(rows * len(states) + columns)
        action, state = divmod(int(np.argmax(np.append(filled, -1) != np.arange(len(filled) + 1))), len(states))
        raise missing_cell(actions.model, actions[action], states[state], None, size - len(filled))


def _weights(base: Snapshot, attributes: Axis) -> Floats:
    weights = Facts(base, WEIGHT, attributes.model).grid(attributes)
    for place in np.flatnonzero(np.isnan(weights)):
        wanted = Struct(WEIGHT[0], (attributes.model, attributes[place], Var("W")))
        raise KBError(f"the attribute `{write(attributes[place])}` has no weight; add `{write(wanted)}`")
    return weights


def _probabilities(base: Snapshot, states: Axis, network: Network | None) -> Floats:
    """Those that `probability/3` gives; or else the network's; or else equal ones."""
    if network:
        _check_states(states, network)
    table = Facts(base, PROBABILITY, states.model)
    if not table:
        return np.full(len(states), 1 / len(states)) if network is None or network.prior is None else network.prior
    table.check_probabilities()
    stated = table.grid(states)
    absent = [f"; none is given for `{write(states[place])}`" for place in np.flatnonzero(np.isnan(stated))[:1]]
    with located(table.source(0)):
        return distribution(np.nan_to_num(stated), f"the probabilities of `{write(states.model)}`", *absent)


def _check_states(states: Axis, network: Network) -> None:
    """Raise unless the states that have utilities are just the values of the state variable."""
    values, model = network.values[network.state], write(states.model)
    for state in filterfalse(values.places.__contains__, states):
        problem = f"`{model}` has utilities for `{write(state)}`, which is no value of `{write(values.model)}`"
        raise KBError(problem + values.suggestion(state), network.source)
    for value in filterfalse(states.places.__contains__, values):
        problem = f"`{model}` has no utilities for the value `{write(value)}` of `{write(values.model)}`"
        raise KBError(f"{problem}; each value of the state variable is a state", network.source)


def model_names(base: Snapshot) -> list[Term]:
    """The names of the base models. The user's clauses are asked one by one, so that no abstraction is computed."""
    names: set[Term] = set()
    for key in (UTILITY, ATTRIBUTE_UTILITY):
        for block in base.store.relations[key].columns() if key in base.store.relations else ():
            names.update(base.store.codes.symbols.decode(sorted_distinct(block.columns[0].copy())))
        for rule in base.store.rules(key):
            if rule.owner is None:
                name = args_of(rule.head)[0]
                answers = [{}] if is_ground(name) else base.solve(rule.goal.term)
                names.update(substitute(name, answer) for answer in answers)
    return in_standard_order([name for name in names if is_ground(name)])
