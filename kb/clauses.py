"""Clauses and statements as the user wrote them, and the structure of their goals."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from operator import is_

from .errors import Source
from .goals import TRUE as TRUE
from .goals import Goal, goal_of
from .goals import conjoin as conjoin
from .goals import conjuncts as conjuncts
from .goals import negate as negate
from .goals import operands as operands
from .goals import outer_variables as outer_variables
from .stack import recursive
from .terms import Key, Row, Struct, Term, Var, args_of, key_of, list_items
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

    @cached_property
    def goal(self) -> Goal:
        """The body, with the scope of its variables worked out."""
        return goal_of(self.body, self.source, head=self.head, outputs=())

    @property
    def term(self) -> Term:
        return self.head if self.body == TRUE else Struct(":-", (self.head, self.body))

    @property
    def identity(self) -> Row:
        """Equal for clauses that differ only in place and variable names."""
        return canonical((self.head, self.body))


def items_of(term: Term) -> list[Term]:
    """The items of `[a, b]` or of `a, b`."""
    items = list_items(term)
    return operands(term, ",") if items is None else items


@recursive
def with_defaults(goal: Term) -> Term:
    """Spell out each `(fee(P, F) -> T ; F = 0)` as `(fee(P, F), T ; not fee(P, _), F = 0)`.

    Read like any other if-then-else it would test `not fee(P, 0)`, and give the default beside every real fee.
    """
    match goal:
        case Struct(";", (Struct("->", (condition, then)), otherwise)) if defaults := _defaults(condition, otherwise):
            missing = negate(substitute(condition, {variable: Var() for variable in defaults}))
            found = conjoin([*conjuncts(condition), *conjuncts(with_defaults(then))])
            return Struct(";", (found, conjoin([missing, *conjuncts(otherwise)])))
        case Struct(",", (_, _)):
            parts = operands(goal, ",")
            spelt = [with_defaults(part) for part in parts]
            return goal if all(map(is_, parts, spelt)) else conjoin(spelt)
        case Struct(";" | "->" | "not" | "forall" | "aggregate_all" | "findall" as name, args):
            spelt = [with_defaults(arg) for arg in args]
            return goal if all(map(is_, args, spelt)) else Struct(name, tuple(spelt))
    return goal


def _defaults(condition: Term, otherwise: Term) -> list[Var]:
    """The variables that the else branch sets, if it does nothing else and the condition looks each one up."""
    goals = conjuncts(otherwise)
    targets = [args_of(goal)[0] for goal in goals if key_of(goal) in (("=", 2), ("is", 2))]
    calls = [goal for goal in conjuncts(condition) if _is_lookup(key_of(goal)[0])]
    found = {arg for goal in calls for arg in args_of(goal) if type(arg) is Var}
    return list(found.intersection(targets)) if len(targets) == len(goals) and found.issuperset(targets) else []


def _is_lookup(name: str) -> bool:
    return name[:1].isalpha() and name not in ("is", "not", "number", "integer", "atom", "between", "dif")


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
