"""Reading PDDL, and the names that go in and out."""

import random
import re
from pathlib import Path

import pytest
from pddl_checker import Problem

import kbshell

DOMAIN, PROBLEM = (Path(__file__).with_name("pddl") / f"ferry-{part}.pddl" for part in ("domain", "problem"))
DOMAIN_TEXT, PROBLEM_TEXT = DOMAIN.read_text("utf-8"), PROBLEM.read_text("utf-8")
CHEAPEST = """(drive-on car home-quay)
(drive-on big-rig home-quay)
(sail home-quay far-quay)
(sail far-quay far_quay)
(drive-off big-rig far_quay)
(drive-off car far_quay)
; cost = 17
"""


def written(folder, name, text):
    (folder / name).write_text(text, "utf-8", newline="")
    return folder / name


def test_plan_files_keep_the_original_names():
    plan = kbshell.load(DOMAIN, PROBLEM).plan(optimal=True)
    assert str(plan.steps[3]) == "sail(far_quay, far_quay_2)"
    assert plan.export(".plan") == CHEAPEST


def test_the_checker_refuses_bad_plans():
    problem, lines = Problem(DOMAIN_TEXT, PROBLEM_TEXT), CHEAPEST.splitlines(keepends=True)
    assert problem.cost(CHEAPEST) == 17
    assert [problem.cost("".join(lines[:i] + lines[i + 1 :])) for i in range(6)] == [None] * 6
    assert problem.cost("".join([lines[1], lines[0], *lines[2:]])) is None


def test_it_is_ordinary_knowledge(tmp_path):
    kb = kbshell.load(PROBLEM, DOMAIN)
    assert [answer["T"] for answer in kb.ask("instance_of(big_rig, T)")] == ["heavy", "object", "truck", "vehicle"]
    assert kb.holds("within_reach(far_quay_2)")
    kb.do(written(tmp_path, "given.plan", "0.0: " + CHEAPEST.upper().replace("\n", " [1]\r\n", 1)))
    assert kb.holds("wet(car), not wet(big_rig), sail, true_2, is_2(far_quay, home_quay)")
    assert kb.plan().steps == []


def test_a_saved_domain_reads_back(tmp_path):
    kbshell.load(DOMAIN, PROBLEM).save(tmp_path / "saved.kb")
    assert kbshell.load(tmp_path / "saved.kb").plan(optimal=True).export(".plan") == CHEAPEST


def test_a_problem_replaces_the_last_and_decides_the_costs(tmp_path):
    text = PROBLEM_TEXT.replace("(:metric minimize (total-cost))", "").replace("big-rig", "lorry")
    kb = kbshell.load(DOMAIN)
    kb.load(written(tmp_path, "plain.pddl", "\ufeff" + text.replace("\n", "\r\n")))
    assert kb.plan(optimal=True).cost == 6
    kb.load(PROBLEM)
    assert not kb.holds("at(lorry, _) ; isa(lorry, _)")
    assert kb.plan(optimal=True).export(".plan") == CHEAPEST
    kb.undo()
    assert kb.plan(optimal=True).cost == 6


def test_under_a_metric_steps_without_a_cost_are_free(tmp_path):
    text = re.sub(r"\(increase \(total-cost\) (1|\(.*?\))\)", "", DOMAIN_TEXT)
    assert kbshell.load(written(tmp_path, "free.pddl", text), PROBLEM).plan().cost == 0


def task(folder, domain, problem):
    text = f"(define (domain d) {domain}) (define (problem p) (:domain d) {problem})"
    return kbshell.load(written(folder, "task.pddl", text))


@pytest.mark.parametrize(
    "amount, cost",
    [("toll", 3), (".5", 0.5), ("2.", 2), ("1e-05", 0.00001), ("2.5E+3", 2500), ("(+ 1 (toll) (- 2))", 2)],
)
def test_ways_to_write_a_cost(amount, cost, tmp_path):
    domain = f"(:predicates (g)) (:functions (toll)) (:action a :effect (and (g) (increase total-cost {amount})))"
    assert task(tmp_path, domain, "(:init (= toll 3)) (:goal (g)) (:metric minimize total-cost)").plan().cost == cost


