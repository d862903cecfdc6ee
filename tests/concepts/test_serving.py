"""Concepts against an exhaustive search for each object, in plain Python, on seeded random workshops."""

import os
from itertools import product
from random import Random

import pytest
from bases import holding

import kbshell

SEEDS = range(int(os.environ.get("KBSHELL_SEEDS", 15)))
THINGS, TRAITS, STATES = ["a", "b", "c", "d", "e"], ["s", "t", "u"], ["p", "q", "r"]
PLACES = ["x", "y", "z"]

pytestmark = pytest.mark.filterwarnings("ignore::kbshell.KBWarning")


def things(kb, goal):
    return {answer["X"] for answer in kb.ask(goal)}


def random_operator(random, goal):
    """What a step asks of its one object, does not allow, adds and deletes, and where it must be."""
    needs = {"thing", *random.sample(TRAITS, random.randint(0, 1)), *random.sample(STATES, random.randint(0, 2))}
    absent = set(random.sample(STATES, random.random() < 0.3)) - needs
    adds = {goal or random.choice(STATES)}
    deletes = set(random.sample(STATES, random.randint(0, 1))) - adds
    return needs, absent, adds, deletes, random.choice([None, *PLACES])


def workshop(random, goal):
    """The text of a domain, and for each object whether some steps give it `done`, and whether one ever could."""
    operators = [random_operator(random, each) for each in ("done", "done", None, None, None)]
    roads = {pair for pair in product(PLACES, PLACES) if random.random() < 0.4}
    lines = [":- dynamic s/1, t/1, u/1, p/1, q/1, r/1, road/2.", *[f"road({a}, {b})." for a, b in sorted(roads)]]
    lines.append("operator go(X, A, B) pre: thing(X), at(X, A), road(A, B) add: at(X, B) del: at(X, A).")
    for i, (needs, absent, adds, deletes, place) in enumerate(operators):
        pre = [f"{each}(X)" for each in sorted(needs)] + [f"not {each}(X)" for each in absent]
        add = goal if "done" in adds else f"{min(adds)}(X)"
        delete = "".join(f" del: {each}(X)" for each in deletes)
        lines.append(f"operator op{i}(X) pre: {', '.join(pre + [f'at(X, {place})'] * bool(place))} add: {add}{delete}.")
    serve, could = set(), set()
    for thing in THINGS:
        facts, place = {"thing", *[each for each in TRAITS + STATES if random.random() < 0.5]}, random.choice(PLACES)
        lines += [*[f"{each}({thing})." for each in sorted(facts)], f"at({thing}, {place})."]
        serve |= {thing} if is_reachable(operators, roads, frozenset(facts), place) else set()
        open_to_it = [each for each in operators if each[0] - set(STATES) <= facts]
        obtainable = facts.union(*[adds for _, _, adds, _, _ in open_to_it])
        could |= {thing} if any("done" in each[2] and each[0] <= obtainable for each in open_to_it) else set()
    return "\n".join(lines), serve, could


def is_reachable(operators, roads, start, place):
    seen = [(start, place)]
    for facts, here in seen:
        following = [(facts, there) for origin, there in roads if origin == here]
        for needs, absent, adds, deletes, where in operators:
            if needs <= facts and not absent & facts and where in (None, here):
                following.append((facts - deletes | adds, here))
        seen += [state for state in dict.fromkeys(following) if state not in seen]
    return any("done" in facts for facts, _ in seen)


@pytest.mark.parametrize("goal, request_", [("done(X)", ("done(X)", None)), ("done", ("done", "thing"))])
def test_members_and_servers_agree_with_a_search_for_each_object(goal, request_):
    cases = 0
    for seed in SEEDS:
        text, serve, could = workshop(Random(seed), goal)
        kb = holding(text)
        if not serve:
            with pytest.raises(kbshell.KBError, match="no plan achieves"):
                kb.formulate(request_[0], target=request_[1])
            continue
        concept = kb.formulate(request_[0], target=request_[1], name="k")
        assert concept.complete and serve <= set(concept.members) <= could, (text, concept)
        assert {each for each in THINGS[:2] if kb.holds("serves(k, X)", X=each)} == serve & set(THINGS[:2]), text
        assert things(kb, "serves(k, X)") == serve, text
        cases += len(serve) < len(THINGS)
    assert cases > len(SEEDS) // 3


