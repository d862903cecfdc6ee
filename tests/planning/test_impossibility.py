"""That no plan exists, or no cheaper one, is claimed only where it is so. Each case could mislead one shortcut."""

import pytest
from bases import holding

import kbshell

CLOCK = "job(a). job(b). clock(0). operator work(X) pre: job(X), clock(T) add: done(X) set: clock(T + 1). "
CASH = "cash(0). operator earn pre: cash(C) set: cash(C + 10). operator bonus pre: cash(C) set: cash(C * 2). "
ORDERS = "order(ann, 5). operator rush add: done set: forall(order(_, N), last(N)). operator slow add: done cost: 5. "
SLOTS = "".join(f"slot('{year}-{month:02}-01'). " for year in range(1900, 2000) for month in range(1, 13))

LEAST_COSTS = {
    "a negation after a disjunction": (
        CASH + "car(x). bike(y). sold(z). "
        "operator buy(Y) pre: cash(C), (car(Y), C >= 900 ; bike(Y), C >= 500), not sold(Y) add: mobile.",
        "mobile",
        8,
    ),
    "a negation after an if-then-else": (
        CASH + "car(x). bike(y). sold(z). "
        "operator buy pre: cash(C), C >= 500, (C >= 900 -> car(Y) ; bike(Y)), not sold(Y) add: mobile.",
        "mobile",
        8,
    ),
    "maplist beside a number": (CLOCK, "maplist(done, [a, b]), clock(T), T < 5", 2),
    "call in a rule": (CLOCK + "met(G) :- call(G).", "met(done(b)), clock(T), T < 5", 1),
    "a variable as a goal": (CLOCK + "task(done(b)).", "task(G), call(G), clock(T), T < 5", 1),
    "a rule that only call reaches": (
        "n(0). operator up pre: n(N), N < 3 set: n(N + 1). operator end pre: high add: ended. high :- n(2).",
        "call(ended), n(3)",
        4,
    ),
    "a rounded quotient": (
        "t(0). lim(L) :- L is 20 / 60. operator w pre: t(X) set: t(X + 10).",
        "t(X), X >= 20, lim(L), X / 60 =< L",
        2,
    ),
    "a rounded result": (
        "t(0). operator w pre: t(X) set: t(X + 1).",
        "t(X), Y is X / 3, Y >= 0.666666666666667, X =< 2",
        2,
    ),
    "a rounded guard": (
        "f(0.333333333333333). operator burn pre: f(F), F >= 1 / 3 set: f(F - 1 / 3).",
        "f(F), F < 0",
        1,
    ),
    "a start that rounding lowers": ("n(0.30000000000000004). operator k pre: n(N) set: n(N * 1).", "n(0.3)", 1),
    "a date beside a number": (CLOCK + "due(a, '2024-05-01').", "clock(T), T >= 2, due(a, D), D < '2025-01-01'", 2),
    "many dates, of which few will do": (
        SLOTS + "today('1999-10-15'). operator book(D) pre: slot(D), today(T), D > T add: booked set: today(D).",
        "booked",
        1,
    ),
    "a builtin that cannot list its answers": (
        "now(none). operator wait set: now('2024-01-04T09:00:00').",
        "now(T), T \\= none, days_between('2024-01-01', T, 3), aggregate_all(count, now(_), 1)",
        1,
    ),
    "a list that grows beside a number": (
        "s([]). n(0). operator push pre: s(S), n(N), length(S, K), K < 3 set: s([a | S]), n(N + 1).",
        "n(2)",
        2,
    ),
    "an effect whose condition can never hold": (
        "relation key/0. operator drop del: key. operator go add: done, (key -> prize).",
        "(done ; prize)",
        1,
    ),
    "a number that has no value yet": (
        "operator start set: n(0). operator down pre: n(N) set: n(N - 1) add: done.",
        "call(done), n(N), N >= 0",
        3,
    ),
    "a number in a recursion": (
        "link(a, b, 1). link(b, c, 3). link(c, a, 9). p(0). operator up pre: p(P) set: p(P + 1). "
        "lit(a). lit(B) :- lit(A), link(A, B, Need), p(P), P >= Need.",
        "lit(b), not lit(c), p(P), P > 1",
        2,
    ),
    "a step that is named by a number": (
        "n(1). operator pay(M) pre: n(N), M is 2 * N set: n(M) cost: M / 4.",
        "n(8)",
        3.5,
    ),
    "two numbers deleted and added": (
        "has(a, 2). operator give(A, B) pre: has(A, X), has(B, Y), X > 0, U is X - 1, V is Y + 1, V < 9 "
        "del: has(A, X), has(B, Y) add: has(A, U), has(B, V).",
        "has(a, 1), has(a, 3)",
        1,
    ),
    "a division that a guard covers": (
        "n(0). operator up pre: n(N) set: n(N + 1). operator end pre: n(N), N > 0, 6 / N < 3 add: done.",
        "done",
        4,
    ),
    "numbers too long for floats": (
        "n(100000000000000000000). operator up pre: n(N) set: n(N + 1).",
        "n(N), N >= 100000000000000000003",
        3,
    ),
    "large amounts": ("n(900000000000.01). operator up pre: n(N) set: n(N + 0.01).", "n(900000000000.04)", 3),
    "a number that only keeps count": (CLOCK, "done(a), done(b)", 2),
    "effects that clash": (ORDERS + "order(bob, 7).", "done", 5),
    "effects that agree": (ORDERS + "order(bob, 5).", "done", 1),
    "a clash that a step removes": (ORDERS + "order(bob, 7). operator cancel del: order(bob, 7).", "done", 2),
    "a clash in some states": (
        "on. operator go add: done set: n(1), (on -> n(2)). operator off del: on. n(0).",
        "done, not n(0)",
        2,
    ),
    "two reads of one relation": (
        "n(1). n(5). operator gap pre: n(A), n(B), A < B, A = 1, B = 5, D is A - B add: n(D).",
        "n(-4)",
        1,
    ),
    "a library rule whose names the user has too": (
        "member(x, club). operator join(P) pre: memberchk(P, [ann, bob]) add: member(P, club).",
        "member(bob, club)",
        1,
    ),
    "one name for two local variables": (
        "bad(z). relation seen/1. operator look add: seen(a). "
        "operator go pre: (seen(X) -> true ; fail), not bad(X, X) add: gone. bad(y, z).",
        "gone",
        2,
    ),
    "a default in a precondition": (
        "fee(a, 3). job(a). job(b). operator do(J) pre: job(J), (fee(J, F) -> true ; F = 1) add: done(J) cost: F.",
        "done(a), done(b)",
        4,
    ),
    "a default that steps change": (
        "fee(3). operator waive del: fee(_). operator pay pre: (fee(F) -> true ; F = 0) add: paid(F).",
        "paid(0)",
        2,
    ),
    "a default in the goal": ("fee(3). operator waive del: fee(_).", "(fee(F) -> true ; F = 0), F < 1", 1),
    "a default in a rule": (
        "fee(a, 3). job(a). operator waive(J) pre: job(J) del: fee(J, _). "
        "charge(J, F) :- job(J), (fee(J, F) -> true ; F = 0).",
        "charge(a, 0)",
        1,
    ),
    "a default in a never": (
        "fee(3). operator waive del: fee(_) add: done. operator slow add: done cost: 5. "
        "never (fee(F) -> true ; F = 0), F < 1.",
        "done",
        5,
    ),
}


