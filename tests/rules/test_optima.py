"""`min` and `max` round cycles, in each spelling, against networkx."""

import math
import os
import random
from fractions import Fraction

import networkx as nx
import pytest
from rule_helpers import base_of, change, force_columns, rows, values

import kbshell
from kbshell.engine.explain.prover import prove
from kbshell.engine.rules.fixpoints import best_first
from kbshell.kb.errors import EvaluationError
from kbshell.kb.syntax.reader import read_program, read_term

SEEDS = range(int(os.environ.get("KBSHELL_SEEDS", 50)) // 50 or 1)
NODES = range(7)

# Each defines `best(B, D)`, the best value of a route from 0 to B.
TRIP = "trip(0, START). trip(B, D) :- trip(A, C), e(A, B, W), D is STEP. "
PATH = "path(A, A, START) :- node(A). "
BEST = "best(B, D) :- node(B), aggregate_all(BEST(C), {}, D)."
OFFER = "offer(0, START). offer(B, D) :- best(A, C), e(A, B, W), D is STEP. "
SPELLINGS = {
    "outside": TRIP + BEST.format("trip(B, C)"),
    "outside, listed by the recursion": TRIP + "best(B, D) :- trip(B, _), aggregate_all(BEST(C), trip(B, C), D).",
    "outside, through a rule": TRIP + "way(B, C) :- trip(B, C), node(B). " + BEST.format("way(B, C)"),
    "outside, by negation": TRIP + "best(B, D) :- trip(B, D), not (trip(B, E), E BEATS D).",
    "outside, by findall": TRIP + "best(B, D) :- node(B), findall(C, trip(B, C), L), BEST_list(L, D).",
    "outside, with a disjunction": "trip(B, D) :- B = 0, D = START ; trip(A, C), e(A, B, W), D is STEP. "
    + BEST.format("trip(B, C)"),
    "outside, counting steps": "trip(0, START, 0). trip(B, D, N) :- trip(A, C, M), e(A, B, W), D is STEP, N is M + 1. "
    + BEST.format("trip(B, C, _)"),
    "outside, with the route": "trip(0, START, [0]). trip(B, D, [B|P]) :- trip(A, C, P), e(A, B, W), D is STEP. "
    "best(B, D) :- node(B), aggregate_all(BEST(C, P), trip(B, C, P), BEST(D, _)).",
    "all pairs, to the left": PATH + "path(S, B, D) :- path(S, A, C), e(A, B, W), D is STEP. "
    + BEST.format("path(0, B, C)"),
    "all pairs, to the right": PATH + "path(S, B, D) :- e(S, A, W), path(A, B, C), D is STEP. "
    + BEST.format("path(0, B, C)"),
    "all pairs, doubly": PATH + "path(A, B, W) :- e(A, B, W). "
    "path(S, B, D) :- path(S, A, C), path(A, B, W), D is STEP. "
    + BEST.format("path(0, B, C)"),
    "inside": OFFER + BEST.format("offer(B, C)"),
    "inside, by negation": OFFER + "best(B, D) :- offer(B, D), not (offer(B, E), E BEATS D).",
    "inside, by findall": OFFER + "best(B, D) :- node(B), findall(C, offer(B, C), L), BEST_list(L, D).",
    "inside, in one rule": "best(B, D) :- node(B), "
    "aggregate_all(BEST(V), (B = 0, V = START ; e(A, B, W), best(A, C), V is STEP), D).",
    "inside, with a witness": "offer(0, START, 0). offer(B, D, A) :- via(A, C, _), e(A, B, W), D is STEP. "
    "via(B, D, A) :- node(B), aggregate_all(BEST(C, P), offer(B, C, P), BEST(D, A)). best(B, D) :- via(B, D, _).",
    "declared": ":- table best(_, BEST). best(0, START). best(B, D) :- best(A, C), e(A, B, W), D is STEP.",
    "declared, with inputs": ":- table far(_, _, BEST). far(A, A, START). "
    "far(S, B, D) :- e(S, A, W), far(A, B, C), D is STEP. best(B, D) :- node(B), far(0, B, D).",
}  # fmt: skip


def shortest(graph):
    return nx.single_source_bellman_ford_path_length(graph, 0)


def over_simple_paths(start, join):
    def best(graph):
        routes = {b: nx.all_simple_edge_paths(graph, 0, b) for b in nx.descendants(graph, 0)}
        found = {b: max(join([Fraction(str(graph.edges[e]["weight"])) for e in p]) for p in routes[b]) for b in routes}
        return {b: float(value) for b, value in found.items()} | {0: start}

    return best


PROBLEMS = {
    "shortest": ("min", "<", "0", "C + W", [1, 2, 3, 5, 8], shortest),
    "negative weights": ("min", "<", "0", "C + W", [-3, -1, 0, 2, 3, 5, 8], shortest),
    "widest": ("max", ">", "99", "min(C, W)", [1, 2, 3, 5], over_simple_paths(99, min)),
    "likeliest": ("max", ">", "1", "C * W", [0.1, 0.5, 0.8, 1], over_simple_paths(1, math.prod)),
}


def fact(graph, edge):
    return f"e({edge[0]}, {edge[1]}, {graph.edges[edge]['weight']})"


def check(base, graph, oracle, rng):
    """The answers, all at once and one at a time; or the error, if the oracle finds a negative cycle."""
    try:
        expected = oracle(graph)
    except nx.NetworkXUnbounded:
        with pytest.raises(EvaluationError, match="negative cycle"):
            rows(base, "best(B, D)")
        return None
    node = rng.choice(NODES)
    assert values(base, f"best({node}, D)") == ([expected[node]] if node in expected else [])
    assert dict(rows(base, "best(B, D)")) == expected
    return expected


# Of the widest routes, a narrower one may tie in the end and have the first witness, so those are not pruned.
CASES = [(p, s) for p in PROBLEMS for s in SPELLINGS if p != "widest" or not s.endswith(("route", "steps"))]


@pytest.mark.parametrize(("problem", "spelling"), CASES)
def test_best_values_are_found_proved_and_kept_true(problem, spelling, monkeypatch):
    *words, weights, oracle = PROBLEMS[problem]
    rules = SPELLINGS[spelling]
    for name, word in zip(("BEST", "BEATS", "START", "STEP"), words):
        rules = rules.replace(name, word)
    for seed in SEEDS:
        rng = random.Random(f"{seed} {spelling}")
        if rng.random() < 0.5:
            force_columns(monkeypatch)
            monkeypatch.setattr(best_first, "_COLUMN_WORK", 0)
        graph = nx.gnm_random_graph(len(NODES), 13, rng, directed=True)
        nx.set_edge_attributes(graph, {edge: rng.choice(weights) for edge in graph.edges}, "weight")
        facts = [*(f"node({node})" for node in NODES), *(fact(graph, edge) for edge in graph.edges)]
        base = base_of(rules + "\n" + ". ".join(facts) + ".")
        for _ in range(2):
            if expected := check(base, graph, oracle, rng):
                node = rng.choice(list(expected))
                proof = prove(base, read_term(f"best({node}, {expected[node]})"))
                used = nx.DiGraph([leaf.goal.args[:2] for leaf in proof.nodes() if str(leaf.goal).startswith("e(")])
                assert node == 0 or nx.has_path(used, 0, node)
            old, new = rng.choice(list(graph.edges)), rng.choice(list(nx.non_edges(graph)))
            graph.add_edge(*new, weight=rng.choice(weights))
            check(base.overlay(read_program(fact(graph, new) + ".", "supposed")), graph, oracle, rng)
            change(base, [fact(graph, new)], [fact(graph, old)])
            graph.remove_edge(*old)


def test_a_saved_base_keeps_only_the_best_values(tmp_path):
    (tmp_path / "in.kb").write_text(":- table d(_, min). d(a, 3). d(a, 2). d(a, N) :- d(a, M), N is M + 1.")
    kbshell.load(tmp_path / "in.kb").save(tmp_path / "out.kb")
    saved = kbshell.load(tmp_path / "out.kb")
    assert [answer["N"] for answer in saved.ask("d(a, N)")] == [2]
    assert "d(a, 2)" in str(saved.whynot("d(a, 3)"))
