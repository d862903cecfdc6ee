"""Searched joins, intersections and classes, forced on at small sizes, against nested loops and plain evaluation."""

import math
import operator
import os
import random
from fractions import Fraction
from itertools import product

import networkx as nx
import pytest
from rule_helpers import base_of, change, force_columns, rows

from kbshell.engine.core.answers import ask
from kbshell.engine.rules import planner
from kbshell.engine.rules.backward import widening
from kbshell.engine.rules.columns import aggregates, bulk_calls, intersection
from kbshell.engine.rules.compiler import codegen
from kbshell.engine.rules.joins import equivalence, lookups, sorted_rows, splitting
from kbshell.kb.errors import EvaluationError
from kbshell.kb.syntax.reader import read_program, read_term

SEEDS = range(int(os.environ.get("KBSHELL_SEEDS", 50)))

POOLS = {
    "integers": list(range(-3, 7)),
    "amounts": [0.1, 0.2, 0.3, 1, 1.1, 2.2, 3.3, -0.7, 2],
    "long": [0.3, 0.30000000000000004, 0.333333333333333, 0.3333333333333333, 1.3333333333333333, 1, 2],
    "huge": [2**53, 2**53 + 1, 2**53 + 2, 2**61, -(2**61), 2**70, 1],
    "dates": ["'2024-02-28'", "'2024-02-29'", "'2024-03-01'", "'2023-12-31'", "'2024-03-02'"],
    "times": ["'2024-03-01T10:00'", "'2024-03-01 10:00:00'", "'2024-03-01T10:00:01.5'", "'2024-02-29T23:59:59'"],
    "zones": ["'2024-03-01T01:00+02:00'", "'2024-02-29T23:30Z'", "'2024-03-01T00:00Z'", "'2024-03-01T00:00:01Z'"],
    "nanos": [f"'2024-03-01T00:00:00.00000000{digit}'" for digit in range(4)],
    "texts": ["a", "'A'", "ab", "'Ab'", "b", "''"],
}
POOLS["mixed"] = POOLS["dates"] + POOLS["times"]
POOLS["gaps"] = [*POOLS["integers"], "null"]
NUMBERS, TIMES = ["integers", "amounts", "long", "huge", "gaps"], ["dates", "times", "zones", "nanos", "mixed"]

# Each links `p(I, G, X, Y)` with `q(J, H, U, V)`. `~` stands for any comparison.
ANYWHERE = ["U ~ X", "X ~ U, U ~ Y", "U ~ X, V ~ Y", "(U > X ; U =:= X, J < I)", "(U = X ; V == Y)", "U @< X"]
ANYWHERE += ["U ~ X, J \\= I", "U \\= null, X \\= null, U ~ X", "(U ~ X ; V ~ Y)", "below(U, X)", "U == X", "Y @>= V"]
ARITHMETIC = ["U ~ X + 1", "U - X ~ 1.1", "abs(U - X) ~ 1", "D is X - U, D >= 0, D < 2", "U / 3 ~ X", "2 * U ~ X - Y"]
ARITHMETIC += ["between(X, Y, U)", "U =:= X + 1, V =:= Y", "X is U + 1", "U + V ~ X", "K is 6 / U, K ~ X"]
CALENDAR = ["days_between(U, X, D), D >= 0, D < 2", "seconds_between(X, U, D), abs(D) < 2", "date_add(U, 1, days, X)"]
CALENDAR += ["days_between(X, U, 1)", "(V = null -> true ; X < V), U =< X"]
ARITHMETIC += ["1 is U - X", "Y is U - X", "(V = null -> true ; X < V), U =< X"]
TEXT = ["downcase_atom(U, L), downcase_atom(X, L)", "atom_length(U, L), atom_length(X, M), L ~ M", "U @=< X", "U < X"]
TEXT += ["atomic_list_concat([K, _], b, U), atomic_list_concat([K, _], b, X)"]
NEAREST = [
    "U > X, not (q(_, H, M, _), M > X, M < U)",
    "U =< X, not (q(_, _, M, _), M =< X, M > U)",
    "not (p(_, G, M, _), M ~ X, M ~ U)",
    "U > X, not skips(X, U)",
]
HELPERS = "below(A, B) :- A < B.\nskips(A, C) :- p(_, _, A, _), q(_, _, B, _), q(_, _, C, _), A < B, B < C.\n"
USES = [
    "{q}, {link}, R = J",
    "{q}, {link}, R = V",
    "not ({q}, {link}), R = 0",
    "({q}, {link} -> R = 1 ; R = 0)",
    *[f"aggregate_all({form}, ({{q}}, {{link}}), R)" for form in ("count", "sum(J)", "sum(V)", "mean(V)")],
    *[f"aggregate_all({form}, ({{q}}, {{link}}), R)" for form in ("max(U)", "min(V)", "min(U, J)", "max(J, V)")],
    *[f"aggregate_all({form}, ({{q}}, {{link}}), R)" for form in ("min(abs(U - X))", "max(X - V + 1, J)")],
    "aggregate_all(min(abs(X - U), J), ({q}, J \\= I), R)",
    "aggregate_all(min(Days), ({q}, {link}, days_between(U, X, Days)), R)",
    "findall(V, ({q}, {link}), List), length(List, R)",
]
TESTS = {"<": operator.lt, "=<": operator.le, ">": operator.gt, ">=": operator.ge, "=:=": operator.eq}


