"""What the `relation` statements of a predicate say: the names and types of its columns, its key, and if it is fixed.

A relation that came from a table with a header has names too. An empty cell, `null`, fits every type.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from .clauses import Statement
from .dates import read_date
from .errors import KBError, ReadError, Source, nearest
from .syntax.writer import write, write_all, write_column, write_text
from .terms import Key, Row, Struct, Term, Var, args_of, indicated_key, is_ground, is_number, key_of, list_items, struct
from .values import NULL


class ColumnType(NamedTuple):
    fits: Callable[[Term], bool]
    wording: str  # completes "this column takes ..."


TYPES = {
    "text": ColumnType(lambda value: type(value) is str, "text"),
    "integer": ColumnType(lambda value: type(value) is int, "an integer"),
    "number": ColumnType(is_number, "a number"),
    "date": ColumnType(
        lambda value: (date := read_date(value)) is not None and not date.is_timestamp, "a date such as '2021-03-25'"
    ),
    "timestamp": ColumnType(lambda value: read_date(value) is not None, "a timestamp such as '2021-03-25T09:30:00'"),
}
# A value of each type that a new name would not fit.
EXAMPLES: dict[object, Term] = {"integer": 1, "number": 1, "date": "2000-01-01", "timestamp": "2000-01-01T00:00:00"}


def folded(name: str) -> str:
    """A column's name without regard to case, spaces or underscores."""
    return "".join(name.replace("_", "").split()).casefold()


class Field(NamedTuple):
    """One column of a relation. Its type is a name in `TYPES`, the values that it may hold, or None for any term."""

    name: str
    type: str | tuple[Term, ...] | None = None

    def fits(self, value: Term) -> bool:
        if self.type is None or value == NULL:
            return True
        return TYPES[self.type].fits(value) if isinstance(self.type, str) else value in self.type

    def misfit(self, value: Term, relation: str) -> str:
        """The message for a value that does not fit."""
        takes = TYPES[self.type].wording if isinstance(self.type, str) else f"one of {_listed(self.type or ())}"
        advice = "; put it in quotes" if is_number(value) and self.fits(write(value)) else ""
        return f"the column `{self.name}` of `{write_text(relation)}` takes {takes}, not `{write(value)}`{advice}"


def _listed(terms: Sequence[Term]) -> str:
    return ", ".join(f"`{text}`" for text in write_all(list(terms)))


@dataclass(frozen=True)
class Declaration:
    """All that is declared of one predicate. `Store.declaration` gives it."""

    predicate: Key
    columns: tuple[Field, ...] = ()  # none if it has no names
    key: tuple[int, ...] | None = None  # the positions, from 0, that determine the others; () allows one row only
    fixed: bool = False  # no repair may change it
    signature: Statement | None = None  # the statement that lists its columns, unless they are a table's header
    key_source: Source | None = None  # where the key is declared

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def typed(self) -> list[tuple[int, Field]]:
        """The columns that have a type, with their positions."""
        return [(position, column) for position, column in enumerate(self.columns) if column.type is not None]

    def check(self, row: Row, source: Source | None = None) -> None:
        """Raise `KBError` unless each value of a row fits its column. A variable fits any."""
        for position, column in self.typed:
            if not column.fits(row[position]) and type(row[position]) is not Var:
                raise KBError(column.misfit(row[position], self.predicate[0]), source)

    def fits(self, row: Row) -> bool:
        """Whether each value of a row fits its column. A variable fits any."""
        return all(type(row[i]) is Var or column.fits(row[i]) for i, column in self.typed)

    def key_of(self, row: Row) -> Row:
        """The values of a row that no other row may share: the whole row, if no key is declared."""
        return row if self.key is None else tuple([row[position] for position in self.key])

    def same_key(self, row: Row) -> Row:
        """The pattern that matches just the rows with this row's key."""
        return tuple([value if self.key is None or i in self.key else Var() for i, value in enumerate(row)])

    def second_value(self, new: Row, old: Row, old_source: Source | None = None) -> str:
        """The message for a row whose key another has already."""
        name, place = self.predicate[0], f" at {old_source}" if old_source and old_source.line else ""
        facts = f"`{write(struct(name, *new))}` conflicts with `{write(struct(name, *old))}`{place}"
        return f"{facts}, since {self.uniqueness()}"

    def uniqueness(self) -> str:
        """What its key says, as a clause of a message."""
        names = [f"`{self.columns[i].name}`" if self.columns else f"argument {i + 1}" for i in self.key or ()]
        each = f" for each {' and '.join(names)}" if names else ""
        return f"`{write_text(self.predicate[0])}` has one row{each}"

    def position(self, name: str, source: Source | None = None, holder: str = "") -> int:
        """Where the column with this name is. Case, spaces and underscores matter only if they tell two apart.

        An error speaks of the `holder` of the columns, which by default is the relation.
        """
        names, holder = self.names, holder or f"`{write_text(self.predicate[0])}`"
        found = [i for i, each in enumerate(names) if each == name]
        found = found or [i for i, each in enumerate(names) if folded(each) == folded(name)]
        if len(found) == 1:
            return found[0]
        if found:
            raise KBError(f"{holder} has several columns named `{name}`; rename one of them", source)
        by_fold = {folded(each): each for each in names}
        close = " or ".join(f"`{write_column(by_fold[each])}`" for each in nearest(folded(name), by_fold))
        advice = f"did you mean {close}?" if close else f"its columns are {', '.join(map(write_column, names))}"
        raise KBError(f"{holder} has no column `{name}`; {advice}", source)


