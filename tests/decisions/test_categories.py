"""Categories as derived facts: they follow every change, are explained, and say what is wrong with a model."""

import itertools
import random
import re
import sys

import pytest
from bases import holding
from decision_oracle import partition, random_model

import kbshell
from kbshell.engine.decisions import catalog
from kbshell.shell.entries import Entry
from kbshell.shell.runner import Runner

QUIET = {"add": ["attribute_weight(robot, quiet, 0.9)", "attribute_weight(robot, efficiency, 0.1)"]}
SMALL = "utility(m, a, s, 1). utility(m, a, t, 0). utility(m, b, s, 0). utility(m, b, t, 0.8). "


def run(text, command):
    runner = Runner("<test>")
    runner.kb.add(text)
    return runner.run(runner.read(Entry(command, 1)))


def like_office(kb):
    return [answer["X"] for answer in kb.ask("same_category(zones, office, X)")]


def test_categories_follow_changes_suppositions_and_undo():
    kb, seen = kbshell.load("robot"), []
    kb.add("near(X) :- same_category(zones, office, X).")
    kb.derive()
    kb.watch("near(X)", lambda gained, lost: seen.append((str(gained), str(lost))))
    supposed = kb.whatif("near(X)", remove=["attribute_weight(robot, _, _)"], **QUIET).to_json()
    assert (supposed["gained"], like_office(kb)) == ([{"X": "restroom"}], ["classroom", "hallway", "office"])
    kb.change(remove=["attribute_weight(robot, _, _)"], **QUIET)
    assert like_office(kb) == ["classroom", "office", "restroom"]
    kb.undo()
    assert like_office(kb) == ["classroom", "hallway", "office"]
    assert seen == [("[near(restroom)]", "[near(hallway)]"), ("[near(hallway)]", "[near(restroom)]")]
    kb.add("probability(robot, office, 0.6). probability(robot, closet, 0.4).")
    assert kb.holds("category(zones, office, hallway)")
    kb.change(remove=["outcome(gather, hallway, _, _)"], add=["outcome(gather, hallway, 0, 0)"])
    assert like_office(kb) == ["classroom", "office"]


def test_a_model_is_read_only_when_needed(monkeypatch):
    reads, read_model = [], catalog.read_model
    monkeypatch.setattr(catalog, "read_model", lambda *args: reads.append(args[1]) or read_model(*args))
    kb = kbshell.load("robot", "clinic")
    assert reads == []
    like_office(kb)
    kb.add("unrelated(1).")
    like_office(kb)
    assert reads == ["robot"]


def test_a_model_that_rests_on_python_is_read_again():
    kb, worth = kbshell.KnowledgeBase(), {"s": 1, "t": 2}
    kb.predicate(lambda state: worth[state], name="worth", outputs=1)
    kb.add("utility(m, go, S, U) :- member(S, [s, t]), worth(S, U). abstract m name: z.")
    assert not kb.holds("same_category(z, s, t)")
    worth["t"] = 1
    assert kb.holds("same_category(z, s, t)")


def test_one_model_may_rest_on_another_but_not_on_itself():
    kb = kbshell.load("robot")
    kb.add("""utility(double, A, S, U) :- utility(zones, A, S, V), U is 2 * V.  abstract double name: d groups: 1.
        utility(sized, go, C, N) :- category_span(d, C, N).""")
    assert kb.decide("sized").expected_utility == {"go": 1.32}
    kb.add("utility(robot, wait, S, 0) :- category(d, _, S).")
    for goal in ("category(zones, C, M)", "utility(robot, A, S, U)", "utility(double, A, S, U)"):
        with pytest.raises(kbshell.KBError, match="cannot rest on its own categories"):
            kb.ask(goal)
    kb.undo()
    assert kb.holds("best_action(double, query_assist)")


@pytest.mark.filterwarnings("ignore:there is no abstraction")
def test_a_name_is_replaced_saved_and_undone(tmp_path):
    kb = kbshell.load("robot")
    kb.abstract("robot", name="zones", groups=1)
    assert [kb.abstract("robot", groups=k).name for k in (2, 3, 2)] == ["abstraction1", "abstraction2", "abstraction1"]
    kb.save(tmp_path / "saved.kb")
    assert list(kbshell.load(tmp_path / "saved.kb").ask("utility(N, A, S, U)")) == list(kb.ask("utility(N, A, S, U)"))
    for _ in range(4):
        kb.undo()
    assert like_office(kb) == ["classroom", "hallway", "office"] and not kb.holds("category(abstraction1, _, _)")


def test_plain_cells_add_to_a_multiattribute_model():
    kb = kbshell.load("robot")
    kb.add("utility(robot, wait, S, 0.9) :- outcome(_, S, _, _). utility(robot, gather, closet, 0.82).")
    assert kb.decide("robot").action == "wait"


