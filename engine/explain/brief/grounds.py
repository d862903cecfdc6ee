"""Why a goal is true or false, in one form for both."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ....kb.clauses import Clause
from ....kb.stack import recursive
from ....kb.terms import Term, args_of
from ..failures.failure import Failure
from ..proof import Proof, in_reading_order

# A `record` is a stored fact or the lack of one, and a `test` is a builtin or an aggregate. Any other goal is a `rule`.
Kind: TypeAlias = Literal["record", "test", "rule"]

_KINDS: dict[str, Kind] = {
    "fact": "record",
    "missing": "record",
    "builtin": "test",
    "aggregate": "test",
    "test": "test",
}


@dataclass(eq=False, repr=False, slots=True)
class Part:
    """A condition of a rule."""

    ground: "Ground"
    decides: bool  # false of one that held in a rule that failed, or that failed where another is reason enough
    suppliers: Sequence["Part"] = ()  # the conditions that gave it its values


@dataclass(eq=False, repr=False, slots=True)
class Ground:
    """A goal, whether it holds, and the conditions that make it so. For `not G`, it is the ground of `G`."""

    goal: Term
    holds: bool
    kind: Kind
    parts: Sequence[Part] = ()
    rules: Sequence[Clause] = ()  # those by which it holds, or all that were tried
    is_summary: bool = False  # its conditions are workings, and no reasons for a goal that rests on it
    is_partial: bool = False  # it is false, and its conditions are only those of the nearest misses

    def nodes(self) -> Iterator["Ground"]:
        return in_reading_order(self, lambda node: [part.ground for part in node.parts])


class Converter:
    """Makes grounds from the full explanations. `absence` gives the ground of a false goal that a proof negates."""

    def __init__(self, absence: Callable[[Term], Ground]) -> None:
        self._absence = absence
        self._done: dict[Proof | Failure, Ground] = {}

    @recursive
    def of_proof(self, proof: Proof) -> Ground:
        if proof.by == "absence":
            return self._absence(args_of(proof.goal)[0])
        if proof not in self._done:
            parts = [Part(self.of_proof(premise), True) for premise in proof.premises]
            kind = "record" if proof.note == "Python" else _KINDS.get(proof.by, "rule")
            rules = [proof.clause] if proof.clause else []
            self._done[proof] = Ground(proof.goal, True, kind, parts, rules, proof.is_summary)
        return self._done[proof]

    @recursive
    def of_failure(self, failure: Failure) -> Ground:
        if failure.reason == "exception" and failure.evidence:
            return self.of_proof(failure.evidence[0])
        if failure not in self._done:
            parts = [Part(self.of_proof(proof), False) for proof in failure.evidence]
            for miss in failure.misses:
                held = [Part(self.of_proof(each.proof), False) for each in miss.findings if each.proof]
                parts += [*held, *(Part(self.of_failure(each), not each.is_dead_end, held) for each in miss.failures)]
            rules = [miss.clause for miss in failure.misses if miss.clause]
            self._done[failure] = Ground(failure.goal, False, _KINDS.get(failure.reason, "rule"), parts, rules)
        return self._done[failure]