def force_searches(monkeypatch, on_columns):
    """Search wherever that can be done. Gives a list that collects whether each search was made."""
    if on_columns:
        force_columns(monkeypatch, small_chunks=on_columns > 1)
    else:
        monkeypatch.setattr("kbshell.engine.rules.evaluator._IMPORT_WORK", -1)
    for module, name, value in [
        (planner, "_WORTH_SEARCHING", 0),
        (codegen, "_WORTH_SEARCHING", 0),
        (lookups, "_SORTING_COST", 0),
        (lookups, "_BATCH_ROWS", 4),
        (splitting, "_OUTER_FANOUT", 1),
        (sorted_rows, "_CACHED_ROWS", 5),
        (sorted_rows, "_STRIDE", 1),
        (aggregates, "_HELD_ROWS", 2),
        (intersection, "_FEW_MATCHES", 0),
        (intersection, "_CLEAR_GAIN", 1),
        (equivalence, "_FEW_NODES", 3),
    ]:
        monkeypatch.setattr(module, name, value)
    made, attempt = [], lookups.Lookups._attempt

    def recording(*arguments):
        found = attempt(*arguments)
        made.append(found is not None)
        return found

    monkeypatch.setattr(lookups.Lookups, "_attempt", recording)
    return made


def outcome(snapshot, goal):
    try:
        return set(ask(snapshot, read_term(goal)).rows)
    except EvaluationError:
        return "an error"


def random_case(rng):
    kinds, links = rng.choice([(NUMBERS, ARITHMETIC + ANYWHERE), (TIMES, CALENDAR + ANYWHERE), (["texts"], TEXT)])
    pools = {name: POOLS[rng.choice(kinds)] for name in "pq"}
    pools["q"] = pools["p"] if rng.random() < 0.7 else pools["q"]
    facts = [
        f"{name}({i}, {rng.randrange(2)}, {rng.choice(pool)}, {rng.choice(pool)})"
        for name, pool in pools.items()
        for i in range(14)
    ]
    link = rng.choice(NEAREST if rng.random() < 0.15 else links)
    use = rng.choice(USES[:2] if link in NEAREST else USES).format(q="q(J, H, U, V)", link=link)
    body = "".join(rng.choice(list(TESTS)) if letter == "~" else letter for letter in use)
    rule = f"r(I, R) :- p(I, G, X, Y), {body.replace('H', rng.choice('GH'))}.\n"
    return rng.sample(facts, len(facts)), HELPERS + rule


def history(facts, rules, derive):
    """What some questions give at first, in an overlay with more facts, and after a change."""
    base = base_of("".join(f"{fact}.\n" for fact in facts[3:]) + rules)
    found = [outcome(base, "r(I, R)"), outcome(base, "r(3, R)")]
    if derive and "an error" not in found:
        base.query(read_term("r(I, R)"), (), ()).keep()
    more = read_program("".join(f"{fact}.\n" for fact in facts[:2]), "more.kb")
    found += [outcome(base.overlay(more), "r(I, R)"), outcome(base, "r(I, R)")]
    change(base, facts[2:3], facts[3:5])
    return [*found, outcome(base, "r(I, R)")]


