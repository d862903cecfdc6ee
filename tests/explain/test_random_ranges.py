"""Repairs of random numeric policies, replayed as real changes on a grid of values."""

import itertools
import random
import re

import pytest

import kbshell
from kbshell.engine.explain.repairs import trials
from kbshell.kb.terms import variables
from kbshell.kb.unify import substitute

GRID = [-1, *range(13), 0.5, 4.5, 9.5, 25]
RULES = """
:- dynamic pay/2, cap/1, road/3, flag/1.
near(X, Y) :- road(X, Y, D), D < 6.
near(X, Z) :- near(X, Y), near(Y, Z).
net(P, N) :- pay(P, G), cap(C), N is min(G, C) * 2 - 1.
"""
CONDITIONS = [
    "pay(P, A#), A# OP K",
    "pay(P, A#), (A# < K ; A# > K)",
    "pay(P, A#), cap(C#), A# OP C#",
    "pay(P, A#), A# \\= K, between(K, 11, A#)",
    "net(P, N#), N# OP K",
    "not (pay(P, A#), A# OP K)",
    "forall(pay(P, A#), A# OP K)",
    "aggregate_all(FORM(A#), pay(P, A#), T#), T# OP K",
    "aggregate_all(FORM(A#), pay(_, A#), T#), T# OP K",
    "aggregate_all(FORM(A#), net(_, A#), T#), T# OP K",
    "aggregate_all(count, (pay(P, A#), A# OP K), T#), T# OP 1",
    "(flag(P) -> pay(P, A#), A# OP K ; cap(C#), C# OP K)",
    "near(P, c)",
    "not near(P, c)",
]


def body(rng, count):
    conditions = [each.replace("#", str(i)) for i, each in enumerate(rng.sample(CONDITIONS, count))]
    text = ", ".join(["who(P)", *conditions])
    for word, choices in {"OP": ["<", ">", "=<", ">="], "FORM": ["sum", "mean", "min", "max"], "K": range(12)}.items():
        while word in text:
            text = text.replace(word, str(rng.choice(choices)), 1)
    return text


def policy(rng):
    kb = kbshell.KnowledgeBase()
    facts = [f"who({who}). pay({who}, {rng.randrange(10)})." for who in "aabc"]
    facts += [f"road({x}, {y}, {rng.randrange(10)})." for x, y in ("ab", "bc", "ca")]
    facts += [f"cap({rng.randrange(10)}). flag({rng.choice('ab')})."]
    kb.add(RULES + " ".join(facts + [f"ok(P) :- {body(rng, rng.choice([1, 2]))}." for _ in range(rng.choice([1, 2]))]))
    if not kb.holds(never := body(rng, 1)):
        kb.add(f"never {never}.")
    return kb


@pytest.mark.parametrize("seed", range(40))
def test_every_value_in_a_range_can_be_applied_and_works(seed, monkeypatch):
    if seed % 2:  # as if the base were large
        monkeypatch.setattr(trials, "LARGE", 0)
    rng = random.Random(seed)
    kb = policy(rng)
    while kb.holds("ok(a)"):
        kb = policy(rng)
    for repair in kb.whynot("ok(a)").repairs:
        unknowns = variables(*repair.add)
        points = [dict(zip(unknowns, values)) for values in itertools.product(GRID, repeat=len(unknowns))]
        for point in rng.sample(points, min(len(points), 2 * len(GRID))):
            if all(kb.holds(substitute(condition, point)) for condition in repair.where):
                kb.change(add=[substitute(fact, point) for fact in repair.add], remove=repair.remove)
                assert kb.holds("ok(a)"), (repair, point)
                kb.undo()


DATE_CONDITIONS = [
    "on(P, D#), D# @OP 'DAY'",
    "on(P, D#), due(E#), D# @OP E#",
    "not (on(P, D#), D# @OP 'DAY')",
    "on(P, D#), due(E#), days_between(D#, E#, N#), N# OP 3",
    "on(P, D#), days_between(D#, E#, 2), E# @OP 'DAY'",
    "on(P, D#), years_between('2020-02-29', D#, N#), N# OP 4",
    "aggregate_all(max(D#), on(P, D#), L#), L# @OP 'DAY'",
    "aggregate_all(count, (on(_, D#), D# @OP 'DAY'), N#), N# OP 2",
]
DAYS = [f"2024-02-{day}" for day in range(25, 30)] + [f"2024-03-0{day}" for day in range(1, 5)]


@pytest.mark.parametrize("seed", range(15))
def test_every_date_in_a_range_can_be_applied_and_works(seed):
    rng, tried = random.Random(seed), 0
    while not tried:
        goal = ", ".join(each.replace("#", str(i)) for i, each in enumerate(rng.sample(DATE_CONDITIONS, 2)))
        text = f"on(a, 'DAY'). on(a, 'DAY'). on(b, 'DAY'). due('DAY'). who(a). ok(P) :- who(P), {goal}."
        kb = kbshell.KnowledgeBase()
        kb.add(re.sub("DAY|OP", lambda word: rng.choice(DAYS if word[0] == "DAY" else ["<", ">", "=<", ">="]), text))
        for repair in kb.whynot("ok(a)").repairs:
            unknowns = variables(*repair.add)
            for values in itertools.product(["2001-01-01", *DAYS, "2030-01-01"], repeat=len(unknowns)):
                point = dict(zip(unknowns, values))
                if all(kb.holds(substitute(condition, point)) for condition in repair.where):
                    kb.change(add=[substitute(fact, point) for fact in repair.add], remove=repair.remove)
                    assert kb.holds("ok(a)"), (repair, point)
                    kb.undo()
                    tried += 1
