"""Which of the repairs that work are worth offering, and in what order."""

from collections.abc import Sequence
from enum import IntEnum
from fractions import Fraction
from functools import cache, cached_property
from typing import NamedTuple

from ....kb.goals import conjoin
from ....kb.terms import Key, Term, args_of, is_ground, key_of
from ....kb.unify import match
from .days import day_of
from .drafts import Draft
from .keys import Keys
from .ranges import Region, meets
from .reach import Dependencies
from .tweaks import Tweak, Tweaks, added, removed

_LENGTH = 5  # repairs that are offered: about as many as one reads
_MAX_ALIKE = 2  # of those, how many may change the same predicates
_MAX_LINKED = 200  # things that are followed outwards from the goal's subjects, at a lookup for each relation


class Remoteness(IntEnum):
    """How far a change is from what the goal is about."""

    SUBJECT = 0  # it names a subject of the goal, or a new object that it gives to one
    LINKED = 1  # it is about something that the facts link to a subject, such as a part or a relative
    THRESHOLD = 2  # it moves a number or date of something else, such as a limit
    LAST_RESORT = 3  # it says something else about something else, and is offered only for want of the first two


class Success(NamedTuple):
    draft: Draft
    region: Region
    remoteness: Remoteness


class Shortlist:
    def __init__(self, subjects: Sequence[Term], dependencies: Dependencies, keys: Keys) -> None:
        self._subjects, self._dependencies, self._keys = subjects, dependencies, keys
        self._is_linked = cache(self._has_link)
        self._found: list[Draft] = []
        self._passed_over: list[Draft] = []  # they were not tried, and neither is anything that contains one
        self.successes: list[Success] = []

    @property
    def near(self) -> list[Success]:
        """The repairs so far that are about the goal's subjects, or about things linked to them."""
        return [each for each in self.successes if each.remoteness <= Remoteness.LINKED]

    @property
    def is_full(self) -> bool:
        return sum(each.remoteness == Remoteness.SUBJECT for each in self.successes) >= _LENGTH

    def wants(self, draft: Draft) -> bool:
        """Whether a draft could get on the list if it worked.

        It must not be a known repair with more to it, invent an object where one at hand will do, or be yet another
        change to the same predicates.
        """
        smaller = [each for each in self._passed_over if len(each.tweaks) < len(draft.tweaks)]
        if any(_is_part(each.tweaks, draft.tweaks) for each in self._found + smaller):
            return False
        # The remoteness takes lookups, so it is worked out only if the draft could be wanted at best.
        if self._is_surplus(draft, Remoteness.SUBJECT) or self._is_surplus(draft, self._remoteness(draft)):
            self._passed_over.append(draft)
            return False
        return True

    def _is_surplus(self, draft: Draft, remoteness: Remoteness) -> bool:
        """Whether the list has enough repairs like a draft, or better than it, if it is this remote."""
        kind, better = _kind(draft.tweaks), [each for each in self.successes if each.remoteness <= remoteness]
        at_hand = (_kind(each.draft.tweaks)[0] for each in better + self.near)
        if draft.invented and not draft.recounts and any(set() < adds <= kind[0] for adds in at_hand):
            return True
        alike = {each.draft.tweaks for each in better if _kind(each.draft.tweaks) == kind}
        is_needless = remoteness == Remoteness.LAST_RESORT and bool(self.near)
        return is_needless or len(alike) >= (1 if draft.invented else _MAX_ALIKE) or len(better) >= _LENGTH

    def add(self, draft: Draft, regions: Sequence[Region]) -> None:
        self._found += [draft] if regions else []
        self.successes += [Success(draft, region, self._remoteness(draft)) for region in regions]

    def ranked(self) -> list[Success]:
        """The repairs to offer, best first."""
        found = [each for each in self.successes if not any(_covers(other, each) for other in self.successes)]
        found = [each for each in found if not _needs_negative_amount(each)] or found
        if any(each.remoteness <= Remoteness.LINKED for each in found):
            found = [each for each in found if each.remoteness < Remoteness.LAST_RESORT]
        return sorted(found, key=self._rank)[:_LENGTH]

    def _rank(self, success: Success) -> tuple[int | Fraction, ...]:
        """A sort key: the least remote first, then the fewest facts, the goal's first subject, and the slightest."""
        tweaks, start, point = success.draft.tweaks, success.draft.start, success.region.point
        facts = added(tweaks) + removed(tweaks)
        gone = sum(old is not None and (new is None or match(new, old) is None) for old, new in tweaks)
        about_others = sum(subject not in args_of(fact) for subject in self._subjects[:1] for fact in facts)
        move = sum(abs(Fraction(n) - Fraction(start[v])) / abs(Fraction(start[v] or 1)) for v, n in point.items())
        return success.remoteness, len(tweaks), about_others, len(facts), gone, move

    def _remoteness(self, draft: Draft) -> Remoteness:
        """That of the most remote fact that a draft changes. A goal that names nothing is about everything."""
        if not self._subjects:
            return Remoteness.SUBJECT
        given = {arg for fact in added(draft.tweaks) if self._names_subject(fact) for arg in args_of(fact)}

        def of_fact(fact: Term, tweak: Tweak) -> Remoteness:
            old, new = tweak
            if old is None and key_of(fact)[1] == 2 and len(set(args_of(fact))) == 1 and self._names_subject(fact):
                return Remoteness.LAST_RESORT  # such as making someone their own child
            if self._names_subject(fact) or not given.isdisjoint(set(args_of(fact)).intersection(draft.invented)):
                return Remoteness.SUBJECT
            if any(thing in given or self._is_linked(thing) for thing in args_of(fact)[:1] if is_ground(thing)):
                is_stretched = old is None and self._keys.reclassifies(fact)
                return Remoteness.LAST_RESORT if is_stretched else Remoteness.LINKED
            moves = old is not None and new is not None and match(new, old) is not None
            return Remoteness.THRESHOLD if moves else Remoteness.LAST_RESORT

        return max(of_fact(fact, tweak) for tweak in draft.tweaks for fact in tweak if fact is not None)

    def _names_subject(self, fact: Term) -> bool:
        return any(arg in self._subjects for arg in args_of(fact))

    def _has_link(self, thing: Term) -> bool:
        return any(map(self._names_subject, self._dependencies.facts_about(thing))) or thing in self._linked

    @cached_property
    def _linked(self) -> set[Term]:
        """The subjects, whatever their facts name, whatever the facts of those name, and so on."""
        things = list(self._subjects)
        seen = set(things)
        for thing in things:
            if len(things) < _MAX_LINKED:
                named = [arg for fact in self._dependencies.facts_about(thing) for arg in args_of(fact)]
                things += [arg for arg in dict.fromkeys(named) if arg not in seen and type(arg) is type(thing)]
                seen.update(things)
        return seen


