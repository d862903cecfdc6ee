"""Why a goal is false: the nearest miss of each of its rules, down to the conditions that are to blame."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

from ....kb.clauses import Clause
from ....kb.goals import atoms_of
from ....kb.stack import recursive
from ....kb.terms import Key, Term, key_of
from ....kb.unify import canonical
from ..goals import without_double_negation
from ..grammar import words_left
from ..proof import Proof, in_reading_order
from .near import NearFact

Reason: TypeAlias = Literal[
    "missing",  # no fact or rule fits
    "test",  # a builtin fails
    "exception",  # a negated goal holds
    "misses",  # each rule or branch misses
    "category",  # a computed relation gives its own reasons
    "circular",  # the goal needs itself
    "unexplored",  # the search stopped here
    "chain",  # a long recursion is passed over
]

_WIDTH_AT_ROOT = 10  # misses that are shown of the goal itself
_WIDTH = 3  # of a goal on the nearest way; any other shows one, which keeps the tree to a page
_RECURSIONS_SHOWN = 2  # steps of a recursion before it leaps to its end
_MANY_CAUSES = 50  # more are not counted, since a long recursion may have one at every step


@dataclass(slots=True)
class Finding:
    """One condition of a miss, with the values filled in."""

    goal: Term
    outcome: Literal["held", "failed", "untried"]
    failure: "Failure | None" = None
    rivals: int = 0  # how many other sets of values fail here too
    supplied: bool = False  # whether it gave a value that a test then refused
    proof: Proof | None = None  # if so
    written: Term | None = None  # what to show, if `goal` spells out an if-then-else so that it can be asked alone


class Distance(NamedTuple):
    """How far a miss is from holding. Each measure counts only where those before it are equal."""

    dead_end: bool
    unread: int  # the words that a grammar did not get to
    causes: int
    untried: int
    mismatches: int  # `staff = guest`: the rule or branch is most likely for another case
    missing: int
    gap: float
    minus_held: int


class Miss(NamedTuple):
    """The nearest that one rule or branch came to holding: a finding for each of its conditions."""

    clause: Clause | None  # None for a branch, or for a goal made of several
    findings: Sequence[Finding]
    lead: Term | None = None  # for repairs: the goal about the objects that came nearest, or the end of a chain

    @property
    def failures(self) -> list["Failure"]:
        return [finding.failure for finding in self.findings if finding.failure]

    @property
    def causes(self) -> frozenset["Failure"]:
        causes = [failure.causes for failure in self.failures]
        most = max(causes, key=len, default=frozenset())
        return most if len(causes) == 1 or len(most) > _MANY_CAUSES else most.union(*causes)

    @property
    def distance(self) -> Distance:
        outcomes, causes = [finding.outcome for finding in self.findings], self.causes
        return Distance(
            dead_end=not causes or any(cause.is_dead_end for cause in causes),
            unread=max((cause.unread for cause in causes), default=0),
            causes=len(causes),
            untried=outcomes.count("untried"),
            mismatches=sum(atom.key[0] in ("=", "==") for cause in causes for atom in atoms_of(cause.goal)),
            missing=sum(cause.reason == "missing" for cause in causes),
            gap=sum(cause.gap for cause in causes),
            minus_held=-outcomes.count("held"),
        )


@dataclass(eq=False, repr=False)
class Failure:
    goal: Term
    reason: Reason
    misses: Sequence[Miss] = ()  # nearest first
    instead: Sequence[Term] = ()  # the goals that stand in its way
    evidence: Sequence[Proof] = ()  # their proofs
    near: Sequence[NearFact] = ()
    note: str = ""
    gap: float = 0  # between the sides of a comparison, as a share of the greater
    omitted: int = 0  # misses that are further off; or the steps of a chain
    is_helper: bool = False  # whether its rules only compute, so that they may be folded

    def __post_init__(self) -> None:
        self.causes: frozenset[Failure] = self.misses[0].causes if self.misses else frozenset([self])
        self.unread = words_left(self.goal)

    @property
    def is_dead_end(self) -> bool:
        return self.reason in ("circular", "unexplored")

    def failures(self, width: int | None = None) -> Iterator["Failure"]:
        """This failure and all below it in the order of reading, through the first `width` misses of each."""
        return in_reading_order(self, lambda each: [below for miss in each.misses[:width] for below in miss.failures])

    def blockers(self) -> list[Term]:
        """The goals at the failed leaves, nearest first. For a negation, the leaves of the exception's proof."""
        found: list[Term] = []
        dead_ends: list[Term] = []
        for failure in self.failures():
            if failure.reason == "exception" and failure.evidence:
                found += [leaf.goal for proof in failure.evidence for leaf in proof.leaves()]
            elif failure.reason == "category" and failure.evidence:
                found += [proof.goal for proof in failure.evidence]
            elif not failure.misses:
                (dead_ends if failure.is_dead_end else found).append(failure.goal)
        goals = map(without_double_negation, found or dead_ends or [self.goal])
        return list({canonical((goal,)): goal for goal in goals}.values())


def shortened(root: Failure) -> Failure:
    """A failure with only what is worth reading: a few misses of each goal, and the two ends of a long recursion."""
    done: dict[Failure, Failure] = {}
    above: Counter[Key] = Counter()

    @recursive
    def shorten(failure: Failure, width: int) -> Failure:
        if failure not in done:
            key = key_of(failure.goal)
            whole = _leap(failure) if above[key] >= _RECURSIONS_SHOWN else failure
            above[key] += 1
            misses = [shorten_miss(miss, 1 if i else min(width, _WIDTH)) for i, miss in enumerate(whole.misses[:width])]
            above[key] -= 1
            done[failure] = replace(whole, misses=misses, omitted=whole.omitted + len(whole.misses) - len(misses))
        return done[failure]

    def shorten_miss(miss: Miss, width: int) -> Miss:
        findings = [replace(each, failure=each.failure and shorten(each.failure, width)) for each in miss.findings]
        return miss._replace(findings=findings)

    return shorten(root, _WIDTH_AT_ROOT)


def _leap(start: Failure) -> Failure:
    """A failure that goes straight to the last goal of the same predicate along the nearest misses, if that is far."""
    failure, last, steps = start, start, 0
    while failure.misses and (below := failure.misses[0].failures):
        failure = next((each for each in below if each.misses), below[0])
        if key_of(failure.goal) == key_of(start.goal) and failure.reason != "circular":
            last, steps = failure, steps + 1
    if steps < 2:
        return start
    return Failure(start.goal, "chain", [Miss(None, [Finding(last.goal, "failed", last)], last.goal)], omitted=steps)
