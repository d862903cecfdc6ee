"""The smallest changes to the facts that make a goal true. Each has been tried, and breaks no `never`."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile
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
from .goals import gap
from .ranges import Point, find_numbers
from .trials import Trials, nevers

MAX_SIZE = 3
MAX_REPAIRS = 5
_MAX_ALIKE = 2  # repairs that change the same predicates

# What the search may spend on each size: much until it has found a repair, and then little on further ones.
_STEPS, _FURTHER_STEPS = 4_000, 150
_TRIALS, _FURTHER_TRIALS = 300, 25
_STEPS_PER_TRIAL, _ROWS_PER_TRIAL = 30, 250


def find_repairs(base: Base, goal: Term, changing: Collection[Key] | None, causes: Sequence[Term]) -> list[Repair]:
    """`causes` are false goals far down a recursion, where the search would not get by itself."""
    if changing is None:
        changing = [key for key in base.dependencies(conjoin([goal, *nevers(base)])) if _is_stored(base, key)]
    return _Search(base, goal, set(changing), causes).run()


def _is_stored(base: Base, key: Key) -> bool:
    given = key in base.store.relations or not base.store.rules(key)
    return given and base.kind_of(key) in ("user", "undefined") and not key[0].startswith("$")


class _Success(NamedTuple):
    repair: Repair
    start: Point  # the numbers that it changes
    point: Point  # and some that work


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
        self._found: list[Repair] = []

    def run(self) -> list[Repair]:
        for size in range(1, MAX_SIZE + 1):
            self._look(size)
            if len(self._found) >= (1 if self._trials.is_large else MAX_REPAIRS):
                break
        return [named(repair, self._bodies) for repair in self._found]

    def _look(self, size: int) -> None:
        """Add the repairs of one size."""
        start, self._trials.spent = len(self._found), 0
        successes: list[_Success] = []
        for guess, is_derivation in self._guesses(size):
            success = self._try(guess, size, is_derivation)
            if success and not (start and self._has_spare(success)):
                successes.append(success)
                self._found.append(success.repair)
                self._abducer.steps = min(self._abducer.steps, _FURTHER_STEPS)
            if len(self._found) >= MAX_REPAIRS or self._is_spent():
                break
        self._found[start:] = _ranked(successes, self._goal)

    def _try(self, guess: Guess, size: int, is_derivation: bool) -> _Success | None:
        for draft in takewhile(self._is_new, drafts(self._base, guess, self._computes)):
            add, remove, _ = draft.change
            if not draft.start:
                if self._trials.works(add, remove, is_derivation):
                    return _Success(draft.change, {}, {})
                self._short.append((draft.change, size))
            elif numbers := find_numbers(draft.start, draft.tests, partial(self._trials.trial, add, remove)):
                return _Success(_with_numbers(draft.change, *numbers), draft.start, numbers[0])
        return None

    def _has_spare(self, success: _Success) -> bool:
        """Whether it works without one of its facts. A fact and its replacement are not taken apart."""
        add, remove = substitute_row(success.repair.add, success.point), success.repair.remove
        replaced = set(map(key_of, add)) & set(map(key_of, remove))
        return any(
            self._trials.works(tuple(f for f in add if f != spare), tuple(f for f in remove if f != spare), False)
            for spare in add + remove
            if key_of(spare) not in replaced
        )

    def _is_spent(self) -> bool:
        return self._trials.spent >= (_FURTHER_TRIALS if self._found else _TRIALS)

    def _guesses(self, size: int) -> Iterator[tuple[Guess, bool]]:
        """Each, and whether the search that made it derived the goal itself from it."""
        for cause in self._causes:
            yield from ((guess, False) for guess in self._abducer.guesses(cause, size, _FURTHER_STEPS))
        steps = _FURTHER_STEPS // size if self._found else _STEPS
        yield from ((guess, not guess.tests) for guess in self._abducer.guesses(self._goal, size, steps))
        for tried, used in [each for each in self._short if each[1] < size]:
            if self._is_spent():
                return
            for more in self._further(tried, size - used):
                if {*more.add, *more.remove}.isdisjoint(tried.add + tried.remove):
                    yield more._replace(add=tried.add + more.add, remove=tried.remove + more.remove), False

    def _further(self, tried: Repair, size: int) -> list[Guess]:
        """What else it would take, given a change that fell short or broke a `never`."""
        with suppress(KBError), self._trials.supposing(tried.add, tried.remove) as base:
            abducer, violation = Abducer(base, self._trials.agenda, self._changeable), base.violation()
            goal = conjoin([self._goal, *([negate(violation[0])] if violation else [])])
            guesses = list(abducer.guesses(goal, size, steps := _FURTHER_STEPS if self._found else _STEPS // 8))
            self._trials.spent += int(steps - abducer.steps) // _STEPS_PER_TRIAL
            self._trials.spent += abducer.prover.rows_read // _ROWS_PER_TRIAL
            return guesses
        return []

    def _is_new(self, draft: Draft) -> bool:
        """Not tried before, not a known repair with more to it, and not yet another of one kind."""
        change = draft.change
        alike = sum(_kind(repair) == _kind(change) for repair in self._found)
        smaller = sum(len(repair.add) < len(change.add) for repair in self._found)
        if max(alike, smaller * draft.invents) >= _MAX_ALIKE or any(_is_plainer(each, draft) for each in self._found):
            return False
        add = sorted(change.add, key=lambda fact: standard_order(canonical((fact,))[0]))
        identity = canonical((*add, "without", *sorted(change.remove, key=standard_order)))
        if identity in self._seen:
            return False
        self._seen.add(identity)
        return not any(_includes(change, repair) for repair in self._found)


def _with_numbers(change: Repair, point: Point, where: list[Term] | None) -> Repair:
    add, remove, _ = change
    if where is None or (len(where) == len(point) and all(map(_is_value, where))):
        return Repair(substitute_row(add, point), remove)
    free = {unknown: value for unknown, value in point.items() if unknown not in variables(*where)}
    if where:
        return Repair(substitute_row(add, free), remove, tuple(where))
    return Repair(add, remove, tuple(Struct("number", (unknown,)) for unknown in free))


def _ranked(successes: list[_Success], goal: Term) -> list[Repair]:
    """Fewest facts first, then those about what the goal names, and of changes to one row the slightest.

    A new negative amount is a last resort.
    """
    subjects = {term for term in subterms(goal) if isinstance(term, str)}
    rows = [each.repair.remove or each.repair.add for each in successes]

    def rank(success: _Success) -> tuple[float, ...]:
        repair, start, point = success
        move = sum(gap(Struct("=:=", (start[unknown], value))) for unknown, value in point.items())
        elsewhere = any(subjects.isdisjoint(args_of(fact)) for fact in repair.add + repair.remove)
        return *_extent(repair), elsewhere, rows.index(repair.remove or repair.add), move

    likely = [each for each in successes if each.repair.remove or min(each.point.values(), default=0) >= 0]
    return [each.repair for each in sorted(likely or successes, key=rank)]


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
