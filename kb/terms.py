"""Terms. Text is `str`; a number is an `int`, or a `float` that is not whole; the rest are `Var` and `Struct`."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, ClassVar, TypeAlias, TypeVar, Union

from .errors import EvaluationError, LimitError, Source
from .limits import MAX_LENGTH, MAX_NESTING

Term: TypeAlias = Union[str, int, float, "Var", "Struct"]
Row: TypeAlias = tuple[Term, ...]
Key: TypeAlias = tuple[str, int]  # a predicate: name and arity
_Item = TypeVar("_Item")

CONS = "[|]"
_CONS_HASH, _EQUALS_HASH = hash(CONS), hash("=")
_PICKLED_NESTED = 32  # compounds in a term; `pickle` recurses into each, so it would overflow on many
EXACT_FLOATS = 1e15  # below this, a whole float is the integer that its digits spell


class Var:
    """A logic variable. It is equal only to itself; the name is for display."""

    __slots__ = ("name",)

    def __init__(self, name: str = "_") -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


class InternalName(str):
    """The name of a predicate or a compound that kbshell makes for itself. No name of the user's is equal to it."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and str.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other


class ByName(str):
    """The name of a goal that was written with its columns' names. It is equal to the plain name (see names.py)."""

    plain: str
    columns: tuple[str, ...]  # one for each argument
    written: dict[int, str]  # the positions that were named, in the order and with the spelling that they had
    source: Source | None
    key: tuple[int, ...] | None = None  # the positions of the relation's key, if it has one

    @classmethod
    def of(cls, plain: str, columns: Sequence[str], written: dict[int, str], source: Source | None = None) -> "ByName":
        name = cls(plain)
        name.plain, name.columns, name.written, name.source = plain, tuple(columns), written, source
        return name

    def spelling(self, position: int) -> str:
        return self.written.get(position, self.columns[position])


class Struct:
    """An immutable compound term. Hash, groundness and depth are worked out on first use, without recursion."""

    __slots__ = ("name", "args", "_hash", "_ground", "_depth", "_size")
    __match_args__ = ("name", "args")
    to_text: ClassVar[Callable[["Struct"], str]]  # set by syntax/writer.py, which this module cannot import
    _ground: bool
    _depth: int
    _size: int

    def __init__(self, name: str, args: Row) -> None:
        self.name = name
        self.args = args
        self._hash = 0

    def __hash__(self) -> int:
        return self._hash or self._survey()

    def __eq__(self, other: object) -> bool:
        if type(other) is not Struct or hash(self) != hash(other):
            return False
        pairs = [(self, other)]
        for left, right in pairs:
            if left.name != right.name or len(left.args) != len(right.args):
                return False
            for a, b in zip(left.args, right.args):
                if a is b:
                    continue
                if type(a) is Struct and type(b) is Struct:
                    pairs.append((a, b))
                elif a != b:
                    return False
        return True

    def __reduce__(self) -> str | tuple[object, ...]:
        """For pickling and copying: `NIL` stays itself, a large term goes flat, and no hash is kept."""
        if self is NIL:
            return "NIL"
        return (Struct, (self.name, self.args)) if self.size < _PICKLED_NESTED else (_unflattened, (_flattened(self),))

    def __repr__(self) -> str:
        return Struct.to_text(self)

    @property
    def ground(self) -> bool:
        if not self._hash:
            self._survey()
        return self._ground

    @property
    def depth(self) -> int:
        """How deep it is nested, not counting the length of a list or a conjunction."""
        if not self._hash:
            self._survey()
        return self._depth

    @property
    def size(self) -> int:
        """How many compounds it has when it is written out."""
        if not self._hash:
            self._survey()
        return self._size

    def check_size(self) -> None:
        """Raise `LimitError` if it is too large to write out. Rules can build such a term cheaply, by sharing parts."""
        if self.depth > MAX_NESTING:
            raise LimitError(f"a term may be nested at most {MAX_NESTING:,} deep")
        if self._size > 2 * MAX_LENGTH:
            raise LimitError(f"a term may have at most {2 * MAX_LENGTH:,} parts")

    def _survey(self) -> int:
        """Work out the hash, groundness, depth and size of this term and its parts. Returns the hash."""
        stack = [self]
        while stack:
            term = stack[-1]
            name, ground, depth, size = term.name, True, 0, 1
            mixed = hash(name)
            for arg in term.args:
                if type(arg) is not Struct:
                    mixed = hash((mixed, arg))
                    if type(arg) is Var:
                        ground = False
                elif arg._hash:
                    mixed = hash((mixed, arg._hash))
                    ground &= arg._ground
                    size += arg._size
                    if arg._depth > depth:
                        depth = arg._depth - (arg.name == name and name in (CONS, ",") and arg is term.args[-1])
                else:
                    for inner in term.args:
                        while type(inner) is Struct and not inner._hash:  # all of a list at once
                            stack.append(inner)
                            inner = inner.args[-1] if inner.args else 0
                    break
            else:
                stack.pop()
                term._ground, term._depth, term._size = ground, depth + 1, size
                term._hash = mixed or 1
        return self._hash


