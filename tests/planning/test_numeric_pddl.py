"""Random numeric PDDL, against a plain search that interprets it in exact fractions."""

import heapq
import itertools
import operator
import os
import random
from fractions import Fraction

import pytest

import kbshell

THINGS = ["a", "b"]
TESTS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, ">=": operator.ge, ">": operator.gt}
SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
FUNCTIONS = "(:types t) (:constants a b - t) (:predicates (p ?x - t)) (:functions (f ?x - t) (g) (k ?x - t) (spent))"


def text(form):
    return form if isinstance(form, str) else f"({' '.join(map(text, form))})"


def ground(form, values):
    return tuple(values.get(word, word) for word in form)


def value(form, state, values):
    """Raises KeyError for what is undefined."""
    if isinstance(form, str):
        return Fraction(form)
    if form[0] in SIGNS:
        return SIGNS[form[0]](*[value(part, state, values) for part in form[1:]])
    return state[ground(form, values)]


def holds(form, state, values):
    match form:
        case ["and" | "or" as word, *parts]:
            return (all if word == "and" else any)(holds(part, state, values) for part in parts)
        case ["not", part]:
            return not holds(part, state, values)
        case ["forall" | "exists" as word, [name, *_], part]:
            return (all if word == "forall" else any)(holds(part, state, values | {name: each}) for each in THINGS)
        case ["p", _]:
            return ground(form, values) in state
    try:
        return TESTS[form[0]](*[value(side, state, values) for side in form[1:]])
    except KeyError:
        return False


def effects(form, state, values):
    match form:
        case ["and", *parts]:
            return [each for part in parts for each in effects(part, state, values)]
        case ["forall", [name, *_], part]:
            return [each for thing in THINGS for each in effects(part, state, values | {name: thing})]
        case ["when", condition, part]:
            return effects(part, state, values) if holds(condition, state, values) else []
        case ["not", atom]:
            return [("del", ground(atom, values), 0)]
        case ["p", _]:
            return [("put", ground(form, values), 0)]
    return [(form[0], ground(form[1], values), value(form[2], state, values))]


class RandomPddl:
    def __init__(self, seed):
        self.pick = random.Random(seed).choice
        self.actions = {f"act{number}": self.action() for number in range(3)}
        self.goal = ["and", self.condition(THINGS), self.comparison(THINGS)]
        start = [("f", "a"), ("g",), ("k", "a"), ("k", "b"), *[("f", "b")] * self.pick([0, 1, 1, 1])]
        self.start = {function: Fraction(self.pick(["0", "1", "2", "0.5"])) for function in start}

    def function(self, names):
        return self.pick([["f", self.pick(names)], ["f", self.pick(names)], ["g"]])

    def amount(self, names):
        product = ["*", self.function(names), self.pick(["2", self.function(names)])]
        return self.pick(["1", "1", "2", "0.5", ["k", self.pick(names)], self.function(names), product])

    def comparison(self, names):
        left = self.pick([self.function(names), [self.pick("+-"), self.function(names), self.amount(names)]])
        return [self.pick(list(TESTS)), left, self.pick(["1", "2", "3", "4.5", self.amount(names)])]

    def condition(self, names):
        quantified = [self.pick(["forall", "exists"]), ["?z", "-", "t"], self.comparison(["?z", *names])]
        either = ["or", self.comparison(names), ["not", ["p", self.pick(names)]]]
        simple = self.comparison(names)
        return self.pick([simple, simple, ["not", simple], ["p", self.pick(names)], quantified, either])

    def action(self):
        """Its updates are all additive, or else it has only one, so that they never conflict."""
        names = ["?x", "?y"]
        updates = [[self.pick(["increase", "decrease"]), self.function(names), self.amount(names)] for _ in range(2)]
        everywhere = ["increase", self.function(["?w"]), self.amount(["?w", "?x"])]
        numeric = self.pick(
            [
                updates[:1],
                updates,
                [["assign", self.function(names), self.amount(names)]],
                [["scale-up", self.function(names), "2"]],
                [updates[0], ["when", self.condition(names), updates[1]]],
                [["forall", ["?w", "-", "t"], ["when", self.condition(["?w"]), everywhere]]],
            ]
        )
        price = ["increase", ["spent"], self.pick(["1", "0.5", ["k", "?x"]])]
        price = self.pick([price, price, ["when", self.condition(names), price]])
        return self.condition(names), ["and", *numeric, price, self.pick([["p", "?x"], ["not", ["p", "?y"]]])]

    def load(self, folder):
        actions = [
            f"(:action {name} :parameters (?x ?y - t) :precondition {text(pre)} :effect {text(effect)})"
            for name, (pre, effect) in self.actions.items()
        ]
        start = " ".join(f"(= {text(function)} {float(number)})" for function, number in self.start.items())
        (folder / "task.pddl").write_text(
            f"(define (domain d) {FUNCTIONS} {' '.join(actions)}) (define (problem q) (:domain d) "
            f"(:init {start} (= (spent) 0)) (:goal {text(self.goal)}) "
            "(:metric minimize (+ (total-time) (* 2 (spent)))))"
        )
        return kbshell.load(folder / "task.pddl")

    def successors(self, state):
        for (name, (pre, effect)), x, y in itertools.product(self.actions.items(), THINGS, THINGS):
            after, values = state | {("spent",): 0}, {"?x": x, "?y": y}
            try:
                for kind, key, amount in sorted(effects(effect, state, values)):
                    if kind == "del":
                        after.pop(key, None)
                    elif kind in ("put", "assign"):
                        after[key] = amount
                    else:
                        after[key] = SIGNS[{"increase": "+", "decrease": "-"}.get(kind, "*")](after[key], amount)
            except KeyError:
                continue
            if holds(pre, state, values):
                yield f"{name}({x}, {y})", (1 + 2 * after.pop(("spent",)), after)

    def cheapest(self):
        """The least cost, None if there is no plan, or `unknown`."""
        order, queue, closed = itertools.count(1), [(0, 0, self.start)], set()
        while queue and len(closed) < 40:
            cost, _, state = heapq.heappop(queue)
            if holds(self.goal, state, {}):
                return cost
            if frozenset(state.items()) not in closed:
                closed.add(frozenset(state.items()))
                for _, (price, after) in self.successors(state):
                    heapq.heappush(queue, (cost + price, next(order), after))
        return "unknown" if queue else None


