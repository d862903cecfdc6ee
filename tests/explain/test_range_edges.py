"""Ranges where evaluation rounds, steps or has no value: each holds a value, and no value that fails."""

import itertools
from contextlib import suppress

import pytest

import kbshell
from kbshell.kb.terms import variables
from kbshell.kb.unify import substitute


def offered(body, more=""):
    kb = kbshell.KnowledgeBase()
    kb.add(f"v(a, 1). ok(P) :- v(P, X), {body}. {more}")
    return [line.split("with v(a, ")[1] for line in str(kb.whynot("ok(a)")).splitlines() if "replace v(" in line]


@pytest.mark.parametrize(
    "body, where",
    [
        ("floor(X / 3) >= 2, X < 9", "X >= 6 and X < 9"),
        ("X > 2, ceiling(X / 10) =< 1", "X > 2 and X =< 10"),
        ("X // 100 =:= 3", "integer(X) and X >= 300 and X < 400"),
        ("round(X) =:= 7", "X >= 6.5 and X < 7.5"),
        ("round(X, 1) =:= -7", "X > -7.05 and X =< -6.95"),
        ("X > 5, Y is (20 - X) ** 0.5", "X > 5 and X =< 20"),
        ("X > 5, Y is asin(X / 10)", "X > 5 and X =< 10"),
        ("X > 5, X < 20, Y is log(X - 9, 2), X > 10", "X > 10 and X < 20"),
        ("X > 5, Y is 1 << X", "integer(X) and X > 5 and X =< 700"),
        ("X > 5, Y is cosh(X)", "X > 5 and X =< 700"),
        ("X > 5, Y is X + 0.00001, Y > X", "X > 5 and X < 100000000"),
        ("X > 5, Y is X / 3, Y =:= X / 3", "X > 5"),
    ],
)
def test_the_range(body, where):
    assert offered(body) == [f"X), where {where}"]


@pytest.mark.parametrize(
    "body, more",
    [
        ("X > 5, Y is X / 3, Y * 3 >= X", ""),
        ("X > 5, Y is X / 3, Y * 3 =:= X", ""),
        ("X > 5, Y is X / 3, floor(Y * 3) >= X", ""),
        ("X > 5", "share(S) :- v(_, T), S is T / 3. never v(_, T), share(S), 3 * S < T, T > 5."),
    ],
)
def test_a_test_that_rounding_decides_gives_one_value(body, more):
    assert offered(body, more) == ["6)"]


STEPS = ["floor(X / 3)", "ceiling(X / 2)", "truncate(X / 2)", "round(X)", "X // 3", "X div 3", "1 - 2 * round(X / 2)"]


@pytest.mark.parametrize("step", STEPS)
def test_the_ranges_of_a_step_function_hold_just_the_values_that_work(step):
    for relation, limit in itertools.product(["<", ">=", "=:="], [-1, 0, 1]):
        kb = kbshell.KnowledgeBase()
        kb.add(f"v(a, 50). fits(X) :- X < 20, {step} {relation} {limit}. ok(P) :- v(P, X), fits(X).")
        repairs = kb.whynot("ok(a)").repairs
        for value in [half / 2 if half % 2 else half // 2 for half in range(-14, 15)]:
            works = False
            with suppress(kbshell.KBError):
                works = kb.holds(f"fits({value})")
            inside = [
                all(kb.holds(substitute(test, dict.fromkeys(variables(test), value))) for test in repair.where)
                for repair in repairs
            ]
            assert any(inside) == works, (relation, limit, value)


def test_an_if_then_else_is_shown_as_it_was_written():
    choice = "age(a, B), B > 20 -> true ; inc(a, J), J > 7"
    kb = kbshell.KnowledgeBase()
    kb.add(f"age(a, 17). inc(a, 5). ok :- inc(a, _), ({choice}).")
    for goal in ("ok", f"inc(a, _), ({choice})"):
        shown = str(kb.whynot(goal))
        assert f"✗ {choice}\n" in shown and "fail" not in shown
    kb.add(f"barred :- inc(a, _), not ({choice}).")
    shown = str(kb.why("barred"))
    assert f"not ({choice})" in shown and "fail" not in shown


@pytest.mark.parametrize(
    "body, where",
    [
        ("3 * X * X >= 75", ["X >= 5", "X =< -5"]),
        ("100 / X =< 4, X > 0", ["X >= 25"]),
        ("2 ** X > 8, X < 10", ["X > 3 and X < 10"]),
    ],
)
def test_a_formula_is_solved_for_its_number(body, where):
    assert offered(body) == [f"X), where {each}" for each in where]


@pytest.mark.parametrize("test", ["N =:= 2880", "N >= 2880"])
@pytest.mark.parametrize(
    "amount, rest, net",
    [
        ("(min(G, Hi) - Lo) * R", ", G > Lo", "round(G - T, 2)"),
        ("(min(G, Hi) - Lo) * R", ", G > Lo", "G - round(T, 2)"),
        ("round(max(0, min(G, Hi) - Lo) * R, 2)", "", "G - T"),  # only the amount reads the number
    ],
)
def test_the_gross_pay_for_a_net_pay(amount, rest, net, test):
    kb = kbshell.KnowledgeBase()
    kb.add(f"""gross(2000). band(0, 1000, 0). band(1000, 3000, 0.2). band(3000, 1000000, 0.4).
        pays(G) :- aggregate_all(sum({amount}), (band(Lo, Hi, R){rest}), T), N is {net}, {test}.
        ok :- gross(G), pays(G).""")
    repairs = kb.whynot("ok", changing=["gross/1"]).repairs
    for gross in [round(3466.65 + step / 1000, 3) for step in range(40)]:
        ways = [(each.add[0].args[0], each.where) for each in repairs]
        is_offered = any(
            all(kb.holds(substitute(t, {g: gross})) for t in where) if where else g == gross for g, where in ways
        )
        assert is_offered == kb.holds("pays(G)", G=gross), gross
