"""The facts behind a model's numbers, as goals that a proof can go on from."""

from typing import NamedTuple

from ...kb.terms import Struct, Term, Var
from ...kb.unify import substitute
from ..base import Base
from ..rules.arithmetic import evaluate
from .model import Model
from .tables import ATTRIBUTE_UTILITY, PROBABILITY, UTILITY, WEIGHT


class Cell(NamedTuple):
    value: Term
    facts: list[Term]  # its utility, or its attributes' values
    working: list[Term]  # the weights, and the weighted sum

    @property
    def goals(self) -> list[Term]:
        return [*self.facts, *self.working]


def cell(base: Base, model: Model, action: Term, state: Term) -> Cell:
    facts, weights, total = [], [], None
    for attribute in model.attributes.names if model.attributes else ():
        for fact in _stated(base, ATTRIBUTE_UTILITY[0], model.name, action, state, attribute):
            weight = _stated(base, WEIGHT[0], model.name, attribute)[0]
            term = Struct("*", (weight.args[-1], fact.args[-1]))
            total = term if total is None else Struct("+", (total, term))
            facts.append(fact)
            weights.append(weight)
    if total is None:
        fact = _stated(base, UTILITY[0], model.name, action, state)[0]
        return Cell(fact.args[-1], [fact], [])
    return Cell(evaluate(total), [*facts], [*weights, worked(total)])


def probability(base: Base, model: Model, state: Term) -> list[Term]:
    """Nothing, where the model gives none."""
    return [*_stated(base, PROBABILITY[0], model.name, state)]


def worked(expression: Term) -> Term:
    return Struct("is", (evaluate(expression), expression))


def _stated(base: Base, table: str, *names: Term) -> list[Struct]:
    """The row with these names, if there is one."""
    value = Var()
    answers = base.solve(Struct(table, (*names, value)))
    return [Struct(table, (*names, substitute(value, answer))) for answer in answers]