@pytest.mark.parametrize("on_columns", [0, 1, 2])
def test_a_search_gives_the_answers_and_errors_of_the_plain_plan(monkeypatch, on_columns):
    cases = [random_case(random.Random(3 * seed + on_columns)) for seed in SEEDS[:: 1 if on_columns else 2]]
    force_searches(monkeypatch, on_columns)
    monkeypatch.setattr(planner, "_WORTH_SEARCHING", math.inf)
    expected = [history(*case, derive=False) for case in cases]
    made, searched = force_searches(monkeypatch, on_columns), 0
    for i, case in enumerate(cases):
        made.clear()
        assert history(*case, derive=i % 2) == expected[i], case
        searched += any(made)
    assert searched > len(cases) / 3


@pytest.mark.parametrize("on_columns", [0, 1])
def test_ranks_totals_and_neighbours_are_those_of_nested_loops(monkeypatch, on_columns):
    made = force_searches(monkeypatch, on_columns)
    for seed, (name, test) in product(SEEDS[::10], TESTS.items()):
        rng = random.Random(seed)
        table = [(i, rng.randrange(12), Fraction(rng.randrange(-500, 500), 100)) for i in range(30)]
        base = base_of("".join(f"t({i}, {x}, {float(a)}).\n" for i, x, a in table))
        fitting = {i: [row for row in table if test(row[1], x - 2)] for i, x, _ in table}
        expected = {
            "count": {i: len(each) for i, each in fitting.items()},
            "sum(A)": {i: float(sum(a for _, _, a in each)) for i, each in fitting.items()},
            "max(A)": {i: float(max(a for _, _, a in each)) for i, each in fitting.items() if each},
        }
        for form, values in expected.items():
            made.clear()
            goal = f"t(I, _X, _), aggregate_all({form}, (t(_, _Y, A), _Y + 2 {name} _X), R)"
            assert rows(base, goal) == set(values.items()) and any(made), goal
    following = {(i, j) for i, x, _ in table for j, y, _ in table if x < y and all(not x < z < y for _, z, _ in table)}
    assert rows(base, "t(I, _X, _), t(J, _Y, _), _X < _Y, not (t(_, _Z, _), _X < _Z, _Z < _Y)") == following


@pytest.mark.parametrize("form", ["sum(A * B)", "mean(A + B)", "min(A * B)", "max(A - B, A)", "set(B)", "bag(B)"])
def test_an_aggregate_that_is_folded_as_its_solutions_come(monkeypatch, form):
    text = "".join(f"n({i % 3}, {value}).\n" for i, value in enumerate([*POOLS["amounts"], 7, 2**40, 5, 1e-9, 9]))
    goal = f"n(G, _), aggregate_all({form}, (n(G, A), n(_, B), abs(A * B) < 1000), R)"
    expected = rows(base_of(text), goal)
    force_searches(monkeypatch, 2)
    assert rows(base_of(text), goal) == expected


def test_triangles_round_a_hub(monkeypatch):
    force_searches(monkeypatch, 2)
    for seed in SEEDS[::5]:
        rng = random.Random(seed)
        edges = {(rng.randrange(9) * rng.randrange(2), rng.randrange(9), rng.randrange(2)) for _ in range(40)}
        base = base_of("".join(f"e{edge}.\n" for edge in edges))
        found = [(x, y, z) for x, y, z in product(edges, repeat=3) if (x[1], y[1], z[1]) == (y[0], z[0], x[0])]
        assert rows(base, "e(A, B, _), e(B, C, _), e(C, A, _)") == {(x[0], y[0], z[0]) for x, y, z in found}
        assert rows(base, "aggregate_all(count, (e(A, B, _), e(B, C, _), e(C, A, _)), N)") == {(len(found),)}


