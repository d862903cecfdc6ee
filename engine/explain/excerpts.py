"""Proofs as a few lines of text, for the error that says how two answers came to have the same key."""

from itertools import islice

from ...kb.terms import Term
from ..core.snapshot import Snapshot
from ..report.text import plain_lines
from .prover import Prover
from .trees import Trees
from .wording import Wording

_MAX_PROOF_LINES = 20  # of each proof in an error: together about a screenful


def proof_lines(base: Snapshot, facts: list[Term]) -> list[str]:
    """The proofs of some facts as lines of text, each cut short if it is long."""
    lines, prover = [], Prover(base, max_rows=_MAX_PROOF_LINES)
    for proof in filter(None, map(prover.proof, facts)):
        drawn = plain_lines([Trees(Wording.of(base, words=False)).proof(proof)])
        lines += [line.replace("; ", ", ") for line in islice(drawn, _MAX_PROOF_LINES)]  # a semicolon starts a remedy
        lines += ["..."] if next(drawn, None) else []
    return lines
