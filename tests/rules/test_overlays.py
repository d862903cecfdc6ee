"""An overlay answers as the changed base would, changes nothing under it, and shares work and code."""

import copy
import random

import pytest
from bases import holding
from oracle import atom, model, random_fact, random_program
from rule_helpers import base_of, change, force_columns, rows, values

from kbshell.engine.rules.compiler import emitter
from kbshell.kb import overlay
from kbshell.kb.budget import Budget, OutOfWork
from kbshell.kb.change import Change
from kbshell.kb.errors import KBError, LimitError
from kbshell.kb.syntax.reader import read_program, read_term

PATHS = "p(X, Y) :- e(X, Y). p(X, Y) :- p(X, Z), e(Z, Y). "


def change_of(add=(), remove=()):
    return Change.of(map(read_term, add), map(read_term, remove))


def assert_agrees(snapshot, program, rng):
    expected = model(program)
    for name, arity in rng.sample(list(program.derived.items()), len(program.derived)):
        given = [rng.choice(program.constants) if rng.random() < 0.4 else None for _ in range(arity)]
        goal = atom(name, [value or f"X{i}" for i, value in enumerate(given)])
        fitting = [row for row in expected[name] if all(g is None or read_term(g) == v for g, v in zip(given, row))]
        assert rows(snapshot, goal) == {tuple(v for g, v in zip(given, row) if g is None) for row in fitting}, goal


def random_overlay(snapshot, program, rng):
    """An overlay with some facts changed and perhaps a rule gone, and the program that it should agree with."""
    program = copy.deepcopy(program)
    remove = rng.sample(program.facts, min(len(program.facts), rng.choice([0, 1, 3])))
    add = [random_fact(rng, program.constants) for _ in range(rng.choice([0, 1, 3]))]
    program.facts = list(dict.fromkeys([fact for fact in program.facts if fact not in remove] + add))
    if rng.random() < 0.15 and len(stratum := rng.choice(program.strata)) > 1:
        head, goals = stratum.pop(rng.randrange(len(stratum)))
        remove += [f"{head} :- {', '.join(goals)}"] * ((head, goals) not in stratum)
    origin = snapshot.cold() if rng.random() < 0.15 else snapshot
    return origin.overlay(change_of(add, remove)), program


@pytest.mark.parametrize("storage", ["copied rows", "shared rows", "columns"])
def test_a_tree_of_overlays_agrees_with_the_naive_model(storage, monkeypatch):
    if storage != "copied rows":
        monkeypatch.setattr(overlay, "_MAX_COPIED", 1)
    if storage == "columns":
        force_columns(monkeypatch)
    for seed in range(20):
        rng = random.Random(seed)
        program = random_program(rng)
        print(seed, program.text())
        with base_of(program.text(), derive=seed % 2) as base:
            states = [(base, program)]
            for _ in range(5):
                states.append(random_overlay(*rng.choice(states[-2:] + states[:1]), rng))
                assert_agrees(*states[-1], rng)
                assert_agrees(*rng.choice(states), rng)
        assert_agrees(base, program, rng)


def test_an_overlay_may_add_rules_and_new_predicates():
    base = base_of(PATHS + "e(1, 2). e(2, 3).", derive=True)
    supposed = base.overlay(read_program("e(3, 4). p(X, X) :- start(X). start(1).", "supposed"))
    assert values(supposed, "p(1, X)") == [1, 2, 3, 4]
    assert values(base, "p(1, X)") == [2, 3]
    assert base.kind_of(("start", 1)) == "undefined"


def test_an_overlay_is_refused_once_its_base_has_changed():
    base = base_of("a(1).")
    supposed = base.overlay(change_of(["a(2)"]))
    change(base, ["a(3)"])
    with pytest.raises(KBError, match="has changed"):
        rows(supposed, "a(X)")


