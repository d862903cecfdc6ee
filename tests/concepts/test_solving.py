"""Non-linear conditions and repeated steps, solved for one variable. Evaluation at points is the oracle."""

import os
import subprocess
import sys
from itertools import product
from random import Random

import pytest
import sympy

import kbshell
from kbshell.engine.constraints import feasible, simplify
from kbshell.engine.rules import compare, evaluate
from kbshell.kb.errors import EvaluationError
from kbshell.kb.goals import conjuncts
from kbshell.kb.syntax.reader import read_term
from kbshell.kb.syntax.writer import write_all
from kbshell.kb.terms import Var, is_number, subterms

SEEDS = int(os.environ.get("KBSHELL_SEEDS", 150))
X = Var("X")


def read(text):
    return conjuncts(read_term(text, {"X": X}))


def base_of(text):
    kb = kbshell.KnowledgeBase()
    kb.add(text)
    return kb


@pytest.mark.parametrize(
    "text, simple",
    [
        ("3 * X * X >= 75, X > 0", "X >= 5"),
        ("X * X =< 9, X * X > 0", "X >= -3, X =< 3, X =\\= 0"),
        ("abs(X - 50) =< 48", "X >= 2, X =< 98"),
        ("min(X, 10) + max(X, 3) > 15", "X > 7.5"),
        ("100 / X >= 4", "X > 0, X =< 25"),
        ("2 ** X > 8", "X > 3"),
        ("X ** 15 >= -1", "X >= -1"),
        ("sqrt(X + 1) < 3", "X >= -1, X < 8"),
        ("log10(X) >= 2", "X >= 100"),
        ("Y is floor(X / 12), Y >= 3", "X >= 36"),
        ("X - floor(0.4 * X) >= 7, X > 10.5", "X >= 11"),
        ("X * X >= 25, X > 0, X < Y", "X >= 5, X < Y"),
        ("X * X >= 25, X > 0, X mod 2 =:= 0", "X >= 5, X mod 2 =:= 0"),
        ("X * X < 4, X > 3", None),
        ("X * X + 1 < X", None),
        ("X * X > 2, X > 0, X < Y, Y < 1", None),
        ("floor(X) > 2, floor(X) < 3", None),
        ("X * X > 2, X > 0", "X ** 2 > 2, X > 0"),  # a bound of 15 digits is no plainer
        ("abs(X) > 2", "abs(X) > 2"),  # two ranges
        ("X / X > 0", "X / X > 0"),  # it is an error at 0
        ("(X - 1) * (X - 1) + 1 =< 1, X > 1", "X ** 2 + 1 =< 2 * X, X > 1"),  # rounding lets 1.00000001 pass
        ("sin(X) + exp(X) > X ** 40", "sin(X) + exp(X) > X ** 40"),
    ],
)
def test_solving(text, simple):
    found = simplify(read(text))
    assert (found and ", ".join(write_all(found))) == simple


def expression(random, names, depth):
    if depth == 0:
        return random.choice(names)
    a, b = expression(random, names, depth - 1), expression(random, [*names, "2", "0.5"], random.randrange(depth))
    n = random.choice([2, 3, 0.5, 10, 0.3])
    shapes = [f"({a} + {b})", f"({a} - {n})", f"({a} * {b})", f"({n} * {a})", f"({a} / {n})", f"({b} / {a})"]
    shapes += [f"abs({a})", f"min({a}, {b})", f"max({a}, {n})", f"({a} ** {random.choice([2, 3, -1, 0.5])})"]
    return random.choice([*shapes, f"floor({a})", f"ceiling({a})", f"round({a}, 1)", f"sqrt({a})", f"sign({a})"])


def verdict(goals, x):
    """Whether the goals hold for a value of X, or None if they are an error there."""
    values = {X: x}
    try:
        for goal in goals:
            if goal.name == "is":
                values[goal.args[0]] = evaluate(goal.args[1], values)
            elif not compare(goal.name, *goal.args, values):
                return False
    except EvaluationError:
        return None
    return True


def test_a_solved_form_holds_just_where_the_goals_do():
    solved = 0
    for random in map(Random, range(SEEDS)):
        tests = [
            f"{expression(random, ['X', 'Y'], random.randint(1, 2))} {relation} {random.randint(-2, 9)}"
            for relation in random.choices(["<", "=<", ">", ">=", "=:=", "=\\="], k=random.randint(1, 2))
        ]
        goals = read(", ".join([f"Y is {expression(random, ['X'], 1)}", *tests]))
        simple, is_feasible = simplify(goals), feasible(goals)
        solved += bool(simple) and all(goal.args[0] is X for goal in simple)
        ends = [round(part, 4) for part in subterms(*simple or ()) if is_number(part) and abs(part) < 1000]
        for x in [
            evaluate(read(f"{a} + {b}")[0]) for a, b in product([*ends, *range(-4, 11)], [0, 0.0001, -0.0001, 0.5])
        ]:
            if (expected := verdict(goals, x)) is not None:
                assert (simple is not None and verdict(simple, x)) == expected, (write_all(goals), x)
                assert is_feasible or not expected
    assert solved > SEEDS / 5


