"""Each way of searching less than the whole task must give what the whole would."""

import heapq
import random

import pytest
from bases import holding

from kbshell.engine.planning import planner
from kbshell.engine.planning.reductions import symmetry
from kbshell.engine.planning.search import mutexes, task


def cheapest(start, successors, is_goal, bound=1000):
    queue, closed = [(0, start)], set()
    while queue and queue[0][0] <= bound:
        cost, state = heapq.heappop(queue)
        if state not in closed:
            closed.add(state)
            if is_goal(state):
                return cost
            for price, after in successors(state):
                heapq.heappush(queue, (cost + price, after))
    return None


def counted_calls(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(args) or original(*args))
    return calls


def test_pruning_by_pairs_loses_no_plan(monkeypatch):
    monkeypatch.setattr(mutexes, "_PATIENCE", 0)
    restrictions = counted_calls(monkeypatch, task.GroundTask, "restrict")
    for rng in map(random.Random, range(120)):

        def some(count, rng=rng):
            return sum(1 << fact for fact in rng.sample(range(8), count))

        def named(facts, prefix=""):
            return [f"{prefix}f{fact}" for fact in range(8) if facts >> fact & 1]

        start, goal = some(4), some(3)
        moves = [(pre := some(2), some(rng.randrange(2)) & ~pre, some(2), pre & some(5) | some(1)) for _ in range(12)]
        operators = [
            f"operator m{number} pre: {', '.join(named(pre) + named(absent, 'not '))} "
            f"add: {', '.join(named(add))} del: {', '.join(named(delete))}."
            for number, (pre, absent, add, delete) in enumerate(moves)
        ]
        kb = holding(" ".join([*operators, *[f"relation {fact}/0." for fact in named(255)], ". ".join(named(start))]))
        expected = cheapest(
            start,
            lambda s, moves=moves: [(1, s & ~d | a) for p, n, a, d in moves if s & p == p and not s & n],
            lambda s, goal=goal: s & goal == goal,
        )
        text = ", ".join(named(goal))
        assert kb.plan(text, optimal=True).cost == expected
        assert kb.validate(text, plan=kb.plan(text)) if expected is not None else not kb.plan(text)
    assert len(restrictions) > 50


ERRANDS = """operator drive(A, B) pre: at(A), road(A, B, D), time(T) del: at(A) add: at(B) set: time(T + D).
    operator drop(P) pre: at(L), for(P, L), due(P, D), time(T), T =< D add: delivered(P).
    road(A, B, D) :- lane(A, B, D) ; lane(B, A, D).  lane(h, a, 5).  lane(h, b, 6.5).  lane(a, c, 2).
    for(p, a).  for(q, b).  due(p, 9).  due(q, 12).  time(0).  at(h).  early :- time(T), T < 0."""
STOCK = """operator buy(I) pre: has(I, N) set: has(I, N + 1).  has(nail, 0).  has(bolt, 2).
    operator use pre: has(nail, N), N >= 3 set: has(nail, N - 3)."""


@pytest.mark.parametrize(
    "text, goal, reason",
    [
        (ERRANDS, "early", "`time(_)` never decreases"),
        (ERRANDS, "at(c), time(T), T < 7", "`time(_)` never decreases"),
        (ERRANDS, "delivered(p), delivered(q)", "never hold together"),
        (STOCK, "has(bolt, 1)", "`has(bolt, _)` never decreases"),
        (STOCK, "has(nail, N), N < 0", "`has(nail, _)` never goes below 0"),
        ("operator double pre: n(N), M is 2 * N del: n(N) add: n(M). n(1).", "n(12)", "`n(_)` never decreases"),
        ("operator burn pre: n(N) set: n(N - 2). n(9).", "n(N), aggregate_all(count, n(_), 1), N =:= 4", "increases"),
    ],
)
def test_a_number_that_cannot_come_back_proves_that_there_is_no_plan(text, goal, reason):
    result = holding(text).plan(goal, effort=0.1).to_json()
    assert result["plan"] is None and reason in result["reason"]


