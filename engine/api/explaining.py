"""The methods of `KnowledgeBase` for explanations."""

from collections.abc import Iterable

from . import features
from .facade import Arguments, Facade, changing, flag, one_term


class Explaining(Facade):
    def why(self, goal: str, /, proof: int = 1, words: bool = True, **parameters: object) -> "features.Why":
        """A shallowest proof of the goal, or with `proof=2` the next one. `words=False` ignores `say` templates."""
        return features.why(self.base, one_term(goal, parameters), proof, flag("words", words))

    def whynot(
        self, goal: str, /, changing: str | Iterable[str] | None = None, words: bool = True, **parameters: object
    ) -> "features.WhyNot":
        """What blocks the goal, and the smallest changes that would make it true, to `changing` predicates if given."""
        arguments = Arguments(parameters)
        term, predicates = arguments.term(goal), None if changing is None else arguments.items(changing)
        arguments.check_used()
        return features.whynot(self.base, term, predicates, flag("words", words))

    @changing
    def whatif(
        self, goal: str, /, add: str | Iterable[str] = (), remove: str | Iterable[str] = (), **parameters: object
    ) -> "features.WhatIf":
        """The answers that the goal would have after a change, which is not made."""
        arguments = Arguments(parameters)
        term, added, removed = arguments.term(goal), arguments.items(add), arguments.items(remove)
        arguments.check_used()
        return features.whatif(self.base, term, added, removed)

    def check(self) -> "features.Checked":
        """Likely mistakes in the rules, each with its file and line."""
        return features.check(self.base)
