"""The choice of actions as an integer programme, for small tables whose many ties defeat the search."""

import math
import warnings
from typing import Any

import numpy as np

from ..arrays import Indexes
from .regrets import Regrets, Terms

_WHOLE = 1e7  # the known total in the solver's units, so that its fixed tolerances are near those of a double


def solve_programme(
    regrets: Regrets, terms: Terms, total: float, pairs: tuple[Indexes, Indexes], nodes: int
) -> tuple[list[int], float]:
    """The best choice that an integer programme finds within so many nodes, if any, and the floor that it proves.

    A state is served by an action that it is paired with, or else has its greatest regret. `total` is that of a choice
    that these pairs allow.
    """
    with warnings.catch_warnings():  # importing scipy adds filters, which are the host's to set
        from scipy.optimize import Bounds, LinearConstraint, milp
        from scipy.sparse import bmat, coo_array, eye_array

    (count, states), links, scale = regrets.table.shape, np.arange(len(pairs[0])), _WHOLE / total
    opens = coo_array((np.ones(len(links)), (links, pairs[0])), (len(links), count))
    serves = coo_array((np.ones(len(links)), (pairs[1], links)), (states, len(links)))
    # The unknowns say which actions are kept, which pairs are used, and which states are left without one.
    blocks: list[list[Any]] = [
        [np.ones((1, count)), None, None],
        [-opens, eye_array(len(links)), None],
        [None, serves, eye_array(states)],
    ]
    lows = np.concatenate([[1], np.full(len(links), -np.inf), np.ones(states)])
    highs = np.concatenate([[terms.most], np.zeros(len(links)), np.ones(states)])
    unserved = np.minimum(regrets.table.max(axis=0), 2 * total)  # which is still too much, and keeps the scale small
    costs = np.concatenate([np.full(count, terms.price), regrets.table[pairs], unserved])
    result = milp(
        costs * scale,
        integrality=np.arange(len(costs)) < count,
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(bmat(blocks), lows, highs),
        options={"node_limit": nodes, "mip_rel_gap": 0},
    )
    kept = [] if result.x is None else np.flatnonzero(result.x[:count] > 0.5).tolist()
    return kept, math.inf if result.success else (result.mip_dual_bound or 0) / scale
