"""Standard order for `@<`, `compare`, sorting, `min` and `max`, refused where it would pass for the order of dates."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cmp_to_key
from itertools import pairwise
from typing import Any

from ....kb.dates import Date, looks_like_date, read_date, time_order
from ....kb.errors import EvaluationError
from ....kb.syntax.writer import write
from ....kb.terms import Struct, Term, standard_order
from ....kb.values import NULL
from .arithmetic import COMPARISONS, as_date, not_a_date
from .modes import as_text

_DIGITS_AS_ZERO = str.maketrans("123456789", "0" * 9)


def in_order(name: str) -> Callable[[Term, Term], bool]:
    """The test that puts `@` before the name of a comparison: `@<` for `<`."""
    test = COMPARISONS[name].test

    def holds(first: Term, second: Term) -> bool:
        sign, in_time = _orders(first, second)
        if sign != in_time and test(sign, 0) != test(in_time, 0):
            raise _against_time(first, second)
        return bool(test(sign, 0))

    return holds


def compare_terms(first: Term, second: Term) -> str:
    """`<`, `=` or `>`."""
    sign, in_time = _orders(first, second)
    if sign != in_time:
        raise _against_time(first, second)
    return "<=>"[sign + 1]


def check_sorted(keys: Sequence[Term]) -> Sequence[Term]:
    """The same terms, which are in standard order, unless that has put dates out of their order in time."""
    kinds = set(map(type, keys))
    if Struct in kinds:
        for first, second in pairwise(keys):
            _check_not_after(*_deciding_parts(first, second))
    if str in kinds and not (len(kinds) == 1 and _are_alike(keys)):
        for first, second in pairwise(filter(_may_stand_for_date, keys)):
            _check_not_after(first, second)
    return keys


def extreme_term(kind: str, items: Sequence[Term]) -> Term | None:
    """The `min` or `max` of some terms in standard order, which must not be beaten in time by another of them."""
    best = (min if kind == "min" else max)(items, key=standard_order, default=None)
    for item in items if best is not None else ():
        _check_not_after(*_deciding_parts(*((best, item) if kind == "min" else (item, best))))
    return best


def extreme_texts(kind: str, texts: Sequence[str]) -> set[str]:
    """The `min` or `max` of some texts. Of dates it is the earliest or latest, in each spelling that it has here."""
    pick: Callable[..., Any] = min if kind == "min" else max
    if _are_alike(texts):
        return {pick(texts)}
    if not any(map(read_date, texts)):
        return {str(extreme_term(kind, texts) if any(map(looks_like_date, texts)) else pick(texts))}
    dates, by_time = list(map(as_date, sorted(set(texts), reverse=kind == "max"))), cmp_to_key(time_order)
    # A date ties with every timestamp of its day, so the best of each sort are found first.
    sorts = [[date for date in dates if date.is_timestamp == is_timestamp] for is_timestamp in (False, True)]
    finalists = [date for sort in sorts if sort for date in _tied(sort, pick(sort, key=by_time))]
    return {date.text for date in _tied(finalists, pick(finalists, key=by_time))}


def _tied(dates: Iterable[Date], best: Date) -> list[Date]:
    return [date for date in dates if time_order(date, best) == 0]


def _are_alike(texts: Sequence[Any]) -> bool:
    """Whether they are ISO dates with one layout and one offset, so that their order as text is their order in time."""
    if not (first := read_date(texts[0])):
        return False
    lines, zone = "\n".join([*texts, ""]), "" if first.offset is None else re.split("[-+Zz]", first.text)[-1]
    layout = f"{first.text}\n".translate(_DIGITS_AS_ZERO)
    if lines.translate(_DIGITS_AS_ZERO) != layout * len(texts) or lines.count(f"{zone}\n") != len(texts):
        return False
    return all(map(read_date, {text[:10] for text in texts}))


def _may_stand_for_date(term: Term) -> bool:
    """Whether it is `null`, or a date in any spelling, such as `'31/01/2024'` or `20240131`."""
    return term == NULL or (type(term) is not Struct and looks_like_date(as_text(term)))


def _check_not_after(first: Term, second: Term) -> None:
    if _time_order(first, second) == 1:
        raise _against_time(first, second)


def _orders(first: Term, second: Term) -> tuple[int, int]:
    """-1, 0 or 1 by standard order, and the same by time. The two are equal unless dates decide the first."""
    if type(first) is str and type(second) is str:  # by far the commonest case, and the same result sooner
        sign, in_time = (first > second) - (first < second), _time_order(first, second)
    else:
        a, b = standard_order(first), standard_order(second)
        sign, in_time = (a > b) - (a < b), _time_order(*_deciding_parts(first, second))
    return sign, sign if in_time is None else in_time


def _deciding_parts(first: Term, second: Term) -> tuple[Term, Term]:
    """The leftmost parts in which two terms differ."""
    while type(first) is Struct and type(second) is Struct:
        if first.name != second.name or len(first.args) != len(second.args):
            break
        for a, b in zip(first.args, second.args):
            if a != b:
                first, second = a, b
                break
        else:
            break
    return first, second


def _time_order(first: Term, second: Term) -> int | None:
    """Their order in time, or None if they are not dates. It is an error if only one is, and the other stands in."""
    if type(first) is not str and type(second) is not str:
        return None
    a, b = read_date(first), read_date(second)
    if a and b:
        return time_order(a, b)
    if a or b:
        if _may_stand_for_date(other := second if a else first):
            raise not_a_date(other)
    elif type(first) is type(second) is str and looks_like_date(first) and looks_like_date(second) and first != second:
        layouts = {text[:10].translate(_DIGITS_AS_ZERO) for text in (first, second)}
        if len(layouts) > 1 or not first[:4].isdigit():  # `2024/01/31` and its like do sort by time
            raise not_a_date(first)
    return None


def _against_time(first: Term, second: Term) -> EvaluationError:
    a, b = map(write, _deciding_parts(first, second))
    return EvaluationError(
        f"`{a}` and `{b}` are not in the same order as text as they are in time; compare dates with `<`, `=<` and "
        "`=:=`, or pick one with `min` or `max`"
    )
