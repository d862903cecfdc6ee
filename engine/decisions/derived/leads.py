"""What makes one action better than another: how much of its lead comes from each state, and from each finding."""

import numpy as np

from ....kb.syntax.writer import write
from ....kb.terms import Struct, Term
from ...core.computed import Reasons
from ...core.snapshot import Snapshot
from ..arrays import Floats
from ..catalog import catalog
from ..decimals import INFERENCE_ERROR, as_term, difference, product, tidy
from ..model import Model
from ..wording import figure
from .premises import cell, probability

_STATES_FOR, _STATES_AGAINST, _FINDINGS = 3, 1, 2  # that an explanation names, at a line each


def _differences(model: Model, action: Term, other: Term) -> Floats:
    detailed = model.detailed
    return difference(*(detailed.utilities[detailed.actions.place(each)] for each in (action, other)))


def state_leads(model: Model, action: Term, other: Term) -> Floats:
    """For each base state, its probability times how much better the action is there than the other."""
    return product(model.detailed.probabilities, _differences(model, action, other))


def findings_of(model: Model) -> list[Term]:
    """The evidence of the context that a model was made for."""
    context = model.detailed.context
    return list(dict.fromkeys(context.evidence)) if context else []


def _without(base: Snapshot, model: Model, finding: Term) -> Floats:
    """The probabilities of the base states, had one finding not been made."""
    beliefs = catalog(base).beliefs(model)
    chances = beliefs.after(tuple([each for each in beliefs.context.evidence if each != finding]))
    assert chances is not None  # since the whole of the evidence is possible
    return chances


def finding_lead(base: Snapshot, model: Model, action: Term, other: Term, finding: Term) -> int | float:
    """How much less the action's lead over the other would be without one finding."""
    differences, moves = (
        _differences(model, action, other),
        model.detailed.probabilities - _without(base, model, finding),
    )
    return as_term(tidy(differences @ moves, INFERENCE_ERROR * np.abs(differences).max()))


def telling_states(model: Model, action: Term, other: Term, category: int | None = None) -> list[Term]:
    """The `state_lead` goals that speak most for the action, and most against it; in one category if that is given."""
    leads, states = state_leads(model, action, other), model.detailed.states
    if category is not None:
        leads = np.where(model.detail.state_of == category, leads, 0)
    best = [each for each in (-leads).argsort(kind="stable")[:_STATES_FOR] if leads[each] > 0]
    worst = [each for each in leads.argsort(kind="stable")[:_STATES_AGAINST] if leads[each] < 0]
    return [Struct("state_lead", (model.name, action, other, states[i], as_term(leads[i]))) for i in best + worst]


def telling_findings(base: Snapshot, model: Model, action: Term, other: Term) -> list[Term]:
    """The `finding_lead` goals that speak most for the action."""
    leads = {each: finding_lead(base, model, action, other, each) for each in findings_of(model)}
    best = [each for each in sorted(leads, key=lambda each: -leads[each])[:_FINDINGS] if leads[each] > 0]
    return [Struct("finding_lead", (model.name, action, other, each, leads[each])) for each in best]


def why_state_lead(base: Snapshot, model: Model, action: Term, other: Term, state: Term, _: Term) -> Reasons:
    detailed = model.detailed
    column, rows = detailed.states.place(state), [detailed.actions.place(each) for each in (action, other)]
    own, theirs = map(figure, detailed.utilities[rows, column])
    note = f"{own} against {theirs}, with probability {figure(detailed.probabilities[column])}"
    note += " in this context" if detailed.context else ""
    if (parts := detailed.attributes) and not np.isnan(values := parts.values[rows, column]).any():
        shares = (values[0] - values[1]) * parts.weights
        note += f"; mostly {write(parts.names[int(shares.argmax() if shares.sum() > 0 else shares.argmin())])}"
    cells = (cell(base, detailed, each, state) for each in (action, other))
    return Reasons([*probability(base, detailed, state), *cells], note, is_summary=True)


def why_finding_lead(base: Snapshot, model: Model, action: Term, other: Term, finding: Term, _: Term) -> Reasons:
    instead = model.choose(model.totals(_without(base, model, finding))).best
    still = "still " if instead == model.choice.best else ""
    return Reasons([], f"without it, {write(model.actions[instead])} would {still}be best", is_summary=True)