NIL = Struct("[]", ())  # a compound, so that the text '[]' stays text
_NIL_HASH = hash(NIL)


def _flattened(term: Struct) -> list[tuple[str, list[Any]]]:
    """The distinct compounds of a term, parts before wholes. In their arguments, `(n,)` stands for the nth of them."""
    parts: list[tuple[str, list[Any]]] = []
    marks: dict[int, object] = {id(NIL): NIL}
    stack = [term]
    while stack:
        if waiting := [arg for arg in stack[-1].args if type(arg) is Struct and id(arg) not in marks]:
            stack += waiting
        elif id(part := stack.pop()) not in marks:
            marks[id(part)] = (len(parts),)
            parts.append((part.name, [marks.get(id(arg), arg) for arg in part.args]))
    return parts


def _unflattened(parts: list[tuple[str, list[Any]]]) -> Struct:
    made: list[Struct] = []
    for name, args in parts:
        made.append(Struct(name, tuple([made[arg[0]] if type(arg) is tuple else arg for arg in args])))
    return made[-1]


def struct(name: str, *args: Term) -> Term:
    """`name(args)`, or the bare name when there are none."""
    return Struct(name, args) if args else name


def number(value: float) -> int | float:
    """The term for a float: numbers equal in value are one term, so a whole one is an integer."""
    if value.is_integer():
        if abs(value) < EXACT_FLOATS:
            return int(value)
        return int(Decimal(repr(value)))
    if not math.isfinite(value):
        raise EvaluationError(f"`{value}` is not a number that can be stored")
    return value


def is_number(term: object) -> bool:
    return type(term) is int or type(term) is float


def is_ground(term: Term) -> bool:
    return term.ground if type(term) is Struct else type(term) is not Var


def has_compound(terms: Iterable[Term]) -> bool:
    """Whether one of the terms is a compound with variables, which has to be built or taken apart."""
    return any(type(term) is Struct and not term.ground for term in terms)


def key_of(atom: Term) -> Key:
    """The predicate of an atomic goal."""
    if type(atom) is not Struct:
        return atom if isinstance(atom, str) else str(atom), 0
    return atom.name.plain if type(atom.name) is ByName else atom.name, len(atom.args)


def is_internal(key: Key) -> bool:
    """Whether kbshell made the predicate for itself, so that it is never shown."""
    return type(key[0]) is InternalName


def indicator(key: Key) -> Term:
    """A predicate as the term `name/arity`."""
    return Struct("/", key)


def indicated_key(term: Term) -> Key | None:
    """The predicate that a term `name/arity` stands for."""
    match term:
        case Struct("/", (str(name), int(arity))) if arity >= 0:
            return name, arity
    return None


def args_of(atom: Term) -> Row:
    return atom.args if type(atom) is Struct else ()


