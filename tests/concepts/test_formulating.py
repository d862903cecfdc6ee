import pytest
from bases import holding

import kbshell

DRINK = "pour(robbie, hot_tea, tea_urn1, X), grasp(robbie, X), pickup(robbie, X), ingest(robbie, hot_tea, X)"
KEYS = """
operator take(Key)  pre: on_hook(Key)  add: has(Key)  del: on_hook(Key).
operator hang(Key)  pre: has(Key)  add: on_hook(Key)  del: has(Key).
operator enter(Key, Door, Room)  pre: has(Key), fits(Key, Door), leads_to(Door, Room)  add: inside(Room).
leads_to(gate, vault). leads_to(hatch, vault). leads_to(flap, pantry).
fits(key1, gate). fits(key2, flap). fits(key3, hatch). on_hook(key1). on_hook(key2). on_hook(key3).
"""


def things(kb, goal):
    return [answer["X"] for answer in kb.ask(goal)]


def test_each_example_gives_a_definition():
    kb = kbshell.load("cup")
    concept = kb.formulate("ingested(robbie, hot_tea, X)", name="c", example="mug1, mug2", plan=f"[{DRINK}]")
    assert [each["example"] for each in concept.to_json()["definitions"]] == ["mug1", "mug2"]
    assert things(kb, "recognized(c, X)") == ["mug1", "mug2"]


def test_the_context_counts_for_membership():
    kb = holding(KEYS)
    assert kb.formulate("inside(vault)", target="key1").members == ["key1", "key3"]


def test_an_example_that_the_cheapest_plan_passes_over():
    concept = holding(KEYS).formulate("inside(vault)", target="key3")
    assert concept.to_json()["definitions"][0]["plan"] == ["take(key3)", "enter(key3, hatch, vault)"]


def test_an_example_that_could_only_stand_idle_is_refused():
    with pytest.raises(kbshell.KBError, match="no plan achieves `inside.vault.` with `key2`"):
        holding(KEYS).formulate("inside(vault)", target="key2")


def test_a_constant_of_the_rules_stays():
    kb = holding("""
        operator boil(X, Stove)  pre: heats(X, Stove)  add: hot(X).
        heats(X, gas) :- metal(X).  heats(X, microwave) :- ceramic(X).  metal(pan).  ceramic(bowl).""")
    assert kb.formulate("hot(X)", example="pan").members == ["pan"]


def test_a_saved_concept_outlives_its_state_and_follows_its_theory(tmp_path):
    kb, saved = kbshell.load("cup"), tmp_path / "saved.kb"
    kb.do(f"[{DRINK}]", X="mug1")
    kb.save(saved)
    assert kbshell.load(saved).show("concept22").to_json() == kb.show("concept22").to_json()
    saved.write_text(saved.read_text().replace("oz), less(W, 16)", "oz), less(W, 24)"))
    assert things(kbshell.load(saved), "recognized(concept22, X)") == ["mug1", "stein1"]


@pytest.mark.filterwarnings("ignore:.*replaces the earlier")
def test_a_changed_operator_changes_the_concept_until_undone():
    kb = kbshell.load("cup")
    kb.add("operator pickup(R, X)  pre: grasped(R, X), color(X, blue)  add: holding(R, X).")
    assert things(kb, "concept22(X)") == ["mug1"]
    kb.undo()
    assert things(kb, "concept22(X)") == ["flask1", "mug1", "mug2"]


@pytest.mark.filterwarnings("ignore:.*replaces the earlier")
def test_a_plan_that_cannot_work_any_more_is_reported():
    kb = kbshell.load("cup")
    with pytest.warns(kbshell.KBWarning, match="`concept22` is no longer supported"):
        kb.add("operator grasp(R, X)  add: grasped(R, X)  del: contains(X, hot_tea).")
    assert not kb.ask("concept22(X)") and "no longer supported" in str(kb.show("concept22"))


