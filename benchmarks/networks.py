"""`decide` and `investigate` on published belief networks, against pyAgrum. The utilities are invented.

Run `python benchmarks/networks.py FOLDER`, where the folder holds pathfinder.bif, hepar2.bif and alarm.bif from the
bnlearn repository. Figures are CPU time on one thread. Each call has evidence that neither side has seen before.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import random
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyagrum
from harness import print_header, print_row

import kbshell

STATES = {"pathfinder": "Fault", "hepar2": "Cirrhosis", "alarm": "HYPOVOLEMIA"}
ACTIONS = 10
Case = dict[str, str]


class Contest:
    """One network, loaded on both sides."""

    def __init__(self, file: Path, state: str) -> None:
        self.network, self.state = pyagrum.loadBN(str(file)), state
        self.states = self.network.variable(state).labels()
        self.utilities = np.random.default_rng(1).random((ACTIONS, len(self.states))).round(3)
        start = time.process_time()
        self.kb = kbshell.load(file, model="m", state=state)
        cells = np.ndenumerate(self.utilities)
        self.kb.add_rows("utility", [("m", f"a{action}", self.states[place], u) for (action, place), u in cells])
        self.kb.decide("m")
        self.loading = time.process_time() - start
        self.targeted = pyagrum.LazyPropagation(self.network)
        self.targeted.addTarget(state)
        self.whole = pyagrum.LazyPropagation(self.network)

    def cases(self, count: int, findings: int) -> list[Case]:
        """Sampled from the network, so that none is impossible."""
        pyagrum.initRandom(findings + 1)
        sampler, rng = pyagrum.BNDatabaseGenerator(self.network), random.Random(findings)
        sampler.drawSamples(count)
        names = sorted(self.network.names() - {self.state})
        rows = sampler.to_pandas().to_dict("records")
        return [{name: row[name] for name in rng.sample(names, findings)} for row in rows]

    def our_posterior(self, case: Case) -> list[float]:
        return list(map(self.kb.decide("m", evidence=case).probability.get, self.states))

    def their_posterior(self, case: Case) -> list[float]:
        self.targeted.setEvidence(case)
        self.targeted.makeInference()
        return self.targeted.posterior(self.state).tolist()

    def our_values(self, case: Case) -> list[float]:
        return [test.value for test in sorted(self.kb.investigate("m", evidence=case).tests)]

    def their_values(self, case: Case) -> list[float]:
        """From one propagation, which gives most findings' joint posteriors with the state."""
        self.whole.setEvidence(case)
        self.whole.makeInference()
        now, values = (self.utilities @ self.whole.posterior(self.state).toarray()).max(), []
        for name in sorted(self.network.names() - {self.state, *case}):
            values.append((self.utilities @ self.their_joint(case, name)).max(axis=0).sum() - now)
        return values

    def their_joint(self, case: Case, name: str) -> np.ndarray:
        """A row for each state. A finding that shares no clique with the state takes an inference for each value."""
        try:
            joint = self.whole.jointPosterior({name, self.state})
            return joint.toarray() if joint.names[0] == name else joint.toarray().T
        except pyagrum.UndefinedElement:
            chances = zip(self.network.variable(name).labels(), self.whole.posterior(name).tolist())
            return np.array([p * np.array(self.their_posterior(case | {name: v})) for v, p in chances if p]).T


def race(cases: list[Case], *sides: Callable[[Case], list[float]]) -> list[str]:
    """Each side's milliseconds a case, and the ratio. Raises unless they agree as far as single precision allows."""
    answers, times = [], []
    for side in sides:
        start = time.process_time()
        answers.append([side(case) for case in cases])
        times.append(1000 * (time.process_time() - start) / len(cases))
    np.testing.assert_allclose(*answers, atol=1e-5)
    return [*(f"{each:.2f}" for each in times), f"{times[0] / times[1]:.2f}"]


def main(folder: Path) -> None:
    pyagrum.setNumberOfThreads(1)
    contests = {name: Contest(folder / f"{name}.bif", state) for name, state in STATES.items()}
    print_header("command", "network", "findings", "kbshell, ms", "pyAgrum, ms", "ratio of times")
    for name, each in contests.items():
        for findings in (10, 30):
            times = race(each.cases(300, findings), each.our_posterior, each.their_posterior)
            print_row("`decide`", name, findings, *times)
    each = contests["pathfinder"]
    for findings in (0, 10, 30):
        times = race(each.cases(10, findings), each.our_values, each.their_values)
        print_row("`investigate`", "pathfinder", findings, *times)
    print(f"\nLoading Pathfinder and deciding once takes {each.loading:.2f} s.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
