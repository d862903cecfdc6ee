"""Decisions against the paper's equations, and the bound on their loss."""

import random
from math import prod

import pytest
from decision_oracle import distribution, partition, random_model
from pytest import approx

import kbshell


def close(expected):
    return approx(expected, abs=1e-9, rel=0)


@pytest.mark.parametrize("seed", range(40))
def test_full_detail_with_evidence(seed):
    rng = random.Random(seed)
    model = random_model(rng)
    kb, prior = model.load(), distribution(rng, model.states)
    chances = {(finding, state): rng.randint(1, 9) for finding in "xyz" for state in model.states}
    kb.add_rows("likelihood", [("m", *cell, tenths / 10) for cell, tenths in chances.items()])
    seen = {finding: rng.random() < 0.5 for finding in rng.sample("xyz", rng.randint(0, 3))}
    joint = {
        state: p * prod(chances[f, state] if present else 10 - chances[f, state] for f, present in seen.items())
        for state, p in prior.items()
    }
    posterior = {state: p / sum(joint.values()) for state, p in joint.items()}
    expected = {action: model.expected(action, posterior) for action in model.actions}
    result = kb.decide("m", given={state: float(p) for state, p in prior.items() if p}, evidence=seen)
    assert result.expected_utility == close(expected) and result.action == max(expected, key=expected.get)
    assert [each["A"] for each in kb.ask("best_action(m, A)")] == [max(model.actions, key=model.expected)]
    for action in model.actions:
        assert kb.holds("expected_utility(m, A, U)", A=action, U=float(model.expected(action)))


@pytest.mark.parametrize("seed", range(200))
def test_a_decision_on_categories_loses_no_more_than_its_bound(seed):
    """Through one to three abstractions, of states and actions in any order, and at beliefs they were not made for."""
    rng = random.Random(seed)
    model = random_model(rng)
    kb, name, table, prior = model.load(), "m", dict(model.u), dict(model.p)
    covers = {"states": {s: [s] for s in model.states}, "actions": {a: [a] for a in model.actions}}
    for level in range(rng.choice([1, 1, 2, 3])):
        over = rng.choice(["states", "actions"])
        result = kb.abstract(name, name=f"z{level}", over=over, groups=rng.randint(1, len(covers[over])))
        name, groups = result.name, {each.name: each.members for each in result.categories}
        covers[over] = {group: sum((covers[over][each] for each in members), []) for group, members in groups.items()}
        if over == "states":
            table = {(a, c): mean(table, prior, a, members) for a in covers["actions"] for c, members in groups.items()}
            prior = {category: sum(map(prior.get, members)) for category, members in groups.items()}
    table = {cell: value for cell, value in table.items() if cell[0] in covers["actions"]}
    assert {(each["A"], each["S"]): each["U"] for each in kb.ask("utility(N, A, S, U)", N=name)} == close(table)
    assert {each["S"]: each["P"] for each in kb.ask("probability(N, S, P)", N=name)} == close(prior)

    beliefs = distribution(rng, model.states)
    chances = {category: sum(map(beliefs.get, states)) for category, states in covers["states"].items()}

    def extreme(pick, actions):
        cells = {c: [model.u[a, s] for a in actions for s in states] for c, states in covers["states"].items()}
        return sum(chances[category] * pick(values) for category, values in cells.items())

    expected = {a: sum(p * table[a, category] for category, p in chances.items()) for a in covers["actions"]}
    bounds = {a: (extreme(min, members), extreme(max, members)) for a, members in covers["actions"].items()}
    action = max(expected, key=expected.get)
    passing = [a for a in bounds if all(bounds[a][0] >= bounds[b][1] for b in bounds if b != a)]
    loss = max(model.expected(a, beliefs) for a in model.actions) - model.expected(action, beliefs)
    rivals = [bounds[a][1] for a, members in covers["actions"].items() if members != [action]]
    bound = max([0, *(high - extreme(min, [action]) for high in rivals)])
    assert loss <= bound

    result = kb.decide(name, given={state: float(p) for state, p in beliefs.items()})
    assert (result.action, result.dominant) == (action, passing[0] if len(passing) == 1 else None)
    assert result.expected_utility == close(expected)
    assert all(result.bounds[a] == close(bounds[a]) for a in bounds)
    assert (result.loss, result.loss_bound) == close((loss, bound))


