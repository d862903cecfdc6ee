"""Arithmetic and the reading of numbers against Python's fractions, in compiled rows, columns and the interpreter."""

import json
import math
import operator
import random
import sqlite3
from contextlib import closing
from decimal import Decimal
from fractions import Fraction

import pytest
from rule_helpers import INTERPRETED, force_columns

from kbshell import EvaluationError, KBError, KnowledgeBase, ReadError

TESTS = {"<": operator.lt, "=<": operator.le, "=:=": operator.eq, "=\\=": operator.ne, ">": operator.gt}
ROUNDINGS = {
    "floor": math.floor,
    "ceiling": math.ceil,
    "truncate": math.trunc,
    "round": lambda value: math.trunc(value + Fraction(1 if value > 0 else -1, 2)),
}
TOO_LONG = "1234567890123456.78"


@pytest.fixture(params=["rows", "columns", "interpreter"])
def ask(request, monkeypatch):
    """A function from rows `v(I, A, B)` and a goal on `A` and `B` to each `I` with its value of `X`."""
    if request.param == "columns":
        force_columns(monkeypatch)

    def answers(pairs, goal):
        base = KnowledgeBase()
        base.add_rows("v", [(i, a, b) for i, (a, b) in enumerate(pairs)])
        lookup = f"v(I, A0, B0), {INTERPRETED}" if request.param == "interpreter" else "v(I, A, B)"
        base.add(f"r(I, X) :- {lookup}, {goal}.")
        return {answer["I"]: value_of(answer["X"]) for answer in base.ask("r(I, X)")}

    return answers


def value_of(number):
    return Fraction(repr(number))


def fits(value):
    return value.denominator == 1 or value_of(float(value)) == value


def amount(rng, digits):
    """One that can be stored, with about so many digits before its point."""
    while not fits(value := Fraction(rng.randint(-(10 ** (digits + 4)), 10 ** (digits + 4)), 10**4)):
        digits -= rng.random() < 0.1
        if fits(value := round(value, rng.randint(0, 3))):
            break
    return value


def to_15_digits(value):
    scale = Fraction(10) ** (14 - (Decimal(abs(value.numerator)) / value.denominator).adjusted())
    return ROUNDINGS["round"](value * scale) / scale


@pytest.mark.parametrize("digits", [3, 10, 12, 13, 15, 18, 70])
@pytest.mark.parametrize(
    ("goal", "operation"),
    [
        ("X is A + B", operator.add),
        ("X is -abs(A - B)", lambda a, b: -abs(a - b)),
        ("plus(X, B, A)", operator.sub),
        ("sum_list([A, 0.0001, B], X)", lambda a, b: a + b + Fraction(1, 10**4)),
        ("aggregate_all(sum(N), (v(I, N, _) ; v(I, _, N)), X)", operator.add),
    ],
)
def test_a_sum_is_exact_or_refused(ask, digits, goal, operation):
    rng = random.Random(digits)
    pairs = [(amount(rng, digits), amount(rng, rng.choice([1, digits]))) for _ in range(30)]
    fitting = [pair for pair in pairs if fits(operation(*pair))]
    assert ask([(1, 2), *fitting], goal) == {i: operation(*pair) for i, pair in enumerate([(1, 2), *fitting])}
    for pair in [pair for pair in pairs if pair not in fitting][:2]:
        with pytest.raises(EvaluationError, match="too many digits"):
            ask([*fitting, pair], goal)


@pytest.mark.parametrize("digits", [2, 7, 12, 20])
@pytest.mark.parametrize(("name", "operation"), [("*", operator.mul), ("/", operator.truediv)])
def test_a_product_is_exact_if_it_is_an_amount_that_fits_and_else_has_15_digits(ask, digits, name, operation):
    rng = random.Random(digits)
    pairs = [(amount(rng, digits), rng.choice([amount(rng, 1), 1, 2, 3, Fraction(11, 10)])) for _ in range(60)]
    values = [operation(*pair) for pair in pairs]
    expected = [value if (value * 10**4).denominator == 1 and fits(value) else to_15_digits(value) for value in values]
    assert ask(pairs, f"X is A {name} B") == dict(enumerate(expected))


