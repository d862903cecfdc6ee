"""Recursion through negation and aggregates, tabled and in layers, against the same rules unrolled into strata."""

import os
import random
import re

import pytest
from oracle import Program, model
from rule_helpers import base_of, change, force_columns, rows, values

from kbshell.engine.rules.forward import by_local_strata
from kbshell.kb.errors import EvaluationError

SEEDS = range(int(os.environ.get("KBSHELL_SEEDS", 50)) // 2)
NODES = 5

# `b` and `c` lead from lower numbers to higher ones, so no fact waits for itself.
RULES = [
    ("win(X)", "b(X, Y), not win(Y)"),
    ("win(X)", "a(X), not c(X, _)"),
    ("win(X)", "c(X, Y), size(Y, N), N > 1"),
    ("win(X)", "d(X, Y, _), X < Y, not (b(Y, Z), win(Z)), not (c(X, Z), size(Z, 1))"),
    ("win(X)", "a(X), forall(b(X, Y), (win(Y) ; a(Y)))"),
    ("win(X)", "a(X), not d(Y, X, X), not (c(X, Y), win(Y))"),
    ("win(4)", "b(_, 4)"),
    ("size(X, N)", "a(X), aggregate_all(count, (b(X, Y), win(Y)), N)"),
    ("size(X, N)", "c(X, _), aggregate_all(sum(K + 1), (c(X, Y), size(Y, K)), N)"),
    ("size(X, N)", "b(X, Y), aggregate_all(max(K), size(Y, K), N)"),
    ("size(X, N)", "b(X, Y), (win(Y) -> N = 1 ; N = 2)"),
    ("size(X, N)", "d(X, N, _), not size(4, N), X < 4"),
]


def random_fact(rng):
    low, high = sorted(rng.sample(range(NODES), 2))
    return rng.choice([f"a({low})", f"b({low}, {high})", f"c({low}, {high})", f"d({high}, {low}, {high})",
                       f"d({low}, {high}, 1)"])  # fmt: skip


def unrolled(facts, rules):
    """Each stratum reads the one before, and gets one more node right."""

    def at(level, text):
        return re.sub(r"\b(win|size)\(", rf"\g<1>{level}(", text)

    strata = [[(at(level + 1, head), [at(level, body)]) for head, body in rules] for level in range(NODES)]
    derived = {f"{name}{level}": arity for name, arity in (("win", 1), ("size", 2)) for level in range(NODES + 1)}
    found = model(Program([], list(facts), strata, derived))
    return found[f"win{NODES}"], found[f"size{NODES}"]


@pytest.mark.parametrize("how", ["tabled", "layers on rows", "layers on columns"])
def test_answers_are_those_of_the_unrolled_rules(how, monkeypatch):
    derived = []
    if how != "tabled":
        force_columns(monkeypatch)
        monkeypatch.setattr(by_local_strata, "_MIN_COLUMN_WORK", 1e9 if "rows" in how else 0)
        derive = by_local_strata.derive_strata
        monkeypatch.setattr(by_local_strata, "derive_strata", lambda *args: derived.append(1) or derive(*args))
    for seed in SEEDS:
        rng = random.Random(seed)
        rules, facts = rng.sample(RULES, 5), {random_fact(rng): None for _ in range(16)}
        clauses = [*facts, *(f"{head} :- {body}" for head, body in rules)]
        declared = ":- dynamic a/1, b/2, c/2, d/3, win/1.  relation size/2 repeats: merge.\n"
        base = base_of(declared + ".\n".join(clauses) + ".", seed % 2)
        for _ in range(3):
            wins, sizes = unrolled(facts, rules)
            assert rows(base, "size(1, N)") == {(n,) for x, n in sizes if x == 1}, seed
            assert (rows(base, "win(X)"), rows(base, "size(X, N)")) == (wins, sizes), seed
            old, new = rng.choice(list(facts)), random_fact(rng)
            change(base, [new], [old])
            del facts[old]
            facts[new] = None
    assert bool(derived) == (how != "tabled")


def test_a_cycle_is_a_paradox_only_where_it_is_reached(monkeypatch):
    force_columns(monkeypatch)
    game = "move(a, b). move(b, a). move(c, d). open(c). "
    assert values(base_of(game + "win(X) :- move(X, Y), open(X), not win(Y)."), "win(X)") == ["c"]
    with pytest.raises(EvaluationError, match="depends on itself"):
        rows(base_of(game + "win(X) :- move(X, Y), not win(Y)."), "win(X)")


def test_an_error_in_a_layer_names_its_fact(monkeypatch):
    force_columns(monkeypatch)
    base = base_of("part(a, b, 2). part(b, c, null). part(d, c, 3). cost(c, 1). "
                   "cost(P, C) :- part(P, _, _), "
                   "aggregate_all(sum(N * K), (part(P, Q, N), cost(Q, K)), C).")  # fmt: skip
    with pytest.raises(EvaluationError, match=r"part\(b, c, null\)"):
        rows(base, "cost(P, C)")
    assert values(base, "cost(d, C)") == [3]