def test_an_overlay_does_work_in_the_size_of_its_change():
    spent = []
    for size in (200, 5000):
        base = base_of(PATHS + "".join(f"e({2 * i}, {2 * i + 1}). " for i in range(size)), derive=True)
        supposed = base.overlay(change_of(["e(1, 2)"], ["e(4, 5)"]), budget := Budget())
        assert supposed.holds(read_term("p(0, 3)")) and not supposed.holds(read_term("p(4, 5)"))
        assert supposed.derived_facts == size + 3
        spent.append(budget.spent)
    assert spent[0] == spent[1] < 100


def test_nothing_is_compiled_again_when_a_relation_empties_or_grows(monkeypatch):
    base = base_of("relation asks/2. may(U, R) :- asks(U, R), role(U, G), grant(G, R). role(u, g). grant(g, r0).")

    def one_round(size):
        requests = [f"asks(u, r{i})" for i in range(size)]
        assert values(base.overlay(change_of(requests)), "may(u, X)") == ["r0"]
        change(base, requests)
        assert values(base, "may(u, X)") == ["r0"]
        base.undo()
        assert values(base, "may(u, X)") == []

    one_round(1)
    one_round(100)
    monkeypatch.setattr(emitter.Emitter, "finish", lambda *_: pytest.fail("a plan was compiled again"))
    for size in (1, 10, 100, 200, 2):
        one_round(size)


def test_a_python_predicate_sees_the_supposed_state():
    kb = holding("stock(1).")
    kb.predicate(lambda: not kb.holds("stock(2)"), name="low")
    kb.add("short :- stock(_), low.")
    assert not kb.whatif("short", add="stock(2)").found
    assert kb.holds("short")


@pytest.mark.parametrize("goal", ["p(X, Y)", "p(0, 400)", "r(0, X)"])
@pytest.mark.parametrize("columns", [False, True])
def test_every_executor_stops_when_its_budget_is_spent(goal, columns, monkeypatch):
    if columns:
        force_columns(monkeypatch)
    edges = "".join(f"e({i}, {i + 1}). " for i in range(400))
    base = base_of(PATHS + edges + "r(X, Y) :- e(X, Y). r(X, Y) :- e(X, Z), r(Z, Y).")
    with base.cold() as cold, pytest.raises(OutOfWork):
        cold.solve(read_term(goal), budget=Budget(200))
    assert base.solve(read_term(goal), budget=Budget(10**6))


@pytest.mark.parametrize("columns", [False, True])
@pytest.mark.parametrize(("growth", "ends"), [(1100, True), (900, False)])
def test_the_growth_limit_is_the_same_on_rows_and_on_columns(growth, ends, columns, monkeypatch):
    """There are 3,900 facts in 14 rounds, which is 989 steps."""
    if columns:
        force_columns(monkeypatch)
    base = base_of(
        "".join(f"s({i}). " for i in range(300)) + "c(X, 0) :- s(X). c(X, M) :- c(X, N), N < 12, M is N + 1."
    )
    base.controls.growth_limit = growth
    try:
        assert len(rows(base, "c(X, N)")) == 3900 and ends
    except LimitError:
        assert not ends


@pytest.mark.parametrize(
    ("goal", "call", "strategy"),
    [
        ("p(1, X)", "p(in, out)", "tabled (SLG)"),
        ("p(X, Y)", "p(out, out)", "derived whole, semi-naive"),
        ("r(1, X)", "r(in, out)", "tail recursion on a work list"),
        ("size([a, b], X)", "size(in, out)", "structural recursion"),
    ],
)
def test_profile_names_the_strategy(goal, call, strategy):
    edges = "".join(f"e({i}, {i + 1}). " for i in range(50))
    kb = holding(f"""{PATHS} {edges} r(X, Y) :- e(X, Y). r(X, Y) :- e(X, Z), r(Z, Y).
        size([], 0). size([_|T], N) :- size(T, M), N is M + 1.""")
    result = kb.profile(goal)
    assert result.to_json()["strategies"][call] == [strategy]
    assert f"{call}: {strategy}" in str(result)
