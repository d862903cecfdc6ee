"""`abstract` and `show`: an abstraction's categories and tree as they stand now, or a model's utilities."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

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
from .pictures.choices import draw_choice, draw_model
from .pictures.trees import draw_similarity
from .selection.choosing import Selection, Tradeoff
from .statements import declare, stored
from .wording import MAX_ROWS, figure, json_name, listed, remainder, short_name, spreadsheet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ALL_LISTED = 200  # in a larger model, each category lists the members that fit a line
_LINE = 48  # characters, which leaves room for the other columns on a screen of 80
_MAX_COLUMNS = 10  # of a grid, which fit a wide screen
_MUCH = 0.1  # of what there is to gain; a similarity abstraction that gives up less does not mention it
_LARGEST_SHOWN = 16  # of more categories than a table holds


class Merge(NamedTuple):
    """`left` and `right` number the leaves in standard order, and then the merges."""

    left: int
    right: int
    distance: int | float
    span: int | float


class Categories(Result):
    """An abstraction as it stands. `actions` gives the action for each category, by the category's name."""

    def __init__(self, abstraction: Abstraction) -> None:
        self.abstraction = abstraction
        self.name = abstraction.recipe.name
        self.categories = abstraction.categories
        self.leaves = list(abstraction.items)

    @cached_property
    def actions(self) -> dict[Term, Term]:
        return dict(zip(self.abstraction.names, self.abstraction.source.actions.at(self.abstraction.kept)))

    @property
    def loss(self) -> int | float:
        """The expected utility given up, against acting on the state with every action."""
        return self.abstraction.loss

    @property
    def stake(self) -> int | float:
        """The most that could be given up: what knowing the state adds to the best single action."""
        return self.abstraction.stake

    @property
    def exact(self) -> bool | None:
        """Whether the categories are proved the best, or the fewest. None for the cut of a tree."""
        clustering = self.abstraction.clustering
        return clustering.exact if isinstance(clustering, Cover | Selection) else None

    @property
    def gap(self) -> int | float | None:
        """The most by which other categories could do better, if these were found by decision."""
        clustering = self.abstraction.clustering
        return self.abstraction.tidied(clustering.gap) if isinstance(clustering, Selection) else None

    @property
    def curve(self) -> list[Tradeoff]:
        """The least loss against the number of categories, if these were found by decision."""
        return self.abstraction.curve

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
        context = f"; evidence {listed(recipe.evidence, _LINE)}" if recipe.evidence else ""
        context += f"; given {listed(recipe.given, _LINE)}" if recipe.given else ""
        if isinstance(clustering, Selection):
            return f"by decision, {cut}, {self._standing(clustering)}{context}"
        if isinstance(clustering, Cover):
            return f"{cut}, {'the fewest possible' if clustering.exact else 'the fewest found'}{context}"
        if recipe.cut == "cost":
            cut += f", giving up {figure(self.loss)}"
        return f"{cut}, {recipe.metric}, {recipe.linkage} linkage{context}"

    def _standing(self, selection: Selection) -> str:
        if selection.exact:
            return "the best possible"
        limits = [f"within {figure(selection.gap)} of the best possible"] if selection.gap else []
        limits += [f"at least {selection.fewest:,} are needed"] if selection.fewest < len(selection.kept) else []
        return ", ".join(limits)

    def report(self) -> list[Block]:
        shown, room = self.categories, math.inf if len(self.leaves) <= _ALL_LISTED else _LINE
        if len(shown) > MAX_ROWS:
            shown = sorted(shown, key=lambda category: -len(category.members))[:_LARGEST_SHOWN]
        recipe, header = self.abstraction.recipe, ["category", "span", "members"]
        rows = [[write(name, ARGUMENT), figure(span), listed(members, room)] for name, members, span in shown]
        if recipe.by == "decision" and recipe.over == "states":
            header[1] = "action"
            for row, category in zip(rows, shown):
                row[1] = write(self.actions[category.name], ARGUMENT)
        advice = f"`category({write(self.name)}, C, M)` lists them all"
        leader = "most probable state" if recipe.over == "states" else "best action"
        leader = "one action worth keeping" if (recipe.by, recipe.over) == ("decision", "actions") else leader
        blocks: list[Block] = [
            Node(self.title, self.method, "heading"),
            Table(header, rows),
            *remainder(len(self.categories) - len(shown), "category", advice, "categories"),
            Node(f"each is named after its {leader}", style="dim"),
            *self._value(),
        ]
        if (tree := self.abstraction.tree) and tree.children:
            blocks += [Node(""), *dendrogram(self.abstraction, tree)]
        return blocks

    def _value(self) -> list[Block]:
        """What the categories give up; and by decision, what other numbers of them would."""
        recipe = self.abstraction.recipe
        words = f"loss {figure(self.loss)}, which keeps {self._kept(self.loss)} of the {figure(self.stake)}"
        words += " to be gained by knowing the state"
        if recipe.by != "decision":
            advice = "`by: decision` keeps the most" if len(self.categories) > 1 else ""
            return [Node(words, advice, "warning")] if self.loss > _MUCH * self.stake else []
        if not self.stake:
            return [Node("one action is the best in every state that can hold, so nothing is lost")]
        count, is_proved = len(self.categories), all(each.loss == each.at_least for each in self.curve)
        spare = "more categories would gain nothing" if recipe.cut == "groups" and count < recipe.level else ""
        rows = [
            [
                f"{groups:,}",
                figure(loss),
                *([] if is_proved else [figure(least)]),
                self._kept(loss),
                "←" * (groups == count),
            ]
            for groups, loss, least in self.curve
        ]
        header = ["groups", "loss", *([] if is_proved else ["at least"]), "keeps", ""]
        return [Node(words, spare), Node(""), Table(header, rows)]

    def _kept(self, loss: float) -> str:
        """The share of the stake that a loss leaves. It is all only if nothing is lost."""
        return f"{min(1 - loss / self.stake, 0.999):.1%}" if loss else "100.0%"

    def to_json(self) -> dict[str, Any]:
        categories = categories_json(self.categories)
        fields: dict[str, Any] = {
            "name": self.name,
            "model": json_name(self.abstraction.recipe.model),
            "over": self.abstraction.recipe.over,
            "categories": [
                each | {"action": json_name(action)} for each, action in zip(categories, self.actions.values())
            ],
            "leaves": list(map(json_name, self.leaves)),
            "merges": [merge._asdict() for merge in self.merges],
            "loss": self.loss,
            "stake": self.stake,
        }
        if self.exact is not None:
            fields["exact"] = self.exact
        if isinstance(selection := self.abstraction.clustering, Selection):
            fields |= {"gap": self.gap, "fewest": selection.fewest, "curve": [each._asdict() for each in self.curve]}
        return fields

    def own_format(self, suffix: str) -> str | bytes | None:
        if self.abstraction.recipe.by == "decision":
            acts = ((name, member, self.actions[name]) for name, members, _ in self.categories for member in members)
            return spreadsheet(["category", "member", "action"], acts, suffix)
        rows = ((name, member, span) for name, members, span in self.categories for member in members)
        return spreadsheet(["category", "member", "span"], rows, suffix)

    def draw(self, sheet: "Figure") -> None:
        draw = draw_choice if self.abstraction.recipe.by == "decision" else draw_similarity
        draw(sheet, self.abstraction, f"{self.title}\n{self.method}")


@dataclass(repr=False)
class Grid(Result):
    """A model's utilities, as the grid that it could be loaded from."""

    model: Model

    @property
    def title(self) -> str:
        model = self.model
        return f"{write(model.name)}: {counted(len(model.actions), 'action')} in {counted(len(model.states), 'state')}"

    def report(self) -> list[Block]:
        model, columns = self.model, slice(_MAX_COLUMNS)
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
            Node(self.title, formula, "heading"),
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

    def draw(self, sheet: "Figure") -> None:
        draw_model(sheet, self.model, self.title)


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
