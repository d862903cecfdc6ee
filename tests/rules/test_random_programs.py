"""Both chainers and incremental maintenance, on rows and on columns, against the naive evaluator and clingo."""

import os
import random
import re

import clingo
import networkx as nx
import pytest
from oracle import NUMBERS, STORED, atom, model, random_fact, random_program
from rule_helpers import base_of, change, force_columns, rows

from kbshell.engine.core import derivation, editing
from kbshell.kb.syntax.reader import read_term
from kbshell.kb.syntax.writer import write

SEEDS = range(int(os.environ.get("KBSHELL_SEEDS", 50)))
ODD_NAMES = [
    *("'$rate'", "'$object'", "'$step0'", "query", "only", "nth1", "append", "object", "repeats", "answer"),
    *("'two words'", "'Upper'", "'_'", "'é'", "'a/2'", "lambda", "'__class__'", "count", "bag"),
]


@pytest.fixture(params=["rows", "columns", "small chunks"])
def storage(request, monkeypatch):
    if request.param != "rows":
        force_columns(monkeypatch, small_chunks=request.param == "small chunks")


def open_goal(name, arity):
    return atom(name, [f"X{i}" for i in range(arity)])


def assert_agrees(base, program, rng):
    expected = model(program)
    for name, arity in rng.sample(list(program.derived.items()), len(program.derived)):
        for _ in range(3):
            given = [rng.choice(program.constants) if rng.random() < 0.6 else None for _ in range(arity)]
            goal = atom(name, [value or f"X{i}" for i, value in enumerate(given)])
            fitting = [row for row in expected[name] if all(g is None or read_term(g) == v for g, v in zip(given, row))]
            assert rows(base, goal) == {tuple(v for g, v in zip(given, row) if g is None) for row in fitting}, goal
        if rng.random() < 0.7:
            assert rows(base, open_goal(name, arity)) == expected[name], name


@pytest.mark.parametrize("derive", [False, True], ids=["backward", "forward"])
def test_answers_in_any_order(storage, derive):
    for seed in SEEDS:
        rng = random.Random(seed)
        program = random_program(rng)
        print(seed, text := program.text(rng))
        assert_agrees(base_of(text, derive), program, rng)


@pytest.mark.parametrize("derive", [False, True], ids=["as asked", "derived"])
def test_changes_to_facts_and_rules(storage, derive):
    for seed in SEEDS:
        rng = random.Random(-seed)
        program = random_program(rng)
        print(seed, text := program.text())
        base = base_of(text, derive)
        name, arity = list(program.derived.items())[-1]
        editing.watch(base, read_term(open_goal(name, arity)))
        for _ in range(5):
            before = model(program)[name]
            changed = random_change(base, program, rng)
            after = model(program)[name]
            for found, wanted in ((changed.gained, after - before), (changed.lost, before - after)):
                assert set(map(write, found)) == {atom(name, [*map(write, row)]) for row in wanted}
            assert_agrees(base, program, rng)


def random_change(base, program, rng):
    stratum = rng.choice(program.strata)
    if rng.random() < 0.15 and len(stratum) > 1:
        head, goals = stratum.pop(rng.randrange(len(stratum)))
        rule = read_term(f"{head} :- {', '.join(goals)}")
        print("without", write(rule))
        return base.apply(editing.Change.of(remove=[rule] * all((head, goals) != other for other in stratum)))
    remove = rng.sample(program.facts, min(len(program.facts), rng.choice([0, 1, 1, 3])))
    add = [random_fact(rng, program.constants) for _ in range(rng.choice([0, 1, 1, 3]))]
    print("add", add, "remove", remove)
    if rng.random() < 0.2:
        change(base, add, remove)
        base.undo()
    program.facts = list(dict.fromkeys([fact for fact in program.facts if fact not in remove] + add))
    return change(base, add, remove)


@pytest.mark.parametrize("derive", [False, True], ids=["backward", "forward"])
def test_one_wrapper_around_every_predicate(storage, derive):
    def wrapped(text):
        return re.sub(r"\bp\d\d\b(\((?:[^()]|\([^()]*\))*\))?(?!/)", r"holds(\g<0>)", text)

    for seed in SEEDS[:25]:
        rng = random.Random(seed)
        program = random_program(rng)
        base = base_of(wrapped(program.text(rng)), derive)
        for _ in range(3):
            true = model(program)
            expected = {atom(name, [*map(write, row)]) for name in program.derived for row in true[name]}
            assert {write(fact) for (fact,) in rows(base, "holds(X)")} == expected, seed
            program.facts.append(random_fact(rng, program.constants))
            change(base, program.facts[-1:])


