"""Terms as Python values and as JSON, and back."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from os import PathLike
from typing import Any

from .errors import KBError, LimitError
from .limits import MAX_NESTING
from .numbers import AMOUNT_PLACES, UNROUNDED, stored
from .stack import recursive
from .terms import CONS, NIL, Struct, Term, Var, document_list, make_list, number, split_list, struct, subterms

NULL = "null"
JSON_LITERALS = {NULL: None, "true": True, "false": False}
_LITERAL_NAMES = {value: name for name, value in JSON_LITERALS.items()}
_SHALLOW = 6  # levels of a document that are read with no check on the room in the stack
_MIDNIGHT = "T00:00:00"


def from_python(value: Any, depth: int = 0) -> Term:
    """A value is never parsed: text stays text. True, False and None go in as `true`, `false` and `null`.

    A list is a list, a mapping is a list of `Key = Value`, and NaN inside either is `null`.
    """
    if type(value) is str or type(value) is int or (type(value) is Struct and all(map(_is_term, subterms(value)))):
        return value
    if (type(value) is dict or type(value) is list) and depth < _SHALLOW:
        return _document(value, depth + 1)
    if value is None or type(value) is bool:
        return _LITERAL_NAMES[value]
    if isinstance(value, float):
        return NULL if depth and value != value else number(float(value))
    return _compound_from_python(value, depth)


@recursive
def _compound_from_python(value: Any, depth: int) -> Term:
    if depth > MAX_NESTING:
        raise LimitError(f"a term may be nested at most {MAX_NESTING:,} deep")
    if type(value) is Struct and isinstance(value.name, str) and isinstance(value.args, list | tuple):
        return struct(value.name, *[arg if type(arg) is Var else from_python(arg, depth + 1) for arg in value.args])
    if isinstance(value, list | tuple | Mapping):
        return _document(value, depth + 1)
    if isinstance(value, str | int):
        return str.__str__(value) if isinstance(value, str) else int(value)
    return from_python(_plain(value), depth + 1)


def _document(node: Any, depth: int) -> Term:
    """A list or a mapping whose items are at this depth."""
    is_list = type(node) is not dict and isinstance(node, list | tuple)
    values = []
    for item in node if is_list else node.values():
        if (kind := type(item)) is str or kind is int:
            values.append(item)
        elif (kind is dict or kind is list) and depth < _SHALLOW:  # as `from_python` would, with one call fewer
            values.append(_document(item, depth + 1))
        else:
            values.append(from_python(item, depth))
    if is_list:
        return document_list(values)
    for key in node:
        if type(key) is not str:
            return make_list([Struct("=", pair) for pair in zip(map(from_python, node), values)])
    return document_list(values, list(node))


def _is_term(part: Any) -> bool:
    """At its top. A compound that the user made may hold any Python value."""
    if type(part) is Struct:
        return part is NIL or (type(part.name) is str and type(part.args) is tuple and bool(part.args))
    return type(part) in (str, int, Var) or (type(part) is float and part % 1 > 0)


def _plain(value: Any) -> object:
    """A date, a duration, a path, an exact number or something of numpy's, as a built-in value."""
    if isinstance(value, datetime):
        return value.isoformat().removesuffix(_MIDNIGHT)
    if isinstance(value, PathLike) or any(kind.__module__ == "uuid" for kind in type(value).__mro__):
        return str(value)  # importing `uuid` to ask would slow start-up
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value / timedelta(seconds=1)
    if isinstance(value, Decimal):
        return stored(value) if value.is_finite() else float(value)
    if isinstance(value, Fraction):
        scaled = value * 10**AMOUNT_PLACES
        return UNROUNDED.scaleb(scaled.numerator, -AMOUNT_PLACES) if scaled.denominator == 1 else float(value)
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    if kind == "M":
        coarse = value.astype("datetime64[us]")  # Python's own have no nanoseconds
        return str(value) if value.ndim == 0 and coarse < value else coarse.tolist()
    if kind == "f":  # by way of text, so that a single-precision 0.1 is 0.1
        return (value if value.dtype.itemsize == 8 else value.astype(str).astype(float)).tolist()
    if kind is not None and kind != "m":
        return value.tolist()
    raise KBError(f"a Python `{type(value).__name__}` cannot be a term; pass text, a number, a list or a date")


def column_from_python(cells: Sequence[Any]) -> Sequence[Term]:
    """A column of a table, in which NaN and its like are empty cells."""
    kinds = set(map(type, cells))
    if kinds <= {str, int}:
        return cells
    # A finite float that is not whole is a term already.
    terms = [
        cell if type(cell) is float and cell % 1 > 0 or type(cell) in (str, int) else _cell(cell) for cell in cells
    ]
    clocks = {kind for kind in kinds if issubclass(kind, datetime) or kind.__name__ == "datetime64"}
    if clocks and any(type(cell) in clocks and "T" in str(term) for cell, term in zip(cells, terms)):
        # Beside other times of day, midnight is one of them, and must not stand for the whole day.
        is_midnight = [
            type(cell) in clocks and term != NULL and "T" not in str(term) for cell, term in zip(cells, terms)
        ]
        return [f"{term}{_MIDNIGHT}" if midnight else term for term, midnight in zip(terms, is_midnight)]
    return terms


def _cell(value: Any) -> Term:
    is_scalar = type(value) is not Struct and getattr(value, "shape", ()) == ()
    if type(value).__name__ == "NAType" or (is_scalar and value != value):
        return NULL
    term = from_python(value)
    if type(term) is Struct and not term.ground:
        raise KBError(f"`{term}` has a variable, so it cannot be in a table")
    return term


def to_python(term: Term) -> Any:
    """Text, a number or a list; any other compound, and a variable, stays the term that it is."""
    if type(term) is Struct and (term is NIL or term.name == CONS):
        items, tail = split_list(term)
        if tail is NIL:
            return [_nested_to_python(item) if type(item) is Struct else item for item in items]
    return term


_nested_to_python = recursive(to_python)


def to_json(term: Term, literals: bool = False) -> Any:
    """With `literals`, the atoms `null`, `true` and `false` are JSON's own, and not strings."""
    if type(term) is Var:
        return {"var": term.name}
    if type(term) is not Struct:
        return JSON_LITERALS.get(term, term) if literals and type(term) is str else term
    return _compound_to_json(term, literals)


@recursive
def _compound_to_json(term: Struct, literals: bool) -> Any:
    term.check_size()
    items, tail = split_list(term)
    if tail is NIL:
        return [to_json(item, literals) for item in items]
    return {"functor": term.name, "args": [to_json(arg, literals) for arg in term.args]}
