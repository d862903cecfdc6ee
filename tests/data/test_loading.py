"""Loading and reloading: nothing is half done."""

import os
import random

import pytest
from file_helpers import contents, values, write

import kbshell
from kbshell.engine.files.tables import column_names
from kbshell.kb.store import COLUMN_ROWS

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


# Loading


def test_a_load_is_relative_to_its_file_and_files_may_load_each_other(monkeypatch):
    write("lib/a.kb", 'load "b.kb". load "n.csv" name: p.')
    write("lib/b.kb", 'load "../lib/a.kb". p(2).')
    write("lib/n.csv", "n\n1\n")
    kb = kbshell.load("lib/a.kb")
    monkeypatch.chdir("lib")
    write("n.csv", "n\n3\n")
    kb.reload()
    assert values(kb) == [2, 3]


@pytest.mark.parametrize(
    "text, message",
    [
        ('load "a.kb".', "a.kb:2:1: `a.kb` loads itself"),
        ('load "nn.csv".', "a.kb:2:1: there is no file `nn.csv`; did you mean `n.csv`"),
        ("load n.", "no file `n`"),
        ("load f(x).", "file name in quotes"),
        ('load "n.csv" repeats: 3.', "`merge` or `number`"),
        ('load "n.csv" table: t.', "does not apply"),
        ('load "n.csv". never n(1).', "never"),
        ("relation p/1 columns: [a, b].", "a name for each argument"),
    ],
)
def test_a_failed_load_changes_nothing(text, message):
    write("n.csv", "n\n1\n")
    kb = kbshell.load(write("first.kb", "p(1)."))
    before = contents(kb)
    with pytest.raises(kbshell.KBError, match=message):
        kb.load(write("a.kb", f"p(2).\n{text}"))
    kb.reload()
    assert contents(kb) == before


# Reloading


def test_reload_follows_the_file_and_keeps_what_was_typed():
    kb = kbshell.load(write("a.kb", "p(1). p(2). p(3). old(x). q(X) :- p(X)."))
    seen = []
    kb.watch("q(X)", lambda gained, lost: seen.append((str(gained), str(lost))))
    kb.change(add="p(9), (r(X) :- p(X))", remove="p(2)")
    write("a.kb", "\np(1). p(2). p(4). q(X) :- p(X).")
    changed = kb.reload()
    assert (changed.added, changed.removed) == (1, 2)
    assert values(kb, "r(X)") == [1, 4, 9]
    assert seen[-1] == ("[q(4)]", "[q(3)]")
    assert str(kb.base.store.source_of(kbshell.Struct("p", (1,)))) == "a.kb:2"
    with pytest.raises(kbshell.KBError, match="nothing is known"):
        kb.ask("old(X)")
    kb.undo()
    assert values(kb, "r(X), old(_)") == [1, 3, 9]


COUNTER = "operator dec pre: n(X), X > 0 set: n(X - 1). operator drop pre: n(X) del: n(X).\n"


@pytest.mark.parametrize(
    "step, forced",
    [
        (lambda kb: kb.do("dec"), [9, 20]),
        (lambda kb: kb.do("drop"), [20]),
        (lambda kb: kb.change(add="n(9)", remove="n(10)"), [9, 20]),
        (lambda kb: kb.retract("n(_)"), [20]),
    ],
)
def test_reload_refuses_an_edit_of_what_was_changed_here(step, forced):
    kb = kbshell.load(write("a.kb", COUNTER + "n(10)."))
    step(kb)
    write("a.kb", COUNTER + "n(10). other(1).")
    assert kb.reload().added == 1
    before = contents(kb)
    write("a.kb", COUNTER + "n(20).")
    with pytest.raises(kbshell.KBError, match=r"a.kb:2:1: `n\(10\)` was removed or replaced here.*`n\(20\)`"):
        kb.reload()
    assert contents(kb) == before
    kb.reload(force=True)
    assert values(kb, "n(X)") == forced
    for _ in range(3):
        kb.undo()
    kb.reload()
    assert values(kb, "n(X)") == [20]


def test_reload_refuses_a_new_row_only_if_it_matches_what_was_retracted():
    kb = kbshell.load(write("acl.csv", "who,role\nann,admin\nbob,user\n"))
    kb.retract("acl(ann, _)")
    for rows in ("ann,user\n", "ann,admin\nann,user\n"):
        write("acl.csv", f"who,role\n{rows}bob,user\n")
        with pytest.raises(kbshell.KBError, match=r"now has `acl\(ann, user\)`"):
            kb.reload()
    with pytest.warns(kbshell.KBWarning, match="brings back rows"):
        kb.load("acl.csv")
    assert values(kb, "acl(ann, X)") == ["admin", "user"]
    kb.undo()
    write("acl.csv", "who,role\ncy,admin\nbob,user\n")
    kb.reload()
    assert values(kb, "acl(X, _)") == ["bob", "cy"]


