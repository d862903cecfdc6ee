"""Saving: nothing is lost."""

import os
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from file_helpers import contents, values, write

import kbshell
from kbshell import KnowledgeBase
from kbshell.engine.files.saving import write_file
from kbshell.engine.files.tables import column_names
from kbshell.kb.store import COLUMN_ROWS
from kbshell.kb.syntax import bulk
from kbshell.kb.terms import make_list

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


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
    with pytest.raises(kbshell.ReadError, match="format 3"):
        kbshell.load(write("all.kb", "% Saved by kbshell, format 3.\n"))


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


@pytest.mark.skipif(os.geteuid() != 0, reason="only the superuser can give a file away")
def test_save_keeps_the_owner():
    kb = kbshell.KnowledgeBase()
    kb.save("theirs.kb")
    os.chown("theirs.kb", 1234, 5678)
    kb.save("theirs.kb")
    assert (os.stat("theirs.kb").st_uid, os.stat("theirs.kb").st_gid) == (1234, 5678)


def test_termination_in_the_middle_of_a_save_leaves_the_old_file_and_no_other():
    Path("kept.kb").write_text("p(1).")
    script = (
        "import kbshell, os, signal; kb = kbshell.load('kept.kb'); kb.add('p(2)');"
        "os.fsync = lambda _: signal.raise_signal(signal.SIGTERM); kb.save('kept.kb', replace=True)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGTERM
    assert (os.listdir(), Path("kept.kb").read_text()) == (["kept.kb"], "p(1).")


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


def test_of_saves_at_the_same_moment_one_is_refused():
    kbshell.load(write("first.kb", "p(0).")).save("all.kb")
    bases = [kbshell.load("all.kb") for _ in range(6)]
    together = threading.Barrier(len(bases))

    def save(number):
        bases[number].add_rows("p", [(number + 1,)])
        together.wait()
        try:
            return bases[number].save()
        except kbshell.KBError as error:
            assert "saved from elsewhere" in error.message
            return None

    with ThreadPoolExecutor(len(bases)) as pool:
        [winner] = [number + 1 for number, saved in enumerate(pool.map(save, range(len(bases)))) if saved]
    assert values(kbshell.load("all.kb"), "p(X)") == [0, winner]
    assert sorted(os.listdir()) == ["all.kb", "first.kb"]


def test_a_long_table_in_the_place_of_a_saved_one_is_unsaved():
    kb = kbshell.KnowledgeBase()
    kb.add_rows("p", [(n,) for n in range(20_000)])
    kb.save("all.kb")
    kb.undo()
    kb.add_rows("p", [(-n,) for n in range(20_000)])
    assert kb.unsaved


@pytest.mark.parametrize("uniform", [False, True])
def test_texts_with_escapes_and_punctuation_are_read_back_in_bulk(uniform, tmp_path, monkeypatch):
    if uniform:
        monkeypatch.setattr(bulk, "_UNIFORM_BYTES", 0)
        monkeypatch.setattr(bulk, "_SHORTEST_UNIFORM", 1)
    pieces = ["'", "\\", "\n", "\x1b", "\xa0", ", ", ")", "(", "n", "x1", '"', "é", "\t", ").\nnote("]
    rows = {(a + b + c, c + a) for a in pieces for b in pieces for c in pieces}
    kb = KnowledgeBase()
    kb.add_rows("note", sorted(rows))
    kb.save(tmp_path / "notes.kb")
    assert {(each["A"], each["B"]) for each in KnowledgeBase(tmp_path / "notes.kb").ask("note(A, B)")} == rows
