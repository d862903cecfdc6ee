"""From a guess to a change that can be tried: which unknowns are numbers or dates, and which facts they replace."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

from ....kb.declarations import EXAMPLES
from ....kb.errors import EvaluationError
from ....kb.goals import conjoin
from ....kb.terms import Row, Struct, Term, Var, args_of, is_ground, is_number, key_of, standard_order, variables
from ....kb.unify import Bindings, canonical, match, substitute, substitute_row
from ....kb.values import NULL
from ...constraints import feasible, is_arithmetic
from ...core.snapshot import Snapshot
from ..asking import some_rows
from .abduction import Guess
from .days import day_of
from .keys import Keys
from .reach import Dependencies
from .tweaks import Point, Tweak, Tweaks, added, filled, removed

_CANDIDATES = 20  # rows whose values may stand for an unknown that is tested; each costs a query


class Draft(NamedTuple):
    """A change that is ready to be tried. Its only unknowns are numbers and dates."""

    tweaks: Tweaks
    start: Point  # a value for each of its unknowns, to search from
    dates: Collection[Var]  # those whose values are days
    tests: Row  # that they are expected to pass
    invented: Row  # the new objects that it names
    recounts: bool  # whether it changes an aggregate

    @property
    def identity(self) -> Row:
        add = sorted(added(self.tweaks), key=lambda fact: standard_order(canonical((fact,))[0]))
        return canonical((len(add), *add, *sorted(removed(self.tweaks), key=standard_order)))


def drafts(base: Snapshot, dependencies: Dependencies, keys: Keys, guess: Guess, computes: bool) -> Iterator[Draft]:
    """What to try. A new value replaces the old; only if that fails, and the keys allow it, does it stand beside it.

    `computes` says whether the rules do any arithmetic. If not, their numbers are only names.
    """
    if any(_passes(base, guess.tests, *args_of(total)) for total in guess.totals):
        return
    if not feasible(filter(is_arithmetic, guess.tests)):
        return
    kept = (_with_other_columns(base, keys, guess, passing) for passing in (True, False))
    for whole in [guess] if guess.totals else dict.fromkeys(kept):
        yield from _drafts(base, dependencies, keys, guess, whole, computes)


def _drafts(
    base: Snapshot, dependencies: Dependencies, keys: Keys, guess: Guess, whole: Guess, computes: bool
) -> Iterator[Draft]:
    facts = added(whole.tweaks)
    cells = [(arg, (key_of(fact), i)) for fact in facts for i, arg in enumerate(args_of(fact)) if type(arg) is Var]
    ordered = {v: dependencies.ordered[column] for v, column in cells if column in dependencies.ordered}
    samples = ordered | _samples(base, whole.tweaks)
    dates = {unknown: day for unknown in ordered if (day := day_of(samples[unknown]))}
    numeric = _numeric(whole, [v for v in samples if is_number(samples[v]) and (computes or v in ordered)])
    numeric -= {v for v, kind in _types(base, facts).items() if isinstance(kind, tuple) or kind == "text"}
    start: Point = {unknown: dates.get(unknown, 1) for unknown in variables(*facts) if unknown in {*numeric, *dates}}
    unknowns = [unknown for unknown in variables(*facts) if unknown not in start]
    if (objects := _objects(base, whole, unknowns, samples, ordered)) is None:
        return
    fixed, replacing = dict(objects), []
    for old, new in whole.tweaks:
        if new is not None and not is_ground(new) and objects.keys().isdisjoint(variables(new)):
            old = _only_match(base, new) if old is None else old
            values = _values(new, old)
            now = {v: n for v, x in values.items() if isinstance(n := day_of(x) if v in dates else x, int | float)}
            passing = {v: values[v] for v in now if not guess.totals and _passes(base, whole.tests, v, values[v])}
            if len(passing) == len(variables(new)):
                return
            start |= now
            fixed |= passing
        replacing.append(Tweak(old, new))
    beside = [Tweak(own.old, tweak.new) for own, tweak in zip(guess.tweaks, replacing)]
    start = {unknown: value for unknown, value in start.items() if unknown not in fixed}
    instead = _superseding(keys, filled(tuple(replacing), fixed), lambda _: True)
    for tweaks in dict.fromkeys([instead, _superseding(keys, filled(tuple(beside), fixed), keys.is_single_valued)]):
        new_facts = {fact for fact in added(tweaks) if not (is_ground(fact) and base.store.has_fact(fact))}
        if len(new_facts) == len(added(tweaks)) and keys.allow(tweaks):
            tests = substitute_row(whole.tests, fixed)
            yield Draft(tweaks, start, dates, tests, tuple(objects.values()), bool(guess.totals))


def generalized(draft: Draft, other: Draft) -> Draft | None:
    """A draft with an unknown where two ground drafts have different numbers, or None if they differ in more."""
    if draft.start or other.start or len(draft.tweaks) != 1 or removed(draft.tweaks) != removed(other.tweaks):
        return None
    match added(draft.tweaks) + added(other.tweaks):
        case Struct(name, args) as fact, second if key_of(fact) == key_of(second):
            pairs = list(zip(args, args_of(second)))
            opened = tuple([a if a == b else Var() for a, b in pairs])
            start = {v: a for v, a in zip(opened, args) if type(v) is Var and isinstance(a, int | float)}
            if len(start) == len(variables(*opened)) == 1:
                return draft._replace(tweaks=(Tweak(draft.tweaks[0].old, Struct(name, opened)),), start=start)
    return None


def _with_other_columns(base: Snapshot, keys: Keys, guess: Guess, passing: bool) -> Guess:
    """Where a new fact supersedes the row about its subject, what the goal leaves open stays as it is in that row.

    With `passing`, so does what meets its tests already, unless it is converted: 20 ounces do not become 20 grams.
    """
    for i in range(len(guess.tweaks)):
        (old, new), before, after = guess.tweaks[i], guess.tweaks[:i], guess.tweaks[i + 1 :]
        if old is not None or new is None or key_of(new)[1] <= 2 or is_ground(new):
            continue
        must_differ = keys.is_single_valued(new) and not set(variables(new)).isdisjoint(variables(*guess.tests))
        if (old := next(iter(keys.superseded(new)), None)) is not None and (must_differ or match(new, old) is None):
            formulas = [test for test in guess.tests if len(variables(test)) > 1]
            shared, tested = variables(*formulas, *added(before + after)), variables(*guess.tests)
            own = {v: value for v, value in zip(args_of(new), args_of(old)) if type(v) is Var and v not in shared}
            kept = {v: n for v, n in own.items() if v not in tested or (passing and _passes(base, guess.tests, v, n))}
            guess = guess._replace(tweaks=(*before, Tweak(old, new), *after)).under(kept)
    return guess


def _superseding(keys: Keys, tweaks: Tweaks, is_replaced: Callable[[Term], bool]) -> Tweaks:
    """The change, with each new fact that `is_replaced` picks taking the place of those that have its key."""
    found = list(tweaks)
    for i, (old, new) in enumerate(tweaks):
        if new is not None and old is None and is_replaced(new):
            rivals = [each for each in keys.superseded(new) if each not in removed(tuple(found))]
            found[i] = Tweak(next(iter(rivals), None), new)
            found += [Tweak(each, None) for each in rivals[1:]]
    return tuple(found)


def _only_match(base: Snapshot, pattern: Term) -> Term | None:
    facts = base.store.facts(pattern)
    return facts[0] if len(facts) == 1 else None


def _values(new: Term | None, old: Term | None) -> Bindings:
    """The values that the unknowns of a new fact have in the old one, if the two differ in nothing else."""
    return {} if new is None or old is None else match(new, old) or {}


def _passes(base: Snapshot, tests: Row, unknown: Term, value: Term) -> bool:
    """Whether a value meets all the tests on an unknown, so that there is no point in changing it."""
    if type(unknown) is not Var:
        return unknown == value
    if Struct("number", (unknown,)) in tests:  # it feeds a negation or an aggregate
        return False
    reached = {unknown}
    for _ in tests:
        reached.update(variables(*(test for test in tests if not reached.isdisjoint(variables(test)))))
    own = [test for test in tests if not reached.isdisjoint(variables(test))]
    try:
        return bool(own) and base.holds(substitute(conjoin(own), {unknown: value}))
    except EvaluationError:  # they wait for another unknown too
        return False


def _numeric(guess: Guess, likely: Sequence[Var]) -> set[Var]:
    """The unknowns that are numbers: any that is computed with or replaces a number, and those in `likely`."""
    tests = [test for test in guess.tests if is_arithmetic(test) or key_of(test)[0] in ("number", "integer", "between")]
    replacing = [v for old, new in guess.tweaks for v, value in _values(new, old).items() if is_number(value)]
    return {*variables(*tests), *replacing, *likely}


def _types(base: Snapshot, facts: Row) -> dict[Var, str | Row | None]:
    """The declared type of the column that each unknown of some facts stands in."""
    return {
        unknown: column.type
        for fact in facts
        if (declaration := base.store.declaration(key_of(fact)))
        for position, column in declaration.typed
        if type(unknown := args_of(fact)[position]) is Var
    }


def _samples(base: Snapshot, tweaks: Tweaks) -> Bindings:
    """An example for each unknown: the value that it replaces, or else one from its column."""
    samples = {v: EXAMPLES[kind] for v, kind in _types(base, added(tweaks)).items() if kind in EXAMPLES}
    for old, new in tweaks:
        if new is not None and not is_ground(new):
            for row in some_rows(base, key_of(new), 1) + ([] if old is None else [args_of(old)]):
                samples |= {v: value for v, value in zip(args_of(new), row) if type(v) is Var and value != NULL}
    return samples


def _objects(
    base: Snapshot, guess: Guess, unknowns: Sequence[Var], samples: Bindings, ordered: Mapping[Var, Term]
) -> Bindings | None:
    """A value for each unknown that makes its facts new: a new name, or a number in a column of numbers.

    For an unknown that is tested, a stored value that passes comes first. A new name would decide a test of order by
    its spelling, so the result is None if no stored value passes such a test.
    """
    facts = added(guess.tweaks)
    taken = {arg for fact in facts for arg in args_of(fact)}
    names, types = Bindings(), _types(base, facts)
    for unknown in unknowns:
        own, noun = [fact for fact in facts if unknown in variables(fact)], unknown.name.strip("_").lower()
        stem = f"new_{noun}" if len(noun) > 2 else "new"
        choices: Iterator[Term] = count(1) if is_number(samples.get(unknown)) else (f"{stem}{n}" for n in count(1))
        is_tested = unknown in variables(*guess.tests)
        if isinstance(kind := types.get(unknown), tuple) or kind in ("date", "timestamp"):
            allowed = kind if isinstance(kind, tuple) else [samples[unknown]]
            if not (fitting := [x for x in allowed if not is_tested or _passes(base, guess.tests, unknown, x)]):
                return None
            names[unknown] = fitting[0]  # it is no new thing, so it may be named already
            continue
        if unknown in ordered or (is_tested and not guess.totals and len(own) == 1):
            rows = [(fact, row) for fact in own for row in some_rows(base, key_of(fact), _CANDIDATES)]
            known = {value for fact, row in rows for arg, value in zip(args_of(fact), row) if arg is unknown}
            texts = [*([ordered[unknown]] if unknown in ordered else []), *sorted(known, key=standard_order)]
            passing = (x for x in texts if not day_of(x) and (not is_tested or _passes(base, guess.tests, unknown, x)))
            choices = passing if unknown in ordered else chain(passing, choices)
        for name in choices:
            if name not in taken and not any(base.store.facts(substitute(fact, {unknown: name})) for fact in own):
                names[unknown] = name
                taken.add(name)
                break
        else:
            return None
    return names