@pytest.mark.parametrize("seed", range(int(os.environ.get("KBSHELL_SEEDS", 25))))
def test_plans_agree_with_a_plain_search(seed, tmp_path):
    tasks = (RandomPddl(1000 * seed + attempt) for attempt in itertools.count())
    task, expected = next((each, cost) for each in tasks if (cost := each.cheapest()) not in (0, "unknown"))
    kb = task.load(tmp_path)
    for optimal in (False, True):
        plan, state, cost = kb.plan(optimal=optimal), task.start, 0
        assert bool(plan) == (expected is not None)
        for step in plan.to_json()["plan"] or ():
            price, state = dict(task.successors(state))[step]
            cost += price
        if plan:
            assert holds(task.goal, state, {}) and plan.cost == cost == kb.validate(plan=plan).cost
            assert cost == expected or not optimal


def test_a_later_problem_has_its_own_metric(tmp_path):
    (tmp_path / "domain.pddl").write_text(
        f"(define (domain d) {FUNCTIONS} (:action up :parameters (?x - t) :effect (and (increase (f ?x) 3) "
        "(increase (total-cost) 7))))"
    )
    kb = kbshell.load(tmp_path / "domain.pddl")
    for metric, cost in [("(/ (f a) 2)", 3), ("(total-cost)", 21), ("(+ (f a) (* 2 (f b)))", 12), ("", 3)]:
        (tmp_path / "problem.pddl").write_text(
            "(define (problem q) (:domain d) (:init (= (f a) 0) (= (f b) 0)) (:goal (and (> (f a) 3) (> (f b) 0))) "
            f"{metric and f'(:metric minimize {metric})'})"
        )
        kb.load(tmp_path / "problem.pddl")
        assert kb.plan().cost == cost
    (tmp_path / "lpg.plan").write_text("; Version LPG-td\n0:   (UP A) [D:1.00; C:0.10]\n1:   (UP B) [D:1.00; C:0.10]\n")
    assert kb.validate("f(a, 3), f(b, 3)", plan=tmp_path / "lpg.plan")


def test_a_problem_may_give_values_that_the_domain_has_no_use_for(tmp_path):
    text = f"(define (domain d_1) {FUNCTIONS}) (define (problem q) (:domain d-1) (:init (= (NAME) 7.0)) (:goal ()))"
    (path := tmp_path / "task.pddl").write_text(text.replace("NAME", "fuel-used"))
    assert kbshell.load(path).holds("fuel_used(7)")
    path.write_text(text.replace("NAME", "spend"))
    with pytest.raises(kbshell.KBError, match="`spend` is not declared; did you mean `spent`"):
        kbshell.load(path)


def test_an_unused_function_may_resemble_one_that_has_its_value(tmp_path):
    kb = small_task(tmp_path, "", "(= (level-time) 2) (= (level) 1)", "()")
    assert kb.holds("level_time(2), level(1)")


def small_task(folder, actions, start, goal):
    """Its problem names another domain, as some published ones do."""
    (folder / "task.pddl").write_text(
        f"(define (domain d) (:predicates (done)) (:functions (level)) {actions}) "
        f"(define (problem q) (:domain domain_name) (:init {start}) (:goal {goal}))"
    )
    return kbshell.load(folder / "task.pddl")


