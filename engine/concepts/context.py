"""Which conditions of a concept's rule are about the other participants. Explanations fold those."""

from ...kb.clauses import Clause, conjuncts
from ...kb.terms import key_of

RECOGNIZED = ("recognized", 2)


def context_goals(clause: Clause) -> set[int]:
    """Their places among the conjuncts of the body, in which they come last."""
    if clause.owner is None or clause.owner.word != "concept" or "context" not in clause.owner.sections:
        return set()
    own = ("structural", "assumptions") if key_of(clause.head) == RECOGNIZED else ("functional",)
    return set(range(sum(len(clause.owner.items(section)) for section in own), len(conjuncts(clause.body))))
