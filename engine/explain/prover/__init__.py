"""Shallowest proofs, rebuilt on demand. Neither chainer records anything for them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from ....kb.errors import EvaluationError
from ....kb.goals import goal_of
from ....kb.stack import recursive
from ....kb.syntax.writer import write
from ....kb.terms import Term, is_internal, key_of
from ...core.base import Base
from ...core.computed import ANY_OBJECT
from ..asking import answers
from ..goals import is_compound
from ..proof import Condition, Proof, in_reading_order
from .graph import STORED, Graph, Instance, Node, Way
from .shallowest import settle


def prove(base: Base, goal: Term) -> Proof | None:
    """A shallowest proof of the goal's first answer in standard order."""
    with base:
        return Prover(base).proof(goal_of(goal).term)


class Prover:
    """Good for one state of the base. Its proofs share their subproofs, and show up to `max_rows` of an aggregate."""

    def __init__(self, base: Base, max_rows: int | None = None) -> None:
        self._base, self._graph = base, Graph(base, max_rows)
        self._proofs: dict[Node, Proof] = {}

    def proof(self, goal: Term) -> Proof | None:
        """A shallowest proof of the goal's first answer."""
        return next((build() for build in self.proofs(goal)), None)

    def proofs(self, goal: Term) -> Iterator[Callable[[], Proof]]:
        """A shallowest proof of each answer; and then, answer by answer, each that departs from it at one goal.

        Each is built only when it is called.
        """
        for answer in answers(self._base, goal):
            yield partial(self._shallowest, answer)
        for root in map(self._settled, answers(self._base, goal)):
            for node in _shallowest_under(root):
                for way in node.ways:
                    if way is not node.best and _can_replace(node, way):
                        yield partial(self._built, root, {}, {node: way})

    def _shallowest(self, answer: Term) -> Proof:
        return self._built(self._settled(answer), self._proofs, {})

    def _settled(self, answer: Term) -> Node:
        if not settle(node := self._graph.answer(answer)):
            raise EvaluationError(f"`{write(answer)}` held, but asking again gives no support for it")
        return node

    @recursive
    def _built(self, node: Node, done: dict[Node, Proof], instead: Mapping[Node, Way]) -> Proof:
        """The proof that takes the best way at each node, or the one that `instead` gives."""
        if node in done:
            return done[node]
        way = instead.get(node) or node.best
        assert way is not None
        by, clause, source, note = way.label
        proof = Proof(self._graph.generic.thaw(node.goal), by, clause, source, note=note)
        if way is STORED:
            proof.source = self._base.store.source_of(node.goal)
        elif isinstance(way, Instance):
            steps = sorted(_steps(way, instead), key=lambda step: step[0].place)
            proof.conditions = [condition for condition, _ in steps]
            proof.premises = [self._built(premise, done, instead) for _, premise in steps]
            if clause and len(steps) == 1 and is_internal(key_of(proof.premises[0].goal)):
                proof = replace(proof.premises[0], goal=proof.goal)
        elif way.premises:
            rows = [self._built(premise, done, instead) for premise in way.premises]
            opened = [part for row in rows for part in (row.premises if is_compound(goal_of(row.goal)) else [row])]
            proof.premises = list(dict.fromkeys(opened))
        done[node] = proof
        return proof


@recursive
def _steps(way: Instance, instead: Mapping[Node, Way]) -> list[tuple[Condition, Node]]:
    """The conditions of an instance and their nodes, with each choice opened."""
    steps = []
    for part, premise in zip(way.body.parts, way.premises):
        if not isinstance(part, Condition):
            chosen = instead.get(premise) or premise.best
            assert isinstance(chosen, Instance)
            steps += _steps(chosen, instead)
        elif key_of(part.goal) != ANY_OBJECT:
            steps.append((part, premise))
    return steps


def _shallowest_under(root: Node) -> Iterator[Node]:
    return in_reading_order(root, lambda node: node.best.premises if node.best else ())


def _can_replace(node: Node, way: Way) -> bool:
    """Whether the way's premises have proofs, and the shallowest do not need the node itself."""
    return all(settle(premise) and node not in _shallowest_under(premise) for premise in way.premises)
