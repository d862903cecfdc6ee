"""Keys of derived relations. Each answer that a goal takes from one is checked for a rival with the same key.

The check stands beside the call, and not in the relation's own rules. So it serves a relation that cannot be listed,
and leaves a recursion as it is: only the answers that come out of one are checked.
"""

from collections.abc import Callable
from functools import partial

from ....kb.declarations import Declaration
from ....kb.store import Store
from ....kb.syntax.writer import write
from ....kb.terms import (
    InternalName,
    Row,
    Struct,
    Term,
    Var,
    args_of,
    make_list,
    row_order,
    split_list,
    struct,
    variables,
)
from ....kb.unify import match, substitute, substitute_row
from ..builtins import Mode
from ..errors import StoreError
from .literals import Call, Literal, Predicate


class KeyConflict(StoreError):
    """The rules give two values for one key."""

    def __init__(self, declaration: Declaration, rows: list[Row]) -> None:
        super().__init__(declaration.key_source)
        self.facts = [struct(declaration.predicate[0], *row) for row in sorted(rows, key=row_order)]
        self.store: Store | None = None  # that they follow from, until their proofs are found
        self._uniqueness = declaration.uniqueness()

    def describe(self, store: Store) -> str:
        self.store, self.placed = store, True
        return self.message_with([])

    def message_with(self, proofs: list[str]) -> str:
        """The message, with the lines of the two proofs."""
        first, second = map(write, self.facts)
        fault = "\n".join([f"`{first}` and `{second}` both follow, but {self._uniqueness}", *proofs])
        return f"{fault}; make the conditions of its rules exclude each other, or add a column to its key"


def rival_goals(call: Call, resolve: Callable[[Term], Call]) -> tuple[list[Var], list[Literal]]:
    """Goals that raise `KeyConflict` if an answer to a call has a rival, and else fail; and the variables they need."""
    declaration = call.predicate.keyed
    assert declaration and declaration.key is not None
    anything = dict.fromkeys(variables(*[call.args[i] for i in call.predicate.ignored]), "_")  # no rule looks at these
    row = args_of(substitute(call.goal, anything))
    rival = declaration.same_key(row)
    own, other = ([value for i, value in enumerate(each) if i not in declaration.key] for each in (row, rival))
    pair = (own[0], other[0]) if len(own) == 1 else (make_list(own), make_list(other))
    template = call.predicate.template or tuple([Var() for _ in row])  # only its key can have selected the predicate
    places = match(make_list(template), make_list(rival)) or {}
    refusal = Mode((0, 1), partial(_refuse, declaration))
    return variables(*row), [
        Call(call.predicate, substitute_row(variables(*template), places)),
        resolve(Struct("\\==", pair)),
        Call(Predicate.internal((InternalName("conflict"), 2), refusal), (make_list(row), make_list(rival))),
    ]


def _refuse(declaration: Declaration, first: Term, second: Term) -> list[Row]:
    if first != second:
        raise KeyConflict(declaration, [tuple(split_list(each)[0]) for each in (first, second)])
    return []
