"""The Python API, and answers as files."""

import csv
import datetime
import io
import json
import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from bases import holding

import kbshell
from kbshell.engine.core import answers
from kbshell.kb.terms import row_order
from kbshell.shell.commands import COMMANDS


def rows(found):
    return [tuple(answer.values()) for answer in found]


def test_every_command_is_a_method():
    renamed = {"query": "ask", "assert": "add"}
    words = {word for word, command in COMMANDS.items() if command.run} - {"help", "quit"}
    assert {word for word in words if not hasattr(kbshell.KnowledgeBase, renamed.get(word, word))} == set()


@pytest.mark.parametrize(
    "value, back",
    [
        ("X). p(_", "X). p(_"),
        (True, "true"),
        (None, "null"),
        (2.0, 2),
        ((1, ["a"]), [1, ["a"]]),
        (np.float32(0.1), 0.1),
        (np.int8(3), 3),
        (
            kbshell.Struct("f", [2.0, kbshell.Struct("g", (True,))]),
            kbshell.Struct("f", (2, kbshell.Struct("g", ("true",)))),
        ),
        (Decimal("1.50"), 1.5),
        (datetime.date(2024, 1, 2), "2024-01-02"),
        (np.datetime64("2024-01-02T03:04:05", "ns"), "2024-01-02T03:04:05"),
    ],
)
def test_parameters_are_values(value, back):
    kb = holding("p(other, 0).")
    kb.add("p(V, 1)", V=value)
    assert rows(kb.ask("p(V, 1)")) == [(back,)]
    assert rows(kb.ask("p(V, N)", V=value)) == [(1,)]
    assert kb.retract("p(V, _)", V=value).removed == 1


@pytest.mark.parametrize(
    "call",
    [
        lambda kb: kb.ask("p(Max)", Maxx=1),
        lambda kb: kb.retract("p(Who)", who=2),
        lambda kb: kb.ask("p(X)", X=object()),
        lambda kb: kb.ask("p(X)", X=float("nan")),
        lambda kb: kb.ask("p(X)", limit=-1),
        lambda kb: kb.ask(["p(X)"]),
        lambda kb: kb.add("p(2). p(3 4)."),
        lambda kb: kb.add_rows("p", [(2,), (3, 4)]),
        lambda kb: kb.add_rows("p", [(2,), (object(),)]),
        lambda kb: kb.add_rows("p", "text"),
        lambda kb: kb.add_rows(",", [(1, 2)]),
        lambda kb: kb.load(3),
        lambda kb: kb.save("\ud800.kb"),
        lambda kb: kb.unwatch("p(X)"),
        lambda kb: kb.save(),
        lambda kb: kb.predicate(lambda x: x, name="p"),
    ],
)
def test_a_slip_raises_one_of_the_family_and_changes_nothing(call):
    kb = holding("p(1).")
    with pytest.raises(kbshell.KBError):
        call(kb)
    assert rows(kb.ask("p(X)")) == [(1,)]


def test_answers_equal_the_list_of_them():
    kb = holding("a(2). a(1).")
    assert kb.ask("a(X)") == [{"X": 1}, {"X": 2}] == kb.ask("between(1, 2, X)")
    assert kb.ask("a(3)") == [] != kb.ask("a(1)")


def test_a_prepared_goal_follows_every_kind_of_change():
    kb = holding("e(1, 2). r(X, Y) :- e(X, Y).")
    steps = [
        (kb.derive, [2]),
        (lambda: kb.add("e(2, 3). r(X, Z) :- r(X, Y), e(Y, Z)."), [2, 3]),
        (lambda: kb.add("r(1, x)"), [2, 3, "x"]),
        (lambda: kb.retract("e(1, _)"), ["x"]),
        (kb.undo, [2, 3, "x"]),
        (kb.reload, [2, 3, "x"]),
    ]
    for step, expected in steps:
        kb.ask("r(X, Y)", X=1)
        step()
        assert [answer["Y"] for answer in kb.ask("r(X, Y)", X=1)] == expected
    kb.add("s(1)")
    assert kb.holds("s(X)")
    kb.undo()
    with pytest.raises(kbshell.KBError, match="nothing is known"):
        kb.holds("s(X)")


def test_an_endless_goal_streams_as_of_when_it_was_asked():
    kb = holding("nat(0). nat(N) :- nat(M), N is M + 1.")
    found = kb.ask("nat(X)")
    kb.retract("nat(0)")
    assert found
    assert [answer["X"] for answer in islice(found, 2000)] == list(range(2000))
    assert repr(found).endswith("and more")