@pytest.mark.parametrize("digits", [2, 9, 17, 80])
def test_rounding_and_comparing_see_the_unrounded_value(ask, digits):
    rng = random.Random(digits)
    divisors = [2 * rng.randint(1, 10**6) for _ in range(40)]
    pairs = [(rng.randint(-(10**digits), 10**digits) * b // 2 + rng.choice([-1, 0, 1]), b) for b in divisors]
    for name, function in ROUNDINGS.items():
        assert ask(pairs, f"X is {name}(A / B)") == {i: function(Fraction(*pair)) for i, pair in enumerate(pairs)}
    for name, test in TESTS.items():
        holding = {i for i, (a, b) in enumerate(pairs) if test(Fraction(a, b), a // b + 1)}
        assert set(ask(pairs, f"A / B {name} A div B + 1, X = 1")) == holding


@pytest.mark.parametrize("digits", [2, 12, 14, 30])
def test_amounts_compare_exactly(ask, digits):
    rng = random.Random(digits)
    pairs = [(amount(rng, digits), Fraction(rng.randint(-1, 1), 10**4)) for _ in range(30)]
    for name, test in TESTS.items():
        assert set(ask(pairs, f"A + B {name} A, X = 1")) == {i for i, (_, b) in enumerate(pairs) if test(b, 0)}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("floor(1 / 3 * 3) + ceiling(sqrt(2) ** 2) + floor(log(e ** 3)) + floor(log(10, 1000))", 9),
        ("floor(sqrt(10 ** 30 - 1))", 10**15 - 1),
        ("floor(log2(2 ** 53 - 1))", 52),
        ("ceiling(1 + 1.0e-70)", 2),
        ("10 ** 70 + 0.5 - 10 ** 70", 0.5),
        ("(10 ** 70 + 2) * 0.5", 10**70 // 2 + 1),
        ("sqrt(2) ** 2 - 2 + 1 / 3 * 3 - 1", 0),
        ("round(12345678901234.56 + 0.0049, 2)", 12345678901234.56),
        ("round(1250, -2)", 1300),
        ("1.2345678901234567891e19", 12345678901234567891),
        ("0.30000000000000004", 0.30000000000000004),
        ("0.30000000000000004 + 0", 0.3),
    ],
)
def test_values(expression, expected):
    assert list(KnowledgeBase().ask(f"X is {expression}")) == [{"X": expected}]


@pytest.mark.parametrize(
    "goal",
    [
        "X is 20 / 60, 20 / 60 =< X, X =:= 1 / 3",
        "X = 0.30000000000000004, X + 0 =:= X, X > 0.3",
        "X = 12345678901234.54, X + 0.00001 > X",
        "tan(atan(1)) =:= 1",
    ],
)
def test_comparisons_that_hold(goal):
    assert KnowledgeBase().holds(goal)


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ("X is (1700000000999999 / 1000000) mod 2", "`1700000000.999999` is not an integer"),
        ("X is floor(sqrt(10 ** 121))", "approximate"),
        (f"atom_number('{TOO_LONG}', X)", "too many digits"),
    ],
)
def test_refusals(goal, message):
    with pytest.raises(EvaluationError, match=message):
        KnowledgeBase().ask(goal)


SPELLINGS = {
    "t.kb": ("% first\n", "t({}, {}).\n"),
    "rules/t.kb": ("% first\n", "t({}, X) :- X = {}.\n"),
    "t.csv": ("key,value\n", "{},{}\n"),
    "t.jsonl": ("\n", '{{"key": {}, "value": {}}}\n'),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_reading_is_exact_or_refused(tmp_path, name):
    rng, (first, line), path = random.Random(0), SPELLINGS[name], tmp_path / name.removeprefix("rules/")
    values = [amount(rng, digits) for digits in range(1, 25)]
    texts = [f"{Decimal(int(value * 10**4)).scaleb(-4):.4f}" for value in values]
    path.write_text(first + "".join(line.format(*row) for row in enumerate(texts)))
    assert [value_of(answer["X"]) for answer in KnowledgeBase(path).ask("t(I, X)")] == values
    path.write_text(first + "".join(line.format(*row) for row in enumerate(["1.5", "2.5", TOO_LONG, "3.5"])))
    with pytest.raises(ReadError, match="too many digits") as raised:
        KnowledgeBase(path)
    assert raised.value.source.line == 4


def test_long_files_refuse_as_short_ones_do(tmp_path):
    for name, rows in {"t.kb": 40_000, "t.csv": 250_000, "t.jsonl": 80_000}.items():
        first, line = SPELLINGS[name]
        lines = [first.strip("\n") and first, *(line.format(i, "1.25") for i in range(rows)), line.format(0, TOO_LONG)]
        (tmp_path / name).write_text(text := "".join(lines))
        with pytest.raises(ReadError, match="too many digits") as raised:
            KnowledgeBase(tmp_path / name)
        assert raised.value.source.line == text.count("\n")


def test_python_and_sqlite_values_are_exact_or_refused(tmp_path):
    values = [12345678901234.56, 2**62 + 1, 0.1 + 0.2]
    with closing(sqlite3.connect(tmp_path / "t.db")) as database, database:
        database.execute("create table t(value)")
        database.executemany("insert into t values (?)", zip(values))
    base = KnowledgeBase(tmp_path / "t.db")
    base.add_rows("t", [Decimal("12345678901234.5600"), Decimal(2**62 + 1), Fraction(1234567890123456, 100)])
    assert json.dumps([answer["X"] for answer in base.ask("t(X)")]) == json.dumps(sorted(values))
    for value in (Decimal(TOO_LONG), Fraction(TOO_LONG)):
        with pytest.raises(KBError, match="too many digits"):
            base.add_rows("t", [value])
