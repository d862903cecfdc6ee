"""Random linear systems, against the engine's own arithmetic at points and against scipy's linear programs."""

from fractions import Fraction
from itertools import product
from random import Random

import pytest
from scipy.optimize import linprog

from kbshell.engine.constraints import bounds, feasible, project, simplify
from kbshell.engine.rules import compare, evaluate, exact
from kbshell.kb.goals import conjuncts
from kbshell.kb.syntax.reader import read_term
from kbshell.kb.syntax.writer import write_all
from kbshell.kb.terms import Struct, Var

NAMES = {name: Var(name) for name in "XYZ"}
X, Y, Z = NAMES.values()


def read(text):
    return conjuncts(read_term(text, dict(NAMES)))


def system(random, relations):
    rows = [([random.randint(-2, 2) for _ in NAMES], random.choice(relations), random.randint(-3, 3)) for _ in range(5)]
    return rows, read(", ".join(f"{a} * X + {b} * Y + {c} * Z {name} {d}" for (a, b, c), name, d in rows))


def holds(goals, point):
    return goals is not None and all(compare(goal.name, *goal.args, dict(zip((X, Y, Z), point))) for goal in goals)


@pytest.mark.parametrize(
    "text, simple",
    [
        ("Y is X / 28.35, Y < 16", "X < 453.6"),
        ("X < 32, X + 4 < 20, 0 < X", "X < 16, X > 0"),
        ("Z is X * 1000 / 12, max(Z, 1) < Y", "Z is X * 1000 / 12, max(Z, 1) < Y"),
        ("Z is X * 1000 / 8, max(Z, 1) < Y", "max(125 * X, 1) < Y"),
        ("Y is X / 3, 3 * Y >= 100", "Y is X / 3, 3 * Y >= 100"),
        ("Y is 100 / 3, 3 * Y >= 100", None),
        ("Z is X / Y, Z > X", "X / Y > X"),
        ("Z is X / Y, X > 1", "Z is X / Y, X > 1"),  # it is an error if Y is 0
        ("X / 60 =< 0.333333333333333, X >= 20", "X / 60 =< 0.333333333333333, X >= 20"),
        ("X / 60 =< 0.333333333333333, X >= 21", None),
        ("X > '2024-01-01', X > '2023-01-01'", "X > '2024-01-01'"),
        ("X >= '2024-01-01', X =< '2023-12-31'", None),
        ("X =< Y, Y =< Z, Z < X", "Z < X, X =< Y, Y =< Z"),  # an evening, its day and its morning
        ("X =< Y, Y < X", None),
        ("X < Y, Y < Z, X < Z", "X < Y, Y < Z"),
        ("X >= 3, not X > 3", "X =:= 3"),
        ("3 * X < 1, X =\\= 7, X < inf", "3 * X < 1"),
        ("Z is X * Y, Z + Y * X < 10", "X * Y < 5"),
        ("(E + I) * (I + 0.5) - I * I < 3", "E * I + 0.5 * E + 0.5 * I < 3"),  # sympy has its own `E` and `I`
        ("X * 'Symbol(\"y\")' < 1", None),
        ("X < Y, Y < Z, Z < X", None),
        ("X =:= 1, 2 * X =:= 4", None),
        ("X >= Y, Y >= X, X =\\= Y, X > 0", None),
        ("X * X < 0", None),
        ("X < tall", None),
    ],
)
def test_simplifying(text, simple):
    found = simplify(read(text))
    assert (found and ", ".join(write_all(found))) == simple


def test_feasibility_and_bounds_agree_with_scipy():
    for seed in range(150):
        rows, goals = system(Random(seed), ["=<"])
        problem = {"A_ub": [row[0] for row in rows], "b_ub": [row[2] for row in rows], "bounds": (None, None)}
        assert feasible(goals) == (linprog([0, 0, 0], **problem).status == 0)
        if (least := linprog([1, 0, 0], **problem)).status == 0:
            assert float(bounds(goals, X).low.value) == pytest.approx(least.fun)


def test_simplifying_and_projecting_keep_the_solutions():
    for seed in range(100):
        _, goals = system(Random(seed), ["<", "=<", ">", ">=", ">=", "=:="])
        simple, shadow = simplify(goals), project(goals, {X})
        for point in product((-2, 0, 1, 3), repeat=3):
            assert holds(simple, point) == holds(goals, point)
        for x in range(-3, 4):
            assert holds(shadow, (x, 0, 0)) == feasible([*goals, Struct("=:=", (X, x))])


