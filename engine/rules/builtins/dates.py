"""Builtins on dates and timestamps, which are ISO text."""

from datetime import date, timedelta
from decimal import Decimal

from ....kb.dates import unknown_zone
from ....kb.numbers import UNROUNDED
from ....kb.terms import Term
from .arithmetic import BadValue, as_date, rounded
from .modes import BuiltinTable, Solutions, as_integer

TABLE = BuiltinTable()

_MONTHS_IN = {"months": 1, "years": 12}
_SHORTEST_MONTH, _LONGEST_MONTH = 28, 31


def _day(term: Term) -> date:
    """The day of a date or a timestamp."""
    return date.fromordinal(as_date(term).day)


def _from_parts(year: Term, month: Term, day: Term) -> date | None:
    """None if the calendar has no such day."""
    try:
        return date(as_integer(year), as_integer(month), as_integer(day))
    except (ValueError, OverflowError):
        return None


def _shifted(start: date, count: int, unit: Term) -> date | None:
    """The day so many units later, or None if that is outside the calendar. A month too short gives its last day."""
    if unit == "days":
        return start + timedelta(count) if 0 < start.toordinal() + count <= date.max.toordinal() else None
    if unit not in _MONTHS_IN:
        raise BadValue(unit, "one of `days`, `months` and `years`")
    year, month = divmod(start.year * 12 + start.month - 1 + count * _MONTHS_IN[str(unit)], 12)
    days = range(start.day, min(start.day, _SHORTEST_MONTH) - 1, -1)
    return next(filter(None, (_from_parts(year, month + 1, day) for day in days)), None)


def _later_day(start: Term, count: Term, unit: Term = "days") -> str:
    later = _shifted(_day(start), as_integer(count), unit)
    if later is None:
        raise BadValue(count, f"a number of {unit} that stays within the calendar")
    return str(later)


def _date_add(start: Term, count: Term, unit: Term) -> str:
    """A timestamp keeps its time of day and its offset, as they are written."""
    return _later_day(start, count, unit) + str(start)[10:]


def _starts(count: Term, unit: Term, later: Term) -> Solutions:
    """Every date that `date_add` takes to `later`. Up to four lead to the last day of a month."""
    first = _shifted(_day(later), -as_integer(count), unit)
    days = range(first.day, _LONGEST_MONTH + 1)[:4] if first else ()
    starts = filter(None, (_from_parts(first.year, first.month, day) for day in days if first))
    return [(f"{day}{str(later)[10:]}",) for day in starts if _shifted(day, as_integer(count), unit) == _day(later)]


def _count(start: Term, unit: Term, later: Term) -> int | None:
    """The number of units with which `date_add` takes `start` to `later`, if there is one."""
    first, last = _day(start), _day(later)
    months = (last.year - first.year) * 12 + last.month - first.month
    count = (last - first).days if unit == "days" else months // _MONTHS_IN.get(str(unit), 1)
    return count if _shifted(first, count, unit) == last and str(start)[10:] == str(later)[10:] else None


def _years_between(start: Term, end: Term) -> int:
    """Whole years, as an age is counted."""
    first, last = _day(start), _day(end)
    if last < first:
        return -_years_between(end, start)
    return last.year - first.year - ((last.month, last.day) < (first.month, first.day))


def _seconds_between(start: Term, end: Term) -> Term:
    first, last = as_date(start), as_date(end)
    if first.lacks_common_zone(last):
        raise unknown_zone(first, last)
    return rounded(Decimal(first.nanoseconds_until(last)).scaleb(-9, UNROUNDED))


# A mode that gives a date is inexact where a timestamp of that day, or another spelling, would do as well.
TABLE.function("days_between", "++-", lambda start, end: as_date(end).day - as_date(start).day)
TABLE.function("days_between", "+-+", _later_day, exact=False)
TABLE.function("days_between", "-++", lambda end, days: _later_day(end, -as_integer(days)), exact=False)
TABLE.function("years_between", "++-", _years_between)
TABLE.function("seconds_between", "++-", _seconds_between)
TABLE.function("date_add", "+++-", _date_add)
TABLE.function("date_add", "+-++", _count)
TABLE.add("date_add", "-+++", _starts)
TABLE.function("weekday", "+-", lambda day: _day(day).isoweekday())
TABLE.add("date_parts", "+---", lambda day: [_day(day).timetuple()[:3]])
TABLE.function("date_parts", "-+++", lambda *parts: str(day) if (day := _from_parts(*parts)) else None, exact=False)
