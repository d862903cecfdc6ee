"""A real signal at a random moment of any command leaves the base whole: as it was, or with the command done."""

import os
import random
import signal
import sys
import threading
import time
from contextlib import suppress

import pytest

from kbshell.engine.core.base import Base
from kbshell.shell.commands import COMMANDS
from kbshell.shell.entries import Splitter
from kbshell.shell.progress import Progress
from kbshell.shell.runner import Runner

pytestmark = [
    pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers"),
    pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning"),  # one may land in a finalizer
]

ROUNDS = int(os.environ.get("KBSHELL_SEEDS", 50)) // 25
QUESTIONS = {"cup": "concept22(X)", "robot": "category(zones, C, M)", "blocks": "on(X, Y)"}
QUESTIONS |= {"grant": "award(P, A)", "clinic": "category(diseases, C, M)", "courier": "at(P)"}
EXAMPLES = [each.example for each in COMMANDS.values() if each.example and each.example[0] in QUESTIONS]
EXAMPLES += [
    ("grant", "award(P, A) assuming: had_grant('Ana', 2022)"),
    ("grant", "whynot qualifies('Ben') brief: true"),
    ("clinic", "abstract clinic name: plans by: decision groups: 3"),
    ("courier", "plan at(mill) without: drive(_, footbridge)"),
    ("courier", "plan delivered(piano) changing: [weight/2]"),
    ("cup", "serves(concept22, X)"),
]


def run(runner, text):
    (entry,) = Splitter(len(runner.lines) + 1, whole=True).split(runner.record([text]))
    return runner.run(runner.read(entry))


def contents(runner, name):
    store = runner.kb.base.store
    facts = {key: set(relation.scan()) for key, relation in store.relations.items() if len(relation)}
    declared = {each.identity for each in (*store.all_rules(), *store.statements())}
    return facts, declared, run(runner, QUESTIONS[name]).rows


def started(name, earlier):
    runner = Runner("<test>")
    runner.start([name])
    for command in ("derive", *earlier):
        run(runner, command)
    return runner


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example[-1].split()[0])
def test_any_command(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, (name, *commands) = random.Random(0), example
    place = rng.randrange(len(commands))
    runner = started(name, commands[:place])
    before, start = contents(runner, name), time.perf_counter()
    run(runner, commands[place])
    seconds, after = time.perf_counter() - start, contents(runner, name)
    for attempt in range(ROUNDS):
        (folder := tmp_path / str(attempt)).mkdir()
        monkeypatch.chdir(folder)
        runner = started(name, commands[:place])
        usual = signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, min(seconds, 0.05) * rng.random() + 1e-5)
            run(runner, commands[place])
            signal.setitimer(signal.ITIMER_REAL, 0)
        except KeyboardInterrupt:
            pass
        finally:
            signal.signal(signal.SIGALRM, usual)
        assert contents(runner, name) in (before, after)
        assert run(runner, "assert interrupted").added == run(runner, "undo").removed == 1


@pytest.mark.parametrize("moment", range(20))
def test_an_interrupt_in_the_progress_line_blocks_no_later_command(moment):
    progress, moments = Progress(Base()), iter(range(1000))

    def interrupt(frame, event, argument):
        if event in ("call", "return") and next(moments) == moment:
            raise KeyboardInterrupt

    def command():
        with progress:
            pass

    with suppress(KeyboardInterrupt):
        sys.setprofile(interrupt)
        command()
        sys.setprofile(None)
    later = threading.Thread(target=command, daemon=True)
    later.start()
    later.join(10)
    assert not later.is_alive()
