"""Random tasks with numbers, against a plain search. Set `KBSHELL_SEEDS=1000` for a longer run."""

import os
from fractions import Fraction

import pytest
from numeric_tasks import ITEMS, UNKNOWN, telling_task

import kbshell


def base_of(task):
    kb = kbshell.KnowledgeBase()
    kb.predicate(name="is_small")(lambda item, x: x < 2 + ITEMS.index(item))
    kb.predicate(name="is_done")(lambda item: kb.holds(task.renamed("done(I)"), I=item))
    kb.add(task.text())
    return kb


@pytest.mark.parametrize("seed", range(int(os.environ.get("KBSHELL_SEEDS", 30))))
def test_verdicts_agree_with_a_plain_search(seed):
    task, expected = telling_task(seed)
    kb, goal = base_of(task), task.goal_text()
    for optimal in (False, True):
        try:
            plan = kb.plan(goal, optimal=optimal, effort=0.005 if expected in (None, UNKNOWN) else 1)
        except kbshell.LimitError:
            assert expected in (None, UNKNOWN)
            continue
        if not plan:
            assert expected in (None, UNKNOWN)
            continue
        cost = task.cost_of(plan.to_json()["plan"])
        assert cost == Fraction(str(plan.cost)) and kb.validate(goal, plan=plan).cost == plan.cost
        assert not optimal or expected == UNKNOWN or cost == expected[0]


def test_a_plan_does_without_a_step_whose_numbers_grow_too_large():
    kb = kbshell.KnowledgeBase()
    kb.add("operator square pre: n(X) set: n(X * X). operator count pre: m(X) set: m(X + 1). n(2). m(0).")
    plan = kb.plan("m(20), n(X), X > 3")
    assert sorted(map(str, plan.steps)) == ["count"] * 20 + ["square"]
    with pytest.raises(kbshell.LimitError, match="the numbers of `square` grow past 100,000 digits"):
        kb.plan("n(X), X mod 10 =:= 7")
