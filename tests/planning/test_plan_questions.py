"""`with:`, `without:` and `changing:`, against a plain search; drawings; and names as PDDL spells them."""

import heapq
import random
import subprocess
import sys
from pathlib import Path

import pytest
from bases import holding

import kbshell

GO = "operator go(A, B) pre: at(A), road(A, B, C) add: at(B) del: at(A) cost: C. at(a). "
FERRY = [Path(__file__).with_name("pddl") / f"ferry-{part}.pddl" for part in ("domain", "problem")]


def text_of(roads):
    return GO + " ".join(f"road({a}, {b}, {cost})." for (a, b), cost in roads.items())


def least_cost(roads, avoided=None, via=None):
    """From `a` to `f`, never entering `avoided`, and leaving `via` at least once."""
    queue, closed = [(0, "a", via is None)], set()
    while queue:
        cost, *state = heapq.heappop(queue)
        if state == ["f", True]:
            return cost
        for (a, b), price in roads.items() if tuple(state) not in closed else ():
            if a == state[0] and b != avoided:
                heapq.heappush(queue, (cost + price, b, state[1] or a == via))
        closed.add(tuple(state))
    return None


def random_roads(rng, count):
    return {tuple(rng.sample("abcdef", 2)): rng.randint(1, 9) for _ in range(count)}


@pytest.mark.parametrize("seed", range(12))
def test_the_price_of_taking_and_avoiding_steps(seed):
    roads = random_roads(rng := random.Random(seed), 18)
    avoided, via = rng.sample("bcde", 2)
    plan = holding(text_of(roads)).plan("at(f)", optimal=True, without=f"go(_, {avoided})", with_=[f"go({via}, _)"])
    assert plan.cost == least_cost(roads, avoided, via)
    assert plan.to_json().get("otherwise", {}).get("cost") == least_cost(roads)
    assert not plan or plan.extra_cost == plan.cost - least_cost(roads)


def test_a_pattern_may_repeat_a_variable_and_must_fit_an_operator():
    kb = holding(GO + "road(a, a, 1). road(a, f, 1).")
    assert kb.plan("at(f)", with_="go(X, X)").to_json()["plan"] == ["go(a, a)", "go(a, f)"]
    assert kb.plan("at(f)", without="go(X, X)").extra_cost == 0
    assert kb.plan("at(f)", without="go(_, f)").to_json()["reason"] == "it is forbidden"
    with pytest.raises(kbshell.KBError, match=r"no step matches `go\(f\)`; its steps are `go\(A, B\)`"):
        kb.plan("at(f)", without="go(f)")


@pytest.mark.parametrize("seed", range(5))
def test_each_repair_gives_a_plan(seed):
    roads = {pair: cost for pair, cost in random_roads(random.Random(seed), 6).items() if pair[1] != "f"}
    repairs = holding(text_of(roads)).plan("at(f)", changing=["road/3"]).to_json()["repairs"]
    assert repairs
    for repair in repairs:
        (fact,) = repair["add"]
        assert not repair["del"] and holding(f"{text_of(roads)} {fact}.").validate("at(f)", plan=repair["plan"])


@pytest.mark.parametrize(
    "facts, changing, repair",
    [
        ("fuel(2.5).", "fuel/1", "replace fuel(2.5) with fuel(7)"),
        ("fuel(6.9).", "far/2", "replace far(a, 3) with far(a, 2)"),
        ("fuel(9). shut(a). shut(b).", "shut/1", "remove shut(a) and remove shut(b)"),
        ("fuel(1). never fuel(F), F > 5.", "fuel/1", None),
    ],
)
def test_a_repair_changes_no_more_than_it_must(facts, changing, repair):
    kb = holding(
        "operator visit(P) pre: far(P, D), fuel(F), F >= D, not shut(P) add: seen(P) set: fuel(F - D). "
        f"far(a, 3). far(b, 4). relation shut/1. {facts}"
    )
    repairs = list(map(str, kb.plan("seen(a), seen(b)", changing=changing).repairs))
    assert repair in repairs if repair else not repairs


def test_a_drawing_has_an_arrow_for_each_causal_link():
    plan = holding(GO + "road(a, '<b>', 1). road('<b>', f, 1).").plan("at(f)")
    assert """n1 -> n2 [label="at('<b>')\\l"]""" in plan.export(".dot") and "the goal" in plan.export(".dot")
    assert plan.export(".html").count("<path") == len(plan.links) == 2 and "<b>" not in plan.export(".html")


def test_a_name_may_be_spelt_as_the_pddl_does():
    command = [sys.executable, "-m", "kbshell", *FERRY, "-e", "isa(big-rig, truck), 3-1 =:= 2"]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 0
    with pytest.raises(kbshell.KBError, match="`big-rig` is read as a subtraction; write `big_rig`"):
        kbshell.load(*FERRY).plan("isa(big-rig, truck)")


@pytest.mark.parametrize(
    ("step", "text", "unreachable"),
    [
        ("go(c, d)", "the step go(c, d) is out of reach", ["go(c, d)"]),
        ("go(a, e)", "at(b), the step go(a, e) are out of reach: no plan has them all", ["at(b)", "go(a, e)"]),
    ],
)
def test_an_impossible_step_is_named_as_it_was_asked_for(step, text, unreachable):
    plan = holding(GO + "road(a, b, 1). road(c, d, 1). road(a, e, 1).").plan("at(b)", with_=step)
    assert text in str(plan) and "taken(" not in str(plan) + str(plan.to_json())
    assert plan.to_json()["unreachable"] == unreachable


def test_the_links_of_a_plan_with_a_required_step_are_all_the_users():
    plan = holding(GO + "road(a, b, 1). road(a, c, 1). road(c, b, 1).").plan("at(b)", with_="go(a, c)")
    assert len(plan.steps) == 2 and "taken(" not in str(plan) + str(plan.to_json())
