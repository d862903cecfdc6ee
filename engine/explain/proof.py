"""A proof, in terms of the rules as they were written."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from ...kb.clauses import Clause
from ...kb.errors import Source
from ...kb.goals import Goal
from ...kb.terms import Term

By: TypeAlias = Literal["fact", "rule", "builtin", "absence", "aggregate", "category"]

_Node = TypeVar("_Node")


class Condition(NamedTuple):
    """A goal of a rule's body, in the clause's own variables."""

    form: Goal
    place: tuple[int, ...]  # among the body's conjuncts, then among those of each branch that it is in

    @property
    def goal(self) -> Term:
        return self.form.term


@dataclass(eq=False, repr=False, slots=True)
class Proof:
    """A true goal and its premises. A shared subproof is one object, so a proof is a graph without cycles.

    A rule's premises are in the order of its body, with the chosen branch in the place of a disjunction (`C, T` or
    `not C, E` for an if-then-else), and `conditions` says what each is an instance of. An aggregate's premises are
    its rows. A goal made of several is proved `by` a rule with no clause.
    """

    goal: Term
    by: By
    clause: Clause | None = None  # also of a fact that holds variables
    source: Source | None = None
    premises: Sequence["Proof"] = ()
    conditions: Sequence[Condition] = ()
    note: str = ""
    is_helper: bool = False  # whether its rule only computes, so that a long explanation may fold it
    is_summary: bool = False  # its note says enough, so a tree shows its premises only if it is the root

    def nodes(self) -> Iterator["Proof"]:
        """Each node once, in the order of reading: a goal, and then its premises from left to right."""
        return in_reading_order(self, lambda node: node.premises)

    def leaves(self) -> list["Proof"]:
        return [node for node in self.nodes() if not node.premises]


def in_reading_order(root: _Node, below: Callable[[_Node], Sequence[_Node]]) -> Iterator[_Node]:
    seen, stack = set(), [root]
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            yield node
            stack += below(node)[::-1]