def test_recursion_through_forall_is_a_least_fixpoint(tmp_path):
    kb = task(
        tmp_path,
        """(:predicates (needs ?x ?y) (ready ?x)) (:derived (ready ?x) (forall (?y) (imply (needs ?x ?y) (ready ?y))))
        (:action cut :parameters (?y) :effect (not (needs b ?y)))""",
        "(:objects a b c d) (:init (needs a b) (needs b a) (needs b d) (needs c d)) (:goal (ready a))",
    )
    assert [answer["X"] for answer in kb.ask("ready(X)")] == ["c", "d"]
    assert kb.plan(optimal=True).export(".plan") == "(cut a)\n; cost = 1\n"


def test_plan_files_as_other_planners_write_them(tmp_path):
    actions = "(:action go :precondition (p) :effect (q)) (:action go :precondition (not (p)) :effect (p))"
    kb = task(tmp_path, f"(:predicates (p) (q)) {actions}", "(:init) (:goal (q))")
    for text in ["(go) (go )", "0.001: (GO) [1.000] ; it's (first)\n1:(\ngo);(x)"]:
        assert kb.validate(plan=written(tmp_path, "given.plan", text)).cost == 2
    with pytest.raises(kbshell.KBError, match="given.plan:2.*expected a step"):
        kb.validate(plan=written(tmp_path, "given.plan", "(go)\n(go"))


def test_reloading_follows_the_files(tmp_path):
    domain = written(tmp_path, "domain.pddl", DOMAIN_TEXT)
    kb = kbshell.load(domain, PROBLEM)
    written(tmp_path, "domain.pddl", DOMAIN_TEXT.replace("(:action sail", "(:action set-sail"))
    kb.reload()
    assert kb.plan(optimal=True).export(".plan") == CHEAPEST.replace("(sail", "(set-sail")


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("(:action sail", "(:durative-action sail", r"domain.pddl:22:3: durative actions \(`:durative-action`\)"),
        ("(total-cost))", "(* (total-cost) (total-time)))", "not a weighted sum"),
        ("(wet ?v)))", "(within-reach ?to)))", "`within-reach` is derived"),
        ("(aboard ?h)", "(abord ?h)", "`abord` is not declared; did you mean `aboard`"),
        ("(aboard ?h)", "(aboard h)", "the object `h` is not declared"),
        ("(aboard ?h)", "(aboard ?g)", r"the variable `\?g` is not declared"),
        ("(aboard ?h)", "(aboard ?h ?q)", "`aboard` takes 1 argument, not 2"),
        ("?h - heavy", "?h - havy", "the type `havy` is not declared"),
        ("(:goal", "(:constraints (always (sail))) (:goal", "trajectory constraints"),
        ("(:init", "(:init (at 10 (sail))", "timed initial literals"),
        ("(:init", "(:init (= (crossing-time far-quay far_quay) 6)", "already has another value"),
        ("(:init", "(:init (= (total-cost) 5)", "must start at 0"),
        ("(:init", "(:init (sail) (not (sail))", "both true and false"),
        ("big-rig - truck", "big-rig – truck", "`–` is not a name"),
        ("(:types", "(:types vehicle - truck", "subtype of itself"),
        ("minimize", "maximize", "metrics that a step improves"),
        ("(:domain ferry-port)", "(:domain other) (:objects a - ape)", "`other`, not `ferry-port`, and the type `ape`"),
        ("(:goal (and", "(:goal ((and", "problem.pddl:1:1: this `.` is never closed"),
    ],
)
def test_what_is_refused(old, new, message, tmp_path):
    domain = written(tmp_path, "domain.pddl", DOMAIN_TEXT.replace(old, new))
    problem = written(tmp_path, "problem.pddl", PROBLEM_TEXT.replace(old, new))
    with pytest.raises(kbshell.KBError, match=message):
        kbshell.load(domain, problem)


@pytest.mark.filterwarnings("ignore")
def test_damaged_files_give_a_plan_or_a_located_error(tmp_path):
    rng, refused = random.Random(1), 0
    pieces = re.findall(r"\([^()]*\)|[()]|[^\s()]+", re.sub(";.*", "", DOMAIN_TEXT + PROBLEM_TEXT))
    places = [place for place, piece in enumerate(pieces) if piece not in ("(", ")")]
    for _ in range(200):
        damaged = list(pieces)
        damaged[rng.choice(places)] = rng.choice(["", "()", "-", "?", "-1", pieces[rng.choice(places)]])
        try:
            kbshell.load(written(tmp_path, "both.pddl", " ".join(damaged))).plan()
        except kbshell.KBError as error:
            assert error.source is not None, error
            refused += 1
    assert 100 < refused < 200
