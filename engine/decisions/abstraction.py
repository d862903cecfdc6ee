"""A model's states or actions in categories, and the smaller model that those make (equations 12, 14 and 16)."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kb.errors import KBError
from ...kb.syntax.writer import write
from ...kb.terms import Term
from ..report.model import counted
from .arrays import Floats, Groups, Indexes
from .clustering.fewest import Cover
from .clustering.space import Space
from .clustering.tree import Tree
from .decimals import as_terms, slack, tidy, weighted_sum
from .model import Detail, Model
from .statements import WEIGHING, Recipe

Cluster = Callable[[Space, Recipe], Tree | Cover]


class Category(NamedTuple):
    name: Term
    members: list[Term]
    span: int | float


class Abstraction:
    """The categories that a recipe makes of a model, in the standard order of their names.

    `source` is the part of the model that the recipe takes. Its `items` are grouped by their utilities in each of the
    `coordinates`: states by their utility under each action, or the other way round.
    """

    def __init__(self, recipe: Recipe, model: Model, cluster: Cluster) -> None:
        self.recipe = recipe
        self.source = source = model.part(recipe.actions, recipe.states).complete()
        self.items, self.coordinates = source.states, source.actions
        if recipe.over == "actions":
            self.items, self.coordinates = self.coordinates, self.items
        if recipe.cut == "groups" and recipe.level > len(self.items):
            have = f"`{write(recipe.model)}` has only {counted(len(self.items), self.items.noun)}"
            raise KBError(f"{have}, too few for {recipe.level:,} groups")
        points = np.ascontiguousarray(source.utilities.T if recipe.over == "states" else source.utilities)
        self.space = Space(points, recipe.metric, source.probabilities if recipe.metric in WEIGHING else None)
        self.clustering = found = cluster(self.space, recipe)
        self.tree = found if isinstance(found, Tree) else None
        self.made = np.empty(0, bool) if self.tree is None else self._cut(self.tree)
        labels = found.labels(self.made) if isinstance(found, Tree) else found.labels
        leaders = Groups(labels).first_best(*self._merits())
        self.groups = Groups(leaders.argsort().argsort()[labels])
        self.leaders: Indexes = np.sort(leaders)
        self.names = self.items.at(self.leaders, recipe.name)

    def _cut(self, tree: Tree) -> NDArray[np.bool_]:
        """For each merge, whether the recipe makes it. Spans grow towards the root, so the made ones form subtrees."""
        cut, level = self.recipe.cut, self.recipe.level
        if cut in ("tolerance", "distance"):
            return (tree.spans if cut == "tolerance" else tree.distances) <= float(level)
        count = tree.leaves - level if cut == "groups" else self._merges_worth_making(tree, float(level))
        return np.arange(tree.leaves - 1) < count

    def _merges_worth_making(self, tree: Tree, cost: float) -> int:
        """The number of merges at which the cost of categories plus the utility lost is least; of ties, the most."""
        given_up = self.value_given_up(tree)
        totals = cost * np.arange(tree.leaves, 0, -1) + given_up
        magnitude = np.abs(self.source.utilities.max(axis=0)) @ self.source.probabilities + totals.min()
        return int(np.flatnonzero(totals <= totals.min() + slack(magnitude))[-1])

    def value_given_up(self, tree: Tree) -> Floats:
        """For each number of merges, the expected utility lost by acting on the category in place of the state."""
        stakes = dict(enumerate(self.space.points * self.source.probabilities[:, None]))
        losses = [0.0]
        for node, (left, right) in enumerate(tree.children, tree.leaves):
            one, other = stakes.pop(left), stakes.pop(right)
            stakes[node] = one + other
            losses.append(one.max() + other.max() - stakes[node].max())
        return np.cumsum(losses)

    def _merits(self) -> tuple[Floats, Floats]:
        """Each item's claim to name its category (probability or expected utility), and the slack that makes a tie."""
        chances, utilities = self.source.probabilities, self.source.utilities
        if self.recipe.over == "states":
            return chances, slack(chances)
        return weighted_sum(utilities, chances), slack(np.abs(utilities) @ chances)

    @cached_property
    def categories(self) -> list[Category]:
        high, low = (self.groups.reduce(extreme, self.space.points) for extreme in (np.maximum, np.minimum))
        members = ([self.items[place] for place in places] for places in self.groups.members)
        return list(map(Category, self.names, members, as_terms(self.space.spans(high, low))))

    def category_of(self, member: Term) -> Category | None:
        place = self.items.places.get(member)
        return None if place is None else self.categories[self.groups.labels[place]]

    @cached_property
    def model(self) -> Model:
        """The smaller model. A category of states has their mean utility, and one of actions that of its best."""
        source, name, labels = self.source, self.recipe.name, self.groups.labels
        detail, others = source.detail, self.coordinates.at(np.arange(len(self.coordinates)), name)
        if self.recipe.over == "actions":
            under = Detail(detail.model, labels[detail.action_of], detail.state_of)
            return Model(name, self.names, others, source.utilities[self.leaders], source.probabilities, under=under)
        chances = self.groups.reduce(np.add, source.probabilities)
        shares = np.divide(
            source.probabilities, chances[labels], 1 / self.groups.sizes[labels], where=chances[labels] > 0
        )
        terms = source.utilities * shares
        utilities = tidy(self.groups.reduce(np.add, terms, 1), self.groups.reduce(np.add, np.abs(terms), 1))
        under = Detail(detail.model, detail.action_of, labels[detail.state_of])
        return Model(name, others, self.names, utilities, chances, under=under)
