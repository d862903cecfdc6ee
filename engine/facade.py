"""What the parts of `KnowledgeBase` have in common."""

from ..kb.syntax.reader import read_term
from ..kb.terms import Term, Var
from ..kb.unify import substitute
from ..kb.values import from_python
from .base import Base


class Arguments:
    """Reads the texts of one call. They share variables by name, and each parameter stands for a value."""

    def __init__(self, parameters: dict[str, object] | None = None) -> None:
        self._variables = {name: Var(name) for name in parameters or {}}
        self._values = {self._variables[name]: from_python(value) for name, value in (parameters or {}).items()}

    def term(self, text: str | Term) -> Term:
        return substitute(read_term(text, self._variables) if isinstance(text, str) else text, self._values)


class Facade:
    """Each feature adds its methods in a subclass, whose module imports nothing heavy until one is called."""

    def __init__(self) -> None:
        self.base = Base()
