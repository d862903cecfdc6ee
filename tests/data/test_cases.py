"""`assuming`: what a case takes, what it refuses, and that cases never meet."""

import asyncio
import gc
import random
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pandas
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import kbshell
from kbshell import KBError, NeverError
from kbshell.kb.store import COLUMN_ROWS
from kbshell.kb.terms import make_list
from kbshell.kb.values import from_python

POLICY = """
relation applicant(name: text, age: integer) key: name.
relation job(name, employer, pay: number).
relation request(document).
income(P, T) :- applicant(P, _), aggregate_all(sum(A), job(P, _, A), T).
jobs(N) :- aggregate_all(count, job(_, _, _), N).
adult(P) :- applicant(P, Age), Age >= 18.
approved(P) :- adult(P), income(P, T), T >= 30000.
never applicant(_, Age), Age < 0.
applicant(ann, 40). job(ann, mill, 31000).
"""


@pytest.fixture(params=["asked", "derived"])
def kb(request):
    base = kbshell.KnowledgeBase()
    base.add(POLICY)
    if request.param == "derived":
        base.derive()
    return base


def approved(base):
    return [answer["P"] for answer in base.ask("approved(P)")]


@pytest.mark.parametrize(
    ("facts", "named"),
    [
        ("applicant(bob, 30). job(bob, bar, 50000).", {}),
        ("applicant(bob, 30), job(bob, bar, 50000)", {}),
        (["applicant(bob, 30)", kbshell.Struct("job", ("bob", "bar", 50000))], {}),
        ("applicant(Name, 30)", {"Name": "bob", "job": [("bob", "bar", 50000.0)]}),
        (None, {"applicant": {"age": 30, "name": "bob"}, "job": [{"pay": 50000, "name": "bob", "employer": "bar"}]}),
        (None, {"applicant": pandas.DataFrame({"age": [30], "name": ["bob"]}), "job": (["bob", "bar", 50000],)}),
        ("approved(bob)", {"job": []}),
        ("approved(P) :- job(P, bar, _). job(bob, bar, 1).", {}),
    ],
)
def test_the_ways_to_assume(kb, facts, named):
    case = kb.assuming(facts, **named)
    assert (approved(case), approved(kb), approved(case)) == (["ann", "bob"], ["ann"], ["ann", "bob"])
    assert case.why("approved(bob)")


def test_an_assumed_fact_replaces_the_one_with_its_key(kb):
    young = kb.assuming(applicant=[("ann", 17)])
    assert young.ask("applicant(P, A)") == [{"P": "ann", "A": 17}]
    assert (approved(young), approved(young.assuming("applicant(ann, 18)")), approved(young)) == ([], ["ann"], [])
    assert kb.assuming(applicant=[("ann", 40)]).ask("aggregate_all(sum(A), applicant(_, A), S)") == [{"S": 40}]


def test_a_document_is_one_fact(kb):
    case = kb.assuming(request={"user": "ann", "roles": ["a", "b"]})
    assert case.ask("request(D), member(roles = R, D)")[0]["R"] == ["a", "b"]


@pytest.mark.parametrize(
    ("facts", "named", "message"),
    [
        (None, {"applicant": [("bob", "old")]}, "`age` of `applicant` takes an integer"),
        (None, {"applicant": [("bob", 30), ("bob", 31)]}, "conflicts with"),
        (None, {"applicant": [("bob", -1)]}, "break a `never`"),
        (None, {"aplicant": [("bob", 30)]}, "did you mean `applicant/2`"),
        ("applicant(bob)", {}, "`applicant/2`"),
        ("applicant(Bob, 30)", {}, "has a variable"),
        ('load "cup".', {}, "a case takes facts and rules"),
        (None, {"applicant": [()]}, "hold no values"),
        (None, {"applicant": "bob"}, "is not rows"),
        (None, {"job": [("bob", object(), 1)]}, "cannot be a term"),
    ],
)
def test_a_bad_case_harms_no_other(kb, facts, named, message):
    good = kb.assuming(applicant=[("bob", 30)], job=[("bob", "bar", 50000)])
    with pytest.raises(KBError, match=message):
        kb.assuming(facts, **named)
    assert (approved(good), approved(kb)) == (["ann", "bob"], ["ann"])


def test_a_never_names_its_instance(kb):
    with pytest.raises(NeverError) as refusal:
        kb.assuming(applicant=[("bob", -1)])
    assert refusal.value.violates == "applicant(bob, -1), -1 < 0"


