"""Cycles through negation, `forall` and thresholds, against the alternating fixpoint worked out naively."""

import os
import random

import pytest
from rule_helpers import base_of, change, rows

from kbshell.engine.explain.prover import prove
from kbshell.engine.explain.whynot import whynot
from kbshell.kb.errors import EvaluationError
from kbshell.kb.syntax.reader import read_term

SEEDS = range(int(os.environ.get("KBSHELL_SEEDS", 50)))
NODES = range(5)
NAMES = "pqr"

# Each goal about X, and its truth. `yes` reads P where it is positive, and `no` where it is negative; `out` has the
# weight of each edge from X.
MONOTONE = [
    ("P(X)", lambda x, out, yes, no: yes(x)),
    ("e(X, Y, _), P(Y)", lambda x, out, yes, no: any(map(yes, out))),
    ("forall(e(X, Y, _), P(Y))", lambda x, out, yes, no: all(map(yes, out))),
    ("not (e(X, Y, _), not P(Y))", lambda x, out, yes, no: all(map(yes, out))),
    ("forall(e(X, Y, W), (P(Y) ; W > 2))", lambda x, out, yes, no: all(yes(y) or out[y] > 2 for y in out)),
    ("aggregate_all(count, (e(X, Y, _), P(Y)), N), N >= 1", lambda x, out, yes, no: any(map(yes, out))),
    ("findall(Y, (e(X, Y, _), P(Y)), L), length(L, N), 1 < N", lambda x, out, yes, no: sum(map(yes, out)) > 1),
    ("aggregate_all(sum(W), (e(X, Y, W), P(Y)), N), M is 2 * N, M > 5",
     lambda x, out, yes, no: sum(out[y] for y in out if yes(y)) > 2.5),
    ("weight_P(X, N), N >= 3", lambda x, out, yes, no: sum(out[y] for y in out if yes(y)) >= 3),
    ("aggregate_all(count, e(X, _, _), N), aggregate_all(count, (e(X, Y, _), P(Y)), N)",
     lambda x, out, yes, no: all(map(yes, out))),
]  # fmt: skip
OTHERS = [
    ("not P(X)", lambda x, out, yes, no: not no(x)),
    ("e(X, Y, _), not P(Y)", lambda x, out, yes, no: not all(map(no, out))),
    ("not (e(X, Y, _), P(Y))", lambda x, out, yes, no: not any(map(no, out))),
    ("(P(X) -> X > 1 ; X < 3)", lambda x, out, yes, no: (yes(x) and x > 1) or (not no(x) and x < 3)),
    ("aggregate_all(count, (e(X, Y, _), P(Y)), N), N < 2", lambda x, out, yes, no: sum(map(no, out)) < 2),
]
WEIGHT = "weight_P(X, T) :- node(X), aggregate_all(sum(W), (e(X, Y, W), P(Y)), T)."


def well_founded(rules, seeds, edges):
    """The facts that are true, and those that are not false."""

    def least_model(others):
        found, size = set(seeds), -1
        while size < (size := len(found)):
            for head, body in rules:
                for x in NODES:
                    out = {y: weight for (start, y), weight in edges.items() if start == x}
                    readers = [
                        [lambda y, n=name, s=facts: (n, y) in s for facts in (found, others)] for name, _ in body
                    ]
                    if all(truth(x, out, *reader) for (_, (_, truth)), reader in zip(body, readers)):
                        found.add((head, x))
        return found

    true = set()
    while (more := least_model(possible := least_model(true))) != true:
        true = more
    return true, possible


def rule_text(head, body):
    goals = [text.replace("P", name) for name, (text, _) in body]
    apart = [goal.translate({ord(v): f"{v}{i}" for v in "YWNML"}) for i, goal in enumerate(goals)]
    return f"{head}(X) :- node(X), {', '.join(apart)}."


@pytest.mark.parametrize("goals", [MONOTONE, MONOTONE + 3 * OTHERS], ids=["monotone", "any"])
def test_answers_are_those_of_the_well_founded_model(goals):
    for seed in SEEDS[::2]:
        rng = random.Random(seed)
        bodies = [[(rng.choice(NAMES), rng.choice(goals)) for _ in range(rng.randint(1, 2))] for _ in range(4)]
        rules, seeds = list(zip([*NAMES, rng.choice(NAMES)], bodies)), {(rng.choice(NAMES), rng.choice(NODES))}
        edges = {(rng.choice(NODES), rng.choice(NODES)): rng.randint(1, 3) for _ in range(9)}
        text = [*(rule_text(*rule) for rule in rules), *(WEIGHT.replace("P", name) for name in NAMES)]
        text += [*(f"node({x})." for x in NODES), *(f"{name}({x})." for name, x in seeds)]
        base = base_of("\n".join([*text, *(f"e({x}, {y}, {weight})." for (x, y), weight in edges.items())]))
        for _ in range(2):
            true, possible = well_founded(rules, seeds, edges)
            assert true == possible or goals is not MONOTONE
            for name, x in rng.sample([(name, x) for name in NAMES for x in NODES], 8):
                check(base, f"{name}({x})", (name, x) in true, (name, x) in possible, true != possible, seed)
            if true == possible:
                assert rows(base, "p(X)") == {(x,) for name, x in true if name == "p"}, seed
            x, y = rng.choice(list(edges))
            change(base, [], [f"e({x}, {y}, {edges.pop((x, y))})"])


def check(base, goal, is_true, is_possible, has_undefined, seed):
    if is_true != is_possible:
        with pytest.raises(EvaluationError, match="depends on itself"):
            rows(base, goal)
        return
    assert bool(rows(base, goal)) == is_true, (seed, goal)
    try:
        assert (prove(base, read_term(goal)) is not None) == is_true, (seed, goal)
    except EvaluationError as error:
        assert "has no one value" in error.message and has_undefined, (seed, goal)
    if not is_true and seed % 8 == 0:
        assert whynot(base, read_term(goal), changing=[]).report()


def test_a_proof_does_not_rest_on_its_own_goal():
    game = base_of("move(a, b). move(b, a). move(b, c). win(P) :- move(P, Q), not win(Q).")
    assert prove(game, read_term("win(b)")).premises[0].goal == read_term("move(b, c)")
    party = base_of("likes(a, b). likes(b, a). likes(a, c). goes(c). "
                    "goes(P) :- likes(P, _), aggregate_all(count, (likes(P, F), goes(F)), N), N >= 1.")  # fmt: skip
    shown = {node.goal for node in prove(party, read_term("goes(a)")).nodes()}
    assert read_term("goes(c)") in shown and read_term("goes(b)") not in shown
