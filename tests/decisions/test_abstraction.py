"""Trees against scipy, and cuts and the fewest categories against their definitions."""

import random
from fractions import Fraction

import numpy as np
import pytest
from decision_oracle import fewest_by_brute_force, partition, random_model, subtrees
from scipy.cluster.hierarchy import linkage
from scipy.optimize import Bounds, LinearConstraint, milp

import kbshell
from kbshell.engine.decisions.clustering.cliques import least_cover, members_of
from kbshell.kb.budget import Budget

METRICS = {"euclidean": "euclidean", "span": "chebyshev", "weighted": "euclidean", "expected_span": "chebyshev"}


def base_of(points, over="states"):
    kb = kbshell.KnowledgeBase()
    cells = [(i, j, value) for (i, j), value in np.ndenumerate(points.T if over == "states" else points)]
    kb.add_rows("utility", [("m", *cell) for cell in cells])
    return kb


def assert_same_tree(result, expected, rel=1e-9):
    assert [[merge.left, merge.right] for merge in result.merges] == expected[:, :2].tolist()
    assert [merge.distance for merge in result.merges] == pytest.approx(expected[:, 2].tolist(), rel=rel, abs=0)


@pytest.mark.parametrize("method", ["complete", "single"])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("shape", [(2, 1), (9, 3), (40, 12), (600, 4)])
def test_trees_equal_scipys(shape, metric, method):
    generator = np.random.default_rng(shape)
    points, p = generator.normal(size=shape), generator.dirichlet(np.ones(shape[1]))
    kb = base_of(points, "actions")
    kb.add_rows("probability", [("m", *each) for each in enumerate(p)])
    result = kb.abstract("m", over="actions", metric=metric, linkage=method)
    weighted = points * p if metric in ("weighted", "expected_span") else points
    assert_same_tree(result, linkage(weighted, method, METRICS[metric]))


