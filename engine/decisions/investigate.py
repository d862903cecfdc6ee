"""`investigate`: the expected value of learning each finding before acting (Howard 1966), against what it costs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...kb.errors import Source, located
from ...kb.syntax.operators import ARGUMENT
from ...kb.syntax.writer import write
from ...kb.terms import Term
from ..core.snapshot import Snapshot
from ..report.model import Block, Node, Table
from ..report.result import Result
from .arrays import Floats
from .beliefs import Beliefs
from .catalog import catalog
from .decimals import INFERENCE_ERROR, as_term, as_terms, difference, rounded, slack, tidy
from .findings import OTHER
from .model import Model
from .predicates import TEST_COST
from .reading import Facts
from .statements import model_name
from .wording import figure, json_name, listed, remainder, spreadsheet

_SHOWN = 12  # tests in the table; few beyond the best are ever ordered
_CHANGES, _LISTED = 2, 24  # other actions that a row names, and characters of the outcomes that call for each


class Possibility(NamedTuple):
    """A value that a finding may turn out to have, and the best action then. None stands for any value not named."""

    value: Term | None
    probability: int | float
    action: Term


class Investigation(NamedTuple):
    finding: Term
    value: int | float  # how much learning it would raise the expected utility
    cost: int | float
    net: int | float
    outcomes: list[Possibility]


@dataclass(repr=False)
class Investigations(Result):
    """The findings that are not yet known, best net value first, and the best `action` without any of them."""

    model: Term
    action: Term
    tests: list[Investigation]
    perfect: int | float  # the value of learning the state itself, which no test can pass

    def report(self) -> list[Block]:
        now = f"the best action now is {write(self.action)}; knowing the state would add {figure(self.perfect)}"
        if not self.tests:
            return [Node(f"{write(self.model)} has no finding left to learn", now)]
        best = self.tests[0]
        verdict = f"find out {write(best.finding)}" if best.net > 0 else "act now: no one test is worth its cost"
        rows = [
            [write(each.finding), *map(figure, (each.value, each.cost, each.net)), self._changes(each)]
            for each in self.tests[:_SHOWN]
        ]
        table = Table(["finding", "value", "cost", "net", "would change the action"], rows)
        more = remainder(len(self.tests) - _SHOWN, "finding", "`--json` lists them all")
        return [Node(verdict, now, "good"), table, *more]

    def _changes(self, test: Investigation) -> str:
        """The actions that the likeliest outcomes would call for in place of the present one."""
        calls: dict[Term, list[Term]] = {}
        for value, _, action in sorted(test.outcomes, key=lambda each: -each.probability):
            if action != self.action and test.value:
                calls.setdefault(action, []).append("another" if value is None else value)
        changes = [f"to {write(each, ARGUMENT)} if {listed(calls[each], _LISTED)}" for each in calls]
        more = [f"and {len(changes) - _CHANGES} more"] if len(changes) > _CHANGES else []
        return "; ".join(changes[:_CHANGES] + more)

    def to_json(self) -> dict[str, Any]:
        return {"action": json_name(self.action), "tests": list(map(_test_json, self.tests)), "perfect": self.perfect}

    def own_format(self, suffix: str) -> str | bytes | None:
        return spreadsheet(["finding", "value", "cost", "net"], (each[:4] for each in self.tests), suffix)


def _test_json(test: Investigation) -> dict[str, Any]:
    outcomes = [
        {"value": value and json_name(value), "probability": chance, "action": json_name(action)}
        for value, chance, action in test.outcomes
    ]
    return test._asdict() | {"finding": json_name(test.finding), "outcomes": outcomes}


def investigate(
    base: Snapshot,
    name: Term,
    given: Sequence[Term] | None = None,
    evidence: Sequence[Term] = (),
    source: Source | None = None,
) -> Investigations:
    with base, located(source):
        known = catalog(base)
        model = known.model(model_name(name)).complete()
        beliefs = known.beliefs(model, given, evidence)
        posterior = beliefs.posterior()
        chances = model.totals(posterior)
        best = model.choose(chances).best
        gains = model.utilities - model.utilities[best]
        magnitude = INFERENCE_ERROR * float(np.abs(model.utilities).max(axis=0) @ chances)
        tests = _tests(beliefs, posterior, gains, magnitude)
        perfect = as_term(tidy(gains.max(axis=0) @ chances, magnitude))
        return Investigations(model.name, model.actions[best], sorted(tests, key=lambda each: -each.net), perfect)


def _tests(beliefs: Beliefs, posterior: Floats, gains: Floats, magnitude: float) -> list[Investigation]:
    """The tests in standard order. `gains` are the utilities less those of the present best action."""
    base, findings, model = beliefs.base, beliefs.findings, beliefs.model
    costs, tables = _costs(beliefs), beliefs.chances(posterior)
    if not (variables := [each for each in costs if each in tables]):
        return []
    joint = model.totals(np.vstack([tables[each] for each in variables]) * posterior)  # a row for each outcome
    starts = np.cumsum([0, *(len(tables[each]) for each in variables)])
    worths = joint @ gains.T
    values = tidy(np.add.reduceat(worths.max(axis=1), starts[:-1]), magnitude)
    prices = np.array([costs[each] for each in variables])
    outcomes = list(zip(as_terms(rounded(joint.sum(axis=1))), _best_actions(model, joint, worths)))

    def outcomes_of(variable: Term, start: int) -> list[Possibility]:
        named = zip(findings.values(base, variable), outcomes[start : start + len(tables[variable])])
        return [Possibility(None if value is OTHER else value, *outcome) for value, outcome in named if outcome[0]]

    figures = map(as_terms, (values, prices, difference(values, prices)))
    return list(map(Investigation, variables, *figures, map(outcomes_of, variables, starts.tolist())))


def _best_actions(model: Model, joint: Floats, worths: Floats) -> list[Term]:
    """The best action after each outcome. Ties go by standard order, as they do in `decide`."""
    doubt = slack(joint @ np.abs(model.utilities.T))
    is_best = worths + doubt >= (worths - doubt).max(axis=1, keepdims=True)
    return list(model.actions.at(is_best.argmax(axis=1)))


def _costs(beliefs: Beliefs) -> dict[Term, float]:
    """The cost of every finding, in standard order. An abstraction has the costs of its base model."""
    variables = beliefs.findings.variables(beliefs.base)
    stated = Facts(beliefs.base, TEST_COST, variables.model)
    for row in np.flatnonzero(stated.values < 0):
        raise stated.error("the cost of a test cannot be negative", row)
    for name in stated.names[0]:
        with located(stated.source(stated.row_with(0, name))):
            variables.place(name)
    return dict(zip(variables, np.nan_to_num(stated.grid(variables)).tolist()))
