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
