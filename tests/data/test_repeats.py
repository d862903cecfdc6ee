"""A fact that is entered twice: how it is noted, kept and forgotten."""

import shutil
from pathlib import Path

import pytest
from bases import holding
from file_helpers import write

import kbshell
from kbshell.engine.files.journal import Journal
from kbshell.kb import store

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def total(kb, item="bolt"):
    """The sum for an item, or None if it is refused."""
    try:
        return kb.ask(f"aggregate_all(sum(N), moved({item}, N), T)")[0]["T"]
    except kbshell.EvaluationError as error:
        assert "relation moved/2 repeats: merge" in str(error)
        return None


WAYS = {
    "text": lambda kb: kb.add("moved(bolt, 1)."),
    "change": lambda kb: kb.change(add="moved(bolt, 1)"),
    "rows": lambda kb: kb.add_rows("moved", [("bolt", 1), ("pin", 1), ("pin", 2)]),
    "file": lambda kb: kb.load(write("more.kb", "moved(pin, 1). moved(pin, 2). moved(bolt, 1).")),
    "table": lambda kb: kb.load(write("moved.csv", "item,n\nbolt,1\npin,1\npin,2\n")),
}


@pytest.mark.parametrize("in_columns", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_a_repeat_is_refused_until_it_is_undone_retracted_or_declared(way, in_columns, monkeypatch):
    if in_columns:
        monkeypatch.setattr(store, "COLUMN_ROWS", 2)
    kb = kbshell.load(write("first.kb", "moved(bolt, 1). moved(bolt, 2). moved(nut, 1)."))
    assert total(kb) == 3
    WAYS[way](kb)
    assert (total(kb), total(kb, "nut")) == (None, 1)
    kb.undo()
    assert total(kb) == 3
    WAYS[way](kb)
    kb.save("all.kb")
    saved = kbshell.load("all.kb")
    assert (total(saved), total(saved, "nut")) == (None, 1)
    saved.add("relation moved/2 repeats: merge.")
    assert total(saved) == 3
    kb.retract("moved(bolt, 1)")
    kb.add("moved(bolt, 1).")
    kb.save("all.kb")
    assert total(kb) == total(kbshell.load("all.kb")) == 3


def test_both_places_are_shown():
    kb = kbshell.load(write("a.kb", "moved(bolt, 1).\nmoved(bolt, -1).\nmoved(bolt, 1).\n"))
    with pytest.raises(kbshell.EvaluationError, match="at a.kb:1 and at a.kb:3"):
        kb.ask("aggregate_all(sum(N), moved(_, N), T)")
    assert kb.ask("aggregate_all(count, moved(_, _), N)")[0]["N"] == 2


def test_reading_a_file_again_repeats_nothing():
    kb = kbshell.load(write("a.kb", "moved(bolt, 1)."))
    kb.add("moved(bolt, 2).")
    kb.load(write("a.kb", "% edited\nmoved(bolt, 1)."))
    kb.save("all.kb")
    kb.load("all.kb")
    kb.reload()
    assert total(kb) == 3


def test_a_repeat_outlives_a_reload_and_a_crash():
    kb = kbshell.load(write("a.kb", "moved(bolt, 1)."))
    Journal(kb.base, Path("state"))
    kb.add("moved(bolt, 1).")
    kb.reload()
    assert total(kb) is None
    shutil.copytree("state", "left")
    again = kbshell.load("a.kb")
    journal = Journal(again.base, Path("left"))
    journal.recover(*journal.abandoned())
    assert total(again) is None


def test_identical_rows_of_a_table_are_refused_in_a_count_that_reads_them():
    kb = kbshell.load(write("order.csv", "who,item\nann,tea\nann,tea\nbo,tea\n"))
    kb.add("price(tea, 3). bought(P, I) :- order(P, I).")
    assert kb.ask("aggregate_all(sum(C), (bought(bo, I), price(I, C)), T)")[0]["T"] == 3
    for goal in ("count, order(_, _)", "sum(C), (bought(ann, I), price(I, C))"):
        with pytest.raises(kbshell.EvaluationError, match="repeats: number"):
            kb.ask(f"aggregate_all({goal}, T)")


@pytest.mark.parametrize("guard", ["never", "watch"])
def test_a_change_that_would_make_a_guarded_total_short_is_refused(guard):
    kb = holding("moved(bolt, 1). over :- aggregate_all(sum(N), moved(_, N), T), T > 1.")
    kb.add("never over.") if guard == "never" else kb.watch("over", print)
    with pytest.raises(kbshell.EvaluationError, match="entered twice"):
        kb.add("moved(bolt, 1).")
    assert total(kb) == 1
