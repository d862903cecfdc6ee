"""Clauses and statements as the user wrote them, and the structure of their goals."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from .errors import Source
from .terms import Key, Row, Struct, Term, Var, key_of, list_items, occurrences
from .unify import canonical

TRUE = "true"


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

    @property
    def key(self) -> Key:
        return key_of(self.head)

    @property
    def term(self) -> Term:
        return self.head if self.body == TRUE else Struct(":-", (self.head, self.body))

    @property
    def identity(self) -> Row:
        """Equal for clauses that differ only in place and variable names."""
        return canonical((self.head, self.body))


def operands(term: Term, operator: str) -> list[Term]:
    """The parts that one binary operator joins, however they are bracketed."""
    parts, stack = [], [term]
    while stack:
        term = stack.pop()
        if type(term) is Struct and term.name == operator and len(term.args) == 2:
            stack += term.args[::-1]
        else:
            parts.append(term)
    return parts


def conjuncts(goal: Term) -> list[Term]:
    return [part for part in operands(goal, ",") if part != TRUE]


def conjoin(goals: Sequence[Term]) -> Term:
    result = goals[-1] if goals else TRUE
    for goal in goals[-2::-1]:
        result = Struct(",", (goal, result))
    return result


def negate(goal: Term) -> Term:
    return Struct("not", (goal,))


def items_of(term: Term) -> list[Term]:
    """The items of `[a, b]` or of `a, b`."""
    items = list_items(term)
    return operands(term, ",") if items is None else items


def outer_variables(goal: Term) -> list[Var]:
    """The variables that stand outside every negation, aggregate and condition of an if-then-else.

    The others are local, unless the clause's head has them.
    """
    visible: list[Term] = []
    stack = [goal]
    while stack:
        match stack.pop():
            case Struct(";", (Struct("->", (condition, then)), otherwise)):
                tested = set(occurrences([condition]))
                stack += (
                    otherwise,
                    *reversed([variable for variable in outer_variables(then) if variable not in tested]),
                )
            case Struct("," | ";" | "->", (left, right)):
                stack += (right, left)
            case Struct("not", (_,)) | Struct("forall", (_, _)):
                pass
            case Struct("aggregate_all" | "findall", (_, _, result)):
                visible.append(result)
            case other:
                visible.append(other)
    return list(dict.fromkeys(occurrences(visible)))


def atoms_in(goal: Term) -> Iterator[tuple[Term, bool]]:
    """Each atomic goal, and whether it is positive: under no negation, aggregate or `->` condition."""
    stack = [(goal, True)]
    while stack:
        goal, positive = stack.pop()
        match goal:
            case Struct("," | ";", (left, right)):
                stack += ((right, positive), (left, positive))
            case Struct("->", (condition, then)):
                stack += ((then, positive), (condition, False))
            case Struct("forall", (condition, action)):
                stack += ((action, False), (condition, False))
            case Struct("not", (inner,)) | Struct("aggregate_all" | "findall", (_, inner, _)):
                stack.append((inner, False))
            case _:
                yield goal, positive


def keys_in(goals: Iterable[Term]) -> list[Key]:
    """The predicates that the goals call directly, builtins included."""
    return list({key_of(atom): None for goal in goals for atom, _ in atoms_in(goal) if type(atom) is not Var})
