"""Programs with compound terms and open answers, against plain resolution."""

import os
import random

import pytest
from rule_helpers import base_of, force_columns, rows

from kbshell.kb.goals import conjuncts
from kbshell.kb.syntax.reader import read_term
from kbshell.kb.terms import key_of, variables
from kbshell.kb.unify import canonical, rename, resolve_row, unify

SEEDS = range(3 * int(os.environ.get("KBSHELL_SEEDS", 50)))


def random_term(rng, depth):
    if not depth or rng.random() < 0.6:
        return rng.choice(["X", "Y", "Z", "X", "Y", "_", "a", "b", "1", "[]"])
    first, second = random_term(rng, depth - 1), random_term(rng, depth - 1)
    return rng.choice([f"f({first})", f"g({first}, {second})", f"[{first} | {second}]"])


def random_goal(rng, below):
    first, second = random_term(rng, rng.choice([1, 2, 5])), random_term(rng, 1)
    kind = rng.random()
    if kind < 0.1:
        return f"{first} = {second}"
    if kind < 0.2:
        return f"({random_goal(rng, below)} ; {random_goal(rng, below)})"
    if kind < 0.3:
        return f"member({first}, [{second}, {random_term(rng, 2)}])"
    return f"p{rng.randrange(below)}({first}, {second})"


def resolutions(goals, bindings, clauses):
    if not goals:
        yield bindings
        return
    goal, *rest = goals
    if key_of(goal) == (";", 2):
        for branch in goal.args:
            yield from resolutions([branch, *rest], bindings, clauses)
        return
    for clause in clauses:
        head, body = rename(clause).args
        if (extended := unify(head, goal, bindings)) is not None:
            yield from resolutions(conjuncts(body) + rest, extended, clauses)


@pytest.mark.parametrize("how", ["backward", "forward", "columns"])
def test_answers_are_those_of_resolution(how, monkeypatch):
    if how == "columns":
        force_columns(monkeypatch)
    library = ["X = X :- true", "member(X, [X|_]) :- true", "member(X, [_|T]) :- member(X, T)"]
    for seed in SEEDS:
        rng, texts = random.Random(seed), []
        for level in range(4):
            for _ in range(rng.randint(1, 3)):
                body = [random_goal(rng, level) for _ in range(rng.randint(0, 2) if level else 0)]
                texts.append(f"p{level}({random_term(rng, 2)}, {random_term(rng, 2)}) :- {', '.join(body) or 'true'}")
        base, clauses = base_of(".\n".join(texts) + ".", how == "forward"), list(map(read_term, library + texts))
        for _ in range(4):
            text = f"{random_goal(rng, 4)}, {random_goal(rng, 4)}"
            goal = read_term(text)
            shown = [variable for variable in variables(goal) if variable.name != "_"]
            expected = {canonical(resolve_row(shown, found)) for found in resolutions(conjuncts(goal), {}, clauses)}
            assert rows(base, text) == expected, (seed, text)
