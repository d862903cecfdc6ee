"""Which of the repairs that work are worth offering, and in what order."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from ....kb.terms import Key, Term, args_of, key_of, subterms
from ....kb.unify import match
from .drafts import Draft
from .ranges import Region
from .tweaks import Tweak, Tweaks, added, removed

_LENGTH = 5
_MAX_ALIKE = 2  # repairs that change the same predicates


class Success(NamedTuple):
    draft: Draft
    region: Region


class Shortlist:
    def __init__(self, goal: Term) -> None:
        self._subjects = {term for term in subterms(goal) if isinstance(term, str)}
        self._found: list[Draft] = []
        self._passed_over: list[Draft] = []  # there were enough like them
        self.successes: list[Success] = []

    @property
    def is_full(self) -> bool:
        return len(self.successes) >= _LENGTH

    def wants(self, draft: Draft) -> bool:
        """Not a known repair with more to it, no needless invention, and not yet another of one kind."""
        smaller = [each for each in self._found + self._passed_over if len(each.tweaks) < len(draft.tweaks)]
        if any(_is_part(each.tweaks, draft.tweaks) for each in self._found + smaller):
            return False
        kind, kinds = _kind(draft.tweaks), [_kind(each.tweaks) for each in self._found]
        if draft.invents and not draft.recounts and (smaller or kind[0] in [adds for adds, _ in kinds]):
            return False
        if is_surplus := kinds.count(kind) >= _MAX_ALIKE:
            self._passed_over.append(draft)
        return not is_surplus

    def add(self, draft: Draft, regions: Sequence[Region]) -> None:
        self._found += [draft] if regions else []
        self.successes += [Success(draft, region) for region in regions]

    def ranked(self) -> list[Success]:
        likely = [each for each in self.successes if not _needs_negative_amount(each)]
        return sorted(likely or self.successes, key=self._rank)[:_LENGTH]

    def _rank(self, success: Success) -> tuple[int | Fraction, ...]:
        """Fewest facts first, and fewest that go; then those about what the goal names; then the slightest."""
        tweaks, start, point = success.draft.tweaks, success.draft.start, success.region.point
        facts = added(tweaks) + removed(tweaks)
        gone = sum(old is not None and (new is None or match(new, old) is None) for old, new in tweaks)
        elsewhere = any(self._subjects.isdisjoint(args_of(fact)) for fact in facts)
        move = sum(abs(Fraction(n) - Fraction(start[v])) / abs(Fraction(start[v] or 1)) for v, n in point.items())
        return len(tweaks), len(facts), gone, elsewhere, move


def _needs_negative_amount(success: Success) -> bool:
    draft, (point, _) = success
    return draft.recounts and any(value < 0 <= draft.start[unknown] for unknown, value in point.items())


def _kind(tweaks: Tweaks) -> list[set[Key]]:
    return [set(map(key_of, facts)) for facts in (added(tweaks), removed(tweaks))]


def _is_part(known: Tweaks, other: Tweaks) -> bool:
    """Whether the other does all that a known repair does, and more."""

    def is_within(own: Tweak, theirs: Tweak) -> bool:
        if own.old is None:
            return own.new is not None and theirs.new is not None and match(own.new, theirs.new) is not None
        if own.old != theirs.old:
            return False
        return own == theirs or len(known) < len(other) or set() < _columns(own) < _columns(theirs)

    return all(any(is_within(own, theirs) for theirs in other) for own in known)


def _columns(tweak: Tweak) -> set[int]:
    """Those that a replacement changes."""
    old, new = (() if fact is None else args_of(fact) for fact in tweak)
    return {i for i, (a, b) in enumerate(zip(old, new)) if a != b}