@pytest.mark.parametrize("method", ["complete", "single"])
@pytest.mark.parametrize("metric", ["euclidean", "span"])
@pytest.mark.parametrize("largest", [4, 300, 40_000, 3_000_000])
def test_decimals_tie_as_whole_numbers_do(largest, metric, method):
    whole = np.random.default_rng(largest).integers(4, size=(300, 5)) * (largest // 3)
    expected = linkage(whole, method, METRICS[metric]) / [1, 1, 10, 1]
    assert_same_tree(base_of((whole + 1001) / 10).abstract("m", metric=metric, linkage=method), expected)


def test_spans_of_many_long_decimals():
    points = np.random.default_rng(0).random((800, 40))
    assert_same_tree(base_of(points).abstract("m", metric="span"), linkage(points, "complete", "chebyshev"))


@pytest.mark.parametrize("scale", [1, 1e-90, 1e80])
def test_close_points_far_from_the_centre_keep_their_distances(scale):
    generator = np.random.default_rng(0)
    points = sum(generator.normal(size=(3, 6))[generator.integers(3, size=400)] * size for size in (1e6, 1e2))
    points = (points + generator.normal(size=points.shape) * 1e-2) * scale
    assert_same_tree(base_of(points).abstract("m"), linkage(points, "complete"), rel=1e-5)


def random_options(rng):
    over = rng.choice(["states", "actions"])
    return {"over": over, "metric": rng.choice(list(METRICS)[: 2 if over == "states" else 4])}


@pytest.mark.parametrize("seed", range(60))
def test_a_tolerance_takes_the_largest_subtrees_within_it(seed):
    rng = random.Random(seed)
    model, options = random_model(rng), random_options(rng)
    kb, method = model.load(rng), rng.choice(["complete", "single"])
    whole = kb.abstract("m", linkage=method, **options)
    nodes = subtrees(whole)
    spans = [model.span(node, **options) for node in nodes]
    assert [merge.span for merge in whole.merges] == list(map(float, spans[len(whole.leaves) :]))
    tolerance = rng.choice(spans)  # exactly on a span
    within = [node for node, span in zip(nodes, spans) if span <= tolerance]
    result = kb.abstract("m", name="z", tolerance=float(tolerance), linkage=method, **options)
    assert partition(result) == sorted(node for node in within if not any(set(node) < set(each) for each in within))
    merit = model.p.get if options["over"] == "states" else model.expected
    for name, members, span in result.categories:
        assert (name, span) == (max(members, key=merit), float(model.span(members, **options)))
    for answer in kb.ask("joins_at(z, A, B, S)"):
        first = next(i for i, node in enumerate(nodes) if {answer["A"], answer["B"]} <= set(node))
        assert answer["S"] == float(spans[first])
        assert kb.holds("joins_at(z, A, B, S)", **answer)
        assert kb.holds("same_category(z, A, B)", A=answer["A"], B=answer["B"]) == (spans[first] <= tolerance)
    again = model.load(rng).abstract("m", name="z", tolerance=float(tolerance), linkage=method, **options)
    assert again.to_json() == result.to_json()


@pytest.mark.parametrize("seed", range(30))
def test_groups_distance_and_cost_pick_their_level(seed):
    rng = random.Random(seed)
    model = random_model(rng)
    kb, cost = model.load(), Fraction(rng.choice([0, 5, 10, 50]), 1000)
    levels = [partition(kb.abstract("m", name="z", groups=k + 1)) for k in range(len(model.states))]
    assert list(map(len, levels)) == list(range(1, len(levels) + 1))

    def worth(members):
        return max(model.expected(action, {state: model.p[state] for state in members}) for action in model.actions)

    best = min(levels, key=lambda level: cost * len(level) - sum(map(worth, level)))
    result = kb.abstract("m", name="z", cost=float(cost))
    assert partition(result) == best
    for merge in result.merges:
        left = 1 + sum(other.distance > merge.distance for other in result.merges)
        assert partition(kb.abstract("m", name="z", distance=merge.distance)) == levels[left - 1]


@pytest.mark.parametrize("seed", range(60))
def test_fewest_equals_brute_force(seed):
    rng = random.Random(seed)
    model, options = random_model(rng, 9), random_options(rng)
    items = model.states if options["over"] == "states" else model.actions
    tolerance = model.span(rng.choices(items, k=2), **options)
    result = model.load(rng).abstract("m", tolerance=float(tolerance), linkage="fewest", **options)

    def fits(members):
        return model.span(members, **options) <= tolerance

    assert len(result.categories) == fewest_by_brute_force(items, fits)
    assert all(map(fits, partition(result))) and sorted(sum(partition(result), [])) == items
    assert result.merges == [] and result.to_json()["exact"]


@pytest.mark.parametrize("seed", range(25))
def test_the_clique_search_equals_an_integer_program(seed):
    generator = np.random.default_rng(seed)
    graph = np.triu(generator.random((14, 14)) < generator.uniform(0.3, 0.8), 1)
    neighbours = [int(row @ (1 << np.arange(14))) for row in graph | graph.T | np.eye(14, dtype=bool)]
    cliques = [0]
    for point, own in enumerate(neighbours):
        cliques += [clique | 1 << point for clique in cliques if not clique & ~own]
    covers = LinearConstraint([[clique >> point & 1 for clique in cliques] for point in range(14)], lb=1)
    least = milp(np.ones(len(cliques)), constraints=covers, integrality=1, bounds=Bounds(0, 1)).fun
    found, finished = least_cover(neighbours, 15, Budget())
    assert finished and len(found) == round(least) and set(found) <= set(cliques)
    assert sorted(point for clique in found for point in members_of(clique)) == list(range(14))


def test_fewest_on_a_large_model_is_within_the_tolerance_and_beats_every_tree():
    points = np.random.default_rng(0).random((400, 4))
    kb = base_of(points)
    result = kb.abstract("m", tolerance=0.4, linkage="fewest")
    assert all(np.ptp(points[members], axis=0).max() <= 0.4 for members in partition(result))
    assert sorted(sum(partition(result), [])) == list(range(400))
    for metric in ("euclidean", "span"):
        assert len(result.categories) < len(kb.abstract("m", tolerance=0.4, metric=metric).categories)


def test_fewest_is_exact_on_a_long_line():
    kb = base_of(np.arange(3000)[:, None] / 10)
    result = kb.abstract("m", tolerance=0.2, linkage="fewest")
    assert len(result.categories) == 1000 and result.to_json()["exact"]


def test_thirds_meet_a_tolerance_as_on_paper():
    kb = kbshell.KnowledgeBase()
    kb.add("utility(m, go, a, 100). utility(m, go, b, 100.1). utility(m, go, c, U) :- U is 1 / 3.")
    for options in ({"tolerance": 0.1}, {"distance": 0.1}, {"tolerance": 0.1, "linkage": "fewest"}):
        assert partition(kb.abstract("m", **options)) == [["a", "b"], ["c"]]


def test_a_model_too_large_is_refused_with_its_size():
    kb = kbshell.KnowledgeBase()
    kb.add("utility(m, go, S, S) :- between(1, 600000, S).")
    with pytest.raises(kbshell.LimitError, match="600,000 leaves would need 1,440.0 GB"):
        kb.abstract("m")


def test_a_deep_tree_is_shown_in_a_screenful():
    lines = str(base_of(np.arange(3000.0)[:, None] ** 2).abstract("m", groups=2, linkage="single")).splitlines()
    assert len(lines) < 55 and any("+2,960" in line for line in lines)