def test_reload_takes_a_file_that_has_had_the_same_change():
    kb = kbshell.load(write("a.kb", COUNTER + "n(10)."))
    kb.do("dec")
    write("a.kb", COUNTER + "n(9).")
    kb.reload()
    assert values(kb, "n(X)") == [9]


def test_reload_refuses_an_edit_of_a_rule_that_was_retracted():
    kb = kbshell.load(write("a.kb", "p(1). q(X) :- p(X), X > 0."))
    kb.retract("q(X) :- p(X), X > 0")
    write("a.kb", "p(1). q(X) :- p(X), X >= 0.")
    with pytest.raises(kbshell.KBError, match="now has `q.*>= 0`"):
        kb.reload()


@pytest.mark.parametrize(
    "file, first, second",
    [
        ("mg.csv", "boss,report\nann,bob\n", "Report,boss\nbob,ann\n"),
        ("mg.jsonl", '{"boss": "ann", "report": "bob"}', '{"report": "bob", "boss": "ann"}'),
    ],
)
def test_columns_that_move_are_matched_by_name(file, first, second):
    kb = kbshell.load(write(file, first))
    write(file, second)
    for again in (kb.reload, kb.reload, lambda: kb.load(file)):
        with pytest.warns(kbshell.KBWarning, match="matched by name"):
            again()
        assert kb.ask("mg(B, R)") == [{"B": "ann", "R": "bob"}]
    assert column_names(kb.base, ("mg", 2)) == ["boss", "report"]
    write(file, second.replace("boss", "chief"))
    with pytest.raises(kbshell.ReadError, match="`report`"):
        kb.reload()


def test_undo_of_a_reload_mirrors_its_counts():
    kb = kbshell.load(write("a.kb", "p(1). p(2). q(X) :- p(X)."))
    kb.add("p(4)")
    kb.reload()
    write("a.kb", "p(1). p(5). p(6). q(X) :- p(X).")
    assert str(kb.reload()) == "added 2 clauses, removed 1 clause"
    assert [str(kb.undo()) for _ in range(3)] == [
        "added 1 clause, removed 2 clauses",
        "nothing changed",
        "removed 1 clause",
    ]


def test_reload_of_a_broken_file_changes_nothing():
    kb = kbshell.load(write("a.kb", "p(1)."))
    kb.add("p(2). never p(3).")
    for broken in ("p(", "p(3)."):
        write("a.kb", broken)
        with pytest.raises(kbshell.KBError):
            kb.reload()
        assert values(kb) == [1, 2]


def test_reload_does_not_lose_what_came_from_a_pipe():
    source, sink = os.pipe()
    with open(sink, "w") as stream:
        stream.write("p(1).")
    with open(source):
        kb = kbshell.load(f"/dev/fd/{source}")
        with pytest.raises(kbshell.KBError, match="is a pipe"):
            kb.reload()
    assert values(kb) == [1]


def test_reload_keeps_long_tables_from_python():
    kb = kbshell.load(write("a.kb", "p(-1)."))
    kb.add_rows("p", range(COLUMN_ROWS))
    kb.retract("p(5)")
    write("a.kb", "p(-2).")
    for added in (1, 0):
        assert kb.reload().added == added
        assert values(kb) == [-2, *(n for n in range(COLUMN_ROWS) if n != 5)]


@pytest.mark.filterwarnings("ignore:.*will read it alone", "ignore:this brings back")
@pytest.mark.parametrize("seed", range(25))
def test_reload_of_unchanged_files_changes_nothing(seed):
    draw = random.Random(seed)
    files = [write(f"{i}.kb", f":- dynamic q/1. p({i}). p({i + 1}). q(X) :- p(X), X > {i}.") for i in range(3)]
    files.append(write("p.csv", "n\n1\n4\n"))
    kbshell.KnowledgeBase().save("all.kb")
    kb = kbshell.load(files[0], "all.kb")
    steps = [
        lambda n: kb.add(f"p({n})"),
        lambda n: kb.retract(f"p({n})"),
        lambda n: kb.add(f"q(X) :- p(X), X > {n}"),
        lambda n: kb.retract(f"q(X) :- p(X), X > {n}"),
        lambda n: kb.add(f'load "{files[n % 4]}". p({n + 7}).'),
        lambda n: kb.load(files[n % 4]),
        lambda n: kb.save(),
        lambda n: kb.base.history and kb.undo(),
    ]
    for _ in range(40):
        draw.choice(steps)(draw.randrange(5))
        if draw.random() < 0.3:
            before = contents(kb)
            kb.reload()
            assert contents(kb)[:2] == before[:2]
