"""The probabilities of the base states in a context: the model's or those `given:`, updated on `evidence:`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kb.errors import KBError
from ...kb.syntax.writer import write
from ...kb.terms import Row, Term, is_ground
from ..core.snapshot import Snapshot
from ..rules import evaluate
from .arrays import Floats, Groups, Indexes
from .decimals import INFERENCE_ERROR, tidy
from .findings import Findings
from .model import Circumstances, Model
from .predicates import equation
from .probabilities import distribution
from .wording import listed, quoting

_MOST_SIFTED = 200  # items of impossible evidence that are left out in turn, at an inference each, to name the culprits
_LISTED = 200  # characters of those in the message


class Beliefs(NamedTuple):
    """What is believed of the base states that a model covers. `covered` has their places among all the states."""

    base: Snapshot
    findings: Findings
    model: Model
    covered: Indexes | slice
    context: Circumstances

    @classmethod
    def of(
        cls, base: Snapshot, findings: Findings, model: Model, given: Sequence[Term] | None, evidence: Sequence[Term]
    ) -> "Beliefs":
        """The model's own context with more evidence. Probabilities that are `given` take the place of that context."""
        detailed, every_state = model.detailed, findings.states
        covered = (
            slice(None) if len(detailed.states) == len(every_state) else every_state.select(tuple(detailed.states))
        )
        prior, earlier = detailed.context or (detailed.probabilities, ())
        if given is not None:
            prior, earlier = _given(given, model, findings), ()
        return cls(base, findings, model, covered, Circumstances(prior, (*earlier, *evidence)))

    def posterior(self) -> Floats:
        """The probability of each base state after the evidence. Raises if that is impossible."""
        items = self.context.evidence
        if (posterior := self.after(items)) is not None:
            return posterior
        needed = list(items)
        for item in items if len(items) <= _MOST_SIFTED else ():
            fewer = [each for each in needed if each != item]
            needed = fewer if self.after(tuple(fewer)) is None else needed
        named = f"`{listed(needed, _LISTED)}` has" if len(items) <= _MOST_SIFTED else "it has"
        raise KBError(f"the evidence is impossible: {named} probability 0 in every state that can hold")

    def after(self, items: Row) -> Floats | None:
        """The probability of each base state after just this evidence, by Bayes' rule; None if it is impossible."""
        prior = self.context.prior
        if not items:
            return prior
        fractions, exponents = np.frexp(prior)
        for factor in self.findings.likelihoods(self.findings.observe(self.base, items), self._possible(prior)):
            fractions, more = np.frexp(fractions * factor.fractions[self.covered])
            exponents += more + factor.exponents[self.covered]
        if not len(alive := exponents[fractions > 0]):
            return None
        posterior: Floats = np.ldexp(fractions, exponents - alive.max())
        return posterior / float(posterior.sum())

    def chances(self, weights: Floats) -> dict[Term, Floats]:
        """For each variable still open, the probability of each value (rows) in each base state that has weight."""
        evidence = self.findings.observe(self.base, self.context.evidence)
        found = self.findings.chances(self.base, evidence, self._possible(weights))
        return {variable: table[:, self.covered] for variable, table in found.items()}

    def likelihoods(self) -> dict[Term, Floats]:
        """For each finding still open, its mean probability in each of the model's states; NaN where one is missing."""
        groups, found = Groups(self.model.detail.state_of), dict[Term, Floats]()
        shares = groups.shares(self.model.detailed.probabilities)
        for variable, table in self.chances(np.zeros(len(shares))).items():
            known = np.where(table.any(axis=0) | (shares == 0), table * shares, np.nan)
            means = groups.reduce(np.add, known, 1)
            found |= dict(zip(self.findings.named(self.base, variable), tidy(means, INFERENCE_ERROR * means)))
        return found

    def _possible(self, weights: Floats) -> NDArray[np.bool_]:
        possible = np.zeros(len(self.findings.states), bool)
        possible[self.covered] = weights > 0
        return possible

    def as_model(self) -> Model:
        """The model with these beliefs for its probabilities."""
        model = self.model
        detailed = replace(model.detailed, probabilities=self.posterior(), context=self.context)
        if model.under is None:
            return detailed
        chances = model.totals(detailed.probabilities)
        return replace(model, probabilities=chances, under=replace(model.under, model=detailed))


def _given(given: Sequence[Term], model: Model, findings: Findings) -> Floats:
    states = model.detailed.states
    stated: dict[Term, float] = {}
    for item in given:
        if (pair := equation(item)) is None or not is_ground(item):
            raise KBError(f"`given:` takes a list of `State = Probability`, not `{write(item)}`{quoting(item)}")
        state, chance = pair[0], evaluate(pair[1])
        findings.states.place(state)
        if not 0 <= chance <= 1:
            raise KBError(f"a probability must be from 0 to 1, in `{write(item)}`")
        if chance and state not in states.places:
            raise KBError(f"`{write(model.name)}` leaves out the state `{write(state)}`")
        if state in stated:
            raise KBError(f"`given:` names `{write(state)}` twice")
        stated[state] = chance
    return distribution(np.array([stated.get(state, 0.0) for state in states]), "the probabilities in `given:`")
