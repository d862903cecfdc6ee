"""Brief reasons and their digest, against the naive evaluator and on small policies."""

import os
import random
import re
from dataclasses import replace
from hashlib import sha256

import oracle
import pytest
from bases import holding

from kbshell.kb.syntax.reader import read_term
from kbshell.kb.syntax.writer import write

SEEDS = range(int(os.environ.get("KBSHELL_SEEDS", "25")))

POLICY = """relation age(who, years) key: who. relation job(who, employer, pay).
relation needs(paper). relation gave(who, paper). relation hobby(who, what). relation barred(who, why).
at_least(A, B) :- A >= B.
adult(P) :- age(P, A), at_least(A, 18).
earns(P) :- age(P, _), aggregate_all(sum(X), job(P, _, X), T), at_least(T, 30000).
eligible(P) :- adult(P), earns(P).
approved(P) :- eligible(P), forall(needs(D), gave(P, D)), not barred(P, _).
say not approved(P) as: "{P} is refused" cite: "s1".
say not eligible(P) as: "{P} is not eligible" cite: "s2".
say adult(P) as: "{P} is an adult" cite: "s3".
say not adult(P) as: "{P} is a minor".
say not earns(P) as: "{P} earns too little".
say not gave(P, D) as: "{P} gave no {D}".
say barred(P, Why) as: "{P} is barred for {Why}".
needs(passport). needs(payslip).
"""
GOOD = "age(al, 30). job(al, mill, 40000). gave(al, passport). gave(al, payslip). "


def brief(kb, goal):
    return (kb.why if kb.holds(goal) else kb.whynot)(goal, brief=True)


def test_every_failure_is_given_with_the_nearest_citation():
    case = holding(POLICY).assuming("age(al, 17). barred(al, fraud). barred(al, debt).")
    assert [reason[:2] for reason in case.whynot("approved(al)", brief=True).reasons] == [
        ("al is a minor", "s3"),
        ("al earns too little", "s2"),
        ("al gave no passport", "s1"),
        ("al gave no payslip", "s1"),
        ("al is barred for debt", "s1"),
        ("al is barred for fraud", "s1"),
    ]


def test_the_other_verdict_has_no_reasons():
    kb = holding(POLICY + GOOD)
    held, missed = kb.whynot("approved(al)", brief=True), kb.why("approved(bo)", brief=True)
    assert (held.holds, list(held.reasons), bool(held)) == (True, [], True)
    assert (missed.holds, missed.text, bool(missed)) == (False, "bo is refused", False)


def test_a_new_wording_or_rule_is_used_at_once():
    kb = holding(POLICY + GOOD.replace("30)", "3)"))
    assert brief(kb, "approved(al)").reasons[0].text == "al is a minor"
    kb.add('say not adult(P) as: "{P} is a child" cite: "s9".')
    assert brief(kb, "approved(al)").reasons[0][:2] == ("al is a child", "s9")
    kb.add("adult(al).")
    assert brief(kb, "approved(al)").holds


def test_the_digest_is_of_the_deciding_rules_and_facts_alone():
    def digest(text):
        return brief(holding(text), "approved(al)").digest

    text = POLICY + GOOD
    same = [
        text + "hobby(al, chess). age(bo, 3).",
        text.replace("(A, B) :- A >= B", "(X,Y):-X>=Y"),
        GOOD + "\n" + POLICY,
    ]
    others = [text.replace("40000", "40001"), text.replace("18", "19"), text.replace("A >= B", "B =< A")]
    assert set(map(digest, same)) == {digest(text)}
    assert len({digest(text), *map(digest, others)}) == 4


def test_the_digest_is_as_the_manual_defines_it():
    expected = sha256(b"p(_1) :- q(_1)\nq(a)").hexdigest()
    assert holding("q(a). q(b). p(X) :- q(X).").why("p(a)", brief=True).digest == expected


def test_recursion_is_explained_too():
    kb = holding("""boss(a, b). boss(b, c). boss(c, a). over(X, Y) :- boss(X, Y). over(X, Z) :- boss(X, Y), over(Y, Z).
        say boss(X, Y) as: "{X} manages {Y}".""")
    assert [reason.text for reason in brief(kb, "over(a, c)").reasons] == ["a manages b", "b manages c"]
    assert "there is no record that a manages d" in [reason.text for reason in brief(kb, "over(a, d)").reasons]