KNIVES = """
operator sharpen(K)  pre: knife(K), steel(K)  add: sharp(K).
operator slice(Blade)  pre: knife(Blade), sharp(Blade)  add: sliced  del: sharp(Blade).
knife(k1). knife(k2). knife(k3). sharp(k1). steel(k2).
"""


@pytest.mark.parametrize("target", ["k1", "k2", "knife", "knife/1", "knife(X)", "Blade", "blade", "slice(X)"])
def test_every_way_to_name_a_target_gives_the_same_members(target):
    kb = holding(KNIVES)
    assert kb.formulate("sliced", target=target, name="c").members == ["k1", "k2"]
    kb.add("knife(k4). knife(k5). steel(k5).")
    assert things(kb, "c(X)") == things(kb, "serves(c, X)") == {"k1", "k2", "k5"}


def test_serves_survives_saving_and_follows_suppositions(tmp_path):
    kb = holding(KNIVES)
    kb.formulate("sliced", target="knife", name="c")
    kb.save(tmp_path / "saved.kb")
    kb = kbshell.load(tmp_path / "saved.kb")
    assert kb.whatif("serves(c, X)", add="steel(k3)").to_json()["gained"] == [{"X": "k3"}]
    assert things(kb.assuming("sharp(k3)."), "serves(c, X)") == {"k1", "k2", "k3"}
    assert things(kb, "serves(c, X)") == {"k1", "k2"}


def test_each_of_a_team_serves():
    kb = holding("""operator lift(P)  pre: porter(P), fresh(P), raised(N), N < 2  del: fresh(P)  set: raised(N + 1).
        raised(0). porter(ann). porter(bob). porter(cy). porter(di). fresh(ann). fresh(bob). fresh(cy).""")
    kb.formulate("raised(2)", target="porter", name="c")
    assert things(kb, "serves(c, X)") == {"ann", "bob", "cy"}


def test_another_way_to_the_goal_does_not_hide_the_target():
    kb = holding(KNIVES + "operator tear  add: sliced.")
    assert kb.formulate("sliced", target="knife", name="c").members == ["k1", "k2"]
    assert things(kb, "serves(c, X)") == {"k1", "k2"}


def test_a_plan_cannot_rest_on_who_serves_in_it():
    kb = holding(KNIVES)
    kb.formulate("sliced", target="knife", name="c")
    kb.add("operator cheat(K)  pre: knife(K), serves(c, K)  add: sliced.")
    with pytest.raises(kbshell.KBError, match="would rest on `serves"):
        things(kb, "serves(c, X)")


def test_a_predicate_of_the_users_own_keeps_the_name():
    kb = holding(KNIVES + "serves(ann, tea).")
    kb.formulate("sliced", target="knife", name="c")
    assert things(kb, "serves(_, X)") == {"tea"}


def test_a_stock_that_no_step_refills_counts():
    kb = holding("""
        operator pour(T, Cup)  pre: level(T, L), size(Cup, C), L >= C  add: poured(T)  set: level(T, L - C).
        level(urn, 10). level(pot, 2). size(mug, 8).""")
    assert kb.formulate("poured(X)", name="c").members == ["urn"]
    kb.add("operator fill(T)  pre: level(T, L), L < 20  set: level(T, L + 5).")
    assert things(kb, "c(X)") == {"pot", "urn"}


def test_an_object_stands_for_those_of_another_operator_with_its_effect():
    kb = holding(KNIVES + "operator chop(A)  pre: axe(A)  add: sliced.  axe(a1).")
    assert kb.formulate("sliced", target="k1").members == ["a1", "k1", "k2"]


