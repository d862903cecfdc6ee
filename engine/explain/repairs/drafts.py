"""From a guess to a change that can be tried: which unknowns are numbers, and which facts they replace."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from ....kb.clauses import conjoin
from ....kb.errors import EvaluationError
from ....kb.terms import Row, Struct, Term, Var, args_of, is_ground, is_number, key_of, standard_order, variables
from ....kb.unify import Bindings, canonical, match, substitute, substitute_row
from ...base import Base
from ...constraints import feasible, is_arithmetic
from .abduction import Guess, some_rows
from .tweaks import Point, Tweak, Tweaks, added, filled, removed


class Draft(NamedTuple):
    tweaks: Tweaks
    start: Point  # a value for each of its unknowns, to search from
    tests: Row  # that those are expected to pass
    invents: bool  # whether it names a new object
    recounts: bool  # whether it changes an aggregate

    @property
    def identity(self) -> Row:
        add = sorted(added(self.tweaks), key=lambda fact: standard_order(canonical((fact,))[0]))
        return canonical((len(add), *add, *sorted(removed(self.tweaks), key=standard_order)))


def drafts(base: Base, guess: Guess, computes: bool) -> Iterator[Draft]:
    """What to try. A new number replaces the old, unless only both together will do.

    `computes` says whether the rules do any arithmetic. If not, their numbers are only names.
    """
    if any(_passes(base, guess.tests, *args_of(total)) for total in guess.totals):
        return
    if not feasible(filter(is_arithmetic, guess.tests)):
        return
    if any(is_ground(fact) and base.store.has_fact(fact) for fact in added(guess.tweaks)):
        return
    whole = guess if guess.totals else _with_other_columns(base, guess)
    numeric = _numeric(base, whole, computes)
    objects = _new_objects(base, [v for v in variables(*added(whole.tweaks)) if v not in numeric], added(whole.tweaks))
    start: Point = dict.fromkeys(numeric, 1)
    fixed, replacing = dict(objects), []
    for old, new in whole.tweaks:
        if new is not None and not is_ground(new) and objects.keys().isdisjoint(variables(new)):
            old = _only_match(base, new) if old is None else old
            now = {v: n for v, n in _values(new, old).items() if isinstance(n, int | float)}
            passing = {v: n for v, n in now.items() if not guess.totals and _passes(base, whole.tests, v, n)}
            if len(passing) == len(variables(new)):
                return
            start |= now
            fixed |= passing
        replacing.append(Tweak(old, new))
    beside = [Tweak(own.old, tweak.new) for own, tweak in zip(guess.tweaks, replacing)]
    start = {unknown: value for unknown, value in start.items() if unknown not in fixed}
    for tweaks in dict.fromkeys([filled(tuple(replacing), fixed), filled(tuple(beside), fixed)]):
        if len(set(added(tweaks))) == len(added(tweaks)):
            yield Draft(tweaks, start, substitute_row(whole.tests, fixed), bool(objects), bool(guess.totals))


def _with_other_columns(base: Base, guess: Guess) -> Guess:
    """Where a new fact supersedes the row about its subject, what the goal leaves open stays as it is in that row."""
    for i in range(len(guess.tweaks)):
        (old, new), before, after = guess.tweaks[i], guess.tweaks[:i], guess.tweaks[i + 1 :]
        if old is not None or new is None or key_of(new)[1] < 3 or is_ground(new):
            continue
        if (old := _row_about(base, new)) is not None and match(new, old) is None:
            needed = variables(*guess.tests, *added(before + after))
            columns = zip(args_of(new), args_of(old))
            kept = {arg: value for arg, value in columns if type(arg) is Var and arg not in needed}
            guess = guess._replace(tweaks=(*before, Tweak(old, new), *after)).under(kept)
    return guess


def _row_about(base: Base, fact: Term) -> Term | None:
    """The stored fact with the same first argument, in a relation that has one for each."""
    key, (subject, *others) = key_of(fact), args_of(fact)
    relation = base.store.relations.get(key)
    if not relation or not is_ground(subject) or relation.fanout((0,)) != 1:
        return None
    return _only_match(base, Struct(key[0], (subject, *(Var() for _ in others))))


def _only_match(base: Base, pattern: Term) -> Term | None:
    facts = base.store.facts(pattern)
    return facts[0] if len(facts) == 1 else None


def _values(new: Term | None, old: Term | None) -> Bindings:
    """Those that the unknowns of a new fact have in the old one, if the two differ in nothing else."""
    return {} if new is None or old is None else match(new, old) or {}


def _passes(base: Base, tests: Row, unknown: Term, value: Term) -> bool:
    """Whether the value that it has now meets all the tests on an unknown, so that there is no point in changing it."""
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


def _numeric(base: Base, guess: Guess, computes: bool) -> list[Var]:
    """The unknowns that are computed with, or that could be, as they stand where other facts have numbers."""
    tests = [test for test in guess.tests if is_arithmetic(test) or key_of(test)[0] in ("number", "integer", "between")]
    numeric = {*variables(*tests), *(_in_number_columns(base, added(guess.tweaks)) if computes else ())}
    numeric.update(v for old, new in guess.tweaks for v, value in _values(new, old).items() if is_number(value))
    return [unknown for unknown in variables(*added(guess.tweaks)) if unknown in numeric]


def _in_number_columns(base: Base, facts: Row) -> set[Var]:
    relations = [(fact, base.store.relations.get(key_of(fact))) for fact in facts if not is_ground(fact)]
    pairs = [zip(args_of(fact), row) for fact, relation in relations if relation for row in some_rows(relation, 1)]
    return {arg for columns in pairs for arg, value in columns if type(arg) is Var and is_number(value)}


def _new_objects(base: Base, unknowns: Sequence[Var], facts: Row) -> Bindings:
    """A name for each, or a number in a column of numbers, that makes these facts new."""
    taken = {arg for fact in facts for arg in args_of(fact)}
    names: Bindings = {}
    for unknown in unknowns:
        noun = unknown.name.strip("_").lower()
        stem, is_numbered = f"new_{noun}" if len(noun) > 2 else "new", unknown in _in_number_columns(base, facts)
        own = [fact for fact in facts if unknown in variables(fact)]
        for name in (number if is_numbered else f"{stem}{number}" for number in count(1)):
            if name not in taken and not any(base.store.facts(substitute(fact, {unknown: name})) for fact in own):
                names[unknown] = name
                taken.add(name)
                break
    return names
