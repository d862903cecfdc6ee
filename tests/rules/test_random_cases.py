"""Cases that take turns on a stage answer as the naive model does, and fail as an overlay of their own does."""

import os
import random
from dataclasses import replace

import pytest
from oracle import NUMBERS, STORED, Program, RuleMaker, atom, model, random_fact, random_program
from rule_helpers import force_columns

import kbshell
from kbshell.engine.api import staging
from kbshell.engine.rules import refilling
from kbshell.engine.rules.backward import chainer, rule_sets
from kbshell.kb.syntax.reader import read_term

TESTS = {"s": 0, "t": 0, "u": 1, "v": 2}  # predicates of one rule, whose code can stand in for a call
SEEDS = range(int(os.environ.get("KBSHELL_SEEDS", 8)))


def key_of(fact):
    """The relation `c` has its first argument as its key."""
    return fact.split(",")[0] if fact.startswith("c(") else fact


def with_facts(program, facts):
    return replace(program, facts=list({key_of(fact): fact for fact in [*program.facts, *facts]}.values()))


def random_goal(rng, program):
    """A goal, and the function that picks its answers from a model."""
    name = rng.choice(list(program.derived))
    given = [rng.choice(program.constants) if rng.random() < 0.4 else None for _ in range(program.derived[name])]

    def answers(facts):
        fitting = [row for row in facts[name] if all(g is None or read_term(g) == v for g, v in zip(given, row))]
        return {tuple(v for g, v in zip(given, row) if g is None) for row in fitting}

    return atom(name, [value or f"X{i}" for i, value in enumerate(given)]), answers


def random_case(rng, program, names):
    """Some facts, and the arguments of `assuming` that give them."""
    arities = {name: (STORED | program.derived)[name] for name in names}
    facts = [random_fact(rng, program.constants, arities) for _ in range(rng.choice([0, 1, 2, 4, 4, 40]))]
    facts = list({key_of(fact): fact for fact in facts}.values())
    if not all(arities.values()) or rng.random() < 0.3:
        return facts, ["".join(f"{fact}. " for fact in facts)], {}
    return facts, [], {name: [term.args for term in map(read_term, facts) if term.name == name] for name in names}


def outcome(ask):
    try:
        return ask()
    except kbshell.KBError as error:
        return type(error), str(error)


@pytest.mark.parametrize("storage", ["rows", "columns"])
@pytest.mark.parametrize("seed", SEEDS)
def test_cases_agree_with_the_naive_model(seed, storage, monkeypatch):
    monkeypatch.setattr(refilling, "_FEW_ROWS", -1 if seed % 3 else 64)
    if storage == "columns":
        force_columns(monkeypatch)
    rng = random.Random(seed)
    program = with_facts(random_program(rng), [])
    stored, goals = model(program), [random_goal(rng, program) for _ in range(12)]
    nevers = [(goal, answers) for goal, answers in goals[4:] if not answers(stored)][: seed % 4]
    kb = kbshell.KnowledgeBase()
    kb.add(program.text() + "relation c/2 key: 1. " + "".join(f"never {goal}. " for goal, _ in nevers))
    if seed % 2:
        kb.derive()
    choices = [rng.sample([*STORED, *STORED, *program.derived], rng.randint(1, 3)) for _ in range(2)]
    cases = [(kb, program)]
    for _ in range(12):
        origin, before = rng.choice([cases[0], cases[0], cases[-1]])
        facts, texts, named = random_case(rng, program, rng.choice(choices))
        expected = model(after := with_facts(before, facts))
        if any(answers(expected) for _, answers in nevers):
            with pytest.raises(kbshell.NeverError):
                origin.assuming(*texts, **named)
            continue
        cases.append((origin.assuming(*texts, **named), after))
        for case, known in [(cases[-1][0], expected), ((other := rng.choice(cases))[0], model(other[1]))]:
            for goal, answers in goals[:4]:
                assert (set(case.ask(goal).rows), case.holds(goal)) == (answers(known), bool(answers(known))), goal


@pytest.mark.filterwarnings("ignore::kbshell.KBWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_a_stage_fails_as_an_overlay_does(seed, monkeypatch):
    """With nothing declared, totals may merge amounts, relations may be undefined, and values may be of any type."""
    rng = random.Random(seed)
    program = random_program(rng)
    program.facts = [fact for fact in program.facts if fact[0] != "abcd"[seed % 4]]
    goals = [random_goal(rng, program)[0] for _ in range(4)]
    program.constants = [*program.constants * 4, "oops"]
    names = rng.sample(list(STORED), 2)
    cases = [random_case(rng, program, names)[1:] for _ in range(12)]

    def outcomes():
        kb = kbshell.KnowledgeBase()
        kb.add(program.text().split("\n", 1)[1])
        if seed % 2:
            outcome(kb.derive)
        return [outcome(lambda: kb.assuming(*t, **n).ask(goal).rows) for t, n in cases for goal in goals]  # noqa: B023

    staged = outcomes()
    monkeypatch.setattr(staging, "can_stage", lambda base, key: False)
    assert staged == outcomes()


@pytest.mark.parametrize("seed", SEEDS)
def test_rules_that_are_compiled_together(seed, monkeypatch):
    """Relations have one row for a while, so that the code counts on that, and then other numbers of rows."""
    monkeypatch.setattr(chainer, "_MANY_PLANS", 0)
    monkeypatch.setattr(rule_sets, "_OFTEN", 2)
    rng = random.Random(seed)
    program = Program(NUMBERS, [], [], {"p": 1, "q": 1} | TESTS)
    makers = [
        RuleMaker(rng, NUMBERS, below, {name: 1}, False)
        for name, below in [("p", STORED | TESTS), ("q", STORED | {"p": 1})]
    ]
    for name, maker in zip("pq", makers):
        rules = [maker.rule(name, recursive=seed % 4 == 0) for _ in range(10)]
        program.strata.append(
            [(rng.choice([head, f"{name}({number})"]), goals) for number, (head, goals) in enumerate(rules)]
        )
    tests = [RuleMaker(rng, NUMBERS, STORED, {name: arity}, False).rule(name, False) for name, arity in TESTS.items()]
    program.strata.insert(0, tests)
    kb = kbshell.KnowledgeBase()
    kb.add(program.text())
    for number in range(24):
        sizes = {name: 1 if number < 10 or name > "abcd"[seed % 4] else rng.randrange(4) for name in STORED}
        facts = [random_fact(rng, NUMBERS[:3], {name: STORED[name]}) for name in STORED for _ in range(sizes[name])]
        expected = model(replace(program, facts=facts))
        case = kb.assuming(**{name: list(expected[name]) for name in STORED})
        assert (set(case.ask("q(X)").rows), set(case.ask("p(X)").rows)) == (expected["q"], expected["p"])
        assert case.holds("q(X)", X=number % 3) == ((number % 3,) in expected["q"])
