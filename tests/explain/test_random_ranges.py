"""Repairs of random numeric policies, replayed as real changes on a grid of values."""

import contextlib
import itertools
import os
import random
import re
import statistics

import pytest

import kbshell
from kbshell.engine.explain.repairs import trials
from kbshell.kb.terms import variables
from kbshell.kb.unify import substitute

SEEDS = int(os.environ.get("KBSHELL_SEEDS", 25))
GRID = [-1, *range(13), 0.5, 4.5, 9.5, 25]
RULES = """
:- dynamic pay/2, cap/1, road/3, flag/1.
near(X, Y) :- road(X, Y, D), D < 6.
near(X, Z) :- near(X, Y), near(Y, Z).
net(P, N) :- pay(P, G), cap(C), N is min(G, C) * 2 - 1.
unlucky(P, 4) :- who(P).  unlucky(_, 9).  band(range(7), low).  barred(6).  barred(10).
same(X, X).
small(X) :- X < 8, X =\\= 3.
paid(P) :- pay(P, A), A > 4, A =\\= 7.
third(P, T) :- pay(P, A), T is A / 3.
rate(P, R) :- who(P), (pay(P, R), R > 5 -> true ; cap(R)).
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
HIDDEN_VALUES = [
    "pay(P, A#), A# OP K, not unlucky(P, A#)",
    "pay(P, A#), A# OP K, not band(range(A#), _)",
    "pay(P, A#), A# OP K, not barred(A#)",
    "pay(P, A#), cap(C#), A# OP K, not same(A#, C#)",
    "pay(P, A#), A# OP K, not same([A#, 2], [K, _])",
    "pay(P, A#), A# OP K, not member(A#, [K, K, K])",
    "pay(P, A#), A# OP K, not nth1(_, [K, K], A#)",
    "pay(P, A#), A# OP K, not call(unlucky(P), A#)",
    "pay(P, A#), maplist(small, [A#, 1]), A# OP K",
    "pay(P, A#), exclude(small, [A#, 1], [_])",
    "maplist(paid, [P])",
    "pay(P, A#), A# OP K, not shunned(A#)",
    "pay(P, A#), A# OP K, atom_concat(n, A#, T#), T# \\= nK",
    "findall(A#, pay(P, A#), L#), sum_list(L#, T#), T# OP K",
    "aggregate_all(sum(A#), (pay(P, A#) ; cap(A#)), T#), T# OP 2 * K",
    "aggregate_all(mean(A#), (pay(P, A#) ; cap(A#) ; pay(b, A#)), T#), T# OP K",
    "cap(C#), pay(P, A#), aggregate_all(sum(X#), member(X#, [A#, C#, K]), T#), T# OP 2 * K",
    "third(P, T#), 3 * T# OP K",
    "third(P, T#), U# is K / 3, T# OP U#",
    "pay(P, A#), floor(A# / 3) OP 2",
    "rate(P, R#), R# OP K",
    "not rate(P, K), pay(P, A#), A# OP K",
]


def body(rng, count, pool):
    conditions = [each.replace("#", str(i)) for i, each in enumerate(rng.sample(pool, count))]
    text = ", ".join(["who(P)", *conditions])
    for word, choices in {
        "OP": ["<", ">", "=<", ">="],
        "FORM": ["sum", "mean", "median", "min", "max"],
        "K": range(12),
    }.items():
        while word in text:
            text = text.replace(word, str(rng.choice(choices)), 1)
    return text


def policy(rng, pool):
    kb = kbshell.KnowledgeBase()
    kb.predicate(lambda amount: amount in (5, 11), name="shunned")
    facts = [f"who({who}). pay({who}, {rng.randrange(10)})." for who in "aabc"]
    facts += [f"road({x}, {y}, {rng.randrange(10)})." for x, y in ("ab", "bc", "ca")]
    facts += [f"cap({rng.randrange(10)}). flag({rng.choice('ab')})."]
    kb.add(
        RULES
        + " ".join(facts + [f"ok(P) :- {body(rng, rng.choice([1, 2]), pool)}." for _ in range(rng.choice([1, 2]))])
    )
    if not kb.holds(never := body(rng, 1, pool)):
        kb.add(f"never {never}.")
    return kb


def failing_policy(rng, pool):
    """One in which the goal is false, and no error because two amounts were equal."""
    while True:
        with contextlib.suppress(kbshell.KBError):
            if not (kb := policy(rng, pool)).holds("ok(a)"):
                return kb


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("pool", [CONDITIONS, HIDDEN_VALUES], ids=["thresholds", "hidden values"])
def test_every_value_in_a_range_can_be_applied_and_works(pool, seed, monkeypatch):
    if seed % 2:  # as if the base were large
        monkeypatch.setattr(trials, "LARGE", 0)
    rng = random.Random(seed)
    kb = failing_policy(rng, pool)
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
    "on(P, D#), D# OP 'DAY'",
    "on(P, D#), due(E#), D# OP E#",
    "on(P, D#), D# OP 'DAYT09:30'",
    "on(P, D#), D# =\\= 'DAYT23:00', D# OP 'DAY'",
    "forall(on(P, D#), D# OP 'DAY')",
    "on(P, D#), date_add(D#, 1, months, E#), E# OP '2024-03-29'",
    "on(P, D#), weekday(D#, W#), W# OP 4, D# OP 'DAY'",
    "on(P, D#), D# OP 'DAY', not (days_between(D#, E#, 1), visit(E#))",
    "on(P, D#), due(E#), days_between(D#, E#, N#), N# OP 3",
    "on(P, D#), days_between(D#, E#, 2), E# @OP 'DAY'",
    "on(P, D#), years_between('2020-02-29', D#, N#), N# OP 4",
    "aggregate_all(max(D#), on(P, D#), L#), L# @OP 'DAY'",
    "aggregate_all(count, (on(_, D#), D# @OP 'DAY'), N#), N# OP 2",
]
DAYS = [f"2024-02-{day}" for day in range(25, 30)] + [f"2024-03-0{day}" for day in range(1, 5)]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_date_in_a_range_can_be_applied_and_works(seed):
    rng, tried = random.Random(seed), 0
    while not tried:
        goal = ", ".join(each.replace("#", str(i)) for i, each in enumerate(rng.sample(DATE_CONDITIONS, 2)))
        text = "on(a, 'DAY'). on(a, 'DAY'). on(b, 'DAY'). due('DAY'). visit('DAYT14:00'). who(a). "
        text += f"ok(P) :- who(P), {goal}."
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


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_range_for_a_median_has_just_the_values_that_work(seed):
    rng = random.Random(seed)
    others = [rng.randrange(10) for _ in range(rng.randrange(1, 9))]
    limit = statistics.median([*others, -1])
    kb = kbshell.KnowledgeBase()
    kb.add_rows("pay", list(enumerate(others)))
    kb.add(f"mine(-1). ok :- aggregate_all(median(A), (pay(_, A) ; mine(A)), M), M > {limit}.")
    repairs = kb.whynot("ok", changing=["mine/1"]).repairs
    ranges = [(*variables(*each.add), each.where) for each in repairs if len(each.add) == 1 and each.remove]
    for value in (half / 2 for half in range(-1, 22)):
        offered = any(all(kb.holds(substitute(test, {v: value})) for test in where) for v, where in ranges)
        assert offered == (statistics.median([*others, value]) > limit)
