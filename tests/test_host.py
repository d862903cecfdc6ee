"""kbshell as a guest in another program: its settings, its threads, its warnings and its memory."""

import gc
import signal
import subprocess
import sys
import threading
import warnings
import weakref
from contextlib import suppress
from itertools import count

import pytest

import kbshell
from kbshell.kb.store import COLUMN_ROWS

SETTINGS = """
import csv, decimal, gc, pathlib, signal, sys, threading, warnings
import numpy, kbshell

def settings():
    context = decimal.getcontext()
    return (sys.getrecursionlimit(), gc.get_threshold(), gc.isenabled(), threading.stack_size(), repr(context),
            csv.field_size_limit(), sys.get_int_max_str_digits(), list(warnings.filters), numpy.geterr(),
            signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGALRM))

warnings.simplefilter("ignore", kbshell.KBWarning)
if sys.argv[1] == "strict":
    decimal.setcontext(decimal.Context(prec=2, rounding=decimal.ROUND_UP, traps=list(decimal.getcontext().traps)))
    csv.field_size_limit(5)
    sys.set_int_max_str_digits(640)
    numpy.seterr(all="raise")
before, kb = settings(), kbshell.KnowledgeBase()
kb.predicate(lambda: settings() == before, name="undisturbed")
pathlib.Path("long.csv").write_text('name,text\\na,"' + "x, " * 100_000 + '"\\n')
kb.load("long.csv")
kb.add_rows("price", [(f"p{i}", i / 8) for i in range(30_000)])
kb.add("gross(P, G) :- price(P, N), G is round(N * 1.175 / 3, 2).")
for goal in ("long(a, _T), atom_length(_T, X)", "aggregate_all(sum(G), gross(_, G), X)", "X is 10 ** 900 + 1",
             "X is abs(-1234.5678) + sqrt(2) + floor(123.45) + max(1.234, 1) - 1 / 3", "undisturbed"):
    print(kb.ask(goal).json_text())
print(kb.why("gross(p999, G)"), kb.whynot("gross(p999, G), G < 12.345"))
kb.save("all.kb", replace=True)
assert settings() == before
"""


def test_the_settings_of_the_process_neither_change_nor_matter(tmp_path):
    usual, strict = (
        subprocess.run([sys.executable, "-c", SETTINGS, mode], cwd=tmp_path, capture_output=True, text=True)
        for mode in ("usual", "strict")
    )
    assert (usual.stderr, strict.stderr) == ("", "")
    assert usual.stdout == strict.stdout and "300000" in usual.stdout


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("action", ["ask", "change", "deep"])
def test_an_interrupt_never_leaves_the_lock_held(action):
    kb, kept, numbers = kbshell.KnowledgeBase(), [], count()
    kb.add("a(1). b(X) :- a(X). down(0, 0). down(N, S) :- N > 0, M is N - 1, down(M, T), S is T + 1.")
    step = {
        "ask": lambda n: kb.holds("a(1)"),
        "change": lambda n: kb.change(remove="a(_)", add="a(N)", N=n),
        "deep": lambda n: kb.holds("down(N, _)", N=3000 + n),
    }[action]
    step(0)

    def interrupt(*_):
        kept.append(KeyboardInterrupt())  # as Python's prompt keeps the last one, with all its frames
        raise kept[-1]

    def run_until_interrupted(trial):
        """Apart from its caller's `with`, which Python 3.13 skips for an interrupt at the end of a `while` in it."""
        signal.setitimer(signal.ITIMER_REAL, 0.0002 + trial * 1e-5)
        while len(kept) == trial:
            step(next(numbers))

    usual = signal.signal(signal.SIGALRM, interrupt)
    try:
        for trial in range(150):
            with suppress(KeyboardInterrupt):
                run_until_interrupted(trial)
    finally:
        signal.signal(signal.SIGALRM, usual)
    found = []
    other = threading.Thread(target=lambda: found.extend([kb.ask("b(X)"), kb.holds("down(3000, 3000)")]), daemon=True)
    other.start()
    other.join(30)
    assert len(found[0]) == 1 and found[1]


