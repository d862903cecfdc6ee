"""Builtins that compare terms, test their types, take them apart, and count."""

import math
from itertools import count

from ....kb.terms import NIL, Row, Struct, Term, is_number, key_of, list_items, make_list, struct
from .arithmetic import BadValue, evaluate
from .modes import MAX_ITEMS, PER_RANGE, BuiltinTable, Solutions, as_integer, as_list, first_only, within_limit
from .order import compare_terms, in_order

TABLE = BuiltinTable()

_MAX_RANGE = 100_000_000  # numbers in a `between`; a longer range could not be listed, and is taken as endless
_USUAL_ARITY = 3  # the rows that the planner expects from `arg`

TABLE.test("==", 2, lambda a, b: a == b)
for _name in ("\\==", "\\=", "dif"):
    TABLE.test(_name, 2, lambda a, b: a != b)
for _name in ("<", ">", "=<", ">="):
    TABLE.test(f"@{_name}", 2, in_order(_name))
TABLE.function("compare", "-++", compare_terms)
TABLE.test("atom", 1, lambda a: type(a) is str)
TABLE.test("string", 1, lambda a: type(a) is str)
TABLE.test("number", 1, is_number)
TABLE.test("integer", 1, lambda a: type(a) is int)
TABLE.test("float", 1, lambda a: type(a) is float)
TABLE.test("atomic", 1, lambda a: type(a) is not Struct or a is NIL)
TABLE.test("compound", 1, lambda a: type(a) is Struct and a is not NIL)
TABLE.test("callable", 1, lambda a: not is_number(a) and a is not NIL)
TABLE.test("is_list", 1, lambda a: list_items(a) is not None)


# Numbers


def _between(low: Term, high: Term) -> Solutions:
    if high in ("inf", "infinite") or as_integer(high) - as_integer(low) > _MAX_RANGE:
        return first_only(zip(count(as_integer(low))), MAX_ITEMS, "between")
    return zip(range(as_integer(low), as_integer(high) + 1))


def _is_between(low: Term, high: Term, value: Term) -> bool:
    least, most = as_integer(low), math.inf if high in ("inf", "infinite") else as_integer(high)
    return type(value) is int and least <= value <= most


def _numlist(low: Term, high: Term) -> Term | None:
    length = within_limit(as_integer(high) - as_integer(low) + 1)
    return make_list(range(as_integer(low), as_integer(high) + 1)) if length > 0 else None


def _combined(operator: str, a: Term, b: Term) -> Term:
    for operand in (a, b):
        if not is_number(operand):
            raise BadValue(operand, "a number")
    return evaluate(Struct(operator, (a, b)))


def _addend(known: Term, whole: Term) -> Term | None:
    """The difference, if adding it back gives the whole. As sums are rounded, other numbers may do so too."""
    difference = _combined("-", whole, known)
    return difference if _combined("+", known, difference) == whole else None


TABLE.test("between", 3, _is_between)
TABLE.add("between", "++-", _between, PER_RANGE, lazy=True)
TABLE.function("numlist", "++-", _numlist)
TABLE.function("succ", "+-", lambda a: as_integer(a) + 1 if as_integer(a) >= 0 else None)
TABLE.function("succ", "-+", lambda b: as_integer(b) - 1 if as_integer(b) > 0 else None)
TABLE.join_either_way("succ", 2)
TABLE.function("plus", "++-", lambda a, b: _combined("+", a, b))
TABLE.function("plus", "+-+", _addend, exact=False)
TABLE.function("plus", "-++", _addend, exact=False)


# Compounds


def _compose(parts: Term) -> Term:
    if not (items := as_list(parts)):
        raise BadValue(parts, "a list that starts with a name")
    name, *args = items
    if type(name) is not str and (args or _parts(name) != (name,)):
        raise BadValue(name, "a name")
    return struct(str(name), *args) if args else name


def _parts(term: Term) -> Row:
    return (key_of(term)[0], *term.args) if type(term) is Struct and term is not NIL else (term,)


TABLE.function("=..", "+-", lambda term: make_list(_parts(term)))
TABLE.function("=..", "-+", _compose)
TABLE.join_either_way("=..", 2)
TABLE.add("functor", "+--", lambda term: [(_parts(term)[0], len(_parts(term)) - 1)])
TABLE.add("arg", "-+-", lambda term: list(enumerate(_parts(term)[1:], 1)), _USUAL_ARITY)