LINK = "link(A, B) :- e(A, B) ; e(B, A).\n"
CLOSURES = {  # the rules, whether they go both ways, and whether each node is related to itself
    "s(A, B) :- e(A, B). s(A, B) :- s(B, A). s(A, C) :- s(B, C), s(A, B).": (True, False),
    "s(A, A) :- node(A). s(A, B) :- link(A, B). s(A, C) :- s(A, B), s(B, C).": (True, True),
    "s(A, B) :- link(A, B). s(A, C) :- s(A, B), link(B, C).": (True, False),
    "s(A, A) :- node(A). s(A, C) :- (e(A, B) ; e(B, A)), s(B, C).": (True, True),
    "s(A, B) :- e(A, B). s(A, C) :- s(A, B), s(B, C).": (False, False),
    "s(A, A) :- node(A). s(A, C) :- s(A, B), e(B, C).": (False, True),
}


@pytest.mark.parametrize("rules", CLOSURES)
def test_closures_are_those_of_networkx(monkeypatch, rules):
    both_ways, reflexive = CLOSURES[rules]
    for seed in SEEDS[::8]:
        rng = random.Random(seed)
        force_searches(monkeypatch, seed % 3)
        edges = rng.sample(list(product(range(12), repeat=2)), 9)
        facts = "".join(f"e{edge}.\n" for edge in edges[1:]) + "".join(f"node({i}).\n" for i in range(12))
        base = base_of(facts + LINK + rules)
        assert bool(equivalence.by_classes(base.program.predicate(("s", 2)))) == both_ways
        for step in range(3):
            snapshot = base.overlay(read_program(f"e{edges[0]}.", "more.kb")) if step == 1 else base
            if step == 2:
                change(base, remove=[f"e{edges[1]}"])
            graph = nx.DiGraph(edges[[1, 0, 2][step] :])
            pairs = set(nx.transitive_closure(nx.compose(graph, graph.reverse()) if both_ways else graph).edges)
            pairs |= {(i, i) for i in range(12) if reflexive}
            least = {a: min(b for first, b in pairs if first == a) for a, _ in pairs}
            assert rows(snapshot, "node(A), aggregate_all(min(B), s(A, B), M)") == set(least.items())
            assert rows(snapshot, "s(A, _), not (s(A, B), B < A)") == {(a,) for a in least if least[a] >= a}
            assert rows(snapshot, "s(A, 3)") == {(a,) for a, b in pairs if b == 3}
            assert rows(snapshot, "node(A), not s(5, A)") == {(a,) for a in range(12) if (5, a) not in pairs}
            assert rows(snapshot, "s(A, B)") == pairs


@pytest.mark.parametrize("body", ["d(N), {compute}, {guesses}", "{guesses}, {compute}, d(N)"])
def test_values_are_computed_before_they_would_be_guessed(body):
    """Guessing first would try ten thousand million combinations."""
    names = "ABCDEFGHI"
    compute, guesses = f"steps({[1] * 9}, N, [{', '.join(names)}])", ", ".join(f"d({name})" for name in names)
    rules = "steps([], _, []). steps([S|R], A, [B|T]) :- B is A + S, steps(R, B, T).\n"
    text = (
        "".join(f"d({i}). " for i in range(11)) + rules + f"ok(N) :- {body.format(compute=compute, guesses=guesses)}."
    )
    assert rows(base_of(text), "ok(X)") == {(0,), (1,)}


@pytest.mark.parametrize("step", ["r(A, B), e(B, C)", "e(A, B), r(B, C)", "r(A, B), r(B, C)"])
@pytest.mark.parametrize("on_columns", [False, True])
def test_calls_that_agree_on_an_argument_are_answered_together(monkeypatch, step, on_columns):
    if on_columns:
        force_columns(monkeypatch)
        monkeypatch.setattr(bulk_calls, "_MIN_RECURSIVE_CALLS", 2)
    monkeypatch.setattr(widening, "_MANY_CALLS", 0)
    monkeypatch.setattr(widening, "_FEW_CALLERS", 1)
    for seed in SEEDS[::8]:
        edges = random.Random(seed).sample(list(product(range(14), repeat=2)), 24)
        base = base_of("".join(f"e{edge}.\n" for edge in edges) + f"r(A, C) :- e(A, C) ; {step}.")
        for known in (edges, edges[1:]):
            pairs = set(nx.transitive_closure(nx.DiGraph(known)).edges)
            for hub in (3, 5):
                both_ways = {(b,) for a, b in pairs if a == hub and (b, hub) in pairs}
                assert rows(base, f"r({hub}, B), r(B, {hub})") == both_ways
                assert rows(base, f"e(A, _), not r(A, {hub})") == {(a,) for a, _ in known if (a, hub) not in pairs}
            change(base, remove=[f"e{edges[0]}"] * (known is edges))


