"""Dates as numbers of days, so that a date in a repair gets its range as a number does."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date, datetime

from ....kb.terms import Struct, Term, Var, args_of, key_of, variables
from ....kb.unify import Bindings
from .tweaks import Point

DAYS = range(1, date.max.toordinal() + 1)
ORDERS = {"@<": "<", "@>": ">", "@=<": "=<", "@>=": ">=", "==": "=:=", "\\==": "=\\="}


def day_of(term: Term | None) -> int | None:
    """None if it is no date or timestamp."""
    with suppress(ValueError):
        return datetime.fromisoformat(term).toordinal() if isinstance(term, str) and term[4:5] == "-" else None
    return None


def is_day(term: Term) -> bool:
    return type(term) is int and term in DAYS


def date_of(day: float) -> str:
    return str(date.fromordinal(int(day)))


def values_at(point: Point, dates: Collection[Var]) -> Bindings:
    return {unknown: date_of(value) if unknown in dates else value for unknown, value in point.items()}


def with_dates(where: Sequence[Term], dates: Collection[Var]) -> list[Term] | None:
    """Comparisons of days as tests of order. None if one says more than which date comes first."""
    names, tests = {comparison: order for order, comparison in ORDERS.items()}, list(where)
    for i, test in enumerate(where):
        if any(unknown in dates for unknown in variables(test)):
            sides = [date_of(side) if type(side) is int and is_day(side) else side for side in args_of(test)]
            if key_of(test)[0] not in names or not all(type(side) is str or side in dates for side in sides):
                return None
            tests[i] = Struct(names[key_of(test)[0]], tuple(sides))
    return tests
