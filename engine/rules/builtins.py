"""The table of builtins. Each has modes: which arguments it needs, and a function from those to the others.

Where no mode fits, a definition in library.kb takes over, or the goal waits.
"""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple, TypeAlias

from ...kb.errors import LimitError, ReadError
from ...kb.limits import MAX_LENGTH
from ...kb.syntax.reader import read_term
from ...kb.syntax.writer import write
from ...kb.terms import (
    NIL,
    Key,
    Row,
    Struct,
    Term,
    in_standard_order,
    is_number,
    list_items,
    make_list,
    standard_order,
    struct,
)
from .aggregates import fold
from .arithmetic import BadValue, evaluate

Solutions: TypeAlias = Iterable[Row]

YES: Solutions = ((),)

_MAX_RANGE = 100_000_000  # of `between`
_MAX_PERMUTED = 10
_MAX_ITEMS = 2_000_000  # that are tried past either of those, or that `append` copies


class Mode(NamedTuple):
    """`run` takes the ground arguments at `inputs`, and gives distinct ground rows for the remaining positions."""

    inputs: tuple[int, ...]
    run: Callable[..., Solutions]
    fanout: float = 1  # about how many rows a call gives
    lazy: bool = False  # it may give very many, so a query with a limit should take only some


class Builtin(NamedTuple):
    """A relation that is computed, not stored."""

    modes: tuple[Mode, ...]
    kind: str = "builtin"  # `computed` if it asks the knowledge base; `python` if its answers may change unannounced


BUILTINS: dict[Key, Builtin] = {}


def _add(name: str, signature: str, run: Callable[..., Solutions], fanout: float = 1, lazy: bool = False) -> None:
    """The signature has a `+` for each input and a `-` for each output."""
    key = name, len(signature)
    mode = Mode(tuple(i for i, sign in enumerate(signature) if sign == "+"), run, fanout, lazy)
    BUILTINS[key] = Builtin((*BUILTINS.get(key, Builtin(())).modes, mode))


def _test(name: str, arity: int, holds: Callable[..., object]) -> None:
    _add(name, "+" * arity, lambda *values: YES if holds(*values) else (), 0.5)


def _function(name: str, signature: str, value: Callable[..., Term | None]) -> None:
    """One output, and no solution where the value is None."""
    _add(name, signature, lambda *values: () if (result := value(*values)) is None else ((result,),))


def _items(term: Term) -> list[Term]:
    items = list_items(term)
    if items is None:
        raise BadValue(term, "a list")
    return items


def _integer(term: Term) -> int:
    if type(term) is not int:
        raise BadValue(term, "an integer")
    return term


def _text(term: Term) -> str:
    if type(term) is Struct:
        raise BadValue(term, "text or a number")
    return term if type(term) is str else write(term)


def within_limit(length: int) -> int:
    if length > MAX_LENGTH:
        raise LimitError(f"a list or text may have at most {MAX_LENGTH:,} items")
    return length


def _first_only(solutions: Solutions, most: int, name: str) -> Iterator[Row]:
    """Of more solutions than could ever be listed, enough for a query with a limit."""
    for number, solution in enumerate(solutions):
        if number == most:
            raise LimitError(f"`{name}` gives too many answers here; bound it, or ask with `limit:`")
        yield solution


# Comparison and types

_test("==", 2, lambda a, b: a == b)
for _name in ("\\==", "\\=", "dif"):
    _test(_name, 2, lambda a, b: a != b)
_test("@<", 2, lambda a, b: standard_order(a) < standard_order(b))
_test("@>", 2, lambda a, b: standard_order(a) > standard_order(b))
_test("@=<", 2, lambda a, b: standard_order(a) <= standard_order(b))
_test("@>=", 2, lambda a, b: standard_order(a) >= standard_order(b))
_function("compare", "-++", lambda a, b: "=" if a == b else "<" if standard_order(a) < standard_order(b) else ">")
_test("atom", 1, lambda a: type(a) is str)
_test("string", 1, lambda a: type(a) is str)
_test("number", 1, is_number)
_test("integer", 1, lambda a: type(a) is int)
_test("float", 1, lambda a: type(a) is float)
_test("atomic", 1, lambda a: type(a) is not Struct or a is NIL)
_test("compound", 1, lambda a: type(a) is Struct and a is not NIL)
_test("callable", 1, lambda a: not is_number(a))
_test("is_list", 1, lambda a: list_items(a) is not None)


# Numbers