class Headings:
    """Gives the declarations that have a name, from the statements of each predicate. Each is read on first use."""

    def __init__(self, statements: dict[Key, list[Statement]]) -> None:
        self._statements = statements
        self._known: dict[str, list[Declaration]] = {}

    def __call__(self, name: str) -> list[Declaration]:
        if name not in self._known:
            self._known[name] = [declaration_of(key, own) for key, own in self._statements.items() if key[0] == name]
        return self._known[name]


def declared_keys(statements: Iterable[Statement]) -> list[Key]:
    """The predicates that the `relation` statements among these name."""
    subjects = [each.subject for each in statements if each.word == "relation" and type(each.subject) is Struct]
    return [indicated_key(subject) or key_of(subject) for subject in subjects]


def is_signature(statement: Statement) -> bool:
    """Whether it is a `relation` statement that lists columns, as `relation part(code: text, price)` does."""
    return statement.word == "relation" and not indicated_key(statement.subject or "")


def has_names(statement: Statement) -> bool:
    """Whether it is a `relation` statement that names columns, in a signature or as a table's header."""
    return is_signature(statement) or (statement.word == "relation" and "columns" in statement.sections)


def is_counted(statement: Statement) -> bool:
    """Whether a report counts it. It leaves out the kinds of `relation` statement that kbshell also makes itself."""
    return statement.word != "relation" or is_signature(statement) or bool({"key", "fixed"} & statement.sections.keys())


def declaration_of(predicate: Key, statements: Iterable[Statement]) -> Declaration:
    """What some `relation` statements say together. A later one outweighs an earlier, and a signature a header."""
    sections: dict[str, Statement] = {}
    signature = None
    for statement in statements:
        sections |= dict.fromkeys(statement.sections, statement)
        signature = statement if is_signature(statement) else signature
    if signature:
        columns = tuple([_field(each, signature.source) for each in args_of(signature.subject or "")])
    elif "columns" in sections:
        columns = tuple([Field(str(name)) for name in sections["columns"].items("columns")])
    else:
        columns = ()
    named = Declaration(predicate, columns)
    key = _key(named, sections["key"]) if "key" in sections else None
    is_fixed = "fixed" in sections and _is_fixed(sections["fixed"])
    return Declaration(predicate, columns, key, is_fixed, signature, None if key is None else sections["key"].source)


def _field(written: Term, source: Source | None) -> Field:
    match written:
        case str(name):
            return Field(name)
        case Struct(":", (str(name), str(kind))) if kind in TYPES:
            return Field(name, kind)
        case Struct(":", (str(name), kind)):
            if (values := list_items(kind)) and is_ground(kind):
                return Field(name, tuple(values))
            advice = f"write one of {', '.join(TYPES)}, or a list of values"
            raise ReadError(f"`{write(kind)}` is no type for the column `{name}`; {advice}", source)
    advice = "write `name` or `name: type`, with the name in lower case or in quotes"
    raise ReadError(f"`{write(written)}` is no column; {advice}", source)


def _key(named: Declaration, statement: Statement) -> tuple[int, ...]:
    positions = set()
    for item in statement.items("key"):
        if isinstance(item, str) and named.columns:
            positions.add(named.position(item, statement.source))
        elif isinstance(item, int) and 0 < item <= named.predicate[1]:
            positions.add(item - 1)
        else:
            raise ReadError(f"`key:` takes the names or the numbers of columns, not `{write(item)}`", statement.source)
    return tuple(sorted(positions))


def _is_fixed(statement: Statement) -> bool:
    if statement.sections["fixed"] not in ("true", "false"):
        raise ReadError("`fixed:` takes `true` or `false`", statement.source)
    return statement.sections["fixed"] == "true"
