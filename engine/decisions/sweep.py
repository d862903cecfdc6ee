"""`sweep`: where an abstraction's grouping changes as one attribute's weight goes from 0 to 1."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...kb.errors import KBError, Source, located
from ...kb.syntax.writer import write
from ...kb.terms import Term
from ..core.snapshot import Snapshot
from ..report.model import Block, Node, Table, counted
from ..report.result import Result
from .abstraction import Abstraction, Category
from .arrays import Floats
from .catalog import catalog
from .decimals import as_term, difference, product, rounded
from .show import categories_json
from .statements import model_name
from .wording import figure, json_name, listed, spreadsheet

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


def _shared(categories: list[Category]) -> str:
    """The categories with more than one member, largest first, as text."""
    groups = sorted((each.members for each in categories if len(each.members) > 1), key=len, reverse=True)
    more = [f"and {len(groups) - _GROUPS_LISTED:,} more"] if len(groups) > _GROUPS_LISTED else []
    return " ".join([*(f"{{{listed(members, _LISTED)}}}" for members in groups[:_GROUPS_LISTED]), *more]) or "none"


def sweep(
    base: Snapshot, name: Term, attribute: Term | None, steps: Term | None = None, source: Source | None = None
) -> Sweep:
    steps = DEFAULT_STEPS if steps is None else steps
    if not isinstance(steps, int) or not 1 <= steps <= MAX_STEPS:
        raise KBError(f"`steps:` takes a whole number from 1 to {MAX_STEPS:,}, not `{write(steps)}`", source)
    with base, located(source):
        known, name = catalog(base), model_name(name)
        recipes = [known.abstraction(name).recipe]
        while recipes[0].model in known.recipes:
            recipes.insert(0, known.recipes[recipes[0].model])
        root = known.model(recipes[0].model)
        if root.attributes is None:
            raise KBError(f"`{write(root.name)}` has no attributes to weigh; they come from `attribute_utility/5`")
        if attribute is None:
            raise KBError(f"`sweep` needs `attribute:`, one of {listed(root.attributes.names, _LISTED)}")
        place, weights = root.attributes.names.place(attribute), root.attributes.weights
        others = _proportions(weights, place)
        ranges: list[Stretch] = []
        for step in range(steps + 1):
            weight = rounded(step / steps)
            model = root.reweighed(np.insert(product(others, difference(1, weight)), place, weight))
            for recipe in recipes[:-1]:
                model = Abstraction(recipe, model, known.cluster).model
            _extend(ranges, as_term(weight), Abstraction(recipes[-1], model, known.cluster).categories)
            base.controls.progress = f"sweeping: step {step:,} of {steps:,}"
        on_the_way = weights[place] >= 0 and math.isclose(np.abs(weights).sum(), 1)
        return Sweep(name, attribute, steps, float(weights[place]) if on_the_way else None, ranges)


def _proportions(weights: Floats, place: int) -> Floats:
    """The shares of the other attributes, which are equal if they have no weight at all. A cost keeps its sign."""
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
