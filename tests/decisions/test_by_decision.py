"""Categories that keep the decision, against trying every set of actions in exact fractions."""

import math
import random
from fractions import Fraction
from itertools import combinations

import pytest
from bases import holding
from decision_oracle import Model, distribution, random_model, subtrees

import kbshell
from kbshell.engine.decisions.selection import choosing


def loss_of(model, kept):
    def best(actions, state):
        return max(model.u[action, state] for action in actions)

    return sum(p * (best(model.actions, state) - best(kept, state)) for state, p in model.p.items())


def least_losses(model):
    counts = range(1, len(model.actions) + 1)
    return {k: min(loss_of(model, kept) for kept in combinations(model.actions, k)) for k in counts}


def hard_model(rng):
    """With no structure, so that the first bound seldom proves a choice. Whole numbers keep the oracle quick."""
    actions, states, top = [f"a{i}" for i in range(9)], [f"s{i:02}" for i in range(32)], rng.choice([1, 3, 50])
    u = {(action, state): rng.randint(0, top) for action in actions for state in states}
    return Model(actions, states, u, dict.fromkeys(states, 1 / 32))


def check(model, result, loss):
    """That the categories, acted on as the result says, lose just this."""
    assert result.loss == pytest.approx(float(loss), abs=1e-9)
    assert loss_of(model, set(result.actions.values())) == loss
    if result.abstraction.recipe.over == "states":
        taken = {state: result.actions[name] for name, members, _ in result.categories for state in members}
        assert loss == sum(
            p * (max(model.u[a, s] for a in model.actions) - model.u[taken[s], s]) for s, p in model.p.items()
        )


@pytest.mark.parametrize("seed", range(36))
def test_each_way_of_asking_gives_the_best_choice(seed, monkeypatch):
    rng = random.Random(seed)
    model = hard_model(rng) if seed % 4 == 0 else random_model(rng, 7)
    if seed % 12 == 0:  # so that the integer programme does what the search would
        monkeypatch.setattr(choosing, "_FEWEST_BRANCHES", math.inf)
    kb, least, over = model.load(rng), least_losses(model), rng.choice(["states", "actions"])
    k = rng.randint(1, min(len(model.actions), len(model.states), 4))
    result = kb.abstract("m", by="decision", over=over, groups=k)
    assert result.exact and len(result.categories) <= k and (len(result.categories) == k or not result.loss)
    check(model, result, least[k])
    assert all(loss == pytest.approx(float(least[count]), abs=1e-9) for count, loss, _ in result.curve)

    for limit in (0, round(least[k], 8)):
        result = kb.abstract("m", by="decision", over=over, loss=limit)
        fewest = min(count for count in least if least[count] <= limit)
        assert result.exact and len(result.categories) == fewest
        check(model, result, least[fewest])

    price = rng.choice([least[k] - least.get(k + 1, 0), Fraction(rng.randint(1, 20), 128)])  # the first makes a tie
    result = kb.abstract("m", by="decision", over=over, cost=price)
    best = min(least, key=lambda count: least[count] + price * count)
    assert result.exact and len(result.categories) == best
    check(model, result, least[best])


def test_without_a_proof_the_gap_holds(monkeypatch):
    monkeypatch.setattr(choosing, "_WORK", 300)
    monkeypatch.setattr(choosing, "_CURVE_WORK", 100)
    monkeypatch.setattr(choosing, "_ROUNDS", [(1, 0)])
    gaps = []
    for seed in range(6):
        model = hard_model(random.Random(seed))
        kb, least = model.load(), least_losses(model)
        result = kb.abstract("m", by="decision", groups=3)
        assert result.loss - result.gap - 1e-9 <= least[3] <= result.loss and result.exact == (not result.gap)
        assert all(floor - 1e-9 <= least[count] <= loss for count, loss, floor in result.curve)
        gaps.append(result.gap)
        within = kb.abstract("m", by="decision", loss=least[3]).to_json()
        assert within["loss"] <= least[3] and within["fewest"] <= min(k for k in least if least[k] <= least[3])
    assert any(gaps)


