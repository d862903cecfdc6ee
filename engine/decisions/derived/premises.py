"""The facts behind a model's numbers and a group's span, as goals that a proof can go on from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....kb.syntax.writer import write
from ....kb.terms import NIL, Struct, Term, Var
from ...core.snapshot import Snapshot
from ...rules import evaluate
from ..abstraction import Abstraction
from ..decimals import as_term, rounded
from ..model import Model
from ..predicates import ATTRIBUTE_UTILITY, CONDITIONAL, PROBABILITY, STATE_VARIABLE, UTILITY, WEIGHT
from ..wording import figure


def cell(base: Snapshot, model: Model, action: Term, state: Term) -> Struct:
    """The goal that gives a cell's utility, which is its last argument."""
    if model.attributes is None:
        return stated(base, UTILITY[0], model.name, action, state)[0]
    value = model.utilities[model.actions.place(action), model.states.place(state)]
    return Struct("cell_utility", (model.name, action, state, as_term(value)))


def parts(base: Snapshot, model: Model, action: Term, state: Term) -> list[Term]:
    """The goals behind a cell: its attributes, their weights and the weighted sum; or else its plain utility."""
    goals: list[Term] = []
    total: Term | None = None
    for attribute in model.attributes.names if model.attributes else ():
        for value in stated(base, ATTRIBUTE_UTILITY[0], model.name, action, state, attribute):
            weight = stated(base, WEIGHT[0], model.name, attribute)[0]
            goals += weight, value
            term = Struct("*", (weight.args[-1], value.args[-1]))
            total = term if total is None else Struct("+", (total, term))
    return [*stated(base, UTILITY[0], model.name, action, state)] if total is None else [*goals, worked(total)]


def probability(base: Snapshot, model: Model, state: Term) -> list[Term]:
    """The premise for a state's probability: the goal that states it, or the one that names the network's state."""
    return stated_probability(base, model, state) or [*stated(base, STATE_VARIABLE[0], model.name)]


def stated_probability(base: Snapshot, model: Model, state: Term) -> list[Term]:
    """The goal that gives a state's probability before any evidence, or no goal if the model gives none."""
    if base.holds(Struct(PROBABILITY[0], (model.name, Var(), Var()))):
        return [*stated(base, PROBABILITY[0], model.name, state)]
    heads = [Struct("=", (goal.args[-1], state)) for goal in stated(base, STATE_VARIABLE[0], model.name)]
    return [goal for head in heads for goal in stated(base, CONDITIONAL[0], model.name, head, NIL)]


def worked(expression: Term) -> Term:
    """The true goal `Value is Expression`."""
    return Struct("is", (evaluate(expression), expression))


def stated(base: Snapshot, table: str, *names: Term) -> list[Struct]:
    """The true goals of a predicate that start with these arguments and have one more."""
    value = Var()
    return [Struct(table, (*names, answer[value])) for answer in base.solve(Struct(table, (*names, value)))]


class Gap(NamedTuple):
    """The members with the greatest and the least utility in the coordinate where a group is widest."""

    abstraction: Abstraction
    coordinate: int
    high: int
    low: int
    span: int | float

    @property
    def ends(self) -> list[int]:
        return list(dict.fromkeys([self.high, self.low]))

    def cell(self, base: Snapshot, member: int) -> Struct:
        abstraction = self.abstraction
        names = abstraction.coordinates[self.coordinate], abstraction.items[member]
        return cell(base, abstraction.source, *(names if abstraction.recipe.over == "states" else names[::-1]))

    def goals(self, base: Snapshot) -> list[Term]:
        """The goals that show the span: the two cells, and the subtraction."""
        high, low = self.cell(base, self.high), self.cell(base, self.low)
        width: Term = Struct("-", (high.args[-1], low.args[-1]))
        goals: list[Term] = [high, low]
        if (weights := self.abstraction.space.span_weights) is not None:
            width = Struct("*", (as_term(rounded(weights[self.coordinate])), width))
            goals += probability(base, self.abstraction.source, self.abstraction.coordinates[self.coordinate])
        return list(dict.fromkeys([*goals, worked(width)]))

    @property
    def place(self) -> str:
        coordinates = self.abstraction.coordinates
        return f"{'on' if coordinates.noun == 'action' else 'in'} {write(coordinates[self.coordinate])}"

    @property
    def wording(self) -> str:
        if not self.span:
            return f"they are alike for every {self.abstraction.coordinates.noun}, such as {self.place[3:]}"
        items, values = self.abstraction.items, self.abstraction.space.points[:, self.coordinate]
        high, low = (f"{write(items[end])} ({figure(values[end])})" for end in (self.high, self.low))
        return f"{high} and {low} differ most {self.place}"


def gap(abstraction: Abstraction, members: Sequence[int], preferred: Sequence[int] = ()) -> Gap:
    """The widest gap among some members. Ties go to the preferred ones; if all are alike, to the greatest utility."""
    space, order = abstraction.space, list(dict.fromkeys([*preferred, *members]))
    points = space.points[order]
    high, low = points.max(axis=0), points.min(axis=0)
    spans = space.span_along(np.arange(len(high)), high, low)
    coordinate = int(spans.argmax() if spans.any() else high.argmax())
    values = points[:, coordinate]
    top = int(values.argmax())
    bottom = int(values.argmin()) if spans.any() else min(1, len(order) - 1)
    return Gap(abstraction, coordinate, order[top], order[bottom], as_term(spans[coordinate]))
