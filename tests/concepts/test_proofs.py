"""Regressed conditions, "from no state" and learned rules are proofs, so evaluation must never contradict them."""

import math
import warnings
from contextlib import suppress

import pytest
from bases import holding

import kbshell
from kbshell.engine.planning.steps import ClashError

JOBS = """:- dynamic done/1.  job(a). job(b).
operator work(X) pre: job(X) add: done(X).  operator undo(X) pre: job(X) del: done(X). """
WORKING = {
    "a negation whose variable a disjunction binds": (
        ":- dynamic car/1, bike/1. sold(z). operator buy pre: sold(z), (car(Y) ; bike(Y)), not sold(Y) add: mobile. "
        "operator scrap(Y) del: car(Y), bike(Y), sold(Y).",
        "mobile, not car(_)",
        ["buy"],
        "bike(y).",
    ),
    "maplist": (JOBS, "maplist(done, [a, b])", ["work(a)", "work(b)"], ""),
    "maplist under a rule, over a stored list": (
        JOBS + "list([a, b]). finished :- list(L), maplist(done, L).",
        "finished",
        ["work(a)", "work(b)"],
        "",
    ),
    "maplist under a negation": (JOBS, "not maplist(done, [a, b])", ["work(a)"], ""),
    "a call of a stored name": (JOBS + "test(done). ok :- test(G), call(G, a).", "ok", ["work(a)"], ""),
    "include": (JOBS, "include(done, [a, b], [b])", ["work(a)", "work(b)", "undo(a)"], ""),
    "a bound that evaluation rounds": (
        "pot(200). operator split pre: pot(T) set: share(T / 3).",
        "pot(T), share(S), 3 * S =< T, S > 66.6666666666666",
        ["split"],
        "",
    ),
    "settings that agree": (
        "a(2). b(1). operator go pre: a(A), b(B) set: x(A + 1), x(B + 2).",
        "x(3)",
        ["go"],
        "",
    ),
    "two reads that must be of two facts": (
        ":- dynamic cap/1. operator low pre: cap(C), C < 3 add: l. operator high pre: cap(C), C > 5 add: h.",
        "l, h",
        ["low", "high"],
        "cap(1). cap(9).",
    ),
    "an older value beside the one that a step replaced": (
        ":- dynamic at/1. operator go(From, To) pre: at(From) add: at(To) del: at(From).",
        "at(X), X \\= b",
        ["go(a, b)"],
        "at(a). at(c).",
    ),
    "a negation inside a negation": (
        ":- dynamic p/1, q/2. operator wait.",
        "p(a), not q(a, b), not (p(X), not q(X, _))",
        ["wait"],
        "p(a). q(a, c).",
    ),
    "a default": (
        "fee(a, 5). operator waive(X) del: fee(X, _). pays(X, F) :- member(X, [a]), (fee(X, F) -> true ; F = 0).",
        "pays(a, 0)",
        ["waive(a)"],
        "",
    ),
    "dates": (
        "due('2024-03-01'). operator pay(D) pre: due(E), D =< E, E > '2024-01-01' add: paid.",
        "paid",
        ["pay('2024-03-01T18:00')"],
        "",
    ),
}


@pytest.mark.parametrize("name", WORKING)
def test_the_conditions_hold_of_a_state_from_which_the_plan_works(name):
    text, goal, plan, further_facts = WORKING[name]
    conditions = holding(text).regress(goal, plan=plan).to_json()["conditions"]
    kb = holding(text + " " + further_facts)
    assert kb.validate(goal, plan=plan) and kb.holds(", ".join(["true", *conditions]))


FAILING = {
    "a third, tripled": ("pot(100). operator go pre: pot(T) set: share(T / 3).", "share(S), 3 * S >= 100"),
    "a stored third": ("s(99.9999999999999). operator go pre: s(S), S + 1000 < 1100.", "true"),
    "one setting with two values": ("order(a, 5). order(b, 7). operator go set: forall(order(_, N), last(N)).", "true"),
    "two settings": ("a(2). b(2). operator go pre: a(A), b(B) set: x(A + 1), x(B + 2).", "true"),
    "maplist": (JOBS + "done(a). done(b). operator go del: done(X) pre: job(X), X @< b.", "maplist(done, [a, b])"),
}


@pytest.mark.parametrize("name", FAILING)
def test_the_conditions_fail_in_a_state_from_which_the_plan_fails(name):
    text, goal = FAILING[name]
    kb = holding(text)
    conditions = kb.regress(goal, plan=["go"]).to_json()["conditions"]
    assert not kb.holds(", ".join(conditions))
    with suppress(ClashError):
        assert not kb.validate(goal, plan=["go"])


def test_a_step_with_several_outcomes_here_needs_a_state_with_one():
    kb = holding("p(1). p(2). operator go pre: p(N) set: x(N).")
    assert kb.regress("true", plan=["go"]).to_json()["conditions"] == ["p(N)", "not (p(N2), N2 \\= N)"]


