"""Proofs and failures as the trees of a report."""

import math
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain, repeat

from ...kb.clauses import Clause
from ...kb.errors import EvaluationError
from ...kb.goals import RESERVED, TRUE, And, Atom, If, Not, Or, goal_of
from ...kb.names import named_as
from ...kb.stack import recursive
from ...kb.syntax.writer import write
from ...kb.terms import Struct, Term, key_of
from ..report.model import Node, counted, nodes_in
from ..rules import FIELD, evaluate
from .failures.failure import Failure, Finding, Miss
from .goals import folded, is_compound
from .proof import Proof
from .wording import Wording, builtin_words

HELD, FAILED, UNTRIED = "✓", "✗", "?"

# A proof inside a failure is cut short.
_MAX_EVIDENCE_LINES = 40  # about a screenful
_MAX_EVIDENCE_ROWS = 24  # of one aggregate, so that there is room for what follows it
_PAGE = 50  # lines; a failure that takes more is drawn again with less depth
_DEPTHS = math.inf, 1, 0  # levels that are shown under a goal that supplies a value
_EXCEPTION_DEPTH = 2  # and at least so many under an exception, which is itself the reason
_MAX_FOLDED = 2  # tests that a helper's line names; one that rests on more is shown as a tree
_LONGEST_COMPOUND, _LONGEST_CALL = 100, 200  # characters, past which a goal in a failure loses its middle
_REASONS = {
    "missing": "no such fact",
    "circular": "it would have to follow from itself",
    "unexplored": "not followed further",
}


def failure_report(wording: Wording, failure: Failure, goal: Term) -> list[Node]:
    """The tree of a failure, with as much of the proofs inside it as fits a page."""
    for depth in _DEPTHS:
        trees = Trees(wording, depth=depth)
        tree = trees.failure(failure, goal)
        if sum(1 for _ in nodes_in([tree])) <= _PAGE:
            break
    footnote = Node("what holds is cut short here; `why` shows any of it in full", style="dim")
    return [tree, footnote] if trees.has_cut else [tree]


