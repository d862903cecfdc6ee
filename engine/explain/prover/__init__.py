"""Shallowest proofs, rebuilt on demand. Neither chainer records anything for them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ....kb.errors import EvaluationError
from ....kb.goals import atoms_of, goal_of
from ....kb.names import named_as
from ....kb.stack import recursive
from ....kb.syntax.writer import write
from ....kb.terms import Term, is_internal, key_of
from ...core.computed import ANY_OBJECT
from ...core.snapshot import Snapshot
from ..asking import answers, is_helper
from ..goals import is_compound
from ..proof import Condition, Proof, in_reading_order
from .graph import STORED, Claim, Graph, Instance, Way
from .shallowest import settle


def prove(base: Snapshot, goal: Term) -> Proof | None:
    """A shallowest proof of the goal's first answer in standard order."""
    with base:
        return Prover(base).proof(goal_of(goal).term)


class Prover:
    """Finds proofs in one state of a base. They share subproofs, and show at most `max_rows` of an aggregate."""

    def __init__(self, base: Snapshot, max_rows: int | None = None) -> None:
        self._base, self._graph = base, Graph(base, max_rows)
        self._proofs: dict[Claim, Proof] = {}

    def proof(self, goal: Term) -> Proof | None:
        """A shallowest proof of the goal's first answer."""
        return next((build() for build in self.proofs(goal)), None)

    def proofs(self, goal: Term) -> Iterator[Callable[[], Proof]]:
        """A function to build each proof: a shallowest for each answer, then each that departs from one at one goal."""
        for answer in answers(self._base, goal):
            yield partial(self.shallowest, answer)
        for root in map(self._settled, answers(self._base, goal)):
            for node in _shallowest_under(root):
                for way in node.ways:
                    if way is not node.best and _can_replace(node, way):
                        yield partial(self._built, root, {}, {node: way})

    def shallowest(self, answer: Term) -> Proof:
        """A shallowest proof of an answer, which is known to hold and is not asked again."""
        return self._built(self._settled(answer), self._proofs, {})

    def _settled(self, answer: Term) -> Claim:
        if settle(node := (graph := self._graph).answer(answer)):
            return node
        if graph.was_pruned and settle(node := (graph := graph.unpruned()).answer(answer)):
            return node
        if error := graph.paradox:
            raise EvaluationError(
                f"`{write(answer)}` holds, but a total in its proof has no one value: {error.message}", error.source
            )
        raise EvaluationError(f"`{write(answer)}` held, but asking again gives no support for it")

    @recursive
    def _built(self, node: Claim, done: dict[Claim, Proof], instead: Mapping[Claim, Way]) -> Proof:
        """The proof that takes the best way at each node, or the one that `instead` gives."""
        if node in done:
            return done[node]
        way = instead.get(node) or node.best
        assert way is not None
        by, clause, source, note, is_summary = way.label
        proof = Proof(self._graph.generic.thaw(node.goal), by, clause, source, note=note, is_summary=is_summary)
        if way is STORED:
            proof.source = self._base.store.source_of(node.goal)
        elif isinstance(way, Instance):
            proof.is_helper = clause is not None and is_helper(self._base, clause.key)
            steps = sorted(_steps(way, instead), key=lambda step: step[0].place)
            proof.conditions = [condition for condition, _ in steps]
            proof.premises = [self._built(premise, done, instead) for _, premise in steps]
            for condition, shared in zip(proof.conditions, proof.premises):
                _show_columns([shared], condition.goal)
            if clause and len(steps) == 1 and is_internal(key_of(proof.premises[0].goal)):
                proof = replace(proof.premises[0], goal=proof.goal)
        elif way.premises:
            rows = [self._built(premise, done, instead) for premise in way.premises]
            opened = [part for row in rows for part in (row.premises if is_compound(goal_of(row.goal)) else [row])]
            proof.premises = list(dict.fromkeys(opened))
            _show_columns(proof.premises, proof.goal)
        done[node] = proof
        return proof


def _show_columns(proofs: Sequence[Proof], goal: Term) -> None:
    """A proof is shared by all the goals that it answers, so it shows the columns that any of them names."""
    atoms = [atom.term for atom in atoms_of(goal)]
    for proof in proofs:
        proof.goal = named_as(proof.goal, [proof.goal, *atoms])


@recursive
def _steps(way: Instance, instead: Mapping[Claim, Way]) -> list[tuple[Condition, Claim]]:
    """The conditions of a rule's instance with their nodes, where each choice gives way to its chosen branch."""
    steps = []
    for part, premise in zip(way.body.parts, way.premises):
        if not isinstance(part, Condition):
            chosen = instead.get(premise) or premise.best
            assert isinstance(chosen, Instance)
            steps += _steps(chosen, instead)
        elif key_of(part.goal) != ANY_OBJECT:
            steps.append((part, premise))
    return steps


def _shallowest_under(root: Claim) -> Iterator[Claim]:
    return in_reading_order(root, lambda node: node.best.premises if node.best else ())


def _can_replace(node: Claim, way: Way) -> bool:
    """Whether a node can be proved in this way: its premises have proofs that do not need the node itself."""
    return all(settle(premise) and node not in _shallowest_under(premise) for premise in way.premises)
