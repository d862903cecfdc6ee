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


def test_a_bound_that_is_a_fraction_lies_where_evaluation_turns():
    shown = str(whynot("pay(a, 1000). ok(H) :- pay(H, P), 600 / P =< 0.35.", "ok(a)"))
    assert shown.endswith("where P > 1714.28571428571")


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


@pytest.mark.parametrize(
    ("test", "ranges"),
    [
        ("D @>= '2027-01-02'", [["D @>= '2027-01-02'"]]),
        ("D @> '2027-01-02T09:00'", [["D @> '2027-01-02'"]]),
        ("D > '2027-01-02T09:00', D =< '2028-01-01'", [["D > '2027-01-02'", "D =< '2028-01-01'"]]),
        ("date_add(D, 6, months, End), End >= '2027-02-28'", [["D >= '2026-08-28'"]]),
        ("not (on(P, E), E @< '2027-01-02')", [["D @>= '2027-01-02'"]]),
        ("D @> '2027-01-02', D \\= '2027-01-05'", [["D @> '2027-01-02'", "D @< '2027-01-05'"], ["D @> '2027-01-05'"]]),
        ("days_between(D, '2027-01-02', N), N >= 0, N =< 30", [["D >= '2026-12-03'", "D =< '2027-01-02'"]]),
        ("days_between(D, End, 30), End @>= '2027-01-02'", [["D @>= '2026-12-03'"]]),
        ("years_between(D, '2027-01-02', A), A >= 18, A < 65", [["D >= '1962-01-03'", "D < '2009-01-03'"]]),
        ("date_parts(D, 2030, _, _)", [["D >= '2030-01-01'", "D < '2031-01-01'"]]),
    ],
)
@pytest.mark.parametrize("facts", ["on(a, '2026-01-01').", ":- dynamic on/2."])
def test_a_date_gets_a_range(facts, test, ranges):
    found = repairs(f"{facts} ok(P) :- on(P, D), {test}.", "ok(a)")
    assert [(add, where) for add, _, where in found] == [(["on(a, D)"], where) for where in ranges]


def test_the_latest_date_keeps_to_a_never():
    text = """on(a, '2020-01-01'). never on(_, D), D @> '2030-12-31'.
        ok(P) :- aggregate_all(max(D), on(P, D), Last), Last @>= '2027-01-02'."""
    assert repairs(text, "ok(a)")[0][2] == ["D @>= '2027-01-02'", "D @=< '2030-12-31'"]


@pytest.mark.parametrize(("test", "added"), [("G @>= d", ["grade(a, d)"]), ("G @> d", ["grade(a, e)"]), ("G @> e", [])])
def test_no_name_is_invented_for_a_test_of_order(test, added):
    found = repairs(f"grade(a, c). grade(b, e). ok(P) :- grade(P, G), {test}.", "ok(a)")
    assert [fact for add, _, _ in found for fact in add] == added


ACCOUNTS = 'acct(ann, 50, false). acct(bob, 7, true). say acct(P, B, _) as: "{P} has {B} pounds". '


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        ("acct(ann, B, true), B >= 0", ["instead: acct(ann, 50, false)", "with acct(ann, 50, true)"]),
        ("acct(cy, 5, true)", ["✗ acct(cy, 5, true)", "add acct(cy, 5, true)"]),
        ("acct(ann, B, _), B >= 70", ['replace "ann has 50 pounds" with "ann has [B] pounds"']),
    ],
)
def test_wording_gives_way_where_it_would_hide_the_difference(body, lines):
    shown = str(whynot(f"{ACCOUNTS} ok :- {body}.", "ok"))
    assert [line for line in lines if line not in shown] == []


def test_a_number_that_passes_its_test_still_moves_for_a_never():
    text = ACCOUNTS + "ok(P) :- acct(P, B, true), B >= 0. never acct(ann, B, true), B < 60."
    assert repairs(text, "ok(ann)") == [(["acct(ann, B, true)"], ["acct(ann, 50, false)"], ["B >= 60"])]


@pytest.mark.parametrize("binder", ["sale(_, G, _)", "sale(_Id, G, _)", "group(G)"])
def test_a_long_group_gets_a_repair(binder):
    text = "".join(f"sale(r{i}, a, {i}). " for i in range(1, 3001))
    text += f"group(G) :- sale(_, G, _). t(G, S) :- {binder}, aggregate_all(sum(V), sale(_, G, V), S)."
    assert (["sale(r1, a, V)"], ["sale(r1, a, 1)"], ["V > 498501"]) in repairs(text, "t(a, S), S > 5000000")


def test_conditions_that_fail_are_blamed_before_one_that_leaves_others_untried():
    text = """room(lab, 30, secret). holds(ann, basic). age(ann, 15).
        may(P, R) :- room(R, K, L), holds(P, L), (K < 18 ; age(P, A), A >= 18)."""
    assert whynot(text, "may(ann, lab)").to_json()["blockers"] == ["holds(ann, secret)", "15 >= 18", "30 < 18"]


def test_numbers_are_not_made_equal_by_chance():
    text = """log(ann, 1, 45). bad(P) :- log(P, _, D), D > 40.
        ok(P) :- aggregate_all(count, log(P, _, _), N), N >= 2, not bad(P)."""
    assert repairs(text, "ok(ann)")[0][2] == ["D =< 40", "N =\\= 1", "D2 =< 40"]


@pytest.mark.parametrize(("code", "asked"), [("001", "001"), ("1.50", "1.5"), (" 7", "7")])
def test_text_that_spells_the_number_another_way_almost_matches(code, asked):
    assert f"almost: m('{code}', ann)" in str(whynot(f"m('002', bob). m('{code}', ann).", f"m({asked}, ann)"))


@pytest.mark.parametrize("text", ["due(i, 2024-01-01).", "due(i, '2024-01-01'). late :- due(_, D), D @< 2024-01-01."])
def test_check_finds_a_date_without_its_quotes(text):
    kb = kbshell.KnowledgeBase()
    with pytest.warns(UserWarning, match="not a date"):
        kb.add(text)
    assert ["`2024-01-01` is a subtraction, not a date" in problem.message for problem in kb.check().problems] == [True]