def test_what_cannot_be_traced_is_never_called_impossible():
    kb = holding("""e(X, Y) :- r(X, Y).  e(X, Z) :- r(X, Y), e(Y, Z).  :- dynamic r/2.
        operator cut pre: e(a, b) del: r(a, b).""")
    with pytest.raises(kbshell.KBError, match="`e.a, b.` cannot be regressed"):
        kb.regress("not e(a, b)", plan=["cut"])


def test_a_python_predicate_is_regressed_only_if_it_does_not_ask_the_base():
    kb = holding(JOBS + "done(a).")
    kb.predicate(lambda x: kb.holds("done(X)", X=x), name="finished")
    kb.predicate(lambda x: x < "m", name="early")
    assert kb.regress("early(a)", plan=["undo(a)"]).to_json()["conditions"] == ["job(a)", "early(a)"]
    with pytest.raises(kbshell.KBError, match="`finished.a.` cannot be regressed"):
        kb.regress("finished(a)", plan=["undo(a)"])


@pytest.mark.filterwarnings("ignore:.*has no facts or rules")
def test_a_python_predicate_that_may_ask_the_base_for_other_arguments_draws_a_warning():
    kb = holding("open. n(1). operator shut del: open. operator go pre: n(X), okay(X) add: g.")
    kb.predicate(lambda x: x == 1 or any(kb.holds(goal) for goal in ["open"]), name="okay")
    with pytest.warns(kbshell.KBWarning, match="may not be enough if the Python predicate `okay/1` asks the base"):
        kb.regress("g", plan="[shut, go]")
    limits = {"low": [1, 2]}
    with warnings.catch_warnings(action="error"):
        assert kb.regress("g", plan="[go, shut]").found
        kb.predicate(lambda x: math.floor(x) in limits["low"], name="okay")
        assert kb.regress("g", plan="[shut, go]").to_json()["conditions"] == ["n(X)", "okay(X)"]


@pytest.mark.parametrize(("cost", "allowed"), [("X", [0, 3]), ("2 - X", [-1, 0]), ("6 / X", [3]), ("2", [-1, 0, 3])])
def test_the_conditions_rule_out_a_cost_that_is_negative_or_undefined(cost, allowed):
    kb = holding(f"n(1). operator a pre: n(X) add: g cost: {cost}.")
    conditions, met = ", ".join(kb.regress("g", plan="[a]").to_json()["conditions"]), []
    for value in (-1, 0, 3):
        with suppress(kbshell.KBError):
            met += [value] * holding(f"n({value}).").holds(conditions)
    assert met == allowed


def test_a_concept_may_have_maplist_in_its_goal():
    kb = holding(JOBS + "job(c).")
    assert kb.formulate("maplist(done, [X, b])", target="X", example="a").members == ["a", "b", "c"]


@pytest.mark.filterwarnings("ignore:.*no lasting fact")
def test_a_name_of_the_users_is_never_taken_for_an_internal_one():
    kb = holding("operator hop(X) pre: not '$object'(X) add: hopped(X).  near(b).  '$object'(a).")
    assert kb.formulate("hopped(X)", name="c", plan="hop(b)", example="b").members == ["b"]
    assert kb.generalize("c(b)").rule == "c(X) :- not '$object'(X)."


def test_the_target_is_an_input_of_an_if_then_else_in_the_goal():
    kb = holding(JOBS + "job(c). fee(a, 5). fee(b, 1).")
    concept = kb.formulate("done(c), (fee(c, F) -> true ; F = 1), F < 2", target="c")
    assert (concept.members, concept.recognized) == (["b", "c"], ["c"])


@pytest.mark.parametrize(
    "text, rule",
    [
        ("g(X) :- w(X, W), S is W / 3, 3 * S < W.  w(a, 100).", "g(X) :- w(X, W), S is W / 3, 3 * S < W."),
        ("g(X) :- w(X, _), (r(X, Z) -> true ; fail), not s(Z).  w(a, 1). r(a, b). :- dynamic s/1.", "not s(Z2)"),
        ("g(X) :- w(X, _), aggregate_all(sum(N), (w(X, N) ; v(X, N)), 2).  w(a, 1). v(a, 1).", "(w(X, N) ; v(X, N))"),
        ("g(X) :- w(X, D), D < '2025-01-01'.  w(a, '2024-01-01').", "g(X) :- w(X, W), W < '2025-01-01'."),
        ("g(X) :- w(X, A), v(X, B), A =< B, A \\= B.  w(a, 1). v(a, 2).", "\\="),
        ("g(X) :- w(X, _), not r(X, _), not r(X, '$local'(0)).  w(a, 1). r(b, b).", "g(X) :- w(X, _), not r(X, _)."),
    ],
)
def test_a_learned_rule_means_what_its_proof_did(text, rule):
    assert rule in holding(text).generalize("g(a)").rule
