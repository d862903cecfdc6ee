"""Recursions through chain rules on bit matrices, against products of plain sets."""

import random

import pytest
from rule_helpers import base_of, change, force_columns, rows

from kbshell.engine.rules.forward import chains, seminaive

GOALS = ["p({}, {})", "p({1}, {0})", "q({}, {})", "q({1}, {0})", "e({}, {})", "e({1}, {0})", "w({}, _, {})"]
GOALS += ["w({}, 1, {})"]


def random_rules(rng):
    """Each is a head and its goals in the order of their path."""
    rules = [("p", ["e({}, {})"]), ("q", ["w({}, 1, {})"]), ("p", ["q({}, {})", "e({}, {})"])]
    return rules + [(rng.choice("pq"), rng.choices(GOALS, k=rng.randint(1, 4))) for _ in range(rng.randint(1, 3))]


def text_of(rules, edges, weighted, rng):
    lines = [f"e({a}, {b})." for a, b in edges] + [f"w({a}, {k}, {b})." for a, k, b in weighted]
    for head, goals in rules:
        body = [goal.format(f"V{i}", f"V{i + 1}") for i, goal in enumerate(goals)]
        lines.append(f"{head}(V0, V{len(goals)}) :- {', '.join(rng.sample(body, len(body)))}.")
    return "\n".join(lines)


def least_model(rules, edges, weighted):
    facts = {"p": set(), "q": set(), "e": edges}

    def pairs(goal):
        if goal[0] == "w":
            return {(a, b) for a, k, b in weighted if "_" in goal or k == 1}
        return {pair[::-1] for pair in facts[goal[0]]} if "{1}" in goal else facts[goal[0]]

    while True:
        before = len(facts["p"]) + len(facts["q"])
        for head, (first, *others) in rules:
            product = pairs(first)
            for goal in others:
                following = {}
                for a, b in pairs(goal):
                    following.setdefault(a, set()).add(b)
                product = {(a, c) for a, b in product for c in following.get(b, ())}
            facts[head] = facts[head] | product
        if len(facts["p"]) + len(facts["q"]) == before:
            return facts


@pytest.mark.parametrize("leaving", [0, 10**9], ids=["for one round", "to the end"])
def test_random_chain_rules(monkeypatch, leaving):
    force_columns(monkeypatch)
    monkeypatch.setattr(seminaive, "_WORDS_PER_WORK", 10**6)
    monkeypatch.setattr(seminaive, "_LEAVING_WORK", leaving)
    used, rounds = [], chains.MatrixRounds.rounds
    monkeypatch.setattr(chains.MatrixRounds, "rounds", lambda self: used.append(self.width) or rounds(self))
    for seed in range(30):
        rng = random.Random(seed)
        groups = [[f"n{i}" for i in range(rng.choice([5, 75]))], [-3, 7, 10**12, 5]]
        edges = {tuple(rng.choices(group, k=2)) for group in groups for _ in group}
        weighted = {(rng.choice(group), rng.randint(1, 2), rng.choice(group)) for group in groups for _ in group}
        rules = random_rules(rng)
        print(seed, text := text_of(rules, sorted(edges, key=str), sorted(weighted, key=str), rng))
        monkeypatch.setattr(seminaive, "_MATRIX_WORK", 0)
        base, expected = base_of(text, derive=True), least_model(rules, edges, weighted)
        assert (rows(base, "p(A, B)"), rows(base, "q(A, B)")) == (expected["p"], expected["q"])
        gone = min(edges, key=str)
        change(base, remove=[f"e({gone[0]}, {gone[1]})"])
        assert rows(base, "p(A, B)") == least_model(rules, edges - {gone}, weighted)["p"]
    assert {1, 2} <= set(used)
