"""`abstract` and `show`: an abstraction's categories and tree as they stand now, or a model's utilities."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from ...kb.clauses import Statement
from ...kb.errors import located
from ...kb.syntax.operators import ARGUMENT
from ...kb.syntax.writer import write
from ...kb.terms import Term
from ..core.base import Base
from ..report.model import Block, Node, Table, counted
from ..report.result import Result
from .abstraction import Abstraction, Category
from .catalog import catalog
from .clustering.fewest import Cover
from .decimals import as_terms, rounded
from .dendrogram import dendrogram
from .model import Model
from .statements import declare, stored
from .wording import MAX_ROWS, figure, json_name, listed, remainder, short_name, spreadsheet

_ALL_LISTED = 200  # in a larger model, each category lists the members that fit a line
_LINE = 48  # characters, which leaves room for the other columns on a screen of 80
_MAX_COLUMNS = 10  # of a grid, which fit a wide screen
_LARGEST_SHOWN = 16  # of more categories than a table holds


class Merge(NamedTuple):
    """`left` and `right` number the leaves in standard order, and then the merges."""

    left: int
    right: int
    distance: int | float
    span: int | float


class Categories(Result):
    def __init__(self, abstraction: Abstraction) -> None:
        self.abstraction = abstraction
        self.name = abstraction.recipe.name
        self.categories = abstraction.categories
        self.leaves = list(abstraction.items)

    @cached_property
    def merges(self) -> list[Merge]:
        if (tree := self.abstraction.tree) is None:
            return []
        heights = zip(as_terms(tree.distances), as_terms(tree.spans))
        return [Merge(*children, *height) for children, height in zip(tree.children, heights)]

    @property
    def title(self) -> str:
        whole = f"{counted(len(self.leaves), self.abstraction.items.noun)} of {write(self.abstraction.recipe.model)}"
        return f"{write(self.name)}: {whole} in {counted(len(self.categories), 'category', 'categories')}"

    @property
    def method(self) -> str:
        recipe, clustering = self.abstraction.recipe, self.abstraction.clustering
        cut = f"{recipe.cut} {write(recipe.level)}"
        if isinstance(clustering, Cover):
            return f"{cut}, {'the fewest possible' if clustering.exact else 'the fewest found'}"
        if recipe.cut == "cost":
            given_up = self.abstraction.value_given_up(clustering)[self.abstraction.made.sum()]
            cut += f", giving up {figure(round(given_up, 12) + 0.0)}"
        return f"{cut}, {recipe.metric}, {recipe.linkage} linkage"

    def report(self) -> list[Block]:
        shown, room = self.categories, math.inf if len(self.leaves) <= _ALL_LISTED else _LINE
        if len(shown) > MAX_ROWS:
            shown = sorted(shown, key=lambda category: -len(category.members))[:_LARGEST_SHOWN]
        rows = [[write(name, ARGUMENT), figure(span), listed(members, room)] for name, members, span in shown]
        advice = f"`category({write(self.name)}, C, M)` lists them all"
        leader = "most probable state" if self.abstraction.recipe.over == "states" else "best action"
        blocks: list[Block] = [
            Node(self.title, self.method, "heading"),
            Table(["category", "span", "members"], rows),
            *remainder(len(self.categories) - len(shown), "category", advice, "categories"),
            Node(f"each is named after its {leader}", style="dim"),
        ]
        if (tree := self.abstraction.tree) and tree.children:
            blocks += [Node(""), *dendrogram(self.abstraction, tree)]
        return blocks

    def to_json(self) -> dict[str, Any]:
        clustering = self.abstraction.clustering
        return {
            "name": self.name,
            "model": json_name(self.abstraction.recipe.model),
            "over": self.abstraction.recipe.over,
            "categories": categories_json(self.categories),
            "leaves": list(map(json_name, self.leaves)),
            "merges": [merge._asdict() for merge in self.merges],
            **({"exact": clustering.exact} if isinstance(clustering, Cover) else {}),
        }

    def own_format(self, suffix: str) -> str | bytes | None:
        rows = ((name, member, span) for name, members, span in self.categories for member in members)
        return spreadsheet(["category", "member", "span"], rows, suffix)


@dataclass(repr=False)
class Grid(Result):
    """A model's utilities, as the grid that it could be loaded from."""

    model: Model

    def report(self) -> list[Block]:
        model, columns = self.model, slice(_MAX_COLUMNS)
        size = f"{counted(len(model.actions), 'action')} in {counted(len(model.states), 'state')}"
        weights = zip(model.attributes.weights, model.attributes.names) if model.attributes else ()
        formula = " + ".join(f"{figure(weight)} * {write(name)}" for weight, name in weights)
        lines = [
            *zip(map(short_name, model.actions[:MAX_ROWS]), model.utilities),
            ("(probability)", model.probabilities),
        ]
        table = Table(
            ["", *map(short_name, model.states[columns])], [[name, *map(figure, row[columns])] for name, row in lines]
        )
        advice = '`to: "FILE.csv"` writes them all'
        return [
            Node(f"{write(model.name)}: {size}", formula, "heading"),
            table,
            *remainder(len(model.actions) - MAX_ROWS, "action", advice),
            *remainder(len(model.states) - _MAX_COLUMNS, "state", advice),
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            "name": json_name(self.model.name),
            "actions": list(map(json_name, self.model.actions)),
            "states": list(map(json_name, self.model.states)),
            "utilities": list(map(as_terms, self.model.utilities)),
            "probabilities": as_terms(rounded(self.model.probabilities)),
        }

    def own_format(self, suffix: str) -> str | bytes | None:
        rows = ((action, *as_terms(row)) for action, row in zip(self.model.actions, self.model.utilities))
        return spreadsheet(["action", *(str(json_name(state)) for state in self.model.states)], rows, suffix)


def categories_json(categories: list[Category]) -> list[dict[str, Any]]:
    return [
        {"name": json_name(name), "members": list(map(json_name, members)), "span": span}
        for name, members, span in categories
    ]


def abstract(base: Base, statement: Statement) -> Categories:
    """Store an `abstract` statement, unless it cannot be carried out, and give its categories."""
    with base.transaction(), located(statement.source):
        statement = _named(base, statement)
        declare(base, [statement])
        return Categories(catalog(base).abstraction(statement.sections["name"]))


def _named(base: Base, statement: Statement) -> Statement:
    """The statement with a name: its own, or the first `abstractionN` that is free or already stands for the same."""
    if "name" in statement.sections:
        return statement
    known = stored(base)
    candidates = (replace(statement, sections={"name": f"abstraction{n}", **statement.sections}) for n in count(1))
    return next(each for each in candidates if known.get(each.sections["name"], each).identity == each.identity)


def show(base: Base, name: Term) -> Categories | Grid | None:
    with base:
        known = catalog(base)
        if name in known.recipes:
            return Categories(known.abstraction(name))
        return Grid(model.complete()) if (model := known.find(name)) else None
