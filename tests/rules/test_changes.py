"""Changes are all or nothing, whatever stops them."""

import random
import sys

import pytest
from oracle import model, random_fact, random_program
from rule_helpers import base_of, change, force_columns, rows, values

import kbshell
from kbshell.engine.core import derivation
from kbshell.engine.core.profiling import profile
from kbshell.kb.change import Change, FactTable
from kbshell.kb.errors import EvaluationError, KBError, NeverError
from kbshell.kb.syntax.reader import read_term

PATHS = "e(1, 2). e(2, 3). p(X, Y) :- e(X, Y). p(X, Y) :- p(X, Z), e(Z, Y). "


def test_never_sees_through_recursion():
    base = base_of(PATHS + "never p(X, X).")
    with pytest.raises(NeverError, match=r"p\(\d, \d\)"):
        change(base, ["e(3, 4)", "e(3, 1)"])
    assert values(base, "p(1, X)") == [2, 3]


def test_a_failed_change_leaves_no_name_behind():
    base = base_of("a(1). never a(X), b(X).")
    with pytest.raises(NeverError):
        change(base, ["b(1)", "c(1)"])
    with pytest.raises(KBError, match="nothing is known"):
        rows(base, "c(X)")


def test_an_error_that_a_change_brings_goes_with_it():
    base = base_of("n(4). inverse(Y) :- n(X), Y is 1 / X.", derive=True)
    change(base, ["n(0)"])
    with pytest.raises(EvaluationError, match="zero"):
        rows(base, "inverse(X)")
    base.undo()
    assert values(base, "inverse(X)") == [0.25]


def test_a_long_table_comes_and_goes_whole():
    base = base_of(PATHS, derive=True)
    table = FactTable("e", [[*range(10, 30010), 1, 10], [*range(40000, 70000), 2, 40000]])
    assert base.apply(Change(tables=[table])).added == 30000
    assert change(base, remove=["e(10, _)"]).removed == 1
    assert values(base, "aggregate_all(count, p(_, _), X)") == [30002]
    base.undo()
    assert base.undo().removed == 30000
    assert rows(base, "p(X, Y)") == {(1, 2), (1, 3), (2, 3)}


def test_a_users_predicate_replaces_the_librarys_and_undo_brings_it_back():
    base = base_of("size(N) :- length([a], N).", derive=True)
    change(base, ["length([a], 7)"])
    assert values(base, "size(X)") == [7]
    base.undo()
    assert values(base, "size(X)") == [1]


def test_profile_shows_each_rules_facts_and_order():
    base = base_of("big(1, a). big(2, a). big(3, b). big(4, b). small(1).\nboth(Y) :- big(X, Y), small(X).")
    (rule,) = [each for each in profile(base, read_term("both(Y)")).rules if each.head == "both(Y)"]
    assert (rule.source.line, rule.facts, rule.orders[0].goals) == (2, 1, ["small(X)", "big(X, Y)"])


def interrupted(action, calls):
    """Raise KeyboardInterrupt at the given Python call of the product's. True if the action got that far."""

    def trace(frame, event, argument):
        nonlocal calls
        calls -= "kbshell" in frame.f_code.co_filename or frame.f_code.co_filename == "<rule>"
        if calls < 0:
            raise KeyboardInterrupt

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(previous)
    return False


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # one may land in a finalizer
@pytest.mark.parametrize("columns", [False, True])
def test_an_interrupt_anywhere_leaves_the_base_whole(columns, monkeypatch):
    if columns:
        force_columns(monkeypatch)
    for seed in range(80):
        rng = random.Random(seed)
        program = random_program(rng)
        base = base_of(program.text(), derive=seed % 2)
        goals = {name: name + f"({', '.join('XYZ'[:arity])})" * bool(arity) for name, arity in program.derived.items()}
        new, old = random_fact(rng, program.constants), program.facts[0]
        actions = [
            lambda base=base: derivation.derive(base),
            lambda base=base, goals=goals: [rows(base, goal) for goal in goals.values()],
            lambda base=base, new=new, old=old: change(base, [new], [old]),
        ]
        action, before = rng.choice(actions), len(base.history)
        interrupted(action, int(2 ** rng.uniform(2, 12)))
        if len(base.history) > before:
            program.facts = [*program.facts[1:], new]
        expected = model(program)
        assert {name: rows(base, goal) for name, goal in goals.items()} == {name: expected[name] for name in goals}, (
            seed
        )


def test_a_predicate_stays_known_when_its_last_rule_goes():
    base = base_of("a(1). b(X) :- a(X).", derive=True)
    change(base, remove=["b(X) :- a(X)"])
    assert values(base, "b(X)") == []


def test_undo_takes_back_the_last_change_even_if_it_did_nothing():
    base = base_of("a(1).")
    change(base, ["a(2)"])
    change(base, ["a(1)"])
    base.undo()
    assert values(base, "a(X)") == [1, 2]


def test_a_rule_whose_retraction_is_undone_or_refused_keeps_its_place(tmp_path):
    kb = kbshell.KnowledgeBase()
    kb.add("q(1). r(2). s(X) :- q(X). p(X) :- q(X). p(X) :- r(X). never q(X), not p(X).")

    def saved():
        kb.save(tmp_path / "base.kb")
        return (tmp_path / "base.kb").read_text()

    before = saved()
    kb.change(remove="s(X) :- q(X).")
    kb.undo()
    with pytest.raises(kbshell.KBError, match="never"):
        kb.change(remove="p(X) :- q(X).")
    assert saved() == before
