"""The meaning of the language, case by case: backward, forward, and on columns."""

import pytest
from rule_helpers import base_of, change, force_columns, rows, values

from kbshell.engine.core.answers import ask
from kbshell.engine.derivation import derive
from kbshell.kb import memory
from kbshell.kb.errors import EvaluationError, KBError, LimitError, ReadError
from kbshell.kb.syntax.reader import read_term
from kbshell.kb.syntax.writer import write

LADDER = "".join(f"step({i}, {i + 1}).\n" for i in range(3000))
AGES = "age(ann, null). age(bob, 30). known(bob). less(A, B) :- A < B. "
PEANO = "nat(z). nat(s(X)) :- nat(X). add(z, Y, Y). add(s(X), Y, s(Z)) :- add(X, Y, Z). "

# name: a program, a goal with one variable, and its values as a list
CASES = {
    "mutual recursion": ("even(0). odd(B) :- even(A), n(A, B). even(B) :- odd(A), n(A, B). n(0, 1). n(1, 2). n(2, 1).",
                         "even(X)", "[0, 2]"),
    "recursion inside a disjunction": ("e(a, b). e(b, c). p(X, Y) :- e(X, Z), (Y = Z ; p(Z, Y)).", "p(a, X)", "[b, c]"),
    "recursion inside an if-then-else": ("e(a, b). e(b, c). end(X, Z) :- e(X, Y), (e(Y, _) -> end(Y, Z) ; Z = Y).",
                                         "end(a, X)", "[c]"),
    "goals in the worst order": ("fib(0, 0). fib(1, 1). fib(N, F) :- F is A + B, fib(M, A), fib(K, B), "
                                 "M is N - 1, K is N - 2, N > 1.", "fib(90, X)", "[2880067194370816120]"),
    "a deep proof": (LADDER + "far(0, 0). far(B, D) :- far(A, C), step(A, B), D is C + 1.", "far(3000, X)", "[3000]"),
    "a long list": ("len([], 0). len([_|T], N) :- len(T, M), N is M + 1.",
                    "numlist(1, 30000, _L), len(_L, X)", "[30000]"),
    "a game": ("move(a, b). move(b, c). move(a, c). win(X) :- move(X, Y), not win(Y).", "win(X)", "[a, b]"),
    "recursion through a minimum": ("road(a, b, 1). road(b, c, 1.5). road(a, c, 3). town(b). town(c). far(a, 0). "
                                    "far(T, D) :- town(T), aggregate_all(min(C + L), (road(S, T, L), far(S, C)), D).",
                                    "far(c, X)", "[2.5]"),
    "a constant tells rules apart": ("n(1). n(2). is_a(1, odd). is_a(X, even) :- n(X), not is_a(X, odd).",
                                     "is_a(X, even)", "[2]"),
    "goals that only have to hold": ("n(1). n(2). n(3). m(2). any(_, X) :- m(X). "
                                     "ok(X) :- n(X), n(A), m(A), any(A, X).", "ok(X)", "[2]"),
    "forall": ("needs(a, x). needs(a, y). needs(b, x). has(x). job(a). job(b). job(c). "
               "ok(J) :- job(J), forall(needs(J, T), has(T)).", "ok(X)", "[b, c]"),
    "a default": ("p(a). p(b). fee(a, 5). pays(P, F) :- p(P), (fee(P, G) -> F = G ; F = 1).", "pays(_, X)", "[1, 5]"),
    "a default set in place": ("p(a). p(b). fee(a, 5). pays(P, F) :- p(P), (fee(P, F) -> true ; F = 1).",
                               "pays(_P, _F), X = _P - _F", "[a-5, b-1]"),
    "a left-recursive grammar": ("t([n|R], R). x(A, B) :- t(A, B). x(A, C) :- t(B, C), x(A, [+|B]).",
                                 "x([n, +, n], X), x([n, +, n, +, n], [])", "[[], ['+', n]]"),
    "a length before what would not end": ("bit(0). bit(1).",
                                           "sum_list(X, 2), maplist(bit, X), length(X, 2)", "[[1, 1]]"),
    "a default in a query": ("fee(a, 5).", "(fee(a, F) -> X = F ; X = 1)", "[5]"),
    "a guard that is a join": (AGES + "ok(P) :- age(P, A), A >= 18, known(P).", "ok(X)", "[bob]"),
    "a guard outside the rule that fails": (AGES + "ok(P) :- age(P, A), less(A, 40), A \\= null.", "ok(X)", "[bob]"),
    "a guard that is a type test": (AGES, "age(X, _A), _A > 1, number(_A)", "[bob]"),
    "a sum in any order": ("v(a, 1e15). v(b, 0.1). v(c, -1e15). v(d, 0.2).",
                           "aggregate_all(sum(V), v(_, V), X)", "[0.3]"),
    "a mean": ("v(a, 1). v(b, 1). v(c, 2).", "aggregate_all(mean(V), v(_, V), X)", "[1.33333333333333]"),
    "a tied witness": ("v(c, 3). v(b, 3). v(a, 1).", "aggregate_all(max(V, K), v(K, V), X)", "[max(3, b)]"),
    "the latest date": ("d('2024-01-09'). d('2023-12-31').", "aggregate_all(max(D), d(D), X)", "['2024-01-09']"),
    "standard order": ("t(b). t('A'). t(c). v(2). v(b). v(f(a)). v(0.5).",
                       "t(X), t(_Y), X @< _Y, v(_Z), _Z @>= X", "['A', b]"),
    "a bag and a set": ("v(a, 2). v(b, 1). v(c, 2).", "findall(V, v(_, V), _B), aggregate_all(set(V), v(_, V), _S), "
                        "X = _B + _S", "[[1, 2, 2] + [1, 2]]"),
    "a template with a variable": ("v(1).", "findall(V - _, v(V), X)", "[[1 - _1]]"),
    "an open answer": (PEANO, "add(s(z), _Y, X)", "[s(_1)]"),
    "an open answer, bound later": ("any(_). n(1). n(5). p(X) :- any(X), X < 3, n(X).", "p(X)", "[1]"),
    "running backwards": (PEANO, "add(X, s(z), s(s(s(z))))", "[s(s(z))]"),
    "an interpreter": ("run(true). run((A, B)) :- run(A), run(B). run(H) :- rule(H, B), run(B). "
                       "rule(p(X), (q(X), q(X))). rule(q(1), true).", "run(p(X))", "[1]"),
    "a difference list": ("flat(leaf(X), [X|R], R). flat(L + M, A, C) :- flat(L, A, B), flat(M, B, C).",
                          "flat(leaf(1) + (leaf(2) + leaf(3)), X, [])", "[[1, 2, 3]]"),
    "a puzzle": ("left(A, B, [A, B|_]). left(A, B, [_|T]) :- left(A, B, T).",
                 "_H = [h(_, cat), _, _], left(h(red, _), h(blue, dog), _H), left(h(_, dog), h(green, _), _H), "
                 "member(h(X, cat), _H), X \\= green", "[red]"),
    "a puzzle behind a rule": ("left(A, B, [A, B|_]). left(A, B, [_|T]) :- left(A, B, T). "
                               "by(A, B, L) :- left(A, B, L). "
                               "row(H) :- H = [h(_, cat), _], left(h(red, _), h(blue, dog), H).",
                               "member(h(X, dog), _H), by(h(red, _), _, _H), row(_H)", "[blue]"),
    "a length before a grammar": ("s([a|A], B) :- t(A, B). t(A, A). t([b|A], B) :- s(A, B).",
                                  "s(X, []), length(X, 3)", "[[a, b, a]]"),
    "a closure of the user's": ("map(_, [], []). map(G, [A|As], [B|Bs]) :- call(G, A, B), map(G, As, Bs). "
                                "add(N, A, B) :- B is A + N.", "map(map(add(2)), [[1], [2, 3]], X)", "[[[3], [4, 5]]]"),
    "a closure with a library name": ("last(A, B) :- B is A + 1.", "maplist(last, [1], X)", "[[2]]"),
    "recursion through a closure": ("size(N, 1) :- number(N). size(L, N) :- is_list(L), maplist(size, L, Ns), "
                                    "sum_list(Ns, N).", "size([1, [2, 3], [[4]]], X)", "[4]"),
    "a list walked by mutual recursion": ("ready(X) :- built(X), findall(Y, needs(X, Y), All), each(All). each([]). "
                                          "each([Y|Rest]) :- ready(Y), each(Rest). built(a). built(b). built(c). "
                                          "built(d). needs(a, b). needs(b, a). needs(d, c).", "ready(X)", "[c, d]"),
    "a path, and then its length": ("e(a, b). e(b, c). path(X, Y, [X, Y]) :- e(X, Y). "
                                    "path(X, Y, [X|P]) :- e(X, Z), path(Z, Y, P).",
                                    "length(_P, X), path(_, _, _P)", "[2, 3]"),
    "rules that only take terms apart": ("f(if(p, q)). f(p). t(X) :- f(X). t(Q) :- t(if(P, Q)), t(P).",
                                         "member(X, [p, q, r]), t(X)", "[p, q]"),
    "a test that waits for a long list": ("d(1). d(2). d(3). d(4). apart([]). "
                                          "apart([H|T]) :- maplist(dif(H), T), apart(T).",
                                          "length(_L, 4), apart(_L), maplist(d, _L), _L = [1, 2, 3, X]", "[4]"),
    "closures within closures": ("inc(A, B) :- B is A + 1. both(F, G, A, C) :- call(G, B, C), call(F, A, B).",
                                 "both(both(inc, inc), both(inc, inc), 1, X)", "[5]"),
    "a fold over two lists": ("dot(A, B, S, T) :- T is S + A * B.", "foldl(dot, [1, 2], [3, 4], 0, X)", "[11]"),
    "a goal as an argument": ("twice(A, B) :- B is 2 * A.", "maplist(twice, [1, 2], X)", "[[2, 4]]"),
    "recursion through call": ("e(a, b). e(b, a). p(X, Y) :- e(X, Y). p(X, Y) :- call(p, X, Z), e(Z, Y).",
                               "p(a, X)", "[a, b]"),
    "the library beside a user's member": ("member(ann, club).", "length(X, 1), nth1(1, X, a)", "[[a]]"),
    "types": ("isa(rex, dog). subtype(dog, pet). subtype(pet, dog).", "instance_of(rex, X)", "[dog, pet]"),
    "a user's write": ("write(ann). may(U) :- write(U).", "may(X)", "[ann]"),
    "a wildcard in an inequality": ("v(f(1)). v(g(1)).", "v(X), X \\= f(_)", "[g(1)]"),
    "forty disjunctions": ("n(1). n(2). a(1). b(3). p(X) :- n(X), " + ", ".join(["(a(X) ; b(X))"] * 40) + ".",
                           "p(X)", "[1]"),
    "a long body": ("e(0, 1). e(1, 0). e(1, 1). p(X0) :- " + ", ".join(f"e(X{i}, X{i + 1})" for i in range(120)) + ".",
                    "p(X)", "[0, 1]"),
    "many rules": ("".join(f"band({i}, N) :- n(N), N > {i}.\n" for i in range(30)) + "n(2).", "band(X, 2)", "[0, 1]"),
    "text that looks like code": ("v('{0}\\n\"); import os #'). '__import__'(X) :- v(X).", "'__import__'(X)",
                                  "['{0}\\n\"); import os #']"),
}  # fmt: skip


