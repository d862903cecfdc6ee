"""Recursions over terms with variables: against plain resolution, and where plain resolution would not do."""

import os
import random

import pytest
from rule_helpers import base_of, rows, values

from kbshell.engine.rules.backward import unfolding
from kbshell.engine.rules.compiler import cells
from kbshell.kb.errors import EvaluationError, LimitError
from kbshell.kb.goals import conjuncts
from kbshell.kb.syntax.reader import read_term
from kbshell.kb.terms import variables
from kbshell.kb.unify import canonical, rename, resolve_row, unify

SEEDS = range(int(os.environ.get("KBSHELL_SEEDS", 50)))
LIBRARY = [
    "X = X :- true",
    "member(X, [X|_]) :- true",
    "member(X, [_|T]) :- member(X, T)",
    "select(X, [X|T], T) :- true",
    "select(X, [Y|T], [Y|R]) :- select(X, T, R)",
    "append([], L, L) :- true",
    "append([X|T], L, [X|R]) :- append(T, L, R)",
]


def item(rng, names, depth=2):
    if not depth or rng.random() < 0.7:
        return rng.choice([*names, *names, "_", "a", "b"])
    first, second = item(rng, names, depth - 1), item(rng, names, depth - 1)
    return rng.choice([f"f({first})", f"{first} - ({second})", f"[{first} | {second}]"])


def closed_list(rng, names, most):
    return f"[{', '.join(item(rng, names) for _ in range(rng.randint(0, most)))}]"


def random_goal(rng, names, below, most=3):
    items, a, b = closed_list(rng, names, most), item(rng, names), item(rng, names)
    library = [f"member({a}, {items})", f"select({a}, {items}, {b})", f"append({items}, {a}, {b})", f"{a} = {b}"]
    return rng.choice([*library, *[f"p{level}({items}, {a}, {b})" for level in range(below)] * 3])


def random_program(rng):
    """Each predicate walks down its first argument, so resolution ends when that is a list of known length."""
    for level in range(3):
        yield f"p{level}([], {item(rng, 'AB')}, {item(rng, 'AB')}) :- true"
        for _ in range(rng.randint(1, 2)):
            body = [f"p{level}(T, {item(rng, 'ABC')}, {item(rng, 'ABC')})"] * (rng.random() < 0.9)
            body += [random_goal(rng, "ABCH", level, 2)] * (rng.random() < 0.5)
            rng.shuffle(body)
            head = f"p{level}([{item(rng, 'HH', 1)}|T], {item(rng, 'ABH')}, {item(rng, 'ABC')})"
            yield f"{head} :- {', '.join(body) or 'true'}"


def resolutions(goals, bindings, clauses):
    if not goals:
        yield bindings
        return
    for clause in clauses:
        if clause.args[0].name == goals[0].name:
            head, body = rename(clause).args
            if (extended := unify(head, goals[0], bindings)) is not None:
                yield from resolutions(conjuncts(body) + goals[1:], extended, clauses)


@pytest.mark.parametrize("how", ["as usual", "every term is large", "giving up at once"])
def test_answers_are_those_of_resolution(how, monkeypatch):
    if how == "every term is large":
        monkeypatch.setattr(cells, "_MAX_LOOK", 0)
    if how == "giving up at once":
        monkeypatch.setattr(unfolding, "_INTERVAL", 3)
        monkeypatch.setattr(unfolding, "_REPEATS", -1)
    for seed in SEEDS:
        rng = random.Random(f"{how} {seed}")
        texts = list(random_program(rng))
        base, clauses = base_of(".\n".join(texts) + "."), list(map(read_term, LIBRARY + texts))
        for _ in range(3):
            text = ", ".join(random_goal(rng, "XYZ", 3) for _ in range(rng.randint(1, 2)))
            goal = read_term(text)
            shown = [variable for variable in variables(goal) if variable.name != "_"]
            expected = {canonical(resolve_row(shown, found)) for found in resolutions(conjuncts(goal), {}, clauses)}
            assert rows(base, text) == expected, (seed, text)


