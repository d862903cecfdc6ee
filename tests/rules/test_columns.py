"""The column machinery against Python's own sets and the scalar arithmetic."""

import os
import random
from contextlib import suppress

import numpy as np
import pytest

from kbshell.engine.rules.builtins.arithmetic import compare, evaluate
from kbshell.engine.rules.columns.arithmetic import compare_columns, evaluate_columns
from kbshell.engine.rules.columns.estimates import Declined
from kbshell.kb.columns.block import Block
from kbshell.kb.columns.rowset import RowSet
from kbshell.kb.columns.symbols import Symbols
from kbshell.kb.relation import Codes, Relation
from kbshell.kb.terms import Struct, Var


@pytest.mark.parametrize("arity", [1, 2, 5])
def test_a_row_set_as_its_rows_widen(arity):
    rng, found, seen = np.random.default_rng(arity), RowSet(arity), set()
    for reach in (3, 9, 200, 200, 10**6, 10**6, 2**61, 5):
        chunks = [rng.integers(-reach, reach, (arity, 700)) for _ in range(2)]
        for chunk in [*chunks, *(np.array(list(seen)[:50]).T for _ in range(bool(seen)))]:
            found.offer([np.ascontiguousarray(column) for column in chunk])
        new = {tuple(row) for chunk in chunks for row in chunk.T.tolist()} - seen
        assert sorted(zip(*(column.tolist() for column in found.take()))) == sorted(new)
        seen |= new


@pytest.mark.parametrize("values", [range(30), [10**k for k in range(25)], ["a", 1, 2.5, -4, Struct("f", (1,)), "b"]])
def test_a_relation_in_rows_and_blocks_at_once(values):
    rng, relation = random.Random(0), Relation(3, Codes())
    expected = {tuple(rng.choices(values, k=3)): 7 for _ in range(500)}
    relation.hold([Block.of(expected, relation.symbols)])
    for stamp in range(1200):
        row = tuple(rng.choices(values, k=3))
        assert relation.stamp(row) == expected.get(row)
        if expected.pop(row, None) is None:
            relation.add(row, expected.setdefault(row, stamp))
        else:
            relation.remove(row)
        pattern = tuple(value if rng.random() < 0.7 else Var() for value in row)
        fitting = {each for each in expected if all(type(p) is Var or p == v for p, v in zip(pattern, each))}
        assert set(relation.matching(pattern)) == fitting
    assert relation.stamped() == expected


def test_arithmetic_on_columns_is_the_scalar_arithmetic():
    rng, symbols, x, y, compared = random.Random(0), Symbols(), Var("X"), Var("Y"), 0
    pools = [[1, -7, 12, 3], [0.1, 0.2, -2.5, 3, 19.99], [2**40, -(2**61), 5], [1 / 3, 0.30000000000000004, 2]]
    pools += [
        [0, 4, 1e-200, 1000, 0.125],
        *([round(rng.uniform(0, 50), places) for _ in range(99)] for places in (2, 20)),
    ]
    unary = ["-", "abs", "sign", "floor", "ceiling", "truncate", "round", "sqrt", "exp", "log", "log10", "sin", "acos"]

    def expression(depth):
        if not depth or rng.random() < 0.2:
            return rng.choice([x, y, x, y, 3, 0.3, -2, 2, "pi"])
        if rng.random() < 0.25:
            return Struct(rng.choice(unary), (expression(depth - 1),))
        if rng.random() < 0.2:
            return Struct(rng.choice(["round", "**"]), (expression(depth - 1), rng.choice([0, 1, 2, -1, 0.5])))
        name = rng.choice(["+", "-", "*", "/", "/", "min", "max", "mod", "//", "rem", "div", "+", "-", "*"])
        return Struct(name, (expression(depth - 1), expression(depth - 1)))

    for _ in range(50 * int(os.environ.get("KBSHELL_SEEDS", 50))):
        pairs = [dict(zip((x, y), pair)) for pair in zip(*(rng.choices(rng.choice(pools), k=5) for _ in "xy"))]
        columns = {variable: symbols.encode([pair[variable] for pair in pairs]) for variable in (x, y)}
        left, right, test = expression(3), expression(1), rng.choice(["<", "=<", "=:="])
        with suppress(Declined):
            found = symbols.decode(evaluate_columns(left, columns, 5, symbols))
            assert found == [evaluate(left, pair) for pair in pairs], (left, pairs)
            compared += 1
        with suppress(Declined):
            mask = np.broadcast_to(compare_columns(test, left, right, columns, symbols), 5)
            assert mask.tolist() == [compare(test, left, right, pair) for pair in pairs], (left, right)
    assert compared > 500