@pytest.mark.parametrize("how", ["backward", "forward", "columns"])
@pytest.mark.parametrize("name", CASES)
def test_answers(name, how, monkeypatch):
    text, goal, expected = CASES[name]
    if how == "columns":
        force_columns(monkeypatch)
    base = base_of(text, derive=how == "forward" and PEANO not in text and name != "an interpreter")
    found = [write(value) for (value,) in ask(base, read_term(goal)).rows]
    assert f"[{', '.join(found)}]" == expected


@pytest.mark.parametrize(
    ("goal", "value"),
    [
        ("X is 1 / 3 * 3 - 1", 0), ("X is sqrt(2) ** 2 - 2", 0), ("X is 10 ** 40 + 0.5 - 10 ** 40", 0.5),
        ("X is 1 / 3 * 3", 1), ("X is 100.1 - 100", 0.1), ("X is 7 / 2", 3.5), ("X is 2 ** -1", 0.5),
        ("X is -7 // 2", -3),
        ("X is -7 mod 2", 1), ("X is round(2.675, 2)", 2.68), ("X is floor(1 / 3 * 3)", 1), ("X is sqrt(2) ** 2", 2),
        ("X is 2 ** 70 + 1", 2**70 + 1), ("X is 1e20", 10**20), ("sub_atom(hello, 1, 3, _, X)", "ell"),
        ("atom_concat(X, b, ab)", "a"), ("atom_number('-1.50', X)", -1.5), ("append(X, [3], [1, 3])", [1]),
        ("sort(0, @>=, [1, 3, 1], X)", [3, 1, 1]), ("msort([b, 2, a, 1.5], X)", [1.5, 2, "a", "b"]),
        ("sum_list([0.1, 0.2], X)", 0.3), ("foldl(plus, [1, 2], 0, X)", 3), ("exclude(integer, [a, 1], X)", ["a"]),
        ("days_between('2024-02-28', '2024-03-01', X)", 2), ("days_between('2024-02-28', X, 1)", "2024-02-29"),
        ("days_between('2024-02-28 23:59', '2024-03-01T00:00:00', X)", 2), ("number_codes(X, [52, 50])", 42),
        ("number_chars(1.5, X)", ["1", ".", "5"]), ("nth1(2, [a, b, c], _, X)", ["a", "c"]),
        ("nth0(1, X, b, [a, c])", ["a", "b", "c"]), ("select(a, [a, b], c, X)", ["c", "b"]),
        ("partition(integer, [1, a], _, X)", ["a"]), ("same_length([a], _L), _L = [X], X = b", "b"),
        ("aggregate_all(count, permutation([a, b, a, b, a, b, a, b, a, b, a, b, c], _), X)", 12012),
        ("years_between('2000-02-29', '2018-02-28', X)", 17), ("atomic_list_concat(X, ', ', 'a, b')", ["a", "b"]),
    ],
)  # fmt: skip
def test_library(goal, value):
    assert values(base_of(""), goal) == [value]


