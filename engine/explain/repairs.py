"""The smallest changes to the facts that make a goal true. Each has been tried, and breaks no `never`."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ...kb.clauses import conjoin, negate
from ...kb.errors import KBError
from ...kb.terms import (
    Key,
    Row,
    Struct,
    Term,
    Var,
    args_of,
    is_ground,
    is_number,
    key_of,
    standard_order,
    subterms,
    variables,
)
from ...kb.unify import canonical, match, substitute_row
from ..base import Base
from ..constraints import is_arithmetic
from .abduction import Abducer, Guess
from .agenda import Agenda
from .drafts import Draft, Repair, drafts, named
from .ranges import find_numbers
from .trials import Trials, nevers

MAX_SIZE = 3
MAX_REPAIRS = 5
_MAX_ALIKE = 2  # repairs that change the same predicates

# What the search may spend on each size: much until it has found a repair, and then little on further ones.
_STEPS, _FURTHER_STEPS = 4_000, 150
_TRIALS, _FURTHER_TRIALS = 300, 25
_STEPS_PER_TRIAL = 30


class Repairs(NamedTuple):
    found: list[Repair]
    exhaustive: bool  # False if the search stopped at its limits, or could not see all that the goal rests on


def find_repairs(base: Base, goal: Term, changing: Collection[Key] | None, causes: Sequence[Term]) -> Repairs:
    """`causes` are false goals far down a recursion, where the search would not get by itself."""
    if changing is None:
        changing = [key for key in base.dependencies(conjoin([goal, *nevers(base)])) if _is_stored(base, key)]
    search = _Search(base, goal, set(changing), causes)
    for size in range(1, MAX_SIZE + 1):
        search.look(size)
    opaque = any(key[0] == "call" or base.kind_of(key) == "computed" for key in base.dependencies(goal))
    return Repairs(search.found, search.exhaustive and not opaque)


def _is_stored(base: Base, key: Key) -> bool:
    given = key in base.store.relations or not base.store.rules(key)
    return given and base.kind_of(key) in ("user", "undefined") and not key[0].startswith("$")


class _Search:
    def __init__(self, base: Base, goal: Term, changeable: set[Key], causes: Sequence[Term]) -> None:
        self._base, self._goal, self._changeable, self._causes = base, goal, changeable, causes
        self._abducer = Abducer(base, Agenda(base), changeable)
        self._trials = Trials(base, goal)
        rules = [rule for key in sorted(base.dependencies(goal)) for rule in base.store.rules(key)]
        self._bodies = [goal, *(rule.body for rule in rules), *nevers(base)]
        self._computes = any(map(is_arithmetic, subterms(*self._bodies)))
        self._seen: set[Row] = set()
        self._short: list[tuple[Repair, int]] = []  # what was tried and was not enough, and its size
        self.found: list[Repair] = []
        self.exhaustive = True

    def look(self, size: int) -> None:
        """Add the repairs of one size."""
        start, self._trials.spent = len(self.found), 0
        for guess, is_derivation in self._guesses(size) if start < MAX_REPAIRS else ():
            if repair := self._repair(guess, size, is_derivation):
                self.found.append(named(repair, self._bodies))
                self._abducer.steps = min(self._abducer.steps, _FURTHER_STEPS)
            if len(self.found) >= MAX_REPAIRS or self._is_spent():
                self.exhaustive = False
                break
        self.found[start:] = sorted(self.found[start:], key=_extent)
        self.exhaustive &= self._abducer.exhausted

    def _repair(self, guess: Guess, size: int, is_derivation: bool) -> Repair | None:
        for draft in drafts(self._base, guess, self._computes):
            if not self._is_new(draft):
                return None
            if draft.start:
                if repair := self._with_numbers(draft):
                    return repair
            elif self._trials.works(draft.change.add, draft.change.remove, is_derivation):
                return draft.change
            else:
                self._short.append((draft.change, size))
        return None

    def _is_spent(self) -> bool:
        return self._trials.spent >= (_FURTHER_TRIALS if self.found else _TRIALS)

    def _guesses(self, size: int) -> Iterator[tuple[Guess, bool]]:
        """Each, and whether the search that made it derived the goal itself from it."""
        for cause in self._causes:
            yield from ((guess, False) for guess in self._abducer.guesses(cause, size, _FURTHER_STEPS))
        steps = _FURTHER_STEPS // size if self.found else _STEPS
        yield from ((guess, not guess.tests) for guess in self._abducer.guesses(self._goal, size, steps))
        for tried, used in [each for each in self._short if each[1] < size]:
            if self._is_spent():
                self.exhaustive = False
                return
            for more in self._further(tried, size - used):
                if {*more.add, *more.remove}.isdisjoint(tried.add + tried.remove):
                    yield more._replace(add=tried.add + more.add, remove=tried.remove + more.remove), False

    def _further(self, tried: Repair, size: int) -> list[Guess]:
        """What else it would take, given a change that fell short or broke a `never`."""
        with suppress(KBError), self._trials.supposing(tried.add, tried.remove) as base:
            abducer, violation = Abducer(base, self._trials.agenda, self._changeable), base.violation()
            goal = conjoin([self._goal, *([negate(violation[0])] if violation else [])])
            guesses = list(abducer.guesses(goal, size, steps := _FURTHER_STEPS if self.found else _STEPS // 8))
            self._trials.spent += int(steps - abducer.steps) // _STEPS_PER_TRIAL
            self.exhaustive &= abducer.exhausted
            return guesses
        return []

    def _is_new(self, draft: Draft) -> bool:
        """Not tried before, not a known repair with more to it, and not yet another of one kind."""
        change = draft.change
        alike = sum(_kind(repair) == _kind(change) for repair in self.found)
        smaller = sum(len(repair.add) < len(change.add) for repair in self.found)
        if max(alike, smaller * draft.invents) >= _MAX_ALIKE or any(_is_plainer(each, draft) for each in self.found):
            self.exhaustive = False
            return False
        add = sorted(change.add, key=lambda fact: standard_order(canonical((fact,))[0]))
        identity = canonical((*add, "without", *sorted(change.remove, key=standard_order)))
        if identity in self._seen:
            return False
        self._seen.add(identity)
        return not any(_includes(change, repair) for repair in self.found)

    def _with_numbers(self, draft: Draft) -> Repair | None:
        add, remove, _ = draft.change
        if (numbers := find_numbers(draft.start, draft.tests, partial(self._trials.trial, add, remove))) is None:
            return None
        point, where = numbers
        if where is None or (len(where) == len(point) and all(map(_is_value, where))):
            return Repair(substitute_row(add, point), remove)
        free = {unknown: value for unknown, value in point.items() if unknown not in variables(*where)}
        if where:
            return Repair(substitute_row(add, free), remove, tuple(where))
        return Repair(add, remove, tuple(Struct("number", (unknown,)) for unknown in free))


def _is_plainer(repair: Repair, draft: Draft) -> bool:
    """Whether a repair adds to the same predicates, and invents nothing or changes less of what both replace."""
    if _kind(repair)[0] != _kind(draft.change)[0]:
        return False
    same_facts = bool(repair.remove) and repair.remove == draft.change.remove
    return draft.invents or (same_facts and _extent(repair) < _extent(draft.change))


def _extent(repair: Repair) -> tuple[int, int]:
    """How many facts come and go; and of those that go, how many do more than take another number."""
    gone = [old for old in repair.remove if all(match(fact, old) is None for fact in repair.add)]
    return len(repair.add) + len(repair.remove), len(gone)


def _kind(repair: Repair) -> list[set[Key]]:
    return [set(map(key_of, facts)) for facts in (repair.add, repair.remove)]


def _includes(larger: Repair, smaller: Repair) -> bool:
    """A changed number stands for the old fact's removal too, but says more, so removal alone does not rule it out."""
    if len(larger.add) == len(larger.remove) == 1 and not is_ground(larger.add[0]) and not smaller.add:
        return False
    if smaller.where and smaller.remove and set(smaller.remove) < set(larger.remove):
        return True
    added = all(any(match(fact, other) is not None for other in larger.add) for fact in smaller.add)
    return added and (bool(smaller.where) or set(smaller.remove) <= set(larger.remove))


def _is_value(condition: Term) -> bool:
    return key_of(condition) == ("=:=", 2) and type(args_of(condition)[0]) is Var and is_number(args_of(condition)[1])