def _covers(one: Success, other: Success) -> bool:
    """Whether the other repair says nothing new: it changes more than the first, or is a point of the first's range."""
    if one.draft is other.draft or removed(one.draft.tweaks) != removed(other.draft.tweaks):
        return False
    if _is_part(one.draft.tweaks, other.draft.tweaks):
        return not _is_part(other.draft.tweaks, one.draft.tweaks)
    if one.region.where is None or other.draft.start:
        return False
    values = match(conjoin(added(one.draft.tweaks)), conjoin(added(other.draft.tweaks)))
    comparisons = [each for each in one.region.where if key_of(each)[1] == 2]  # without `integer/1`
    return values is not None and meets({v: day_of(x) or x for v, x in values.items()}, comparisons)


def _needs_negative_amount(success: Success) -> bool:
    draft, (point, _), _ = success
    return draft.recounts and any(value < 0 <= draft.start[unknown] for unknown, value in point.items())


def _kind(tweaks: Tweaks) -> list[set[Key]]:
    """The predicates to which a change adds facts, and those from which it removes them."""
    return [set(map(key_of, facts)) for facts in (added(tweaks), removed(tweaks))]


def _is_part(known: Tweaks, other: Tweaks) -> bool:
    """Whether the other change does all that a known one does."""

    def is_within(own: Tweak, theirs: Tweak) -> bool:
        if own.old is None:
            return own.new is not None and theirs.new is not None and match(own.new, theirs.new) is not None
        if own.old != theirs.old:
            return False
        return own == theirs or len(known) < len(other) or set() < _columns(own) < _columns(theirs)

    return all(any(is_within(own, theirs) for theirs in other) for own in known)


def _columns(tweak: Tweak) -> set[int]:
    """The columns that a replacement changes."""
    old, new = (() if fact is None else args_of(fact) for fact in tweak)
    return {i for i, (a, b) in enumerate(zip(old, new)) if a != b}
