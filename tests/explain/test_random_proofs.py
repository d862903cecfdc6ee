"""Proofs of random programs, verified by a checker that knows only the naive evaluator."""

import itertools
import random

import oracle
import pytest

import kbshell
from kbshell.kb.syntax.reader import read_term
from kbshell.kb.terms import Struct, Var


def parts(term):
    return (term.name, term.args) if isinstance(term, Struct) else (term, ())


def fill(term, bindings):
    name, args = parts(term)
    return Struct(name, tuple(fill(arg, bindings) for arg in args)) if args else bindings.get(term, term)


def is_instance(pattern, term, bindings):
    """Extends the bindings. A variable of the term is local to a negation or aggregate, and binds nothing."""
    if isinstance(term, Var):
        return isinstance(pattern, Var) and pattern not in bindings
    if isinstance(pattern, Var):
        return bindings.setdefault(pattern, term) == term
    (name, args), (other, values) = parts(pattern), parts(term)
    return (name, len(args)) == (other, len(values)) and all(map(is_instance, args, values, [bindings] * len(args)))


def readings(body):
    """Each list of goals that the body may come to."""
    name, args = parts(body)
    if name == ",":
        return [left + right for left in readings(args[0]) for right in readings(args[1])]
    if name in ("call", "true"):
        return readings(args[0]) if args else [[]]
    if name == ";" and parts(args[0])[0] == "->":
        condition, then = args[0].args
        negation = Struct("no_lookup" if then == "true" else "not", (condition,))
        return readings(Struct(",", (condition, then))) + readings(Struct(",", (negation, args[1])))
    return readings(args[0]) + readings(args[1]) if name == ";" else [[body]]


class Checker:
    def __init__(self, program, text):
        self.model = oracle.model(program)
        self.stored = set(map(read_term, program.facts))
        self.lines = text.splitlines()

    def check(self, nodes):
        goals = [read_term(node["goal"]) for node in nodes]
        assert len({node["goal"] for node in nodes}) == len(nodes), "a shared subproof appears once"
        for node, goal in zip(nodes, goals):
            getattr(self, node["by"])(node, goal, [goals[i] for i in node["premises"]])
        supported = set()
        while new := {i for i, node in enumerate(nodes) if supported.issuperset(node["premises"])} - supported:
            supported |= new
        assert len(supported) == len(nodes), "circular support"

    def clause_at(self, node):
        return read_term(self.lines[int(node["source"].rsplit(":", 1)[1]) - 1])

    def fact(self, node, goal, premises):
        assert goal in self.stored and not premises and self.clause_at(node) == goal

    def rule(self, node, goal, premises):
        head, body = self.clause_at(node).args
        assert any(self.fits([head, *goals], [goal, *premises]) for goals in readings(body))

    def fits(self, patterns, goals):
        """Where a fallback is taken, the lookups before it must find no value at all for their key."""
        bindings, pairs = {}, list(zip(patterns, goals))
        skipped = [(pattern.args[0], goal) for pattern, goal in pairs if parts(pattern)[0] == "no_lookup"]
        others = [(pattern, goal) for pattern, goal in pairs if parts(pattern)[0] != "no_lookup"]
        if len(patterns) != len(goals) or not all(is_instance(*pair, bindings) for pair in others):
            return False
        for lookup, goal in skipped:
            key = readings(lookup)[0][0].args[0]
            if parts(goal)[0] != "not" or oracle.solutions(fill(lookup, {key: fill(key, bindings)}), {}, self.model):
                return False
        return True

    def builtin(self, node, goal, premises):
        assert parts(goal)[0] not in self.model and oracle.solutions(goal, {}, self.model)

    def absence(self, node, goal, premises):
        assert goal.name == "not" and not oracle.solutions(goal.args[0], {}, self.model)

    def aggregate(self, node, goal, premises):
        assert oracle.solutions(goal, {}, self.model)
        inner = Struct(",", goal.args) if goal.name == "forall" else goal.args[1]
        rows = oracle.solutions(inner, {}, self.model)
        assert set(premises) == {fill(part, row) for row in rows for part in readings(inner)[0]}


def loaded(text, tmp_path):
    (tmp_path / "random.kb").write_text(text)
    return kbshell.load(tmp_path / "random.kb")


@pytest.mark.parametrize("seed", range(60))
def test_every_proof_checks_and_none_depends_on_the_chainer_or_the_order(seed, tmp_path):
    rng = random.Random(seed)
    program = oracle.random_program(rng)
    checker = Checker(program, text := program.text(rng))
    backward, forward = loaded(text, tmp_path), loaded(text, tmp_path)
    forward.derive()
    facts = [Struct(name, row) if row else name for name in program.derived for row in checker.model[name]]
    for fact in sorted(map(str, facts))[:: len(facts) // 6 + 1]:
        nodes = backward.why(fact).to_json()["proof"]
        assert read_term(nodes[0]["goal"]) == read_term(fact)
        checker.check(nodes)
        assert forward.why(fact).to_json()["proof"] == nodes
        if other := backward.why(fact, proof=2).to_json()["proof"]:
            checker.check(other)


def height(proof):
    return 1 + max(map(height, proof.premises)) if proof.premises else 0


RECURSIONS = {
    "right": "p(X, Y) :- e(X, Z), p(Z, Y).",
    "left": "p(X, Y) :- p(X, Z), e(Z, Y).",
    "double": "p(X, Y) :- p(X, Z), p(Z, Y).",
}


@pytest.mark.parametrize(("shape", "seed"), list(itertools.product(RECURSIONS, range(2))))
def test_proofs_are_shallowest_before_deriving_after_it_and_after_a_change(shape, seed):
    rng = random.Random(seed)
    edges = {(i, i + 1) for i in range(40)} | {(rng.randrange(40), rng.randrange(40)) for _ in range(8)}
    kb = kbshell.KnowledgeBase()
    kb.add_rows("e", sorted(edges))
    kb.add(f"p(X, Y) :- e(X, Y). {RECURSIONS[shape]}")
    for step in ("backward", "forward", "changed"):
        if step == "forward":
            kb.derive()
        if step == "changed":
            edges.add((1, 30))
            kb.add("e(1, 30).")
        reached, length = {0}, 0
        while 40 not in reached:
            reached, length = {b for a, b in edges if a in reached}, length + 1
        assert height(kb.why("p(0, 40)").proof) == (1 + (length - 1).bit_length() if shape == "double" else length)


@pytest.mark.parametrize("seed", range(10))
def test_the_rows_of_a_total_add_up_to_it_though_their_amounts_are_equal(seed):
    rng, kb = random.Random(seed), kbshell.KnowledgeBase()
    facts = [(name, who, rng.choice([5, 5, 7])) for name in ("wage", "pension", "rent") for who in "ab"]
    names = rng.sample(["wage", "pension", "rent"], rng.choice([2, 3]))
    kb.add(" ".join(f"{name}({who}, {amount})." for name, who, amount in facts))
    kb.add(f"total(T) :- aggregate_all(sum(A), ({' ; '.join(f'{name}(P, A)' for name in names)}), T).")
    (aggregate,) = [node for node in kb.why("total(T)").proof.nodes() if node.by == "aggregate"]
    counted = {fact for fact in facts if fact[0] in names}
    assert {(row.goal.name, *row.goal.args) for row in aggregate.premises} == counted
    assert aggregate.goal.args[2] == sum(amount for _, _, amount in counted)