def test_a_missing_cell_outside_a_subset_does_no_harm():
    kb = holding(SMALL + "utility(m, c, s, 1).")
    assert partition(kb.abstract("m", actions=["a", "b"], tolerance=1)) == [["s", "t"]]
    kb = kbshell.load("robot")
    kb.retract("outcome(gather, closet, _, _)")
    kb.abstract("robot", name="near", states=["office", "hallway"], tolerance=0.4)
    assert "0.39 =< 0.4" in str(kb.why("same_category(near, office, hallway)"))


@pytest.mark.parametrize("seed", range(25))
def test_every_pair_is_explained(seed):
    rng = random.Random(seed)
    model, over = random_model(rng, 5), rng.choice(["states", "actions"])
    kb, tolerance = model.load(), rng.randint(3, 9) / 10
    cut = rng.choice([{"tolerance": tolerance}, {"distance": tolerance}, {"groups": 1 + (len(model.u) > 20)}])
    method = rng.choice(["complete", "single", "fewest"][: 2 + ("tolerance" in cut)])
    result = kb.abstract("m", name="z", over=over, linkage=method, **cut)
    for pair in itertools.combinations(result.leaves, 2):
        goal = "same_category(z, {}, {})".format(*pair)
        if kb.holds(goal):
            assert all(kb.holds(node["goal"]) for node in kb.why(goal).to_json()["proof"])
            continue
        blockers = kb.whynot(goal).to_json()["blockers"]
        assert [kb.holds(each) for each in blockers].count(False) == 1
        if "tolerance" in cut:
            cells = [re.findall(r"\b[as]\d\d", each) for each in blockers if each.startswith("utility")]
            gap = abs(model.u[tuple(cells[0])] - model.u[tuple(cells[1])])
            assert gap > tolerance
            assert gap == model.span(pair, over) or float(model.span(pair, over)) <= tolerance


def test_every_derived_fact_has_a_proof_of_true_goals():
    kb = kbshell.load("robot")
    kb.abstract("zones", name="moves", over="actions", metric="expected_span", tolerance=0.1)
    relations = ["category(N, A, B)", "category_span(N, A, B)", "joins_at(N, A, B, C)", "best_action(N, A)"]
    relations.append("cell_utility(N, A, B, C)")
    for pattern in [*relations, "expected_utility(N, A, B)", "utility(N, A, B, C)", "probability(N, A, B)"]:
        for answer in list(kb.ask(pattern))[::3]:
            proof = kb.why(pattern, **answer).to_json()["proof"]
            assert any(node["by"] == "category" for node in proof)
            assert all(kb.holds(node["goal"]) for node in proof)


def test_whynot_names_the_third_member():
    kb = holding("utility(m, go, a, 0). utility(m, go, b, 3). utility(m, go, c, 4). abstract m name: z tolerance: 3.")
    blockers = kb.whynot("same_category(z, a, b)").to_json()["blockers"]
    assert sorted(blockers) == ["4 =< 3", "same_category(z, b, c)", "utility(m, go, a, 0)", "utility(m, go, c, 4)"]


def test_one_why_runs_from_a_category_to_a_handle():
    kb = kbshell.load("vessels")
    assert ["flask1", "mug1"] in partition(kb.show("interchangeable"))
    assert "type(handle1, handle)" in str(kb.why("same_category(interchangeable, mug1, flask1)"))
    kb.retract("has_part(mug1, handle1)")
    assert ["bowl1", "mug1", "stein1"] in partition(kb.show("interchangeable"))