@pytest.mark.parametrize(
    ("text", "goal", "kind", "words"),
    [
        ("t(1).\nfree(Desk) :- not t(Desk).", "free(X)", EvaluationError, ["`Desk`", "test.kb:2"]),
        (AGES + "\nadult(P) :- age(P, A), A > 17.", "adult(X)", EvaluationError, ["age(ann, null)", "test.kb:2"]),
        (AGES, "aggregate_all(sum(A), age(_, A), X)", EvaluationError, ["age(ann, null)"]),
        ("m(a, b). m(b, a). win(X) :- m(X, Y), not win(Y).", "win(a)", EvaluationError, ["win(a) -> win(b) -> win(a)"]),
        ("f(1). f(2). p(Y) :- (f(X) -> Y = X ; Y = 0).", "p(Y)", EvaluationError, ["several ways"]),
        ("grade(e).", "grade(G), G > 2", EvaluationError, ["`e` is not a number"]),
        ("", "X is sqr(4)", EvaluationError, ["sqr(4)", "`sqrt`"]),
        ("d(ann).", "d(D), D < bob", EvaluationError, ["`@<`"]),
        ("", "X is sqrt(-1)", EvaluationError, ["undefined"]),
        ("", "between(1, 1000000000000, X), X < 0", LimitError, ["`between`", "`limit:`"]),
        ("", "X is 9 ** 9 ** 9", LimitError, ["digits"]),
        ("sq(2). sq(M) :- sq(N), M is N * N.", "sq(X)", LimitError, ["digits"]),
        (PEANO, "nat(X)", LimitError, ["nat/1", "nested"]),
        ("p(N) :- M is N + 1, p(M).", "p(0)", LimitError, ["p/1"]),
        ("t(a). t(f(X, Y)) :- t(X), t(Y).", "t(X)", LimitError, ["t/1"]),
        ("p(X) :- var(X).", "p(1)", ReadError, ["`var/1`"]),
        ("p :- catch(q, _, true).", "p", ReadError, ["`catch/3`", "guard"]),
        ("p :- write(hello).", "p", ReadError, ["write/1"]),
        ("a < b.", "true", ReadError, ["cannot be defined"]),
        ("parent(a, b).", "parent(a)", KBError, ["parent/2"]),
    ],
)
def test_refusals(text, goal, kind, words):
    with pytest.raises(kind) as raised:
        base = base_of(text)
        base.solver.growth_limit = 20_000
        rows(base, goal)
    assert all(word in str(raised.value) for word in words), raised.value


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