def test_a_trend_that_is_not_at_fault_is_not_blamed():
    result = holding("operator up pre: n(N), key set: n(N + 1). n(0). relation key/0.").plan("n(5)").to_json()
    assert result["blockers"] == ["key"]


@pytest.mark.parametrize(
    "extra",
    [
        "operator reset set: n(-5).",
        "operator shift pre: n(N), by(D) set: n(N + D). by(-5).",
        "operator lose set: n(none). operator find pre: n(none) set: n(-5).",
        "operator copy pre: m(M) set: n(M). operator sink pre: m(M) set: m(M - 1). m(0).",
        "operator flip pre: n(N) set: n(N * -1).",
        "n(-5) :- n(3).",
    ],
)
def test_a_number_that_can_come_back(extra):
    kb = holding(f"operator tick pre: n(N), number(N), N > -1 set: n(N + 1). n(0). {extra}")
    assert kb.validate("n(-5)", plan=kb.plan("n(-5)"))


SHELF = """operator pour(A, B) pre: full(A), jar(B, W), W < 5, not full(B), not shut(B) add: full(B) del: full(A).
    operator fill(J) pre: jar(J, _), not shut(J), not (full(K), K \\= J, not shut(K)) add: full(J) cost: 4.
    operator close(J) pre: jar(J, _), (full(J) -> true ; cracked(J)) add: shut(J).
    operator rattle add: forall((shut(J), cracked(J)), noisy(J)), rattled.
    stored(J) :- full(J), shut(J).  full(urn).  cracked(J) :- jar(J, W), W > 7.  relation jar/2.
"""


@pytest.mark.parametrize(
    "goal, sampled",
    [
        ("stored(J)", True),
        ("stored(j17)", True),
        ("full(j3), shut(K), not full(K)", True),
        ("noisy(J), not full(urn)", True),
        ("stored(J), not (jar(K, _), shut(K), K \\= J)", True),
        ("stored(urn)", True),
        ("stored(J), jar(J, W), W > 3", True),
        ("stored(J), shut(K), J @< K", False),
    ],
)
def test_a_sample_of_like_objects_gives_the_plan_of_the_whole(goal, sampled, monkeypatch):
    kb = holding(SHELF + " ".join(f"jar(j{number}, {number % 10})." for number in range(50)))
    whole = kb.plan(goal, optimal=True).to_json()
    monkeypatch.setattr(planner, "_MANY_FACTS", 0)
    monkeypatch.setattr(symmetry, "_WORTHWHILE", 1)
    samples = counted_calls(monkeypatch, symmetry.Symmetry, "sample")
    assert kb.plan(goal, optimal=True).to_json() == whole
    assert bool(samples) == sampled
    assert whole["plan"] is None or kb.validate(goal, plan=kb.plan(goal))


@pytest.mark.parametrize("goal, cost", [("stored(j1)", 2), ("stored(J), rattled", 3), ("shut(urn)", None)])
def test_without_a_ground_task_merged_objects_guide_the_search(goal, cost):
    kb = holding(SHELF + "never aggregate_all(count, shut(_), 3).")
    kb.add_rows("jar", [(f"j{number}", number % 10) for number in range(60)])
    assert kb.plan(goal, optimal=True, effort=0.1).cost == cost


def test_thousands_of_like_objects_need_little_search_unless_the_goal_is_about_them_all():
    kb = holding(SHELF)
    kb.add_rows("jar", [(number, 1 + number % 9) for number in range(3000)])
    assert kb.plan("stored(2997)", optimal=True, effort=0.01).to_json()["plan"] == ["pour(urn, 2997)", "close(2997)"]
    assert kb.plan("stored(urn)", effort=0.01).steps is None
    kb = holding("operator wash(P) pre: plate(P) add: clean(P). relation plate/1.")
    kb.add_rows("plate", [(f"p{number}",) for number in range(1100)])
    assert kb.plan("forall(plate(P), clean(P))").cost == 1100
