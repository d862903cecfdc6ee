"""Blockers and repairs of small invented policies, as someone who must act on them would want them."""

import pytest

import kbshell


def whynot(text, goal):
    kb = kbshell.KnowledgeBase()
    kb.add(text)
    return kb.whynot(goal)


def repairs(text, goal):
    return [(each["add"], each["del"], each["where"]) for each in whynot(text, goal).to_json()["repairs"]]


@pytest.mark.parametrize(("tier", "blockers"), [("senior", ["40 >= 65"]), ("minor", ["40 >= 18"])])
def test_a_branch_that_gives_another_result_is_not_blamed(tier, blockers):
    text = "age(c, 40). tier(P, T) :- age(P, A), (A >= 65 -> T = senior ; A >= 18 -> T = adult ; T = minor)."
    assert whynot(text, f"tier(c, {tier})").to_json()["blockers"] == blockers


def test_each_case_that_breaks_a_forall_is_a_blocker():
    text = "has(a, x). needs(x). needs(y). needs(z). ready(P) :- has(P, _), forall(needs(C), has(P, C))."
    assert whynot(text, "ready(a)").to_json()["blockers"] == ["has(a, y)", "has(a, z)"]


def test_a_missing_row_is_shown_in_the_variables_of_each_rule():
    text = "row(a, 1, 2). ok(P) :- old(P), paid(P). old(P) :- row(P, A, _), A > 5. paid(P) :- row(P, _, B), B > 5."
    shown = str(whynot(text, "ok(zed)"))
    assert "✗ row(zed, A, _)" in shown and "✗ row(zed, _, B)" in shown


def test_no_repair_holds_a_spare_or_stored_fact():
    text = """dep(app, web). dep(app, db). dep(web, zip). dep(db, zip). lic(app, mit). lic(zip, gpl). lic(ssl, mit).
        uses(A, B) :- dep(A, B). uses(A, C) :- uses(A, B), dep(B, C).
        bad(A) :- uses(A, B), lic(B, gpl). ships(A) :- lic(A, _), not bad(A)."""
    assert not any(add for add, _, _ in repairs(text, "ships(app)"))
    assert not any("lic(zip, gpl)" in add for add, _, _ in repairs(text, "bad(ssl)"))


@pytest.mark.parametrize(
    ("test", "where"),
    [("600 / P > 0.75", ["P > 0", "P < 800"]), ("R is 600 / P * 100, R =< 30", ["P >= 2000"])],
)
def test_a_bound_on_a_ratio_is_a_plain_range(test, where):
    assert repairs(f"pay(a, 1000). ok(H) :- pay(H, P), {test}.", "ok(a)") == [(["pay(a, P)"], ["pay(a, 1000)"], where)]


def test_a_fraction_is_also_given_roughly():
    shown = str(whynot("pay(a, 1000). ok(H) :- pay(H, P), 600 / P =< 0.35.", "ok(a)"))
    assert shown.endswith("where P >= 12000 / 7 (about 1714.29)")


def test_the_subject_is_changed_before_the_threshold():
    found = repairs("limit(16). weight(s, 20). light(X) :- weight(X, W), limit(M), W < M.", "light(s)")
    assert [add for add, _, _ in found] == [["weight(s, W)"], ["limit(M)"]]


def test_no_negative_income_is_invented():
    found = repairs("pay(a, job, 1300). poor(H) :- aggregate_all(sum(X), pay(H, _, X), T), T < 1000.", "poor(a)")
    assert found and all(remove for _, remove, _ in found)


def test_a_range_is_not_cut_short_by_the_thresholds_of_other_rules():
    text = "score(a, 0). " + "".join(f"ok(X) :- score(X, N), N > {i}. " for i in range(1, 100))
    assert repairs(text, "ok(a)") == [(["score(a, N)"], ["score(a, 0)"], ["N > 1"])]


def test_the_slightest_change_to_a_wide_row_comes_first_and_names_its_column():
    text = "row(c, north, 0, 25000, open). low(C) :- row(C, _, Kids, Pay, _), Limit is 20000 + 500 * Kids, Pay < Limit."
    assert "1. change column 4 from 25000 to Pay in row(c, north, 0, 25000, open)" in str(whynot(text, "low(c)"))


def test_check_knows_that_a_count_is_not_negative_and_that_rhymes_are_not_slips():
    kb = kbshell.KnowledgeBase()
    kb.add("role(a, reader). leads(X) :- role(X, leader). odd :- aggregate_all(count, role(_, _), N), N < 0.")
    assert ["can never hold" in problem.message for problem in kb.check().problems] == [True]


@pytest.mark.parametrize(
    ("test", "ranges"),
    [
        ("(S < 2 ; S > 7)", [["S > 7"], ["S < 2"]]),
        ("abs(S - 4) > 2", [["S > 6"], ["S < 2"]]),
        ("(S < 2 ; S > 7), S > 3", [["S > 7"]]),
        ("S \\= 6, between(9, inf, S)", [["integer(S)", "S >= 9"]]),
        ("S > 2, not (score(P, T), T > 4)", [["S > 2", "S =< 4"]]),
        ("S > 10 ** 400", [[f"S > {10**400}"]]),
    ],
)
def test_every_range_that_works_is_offered_nearest_first(test, ranges):
    found = repairs(f"score(a, 5). ok(P) :- score(P, S), {test}.", "ok(a)")
    assert [where for _, _, where in found] == ranges


def test_a_range_leaves_out_a_value_that_would_merge_two_rows():
    text = "pay(a, 1). pay(a, 8). ok(P) :- pay(P, 8), aggregate_all(sum(X), pay(P, X), T), T >= 15."
    ranges = [where for _, remove, where in repairs(text, "ok(a)") if remove == ["pay(a, 1)"]]
    assert [[each.split(" ", 1)[1] for each in where] for where in ranges] == [[">= 7", "< 8"], ["> 8"]]


def test_a_number_behind_a_cycle_gets_a_range():
    text = """road(a, b, 3). road(b, a, 3). road(b, c, 9).
        near(X, Y) :- road(X, Y, D), D < 6. near(X, Z) :- near(X, Y), near(Y, Z)."""
    assert (["road(b, c, D)"], ["road(b, c, 9)"], ["D < 6"]) in repairs(text, "near(a, c)")


def test_the_repair_of_a_goal_with_variables_is_about_its_nearest_miss():
    text = "".join(f"age(p{i}, {i}). " for i in range(50)) + "old(P) :- age(P, A), A > 60."
    assert repairs(text, "old(P)")[0] == (["age(p49, A)"], ["age(p49, 49)"], ["A > 60"])


def test_the_branch_for_another_case_is_not_the_nearest():
    text = "user(u). :- dynamic key/1. may(U, Act) :- user(U), (Act = read ; Act = write, key(U))."
    assert whynot(text, "may(u, write)").to_json()["blockers"][0] == "key(u)"


@pytest.mark.parametrize("test", ["(N < 1 ; N > 5)", "not N < 3", "M is N * 2, succ(M, K), K > 9"])
def test_any_failed_test_shows_the_rows_behind_its_number(test):
    text = f"member_of(c, ann). member_of(c, bob). ok(C) :- aggregate_all(count, member_of(c, _), N), {test}, C = c."
    assert "member_of(c, bob)" in str(whynot(text, "ok(c)"))
