"""The expected utility that is given up by acting on categories, against acting on the state with every action."""

import numpy as np

from .arrays import Floats, Indexes
from .clustering.tree import Tree
from .model import Model


def along_tree_of_states(model: Model, tree: Tree) -> Floats:
    """The loss for each number of merges, when each category gets the one action that is best for it."""
    regrets = dict(enumerate(model.regrets.T))
    losses = [0.0]
    for node, (left, right) in enumerate(tree.children, tree.leaves):
        one, other = regrets.pop(left), regrets.pop(right)
        regrets[node] = one + other
        losses.append(max(regrets[node].min() - one.min() - other.min(), 0))
    return np.cumsum(losses)


def along_tree_of_actions(model: Model, tree: Tree, ranks: Indexes) -> Floats:
    """The loss for each number of merges, when only the action of least rank in each category is kept."""
    leaders, dropped = list(range(tree.leaves)), []
    for pair in tree.children:
        stays, goes = sorted((leaders[child] for child in pair), key=ranks.item)
        leaders.append(stays)
        dropped.append(goes)
    losses: Floats = np.minimum.accumulate(model.regrets[[leaders[-1], *dropped[::-1]]]).sum(axis=1)[::-1]
    return losses
