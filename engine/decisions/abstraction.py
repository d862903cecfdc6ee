"""A model's states or actions in categories, and the smaller model that those make (equations 12, 14 and 16)."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias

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
from .decimals import as_term, as_terms, slack, tidy, weighted_sum
from .losses import along_tree_of_actions, along_tree_of_states
from .model import Detail, Model
from .selection.choosing import Selection, Tradeoff, curve
from .selection.regrets import Regrets
from .statements import WEIGHING, Recipe

Clustering: TypeAlias = Tree | Cover | Selection
Cluster: TypeAlias = Callable[[Space, Recipe, Model], Clustering]


class Category(NamedTuple):
    name: Term
    members: list[Term]
    span: int | float


class Abstraction:
    """The categories that a recipe makes of a model, in the standard order of their names.

    `source` is the part of the model that the recipe takes, in the recipe's context. Its `items` have a utility in each
    of the `coordinates`: states by their utility under each action, or the other way round.
    """

    def __init__(self, recipe: Recipe, source: Model, cluster: Cluster) -> None:
        self.recipe, self.source = recipe, source
        self.items, self.coordinates = source.states, source.actions
        if recipe.over == "actions":
            self.items, self.coordinates = self.coordinates, self.items
        if recipe.cut == "groups" and recipe.level > len(self.items):
            have = f"`{write(recipe.model)}` has only {counted(len(self.items), self.items.noun)}"
            raise KBError(f"{have}, too few for {recipe.level:,} groups")
        points = np.ascontiguousarray(source.utilities.T if recipe.over == "states" else source.utilities)
        self.space = Space(points, recipe.metric, source.probabilities if recipe.metric in WEIGHING else None)
        self.clustering = found = cluster(self.space, recipe, source)
        self.tree = found if isinstance(found, Tree) else None
        self.made = np.empty(0, bool) if self.tree is None else self._cut(self.tree)
        if isinstance(found, Selection):
            labels, leaders = self._around(np.array(found.kept))
        else:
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
        count = tree.leaves - level if cut == "groups" else self._merges_worth_making(tree)
        return np.arange(tree.leaves - 1) < count

    def _merges_worth_making(self, tree: Tree) -> int:
        """The most merges that stay within the loss, or at which the cost of categories plus the loss is least."""
        if self.recipe.over == "states":
            totals = along_tree_of_states(self.source, tree)
        else:
            totals = along_tree_of_actions(self.source, tree, (-self._merits()[0]).argsort(kind="stable").argsort())
        limit = float(self.recipe.level)
        if self.recipe.cut == "cost":
            totals = totals + limit * np.arange(tree.leaves, 0, -1)
            limit = totals.min()
        return int(np.flatnonzero(totals <= limit + slack(self.source.magnitude + limit))[-1])

    def _around(self, kept: Indexes) -> tuple[Indexes, Indexes]:
        """Each item's group and each group's leader, when every item goes with the kept action that suits it best."""
        if self.recipe.over == "states":
            labels = np.unique(self.source.utilities[kept].argmax(axis=0), return_inverse=True)[1]
            return labels, Groups(labels).first_best(*self._merits())
        return self.source.stand_ins(kept), kept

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

    @cached_property
    def kept(self) -> Indexes:
        """For each category, the action that is taken for it: the best for its states, or the one that names it."""
        if self.recipe.over == "actions":
            return self.leaders
        if isinstance(self.clustering, Selection):
            kept: Indexes = np.array(self.clustering.kept)
            places: Indexes = self.source.utilities[np.ix_(kept, self.leaders)].argmax(axis=0)
            return kept[places]
        best: Indexes = self.model.utilities.argmax(axis=0)
        return best

    @cached_property
    def loss(self) -> int | float:
        """The expected utility given up by acting on the categories, against acting on the state with every action."""
        regrets = self.source.regrets
        if self.recipe.over == "actions":
            return self.tidied(regrets[self.kept].min(axis=0).sum())
        return self.tidied(regrets[self.kept[self.groups.labels], np.arange(len(self.items))].sum())

    @cached_property
    def stake(self) -> int | float:
        """The loss with a single category, which is all that there is to gain by telling states apart."""
        return self.tidied(self.source.regrets.sum(axis=1).min())

    @cached_property
    def curve(self) -> list[Tradeoff]:
        """The least loss against the number of categories, for those found by decision."""
        if not isinstance(found := self.clustering, Selection):
            return []
        own = Tradeoff(len(found.kept), found.loss, max(found.loss - found.gap, 0))
        points = curve(Regrets(self.source.regrets, self.source.magnitude), own)
        return [Tradeoff(count, self.tidied(loss), self.tidied(least)) for count, loss, least in points]

    def tidied(self, loss: float) -> int | float:
        return as_term(tidy(loss, self.source.magnitude + loss))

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
        terms = source.utilities * self.groups.shares(source.probabilities)
        utilities = tidy(self.groups.reduce(np.add, terms, 1), self.groups.reduce(np.add, np.abs(terms), 1))
        under = Detail(detail.model, detail.action_of, labels[detail.state_of])
        return Model(name, others, self.names, utilities, chances, under=under)
