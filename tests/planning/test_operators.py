"""What operators mean, to `plan`, `validate` and `do` alike."""

import random

import pytest
from bases import holding

import kbshell

COUNTER = "operator tick pre: count(N) set: count(N + 1). count(0). "
ROADS = "operator go(A, B) pre: at(A), road(A, B, C) del: at(A) add: at(B) cost: C. at(home). "


def steps(plan):
    return plan.to_json()["plan"]


NAMES = "operator name(N) pre: member(N, [ann, e]) set: called(N). called(x)."
STACK = "operator push(X) pre: s(S), t(X) del: s(S) add: s([X|S]). s([]). t(a). t(b)."
BEARS = "operator grow(X) pre: isa(X, cub) add: isa(X, bear). isa(b, cub). subtype(bear, big)."
GAME = "operator cut(X) pre: move(X, Y) del: move(X, Y). win(X) :- move(X, Y), not win(Y). move(a, b). move(b, c)."
DOORS = "operator lock(D) pre: door(D) add: locked(D). operator leave pre: secure add: gone. door(f). "
GUARD = "operator go pre: n(X), not zero(X), Y is 4 / X add: r(Y). operator z add: zero(9). n(0). n(2). zero(0)."


@pytest.mark.parametrize(
    "text, goal, expected",
    [
        ("operator stay pre: here del: here add: here, seen. here.", "here, seen", ["stay"]),
        ("operator sweep del: dust(_). dust(a). dust(b).", "not dust(_)", ["sweep"]),
        ("operator flip add: (not on -> on) del: (on -> on). on.", "not on", ["flip"]),
        ("operator pay set: forall(owes(P, N), owes(P, N - 2)). owes(a, 4). owes(b, 5).", "owes(b, 1)", ["pay"] * 2),
        ("operator go(a) add: p. operator go(b) pre: p add: q.", "q", ["go(a)", "go(b)"]),
        ("operator up pre: next(M) set: n(M). next(M) :- n(N), M is N + 2. n(0).", "n(4)", ["up"] * 2),
        ("operator open pre: (locked -> key ; true) add: in. operator find add: key. locked.", "in", ["find", "open"]),
        ("operator t(X) pre: between(1, 3, X) add: in(X).", "aggregate_all(sum(X), in(X), 4)", ["t(1)", "t(3)"]),
        ("operator t(X) pre: between(1, 3, X) add: in(X).", "maplist(in, [3, 2])", ["t(2)", "t(3)"]),
        (COUNTER + "big :- count(N), N > 2.", "big", ["tick"] * 3),
        (NAMES, "called(e), not called(x)", ["name(e)"]),
        (STACK, "s([a, b])", ["push(b)", "push(a)"]),
        (BEARS, "instance_of(b, big)", ["grow(b)"]),
        (GAME, "win(a)", ["cut(b)"]),
        (DOORS + "secure :- not unsafe. unsafe :- door(D), not locked(D).", "gone", ["lock(f)", "leave"]),
        (DOORS + "secure :- forall(door(D), locked(D)).", "gone", ["lock(f)", "leave"]),
        (DOORS + "secure :- shut(f). shut(X) :- not ajar(X). ajar(X) :- not locked(X).", "gone", ["lock(f)", "leave"]),
        (DOORS + "secure :- not lit. secure :- locked(f). operator on add: lit.", "gone", ["leave"]),
        (GUARD, "r(2)", ["go"]),
    ],
)
def test_the_cheapest_plan(text, goal, expected):
    kb = holding(text)
    assert steps(kb.plan(goal, optimal=True)) == expected
    assert kb.validate(goal, plan=kb.plan(goal))
    kb.do(expected)
    assert kb.holds(goal)


def test_decimal_costs_are_exact_and_ties_do_not_depend_on_the_order_of_facts():
    roads = [
        "road(home, b, 0.1).",
        "road(b, town, 0.2).",
        "road(home, town, 0.3).",
        "road(home, c, 0.3).",
        "road(c, town, 0).",
    ]
    for seed in range(5):
        plan = holding(ROADS + " ".join(random.Random(seed).sample(roads, 5))).plan("at(town)", optimal=True)
        assert (steps(plan), plan.cost) == (["go(home, b)", "go(b, town)"], 0.3)


def test_long_plans_over_endless_numbers():
    assert holding(COUNTER).plan("count(300)", optimal=True).cost == 300


def test_a_dear_plan_near_at_hand_does_not_hide_a_cheap_one_far_off():
    kb = holding(COUNTER + "operator buy add: won cost: 200. operator earn pre: count(150) add: won.")
    assert kb.plan("won", optimal=True).cost == 151


def test_no_plan_is_not_giving_up():
    kb = holding(COUNTER + "operator win pre: count(N), N > 3, key add: won. :- dynamic key/0.")
    result = kb.plan("won").to_json()
    assert (result["plan"], result["unreachable"], result["blockers"]) == (None, ["won"], ["key"])
    with pytest.raises(kbshell.KBError, match="gave up"):
        kb.plan("count(N), N * N =:= 2", effort=0.01)