OPEN_LISTS = """
down(0, L, L).
down(N, [N-_|A], B) :- N > 0, M is N - 1, down(M, A, B).
up(N, N, L-L).
up(I, N, A-C) :- I < N, J is I + 1, put(I, A-B), up(J, N, B-C).
put(X, [X|L]-L).
backwards([], L, L).
backwards([X|Xs], A, B) :- backwards(Xs, A, [X-_|B]).
even([], L, L).
even([X|Xs], [X|A], B) :- odd(Xs, A, B).
odd([X|Xs], [X|A], B) :- even(Xs, A, B).
finish([]).
size(L, T, N) :- finish(T), length(L, N).
"""


@pytest.mark.parametrize(
    "goal", ["down(2000, _L, _T)", "up(0, 2000, _L-_T)", "backwards(_Ns, _L, _T)", "even(_Ns, _L, _T)"]
)
def test_a_list_with_an_open_tail_is_not_copied_at_each_item(goal, monkeypatch):
    monkeypatch.setattr(unfolding.Unfolding, "give_up", lambda *_: pytest.fail("it would be tabled"))
    monkeypatch.setattr(unfolding, "_INTERVAL", 100)
    base = base_of(f"{OPEN_LISTS} made(_L, _T) :- numlist(1, 2000, _Ns), {goal}.")
    assert values(base, "made(_L, _T), size(_L, _T, N)") == [2000]


def test_a_closure_that_is_an_operator_runs_on_the_list_itself(monkeypatch):
    monkeypatch.setattr(unfolding.Unfolding, "give_up", lambda *_: pytest.fail("it would be tabled"))
    base = base_of("")
    assert values(base, "length(_L, 2000), maplist(=(a), _L), last(_L, X)") == ["a"]
    assert values(base, "member(_G, [<(1)]), numlist(1, 2000, _L), exclude(_G, _L, X)") == [[1]]


def test_a_builtin_that_would_miss_numbers_waits_for_the_goals_of_its_caller():
    base = base_of("suffix(f(X), _) :- atom_concat(a, X, a1). one(f(1), _). p(T, U) :- suffix(T, U), one(T, U).")
    assert values(base, "p(f(X), [_, _, _, _, _])") == [1]


def test_duplicate_answers_do_not_multiply():
    base = base_of("either(f(_)). either(f(_)). all([]). all([X|T]) :- either(X), all(T).")
    assert values(base, "length(_L, 60), all(_L), length(_L, N)") == [60]
    assert rows(base, ", ".join(["either(X)", *["either(f(X))"] * 40])) == {canonical((read_term("f(_)"),))}


def test_repeated_calls_are_not_repeated_work():
    base = base_of(
        "fib(0, 0-_). fib(1, 1-_). fib(N, F-T) :- N > 1, A is N - 1, B is N - 2, fib(A, X-T), fib(B, Y-T), F is X + Y."
    )
    assert values(base, "fib(60, F-_)") == [1548008755920]


def test_a_cycle_ends_though_its_list_seems_to_shrink():
    base = base_of("again([a|_]). p([b|_], _). p([_|T], X) :- again(T), p(T, X).")
    assert rows(base, "p([c|T], X), T = [b]") == set()
    assert rows(base, "append([a|T], [_], T)") == set()


def test_the_growth_limit_holds():
    base = base_of("from(N, [N|A], B) :- M is N + 1, from(M, A, B).")
    base.controls.growth_limit = 2000
    with pytest.raises(LimitError, match="`from/3` keeps building new values"):
        rows(base, "from(1000000000, A, B)")


def test_an_error_deep_in_an_open_list_is_placed_or_guarded():
    base = base_of("halves([], L, L).\nhalves([X|Xs], [Y|A], B) :- Y is 2 / X, halves(Xs, A, B).")
    with pytest.raises(EvaluationError, match="zero") as raised:
        rows(base, "halves([1, 2, 0], A, B)")
    assert raised.value.source.line == 2
    assert rows(base, "member(_L, [[1, 2], [1, 0]]), halves(_L, [X, Y], _), not member(0, _L)") == {(2, 1)}
