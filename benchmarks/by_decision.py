"""`abstract by: decision` against a direct `milp` model, and on a large table against scipy's `linkage`.

Run `python benchmarks/by_decision.py [small | large]`. All tables are invented, and figures are CPU time on one thread.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import gc
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from decisions import loaded
from harness import print_header, print_row
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.optimize import Bounds, LinearConstraint, milp

KINDS = ("like accuracies", "30 clusters", "no structure")


def table(kind: str, actions: int, states: int) -> np.ndarray:
    """A row for each action. Accuracies vary by state, by action, by four hidden factors, and by noise."""
    draw = np.random.default_rng(1)
    if kind == "like accuracies":
        factors = draw.normal(size=(actions, 4)) @ draw.normal(size=(4, states))
        levels = 0.75 + draw.normal(0, 0.05, states) + draw.normal(0, 0.02, (actions, 1))
        return (levels + 0.02 * factors + draw.normal(0, 0.015, factors.shape)).round(3)
    if kind == "30 clusters":
        centres = draw.random((actions, 30))[:, draw.integers(30, size=states)]
        return (centres + draw.normal(0, 0.05, centres.shape)).round(3)
    return draw.random((actions, states)).round(3)


def direct_loss(utilities: np.ndarray, count: int) -> float:
    """The least loss by the textbook model, with an unknown for each action and for each cell."""
    actions, states = utilities.shape
    opens = sparse.kron(sparse.eye(actions), np.ones((states, 1)))
    serves = sparse.kron(np.ones((1, actions)), sparse.eye(states))
    rules = [
        LinearConstraint(sparse.hstack([-opens, sparse.eye(utilities.size)]), ub=0),
        LinearConstraint(sparse.hstack([sparse.csr_matrix((states, actions)), serves]), 1, 1),
        LinearConstraint(np.arange(actions + utilities.size) < actions, ub=count),
    ]
    costs = np.append(np.zeros(actions), utilities.max(axis=0) - utilities)
    whole = np.arange(len(costs)) < actions
    return milp(costs, integrality=whole, bounds=Bounds(0, 1), constraints=rules).fun / states


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    gc.collect()  # so that neither side pays for a collection that the other made due
    start = time.process_time()
    return work(), time.process_time() - start


def small() -> None:
    print_header("30 by 105, K from 1 to 30", "`abstract`, s in all", "`milp`, s in all", "worst ratio for one K")
    for kind in KINDS:
        kb, times = loaded((utilities := table(kind, 30, 105)).T), []
        kb.decide("m")
        for count in range(1, 31):
            result, ours = timed(partial(kb.abstract, "m", name="z", by="decision", groups=count))
            loss, theirs = timed(partial(direct_loss, utilities, count))
            assert result.exact and abs(result.loss - loss) <= 1e-4 * loss + 1e-9  # milp's own default gap
            times.append((ours, theirs))
        print_row(kind, *(f"{each:.2f}" for each in np.sum(times, axis=0)), f"{max(a / b for a, b in times):.2f}")


def large() -> None:
    titles = "gap, of the expected utility", "gap, of the stake", "`abstract`, s", "its curve, s", "`linkage`, s"
    print_header("200 by 10,000, K = 10", *titles)
    for kind in KINDS:
        kb = loaded((utilities := table(kind, 200, 10_000)).T)
        result, ours = timed(partial(kb.abstract, "m", by="decision", groups=10))
        value = utilities[[int(name[1:]) for name in result.actions.values()]].max(axis=0).mean()
        assert abs(utilities.max(axis=0).mean() - value - result.loss) < 1e-9
        others = timed(partial(getattr, result, "curve"))[1], timed(partial(linkage, utilities.T.copy(), "complete"))[1]
        gaps = (f"{result.gap / whole:.2%}" for whole in (value, result.stake))
        print_row(kind, *gaps, *(f"{each:.1f}" for each in (ours, *others)))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["small", "large"]:
        {"small": small, "large": large}[part]()