@pytest.mark.parametrize("name", LEAST_COSTS)
def test_a_plan_exists(name):
    text, goal, cost = LEAST_COSTS[name]
    kb = holding(text)
    assert kb.validate(goal, plan=kb.plan(goal))
    best = kb.plan(goal, optimal=True)
    assert best.cost == kb.validate(goal, plan=best).cost == cost


@pytest.mark.parametrize(
    "text, goal, reason",
    [
        (CLOCK, "maplist(done, [a, b]), clock(T), T < 2", "never hold together"),
        ("job(a). operator work(X) pre: job(X) add: done(X).", "maplist(done, [c])", "no steps make it true"),
        (CLOCK, "done(a), done(b), clock(T), Late is T + 3, Late =< 4", "never hold together"),
        (CLOCK + "due(a, 2). due(b, 1).", "done(a), done(b), clock(T), due(_, D), T + 1 =< D", "never hold together"),
        ("o(a, 1). o(b, 2). operator rush add: done set: forall(o(_, N), last(N)).", "done", "no steps make it true"),
    ],
)
def test_no_plan_exists(text, goal, reason):
    result = holding(text).plan(goal, effort=0.1).to_json()
    assert result["plan"] is None and reason in result["reason"]


def test_nothing_is_proved_where_a_builtin_lists_only_some_steps():
    kb = holding("id(inv_7). operator go(C) pre: id(I), atom_concat(inv_, C, I) add: went(C).")
    assert kb.validate("went(7)", plan="go(7)") and kb.plan("went('7')")
    for goal, optimal in (("went(7)", False), ("went(_)", True)):
        with pytest.raises(kbshell.LimitError, match="only some of the steps `go"):
            kb.plan(goal, optimal=optimal)
    kb = holding("id(inv_7). operator go pre: id(I), atom_concat(inv_, C, I) add: went(C).")
    assert kb.plan("went(7)").steps is None


def test_a_python_predicate_that_asks_the_base_sees_each_state():
    kb = holding(CLOCK)
    kb.predicate(name="finished")(lambda job: kb.holds("done(J)", J=job))
    goal = "finished(a), finished(b), clock(T), T < 5"
    assert kb.plan(goal, optimal=True).to_json()["plan"] == ["work(a)", "work(b)"]
    assert kb.plan("finished(a), finished(b), clock(T), T < 2").steps is None


def test_a_python_predicate_that_does_not_ask_the_base_needs_no_long_search():
    kb = holding("")
    kb.predicate(name="is_even")(lambda number: number % 2 == 0)
    kb.add("operator on(N) pre: between(1, 60, N), is_even(N) add: lit(N).")
    assert kb.plan("forall(between(1, 30, M), (N is 2 * M, lit(N)))", effort=0.01).cost == 30
    assert kb.plan("lit(7)", effort=0.01).steps is None
