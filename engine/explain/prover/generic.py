"""An answer that holds a variable is true of anything, so it is proved of a constant that nothing else mentions."""

from collections.abc import Sequence

from ....kb.stack import recursive
from ....kb.terms import InternalName, Row, Struct, Term, Var
from ....kb.unify import substitute_row

_ANYTHING = InternalName("anything")


class GenericConstants:
    def __init__(self) -> None:
        self._variables: dict[Term, Var] = {}

    def freeze(self, row: Row, free: Sequence[Var]) -> Row:
        constants: dict[Var, Term] = {each: Struct(_ANYTHING, (each.name, i)) for i, each in enumerate(free)}
        for variable, constant in constants.items():
            self._variables.setdefault(constant, Var(variable.name))
        return substitute_row(row, constants)

    @recursive
    def thaw(self, term: Term) -> Term:
        if not self._variables or type(term) is not Struct or not term.args:
            return term
        return self._variables.get(term) or Struct(term.name, tuple([self.thaw(arg) for arg in term.args]))
