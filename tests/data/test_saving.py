"""Loading, reloading, saving and recovering: nothing is lost, and nothing is half done."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kbshell
from kbshell.engine.files.journal import Journal
from kbshell.engine.files.saving import write_file
from kbshell.engine.files.tables import column_names
from kbshell.kb.store import COLUMN_ROWS
from kbshell.kb.terms import make_list


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(file, text):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(text, encoding="utf-8")
    return file


def values(kb, goal="p(X)"):
    return [answer["X"] for answer in kb.ask(goal)]


def contents(kb):
    store = kb.base.store
    facts = {(key, row) for key, relation in store.relations.items() for row in relation.scan()}
    statements = {each.identity for each in store.statements() if each.word != "relation" or each.sections}
    return facts, {rule.identity for rule in store.all_rules()}, statements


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


# Saving


def random_term(draw, depth=0):
    texts = [
        "",
        "a",
        "A",
        "it's",
        "a\nb",
        "東京",
        "007",
        "[]",
        "not",
        "-",
        "a b",
        "\\",
        "\x1b",
        "%",
        "é",
        "load",
        "null",
    ]
    kind = draw.randrange(5 if depth < 2 else 3)
    if kind < 3:
        return [draw.choice(texts), draw.choice([0, -1, 10**30]), draw.choice([0.1, -2.5e-9])][kind]
    parts = [random_term(draw, depth + 1) for _ in range(draw.randint(1, 2))]
    return make_list(parts) if kind == 3 else kbshell.Struct(draw.choice(["f", "-", ",", ":-", "X"]), tuple(parts))


@pytest.mark.parametrize("count", [50, COLUMN_ROWS])
def test_a_saved_base_loads_the_same(count):
    draw = random.Random(count)
    kb = kbshell.load(write("t.csv", "Full name,n\nann,5\nann,5\n"))
    kb.add("gone(1). rainy. any(X, X, _). never gone(2). r(X) :- t(X, _), not (gone(X) ; rainy).")
    kb.retract("gone(1)")
    kb.add_rows("long", [(n, f"u{n}") for n in range(count)])
    for name in ("v", "Odd name", "mod", "load", "operator"):
        kb.add_rows(name, [(random_term(draw), random_term(draw)) for _ in range(100)])
    kb.save("all.kb")
    again = kbshell.load("all.kb")
    assert contents(again) == contents(kb)
    assert not again.holds("gone(_)")
    assert column_names(again.base, ("t", 2)) == ["Full name", "n"]


def test_a_concept_outlives_the_state_that_it_was_planned_in():
    kb = kbshell.load("cup", "robot")
    kb.formulate("ingested(robbie, hot_tea, X)", name="mine")
    kb.do(kb.plan("ingested(robbie, hot_tea, mug1)"))
    kb.abstract("robot", name="halves", groups=2)
    goals = ("concept22(X)", "mine(X)", "category(zones, C, M)", "category(halves, C, M)", "ingested(A, B, C)")
    expected = [list(kb.ask(goal)) for goal in goals]
    assert all(expected)
    kb.reload()
    kb.save("all")
    for same in (kb, kbshell.load("all.kb")):
        assert [list(same.ask(goal)) for goal in goals] == expected


def test_save_replaces_only_its_own_unchanged_file():
    kb = kbshell.load(write("mine.kb", "p(1). % a note"))
    with pytest.raises(kbshell.KBError, match="was not written by `save`"):
        kb.save("mine.kb")
    kb.save("all.kb")
    other = kbshell.load("all.kb")
    other.add("p(2)")
    other.save()
    with pytest.raises(kbshell.KBError, match="saved from elsewhere"):
        kb.save()
    write("all.kb", Path("all.kb").read_text() + "p(3).\n")
    with pytest.raises(kbshell.KBError, match="edited since"):
        other.save()
    assert values(kbshell.load("all.kb")) == [1, 2, 3]
    kb.save(replace=True)
    assert values(kbshell.load("all.kb")) == [1]


def test_a_later_format_is_refused():
    with pytest.raises(kbshell.ReadError, match="format 2"):
        kbshell.load(write("all.kb", "% Saved by kbshell, format 2.\n"))


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file(failure, monkeypatch):
    kb = kbshell.KnowledgeBase()
    kb.add("p(1)")
    kb.save("all.kb")
    kb.add("p(2)")

    def fail(_):
        raise failure

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((kbshell.KBError, KeyboardInterrupt)):
        kb.save()
    assert kb.unsaved
    assert os.listdir() == ["all.kb"]
    assert values(kbshell.load("all.kb")) == [1]


def test_save_keeps_permissions_and_links():
    kb = kbshell.KnowledgeBase()
    kb.save("real.kb")
    os.chmod("real.kb", 0o600)
    os.symlink("real.kb", "link.kb")
    kb.add("p(1)")
    kb.save("link.kb")
    assert values(kbshell.load("real.kb")) == [1]
    assert os.stat("real.kb").st_mode & 0o777 == 0o600


def test_a_result_is_not_written_over_a_source():
    kb = kbshell.load(write("p.csv", "n\n1\n"))
    for file in ("./p.csv", write("rules.kb", "q(1).")):
        with pytest.raises(kbshell.KBError, match="choose another name"):
            write_file(kb.base, file, "")
    for _ in range(2):
        write_file(kb.base, "out.kb", kb.ask("p(X)").export(".kb"))
    assert values(kbshell.load("out.kb")) == [1]
    kb.add("q(X) :- p(X)")
    for _ in range(2):
        write_file(kb.base, "out.kb", kb.generalize("q(1)").export(".kb"))
    assert Path("out.kb").read_text() == "% Rule written by kbshell from: q(1)\nq(X) :- p(X).\n"


def test_unsaved_is_the_net_effect_since_the_last_save():
    kb = kbshell.load(write("a.kb", "p(1)."))
    steps = [
        (lambda: kb.load(write("b.kb", "p(2).")), False),
        (lambda: kb.retract("p(1)"), True),
        (kb.reload, True),
        (lambda: kb.save("all.kb"), False),
        (kb.reload, False),
        (lambda: kb.add("never p(7)"), True),
        (kb.undo, False),
    ]
    for step, unsaved in steps:
        step()
        assert kb.unsaved == unsaved


# Recovery

CRASH = """
import os, pathlib, kbshell
from kbshell.engine.files.journal import Journal
kb = kbshell.load("a.kb")
Journal(kb.base, pathlib.Path("state"))
kb.load("n.csv", name="p", header=False)
kb.add("p('it''s'). q(X) :- p(X). never p(7).")
kb.retract("p(1)")
kb.add("p(8)")
kb.undo()
kb.retract("p(2)")
kb.undo()
with open(next(pathlib.Path("state").iterdir()), "a") as torn:
    torn.write('{"changes": ')