def make_list(items: Sequence[Term], tail: Term = NIL) -> Term:
    for item in reversed(items):
        tail = Struct(CONS, (item, tail))
    return tail


def document_list(values: Sequence[Term], keys: Sequence[str] | None = None) -> Term:
    """The list of some values, or with `keys` the list of `Key = Value`.

    It works out the hash, depth and size of each cell as it builds it, which is three times as quick as leaving that to
    `Struct._survey`. The two must give the same results.
    """
    tail, mixed, depth, size, new = NIL, _NIL_HASH, 2, 1, object.__new__
    for place in range(len(values) - 1, -1, -1):
        item = values[place]
        if type(item) is not Struct and type(item) is not Var:
            inner: object = item
            item_depth = item_size = 0
        elif type(item) is Struct and (item._hash or item._survey()) and item._ground:
            inner, item_depth, item_size = item._hash, item._depth, item._size
        else:
            return make_list(values if keys is None else [Struct("=", pair) for pair in zip(keys, values)])
        if keys is not None:
            member = new(Struct)
            member.name, member.args, item = "=", (keys[place], item), member
            item._hash = inner = hash((hash((_EQUALS_HASH, keys[place])), inner)) or 1
            item._ground, item._depth, item._size = True, (item_depth := item_depth + 1), (item_size := item_size + 1)
        cell = new(Struct)
        cell.name, cell.args, tail = CONS, (item, tail), cell
        tail._hash = mixed = hash((hash((_CONS_HASH, inner)), mixed)) or 1
        if item_depth >= depth:
            depth = item_depth + 1
        tail._ground, tail._depth, tail._size = True, depth, (size := size + item_size + 1)
    return tail


def split_list(term: Term) -> tuple[list[Term], Term]:
    """The leading items of a list, and what follows them."""
    items = []
    while type(term) is Struct and term.name == CONS and len(term.args) == 2:
        item, term = term.args
        items.append(item)
    return items, term


def list_items(term: Term) -> list[Term] | None:
    """The items of a proper list, or None."""
    items, tail = split_list(term)
    return items if tail is NIL else None


def subterms(*terms: Term) -> Iterator[Term]:
    """Every subterm, from left to right, parents first."""
    stack = list(reversed(terms))
    while stack:
        term = stack.pop()
        yield term
        if type(term) is Struct:
            stack.extend(reversed(term.args))


def occurrences(terms: Iterable[Term]) -> list[Var]:
    """Every occurrence of a variable, from left to right."""
    found = []
    for term in terms:
        if type(term) is Var:
            found.append(term)
        elif type(term) is Struct:
            stack: list[Term] = [term]
            while stack:
                inner = stack.pop()
                if type(inner) is Var:
                    found.append(inner)
                elif type(inner) is Struct and not (inner._hash and inner._ground):
                    stack.extend(inner.args[::-1])
    return found


def variables(*terms: Term) -> list[Var]:
    """The distinct variables, in order of first occurrence."""
    return list(dict.fromkeys(occurrences(terms)))


def standard_order(term: Term) -> tuple[object, ...]:
    """A sort key: variables, numbers, text, then compounds by arity, name and arguments. It is flat at any depth."""
    if type(term) is str:
        return (2, term)
    if type(term) is not Struct:
        return (0, term.name) if type(term) is Var else (1, term)
    term.check_size()
    key: list[object] = []
    for part in subterms(term):
        key += (3, len(part.args), part.name) if type(part) is Struct else standard_order(part)
    return tuple(key)


def in_standard_order(items: Collection[_Item], key: Callable[[Any], Any] = standard_order) -> list[_Item]:
    """The terms, sorted in the standard order. To sort rows, give `row_order` as the key."""
    try:
        return sorted(items)  # type: ignore[type-var]  # the same order, much faster, on all text or all numbers
    except TypeError:
        return sorted(items, key=key)


def row_order(row: Iterable[Term]) -> list[tuple[object, ...]]:
    """A sort key for rows."""
    return [standard_order(term) for term in row]
