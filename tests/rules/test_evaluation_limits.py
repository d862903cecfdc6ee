"""How much a query or `derive` works out: endless answers, limits, and large tables."""

import pytest
from rule_helpers import base_of, change, rows, values

from kbshell.engine.core.answers import ask
from kbshell.engine.core.derivation import derive
from kbshell.kb import memory
from kbshell.kb.errors import EvaluationError, LimitError
from kbshell.kb.syntax.reader import read_term

AGES = "age(ann, null). age(bob, 30). known(bob). less(A, B) :- A < B. "
PEANO = "nat(z). nat(s(X)) :- nat(X). add(z, Y, Y). add(s(X), Y, s(Z)) :- add(X, Y, Z). "


@pytest.mark.parametrize(
    "goal", ["nat(X)", "between(1, inf, X), X mod 100 =:= 0", "length(X, _)", "from(1, X), not less(X, 50)"]
)
def test_endless_answers_stream(goal):
    base = base_of(PEANO + AGES + "from(N, N). from(N, X) :- M is N + 1, from(M, X).")
    answers = ask(base, read_term(goal), limit=7)
    assert (len(answers), answers.complete) == (7, False)


def test_a_bound_query_touches_only_what_it_needs():
    base = base_of("n(0). n(4). inverse(X, Y) :- n(X), Y is 1 / X. tick(0). tick(M) :- tick(N), M is N + 1.")
    assert values(base, "inverse(4, X)") == [0.25]


def test_a_bad_value_on_a_cycle_is_reported():
    base = base_of("e(a, b, null). e(b, a, null). end(c). out(X) :- end(X). out(X) :- e(X, Y, W), W > 0, out(Y).")
    with pytest.raises(EvaluationError, match=r"e\(a, b, null\)"):
        rows(base, "out(a)")


def test_derive_leaves_what_takes_any_list_to_run_when_called():
    base = base_of("""
        v(a, 1). v(b, 2). e(a, b). basket([a, b, a]).
        total([], 0). total([H|T], S) :- v(H, V), total(T, R), S is R + V.
        worth(S) :- basket(B), total(B, S).
        route(X, [X]) :- v(X, _). route(X, [X|P]) :- e(X, Y), route(Y, P).
    """)
    derived = derive(base)
    assert (derived.counts, derived.on_call) == ({("route", 2): 3, ("worth", 1): 1}, [("total", 2)])
    change(base, ["v(b, 5)"], ["v(b, 2)"])
    assert values(base, "worth(S)") == [7]


def test_derive_leaves_an_endless_helper_to_run_when_called():
    base = base_of("wff(p). wff(no(F)) :- wff(F). said(no(p)). said(no(q)). clear(F) :- said(F), wff(F).")
    derived = derive(base)
    assert (derived.counts, derived.on_call) == ({("clear", 1): 1}, [("wff", 1)])


@pytest.mark.parametrize("goal", ["k(X)", "it(_, X, [], 0, 3)"])
def test_a_limit_loses_no_answer_of_a_finite_recursion(goal):
    text = """
        m(pair(a, b)). k(X) :- m(X). k(X) :- k(pair(X, _)). k(X) :- k(pair(_, X)).
        p(s, [s, plus, s]). p(s, [n]). w(0, n). w(1, plus). w(2, n). it(s, [], B, 0, 0) :- p(s, B).
        it(X, [], B, J, J) :- it(_, _, [X|_], _, J), p(X, B).
        it(H, [X|A], B, I, K) :- it(H, A, [X|B], I, J), w(J, X), K is J + 1.
        it(H, [X|A], B, I, K) :- it(H, A, [X|B], I, J), it(X, _, [], J, K).
    """
    assert rows(base_of(text), goal, limit=5) == rows(base_of(text, derive=True), goal) != set()


def test_groups_of_a_large_table_by_list_member_and_with_empty_cells():
    facts = "".join(f"o({i}, [t{i % 7}, t{i % 400}], {i % 90 - 9 if i % 500 else 'null'}).\n" for i in range(6000))
    base = base_of(facts + "".join(f"tag(t{i}). " for i in range(401)))
    counts = rows(base, "tag(T), aggregate_all(count, (o(_, L, _), member(T, L)), N)")
    assert counts == {(f"t{t}", sum((i % 7 == t) + (i % 400 == t) for i in range(6000))) for t in range(401)}
    found = rows(base, "o(I, _, _V), _V \\= null, _V > 0, log(2, _V) >= 6")
    assert found == {(i,) for i in range(6000) if i % 500 and i % 90 - 9 >= 64}


def test_a_list_that_doubles_is_refused(monkeypatch):
    monkeypatch.setattr("kbshell.engine.rules.builtins.lists.MAX_ITEMS", 100)
    with pytest.raises(LimitError, match="`append`"):
        rows(base_of("twice([a]). twice(M) :- twice(L), append(L, L, M)."), "twice(X)")


@pytest.mark.parametrize("goal", ["n(X), n(Y), n(Z)", "aggregate_all(count, cube(_, _, _), N)"])
def test_more_than_the_memory_holds_is_refused(goal, monkeypatch):
    monkeypatch.setattr(memory, "_installed", lambda: 1 << 27)
    base = base_of("".join(f"n({i}). " for i in range(2000)) + "cube(X, Y, Z) :- n(X), n(Y), n(Z).")
    with pytest.raises(LimitError, match="memory"):
        rows(base, goal)
    assert len(rows(base, "n(X)")) == 2000
