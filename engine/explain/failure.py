"""Why a goal is false: the nearest miss of each of its rules, down to the conditions that are to blame."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

from ...kb.clauses import Clause
from ...kb.terms import Key, Term, key_of
from ...kb.unify import canonical
from .near import NearFact
from .proof import Proof, in_reading_order

# No fact or rule fits; a builtin fails; a negated goal holds; each rule or branch misses; a computed relation's own
# reasons; the goal needs itself; the search stopped here; a long recursion is passed over.
Reason: TypeAlias = Literal["missing", "test", "exception", "misses", "category", "circular", "unexplored", "chain"]

_WIDTH_AT_ROOT = 10
_WIDTH = 3
_RECURSIONS_SHOWN = 2


class Finding(NamedTuple):
    """One condition of a miss, with the values filled in."""

    goal: Term
    outcome: Literal["held", "failed", "untried"]
    failure: "Failure | None" = None
    proof: Proof | None = None  # of one that held, if it supplied a value that a test then refused
    rivals: int = 0  # how many other sets of values fail here too


class Miss(NamedTuple):
    clause: Clause | None  # None for a branch, or for a goal made of several
    findings: Sequence[Finding]

    @property
    def failures(self) -> list["Failure"]:
        return [finding.failure for finding in self.findings if finding.failure]

    @property
    def causes(self) -> frozenset["Failure"]:
        causes = [failure.causes for failure in self.failures]
        return causes[0] if len(causes) == 1 else frozenset().union(*causes)

    @property
    def distance(self) -> tuple[bool, int, int, int, float, int]:
        """Fewest causes, conditions untried and facts missing; then the closest numbers, and most conditions held."""
        outcomes, causes = [finding.outcome for finding in self.findings], self.causes
        dead_end = not causes or any(cause.reason in ("circular", "unexplored") for cause in causes)
        missing = sum(cause.reason == "missing" for cause in causes)
        return (
            dead_end,
            len(causes),
            outcomes.count("untried"),
            missing,
            sum(cause.gap for cause in causes),
            -outcomes.count("held"),
        )


@dataclass(eq=False, repr=False)
class Failure:
    goal: Term
    reason: Reason
    misses: Sequence[Miss] = ()  # nearest first
    evidence: Sequence[Proof] = ()  # what is true instead
    near: Sequence[NearFact] = ()
    note: str = ""
    gap: float = 0  # between the sides of a comparison, as a share of the greater
    omitted: int = 0  # misses that are further off; or the steps of a chain

    def __post_init__(self) -> None:
        self.causes: frozenset[Failure] = self.misses[0].causes if self.misses else frozenset([self])

    def failures(self) -> Iterator["Failure"]:
        """Itself and all below it, each once, in the order of reading."""
        return in_reading_order(self, lambda failure: [below for miss in failure.misses for below in miss.failures])

    def blockers(self) -> list[Term]:
        """The failed leaves, nearest first; for a negation, the leaves of the exception's proof."""
        found: list[Term] = []
        dead_ends: list[Term] = []
        for failure in self.failures():
            if failure.reason == "exception" and failure.evidence:
                found += [leaf.goal for proof in failure.evidence for leaf in proof.leaves()]
            elif failure.reason == "category" and failure.evidence:
                found += [proof.goal for proof in failure.evidence]
            elif not failure.misses:
                (dead_ends if failure.reason in ("circular", "unexplored") else found).append(failure.goal)
        return list({canonical((goal,)): goal for goal in found or dead_ends or [self.goal]}.values())


def shortened(root: Failure) -> Failure:
    """What is worth reading: a few misses of each goal, and the two ends of a long recursion."""
    done: dict[Failure, Failure] = {}
    above: Counter[Key] = Counter()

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
        findings = [each._replace(failure=each.failure and shorten(each.failure, width)) for each in miss.findings]
        return Miss(miss.clause, findings)

    return shorten(root, _WIDTH_AT_ROOT)


def _leap(start: Failure) -> Failure:
    """Go straight to the last goal of the same predicate along the nearest misses, if that saves anything."""
    failure, last, steps = start, start, 0
    while failure.misses and (below := failure.misses[0].failures):
        failure = next((each for each in below if each.misses), below[0])
        if key_of(failure.goal) == key_of(start.goal) and failure.reason != "circular":
            last, steps = failure, steps + 1
    if steps < 2:
        return start
    return Failure(start.goal, "chain", [Miss(None, [Finding(last.goal, "failed", last)])], omitted=steps)
