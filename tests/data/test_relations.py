"""Declared relations, and goals that name their columns."""

import random
import re
from pathlib import Path

import pytest

from kbshell import KBError, KnowledgeBase

COLUMNS = ["name", "age", "dept", "pay"]
ROWS = [("ann", 61, "lab", 100), ("bob", 40, "lab", 100), ("cy", 59, "yard", 70)]
RULES = """
senior(P) :- staff{name: P, age: A}, A >= 60.
outside(P) :- staff{name: P}, not staff{name: P, dept: lab}.
bill(D, T) :- staff{dept: D}, aggregate_all(sum(X), staff{dept: D, pay: X}, T).
everyone(L) :- setof(N, staff{name: N}, L).
ages(L) :- maplist([P, A]>>staff{name: P, age: A}, [ann, bob], L).
never staff{age: A}, A > 200.
"""
EXPECTED = {
    "senior(X)": ["ann"],
    "outside(X)": ["cy"],
    "bill(lab, X)": [200],
    "everyone(X)": [["ann", "bob", "cy"]],
    "ages(X)": [[61, 40]],
}


def answers(base):
    return {goal: [answer["X"] for answer in base.ask(goal)] for goal in EXPECTED}


def shuffled(seed):
    """The staff's columns in another order and with more beside them, and its rows to match."""
    names = [*COLUMNS, *(f"extra{n}" for n in range(seed % 3))]
    random.Random(seed).shuffle(names)
    return names, [[dict(zip(COLUMNS, row)).get(name, "x") for name in names] for row in ROWS]


def as_csv(names, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [names, *rows])


def as_program(names, rows):
    facts = "".join(f"staff({', '.join(map(str, row))}).\n" for row in rows)
    return f"relation staff({', '.join(names)}) key: name.\n{facts}"


@pytest.mark.filterwarnings("ignore:.*are matched by name")
@pytest.mark.parametrize("file, text", [("staff.csv", as_csv), ("staff.kb", as_program)])
@pytest.mark.parametrize("typed", [False, True])
def test_rules_with_names_survive_moved_and_added_columns(tmp_path, file, text, typed):
    (tmp_path / file).write_text(text(COLUMNS, ROWS))
    (tmp_path / "rules.kb").write_text("" if typed else RULES)
    base = KnowledgeBase(tmp_path / "rules.kb", tmp_path / file)
    base.add(RULES if typed else "")
    seen = []
    base.watch("staff{name: P, dept: lab}", lambda gained, lost: seen.append((gained, lost)))
    for seed in range(6):
        (tmp_path / file).write_text(text(*shuffled(seed)))
        base.reload()
        assert answers(base) == EXPECTED
        base.save(tmp_path / "saved.kb", replace=True)
        assert answers(KnowledgeBase(tmp_path / "saved.kb")) == EXPECTED
    assert "senior(P) :- staff{name: P, age: A}, A >= 60." in (tmp_path / "saved.kb").read_text()
    assert seen == []
    base.retract("staff{name: bob}")
    assert str(seen) == "[([], [staff{name: bob, dept: lab}])]"
    base.undo()
    base.undo()
    assert answers(base) == EXPECTED


def test_a_proof_shows_the_columns_that_its_rules_name():
    base = KnowledgeBase()
    base.add(as_program(COLUMNS, ROWS) + RULES)
    goals = [node["goal"] for node in base.why("senior(ann)").to_json()["proof"]]
    assert goals == ["senior(ann)", "staff{name: ann, age: 61}", "61 >= 60"]
    assert str(base.why("bill(lab, 200)")).count("staff{dept: lab, pay: 100}") >= 2
    assert "staff{name: cy, age: 59}" in str(base.whynot("senior(cy)"))