class Trees:
    """Draws the trees of one report, in which whatever is shared is shown once.

    `worded` says that the line above is a sentence, so that a comparison or a count below it should be one too.
    A finite `depth` limits the proofs inside a failure, whose conditions that hold are then only counted.
    """

    def __init__(
        self, wording: Wording, absences: Mapping[Proof, Failure] | None = None, depth: float = math.inf
    ) -> None:
        self._wording, self._line = wording, wording.grammar.line
        self._absences = absences or {}
        self._drawn: dict[Proof | Failure, Node] = {}
        self._lines_left = self._levels_left = math.inf
        self._depth, self._under_failure, self.has_cut = depth, 0, False

    # Proofs

    @recursive
    def proof(self, proof: Proof, worded: bool = False, asked: Term = TRUE) -> Node:
        """The tree of a proof. `asked` is the goal that it answers here, which may name some of its columns."""
        self._lines_left -= 1
        sentence = self._sentence(proof.goal, True, worded)
        values = _values(proof.goal) if proof.by in ("builtin", "absence") else ""
        goal = named_as(proof.goal, [asked]) if key_of(asked) == key_of(proof.goal) else proof.goal
        node = Node(sentence or self._text(goal, True), _note(values, self._basis(proof, sentence)))
        if proof.is_helper and self._under_failure and not sentence and len(leaves := proof.leaves()) <= _MAX_FOLDED:
            return self._folded(node, [leaf.goal for leaf in leaves], True, worded)
        worded = self._is_worded(proof.goal, sentence)
        if proof.is_summary and self._drawn:
            return node
        if proof.premises and proof in self._drawn:
            node.same_as = self._drawn[proof]
        elif proof.premises and self._levels_left <= 0:
            self.has_cut = True
        elif proof.premises and self._lines_left <= 0:
            node.note = _note(node.note, "`why` goes on from here")
        elif proof.premises:
            self._drawn[proof] = node
            self._levels_left -= 1
            node.children = self._premises(proof, worded)
            self._levels_left += 1
        elif proof in self._absences and self._lines_left == math.inf:
            node.children, node.folded = self._reasons(self._absences[proof], worded), True
        if worded and node.children and (proof.clause or proof.by == "absence"):
            node.text += ", because"
        return node

    def _basis(self, proof: Proof, sentence: str | None) -> str:
        if proof.by == "absence":
            return "" if sentence else "does not follow" if proof in self._absences else proof.note
        return _note(proof.note, f"{proof.by} {proof.source}" if proof.source else "fact" if proof.by == "fact" else "")

    def _premises(self, proof: Proof, worded: bool) -> list[Node]:
        """The lines for the premises of a proof. The context of a concept comes last, and is folded."""
        is_cut = proof.by == "aggregate" and self._lines_left < math.inf
        shown = proof.premises[: _MAX_EVIDENCE_ROWS if is_cut else None]
        asked = chain([condition.goal for condition in proof.conditions], repeat(TRUE))
        lines = [self.proof(premise, worded, goal) for premise, goal in zip(shown, asked)]
        if more := len(proof.premises) - len(lines):
            lines.append(Node(f"and {more:,} more, which `why` shows", style="dim"))
        if proof.clause and (context := proof.clause.context):
            own = sum(condition.place[0] not in context for condition in proof.conditions)
            lines[own:] = [Node("context", "the other participants", "dim", lines[own:], folded=True)]
        return lines

    def _evidence(self, proof: Proof, worded: bool, least_depth: int = 0, asked: Term = TRUE) -> Node:
        """The tree of a proof that stands inside a failure, which is cut short."""
        self._lines_left, self._levels_left = _MAX_EVIDENCE_LINES, max(self._depth, least_depth)
        node = self.proof(proof, worded, asked)
        self._lines_left = self._levels_left = math.inf
        return node

    def _folded(self, node: Node, tests: list[Term], holds: bool, worded: bool) -> Node:
        """The line of a helper, with the tests that it comes down to. Under a sentence, they take its place."""
        sentences = [self._sentence(test, holds, worded) for test in tests]
        if all(sentences):
            node.text = ", and ".join(filter(None, sentences))
        else:
            texts = ", ".join(self._text(test, holds) for test in tests)
            values = [] if holds else map(_values, tests)
            node.note = _note(texts if holds else f"it needs {texts}", *values, node.note)
        return node

    # Failures

    @recursive
    def failure(self, failure: Failure, goal: Term, worded: bool = False) -> Node:
        """The tree of a failure. `goal` is its heading, as goals that differ only in variable names share a failure."""
        sentence = self._sentence(goal, False, worded, failure.reason == "missing")
        notes = [_values(goal), failure.note or _REASONS.get(failure.reason, "")]
        if failure.reason == "chain":
            notes.append(f"{counted(failure.omitted, 'step')} further down")
        elif len(failure.misses) == 1 and not failure.omitted:
            notes.append(_place(failure.misses[0].clause))
        node = Node(sentence or self._text(goal, False), _note(*notes), "bad", edge=FAILED)
        may_fold = failure.is_helper and self._under_failure and not sentence
        if may_fold and 0 < len(tests := _tests(failure)) <= _MAX_FOLDED:
            return self._folded(node, tests, False, worded)
        if (failure.misses or failure.near) and (first := self._drawn.setdefault(failure, node)) is not node:
            node.same_as = first
            return node
        node.children = self._reasons(failure, self._is_worded(goal, sentence))
        if failure.reason == "exception" and all(map(_is_evident, failure.evidence)):
            node.children = []
        elif failure.reason == "exception" and sentence and node.children[0].text.startswith(sentence):
            (node,) = node.children  # in words, both lines would say the same
            node.style, node.edge = "bad", FAILED
        elif sentence and failure.misses and not is_compound(goal_of(goal)):
            node.text += ", because"
        return node

    def _reasons(self, failure: Failure, worded: bool) -> list[Node]:
        """The lines under a failed goal: what stands in its way, its misses, and the facts that almost match."""
        self._under_failure += 1
        lines = [self._evidence(proof, worded, _EXCEPTION_DEPTH) for proof in failure.evidence]
        if len(failure.misses) == 1 and (not failure.omitted or failure.reason == "chain"):
            lines += self._findings(failure.misses[0], worded)
        elif failure.misses:
            lines += [self._miss(miss, rank, worded) for rank, miss in enumerate(failure.misses)]
            if failure.omitted:
                lines.append(Node(f"and {counted(failure.omitted, 'other way')}, no nearer", style="dim"))
        for fact, source, mistake in failure.near:
            note = _note(mistake, f"fact {source}" if source else "")
            sentence = self._wording.false(failure.goal) and self._wording.true(fact)  # to be read side by side
            text = sentence or self._line(named_as(fact, [failure.goal]), True)
            lines.append(Node(text, note, edge="almost:" if mistake else "instead:"))
        self._under_failure -= 1
        return lines

    def _miss(self, miss: Miss, rank: int, worded: bool) -> Node:
        lines = self._findings(miss, worded)
        if len(lines) > 1 or any(failure.misses for failure in miss.failures):
            return Node("another way" if rank else "the nearest way", _place(miss.clause), "dim", lines)
        (line,) = lines
        line.note, line.edge = _note(line.note, _place(miss.clause)), f"or {FAILED}" if rank else FAILED
        return line

    def _findings(self, miss: Miss, worded: bool) -> list[Node]:
        plain = [each for each in miss.findings if each.outcome == "held" and not each.proof]
        if self._depth == math.inf or len(plain) < 2:
            return [self._finding(finding, worded) for finding in miss.findings]
        self.has_cut = True
        lines = [self._finding(finding, worded) for finding in miss.findings if finding not in plain]
        return [*lines, Node(f"{len(plain):,} other conditions", style="good", edge=HELD)]

    def _finding(self, finding: Finding, worded: bool) -> Node:
        goal = finding.written or finding.goal
        if finding.failure is not None:
            node = self.failure(finding.failure, goal, worded)
            node.note = _note(node.note, f"nearest of {finding.rivals + 1:,}" if finding.rivals else "")
            return node
        text = self._sentence(goal, True, worded) or self._text(goal, finding.outcome == "held")
        if finding.outcome == "untried":
            return Node(text, "not reached", "dim", edge=UNTRIED)
        node = self._evidence(finding.proof, worded, asked=goal) if finding.proof else Node(text)
        node.style, node.edge = "good", HELD
        return node

    # Words

    def _text(self, goal: Term, holds: bool) -> str:
        """A goal as a term. Under a failure a long one loses its middle, as its parts follow or matter little."""
        text = self._line(_shown(goal), holds)
        longest = _LONGEST_COMPOUND if key_of(goal) in RESERVED else _LONGEST_CALL
        if not self._under_failure or len(text) <= longest:
            return text
        if not holds and isinstance(goal_of(goal), Or | If):
            return "none of these alternatives holds"
        start, end = text[: longest * 2 // 3], text[-longest // 4 :]
        return f"{start[: start.rfind(', ') + 1] or start} ... {end.partition(', ')[2] or end}"

    def _sentence(self, goal: Term, holds: bool, worded: bool, stored: bool = False) -> str | None:
        if not self._wording:
            return None
        own = self._wording.true(goal) if holds else self._wording.false(goal, stored)
        return own or (builtin_words(goal, holds, self._wording.value) if worded else None)

    def _is_worded(self, goal: Term, sentence: str | None) -> bool:
        return bool(sentence) or (bool(self._wording) and isinstance(goal_of(goal), And))


def _is_evident(proof: Proof) -> bool:
    """Whether a reader sees at sight that it holds, as of any builtin but `field`, whose document is not shown."""
    return proof.by == "builtin" and key_of(proof.goal) != FIELD


def _tests(helper: Failure) -> list[Term]:
    """The goals at the bottom of a helper's failure, which would have to hold. With rival rules there are none."""
    below = list(helper.failures())
    if any(len(each.misses) > 1 or each.omitted for each in below):
        return []
    return [each.goal for each in below if not each.misses]


def _note(*parts: str) -> str:
    return "; ".join(filter(None, parts))


def _place(rule: Clause | None) -> str:
    return f"rule {rule.source}" if rule and rule.source else ""


@recursive
def _values(goal: Term) -> str:
    """A note on what the expressions of a comparison, or of an `is` that failed, come to. Empty for other goals."""
    with suppress(EvaluationError):  # `inf` has no value
        match goal_of(goal):
            case Not(Atom(term, is_comparison=True)) if inner := _values(term):
                return f"not {inner}"
            case Atom(is_evaluation=True, args=(result, expression)) if evaluate(expression) != result:
                return f"it comes to {write(evaluate(expression))}"
            case Atom(is_comparison=True, key=(name, _), args=args) if Struct in map(type, args):
                return write(Struct(name, tuple(map(evaluate, args))))
    return ""


def _shown(goal: Term) -> Term:
    return folded(goal_of(goal)) if key_of(goal) in RESERVED else goal
