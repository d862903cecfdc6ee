"""From a guess to a change that can be tried: which unknowns are numbers, and which facts they replace."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from ...kb.clauses import atoms_in, conjoin
from ...kb.errors import EvaluationError
from ...kb.terms import Row, Struct, Term, Var, args_of, is_ground, is_number, key_of, variables
from ...kb.unify import Bindings, match, substitute, substitute_row
from ..base import Base
from ..constraints import feasible, is_arithmetic
from .abduction import Guess, some_rows
from .ranges import Point


class Repair(NamedTuple):
    """It works for any values of the variables in `add` that meet `where`."""

    add: Row
    remove: Row
    where: Row = ()


class Draft(NamedTuple):
    change: Repair
    start: Point  # a value for each of its unknowns, to search from
    tests: Row  # that those are expected to pass
    invents: bool  # whether it names a new object, other than as another row for an aggregate


def drafts(base: Base, guess: Guess, computes: bool) -> Iterator[Draft]:
    """What to try. A new number replaces the old, unless only both together will do.

    `computes` says whether the rules do any arithmetic. If not, their numbers are only names.
    """
    if any(_passes(base, guess.tests, *args_of(before)) for before in guess.before):
        return
    if not feasible(filter(is_arithmetic, guess.tests)):
        return
    if any(is_ground(fact) and base.store.has_fact(fact) for fact in guess.add):
        return
    whole = guess if guess.before else _with_other_columns(base, guess)
    numeric = _numeric(base, whole, computes)
    objects = _new_objects(base, [v for v in variables(*whole.add) if v not in numeric], whole.add)
    numbered = [fact for fact in whole.add if not is_ground(fact) and objects.keys().isdisjoint(variables(fact))]
    start: Point = dict.fromkeys(numeric, 1)
    remove, fixed = dict.fromkeys(whole.remove), dict(objects)
    for fact in numbered:
        if (old := _replaced(base, fact, whole.remove)) is not None:
            values = {v: n for v, n in (match(fact, old) or {}).items() if isinstance(n, int | float)}
            passing = {v: n for v, n in values.items() if _passes(base, whole.tests, v, n)}
            if len(passing) == len(variables(fact)):
                return
            remove[old] = None
            start |= values
            fixed |= passing
    add, tests = substitute_row(whole.add, fixed), substitute_row(whole.tests, fixed)
    start = {unknown: value for unknown, value in start.items() if unknown not in fixed}
    for removed in dict.fromkeys([tuple(remove), guess.remove]) if len(set(add)) == len(add) else ():
        yield Draft(Repair(add, removed), start, tests, bool(objects) and not guess.before)


def named(repair: Repair, bodies: Sequence[Term]) -> Repair:
    """Give each anonymous unknown the name that the rules have for its column."""
    names: Bindings = {}
    for fact in repair.add:
        for i in [i for i, arg in enumerate(args_of(fact)) if type(arg) is Var and arg.name.startswith("_")]:
            column = (args_of(atom)[i] for body in bodies for atom, _ in atoms_in(body) if key_of(atom) == key_of(fact))
            name = next((arg.name for arg in column if type(arg) is Var and not arg.name.startswith("_")), "N")
            names[variables(args_of(fact)[i])[0]] = Var(name)
    return Repair(substitute_row(repair.add, names), repair.remove, substitute_row(repair.where, names))


def _with_other_columns(base: Base, guess: Guess) -> Guess:
    """Where a new fact supersedes the row about its subject, what the goal leaves open stays as it is in that row."""
    for fact in guess.add:
        is_row = key_of(fact)[1] > 2 and not is_ground(fact)
        if is_row and not base.store.facts(fact) and (old := _row_about(base, fact)) is not None:
            needed = variables(*guess.tests, *(other for other in guess.add if other is not fact))
            columns = zip(args_of(fact), args_of(old))
            kept = {arg: value for arg, value in columns if type(arg) is Var and arg not in needed}
            guess = guess.under(kept)._replace(remove=tuple(dict.fromkeys((*guess.remove, old))))
    return guess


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


def _numeric(base: Base, guess: Guess, computes: bool) -> list[Var]:
    """The variables that are computed with, or that could be, as they stand where other facts have numbers."""
    tests = [test for test in guess.tests if is_arithmetic(test) or key_of(test)[0] in ("number", "integer", "between")]
    numeric = {*variables(*tests), *(_in_number_columns(base, guess.add) if computes else ())}
    for fact in guess.add:
        for old in guess.remove:
            numeric.update(v for v, value in (match(fact, old) or {}).items() if is_number(value))
    return [variable for variable in variables(*guess.add) if variable in numeric]


def _in_number_columns(base: Base, facts: Row) -> set[Var]:
    relations = [(fact, base.store.relations.get(key_of(fact))) for fact in facts if not is_ground(fact)]
    pairs = [zip(args_of(fact), row) for fact, relation in relations if relation for row in some_rows(relation, 1)]
    return {arg for columns in pairs for arg, value in columns if type(arg) is Var and is_number(value)}


def _new_objects(base: Base, unknowns: Sequence[Var], facts: Row) -> Bindings:
    """A name for each, or a number in a column of numbers, that makes these facts new."""
    taken, numbers = {arg for fact in facts for arg in args_of(fact)}, _in_number_columns(base, facts)
    names: Bindings = {}
    for unknown in unknowns:
        stem = f"new_{unknown.name.strip('_').lower()}" if len(unknown.name.strip("_")) > 2 else "new"
        own = [fact for fact in facts if unknown in variables(fact)]
        for name in (number if unknown in numbers else f"{stem}{number}" for number in count(1)):
            if name not in taken and not any(base.store.facts(substitute(fact, {unknown: name})) for fact in own):
                names[unknown] = name
                taken.add(name)
                break
    return names


def _replaced(base: Base, fact: Term, removed: Row) -> Term | None:
    """The fact that differs from it only in the unknown numbers, if that is removed already or the only one."""
    rivals = [old for old in removed if match(fact, old) is not None][:1] or base.store.facts(fact)
    return rivals[0] if len(rivals) == 1 else None


def _row_about(base: Base, fact: Term) -> Term | None:
    """The stored fact with the same first argument, in a relation that has one for each."""
    key, (subject, *others) = key_of(fact), args_of(fact)
    relation = base.store.relations.get(key)
    if not relation or not is_ground(subject) or relation.fanout((0,)) != 1:
        return None
    rows = base.store.facts(Struct(key[0], (subject, *(Var() for _ in others))))
    return rows[0] if len(rows) == 1 else None
