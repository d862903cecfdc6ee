"""Reads a decision model from facts and rules, a column at a time, and names what is wrong with it."""

from collections.abc import Sequence

import numpy as np

from ...kb.columns.keys import sorted_distinct
from ...kb.columns.symbols import Column
from ...kb.errors import KBError, did_you_mean
from ...kb.syntax.writer import write
from ...kb.terms import Key, Struct, Term, Var, args_of, is_ground, standard_order
from ...kb.unify import substitute
from ..base import Base
from .arrays import Floats, Indexes, allocate
from .decimals import as_term, tidy
from .model import Attributes, Model, Names, missing_cell
from .predicates import ATTRIBUTE_UTILITY, LARGEST_NUMBER, LIKELIHOOD, PROBABILITY, UTILITY, WEIGHT

_SUM_SLACK = 1e-9
_SPARSE_CELLS = 1_000_000  # a model with more missing cells than this, and than it has, is not laid out


class Columns:
    """The rows of one predicate that start with some given arguments: columns of names, and then one of numbers."""

    def __init__(self, base: Base, key: Key, *given: Term) -> None:
        self._base, self._name, self._given = base, key[0], given
        self._symbols = base.store.codes.symbols
        outputs = [Var() for _ in range(key[1] - len(given))]
        query, inputs = base.prepare(Struct(key[0], (*given, *outputs)), outputs)
        self._columns = query.columns(inputs)
        self.values = self._numbers()

    def __len__(self) -> int:
        return len(self.values)

    def _numbers(self) -> Floats:
        codes = self._columns[-1]
        values: Floats = self._symbols.floats(codes)
        for row in np.flatnonzero(np.isnan(values)):
            value = self._symbols.term(int(codes[row]))
            if not isinstance(value, int):
                empty = " (an empty cell)" if value == "null" else ""
                raise self.error(f"`{write(value)}`{empty} is not a number", row)
            if abs(value) > LARGEST_NUMBER:
                raise self.error(f"a decision model takes numbers up to {LARGEST_NUMBER}", row)
            values[row] = value
        return values

    def _fact(self, row: int | np.intp) -> Term:
        return Struct(self._name, (*self._given, *(self._symbols.term(int(column[row])) for column in self._columns)))

    def error(self, problem: str, *rows: int | np.intp) -> KBError:
        facts = [self._fact(row) for row in rows]
        shown = " and ".join(f"`{write(fact)}`" for fact in facts)
        source = self._base.store.source_of(facts[-1]) if is_ground(facts[-1]) else None
        return KBError(f"{problem}, in {shown}", source)

    def terms(self, column: int) -> list[Term]:
        """The distinct names in a column."""
        codes = sorted_distinct(self._columns[column].copy())
        terms = self._symbols.decode(codes)
        for code, term in zip(codes, terms):
            if not is_ground(term):
                row = np.argmax(self._columns[column] == code)
                raise self.error("a variable stands where a name should; bind it in a rule's body", row)
        return terms

    def places(self, column: int, names: Names) -> Indexes:
        """Where each row's name is among these."""
        if strangers := [term for term in self.terms(column) if term not in names.places]:
            stranger = min(strangers, key=standard_order)
            row = np.argmax(self._columns[column] == self._symbols.code(stranger))
            advice = did_you_mean(write(stranger), map(write, names))
            error = self.error(f"`{write(names.model)}` has no utilities for the {names.noun} `{write(stranger)}`", row)
            raise KBError(error.message + advice, error.source)
        return _positions(self._columns[column], self._symbols.encode(names))

    def grid(self, places: Sequence[Indexes], shape: tuple[int, ...]) -> Floats:
        """The numbers, laid out. A cell that no row fills is NaN."""
        grid: Floats = allocate(shape, np.float64, f"the table `{self._name}`")
        grid.fill(np.nan)
        cells, flat = np.ravel_multi_index(tuple(places), shape), grid.ravel()
        flat[cells] = self.values
        for row in np.flatnonzero(flat[cells] != self.values)[:1]:
            other = np.argmax((cells == cells[row]) & (self.values != self.values[row]))
            raise self.error("one cell has two values", row, other)
        return grid

    def vector(self, names: Names) -> Floats:
        return self.grid([self.places(0, names)], (len(names),))

    def check_probabilities(self) -> None:
        for row in np.flatnonzero((self.values < 0) | (self.values > 1))[:1]:
            raise self.error("a probability must be from 0 to 1", row)


def _positions(codes: Column, known: Column) -> Indexes:
    """The place of each code among the known ones: by table where they are close together, else by search."""
    low, width = int(known.min()), int(known.max()) - int(known.min()) + 1
    if width <= 4 * len(codes):
        table = np.empty(width, np.intp)
        table[known - low] = np.arange(len(known))
        return table.take(codes - low)
    order = known.argsort()
    return order[known[order].searchsorted(codes)]