def mean(table, prior, action, states):
    weights = [prior[state] for state in states] if any(map(prior.get, states)) else [1] * len(states)
    return sum(weight * table[action, state] for weight, state in zip(weights, states)) / sum(weights)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize(("over", "factor"), [("states", 2), ("actions", 1)])
def test_the_bound_follows_from_the_tolerance(seed, over, factor):
    rng = random.Random(seed)
    model, tolerance = random_model(rng), rng.randint(0, 9) / 10
    kb = model.load()
    kb.abstract("m", name="z", over=over, tolerance=tolerance, linkage=rng.choice(["complete", "single", "fewest"]))
    result = kb.decide("z", given={state: float(p) for state, p in distribution(rng, model.states).items()})
    assert result.loss_bound <= factor * tolerance + 1e-9


def test_many_findings_do_not_underflow():
    kb = kbshell.KnowledgeBase()
    kb.add("""utility(m, a, s, 1). utility(m, a, t, 0). utility(m, b, s, 0). utility(m, b, t, 1).
        likelihood(m, F, s, 0.001) :- between(1, 401, F), F =< 200.  likelihood(m, F, s, 0.5) :- between(201, 401, F).
        likelihood(m, F, t, 0.5) :- between(1, 200, F).  likelihood(m, F, t, 0.001) :- between(201, 401, F).""")
    assert kb.decide("m", evidence=range(1, 402)).probabilities == approx({"s": 500 / 501, "t": 1 / 501})


def test_a_subset_is_a_model_given_that_one_of_its_states_holds():
    kb = kbshell.load("clinic")
    kb.abstract("clinic", name="nodes", states=["slow_node", "swift_node", "dock_fever"], tolerance=0.1)
    assert kb.decide("nodes").probabilities == approx({"dock_fever": 4 / 7, "slow_node": 3 / 7})
    assert kb.decide("nodes", evidence=["weight_loss"]).probabilities["dock_fever"] == approx(0.2 / 2.5)
    with pytest.raises(kbshell.KBError, match="`nodes` leaves out the state `mill_cough`"):
        kb.decide("nodes", given={"mill_cough": 1})
    kb.abstract("nodes", name="tumours", states=["slow_node"], actions=["rest", "steroid"])
    assert kb.decide("tumours").bounds == {"rest": (0.2, 0.3), "steroid": (0.2, 0.29)}


def test_a_sweep_equals_changing_the_weights():
    kb = kbshell.load("robot")
    kb.add("attribute_weight(robot, dust, 0.3).")
    kb.add("attribute_utility(robot, A, S, dust, D) :- outcome(A, S, Q, R), D is Q * R.")
    kb.abstract("zones", name="moves", over="actions", tolerance=0.25)
    sweeps = {name: kb.sweep(name, "quiet", steps=20).ranges for name in ("zones", "moves")}
    assert all(len(ranges) > 1 for ranges in sweeps.values())
    for step in range(21):
        shares = {"quiet": 4 * step, "efficiency": 3 * (20 - step), "dust": 20 - step}
        kb.retract("attribute_weight(robot, _, _)")
        kb.add_rows("attribute_weight", [("robot", name, share / 80) for name, share in shares.items()])
        for name, ranges in sweeps.items():
            (found,) = [each for each in ranges if each.start <= step / 20 <= each.end]
            assert partition(found) == partition(kb.show(name))


def test_a_huge_penalty_does_not_blur_the_other_utilities():
    kb = kbshell.KnowledgeBase()
    kb.add("""utility(m, a, s, 0.5). utility(m, a, t, 0.1234). utility(m, b, s, 0.4). utility(m, b, t, 0.2236).
        utility(m, never, S, -1e15) :- utility(m, a, S, _).""")
    assert kb.decide("m").action == kb.abstract("m", over="actions", groups=1).categories[0].name == "b"
    assert kb.abstract("m", metric="span").merges[0][2:] == (0.3766, 0.3766)
    assert len(kb.abstract("m", cost=0.01).categories) == 2


def test_long_sums_come_out_as_on_paper():
    kb = kbshell.KnowledgeBase()
    kb.add("attribute_utility(parts, go, here, K, 0.7) :- between(1, 1000, K).")
    kb.add("attribute_weight(parts, K, 0.001) :- between(1, 1000, K).")
    kb.add("utility(wide, A, S, 0.7) :- member(A, [go, stay]), between(1, 1999, S).")
    kb.abstract("wide", name="one")
    assert [kb.decide(model).expected_utility["go"] for model in ("parts", "wide", "one")] == [0.7] * 3
    assert kb.holds("probability(one, _, 1)")
