"""The Python API: every command as a method."""

from . import answers, derivation, loading
from .answers import Answers
from .changes import Changed
from .concepts.api import Formulating
from .decisions.api import Deciding
from .derivation import Derived
from .explain.api import Explaining
from .facade import Arguments
from .planning.api import Planning


class KnowledgeBase(Explaining, Planning, Formulating, Deciding):
    def load(self, *files: str) -> Changed:
        return loading.load(self.base, files)

    def ask(self, goal: str, /, limit: int | None = None, **parameters: object) -> Answers:
        return answers.ask(self.base, Arguments(parameters).term(goal), limit)

    def derive(self) -> Derived:
        return derivation.derive(self.base)
