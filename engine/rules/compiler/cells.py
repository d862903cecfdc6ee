"""Terms whose variables are bound in place. A trail lists the bindings, so that backtracking can take them back.

Built-in types are used because they are the quickest to make and to tell apart:

- a variable is a cell, the list `[value or None, name, whether a compound may hold it]`;
- a compound that may hold cells is the tuple `(name, *arguments)`;
- anything else is an ordinary term, and is ground, so it is never searched or copied.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

from ....kb.terms import CONS, Row, Struct, Term, Var

Value: TypeAlias = Any
Cell: TypeAlias = list[Any]
Trail: TypeAlias = list[Cell]
_Item = TypeVar("_Item")

# How far a value is instantiated. The last is for one that is too large to look through at every goal.
KINDS = 6
GROUND, FREE, CLOSED_LIST, OPEN_LIST, PARTIAL, LARGE = range(KINDS)
_MAX_LOOK = 32  # compounds; enough for the lists of a puzzle


def followed(value: Value) -> Value:
    """What a value is bound to, at the top only."""
    while type(value) is list and value[0] is not None:
        value = value[0]
    return value


def compound(name: str, *args: Value) -> Value:
    """A compound of these values. It is an ordinary term if they all are."""
    parts, ground = [name], True
    for arg in args:
        while type(arg) is list:
            if arg[0] is None:
                arg[2], ground = True, False
                break
            arg = arg[0]
        else:
            ground = ground and type(arg) is not tuple
        parts.append(arg)
    return Struct(name, tuple(parts[1:])) if ground else tuple(parts)


def bind(cell: Cell, value: Value, trail: Trail) -> bool:
    """Bind a free cell to a compound, with the occurs check. A cell that no compound holds needs no search."""
    if cell[2] and type(value) is tuple and _occurs(cell, value):
        return False
    cell[0] = value
    trail.append(cell)
    return True


def _occurs(cell: Cell, value: tuple[Value, ...]) -> bool:
    pending, seen = [value], set()
    for part in pending:
        for arg in part:
            while type(arg) is list and arg[0] is not None:
                arg = arg[0]
            if arg is cell:
                return True
            if type(arg) is tuple and id(arg) not in seen:
                seen.add(id(arg))
                pending.append(arg)
    return False


def unify(left: Sequence[Value], right: Sequence[Value], trail: Trail) -> bool:
    """Unify two rows. Where two cells meet, the left one is bound. After a failure the caller must undo the trail."""
    later: Any = None  # the pairs of compounds still to do, as a chain
    while True:
        place = -1
        for a in left:
            b = right[place := place + 1]
            while type(a) is list and a[0] is not None:
                a = a[0]
            while type(b) is list and b[0] is not None:
                b = b[0]
            if a is b:
                continue
            if type(a) is not list:
                if type(b) is list:
                    a, b = b, a
                elif type(a) is not tuple and type(b) is not tuple:
                    if a != b:
                        return False
                    continue
                else:
                    a = (a.name, *a.args) if type(a) is Struct else a
                    b = (b.name, *b.args) if type(b) is Struct else b
                    if type(a) is not type(b) or len(a) != len(b):
                        return False
                    later = a, b, later
                    continue
            if a[2]:
                if type(b) is list:
                    b[2] = True
                elif type(b) is tuple and _occurs(a, b):
                    return False
            a[0] = b
            trail.append(a)
        if later is None:
            return True
        left, right, later = later


def each_unifier(rows: Iterable[Any], targets: Sequence[Value], item: _Item, trail: Trail) -> Iterator[_Item]:
    """Give `item` once for each row that unifies with the targets, while those bindings hold."""
    mark = len(trail)
    for row in rows:
        if unify(row, targets, trail):
            yield item
        while len(trail) > mark:
            trail.pop()[0] = None


def each_value(rows: Iterable[Row], targets: Sequence[Cell], item: _Item, trail: Trail) -> Iterator[_Item]:
    """The same, for ground rows and targets that are distinct free cells."""
    trail += targets
    mark = len(trail)
    for row in rows:
        while len(trail) > mark:
            trail.pop()[0] = None
        for cell, value in zip(targets, row):
            cell[0] = value
        yield item


def instantiation(value: tuple[Value, ...]) -> int:
    """How far a compound is instantiated, as far as a bounded look can tell."""
    tail: Value = value
    length = 0
    while type(tail) is tuple and tail[0] == CONS:
        tail, length = tail[-1], length + 1
        while type(tail) is list and tail[0] is not None:
            tail = tail[0]
        if length > _MAX_LOOK:
            return LARGE
    if type(tail) is list:
        return OPEN_LIST
    pending = [value]
    for part in pending:
        for arg in part:
            while type(arg) is list:
                if (arg := arg[0]) is None:
                    return PARTIAL if type(tail) is tuple else CLOSED_LIST
            if type(arg) is tuple:
                pending.append(arg)
        if len(pending) > _MAX_LOOK:
            return LARGE
    return GROUND


def to_terms(values: Iterable[Value], cells: dict[Var, Cell] | None = None) -> Row:
    """Ordinary terms for some values as they are bound now. Each free cell becomes a variable, noted in `cells`."""
    made: dict[int, Term] = {}
    outer: list[tuple[Value, Iterator[Value], list[Term]]] = []
    whole: Value = None
    remaining, done = iter(values), list[Term]()
    while True:
        for arg in remaining:
            while type(arg) is list and arg[0] is not None:
                arg = arg[0]
            if type(arg) is tuple and id(arg) not in made:
                outer.append((whole, remaining, done))
                whole, remaining, done = arg, iter(arg[1:]), []
                break
            if type(arg) is list and id(arg) not in made:
                made[id(arg)] = variable = Var(arg[1])
                if cells is not None:
                    cells[variable] = arg
            done.append(made[id(arg)] if type(arg) is list or type(arg) is tuple else arg)
        else:
            if not outer:
                return tuple(done)
            built = made[id(whole)] = Struct(whole[0], tuple(done))
            whole, remaining, done = outer.pop()
            done.append(built)


def to_values(terms: Iterable[Term], cells: dict[Var, Cell]) -> tuple[Value, ...]:
    """Values for some ordinary terms. A variable that is not in `cells` gets a new cell there."""
    made: dict[int, Value] = {}
    outer: list[tuple[Any, Iterator[Term], list[Value]]] = []
    whole: Any = None
    remaining, done = iter(terms), list[Value]()
    while True:
        for arg in remaining:
            if type(arg) is Var:
                done.append(cells.get(arg) or cells.setdefault(arg, [None, arg.name, False]))
            elif type(arg) is not Struct or arg.ground or id(arg) in made:
                done.append(made.get(id(arg), arg))
            else:
                outer.append((whole, remaining, done))
                whole, remaining, done = arg, iter(arg.args), []
                break
        else:
            if not outer:
                return tuple(done)
            built = made[id(whole)] = compound(whole.name, *done)
            whole, remaining, done = outer.pop()
            done.append(built)
