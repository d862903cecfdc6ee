"""Proofs and failures as the trees of a report."""

from collections.abc import Mapping
from contextlib import suppress

from ...kb.clauses import Clause
from ...kb.errors import EvaluationError
from ...kb.syntax.writer import write
from ...kb.terms import Struct, Term, args_of, key_of
from ..report.model import Node, counted
from ..rules.arithmetic import evaluate
from .failure import Failure, Finding, Miss
from .goals import COMPOUNDS, is_comparison
from .proof import Proof
from .wording import Wording, builtin_words

HELD, FAILED, UNTRIED = "✓", "✗", "?"

_MAX_EVIDENCE = 60  # lines of one proof inside a `whynot`
_REASONS = {
    "missing": "no such fact",
    "circular": "it would have to follow from itself",
    "unexplored": "not followed further",
}


class Trees:
    """Draws the trees of one report, in which whatever is shared is shown once.

    `worded` says that the line above is a sentence, so that a comparison or a count below it should be one too.
    """

    def __init__(self, wording: Wording, absences: Mapping[Proof, Failure] | None = None) -> None:
        self._wording = wording
        self._absences = absences or {}
        self._drawn: dict[Proof | Failure, Node] = {}

    def proof(self, root: Proof, worded: bool = False, limit: int | None = None) -> Node:
        """With a limit, about so many lines."""
        top: list[Node] = []
        stack: list[tuple[Proof, list[Node], bool]] = [(root, top, worded)]
        cut: set[int] = set()
        count = 0
        while stack:
            proof, siblings, worded = stack.pop()
            if limit is not None and (count := count + 1) > limit:
                if id(siblings) not in cut:
                    cut.add(id(siblings))
                    siblings.append(Node("and more, which `why` shows", style="dim"))
                continue
            node, worded = self._step(proof, worded)
            siblings.append(node)
            if proof.premises and (first := self._drawn.setdefault(proof, node)) is not node:
                node.same_as = first
            elif proof in self._absences:
                self._explain_absence(node, self._absences[proof], worded)
            elif proof.premises:
                stack += self._below(proof, node, worded)[::-1]
        return top[0]

    def _step(self, proof: Proof, worded: bool) -> tuple[Node, bool]:
        sentence = self._sentence(proof.goal, True, worded)
        place = f"{proof.by} {proof.source}" if proof.source else "fact" if proof.by == "fact" else ""
        if proof.by == "absence" and not sentence and not is_comparison(args_of(proof.goal)[0]):
            place = "does not follow" if proof in self._absences else "absent"
        note = "; ".join(filter(None, (_values(proof.goal), proof.note, place)))
        return Node(sentence or write(proof.goal), note), bool(sentence) or self._passes_words(proof.goal)

    def _below(self, proof: Proof, node: Node, worded: bool) -> list[tuple[Proof, list[Node], bool]]:
        """Each premise, and the lines that it goes among. A concept's context comes last, and folded."""
        if worded and proof.by == "rule" and proof.clause:
            node.text += ", because"
        context = _context(proof.clause)
        if not context:
            return [(premise, node.children, worded) for premise in proof.premises]
        aside = [p for p, condition in zip(proof.premises, proof.conditions) if condition.place[0] in context]
        own = [p for p, condition in zip(proof.premises, proof.conditions) if condition.place[0] not in context]
        node.children += [self.proof(premise, worded) for premise in own]
        node.children.append(group := Node("context", "the other participants", "dim", folded=True))
        return [(premise, group.children, worded) for premise in aside]

    def _explain_absence(self, node: Node, failure: Failure, worded: bool) -> None:
        node.children, node.folded = self._reasons(failure, worded), True
        if worded and node.children:
            node.text += ", because"

    def failure(self, failure: Failure, worded: bool = False, goal: Term | None = None) -> Node:
        """Goals that differ only in the names of their variables share a failure; `goal` says which this is."""
        goal = failure.goal if goal is None else goal
        sentence = self._sentence(goal, False, worded, failure.reason == "missing")
        notes = [_values(goal), failure.note or _REASONS.get(failure.reason, "")]
        if failure.reason == "chain":
            notes.append(f"{counted(failure.omitted, 'step')} further down")
        if len(failure.misses) == 1 and not failure.omitted and (clause := failure.misses[0].clause):
            notes.append(f"rule {clause.source}" if clause.source else "")
        node = Node(sentence or write(goal), "; ".join(filter(None, notes)), "bad", edge=FAILED)
        if failure.misses and (first := self._drawn.setdefault(failure, node)) is not node:
            node.same_as = first
            return node
        node.children = self._reasons(failure, bool(sentence) or self._passes_words(goal))
        if failure.reason == "exception" and all(proof.by == "builtin" for proof in failure.evidence):
            node.children = []
        elif failure.reason == "exception" and sentence and node.children[0].text.startswith(sentence):
            (exception,) = node.children  # in words, both lines would say the same
            node.text, node.note, node.children = exception.text, exception.note, exception.children
            node.same_as = exception.same_as
            self._drawn[failure.evidence[0]] = node.same_as or node
        elif sentence and failure.misses and key_of(goal) not in COMPOUNDS:
            node.text += ", because"
        return node

    def _reasons(self, failure: Failure, worded: bool) -> list[Node]:
        lines = [self.proof(proof, worded, _MAX_EVIDENCE) for proof in failure.evidence]
        if len(failure.misses) == 1 and (not failure.omitted or failure.reason == "chain"):
            lines += self._findings(failure.misses[0], worded)
        elif failure.misses:
            lines += [self._miss(miss, i, worded) for i, miss in enumerate(failure.misses)]
            if failure.omitted:
                lines.append(Node(f"and {counted(failure.omitted, 'other way')}, no nearer", style="dim"))
        for fact, source, slip in failure.near:
            text = self._wording.true(fact) or write(fact)
            note = "; ".join(filter(None, (slip, f"fact {source}" if source else "")))
            lines.append(Node(text, note, edge="almost:" if slip else "instead:"))
        return lines

    def _miss(self, miss: Miss, rank: int, worded: bool) -> Node:
        note = f"rule {miss.clause.source}" if miss.clause and miss.clause.source else ""
        lines = self._findings(miss, worded)
        if len(lines) == 1 and not any(failure.misses for failure in miss.failures):
            lines[0].note = "; ".join(filter(None, (lines[0].note, note)))
            lines[0].edge = f"or {FAILED}" if rank else FAILED
            return lines[0]
        return Node("another way" if rank else "the nearest way", note, "dim", lines)

    def _findings(self, miss: Miss, worded: bool) -> list[Node]:
        context = _context(miss.clause)
        shown = [each for i, each in enumerate(miss.findings) if i not in context or each.outcome != "held"]
        return [self._finding(finding, worded) for finding in shown]

    def _finding(self, finding: Finding, worded: bool) -> Node:
        if finding.failure is not None:
            node = self.failure(finding.failure, worded, finding.goal)
            if finding.rivals:
                node.note = "; ".join(filter(None, (node.note, f"nearest of {finding.rivals + 1:,}")))
            return node
        text = self._sentence(finding.goal, True, worded) or write(finding.goal)
        if finding.outcome == "untried":
            return Node(text, "not reached", "dim", edge=UNTRIED)
        node = self.proof(finding.proof, worded, _MAX_EVIDENCE) if finding.proof else Node(text)
        node.style, node.edge = "good", HELD
        return node

    def _sentence(self, goal: Term, holds: bool, worded: bool, stored: bool = False) -> str | None:
        if not self._wording:
            return None
        if holds:
            own = self._wording.true(goal)
        else:
            own = self._wording.false(goal, "there is no record that") if stored else self._wording.false(goal)
        return own or (builtin_words(goal, holds, self._wording.value) if worded else None)

    def _passes_words(self, goal: Term) -> bool:
        return bool(self._wording) and key_of(goal) == (",", 2)


def _context(clause: Clause | None) -> set[int]:
    if clause is None or clause.owner is None or clause.owner.word != "concept":
        return set()
    from ..concepts.context import context_goals

    return context_goals(clause)


def _values(goal: Term) -> str:
    """What the expressions of a comparison, or of an `is` that failed, come to."""
    args = args_of(goal)
    if key_of(goal) == ("not", 1):
        return f"not {inner}" if is_comparison(args[0]) and (inner := _values(args[0])) else ""
    with suppress(EvaluationError):  # `inf` has no value
        if key_of(goal) == ("is", 2) and evaluate(args[1]) != args[0]:
            return f"it comes to {write(evaluate(args[1]))}"
        if is_comparison(goal) and any(type(side) is Struct for side in args):
            return write(Struct(key_of(goal)[0], tuple(map(evaluate, args))))
    return ""
