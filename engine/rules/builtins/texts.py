"""Builtins on text."""

import re
from typing import Any

from ....kb.errors import ReadError
from ....kb.numbers import read_decimal
from ....kb.syntax.reader import read_term
from ....kb.terms import (
    Row,
    Term,
    is_number,
    make_list,
)
from .arithmetic import BadValue
from .modes import BuiltinTable, Solutions, as_integer, as_list, as_text, within_limit

TABLE = BuiltinTable()


def _concatenate(*parts: Term, separator: Term = "") -> str:
    texts = [part if type(part) is str else as_text(part) for part in parts]
    within_limit(sum(map(len, texts)))
    return as_text(separator).join(texts)


def _number(text: Term) -> Term | None:
    try:
        value = read_term(as_text(text)) if as_text(text)[-1:].isalnum() and "%" not in as_text(text) else None
    except ReadError:
        if re.fullmatch(r"-?[0-9]+\.[0-9]+(?:[eE][-+]?[0-9]{1,2})?", as_text(text)):
            read_decimal(as_text(text))  # raises if it is a number, but one that cannot be stored
        return None
    return value if is_number(value) else None


def _occurrences(whole: Term, part: Term) -> Solutions:
    text, sub = as_text(whole), as_text(part)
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
    text, given = as_text(whole), [None if n is None else as_integer(n) for n in (before, length, after)]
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
    if not as_text(separator):
        raise BadValue(separator, "a separator to split at")
    return make_list(as_text(whole).split(as_text(separator)))


def _split_string(whole: Term, separators: Term, padding: Term) -> Term:
    text, marks = as_text(whole), as_text(separators)
    parts = text.translate({ord(mark): marks[0] for mark in marks}).split(marks[0]) if marks else [text]
    return make_list([part.strip(as_text(padding)) for part in parts])


def _character(code: Term) -> str:
    if not 0 <= as_integer(code) <= 0x10FFFF or 0xD800 <= as_integer(code) <= 0xDFFF:
        raise BadValue(code, "a character code")
    return chr(as_integer(code))


for _type in ("atom", "string"):
    TABLE.function(f"{_type}_concat", "++-", _concatenate)
    TABLE.add(
        f"{_type}_concat", "--+", lambda c: [(as_text(c)[:i], as_text(c)[i:]) for i in range(len(as_text(c)) + 1)], 10
    )
    TABLE.function(f"{_type}_length", "+-", lambda text: len(as_text(text)))
    TABLE.function(f"{_type}_chars", "+-", lambda text: make_list(as_text(text)))
    TABLE.function(f"{_type}_chars", "-+", lambda letters: _concatenate(*as_list(letters)))
    TABLE.function(f"{_type}_codes", "+-", lambda text: make_list([ord(letter) for letter in as_text(text)]))
    TABLE.function(f"{_type}_codes", "-+", lambda codes: "".join(map(_character, as_list(codes))))
    TABLE.add(f"sub_{_type}", "+---+", _occurrences)
    TABLE.add(f"sub_{_type}", "+++--", _slices)
    TABLE.add(f"sub_{_type}", "++-+-", lambda whole, before, after: _slices(whole, before, None, after))
    TABLE.add(f"sub_{_type}", "+-++-", lambda whole, length, after: _slices(whole, None, length, after))
    TABLE.add(f"sub_{_type}", "+-+--", lambda whole, length: _slices(whole, None, length), 10)
    TABLE.add(f"sub_{_type}", "+----", _slices, 100)
for _name in ("upcase_atom", "string_upper"):
    TABLE.function(_name, "+-", lambda text: as_text(text).upper())
for _name in ("downcase_atom", "string_lower"):
    TABLE.function(_name, "+-", lambda text: as_text(text).lower())
TABLE.function("atom_string", "+-", as_text)
TABLE.function("atom_string", "-+", as_text)
TABLE.function("atom_number", "+-", _number)
TABLE.function("atom_number", "-+", lambda value: as_text(value) if is_number(value) else None)
TABLE.function("char_code", "+-", lambda letter: ord(letter) if type(letter) is str and len(letter) == 1 else None)
TABLE.function("char_code", "-+", _character)
TABLE.function("atomic_list_concat", "+-", lambda parts: _concatenate(*as_list(parts)))
TABLE.function("atomic_list_concat", "++-", lambda parts, separator: _concatenate(*as_list(parts), separator=separator))
TABLE.add("atomic_list_concat", "-++", lambda separator, whole: [(_split(separator, whole),)], exact=False)
TABLE.function("split_string", "+++-", _split_string)