def test_a_supposed_rule_reaches_the_structural_definition():
    kb = kbshell.load("cup")
    old, new = "(light(X) :- weight(X, W, oz), less(W, 16))", "(light(X) :- weight(X, W, oz), W < 24)"
    assert kb.whatif("recognized(concept22, Y)", add=new, remove=old).to_json()["gained"] == [{"Y": "stein1"}]
    assert things(kb, "recognized(concept22, X)") == ["mug1"]


def test_a_rule_follows_the_shared_proof():
    rules = "".join(f"p{i + 1}(X) :- l(X, Y), p{i}(Y), r(X, Z), p{i}(Z). " for i in range(40))
    kb = holding(rules + "p0(X) :- leaf(X). l(n, n). r(n, n). leaf(n).")
    assert len(kb.generalize("p40(n)").conditions) == 81


def test_a_long_plan_gives_one_bound():
    kb = holding("operator pour  pre: level(L), L >= 8  set: level(L - 8).")
    assert kb.regress("true", plan=["pour"] * 300).to_json()["conditions"] == ["level(Level)", "Level >= 2400"]


def test_the_structural_definition_takes_the_examples_branch():
    kb = holding("""
        operator cut(X)  pre: tool(X), (sharp(X) ; serrated(X))  add: used(X).
        tool(knife). sharp(knife). tool(saw). serrated(saw).""")
    concept = kb.formulate("used(X)", example="saw")
    assert (concept.members, concept.recognized) == (["knife", "saw"], ["saw"])


def test_an_example_that_no_longer_qualifies_is_reported():
    kb = kbshell.load("cup")
    with pytest.warns(kbshell.KBWarning, match=r"its example needs `can\(pickup\(robbie, mug1\)\)`"):
        kb.retract("light(X) :- weight(X, W, oz), less(W, 16)")
    assert things(kb, "concept22(X)") == ["mug2"]


def test_a_value_that_a_rule_fixes_folds_into_the_structural_definition():
    kb = holding("""
        operator eat(X)  pre: calories(X, C), budget(me, B), C < B  add: ate(X).
        budget(P, 500) :- person(P).  person(me).  calories(pie, 300).""")
    assert kb.formulate("ate(X)").to_json()["definitions"][0]["structural"] == [
        "calories(X, Calories)",
        "Calories < 500",
    ]


def test_a_plan_that_leaves_the_target_open_finds_its_example():
    concept = kbshell.load("cup").formulate("ingested(robbie, hot_tea, X)", plan=f"[{DRINK}]")
    assert (concept.definitions[0].example, concept.members) == ("mug1", ["flask1", "mug1", "mug2"])
    with pytest.raises(kbshell.KBError, match="the plan works with no object as `X`"):
        holding(KEYS).formulate("has(X)", plan="[hang(X)]")


def test_why_prefers_the_plans_own_participants():
    explained = str(kbshell.load("cup").why("concept22(mug2)"))
    assert "can(pour(robbie, hot_tea, tea_urn1, mug2))" in explained and "bowl1" not in explained


@pytest.mark.filterwarnings("ignore:.*no lasting fact")
def test_a_concept_that_asks_no_fact_of_its_target_is_explained_in_the_users_terms():
    kb = holding("operator hop(X)  pre: not far(X)  add: hopped(X).  near(b).  far(a).")
    kb.formulate("hopped(X)", name="c", plan="[hop(b)]")
    assert [node["goal"] for node in kb.why("c(b)").to_json()["proof"]] == ["c(b)", "not far(b)"]
    assert kb.generalize("c(b)").rule == "c(X) :- not far(X)."


def test_a_double_negation_cancels():
    kb = holding("operator unlock(D)  del: locked(D).  door(d1).  locked(d1).")
    found = kb.regress("forall(door(D), not locked(D))", plan=["unlock(d1)"]).to_json()["conditions"]
    assert found == ["not (door(D), locked(D), D \\= d1)"]


def test_the_open_place_of_a_plan_may_be_a_number():
    kb = holding("operator buy(N)  pre: between(2, 9, N), cash(C), C >= N * 2  add: got(N).  cash(8).")
    assert kb.formulate("got(X)", plan="[buy(X)]").members == [2, 3, 4]


