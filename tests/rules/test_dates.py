"""Dates and texts against Python's `datetime` and `str`, in compiled rows, columns and the interpreter."""

import calendar
import operator
import random
from datetime import UTC, date, datetime, timedelta, timezone
from itertools import product

import numpy as np
import pytest
from rule_helpers import INTERPRETED, force_columns

from kbshell import EvaluationError, KnowledgeBase
from kbshell.kb.columns.dates import DATE, Dates
from kbshell.kb.columns.symbols import Symbols
from kbshell.kb.dates import read_date

ORDERS = {"<": operator.lt, "=<": operator.le, ">": operator.gt, ">=": operator.ge}
TESTS = {**ORDERS, "=:=": operator.eq, "=\\=": operator.ne}
EARLY, LATE = "2025-03-01T10:00:00+02:00", "2025-03-01T09:30:00Z"  # as text, the other way round


@pytest.fixture(params=["rows", "columns", "interpreter"])
def holding(request, monkeypatch):
    """A function from pairs and a goal on `A` and `B` to the pairs for which the goal holds."""
    if request.param == "columns":
        force_columns(monkeypatch)

    def answers(pairs, goal):
        base = KnowledgeBase()
        base.add_rows("v", pairs)
        lookup = f"v(A0, B0), {INTERPRETED}" if request.param == "interpreter" else "v(A, B)"
        base.add(f"r(A, B) :- {lookup}, {goal}.")
        return {(answer["A"], answer["B"]) for answer in base.ask("r(A, B)")}

    return answers


def spelt(rng, zoned):
    """A date or timestamp near the turn of a month, in one of its spellings, and Python's value for it."""
    moment = datetime(2024, 2, 28, tzinfo=UTC) + timedelta(
        hours=5 * rng.randrange(12), seconds=rng.choice([0, 0, 0.25, 59])
    )
    if rng.random() < 0.2:
        return str(moment.date()), moment.date()
    zone = timezone(timedelta(minutes=rng.choice([0, 120, -570, 840])))
    moment = moment.astimezone(zone) if zoned else moment.replace(tzinfo=None)
    precision = rng.choice(["minutes", "seconds", "milliseconds"][2 if moment.microsecond else moment.second > 0 :])
    text = moment.isoformat(rng.choice("T "), precision)
    return rng.choice([text, text.replace("+00:00", "Z").replace("+02:00", "+0200").replace("+14:00", "+14")]), moment


def in_time(test, a, b):
    return test(a, b) if type(a) is type(b) else test(a.toordinal(), b.toordinal())


def one(goal):
    [answer] = KnowledgeBase().ask(goal)
    return answer["X"]


@pytest.mark.parametrize("zoned", [False, True])
def test_comparisons_are_in_time(holding, zoned):
    rng = random.Random(zoned)
    values = dict(spelt(rng, zoned) for _ in range(25))
    pairs = list(product(values, repeat=2))
    for name, test in TESTS.items():
        expected = {(a, b) for a, b in pairs if in_time(test, values[a], values[b])}
        assert holding(pairs, f"A {name} B") == expected
        assert holding(pairs, f"not A {name} B") == set(pairs) - expected
        fixed = pairs[7][1]
        assert holding(pairs, f"A {name} '{fixed}'") == {(a, b) for a, b in pairs if (a, fixed) in expected}


@pytest.mark.parametrize("name", ORDERS)
def test_standard_order_agrees_with_time_or_is_refused(holding, name):
    rng, test = random.Random(name), ORDERS[name]
    values = dict(spelt(rng, True) for _ in range(20))
    pairs = list(product(values, repeat=2))
    agreeing = [(a, b) for a, b in pairs if test(a, b) == in_time(test, values[a], values[b])]
    for goal in (f"A @{name} B", f"k(1, A, x) @{name} k(1, B, x)"):
        assert holding(agreeing, goal) == {pair for pair in agreeing if test(*pair)}
        for pair in rng.sample(sorted(set(pairs) - set(agreeing)), 3):
            with pytest.raises(EvaluationError, match="in time; compare dates with `<`"):
                holding([*agreeing, pair], goal)


