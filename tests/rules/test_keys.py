"""Keys of derived relations, and what `check` says of their rules."""

import operator
import random
import re
from contextlib import suppress

import pytest

from kbshell import KBError, KBWarning, KnowledgeBase

RATES = """
relation rate(person, percent) key: person.
income(ann, 50). income(bob, 100).
rate(P, 10) :- income(P, I), I =< 100.
rate(P, 20) :- income(P, I), I >= 100.
"""
TESTS = {"<": operator.lt, "=<": operator.le, ">": operator.gt, ">=": operator.ge}


def base_of(text):
    base = KnowledgeBase()
    base.add(text)
    return base


def problems(text):
    return [problem.message for problem in base_of(text).check().problems]


@pytest.mark.parametrize(
    "goal",
    [
        *("rate(bob, X)", "rate(bob, 10)", "rate(P, X)", "rate{percent: 20}", "not rate(bob, 20)"),
        *("aggregate_all(count, rate(_, _), N)", "G = rate(bob, X), call(G)", "maplist(rate, [bob], L)"),
    ],
)
@pytest.mark.parametrize("derived", [False, True])
def test_two_values_for_a_key_are_an_error_with_both_proofs(goal, derived):
    base = base_of(RATES)
    if derived:
        base.derive()
    with pytest.raises(KBError) as caught:
        base.ask(goal)
    assert all(part in caught.value.message for part in ("rate(bob, 10)", "100 =< 100", "rate(bob, 20)", "100 >= 100"))
    assert list(base.ask("rate(P, X), income(P, I), I < 100")) == [{"P": "ann", "X": 10, "I": 50}]
    base.retract("income(bob, _)")
    assert list(base.ask("rate(P, X)")) == [{"P": "ann", "X": 10}]


def test_a_key_holds_in_a_case_and_for_a_relation_that_cannot_be_listed():
    base = base_of(RATES + "relation fee(kg, pence) key: kg. fee(W, 1) :- W =< 5. fee(W, 2) :- W >= 5.")
    assert base.assuming(income=[("cy", 7)]).holds("rate(cy, 10)")
    with pytest.raises(KBError, match=r"income\(cy, 100\)"):
        base.assuming(income=[("cy", 100)]).holds("rate(cy, 10)")
    assert list(base.ask("fee(6, X)")) == [{"X": 2}]
    with pytest.raises(KBError, match="both follow"):
        base.ask("fee(5, X)")


@pytest.mark.parametrize("seed", range(12))
def test_a_conflict_is_met_however_the_answers_are_kept(seed):
    rng, stored = random.Random(seed), set()
    base = base_of("""
        relation r(key, value) key: key. relation a/1. relation b/1. relation c/2.
        r(X, 1) :- a(X).  r(X, 2) :- b(X).  r(X, V) :- c(X, V).
        one(X) :- r(X, 1).  lacks(X) :- member(X, [x, y]), not r(X, 1).  top(X) :- one(X).
    """)
    facts = {(name, key, value) for key in "xy" for name, value in (("a", 1), ("b", 2), ("c", 1), ("c", 3))}

    def written(name, key, value):
        return f"c({key}, {value})" if name == "c" else f"{name}({key})"

    def outcome(where, goal):
        try:
            return where.holds(goal)
        except KBError as error:
            assert "both follow" in error.message
            return "conflict"

    for _ in range(15):
        if seed % 2:
            with suppress(KBError):  # it meets any conflict that there is
                base.derive()
        fact = rng.choice(sorted(facts))
        views = [] if fact in stored else [base.assuming(f"{written(*fact)}.")]
        stored ^= {fact}
        for where in [*views, base]:
            if where is base:
                (base.add if fact in stored else base.retract)(written(*fact))
            for key in "xy":
                values = {value for _, own, value in stored if own == key}
                is_torn = 1 in values and len(values) > 1
                assert outcome(where, f"top({key})") == ("conflict" if is_torn else 1 in values)
                assert outcome(where, f"lacks({key})") == ("conflict" if is_torn else 1 not in values)


def test_a_keyed_recursion_is_checked_where_it_is_used():
    base = base_of(
        "relation depth(node, steps) key: node. depth(a, 0)."
        " depth(Y, N) :- depth(X, M), e(X, Y), N is M + 1. e(a, b). e(b, c)."
    )
    assert list(base.ask("depth(c, N)")) == [{"N": 2}]
    base.add("e(a, c).")
    with pytest.raises(KBError, match=r"`depth\(c, 1\)` and `depth\(c, 2\)`"):
        base.ask("depth(c, N)")


