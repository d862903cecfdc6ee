"""Keyed derived relations: where their rules overlap or leave a gap.

`reading` turns the rules into conditions on the inputs about one key, and `witnesses` finds inputs that meet or avoid
them. Both only guess: nothing is reported unless evaluation, with those inputs supposed, confirms it. No fact
sets the value of an aggregate, so a fault that needs one may stay a doubt, which is a warning.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice

from ....kb.change import Change
from ....kb.dates import read_date
from ....kb.declarations import Declaration, declared_keys
from ....kb.errors import KBError
from ....kb.goals import conjoin, negate
from ....kb.names import abridged
from ....kb.syntax.writer import write, write_key
from ....kb.terms import Row, Struct, Term, Var, is_number, key_of, variables
from ....kb.unify import Bindings, canonical, substitute
from ...core.base import Base, Problem
from ...core.snapshot import Snapshot
from ...rules import KeyConflict
from ..goals import most_general
from .reading import Alternative, RuleReader
from .witnesses import WitnessSearch

_MAX_REPORTED = 10  # overlaps, and gaps, of one relation; more are seldom separate mistakes
_MAX_TRIED = 8  # inputs that are tried for one overlap, or for each gap that may be reported


def declaration_problems(base: Base) -> Iterator[Problem]:
    """What the rules of each declared relation do against its types and its key, now or with other inputs."""
    for key in dict.fromkeys(declared_keys(base.store.statements("relation"))):
        if (declaration := base.store.declaration(key)) and base.store.rules(key):
            yield from islice(_present_faults(base, declaration), 1)
            if base.program.definition(key).keyed:
                coverage = _Coverage(base, declaration)
                yield from islice(coverage.overlaps(), _MAX_REPORTED)
                yield from islice(coverage.gaps(), _MAX_REPORTED)
                for doubt in islice(coverage.doubts.values(), _MAX_REPORTED):
                    base.warn(*doubt)
                if not coverage.is_complete:
                    problem = f"the rules for `{write_key(key)}` have too many cases to look for every overlap and gap"
                    base.warn(problem, declaration.key_source)


def _present_faults(base: Base, declaration: Declaration) -> Iterator[Problem]:
    """The answers that a derived relation has now which break its key or do not fit their columns."""
    goal, component = most_general(declaration.predicate), base.program.predicate(declaration.predicate).component
    if (declaration.key is None and not declaration.typed) or not component.range_restricted or component.unbounded:
        return
    source = base.store.rules(declaration.predicate)[0].source
    try:
        rows = base.query(goal).rows()
    except KeyConflict as conflict:
        yield Problem(conflict.message, conflict.source)
    except KBError:
        return  # asking it says what is wrong
    else:
        for row in [row for row in rows if not declaration.fits(row)]:
            position, column = next((i, column) for i, column in declaration.typed if not column.fits(row[i]))
            fault = column.misfit(row[position], declaration.predicate[0])
            yield Problem(f"`{write(Struct(declaration.predicate[0], row))}` follows, but {fault}", source)


class _Coverage:
    """Finds the overlaps and gaps among the rules of one keyed relation."""

    def __init__(self, base: Base, declaration: Declaration) -> None:
        self._base, self._declaration = base, declaration
        self._reader = RuleReader(base, declaration)
        self._alternatives = self._reader.alternatives()
        unguarded = Alternative(unless=tuple(self._reader.guarded()))
        self._forbidden = [unguarded, *self._reader.nevers()]
        self._overlap_search = WitnessSearch(self._reader, self._alternatives)  # each has its own limit on work
        self._gap_search = WitnessSearch(self._reader, self._alternatives)
        self.doubts: dict[object, Problem] = {}  # by the pair of rules, or for a gap by the aggregates' values

    @property
    def is_complete(self) -> bool:
        """Whether the searches so far have looked at every alternative."""
        return not (self._reader.has_too_many or self._overlap_search.gave_up or self._gap_search.gave_up)

    def overlaps(self) -> Iterator[Problem]:
        """A problem for each pair of rules that can give two different answers for one key."""
        search, reported = self._overlap_search, set[object]()
        for first, second in combinations(self._alternatives, 2):
            if first.values == second.values or (pair := (first.source, second.source)) in reported:
                continue
            both = [first, second, Alternative(tests=_differing(first, second))]
            other = "itself" if first.source == second.source else f"the one at {first.source}"
            for values in islice(search.inputs(both, self._forbidden), _MAX_TRIED):
                if conflict := self._conflict(values):
                    reported.add(pair)
                    self.doubts.pop(pair, None)
                    yield Problem(f"this rule overlaps {other}: {conflict}", second.source)
                    break
                if needed := self._aggregates_needed(values, [first, second]):
                    doubt = f"`check` could not tell whether this rule overlaps {other}, as it may if {needed}"
                    self.doubts.setdefault(pair, Problem(doubt, second.source))

    def gaps(self) -> Iterator[Problem]:
        """A problem for each set of inputs to which no rule gives an answer.

        A relation that can give only one answer is meant for some inputs only, so it has no gaps.
        """
        if len({(each.source, canonical(each.values + each.definitions)) for each in self._alternatives}) < 2:
            return
        reported, rules = set(), f"the rules for `{write_key(self._declaration.predicate)}` leave a gap"
        candidates = self._gap_search.gaps(self._forbidden)
        for values in islice(candidates, _MAX_TRIED * _MAX_REPORTED):
            with suppress(KBError):
                goal, facts, state = self._supposed(values)
                given = [value for each, value in values.items() if each not in self._reader.aggregates]
                place = goal, *[value for value in given if is_number(value) or read_date(value)]
                is_gap = conjoin([substitute(self._reader.guard, values), negate(goal)])
                if place not in reported and state and state.holds(is_gap):
                    reported.add(place)
                    problem = f"{rules}: {_given(facts)}nothing gives `{write(goal)}`"
                    yield Problem(f"{problem}; {_gap_remedy(given)}", self._declaration.key_source)
                elif state and not reported and (needed := self._aggregates_needed(values, self._alternatives)):
                    doubt = f"`check` could not tell whether {rules}, as they may if {needed}"
                    self.doubts[needed] = Problem(doubt, self._declaration.key_source)

    def _aggregates_needed(self, values: Bindings, alternatives: list[Alternative]) -> str:
        """In words, the values that some inputs give to the aggregates that these alternatives test, if any."""
        tested = variables(*[term for each in alternatives for term in (*each.definitions, *each.tests)])
        needed = [(goal, values[each]) for each, goal in self._reader.aggregates.items() if each in tested]
        return " and ".join(f"`{write(goal)}` gives {write(value)}" for goal, value in needed if is_number(value))

    def _conflict(self, values: Bindings) -> str | None:
        """What goes wrong with some inputs, or None if they do not in fact give two answers."""
        try:
            goal, facts, state = self._supposed(values)
            if state:
                state.solve(goal)
        except KeyConflict as conflict:
            if key_of(conflict.facts[0]) == self._declaration.predicate:
                return _given(self._reader.facts(values)) + conflict.message
        except KBError:
            pass
        return None

    def _supposed(self, values: Bindings) -> tuple[Term, list[Term], Snapshot | None]:
        """The goal about some inputs, the facts that they stand for, and an overlay that has those facts.

        The overlay is None if the facts break a `never`.
        """
        facts, change = self._reader.facts(values), self._reader.making_room(values)
        change.extend(Change.of(facts))
        state = self._base.overlay(change)
        return substitute(self._reader.goal, values), facts, None if state.violation() else state


def _differing(first: Alternative, second: Alternative) -> Row:
    """The test that two rules give different amounts, if they compute them; otherwise no test.

    Tax brackets, for example, often share an end at which both give the same amount, and that is no overlap.
    """
    computed = variables(*first.definitions, *second.definitions, *first.tests, *second.tests)
    pairs = [pair for pair in zip(first.values, second.values) if pair[0] != pair[1]]
    is_amount = all(is_number(value) or (type(value) is Var and value in computed) for pair in pairs for value in pair)
    return (Struct("=\\=", pairs[0]),) if len(pairs) == 1 and is_amount else ()


def _given(facts: list[Term]) -> str:
    return f"with {' and '.join(f'`{write(abridged(fact))}`' for fact in facts)}, " if facts else ""


def _gap_remedy(values: list[Term]) -> str:
    if any(type(value) is float for value in values):
        return "cover it with a rule, or declare the column an `integer` if it has no fractions"
    return "cover it with a rule, or rule it out with a `never`"
