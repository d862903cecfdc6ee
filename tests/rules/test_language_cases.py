"""The meaning of the language, case by case. Each `.kb` file under cases/ is answered backward, forward and on columns.

A case is a program, followed by comments that hold its queries, each with what it must give:

    % ?- pays(P, F).        % ?- pays(ann, 3).        % ?- pays(P, null).
    % P = ann, F = 5        % no                      % EvaluationError
    % P = bob, F = 4                                  % a phrase that the message holds, one to a line

An error may also come from loading the program. The line `% not derived` marks one whose facts are endless.
"""

import re
from pathlib import Path

import pytest
from rule_helpers import base_of, force_columns

from kbshell.engine.core.answers import ask
from kbshell.kb import errors
from kbshell.kb.syntax.reader import read_term
from kbshell.kb.syntax.writer import write

FOLDER = Path(__file__).parent / "cases"
CASES = {path.relative_to(FOLDER).as_posix(): path.read_text("utf-8") for path in sorted(FOLDER.rglob("*.kb"))}
QUERY = re.compile(r"^% \?- (.*)\.\n((?:% (?!\?- ).*\n)+)", re.M)
GROWTH = 20_000  # steps, so that a recursion which never ends is soon refused


def lines_of(answers):
    lines = [", ".join(f"{name} = {write(value)}" for name, value in zip(answers.names, row)) for row in answers.rows]
    return [line or "yes" for line in lines] or ["no"]


def queries_of(case, refused):
    """The goals of a case that must be refused, or else those that must be answered, each with its expected lines."""
    found = QUERY.findall(CASES[case])
    assert len(found) == CASES[case].count("% ?-") > 0, case
    queries = [(goal, [line[2:] for line in lines.splitlines()]) for goal, lines in found]
    return [(goal, lines) for goal, lines in queries if lines[0].endswith("Error") == refused]


@pytest.mark.parametrize("how", ["backward", "forward", "columns"])
@pytest.mark.parametrize("case", [case for case in CASES if queries_of(case, refused=False)])
def test_answers(case, how, monkeypatch):
    if how == "columns":
        force_columns(monkeypatch)
    for goal, expected in queries_of(case, refused=False):
        base = base_of(CASES[case], derive=how == "forward" and "% not derived\n" not in CASES[case])
        assert lines_of(ask(base, read_term(goal))) == expected, goal


@pytest.mark.parametrize("case", [case for case in CASES if queries_of(case, refused=True)])
def test_refusals(case):
    for goal, (kind, *phrases) in queries_of(case, refused=True):
        with pytest.raises(getattr(errors, kind)) as raised:
            base = base_of(CASES[case])
            base.controls.growth_limit = GROWTH
            ask(base, read_term(goal))
        assert all(phrase in str(raised.value) for phrase in phrases), raised.value