def test_other_texts_are_ordered_by_their_code_points(holding):
    rng = random.Random(0)
    texts = ["".join(rng.choices("aB é1-/漢", k=rng.randrange(5))) for _ in range(20)]
    for others in (["null", "1.2.10", "2024/01/31", "2024/02/01", "may 5"], ["2024-01-31", "2024", "2024-02", "never"]):
        pairs = list(product(texts + others, repeat=2))
        for name, test in ORDERS.items():
            assert holding(pairs, f"A @{name} B") == {pair for pair in pairs if test(*pair)}


@pytest.mark.parametrize("odd", ["null", "31/01/2024", "2024-1-5", "5 Mar 2021", "2024-02-30", 20240131])
@pytest.mark.parametrize(
    "goal", ["A < B", "not A @< B", "compare(_, A, B)", "msort([A, B], _)", "max_member(_, [A, B])"]
)
def test_a_date_is_not_ordered_against_what_stands_in_for_one(holding, odd, goal):
    pairs = [("2024-01-01", "2024-01-02"), ("2024-03-01", "2024-01-02"), ("2023-01-01", odd)]
    with pytest.raises(EvaluationError, match="is not a date"):
        holding(pairs, goal)
    assert holding(pairs, f"{goal}, B \\= {odd!r}") == holding(pairs[:2], goal)


def test_a_timestamp_without_an_offset_may_be_of_any_zone(holding):
    clear = [("2025-03-01T00:00", "2025-03-01T14:00:01Z"), ("2025-03-02T00:01", "2025-03-01T12:00+02:00")]
    assert holding(clear, "A < B") == {clear[0]}
    with pytest.raises(EvaluationError, match="does not say its time zone"):
        holding([*clear, ("2025-03-01T00:00", "2025-03-01T16:00+02:00")], "A < B")


def test_columns_read_what_single_values_do():
    rng, symbols = random.Random(0), Symbols()
    texts = [spelt(rng, rng.random() < 0.5)[0] for _ in range(3000)]
    texts = [text[:i] + rng.choice("0123456789:é ") + text[i + 1 :] for text in texts for i in [rng.randrange(30)]]
    read = Dates.of(symbols.encode(texts), symbols)
    assert (read.kind >= DATE).tolist() == [read_date(text) is not None for text in texts]


@pytest.mark.parametrize("columns", [False, True])
@pytest.mark.parametrize("pick", [min, max])
def test_the_earliest_and_latest(monkeypatch, columns, pick):
    if columns:
        force_columns(monkeypatch)
    rng, base = random.Random(0), KnowledgeBase()
    values = {text: value for text, value in (spelt(rng, True) for _ in range(80)) if type(value) is datetime}
    rows = [(i % 6, i, text) for i, text in enumerate(values)]
    base.add_rows("at", rows)
    base.add(f"best(G, T) :- at(G, _, _), aggregate_all({pick.__name__}(E), at(G, _, E), T).")
    base.add(f"who(G, W) :- at(G, _, _), aggregate_all({pick.__name__}(E, I), at(G, I, E), {pick.__name__}(_, W)).")
    best = [pick(values[text] for _, _, text in rows[group::6]) for group in range(6)]
    assert [values[answer["T"]] for answer in base.ask("best(G, T)")] == best
    witnesses = [min(i for _, i, text in rows[group::6] if values[text] == best[group]) for group in range(6)]
    assert [answer["W"] for answer in base.ask("who(G, W)")] == witnesses


