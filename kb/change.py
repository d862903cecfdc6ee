"""A change to what is known: the one form in which anything enters or leaves a knowledge base."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from .clauses import Clause, Statement
from .errors import Source
from .goals import TRUE
from .goals.grammar import translated
from .syntax.lifting import lift_collectors
from .terms import Key, Struct, Term


@dataclass
class FactTable:
    """Many ground facts of one predicate, a column for each argument. Repeated rows are one fact."""

    name: str
    columns: Sequence[Sequence[Term]]
    file: str | None = None
    lines: Sequence[int] | None = None  # of each row in that file; a `range` costs nothing

    @property
    def key(self) -> Key:
        return self.name, len(self.columns)

    def __len__(self) -> int:
        return len(self.columns[0])


@dataclass
class Change:
    """Removals apply before additions. Clauses and statements are removed by identity, not by pattern."""

    add: list[Clause] = field(default_factory=list)
    remove: list[Clause] = field(default_factory=list)
    tables: list[FactTable] = field(default_factory=list)
    declare: list[Statement] = field(default_factory=list)
    withdraw: list[Statement] = field(default_factory=list)
    drop: list[Key] = field(default_factory=list)  # stored relations that go whole, so that the name is free again
    notes_repeats: bool = False  # its facts are a user's entries, so one that is entered twice is recorded as a repeat
    reread: set[str] = field(default_factory=set)  # files that restate what they gave before, which is no repeat

    @classmethod
    def of(cls, add: Iterable[Term] = (), remove: Iterable[Term] = (), source: Source | None = None) -> "Change":
        """The change that adds and removes these facts or rules."""
        return cls([clause_of(term, source) for term in add], [clause_of(term) for term in remove])

    def extend(self, other: "Change") -> None:
        self.add += other.add
        self.remove += other.remove
        self.tables += other.tables
        self.declare += other.declare
        self.withdraw += other.withdraw
        self.drop += other.drop


def clause_of(term: Term, source: Source | None = None) -> Clause:
    if type(term) is not Struct or term.name not in (":-", "-->") or len(term.args) != 2:
        return Clause(term, TRUE, source)
    grammar_rule = term if term.name == "-->" else None
    head, body = translated(term, source) if grammar_rule else term.args
    return Clause(head, lift_collectors(body, head, source), source, grammar_rule=grammar_rule)
