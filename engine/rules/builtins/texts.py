"""Builtins on text. A number that is read as text stands for its spelling, but the text that is made is never a number.

So running one backwards is inexact: of `1` and `'1'`, which both make `a1`, it gives only the text.
"""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import product

from ....kb.errors import EvaluationError
from ....kb.syntax.lexer import NUMBER, number_value
from ....kb.terms import Key, Row, Term, is_number, make_list
from .arithmetic import BadValue
from .modes import (
    PER_ITEM,
    PER_RANGE,
    BuiltinTable,
    Solutions,
    as_character,
    as_integer,
    as_list,
    as_text,
    within_limit,
)

TABLE = BuiltinTable()
TEXT_RESULTS: dict[Key, int] = {}  # for each builtin that makes text, the position of that text

_SIGNED_NUMBER = re.compile(f"[-+]?(?:{NUMBER})")
_PLACES_ROWS, _SEARCH_ROWS = 1.2, 1.5  # above 1 and rising, so that `sub_atom` uses all the counts that it is given
_CHARACTERS_PER_ITEM = 64  # about as much memory as one item of a list, for the limit on what one call makes


def _made_text(term: Term) -> str:
    """The text that is given where a builtin would make one. A number there could never match, and is an error."""
    if type(term) is not str:
        raise BadValue(term, "text", "convert it with `atom_string(Number, Text)`" if is_number(term) else "")
    return term


def _number(text: str) -> Term | None:
    """The number that a text spells. Only a decimal is an error if it cannot be stored, as `12e999` may be a code."""
    try:
        return number_value(text) if _SIGNED_NUMBER.fullmatch(text) else None
    except ValueError as problem:
        if "." in text:
            raise EvaluationError(str(problem)) from None
        return None


def _same_spelling(row: Row) -> Solutions:
    """Every row that is spelt like a row of texts: in each place, the text or the number that is written so."""
    return product(*map(_values_spelt, row))


def _values_spelt(text: Term) -> Row:
    if type(text) is str and text[-1:].isdigit():
        with suppress(EvaluationError):
            if (number := _number(text)) is not None and as_text(number) == text:
                return text, number
    return (text,)


def _makes_text(name: str, signature: str, value: Callable[..., Term | None]) -> None:
    """Add a function whose result is always text, so that a number written there is refused."""
    TABLE.function(name, signature, value)
    TEXT_RESULTS[name, len(signature)] = signature.index("-")


# Joining and splitting


def _concatenate(*parts: Term, separator: Term = "") -> str:
    texts = [part if type(part) is str else as_text(part) for part in parts]
    within_limit(sum(map(len, texts)))
    return as_text(separator).join(texts)


def _after_prefix(front: Term, whole: Term) -> str | None:
    text, prefix = _made_text(whole), as_text(front)
    return text.removeprefix(prefix) if text.startswith(prefix) else None


def _before_suffix(back: Term, whole: Term) -> str | None:
    text, suffix = _made_text(whole), as_text(back)
    return text.removesuffix(suffix) if text.endswith(suffix) else None


