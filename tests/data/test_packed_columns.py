"""Long columns that stay in numpy mean what the same cells would as Python's objects."""

import math
import pickle
import random
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

import kbshell
from kbshell.kb import store
from kbshell.kb.columns import interning
from kbshell.kb.columns.cells import CellReader
from kbshell.kb.columns.packed import Doubles, PackedTexts, _decimals
from kbshell.kb.columns.symbols import Symbols
from kbshell.kb.formats import delimited


def packed(texts):
    lengths = np.array([len(text.encode()) for text in texts])
    return PackedTexts(CellReader("".join(texts).encode()).words(lengths.cumsum() - lengths, lengths.cumsum()))


@pytest.mark.parametrize("multiplier", [interning._MULTIPLIER, 2**61 + 1], ids=["good hash", "poor hash"])
@pytest.mark.parametrize("seed", range(20))
def test_each_term_has_one_code_however_it_arrives(seed, multiplier, monkeypatch):
    monkeypatch.setattr(interning, "_MULTIPLIER", multiplier)
    draw, symbols, codes = random.Random(seed), Symbols(), {}

    def text():
        return "x" * draw.choice([0, 0, 6, 7, 15]) + "".join(draw.choices("abé", k=draw.randrange(4)))

    def decimal():
        return draw.randrange(-99, 99) + draw.choice([0, 0.25, 0.1])

    def any_term():
        return draw.choice([text(), decimal(), "y" * 70, "a\n", "a\0", "\ud800", 2**70, kbshell.Struct("f", (text(),))])

    for _ in range(25):
        make, column = draw.choice(
            [(text, packed), (decimal, lambda each: Doubles(np.array(each, float))), (any_term, list)]
        )
        terms = [make() for _ in range(draw.choice([1, 3] if column is list else [1, 300]))]
        assert [symbols.find(term) for term in terms if term in codes] == [
            codes[term] for term in terms if term in codes
        ]
        assert all(symbols.find(term) is None for term in terms if term not in codes and type(term) is str)
        for term, code in zip(terms, symbols.encode(column(terms)).tolist()):
            assert codes.setdefault(term, code) == code
        known = np.array(list(codes.values()))
        numbers = [term for term in codes if type(term) in (int, float) and term < 100]
        assert [value for value in symbols.floats(known).tolist() if value == value] == numbers
        assert symbols.term(codes[terms[0]]) == terms[0]
        if draw.random() < 0.3:
            assert symbols.decode(np.array(list(codes.values()))) == list(codes)
    assert symbols.decode(np.array(list(codes.values()))) == list(codes)


CELLS = [
    lambda draw: f"{draw.uniform(-99, 99):.2f}",
    lambda draw: repr(draw.random() * 10.0 ** draw.randrange(-9, 13)),
    lambda draw: f"{draw.randrange(1, 999)}.{draw.randrange(1000):03}",
    lambda draw: str(draw.randrange(-500, 500)),
    lambda draw: f"u{draw.randrange(10**6)}",
    lambda draw: f'"é, {draw.randrange(10**6)}"',
    lambda draw: f"2021-03-{draw.randrange(10, 29)} 10:{draw.randrange(10, 60)}",
]
STRAYS = [
    "",
    "null",
    "007",
    "-0",
    "1.",
    ".5",
    "-",
    "1-2",
    "1.2.3",
    "1e5",
    "1e999",
    "+3",
    " x",
    "x\u00a0",
    "'=x",
    "12.50",
    "12.5",
]


@pytest.mark.filterwarnings("ignore::kbshell.KBWarning")
@pytest.mark.usefixtures("in_scratch_folder")
@pytest.mark.parametrize("seed", range(4))
def test_both_readers_give_the_same_terms(seed, monkeypatch):
    monkeypatch.setattr(store, "COLUMN_ROWS", 1)
    draw = random.Random(seed)
    for turn in range(40):
        makers, (suffix, separator) = (
            draw.choices(CELLS, k=2),
            draw.choice([(".csv", ","), (".csv", ";"), (".facts", "\t")]),
        )
        table = [[make(draw) for make in makers] for _ in range(130)]
        for _ in range(draw.randrange(3)):
            draw.choice(table)[draw.randrange(2)] = draw.choice(STRAYS)
        Path(file := f"t{turn}{suffix}").write_text("".join(separator.join(row) + "\n" for row in table), "utf-8")
        declared, outcomes = draw.choice(["", "", "relation t(a: number, b).", "relation t(a: text, b)."]), []
        for long_text in (0, 10**9):
            monkeypatch.setattr(delimited, "_LONG_TEXT", long_text)
            kb = kbshell.KnowledgeBase()
            kb.add(declared)
            try:
                kb.load(file, name="t", header=False)
                outcomes.append(repr(list(pickle.loads(pickle.dumps(kb)).ask("t(A, B)"))))
            except kbshell.KBError as error:
                outcomes.append(str(error))
        assert outcomes[0] == outcomes[1], file


def long_decimal(draw):
    """Up to 40 digits, often beside a power of two or halfway between two doubles, where rounding is hardest."""
    value = draw.choice([draw.random(), 0.5, 0.0]) * 2.0 ** draw.randrange(-30, 60)
    exact = Decimal(value) + Decimal(math.ulp(value)) * draw.randrange(-4, 5) / 4
    return f"{draw.choice([exact, -exact]):.{draw.randrange(25)}f}"


@pytest.mark.parametrize("seed", range(3))
def test_a_long_decimal_is_the_double_that_python_reads(seed):
    draw = random.Random(seed)
    texts = [long_decimal(draw) for _ in range(10_000)]
    values, _ = _decimals(packed(texts).words)
    assert list(map(repr, values.tolist())) == [repr(float(text)) for text in texts]
