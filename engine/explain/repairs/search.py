"""The smallest changes to the facts that make a goal true. Each has been tried, and breaks no `never`."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial

from ....kb.clauses import conjoin, negate
from ....kb.errors import KBError
from ....kb.terms import (
    Key,
    Row,
    Struct,
    Term,
    Var,
    args_of,
    is_internal,
    is_number,
    key_of,
    subterms,
    variables,
)
from ....kb.unify import substitute_row
from ...constraints import is_arithmetic
from ...core.base import Base
from .abduction import Abducer, Guess
from .budget import STEPS_PER_TRIAL, Budget
from .days import values_at, with_dates
from .drafts import Draft, drafts
from .ranges import Region, regions
from .shortlist import Shortlist, Success
from .trials import Trials
from .tweaks import Repair, Tweaks, added, filled, removed

MAX_SIZE = 3
_FURTHER, _FURTHER_IF_LARGE, _FOR_A_LEAD = 1 / 6, 1 / 40, 1 / 20  # shares of the budget
_STEPS_PER_GUESS = 8  # what drafting it counts as
_STEPS_TO_GO_ON = 500  # from a change that fell short


def find_repairs(base: Base, goal: Term, changing: Collection[Key] | None, leads: Sequence[Term]) -> list[Repair]:
    """`leads` are false goals to start from, which the search might not come to by itself."""
    return _Search(base, goal, changing, leads).run()


class _Search:
    def __init__(self, base: Base, goal: Term, changing: Collection[Key] | None, leads: Sequence[Term]) -> None:
        self._base, self._goal, self._leads = base, goal, leads
        self._trials, self._shortlist = Trials(base, goal), Shortlist(goal)
        self._dependencies = self._trials.dependencies
        self._changeable = set(filter(partial(_is_data, base), self._trials.used) if changing is None else changing)
        self._abducer = Abducer(base, self._dependencies, self._changeable)
        bodies = [goal, *self._trials.nevers, *(rule.body for rule in self._dependencies.rules)]
        self._computes = any(map(is_arithmetic, subterms(*bodies)))
        self._failed: dict[Row, Draft] = {}
        self._worked: set[Row] = set()

    def run(self) -> list[Repair]:
        for size in range(1, MAX_SIZE + 1):
            self._look(size)
            is_enough = self._shortlist.successes if self._trials.is_large else self._shortlist.is_full
            if is_enough or self._trials.budget.seconds <= 0:
                break
        return [self._named(_repair(success)) for success in self._shortlist.ranked()]

    def _look(self, size: int) -> None:
        """Add the repairs of one size."""
        budget = self._trials.budget = Budget()
        further = _FURTHER_IF_LARGE if self._trials.is_large else _FURTHER
        if has_smaller := bool(self._shortlist.successes):
            budget.narrow(further / size)
        for guess, is_derivation in self._guesses(size, budget):
            budget.steps -= _STEPS_PER_GUESS
            if self._try(guess, is_derivation, has_smaller):
                budget.narrow(further)
            if self._shortlist.is_full or budget.is_spent:
                return

    def _guesses(self, size: int, budget: Budget) -> Iterator[tuple[Guess, bool]]:
        """Each, and whether the search that made it derived the goal itself from it."""
        for lead in self._leads:
            yield from ((guess, False) for guess in self._abducer.guesses(lead, size, Budget(_FOR_A_LEAD)))
        yield from ((guess, not guess.tests) for guess in self._abducer.guesses(self._goal, size, budget))
        for tried in [each.tweaks for each in self._failed.values() if len(each.tweaks) < size and not each.start]:
            if budget.is_spent:
                return
            touched = {*added(tried), *removed(tried)}
            for more in self._going_on(tried, size - len(tried), budget):
                if touched.isdisjoint(added(more.tweaks) + removed(more.tweaks)):
                    yield more._replace(tweaks=tried + more.tweaks), False

    def _going_on(self, tried: Tweaks, size: int, budget: Budget) -> list[Guess]:
        """What else it would take, given a change that was not enough or broke a `never`."""
        with suppress(KBError), self._trials.supposing(tried) as base:
            violation = self._trials.newly_true(base, self._trials.nevers, tried)
            goal = conjoin([self._goal, *([] if violation is None else [negate(violation)])])
            budget.steps = steps = min(_STEPS_TO_GO_ON, budget.trials * STEPS_PER_TRIAL / 4)
            guesses = list(Abducer(base, self._dependencies, self._changeable).guesses(goal, size, budget))
            budget.trials -= (steps - budget.steps) / STEPS_PER_TRIAL
            return guesses
        return []

    def _try(self, guess: Guess, is_derivation: bool, has_smaller: bool) -> bool:
        """Its drafts in turn, until one works or is not wanted. False if none was tried and worked."""
        for draft in drafts(self._base, self._dependencies, guess, self._computes):
            if (identity := draft.identity) in self._failed:
                continue
            if identity in self._worked or not self._shortlist.wants(draft):
                break
            if found := self._regions(draft, is_derivation):
                self._worked.add(identity)
                spare = [each for each in found if has_smaller and self._has_spare(draft, each)]
                self._shortlist.add(draft, [each for each in found if each not in spare])
                return True
            self._failed[identity] = draft
        return False

    def _regions(self, draft: Draft, is_derivation: bool) -> list[Region]:
        """The numbers with which it works."""
        trials = self._trials
        if draft.start:
            trial = partial(trials.cell, draft.tweaks, draft.dates)
            return list(regions(draft.start, draft.tests, trial, trials.budget))
        if (is_derivation and trials.derivation_will_do(draft.tweaks)) or trials.works(draft.tweaks):
            return [Region({}, None)]
        return []

    def _has_spare(self, draft: Draft, region: Region) -> bool:
        """Whether it works without one of its facts."""
        tweaks = filled(draft.tweaks, values_at(region.point, draft.dates))
        return any(self._trials.works(tweaks[:i] + tweaks[i + 1 :]) for i in range(len(tweaks)))

    def _named(self, repair: Repair) -> Repair:
        """Give each anonymous unknown the name that the rules have for its column."""
        names: dict[Var, Term] = {}
        for fact in repair.add:
            for i, arg in enumerate(args_of(fact)):
                if type(arg) is Var and not _has_name(arg):
                    column = [args_of(atom)[i] for atom, _ in self._dependencies.uses[key_of(fact)]]
                    names[arg] = Var(next(map(str, filter(_has_name, column)), "N"))
        return Repair(substitute_row(repair.add, names), repair.remove, substitute_row(repair.where, names))


def _has_name(term: Term) -> bool:
    return type(term) is Var and not term.name.startswith("_")


def _is_data(base: Base, key: Key) -> bool:
    """The facts beside a recursion that computes, such as `factorial(0, 1)`, are part of its definition."""
    if base.kind_of(key) not in ("user", "undefined") or is_internal(key):
        return False
    if not base.store.rules(key):
        return True
    return key in base.store.relations and not base.solver.program.predicate(key).component.growing


def _repair(success: Success) -> Repair:
    """An unknown stays one only if it has more than one value."""
    draft, (point, where) = success
    if where == []:
        where = [Struct("number", (unknown,)) for unknown in point if unknown not in draft.dates]
    elif where:
        only = {variables(each)[0]: point[variables(each)[0]] for each in where if _is_value(each)}
        where = with_dates([each for each in substitute_row(where, only) if variables(each)], draft.dates)
    where = sorted(where or [], key=lambda each: (len(variables(each)), list(point).index(variables(each)[0])))
    values = {v: value for v, value in values_at(point, draft.dates).items() if v not in variables(*where)}
    return Repair(added(filled(draft.tweaks, values)), tuple(dict.fromkeys(removed(draft.tweaks))), tuple(where))


def _is_value(condition: Term) -> bool:
    return key_of(condition) == ("=:=", 2) and type(args_of(condition)[0]) is Var and is_number(args_of(condition)[1])
