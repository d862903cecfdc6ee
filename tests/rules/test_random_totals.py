"""Random programs over amounts that are often equal, against the same program with every amount made different.

The oracle carries each amount as a pair: its value, and the value that it has once every cell and constant is moved by
a different random fraction. A total must count the amounts that then differ, or be refused if a rule has merged them.
"""

import os
import random
from collections import Counter
from fractions import Fraction
from itertools import product

import pytest
from rule_helpers import base_of, change, force_columns, rows

from kbshell.engine.core import derivation
from kbshell.kb.errors import EvaluationError

SEEDS = range(int(os.environ.get("KBSHELL_SEEDS", 20)))
PEOPLE = (1, 2, 3)  # numbers, so that they could be mistaken for amounts
TABLES = {"wage": 1, "pension": 1, "payslip": 2}  # how many keys stand before the amount
RULES = """
    old(1). old(2). ill(2). ill(3). boss(1, 2). boss(1, 3). boss(2, 3). knows(1, 2). knows(2, 1). knows(3, 1).
    allowed(0). allowed(1). allowed(2). allowed(3). allowed(4).
    scaled(A, K, B) :- B is A * K.
"""
OLD, ILL, BOSS, KNOWS = {1, 2}, {2, 3}, {(1, 2), (1, 3), (2, 3)}, {(1, 2), (2, 1), (3, 1)}


def moved(draw, value):
    return value, value + Fraction(draw.getrandbits(60), 2**64)


def times(a, b):
    return a[0] * b[0], a[1] * b[1]


def plus(a, b):
    return a[0] + b[0], a[1] + b[1]


def clause(draw, name, earlier):
    """A body that gives `P` and `A`, and a function from the relations so far to the pairs that it gives."""
    a, b, constant = draw.choice(earlier), draw.choice(earlier), moved(draw, draw.choice([1, 2]))
    b, k = draw.choice([a, b]), constant[0]

    def both(r, join):
        return {(p, join(x, y)) for (p, x), (q, y) in product(r[a], r[b]) if p == q}

    def linked(r, source, links):
        return {(p, x) for p, q in links for who, x in r[source] if who == q}

    return draw.choice([
        (f"{a}(P, A)", lambda r: r[a]),
        (f"{a}(P, A), old(P)", lambda r: {row for row in r[a] if row[0] in OLD}),
        (f"(old(P) ; ill(P)), {a}(P, A)", lambda r: r[a]),
        (f"{a}(P, A), boss(P, _)", lambda r: {row for row in r[a] if row[0] != 3}),
        (f"allowed(A), {a}(P, A), (A > 1 ; A < 2)", lambda r: {row for row in r[a] if row[1][0] < 5}),
        ("payslip(P, _, A)", lambda r: {(p, x) for p, _, x in r["payslip"]}),
        (f"({a}(P, A) ; {b}(P, A))", lambda r: r[a] | r[b]),
        (f"ill(P), A = {k}", lambda r: {(p, constant) for p in ILL}),
        (f"{a}(P, B), A is B * {k}", lambda r: {(p, times(x, constant)) for p, x in r[a]}),
        (f"{a}(P, B), scaled(B, {k}, A)", lambda r: {(p, times(x, constant)) for p, x in r[a]}),
        (f"{a}(P, B), {b}(P, C), A is B + C", lambda r: both(r, plus)),
        (f"{a}(P, B), (old(P) -> A = B ; A is B + {k})",
         lambda r: {(p, x if p in OLD else plus(x, constant)) for p, x in r[a]}),
        (f"boss(P, Q), {a}(Q, A)", lambda r: linked(r, a, BOSS)),
        (f"knows(P, Q), {name}(Q, A)", lambda r: linked(r, name, KNOWS)),
        (f"call({a}, P, A)", lambda r: r[a]),
        (f"{a}(P, B), {b}(P, C), (A = B ; A = C)", lambda r: both(r, lambda x, _: x) | both(r, lambda _, y: y)),
    ])  # fmt: skip


class World:
    def __init__(self, seed):
        draw = self.draw = random.Random(seed)
        self.facts = [self.new_fact() for _ in range(draw.randrange(3, 8))]
        self.names, self.rules = ["wage", "pension"], []
        for name in ("p", "q", "r"):
            self.rules += [(name, *clause(draw, name, self.names)) for _ in range(draw.choice([1, 1, 2]))]
            self.names.append(name)

    def new_fact(self):
        name = self.draw.choice(list(TABLES))
        return name, *self.draw.choices(PEOPLE, k=TABLES[name]), moved(self.draw, self.draw.choice([1, 2, 3, 4]))

    def text(self):
        declared = "".join(f"relation {name}/{keys + 1}.\n" for name, keys in TABLES.items())
        rules = "".join(f"{name}(P, A) :- {body}.\n" for name, body, _ in self.rules)
        return RULES + declared + rules + "".join(f"{written(fact)}.\n" for fact in self.facts)

    def relations(self):
        found = {name: {fact[1:] for fact in self.facts if fact[0] == name} for name in [*TABLES, *self.names]}
        for name in self.names:
            while new := {row for own, _, give in self.rules if own == name for row in give(found)} - found[name]:
                found[name] |= new
        return found

    def question(self):
        """A query for a total `T`, and its value; or None for a value, if it must be refused."""
        relations, (a, b) = self.relations(), self.draw.choices(self.names[1:], k=2)
        people, test = self.draw.choice([(PEOPLE, "true"), (OLD, "old(P)"), ({3}, "P = 3")])
        names, goal = self.draw.choice([([a], f"{a}(P, A)"), ([a, b], f"({a}(P, A) ; {b}(P, A))")])
        used = [[row for row in relations[name] if row[0] in people] for name in names]
        is_merged = any(max(Counter((p, x[0]) for p, x in each).values(), default=0) > 1 for each in used)
        forms = ["aggregate_all(sum(A), ({}), T)", "findall(A, ({}), _L), msort(_L, _M), sum_list(_M, T)"]
        total = sum(x[0] for _, x in set().union(*used))
        return self.draw.choice(forms).format(f"{goal}, {test}"), None if is_merged else total


def written(fact):
    return f"{fact[0]}({', '.join(map(str, [*fact[1:-1], fact[-1][0]]))})"


def check(base, world):
    query, total = world.question()
    if total is None:
        with pytest.raises(EvaluationError, match="repeats: merge"):
            print(world.text(), query, rows(base, query))
    else:
        assert rows(base, query) == {(total,)}, (world.text(), query)


@pytest.mark.parametrize("how", ["backward", "forward", "columns"])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_total_counts_every_amount_or_is_refused(seed, how, monkeypatch):
    if how == "columns":
        force_columns(monkeypatch)
    world = World(seed)
    base = base_of(world.text(), derive=how == "forward")
    for _ in range(4):
        check(base, world)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_derived_total_follows_changes(seed):
    world = World(seed)
    state = world.draw.getstate()
    base = base_of(f"{world.text()} total(T) :- {world.question()[0]}.")
    for step in range(6):
        draw, world.draw = world.draw, random.Random()
        world.draw.setstate(state)
        total, world.draw = world.question()[1], draw
        if total is None:
            with pytest.raises(EvaluationError, match="repeats: merge"):
                rows(base, "total(T)")
        else:
            assert rows(base, "total(T)") == {(total,)}, world.text()
            derivation.derive(base)
        if step % 3 < 2 or not world.facts:
            world.facts.append(fact := world.new_fact())
            change(base, add=[written(fact)])
        else:
            gone = written(draw.choice(world.facts))
            world.facts = [fact for fact in world.facts if written(fact) != gone]
            change(base, remove=[gone])
