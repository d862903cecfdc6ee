"""Changes are all or nothing, whatever stops them."""

import random
import sys
from contextlib import suppress

import pytest
from oracle import model, random_fact, random_program
from rule_helpers import base_of, change, force_columns, rows, values

import kbshell
from kbshell import KnowledgeBase
from kbshell.engine.core import derivation
from kbshell.engine.core.profiling import profile
from kbshell.engine.rules.analysis import program
from kbshell.engine.rules.forward import local_strata, running_totals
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


TOTALS = """
relation part/3.  relation price/2.  relation sale/3.  relation banned/1.
cost(P, C) :- price(P, C), not part(P, _, _).
cost(P, C) :- part(P, _, _), aggregate_all(sum(N * K), (part(P, Q, N), not banned(Q), cost(Q, K)), C).
free(P) :- price(P, _), not (part(P, Q, _), free(Q)).
sold(P, T) :- price(P, _), aggregate_all(sum(A), sale(_, P, A), T).
usual(M) :- aggregate_all(mean(A * C), (sale(_, P, A), price(P, C)), M).
sales(N) :- aggregate_all(count, (sale(_, P, _), not banned(P)), N).
"""


@pytest.mark.parametrize("seed", range(4))
def test_totals_and_bills_of_materials_follow_changes(seed, monkeypatch):
    monkeypatch.setattr(local_strata, "_MIN_WORK", 0)
    monkeypatch.setattr(running_totals, "_MIN_GROUP", 2)
    chance = random.Random(seed)

    def fact():
        low, high = sorted(chance.sample(range(8), 2), reverse=chance.random() < 0.05)
        sale = f"sale({chance.randrange(9)}, {low % 3}, {chance.choice([0.1, 0.2, 1 / 3, 5])})"
        return chance.choice([f"part({low}, {high}, 2)", f"price({high}, {high + 0.5})", f"banned({high})", sale, sale])

    def answers(kb):
        found = []
        for goal in ("cost(P, C)", "free(P)", "sold(P, T)", "usual(M)", "sales(N)"):
            try:
                found.append(list(kb.ask(goal)))
            except KBError:
                found.append(None)
        return found

    facts, kb = {fact() for _ in range(20)}, KnowledgeBase()
    kb.add(TOTALS + "".join(f"{each}. " for each in sorted(facts)))
    kb.base.store.codes.symbols  # noqa: B018 (local strata are used only once columns are)
    for _ in range(15):
        with suppress(KBError):
            kb.derive()
        gone, new = set(chance.sample(sorted(facts), 2)), {fact(), fact()} - facts
        kb.change(add=sorted(new), remove=sorted(gone))
        facts, fresh = facts - gone | new, KnowledgeBase()
        fresh.add(TOTALS + "".join(f"{each}. " for each in sorted(facts)))
        assert answers(kb) == answers(fresh)


def test_a_watch_is_told_however_many_other_queries_come_between(monkeypatch):
    monkeypatch.setattr(program, "_MAX_QUERIES", 2)
    kb = KnowledgeBase()
    kb.add("p(a, 0). p(b, 0). q0. q1. q2. q3.")
    for name in "abc":
        kb.watch(f"p({name}, X)")
    assert all(kb.holds(f"q{i}") for i in range(4))
    assert list(map(str, kb.add("p(a, 1).").gained)) == ["p(a, 1)"]
    assert list(map(str, kb.add("p(K, 2) :- p(K, 1) ; K = c.").gained)) == ["p(a, 2)", "p(c, 2)"]
    assert list(map(str, kb.undo().lost)) == ["p(a, 2)", "p(c, 2)"]