def read_model(base: Base, name: Term, parts: Columns) -> Model | None:
    """`parts` are its attributes' values. Cells may be missing, since an abstraction may leave them out."""
    plain = Columns(base, UTILITY, name)
    tables = [table for table in (plain, parts) if len(table)]
    if not tables:
        return None
    actions, states = (
        _names([term for table in tables for term in table.terms(column)], noun, name)
        for column, noun in enumerate(("action", "state"))
    )
    places = {table: [table.places(0, actions), table.places(1, states)] for table in (plain, parts)}
    _refuse_sparse(name, actions, states, list(places.values()))
    utilities = plain.grid(places[plain], (len(actions), len(states)))
    attributes = None
    if len(parts):
        names = _names(parts.terms(2), "attribute", name)
        values = parts.grid([parts.places(2, names), *places[parts]], (len(names), *utilities.shape))
        attributes = Attributes(names, _weights(base, names), values)
        utilities = attributes.weighted(utilities)
        for row in np.flatnonzero(np.abs(utilities[*places[plain]] - plain.values) > 1e-12 * np.abs(plain.values))[:1]:
            weighted = as_term(utilities[*places[plain]][row])
            raise plain.error(f"one cell has two values: its attributes weigh {weighted}, not what is stated", row)
    return Model(name, actions, states, utilities, _probabilities(base, states), attributes)


def _names(terms: list[Term], noun: str, model: Term) -> Names:
    return Names(sorted(set(terms), key=standard_order), noun, model)


def _refuse_sparse(name: Term, actions: Names, states: Names, places: list[list[Indexes]]) -> None:
    count = sum(len(rows) for rows, _ in places)
    if len(actions) * len(states) > 2 * count + _SPARSE_CELLS:
        filled = sorted_distinct(np.concatenate([rows * len(states) + columns for rows, columns in places]))
        row, column = divmod(int(np.argmax(np.append(filled, -1) != np.arange(len(filled) + 1))), len(states))
        raise missing_cell(name, actions[row], states[column], None, len(actions) * len(states) - len(filled))


def _weights(base: Base, attributes: Names) -> Floats:
    weights = Columns(base, WEIGHT, attributes.model).vector(attributes)
    for place in np.flatnonzero(np.isnan(weights))[:1]:
        wanted = Struct(WEIGHT[0], (attributes.model, attributes[place], Var("W")))
        raise KBError(f"the attribute `{write(attributes[place])}` has no weight; add `{write(wanted)}`")
    return weights


def _probabilities(base: Base, states: Names) -> Floats:
    table = Columns(base, PROBABILITY, states.model)
    if not len(table):
        return np.full(len(states), 1 / len(states))
    table.check_probabilities()
    stated = table.vector(states)
    absent = [f"; none is given for `{write(states[place])}`" for place in np.flatnonzero(np.isnan(stated))[:1]]
    return distribution(np.nan_to_num(stated), f"the probabilities of `{write(states.model)}`", *absent)


def distribution(probabilities: Floats, what: str, advice: str = "") -> Floats:
    """They must sum to 1, but for the last digits of thirds and the like."""
    total = as_term(tidy(probabilities.sum(), 10))
    if abs(total - 1) > _SUM_SLACK:
        raise KBError(f"{what} sum to {total}, not 1{advice}")
    return probabilities / total


def read_likelihoods(base: Base, model: Term, finding: Term, states: Names) -> Floats:
    """The chance of a finding in each state, or NaN where none is given."""
    table = Columns(base, LIKELIHOOD, model, finding)
    if not len(table):
        known = Var()
        answers = base.solve(Struct(LIKELIHOOD[0], (model, known, Var(), Var())))
        advice = did_you_mean(write(finding), [write(answer[known]) for answer in answers])
        raise KBError(f"`{write(model)}` has no `likelihood` for the finding `{write(finding)}`{advice}")
    table.check_probabilities()
    return table.vector(states)


def model_names(base: Base) -> list[Term]:
    """Those of the base models. The user's clauses are asked one by one, so that no abstraction is computed."""
    names: set[Term] = set()
    for key in (UTILITY, ATTRIBUTE_UTILITY):
        for block in base.store.relations[key].columns() if key in base.store.relations else ():
            names.update(base.store.codes.symbols.decode(sorted_distinct(block.columns[0].copy())))
        for rule in base.store.rules(key):
            if rule.owner is None:
                name = args_of(rule.head)[0]
                answers = [{}] if is_ground(name) else base.solve(rule.body)
                names.update(substitute(name, answer) for answer in answers)
    return sorted(filter(is_ground, names), key=standard_order)