def test_among_many_objects_those_of_the_goal_are_tried_first():
    kb = holding("""operator pour(A, B) pre: full(A), jar(B), not full(B), not shut(B) add: full(B) del: full(A).
        operator close(J) pre: jar(J) add: shut(J).  operator label(J) pre: full(J), shut(J) add: done(J).
        full(urn).  jar(N) :- between(1, 300, N).""")
    plan = kb.plan("done(200), aggregate_all(count, shut(_), 1)", effort=0.1)
    assert steps(plan) == ["pour(urn, 200)", "close(200)", "label(200)"]


def test_a_distant_threshold_is_reached_where_numbers_branch():
    kb = holding("""operator work pre: cash(C) set: cash(C + 7).  operator invest pre: cash(C) set: cash(C * 1.1).
        operator buy pre: aggregate_all(sum(C), cash(C), Total), Total >= 1000 add: car.  cash(0).""")
    assert kb.plan("car", effort=0.1).cost == 39


def test_numbers_that_only_look_endless():
    kb = holding("operator move pre: a(X), b(Y), X > 0 set: a(X - 1), b(Y + 1). a(3). b(0).")
    assert kb.plan("b(4)").steps is None


@pytest.mark.parametrize("condition", ["item(X)", "item(X), aggregate_all(count, has(_), 0)"])
def test_a_step_has_one_outcome(condition):
    kb = holding(f"operator grab pre: {condition} add: has(X). item(a). item(b).")
    for attempt in (lambda: kb.plan("has(a)"), lambda: kb.do("grab"), lambda: kb.validate(plan="grab")):
        with pytest.raises(kbshell.KBError, match="make `X` a parameter"):
            attempt()


@pytest.mark.parametrize("extra", ["true", "aggregate_all(count, has(_, _), 2)"])
def test_a_step_cannot_set_one_thing_twice(extra):
    kb = holding("operator give(A, B) pre: has(A, X), has(B, Y), X > 0 set: has(A, X - 1), has(B, Y + 1).")
    kb.add("has(al, 1). has(bo, 1).")
    assert steps(kb.plan(f"has(al, 2), {extra}", optimal=True)) == ["give(bo, al)"]
    with pytest.raises(kbshell.KBError, match="sets both"):
        kb.do("give(al, al)")


def test_do_is_all_or_nothing_and_one_undo():
    kb = holding(
        ROADS + "road(home, bog, 1). road(bog, town, 1). road(home, hill, 1). road(hill, town, 5). never at(bog)."
    )
    with pytest.raises(kbshell.NeverError):
        kb.do("[go(home, bog), go(bog, town)]")
    with pytest.raises(kbshell.KBError, match="step 2"):
        kb.do("[go(home, hill), go(bog, town)]")
    changed = kb.do(kb.plan("at(P)", P="town"))
    assert (changed.added, changed.removed, list(kb.ask("at(P)"))) == (1, 1, [{"P": "town"}])
    kb.undo()
    assert list(kb.ask("at(P)")) == [{"P": "home"}]


def test_a_plan_from_lifted_search_has_causal_links():
    kb = holding("operator find add: key. operator enter pre: has_key add: in. has_key :- key. n(1).")
    links = kb.plan("in, call(n, 1)").to_json()["links"]
    assert links == [{"from": 1, "to": 2, "condition": "key"}, {"from": 2, "to": 3, "condition": "in"}]


def test_the_failed_condition_waits_for_its_inputs():
    kb = holding("operator go pre: L >= 8, not bad(T), level(T, L) add: gone. level(urn, 3). bad(jug).")
    assert kb.validate(plan="go").to_json()["failed"] == "3 >= 8"


def test_any_term_survives_a_plan_file(tmp_path):
    kb = holding("operator use(X, Y) pre: pair(X, Y) add: used. pair('Big (old); it''s', f(-1.5, [a-b, 'C'])).")
    plan = kb.plan("used")
    (tmp_path / "odd.plan").write_text(plan.export(".plan"))
    assert kb.validate("used", plan=tmp_path / "odd.plan").steps == plan.steps


@pytest.mark.parametrize(
    "text, message",
    [
        ("operator 3 add: p.", "needs a name"),
        ("operator a add: p(X).", "nothing gives `X`"),
        ("operator a pre: not q(X) del: p(X).", "nothing gives `X`"),
        ("operator a add: not p.", "under `del:`"),
        ("operator a add: 1 < 2.", "part of the language"),
        ("operator a set: p.", "has none"),
        ("operator a add: p cost: -1.", "cannot be negative"),
        ("operator a add: p cost: C.", "`C` in the cost"),
        ("operator a(X) add: p. operator a(b) add: q.", "already defined"),
        ("operator a pre: (fee(F) -> true ; F = 0), cap(F) add: p. fee(1). cap(0).", "does not show"),
        ("operator a pre: not (d(X), baned(X)) add: p. operator b del: d(b). d(a).", "`baned/1` has no facts"),
        ("operator a pre: forall(d(X), alowed(X)) add: p. operator b del: d(b). d(a).", "`alowed/1` has no facts"),
        ("operator a pre: ! add: p.", "cut"),
        ("operator a add: (once(q) -> p).", "once"),
        ("operator a(X) add: p.", "parameter `X`"),
        ("operator a pre: n(X) add: p set: n(X + 1). n(many).", "number"),
    ],
)
@pytest.mark.filterwarnings("ignore::kbshell.KBWarning")
def test_faulty_operators(text, message):
    with pytest.raises(kbshell.KBError, match=message) as caught:
        holding(text).plan("p")
    assert caught.value.source is not None
