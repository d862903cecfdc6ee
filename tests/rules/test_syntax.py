"""Reading and writing text."""

import contextlib
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rule_helpers import base_of, rows

from kbshell.kb.errors import KBError, ReadError
from kbshell.kb.syntax.operators import ALIASES, STANDARD
from kbshell.kb.syntax.reader import read_command, read_program, read_term
from kbshell.kb.syntax.writer import write, write_clause, write_statement
from kbshell.kb.terms import NIL, Struct, Var, make_list, number
from kbshell.kb.unify import canonical

names = (
    st.sampled_from(
        [*STANDARD.infix, *STANDARD.prefix, *ALIASES, "a", "f", "[]", "{}", "|", ".", "never", "A", "", "é", "0"]
    )
    | st.text()
)
leaves = (
    names
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False).map(number)
    | st.sampled_from([NIL, Var("X"), Var("X"), Var("_"), Var("_Y")])
)
terms = st.recursive(
    leaves,
    lambda inner: (
        st.builds(lambda name, args: Struct(name, tuple(args)), names, st.lists(inner, min_size=1, max_size=3))
        | st.builds(make_list, st.lists(inner, max_size=3), inner)
    ),
    max_leaves=12,
)


@given(terms)
@settings(max_examples=400, derandomize=True, database=None, deadline=None)
def test_what_is_written_reads_back(term):
    assert canonical((read_term(write(term)),)) == canonical((term,))


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ('a ← \\+ b, c <= 2.0, d != "e"', "a :- not b, c =< 2, d \\= e"),
        ("on(a, table) /* why */ % not\n", "on(a, 'table')"),
        ("[0'a, 0x1f, 1_000, 1e3, - 1]", "[97, 31, 1000, 1000, -(1)]"),
        ("'it''s\\x41\\'", '"it\'sA"'),
        ("a:-\\+b,c>-1,d=<-e,f is 2*-(3),g->-1", "a :- not b, c > -1, d =< -e, f is 2 * -(3), g -> -1"),
        ("a:-b", "a :- b"),
        ("shop:tea-3:x = y", "=(:(shop, :(-(tea, 3), x)), y)"),
        ("1 + 2 xor 3 * 4 \\/ 5", "\\/(+(1, *(xor(2, 3), 4)), 5)"),
        ("[- 2 ** 2, -2 ** 2, 2 ^ 3 ^ 4, -a * b]", "[-(**(2, 2)), **(-2, 2), ^(2, ^(3, 4)), *(-(a), b)]"),
        ("f(a ; b, c :- d, [e -> f, g | h ; i], (j, k))", "f((a ; b), (c :- d), [(e -> f), g | (h ; i)], ','(j, k))"),
        ("1 - 2 - 3 * -4", "-(-(1, 2), *(3, -4))"),
    ],
)
def test_spellings(text, same):
    assert read_term(text) == read_term(same)


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("a(1).\nb(1 2).", "2:5", "expected `,` or `)`"),
        ("a(1).\nb(1)\nc(1).", "3:1", "full stop"),
        ("a(1).\nb('x).", "2:3", "never closed"),
        ("Parent(a).", "1:1", "variable"),
        ("a(“x”).", "1:3", "U+201C"),
        ("operator go pree: a.", "1:13", "did you mean `pre`"),
        (":- table p(_, first).", "1:4", "aggregate_all"),
        ("a(" + "f(" * 200_000, "1:10003", "nested"),
    ],
)
def test_errors_have_a_place(text, place, words):
    with pytest.raises(ReadError) as raised:
        read_program(text, "x.kb")
    assert raised.value.source.exact == f"x.kb:{place}" and words in raised.value.message


def test_directives_declare_only_what_is_dynamic():
    text = ":- use_module(library(lists), [last/2]). :- table p/1 as subsumptive. :- dynamic q/1, r/2 as incremental."
    assert list(map(write_statement, read_program(text, "x.kb").declare)) == ["relation q/1.", "relation r/2."]


def test_statement_words_are_not_reserved():
    change = read_program("never(a). say = 1. operator. never a, not b. say(x) :- never(x).", "x.kb")
    assert list(map(write_statement, change.declare)) == ["never a, not b."]
    assert list(map(write_clause, change.add)) == ["say = 1.", "operator.", "say(x) :- never(x)."]
    vocabulary = {"query": ["limit"], "plan": ["optimal"]}
    assert [read_command(text, vocabulary).word for text in ("plan", "plan(X) limit: 1", "plan not a")] == [
        "plan", "query", "plan"
    ]  # fmt: skip


