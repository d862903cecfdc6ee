"""`compare` and `whatif ... by:`, against the naive evaluator and against sums done by hand."""

import csv
import os
import random
from dataclasses import replace
from decimal import Decimal
from threading import Thread

import oracle
import pytest
from bases import holding

import kbshell
from kbshell.kb.values import to_python
from kbshell.shell import run

SEEDS = range(int(os.environ.get("KBSHELL_SEEDS", "25")))


def edited(program, rng):
    """The program with one fact more, or with one fact or one rule less."""
    strata = [list(stratum) for stratum in program.strata]
    kind, stratum = rng.randrange(3), rng.choice(strata)
    if kind == 0 and len(stratum) > 1:
        stratum.pop(rng.randrange(len(stratum)))
        return replace(program, strata=strata)
    if kind == 1:
        return replace(program, facts=rng.sample(program.facts, len(program.facts) - 1))
    return replace(program, facts=list({*program.facts, oracle.random_fact(rng, program.constants)}))


def written(folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.kb").write_text(text)
    return [str(folder / f"{name}.kb") for name in texts]


@pytest.mark.parametrize("seed", SEEDS)
def test_each_change_is_found_and_blamed_on_an_edit(seed, tmp_path):
    rng = random.Random(seed)
    old = new = oracle.random_program(rng)
    for _ in range(rng.choice([1, 2, 6])):
        new = edited(new, rng)
    files = written(tmp_path, old=old.text(), new=new.text())
    lines = [each.text().splitlines() for each in (old, new)]
    edits = {
        f"{file}:{number}"
        for file, own, other in zip(files, lines, lines[::-1])
        for number, line in enumerate(own, 1)
        if line not in other
    }
    before, after, kb = oracle.model(old), oracle.model(new), kbshell.load(files[0])
    for name, arity in old.derived.items():
        names = ["A", "B", "C"][:arity]
        result = kb.compare(oracle.atom(name, names), files[1], by=names[: rng.randint(0, arity)])
        for side, rows in (("old", before[name] - after[name]), ("new", after[name] - before[name])):
            found = [each.by | getattr(each, side) for each in result.changed if getattr(each, side) is not None]
            assert {tuple(map(each.get, names)) for each in found} == {tuple(map(to_python, row)) for row in rows}
            assert len(found) == len(rows)
        assert all(each.because and edits.issuperset(each.because) for each in result.changed)
        assert sum(each["changes"] for each in result.to_json()["effects"]) == len(result.changed)


TAX = """load "pay.csv".
net(P, N) :- pay(P, G), tax(G, T), N is G - T.
tax(G, T) :- G =< 500, T is G * %s.
tax(G, T) :- G > 500, T is G * %s.
"""


def test_many_changes_have_exact_totals_and_a_short_report(tmp_path):
    pay = {f"p{i}": Decimal(i * 7 % 100_003) / 100 for i in range(25_000)}
    (tmp_path / "pay.csv").write_text("who,gross\n" + "".join(f"{who},{gross}\n" for who, gross in pay.items()))
    old, new = written(tmp_path, old=TAX % ("0.1", "0.2"), new=TAX % ("0.10", "0.25"))
    result = kbshell.load(old).compare("net(P, N)", new, by="P")
    low, high = (sum(gross for gross in pay.values() if (gross > 500) == is_high) for is_high in (False, True))
    sums = [low * Decimal("0.9") + high * Decimal(rate) for rate in ("0.8", "0.75")]
    assert result.totals == {"N": {"old": float(sums[0]), "new": float(sums[1])}}
    assert [each.by["P"] for each in result.changed] == sorted(who for who, gross in pay.items() if gross > 500)
    assert {tuple(each.because) for each in result.changed} == {(f"{old}:4", f"{new}:4")}
    lines = str(result).splitlines()
    assert len(lines) < 25 and lines[-11].split()[0] == max(pay, key=pay.get)


def test_a_rule_that_gives_the_same_value_is_not_blamed(tmp_path):
    rules = "p(ann, 10). p(bob, 90).\ncap(P, C) :- p(P, X), C is min(X, %d).\nn(P, N) :- cap(P, C), N is C + %d.\n"
    old, new = written(tmp_path, old=rules % (50, 1), new=rules % (60, 2))
    ann, bob = kbshell.load(old).compare("n(P, N)", new, by="P").changed
    assert set(ann.because) == {f"{old}:3", f"{new}:3"}
    assert set(bob.because) == {f"{old}:2", f"{new}:2", f"{old}:3", f"{new}:3"}


def test_a_mean_of_many_changed_facts_names_only_a_few():
    rules = "relation pay/2. share(P, S) :- pay(P, X), aggregate_all(mean(Y), pay(_, Y), M), S is X / M."
    old, new = holding(rules), holding(rules)
    old.add_rows("pay", [(i, 100 + i) for i in range(300)])
    new.add_rows("pay", [(i, 200 + i) for i in range(300)])
    result = old.compare("share(P, S)", new, by="P")
    assert len(result) == 300 and "300 facts of pay/2" in str(result)
    assert {"pay(7, 107)", "pay(7, 207)"} < set(result.changed[7].because) and len(result.changed[7].because) == 10


def test_answers_are_paired_only_where_the_key_has_one_on_each_side():
    kb = holding("has(ann, cat). has(ann, dog). has(bob, eel).")
    result = kb.whatif("has(P, X)", add="has(ann, fox), has(bob, gnu)", remove="has(ann, cat), has(bob, _)", by="P")
    assert [(each.by["P"], each.old, each.new) for each in result.changed] == [
        ("ann", {"X": "cat"}, None),
        ("ann", None, {"X": "fox"}),
        ("bob", {"X": "eel"}, {"X": "gnu"}),
    ]
    rows = list(csv.reader(result.export("csv").splitlines()))
    assert rows[0] == ["P", "old X", "new X", "answer", "because"] and rows[2][:4] == ["ann", "", "fox", "gained"]


def test_the_new_version_gets_the_case_and_the_python_predicates(tmp_path):
    rules = "relation pay(who, gross). relation double/2.\nnet(P, N) :- pay(P, G), double(G, D), N is D - %d.\n"
    old, new = written(tmp_path, old=rules % 1, new=rules % 2)
    kb = kbshell.load(old)
    kb.predicate(lambda gross: 2 * gross, name="double", outputs=1)
    case = kb.assuming(pay=[("ann", 10)]).assuming(pay=[("bob", 20)])
    assert case.compare("net(P, N)", new, by="P").totals == {"N": {"old": 58, "new": 56}}


def test_named_columns_may_move_and_one_line_is_one_cause(tmp_path):
    old, new = written(tmp_path, old="relation s(who, pay). s(a, 1). s(b, 2).", new="relation s(pay, who). s(5, a).")
    result = kbshell.load(old).compare("s{who: P, pay: X}", new, by="P")
    assert [each[1:3] for each in result.changed] == [({"X": 1}, {"X": 5}), ({"X": 2}, None)]
    result = kbshell.load(old).whatif("s(P, X)", remove="s(_, _)", by="P")
    assert result.to_json()["effects"] == [{"because": [f"{old}:1"], "changes": 2, "totals": {"X": -3}}]


def test_a_comparison_is_drawn(tmp_path):
    (old,) = written(tmp_path, old="pay(a, 1). pay(b, 2).")
    assert run([old, "-e", f'whatif pay(P, N) add: pay(c, 4) by: P to: "{tmp_path / "moves.svg"}"']) == 0
    assert "change in the total of N" in (tmp_path / "moves.svg").read_text()


def test_mistakes_are_named(tmp_path):
    kb, (other,) = holding("pay(ann, 1)."), written(tmp_path, other="wage(ann, 1).")
    with pytest.raises(kbshell.KBError, match="in the new version, nothing is known about `pay/2`"):
        kb.compare("pay(P, N)", other, by="P")
    with pytest.raises(kbshell.KBError, match="`Q` is none; it has `P`, `N`"):
        kb.whatif("pay(P, N)", by="Q")


INCOME = "wage(kim, 500). wage(lee, 500). pension(kim, 400). income(P, A) :- wage(P, A) ; pension(P, A)."


@pytest.mark.parametrize(
    ("goal", "reason"),
    [
        ("income(P, A)", "`income(kim, 500)` stands for two equal amounts"),
        ("wage(P, A) ; pension(P, A)", "one answer stands for two equal amounts"),
    ],
)
def test_a_rise_to_an_equal_amount_is_not_totalled_as_a_fall(goal, reason):
    merged = holding(INCOME).whatif(goal, add="pension(kim, 500)", remove="pension(kim, _)", by="P")
    assert merged.totals == {}
    assert merged.untotalled["A"].startswith(f"in the new version, {reason}")
    assert "no total of A" in str(merged) and merged.to_json()["untotalled"] == merged.untotalled
    apart = holding(INCOME).whatif(goal, add="pension(kim, 500.01)", remove="pension(kim, _)", by="P")
    assert (apart.totals, apart.untotalled) == ({"A": {"old": 1400, "new": 1500.01}}, {})


def test_a_goal_that_hides_whose_amount_it_is_has_no_total():
    old, new = holding(INCOME), holding("wage(kim, 500). wage(lee, 600). wage(max, null).")
    assert list(old.compare("wage(_, A)", new).untotalled) == ["A"]
    assert old.compare("wage(P, A)", new).totals == {"A": {"old": 1000, "new": 1100}}


def test_an_error_names_its_version():
    kb = holding("size(a, 1). share(P, S) :- size(P, N), S is 1 / N.")
    broken = kb.assuming("size(b, 0)")
    with pytest.raises(kbshell.KBError, match="in the new version, division by zero"):
        kb.compare("share(P, S)", broken, by="P")
    with pytest.raises(kbshell.KBError, match="1:\\d+: division by zero"):
        broken.ask("share(P, S)")


@pytest.mark.parametrize(
    "assume",
    [
        lambda kb: kb.assuming(job=[{"hours": 10, "rate": 3}]),
        lambda kb: kb.assuming("job{hours: 10, rate: 3}"),
        lambda kb: kb.assuming(job=[(10, 3)]).assuming("other(1)."),
        lambda kb: kb.assuming("job(10, 3). pay(1) :- job{hours: 10}."),
    ],
)
def test_assumed_facts_follow_columns_that_the_new_version_moves(assume, tmp_path):
    rule = "relation other/1. pay(N) :- job{hours: H, rate: R}, N is (H - 1) * R."
    old, new = written(tmp_path, old=f"relation job(hours, rate). {rule}", new=f"relation job(rate, hours). {rule}")
    case = assume(kbshell.load(old))
    assert case.holds("pay(27)")
    assert case.compare("pay(N)", new).changed == []
    with pytest.raises(kbshell.KBError, match="takes columns by position, and the new version has moved them"):
        case.assuming("pay(H) :- job(H, _).").compare("pay(N)", new)


def test_an_exception_is_blamed_only_for_those_it_applies_to():
    rules = "has(al, 3).\nok(P) :- has(P, N), N > %d, not rich(P).\nrich(P) :- has(P, N), N > %d."
    [change] = holding(rules % (5, 90)).compare("ok(P)", holding(rules % (2, 80)), by="P").changed
    assert change.because == ["<text>:2"]


def test_two_threads_may_compare_two_bases_in_opposite_directions():
    one, other = holding("p(1)."), holding("p(2).").assuming("p(3)")
    counts = []

    def compare_often(old, new):
        counts.extend(len(old.compare("p(X)", new)) for _ in range(100))

    threads = [Thread(target=compare_often, args=pair, daemon=True) for pair in ((one, other), (other, one))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)
    assert counts == [3] * 200
