"""The smallest changes to the facts that make a goal true. Each has been tried, and breaks no `never`."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from ...kb.change import Change
from ...kb.clauses import conjoin, negate
from ...kb.errors import EvaluationError, KBError
from ...kb.terms import Key, Row, Struct, Term, Var, args_of, is_ground, is_number, key_of, standard_order, variables
from ...kb.unify import Bindings, canonical, match, substitute, substitute_row
from ..base import Base
from ..constraints import feasible, is_arithmetic
from .abduction import Abducer, Guess
from .agenda import Agenda
from .ranges import Cell, Point, find_numbers
from .tracing import Tracer, Untraceable

MAX_SIZE = 3
MAX_REPAIRS = 5
_MAX_ALIKE = 2  # repairs that change the same predicates

# What the search may spend on each size: much until it has found a repair, and then little on further ones.
_STEPS, _FURTHER_STEPS = 4_000, 150
_TRIALS, _FURTHER_TRIALS = 300, 25
_LARGE = 20_000  # derived facts


class Repair(NamedTuple):
    """It works for any values of the variables in `add` that meet `where`."""

    add: Row
    remove: Row
    where: Row = ()


class Repairs(NamedTuple):
    found: list[Repair]
    exhaustive: bool  # False if the search stopped at its limits


def find_repairs(base: Base, goal: Term, changing: Collection[Key] | None, causes: Sequence[Term]) -> Repairs:
    """`causes` are false goals far down a recursion, where the search would not get by itself."""
    if changing is None:
        changing = [key for key in base.dependencies(conjoin([goal, *_nevers(base)])) if _is_stored(base, key)]
    search = _Search(base, goal, set(changing), causes)
    for size in range(1, MAX_SIZE + 1):
        search.look(size)
    return Repairs(search.found, search.exhaustive)


def _is_stored(base: Base, key: Key) -> bool:
    given = key in base.store.relations or not base.store.rules(key)
    return given and base.kind_of(key) in ("user", "undefined") and not key[0].startswith("$")


def _nevers(base: Base) -> list[Term]:
    return [statement.subject or "true" for statement in base.store.statements("never")]


class _Search:
    def __init__(self, base: Base, goal: Term, changeable: set[Key], causes: Sequence[Term]) -> None:
        self._base, self._goal, self._changeable, self._causes = base, goal, changeable, causes
        self._agenda = Agenda(base)
        self._abducer = Abducer(base, self._agenda, changeable)
        self._scratch = _scratch(base, goal)
        self._scratch_agenda = Agenda(self._scratch)
        self._seen: set[Row] = set()
        self._short: list[tuple[Repair, int]] = []  # what was tried and was not enough, and its size
        self._trials = 0
        self.found: list[Repair] = []
        self.exhaustive = True

    def look(self, size: int) -> None:
        """Add the repairs of one size."""
        start, self._trials = len(self.found), 0
        for guess in self._guesses(size) if start < MAX_REPAIRS else ():
            for draft, point in _drafts(self._base, guess):
                if self._is_new(draft) and (repair := self._tried(draft, point, guess.tests, size)):
                    self.found.append(repair)
                    break
            if len(self.found) >= MAX_REPAIRS or self._is_spent():
                self.exhaustive = False
                break
        self.found[start:] = sorted(self.found[start:], key=_extent)
        self.exhaustive &= self._abducer.exhausted

    def _is_spent(self) -> bool:
        return self._trials >= (_FURTHER_TRIALS if self.found else _TRIALS)

    def _guesses(self, size: int) -> Iterator[Guess]:
        steps = _FURTHER_STEPS if self.found else _STEPS
        for cause in self._causes:
            yield from self._abducer.guesses(cause, size, _FURTHER_STEPS)
        yield from self._abducer.guesses(self._goal, size, steps)
        for tried, used in [each for each in self._short if each[1] < size]:
            if self._is_spent():
                self.exhaustive = False
                return
            for more in self._further(tried, size - used, steps // 8):
                if {*more.add, *more.remove}.isdisjoint(tried.add + tried.remove):
                    yield more._replace(add=tried.add + more.add, remove=tried.remove + more.remove)

    def _further(self, tried: Repair, size: int, steps: int) -> list[Guess]:
        """What else it would take, given a change that fell short or broke a `never`."""
        scratch = self._scratch
        self._trials += 1
        with suppress(EvaluationError), scratch.supposing(Change.of(tried.add, tried.remove)):
            abducer = Abducer(scratch, self._scratch_agenda, self._changeable)
            violation = scratch.violation()
            goal = conjoin([self._goal, *([negate(violation[0])] if violation else [])])
            guesses = list(abducer.guesses(goal, size, steps))
            self.exhaustive &= abducer.exhausted
            return guesses
        return []

    def _is_new(self, draft: Repair) -> bool:
        """Not tried before, not a known repair with more to it, and not yet another of one kind."""
        if sum(_kind(repair) == _kind(draft) for repair in self.found) >= _MAX_ALIKE:
            self.exhaustive = False
            return False
        add = sorted(draft.add, key=lambda fact: standard_order(canonical((fact,))[0]))
        identity = canonical((*add, "without", *sorted(draft.remove, key=standard_order)))
        if identity in self._seen:
            return False
        self._seen.add(identity)
        return not any(_includes(draft, repair) for repair in self.found)

    def _tried(self, draft: Repair, start: Point, tests: Row, size: int) -> Repair | None:
        if not start:
            if self._trial(draft, {}).works:
                return draft
            self._short.append((draft, size))
            return None
        if (numbers := find_numbers(start, tests, lambda point: self._trial(draft, point))) is None:
            return None
        point, where = numbers
        if where is None or (len(where) == len(point) and all(map(_is_value, where))):
            return Repair(substitute_row(draft.add, point), draft.remove)
        free = [Struct("number", (unknown,)) for unknown in point if unknown not in variables(*where)]
        return Repair(draft.add, draft.remove, (*where, *free))

    def _trial(self, draft: Repair, point: Point) -> Cell:
        scratch, add = self._scratch, substitute_row(draft.add, point)
        self._trials += 1
        tracer, works = Tracer(scratch, self._scratch_agenda, draft.add, point), False
        try:
            with scratch.supposing(Change.of(add, draft.remove)):
                works = scratch.holds(self._goal) and scratch.violation() is None
                if point:
                    tracer.trace(self._goal)
                    for never in _nevers(scratch):
                        tracer.trace_never(never)
        except (KBError, Untraceable):  # an error, such as a division by zero, is no repair
            return Cell(point, works, list(tracer.conditions), whole=False)
        return Cell(point, works, list(tracer.conditions))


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
    added = all(any(match(fact, other) is not None for other in larger.add) for fact in smaller.add)
    return added and (bool(smaller.where) or set(smaller.remove) <= set(larger.remove))


def _is_value(condition: Term) -> bool:
    return key_of(condition) == ("=:=", 2) and type(args_of(condition)[0]) is Var and is_number(args_of(condition)[1])


# From a guess to something to try


def _drafts(base: Base, guess: Guess) -> Iterator[tuple[Repair, Point]]:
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


# Where trials are made


class _Copy:
    def __init__(self, _: Base) -> None:
        self.version = -1
        self.base: Base | None = None


def _scratch(base: Base, goal: Term) -> Base:
    """A trial would have to bring all that is derived up to date, twice; if that is much, a bare copy is quicker."""
    if any(base.kind_of(key) in ("computed", "python") for key in base.dependencies(conjoin([goal, *_nevers(base)]))):
        return base
    predicates = [
        each for definition in base.solver.program.definitions.values() for each in definition.predicates.values()
    ]
    if sum(len(each.relation) for each in predicates if each.rules and each.relation is not None) < _LARGE:
        return base
    copy = base.state(_Copy)
    if copy.base is None or copy.version != base.version:
        copy.base, copy.version = base.fork(), base.version
    return copy.base