@pytest.mark.parametrize("seed", range(40))
def test_check_finds_an_overlap_or_a_gap_just_where_there_is_one(seed):
    rng = random.Random(seed)
    split = rng.randint(2, 6)

    def near(bound):
        return bound + rng.choice([0] * 6 + [-1, 1])

    rules = [
        [(0, "<", split), (1, "=<", near(4))],
        [(0, "<", near(split)), (1, ">", 4)],
        [(0, rng.choice([">=", ">=", ">=", ">"]), split)],
    ]
    text = "relation size(item, w: integer, h: integer) key: item. relation band(item, n) key: item.\n"
    for number, tests in enumerate(rules):
        conditions = ", ".join(f"{'WH'[axis]} {name} {bound}" for axis, name, bound in tests)
        text += f"band(X, {number}) :- size{{item: X, w: W, h: H}}, W >= 0, H >= 0, {conditions}.\n"

    def holding(point):
        return sum(all(TESTS[name](point[axis], bound) for axis, name, bound in tests) for tests in rules)

    counts = {holding((w, h)) for w in range(9) for h in range(9)}
    found = problems(text)
    assert any("overlap" in each for each in found) == (max(counts) > 1)
    assert any("gap" in each for each in found) == (0 in counts)
    for message in found:
        point = tuple(map(int, re.search(r"w: (-?\d+), h: (-?\d+)", message).groups()))
        assert holding(point) > 1 if "overlap" in message else holding(point) == 0


@pytest.mark.parametrize(
    "rules, expected",
    [
        ("r(P, 1) :- n(P, I), I =< 100. r(P, 2) :- n(P, I), I >= 101.", ["n(some_who, 100.5)"]),
        ("r(P, 1) :- n(P, I), I =< 100. r(P, 2) :- n(P, I), I > 100, I < 200.", ["n(some_who, 200)"]),
        ("r(P, 1) :- n(P, I), I =< 100. r(P, 2) :- n(P, I), I > 100, I < 200. never n(_, I), I >= 200.", []),
        ("r(P, T) :- n(P, I), I =< 100, T is I / 10. r(P, T) :- n(P, I), I >= 100, T is I / 5 - 10.", []),
        ("low(P) :- n(P, I), I < 9. r(P, 1) :- low(P). r(P, 2) :- n(P, _), not low(P).", []),
        ("r(P, V) :- n(P, I), (I < 9 -> V = 1 ; V = 2).", []),
        ("b(0, 9, x). b(9, 20, y). r(P, V) :- n(P, I), b(L, H, V), I >= L, I =< H.", ["n(some_who, 21)", ", 9)`"]),
        ("r(P, 1) :- n(P, D), D < '2020-03-01'. r(P, 2) :- n(P, D), D > '2020-03-01'.", ["'2020-03-01')"]),
        ("relation z(who, zone: [a, b, c]). r(P, 1) :- z(P, a). r(P, 2) :- z(P, b).", ["z(some_who, c)"]),
        ("ok(P) :- n(P, I), I < 50. r(P, 1) :- ok(P), n(P, I), I < 9. r(P, 2) :- ok(P), n(P, I), I >= 9, I < 60.", []),
        ("ok(P) :- n(P, I), I < 50. r(P, 1) :- ok(P), n(P, I), I < 60. r(P, 2) :- ok(P), n(P, I), I >= 55.", []),
        ("ok(P) :- n(P, I), I < 50. r(P, 1) :- ok(P), n(P, I), I < 9. r(P, 2) :- ok(P), n(P, I), I > 9.", [", 9)`"]),
        ("relation s/1. r(P, 1) :- s(P). r(P, 2) :- n(P, I), I >= 0.", ["s(some_who)"]),
    ],
)
def test_check_gives_an_input_for_each_fault(rules, expected):
    found = problems(f"relation r(who, what) key: who. relation n/2.\n{rules}")
    assert len(found) == len(expected)
    assert all(any(part in message for message in found) for part in expected)


def test_the_types_of_a_derived_relation():
    with pytest.raises(KBError, match="takes one of `low`, `high`, not `hihg`"):
        base_of("relation risk(who, level: [low, high]). p(a). risk(X, hihg) :- p(X).")
    (found,) = problems("relation half(n: integer). p(3). half(H) :- p(N), H is N / 2.")
    assert "`half(1.5)` follows" in found


def test_check_finds_the_one_hole_in_a_large_table():
    cells = [(a, b, c) for a in range(5) for b in range(5) for c in range(5) if (a, b, c) != (4, 3, 2)]
    bands = " ".join(
        f"band({a}, {a + 1}, {b}, {b + 1}, {c}, {c + 1}, {number})." for number, (a, b, c) in enumerate(cells)
    )
    (found,) = problems(f"""
        relation r(who, what) key: who. relation n/4. {bands}
        r(P, V) :- n(P, X, Y, Z), band(A, B, C, D, E, F, V), X >= A, X < B, Y >= C, Y < D, Z >= E, Z < F.
        never n(_, X, Y, Z), (X >= 5 ; Y >= 5 ; Z >= 5).
    """)
    assert "n(some_who, 4, 3, 2)" in found


def test_check_says_when_it_has_not_looked_everywhere():
    rules = " ".join(f"r({number}, a) :- open." for number in range(301))
    with pytest.warns(KBWarning, match="too many cases"):
        assert problems(f"relation r(who, what) key: who. open. {rules}") == []
