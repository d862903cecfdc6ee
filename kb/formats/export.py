"""Columns of terms as text: `.kb` facts, CSV and JSON. Each works a column at a time, for the sake of large results."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from json.encoder import encode_basestring

from ..clauses import Clause
from ..syntax.operators import INFIX, PREFIX
from ..syntax.writer import write, write_clause, write_number, write_text
from ..terms import CONS, Struct, Term, Var, is_ground
from ..values import NULL, to_json
from .texts import guarded, is_number

Columns = Sequence[Sequence[Term]]

_BARE_ATOMS = re.compile(r"(?>[a-z][a-zA-Z0-9_]*+ )*+")
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")  # for a terminal, or a reader of lines


def _written(column: Sequence[Term], text: Callable[[str], str], compound: Callable[[Term], str]) -> list[str]:
    kinds = set(map(type, column))
    if kinds <= {int, float} and (not column or max(max(column), -min(column)) < 1e300):  # type: ignore[type-var, operator]
        return list(map(repr, column))
    if kinds == {str}:
        distinct: dict[Term, str] = {term: text(term) for term in set(column)}  # type: ignore[arg-type]
        return list(map(distinct.__getitem__, column))
    return [
        text(term)
        if isinstance(term, str)
        else compound(term)
        if isinstance(term, Struct | Var)
        else write_number(term)
        for term in column
    ]


def _all_bare(column: Sequence[Term]) -> bool:
    """Whether it is all atoms that no format quotes or escapes."""
    try:
        text = " ".join(column) + " "  # type: ignore[arg-type]
    except TypeError:
        return False
    return text.count(" ") == len(column) and bool(_BARE_ATOMS.fullmatch(text))


def term_texts(column: Sequence[Term]) -> list[str]:
    """Each term as an argument is written. Variables are named within each term alone."""
    return list(column) if _all_bare(column) else _written(column, write_text, lambda term: write(term, 999))  # type: ignore[arg-type]


def _filled(pieces: Sequence[str], columns: Sequence[Iterable[str]]) -> Iterator[str]:
    """For each row, its cells set between these pieces."""
    parts = [part for piece, column in zip(pieces, columns) for part in (repeat(piece), column)]
    return map("".join, zip(*parts, repeat(pieces[-1])))


def facts_text(name: str, columns: Columns) -> str:
    """A fact to a line. There is at least one column."""
    compounds = [column for column in columns if {Struct, Var} & set(map(type, column))]
    if name in (*INFIX, *PREFIX, CONS) or not all(all(map(is_ground, column)) for column in compounds):
        return "".join(write_clause(Clause(Struct(name, row))) + "\n" for row in zip(*columns))
    pieces = [f"{write_text(name)}(", *[", "] * (len(columns) - 1), ").\n"]
    return "".join(_filled(pieces, [term_texts(column) for column in columns]))


def spreadsheet_text(header: Sequence[str], columns: Columns, suffix: str) -> str | None:
    """A CSV or TSV file, if the suffix names one. A byte-order mark tells a spreadsheet that it is UTF-8."""
    if suffix not in (".csv", ".tsv"):
        return None
    text = _delimited_text(header, columns, "," if suffix == ".csv" else "\t")
    return text if text.isascii() else "\ufeff" + text


def _delimited_text(header: Sequence[str], columns: Columns, separator: str) -> str:
    """`null` is an empty cell. Text that a spreadsheet would run as a formula has an apostrophe before it."""
    special = re.compile(r'[,;|\t"\r\n]|^\s|\s$')
    empty = "" if len(columns) > 1 else NULL  # an empty line is no row

    def cell(text: str) -> str:
        if text == NULL:
            return empty
        text = guarded(text)
        quoted = not text or special.search(text) or (text[0].isdigit() and (text.isdigit() or is_number(text)))
        return '"' + text.replace('"', '""') + '"' if quoted else text

    cells = [
        term_texts(column)
        if _all_bare(column) and NULL not in column
        else _written(column, cell, lambda term: cell(write(term)))
        for column in columns
    ]
    return "\n".join([separator.join(map(cell, header)), *map(separator.join, zip(*cells)), ""])


def json_objects(keys: Sequence[str], columns: Columns) -> Iterator[str]:
    """An object for each row. There is at least one column."""

    def compound(term: Term) -> str:
        return safe_json(json.dumps(to_json(term, lambda variable: variable.name), ensure_ascii=False))

    quotes = ['"' if _all_bare(column) else "" for column in columns]
    cells = [
        term_texts(column) if quote else _written(column, lambda text: safe_json(encode_basestring(text)), compound)
        for column, quote in zip(columns, quotes)
    ]
    openers = ["{", *(f"{quote}, " for quote in quotes)]
    pieces = [f"{opener}{encode_basestring(key)}: {quote}" for opener, key, quote in zip(openers, keys, quotes)]
    return _filled([*pieces, quotes[-1] + "}"], cells)


def safe_json(text: str) -> str:
    return text if text.isprintable() else _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
