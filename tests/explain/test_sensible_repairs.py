"""Repairs are changes that a person could make."""

import random
from collections import Counter

import pytest
from bases import holding

import kbshell


def lines(kb, goal, **options):
    shown = str(kb.whynot(goal, **options)).split("It would hold")[1:]
    return [line.split(". ", 1)[1] for text in shown for line in text.splitlines()[1:]]


@pytest.fixture(scope="module")
def cup():
    return kbshell.load("cup")


def test_a_glass_gets_another_material_or_a_wall_of_its_own(cup):
    assert lines(cup, "concept22(glass1)") == [
        "replace material(glass1, glass) with material(glass1, ceramic)",
        "add has_part(glass1, new1) and add type(new1, double_wall)",
    ]


@pytest.mark.parametrize("vessel", ["stein1", "bowl1", "vase1", "jug1", "tea_urn1"])
def test_only_the_vessel_is_changed(cup, vessel):
    repairs = cup.whynot(f"concept22({vessel})").repairs
    assert {fact.args[0] for repair in repairs for fact in repair.add + repair.remove} - {"new1"} == {vessel}
    assert {fact.args[1] for repair in repairs for fact in repair.add if fact.name == "has_part"} <= {"new1"}


@pytest.mark.parametrize(
    ("changing", "repair"),
    [
        ("temperature/2", "replace temperature(hot_tea, hot) with temperature(hot_tea, cold)"),
        ("has_part/2", "replace has_part(flask1, wall3) with has_part(glass1, wall3)"),
    ],
)
def test_something_else_is_changed_only_for_want_of_another_way(cup, changing, repair):
    assert lines(cup, "concept22(glass1)", changing=changing)[0] == repair


POLICIES = {
    "a value is replaced": (
        "tier(a, low). tier(b, top). ok(P) :- tier(P, top).",
        ["replace tier(a, low) with tier(a, top)"],
    ),
    "where some have several, one is added": (
        "tag(a, x). tag(b, y). tag(b, z). ok(P) :- tag(P, z).",
        ["add tag(a, z)"],
    ),
    "a key of two columns": (
        "mark(a, art, c). mark(a, law, b). mark(b, art, b). ok(P) :- mark(P, art, b).",
        ["replace mark(a, art, c) with mark(a, art, b)"],
    ),
    "the subject in the second column": (
        "home(rome, a). home(oslo, b). ok(P) :- home(oslo, P).",
        ["replace home(rome, a) with home(oslo, a)"],
    ),
    "no second value, though it would work": (
        "made(a, glass). made(b, clay). clear(X) :- made(X, glass). warm(X) :- made(X, clay). "
        "ok(X) :- clear(X), warm(X).",
        [],
    ),
    "a rule that expects two values": (
        "passed(a, law). passed(b, art). ok(P) :- passed(P, law), passed(P, art).",
        ["add passed(a, art)"],
    ),
    "a value from the column": (
        "status(a, barred). status(b, active). ok(P) :- status(P, S), S \\= barred.",
        ["replace status(a, barred) with status(a, active)"],
    ),
    "a group is joined, not taken": (
        "in(a, staff). in(b, admins). grants(admins, all). ok(P) :- in(P, G), grants(G, all), G \\= staff.",
        ["replace in(a, staff) with in(a, admins)"],
    ),
    "two of the subject's facts before one limit": (
        "cap(5). x(a, 9). y(a, 9). ok(P) :- cap(C), x(P, X), y(P, Y), X < C, Y < C.",
        [
            "replace x(a, 9) with x(a, X) and replace y(a, 9) with y(a, Y), where X < 5 and Y < 5",
            "replace cap(5) with cap(C), where C > 9",
        ],
    ),
    "a range that a rule lists": (
        "on(a, 1). storey(F) :- between(5, 20, F). ok(P) :- storey(F), on(P, F).",
        ["replace on(a, 1) with on(a, F), where integer(F) and F >= 5 and F =< 20"],
    ),
    "one point where the trace is blind": (
        "on(a, 2). ok(P) :- on(P, F), succ(F, G), G > 40.",
        ["replace on(a, 2) with on(a, 40)"],
    ),
    "a constant in a head": (
        "on(a, 2). unlucky(_, 13). ok(P) :- on(P, F), F >= 10, not unlucky(P, F).",
        ["replace on(a, 2) with on(a, F), where F >= 10 and F < 13", "replace on(a, 2) with on(a, F), where F > 13"],
    ),
    "a bound that rounding takes away": (
        "pot(a, 10). ok(P) :- pot(P, T), S is T / 3, 3 * S >= 100.",
        ["replace pot(a, 10) with pot(a, T), where T > 100"],
    ),
    "an error in another rule": (
        "n(a, -1). ok(P) :- n(P, X), X > 0, 10 / (X - 5) > 100. ok(P) :- n(P, X), X > 0.",
        ["replace n(a, -1) with n(a, X), where X > 0 and X < 5", "replace n(a, -1) with n(a, X), where X > 5"],
    ),
    "through maplist": (
        "age(a, 2). age(b, 20). adult(P) :- age(P, N), N > 17. ok(P) :- maplist(adult, [P, b]).",
        ["replace age(a, 2) with age(a, N), where N > 17"],
    ),
    "a misspelt name is not given facts to get past its error": (
        "user(b). strike(b, 1). ok(P) :- user(P), aggregate_all(count, stirke(P, _), N), N < 3.",
        [],
    ),
    "equal amounts in two branches": (
        "wage(a, 5). rent(a, 5). ok(P) :- aggregate_all(sum(X), (wage(P, X) ; rent(P, X)), T), T > 11.",
        ["replace wage(a, 5) with wage(a, X), where X > 6", "replace rent(a, 5) with rent(a, X), where X > 6"],
    ),
    "an amount that a rule would merge with another": (
        "wage(a, 1). rent(a, 5). gets(P, X) :- wage(P, X) ; rent(P, X). never rent(_, X), X \\= 5. "
        "ok(P) :- aggregate_all(sum(X), gets(P, X), T), T > 8.",
        [
            "replace wage(a, 1) with wage(a, X), where X > 3 and X < 5",
            "replace wage(a, 1) with wage(a, X), where X > 5",
        ],
    ),
    "a join through a builtin that has no exact inverse": (
        "who(a). bill(a, inv_7). size(7, 1). "
        "big(P) :- bill(P, I), atom_concat(inv_, N, I), size(N, S), S > 9, N \\= '7'. "
        "never bill(P, I), atom_concat(inv_, N, I), size(N, S), S > 20, who(P). ok(P) :- who(P), big(P).",
        ["replace size(7, 1) with size(7, S), where S > 9 and S =< 20"],
    ),
    "a value that would enter a fact twice": (
        "pay(a, 1). pay(a, 6). never not pay(a, 1). ok(P) :- aggregate_all(sum(X), pay(P, X), T), T < 5, T > 0.",
        [
            "replace pay(a, 6) with pay(a, X), where X > 1 and X < 4",
            "replace pay(a, 6) with pay(a, X), where X > -1 and X < 1; or remove it",
        ],
    ),
    "a default that a never forbids": (
        "fee(a, free). usual(a, full). pays(P, F) :- usual(P, _), (fee(P, F) -> true ; usual(P, F)). "
        "never pays(_, full). ok(P) :- not fee(P, _), usual(P, full).",
        [],
    ),
}


