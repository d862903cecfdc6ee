"""Finding inputs for which some alternatives hold and others do not, by backtracking with the algebra to prune."""

import math
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from itertools import chain, count
from typing import NamedTuple

from ....kb.dates import read_date
from ....kb.declarations import EXAMPLES, Field
from ....kb.terms import Row, Struct, Term, Var, args_of, key_of, subterms, variables
from ....kb.unify import Bindings, substitute_row
from ...constraints import Range, bounds, feasible, nearest_number
from ...rules import COMPARISONS
from ..repairs.days import date_of, is_day
from .boxes import Box
from .reading import ABSENT, PRESENT, Alternative, RuleReader

_MAX_STEPS = 500_000  # of one search, each about one bound: some ten seconds, and enough for 300 alternatives
_STEPS_PER_GOAL = 10  # the algebra takes about as long over one goal as this many steps
_MAX_PLACES = 6  # decimal places of a value that is chosen for being short


class _Demand(NamedTuple):
    """A test or an alternative, which must hold or must fail."""

    subject: Term | Alternative
    holds: bool


class _Choices(NamedTuple):
    names: Bindings  # the values of the inputs that are no numbers
    box: Box  # the bounds of the others, with dates as numbers of days
    tests: Row = ()  # the comparisons of numbers that are more than a bound on one input
    definitions: Row = ()
    misses_by_value: bool = False  # whether something fails by more than a row's being there or not

    @property
    def goals(self) -> Row:
        return substitute_row((*self.definitions, *self.box.comparisons(), *self.tests), self.names)


class WitnessSearch:
    def __init__(self, reader: RuleReader, alternatives: Sequence[Alternative]) -> None:
        self._reader, self._alternatives, self._steps = reader, alternatives, 0
        self._flags = {row.presence for row in reader.rows.values()}
        self._domains: dict[Var, list[Term]] = {}  # of the inputs that are compared with names, or have a list as type
        self._dates: set[Var] = set()
        for test in reader.tests:
            self._note(test)
        for variable, names in self._domains.items():
            if any(all(Struct("=", (variable, name)) not in each.tests for name in names) for each in alternatives):
                names.append(_new_name(reader.columns.get(variable, Field("")).name, names))  # a rule is for others too
        for variable, column in reader.columns.items():
            if isinstance(column.type, tuple):
                self._domains[variable] = list(column.type)
            elif column.type in ("date", "timestamp"):
                self._dates.add(variable)
        self._whole = self._dates | reader.whole

    @property
    def gave_up(self) -> bool:
        return self._steps >= _MAX_STEPS

    def _note(self, test: Term) -> None:
        """Learn from a test which inputs are dates, and which names an input is compared with."""
        if any(map(read_date, args_of(test))):
            self._dates.update(variables(test))
        elif key_of(test) == ("=", 2) and type(variable := args_of(test)[0]) is Var and type(args_of(test)[1]) is str:
            self._domains[variable] = list(dict.fromkeys([*self._domains.get(variable, ()), args_of(test)[1]]))

    def inputs(self, holding: Sequence[Alternative], failing: Sequence[Alternative]) -> Iterator[Bindings]:
        """Values for all the inputs, with which it seems that some alternatives hold and others fail."""
        demands = [*(_Demand(each, True) for each in holding), *(_Demand(each, False) for each in failing)]
        for choices in self._meeting(demands, _Choices({}, Box())):
            yield from self._point(choices)

    def gaps(self, forbidden: Sequence[Alternative]) -> Iterator[Bindings]:
        """Values with which it seems that no alternative holds, one set for each region.

        A missing row is no gap, nor what every alternative rules out, nor a negative number unless the rules have one.
        """
        alternatives = self._alternatives
        common = [test for test in alternatives[0].tests if all(test in each.tests for each in alternatives)]
        denied = [other for other in alternatives[0].unless if all(other in each.unless for each in alternatives)]
        needed = [row for row in self._reader.rows.values() if len(row.chosen_by) < len(row.args)]
        is_signed = any(isinstance(part, int | float) and part < 0 for part in subterms(*self._reader.tests))
        amounts = [each for each in variables(*self._reader.tests) if each in self._reader.columns]
        signs: list[Term] = [Struct(">=", (each, 0)) for each in amounts if each not in self._domains and not is_signed]
        start = _Choices({row.presence: PRESENT for row in needed}, Box())
        shared = [*(_Demand(test, True) for test in signs + common), *(_Demand(each, False) for each in denied)]
        failing = [_Demand(each, False) for each in alternatives]
        starts = (each._replace(misses_by_value=False) for each in self._meeting(shared, start))
        for choices in (found for each in starts for found in self._meeting(failing, each)):
            if choices.misses_by_value:
                allowed = self._meeting([_Demand(each, False) for each in forbidden], choices)
                points = (point for each in allowed for point in self._point(each))
                if point := next(points, None):
                    yield point

    def _meeting(self, demands: list[_Demand], start: _Choices) -> Iterator[_Choices]:
        """The ways to meet some demands. They are disjoint, so that no region is found twice."""
        stack = [(demands, start)]
        while stack and not self.gave_up:
            demands, choices = stack.pop()
            if not demands:
                yield choices
                continue
            (subject, holds), rest = demands[0], demands[1:]
            if isinstance(subject, Alternative) and self._is_refuted(subject, choices):
                if not holds:
                    stack.append((rest, choices._replace(misses_by_value=True)))
            elif isinstance(subject, Alternative):
                choices = choices._replace(definitions=(*choices.definitions, *subject.definitions))
                if holds and any(self._flags.isdisjoint(variables(test)) for test in subject.tests):
                    choices = choices._replace(misses_by_value=True)  # the rule that denies it fails by that value
                stack += [(first + rest, choices) for first in reversed(_ways_to(subject, holds))]
            else:
                stack += [(rest, each) for each in reversed(self._with_test(subject, holds, choices))]

    def _with_test(self, test: Term, holds: bool, choices: _Choices) -> list[_Choices]:
        """The choices, narrowed in each way in which a test has this outcome."""
        self._steps += 1
        unknowns = variables(test)
        if not holds and self._flags.isdisjoint(unknowns):
            choices = choices._replace(misses_by_value=True)
        if unnamed := [each for each in unknowns if each in self._domains and each not in choices.names]:
            named = [choices._replace(names=choices.names | {unnamed[0]: each}) for each in self._domains[unnamed[0]]]
            return [found for each in named for found in self._with_test(test, holds, each)]
        name, sides = key_of(test)[0], substitute_row(args_of(test), choices.names)
        if name == "=" and not variables(*sides):
            return [choices] if (sides[0] == sides[1]) == holds else []
        name = "=:=" if name == "=" else name
        comparison = _in_days(Struct(name if holds else COMPARISONS[name].opposite, sides))
        if (boxes := choices.box.within(comparison, self._whole)) is None:
            narrowed = [choices._replace(tests=(*choices.tests, comparison))]
        else:
            narrowed = [choices._replace(box=box) for box in boxes]
        return [each for each in narrowed if not each.tests or self._is_feasible(each.goals)]

    def _is_feasible(self, goals: Row) -> bool:
        self._steps += _STEPS_PER_GOAL * len(goals)
        return feasible(goals, numbers=self._dates)

    def _is_refuted(self, alternative: Alternative, choices: _Choices) -> bool:
        """Whether some bound of an alternative lies outside the choices, which then need not be split to avoid it."""
        self._steps += 1
        return any(choices.box.within(_in_days(test), self._whole) == [] for test in alternative.tests)

    def _point(self, choices: _Choices) -> Iterator[Bindings]:
        """A value for every input within some choices, if one is found. Rows that nothing asked for are left out."""
        tests = choices.goals
        amounts = [each for each in variables(*tests) if each in self._reader.columns]
        if (numbers := self._numbers(amounts, tests)) is None:
            return
        values = Bindings.fromkeys(self._flags, ABSENT) | choices.names | numbers
        if all(is_day(values[each]) for each in self._dates.intersection(numbers)):
            values |= {each: date_of(int(str(values[each]))) for each in self._dates.intersection(numbers)}
            for variable in [each for each in self._reader.columns if each not in values]:
                values[variable] = self._example(variable, values)
            yield values

    def _numbers(self, unknowns: list[Var], tests: Row) -> Bindings | None:
        """Short values for the unknowns, chosen in turn, that pass the tests."""
        self._steps += _STEPS_PER_GOAL * len(tests)
        if not unknowns:
            return {} if feasible(tests) else None
        unknown = unknowns[0]
        span = bounds([*tests, Struct("=:=", (Struct("+", (unknown,)), unknown))], unknown)
        if not span or self.gave_up:
            return None
        for value in _short_values(span, unknown in self._whole):
            if (rest := self._numbers(unknowns[1:], substitute_row(tests, {unknown: value}))) is not None:
                return {unknown: value} | rest
        return None

    def _example(self, variable: Var, taken: Bindings) -> Term:
        """A value for an input that no test is about."""
        name, kind = self._reader.columns[variable]
        if variable in self._domains or kind in EXAMPLES:
            return self._domains[variable][0] if variable in self._domains else EXAMPLES[kind]
        return _new_name(name, taken.values())


