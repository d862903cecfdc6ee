"""What is offered at the cursor, from plain strings."""

import random

import pytest

from kbshell.engine.core.base import Base
from kbshell.engine.files import loading
from kbshell.shell.repl.completion import hint, suggestions
from kbshell.shell.repl.cursor import cursor_after
from kbshell.shell.repl.highlighting import classified

PROGRAM = """
weight(mug, 6).  weight(stein, 20).  weight('Big Urn', 90).  colour(plate, red).
light(X) :- weight(X, W), W < 16.
can(lift(X)) :- light(X).
operator paint(X, C) pre: colour(X, _), tin(C) add: colour(X, C).
tin(blue).
utility(picnic, go, sun, 1).  utility(picnic, go, rain, 0).
"""


@pytest.fixture(scope="module")
def base():
    loading.tell(base := Base(), PROGRAM)
    return base


def offered(base, text):
    return [suggestion.text for suggestion in suggestions(base, cursor_after(text))]


def test_the_columns_of_a_goal_in_braces():
    loading.tell(base := Base(), "relation part(code, 'Unit Price', kind). part(a1, 5, nut). part(b2, 7, pin).")
    assert offered(base, "part{") == ["code: ", "unit_price: ", "kind: "]
    assert offered(base, "why not part{kind: nut, ") == ["code: ", "unit_price: "]
    assert offered(base, "part{code: C, u") == ["unit_price: "]
    assert offered(base, "part{code: C, kind: ") == ["nut", "pin"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("wh", ["why ", "whynot ", "whatif "]),
        ("why lig", ["light("]),
        ("light(mug). retr", ["retract "]),
        ("weight(", ["'Big Urn'", "mug", "stein"]),
        ("weight(b", ["'Big Urn'"]),
        ("weight('Big U", ["'Big Urn'"]),
        ("weight(mug, ", ["6"]),
        ("assert weight(cup, ", ["20", "6", "90"]),
        ("tin(X), not light(st", ["stein"]),
        ("findall(X, (tin(X), wei", ["weight("]),
        ("aggregate_all(m", ["mean(", "median(", "min(", "max("]),
        ("can(", ["lift("]),
        ("can(lift(m", ["mug"]),
        ("weight(Thing, Ounces), O", ["Ounces"]),
        ("light(X) ", ["limit: ", "assuming: ", "to: "]),
        ("light(X) limit: 2 ", ["assuming: ", "to: "]),
        ("change a", ["add: "]),
        ("do p", ["paint("]),
        ("do [paint(plate, ", ["blue"]),
        ("whynot light(stein) changing: [we", ["weight/2"]),
        ("decide p", ["picnic"]),
        ("decide picnic given: [", ["rain", "sun"]),
        ("abstract picnic over: a", ["actions"]),
        ("show dep", ["dependencies"]),
        ("help unw", ["unwatch"]),
        ("light(X) % wei", []),
    ],
)
def test_suggestions(base, text, expected):
    assert sorted(offered(base, text)) == sorted(expected)


def test_file_names(base, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my data").mkdir()
    for name in ("my data/people.csv", "my rules.kb", "my photo.jpg"):
        (tmp_path / name).touch()
    assert offered(base, "load my") == ['"my data/', '"my rules.kb"']
    assert offered(base, 'load "my data/p') == ['"my data/people.csv"']
    assert offered(base, 'load "cu') == ['"cup"']
    assert offered(base, 'load "nowhere/') == []


def test_a_tables_header_names_its_arguments(tmp_path):
    (tmp_path / "person.csv").write_text("name,age\nann,70\n")
    loading.start(base := Base(), [str(tmp_path / "person.csv")])
    assert hint(base, cursor_after("why person(ann, ")) == "person(name, age)"


def test_any_text_can_be_typed(base):
    pieces = [
        *"()[],.'\"%: \n|\\東",
        "/*",
        "*/",
        ":-",
        "X",
        "1",
        "weight(",
        "can(",
        "not",
        "load",
        "plan",
        "to:",
        "set",
    ]
    chance = random.Random(1)
    for _ in range(1500):
        text = "".join(chance.choices(pieces, k=chance.randrange(9)))
        cursor = cursor_after(text)
        assert text.endswith(cursor.prefix)
        assert all(suggestion.text for suggestion in suggestions(base, cursor))
        assert isinstance(hint(base, cursor), str)
        assert "".join(piece for _, piece in classified(text)) == text
