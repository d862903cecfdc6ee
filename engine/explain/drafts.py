"""From a guess to a change that can be tried: which unknowns are numbers, and which facts they replace."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from ...kb.clauses import conjoin
from ...kb.errors import EvaluationError
from ...kb.terms import Row, Struct, Term, Var, args_of, is_ground, is_number, key_of, variables
from ...kb.unify import Bindings, match, substitute, substitute_row
from ..base import Base
from ..constraints import feasible, is_arithmetic
from .abduction import Guess
from .ranges import Point


class Repair(NamedTuple):
    """It works for any values of the variables in `add` that meet `where`."""

    add: Row
    remove: Row
    where: Row = ()


def drafts(base: Base, guess: Guess) -> Iterator[tuple[Repair, Point]]:
    """The change, and the numbers to start from. A new number replaces the old, unless only both together will do."""
    if any(_passes(base, guess.tests, *args_of(before)) for before in guess.before):
        return
    if not feasible(filter(is_arithmetic, guess.tests)):
        return
    numeric = _numeric(base, guess)
    add = substitute_row(guess.add, _new_objects(base, [v for v in variables(*guess.add) if v not in numeric], guess))
    start: Point = dict.fromkeys(numeric, 1)
    remove = list(guess.remove)
    for fact, guessed in zip(add, guess.add):
        if is_ground(fact):
            continue
        old = next((each for each in remove if match(fact, each) is not None), None)
        old = old or (_superseded(base, fact) if fact == guessed else None)
        values = {v: n for v, n in (match(fact, old or "") or {}).items() if isinstance(n, int | float)}
        if old is not None and old not in remove:
            if values and all(_passes(base, guess.tests, v, n) for v, n in values.items()):
                return
            remove.append(old)
        start |= values
    if len(set(add)) == len(add):
        yield Repair(add, tuple(remove)), start
        if len(remove) > len(guess.remove):
            yield Repair(add, guess.remove), start


def _passes(base: Base, tests: Row, unknown: Term, value: Term) -> bool:
    """Whether the value that it has now meets all the tests on an unknown, so that there is no point in changing it."""
    if type(unknown) is not Var:
        return unknown == value
    reached = {unknown}
    for _ in tests:
        reached.update(variables(*(test for test in tests if not reached.isdisjoint(variables(test)))))
    own = [test for test in tests if not reached.isdisjoint(variables(test)) and key_of(test) != ("number", 1)]
    try:
        return bool(own) and base.holds(substitute(conjoin(own), {unknown: value}))
    except EvaluationError:  # they wait for another unknown too
        return False


def _numeric(base: Base, guess: Guess) -> list[Var]:
    """The variables that are computed with, or stand where other facts have numbers."""
    tests = [test for test in guess.tests if is_arithmetic(test) or key_of(test)[0] in ("number", "integer", "between")]
    numeric = set(variables(*tests))
    for fact in guess.add:
        if (relation := base.store.relations.get(key_of(fact))) and not is_ground(fact):
            sample = next(iter(relation.rows or next(iter(relation.blocks)).rows_at([0])))
            numeric.update(arg for arg, value in zip(args_of(fact), sample) if type(arg) is Var and is_number(value))
    for fact in guess.add:
        for old in guess.remove:
            numeric.update(v for v, value in (match(fact, old) or {}).items() if is_number(value))
    return [variable for variable in variables(*guess.add) if variable in numeric]


def _new_objects(base: Base, unknowns: Sequence[Var], guess: Guess) -> Bindings:
    """A name for each that the facts to be added do not have yet."""
    taken = {arg for fact in guess.add for arg in args_of(fact)}
    names: Bindings = {}
    for unknown in unknowns:
        stem = f"new_{unknown.name.strip('_').lower()}" if len(unknown.name.strip("_")) > 2 else "new"
        for name in (f"{stem}{number}" for number in count(1)):
            used = any(
                base.store.facts(substitute(fact, {unknown: name})) for fact in guess.add if unknown in variables(fact)
            )
            if name not in taken and not used:
                names[unknown] = name
                taken.add(name)
                break
    return names


def _superseded(base: Base, fact: Term) -> Term | None:
    """The one fact that differs only in the unknown numbers; or the one about its subject, if each has just one."""
    key, args = key_of(fact), args_of(fact)
    rivals = base.store.facts(fact)
    if (
        not rivals
        and is_ground(args[0])
        and key in base.store.relations
        and base.store.relations[key].fanout((0,)) == 1
    ):
        rivals = base.store.facts(Struct(key[0], (args[0], *(Var() for _ in args[1:]))))
    return rivals[0] if len(rivals) == 1 else None
