"""Shapes that a naive explainer would not finish."""

import pytest
from bases import holding

from kbshell.engine.explain.repairs import trials


def test_a_deep_chain_is_proved_whole_and_its_gap_is_found():
    kb = holding("up(0). up(B) :- up(A), next(A, B). :- dynamic next/2.")
    kb.add_rows("next", [(i, i + 1) for i in range(5000)])
    assert len(kb.why("up(5000)").to_json()["proof"]) == 10001
    kb.retract("next(1200, 1201)")
    result = kb.whynot("up(5000)", changing="next/2")
    assert result.to_json()["blockers"] == ["next(A, 1201)"]
    assert str(result.repairs[0].add[0]).endswith(", 1201)")
    assert len(str(result).splitlines()) < 20


def test_a_tall_stack_of_rules_is_explained_to_the_bottom():
    kb = holding("p0(a). " + "".join(f"p{i + 1}(X) :- p{i}(X). " for i in range(600)))
    result = kb.whynot("p600(b)")
    assert "p0(b)" in str(result) and result.to_json()["repairs"] == [{"add": ["p0(b)"], "del": [], "where": []}]


def test_disjunctions_and_unrelated_conditions_do_not_multiply():
    choices = ", ".join(f"(a(X{i}) ; b(X{i}))" for i in range(40))
    joins = ", ".join(f"a(Y{i})" for i in range(40))
    kb = holding(f"a(1). a(2). b(3). t :- {choices}, {joins}.")
    assert [str(premise.goal) for premise in kb.why("t").proof.premises] == ["a(1)"] * 80


def test_the_nearest_of_many_values_and_rules_comes_first():
    kb = holding(
        "owns(p, c1). owns(p, c2). owns(p, c3). taxed(c2). insured(c9). fit(C) :- taxed(C), insured(C). "
        "drives(P) :- owns(P, C), fit(C). score(p, 3). score(p, 48). score(p, 20). "
        "wins(P) :- score(P, S), S > 900. wins(P) :- score(P, S), S > 50."
    )
    assert kb.whynot("drives(p)").to_json()["blockers"] == ["insured(c2)"]
    assert kb.whynot("wins(p)").to_json()["blockers"] == ["48 > 50", "48 > 900"]


@pytest.mark.parametrize("risky", ["Y is 1 / X", "forall(n(_, Y), Y / X > 1)", "not (n(_, Y), Y / X > 1)"])
@pytest.mark.parametrize("head", ["p(X)", "p(_)"])
def test_a_guard_that_fails_is_blamed_and_what_it_guards_is_not(head, risky):
    kb = holding(f"n(a, 0). {head} :- n(a, X), {risky}, X \\= 0.")
    assert kb.whynot("p(0)").to_json()["blockers"] == ["0 \\= 0"]


def test_a_range_keeps_to_nevers_about_a_long_table():
    kb = holding(":- dynamic sum/2, who/1. ok(P) :- sum(P, N), N < 100.")
    kb.add_rows("sum", [(f"p{i}", 500) for i in range(5000)])
    kb.add_rows("who", [(f"p{i}",) for i in range(5000)])
    kb.add("never who(P), not (sum(P, N), N >= 10). never sum(_, 20).")
    ranges = [repair["where"] for repair in kb.whynot("ok(p7)").to_json()["repairs"]]
    assert ranges[:2] == [["N > 20", "N < 100"], ["N >= 10", "N < 20"]]


def test_a_long_sum_and_a_never_on_a_derived_predicate_leave_a_range():
    kb = holding(
        ":- dynamic paid/2. low(P) :- paid(P, A), A < 2. ok :- aggregate_all(sum(A), paid(_, A), T), T < 49997."
    )
    kb.add_rows("paid", [(f"p{i}", 10) for i in range(5000)])
    kb.add("never low(_).")
    result = kb.whynot("ok")
    assert ["A >= 2", "A < 7"] in [repair["where"] for repair in result.to_json()["repairs"]]
    assert "and 4,976 more" in str(result)


def test_a_derivation_stands_for_a_trial_only_where_nothing_can_go_wrong(monkeypatch):
    monkeypatch.setattr(trials, "LARGE", 0)
    kb = holding("size(5). ok(yes) :- size(big). ok(X) :- size(X), small(X). small(X) :- X < 3.")
    added = [str(fact) for repair in kb.whynot("ok(P)").repairs for fact in repair.add]
    assert added and "size(big)" not in added  # which would make `big < 3` an error


@pytest.mark.parametrize("pay", [None, 5])
def test_an_empty_or_guarded_cell_gets_a_range(pay):
    kb = holding(":- dynamic row/3. ok(P) :- row(P, Age, Pay), Age >= 18, Pay \\= null, Pay > 10.")
    kb.add_rows("row", [("ann", 30, pay)])
    (repair,) = kb.whynot("ok(ann)").to_json()["repairs"]
    assert (repair["add"], len(repair["del"]), repair["where"]) == (["row(ann, 30, Pay)"], 1, ["Pay > 10"])


@pytest.mark.parametrize(
    ("text", "goal", "blockers"),
    [
        ("f(0, 1). f(N, F) :- N > 0, M is N - 1, f(M, G), F is N * G.", "f(-1, F)", ["-1 > 0"]),
        ("f(0, 1). f(N, F) :- N > 0, M is N - 1, f(M, G), F is N * G.", "f(2.5, F)", ["-0.5 > 0"]),
        ("ok(1). wrap(X) :- ok(X), wrap(f(X)).", "wrap(1)", ["ok(f(1))"]),
        ("sum(z, Y, Y). sum(s(X), Y, s(Z)) :- sum(X, Y, Z). even(N) :- sum(X, X, N).", "even(a)", ["sum(X, X, a)"]),
        ("upto(N, N, [N]). upto(A, B, [A | T]) :- A < B, C is A + 1, upto(C, B, T).", "upto(5, 2, L)", ["5 < 2"]),
    ],
)
def test_a_recursion_is_not_followed_past_the_guard_that_stops_it(text, goal, blockers):
    assert holding(text).whynot(goal).to_json() == {"holds": False, "blockers": blockers, "repairs": []}


@pytest.mark.parametrize(("tags", "removed"), [("x", ["tag(p7, x)"]), ("xy", [])])
def test_a_long_table_shows_whether_each_has_one_value(tags, removed):
    kb = holding(":- dynamic tag/2. ok(P) :- tag(P, z).")
    kb.add_rows("tag", [(f"p{i}", tag) for tag in tags for i in range(30_000)])
    assert kb.whynot("ok(p7)").to_json()["repairs"] == [{"add": ["tag(p7, z)"], "del": removed, "where": []}]