@pytest.mark.parametrize(
    "text, message",
    [
        ("p(X) :- part{prize: X}.", "no column `prize`; did you mean `price`"),
        ("p(X) :- part{price: X, 'Price': 1}.", "named twice"),
        ("p(X) :- other{price: X}.", "`other` has no named columns"),
        ("part{code: b}.", "gives no value for `price`, `kind`, `since`"),
        ("part(a, 2, nut, null).", "conflicts with `part(a, 1, nut, '2021-03-25')`"),
        ("part(7, 2, nut, null).", "`code` of `part` takes text, not `7`"),
        ("part(b, cheap, nut, null).", "`price` of `part` takes a number"),
        ("part(b, 2, bolt, null).", "takes one of `nut`, `pin`"),
        ("part(b, 2, nut, '2021-02-30').", "takes a date"),
        ("relation part(price, code, kind, since).", "has facts already"),
        ("relation part(code, cost, kind, since).", "no column `price`"),
        ("relation part(code, price: text, kind, since).", "takes text, not `1`"),
        ("relation q(a: int).", "`int` is no type"),
        ("relation q(a, a).", "named twice"),
        ("relation q(item) key: itm.", "did you mean `item`"),
        ("relation q(a). relation q(b).", "also declared"),
        ("relation q(a) key: []. q(1). q(2).", "`q` has one row"),
    ],
)
def test_what_does_not_fit_changes_nothing(text, message):
    base = KnowledgeBase()
    base.add("relation part(code: text, price: number, kind: [nut, pin], since: date) key: code.")
    base.add("part(a, 1, nut, '2021-03-25'). cheap(C) :- part{code: C, price: P}, P < 2.")
    before = base.show().to_json()
    with pytest.raises(KBError) as caught:
        base.add(text)
    assert message in caught.value.message
    assert caught.value.source is not None
    assert base.show().to_json() == before
    assert list(base.ask("cheap(X)")) == [{"X": "a"}]


