"""PDDL's names beside ours. They are kept in `pddl` statements, so that they are saved and undone with the rest."""

from collections.abc import Iterable
from itertools import chain, count

from ..clauses import Statement
from ..errors import ReadError, Source
from ..goals import RESERVED
from ..syntax.writer import write
from ..terms import Key, Struct, Term, indicated_key, indicator, make_list

SECTIONS = ("types", "objects", "predicates", "functions", "actions")

# What the language, or the translation of types, gives a meaning to. A library predicate is simply replaced.
_RESERVED = {*RESERVED, ("nth1", 3), *[(name, 2) for name in ("dif", "isa", "subtype", "instance_of")]}


def plain(original: str) -> str:
    """A name as it is typed at the prompt."""
    return original.replace("-", "_")


class NameTable:
    """Maps the PDDL names of one kind of thing to ours, and back. Ours is text, or `name/arity` for a predicate."""

    def __init__(self, taken: set[Term] | None = None) -> None:
        self.ours: dict[str, Term] = {}
        self.originals: dict[Term, str] = {}
        self.keys: dict[str, Key] = {}  # of predicates, by their original names
        self._taken = set() if taken is None else taken

    def add(self, original: str, arity: int | None = None) -> Term:
        """Record a PDDL name, and give our name for it, which nothing else has."""
        self.record(ours := self.reserve(original, arity), original)
        return ours

    def reserve(self, wanted: str, arity: int | None) -> Term:
        """Take the first free name of ours that is spelt like this one, with a number after it if need be."""
        stem = plain(wanted)
        for name in chain([stem], (f"{stem}_{number}" for number in count(2))):
            ours = name if arity is None else indicator((name, arity))
            if ours not in self._taken:
                break
        self._taken.add(ours)
        return ours

    def intern(self, original: str) -> Term:
        return self.ours.get(original) or self.add(original)

    def record(self, ours: Term, original: str) -> None:
        self._taken.add(ours)
        self.ours.setdefault(original, ours)
        self.originals[ours] = original
        if key := indicated_key(ours):
            self.keys.setdefault(original, key)


class Names:
    """All the tables of a domain, or of a domain and its problem."""

    def __init__(self, statements: Iterable[Statement] = ()) -> None:
        relations = {indicator(key) for key in _RESERVED}
        self.types, self.objects, self.actions = NameTable(), NameTable(), NameTable()
        self.predicates, self.functions = NameTable(relations), NameTable(relations)
        self._tables = dict(zip(SECTIONS, (self.types, self.objects, self.predicates, self.functions, self.actions)))
        for statement in statements:
            for section, table in self._tables.items():
                for item in statement.items(section):
                    table.record(*_read_entry(item, section in ("predicates", "functions"), statement.source))
        self._stated = {section: len(table.originals) for section, table in self._tables.items()}

    def ours(self, original: str) -> Term | None:
        """Our name for anything that has this PDDL name, or None if nothing has."""
        found = next((table.ours[original] for table in self._tables.values() if original in table.ours), None)
        return found.args[0] if type(found) is Struct else found

    def statement(self, subject: Term, source: Source | None) -> Statement:
        """A `pddl` statement of the names that have been added since the last one."""
        sections = {}
        for section, table in self._tables.items():
            if entries := list(table.originals.items())[self._stated[section] :]:
                sections[section] = make_list([_entry(ours, original) for ours, original in entries])
            self._stated[section] = len(table.originals)
        return Statement("pddl", subject, sections, source)


def _entry(ours: Term, original: str) -> Term:
    name = ours.args[0] if type(ours) is Struct else ours
    return ours if name == original else Struct("=", (ours, original))


def _read_entry(item: Term, with_arity: bool, source: Source | None) -> tuple[Term, str]:
    ours, original = item.args if type(item) is Struct and item.name == "=" and len(item.args) == 2 else (item, None)
    name = (indicated_key(ours) or (None,))[0] if with_arity else ours
    if not isinstance(name, str) or not isinstance(original, str | None):
        shape = "name/arity" if with_arity else "name"
        raise ReadError(f"`{write(item)}` is not a PDDL name; write `{shape}` or `{shape} = 'original'`", source)
    return ours, original or name