@pytest.mark.parametrize(
    ("more", "command", "message"),
    [
        ("utility(m, c, s, 1).", "decide m", "no utility for the action `c` in the state `t`"),
        ("utility(m, a, s, 2).", "decide m", r"two values, in `utility\(m, a, s, .\)` and `utility\(m, a, s, .\)`"),
        ("utility(m, c, s, high).", "decide m", "`high` is not a number"),
        ("utility(m, c, _, 1).", "decide m", "a variable stands where a name should"),
        ("utility(m, c, s, U) :- U is 10 ** 400.", "decide m", "numbers up to"),
        ("utility(n, I, I, 1) :- between(1, 5000, I).", "decide n", "action `1` in the state `2`"),
        ("probability(m, s, 0.5).", "decide m", "sum to 0.5, not 1; none is given for `t`"),
        ("probability(m, s, 1.5). probability(m, t, -0.5).", "decide m", "from 0 to 1"),
        ("probability(m, u, 1).", "decide m", "no utilities for the state `u`"),
        ("attribute_utility(n, a, s, q, 1).", "decide n", "`q` has no weight"),
        ("attribute_utility(m, a, s, q, 3). attribute_weight(m, q, 1).", "decide m", "attributes weigh 3"),
        ("", "decide mm", "did you mean `m`"),
        ("", "decide M", "quoted, as in `'M'`"),
        ("", "decide m given: [Dry = 1]", "quoted, as in `'Dry'`"),
        ("", "decide m evidence: [not Snow]", "quoted, as in `'Snow'`"),
        ("", "abstract m states: [Dry]", "quoted, as in `'Dry'`"),
        ("utility(n, a, 'Dry', 1).", "decide n given: [dry = 1]", "did you mean `'Dry'`"),
        ("likelihood(m, 'XR', s, 1).", "decide m evidence: [xr]", "did you mean `'XR'`"),
        ("utility('Farm', a, s, 1).", "decide farm", "did you mean `'Farm'`"),
        ("", "decide m given: [s = 0.4]", "sum to 0.4"),
        ("", "decide m given: [s = 0.5, s = 0.5]", "twice"),
        ("", "decide m given: [s]", "State = Probability"),
        ("", "decide m given: [u = 1]", "no state `u`"),
        ("", "decide m evidence: [f]", "no `likelihood` for the finding `f`"),
        ("likelihood(m, f, s, 0).", "decide m evidence: [f]", r"add `likelihood\(m, f, t, P\)`"),
        ("likelihood(m, f, s, 0).", "decide m given: [s = 1] evidence: [f]", "impossible"),
        ("likelihood(m, f, s, 1).", "decide m evidence: [f, not f]", "both present and absent"),
        ("", "abstract m groups: 3", "only 2 states"),
        ("", "abstract m groups: 0", "whole number"),
        ("", "abstract m tolerance: -1", "0 or more"),
        ("", "abstract m tolerance: 1 groups: 1", "give one of them"),
        ("", "abstract m metric: weighted", "over: actions"),
        ("", "abstract m metric: euclidian", "did you mean `euclidean`"),
        ("", "abstract m loss: 1 cost: 1", "both say where"),
        ("", "abstract m linkage: fewest groups: 1", "builds no tree"),
        ("", "abstract m states: []", "one or more"),
        ("", "abstract m actions: [c]", "no action `c`"),
        ("utility(n, a, s, 1).", "abstract m name: n", "already a decision model"),
        ("probability(z, s, P) :- P is 1.", "abstract m name: z", "already a decision model"),
        ("abstract m name: y. abstract y name: z.", "abstract z name: y", "of itself"),
        ("abstract m name: z.", "sweep z attribute: q", "no attributes"),
        ("", "sweep m attribute: q probability: s", "one thing at a time"),
        ("abstract m name: z.", "sweep z attribute: q steps: 0", "whole number"),
    ],
)
def test_a_mistake_is_named_and_placed(more, command, message):
    with pytest.raises(kbshell.KBError, match=message) as raised:
        run(SMALL + more, command)
    assert raised.value.source is not None


@pytest.mark.filterwarnings("ignore:there is no abstraction")
def test_a_failed_abstract_leaves_nothing():
    kb = holding(SMALL)
    with pytest.raises(kbshell.KBError):
        kb.abstract("m", name="z", groups=3)
    assert not kb.holds("category(z, _, _)")


@pytest.mark.parametrize(
    "command",
    ["show z", "abstract m linkage: fewest", "abstract m states: [s] actions: [a]", "sweep y attribute: q steps: 4"],
)
def test_pictures_show_names_as_text(command, tmp_path):
    pytest.importorskip("matplotlib")
    model = "utility(m, '$<b>$', S, 1) :- member(S, [s, t]). abstract m name: z. abstract n name: y tolerance: 0.5. "
    model += "attribute_weight(n, q, 1). attribute_utility(n, go, S, q, V) :- member(S-V, [s-0, '$<b>$'-1])."
    run(SMALL + model, f'{command} to: "{tmp_path}/plot.svg"')
    assert (">s<" if "states:" in command else "$&lt;b&gt;$") in (tmp_path / "plot.svg").read_text()


def test_pictures_say_what_they_need(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(kbshell.KBError, match="needs matplotlib"):
        run(SMALL, f'abstract m to: "{tmp_path}/plot.png"')


@pytest.mark.parametrize(
    ("command", "lines"),
    [
        ("show z", ["category,member,span", "s,s,1", "s,t,1"]),
        ("show m", ["action,s,t", "a,1,0", "b,0,0.8"]),
        ("decide z", ["action,expected_utility,low,high", "a,0.5,0,1", "b,0.4,0,0.8"]),
    ],
)
def test_results_are_written_as_spreadsheets(command, lines, tmp_path):
    run(SMALL + "abstract m name: z groups: 1.", f'{command} to: "{tmp_path}/out.csv"')
    assert (tmp_path / "out.csv").read_text().splitlines() == lines
