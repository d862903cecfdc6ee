#!/usr/bin/env python3
"""What explanations cost beside `derive`, in CPU time: `explain.py [WORKLOAD | deep | growth ...]`.

Each first call is made on a freshly derived base, and includes writing out its text. `derive` records nothing for
explanations beyond the round of each fact, which the forward chainer keeps anyway.
"""

import gc
import random
import statistics
import sys
import time

from harness import print_header, print_row
from workloads import WORKLOADS

import kbshell
import kbshell.engine.explain.why
import kbshell.engine.explain.whynot
from kbshell.kb.syntax.reader import read_term

LATER = 15

QUESTIONS = {
    "closure_dense": "path(A, B)",
    "closure_wide": "path(A, B)",
    "same_generation": "peer(A, B)",
    "points_to": "points(A, B)",
    "policy": "eligible(A, B, _)",
}


def timed(call, *arguments, **options):
    start = time.process_time()
    str(result := call(*arguments, **options))
    return time.process_time() - start, result


def loaded(facts, rules):
    kb = kbshell.KnowledgeBase()
    for name, rows in facts.items():
        kb.add_rows(name, rows)
    kb.add(rules)
    gc.collect()
    gc.freeze()
    return kb


def examples(kb, goal, rng):
    """True and false values for the goal. Where every pair is true, the false ones name something unknown."""
    query = kb.base.query(read_term(goal))
    with kb.base:
        a, b = (kb.base.store.codes.symbols.decode(column[:: len(column) // 500]) for column in query.columns()[:2])
    true = [{"A": a[i], "B": b[i]} for i in rng.sample(range(len(a)), LATER + 1)]
    mixed = [{"A": rng.choice(a), "B": rng.choice(b)} for _ in range(200)]
    false = [values for values in mixed if not kb.holds(goal, **values)]
    return true, (false + [{**values, "B": -1} for values in true])[: LATER + 1]


def measure(name):
    generate, rules = WORKLOADS[name]
    rng, goal = random.Random(1), QUESTIONS[name]
    facts = generate(rng)
    kb = loaded(facts, rules)
    derived = sum(kb.derive().counts.values())
    cases = dict(zip(("why", "whynot"), examples(kb, goal, rng)))
    cells, derives = [], []
    for command, values in cases.items():
        kb = loaded(facts, rules)
        derives.append(timed(kb.derive)[0])
        first, *later = [timed(getattr(kb, command), goal, **each)[0] for each in values]
        cells += [f"{1000 * first:.0f} ms ({first / derives[-1]:.0%})", f"{1000 * statistics.median(later):.1f} ms"]
    print_row(name, f"{derived:,}", f"{min(derives):.2f} s", *cells)


def deep(length):
    rules = "up(0). up(B) :- up(A), next(A, B)."
    kb = loaded({"next": [(i, i + 1) for i in range(length)]}, rules)
    backward = timed(kb.why, f"up({length})")[0]
    kb.derive()
    forward = timed(kb.why, f"up({length})")[0]
    kb.retract("next(0, 1)")
    print_row(f"{length:,}", *(f"{each:.2f} s" for each in (backward, forward, timed(kb.whynot, f"up({length})")[0])))


def many_rules(size):
    rules = "".join(f"ok(X) :- score(X, N), N > {i}, tag(X, t{i}). " for i in range(size))
    return {"score": [("a", 0)], "tag": [("a", "t5")]}, rules, "ok(a)"


def long_sum(size):
    rules = f"ok :- aggregate_all(sum(A), paid(_, A), Total), Total < {10 * size - 3}."
    return {"paid": [(f"p{i}", 10) for i in range(size)]}, rules, "ok"


def open_goal(size):
    rng = random.Random(1)
    rows = [(f"p{i}", rng.randrange(18, 90), rng.choice("ns"), rng.randrange(5000, 90000)) for i in range(size)]
    facts = {"person": rows, "limit": [("n", 100), ("s", 200)]}
    return facts, "", "person(P, Age, Region, Pay), Age > 60, limit(Region, Most), Pay < Most"


GROWTH = {
    "rules that all fit": (many_rules, 300),
    "rows behind a failed sum": (long_sum, 10_000),
    "rows under an open conjunction": (open_goal, 10_000),
}


def growth(name):
    make, size = GROWTH[name]
    times = [timed(loaded(facts, rules).whynot, goal)[0] for facts, rules, goal in map(make, (size, 10 * size))]
    print_row(name, f"{size:,}", *(f"{each:.2f} s" for each in times))


if __name__ == "__main__":
    chosen = sys.argv[1:] or [*QUESTIONS, "deep", "growth"]
    if workloads := [name for name in chosen if name in QUESTIONS]:
        print_header("workload", "derived facts", "derive", "first why", "later why", "first whynot", "later whynot")
    for workload in workloads:
        measure(workload)
    if "growth" in chosen:
        print_header("whynot, as this grows", "size", "time", "at ten times the size")
        for case in GROWTH:
            growth(case)
    if "deep" in chosen:
        print_header("steps in the proof", "why", "why after derive", "whynot, first link gone")
        for steps in (10_000, 100_000):
            deep(steps)