def test_steps_with_times_are_taken_in_that_order(tmp_path):
    actions = "(:action add :effect (increase (level) 1)) (:action double :effect (scale-up (level) 2))"
    (tmp_path / "timed.plan").write_text("10: (double)\n9.5: (add)\n")
    assert small_task(tmp_path, actions, "(= (level) 1)", "(= (level) 4)").validate(plan=tmp_path / "timed.plan")


def test_rounded_thirds_prove_nothing(tmp_path):
    pour = "(:action pour :effect (increase (level) (/ 1 3)))"
    with pytest.raises(kbshell.KBError, match="`level._.` is rounded to 15 digits"):
        small_task(tmp_path, pour, "(= (level) 0)", "(= (level) 1)").plan()
    assert small_task(tmp_path, pour, "(= (level) 0)", "(= (level) 1.5)").plan().steps is None
    drain = "(:action drain :precondition (> (level) 0) :effect (decrease (level) (/ 1 3)))"
    with pytest.raises(kbshell.KBError, match="is rounded"):  # a fourth step would rest on what rounding left over
        small_task(tmp_path, drain, "(= (level) 1)", "(< (level) -0.1)").plan()


def test_free_steps_are_not_taken_for_nothing():
    kb = kbshell.KnowledgeBase()
    kb.add(
        "operator down(C) pre: n(C, N), N > 0 set: n(C, N - 1) cost: 0. n(a, 1). n(b, 1). "
        "operator up(C) pre: n(C, N), N < 9 set: n(C, N + 1) cost: 0."
    )
    assert [len(kb.plan("n(a, 1), n(b, 4)", optimal=each).steps) for each in (False, True)] == [3, 3]


@pytest.mark.parametrize(
    "goal, cost",
    [
        ("n(7)", None),
        ("n(2.5)", 2),
        ("n(N), N > 3, N < 4", None),
        ("n(N), N >= 3, N =< 4.5", 1),
        ("n(N), 2 * N =:= 3", None),
    ],
)
def test_values_that_endless_steps_jump_over(goal, cost):
    kb = kbshell.KnowledgeBase()
    kb.add("operator up pre: n(N) set: n(N + 4). operator down pre: n(N) set: n(N - 2). n(0.5).")
    assert kb.plan(goal, effort=0.05).cost == cost


def test_a_repair_may_go_below_zero_if_the_goal_does():
    kb = kbshell.KnowledgeBase()
    kb.add("operator warm pre: degrees(D) set: degrees(D + 1). degrees(0).")
    assert "replace degrees(0) with degrees(-3)" in str(kb.plan("degrees(-3)", changing="degrees/1"))


def test_a_sum_of_quantities():
    kb = kbshell.KnowledgeBase()
    kb.add(
        "operator make(I) pre: stock(I, N), N < 40 set: stock(I, N + 0.5). stock(a, 0). stock(b, 0). stock(c, 0). "
        "total(T) :- aggregate_all(sum(N), stock(_, N), T)."
    )
    assert kb.plan("total(100)", effort=0.05).cost == 200
    assert kb.plan("total(T), T > 125", effort=0.05).steps is None


def test_thousands_of_small_steps_lose_no_decimal():
    kb = kbshell.KnowledgeBase()
    kb.add(
        "operator drip pre: level(L) set: level(L + 0.1). operator leak pre: level(L) set: level(L - 0.3). level(0)."
    )
    assert kb.plan("level(300.7)", effort=0.05).cost == 3007


def test_regressing_many_steps_that_change_every_value():
    kb = kbshell.KnowledgeBase()
    kb.add("operator tick set: forall(age(P, A), age(P, A + 1)). age(ann, 0). age(bob, 5).")
    conditions = ", ".join(str(kb.regress("age(ann, 20)")).splitlines()[1:])
    assert kb.holds(conditions) and "age(ann, 0)" in conditions
    kb.add("age(bob, 6).")  # no tick can now be taken
    assert not kb.holds(conditions)


@pytest.mark.parametrize(
    ("values", "holds"), [("v(a, 0). v(b, 7).", True), ("v(a, 0).", False), ("v(a, 1). v(b, 7).", False)]
)
def test_regressing_many_steps_that_increase_every_value(tmp_path, values, holds):
    (tmp_path / "d.pddl").write_text(
        "(define (domain d) (:requirements :typing :fluents) (:types t) (:functions (v ?t - t))"
        " (:action tick :parameters () :effect (forall (?t - t) (increase (v ?t) 1))))"
    )
    (tmp_path / "p.pddl").write_text(
        "(define (problem p) (:domain d) (:objects a b - t) (:init (= (v a) 0) (= (v b) 1)) (:goal (>= (v a) 5)))"
    )
    kb = kbshell.load(tmp_path / "d.pddl", tmp_path / "p.pddl")
    conditions = ", ".join(str(kb.regress("v(a, 14)")).splitlines()[1:])
    kb.change(remove="v(_, _)", add=values)
    assert kb.holds(conditions) == holds
