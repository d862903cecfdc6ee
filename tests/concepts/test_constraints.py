"""Random linear systems, against the engine's own arithmetic at points and against scipy's linear programs."""

from itertools import product
from random import Random

import pytest
from scipy.optimize import linprog

from kbshell.engine.constraints import bounds, feasible, project, simplify
from kbshell.engine.rules.builtins.arithmetic import compare
from kbshell.kb.clauses import conjuncts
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
        ("Z is X * 1000 / 12, max(Z, 1) < Y", "max(250 * X / 3, 1) < Y"),
        ("X < Y, Y < Z, X < Z", "X < Y, Y < Z"),
        ("X >= 3, not X > 3", "X =:= 3"),
        ("3 * X < 1, X =\\= 7, X < inf", "X < 1 / 3"),
        ("Z is X * Y, Z + Y * X < 10", "X * Y < 5"),
        ("(E + I) * (I + 0.5) - I * I < 3", "E * I + 0.5 * E + 0.5 * I < 3"),  # sympy has its own `E` and `I`
        ("X * 'Symbol(\"y\")' < 1", None),
        ("X < Y, Y < Z, Z < X", None),
        ("X =:= 1, 2 * X =:= 4", None),
        ("X >= Y, Y >= X, X =\\= Y", None),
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
