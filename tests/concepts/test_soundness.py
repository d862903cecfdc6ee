"""What is learned from one state must be true in every other. Taking the steps and asking the goal is the oracle."""

import os
from random import Random

import pytest
import random_domains as domains

from kbshell.engine.concepts.negation import Unregressable

SEEDS = range(int(os.environ.get("SEEDS", 60)))
STATES = 15

pytestmark = pytest.mark.filterwarnings("ignore")


def texts(conditions):
    return ", ".join(conditions) or "true"


def other_states(random, kb):
    for _ in range(STATES):
        with kb.base.supposing(domains.state(random)):
            yield


@pytest.mark.parametrize("seed", SEEDS)
def test_regressed_conditions_are_sufficient(seed):
    random = Random(seed)
    kb, text = domains.domain(random)
    claims = []
    with kb.base.supposing(domains.state(random)):
        for attempt in range(4):
            plan = domains.working_plan(random, kb) if attempt else [domains.step(random) for _ in range(2)]
            goal = domains.goal(random)
            try:
                conditions = kb.regress(goal, plan=plan).to_json()["conditions"]
            except (Unregressable, domains.kbshell.LimitError):
                assert "e(" in text + goal
                continue
            if kb.validate(goal, plan=plan):
                assert conditions is not None and kb.holds(texts(conditions)), (text, goal, plan, conditions)
            claims.append((goal, plan, conditions))
    for _ in other_states(random, kb):
        for goal, plan, conditions in claims:
            if conditions is None:
                assert not kb.validate(goal, plan=plan), (text, goal, plan)
            elif kb.holds(texts(conditions)):
                assert kb.validate(goal, plan=plan), (text, goal, plan, conditions)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_generalized_rule_follows_from_the_theory(seed):
    random = Random(seed)
    kb, text = domains.domain(random)
    body = ", ".join(domains.condition(random, ["X", "Y"]) for _ in range(2))
    kb.add(f"g(X, Y) :- level(X, L), size(Y, S), M is L + 1, M * 2 > S - {random.randint(0, 3)}, {body}.")
    with kb.base.supposing(domains.state(random)):
        rules = []
        for answer in list(kb.ask("g(X, Y)"))[:3]:
            rules.append(rule := kb.generalize("g(X, Y)", **answer).to_json())
            assert kb.holds(f"{texts(rule['conditions'])}, {rule['head']} = g({answer['X']}, {answer['Y']})")
    for _ in other_states(random, kb):
        for rule in rules:
            assert not kb.holds(f"{texts(rule['conditions'])}, not {rule['head']}"), (text, body, rule)


@pytest.mark.parametrize("seed", SEEDS)
def test_what_is_recognized_is_a_member(seed):
    random = Random(seed)
    kb, text = domains.domain(random)
    kb.base.apply(first := domains.state(random))
    plan = domains.working_plan(random, kb)
    goals = [goal for goal in [domains.goal(random) for _ in range(6)] if kb.validate(goal, plan=plan)]
    if not plan or not goals:
        return
    example = plan[0][4]
    try:
        concept = kb.formulate(goals[0], name="k", target=example, plan=plan)
    except Unregressable:
        return
    assert example in concept.members and example in concept.recognized and example in concept.ready, (text, concept)
    kb.base.apply(domains.Change(remove=first.add))
    for _ in other_states(random, kb):
        assert not kb.holds("recognized(k, X), not k(X)"), (text, concept)
