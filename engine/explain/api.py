"""The methods of `KnowledgeBase` for explanations."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..api.facade import Arguments, Facade, flag, one_term

if TYPE_CHECKING:
    from .check import Checked
    from .whatif import WhatIf
    from .why import Why
    from .whynot import WhyNot


class Explaining(Facade):
    def why(self, goal: str, /, proof: int = 1, words: bool = True, **parameters: object) -> "Why":
        """A shallowest proof of the goal, or with `proof=2` the next one. `words=False` ignores `say` templates."""
        from .why import why

        return why(self.base, one_term(goal, parameters), proof, flag("words", words))

    def whynot(
        self, goal: str, /, changing: str | Iterable[str] | None = None, words: bool = True, **parameters: object
    ) -> "WhyNot":
        """What blocks the goal, and the smallest changes that would make it true, to `changing` predicates if given."""
        from .whynot import whynot

        arguments = Arguments(parameters)
        term, predicates = arguments.term(goal), None if changing is None else arguments.items(changing)
        arguments.check_used()
        return whynot(self.base, term, predicates, flag("words", words))

    def whatif(
        self, goal: str, /, add: str | Iterable[str] = (), remove: str | Iterable[str] = (), **parameters: object
    ) -> "WhatIf":
        """The answers that the goal would have after a change, which is not made."""
        from .whatif import whatif

        arguments = Arguments(parameters)
        term, added, removed = arguments.term(goal), arguments.items(add), arguments.items(remove)
        arguments.check_used()
        with self._changing() as base:
            return whatif(base, term, added, removed)

    def check(self) -> "Checked":
        """Likely mistakes in the rules, each with its file and line."""
        from .check import check

        return check(self.base)
