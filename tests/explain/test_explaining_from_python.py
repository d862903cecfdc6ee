"""Side effects, Python predicates, warnings and wording."""

import re
from pathlib import Path

import pytest
from bases import holding

import kbshell
from kbshell.kb.formats.sources import shipped


def test_explaining_leaves_no_trace():
    kb = kbshell.load("grant")
    changes = []
    kb.watch("qualifies(P)", lambda gained, lost: changes.append(gained))
    assert kb.whynot("qualifies(P)", P="Cleo").repairs
    assert [answer["P"] for answer in kb.whatif("qualifies(P)", remove="savings(Who, _)", Who="Ben").gained] == ["Ben"]
    assert not changes and not kb.unsaved
    assert [answer["P"] for answer in kb.ask("qualifies(P)")] == ["Ana", "Eve"]


def test_a_python_predicate_is_a_leaf_and_can_break_a_never():
    kb, closed = holding("door(a)."), set()
    kb.predicate(lambda door: door in closed, name="closed")
    kb.add("shut(D) :- door(D), closed(D). never shut(a).")
    assert kb.check()
    closed.add("a")
    assert [node["by"] for node in kb.why("shut(a)").to_json()["proof"]] == ["rule", "fact", "builtin"]
    assert [problem.message for problem in kb.check().problems] == ["this `never` is violated: shut(a)"]


def test_a_misspelt_supposition_is_pointed_out():
    with pytest.warns(kbshell.KBWarning, match="did you mean `weight`"):
        holding("weight(a, 1).").whatif("weight(X, _)", add="wieght(b, 2)")


def test_check_reports_an_abstraction_whose_model_is_gone():
    kb = holding("utility(m, go, dry, 1). utility(m, go, wet, 0). abstract m name: zones.")
    assert kb.check()
    kb.retract("utility(m, _, _, _)")
    (problem,) = kb.check().problems
    assert "`zones`" in problem.message and "no decision model `m`" in problem.message


def test_wording_rounds_as_on_paper_and_keeps_every_digit():
    kb = holding(f'fee(0.125, 2.5, {10**25 + 1}). say fee(A, B, C) as: "{{A:.2f}} {{B:.0f}} {{C:.1f}}".')
    assert kb.why("fee(_, _, _)").to_json()["proof"][0]["text"] == f"0.13 3 {10**25 + 1}.0"


def test_a_template_with_a_repeated_variable_is_the_more_specific():
    kb = holding('pays(a, a). say pays(P, P) as: "{P} is self-employed". say pays(P, Q) as: "{P} pays {Q}".')
    assert kb.why("pays(a, a)").to_json()["proof"][0]["text"] == "a is self-employed"


def test_a_refusal_under_a_hundred_rules_stays_readable():
    kb = kbshell.load(Path(__file__).with_name("support.kb"))
    missed = kb.whynot("entitled(bob)", changing=[])
    lines = [re.sub(r"\S+support\.kb", "", line) for line in str(missed).splitlines()]
    assert len(lines) < 100 and max(map(len, lines)) < 120
    assert any("✗ at_least(46, 66)  [it needs 46 >= 66;" in line for line in lines)
    assert {"46 >= 66", "licence_refused(grimes)", "abroad(bob, 40)"} < set(map(str, missed.blockers))


def test_no_negation_is_shown_twice():
    kb = holding("a(1). b(1). b(2). r(X) :- b(X), (not a(X) -> X > 5 ; X > 7). s(X) :- b(X), not r(X), not not a(X).")
    results = [kb.whynot("r(1)"), kb.whynot("r(2)"), kb.whynot("s(2)"), kb.whynot("not s(1)")]
    assert not any("not not" in f"{each}{each.to_json()}" for each in results)
    assert list(map(str, results[2].blockers)) == ["a(2)"]


@pytest.mark.parametrize("name", shipped())
def test_each_shipped_base_passes_its_own_tests(name):
    tested = kbshell.load(name).test()
    assert tested.passed and not tested.failed, tested


def test_a_change_takes_clauses_with_full_stops():
    kb = kbshell.KnowledgeBase()
    kb.change(add="p(1). p(N). q(X) :- p(X), X > 1. r(X) :- q(X).", N=2.5)
    assert [answer["X"] for answer in kb.ask("r(X)")] == [2.5]
    kb.change(add="p(3), p(4). p(5)", remove="p(1). p(2.5).")
    assert [answer["X"] for answer in kb.ask("p(X)")] == [3, 4, 5]
    with pytest.raises(kbshell.ReadError):
        kb.change(add="p(6). p(")
    assert not kb.holds("p(6)")