@pytest.mark.filterwarnings("ignore:.*stirke")
@pytest.mark.parametrize("name", POLICIES)
def test_the_repairs_of_a_policy(name):
    text, repairs = POLICIES[name]
    assert lines(holding(text), "ok(a)") == repairs


@pytest.mark.parametrize("seed", range(20))
def test_no_repair_gives_a_second_value_or_passes_over_the_subject(seed):
    """Each thing has one of each attribute. The checker knows the policy as sets of the values that each rule wants."""
    rng, things, attributes, values = random.Random(seed), "abcd", "pqr", "xyz"
    facts = {(name, thing): rng.choice(values) for name in attributes for thing in things}
    rules = [{(name, rng.choice("aaab")): rng.choice(values) for name in rng.sample(attributes, 2)} for _ in range(3)]
    rules = [rule for rule in rules if not rule.items() <= facts.items()]
    text = "".join(f"{name}({thing}, {value}). " for (name, thing), value in facts.items())
    for rule in rules:
        text += f"ok(a) :- {', '.join(f'{name}({thing}, {value})' for (name, thing), value in rule.items())}. "
    wanted = [{thing for (_, thing), _ in rule.items() - facts.items()} for rule in rules]
    repairs = holding(text).whynot("ok(a)").repairs
    assert repairs
    for repair in repairs:
        after = {(*place, value) for place, value in facts.items()} - {(f.name, *f.args) for f in repair.remove}
        after |= {(fact.name, *fact.args) for fact in repair.add}
        assert set(Counter(fact[:2] for fact in after).values()) == {1}
        assert any({(*place, value) for place, value in rule.items()} <= after for rule in rules)
        assert {"a"} not in wanted or {fact.args[0] for fact in repair.add} == {"a"}


@pytest.mark.parametrize(
    ("choice", "ticks"),
    [
        ("(staff(P), badge(P) ; sings(P))", ["sings(ann)"]),
        ("(staff(P) ; (badge(P) ; sings(P), age(P, _)))", ["sings(ann)", "age(ann, 30)"]),
        ("(staff(P) -> badge(P) ; sings(P))", ["not staff(ann)", "sings(ann)"]),
        ("call((staff(P) ; sings(P)))", ["sings(ann)"]),
    ],
)
def test_only_the_branch_that_held_is_ticked(choice, ticks):
    kb = holding(f"sings(ann). age(ann, 30). staff(bob). badge(bob). paid(bob). ok(P) :- {choice}, paid(P).")
    assert [line.split("✓ ")[1] for line in str(kb.whynot("ok(ann)")).splitlines() if "✓" in line] == ticks


def test_a_python_predicate_that_asks_the_base_is_not_taken_for_fixed():
    kb = holding("on(a, 2). who(a).")
    kb.predicate(lambda who: kb.holds("on(P, 13)", P=who) or kb.holds("on(P, 11)", P=who), name="unlucky")
    kb.add("ok(P) :- on(P, F), F > 10. never who(P), unlucky(P).")
    (repair,) = kb.whynot("ok(a)").repairs
    assert not repair.where and repair.add[0].args[1] > 10 and repair.add[0].args[1] not in (11, 13)
