"""Clauses and statements as the user wrote them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from .errors import Source
from .goals import TRUE, Goal, goal_of, operands
from .terms import InternalName, Key, Row, Struct, Term, Var, args_of, key_of, list_items, variables
from .unify import canonical, substitute


@dataclass(frozen=True, eq=False)
class Statement:
    """`word subject key: value ...`, from a file or the prompt. A plain goal at the prompt has the word `query`."""

    word: str
    subject: Term | None = None
    sections: dict[str, Term] = field(default_factory=dict)
    source: Source | None = None

    def items(self, key: str) -> list[Term]:
        """A section as a sequence, whether it is written `a, b` or `[a, b]`."""
        return items_of(self.sections[key]) if key in self.sections else []

    def items_if_given(self, key: str) -> list[Term] | None:
        """The items of a section, or None if the statement has no such section."""
        return self.items(key) if key in self.sections else None

    @property
    def identity(self) -> Row:
        """Equal for statements that differ only in place, variable names and the order of sections."""
        sections = [Struct(key, (value,)) for key, value in sorted(self.sections.items())]
        return canonical((self.word, *(() if self.subject is None else (self.subject,)), *sections))


@dataclass(frozen=True, eq=False)
class Clause:
    """A rule, or a fact. One with an `owner` was made from that statement, and goes when it goes."""

    head: Term
    body: Term = TRUE
    source: Source | None = None
    owner: Statement | None = None
    inputs: Sequence[Var] | None = None  # of a query: the head's variables that have values; the others never have
    grammar_rule: Struct | None = None  # the `-->` term that it was translated from

    @property
    def key(self) -> Key:
        return key_of(self.head)

    @cached_property
    def goal(self) -> Goal:
        """The body, with the scope of its variables worked out."""
        if self.inputs is not None:
            return goal_of(self.body, self.source, inputs=self.inputs, outputs=variables(self.head))
        words = variables(args_of(self.head)[-2]) if self.grammar_rule else ()  # what a condition in it looks at
        return goal_of(self.body, self.source, head=self.head, inputs=words, outputs=())

    @property
    def context(self) -> Collection[int]:
        """The places of the last conjuncts of the body, if explanations should fold them away as mere context."""
        return ()

    @property
    def usual_values(self) -> Mapping[Var, Term]:
        """Values that explanations should prefer for the variables of the body."""
        return {}

    @property
    def term(self) -> Term:
        return self.head if self.body == TRUE else Struct(":-", (self.head, self.body))

    @property
    def identity(self) -> Row:
        """Equal for clauses that differ only in place and variable names."""
        return canonical((self.head, self.body))


class Anonymous(InternalName):
    """The name of the predicate that a lambda, a `setof` or a `bagof` was lifted to. It carries the one clause."""

    written: Term
    shared: Row  # the variables of `written` that the first arguments stand for
    clause: Clause

    def clauses(self, arity: int) -> list[Clause]:
        """Its clause for a call with so many arguments. Those that a lambda has no parameters for go to its body."""
        if arity <= self.clause.key[1]:
            return [self.clause] if arity == self.clause.key[1] else []
        more = [Var() for _ in range(arity - self.clause.key[1])]
        head = Struct(self, (*args_of(self.clause.head), *more))
        return [Clause(head, Struct("call", (self.clause.body, *more)), self.clause.source)]

    def as_written(self, args: Row) -> Term:
        """What the user wrote, for a closure or a call that has these arguments."""
        term = substitute(self.written, {own: arg for own, arg in zip(self.shared, args) if type(own) is Var})
        return Struct("call", (term, *args[len(self.shared) :])) if len(args) > len(self.shared) else term


def items_of(term: Term) -> list[Term]:
    """The items of `[a, b]` or of `a, b`."""
    items = list_items(term)
    return operands(term, ",") if items is None else items