@pytest.mark.parametrize("density", [0.3, 1])
def test_larger_systems_agree_with_scipy(density):
    """Elimination settles most of a sparse system, and leaves all of a dense one to the simplex method."""
    verdicts = set()
    for random in map(Random, range(30)):
        rows = [[random.randint(-3, 3) * (random.random() < density) for _ in range(7)] for _ in range(20)]
        limits = [random.randint(-2, 5) for _ in rows]
        sums = [" + ".join(f"{a} * V{i}" for i, a in enumerate(row)) for row in rows]
        verdict = feasible(read(", ".join(f"{left} =< {right}" for left, right in zip(sums, limits))))
        assert verdict == (linprog([0] * 7, rows, limits, bounds=(None, None)).status == 0)
        verdicts.add(verdict)
    assert verdicts == {True, False}


@pytest.mark.parametrize("test, verdict", [(">= 700", True), ("> 700", False), (">= 700, D7 =\\= 1", False)])
def test_a_long_chain_of_bounded_variables_is_decided_exactly(test, verdict):
    steps = [f"F{i} =< 1000, F{i} >= D{i}, D{i} >= 1, D{i} =< 9, F{i + 1} is F{i} - D{i}" for i in range(300)]
    assert feasible(read(f"{', '.join(steps)}, F300 {test}")) == verdict


def evaluated(goals, point):
    """Whether the goals hold at a point, by the engine's own arithmetic. Each `is` must precede its uses."""
    values = dict(point)
    for goal in goals or ():
        if goal.name == "is":
            values[goal.args[0]] = evaluate(goal.args[1], values)
        elif not compare(goal.name, *goal.args, values):
            return False
    return goals is not None


def rounding_goals(random, x):
    """Goals whose comparisons are on the edge when X is `x`, as rounding matters only there."""

    def step(operand):
        return f"{operand} {random.choice('*/*/+-')} {random.choice([3, 7, 0.3, 8, 60, 1000, '(1 / 3)', 'sqrt(2)'])}"

    first, second, third = step("X"), step("Y"), step(random.choice("XYZ"))
    definitions = read(f"Y is {first}, Z is {second}")
    y = evaluate(read(first)[0], {X: x})
    edge = evaluate(read(third)[0], {X: x, Y: y, Z: evaluate(read(second)[0], {Y: y})})
    other = random.choice([edge, float(f"{edge:.9g}"), "X"])
    return definitions + read(f"{third} {random.choice(['<', '=<', '>', '>=', '=:='])} {other}")


@pytest.mark.parametrize("x, inexact", [(100, ()), (2.1, ()), (20, ()), (66.6666666666667, [X]), (0.1 + 0.2, [X])])
def test_the_algebra_agrees_with_evaluation_where_that_rounds(x, inexact):
    verdicts = set()
    for random in map(Random, range(150)):
        goals = rounding_goals(random, x)
        verdicts.add(verdict := evaluated(goals, {X: x}))
        assert evaluated(simplify(goals, [X], inexact), {X: x}) == verdict, goals
        if verdict:
            assert feasible([*goals, Struct("=<", (X, x)), Struct(">=", (X, x))], inexact), goals
            low, high, _ = bounds(goals, X, inexact)
            assert (not low or low.value <= Fraction(exact(x))) and (not high or Fraction(exact(x)) <= high.value), (
                goals
            )
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    "text, low, high",
    [
        ("X / 60 =< 0.333333333333333", None, ("20", False)),
        ("3 * X >= 100", ("33.3333333333333", True), None),
        ("3 * X < 100", None, ("33.3333333333333", False)),
        ("X / 28.35 < 16", None, ("453.6", True)),
    ],
)
def test_a_range_ends_where_evaluation_changes_its_verdict(text, low, high):
    assert bounds(read(text), X)[:2] == tuple(end and (Fraction(end[0]), end[1]) for end in (low, high))


def test_dates_and_timestamps_are_never_called_contradictory_when_they_hold():
    moments = ["2024-03-01", "2024-03-01T08:00", "2024-03-01T20:00", "2024-03-02", "2024-02-29T12:00"]
    sides, verdicts = [*NAMES, *NAMES, *[f"'{moment}'" for moment in moments]], set()
    for random in map(Random, range(150)):
        relations = random.choices(["<", "=<", ">", ">=", "=:=", "=\\="], k=4)
        goals = read(", ".join(f"{random.choice('XYZ')} {name} {random.choice(sides)}" for name in relations))
        simple = simplify(goals)
        verdicts.add(simple is None)
        for point in product(moments, repeat=3):
            assert holds(simple, point) == holds(goals, point), goals
    assert verdicts == {True, False}
