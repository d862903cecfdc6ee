"""Files of the first release mean what they meant. It wrote all that is in `format1`, the answers included."""

import json
import shutil
from pathlib import Path

import pytest
from file_helpers import contents, values, write

import kbshell
from kbshell.engine.files.journal import Journal

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

FOLDER = Path(__file__).parent / "format1"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())


@pytest.mark.parametrize("name", ANSWERS)
def test_a_base_gives_the_same_answers_before_and_after_saving_again(name):
    old = kbshell.load(shutil.copy(FOLDER / f"{name}.kb", "all.kb"))
    old.save("all.kb")
    assert Path("all.kb").read_text().startswith("% Saved by kbshell, format 2.")
    new = kbshell.load("all.kb")
    assert contents(new) == contents(old)
    for kb in (old, new):
        assert {goal: kb.ask(goal).to_json()["answers"] for goal in ANSWERS[name]} == ANSWERS[name]


def test_statements_are_read_with_the_earlier_priorities():
    with pytest.raises(kbshell.NeverError):
        kbshell.load(FOLDER / "priorities.kb").add("stock((shop:tea)-0)")


def test_a_journal_is_recovered_with_the_earlier_priorities():
    kb = kbshell.load(shutil.copy(FOLDER / "priorities.kb", "priorities.kb"))
    write("state/old.journal", (FOLDER / "priorities.journal").read_text().replace("FOLDER", Path.cwd().as_posix()))
    journal = Journal(kb.base, Path("state"))
    journal.recover(*journal.abandoned())
    assert values(kb, "left(shop, X, _)") == ["milk"]


def test_the_conditions_of_operators_keep_their_earlier_scopes():
    kb = kbshell.load(FOLDER / "conditionals.kb")
    assert sorted(kb.plan("billed(a), charged(a, 3)").to_json()["plan"]) == ["all", "bill(a)"]


def test_an_if_then_else_that_means_the_same_is_left_as_it_was():
    kbshell.load(FOLDER / "conditionals.kb").save("all.kb")
    assert "X > 0 -> S = pos ; S = neg" in Path("all.kb").read_text()


def test_a_name_that_was_empty_stays_empty_now_that_grammars_use_it():
    rule = "said(X) :- phrase([hello], X)."
    write("old.kb", f"% Saved by kbshell, format 1.\n\n{rule}\n\n% End of the saved base. Checksum: 0\n")
    with pytest.warns(kbshell.KBWarning) as warned:
        assert values(kbshell.load("old.kb"), "said(X)") == []
    assert any("`phrase/2` is now a standard name" in str(each.message) for each in warned)
