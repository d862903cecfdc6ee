"""What is learned from one state must be true in every other. Taking the steps and asking the goal is the oracle.

Each check counts the cases in which its premise held, so that a test cannot pass by finding none.
"""

from contextlib import suppress
from random import Random

import pytest
import random_domains as domains

from kbshell import LimitError
from kbshell.engine.concepts.regression.negation import Unregressable
from kbshell.kb.change import Change

SEEDS = range(30)
STATES = 12

pytestmark = pytest.mark.filterwarnings("ignore::kbshell.KBWarning")


def conjunction(conditions):
    return ", ".join(conditions) or "true"


def lawful_state(random, kb):
    while True:
        with kb.base.supposing(state := domains.state(random)):
            if not kb.base.violation():
                return state


def other_states(random, kb):
    for _ in range(STATES):
        with kb.base.supposing(lawful_state(random, kb)):
            yield


def check_regression(random):
    kb, text = domains.domain(random, nevers=random.randint(0, 1))
    claims, cases = [], 0
    with kb.base.supposing(lawful_state(random, kb)):
        for attempt in range(4):
            plan = domains.working_plan(random, kb) if attempt else [domains.step(random) for _ in range(2)]
            goal = domains.goal(random)
            with suppress(Unregressable, LimitError):
                conditions = kb.regress(goal, plan=plan).to_json()["conditions"]
                if kb.validate(goal, plan=plan):
                    assert conditions is not None and kb.holds(conjunction(conditions)), (text, goal, plan, conditions)
                claims.append((goal, plan, conditions))
    for _ in other_states(random, kb):
        for goal, plan, conditions in claims:
            if conditions is None:
                assert not kb.validate(goal, plan=plan), (text, goal, plan)
            elif kb.holds(conjunction(conditions)):
                assert kb.validate(goal, plan=plan), (text, goal, plan, conditions)
                cases += 1
    return cases


def check_generalization(random):
    kb, text = domains.domain(random)
    body = ", ".join(domains.condition(random, ["X", "Y"]) for _ in range(2))
    kb.add(f"g(X, Y) :- level(X, L), size(Y, S), M is L + 1, M * 2 > S - {random.randint(0, 3)}, {body}.")
    rules, cases = [], 0
    with kb.base.supposing(domains.state(random)):
        for answer in list(kb.ask("g(X, Y)"))[:3]:
            rules.append(rule := kb.generalize("g(X, Y)", **answer).to_json())
            assert kb.holds(f"{conjunction(rule['conditions'])}, {rule['head']} = g({answer['X']}, {answer['Y']})")
    for _ in other_states(random, kb):
        for rule in rules:
            assert not kb.holds(f"{conjunction(rule['conditions'])}, not {rule['head']}"), (text, body, rule)
            cases += kb.holds(conjunction(rule["conditions"]))
    return cases


def check_recognition(random):
    kb, text = domains.domain(random)
    kb.base.apply(first := domains.state(random))
    plan = domains.working_plan(random, kb)
    goals = [goal for goal in [domains.goal(random) for _ in range(6)] if kb.validate(goal, plan=plan)]
    if not plan or not goals:
        return 0
    example, cases = plan[0].split("(")[1][0], 0
    with suppress(Unregressable):
        concept = kb.formulate(goals[0], name="k", target=example, plan=plan)
        assert example in set(concept.members) & set(concept.recognized) & set(concept.ready), (text, concept)
        kb.base.apply(Change(remove=first.add))
        for _ in other_states(random, kb):
            assert not kb.holds("recognized(k, X), not k(X)"), (text, concept)
            cases += kb.holds("recognized(k, _)")
    return cases


@pytest.mark.parametrize("check", [check_regression, check_generalization, check_recognition])
def test_soundness(check):
    assert sum(check(Random(seed)) for seed in SEEDS) > 2 * len(SEEDS)
