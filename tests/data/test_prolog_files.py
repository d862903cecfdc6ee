"""Directives, operators and the refusals of a whole load."""

import pytest

from kbshell import KBError, KnowledgeBase

OPERATORS = """:- op(800, fx, if), op(700, xfx, [then, likes]), op(300, xfy, and), op(200, xf, squared).
:- op(600, xfy, <-).  :- op(100, fy, ¬).  :- op(800, xfx, <=).
"""
CLAUSES = [
    "ann likes tea.",
    "a = b <= c =< d.",
    "if a and ¬b then x <- 3 squared.",
    'word(W) --> "a\\"", [W], {setof(P, P likes W, _)}, (word(_) ; []).',
    "all(N, L) :- maplist([X, Y] >> (Y is X + N), L, _).",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_base_is_saved_as_it_was_written_and_loads_again(folder):
    (folder / "syntax.pl").write_text(OPERATORS, "utf-8")
    (folder / "main.pl").write_text(":- [syntax].\n:- ensure_loaded(syntax).\n" + "\n".join(CLAUSES), "utf-8")
    KnowledgeBase("main.pl").save("saved.kb")
    assert set(CLAUSES) <= set((folder / "saved.kb").read_text("utf-8").splitlines())
    again = KnowledgeBase("saved.kb")
    assert list(again.ask("ann likes X")) == [{"X": "tea"}]
    assert again.holds("phrase(word(tea), [97, 34, tea])")
    assert again.reload().added == 0


def test_an_operator_belongs_to_one_base():
    own, other = KnowledgeBase(), KnowledgeBase()
    own.add(":- op(700, xfx, likes). ann likes tea.")
    other.add("likes(ann, tea).")
    assert str(own.why("likes(ann, X)")).startswith("ann likes tea")
    assert str(other.why("likes(ann, X)")).startswith("likes(ann, tea)")
    with pytest.raises(KBError, match="found `likes`"):
        other.ask("ann likes X")


def test_an_operator_can_be_replaced_and_undone():
    kb = KnowledgeBase()
    for kind in ("xfy", "yfx", "xfy"):
        kb.add(f":- op(200, {kind}, to).")
    assert kb.holds("a to b to c = to(a, to(b, c))")
    kb.undo()
    assert not kb.holds("a to b to c = to(a, to(b, c))")
    kb.add(":- op(0, xfx, to).")
    with pytest.raises(KBError, match="found `to`"):
        kb.holds("a to b to c = to(a, to(b, c))")


def test_the_private_predicates_of_modules_are_never_merged(folder):
    (folder / "a.pl").write_text(":- module(a, [a/1, op(700, xfx, is_a)]).\na(X) :- own(X).\nown(1).\n")
    (folder / "b.pl").write_text(":- use_module(a).\nx is_a y.\nown(2).\n")
    assert list(KnowledgeBase("a.pl").ask("a(X)")) == [{"X": 1}]
    with pytest.raises(KBError, match="`own/1` is private to this module, but b.pl:3 defines it too"):
        KnowledgeBase("b.pl")


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (":- op(900, fy, never).\nnever x.\n", [1]),
        ("b(1).\na(X) :- b(X), !.\nc(X) :- nonvar(X).\n", [2, 3]),
        ("a :- !, nl.\n:- initialization(a).\nf(a b).\n3 :- a.\nf('x).\nnl.\nc --> [a], !.\n", [1, 2, 3, 4, 5, 7]),
    ],
)
def test_one_load_reports_every_refusal(folder, text, lines):
    (folder / "old.pl").write_text(text)
    with pytest.raises(KBError) as refused:
        KnowledgeBase("old.pl")
    assert [error.source.line for error in (refused.value, *refused.value.others)] == lines


def test_what_looks_like_a_lambda_in_format_1_stays_data(folder):
    (folder / "old.kb").write_text(
        "% Saved by kbshell, format 1.\nrule([X] >> f(X)).\n% End of the saved base. Checksum: \n"
    )
    KnowledgeBase("old.kb").save("new.kb")
    for file in ("old.kb", "new.kb"):
        assert KnowledgeBase(file).holds("rule([1] >> f(1))")