@pytest.mark.parametrize("size", [5, 30_000])
def test_types_and_keys_hold_for_rows_and_for_columns(size):
    base = KnowledgeBase()
    base.add("relation sale(shop: text, day: integer, amount: number) key: shop, day.")
    rows = [(f"s{n % 7}", n // 7, n / 4) for n in range(size)]
    for wrong, message in [(("s1", 0, -1), "for each `shop` and `day`"), (("s1", 0.5, 1), "takes an integer")]:
        with pytest.raises(KBError, match=message):
            base.add_rows("sale", [*rows, wrong])
    assert base.add_rows("sale", rows).added == size
    with pytest.raises(KBError, match="conflicts"):
        base.add("sale(s2, 0, 99).")
    base.change(remove="sale{shop: s2, day: 0}", add="sale{day: 0, amount: 99, shop: s2}")
    assert list(base.ask("sale(s2, 0, X)")) == [{"X": 99}]


def test_set_changes_the_columns_that_it_names():
    base = KnowledgeBase()
    base.add("""
        relation stock(count: integer, item: text, shelf: [a, b]) key: item.
        stock(2, nut, a). stock(5, pin, a).
        operator take(I) pre: stock{item: I, count: N}, N > 0  set: stock{item: I, count: N - 1}.
        operator move(I) pre: stock{item: I}  set: stock{item: I, shelf: b}.
    """)
    assert len(base.plan("stock{item: nut, count: 0, shelf: b}").to_json()["plan"]) == 3
    base.do("take(pin)")
    assert [tuple(row.values()) for row in base.ask("stock(N, I, S)")] == [(2, "nut", "a"), (4, "pin", "a")]


def test_a_typed_declaration_still_governs_its_table_after_reload(tmp_path: Path):
    (tmp_path / "staff.csv").write_text(as_csv(COLUMNS, ROWS))
    base = KnowledgeBase()
    base.add("relation staff(age, name, pay, dept) key: name.")
    base.load(tmp_path / "staff.csv")
    base.reload()
    assert base.holds("staff(61, ann, 100, lab)")


def test_names_with_marks_need_no_quotes(tmp_path):
    base = KnowledgeBase()
    base.add("relation छात्र(नाम, ชื่อ). छात्र(सीता, น้ำ). पिता(X) :- छात्र{ชื่อ: น้ำ, नाम: X}.")
    base.save(tmp_path / "saved.kb")
    assert list(KnowledgeBase(tmp_path / "saved.kb").ask("पिता(X)")) == [{"X": "सीता"}]
    assert "पिता(X) :- छात्र{ชื่อ: น้ำ, नाम: X}." in (tmp_path / "saved.kb").read_text("utf-8")


def test_answers_come_in_the_order_written():
    base = KnowledgeBase()
    base.add(as_program(COLUMNS, ROWS))
    assert base.ask("staff{pay: P, name: N}, staff{dept: D, name: N}").names == ("P", "N", "D")


def test_suppositions_and_effects_must_fit():
    base = KnowledgeBase()
    base.add("relation lamp(name, state: [on, off]) key: name. lamp(a, off).")
    for fact, message in [("lamp(a, on)", "conflicts with"), ("lamp(b, dim)", "not `dim`")]:
        with pytest.raises(KBError, match=message):
            base.whatif("lamp(a, X)", add=fact)
    assert base.whatif("lamp(a, on)", add="lamp(a, on)", remove="lamp{name: a}").found
    with pytest.raises(KBError, match="not `onn`"):
        base.add("operator light(L) pre: lamp(L, off) del: lamp(L, off) add: lamp(L, onn).")
    base.add("operator light(L) pre: lamp(L, off) add: lamp(L, on).")
    for attempt in (lambda: base.plan("lamp(a, on)"), lambda: base.do("light(a)")):
        with pytest.raises(KBError, match=r"after `light\(a\)`, `lamp\(a, on\)` conflicts"):
            attempt()


CODES = """
lives('02134', ann). lives('90210', bob). town(90210, hills).
known(Z) :- town(Z, _).
"""


@pytest.mark.parametrize(
    "goal", ["lives(Z, X), town(Z, _)", "lives(Z, X), not known(Z)", "town(Z, _), aggregate_all(count, lives(Z, _), X)"]
)
def test_a_join_of_numbers_with_their_texts_is_an_error(goal):
    base = KnowledgeBase()
    base.add(CODES)
    for ask in (base.ask, base.holds, base.why, base.whynot):
        with pytest.raises(KBError, match="the text `'90210'`, and column 1 of `town/2` .* the number `90210`"):
            ask(goal)
    base.change(remove="town(_, _)", add="town('90210', hills)")
    assert base.holds(goal)
    base.add("relation visit(zip).")
    assert base.assuming(visit=[("90210",)]).holds("visit(Z), town(Z, _)")
    with pytest.raises(KBError, match="a join is empty"):
        base.assuming(visit=[(90210,)]).holds("visit(Z), town(Z, _)")


@pytest.mark.parametrize(
    "goal, expected",
    [
        ("lives(T, X), atom_number(T, Z), town(Z, _)", ["bob"]),
        ("lives(X, bob) ; town(X, _)", [90210, "90210"]),
        ("lives(Z, X), other(Z)", []),
        ("lives(Z, X), mixed(Z)", ["ann"]),
    ],
)
def test_other_joins_of_such_columns_are_answered(goal, expected):
    base = KnowledgeBase()
    base.add(CODES + "other(5). mixed('02134'). mixed(90210).")
    assert [answer["X"] for answer in base.ask(goal)] == expected


@pytest.mark.filterwarnings("ignore:.*has a new column")
@pytest.mark.parametrize("seed", range(6))
def test_facts_changed_by_hand_follow_their_columns(tmp_path, seed):
    (tmp_path / "staff.kb").write_text(as_program(COLUMNS, ROWS))
    base = KnowledgeBase(tmp_path / "staff.kb")
    base.change(remove="staff{name: bob}", add="staff(dee, 20, yard, 5)")
    (tmp_path / "staff.kb").write_text(as_program(*shuffled(seed)))
    for _ in range(2):
        base.reload()
        rows = [tuple(row.values()) for row in base.ask("staff{name: N, age: A, dept: D, pay: P}")]
        assert rows == [ROWS[0], ROWS[2], ("dee", 20, "yard", 5)]


@pytest.mark.parametrize("count", [100, 25_000])
@pytest.mark.parametrize("code", [90210, 902.15, 10**20])
@pytest.mark.parametrize("filler", [None, "SW1"])
def test_numerals_are_found_far_down_a_table(count, code, filler):
    base = KnowledgeBase()
    base.add_rows("lives", [*((i, filler) for i in range(count)), (-1, str(code))])
    base.add_rows("town", [*((f"town{i}", i) for i in range(count)), (code, -1)])
    for goal in ("lives(X, Z), town(Z, _)", "lives(X, Z), town(Y, _), Z == Y"):
        with pytest.raises(KBError, match=f"the text `'{code}'`"):
            base.ask(goal)


@pytest.mark.parametrize("count", [100, 25_000])
def test_a_numeral_that_comes_later_is_found(count):
    base, goal = KnowledgeBase(), "lives(X, Z), town(Z, _)"
    base.add_rows("lives", [(i, "SW1") for i in range(count)])
    base.add("town(90210, hills).")
    assert not base.holds(goal) and not base.assuming(lives=[(-1, "N1")]).holds(goal)
    with pytest.raises(KBError, match="a join is empty"):
        base.assuming(lives=[(-1, "90210")]).holds(goal)
    base.add("lives(-1, '10001').")
    assert not base.assuming(town=[(5, "five")]).holds(goal)
    with pytest.raises(KBError, match="a join is empty"):
        base.assuming(town=[(10001, "york")]).holds(goal)
    base.add("lives(-2, '90210').")
    with pytest.raises(KBError, match="a join is empty"):
        base.holds(goal)
    base.undo()
    assert not base.holds(goal)


@pytest.mark.parametrize("entered", ["low(X) :- span(X, _).", "never span(9, _)."])
def test_reload_does_not_move_columns_under_a_rule_that_takes_them_by_position(tmp_path, entered):
    (file := tmp_path / "span.kb").write_text("relation span(low, high). span(1, 2).")
    base = KnowledgeBase(file)
    base.add(entered)
    file.write_text("relation span(high, low). span(2, 1).")
    with pytest.raises(KBError, match="by position, and they are now high, low"):
        base.reload()
    assert base.holds("span(1, 2)")
    base.reload(force=True)
    assert base.holds("span(2, 1)")


@pytest.mark.parametrize("kind", [": [banned, active]", ""])
def test_a_repair_changes_a_column_of_a_row_that_has_to_stay(kind):
    base = KnowledgeBase()
    base.add(f"""
        relation user(name, city, status{kind}) key: name.
        user(ann, oslo, banned). user(bob, rome, active).
        allowed(P) :- user{{name: P}}, not user{{name: P, status: banned}}.
    """)
    assert str(base.whynot("allowed(ann)")).endswith("1. change status from banned to active in user{name: ann}")


def test_a_repair_changes_two_columns_of_one_row():
    base = KnowledgeBase()
    base.add("""
        relation user(name, city, status: [banned, active]) key: name.  user(ann, oslo, banned).
        allowed(P) :- not user{name: P, status: banned}, user{name: P, city: rome}.
    """)
    assert "change city from oslo to rome and status from banned to active" in str(base.whynot("allowed(ann)"))


@pytest.mark.parametrize("other, has_gap", [("not joined(P)", True), ("not joined(P), not high(P)", False)])
def test_a_gap_that_a_negation_leaves_is_found_unless_every_rule_has_it(other, has_gap):
    base = KnowledgeBase()
    base.add(f"""
        relation fee(person, amount) key: person.  relation income(person, amount: integer) key: person.
        relation joined/1.
        high(P) :- income(P, I), I > 4.
        fee(P, 0) :- income(P, _), not high(P), joined(P).
        fee(P, 9) :- income(P, _), {other}.
    """)
    assert ("leave a gap: with `income(some_person, 5)` and `joined(some_person)`" in str(base.check())) == has_gap


@pytest.mark.parametrize(
    ("low", "high", "doubt"),
    [
        ("T =< 100", "S >= 100", "this rule overlaps the one at <text>:3, as it may if `.*` gives 100$"),
        ("T < 100", "S > 100", "the rules for `rate/2` leave a gap, as they may if `.*` gives 100$"),
        ("T =< 100", "S > 100", None),
        ("T =< 100", "S >= 101", None),
    ],
)
def test_check_says_when_a_fault_needs_a_value_of_an_aggregate(low, high, doubt, recwarn):
    base = KnowledgeBase()
    base.add(f"""
        relation rate(person, band) key: person.  relation job(person, firm, pay: integer).  relation worker(person).
        rate(P, 1) :- worker(P), aggregate_all(sum(N), job(P, _, N), T), {low}.
        rate(Q, 2) :- worker(Q), aggregate_all(sum(M), job(Q, _, M), S), {high}.
    """)
    assert str(base.check()) == "no problems found"
    assert len(recwarn) == bool(doubt)
    assert all(re.search(f"could not tell whether {doubt}", str(each.message)) for each in recwarn)
