"""What is learned from one state must be true in every other. A simulator in plain Python is the oracle.

Each check counts the cases in which its premise held, so that a test cannot pass by finding none.
"""

import os
import re
from contextlib import suppress
from random import Random

import pytest
import random_domains as domains
from bases import holding
from simulator import Ambiguous

from kbshell import LimitError
from kbshell.engine.concepts.regression.negation import Unregressable
from kbshell.kb.syntax.reader import read_term
from kbshell.kb.syntax.writer import write
from kbshell.kb.unify import canonical

SEEDS = range(int(os.environ.get("KBSHELL_SEEDS", 25)))
STATES = 12
PREDICATES = "[depqrst]|level|size|fee|cap|last|pays|below"

pytestmark = pytest.mark.filterwarnings("ignore::kbshell.KBWarning")


def conjunction(conditions):
    return read_term(", ".join(conditions) or "true")


def text_of(facts):
    return "".join(sorted(f"{write(fact)}. " for fact in facts))


def check_regression(random):
    text, world = domains.domain(random, nevers=random.randint(0, 1))
    now, *others = [domains.state(random, world) for _ in range(STATES)]
    kb, cases = holding(text + text_of(now)), 0
    for attempt in range(4):
        plan = domains.working_plan(random, world, now) if attempt else [domains.step(random) for _ in range(2)]
        goal = domains.goal(random)
        with suppress(Unregressable, LimitError):
            conditions = kb.regress(goal, plan=plan).to_json()["conditions"]
            for facts in (now, *others):
                with suppress(Ambiguous):
                    works = world.achieves(plan, goal, facts)
                    promised = conditions is not None and world.holds(conjunction(conditions), facts)
                    case = text, text_of(now), goal, plan, conditions, text_of(facts)
                    assert promised == works if facts is now or conditions is None else works or not promised, case
                    cases += promised
    return cases


def check_irrelevant_facts_and_other_names(random):
    def renamed(text):
        """The names keep their order, by which a tie between equally shallow proofs is broken."""
        return re.sub(rf"\b({PREDICATES})(?=[(/])|((?<=maplist\()|(?<=call\())[dpq]\b", r"'\g<0> $'", text)

    def regressed(program, goal, rename):
        with suppress(Unregressable, LimitError):
            conditions = holding(program).regress(goal, plan=plan).to_json()["conditions"]
            return conditions and canonical((conjunction(map(rename, conditions)),))

    text, world = domains.domain(random)
    now = domains.state(random, world)
    plan, goal, program = domains.working_plan(random, world, now), domains.goal(random), text + text_of(now)
    expected = regressed(program, goal, renamed)
    assert regressed(renamed(program + "colour(a, red). size(z, 9)."), renamed(goal), str) == expected, (
        text,
        goal,
        plan,
    )
    return 4 * bool(expected)


def check_generalization(random):
    text, world = domains.domain(random)
    body = ", ".join(domains.condition(random, ["X", "Y"]) for _ in range(2))
    test = f"M is L {random.choice(['+ 1', '/ 3', '* 0.3'])}, M * 3 >= {random.choice(['S - 1', 'L', '1'])}"
    rule = f"g(X, Y) :- level(X, L), size(Y, S), {test}, {body}"
    world.rules.append(read_term(f"({rule})"))
    now, *others = [domains.state(random, world) for _ in range(STATES)]
    kb, cases = holding(f"{text}{text_of(now)}{rule}."), 0
    for answer in list(kb.ask("g(X, Y)"))[:3]:
        learned = kb.generalize("g(X, Y)", **answer).to_json()
        head, conditions, case = learned["head"], learned["conditions"], (text, rule, learned)
        assert world.holds(conjunction([f"{head} = g({answer['X']}, {answer['Y']})", *conditions]), now), case
        for facts in others:
            assert not world.holds(conjunction([*conditions, f"not {head}"]), facts), (case, text_of(facts))
            cases += world.holds(conjunction(conditions), facts)
    return cases


def check_recognition(random):
    text, world = domains.domain(random)
    now = domains.state(random, world)
    kb, plan, cases = holding(text + text_of(now)), domains.working_plan(random, world, now), 0
    goals = [goal for goal in [domains.goal(random) for _ in range(6)] if world.achieves(plan, goal, now)]
    if not plan or not goals:
        return 0
    example = plan[0].split("(")[1][0]
    with suppress(Unregressable):
        concept = kb.formulate(goals[0], name="k", target=example, plan=plan)
        assert example in set(concept.members) & set(concept.recognized) & set(concept.ready), (text, concept)
        for facts in [domains.state(random, world) for _ in range(STATES)]:
            kb.change(add=list(map(write, facts - now)), remove=list(map(write, now - facts)))
            assert not kb.holds("recognized(k, X), not k(X)"), (text, concept)
            now, cases = facts, cases + kb.holds("recognized(k, _)")
    return cases


@pytest.mark.parametrize(
    "check", [check_regression, check_irrelevant_facts_and_other_names, check_generalization, check_recognition]
)
def test_soundness(check):
    assert sum(check(Random(seed)) for seed in SEEDS) > 2 * len(SEEDS)
