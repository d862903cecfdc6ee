"""Random tasks, against brute force."""

import heapq
import random
from itertools import product

import networkx as nx
import pytest
from pddl_checker import Problem, parse

import kbshell
from kbshell.engine.planning.search import greedy, mutexes

OBJECTS = {"thing": ["t-1", "t-2", "s-1"], "special": ["s-1"], "place": ["here", "there"]}
FLUENTS = {"is-on": ["thing"], "at": ["place"], "lit": [], "joined": ["place", "place"], "member": ["special", "place"]}
STATIC = {"near": ["thing", "place"]}
DERIVED = {"calm": [], "ready": ["thing"], "reaches": ["place"], "safe": ["place"]}


class RandomTask:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        self.metric = seed % 3 == 0

    def atom(self, predicates, scope):
        name = self.random.choice(list(predicates))
        fitting = [
            [v for v, own in scope if own == kind or (own, kind) == ("special", "thing")] for kind in predicates[name]
        ]
        args = [self.random.choice(own * 4 + OBJECTS[kind]) for own, kind in zip(fitting, predicates[name])]
        return f"({' '.join([name, *args])})"

    def variable(self):
        self.count += 1
        return f"?v{self.count}", self.random.choice(list(OBJECTS))

    def condition(self, predicates, scope, depth):
        word = self.random.choice(["atom"] * 4 + ["not", "not", "and", "or", "imply", "forall", "exists", "="])
        if word == "atom" or not depth or (word == "=" and not scope):
            return self.atom(predicates, scope)
        if word == "=":
            name, kind = self.random.choice(scope)
            return f"(= {name} {self.random.choice([v for v, _ in scope] + OBJECTS[kind])})"
        if word in ("forall", "exists"):
            name, kind = self.variable()
            return f"({word} ({name} - {kind}) {self.condition(predicates, [*scope, (name, kind)], depth - 1)})"
        parts = [self.condition(predicates, scope, depth - 1) for _ in range(1 if word == "not" else 2)]
        return f"({word} {' '.join(parts)})"

    def effect(self, scope, depth):
        word = self.random.choice(["add"] * 4 + ["not"] * 3 + ["when", "forall"] * depth)
        if word == "when":
            return f"(when {self.condition(FLUENTS | STATIC | DERIVED, scope, 1)} {self.effect(scope, 0)})"
        if word == "forall":
            name, kind = self.variable()
            return f"(forall ({name} - {kind}) {self.effect([*scope, (name, kind)], depth - 1)})"
        return self.atom(FLUENTS, scope) if word == "add" else f"(not {self.atom(FLUENTS, scope)})"

    def action(self, number, depth):
        scope = [self.variable() for _ in range(self.random.randrange(3))]
        effects = [self.effect(scope, depth) for _ in range(self.random.randint(1, 3))]
        return f"""(:action act-{number} :parameters ({" ".join(f"{name} - {kind}" for name, kind in scope)})
            :precondition {self.condition(FLUENTS | STATIC | DERIVED, scope, 2)}
            :effect (and {" ".join(effects)} (increase (total-cost) {self.random.randrange(4)})))"""

    def safety(self):
        """A recursion through `forall`, in one of its spellings."""
        link = self.condition(self.random.choice([FLUENTS, STATIC]), [("?p", "place"), ("?q", "place")], 1)
        spelling = self.random.choice(
            [
                "(forall (?q - place) (imply {} (safe ?q)))",
                "(not (exists (?q - place) (and {} (not (safe ?q)))))",
                "(forall (?t - thing ?q - place) (or (not (near ?t ?p)) {} (and (safe ?q) (is-on ?t))))",
                "(forall (?q - place) (exists (?r - place) (imply {} (and (joined ?q ?r) (safe ?r)))))",
            ]
        )
        return f"(or (at ?p) {spelling.format(link)})"

    def texts(self):
        signatures = (FLUENTS | STATIC | DERIVED).items()
        predicates = [f"({name} {' '.join(f'?x{i} - {k}' for i, k in enumerate(kinds))})" for name, kinds in signatures]
        depth = self.random.choice([0, 2])
        domain = f"""(define (domain random) (:types special - thing place)
            (:constants t-1 t-2 - thing s-1 - special here there - place) (:predicates {" ".join(predicates)})
            (:derived (reaches ?p - place) (or (at ?p) (exists (?q - place) (and (reaches ?q) (joined ?q ?p)))))
            (:derived (safe ?p - place) {self.safety()})
            (:derived (ready ?t - thing) {self.condition(FLUENTS | {"reaches": ["place"]}, [("?t", "thing")], 2)})
            (:derived (calm) {self.condition(FLUENTS | {"ready": ["thing"]}, [], 2)})
            {" ".join(self.action(number, depth) for number in range(6))})"""
        goals = [self.condition(FLUENTS | DERIVED, [], 2) for _ in range(self.random.randint(2, 4))]
        problem = f"""(define (problem one) (:domain random)
            (:init {" ".join(self.atom(FLUENTS | STATIC, []) for _ in range(6))}) (:goal (and {" ".join(goals)}))
            {"(:metric minimize (total-cost))" if self.metric else ""})"""
        return domain, problem


