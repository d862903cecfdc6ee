"""`decide`: the action of greatest expected utility, and on an abstraction what the lost detail may cost."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...kb.errors import Source, located
from ...kb.syntax.writer import write
from ...kb.terms import Term
from ..core.snapshot import Snapshot
from ..report.model import Block, Node, Table
from ..report.result import Result
from .arrays import Floats, Groups
from .catalog import catalog
from .decimals import as_term, as_terms, difference, rounded, slack, weighted_sum
from .model import Model, Preference
from .statements import model_name
from .wording import MAX_ROWS, figure, json_name, remainder, spreadsheet

Number = int | float

_LIKELY_STATES = 5  # so many, with their probabilities, fit one line


@dataclass(repr=False)
class Decision(Result):
    """The best action, and what each is worth. The fields from `bounds` on are for a decision on an abstraction."""

    model: Term
    action: Term
    expected_utility: dict[Term, Number]
    probabilities: dict[Term, Number]  # of the model's states, after `given:` and `evidence:`
    updated: bool = False  # whether there was evidence
    bounds: dict[Term, tuple[Number, Number]] = field(default_factory=dict)
    dominant: Term | None = None
    detailed_action: Term | None = None  # what deciding in full detail picks
    loss: Number | None = None
    loss_bound: Number | None = None

    @property
    def probability(self) -> dict[Term, Number]:
        """The same as `probabilities`."""
        return self.probabilities

    def report(self) -> list[Block]:
        worth = f"expected utility {figure(self.expected_utility[self.action])} in {write(self.model)}"
        return [Node(write(self.action), worth, "good"), *self._table(), *self._remarks()]

    def _table(self) -> list[Block]:
        ranked = sorted(self.expected_utility, key=lambda each: (each != self.action, -self.expected_utility[each]))
        rows = [
            [write(action), *map(figure, (self.expected_utility[action], *self.bounds.get(action, ())))]
            for action in ranked[:MAX_ROWS]
        ]
        header = ["action", "expected utility", *(("at least", "at most") if self.bounds else ())]
        return [Table(header, rows), *remainder(len(ranked) - MAX_ROWS, "action", "`--json` lists them all")]

    def _remarks(self) -> list[Node]:
        remarks = []
        if self.updated:
            likely = sorted(self.probabilities.items(), key=lambda item: -item[1])[:_LIKELY_STATES]
            remarks.append(Node("most probable: " + ", ".join(f"{write(state)} {p:.3g}" for state, p in likely if p)))
        if self.loss is not None and self.loss_bound is not None and self.detailed_action is not None:
            dominant = "no action" if self.dominant is None else write(self.dominant)
            picks = f"full detail picks {write(self.detailed_action)}" if self.loss else ""
            remarks.append(Node(f"{dominant} dominates within these bounds"))
            remarks.append(Node(f"loss {figure(self.loss)}, and at most {figure(self.loss_bound)}", picks))
        return remarks

    def to_json(self) -> dict[str, Any]:
        fields = {
            "action": json_name(self.action),
            "expected_utility": _keyed(self.expected_utility),
            **dict.fromkeys(("probability", "probabilities"), _keyed(self.probabilities)),
        }
        if self.detailed_action is None:
            return fields
        return fields | {
            "bounds": _keyed({action: list(bounds) for action, bounds in self.bounds.items()}),
            "dominant": None if self.dominant is None else json_name(self.dominant),
            "detailed_action": json_name(self.detailed_action),
            "loss": self.loss,
            "loss_bound": self.loss_bound,
        }

    def own_format(self, suffix: str) -> str | bytes | None:
        rows = ((action, worth, *self.bounds.get(action, ())) for action, worth in self.expected_utility.items())
        return spreadsheet(["action", "expected_utility", *(("low", "high") if self.bounds else ())], rows, suffix)


def _keyed(values: dict[Term, Any]) -> dict[str, Any]:
    keyed = {str(json_name(term)): value for term, value in values.items()}
    return keyed if len(keyed) == len(values) else {write(term): value for term, value in values.items()}  # 1 and '1'


def decide(
    base: Snapshot,
    name: Term,
    given: Sequence[Term] | None = None,
    evidence: Sequence[Term] = (),
    source: Source | None = None,
) -> Decision:
    with base, located(source):
        known = catalog(base)
        model = known.model(model_name(name)).complete()
        detailed = known.beliefs(model, given, evidence).posterior()
        chances = model.totals(detailed)
        choice = model.choose(chances)
        decision = Decision(
            model.name,
            model.actions[choice.best],
            dict(zip(model.actions, as_terms(choice.expected))),
            dict(zip(model.states, as_terms(rounded(chances)))),
            bool(evidence),
        )
        if model.under:
            _bound(decision, model, choice, chances)
            _regret(decision, model.under.model, detailed)
        return decision


def _bound(decision: Decision, model: Model, choice: Preference, chances: Floats) -> None:
    """Fill in the bounds, the dominant action and the bound on the loss (equations 15 and 17; docs/methods.md)."""
    detailed, actions, states = model.detailed, Groups(model.detail.action_of), Groups(model.detail.state_of)
    worst, best = (states.reduce(extreme, detailed.utilities, 1) for extreme in (np.minimum, np.maximum))
    least, most = actions.reduce(np.minimum, worst), actions.reduce(np.maximum, best)
    low, high = weighted_sum(least, chances), weighted_sum(most, chances)
    decision.bounds = dict(zip(model.actions, zip(as_terms(low), as_terms(high))))

    ceilings = high - slack(np.abs(most) @ chances)
    rivals = np.full(len(high), ceilings.max())  # for each choice, the most that another could give
    rivals[ceilings.argmax()] = np.delete(ceilings, ceilings.argmax()).max(initial=-np.inf)
    passing = np.flatnonzero(low + slack(np.abs(least) @ chances) >= rivals)
    decision.dominant = model.actions[passing[0]] if len(passing) == 1 else None

    floor = float(weighted_sum(worst[detailed.actions.place(decision.action)], chances))
    others = high if actions.sizes[choice.best] > 1 else np.delete(high, choice.best)
    decision.loss_bound = as_term(difference(others.max(initial=floor), floor))


def _regret(decision: Decision, detailed: Model, chances: Floats) -> None:
    """Fill in what deciding on the detailed model would pick, and how much more that would be worth."""
    ideal = detailed.choose(chances)
    regret = as_term(difference(ideal.expected[ideal.best], ideal.expected[detailed.actions.place(decision.action)]))
    decision.detailed_action = detailed.actions[ideal.best]
    decision.loss = regret if regret > slack(np.abs(ideal.expected[ideal.best])) else 0
    decision.loss_bound = max(decision.loss_bound or 0, decision.loss)  # they are rounded apart, in the 15th digit
