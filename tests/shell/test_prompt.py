"""The REPL, through a terminal."""

import signal
from pathlib import Path

import pytest
from terminal import CTRL_C, CTRL_D, CTRL_R, ENTER, RIGHT, TAB, UP, Terminal

RULES = """
parent(ann, bob). parent(bob, cy). parent(cy, 'Di Ng').
ancestor(X, Y) :- parent(X, Y).
ancestor(X, Z) :- parent(X, Y), ancestor(Y, Z).
natural(0).
natural(N) :- natural(M), N is M + 1.
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("family.kb").write_text(RULES)
    terminals = []

    def start(*arguments, **options):
        terminals.append(Terminal(*arguments, XDG_STATE_HOME=str(tmp_path / "state"), **options))
        return terminals[-1]

    yield start
    for terminal in terminals:
        terminal.child.close(force=True)


def test_a_first_start_suggests_what_works(start):
    terminal = start()
    terminal.see("Try:")
    terminal.enter('load "cup".', "added")
    terminal.enter("why concept22(mug1)", "6 < 16")
    terminal.type(CTRL_D)
    assert terminal.exit_status() == 0


def test_completion_highlighting_and_the_status_line(start):
    terminal = start("family.kb")
    terminal.ready()
    assert "family.kb" in terminal.status and "4 facts, 3 rules" in terminal.status
    terminal.type("retract ance")
    terminal.see("ancestor/2  2 rules")
    assert terminal.status == "retract PATTERN"
    terminal.type(TAB + "cy, ")
    terminal.until(lambda: terminal.status == "ancestor(X, Y)")
    terminal.type("'D")
    terminal.see("'Di Ng'")
    terminal.type(TAB)
    terminal.until(lambda: terminal.line == "kb> retract ancestor(cy, 'Di Ng'")
    assert {"blue", "green"} <= terminal.colours()


def test_a_tab_that_arrives_with_its_word_completes_it(start):
    terminal = start("family.kb")
    terminal.ready()
    terminal.type("why ance" + TAB + "ann")
    terminal.until(lambda: terminal.line == "kb> why ancestor(ann")


def test_rules_are_typed_over_several_lines_or_pasted(start):
    terminal = start("family.kb")
    terminal.ready()
    terminal.type("grandparent(X, Z) :-" + ENTER)
    terminal.see("waiting for the rest of the goal")
    terminal.type("parent(X, Y), parent(Y, Z)." + ENTER)
    terminal.see("added 1 clause")
    terminal.ready()
    terminal.paste("age(ann, 70).\n\n% who is old\nold(X) :-\n    age(X, N)\n    , N > 65.\n")
    terminal.type(ENTER)
    terminal.see("added 2 clauses")
    terminal.ready()
    terminal.type("never parent(X, X)" + ENTER)
    terminal.see("waiting for a full stop or a blank line")
    terminal.type(ENTER)
    terminal.until(lambda: "1 constraint" in terminal.status)
    terminal.enter("old(X), grandparent(X, Y)", "ann  cy")


def test_history_outlives_the_session(start):
    first = start("family.kb")
    first.enter("parent(bob, Child)", "─")
    first.enter("ancestor(ann, cy)", "yes")
    first.type("exit" + ENTER)
    assert first.exit_status() == 0
    second = start("family.kb")
    second.ready()
    second.type(UP + UP)
    second.see("kb> ancestor(ann, cy)")
    second.type(CTRL_C)
    second.ready()
    second.type("parent(bob, C")
    second.see("parent(bob, Child)")
    second.type(RIGHT + ENTER)
    second.see("─────\ncy")
    second.ready()
    second.type(CTRL_R + "ann, c" + ENTER + ENTER)
    second.see("yes")


def test_endless_answers_stream_and_long_work_can_be_stopped(start):
    terminal = start("family.kb", lines=24)
    terminal.enter("natural(N)", "12 answers so far")
    assert " N\n──\n 0\n" in terminal.text
    terminal.enter("", "24 answers so far")
    terminal.type("aggregate_all(count, (between(1, 100000, X), between(1, 100000, Y), X * Y < 0), N)" + ENTER)
    terminal.see("Ctrl-C stops")
    terminal.type(CTRL_C)
    terminal.see("interrupted")
    assert "Ctrl-C stops" not in terminal.text
    terminal.enter("ancestor(ann, cy)", "yes")


def test_no_colour_on_a_narrow_terminal(start):
    terminal = start("family.kb", columns=32, NO_COLOR="1")
    terminal.enter("why ancestor(ann, 'Di Ng')", "parent(cy,")
    proof = terminal.text.split("'Di Ng')\n", 1)[1].split("\n\nkb>")[0]
    assert all(line[0] in " │├└" for line in proof.split("\n")[1:]), proof
    terminal.enter("parent(X Y)", "error")
    assert terminal.colours() == {"default"}


def test_leaving_with_unsaved_changes_asks_first(start):
    terminal = start("family.kb")
    terminal.enter("assert parent(eve, ann)", "unsaved")
    terminal.type(CTRL_D)
    terminal.see("There are unsaved changes")
    terminal.type(ENTER)
    terminal.ready()
    terminal.type("quit" + ENTER)
    terminal.until(lambda: terminal.line.endswith("[s]ave first: "))
    terminal.type("s" + ENTER)
    terminal.see("Save as:")
    terminal.type("mine" + ENTER)
    assert terminal.exit_status() == 0
    assert "parent(eve, ann)." in Path("mine.kb").read_text()
    assert not list(Path("state").rglob("*.journal"))


def test_changes_are_recovered_after_a_crash(start):
    crashed = start("family.kb")
    crashed.enter("assert parent(eve, ann)", "unsaved")
    crashed.child.kill(signal.SIGKILL)
    crashed.child.wait()
    terminal = start("family.kb")
    terminal.see("Recover?")
    assert "1 unsaved change" in terminal.text
    terminal.type(ENTER)
    terminal.enter("ancestor(eve, cy)", "yes")
    assert "unsaved" in terminal.status


def test_commands_run_though_the_history_cannot_be_written(start):
    terminal = start("family.kb")
    terminal.enter("parent(ann, bob)", "yes")
    history = Path("state/kbshell/history")
    history.unlink()
    history.mkdir()
    terminal.enter("parent(bob, Child)", "─────\ncy")
