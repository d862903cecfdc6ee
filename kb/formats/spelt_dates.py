"""Dates as people spell them in a table's cells, such as `25/03/2021` or `25 Mar 2021 14:05`, put into ISO form."""

import re
from collections.abc import Iterable

from ..dates import read_date

ORDERS = ("day_first", "month_first")

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:length]: i for i, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, None)}
_CLOCK = r"(?:(?:T|,? +)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[AP]M)?(?P<zone>Z|[-+][\d:]+)?)?"
# A year of two digits does not say its century, so it is in none of these.
_SPELLINGS = [
    r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<year>[12]\d{3})",
    r"(?P<year>[12]\d{3})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- ](?P<month>[a-z]{3,9})\.?,?[- ](?P<year>[12]\d{3})",
    r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>[12]\d{3})",
]


def spelling_of(cell: object) -> re.Match[str] | None:
    """The parts of a cell that is laid out as a date, whether or not there is such a day."""
    if type(cell) is not str or not re.search(r"[12]\d{3}", cell):
        return None
    return next(filter(None, (re.fullmatch(each + _CLOCK, cell, re.ASCII | re.I) for each in _SPELLINGS)), None)


def in_iso_form(cell: object, order: str) -> str | None:
    """The date or timestamp that a cell spells, or None. `order` says what `01/02/2021` is."""
    if type(cell) is str and read_date(cell):
        return cell
    if not (found := spelling_of(cell)):
        return None
    parts = found.groupdict()
    if "first" in parts:
        first, second = found.group("first", "second")
        parts["day"], parts["month"] = (first, second) if order == "day_first" else (second, first)
    month = int(parts["month"]) if parts["month"].isdigit() else _MONTH_NUMBERS.get(parts["month"].lower(), 0)
    text = f"{parts['year']}-{month:02}-{int(parts['day']):02}"
    if parts["hour"]:
        hour = int(parts["hour"])
        if parts["half"] and hour <= 12:
            hour = hour % 12 + (12 if parts["half"].upper() == "PM" else 0)
        seconds = "" if parts["rest"].count(":") == 2 else ":00"
        text += f"T{hour:02}{parts['rest']}{seconds}{parts['zone'] or ''}"
    return text if read_date(text) else None


def readings(cells: Iterable[object], orders: Iterable[str]) -> list[dict[object, str]]:
    """The different ways in which all these cells are dates, each as the ISO form of every cell."""
    distinct, found = dict.fromkeys(cells), []
    for order in orders:
        reading = {}
        for cell in distinct:
            if (text := in_iso_form(cell, order)) is None:
                break
            reading[cell] = text
        else:
            if reading not in found:
                found.append(reading)
    return found
