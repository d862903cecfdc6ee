"""A decision model as arrays. Its actions and states are in standard order, which is what settles every tie."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...kb.errors import KBError
from ...kb.syntax.writer import write
from ...kb.terms import Row, Term
from .arrays import Floats, Groups, Indexes
from .decimals import slack, tidy, weighted_sum
from .wording import suggestion

_MAX_SUGGESTED = 10_000  # names that are compared with a misspelt one; more would take seconds


class Axis(list[Term]):
    """The names of a model's actions, states or attributes, in the order of its arrays."""

    def __init__(self, terms: Sequence[Term], noun: str, model: Term) -> None:
        super().__init__(terms)
        self.noun, self.model = noun, model

    @cached_property
    def places(self) -> dict[Term, int]:
        return {term: place for place, term in enumerate(self)}

    def place(self, term: Term) -> int:
        if term not in self.places:
            raise KBError(f"`{write(self.model)}` has no {self.noun} `{write(term)}`{self.suggestion(term)}")
        return self.places[term]

    def suggestion(self, term: Term) -> str:
        return suggestion(term, self[:_MAX_SUGGESTED])

    def select(self, terms: Row | None) -> Indexes:
        """The places of the given names, or of all if none are given, in ascending order."""
        return np.arange(len(self)) if terms is None else np.array(sorted(set(map(self.place, terms))))

    def at(self, places: Indexes, model: Term | None = None) -> "Axis":
        return Axis([self[place] for place in places.tolist()], self.noun, self.model if model is None else model)


@dataclass(frozen=True, eq=False)
class Attributes:
    """The parts of an additive multiattribute utility."""

    names: Axis
    values: Floats  # by action, state and attribute; NaN where there is none
    weights: Floats

    def weighted(self, otherwise: Floats) -> Floats:
        """Each cell's weighted sum of attributes, or its value in `otherwise` if it has no attributes at all."""
        return np.where(np.isnan(self.values).all(axis=-1), otherwise, weighted_sum(self.values, self.weights))


@dataclass(frozen=True, eq=False)
class Detail:
    """The base model under an abstraction, and the category that each of its actions and states has come to be in."""

    model: "Model"
    action_of: Indexes
    state_of: Indexes


class Circumstances(NamedTuple):
    """What a base model's probabilities have come from, where they are not simply its own."""

    prior: Floats
    evidence: Row


class Preference(NamedTuple):
    expected: Floats  # the utility of each action
    best: int


@dataclass(frozen=True, eq=False)
class Model:
    name: Term
    actions: Axis
    states: Axis
    utilities: Floats  # by action and state; NaN where a cell is missing
    probabilities: Floats
    attributes: Attributes | None = None
    under: Detail | None = None  # if this is an abstraction
    context: Circumstances | None = None

    @property
    def detail(self) -> Detail:
        return self.under or Detail(self, np.arange(len(self.actions)), np.arange(len(self.states)))

    @property
    def detailed(self) -> "Model":
        """The base model under an abstraction, or else this model itself."""
        return self.under.model if self.under else self

    def totals(self, detailed: Floats) -> Floats:
        """The sums over each of its states of numbers whose last axis is the base states (equation 12)."""
        return detailed if self.under is None else Groups(self.under.state_of).reduce(np.add, detailed, -1)

    def choose(self, probabilities: Floats) -> Preference:
        """Each action's expected utility at these probabilities, and the best action (equations 1, 2 and 13)."""
        expected = weighted_sum(self.utilities, probabilities)
        doubt = slack(np.abs(self.utilities) @ probabilities)
        return Preference(expected, int((expected + doubt >= (expected - doubt).max()).argmax()))

    @cached_property
    def choice(self) -> Preference:
        """What `choose` gives at the model's own probabilities."""
        return self.choose(self.probabilities)

    @cached_property
    def regrets(self) -> Floats:
        """For each action and state, the state's probability times how far the action falls short of the best there."""
        regrets: Floats = (self.utilities.max(axis=0) - self.utilities) * self.probabilities
        return regrets

    @cached_property
    def magnitude(self) -> float:
        """The size of the expected utility of acting on the state, which sets how many digits a loss is good to."""
        return float(np.abs(self.utilities.max(axis=0)) @ self.probabilities)

    def shortfalls(self, actions: Indexes, other: int) -> Floats:
        """The expected utility that each of some actions gives up in the states where another is better."""
        sums = np.maximum(self.regrets[actions] - self.regrets[other], 0).sum(axis=1)
        return tidy(sums, self.magnitude + sums)

    def stand_ins(self, kept: Indexes) -> Indexes:
        """For each action, the place among the kept ones of the one that gives up least against it."""
        places = np.array([self.shortfalls(kept, action).argmin() for action in range(len(self.actions))])
        places[kept] = np.arange(len(kept))
        return places

    def part(self, actions: Row | None, states: Row | None) -> "Model":
        """The model on some of its actions and states, given that one of those states holds."""
        if actions is None and states is None:
            return self
        return self._at(self.actions.select(actions), self.states.select(states))

    def _at(self, rows: Indexes, columns: Indexes) -> "Model":
        attributes, under = self.attributes, self.under
        if attributes:
            attributes = replace(attributes, values=attributes.values[rows[:, None], columns])
        if under:
            base_rows = np.flatnonzero(np.isin(under.action_of, rows))
            base_columns = np.flatnonzero(np.isin(under.state_of, columns))
            action_of = rows.searchsorted(under.action_of[base_rows])
            state_of = columns.searchsorted(under.state_of[base_columns])
            under = Detail(under.model._at(base_rows, base_columns), action_of, state_of)
        context = self.context and self.context._replace(prior=_shares(self.context.prior[columns]))
        chances, cells = _shares(self.probabilities[columns]), self.utilities[rows[:, None], columns]
        actions, states = self.actions.at(rows), self.states.at(columns)
        return Model(self.name, actions, states, cells, chances, attributes, under, context)

    def reweighed(self, weights: Floats) -> "Model":
        assert self.attributes is not None
        attributes = replace(self.attributes, weights=weights)
        return replace(self, utilities=attributes.weighted(self.utilities), attributes=attributes)

    def complete(self) -> "Model":
        """The same model. Raises if one of its cells is missing."""
        if self._gaps.size:
            row, column = divmod(int(self._gaps[0]), len(self.states))
            attribute = None
            if self.attributes and not (absent := np.isnan(self.attributes.values[row, column])).all():
                attribute = self.attributes.names[absent.argmax()]
            raise missing_cell(self.name, self.actions[row], self.states[column], attribute, self._gaps.size)
        return self

    @cached_property
    def _gaps(self) -> Indexes:
        return np.flatnonzero(np.isnan(self.utilities))


def _shares(chances: Floats) -> Floats:
    """Probabilities scaled to a sum of 1; equal ones, if all are 0."""
    return chances / chances.sum() if chances.any() else np.full(len(chances), 1 / len(chances))


def missing_cell(model: Term, action: Term, state: Term, attribute: Term | None, count: int) -> KBError:
    what = "utility" if attribute is None else f"value of `{write(attribute)}`"
    others = f", and {count - 1:,} more cells are missing" if count > 2 else ", nor one more cell" * (count - 1)
    return KBError(
        f"`{write(model)}` has no {what} for the action `{write(action)}` in the state `{write(state)}`{others}"
    )
