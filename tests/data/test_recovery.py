"""The journal, and recovery after a crash."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from file_helpers import contents, values, write

import kbshell
from kbshell.engine.files.journal import Journal

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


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


def recovered(*files):
    """A new base on these files with a copy of the journals in `state` recovered, and its warnings."""
    shutil.rmtree("copy", ignore_errors=True)
    shutil.copytree("state", "copy")
    kb = kbshell.load(*files)
    journal = Journal(kb.base, Path("copy"))
    journal.recover(*journal.abandoned())
    return kb, [problem.message for problem in kb.base.warnings]


@pytest.mark.parametrize("line", range(3))
@pytest.mark.parametrize(
    "damage",
    [lambda text: b"\0\xff" * 9, lambda text: text[:30], lambda text: b"[7]", lambda text: text.replace(b").", b"(.")],
)
def test_a_damaged_line_does_not_hide_the_others(line, damage):
    kb = kbshell.load(write("a.kb", "p(9)."))
    Journal(kb.base, Path("state"))
    for number in range(3):
        kb.add(f"p({number})")
    [path] = Path("state").iterdir()
    lines = path.read_bytes().splitlines()
    lines[line] = damage(lines[line])
    path.write_bytes(b"\n".join([*lines, b""]))
    again, [warning] = recovered("a.kb")
    assert values(again, "p(X)") == sorted({0, 1, 2, 9} - {line})
    assert "1 damaged line" in warning and Path(warning.split("`")[1]).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("seed", range(8))
def test_changes_are_recovered_on_the_file_last_saved_too(seed):
    draw = random.Random(seed)
    kb = kbshell.load(write("a.kb", "p(0). p(1). q(X) :- p(X), X > 0."))
    Journal(kb.base, Path("state"))
    steps = [
        lambda n: kb.add(f"p({n})"),
        lambda n: kb.retract(f"p({n})"),
        lambda n: kb.add(f"q(X) :- p(X), X > {n}."),
        lambda n: kb.retract(f"q(X) :- p(X), X > {n}"),
        lambda n: kb.load(write(f"more{n}.kb", f"r({n}).")),
    ]
    for _ in range(3):
        kb.save("all.kb")
        for _ in range(6):
            draw.choice(steps)(draw.randrange(3))
            if kb.unsaved:
                assert contents(recovered("all.kb")[0]) == contents(recovered("a.kb")[0]) == contents(kb)
