"""Columns of terms as text: `.kb` facts, CSV and JSON. Each works a column at a time, for the sake of large results."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import repeat
from json.encoder import encode_basestring
from typing import Any

from .. import formats
from ..clauses import Clause
from ..syntax.operators import ARGUMENT, operators_in_use
from ..syntax.writer import write, write_clause, write_number, write_text
from ..terms import CONS, Struct, Term, Var, is_ground
from ..values import JSON_LITERALS, NULL, to_json
from .files import needing
from .json_text import json_text, safe_json
from .sheet import guarded

Columns = Sequence[Sequence[Term]]

_SAMPLE = 1000  # terms from the start of a column, and as many from the rest, that show whether its terms repeat
# Columns, with a text to a line, that need no quotes in `.kb` text, and none in a CSV file.
_BARE_ATOMS = re.compile(r"(?>[a-z][a-zA-Z0-9_]*+\n)*+")
_BARE_CELLS = re.compile(rf'(?>(?!{NULL}\n)[^\W\d][^,;|\t"\r\n]*+(?<!\s)\n)*+')
_NEEDS_QUOTES = re.compile(r'[,;|\t"\r\n]|^\s|\s$')


def _written(
    column: Sequence[Any], text: Callable[[str], str], compound: Callable[[Term], str], bare: re.Pattern[str] | None
) -> list[str]:
    """Each term as text, by the function for its type. A column of texts that `bare` matches is kept as it is."""
    kinds = set(map(type, column))
    if kinds <= {int, float}:
        with suppress(ValueError):  # `repr` refuses long integers
            return list(map(repr, column))
    if kinds == {str}:
        if bare and (lines := "\n".join([*column, ""])).count("\n") == len(column) and bare.fullmatch(lines):
            return list(column)
        return list(map(text if looks_distinct(column) else cache(text), column))
    writers: dict[type, Callable[[Any], str]] = {str: text, Struct: compound, Var: compound}
    return [writers.get(type(term), write_number)(term) for term in column]


def looks_distinct(column: Sequence[Term]) -> bool:
    """Whether a column has so few repeats that finding them would cost more than it saves."""
    sample = [*column[:_SAMPLE], *column[_SAMPLE :: len(column) // _SAMPLE + 1]]
    return len(set(sample)) == len(sample)


def term_texts(column: Sequence[Term]) -> list[str]:
    """Each term as an argument is written. Variables are named within each term alone."""
    return _written(column, write_text, lambda term: write(term, ARGUMENT), _BARE_ATOMS)


def all_ground(columns: Columns) -> bool:
    return all(all(map(is_ground, column)) for column in columns if {Struct, Var} & set(map(type, column)))


def _filled(pieces: Sequence[str], columns: Sequence[Iterable[str]]) -> Iterator[str]:
    """The text of each row, in which its cells alternate with the fixed pieces."""
    parts = [part for piece, column in zip(pieces, columns) for part in (repeat(piece), column)]
    return map("".join, zip(*parts, repeat(pieces[-1])))


def facts_text(name: str, columns: Columns) -> str:
    """The rows of one or more columns as `.kb` text, with a fact to a line."""
    if name in operators_in_use() or name == CONS or not all_ground(columns):
        return "".join(write_clause(Clause(Struct(name, row))) + "\n" for row in zip(*columns))
    pieces = [f"{write_text(name)}(", *[", "] * (len(columns) - 1), ").\n"]
    return "".join(_filled(pieces, [term_texts(column) for column in columns]))


def delimited_text(header: Sequence[str], columns: Columns, separator: str) -> str:
    """A CSV or TSV file, in which `null` is an empty cell and no text can run as a spreadsheet's formula."""

    def cell(text: str) -> str:
        if text == NULL:
            return ""
        text = guarded(text)
        quoted = (
            not text
            or _NEEDS_QUOTES.search(text)
            or (text[0].isdigit() and (text.isdigit() or formats.is_numeral(text)))
        )
        return '"' + text.replace('"', '""') + '"' if quoted else text

    cells = [_written(column, cell, lambda term: cell(write(term)), _BARE_CELLS) for column in columns]
    rows, blank = list(map(separator.join, zip(*cells))), separator * (len(columns) - 1)
    rows = [NULL + row if row == blank else row for row in rows] if blank in rows else rows  # an empty row is no row
    heading = separator.join(map(cell, header))
    if separator == "\t" and any("\n" in row for row in rows) and heading[0] != '"':  # to show that quotes are meant
        heading = re.sub(r"^[^\t]*", r'"\g<0>"', heading)
    text = "\n".join([heading, *rows, ""])
    return text if text.isascii() else "\ufeff" + text  # the byte-order mark tells a spreadsheet that it is UTF-8


def workbook_bytes(header: Sequence[str], columns: Columns) -> bytes:
    """An `.xlsx` file with one sheet."""
    from .workbook_writer import write_workbook

    return write_workbook(header, columns)


def parquet_bytes(header: Sequence[str], columns: Columns) -> bytes:
    """A Parquet file."""
    with needing("parquet"):
        from .parquet_writer import write_parquet

    return write_parquet(header, columns)


def json_lines(header: Sequence[str], columns: Columns) -> str:
    """A JSON Lines file, with an object for each row."""
    return json_objects(header, columns, "\n", literals=True) + "\n" if columns and columns[0] else ""


def json_objects(keys: Sequence[str], columns: Columns, between: str, literals: bool = False) -> str:
    """A JSON object for each row of one or more columns, joined by `between`. `literals` is as for `to_json`."""
    text = (lambda atom: atom if atom in JSON_LITERALS else encode_basestring(atom)) if literals else encode_basestring
    pieces = [f"{', ' if i else '{'}{encode_basestring(key)}: " for i, key in enumerate(keys)]
    cells = [_written(column, text, lambda term: json_text(to_json(term, literals)), None) for column in columns]
    return safe_json(between.join(_filled([*pieces, "}"], cells)))
