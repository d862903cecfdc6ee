"""Where the best action turns: `sweep`, and the repairs of `best_action`, against exact fractions."""

import random
from fractions import Fraction

import pytest
from bases import holding
from decision_oracle import random_model

import kbshell


@pytest.mark.parametrize("seed", range(40))
def test_the_thresholds_are_where_the_best_action_changes(seed):
    model = random_model(rng := random.Random(seed))
    state = rng.choice(model.states)
    if model.p[state] == 1:
        return

    def worth(action, p):
        rest = {each: chance * (1 - p) / (1 - model.p[state]) for each, chance in model.p.items()}
        return model.expected(action, rest | {state: p})

    leads = [[worth(a, p) - worth(b, p) for p in (0, 1)] for a in model.actions for b in model.actions]
    points = sorted({0, 1, *(start / (start - end) for start, end in leads if start * end < 0)})
    ranges = []
    for start, end in zip(points, points[1:]):
        best = max(model.actions, key=lambda action: worth(action, Fraction(start + end) / 2))
        ranges.append((ranges.pop()[0] if ranges and ranges[-1][2] == best else start, end, best))
    near = [
        (pytest.approx(float(start), abs=1e-8), pytest.approx(float(end), abs=1e-8), best)
        for start, end, best in ranges
    ]
    assert model.load().sweep("m", probability=state).ranges == near


def invented(rng, seed):
    """A model with attributes or none, with probabilities stated, rounded, in a network or left out."""
    cells = [(action, state) for action in "abc" for state in "stu"]
    if seed % 2:
        lines = [f"attribute_utility(m, {a}, {s}, {q}, {rng.randint(0, 9)})." for a, s in cells for q in "qr"]
        lines += [f"attribute_weight(m, {q}, 0.{rng.randint(1, 9)})." for q in "qr"]
    else:
        lines = [f"utility(m, {a}, {s}, {rng.randint(0, 9)})." for a, s in cells]
    lines += [f"likelihood(m, f, {s}, 0.{rng.randint(1, 9)})." for s in "stu"]
    fact = rng.choice(["probability(m, {}, {}).", "conditional(m, v = {}, [], {}). state_variable(m, v).", ""])
    lines += map(fact.format, "stu", rng.choice([(0.2, 0.3, 0.5), (0.33, 0.33, 0.33), ("1/3", "2/3", 0)]))
    return " ".join(lines) + " abstract m name: z evidence: [f]. abstract m name: y states: [s, t]."


@pytest.mark.parametrize("seed", range(10))
def test_a_repair_works_throughout_its_range(seed):
    rng = random.Random(seed)
    kb, model = holding(invented(rng, seed)), rng.choice("mmzzy")
    goals = [goal for action in "abc" if not kb.holds(goal := f"best_action({model}, {action})")]
    repairs = [(goal, repair) for goal in goals for repair in kb.whynot(goal).to_json()["repairs"]]
    assert repairs
    for goal, repair in repairs:
        unknown = next(name for name in "WUP" if name in repair["add"][0])
        where = ", ".join(repair["where"]).replace("Q =:=", "Q is")
        allowed = kb.ask(f"between(-400, 800, _N), {unknown} is _N * abs(_N) / 10000, {where}")
        allowed = sorted(allowed, key=lambda values: values[unknown])
        for values in allowed[:1] + allowed[-1:]:
            added = [fact[:-2] + f"{values[fact[-2]]})" for fact in repair["add"]]
            assert kb.whatif(goal, add=added, remove=repair["del"])


CAR = """attribute_weight(car, speed, 0.9). attribute_weight(car, thrift, 0.1).
attribute_utility(car, coupe, any, speed, 1). attribute_utility(car, coupe, any, thrift, 0).
attribute_utility(car, hatch, any, speed, 0.25). attribute_utility(car, hatch, any, thrift, 1).
buy(A) :- best_action(car, A), attribute_weight(car, speed, W), W > 0.5.
"""


def test_a_repair_gives_the_threshold_or_a_value_that_was_tried():
    def repairs(goal, more=""):
        found = holding(CAR + more).whynot(goal, changing=["attribute_weight/3"]).to_json()["repairs"]
        return [(*each["add"], *each["where"]) for each in found]

    assert repairs("best_action(car, hatch)")[0] == ("attribute_weight(car, thrift, W)", "W > 0.675")
    assert repairs("buy(hatch)") == [("attribute_weight(car, thrift, 0.7)",)]
    assert repairs("best_action(car, hatch)", "never attribute_weight(car, thrift, W), W > 0.5.") == [
        ("attribute_weight(car, speed, 0.1)",)
    ]


def test_the_leads_add_up_and_an_explanation_is_short():
    kb = kbshell.load("clinic")
    evidence = ["swollen_nodes", "night_sweats"]
    kb.abstract("clinic", name="case", evidence=evidence)

    def lead(findings):
        worths = kb.decide("clinic", evidence=findings).expected_utility
        return worths["steroid"] - worths["rest"]

    assert sum(each["L"] for each in kb.ask("state_lead(case, steroid, rest, S, L)")) == pytest.approx(lead(evidence))
    (night,) = kb.ask("finding_lead(case, steroid, rest, night_sweats, L)")
    assert night["L"] == pytest.approx(lead(evidence) - lead(evidence[:1]))
    assert len(str(kb.why("best_action(case, A)")).splitlines()) <= 8
    assert "treatment(steroid, 0.08)" in str(kb.why("state_lead(case, steroid, rest, slow_node, L)"))


@pytest.mark.parametrize("by", ["similarity", "decision"])
def test_a_large_picture_names_everything_and_shows_the_blocks(by):
    pytest.importorskip("matplotlib")
    kb, kinds = kbshell.KnowledgeBase(), {f"No. {i}": i % 3 for i in range(66)}
    kb.add_rows("utility", [("m", a, s, int(kinds[a] == kinds[s])) for a in list(kinds)[:12] for s in kinds])
    picture = kb.abstract("m", by=by, groups=3).plot()
    (table,) = [axes for axes in picture.get_axes() if axes.images]
    across, down = ([kinds[text.get_text()] for text in axis.get_ticklabels()] for axis in (table.xaxis, table.yaxis))
    assert len(across) + len(down) == 78
    assert across == sorted(across, key=down.index) and down == sorted(down, key=down.index)


def test_a_notebook_can_show_a_sweep():
    pytest.importorskip("matplotlib")
    assert holding(CAR).sweep("car", "thrift").plot()._repr_png_().startswith(b"\x89PNG")