def test_a_concept_that_cannot_be_completed_says_so():
    kb = holding("""operator cut(X)  pre: easy(X)  add: done(X).  easy(a).  hard(b).
        operator blow(X)  pre: hard(X)  add: cracked(X).
        operator crush(X)  pre: cracked(X), aggregate_all(count, cracked(_), N), N > 0  add: done(X).""")
    with pytest.warns(kbshell.KBWarning, match="could not be completed, as .* cannot be regressed"):
        concept = kb.formulate("done(X)", name="c")
    assert (concept.members, concept.complete, things(kb, "serves(c, X)")) == (["a"], False, {"a", "b"})


LADDERS = """
operator climb(L)  pre: ladder(L), height(L, H), H >= 3, load(L, Most), weight(W), W =< Most  add: reached.
operator extend(L)  pre: telescopic(L, Max), height(L, H), H + 0.5 =< Max  set: height(L, H + 0.5).
operator unload  pre: weight(W), W > 70  set: weight(W - 5).
weight(90).  telescopic(folded, 4).  telescopic(stubby, 1.5).
ladder(tall).    height(tall, 3).    load(tall, 80).
ladder(folded).  height(folded, 1).  load(folded, 100).
ladder(short).   height(short, 1).   load(short, 100).
ladder(stubby).  height(stubby, 1).  load(stubby, 100).
ladder(frail).   height(frail, 3).   load(frail, 20).
"""


@pytest.mark.parametrize("example", [(), "tall"])
def test_no_member_has_a_number_that_steps_cannot_bring_within_its_bound(example):
    assert holding(LADDERS).formulate("reached", target="ladder", example=example).members == ["folded", "tall"]


def test_a_worn_out_tool_is_no_member_although_wear_helps_with_another_bound():
    kb = holding("""operator use(T) pre: life(T, L), L >= 1, L =< 5 add: done(T) set: life(T, L - 1).
        operator waste(T) pre: life(T, L), L > 0 set: life(T, L - 1).  life(a, 2). life(b, 0). life(c, 9).""")
    assert kb.formulate("done(X)").members == ["a", "c"]


def test_the_reason_that_an_object_cannot_serve_has_the_comparison_that_it_fails():
    kb = holding("""operator climb(L) pre: ladder(L), height(L, H), shelf(Y), H >= Y add: reached.
        operator extend(L) pre: height(L, H), H < 5 set: height(L, H + 1).  never height(b, H), H > 2.
        ladder(a). ladder(b). height(a, 4). height(b, 1). shelf(4).""")
    kb.formulate("reached", target="ladder", name="k")
    assert "H >= " in str(kb.whynot("serves(k, b)"))


def test_objects_may_have_numbers_for_names():
    kb = holding("""operator load(Tool, Van) pre: tool(Tool), van(Van) add: there(Tool).
        operator chop(Tool) pre: there(Tool), mass(Tool, M), M >= 2 add: felled.
        tool(1). tool(2). tool(3). mass(1, 1). mass(2, 2). mass(3, 5). van(7). van(8).""")
    roles = kb.formulate("felled", roles=True, name="k").concepts
    assert {each.name: each.members for each in roles} == {"k_tool": [2, 3], "k_van": [7, 8]}
    assert kb.formulate("felled", target="Tool", name="axe").members == [2, 3]
    for gone, other in (7, 8), (8, 7):
        kb.change(remove=f"van({gone})", add=f"van({other})")
        assert things(kb, "axe(X)") == things(kb, "serves(axe, X)") == {2, 3}


def test_regression_keeps_the_alternatives_of_a_condition_that_the_plan_leaves_alone():
    kb = holding("""operator cut(K) pre: (sharp(K) ; hot(K)), near(K) add: done.
        operator whet(K) pre: near(K) add: sharp(K), at(K, bench).
        near(K) :- at(K, bench).  near(K) :- held(K).  sharp(k). hot(j). at(k, bench). held(j).""")
    assert kb.regress("done", plan="cut(k)").to_json()["conditions"] == ["(sharp(k) ; hot(k))", "near(k)"]