@pytest.mark.parametrize(
    "goal",
    [
        f"sort(['{EARLY}', '{LATE}'], X)",
        f"keysort(['{EARLY}'-a, '{LATE}'-b], X)",
        f"sort(1, @>=, [at('{EARLY}'), at('{LATE}')], X)",
        f"min_member(X, ['{EARLY}'-a, '{LATE}'-b])",
        "'01/02/2021' @< '03/01/2020'",
        "max_list(['01/02/2021', '03/01/2020'], X)",
        "max_list(['2021-02-01', unknown], X)",
        "X is max('2021-02-01', '2021-02-02')",
        "'2021-02-01' < 2025",
        "seconds_between('2025-01-01T00:00', '2026-01-01T00:00Z', X)",
        "date_add('2025-01-01', 1, weeks, X)",
        "date_add('9999-12-31', 1, days, X)",
    ],
)
def test_refusals(goal):
    with pytest.raises(EvaluationError):
        KnowledgeBase().ask(goal)


def test_seconds_between():
    rng, base = random.Random(0), KnowledgeBase()
    values = {text: value for text, value in (spelt(rng, True) for _ in range(20)) if type(value) is datetime}
    base.add_rows("at", values.keys())
    found = {(each["A"], each["B"]): each["S"] for each in base.ask("at(A), at(B), seconds_between(A, B, S)")}
    assert found == {(a, b): (values[b] - values[a]).total_seconds() for a, b in product(values, repeat=2)}
    assert one("seconds_between('2025-01-01', '2025-01-02T00:00:00.000000001Z', X)") == 86400.000000001


def added(day, count, unit):
    if unit == "days":
        return day + timedelta(count)
    year, month = divmod(day.year * 12 + day.month - 1 + count * (12 if unit == "years" else 1), 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


@pytest.mark.parametrize("unit", ["days", "months", "years"])
@pytest.mark.parametrize("clock", ["", "T09:30Z"])
def test_date_add_in_every_mode(unit, clock):
    days = [date(2023, 1, 1) + timedelta(i) for i in range(800)]
    triples = {(f"{day}{clock}", n, f"{added(day, n, unit)}{clock}") for day in days for n in (-13, 0, 1)}
    for given in ((0, 1), (0, 2), (1, 2)):
        base = KnowledgeBase()
        base.add_rows("given", sorted({(triple[given[0]], triple[given[1]]) for triple in triples}))
        goal = f"given({', '.join('ANB'[i] for i in given)}), date_add(A, N, {unit}, B)"
        found = {(each["A"], each["N"], each["B"]) for each in base.ask(goal)}
        assert {triple for triple in found if triple[0][:10] <= str(days[-1])} == triples


def test_parts_and_weekdays():
    days = [date(2024, 1, 1) + timedelta(i) for i in range(366)]
    goal = "between(0, 13, M), between(0, 32, D), date_parts(X, 2024, M, D), weekday(X, W), date_parts(X, Y, _, _)"
    found = [(each["X"], each["W"], each["Y"]) for each in KnowledgeBase().ask(goal)]
    assert found == [(str(day), day.isoweekday(), 2024) for day in days]


@pytest.mark.parametrize("others", [0, 50])
@pytest.mark.parametrize("link", ["days_between(A, B, 1)", "days_between(B, A, -1)", "date_parts(B, 2024, 3, 2)"])
def test_a_timestamp_is_found_whichever_table_is_larger(link, others):
    base = KnowledgeBase()
    base.add_rows("sent", ["2024-03-01T09:30", *(f"{1900 + i}-01-01" for i in range(50 - others))])
    base.add_rows("visit", ["2024-03-02T14:00", *(f"{2100 + i}-01-01" for i in range(others))])
    assert {answer["B"] for answer in base.ask(f"sent(A), {link}, visit(B)")} == {"2024-03-02T14:00"}


def test_midnight_among_other_times_from_python():
    base, times = KnowledgeBase(), [datetime(2024, 3, 1), datetime(2024, 3, 1, 10)]
    base.add_rows("plain", times)
    base.add_rows("array", np.array(times, "M8[ns]"))
    base.add_rows("day", times[:1])
    assert len(base.ask("plain(A), array(B), A < B")) == 1
    assert base.holds("day('2024-03-01')")
