"""What every goal has in common, and the atom, which is the one form with no goals inside it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

from ..errors import Source
from ..stack import recursive
from ..terms import Key, Struct, Term, Var, args_of, key_of, variables
from ..unify import resolve, substitute

COMPARISON_NAMES = ("<", ">", "=<", ">=", "=:=", "=\\=")
PRIMITIVES = {("fail", 0), ("false", 0), *[(name, 2) for name in ("=", "is", *COMPARISON_NAMES)]}
_DIFFERENCES = (("\\=", 2), ("dif", 2))

Rewrite = Callable[[Term], Term]


class Polarity(NamedTuple):
    """What stands over an atom in a goal."""

    negations: int = 0  # the condition of a `forall` is under one, and its action under two
    aggregated: bool = False
    tested: bool = False  # it is in the condition of an if-then-else

    @property
    def positive(self) -> bool:
        """Whether it is under no negation, aggregate or condition."""
        return not any(self)

    @property
    def sign(self) -> int:
        """1 if more solutions of the atom can only help the goal, -1 if they can only hinder it, and else 0."""
        return 0 if self.aggregated or self.tested else (-1) ** self.negations


class Goal:
    """A goal in its clause. It does not change once `goal_of` has returned it."""

    source: Source | None = None
    parts: Sequence["Goal"] = ()  # the goals directly inside it

    @cached_property
    @recursive
    def written(self) -> Term:
        """The goal as the user wrote it, for display."""
        return self.joined([part.written for part in self.parts])

    @cached_property
    @recursive
    def term(self) -> Term:
        """The goal as a term that keeps its meaning when it is asked alone, or has values put in.

        It is `written`, except that an if-then-else whose meaning rests on the rest of its clause is spelt out.
        """
        if all([part.term is part.written for part in self.parts]):
            return self.written
        return self.joined([part.term for part in self.parts])

    @cached_property
    def variables(self) -> list[Var]:
        return variables(self.written)

    @cached_property
    @recursive
    def outer(self) -> list[Var]:
        """The variables that stand outside every negation, aggregate and condition: those that a solution may bind."""
        return list({variable: None for part in self.parts for variable in part.outer})

    @cached_property
    def shared(self) -> list[Var]:
        """The variables that it has in common with the rest of its clause. An atom shares all of its own."""
        return self.outer

    @cached_property
    def bound_given(self) -> dict[frozenset[Var], set[Var]]:
        """For `conditionals.py` to keep what the goal binds, given values for some of its variables."""
        return {}

    @property
    def local(self) -> list[Var]:
        return [variable for variable in self.variables if variable not in self.shared]

    @property
    def conjuncts(self) -> Sequence["Goal"]:
        """The goals that must all hold: the parts of an `And`, or else the goal alone."""
        return (self,)

    @property
    def branches(self) -> Sequence["Goal"]:
        """The goals of which one must hold: the alternatives of an `Or` or an `If`, or else the goal alone."""
        return (self,)

    def walk(self) -> Iterator["Goal"]:
        """The goal and every goal inside it, from left to right, parents first."""
        stack: list[Goal] = [self]
        while stack:
            yield (goal := stack.pop())
            stack += reversed(goal.parts)

    def atoms(self) -> list["Atom"]:
        return [goal for goal in self.walk() if type(goal) is Atom]

    def polarities(self) -> Iterator[tuple["Atom", Polarity]]:
        """Each atom from left to right, with what stands over it."""
        stack: list[tuple[Goal, Polarity]] = [(self, Polarity())]
        while stack:
            goal, polarity = stack.pop()
            if type(goal) is Atom:
                yield goal, polarity
            else:
                stack += reversed(list(zip(goal.parts, goal._polarities(polarity))))

    def called_keys(self) -> list[Key]:
        """The predicates that it calls directly, the library's included."""
        return list({atom.key: None for atom in self.atoms() if not atom.is_primitive})

    def substitute(self, values: Mapping[Var, Term]) -> Self:
        """The goal with variables replaced all at once. Scopes stay as they were worked out."""
        return self.map_terms(lambda term: substitute(term, values))

    def resolve(self, bindings: Mapping[Var, Term]) -> Self:
        """The goal under the result of a unification."""
        return self.map_terms(lambda term: resolve(term, bindings))

    def map_terms(self, rewrite: Rewrite) -> Self:
        """The goal with `rewrite` applied to each atom, each aggregate's form and result, and each shared variable."""
        return self._rebuilt(lambda part: part.map_terms(rewrite), rewrite)

    def map_atoms(self, replace: Callable[["Atom"], "Goal"]) -> "Goal":
        """The goal with each atom replaced. If the new goals bring variables to share, read its `term` afresh."""
        return self.map_parts(lambda part: part.map_atoms(replace))

    def map_parts(self, change: Callable[["Goal"], "Goal"]) -> Self:
        """The goal with `change` applied to each goal directly inside it."""
        return self._rebuilt(change, lambda term: term)

    def joined(self, terms: list[Term]) -> Term:
        """The term of this form that has these terms for its parts."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.written!r})"

    def _polarities(self, polarity: Polarity) -> list[Polarity]:
        """The polarity of each part, given its own."""
        return [polarity] * len(self.parts)

    @recursive
    def _rebuilt(self, change: Callable[["Goal"], "Goal"], rewrite: Rewrite) -> Self:
        """A goal of this form, with `change` applied to its parts and `rewrite` to the terms that it holds itself."""
        goal = object.__new__(type(self))
        goal.source, goal.parts = self.source, [change(part) for part in self.parts]
        goal.shared = variables(*map(rewrite, self.shared))
        return goal


class Atom(Goal):
    """A call of one predicate, or a primitive. A variable as a goal is a call of `call/1`."""

    __match_args__ = ("term",)

    def __init__(self, term: Term, source: Source | None = None) -> None:
        self.term = self.written = term
        self.source = source
        self.key, self.args = (("call", 1), (term,)) if type(term) is Var else (key_of(term), args_of(term))

    @property
    def outer(self) -> list[Var]:
        found = variables(self.term)
        return [variable for variable in found if variable not in self.wildcards] if self.key in _DIFFERENCES else found

    @property
    def wildcards(self) -> list[Var]:
        """Each `_` of a test such as `X \\= f(_)`, which stands for anything and so gets no value."""
        if self.key not in _DIFFERENCES:
            return []
        return [v for v in variables(*[arg for arg in self.args if type(arg) is Struct]) if v.name == "_"]

    @property
    def is_primitive(self) -> bool:
        """Whether it is `=`, `is`, a comparison of numbers or `fail`: part of the language, with no definition."""
        return self.key in PRIMITIVES

    @property
    def is_comparison(self) -> bool:
        return self.key[0] in COMPARISON_NAMES and self.key[1] == 2

    @property
    def is_unification(self) -> bool:
        return self.key == ("=", 2)

    @property
    def is_evaluation(self) -> bool:
        return self.key == ("is", 2)

    @property
    def is_failure(self) -> bool:
        return self.key in (("fail", 0), ("false", 0))

    def map_terms(self, rewrite: Rewrite) -> Self:
        term = rewrite(self.term)
        return self if term is self.term else type(self)(term, self.source)

    def map_atoms(self, replace: Callable[["Atom"], Goal]) -> Goal:
        return replace(self)