@pytest.mark.parametrize(
    ("never", "harmless", "breaking"),
    [
        ("boss(P, _), not funded(P)", {"budget": [(5, 9)]}, {"team": [(5, -1)], "budget": [(5, 0)]}),
        ("above(P, P)", {"boss": [(6, 5)]}, {"boss": [(1005, 5)]}),
        ("aggregate_all(sum(B), budget(_, B), T), T > 1010", {"budget": [(5, 11)]}, {"budget": [(5, 12)]}),
    ],
)
def test_a_never_over_a_large_base(never, harmless, breaking):
    kb = kbshell.KnowledgeBase()
    kb.add("""relation boss(person, boss) key: person. relation team(number, office) key: number.
        relation budget(office, amount) key: office. relation member_of(person, team).
        funded(P) :- member_of(P, T), team(T, O), budget(O, 1).  funded(P) :- member_of(P, T), budget(T, 9).
        above(P, B) :- boss(P, B).  above(P, B) :- boss(P, M), above(M, B).""")
    for name, second in [("boss", lambda n: 1000 + n), ("member_of", int), ("team", int), ("budget", lambda n: 1)]:
        kb.add_rows(name, [(n, second(n)) for n in range(1000)])
    kb.add(f"never {never}.")
    for _ in range(2):
        kb.assuming(**{name: [] for name in breaking} | harmless)
        with pytest.raises(NeverError):
            kb.assuming(**breaking)


def test_a_text_is_not_joined_with_the_number_that_it_spells():
    kb = kbshell.KnowledgeBase()
    kb.add("relation home(zip). zone(90210, west). covered :- home(Z), zone(Z, _).")
    assert [kb.assuming(home=[code]).holds("covered") for code in (90210, "none", 1)] == [True, False, False]
    with pytest.raises(KBError, match="a join is empty only because"):
        kb.assuming(home=["90210"]).holds("covered")


def test_a_row_given_twice_is_not_summed_once(kb):
    for jobs in ([("ann", "bar", 5)] * 2, [("ann", "mill", 31000)]):
        with pytest.raises(KBError, match="entered twice"):
            kb.assuming(job=jobs).ask("income(ann, T)")
    with pytest.raises(KBError, match="entered twice"):
        kb.assuming(job=pandas.DataFrame([("ann", "bar", 5)] * 2, columns=["name", "employer", "pay"])).ask("jobs(N)")


def test_no_rows_still_define_the_relation():
    kb = kbshell.KnowledgeBase()
    with pytest.warns(kbshell.KBWarning):
        kb.add("clean :- not offence(_).")
    assert kb.assuming(offence=[]).holds("clean") and not kb.assuming(offence=["fraud"]).holds("clean")
    with pytest.raises(KBError, match="offence/1"):
        kb.holds("clean")


def test_a_case_is_read_only(kb):
    case = kb.assuming("applicant(bob, 30)")
    for change in (lambda: case.add("applicant(cy, 9)."), lambda: case.retract("job(_, _, _)"), case.undo):
        with pytest.raises(KBError, match="read-only"):
            change()


def test_a_case_sees_the_base_as_it_was(kb, tmp_path):
    (jobs := tmp_path / "job.csv").write_text("name,employer,pay\nbob,inn,30000\n")
    kb.load(jobs)
    case = kb.assuming(applicant=[("bob", 30)])
    older = case.assuming(applicant=[("ann", 17)])
    with pytest.raises(NeverError):
        kb.add("applicant(cy, -1).")
    jobs.write_text("name,employer,pay\nbob,inn,1\n")
    for change in (
        lambda: None,
        lambda: kb.retract("job(ann, _, _)"),
        lambda: kb.add("approved(zed) :- adult(_)."),
        lambda: kb.add_rows("job", [("bob", number, -1) for number in range(COLUMN_ROWS)]),
        kb.reload,
    ):
        change()
        assert (approved(case), approved(older)) == (["ann", "bob"], ["bob"])
    assert approved(kb) == approved(kb.assuming(applicant=[("bob", 30)])) == ["zed"]
    kb.undo()
    assert kb.ask("jobs(N)") == [{"N": COLUMN_ROWS + 1}]
    with pytest.raises(KBError, match="has changed since"):
        approved(case)


def test_python_predicates_see_the_case(kb):
    kb.predicate(lambda name: kb.holds("adult(P)", P=name), name="grown")
    kb.predicate(lambda name: kb.assuming(applicant=[(name, 50)]).holds("approved(P)", P=name), name="one_day")
    for age, pay in ((17, 40000), (30, 10), (17, 10)):
        case = kb.assuming(applicant=[("bob", age)], job=[("bob", "bar", pay)])
        assert [case.holds(f"{name}(bob)") for name in ("grown", "one_day", "adult")] == [age > 17, pay > 10, age > 17]


def test_many_cases_leave_nothing_behind(kb):
    def objects_after(numbers):
        for n in numbers:
            case = kb.assuming(applicant=[(f"p{n}", 30)], job=[(f"p{n}", f"e{n}", n)])
            assert not case.holds("approved(P)", P=f"p{n}") and (n % 20 or case.why(f"adult(p{n})"))
        gc.collect()
        return sys.getallocatedblocks()

    first = objects_after(range(500))
    assert objects_after(range(500, 2500)) - first < 500


def test_a_long_case_gives_its_memory_back_at_once(kb):
    def memory_after_a_case():
        case = kb.assuming(job=pandas.DataFrame({"name": 0, "employer": range(COLUMN_ROWS), "pay": 1}))
        assert case.ask("jobs(N)") == [{"N": COLUMN_ROWS + 1}]
        del case
        return tracemalloc.get_traced_memory()[0]

    memory_after_a_case()
    gc.disable()
    tracemalloc.start()
    try:
        assert max(memory_after_a_case() for _ in range(3)) < 3 * 8 * COLUMN_ROWS  # the columns of one
    finally:
        tracemalloc.stop()
        gc.enable()


