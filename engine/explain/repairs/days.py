"""Dates as numbers of days, so that a date in a repair gets its range as a number does."""

from collections.abc import Collection, Sequence
from datetime import date

from ....kb.dates import read_date
from ....kb.terms import Struct, Term, Var, args_of, key_of, variables
from ....kb.unify import Bindings
from .tweaks import Point

DAYS = range(1, date.max.toordinal() + 1)
ORDERS = {"@<": "<", "@>": ">", "@=<": "=<", "@>=": ">=", "==": "=:=", "\\==": "=\\="}  # each with its comparison
DATE_POSITIONS = {  # the builtins that take dates, and in which of their arguments
    **dict.fromkeys([("days_between", 3), ("years_between", 3), ("seconds_between", 3)], (0, 1)),
    ("date_add", 4): (0, 3),
    ("date_parts", 4): (0,),
    ("weekday", 2): (0,),
}


def day_of(term: Term | None) -> int | None:
    """The number of the day of a date or timestamp, or None for any other term."""
    return found.day if term is not None and (found := read_date(term)) else None


def is_day(term: Term) -> bool:
    return type(term) is int and term in DAYS


def date_of(day: float) -> str:
    return str(date.fromordinal(int(day)))


def values_at(point: Point, dates: Collection[Var]) -> Bindings:
    """The values of a point as they stand in facts: a date for each of `dates`, and a number for the others."""
    return {unknown: date_of(value) if unknown in dates else value for unknown, value in point.items()}


def with_dates(where: Sequence[Term], dates: Collection[Var], as_text: bool) -> list[Term] | None:
    """Conditions with dates for the numbers of days. None if one says more than which of two dates comes first.

    With `as_text` the dates are compared by `@<` and its kin, and not by `<`.
    """
    names, tests = {name: order if as_text else name for order, name in ORDERS.items()}, list(where)
    for i, test in enumerate(where):
        if any(unknown in dates for unknown in variables(test)):
            sides = [date_of(side) if type(side) is int and is_day(side) else side for side in args_of(test)]
            if key_of(test)[0] not in names or not all(type(side) is str or side in dates for side in sides):
                return None
            tests[i] = Struct(names[key_of(test)[0]], tuple(sides))
    return tests
