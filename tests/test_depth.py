"""Deep rules, terms and proofs work within the host's own recursion limit, from any thread and any depth."""

import contextvars
import gc
import sys
import threading

import pytest

import kbshell

DEEP = 3000
DOWN = "down(0, 0) :- bottom(0). down(N, S) :- N > 0, M is N - 1, down(M, T), S is T + N."


def base_of(text):
    kb = kbshell.KnowledgeBase()
    kb.add(text)
    return kb


def at_depth(frames, action):
    return at_depth(frames - 1, action) if frames else action()


def nested(opening, core, closing=")", depth=DEEP):
    return opening * depth + core + closing * depth


def chain(link, length=600):
    return " ".join(link.format(this=f"p{i}", next=f"p{i + 1}") for i in range(length))


OPEN_LIST = "[" + ", ".join(["_"] * DEEP) + "]"
CASES = {
    "tabled": ("bottom(0). " + DOWN, f"down({10 * DEEP}, X)", 5 * DEEP * (10 * DEEP + 1)),
    "one answer": ("len([], 0). len([_|T], N) :- len(T, M), N is M + 1.", "numlist(1, 9000, L), len(L, X)", 9000),
    "many answers": (
        "one_of(X, [X|_]). one_of(X, [_|T]) :- one_of(Y, T), X is Y + 0.",
        "numlist(1, 1200, L), aggregate_all(count, one_of(_, L), X)",
        1200,
    ),
    "mutual": (
        "even(0). even(N) :- N > 0, M is N - 1, not even(M).",
        f"even({2 * DEEP}), X = 1",
        1,
    ),
    "through call": (
        "t(0, 0). t(N, S) :- N > 0, M is N - 1, G = t(M), call(G, T), S is T + 1.",
        "t(1200, X)",
        1200,
    ),
    "chain": (chain("{this}(X) :- {next}(X).") + " p600(7).", "p0(X)", 7),
    "chain of sums": (chain("{this}(X, Z) :- Y is X + 1, {next}(Y, Z).") + " p600(X, X).", "p0(0, X)", 600),
    "chain of negations": (chain("{this}(X) :- n(X), not {next}(X).") + " p600(7). n(7).", "p0(X)", 7),
    "long rule": ("n(1). p(X) :- " + ", ".join(["n(X)"] * DEEP) + ".", "p(X)", 1),
    "nested term": (f"t({nested('f(', '7')}).", f"t({nested('f(', 'X')})", 7),
    "nested head": (f"t(X, {nested('f(', 'X')}) :- X = 7.", "t(X, _)", 7),
    "nested sum": ("n(1).", f"n(N), X is {nested('(0.5 + ', 'N', depth=2000)}", 1001),
    "nested negation": ("n(1).", f"n(X), {nested('not(', 'n(X)', depth=600)}", 1),
    "nested choices": ("n(1).", f"n(X), {nested('(X > 1 -> fail ; ', 'true', depth=250)}", 1),
    "many branches": ("n(1).", "n(X), (" + " ; ".join(f"X =:= {i}" for i in range(400)) + ")", 1),
    "open list": (f"t({OPEN_LIST}).", "t(_L), length(_L, X)", DEEP),
    "flatten": ("n(1).", f"flatten({nested('[', '7', ']')}, [X])", 7),
}


@pytest.mark.parametrize("name", CASES)
def test_deep_rules_from_a_deep_caller(name):
    text, goal, expected = CASES[name]
    assert at_depth(400, lambda: [answer["X"] for answer in base_of(text).ask(goal)]) == [expected]


def test_deep_explanations_in_every_format():
    def explain():
        kb = base_of(":- dynamic next/2. ok(X) :- next(X, Y), ok(Y). ok(X) :- last(X). last(1200).")
        kb.add_rows("next", [(i, i + 1) for i in range(1200)])
        proof = kb.why("ok(0)")
        assert all("last(1200)" in proof.export(suffix) for suffix in (".json", ".txt", ".html", ".dot"))
        kb.retract("last(1200)")
        assert "last(" in kb.whynot("ok(0)").export(".json")

    at_depth(400, explain)


def test_a_deep_term_goes_to_python_and_to_a_file(tmp_path):
    kb = base_of(f"t({nested('[', '7', ']')}).")
    kb.save(tmp_path / "deep.kb")
    (answer,) = answers = kbshell.load(tmp_path / "deep.kb").ask("t(X)")
    assert nested("[", "7", "]") in answers.json_text()
    assert kb.holds("t(X)", X=answer["X"])


def test_threads_recurse_at_once():
    found = []

    def work():
        found.append(base_of("bottom(0). " + DOWN).ask("down(20000, S)")[0]["S"])

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == [200010000] * 3


def test_a_predicate_deep_in_a_recursion_runs_as_its_caller_would():
    kb, user, seen = kbshell.KnowledgeBase(), contextvars.ContextVar("user"), []

    def settings():
        return threading.get_ident(), user.get(), sys.getrecursionlimit(), gc.get_threshold()

    @kb.predicate
    def bottom(n):
        seen.append(at_depth(600, settings))
        return base_of("bottom(0). " + DOWN).holds("down(5000, _)")

    kb.add(DOWN)
    user.set("ann")
    assert kb.holds("down(5000, 12502500)")
    assert set(seen) == {settings()}


@pytest.mark.parametrize("depth", [0, 5000])
def test_endless_recursion_in_a_predicate_is_its_error(depth):
    kb = kbshell.KnowledgeBase()
    kb.predicate(lambda n: at_depth(-1, None), name="bottom")
    kb.add(DOWN)
    with pytest.raises(kbshell.EvaluationError, match=r"`bottom\(0\)` failed") as caught:
        kb.holds(f"down({depth}, _)")
    assert isinstance(caught.value.__cause__, RecursionError)


def test_an_interrupt_at_the_bottom_unwinds_everything():
    kb, interrupts = kbshell.KnowledgeBase(), [KeyboardInterrupt]

    @kb.predicate
    def bottom(n):
        if interrupts:
            raise interrupts.pop()
        return True

    kb.add(DOWN)
    with pytest.raises(KeyboardInterrupt):
        kb.holds("down(5000, _)")
    assert kb.holds("down(5000, 12502500)")
