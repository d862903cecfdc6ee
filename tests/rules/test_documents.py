"""`field/3`, against a walk of the Python value."""

import random

import pytest

from kbshell import KnowledgeBase

POD = {"spec": {"containers": [{"name": "web", "cpu": 2}, {"name": "job", "root": True, "cpu": 8}]}, "note": "long"}
POLICY = """
rooted(N) :- pod(D), field(D, [spec, containers, I, root], true), field(D, [spec, containers, I, name], N).
safe :- pod(D), not field(D, [spec, containers, _, root], true).
"""


def random_document(rng, depth=3):
    if not depth or rng.random() < 0.2:
        return rng.choice([1, 2, "x"])
    size = rng.choice([1, 2, 3, 30 if depth == 2 else 2])
    children = [random_document(rng, depth - 1) for _ in range(size)]
    return children if rng.random() < 0.5 else {f"k{i}": child for i, child in enumerate(children)}


def leaves(node, path=()):
    if not isinstance(node, list | dict):
        return [(path, node)]
    children = node.items() if isinstance(node, dict) else enumerate(node)
    return [leaf for key, child in children for leaf in leaves(child, (*path, key))]


@pytest.mark.parametrize("seed", range(12))
def test_field_agrees_with_a_walk_whichever_keys_are_given(seed):
    rng, base = random.Random(seed), KnowledgeBase()
    base.add("doc(D)", D=(document := {"top": random_document(rng)}))
    for number in range(5):
        path, _ = rng.choice(leaves(document))
        given = {i: key for i, key in enumerate(path) if rng.random() < 0.5}
        pattern = ", ".join(str(given.get(i, f"K{i}")) for i in range(len(path)))
        expected = {
            (own, value)
            for own, value in leaves(document)
            if len(own) == len(path) and all(own[i] == key for i, key in given.items())
        }
        body = f"doc(_D), P = [{pattern}], field(_D, [{pattern}], V), atomic(V)"
        base.add(f"p{number}(P, V) :- {body}.")
        for goal in (body, f"p{number}(P, V)", f"doc(_D), field(_D, P, V), p{number}(P, _)"):
            assert {(tuple(each["P"]), each["V"]) for each in base.ask(goal)} == expected


def pod_base(rules):
    base = KnowledgeBase()
    base.add("pod(D)", D=POD)
    base.add(rules)
    return base


def test_explanations_show_the_path_and_not_the_document():
    base = pod_base(POLICY)
    goals = [node["goal"] for node in base.why("rooted(job)").to_json()["proof"]]
    assert goals[1:3] == ["pod(Document)", "field(Document, [spec, containers, 1, root], true)"]
    for result in (base.why("rooted(job)"), base.whynot("safe"), base.whynot("rooted(web)")):
        assert "long" not in str(result) + str(result.to_json())


@pytest.mark.parametrize(
    "rule, add, remove, where",
    [
        ("ok :- safe.", [], "[spec, containers, 1, root], true", []),
        ("ok :- pod(D), field(D, [meta, team], red).", ["[meta, team], red"], None, []),
        (
            "ok :- pod(D), forall(field(D, [spec, containers, _], C), (field(C, [cpu], N), N =< 4)).",
            ["[spec, containers, 1, cpu], N"],
            "[spec, containers, 1, cpu], 8",
            ["N =< 4"],
        ),
    ],
)
def test_a_repair_changes_one_path(rule, add, remove, where):
    repairs = pod_base(POLICY + rule).whynot("ok").to_json()["repairs"]
    removed = [f"field(Document, {remove})"] if remove else []
    assert {"add": [f"field(Document, {each})" for each in add], "del": removed, "where": where} in repairs


def test_a_repair_must_work_on_the_document_itself():
    base = pod_base(
        "ok :- pod(D), field(D, [spec, containers, 1], C), field(C, [cpu], 1), field(D, [spec, containers, 1, cpu], 8)."
    )
    assert base.whynot("ok").to_json()["repairs"] == []