def telling_task(seed):
    """Most random tasks are solved from the start, or never, so those are passed over as a rule."""
    generator = RandomTask(seed)
    while True:
        problem = Problem(*(texts := generator.texts()))
        expected = problem.cheapest(limit=100)
        if len(expected[1]) >= 2 if expected else expected is None and seed % 6 == 5:
            return texts, problem, expected


@pytest.mark.parametrize("seed", range(30))
def test_pddl_tasks(seed, tmp_path, monkeypatch):
    if seed % 2:  # as on a hard task
        monkeypatch.setattr(greedy, "_STALL", -1)
        monkeypatch.setattr(mutexes, "_PATIENCE", 0)
    texts, problem, expected = telling_task(seed)
    files = [tmp_path / "domain.pddl", tmp_path / "problem.pddl"]
    for file, text in zip(files, texts):
        file.write_text(text)
    kb = kbshell.load(*files)
    quick, best = kb.plan(), kb.plan(optimal=True)
    if expected is None:
        assert quick.steps is None and best.steps is None
        return
    assert problem.cost(quick.export(".plan")) == quick.cost == kb.validate(plan=quick).cost
    assert problem.cost(best.export(".plan")) == best.cost == expected[0]
    if not problem.has_metric:
        assert list(parse(best.export(".plan"))) == expected[1]
    kb.add("never aggregate_all(count, (is_on(_) ; at(_) ; lit ; joined(_, _) ; member(_, _)), 99).")  # not groundable
    assert problem.cost(kb.plan().export(".plan")) is not None
    assert kb.plan(optimal=True).cost == expected[0]
    assert problem.has_metric or kb.plan(optimal=True).steps == best.steps


@pytest.mark.parametrize("seed", range(8))
def test_a_plain_plan_takes_the_cheap_roads(seed):
    rng = random.Random(seed)
    roads = nx.gnm_random_graph(40, 160, seed, directed=True)
    nx.add_path(roads, range(40))
    nx.set_edge_attributes(roads, {edge: rng.choice([0, 1, 2.5, 40, 1000]) for edge in roads.edges}, "weight")
    kb = kbshell.KnowledgeBase()
    kb.add_rows("road", roads.edges(data="weight"))
    kb.add("at(0). operator go(A, B) pre: at(A), road(A, B, Toll) add: at(B) del: at(A) cost: Toll.")
    assert kb.plan("at(39)").cost == nx.dijkstra_path_length(roads, 0, 39)


def test_more_effort_buys_a_cheaper_round_of_visits():
    rng = random.Random(3)
    spots = [(rng.randrange(100), rng.randrange(100)) for _ in range(11)]
    kb = kbshell.KnowledgeBase()
    far = {(i, j): abs(a - c) + abs(b - d) for i, (a, b) in enumerate(spots) for j, (c, d) in enumerate(spots)}
    kb.add_rows("road", [(*pair, length) for pair, length in far.items()])
    kb.add("at(0). operator go(A, B) pre: at(A), road(A, B, Length) add: at(B), seen(B) del: at(A) cost: Length.")
    best = {(1 << i, i): far[0, i] for i in range(1, 11)}  # Held and Karp's table: the spots seen, and the last
    for seen, last in product(range(2, 1 << 11, 2), range(1, 11)):
        if seen >> last & 1 and (before := seen ^ 1 << last):
            best[seen, last] = min(best[before, i] + far[i, last] for i in range(1, 11) if before >> i & 1)
    goal = ", ".join(f"seen({i})" for i in range(1, 11))
    least = min(best[(1 << 11) - 2, last] for last in range(1, 11))
    assert kb.plan(goal, effort=0.05).cost > kb.plan(goal, effort=40).cost == least


def cheapest_by_numbers(moves, start, goal, forbidden, bound):
    queue, closed = [(0, start)], set()
    while queue and queue[0][0] <= bound:
        cost, (x, y) = heapq.heappop(queue)
        if (x, y) not in closed and x != forbidden:
            closed.add((x, y))
            if (x, y) == goal:
                return cost
            for least, dx, dy, price in moves:
                if y >= least:
                    heapq.heappush(queue, (cost + price, (x + dx, y + dy)))
    return None


@pytest.mark.parametrize("seed", range(12))
def test_unbounded_numbers(seed):
    rng = random.Random(seed)
    moves = [(rng.randint(-9, 1), rng.randint(-3, 3), rng.randint(-3, 3), rng.randint(1, 3)) for _ in range(4)]
    moves[0] = (-99, *moves[0][1:])
    x = y = cost = 0
    visited = {0}
    for least, dx, dy, price in rng.choices(moves, k=6):
        if y >= least:
            x, y, cost = x + dx, y + dy, cost + price
            visited.add(x)
    forbidden = rng.choice([value for value in range(-4, 5) if value not in visited])
    kb = kbshell.KnowledgeBase()
    kb.add(f"x(0). y(0). never x({forbidden}).")
    for number, (least, dx, dy, price) in enumerate(moves):
        kb.add(f"operator m{number} pre: x(X), y(Y), Y >= {least} set: x(X + {dx}), y(Y + {dy}) cost: {price}.")
    goal = f"x({x}), y({y})"
    assert kb.validate(goal, plan=kb.plan(goal))
    assert kb.plan(goal, optimal=True).cost == cheapest_by_numbers(moves, (0, 0), (x, y), forbidden, cost)
