"""ISO dates and timestamps, which are stored as text, and their order in time."""

import re
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from .errors import EvaluationError
from .terms import Term

DAY = 86_400  # seconds
NANOSECONDS = 10**9  # in a second
FURTHEST_ZONE = 14 * 3600  # no clock on earth is further from UTC, in seconds
_REMEMBERED = 1 << 16  # texts whose reading is kept: enough for every day of a century and more

ISO = (
    r"(?P<year>[0-9]{4})-(?P<month>[0-9]{2})-(?P<day>[0-9]{2})"
    r"(?:[Tt ](?P<hour>[0-9]{2})(?::(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]{1,9}))?)?)?"
    r" ?(?P<zone>[Zz]|(?P<sign>[-+])(?P<zone_hour>[0-9]{2})(?::?(?P<zone_minute>[0-9]{2}))?)?)?"
)
FIELD_LIMITS = {"hour": 24, "minute": 60, "second": 60, "zone_hour": 24, "zone_minute": 60}

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_ANY_SPELLING = (
    r"\d{4}[-/.]\d\d?[-/.]\d|(?:19|20)\d\d[01]\d[0-3]\d(?!\d)|\d\d?[-/.]\d\d?[-/.][12]\d{3}\b|\d\d?/\d\d?/\d\d\b"
    rf"|\d\d?[- ]{_MONTH}[-, ]+\d\d|{_MONTH} \d\d?,? \d{{4}}"
)


class Date(NamedTuple):
    """A date or a timestamp."""

    text: str
    day: int  # the ordinal of the day as it is written, whatever the offset
    nanoseconds: int | None = None  # since that day's midnight; None for a date
    offset: int | None = None  # in seconds east of UTC, if it is stated

    @property
    def is_timestamp(self) -> bool:
        return self.nanoseconds is not None

    def nanoseconds_until(self, other: "Date") -> int:
        """A date counts from its midnight. Offsets count only if both have one."""
        shift = 0 if self.offset is None or other.offset is None else self.offset - other.offset
        return ((other.day - self.day) * DAY + shift) * NANOSECONDS + (other.nanoseconds or 0) - (self.nanoseconds or 0)

    def lacks_common_zone(self, other: "Date") -> bool:
        """Whether they are timestamps of which only one states its offset."""
        return self.is_timestamp and other.is_timestamp and (self.offset is None) != (other.offset is None)


def read_date(term: Term) -> Date | None:
    """The date or timestamp that a term spells in ISO form, or None."""
    return _read(term) if type(term) is str and term[4:5] == "-" else None


@lru_cache(maxsize=_REMEMBERED)
def _read(text: str) -> Date | None:
    found = re.fullmatch(ISO, text)  # compiled on first use, to keep start-up short
    if not found:
        return None
    try:
        day = date.fromisoformat(text[:10]).toordinal()
    except ValueError:
        return None
    if not found["hour"]:
        return Date(text, day)
    fields = hour, minute, second, zone_hour, zone_minute = [int(field or 0) for field in found.group(*FIELD_LIMITS)]
    if any(map(int.__ge__, fields, FIELD_LIMITS.values())):
        return None
    nanoseconds = (hour * 3600 + minute * 60 + second) * NANOSECONDS + int((found["fraction"] or "").ljust(9, "0"))
    offset = (zone_hour * 3600 + zone_minute * 60) * (-1 if found["sign"] == "-" else 1)
    return Date(text, day, nanoseconds, offset if found["zone"] else None)


def looks_like_date(text: str) -> bool:
    """Whether it starts with a date in any usual spelling, ISO's included."""
    return (text[:1].isdigit() or " " in text) and bool(re.match(_ANY_SPELLING, text))


def time_order(first: Date, second: Date) -> int:
    """-1, 0 or 1 as the first is earlier, at the same time or later. Against a date, a timestamp stands for its day.

    A timestamp without an offset may be of any zone. Against one with an offset it is an error if the zone matters.
    """
    if first.nanoseconds is None or second.nanoseconds is None:
        return (first.day > second.day) - (first.day < second.day)
    gap = first.nanoseconds_until(second)
    if first.lacks_common_zone(second):
        gap += ((first.offset or 0) - (second.offset or 0)) * NANOSECONDS
        if abs(gap) <= FURTHEST_ZONE * NANOSECONDS:
            raise unknown_zone(first, second)
    return (gap < 0) - (gap > 0)


def unknown_zone(first: Date, second: Date) -> EvaluationError:
    local, other = (first, second) if first.offset is None else (second, first)
    return EvaluationError(
        f"`'{local.text}'` does not say its time zone, so it cannot be set against `'{other.text}'`; "
        "give both an offset, such as `Z` or `+02:00`, or neither"
    )
