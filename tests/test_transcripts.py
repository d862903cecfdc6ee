"""Run every transcript in the README, docs/ and tests/transcripts/, each page in a fresh folder.

    ```prolog title="rules.kb"    writes that file, whatever the language
    ```console                    runs each `$ COMMAND`; `kb> ` and `..> ` lines are typed at the prompt that it opens
    ```pycon                      is a doctest

A line `...` stands for any lines. `pytest tests/test_transcripts.py --update` rewrites the output in place.
"""

import difflib
import doctest
import io
import re
import shlex
import subprocess
import textwrap
import traceback
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from kbshell.shell.output import Output
from kbshell.shell.repl.dialogue import Dialogue
from kbshell.shell.runner import PROMPT, Runner

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("tests/transcripts/*.md"))]
FENCE = re.compile(r"^(?P<indent> *)(?P<ticks>```+)(?P<info>.*)\n(?P<body>(?s:.*?))^(?P=indent)(?P=ticks) *$", re.M)
CONSOLE_STEP = re.compile(r"^(\$ (?:.*\\\n)*.*\n|kb>(?: .*)?\n(?:\.\.>.*\n)*)", re.M)
PYTHON_STEP = re.compile(r"^(>>> .*\n(?:\.\.\. .*\n)*)", re.M)


def matches(expected, actual):
    pattern = "".join(r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line) + "\n" for line in expected)
    return re.fullmatch(pattern, "".join(line + "\n" for line in actual)) is not None


def refreshed(expected, actual):
    """The actual lines, less those that an elision stood for."""
    if matches(expected, actual):
        return expected
    lines = []
    for _, i, j, k, m in difflib.SequenceMatcher(None, expected, actual, autojunk=False).get_opcodes():
        old, new = expected[i:j], actual[k:m]
        gaps = [place for place, line in enumerate(old) if line.strip() == "..."]
        if gaps and gaps[0] + (after := len(old) - 1 - gaps[-1]) < len(new):
            new = [*new[: gaps[0]], old[gaps[0]], *new[len(new) - after :]]
        lines += new
    return lines


def lines_of(text):
    return [line.rstrip() for line in text.rstrip().split("\n")] if text.strip() else []


def printed(function, *arguments):
    with redirect_stdout(stream := io.StringIO()), redirect_stderr(stream):
        function(*arguments)
    return stream.getvalue()


class Page:
    """What the transcripts of one page share: the open prompt, and Python's variables."""

    def __init__(self):
        self.dialogue = None
        self.variables = {"__name__": "__main__"}

    def fence(self, found):
        """The fence with its output as it is now."""
        info, body = found["info"].strip(), textwrap.dedent(found["body"]) if found["indent"] else found["body"]
        if title := re.search(r'title="([^"]+)"', info):
            Path(title[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(title[1]).write_text(body, "utf-8")
        if info not in ("console", "pycon"):
            return found[0]
        before, *parts = (CONSOLE_STEP if info == "console" else PYTHON_STEP).split(body)
        assert parts, f"nothing to run in:\n{found[0]}"
        steps, outputs = parts[::2], parts[1::2]
        run = self.console if info == "console" else self.python
        for step, output, following in zip(steps, outputs, [*steps[1:], ""]):
            lines = run(step, lines_of(output), following)
            gap = "\n" if output == "\n" or output.endswith("\n\n") else ""
            before += step + (output if lines == lines_of(output) else "".join(f"{line}\n" for line in lines) + gap)
        return found[0] if before == body else found[0].replace(found["body"], textwrap.indent(before, found["indent"]))

    def console(self, step, expected, following):
        if step.startswith("kb>"):
            actual = printed(self.enter, re.sub(r"(?m)^(kb|\.\.)> ?", "", step[:-1]))
        elif step.startswith("$ kbshell") and following.startswith("kb> ") and " -e " not in step:
            actual = printed(self.start, shlex.split(step, comments=True)[2:])
        else:
            pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            actual = subprocess.run(step[2:], shell=True, encoding="utf-8", timeout=120, **pipes).stdout
        assert "Traceback (most recent call last)" not in actual, actual
        return refreshed(expected, lines_of(actual))

    def start(self, arguments):
        runner = Runner(PROMPT)
        output = Output(runner, "--json" in arguments)
        runner.start([argument for argument in arguments if argument != "--json"])
        output.warnings()
        self.dialogue = Dialogue(runner, output)

    def enter(self, text):
        if self.dialogue is None:
            self.start([])
        self.dialogue.enter(text)

    def python(self, step, expected, following):
        code = compile(re.sub(r"(?m)^(>>>|\.\.\.) ", "", step) + "\n", "<transcript>", "single")
        expected = expected[1:] if expected[:1] == ["..."] and step.count("\n") > 1 else expected
        try:
            actual = printed(exec, code, self.variables)
        except Exception as error:
            actual = "Traceback (most recent call last):\n  ...\n" + traceback.format_exception_only(error)[-1]
        actual = [line or "<BLANKLINE>" for line in lines_of(actual)]
        if doctest.OutputChecker().check_output("\n".join(expected), "\n".join(actual), doctest.ELLIPSIS):
            return expected
        return refreshed(expected, actual)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_transcripts(path, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    written = path.read_text("utf-8")
    actual = FENCE.sub(Page().fence, written)
    if actual != written and request.config.getoption("--update"):
        path.write_text(actual, "utf-8")
    elif actual != written:
        difference = difflib.unified_diff(written.split("\n"), actual.split("\n"), path.name, "actual", lineterm="")
        pytest.fail("\n".join(difference), pytrace=False)


def test_an_update_keeps_elisions():
    assert refreshed(["a", "...", "z"], list("abcz")) == ["a", "...", "z"]
    assert refreshed(["old", "...", "y", "z"], list("abcyz")) == ["a", "...", "y", "z"]
    assert refreshed(["a", "...", "old"], list("abcz")) == ["a", "...", "z"]
    assert refreshed(["a", "old"], list("abc")) == list("abc")
    assert not matches(["a", "...", "z"], list("abz!"))