def test_a_long_finite_recursion_streams_to_its_end():
    kb = holding("n(0). n(N) :- n(M), M < 600, N is M + 1.")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kbshell.engine.api.prepared._PATIENCE", 50)
        assert sorted(answer["X"] for answer in kb.ask("n(X)")) == list(range(601))


def test_many_answers_are_cut_short_at_the_prompt_but_not_in_print():
    found = holding().ask("between(1, 500, N)")
    assert repr(found).endswith("50\nand 450 more") and "and 450 more" in found._repr_html_()
    assert str(found).endswith("499\n500")


def test_frames_and_arrays_in_and_a_frame_out():
    frame = pd.DataFrame(
        {
            "n": pd.array([2**60 + 1, None], "Int64"),
            "x": np.array([0.1, np.nan], "float32"),
            "day": pd.to_datetime(["2024-01-02", None]),
            "kind": pd.Categorical(["a", None]),
            "ok": [True, False],
        },
        index=pd.Index(["ann", "bob"], name="who"),
    )
    kb = holding()
    kb.add_rows("t", frame)
    found = kb.ask("t(W, N, X, D, K, O)")
    assert rows(found) == [("ann", 2**60 + 1, 0.1, "2024-01-02", "a", "true"), ("bob", *["null"] * 4, "false")]
    out = found.to_frame()
    assert out["N"][0] == 2**60 + 1 and out["X"].isna().tolist() == [False, True]
    kb.add_rows("e", np.array([[1.0, 2.5]]))
    kb.add_rows("d", [{"a": 1}, {"b": 2}])
    integers = np.array([[1, -(2**63)], [2, 3]])
    kb.add_rows("e", integers)
    integers[:] = 0
    assert rows(kb.ask("e(A, B)")) == [(1, -(2**63)), (1, 2.5), (2, 3)]
    assert kb.holds("e(1, 2.5), d(1, null), d(null, 2)")


def test_a_frame_with_identical_rows_is_not_summed_short():
    kb, frame = holding(), pd.DataFrame({"amount": [5, 5]})
    kb.add_rows("paid", frame)
    with pytest.raises(kbshell.KBError, match="repeats"):
        kb.ask("aggregate_all(sum(A), paid(A), S)")
    kb.add_rows("paid", frame, repeats="number")
    assert rows(kb.ask("aggregate_all(sum(A), paid(_, A), S)")) == [(10,)]


def test_functions_as_predicates():
    kb, stock = holding("item(nut). item(hex_bolt)."), {"nut": 3}
    kb.predicate(lambda item: stock.get(item), name="in_stock", outputs=1)

    @kb.predicate
    def known(item):
        return kb.holds("item(I)", I=item)

    @kb.predicate(outputs=2)
    def word(text):
        yield from enumerate(text.split("_"))

    kb.add("ready(I, N) :- in_stock(I, N), known(I), item(I).")
    kb.derive()
    assert rows(kb.ask("ready(I, N)")) == [("nut", 3)]
    stock["hex_bolt"] = 1
    assert rows(kb.ask("ready(I, 1), word(I, P, W)")) == [("hex_bolt", 0, "hex"), ("hex_bolt", 1, "bolt")]
    assert "in_stock(nut, 3)" in str(kb.why("ready(nut, 3)"))


def test_a_function_that_fails_or_changes_the_base():
    kb = holding("p(0).")
    kb.predicate(lambda x: 1 / x, name="inverse", outputs=1)
    kb.predicate(lambda x: kb.add("p(1)"), name="meddle")
    with pytest.raises(kbshell.EvaluationError, match=r"inverse\(0, _\)") as raised:
        kb.ask("p(X), inverse(X, Y)")
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    with pytest.raises(kbshell.EvaluationError, match="not change it"):
        kb.ask("p(X), meddle(X)")
    assert rows(kb.ask("p(X)")) == [(0,)]


def test_watch_callbacks_may_ask_and_change():
    kb, seen = holding("t(a, 1). hot(X) :- t(X, T), T > 5. :- dynamic alarm/1."), []

    def react(gained, lost):
        seen.append((str(gained), str(lost)))
        for fact in gained:
            kb.add("alarm(X)", X=fact.args[0])

    watch = kb.watch("hot(X)", react)
    kb.add("t(b, 9)")
    kb.retract("t(b, _)")
    kb.unwatch(watch)
    kb.add("t(c, 9)")
    assert seen == [("[hot(b)]", "[]"), ("[]", "[hot(b)]")]
    assert rows(kb.ask("alarm(X)")) == [("b",)]


