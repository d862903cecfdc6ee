"""Each predicate of the library is one relation, however it is called."""

import os
import random
from itertools import product

import pytest
from library_oracle import ORACLES, Compound
from rule_helpers import base_of, change, force_columns, rows

import kbshell
from kbshell.engine.rules.builtins import BUILTINS, dates, documents, library_keys
from kbshell.kb.errors import EvaluationError
from kbshell.kb.syntax.writer import write, write_key
from kbshell.kb.terms import Struct, list_items, make_list

SEEDS = range(1 + int(os.environ.get("KBSHELL_SEEDS", 0)) // 100)
CLOSURES = ("maplist", "foldl", "include", "exclude", "partition")


def to_term(value):
    if isinstance(value, Compound):
        return Struct(value.name, tuple(map(to_term, value.args)))
    return make_list(list(map(to_term, value))) if isinstance(value, tuple) else value


def to_value(term):
    if (items := list_items(term)) is not None:
        return tuple(map(to_value, items))
    return Compound(term.name, tuple(map(to_value, term.args))) if isinstance(term, Struct) else term


def written(value):
    return write(to_term(value), 999)


def answers(base, goal):
    return {tuple(map(to_value, row)) for row in rows(base, goal)}


def join_program(draw, name, tables):
    """Rules that join a table for each argument through the predicate: directly, through rules, and interpreted."""
    names = [f"V{i}" for i in range(len(tables))]
    head, lookups = ", ".join(names), [f"t{i}(V{i})" for i in range(len(tables))]
    goal = f"{write(name)}({', '.join([tables[0][0], *names[1:]] if name in CLOSURES else names)})"
    inner = draw.sample(lookups, draw.randrange(len(lookups) + 1))
    bodies = {
        "plain": [goal, *lookups],
        "inner": [goal, *inner],
        "outer": [f"inner({head})", *(each for each in lookups if each not in inner)],
        "branch": [f"({goal} ; fail)", *lookups],
        "opened": ["any(Open)", "same(Open, V0)", goal, *lookups],
    }
    rules = [f"{rule}({head}) :- {', '.join(draw.sample(body, len(body)))}." for rule, body in bodies.items()]
    facts = [f"t{i}({written(value)})." for i, table in enumerate(tables) for value in table]
    return "\n".join([*facts, *rules, "any(_). same(X, X)."]), head


def test_the_oracle_knows_the_whole_library():
    longer = {("maplist", 5), ("foldl", 5), ("foldl", 6)}  # the same rules as the shorter ones
    grammars = [("phrase", 2), ("phrase", 3)]  # these take a grammar, so cases/prolog/grammars.kb tests them
    assert {*library_keys()} - {
        *dates.TABLE,
        *documents.TABLE,
        ("instance_of", 2),
        *longer,
        *grammars,
    } == ORACLES.keys()


@pytest.mark.parametrize("key", [key for key in ORACLES if key[1]], ids=write_key)
def test_a_join_gives_the_relation_whichever_table_is_small(key, monkeypatch):
    domains, holds = ORACLES[key]
    relation = [row for row in product(*domains) if holds(*row)]
    for seed, small in product(SEEDS, range(key[1])):
        draw = random.Random(f"{key} {seed} {small}")
        row = draw.choice(relation)
        tables = [[row[i]] if i == small else domain for i, domain in enumerate(domains)]
        expected = {each for each in relation if each[small] == row[small]}
        text, head = join_program(draw, key[0], tables)
        with monkeypatch.context() as patch:
            if draw.random() < 0.3:
                force_columns(patch)
            base = base_of(text, derive=draw.random() < 0.3 and key[0] not in CLOSURES)
            for rule in ("plain", "outer", "branch", "opened"):
                assert answers(base, f"{rule}({head})") == expected, text


@pytest.mark.parametrize("key", [key for key in ORACLES if key in BUILTINS], ids=write_key)
def test_each_mode_gives_only_rows_of_the_relation_and_an_exact_one_gives_them_all(key):
    domains, holds = ORACLES[key]
    relation = {row for row in product(*domains) if holds(*row)}
    for mode in (*BUILTINS[key].modes, *BUILTINS[key].join_modes):
        outputs = [i for i in range(key[1]) if i not in mode.inputs]
        for given in product(*[domains[i] for i in mode.inputs]):
            expected = {
                tuple(row[i] for i in outputs) for row in relation if tuple(row[i] for i in mode.inputs) == given
            }
            try:
                found = [tuple(map(to_value, row)) for row in mode.run(*map(to_term, given))]
            except EvaluationError:
                assert not expected and mode not in BUILTINS[key].join_modes, given
                continue
            known = {row for row in found if all(value in domains[i] for i, value in zip(outputs, row))}
            assert len(set(found)) == len(found)
            assert known == expected if mode.exact else known <= expected, given


@pytest.mark.parametrize("key", [key for key in BUILTINS if BUILTINS[key].join_modes], ids=write_key)
def test_a_join_that_can_run_either_way_passes_over_a_value_of_the_wrong_type(key):
    domains, holds = ORACLES[key]
    row = next(row for row in product(*domains) if holds(*row))
    for large in range(key[1]):
        strays = [[Compound("stray", (n,)) for n in range(30 if i == large else 1)] for i in range(key[1])]
        text, head = join_program(random.Random(large), key[0], [[value, *more] for value, more in zip(row, strays)])
        assert answers(base_of(text), f"plain({head})") == {row}, text


@pytest.mark.parametrize("columns", [False, True])
def test_many_calls_to_a_split_are_not_answered_by_listing_it(columns, monkeypatch):
    if columns:
        force_columns(monkeypatch)
    facts = "".join(f"id('{i % 20}-a{i}'). " for i in range(600)) + "".join(f"n({i}). " for i in range(200))
    rule = "ids(N, K) :- n(N), aggregate_all(count, (id(I), atom_concat(N, Rest, I), sub_atom(Rest, 0, 1, _, '-')), K)."
    assert rows(base_of(facts + rule), "ids(N, K)") == {(n, 30 if n < 20 else 0) for n in range(200)}


def test_a_change_under_a_negation_leaves_the_direction_of_a_split_alone():
    rules = "id(a7). id(a8). free(I) :- id(I), atom_concat(a, N, I), not used(N). used('7'). "
    base = base_of(rules + "used(7).", derive=True)
    change(base, remove=["used(7)"])
    assert rows(base, "free(I)") == rows(base_of(rules), "free(I)") == {("a8",)}


@pytest.mark.filterwarnings("ignore::kbshell.KBWarning")
@pytest.mark.parametrize("body", ["name(X, _)", "not name(X, _)", "call(name, X, _)", "maplist(name, [X], _)"])
def test_a_standard_name_is_refused_until_a_later_load_defines_it(body):
    kb = kbshell.KnowledgeBase()
    kb.add(f"p(a). q(X) :- p(X), {body}.")
    with pytest.raises(EvaluationError, match=r"`name/2` is not supported.*`atom_codes`.*`relation name/2.`"):
        kb.holds("q(a)")
    kb.add("name(a, ann).")
    assert kb.holds("q(a)") != body.startswith("not")