@pytest.mark.parametrize(
    "change",
    [
        lambda kb, folder: kb.add("q(X) :- misspelt(X)."),
        lambda kb, folder: kb.add("p(2). likes(Ann, tea)."),
        lambda kb, folder: kb.change(add="likes(Ann, tea)", remove="p(1)"),
        lambda kb, folder: kb.load(folder / "slip.kb"),
        lambda kb, folder: kb.save(folder / "all.kb"),
    ],
)
def test_a_warning_that_raises_prevents_the_change(change, tmp_path):
    (tmp_path / "slip.kb").write_text("p(3). q(X) :- misspelt(X).")
    kb, heard = kbshell.KnowledgeBase(), []
    kb.add("p(1).")
    kb.predicate(lambda: True, name="python")
    kb.watch("p(X)", lambda gained, lost: heard.append(gained))
    before = repr(kb)
    with warnings.catch_warnings(action="error"), pytest.raises(kbshell.KBWarning):
        change(kb, tmp_path)
    assert (repr(kb), list(kb.ask("p(X)")), heard) == (before, [{"X": 1}], [])
    assert [path.name for path in tmp_path.iterdir()] == ["slip.kb"]
    assert kb.undo().removed == 1 and not kb.unsaved
    kb.add("p(1).")
    with pytest.warns(kbshell.KBWarning) as issued:
        change(kb, tmp_path)
    assert {each.filename for each in issued} == {__file__}


def batch(number, size=COLUMN_ROWS):
    return [(f"r{number}-{i}", f"u{i % 100}") for i in range(size)]


@pytest.mark.parametrize("remove", [lambda kb: kb.undo(), lambda kb: kb.retract("request(_, _)")])
def test_memory_comes_back_when_facts_go(remove, monkeypatch):
    monkeypatch.setattr("kbshell.engine.files.session._MIN_UNDO_FACTS", COLUMN_ROWS)
    kb, objects = kbshell.KnowledgeBase(), []
    kb.add(":- dynamic request/2, user/1. ok(R) :- request(R, U), user(U).")
    kb.add_rows("user", [(f"u{i}",) for i in range(50)])
    for number in range(12):
        kb.add_rows("request", batch(number))
        assert {answer["R"] for answer in kb.ask("ok(R)")} == {r for r, u in batch(number) if int(u[1:]) < 50}
        remove(kb)
        gc.collect()
        objects.append(sys.getallocatedblocks())
    assert max(objects[8:]) - max(objects[:6]) < 2 * COLUMN_ROWS


def test_facts_and_history_outlive_the_collection_of_symbols():
    kb = kbshell.KnowledgeBase()
    kb.add_rows("junk", batch(0, 60_000))
    kb.undo()
    kb.add_rows("kept", batch(1))
    kb.add("mine(R) :- kept(R, u7).")
    kb.derive()
    kb.retract("kept('r1-7', _)")
    for number in range(2, 5):
        assert kb.holds("mine('r1-107'), kept('r1-8', u8)") and not kb.holds("mine('r1-7')")
        kb.add_rows("kept", batch(number, 60_000))
        kb.undo()
        gc.collect()
    assert len(kb.base.store.codes.symbols) < 150_000
    kb.undo()
    assert {tuple(answer.values()) for answer in kb.ask("kept(R, U)")} == set(batch(1))


def test_the_largest_removal_can_always_be_undone(monkeypatch):
    monkeypatch.setattr("kbshell.engine.files.session._MIN_UNDO_FACTS", 1000)
    kb = kbshell.KnowledgeBase()
    kb.add_rows("p", batch(0, 5000))
    kb.retract("p(_, _)")
    kb.add_rows("q", batch(1, 500))
    kb.retract("q(_, _)")
    assert [kb.undo().added for _ in range(3)] == [500, 0, 5000]


def test_a_dropped_base_is_freed_after_a_deep_query():
    kb = kbshell.KnowledgeBase()
    kb.add("down(0, 0). down(N, S) :- N > 0, M is N - 1, down(M, T), S is T + 1.")
    assert kb.holds("down(3000, 3000)")
    store = weakref.ref(kb.base.store)
    del kb
    gc.collect()
    assert store() is None