@pytest.mark.parametrize("seed", SEEDS)
def test_reasons_are_true_and_the_digest_ignores_order(seed):
    rng = random.Random(seed)
    program = oracle.random_program(rng, oracle.NUMBERS)
    model, lines = oracle.model(program), program.text().splitlines()
    words = "".join(
        f'say {goal} as: "yes {said}". say not {goal} as: "no {said}".\n'
        for name, n in (oracle.STORED | program.derived).items()
        for goal, said in [(oracle.atom(name, "ABC"[:n]), oracle.atom(name, ["{A}", "{B}", "{C}"][:n]))]
    )
    kb, shuffled = holding(program.text() + words), holding("\n".join(rng.sample(lines, len(lines))))
    true = [oracle.atom(name, list(map(write, row))) for name in program.derived for row in sorted(model[name])[:2]]
    for goal in [*true, *(oracle.random_fact(rng, program.constants, program.derived) for _ in range(4))]:
        result = brief(kb, goal)
        assert result.reasons and result.digest == brief(shuffled, goal).digest
        for reason in [each for each in result.reasons if each.text.startswith(("yes ", "no "))]:
            verdict, said = reason.text.split(" ", 1)
            claim = read_term(re.sub(r"anything|something|…", "_", said))
            assert bool(oracle.solutions(claim, {}, model)) == (verdict == "yes"), (goal, reason)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fact_that_the_verdict_needs_is_in_the_digest(seed):
    """The verdict stays if a rule gives that fact instead, but the digest must not."""
    rng = random.Random(seed)
    program = oracle.random_program(rng, oracle.NUMBERS)
    model, kb = oracle.model(program), holding(program.text())
    for fact in rng.sample(program.facts, 4):
        others = replace(program, facts=[each for each in program.facts if each != fact])
        without = oracle.model(others)
        needing = [(name, row) for name in program.derived for row in sorted(model[name] - without[name])][:2]
        twin = needing and holding(f"{others.text()}{fact} :- 0 < 1.")
        for name, row in needing:
            goal = oracle.atom(name, list(map(write, row)))
            assert kb.why(goal, brief=True).digest != twin.why(goal, brief=True).digest, (goal, fact)


def test_each_item_of_a_list_that_fails_is_a_reason():
    kb = holding('has(a). all :- forall(member(X, [a, b, c]), has(X)). say not has(X) as: "no {X}".')
    assert [reason.text for reason in brief(kb, "all").reasons] == ["no b", "no c"]


def test_the_digest_sees_behind_a_closure():
    text = "limit(%d). small(X) :- limit(L), X < L. fine(Xs) :- maplist([X]>>small(X), Xs). other(%d)."
    first, second, third = (brief(holding(text % each), "fine([1])").digest for each in [(5, 0), (6, 0), (5, 1)])
    assert first == third != second


@pytest.mark.parametrize("goal", ["r(a, z)", "cut_off"])
def test_the_digest_of_a_failed_recursion_covers_more_than_its_nearest_misses(goal):
    text = "r(X, Y) :- e(X, Y). r(X, Z) :- r(X, Y), e(Y, Z). cut_off :- not r(a, z). "
    text += " ".join(f"e(a, n{i})." for i in range(30))
    first, second, third = (brief(holding(f"{text} {more}"), goal).digest for more in ("", "e(n9, q).", "other(n9)."))
    assert first == third != second


def test_a_large_join_that_fails_gives_its_nearest_miss():
    kb = holding("relation bid/1. relation ask/1. deal :- bid(B), ask(A), B >= A.")
    kb.add_rows("bid", [(i,) for i in range(200)])
    kb.add_rows("ask", [(i,) for i in range(300, 340)])
    assert [reason.text for reason in brief(kb, "deal").reasons] == ["199 is less than 300"]


def test_a_missing_fact_that_is_a_reason_is_in_the_digest():
    rules = "relation wage/2. relation job/2. paid(P) :- wage(P, _), job(P, _). "
    one, both = (holding(rules + facts).whynot("paid(a)", brief=True) for facts in ("job(a, x). job(a, y).", ""))
    assert (len(one.reasons), len(both.reasons)) == (1, 2)
    assert one.digest != both.digest
    assert holding("q(b).").whynot("q(a)", brief=True).digest == sha256(b"not q(a)").hexdigest()


def test_no_reason_says_that_a_value_is_itself():
    kb = holding('status(al, retired). old(P) :- status(P, S), S = retired. say status(P, S) as: "{P} is {S}".')
    assert kb.why("old(al)", brief=True).reasons == [("al is retired", None, ())]