def test_facts_that_no_rule_can_use_change_no_answer():
    """They do change the sizes of the relations, and so the order of the joins."""
    for seed in SEEDS[:25]:
        rng = random.Random(seed)
        program = random_program(rng)
        print(seed, text := program.text())
        base = base_of(re.sub(r"\b([a-d])(\(|/\d)", _with_room_for_strangers, text), derive=seed % 2)
        for name in rng.sample(list(STORED), 2):
            change(base, [atom(name, [f"stranger{i % 9}", *[str(i)] * STORED[name]]) for i in range(200)])
            assert_agrees(base, program, rng)


def _with_room_for_strangers(found):
    """A stored predicate gets a first argument, which is `ours` in all the program's own facts and goals."""
    name, rest = found.groups()
    return f"{name}(ours, " if rest == "(" else f"{name}/{STORED[name] + 1}"


@pytest.mark.parametrize("derive", [False, True], ids=["backward", "forward"])
def test_the_spelling_of_a_name_changes_no_answer(derive):
    for seed in SEEDS[:25]:
        rng = random.Random(seed)
        program = random_program(rng)
        names = dict(zip(STORED | program.derived, rng.sample(ODD_NAMES, len(ODD_NAMES))))
        print(seed, text := renamed(program.text(rng), names))
        base, expected = base_of(text), model(program)
        if derive:
            derived = derivation.derive(base)
            assert {name for name, _ in [*derived.counts, *derived.on_call]} >= {
                read_term(names[name]) for name in program.derived
            }
        for name, arity in program.derived.items():
            assert rows(base, open_goal(names[name], arity)) == expected[name], name


def renamed(text, names):
    """With these names for its predicates, and for two variables the names that the engine gives its own."""
    return re.sub(r"\w+", lambda word: (names | {"V1": "Value", "V2": "Given"}).get(word[0], word[0]), text)


def test_against_clingo():
    for seed in SEEDS:
        program = random_program(random.Random(seed), NUMBERS, plain=True)
        base, control = base_of(program.text()), clingo.Control(["--warn=none"])
        rules = [
            f"{head} :- {'; '.join(map(in_clingo, goals))}" for stratum in program.strata for head, goals in stratum
        ]
        control.add("".join(f"{clause}.\n" for clause in program.facts + rules))
        control.ground([("base", [])])
        with control.solve(yield_=True) as found:
            (symbols,) = [each.symbols(atoms=True) for each in found]
        for name, arity in (STORED | program.derived).items():
            expected = {tuple(arg.number for arg in each.arguments) for each in symbols if each.name == name}
            assert rows(base, open_goal(name, arity)) == expected, seed


def in_clingo(goal):
    if counted := re.fullmatch(r"aggregate_all\(count, \((.*)\), (\w+)\)", goal):
        return f"{counted[2]} = #count {{ {counted[1]} : {counted[1]} }}"
    if negated := re.fullmatch(r"not \((.*)\)", goal):
        return f"0 = #count {{ 1 : {negated[1]} }}"
    return goal.replace("=\\=", "!=").replace("\\=", "!=").replace("=:=", "=").replace("=<", "<=")


@pytest.mark.parametrize("rule", ["p(X, Z), e(Z, Y)", "e(X, Z), p(Z, Y)", "p(X, Z), p(Z, Y)"])
def test_bound_queries_on_a_closure(storage, rule):
    for seed in SEEDS[:10]:
        rng = random.Random(seed)
        graph = nx.gnm_random_graph(25, 35, seed, directed=True)
        closure = set(nx.transitive_closure(graph).edges)
        edges = "".join(f"e({a}, {b}). " for a, b in graph.edges)
        base = base_of(f"{edges} p(X, Y) :- e(X, Y). p(X, Y) :- {rule}.")
        for node in rng.sample(range(25), 6):
            assert rows(base, f"p({node}, X)") == {(b,) for a, b in closure if a == node}
            assert rows(base, f"p(X, {node})") == {(a,) for a, b in closure if b == node}
            assert bool(rows(base, f"p({node}, {seed})")) == ((node, seed) in closure)
