"""Misspelt names, arithmetic in a head, and the table of aggregates."""

import random
import re
import warnings

import pytest
from bases import holding
from oracle import STORED, model, random_program
from rule_helpers import base_of, rows

import kbshell
from kbshell.engine.rules import AGGREGATES
from kbshell.kb.errors import EvaluationError
from kbshell.kb.terms import number

FACTS = "boss(bo, al). pay(al, 5). tax(al, 1). size(2, 3). word(x). "


def warnings_of(text):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        kb = holding(text)
    return kb, [str(each.message) for each in caught]


@pytest.mark.parametrize(
    "rules",
    [
        "level(al, 0). level(P, N + 1) :- boss(P, B), level(B, N).",
        "down(al, 0). down(P, N - 1) :- boss(P, B), down(B, N).",
        "net(P, G - T) :- pay(P, G), tax(P, T).",
        "area(W * H) :- size(W, H).",
        "total(P, sum(A)) :- pay(P, A).",
        "words(count(W)) :- word(W).",
        "wider(W) :- size(W, H), not size(W + 1, H).",
        "fact(0, 1). fact(N, F) :- N > 0, fact(N - 1, G), F is N * G.",
    ],
)
def test_arithmetic_in_a_head_draws_a_warning_and_a_problem(rules):
    kb, said = warnings_of(FACTS + rules)
    assert len(said) == 1 and "is not worked out" in said[0]
    assert any("is not worked out" in problem.message for problem in kb.check().problems)


@pytest.mark.parametrize(
    "rules",
    [
        "pair(K - V) :- pay(K, V).",
        "spot(X / Y) :- size(X, Y).",
        "once_each(W - 1) :- word(W).",
        "d(X, X, 1). d(U + V, X, A + B) :- d(U, X, A), d(V, X, B).",
        "sum(1). sum(A + B) :- sum(A), sum(B).",
        "simpler(X + 0, X). simpler(1 * X, X).",
    ],
)
def test_data_in_a_head_draws_none(rules):
    assert warnings_of(FACTS + rules)[1] == []


@pytest.mark.parametrize("seed", range(12))
def test_a_misspelt_name_never_adds_an_answer(seed):
    """Where it does not raise an error it can only have lost answers, which the load has warned of."""
    draw = random.Random(seed)
    program = random_program(draw)
    text, true = program.text(), model(program)
    uses = [use for use in re.finditer(rf"\b({'|'.join(STORED)})\(", text) if ":-" in text[: use.end()].split("\n")[-1]]
    for use in draw.sample(uses, min(len(uses), 4)):
        base = base_of(f"{text[: use.start()]}x{text[use.start() :]}")
        for name, arity in program.derived.items():
            goal = f"{name}({', '.join(f'V{i}' for i in range(arity))})" if arity else name
            try:
                assert rows(base, goal) <= true[name]
            except EvaluationError as error:
                assert f"`x{use[1]}/" in str(error)


@pytest.mark.parametrize("seed", range(40))
def test_a_misspelt_name_that_would_grant_access_is_an_error(seed):
    """The name is reached through a random chain of rules, and then tested for absence in a random way."""
    draw = random.Random(seed)
    links = ["{}(U)", "user(U), {}(U)", "({}(U) ; U = nobody)", "call({}, U)", "user(U), ({}(U) -> true ; fail)"]
    denials = [
        "not {}(U)",
        "not (user(V), {}(V), V = U)",
        "({}(U) -> fail ; true)",
        "forall({}(V), V \\= U)",
        "aggregate_all(count, {}(U), 0)",
        "findall(U, {}(U), [])",
    ]
    rules, name = ["ok(U) :- allowed(U)."], "NAME"
    for level in range(draw.randrange(4)):
        rules.append(f"p{level}(U) :- {draw.choice(links).format(name)}.")
        name = f"p{level}"
        rules += [f"{name}(U) :- same(U, V), {name}(V)."] * draw.randrange(2)
    rules.append(f"allowed(U) :- user(U), {draw.choice(denials).format(name)}.")
    text = "user(al). user(eve). barred(eve). same(al, al). " + " ".join(draw.sample(rules, len(rules)))
    assert rows(base_of(text.replace("NAME", "barred")), "ok(U)") == {("al",)}
    with pytest.raises(EvaluationError, match="`bared/1` has no facts or rules"):
        rows(base_of(text.replace("NAME", "bared")), draw.choice(["ok(U)", "ok(eve)"]))


def test_a_never_that_rests_on_an_undefined_name_says_so():
    kb, _ = warnings_of("on_list(eve). blocked(U) :- on_lsit(U).")
    with pytest.warns(kbshell.KBWarning, match="`never` depends on `on_lsit/1`"):
        kb.add("never blocked(_).")
    with pytest.warns(kbshell.KBWarning):
        kb.add("never member_of(P), not vetted(P).")
    with pytest.raises(kbshell.EvaluationError, match="vetted/1"):
        kb.add("member_of(eve).")


@pytest.mark.parametrize("sections", ["not barred(U) add: in(U)", "true add: in(U), forall(barred(V), out(V))"])
def test_an_operator_that_tests_an_undefined_name_is_refused(sections):
    kb, _ = warnings_of(f"user(eve). operator admit(U) pre: user(U), {sections}.")
    for command in (lambda: kb.plan("in(eve)"), lambda: kb.do("admit(eve)")):
        with pytest.raises(kbshell.EvaluationError, match="barred/1"):
            command()
    kb.add("relation barred/1.")
    assert kb.plan("in(eve)").found


def test_a_new_aggregate_needs_only_its_entry(monkeypatch):
    def spread(values):
        return number(float(max(values)[0] - min(values)[0])) if values else None

    monkeypatch.setitem(AGGREGATES, "spread", type(AGGREGATES["sum"])(["E"], spread))
    kb = holding("pay(a, 2). pay(b, 9). even :- aggregate_all(spread(A), pay(_, A), S), S < 5.")
    kb.add('say pay(P, A) as: "{P} has {A}". say not even as: "pay is uneven". say even as: "pay is even".')
    assert kb.ask("aggregate_all(spread(2 * A), pay(_, A), S)")[0]["S"] == 14
    assert "the spread of these is 7" in str(kb.whynot("even"))
    for repair in kb.whynot("even").to_json()["repairs"]:
        if not repair["where"]:
            assert kb.whatif("even", add=repair["add"], remove=repair["del"]).to_json()["gained"]
    kb.add_rows("pay", [(i, i % 50) for i in range(30_000)])
    assert kb.ask("aggregate_all(spread(A), pay(_, A), S)")[0]["S"] == 49


def test_a_profile_shows_the_check_on_a_total_as_one_line():
    kb = holding("wage(a, 1). wage(a, 1). wage(b, 2). fee(b, 3). got(P, A) :- wage(P, A) ; fee(P, A).")
    shown = str(kb.profile("aggregate_all(sum(A), got(b, A), T)"))
    assert shown.count("the check for equal amounts") == 1 and "repeats" not in shown and "not" not in shown


def test_an_amount_is_followed_through_a_python_predicate():
    kb = holding("slip(a, 1, 5). slip(a, 2, 5). slip(b, 1, 6).")
    kb.add("relation doubled/2. net(P, N) :- slip(P, _, G), doubled(G, N).")
    kb.predicate(lambda gross: 2 * gross, name="doubled", outputs=1)
    assert kb.ask("aggregate_all(sum(N), net(b, N), T)")[0]["T"] == 12
    with pytest.raises(kbshell.EvaluationError, match=r"`net\(a, 10\)` stands for two"):
        kb.ask("aggregate_all(sum(N), net(a, N), T)")
