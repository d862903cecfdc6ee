"""`field/3`, which walks a document. An object is a list of `Key = Value`, and any other list is an array."""

from collections.abc import Iterator
from functools import lru_cache

from ....kb.terms import CONS, NIL, Row, Struct, Term, make_list, split_list
from .arithmetic import BadValue
from .modes import PER_ITEM, PER_RANGE, BuiltinTable, Mode, Solutions

TABLE = BuiltinTable()
FIELD = ("field", 3)

_SEARCHED = 24  # members that are searched in turn; past these, an index soon costs less
_INDEXES = 64  # long objects and arrays whose index is kept, which is more than one rule walks at a time


def is_object(term: Term) -> bool:
    """Whether it is an object with at least one member. An empty one is `[]`, as an empty array is."""
    return type(term) is Struct and term.name == CONS and _is_member(term.args[0])


def _is_member(item: Term) -> bool:
    return type(item) is Struct and item.name == "=" and len(item.args) == 2


def members(node: Term) -> dict[Term, Term]:
    """The value at each key of an object (the first, if it has two), or at each position of an array from 0."""
    _refuse_braces(node)
    items = split_list(node)[0]
    if is_object(node):
        pairs = [item.args for item in items if type(item) is Struct and _is_member(item)]
        return {pair[0]: pair[1] for pair in (*pairs, *reversed(pairs))}
    return dict(enumerate(items))


@lru_cache(maxsize=_INDEXES)
def _index(_identity: int, node: Term) -> dict[Term, Term]:
    """The members, kept by the node's identity, since comparing two equal documents takes as long as listing them."""
    return members(node)


def _child(node: Term, key: Term) -> Term | None:
    """The value at one key or position. It runs for every step of every path, so it calls nothing if it can help it."""
    rest, position, by_key = node, 0, False
    while type(rest) is Struct and rest.name == CONS:
        item, rest = rest.args
        if type(item) is Struct and item.name == "=" and len(item.args) == 2 and (by_key or not position):
            if item.args[0] == key:
                return item.args[1]
            by_key = True
        elif position == key and not by_key:
            return item
        if (position := position + 1) == _SEARCHED:
            return _index(id(node), node).get(key)
    _refuse_braces(node)
    return None


def _refuse_braces(node: Term) -> None:
    """An object written as in JSON would have no fields, so a rule that looks for a fault in it would find none."""
    if type(node) is Struct and node.name == "{}":
        raise BadValue(node, "a document", "write an object as a list, such as `[name = web, cpu = 2]`")


def _at(node: Term, path: Term) -> Term | None:
    """The value at the end of a path, or None if the document has nothing there."""
    found: Term | None = node
    rest = path
    while type(rest) is Struct and rest.name == CONS:
        key, rest = rest.args
        found = None if found is None else _child(found, key)
    if rest is not NIL:
        raise BadValue(path, "a list of keys and positions")
    return found


def fields(node: Term) -> Iterator[Row]:
    """Every path into a document, with the value there. The empty path gives the document itself."""
    pending: list[tuple[Row, Term]] = [((), node)]
    for path, value in pending:
        yield make_list(path), value
        pending += [((*path, key), child) for key, child in members(value).items()]


def _step(node: Term, key: Term) -> Solutions:
    return () if (child := _child(node, key)) is None else ((child,),)


TABLE.function("field", "++-", _at)
TABLE.add("field", "+--", lambda node: list(fields(node)), PER_RANGE)

STEP_MODES = (
    Mode((0, 1), _step),
    Mode((0,), lambda node: list(members(node).items()), PER_ITEM),
)  # of one step of a path: node, key and child
