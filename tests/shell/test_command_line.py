"""The process: its streams, its exit status, and what it imports."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from kbshell.engine.show.overview import TOPICS
from kbshell.shell import run
from kbshell.shell.commands import COMMANDS
from kbshell.shell.entries import Splitter


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("small.kb").write_text("a(1). a(2).\nb(X) :- a(X), missing(X).\n")


def kbshell(*arguments, typed=b""):
    return subprocess.run(["kbshell", *arguments], input=typed, capture_output=True, timeout=60)


@pytest.mark.parametrize("word", [word for word in COMMANDS if word not in ("open", "more")])
def test_the_example_in_help_runs(word, capsys):
    file, *commands = COMMANDS[word].example
    status = run([file, *(f"-e{command}" for command in commands)])
    assert status in (0, 1), capsys.readouterr().err
    assert word == "query" or any(word in command for command in commands)


def test_help_names_every_topic_of_show():
    assert COMMANDS["show"].remark == f"The topics are {', '.join(TOPICS)}."


def test_results_and_warnings_go_apart():
    done = kbshell("small.kb", "--json", typed="\ufeffa(1)\r\n\r\na(3).\r\n".encode())
    assert [json.loads(line)["answers"] for line in done.stdout.splitlines()] == [[{}], []]
    assert done.stderr.startswith(b"warning: small.kb:2: `missing/1`") and done.returncode == 1


def test_input_that_is_not_text_is_located():
    done = kbshell("small.kb", "--json", typed=b"a(1)\na(\xff)\n")
    assert json.loads(done.stdout.splitlines()[-1])["source"] == "<stdin>:2:3" and done.returncode == 2


def test_each_piped_command_is_answered_before_the_next_is_read():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["kbshell", "small.kb", "--json"], **pipes) as process:
        print("assert a(3)", file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["added"] == 1


def test_a_closed_pipe_ends_it_quietly():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(["kbshell", "-e", "between(1, 40000, N)"], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b"" and process.wait() == 141


@pytest.mark.parametrize("closing", ["<&-", "-e 'a(1)' >&-", "-e 'a(1)' 2>&-"])
def test_a_stream_that_is_closed_from_the_start(closing):
    done = subprocess.run(f"'{sys.executable}' -m kbshell small.kb {closing}", shell=True, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_a_timeout_is_an_error():
    done = kbshell("--json", "--timeout", "0.2", "-e", "between(1, 100000, X), between(1, 100000, Y), X * Y < 0")
    assert "timed out after 0.2 s" in json.loads(done.stdout)["error"] and done.returncode == 2


def test_a_query_imports_nothing_heavy():
    script = "import sys, kbshell.shell; kbshell.shell.run(['small.kb', '-e', 'a(X)']); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "scipy", "sympy", "networkx", "prompt_toolkit", "matplotlib"} & set(modules)


def test_commands_are_found_however_they_are_laid_out():
    commands = ["a(X), not b(X)", "why p([1, 2 | T], 'a. (b')", "X is 1 + 2 limit: 3", "p(X) :- q(X) ; r", "undo"]
    chance = random.Random(1)
    for _ in range(300):
        chosen = chance.choices(commands, k=4)
        lines = []
        for command in chosen:
            for mark in (", ", "not ", " + ", ":- ", " ; ", "limit: "):
                command = command.replace(mark, mark + chance.choice(["", "\n", "% a (\n", "\n\n", "/* .\n( */"]))
            lines += (command + chance.choice(["", ".", " % end.", ".\n", "\n"])).split("\n")
        entries = list(Splitter().split(lines))
        assert [entry.text[:3] for entry in entries] == [command[:3] for command in chosen]
        assert all(lines[entry.line - 1].startswith(entry.text[:3]) for entry in entries)