def comparisons(result):
    return sorted(each for each in result.to_json()["conditions"] if " " in each)


def repeated(effect, goal, steps):
    kb = base_of(f"level(4000). rate(2). operator step pre: level(L), rate(R), L >= 8 set: level({effect}).")
    return comparisons(kb.regress(f"level(X), {goal}", plan=["step"] * steps))


@pytest.mark.parametrize(
    "effect, goal, tests",
    [
        ("L - 8", "X > 3", ["Level > 3203"]),
        ("L - R", "X > 3", ["Level >= 8", "Level >= 399 * Rate + 8", "Level > 400 * Rate + 3"]),
        ("2 * L + 1", "X > 30", ["Level >= 8"]),
        ("min(L + 5, 100)", "X >= 100", ["Level >= 8"]),
    ],
)
def test_many_steps_have_a_closed_form(effect, goal, tests):
    assert repeated(effect, goal, 400) == sorted(tests)


@pytest.mark.parametrize("effect", ["L * 1.05", "round(L * 1.05, 2)", "L + L / 30 - 1"])
def test_the_bound_for_steps_that_round_is_right_to_its_last_digit(effect):
    (test,) = repeated(effect, "X >= 100000", 100)
    (bound,), step = read(test.replace("Level", "X")), read(effect.replace("L", "X"))[0]
    outcomes = set()
    for change in range(-20, 21):
        start = level = float(f"{bound.args[1] * (1 + change * 1e-15):.15g}")
        for _ in range(100):
            level = evaluate(step, {X: level})
        outcomes.add(level >= 100000)
        assert verdict([bound], start) == (level >= 100000)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    "effect, closed",
    [("B + B * R", "Sum * (Rate + 1) ** 60 > 5"), ("B * (1 - R / 100)", "Sum * (1 - 0.01 * Rate) ** 60 > 5")],
)
def test_steps_of_interest_give_a_power(effect, closed):
    kb = base_of(f"sum(100). rate(0.05). operator year pre: sum(B), rate(R) set: sum({effect}).")
    assert comparisons(kb.regress("sum(X), X > 5", plan=["year"] * 60)) == [closed]


def test_a_learned_rule_computes_the_digits_that_its_steps_do():
    steps = ", ".join(f"B{i + 1} is B{i} * (1 + R)" for i in range(20))
    facts = "sum(1234.56). rate(0.037). "
    kb = base_of(f"{facts} grown(B20) :- sum(B0), rate(R), {steps}.")
    assert base_of(facts + kb.generalize("grown(X)").rule).ask("grown(X)").to_json() == kb.ask("grown(X)").to_json()


def test_what_a_never_leaves_behind_is_simplified():
    kb = base_of("""sheep(3). wolves(3). never sheep(A), wolves(B), A > 0, B > A.
        operator ferry(M, C) pre: sheep(A), wolves(B), A >= M, B >= C set: sheep(A - M), wolves(B - C).""")
    plan = ["ferry(1, 1)", "ferry(0, 1)", "ferry(2, 0)"]
    conditions = comparisons(kb.regress("true", plan=plan))
    assert conditions == ["Sheep >= 3", "Wolves =< Sheep", "Wolves >= 2", "not (Sheep > 3, Wolves + 1 > Sheep)"]
    for sheep, wolves in product(range(7), repeat=2):
        works = sheep >= 3 and 2 <= wolves <= sheep and (sheep == 3 or wolves - 2 <= sheep - 3)
        assert kb.holds(", ".join(conditions), Sheep=sheep, Wolves=wolves) == works


def test_check_finds_a_contradiction_that_is_not_linear():
    kb = base_of("side(2). small :- side(S), S * S < 4, S > 3. large :- side(S), S * S > 4, S < 0.")
    assert str(kb.check()).count("can never hold") == 1 and "`S * S < 4, S > 3` contradict" in str(kb.check())


def test_conditions_are_available_to_sympy():
    kb = base_of("""box(1, 2, '2024-01-01').
        fits :- box(E, N, D), D > '2020-01-01', E * N < 5, min(E, N) >= 1, not (E > 7, N =:= 2).""")
    e, n = sympy.symbols("E N")
    expected = {e * n < 5, sympy.Min(e, n) >= 1, ~((e > 7) & sympy.Eq(n, 2))}
    assert set(kb.generalize("fits").to_sympy()) == expected


def test_a_repair_with_linear_tests_does_not_import_sympy():
    script = """import sys, kbshell
kb = kbshell.KnowledgeBase()
kb.add("pay(10). yearly(Y) :- pay(P), Y is 12 * P. rich :- yearly(Y), Y - 5 > 1000.")
print(bool(kb.whynot("rich").repairs), "sympy" in sys.modules)"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.split() == ["True", "False"]


def test_a_concept_is_available_to_sympy():
    kb = base_of("radius(pan, 6). operator bake(P) pre: radius(P, R), R > 0, 3 * R * R >= 75 add: baked(P).")
    assert kb.formulate("baked(P)", name="tin").to_sympy() == [[sympy.Symbol("Radius") >= 5]]