def _new_name(column: str, taken: Collection[Term]) -> str:
    """A made-up value for a column, such as `some_person`, that is none of those `taken`."""
    stem = f"some_{column.lower()}" if column.isidentifier() else "some"
    names = chain([stem], (f"{stem}{n}" for n in count(2)))
    return next(name for name in names if name not in taken)


def _ways_to(alternative: Alternative, holds: bool) -> list[list[_Demand]]:
    """The demands that make an alternative hold; or, for each of its parts, those that make it the first to fail."""
    parts = [
        *(_Demand(test, True) for test in alternative.tests),
        *(_Demand(each, False) for each in alternative.unless),
    ]
    parts.sort(key=lambda part: isinstance(part.subject, Alternative) or key_of(part.subject) != ("=", 2))
    return [parts] if holds else [[*parts[:i], _Demand(part.subject, not part.holds)] for i, part in enumerate(parts)]


def _in_days(test: Term) -> Term:
    """A comparison with each date in it replaced by the number of its day."""
    return Struct(key_of(test)[0], tuple([date.day if (date := read_date(side)) else side for side in args_of(test)]))


def _short_values(span: Range, is_whole: bool) -> list[Term]:
    """A few values in a range, with as few decimal places as will do, starting from its ends."""
    low, high, excluded = span
    ends = [each.value for each in (low, high) if each] or [Fraction(0)]
    found: list[Fraction] = []
    for places in range(1 if is_whole else _MAX_PLACES):
        unit = Fraction(1, 10**places)
        middle = [sum(ends) / len(ends)] if places else []
        near = [(math.floor(end / unit) + step) * unit for end in (*middle, *ends) for step in (0, 1, -1, 2)]
        found = [
            value
            for value in dict.fromkeys(near)
            if value not in excluded
            and (low is None or value > low.value or (value == low.value and not low.strict))
            and (high is None or value < high.value or (value == high.value and not high.strict))
        ]
        if found:
            break
    return [nearest_number(value) for value in found or ([] if is_whole else ends)]
