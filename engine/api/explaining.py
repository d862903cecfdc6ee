"""The methods of `KnowledgeBase` for explanations."""

from collections.abc import Iterable, Sequence
from typing import Literal, overload

from ...kb.errors import Source
from ...kb.store import Store
from ...kb.terms import Term
from ..core.base import Base
from ..files import loading
from ..report.result import Result
from . import features
from .facade import Arguments, Facade, File, Texts, changing, file_name, flag, one_or_many, one_term


class Explaining(Facade):
    @overload
    def why(
        self, goal: str, /, proof: int = 1, words: bool = True, *, brief: Literal[False] = False, **parameters: object
    ) -> "features.Why": ...

    @overload
    def why(
        self, goal: str, /, proof: int = 1, words: bool = True, *, brief: Literal[True], **parameters: object
    ) -> "features.Brief": ...

    def why(
        self, goal: str, /, proof: int = 1, words: bool = True, *, brief: bool = False, **parameters: object
    ) -> Result:
        """A shallowest proof of the goal, or with `proof=2` the next one. `words=False` ignores `say` templates.

        With `brief`, the result has only the `reasons` that would go in a letter, and their `digest`.
        """
        if flag("brief", brief):
            return self._brief(goal, parameters, True, flag("words", words), proof)
        return features.why(self.base, one_term(goal, parameters), proof, flag("words", words))

    @overload
    def whynot(
        self,
        goal: str,
        /,
        changing: Texts | None = None,
        words: bool = True,
        *,
        brief: Literal[False] = False,
        **parameters: object,
    ) -> "features.WhyNot": ...

    @overload
    def whynot(
        self, goal: str, /, changing: None = None, words: bool = True, *, brief: Literal[True], **parameters: object
    ) -> "features.Brief": ...

    def whynot(
        self,
        goal: str,
        /,
        changing: Texts | None = None,
        words: bool = True,
        *,
        brief: bool = False,
        **parameters: object,
    ) -> Result:
        """What blocks the goal, and the smallest changes that would make it true, to `changing` predicates if given.

        With `brief`, the result has only the `reasons` that would go in a letter, and their `digest`.
        """
        if flag("brief", brief):
            return self._brief(goal, parameters, False, flag("words", words))
        arguments = Arguments(parameters)
        term, predicates = arguments.term(goal), None if changing is None else arguments.items(changing)
        arguments.check_used()
        return features.whynot(self.base, term, predicates, flag("words", words))

    def _brief(self, goal: str, parameters: dict[str, object], asked_why: bool, words: bool, proof: int = 1) -> Result:
        base, holds = self._quickest(goal, parameters)
        return features.brief(base, one_term(goal, parameters), asked_why, words, proof, holds=holds)

    @changing
    def whatif(
        self, goal: str, /, add: Texts = (), remove: Texts = (), by: Texts | None = None, **parameters: object
    ) -> "features.WhatIf":
        """The answers that the goal would have after a change, which is not made. `by` is as for `compare`."""
        arguments = Arguments(parameters)
        term, added, removed = arguments.term(goal), arguments.items(add), arguments.items(remove)
        arguments.check_used()
        return features.whatif(self.base, term, added, removed, None if by is None else arguments.items(by))

    def compare(
        self, goal: str, other: "Facade | File | Iterable[File]", /, by: Texts = (), **parameters: object
    ) -> "features.Compared":
        """The goal's answers here beside those of a new version, which is another base or the files that make one.

        An old and a new answer are paired if they agree on the variables in `by`.
        """
        roots = [each.base.root for each in (self, other) if isinstance(each, Facade)]
        with min(roots, key=id), max(roots, key=id):  # in one order, so that two threads never wait for each other
            return self._compare(goal, other, by, parameters)

    @changing
    def _compare(
        self, goal: str, other: "Facade | File | Iterable[File]", by: Texts, parameters: dict[str, object]
    ) -> "features.Compared":
        arguments = Arguments(parameters)
        term = arguments.term(goal)
        arguments.check_used()
        if isinstance(other, Facade):
            return features.compare(self.base, other.base, term, arguments.items(by))
        return compare_with_files(self, term, list(map(file_name, one_or_many(other))), arguments.items(by))

    @changing
    def test(self, name: str | None = None, /) -> "features.Tested":
        """Run the `test` statements, or those of one name. The result is false if one fails, or there are none."""
        return features.run_tests(self.base, name)

    @changing
    def check(self) -> "features.Checked":
        """Likely mistakes in the rules, each with its file and line."""
        return features.check(self.base)


def compare_with_files(
    kb: Facade, goal: Term, files: Sequence[Term], by: Sequence[Term], source: Source | None = None
) -> "features.Compared":
    """Compare a base with the one that some files load, which gets the same Python predicates and assumed facts."""
    old = kb.base
    new = Base(Store(old.store.codes))  # with the same codes, so that their columns compare as they are
    with old.root, new:
        new.controls.growth_limit = old.controls.growth_limit
        for key, builtin in old.program.computed.items():
            if builtin.kind == "python":
                new.define(key, builtin)
        try:
            loading.load(new, files, source=source)
            case = kb._assumed_in(new)
        finally:
            old.root.warnings += new.warnings
        return features.compare(old, case, goal, by, source)
