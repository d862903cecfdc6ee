"""The smallest changes to the facts that make a goal true. Each has been tried, and breaks no `never`."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial

from ....kb.budget import Budget
from ....kb.errors import KBError
from ....kb.goals import Aggregate, Atom, Forall, Goal, Not, atoms_of, conjoin, negate
from ....kb.names import abridged, named_as, naming
from ....kb.terms import (
    ByName,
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
from ...core.snapshot import Snapshot
from ...rules import FIELD
from . import effort
from .abduction import Abducer, Guess
from .days import values_at, with_dates
from .documents import OpenedDocuments
from .drafts import Draft, drafts, generalized
from .keys import Keys
from .ranges import Region, regions
from .reach import Dependencies
from .shortlist import Shortlist, Success
from .trials import Trials
from .tweaks import Repair, Tweak, Tweaks, added, filled, removed

MAX_SIZE = 3  # facts in one repair; the search is exponential in this


def find_repairs(base: Snapshot, goal: Goal, changing: Collection[Key] | None, leads: Sequence[Term]) -> list[Repair]:
    """The best repairs of a false goal, in order, that change only the predicates in `changing` if it is given.

    `leads` are other false goals to start from, which the search might not come to by itself.
    """
    search = _Search(base, goal, changing, leads)
    if FIELD in search.dependencies.keys and base.kind_of(FIELD) == "builtin":
        return _document_repairs(base, goal, search, leads)
    return [repair for repair, _ in search.run()]


def _document_repairs(base: Snapshot, goal: Goal, whole: "_Search", leads: Sequence[Term]) -> list[Repair]:
    """The repairs that change single values in documents, and those that change other facts."""
    documents = OpenedDocuments(base, whole.dependencies, _subjects(base, goal.term, leads))
    changing = whole.changeable - documents.holders | ({FIELD} if whole.changeable & documents.holders else set())
    found, trials = [], Trials(base, goal)
    for repair, example in _Search(documents.as_facts(), goal, changing, leads).run():
        if (made := documents.made(example, whole.changeable)) is not None and trials.works(made):
            found.append(documents.in_whole_documents(repair))
    return list(dict.fromkeys(filter(None, found)))


class _Search:
    def __init__(self, base: Snapshot, goal: Goal, changing: Collection[Key] | None, leads: Sequence[Term]) -> None:
        self._base, self._goal, self._leads = base, goal.term, leads
        self._trials, subjects = Trials(base, goal), _subjects(base, goal.term, leads)
        self.dependencies = self._trials.dependencies
        self._keys = Keys(base, self.dependencies, subjects)
        self._shortlist = Shortlist(subjects, self.dependencies, self._keys)
        self.changeable = _changeable(base, self.dependencies) if changing is None else set(changing)
        self._abducer = Abducer(base, self.dependencies, self.changeable)
        terms = [part.term for part in self.dependencies.parts]
        self._computes = any(is_arithmetic(term) or key_of(term) == ("between", 3) for term in terms)
        self._failed: dict[Row, Draft] = {}
        self._worked: set[Row] = set()

    def run(self) -> list[tuple[Repair, Tweaks]]:
        """The best repairs, each with one ground change that it stands for."""
        for size in range(1, MAX_SIZE + 1):
            self._look(size)
            if self._shortlist.successes if self._trials.is_large else self._shortlist.is_full:
                break
        as_text = any(key_of(part.term)[0] in ("@<", "@>", "@=<", "@>=") for part in self.dependencies.parts)
        repairs = [(self._named(_repair(success, as_text)), _example(success)) for success in self._shortlist.ranked()]
        return [each for each in repairs if set(each[0].add).isdisjoint(each[0].remove)]  # a number may not have moved

    def _look(self, size: int) -> None:
        """Add the repairs that change `size` facts to the shortlist."""
        is_large, shortlist = self._trials.is_large, self._shortlist
        further = effort.ONCE_FOUND_IF_LARGE if is_large else effort.ONCE_FOUND
        share = further / size if shortlist.near else further if shortlist.successes else 1
        abduction, self._trials.budget = Budget(effort.ABDUCTION * share), Budget(effort.TRIALS * share)
        has_smaller, seen = bool(shortlist.successes), set[Row]()
        for guess, is_derivation in self._guesses(size, abduction):
            effort.charge(abduction, effort.DRAFT)
            if (identity := guess.identity) in seen:  # a lead and the goal often give the same
                continue
            seen.add(identity)
            copying = self._copying(guess)
            works = (copying and self._try(copying, False, False)) or self._try(guess, is_derivation, has_smaller)
            if works and (shortlist.near or is_large):
                effort.narrow(abduction, effort.ABDUCTION * further)
                effort.narrow(self._trials.budget, effort.TRIALS * further)
            if shortlist.is_full or not self._trials.budget.left:
                return

    def _guesses(self, size: int, budget: Budget) -> Iterator[tuple[Guess, bool]]:
        """Candidate repairs of `size` facts, each with whether abduction has already proved the goal from it."""
        for lead in self._leads:
            for guess in self._abducer.guesses(lead, size, Budget(effort.ABDUCTION * effort.FOR_A_LEAD)):
                yield guess, False
        yield from ((guess, not guess.tests) for guess in self._abducer.guesses(self._goal, size, budget))
        for tried in [each.tweaks for each in self._failed.values() if len(each.tweaks) < size and not each.start]:
            if not self._trials.budget.left:
                return
            touched = {*added(tried), *removed(tried)}
            for more in self._going_on(tried, size - len(tried)):
                if touched.isdisjoint(added(more.tweaks) + removed(more.tweaks)):
                    yield more._replace(tweaks=tried + more.tweaks), False

    def _going_on(self, tried: Tweaks, size: int) -> list[Guess]:
        """Guesses at `size` more facts to change, after a change that was not enough or that broke a `never`."""
        with suppress(KBError), self._trials.overlay(tried) as state:
            violation = self._trials.newly_true(state, self._trials.nevers, tried)
            goal = conjoin([self._goal, *([] if violation is None else [negate(violation)])])
            trials = self._trials.budget
            budget = trials.portion(min(effort.ABDUCTION * effort.TO_GO_ON, trials.left * effort.TO_GO_ON_OF_TRIALS))
            return list(Abducer(state, self.dependencies, self.changeable).guesses(goal, size, budget))
        return []

    def _copying(self, guess: Guess) -> Guess | None:
        """The guess with a new thing like it in the place of each that belongs to another. None if there is none."""
        tweaks: list[Tweak] = []
        for old, new in guess.tweaks:
            facts = [] if new is None else self._keys.borrowed(new)
            if new is None or not facts or not self.changeable.issuperset(map(key_of, facts)):
                tweaks.append(Tweak(old, new))
                continue
            tweaks.append(Tweak(old, Struct(key_of(new)[0], (args_of(new)[0], copy := Var()))))
            for fact in facts:
                others = [Var() if is_number(arg) else arg for arg in args_of(fact)[1:]]  # a number becomes a range
                tweaks.append(Tweak(None, Struct(key_of(fact)[0], (copy, *others))))
        return guess._replace(tweaks=tuple(tweaks)) if len(tweaks) > len(guess.tweaks) else None

    def _try(self, guess: Guess, is_derivation: bool, has_smaller: bool) -> bool:
        """Try the drafts of a guess in turn, until one works or is not wanted. Gives whether one worked."""
        for draft in drafts(self._base, self.dependencies, self._keys, guess, self._computes):
            if (identity := draft.identity) in self._failed:
                continue
            if identity in self._worked or not self._shortlist.wants(draft):
                break
            if found := self._regions(draft, is_derivation):
                self._worked.add(identity)
                spare = [each for each in found if has_smaller and self._has_spare(draft, each)]
                self._shortlist.add(draft, [each for each in found if each not in spare])
                self._merge_points(draft)
                return True
            self._failed[identity] = draft
        return False

    def _merge_points(self, draft: Draft) -> None:
        """If an earlier repair differs from this one in a single number, look for a range that has them both."""
        wider = (generalized(draft, each.draft) for each in self._shortlist.successes)
        if self._computes and (merged := next(filter(None, wider), None)) and merged.identity not in self._worked:
            self._worked.add(merged.identity)
            self._shortlist.add(merged, [each for each in self._regions(merged, False) if each.where is not None])

    def _regions(self, draft: Draft, is_derivation: bool) -> list[Region]:
        """The regions of numbers with which a draft works. One that works without unknowns has an empty region."""
        trials = self._trials
        if draft.start:
            trial = partial(trials.cell, draft.tweaks, draft.dates)
            return regions(draft.start, draft.tests, trial, trials.budget)
        if (is_derivation and trials.derivation_will_do(draft.tweaks)) or trials.works(draft.tweaks):
            return [Region({}, None)]
        return []

    def _has_spare(self, draft: Draft, region: Region) -> bool:
        """Whether a repair still works without one of its changes."""
        tweaks = filled(draft.tweaks, values_at(region.point, draft.dates))
        return any(self._trials.works(tweaks[:i] + tweaks[i + 1 :]) for i in range(len(tweaks)))

    def _named(self, repair: Repair) -> Repair:
        """The repair with each anonymous unknown given the name that the rules have for its column."""
        names: dict[Var, Term] = {}
        for fact in repair.add:
            for i, arg in enumerate(args_of(fact)):
                if type(arg) is Var and not _has_name(arg):
                    column = [args_of(atom)[i] for atom, _ in self.dependencies.uses[key_of(fact)]]
                    names[arg] = Var(next(map(str, filter(_has_name, column)), "N"))
        goals = [part.term for part in self.dependencies.parts if isinstance(part, Atom)]
        add = substitute_row([named_as(fact, goals) for fact in repair.add], names)
        remove = tuple([self._identified(named_as(fact, goals)) for fact in repair.remove])
        return Repair(add, remove, substitute_row(repair.where, names))

    def _identified(self, fact: Term) -> Term:
        """A stored fact that is written with names, with just its key, or the first columns that single it out."""
        if type(fact) is not Struct or type(name := fact.name) is not ByName:
            return fact
        declaration = self._base.store.declaration(key_of(fact))
        shown = list(declaration and declaration.key or ())
        for position in dict.fromkeys([*sorted(name.written), *range(len(fact.args))]):
            if shown and len(self._base.store.facts(abridged(naming(fact, shown)))) == 1:
                break
            shown.append(position)
        return naming(fact, shown)


def _subjects(base: Snapshot, goal: Term, leads: Sequence[Term]) -> list[Term]:
    """What a goal is about: the constants that it, or a lead of its own predicate, passes to other than builtins."""
    goals = conjoin([*(lead for lead in leads if key_of(lead) == key_of(goal)), goal])
    calls = [atom.term for atom in atoms_of(goals) if base.kind_of(atom.key) != "builtin"]
    parts = subterms(*(arg for call in calls for arg in args_of(call)))
    return list(dict.fromkeys(part for part in parts if type(part) not in (Var, Struct)))


def _has_name(term: Term) -> bool:
    return type(term) is Var and not term.name.startswith("_")


def _changeable(base: Snapshot, dependencies: Dependencies) -> set[Key]:
    """The predicates that repairs may change: those with no rules, and those with facts beside their rules.

    None is declared `fixed`. The facts beside a recursion that computes, such as `factorial(0, 1)`, are part of its
    definition. An undefined predicate under a negation or an aggregate is an error to mend, and not to get round by
    giving it a fact.
    """
    found = {key for key in dependencies.keys if base.kind_of(key) == "user" and not is_internal(key)}
    if undefined := {key for key in dependencies.keys if base.kind_of(key) == "undefined"}:
        closed = [part.term for part in dependencies.parts if isinstance(part, Not | Forall | Aggregate)]
        found |= undefined - base.program.dependencies(conjoin(closed))
    found -= {key for key in found if (declaration := base.store.declaration(key)) and declaration.fixed}
    with_rules = set(filter(base.store.rules, found))
    with_facts = with_rules & base.store.relations.keys()
    return (found - with_rules) | {key for key in with_facts if not base.program.predicate(key).component.growing}


def _repair(success: Success, as_text: bool) -> Repair:
    """The repair to offer for a success. An unknown that has only one value is replaced by it."""
    draft, (point, where), _ = success
    if where == []:
        where = [Struct("number", (unknown,)) for unknown in point if unknown not in draft.dates]
    elif where:
        only = {variables(each)[0]: point[variables(each)[0]] for each in where if _is_value(each)}
        where = with_dates([each for each in substitute_row(where, only) if variables(each)], draft.dates, as_text)
    where = sorted(where or [], key=lambda each: (len(variables(each)), list(point).index(variables(each)[0])))
    values = {v: value for v, value in values_at(point, draft.dates).items() if v not in variables(*where)}
    return Repair(added(filled(draft.tweaks, values)), tuple(dict.fromkeys(removed(draft.tweaks))), tuple(where))


def _example(success: Success) -> Tweaks:
    return filled(success.draft.tweaks, values_at(success.region.point, success.draft.dates))


def _is_value(condition: Term) -> bool:
    return key_of(condition) == ("=:=", 2) and type(args_of(condition)[0]) is Var and is_number(args_of(condition)[1])
