"""`why`: a proof, with the nearest misses of what it negates."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from ...kb.errors import KBError, Source
from ...kb.goals import Aggregate, Atom, goal_of, outer_variables
from ...kb.syntax.writer import write, write_all
from ...kb.terms import Term, args_of, key_of
from ..core.snapshot import Snapshot
from ..report.model import Block, Node
from ..report.result import Result
from .asking import answers
from .failures.diagnosis import Diagnoser
from .failures.failure import Failure
from .goals import written_rules
from .proof import Proof
from .prover import Prover
from .trees import Trees
from .wording import Wording

_MAX_ABSENCES = 20  # negations in one proof that are explained in turn; each costs as much as a `whynot`
_MAX_PROOFS = 2**31  # more could not be counted through


@dataclass(repr=False)
class Why(Result):
    goal: Term
    proof: Proof | None
    wording: Wording
    absences: dict[Proof, Failure] = field(default_factory=dict)  # why a negated goal is false
    number: int = 1  # which proof was asked for
    available: int = 0  # how many there are, if that one is not among them
    more_answers: bool = False

    @property
    def found(self) -> bool:
        return self.proof is not None

    def report(self) -> list[Block]:
        goal = write(self.goal)
        if self.proof is None and self.available:
            return [Node(f"there is no proof {self.number}: {self.available:,} found for `{goal}`", "", "bad")]
        if self.proof is None:
            return [Node(f"no: `{goal}` does not hold", "`whynot` says why", "bad")]
        tree = Trees(self.wording, self.absences).proof(self.proof)
        tree.folded = False
        more = Node(f"there are more answers; `proof: {self.number + 1}` explains the next", style="dim")
        return [tree, more] if self.more_answers else [tree]

    def to_json(self) -> dict[str, Any]:
        if self.proof is None:
            return {"proof": None}
        numbers = {node: number for number, node in enumerate(self.proof.nodes())}
        return {"proof": [self._json(node, numbers) for node in numbers]}

    def _json(self, node: Proof, numbers: dict[Proof, int]) -> dict[str, Any]:
        entry: dict[str, Any] = {
            "goal": write(self.wording.grammar.as_phrase(node.goal)),
            "by": node.by,
            "source": node.source and str(node.source),
            "premises": [numbers[premise] for premise in node.premises],
        }
        if self.wording and (text := self.wording.true(node.goal)):
            entry["text"] = text
        if node in self.absences:
            entry["blockers"] = write_all(list(map(self.wording.grammar.as_phrase, self.absences[node].blockers())))
        return entry


def why(base: Snapshot, goal: Term, number: Term = 1, words: bool = True, source: Source | None = None) -> Why:
    if type(number) is not int or not 0 < number < _MAX_PROOFS:
        raise KBError("`proof:` takes a whole number, 1 or more", source)
    with base:
        base.check_query(goal, source)
        prover, wording, asked = Prover(base), Wording.of(base, words), goal_of(goal).term
        choices = list(islice(prover.proofs(asked), number))
        if len(choices) < number:
            return Why(goal, None, wording, number=number, available=len(choices))
        proof = choices[-1]()
        more = bool(outer_variables(goal)) and len(list(islice(answers(base, asked), number + 1))) > number
        return Why(goal, proof, wording, _absences(base, prover, proof), number, more_answers=more)


def _absences(base: Snapshot, prover: Prover, proof: Proof) -> dict[Proof, Failure]:
    """Why each negated goal in a proof is false, where there is more to say than that a fact is missing."""
    negated = {node: args_of(node.goal)[0] for node in proof.nodes() if node.by == "absence"}
    derived = [
        node
        for node, goal in negated.items()
        if node is proof or written_rules(base, key_of(goal)) or not isinstance(goal_of(goal), Atom | Aggregate)
    ]
    diagnoser = Diagnoser(base, prover)
    return {node: diagnoser.diagnose(negated[node]) for node in derived[:_MAX_ABSENCES]}