def test_threads_never_see_half_a_change():
    kb = holding("n(0, a). n(0, b). both(N) :- n(N, a), n(N, b).")

    def work(i):
        kb.change(add="n(I, a), n(I, b)", remove="n(_, _)", I=i)
        return len(kb.ask("both(N)"))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(400))) == {1}


def test_warnings_are_python_warnings():
    with pytest.warns(kbshell.KBWarning, match="`q/1` has no facts") as caught:
        kbshell.KnowledgeBase().add("p(X) :- q(X).")
    assert caught[0].filename == __file__


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_frames_of_other_libraries(library):
    module = pytest.importorskip(library)
    columns = {"n": [2**60 + 1, None], "x": np.array([0.1, np.nan], np.float32), "on": [datetime.date(2024, 1, 2)] * 2}
    kb = holding()
    kb.add_rows("t", module.DataFrame(columns) if library == "polars" else module.table(columns))
    assert rows(kb.ask("t(N, X, On)")) == [(2**60 + 1, 0.1, "2024-01-02"), ("null", "null", "2024-01-02")]


def test_every_kind_of_missing_value_is_null():
    kb = holding()
    kb.add_rows("t", [(pd.NA, pd.NaT, Decimal("NaN"))])
    kb.add_rows("t", np.ma.array([[1, 2, 3]], mask=[[0, 1, 0]]))
    assert rows(kb.ask("t(A, B, C)")) == [(1, "null", 3), ("null", "null", "null")]


# Answers out

ODD = ["=1+1", "+x", "-x", "@x", "'=x", "\t=x", " =x", "a,b", 'say "hi"', "two\nlines", "東京", "007", "null", "a;b"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".kb"])
def test_exported_answers_load_again(suffix, tmp_path):
    kb = holding()
    kb.add_rows("t", [(text, -i / 2) for i, text in enumerate(ODD)])
    (tmp_path / f"t{suffix}").write_text(kb.ask("t(T, N)").export(suffix), encoding="utf-8")
    assert rows(kbshell.load(tmp_path / f"t{suffix}").ask("t(T, N)")) == rows(kb.ask("t(T, N)"))


def test_no_exported_text_is_a_formula():
    kb = holding("t(-a + 1, -1).")
    kb.add_rows("t", [(text, -1) for text in ODD])
    _, *table = csv.reader(io.StringIO(kb.ask("t(T, N)").export(".csv")))
    assert not any(text.lstrip().startswith(tuple("=+-@")) for text, _ in table)
    assert {number for _, number in table} == {"-1"}


def test_a_conjunction_is_exported_as_answers():
    kb = holding("w(a, 1, oz). w(b, 2, oz).")
    assert kb.ask("w(X, W, U)", U="oz").export(".kb").endswith("w(a, 1, oz).\nw(b, 2, oz).\n")
    assert kb.ask("w(X, W, _), W > 1").export(".kb").endswith("\nanswer(b, 2).\n")


@pytest.mark.parametrize("goal", ["t(A, B)", "t(A, _)", "t(1, _)", "t(none, none)", "t(A, none)"])
def test_json_text_is_the_json(goal):
    kb = holding("t(1, a). t(f(X, X), [1.5, 'q\"\\e']). t('é', _Y).")
    assert json.loads(kb.ask(goal).json_text()) == kb.ask(goal).to_json()


@pytest.mark.parametrize("seed", range(20))
def test_long_results_are_in_standard_order_too(seed, monkeypatch):
    monkeypatch.setattr(answers, "_COLUMN_SORT_ROWS", 1)
    monkeypatch.setattr("kbshell.kb.formats.export._SAMPLE", 2)
    draw = random.Random(seed)
    pools = [
        range(-50, 50),
        [f"{n:x}" for n in range(10**5)],
        "abcXYZé",
        [1, 2.5, "a", 10**30, kbshell.Struct("f", (1,))],
        [0.5, 2, -(2**70)],
    ]
    chosen = draw.choices(pools, k=3 if seed else 40)
    given = {tuple(map(draw.choice, chosen)) for _ in range(300)}
    assert kbshell.Answers([f"V{i}" for i in range(len(chosen))], given).rows == sorted(given, key=row_order)