os._exit(1)
"""


def test_changes_are_recovered_after_a_crash():
    write("a.kb", "p(1). p(2).")
    write("n.csv", "3\n")
    subprocess.run([sys.executable, "-c", CRASH])
    assert Journal(kbshell.load(write("b.kb", "")).base, Path("state")).abandoned() == []
    kb = kbshell.load("a.kb")
    journal = Journal(kb.base, Path("state"))
    [found] = journal.abandoned()
    journal.recover(found)
    assert values(kb, "q(X)") == [2, 3, "it's"]
    with pytest.raises(kbshell.NeverError):
        kb.add("p(7)")
    assert kb.unsaved and len(os.listdir("state")) == 1
    assert Journal(kbshell.load("a.kb").base, Path("state")).abandoned() == []  # it is still in use
    kb.save("all.kb")
    assert os.listdir("state") == []


def test_recovery_says_if_a_replaced_fact_has_been_edited():
    kb = kbshell.load(write("a.kb", "p(1)."))
    Journal(kb.base, Path("state"))
    kb.change(add="p(2)", remove="p(1)")
    shutil.copytree("state", "copy")
    again = kbshell.load(write("a.kb", "p(5)."))
    journal = Journal(again.base, Path("copy"))
    journal.recover(*journal.abandoned())
    assert "`p(1)` had been removed" in again.base.warnings[0].message


@pytest.mark.parametrize("seed", range(5))
def test_a_journal_always_holds_the_base(seed):
    draw = random.Random(seed)
    files = [write(f"{i}.kb", f":- dynamic q/1. p({i}). p({i + 1}). q(X) :- p(X), X > {i}.") for i in range(3)]
    kb = kbshell.load(files[0])
    Journal(kb.base, Path("state"))
    steps = [
        lambda n: kb.add(f"p({n})"),
        lambda n: kb.retract(f"p({n})"),
        lambda n: kb.add(f"q(X) :- p(X), X > {n}. never p(-{n + 1})."),
        lambda n: kb.retract(f"q(X) :- p(X), X > {n}"),
        lambda n: kb.load(files[n]) if draw.random() < 0.3 else None,
        lambda n: kb.base.history and kb.undo(),
    ]
    for _ in range(40):
        draw.choice(steps)(draw.randrange(3))
        if kb.unsaved:
            shutil.copytree("state", "copy", dirs_exist_ok=True)
            again = kbshell.load(files[0])
            journal = Journal(again.base, Path("copy"))
            journal.recover(*journal.abandoned())
            journal.discard()
            assert contents(again) == contents(kb)