@pytest.mark.parametrize("on_columns", [0, 1])
@pytest.mark.parametrize(
    "measure, value",
    [
        ("gap(X, Y, D)", lambda x, y: abs(x - y)),
        ("gap(X, Y, E), D is E + 1", lambda x, y: abs(x - y) + 1),
        ("D is abs(abs(X - Y) - 3)", lambda x, y: abs(abs(x - y) - 3)),
        ("D is abs(abs(Y - X))", lambda x, y: abs(x - y)),
    ],
)
def test_the_nearest_other_row_however_the_distance_is_written(monkeypatch, on_columns, measure, value):
    force_searches(monkeypatch, on_columns)
    table = list(enumerate(random.Random(1).choices(range(-40, 40), k=30)))
    base = base_of("gap(A, B, D) :- D is abs(A - B).\n" + "".join(f"t{row}.\n" for row in table))
    change(base, [f"r(I, R) :- t(I, X), aggregate_all(min(D), (t(J, Y), J \\= I, {measure}), R)"], [])
    assert rows(base, "r(I, R)") == {(i, min(value(x, y) for j, y in table if j != i)) for i, x in table}


def test_a_few_thousand_rows_are_searched_together(monkeypatch):
    searches, attempt = [], lookups.Lookups._attempt
    monkeypatch.setattr(lookups.Lookups, "_attempt", lambda *given: searches.append(given) or attempt(*given))
    base = base_of("".join(f"t({x}).\n" for x in range(1, 2001)))
    goal = "t(X), aggregate_all(count, (t(_Y), _Y < X), K)"
    assert rows(base, goal) == {(x, x - 1) for x in range(1, 2001)} and 0 < len(searches) < 10


@pytest.mark.parametrize("seed", SEEDS[::10])
def test_a_closure_that_recurs_twice_is_walked_from_the_end_that_is_given(seed):
    rng = random.Random(seed)
    edges = {(rng.randrange(12), rng.randrange(12)) for _ in range(12)}
    rules = "p(0, 1).\np(A, B) :- e(A, B).\np(A, C) :- p(B, C), p(A, B).\n"
    base = base_of("".join(f"e{edge}.\n" for edge in edges) + rules)
    closure = set(nx.transitive_closure(nx.DiGraph([*edges, (0, 1)])).edges)
    for node in range(12):
        assert rows(base, f"p({node}, B)") == {(b,) for a, b in closure if a == node}
        assert rows(base, f"p(A, {node})") == {(a,) for a, b in closure if b == node}
        assert rows(base, f"between(0, 11, A), p(A, {node})") == {(a,) for a, b in closure if b == node}


@pytest.mark.parametrize("on_columns", [0, 1, 2])
@pytest.mark.parametrize("source", ["cell", "open"])
def test_keys_that_are_computed_from_the_parts_of_compounds(monkeypatch, on_columns, source):
    made = force_searches(monkeypatch, on_columns)
    cells = set(random.Random(2).sample(list(product(range(7), repeat=2)), 30))
    facts = "".join(f"cell(at{cell}).\n" for cell in cells) + "cell(wall).\nopen(C) :- cell(C).\n"
    base = base_of(facts)
    diagonal = {(x, y, x + 1, y + 1) for x, y in cells if (x + 1, y + 1) in cells}
    assert rows(base, f"cell(at(X, Y)), {source}(at(U, V)), U =:= X + 1, V - 1 =:= Y") == diagonal and any(made)
    near = {(x, y, v) for x, y in cells for u, v in cells if u == x and abs(v - y) < 2}
    assert rows(base, f"cell(at(X, Y)), {source}(at(X, V)), abs(V - Y) < 2") == near