def test_plans_concepts_and_decisions():
    blocks, cup, robot = map(kbshell.load, ("blocks", "cup", "robot"))
    assert blocks.assuming("block(z), on_table(z), clear(z)").plan("on(z, b)") and not blocks.plan("on(z, b)")
    concept = cup.assuming("weight(mug3, 7, oz)").formulate("displayed(robbie, X)", name="ornament", example="vase1")
    assert "vase1" in str(concept)
    with pytest.raises(KBError, match="nothing is known"):
        cup.holds("ornament(X)")
    table = [("bet", action, "s", value) for action, value in (("stay", 1), ("go", 2))]
    assert robot.assuming(utility=table, probability=[("bet", "s", 1)]).decide("bet").to_json()["action"] == "go"


def decide(kb, pay):
    return kb.assuming(applicant=[("x", 30)], job=[("x", "bar", pay)])


def test_cases_on_threads(kb):
    pays = range(0, 60000, 200)
    with ThreadPoolExecutor(4) as pool:
        verdicts = list(pool.map(lambda pay: decide(kb, pay).holds("approved(x)"), pays))
    assert verdicts == [pay >= 30000 for pay in pays]


def test_cases_under_asyncio(kb):
    async def handle(pay):
        case = decide(kb, pay)
        await asyncio.sleep(0)
        first = case.holds("approved(x)")
        await asyncio.sleep(0)
        return first, case.ask("income(x, T)")[0]["T"]

    async def serve():
        return await asyncio.gather(*map(handle, (10, 30000, 20, 50000)))

    assert asyncio.run(serve()) == [(False, 10), (True, 30000), (False, 20), (True, 50000)]


def holding(parts):
    return st.lists(parts, max_size=4) | st.dictionaries(st.text(max_size=1) | st.just(1), parts, max_size=4)


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.recursive(st.integers() | st.text(max_size=2) | st.booleans() | st.just(0.5), holding, max_leaves=30))
def test_a_document_is_the_term_that_it_would_be_if_written_out(document):
    def built(node):
        if isinstance(node, dict):
            return make_list([kbshell.Struct("=", (key, built(value))) for key, value in node.items()])
        return make_list([built(item) for item in node]) if isinstance(node, list) else from_python(node)

    quick, plain = from_python([document]), built([document])
    assert (quick, hash(quick), quick.depth, quick.size) == (plain, hash(plain), plain.depth, plain.size)


GATE = "relation input/1. deny :- input(D), field(D, [user], mallory). named(K) :- input(D), field(D, [K], _)."


def gate():
    kb = kbshell.KnowledgeBase()
    kb.add(GATE)
    return kb


@pytest.mark.parametrize("document", [{"user": "mallory"}, {"user": "mallory", "verb": "get"}])
def test_a_list_of_documents_is_never_taken_for_rows(document):
    with pytest.raises(KBError, match="could be documents or rows"):
        gate().assuming(input=[document])
    assert gate().assuming(input=[(document,), ({"user": "al"},)]).holds("deny")


@pytest.mark.parametrize("goal", ["deny", "named(K)", "input(D), field(D, Path, mallory)"])
def test_an_object_in_braces_is_not_taken_for_an_empty_document(goal):
    with pytest.raises(KBError, match="is not a document.*write an object as a list"):
        gate().assuming('input({"user": "mallory"})').holds(goal)


def test_the_name_of_a_file_is_not_taken_for_a_fact():
    with pytest.raises(KBError, match="not the name of a file"):
        gate().assuming('"request.json"')


def test_a_run_of_no_tests_does_not_pass():
    assert not gate().test()


@pytest.mark.parametrize("seed", range(2))
def test_cases_share_the_large_totals_of_a_base_that_changes(seed):
    rng, kb = random.Random(seed), kbshell.KnowledgeBase()
    kb.add("relation pay(who, amount) key: who. relation left(who).")
    kb.add("spent(T) :- aggregate_all(sum(A), (pay(P, A), not left(P)), T).")
    pay, gone = {who: rng.randrange(100) for who in range(60)}, set()
    kb.add_rows("pay", pay.items())
    for _ in range(40):
        kb.derive()
        who, amount, other, more = (rng.randrange(70) for _ in range(4))
        if rng.random() < 0.3:
            kb.change(add=f"pay({who}, {amount})", remove=f"pay({who}, _)")
            pay[who] = amount
        elif rng.random() < 0.1:
            kb.add(f"left({who}).")
            gone.add(who)
        case = kb.assuming(pay=[(other, more)])
        inner = case.assuming(pay=[(amount, who)])
        for base, own in (case, {other: more}), (inner, {other: more, amount: who}), (kb, {}):
            expected = sum(value for person, value in (pay | own).items() if person not in gone)
            assert base.why("spent(T)").proof.goal.args == (expected,)
