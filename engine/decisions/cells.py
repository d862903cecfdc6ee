"""The facts behind a model's numbers, as goals that a proof can go on from."""

from ...kb.terms import Struct, Term, Var
from ..base import Base
from ..rules.arithmetic import evaluate
from .decimals import as_term
from .model import Model
from .tables import ATTRIBUTE_UTILITY, PROBABILITY, UTILITY, WEIGHT


def cell(base: Base, model: Model, action: Term, state: Term) -> Struct:
    """The goal that gives a cell's utility, which is its last argument."""
    if model.attributes is None:
        return _stated(base, UTILITY[0], model.name, action, state)[0]
    value = model.utilities[model.actions.place(action), model.states.place(state)]
    return Struct("cell_utility", (model.name, action, state, as_term(value)))


def parts(base: Base, model: Model, action: Term, state: Term) -> list[Term]:
    """A cell's attributes, their weights and the weighted sum; or its plain utility."""
    goals: list[Term] = []
    total: Term | None = None
    for attribute in model.attributes.names if model.attributes else ():
        for value in _stated(base, ATTRIBUTE_UTILITY[0], model.name, action, state, attribute):
            weight = _stated(base, WEIGHT[0], model.name, attribute)[0]
            goals += weight, value
            term = Struct("*", (weight.args[-1], value.args[-1]))
            total = term if total is None else Struct("+", (total, term))
    return [*_stated(base, UTILITY[0], model.name, action, state)] if total is None else [*goals, worked(total)]


def probability(base: Base, model: Model, state: Term) -> list[Term]:
    """Nothing, where the model gives none."""
    return [*_stated(base, PROBABILITY[0], model.name, state)]


def worked(expression: Term) -> Term:
    return Struct("is", (evaluate(expression), expression))


def _stated(base: Base, table: str, *names: Term) -> list[Struct]:
    """The row with these names, if there is one."""
    value = Var()
    return [Struct(table, (*names, answer[value])) for answer in base.solve(Struct(table, (*names, value)))]
