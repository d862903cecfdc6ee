"""Terms as Python values and as JSON, and back."""

from collections.abc import Callable
from typing import Any

from .errors import KBError
from .terms import CONS, NIL, Struct, Term, Var, make_list, number, split_list


def from_python(value: object) -> Term:
    """A value is never parsed: text stays text. True, False and None go in as `true`, `false` and `null`."""
    if type(value) is str or type(value) is int or type(value) is Struct:
        return value
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, float):
        return number(float(value))
    if isinstance(value, list | tuple):
        return make_list([from_python(item) for item in value])
    if isinstance(value, str | int):
        return str.__str__(value) if isinstance(value, str) else int(value)
    if hasattr(value, "tolist"):
        return from_python(value.tolist())
    raise KBError(f"a Python `{type(value).__name__}` cannot be a term")


def to_python(term: Term) -> Any:
    """Text, a number or a list; any other compound, and a variable, stays the term that it is."""
    if type(term) is Struct and (term is NIL or term.name == CONS):
        items, tail = split_list(term)
        if tail is NIL:
            return [to_python(item) for item in items]
    return term


def to_json(term: Term, name: Callable[[Var], str]) -> Any:
    """`name` gives each variable's name."""
    if type(term) is Var:
        return {"var": name(term)}
    if type(term) is not Struct:
        return term
    items, tail = split_list(term)
    if tail is NIL:
        return [to_json(item, name) for item in items]
    return {"functor": term.name, "args": [to_json(arg, name) for arg in term.args]}
