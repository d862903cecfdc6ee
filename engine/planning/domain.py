"""The operators of a knowledge base."""

from ...kb.clauses import Statement
from ...kb.errors import KBError, Source, did_you_mean
from ...kb.operators import Operator, read_operator
from ...kb.pddl.names import Names
from ...kb.syntax.writer import write, write_key
from ...kb.terms import Key, Term, is_ground, is_number, key_of
from ...kb.unify import Bindings, match
from ..core.snapshot import Snapshot


class Domain:
    """The operators of a base, each read from its statement only once."""

    def __init__(self, base: Snapshot) -> None:
        self._base = base
        self._read: dict[Statement, Operator] = {}
        self._by_key: dict[Key, list[Operator]] = {}
        self._statements: list[Statement] = []

    def read(self, statement: Statement) -> Operator:
        if statement not in self._read:
            self._read[statement] = read_operator(statement)
        return self._read[statement]

    def by_key(self) -> dict[Key, list[Operator]]:
        statements = self._base.store.statements("operator")
        if statements != self._statements:
            by_key: dict[Key, list[Operator]] = {}
            for operator in map(self.read, statements):
                by_key.setdefault(operator.key, []).append(operator)
            self._read = {statement: self._read[statement] for statement in statements}
            self._by_key, self._statements = by_key, statements
        return self._by_key


def operators(base: Snapshot) -> list[Operator]:
    return [operator for group in base.theory.state(Domain).by_key().values() for operator in group]


def operator_of(base: Snapshot, step: Term, source: Source | None = None) -> tuple[Operator, Bindings]:
    """The operator that a ground step is an instance of, and the values of its parameters."""
    by_key, key = base.theory.state(Domain).by_key(), key_of(step)
    if not is_ground(step):
        raise KBError(f"the step `{write(step)}` has a variable; give each parameter a value", source)
    if is_number(step):
        raise KBError(f"`{write(step)}` is not a step", source)
    for operator in by_key.get(key, ()):
        if (bindings := match(operator.head, step)) is not None:
            return operator, bindings
    if namesakes := [operator for other, group in by_key.items() if other[0] == key[0] for operator in group]:
        raise KBError(f"the step `{write(step)}` does not fit the operator `{write(namesakes[0].head)}`", source)
    raise KBError(f"there is no operator `{write_key(key)}`{did_you_mean(key[0], [n for n, _ in by_key])}", source)


def pddl_names(base: Snapshot) -> Names:
    """The names that the PDDL files gave, which plan files use."""
    return Names(base.store.statements("pddl"))


def stated_goal(base: Snapshot, source: Source | None = None) -> Term:
    """The goal of the `goal` statement, which is what a PDDL problem leaves."""
    for statement in base.store.statements("goal"):
        assert statement.subject is not None
        return statement.subject
    raise KBError("there is no goal; give one, or load a PDDL problem or a `goal` statement", source)