@pytest.mark.parametrize("seed", range(20))
def test_a_tree_of_actions_is_cut_where_it_pays(seed):
    rng = random.Random(seed)
    model, price = random_model(rng), Fraction(rng.randint(0, 10), 100)
    result = model.load().abstract("m", over="actions", cost=price)
    nodes, levels = subtrees(result), [set(range(len(model.actions)))]
    for node, merge in enumerate(result.merges, len(model.actions)):
        levels.append(levels[-1] - {merge.left, merge.right} | {node})
    kept = [[max(nodes[node], key=model.expected) for node in level] for level in reversed(levels)]
    best = min(kept, key=lambda actions: loss_of(model, actions) + price * len(actions))
    assert sorted(result.actions) == sorted(best)
    check(model, result, loss_of(model, best))


def test_similar_utilities_say_when_they_lose_the_decision():
    cells = {"a": (100, 99), "b": (99, 100), "c": (1, 0), "d": (0, 1)}
    kb = holding(
        "".join(f"utility(m, go, {s}, {go}). utility(m, stay, {s}, {stay}). " for s, (go, stay) in cells.items())
    )
    assert "loss 0.5, which keeps 0.0% of the 0.5" in str(kb.abstract("m", groups=2))
    assert [each.members for each in kb.abstract("m", by="decision").categories] == [["a", "c"], ["b", "d"]]
    with pytest.raises(kbshell.KBError, match="`tolerance:` does not apply"):
        kb.abstract("m", by="decision", tolerance=1)


@pytest.mark.parametrize("seed", range(12))
def test_explanations_rest_on_true_goals_and_one_false_test(seed):
    rng = random.Random(seed)
    kb = random_model(rng, 5).load()
    result = kb.abstract("m", name="z", by="decision", over=["states", "actions"][seed % 2])
    for one, other in [rng.choices(result.leaves, k=2) for _ in range(4)]:
        for goal in (
            f"same_category(z, {one}, {other})",
            f"category(z, {one}, {other})",
            f"category_action(z, {one}, _)",
        ):
            if kb.holds(goal):
                assert all(kb.holds(node.goal) for node in kb.why(goal).proof.nodes())
            elif goal.startswith("same"):
                both_kept = one in result.actions.values() and other in result.actions.values()
                assert str(kb.whynot(goal, changing=[])).count("✗") == (1 if both_kept else 2)


def with_findings(rng):
    model = random_model(rng, 6)
    chances = {(f, s): Fraction(rng.randint(1, 9), 10) for f in "fg" for s in model.states}
    kb = model.load()
    kb.add_rows("likelihood", [("m", *cell, chance) for cell, chance in chances.items()])
    return model, chances, kb


@pytest.mark.parametrize("seed", range(12))
def test_categories_are_formed_for_their_context_and_have_likelihoods(seed, tmp_path):
    rng = random.Random(seed)
    model, chances, kb = with_findings(rng)
    given = distribution(rng, model.states) if seed % 2 else None
    weights = {state: p * (1 - chances["f", state]) for state, p in (given or model.p).items()}
    model.p = {state: weight / sum(weights.values()) for state, weight in weights.items()}
    k = min(2, len(model.states), len(model.actions))
    kb.abstract("m", name="z", by="decision", groups=k, given=given, evidence=["not f"])
    kb.save(tmp_path / "saved.kb")
    kb = kbshell.load(tmp_path / "saved.kb")
    check(model, result := kb.show("z"), least_losses(model)[k])
    both = kb.decide("m", given=given, evidence=["not f", "g"]).probability
    for name, members, _ in result.categories:
        mean = sum(model.p[s] * chances["g", s] for s in members) / sum(model.p[s] for s in members)
        assert list(kb.ask(f"likelihood(z, F, {name}, P)")) == [{"F": "g", "P": pytest.approx(float(mean))}]
        for evidence in (["g"], ["g", "not f"]):
            assert kb.decide("z", evidence=evidence).probability[name] == pytest.approx(sum(map(both.get, members)))


def test_a_context_follows_a_change_of_likelihood():
    kb = kbshell.load("clinic")
    kb.abstract("clinic", name="case", evidence=["swollen_nodes", "night_sweats", "weight_loss"])
    assert kb.holds("best_action(case, strong_chemotherapy)")
    swap = {"remove": "signs(marsh_fever, _, _, _, _, _, _)", "add": "signs(marsh_fever, 1, 1, 1, 1, 1, 1)"}
    assert kb.whatif("best_action(case, A)", **swap).to_json()["gained"] == [{"A": "narrow_antibiotic"}]
