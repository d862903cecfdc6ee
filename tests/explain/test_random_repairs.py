"""Blockers and repairs of random programs, replayed in the naive evaluator."""

import dataclasses
import itertools
import random
import re

import oracle
import pytest

import kbshell
from kbshell.engine.explain.repairs import trials
from kbshell.kb.syntax.reader import read_term
from kbshell.kb.terms import Struct

SAMPLES = [-1000, -3, -1, -0.5, 0, 0.05, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 8.5, 9, 1000]
CHANGING = [f"{name}/{arity}" for name, arity in oracle.STORED.items()]


def holds(goal, model):
    return bool(oracle.solutions(read_term(goal), {}, model))


def holds_after(program, goal, add=(), remove=()):
    gone = set(map(read_term, remove))
    facts = [fact for fact in program.facts if read_term(fact) not in gone] + list(add)
    return holds(goal, oracle.model(dataclasses.replace(program, facts=facts)))


def allows(judge, where, given):
    try:
        return judge.holds(", ".join(where) or "true", **given)
    except kbshell.KBError:  # `1.5 mod 5`
        return False


def instances(repair, rng):
    """The facts to add, for some of the values that `where` allows."""
    names = sorted(set(re.findall(r"\b[A-Z]\w*", " ".join(repair["where"]))))
    choices = list(itertools.product(SAMPLES, repeat=len(names)))
    judge, found = kbshell.KnowledgeBase(), []
    for values in rng.sample(choices, min(len(choices), 200)):
        given = dict(zip(names, values))
        if len(found) < 4 and allows(judge, repair["where"], given):
            found.append([re.sub(r"\w+", lambda word, g=given: str(g.get(word[0], word[0])), f) for f in repair["add"]])
    return found


def false_goals(program, rng):
    model = oracle.model(program)
    goals = dict.fromkeys(oracle.random_fact(rng, program.constants, program.derived) for _ in range(8))
    return model, [goal for goal in goals if not holds(goal, model)][:2]


@pytest.mark.parametrize("seed", range(30))
def test_every_repair_works_throughout_its_range(seed, monkeypatch):
    if seed % 3 == 0:  # as if the base were large
        monkeypatch.setattr(trials, "LARGE", 0)
    rng = random.Random(seed)
    program = oracle.random_program(rng)
    kb = kbshell.KnowledgeBase()
    kb.add(program.text(rng))
    model, goals = false_goals(program, rng)
    for goal in goals:
        result = kb.whynot(goal, changing=CHANGING)
        assert not result.holds and result.blockers and str(result)
        for failure in result.failure.failures():
            assert not kb.holds(str(failure.goal))
            for ticked in [each.goal for miss in failure.misses for each in miss.findings if each.outcome == "held"]:
                assert holds(str(ticked), model) and getattr(ticked, "name", "") not in (";", "->")
        for repair in result.to_json()["repairs"]:
            assert all(read_term(fact).name in oracle.STORED for fact in repair["add"] + repair["del"])
            for add in instances(repair, rng):
                assert holds_after(program, goal, add, repair["del"]), (goal, repair, add)
    for name, arity in (oracle.STORED | program.derived).items():
        pattern = oracle.atom(name, [f"X{i}" for i in range(arity)])
        assert set(kb.ask(pattern).rows) == model[name], "trying repairs changed the base"


@pytest.mark.parametrize("seed", range(20))
def test_where_one_fact_would_do_one_is_found_and_works(seed, monkeypatch):
    if seed % 2:  # as if the base were large, so that a derivation may stand for a trial
        monkeypatch.setattr(trials, "LARGE", 0)
    rng = random.Random(seed)
    program = oracle.random_program(rng, oracle.TEXTS, plain=True)
    kb = kbshell.KnowledgeBase()
    kb.add(program.text(rng))
    single = [([oracle.random_fact(rng, program.constants)], []) for _ in range(12)]
    single += [([], [fact]) for fact in program.facts[:12] if isinstance(read_term(fact), Struct) and fact[0] != "p"]
    for goal in false_goals(program, rng)[1]:
        if any(holds_after(program, goal, add, remove) for add, remove in single):
            repairs = kb.whynot(goal, changing=CHANGING).to_json()["repairs"]
            assert max(len(repairs[0]["add"]), len(repairs[0]["del"])) == 1
            assert all(holds_after(program, goal, repair["add"], repair["del"]) for repair in repairs)
