"""Repairs keep to the types, keys and fixed relations that are declared."""

import pytest

from kbshell import KBError, KnowledgeBase

STAFF = """
relation person(id: text, age: integer, grade: [a, b, c], floor: [1, 2, 5], note) key: id.
relation limit(amount) fixed: true.
relation home(who, town) key: who.
person(ann, 30, a, 1, private). limit(40.5). home(ann, leeds).
"""


def base_with(rule):
    base = KnowledgeBase()
    base.add(f"{STAFF} ok :- {rule}.")
    return base


@pytest.mark.parametrize(
    "rule, add, where",
    [
        ("person{id: ann, age: A}, limit(L), A > L", "person(ann, A, a, 1, private)", ["integer(A)", "A > 40.5"]),
        ("person{id: ann, grade: G}, G \\= a", "person(ann, 30, b, 1, private)", []),
        ("person{id: ann, floor: F}, F > 3", "person(ann, 30, a, 5, private)", []),
        ("home(ann, york)", "home(ann, york)", []),
    ],
)
def test_a_repair_replaces_one_value_with_one_that_fits(rule, add, where):
    result = base_with(rule).whynot("ok")
    (repair,) = result.to_json()["repairs"]
    assert (repair["add"], repair["where"], len(repair["del"])) == ([add], where, 1)
    assert "private" not in str(result)


@pytest.mark.parametrize(
    "rule",
    [
        "person{id: ann, grade: z}",
        "person{id: ann, age: A}, A > 40, A < 41",
        "home(ann, york), home(ann, leeds)",
        "limit(L), L > 50",
    ],
)
def test_no_repair_breaks_a_declaration(rule):
    assert base_with(rule).whynot("ok").to_json()["repairs"] == []


def test_a_fixed_relation_cannot_be_named_for_changing():
    with pytest.raises(KBError, match="`limit/1` is declared `fixed`"):
        base_with("limit(L), L > 50").whynot("ok", changing=["limit/1"])
