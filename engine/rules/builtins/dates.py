"""Builtins on dates, which are ISO text."""

from functools import lru_cache
from typing import Any

from ....kb.terms import (
    Term,
)
from .arithmetic import BadValue
from .modes import Table, as_integer

TABLE = Table()


@lru_cache(maxsize=1 << 16)
def _date(term: Term) -> Any:
    """A timestamp stands for its day."""
    from datetime import datetime

    try:
        return datetime.fromisoformat(term if type(term) is str else "").date()
    except ValueError:
        raise BadValue(term, "a date written like '2024-03-31'") from None


def _years_between(start: Term, end: Term) -> int:
    """Whole years, as an age is counted."""
    first, last = _date(start), _date(end)
    if last < first:
        return -_years_between(end, start)
    return int(last.year - first.year - ((last.month, last.day) < (first.month, first.day)))


def _days_after(start: Term, days: Term) -> Term:
    day = _date(start)
    try:
        return str(day.fromordinal(day.toordinal() + as_integer(days)))
    except (ValueError, OverflowError):
        raise BadValue(days, "a number of days that stays within the calendar") from None


TABLE.function("days_between", "++-", lambda start, end: (_date(end) - _date(start)).days)
TABLE.function("days_between", "+-+", _days_after)
TABLE.function("days_between", "-++", lambda end, days: _days_after(end, -as_integer(days)))
TABLE.function("years_between", "++-", _years_between)
TABLE.add("date_parts", "+---", lambda day: [tuple(_date(day).timetuple()[:3])])