def _between(low: Term, high: Term) -> Solutions:
    if high in ("inf", "infinite") or _integer(high) - _integer(low) > _MAX_RANGE:
        return _first_only(zip(count(_integer(low))), _MAX_ITEMS, "between")
    return zip(range(_integer(low), _integer(high) + 1))


def _is_between(low: Term, high: Term, value: Term) -> bool:
    return _integer(low) <= _integer(value) and (high in ("inf", "infinite") or _integer(value) <= _integer(high))


def _numlist(low: Term, high: Term) -> Term | None:
    length = within_limit(_integer(high) - _integer(low) + 1)
    return make_list(range(_integer(low), _integer(high) + 1)) if length >= 0 else None


_test("between", 3, lambda low, high, value: type(value) is int and _is_between(low, high, value))
_add("between", "++-", _between, 100, lazy=True)
_function("numlist", "++-", _numlist)
_function("succ", "+-", lambda a: _integer(a) + 1 if _integer(a) >= 0 else None)
_function("succ", "-+", lambda b: _integer(b) - 1 if _integer(b) > 0 else None)
_function("plus", "++-", lambda a, b: evaluate(Struct("+", (a, b))))
_function("plus", "+-+", lambda a, c: evaluate(Struct("-", (c, a))))
_function("plus", "-++", lambda b, c: evaluate(Struct("-", (c, b))))


# Lists


def _joined(front: Term, back: Term) -> Term | None:
    items = list_items(front)
    if len(items or ()) > _MAX_ITEMS:  # a list that doubles would fill memory before it reached the usual limit
        raise LimitError(f"`append` may copy at most {_MAX_ITEMS:,} items")
    return None if items is None else make_list(items, back)


def _splits(whole: Term) -> Solutions:
    items, rest = list_items(whole) or [], whole
    splits: list[Row] = [(NIL, rest)]
    for i in range(len(items)):
        assert isinstance(rest, Struct)
        rest = rest.args[1]
        splits.append((make_list(items[: i + 1]), rest))
    return splits


def _selections(whole: Term) -> Solutions:
    items, rest, found = _items(whole), whole, []
    for i, item in enumerate(items):
        assert isinstance(rest, Struct)
        rest = rest.args[1]
        if not i or item != items[i - 1]:  # taking either of two equal neighbours leaves the same list
            found.append((item, make_list(items[:i], rest)))
    return found


