"""`abstract` against scipy's `linkage`, and the small models that must feel instant. All models are invented.

Run `python benchmarks/decisions.py [STATES]` on Linux. Each figure is CPU time on one thread, in a process of its own.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np
from harness import KBSHELL, best, print_header, print_row

import kbshell

ACTIONS = 200
SCIPY_METRICS = {"euclidean": "euclidean", "span": "chebyshev"}


def utilities(kind: str, states: int) -> np.ndarray:
    """A row for each state."""
    generator = np.random.default_rng(1)
    if kind == "tight clusters":
        centres = generator.random((30, ACTIONS))[generator.integers(30, size=states)]
        return centres + generator.normal(0, 0.001, centres.shape)
    cells = generator.random((states, ACTIONS))
    return cells.round(3) if kind == "three decimals" else cells


def loaded(cells: np.ndarray) -> kbshell.KnowledgeBase:
    """By way of a spreadsheet grid."""
    kb = kbshell.KnowledgeBase()
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as grid:
        print("action", *(f"s{i:06}" for i in range(len(cells))), sep=",", file=grid)
        for i, row in enumerate(cells.T):
            print(f"a{i}", ",".join(map(repr, row.tolist())), sep=",", file=grid, flush=True)
        kb.load(grid.name, utility="m")
    return kb


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def resident(field: str) -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) / 1024 for line in status if line.startswith(field))


def measure(who: str, kind: str, metric: str, states: int) -> dict[str, float]:
    """The time, and how far the process's memory rose above what it was with the model in place."""
    cells = utilities(kind, states)
    if who == "scipy":
        from scipy.cluster.hierarchy import linkage

        def work() -> float:
            return linkage(cells, "complete", SCIPY_METRICS[metric])[:, 2].sum()
    else:
        kb = loaded(cells)
        del cells

        def work() -> float:
            result = kb.abstract("m", name="z", metric=metric, tolerance=0.98)
            assert len(kb.ask("category(z, C, M)")) == states and len(kb.ask("category_span(z, C, S)")) > 0
            return sum(merge.distance for merge in result.merges)

    np.ones(10 * states**2, np.uint8)  # on a virtual machine, the first use of memory costs more than the work does
    with open("/proc/self/clear_refs", "w") as peak:
        peak.write("5")
    before, start = resident("VmRSS"), time.process_time()
    heights = work()
    took, peak = time.process_time() - start, resident("VmHWM")
    return {"seconds": took, "rise": peak - before, "peak": peak, "heights": heights}


def apart(*arguments: str) -> str:
    """What this script prints in a process of its own, on one thread."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    return subprocess.check_output([sys.executable, __file__, *arguments], env=environment, text=True)


def against_scipy(states: int) -> None:
    print(f"{states:,} states by {ACTIONS} actions, complete linkage. Memory is the rise, and the process's peak.")
    print_header("utilities", "metric", "`abstract`, s", "scipy, s", "speed-up", "`abstract`, MB", "scipy, MB")
    for kind in ("three decimals", "random doubles", "tight clusters"):
        for metric in SCIPY_METRICS:
            ours, theirs = (json.loads(apart(who, kind, metric, str(states))) for who in ("kbshell", "scipy"))
            assert abs(ours["heights"] / theirs["heights"] - 1) < 1e-4  # ties may go either way
            times = (f"{each['seconds']:.2f}" for each in (ours, theirs))
            memory = (f"{each['rise']:.0f} ({each['peak']:.0f})" for each in (ours, theirs))
            print_row(kind, metric, *times, f"{theirs['seconds'] / ours['seconds']:.1f}x", *memory)


def small_models() -> None:
    kb, generator = kbshell.KnowledgeBase(), np.random.default_rng(2)
    values = generator.random((60, 60, 2)).round(2)
    kb.add_rows("attribute_utility", [("m", f"a{a}", f"s{s}", "qr"[k], v) for (a, s, k), v in np.ndenumerate(values)])
    kb.add("attribute_weight(m, q, 0.5). attribute_weight(m, r, 0.5).")
    kb.abstract("m", name="z", tolerance=0.7)

    def reweigh(step: int) -> None:
        kb.retract("attribute_weight(m, _, _)")
        kb.add_rows("attribute_weight", [("m", "q", step / 100), ("m", "r", (100 - step) / 100)])
        assert len(kb.ask("category(z, C, M)")) == 60

    def refusal() -> None:
        try:
            huge.abstract("m")
        except kbshell.KBError:
            return
        raise AssertionError("a million states were not refused")

    huge, plane = kbshell.KnowledgeBase(), loaded(generator.random((2000, 3)).round(3))
    huge.add_rows("utility", [("m", "go", state, state) for state in range(1_000_000)])
    print_header("job", "ms")
    jobs: dict[str, float] = {
        "60 by 60: a weight changes, and the categories follow": seconds(lambda: [*map(reweigh, range(20))]) / 20,
        "60 by 60: `sweep`, 100 steps": seconds(lambda: kb.sweep("z", "q")),
        "60 by 60: `linkage: fewest`": seconds(lambda: kb.abstract("m", tolerance=0.72, linkage="fewest")),
        "60 by 60: `decide` on the abstraction": seconds(lambda: kb.decide("z")),
        "2,000 by 3: `linkage: fewest`": seconds(lambda: plane.abstract("m", tolerance=0.2, linkage="fewest")),
        "1,000,000 states: refused": seconds(refusal),
        "`kbshell robot -e 'show zones'`, whole process": best([KBSHELL, "robot", "-e", "show zones"]).seconds,
    }
    for job, took in jobs.items():
        print_row(job, f"{1000 * took:,.1f}")
    counts = [len(plane.abstract("m", tolerance=0.2, linkage=each).categories) for each in ("fewest", "complete")]
    print("\nOn the 2,000 states, `fewest` gives {} categories, and the tree {}.".format(*counts))


if __name__ == "__main__":
    match sys.argv[1:]:
        case [who, kind, metric, count]:
            print(json.dumps(measure(who, kind, metric, int(count))))
        case ["small"]:
            small_models()
        case size:
            against_scipy(int(size[0]) if size else 10_000)
            print(apart("small"), end="")