def test_json_lines_has_the_literals_of_json(tmp_path):
    answers = holding("t(null, [true, f(false)], 'True').").ask("t(A, B, C)")
    text = '{"A": null, "B": [true, {"functor": "f", "args": [false]}], "C": "True"}\n'
    assert answers.export(".jsonl") == text
    assert '"A": "null", "B": ["true"' in answers.export(".json")
    (tmp_path / "t.jsonl").write_text(text)
    assert kbshell.load(tmp_path / "t.jsonl").ask("t(A, B, C)") == answers


def test_export_gives_every_general_format_or_raises():
    kb = holding("p(1). q(X) :- p(X).")
    starts = {".txt": "q(1)", ".json": '{"', ".HTML": "<!", "dot": "digraph"}
    assert all(kb.why("q(1)").export(suffix).startswith(start) for suffix, start in starts.items())
    assert kb.plan("p(1)").export(".html").startswith("<!")
    assert '"gained"' in kb.whatif("q(X)", add="p(2)").export(".json")
    assert kb.ask("q(X)").export("csv") == kb.ask("q(X)").export(".csv") == "X\n1\n"
    with pytest.raises(kbshell.KBError, match="cannot be written as `.csv`"):
        kb.why("q(1)").export(".csv")


def test_text_is_no_truth_value(tmp_path):
    kb = holding("p(1).")
    for call in (
        lambda: kb.plan("p(1)", optimal="false"),
        lambda: kb.regress("p(1)", steps="false"),
        lambda: kb.save(tmp_path / "a.kb", replace="false"),
        lambda: kb.reload(force="false"),
    ):
        with pytest.raises(kbshell.KBError, match="takes `True` or `False`"):
            call()


def test_the_first_load_takes_options(tmp_path):
    (tmp_path / "l.csv").write_text("a\n1\n")
    assert kbshell.load(tmp_path / "l.csv", name="x").holds("x(1)")
    with pytest.raises(kbshell.KBError, match="`nmae:` does not apply"):
        kbshell.load(tmp_path / "l.csv", nmae="x")


def test_decide_takes_each_usual_form():
    kb = holding(
        "utility(m, a, hail, 1). utility(m, a, sun, 0). likelihood(m, snow, hail, 0.75). likelihood(m, snow, sun, 0)."
    )
    for given in ({"hail": 1}, [("hail", 1)], "[hail = 1]", "hail = 1"):
        assert kb.decide("m", given=given).expected_utility == {"a": 1}
    for evidence in ({"snow": False}, ["not snow"], "not snow", "[not snow]"):
        assert kb.decide("m", evidence=evidence).expected_utility == {"a": 0.2}
    kb.add("likelihood(m, 'not snow', hail, 1). likelihood(m, 'not snow', sun, 0).")
    assert kb.decide("m", evidence=["not snow"]).expected_utility == {"a": 1}
    for wrong in (3, ["hail"], [("hail", 1, 2)]):
        with pytest.raises(kbshell.KBError, match="State = Probability"):
            kb.decide("m", given=wrong)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda kb: kb.add("due(i, 2024-01-01)."), "`2024-01-01` is a subtraction"),
        (lambda kb: kb.add("late(D) :- p(D), D @< 31/01/2024."), "`31/01/2024` is a division"),
        (lambda kb: kb.change(add="due(i, [2024-12-31])"), "`2024-12-31` is a subtraction"),
        (lambda kb: kb.ask("p(D), D @< 2025-01-01"), "`2025-01-01` is a subtraction"),
        (lambda kb: kb.add("likes(Ann, bob)"), "singleton variable `Ann`.*`'Ann'`"),
        (lambda kb: kb.change(add="(q(X) :- p(X), p(Bob))"), "singleton variable `Bob`"),
        (lambda kb: kb.ask("recognized(concept2, X)"), "no concept `concept2`; did you mean `concept22`"),
        (lambda kb: kb.ask("category(zone, C, M)"), "no abstraction `zone`; did you mean `zones`"),
        (lambda kb: kb.holds("best_action(robt, A)"), "no decision model `robt`; did you mean `robot`"),
    ],
)
def test_a_likely_slip_is_a_warning(call, message):
    kb = kbshell.load("cup", "robot")
    kb.add("p(a)")
    with pytest.warns(kbshell.KBWarning, match=message):
        call(kb)


def test_a_file_warns_once_for_each_predicate_with_dates(tmp_path):
    (tmp_path / "a.kb").write_text("ok(10-2-1). ok(X) :- X is 2000/10/5.\ndue(i, 2024-01-01).\ndue(j, 2024-01-02).")
    with pytest.warns(kbshell.KBWarning, match="a.kb:2: `2024-01-01`") as caught:
        kbshell.load(tmp_path / "a.kb")
    assert len(caught) == 1
