"""The probabilities of the base states for one decision: the model's or those `given:`, updated on `evidence:`."""

from collections.abc import Sequence

import numpy as np

from ...kb.errors import KBError
from ...kb.goals import negand
from ...kb.syntax.writer import write
from ...kb.terms import Struct, Term, Var, is_ground
from ..rules import evaluate
from .arrays import Floats
from .catalog import Catalog
from .decimals import difference
from .model import Axis, Model
from .predicates import LIKELIHOOD
from .reading import distribution, read_likelihoods
from .wording import quoting


def beliefs(known: Catalog, model: Model, given: Sequence[Term] | None, evidence: Sequence[Term]) -> Floats:
    """The probability of each base state that the model covers, after `given:` and `evidence:`."""
    detailed = model.detail.model
    states, every_state = detailed.states, known.model(detailed.name).states
    prior = detailed.probabilities if given is None else _given(given, states, every_state, model.name)
    if not evidence:
        return prior
    covered = every_state.select(tuple(states))
    # Bayes' rule, with exponents kept apart, so that no number of findings can round a probability to 0.
    fractions, exponents = np.frexp(prior)
    for finding, present in _findings(evidence).items():
        chances = read_likelihoods(known.base, detailed.name, finding, every_state)[covered]
        for place in np.flatnonzero(np.isnan(chances) & (prior > 0))[:1]:
            wanted = Struct(LIKELIHOOD[0], (detailed.name, finding, states[place], Var("P")))
            raise KBError(f"a likelihood is missing; add `{write(wanted)}`")
        chances = np.nan_to_num(chances)
        fractions, more = np.frexp(fractions * (chances if present else difference(1, chances)))
        exponents += more
    if not fractions.any():
        raise KBError("the evidence is impossible: it has probability 0 in every state that can hold")
    posterior: Floats = np.ldexp(fractions, exponents - exponents[fractions > 0].max())
    return posterior / float(posterior.sum())


def _given(given: Sequence[Term], states: Axis, every_state: Axis, model: Term) -> Floats:
    stated: dict[Term, float] = {}
    for item in given:
        if not (type(item) is Struct and item.name == "=" and len(item.args) == 2 and item.ground):
            raise KBError(f"`given:` takes a list of `State = Probability`, not `{write(item)}`{quoting(item)}")
        state, chance = item.args[0], evaluate(item.args[1])
        every_state.place(state)
        if not 0 <= chance <= 1:
            raise KBError(f"a probability must be from 0 to 1, in `{write(item)}`")
        if chance and state not in states.places:
            raise KBError(f"`{write(model)}` leaves out the state `{write(state)}`")
        if state in stated:
            raise KBError(f"`given:` names `{write(state)}` twice")
        stated[state] = chance
    return distribution(np.array([stated.get(state, 0.0) for state in states]), "the probabilities in `given:`")


def _findings(evidence: Sequence[Term]) -> dict[Term, bool]:
    """For each finding in the evidence, whether it is present."""
    findings: dict[Term, bool] = {}
    for item in evidence:
        absent = negand(item)
        finding, present = (item, True) if absent is None else (absent, False)
        if not is_ground(finding):
            raise KBError(f"`evidence:` takes findings without variables, not `{write(item)}`{quoting(item)}")
        if findings.setdefault(finding, present) != present:
            raise KBError(f"`evidence:` has `{write(finding)}` both present and absent")
    return findings