def test_a_colon_starts_a_section_only_after_a_key_or_before_a_space():
    vocabulary = {"query": ["limit"]}
    command = read_command("x = shop:tea-3, not a:b limit:2", vocabulary)
    assert (command.subject, command.sections) == (read_term("x = :(shop, tea-3), not(:(a, b))"), {"limit": 2})
    for text, words in [("x = limit:2", "expected a term"), ("x limt:2", "did you mean `limit`")]:
        with pytest.raises(ReadError, match=words):
            read_command(text, vocabulary)


def test_the_bulk_reader_agrees_with_the_parser():
    rng = random.Random(1)
    makers = [
        lambda: str(rng.randrange(-(10**15), 10**15) // 10 ** rng.randrange(15)),
        lambda: f"k{rng.randrange(10 ** rng.randrange(1, 12))}",
        lambda: rng.choice(["007", "2.0", "-0.25", "'Ørsted A'", '"12"', "''", "x", str(2**70), "y" * 70]),
    ]
    facts = [f"v({', '.join(make() for make in makers)})" for _ in range(25_000)]
    facts[20_000:20_003] = ["v(1, 'a, b', f(x))", "v([[], 'a]', [1.50]], g(h(-1), \"(\"), [])", "v([a|b], 1, 1)"]
    base = base_of("% first\n" + "".join(f"{fact}.\n" for fact in facts))
    assert rows(base, "v(A, B, C)") == {read_term(fact).args for fact in facts}
    assert [base.store.source_of(read_term(facts[i])).line for i in (7, 20_000, 24_999)] == [9, 20_002, 25_001]


def test_facts_with_pairs_are_read_in_bulk_as_the_parser_reads_them():
    rng = random.Random(3)
    values = ["a", "not", "mod", "-1", "2.50", "'A = b'", "'x, ]'", "'it''s'", r"'a\'b'", '"[=]"', "''"]

    def term(depth):
        items = [term(depth - 1) for _ in range(rng.randint(1, 3))] if depth else []
        pair = rng.choice(["=", " = "]).join(rng.choices(values, k=2))
        nested = [f"[{', '.join(items)}]", f"f({','.join(items)})"] * 2 if items else []
        return rng.choice([rng.choice(values), pair, pair, "[]", *nested])

    facts = [f"v({i}, k = {i}, {term(3)})" for i in range(2000)]
    text = "".join(f"{fact}.\n" for fact in facts)
    assert not read_program(text, "x.kb").add
    assert rows(base_of(text), "v(A, B, C)") == {read_term(fact).args for fact in facts}
    long_run = base_of("".join(f"v({i}, key = value{i}).\n" for i in range(20_000)))
    assert rows(long_run, "v(19999, K = V)") == {("key", "value19999")}


def test_many_facts_of_one_shape_are_read_and_joined_with_their_compounds():
    rng = random.Random(2)
    spots = [(i, rng.randrange(-9, 90), rng.choice(["a", "'a'", "'B c'", "2.50", "7"])) for i in range(30_000)]
    facts = [f"at(o{i}, spot(row({x}),{y}), {x})" for i, x, y in spots]
    facts += ["at(o1, spot(row(1, 2), 7), 1)", "at(o2, spot([1, b], 7), 1)", "at(o3, 5, 1)", "want(1)", "want(2)"]
    base = base_of("".join(f"{fact}.\n" for fact in facts))
    assert rows(base, "at(A, B, C)") == {read_term(fact).args for fact in facts[:-2]}
    assert rows(base, "want(_X), at(O, spot(row(_X), 7), _X)") == {
        (f"o{i}",) for i, x, y in spots if x in (1, 2) and y == "7"
    }
    assert rows(base, "at(O, spot([H|T], _), _)") == {("o2", 1, read_term("[b]"))}


def test_damaged_programs_give_answers_or_errors():
    text = (
        "n(1). n(2). p(X, [Y|_]) :- n(X), not n(3), (X > 1 -> Y is X / 2 ; aggregate_all(sum(Z), n(Z), Y)). never n(9)."
    )
    pieces = [*"()[],.|;'\"\\_XYZ0 -", " :- ", " not ", "fail", "call(", "1e999", "\0"]
    outcomes = set()
    for seed in range(1500):
        rng = random.Random(seed)
        cut = rng.randrange(len(text))
        damaged, outcome = text[:cut] + rng.choice(pieces) + text[cut + rng.randrange(4) :], "refused"
        with contextlib.suppress(KBError):
            rows(base_of(damaged, derive=seed % 2), "p(A, B)")
            outcome = "answered"
        outcomes.add(outcome)
    assert outcomes == {"refused", "answered"}