def _halves(whole: Term) -> Solutions:
    text = _made_text(whole)
    within_limit(len(text) ** 2 // _CHARACTERS_PER_ITEM)
    return [(text[:cut], text[cut:]) for cut in range(len(text) + 1)]


def _split(separator: Term, whole: Term) -> Term:
    if not as_text(separator):
        raise BadValue(separator, "a separator to split at")
    return make_list(_made_text(whole).split(as_text(separator)))


def _split_string(whole: Term, separators: Term, padding: Term) -> Term:
    pad, marks = as_text(padding), as_text(separators)
    text = as_text(whole).strip(pad)
    return make_list([part.strip(pad) for part in (_part_ends(marks, pad).split(text) if marks else [text])])


@lru_cache
def _part_ends(marks: str, pad: str) -> re.Pattern[str]:
    """A separator that is also padding takes the padding after it along, so a run of such separators is one."""
    return re.compile("|".join(re.escape(mark) + (f"[{re.escape(pad)}]*" if mark in pad else "") for mark in marks))


for _name in ("atom_concat", "string_concat", "text_concat"):
    _makes_text(_name, "++-", _concatenate)
    TABLE.function(_name, "+-+", _after_prefix, exact=False)
    TABLE.function(_name, "-++", _before_suffix, exact=False)
    TABLE.add(_name, "--+", _halves, PER_ITEM, exact=False)
    TABLE.join_either_way(_name, 3, _same_spelling)
_makes_text("atomic_concat", "++-", _concatenate)
_makes_text("atomic_list_concat", "+-", lambda parts: _concatenate(*as_list(parts)))
_makes_text("atomic_list_concat", "++-", lambda parts, separator: _concatenate(*as_list(parts), separator=separator))
TABLE.function("atomic_list_concat", "-++", _split, exact=False)  # a part may itself hold the separator
TABLE.function("split_string", "+++-", _split_string)


# Parts of a text


def _occurrences(whole: Term, part: Term) -> list[tuple[int, int, int]]:
    """For each place where the part occurs: how many characters are before it, in it and after it."""
    text, sub = as_text(whole), _made_text(part)
    found, start = [], text.find(sub)
    while start >= 0:
        found.append((start, len(sub), len(text) - start - len(sub)))
        start = text.find(sub, start + 1)
    return found


def _places(whole: Term, length: Term, part: Term) -> Solutions:
    text = as_text(whole)
    found = _occurrences(text, part) if type(part) is str else []
    return [(before, after) for before, size, after in found if size == length]


def _slices(signature: str) -> Callable[..., Solutions]:
    """The mode of `sub_atom` that is given the text, and those of Before, Length and After that have a `+`."""
    names = [name for name, sign in zip(("before", "length", "after"), signature[1:]) if sign == "+"]
    outputs = [i for i, sign in enumerate(signature[1:]) if sign == "-"]

    def run(whole: Term, *counts: Term) -> Solutions:
        text, given = as_text(whole), {name: n for name, n in zip(names, counts) if type(n) is int and n >= 0}
        spans = _spans(len(text), **given) if len(given) == len(counts) else []
        rows = [(start, end - start, len(text) - end, text[start:end]) for start, end in spans]
        return [tuple([row[i] for i in outputs]) for row in rows]

    return run


def _spans(
    size: int, before: int | None = None, length: int | None = None, after: int | None = None
) -> list[tuple[int, int]]:
    """The start and end of each slice of a text of this size that fits the counts, of which at most two are given."""
    anywhere = range(size + 1)
    if length is None:
        starts, ends = anywhere if before is None else [before], anywhere if after is None else [size - after]
        within_limit(len(starts) * len(ends) // 2 * (1 + size // _CHARACTERS_PER_ITEM))
        return [(start, end) for start in starts for end in ends if start <= end]
    starts = [before] if before is not None else anywhere if after is None else [size - length - after]
    within_limit(len(starts) * (1 + min(length, size) // _CHARACTERS_PER_ITEM))
    return [(start, start + length) for start in starts if 0 <= start <= size - length]


def _code_at(place: Term, whole: Term) -> int | None:
    text = as_text(whole)
    return ord(text[as_integer(place) - 1]) if 1 <= as_integer(place) <= len(text) else None


for _name in ("sub_atom", "sub_string"):
    TEXT_RESULTS[_name, 5] = 4
    for _signature, _fanout in {"+++--": 1, "++-+-": 1, "+-++-": 1, "+-+--": PER_ITEM}.items():
        TABLE.add(_name, _signature, _slices(_signature), _fanout)
    TABLE.add(_name, "+-+-+", _places, _PLACES_ROWS)
    TABLE.add(_name, "+---+", _occurrences, _SEARCH_ROWS)
    # These are exact, but are kept as a last resort so that searching for a number is an error at any size of table.
    for _signature, _fanout in {"++---": PER_ITEM, "+--+-": PER_ITEM, "+----": PER_RANGE}.items():
        TABLE.add(_name, _signature, _slices(_signature), _fanout, exact=False)
TABLE.function("string_code", "++-", _code_at)


# Characters, numbers and case


def _of_code(code: Term) -> str:
    if (
        not 0 <= as_integer(code) <= sys.maxunicode or 0xD800 <= as_integer(code) <= 0xDFFF
    ):  # surrogates are no characters
        raise BadValue(code, "a character code")
    return chr(as_integer(code))


def _of_characters(characters: Term) -> str:
    return "".join(map(as_character, as_list(characters)))


def _of_codes(codes: Term) -> str:
    return "".join(map(_of_code, as_list(codes)))


def _codes(text: str) -> Term:
    return make_list(list(map(ord, text)))


def _spelt_as(names: str, encode: Callable[[str], Term], decode: Callable[[Term], str]) -> None:
    """Add builtins that relate a text or a number to one form of its spelling."""
    for name in names.split():
        TABLE.function(name, "+-", lambda value: encode(as_text(value)))
        TABLE.function(name, "-+", decode, exact=False)
        TABLE.join_either_way(name, 2, _same_spelling)


def _number_spelt_as(name: str, encode: Callable[[str], Term], decode: Callable[[Term], str]) -> None:
    """Add a builtin that relates a number to each of its spellings, of which writing it gives just one."""
    TABLE.function(name, "-+", lambda spelling: _number(decode(spelling).lstrip()))
    TABLE.function(name, "+-", lambda value: encode(as_text(value)) if is_number(value) else None, exact=False)


_spelt_as("atom_chars string_chars", make_list, _of_characters)
_spelt_as("atom_codes string_codes", _codes, _of_codes)
_spelt_as("atom_string string_to_atom", str, _made_text)
TEXT_RESULTS["atom_string", 2] = TEXT_RESULTS["string_to_atom", 2] = 1
_number_spelt_as("number_chars", make_list, _of_characters)
_number_spelt_as("number_codes", _codes, _of_codes)
_number_spelt_as("number_string", str, as_text)
TABLE.function("atom_number", "+-", lambda text: _number(as_text(text)))
TABLE.function("atom_number", "-+", lambda value: as_text(value) if is_number(value) else None, exact=False)
TABLE.function("char_code", "+-", lambda character: ord(as_character(character)))
TABLE.function("char_code", "-+", _of_code)
TABLE.join_either_way("char_code", 2)
for _name in ("atom_length", "string_length"):
    TABLE.function(_name, "+-", lambda text: len(as_text(text)))
for _name in ("upcase_atom", "string_upper"):
    _makes_text(_name, "+-", lambda text: (text if type(text) is str else as_text(text)).upper())
for _name in ("downcase_atom", "string_lower"):
    _makes_text(_name, "+-", lambda text: (text if type(text) is str else as_text(text)).lower())