def test_a_file_may_formulate_a_concept_before_one_that_it_rests_on():
    kb = holding("""
        formulate painted(X)  name: paintable.  formulate smooth(X)  name: sandable.
        operator paint(X)  pre: fine(X)  add: painted(X).  operator sand(X)  pre: wooden(X)  add: smooth(X).
        fine(X) :- sandable(X).  wooden(chair).""")
    assert things(kb, "paintable(X)") == ["chair"]


MODEL = "utility(m, a, s, 1). utility(m, a, t, 1). utility(m, a, u, 9). abstract m name: z. "


def test_a_file_may_formulate_a_concept_from_categories():
    kb = holding(MODEL + "operator go(S)  pre: category(z, s, S)  add: at(S).  formulate at(X)  name: c.")
    assert things(kb, "c(X)") == ["s", "t"]


@pytest.mark.parametrize("goal", ["same_category(z, s, t)", "not same_category(z, t, u)", "alike"])
def test_a_category_whose_model_the_plan_changes_is_not_regressed(goal):
    kb = holding(MODEL + "alike :- same_category(z, s, t).  operator spoil  set: utility(m, a, t, 9).  operator wait.")
    assert kb.regress(goal, plan="[wait]").to_json()["conditions"]
    with pytest.raises(kbshell.KBError, match="`same_category.*` cannot be regressed"):
        kb.regress(goal, plan="[spoil]")


def test_a_goal_that_cannot_be_planned_for_is_an_error_with_its_place():
    with pytest.raises(kbshell.KBError, match="needs a value for `X`") as caught:
        holding("p(a).\nformulate X  name: c.")
    assert caught.value.source.line == 2


def test_a_changed_recursion_under_a_negation_is_regressed():
    kb = holding("""r(X, Y) :- e(X, Y).  r(X, Y) :- r(X, Z), e(Z, Y).
        n(a). n(b). n(c). n(d). e(a, b). e(b, c). e(c, a). link(c, d).
        safe :- forall(n(X), not r(X, X)).
        operator cut(X, Y) pre: e(X, Y) del: e(X, Y).
        operator join(X, Y) pre: link(X, Y), safe add: e(X, Y).""")
    conditions = ", ".join(kb.regress("r(a, d), safe", plan="[cut(c, a), join(c, d)]").to_json()["conditions"])
    assert kb.holds(conditions) and not kb.assuming("e(d, b).").holds(conditions)


def test_a_step_that_moves_a_thing_needs_no_condition_to_keep_it_in_one_place():
    kb = holding(r"""at(a).  never at(X), at(Y), X \= Y.
        operator go(From, To) pre: at(From) add: at(To) del: at(From).
        operator copy(From, To) pre: at(From) add: at(To).""")
    assert kb.regress("at(c)", plan=["go(a, b)", "go(b, c)"]).to_json()["conditions"] == ["at(a)"]
    assert not kb.regress("at(c)", plan=["go(a, b)", "copy(b, c)"])


def test_a_condition_may_hold_in_another_way_than_it_does_now():
    kb = holding(""":- dynamic member_of/1, invited/1.  guest(ann).
        admitted(X) :- guest(X), not member_of(X).  admitted(X) :- invited(X).
        operator vote(X) pre: member_of(X), admitted(X) add: voted(X) del: guest(X).
        operator greet(X) add: guest(X).""")
    assert kb.regress("voted(ann)", plan=["vote(ann)"]).to_json()["conditions"] == ["member_of(ann)", "admitted(ann)"]


def test_an_impossible_goal_is_found_so_without_trying_every_choice():
    kb = holding("""level(urn, 1000).  paid(G) :- between(1, 40, G).  invited(1).
        operator serve(G) pre: (invited(G) ; served(_) ; paid(G)), level(urn, L), L >= 8
            add: served(G)  set: level(urn, L - 8).""")
    assert kb.regress("level(urn, L), L < 0", plan=[f"serve({i + 1})" for i in range(40)]).conditions is None
