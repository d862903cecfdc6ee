"""`sweep`: where the best action, or an abstraction's grouping, changes as a weight or probability goes from 0 to 1."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...kb.errors import KBError, Source, located
from ...kb.syntax.writer import write
from ...kb.terms import Term
from ..core.snapshot import Snapshot
from ..report.model import Block, Node, Table, counted
from ..report.result import Result
from .abstraction import Category
from .arrays import Floats
from .catalog import Catalog, catalog
from .decimals import as_term, difference, product, rounded
from .model import Model
from .pictures.sweeps import draw_groupings
from .show import categories_json
from .statements import model_name
from .turning import Lines, Thresholds
from .wording import figure, json_name, listed, spreadsheet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_STEPS = 100
MAX_STEPS = 100_000
_GROUPS_LISTED, _LISTED = 8, 100  # groups in a row of the table, and characters in a group: a row stays a few lines


class Stretch(NamedTuple):
    """A run of weights with one grouping. Names are as at its start, and each span is the widest that it gets."""

    start: int | float
    end: int | float
    categories: list[Category]


@dataclass(repr=False)
class Sweep(Result):
    name: Term
    attribute: Term
    steps: int
    weight: float | None  # the attribute's own, if the weights as they stand are among those swept
    ranges: list[Stretch]

    @property
    def title(self) -> str:
        return f"{write(self.name)} as the weight of {write(self.attribute)} goes from 0 to 1"

    def report(self) -> list[Block]:
        rows = [
            [figure(start), figure(end), f"{len(categories):,}", _shared(categories)]
            for start, end, categories in self.ranges
        ]
        now = "" if self.weight is None else f"; it is {figure(self.weight)} now"
        table = Table(["from", "to", "categories", "together"], rows)
        return [Node(self.title, counted(self.steps, "step") + now, "heading"), table]

    def to_json(self) -> dict[str, Any]:
        ranges = [{"from": start, "to": end, "categories": categories_json(each)} for start, end, each in self.ranges]
        return {"name": self.name, "attribute": json_name(self.attribute), "ranges": ranges}

    def own_format(self, suffix: str) -> str | bytes | None:
        rows = (
            (start, end, category.name, member)
            for start, end, categories in self.ranges
            for category in categories
            for member in category.members
        )
        return spreadsheet(["from", "to", "category", "member"], rows, suffix)

    def draw(self, sheet: "Figure") -> None:
        sheet.suptitle(f"{self.title}\nat each weight, a colour marks one category; grey is alone")
        draw_groupings(sheet, self.ranges, self.attribute, self.weight)


def _shared(categories: list[Category]) -> str:
    """The categories with more than one member, largest first, as text."""
    groups = sorted((each.members for each in categories if len(each.members) > 1), key=len, reverse=True)
    more = [f"and {len(groups) - _GROUPS_LISTED:,} more"] if len(groups) > _GROUPS_LISTED else []
    return " ".join([*(f"{{{listed(members, _LISTED)}}}" for members in groups[:_GROUPS_LISTED]), *more]) or "none"


def sweep(
    base: Snapshot,
    name: Term,
    attribute: Term | None,
    probability: Term | None = None,
    steps: Term | None = None,
    given: Sequence[Term] | None = None,
    evidence: Sequence[Term] = (),
    source: Source | None = None,
) -> Sweep | Thresholds:
    """The categories of an abstraction as a weight moves; in every other case, the best action."""
    with base, located(source):
        known, name = catalog(base), model_name(name)
        if attribute is not None and probability is not None:
            raise KBError("`sweep` moves one thing at a time; give `attribute:` or `probability:`")
        if name in known.recipes and probability is None:
            if given is not None or evidence:
                raise KBError("categories are swept in their own context; put `given:` and `evidence:` on `abstract`")
            return _sweep_categories(known, name, attribute, DEFAULT_STEPS if steps is None else steps)
        model = known.beliefs(known.model(name).complete(), given, evidence).as_model()
        if steps is not None:
            raise KBError("`steps:` is for the categories of an abstraction; the best action's thresholds are exact")
        return _sweep_weight(model, attribute) if probability is None else _sweep_probability(model, probability)


def _sweep_probability(model: Model, state: Term) -> Thresholds:
    place = model.states.place(state)
    if len(model.states) == 1:
        raise KBError(f"`{write(state)}` is the only state of `{write(model.name)}`, so its probability cannot move")
    without = model.choose(np.insert(_proportions(model.probabilities, place), place, 0)).expected
    now, lines = as_term(rounded(model.probabilities[place])), Lines(without, model.utilities[:, place])
    return Thresholds(model.name, "probability", state, now, model.actions, lines)


def _sweep_weight(model: Model, attribute: Term | None) -> Thresholds:
    dial = _Weight.of(model, attribute)
    lines = Lines(*(dial.model_at(end).choice.expected for end in (0, 1)))
    return Thresholds(model.name, "attribute", dial.name, dial.now, model.actions, lines)


def _sweep_categories(known: Catalog, name: Term, attribute: Term | None, steps: Term) -> Sweep:
    if not isinstance(steps, int) or not 1 <= steps <= MAX_STEPS:
        raise KBError(f"`steps:` takes a whole number from 1 to {MAX_STEPS:,}, not `{write(steps)}`")
    known.abstraction(name)  # so that a fault in it is reported at its own statement
    recipes = known.lineage(name)
    dial, ranges = _Weight.of(known.model(recipes[0].model), attribute), list[Stretch]()
    for step in range(steps + 1):
        model = dial.model_at(weight := as_term(rounded(step / steps)))
        for recipe in recipes[:-1]:
            model = known.carry_out(recipe, model, known.cluster).model
        _extend(ranges, weight, known.carry_out(recipes[-1], model, known.cluster).categories)
        known.base.controls.progress = f"sweeping: step {step:,} of {steps:,}"
    return Sweep(name, dial.name, steps, dial.now, ranges)


class _Weight(NamedTuple):
    """One attribute's weight in a model. As it moves, the others share the rest in their present proportions."""

    model: Model
    name: Term
    place: int
    weights: Floats

    @classmethod
    def of(cls, model: Model, attribute: Term | None) -> "_Weight":
        if model.attributes is None:
            advice = "sweep `probability: STATE`, or give it some with `attribute_utility/5`"
            raise KBError(f"`{write(model.name)}` has no attributes to weigh; {advice}")
        if attribute is None:
            names = listed(model.attributes.names, _LISTED)
            raise KBError(f"`sweep` needs `probability:` with a state, or `attribute:`, one of {names}")
        return cls(model, attribute, model.attributes.names.place(attribute), model.attributes.weights)

    @property
    def now(self) -> float | None:
        """The weight, if the weights as they stand are among those swept."""
        on_the_way = self.weights[self.place] >= 0 and math.isclose(np.abs(self.weights).sum(), 1)
        return float(self.weights[self.place]) if on_the_way else None

    def model_at(self, weight: float) -> Model:
        others = product(_proportions(self.weights, self.place), difference(1, weight))
        return self.model.reweighed(np.insert(others, self.place, weight))


def _proportions(weights: Floats, place: int) -> Floats:
    """The shares of all but one, which are equal if they have no weight at all. A cost keeps its sign."""
    others = np.delete(weights, place)
    others = others if others.any() else np.ones_like(others)
    return others / float(np.abs(others).sum())


def _extend(ranges: list[Stretch], weight: int | float, categories: list[Category]) -> None:
    """Add a sampled weight to the last stretch if it has the same grouping, and else start a new one."""
    spans = {tuple(members): span for _, members, span in categories}
    if not ranges or spans.keys() != {tuple(each.members) for each in ranges[-1].categories}:
        ranges.append(Stretch(weight, weight, categories))
    else:
        widest = [each._replace(span=max(each.span, spans[tuple(each.members)])) for each in ranges[-1].categories]
        ranges[-1] = Stretch(ranges[-1].start, weight, widest)