def _permutations(whole: Term) -> Solutions:
    items = _items(whole)
    orders = ((make_list(order),) for order in _orders(items))
    return orders if len(items) <= _MAX_PERMUTED else _first_only(orders, _MAX_ITEMS // len(items), "permutation")


def _orders(items: list[Term]) -> Iterator[list[Term]]:
    """Each distinct order once, by stepping to the next in lexicographic order."""
    rank = {item: place for place, item in enumerate(items)}
    ranks = sorted(rank[item] for item in items)
    while True:
        yield [items[place] for place in ranks]
        pivot = len(ranks) - 2
        while pivot >= 0 and ranks[pivot] >= ranks[pivot + 1]:
            pivot -= 1
        if pivot < 0:
            return
        ranks[pivot + 1 :] = ranks[:pivot:-1]
        successor = bisect(ranks, ranks[pivot], pivot + 1)
        ranks[pivot], ranks[successor] = ranks[successor], ranks[pivot]


def _nth(first: int) -> Callable[[Term, Term], Term | None]:
    def item(place: Term, whole: Term) -> Term | None:
        items, i = _items(whole), _integer(place) - first
        return items[i] if 0 <= i < len(items) else None

    return item


def _flatten(term: Term) -> list[Term]:
    items = list_items(term)
    return [term] if items is None else [leaf for item in items for leaf in _flatten(item)]


def _pair(term: Term) -> Row:
    if not (isinstance(term, Struct) and term.name == "-" and len(term.args) == 2):
        raise BadValue(term, "a pair `Key-Value`")
    return term.args


def _sort_by(place: Term, order: Term, whole: Term) -> Term:
    def key(item: Term) -> tuple[object, ...]:
        if place and not (isinstance(item, Struct) and 0 < _integer(place) <= len(item.args)):
            raise BadValue(item, f"a term with an argument {write(place)}")
        return standard_order(item.args[_integer(place) - 1] if place and isinstance(item, Struct) else item)

    if order not in ("@<", "@>", "@=<", "@>="):
        raise BadValue(order, "one of `@<`, `@>`, `@=<` and `@>=`")
    items = _items(whole)
    if "=" not in str(order):
        items = list({key(item): item for item in reversed(items)}.values())
    return make_list(sorted(items, key=key, reverse=">" in str(order)))


def _on_lists(name: str, signature: str, function: Callable[..., Iterable[Term]]) -> None:
    _function(name, signature, lambda *lists: make_list(list(function(*map(_items, lists)))))


def _folding(kind: str) -> Callable[[Term], Term | None]:
    return lambda whole: fold(kind, [(item,) for item in _items(whole)])


for _name in ("member", "memberchk"):
    _test(_name, 2, lambda item, whole: item in (list_items(whole) or ()))
    _add(_name, "-+", lambda whole: dict.fromkeys(zip(list_items(whole) or ())), 10)
_function("length", "+-", lambda whole: len(_items(whole)))
_function("append", "++-", _joined)
_add("append", "--+", _splits, 10)
_add("select", "-+-", _selections, 10)
_add("permutation", "+-", _permutations, 1000, lazy=True)
_test("permutation", 2, lambda a, b: in_standard_order(_items(a)) == in_standard_order(_items(b)))
_function("nth0", "++-", _nth(0))
_function("nth1", "++-", _nth(1))
_add("nth0", "-+-", lambda whole: list(enumerate(list_items(whole) or ())), 10)
_add("nth1", "-+-", lambda whole: list(enumerate(list_items(whole) or (), 1)), 10)
_function("last", "+-", lambda whole: next(reversed(_items(whole)), None))
_function("flatten", "+-", lambda whole: make_list(_flatten(whole)))
_function("delete", "++-", lambda whole, unwanted: make_list([item for item in _items(whole) if item != unwanted]))
_function("sort", "+++-", _sort_by)
_function("min_member", "-+", lambda whole: min(_items(whole), key=standard_order, default=None))
_function("max_member", "-+", lambda whole: max(_items(whole), key=standard_order, default=None))
for _name, _kind in {"sum_list": "sum", "sumlist": "sum", "max_list": "max", "min_list": "min"}.items():
    _function(_name, "+-", _folding(_kind))
_on_lists("reverse", "+-", reversed)
_on_lists("reverse", "-+", reversed)
_on_lists("append", "+-", lambda lists: [item for part in lists for item in _items(part)])
_on_lists("sort", "+-", lambda items: in_standard_order(set(items)))
_on_lists("msort", "+-", in_standard_order)
_on_lists("keysort", "+-", lambda pairs: sorted(pairs, key=lambda pair: standard_order(_pair(pair)[0])))
_on_lists("list_to_set", "+-", dict.fromkeys)
_on_lists("subtract", "++-", lambda a, b: (item for others in [set(b)] for item in a if item not in others))
_on_lists("intersection", "++-", lambda a, b: filter(set(b).__contains__, a))
_on_lists("union", "++-", lambda a, b: [item for others in [set(b)] for item in a if item not in others] + b)
_on_lists("pairs_keys", "+-", lambda pairs: [_pair(pair)[0] for pair in pairs])
_on_lists("pairs_values", "+-", lambda pairs: [_pair(pair)[1] for pair in pairs])
_test("subset", 2, lambda a, b: set(_items(a)) <= set(_items(b)))
_test("is_set", 1, lambda whole: len(set(_items(whole))) == len(_items(whole)))


# Terms


def _compose(parts: Term) -> Term:
    name, *args = _items(parts) or [NIL]
    if args and type(name) is not str:
        raise BadValue(name, "a name")
    return struct(str(name), *args) if args else name


def _parts(term: Term) -> Row:
    return (term.name, *term.args) if type(term) is Struct and term is not NIL else (term,)


_function("=..", "+-", lambda term: make_list(_parts(term)))
_function("=..", "-+", _compose)
_add("functor", "+--", lambda term: [(_parts(term)[0], len(_parts(term)) - 1)])
_add("arg", "-+-", lambda term: list(enumerate(_parts(term)[1:], 1)), 3)


# Text


def _concatenate(*parts: Term, separator: Term = "") -> str:
    texts = [part if type(part) is str else _text(part) for part in parts]
    within_limit(sum(map(len, texts)))
    return _text(separator).join(texts)


def _number(text: Term) -> Term | None:
    try:
        value = read_term(_text(text)) if _text(text)[-1:].isalnum() and "%" not in _text(text) else None
    except ReadError:
        return None
    return value if is_number(value) else None


def _occurrences(whole: Term, part: Term) -> Solutions:
    text, sub = _text(whole), _text(part)
    found, start = [], text.find(sub)
    while start >= 0:
        found.append((start, len(sub), len(text) - start - len(sub)))
        start = text.find(sub, start + 1)
    return found


def _slice(text: str, before: int, length: int) -> Row | None:
    after = len(text) - before - length
    return (before, length, after, text[before : before + length]) if min(before, length, after) >= 0 else None


def _slices(whole: Term, before: Any = None, length: Any = None, after: Any = None) -> Solutions:
    """`sub_atom`'s rows, less the positions that are given."""
    text, given = _text(whole), [None if n is None else _integer(n) for n in (before, length, after)]
    found = []
    if before is None and length is not None and after is not None:
        before = len(text) - length - after
    for start in range(len(text) + 1) if before is None else [before]:
        sizes = (
            [length] if length is not None else range(len(text) + 1) if after is None else [len(text) - start - after]
        )
        for size in sizes:
            if (row := _slice(text, start, size)) and all(n in (None, value) for n, value in zip(given, row)):
                found.append(tuple(value for n, value in zip([*given, None], row) if n is None))
        within_limit(len(found) * (1 + len(text) // 64))
    return found


def _split(separator: Term, whole: Term) -> Term:
    if not _text(separator):
        raise BadValue(separator, "a separator to split at")
    return make_list(_text(whole).split(_text(separator)))


def _split_string(whole: Term, separators: Term, padding: Term) -> Term:
    text, marks = _text(whole), _text(separators)
    parts = text.translate({ord(mark): marks[0] for mark in marks}).split(marks[0]) if marks else [text]
    return make_list([part.strip(_text(padding)) for part in parts])


def _character(code: Term) -> str:
    if not 0 <= _integer(code) <= 0x10FFFF or 0xD800 <= _integer(code) <= 0xDFFF:
        raise BadValue(code, "a character code")
    return chr(_integer(code))


for _type in ("atom", "string"):
    _function(f"{_type}_concat", "++-", _concatenate)
    _add(f"{_type}_concat", "--+", lambda c: [(_text(c)[:i], _text(c)[i:]) for i in range(len(_text(c)) + 1)], 10)
    _function(f"{_type}_length", "+-", lambda text: len(_text(text)))
    _function(f"{_type}_chars", "+-", lambda text: make_list(_text(text)))
    _function(f"{_type}_chars", "-+", lambda letters: _concatenate(*_items(letters)))
    _function(f"{_type}_codes", "+-", lambda text: make_list([ord(letter) for letter in _text(text)]))
    _function(f"{_type}_codes", "-+", lambda codes: "".join(map(_character, _items(codes))))
    _add(f"sub_{_type}", "+---+", _occurrences)
    _add(f"sub_{_type}", "+++--", _slices)
    _add(f"sub_{_type}", "++-+-", lambda whole, before, after: _slices(whole, before, None, after))
    _add(f"sub_{_type}", "+-++-", lambda whole, length, after: _slices(whole, None, length, after))
    _add(f"sub_{_type}", "+-+--", lambda whole, length: _slices(whole, None, length), 10)
    _add(f"sub_{_type}", "+----", _slices, 100)
for _name in ("upcase_atom", "string_upper"):
    _function(_name, "+-", lambda text: _text(text).upper())
for _name in ("downcase_atom", "string_lower"):
    _function(_name, "+-", lambda text: _text(text).lower())
_function("atom_string", "+-", _text)
_function("atom_string", "-+", _text)
_function("atom_number", "+-", _number)
_function("atom_number", "-+", lambda value: _text(value) if is_number(value) else None)
_function("char_code", "+-", lambda letter: ord(letter) if type(letter) is str and len(letter) == 1 else None)
_function("char_code", "-+", _character)
_function("atomic_list_concat", "+-", lambda parts: _concatenate(*_items(parts)))
_function("atomic_list_concat", "++-", lambda parts, separator: _concatenate(*_items(parts), separator=separator))
_add("atomic_list_concat", "-++", lambda separator, whole: [(_split(separator, whole),)], 1.5)
_function("split_string", "+++-", _split_string)


# Dates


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
        return str(day.fromordinal(day.toordinal() + _integer(days)))
    except (ValueError, OverflowError):
        raise BadValue(days, "a number of days that stays within the calendar") from None


_function("days_between", "++-", lambda start, end: (_date(end) - _date(start)).days)
_function("days_between", "+-+", _days_after)
_function("days_between", "-++", lambda end, days: _days_after(end, -_integer(days)))
_function("years_between", "++-", _years_between)
_add("date_parts", "+---", lambda day: [tuple(_date(day).timetuple()[:3])])
