"""The seven forms of a goal: atom, and, or, if-then-else, not, forall and aggregate."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

from ..errors import Source
from ..stack import recursive
from ..terms import Key, Struct, Term, Var, args_of, key_of, occurrences, variables
from ..unify import resolve, substitute

TRUE = "true"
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
        if type(self) is not And:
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


class And(Goal):
    """All of its parts hold. With none it is `true`."""

    __match_args__ = ("parts",)

    def __init__(self, parts: Sequence[Goal], source: Source | None = None) -> None:
        self.parts, self.source = parts, source

    @property
    def conjuncts(self) -> Sequence[Goal]:
        return self.parts

    def map_atoms(self, replace: Callable[[Atom], Goal]) -> Goal:
        return all_of([part.map_atoms(replace) for part in self.parts], self.source)

    def joined(self, terms: list[Term]) -> Term:
        return conjoin(terms)


class Or(Goal):
    __match_args__ = ("parts",)

    def __init__(self, parts: Sequence[Goal], source: Source | None = None) -> None:
        self.parts, self.source = parts, source

    @property
    def alternatives(self) -> list[Sequence[Goal]]:
        """The conjunctions between which it chooses."""
        return [part.conjuncts for part in self.parts]

    @property
    @recursive
    def branches(self) -> Sequence[Goal]:
        return [branch for part in self.parts for branch in part.branches]

    def joined(self, terms: list[Term]) -> Term:
        return disjoin(terms)


class If(Goal):
    """`(condition -> then ; otherwise)`, where `otherwise` is None if there is no else branch."""

    __match_args__ = ("condition", "then", "otherwise")

    outputs: Sequence[Var] = ()  # the shared variables that the condition finds values for; its others are inputs
    awaited: Sequence[Var] = ()  # inputs that the else branch could bind, but only the caller may
    unclear: Sequence[Var] = ()  # variables that the clause shows to be neither; such a goal is refused
    rivals: Sequence[tuple[Var, Atom]] = ()  # later atoms that mention an output, and must not be able to bind it
    lookups: Sequence[tuple[Var, Atom]] = ()  # atoms of the condition that must be able to bind an output
    contextual = False  # whether it could be read another way apart from its clause

    def __init__(self, parts: Sequence[Goal], source: Source | None = None) -> None:
        self.parts, self.source = parts, source

    @property
    def condition(self) -> Goal:
        return self.parts[0]

    @property
    def then(self) -> Goal:
        return self.parts[1]

    @property
    def otherwise(self) -> Goal | None:
        return self.parts[2] if len(self.parts) > 2 else None

    @cached_property
    @recursive
    def outer(self) -> list[Var]:
        if self.otherwise is None:
            return variables(*self.condition.outer, *self.then.outer)
        outer = set(self.then.outer).difference(self.condition.variables).union(self.otherwise.outer)
        return [variable for variable in self.variables if variable in outer]

    @property
    def alternatives(self) -> list[Sequence[Goal]]:
        """The conjunctions between which it chooses: the condition with the then branch, and any else branch."""
        return [[*self.condition.conjuncts, *self.then.conjuncts], *[part.conjuncts for part in self.parts[2:]]]

    @property
    def handed(self) -> list[Var]:
        """The local variables that the condition binds for the then branch, which may have one binding at most."""
        used = self.then.variables
        return [variable for variable in self.condition.outer if variable in used and variable not in self.shared]

    @cached_property
    def unless(self) -> "Not":
        """What lets the else branch run: the condition has no solution for its inputs, whatever its outputs."""
        counts = Counter(occurrences([self.condition.written]))
        inputs = [variable for variable in counts if variable in self.shared and variable not in self.outputs]
        own = {v: Var("_" if v in self.outputs and counts[v] == 1 else v.name) for v in counts if v not in inputs}
        negation = Not(self.condition.substitute(own), self.source)
        negation.shared = inputs
        return negation

    @cached_property
    def expanded(self) -> Or:
        """The same goal as `(condition, then ; not condition, otherwise)`."""
        cases = [(self.condition, self.then), *([(self.unless, self.otherwise)] if self.otherwise else [])]
        choice = Or([all_of(case, self.source) for case in cases], self.source)
        choice.shared = self.shared
        return choice

    @property
    @recursive
    def branches(self) -> Sequence[Goal]:
        """One for each condition of a chain, each beginning with the negations of the conditions before it."""
        others = self.otherwise.branches if self.otherwise else ()
        return [self.expanded.parts[0], *[all_of([self.unless, other], self.source) for other in others]]

    @cached_property
    @recursive
    def term(self) -> Term:
        if not self.contextual:
            return super().term
        found, other = [part.term for part in self.expanded.parts]
        if not set(self.shared).issuperset(self.condition.outer):  # the condition's own variables must stay its own
            found = self.joined([self.condition.term, self.then.term, "fail"])
        return disjoin([found, other])

    def joined(self, terms: list[Term]) -> Term:
        guarded = Struct("->", (terms[0], terms[1]))
        return Struct(";", (guarded, terms[2])) if len(terms) > 2 else guarded

    def _polarities(self, polarity: Polarity) -> list[Polarity]:
        return [polarity._replace(tested=True), polarity, polarity]

    def _rebuilt(self, change: Callable[[Goal], Goal], rewrite: Rewrite) -> Self:
        goal = super()._rebuilt(change, rewrite)
        unless = change(self.unless)
        assert isinstance(unless, Not)
        goal.unless, goal.contextual = unless, self.contextual
        goal.outputs, goal.awaited = variables(*map(rewrite, self.outputs)), variables(*map(rewrite, self.awaited))
        return goal


class Not(Goal):
    """`goal` has no solution for the values of the shared variables."""

    __match_args__ = ("goal",)

    def __init__(self, goal: Goal, source: Source | None = None) -> None:
        self.parts, self.source = (goal,), source

    @property
    def goal(self) -> Goal:
        return self.parts[0]

    @property
    def outer(self) -> list[Var]:
        return []

    def joined(self, terms: list[Term]) -> Term:
        return negate(terms[0])

    def _polarities(self, polarity: Polarity) -> list[Polarity]:
        return [polarity._replace(negations=polarity.negations + 1)]


class Forall(Goal):
    """Every solution of `condition` meets `action`."""

    __match_args__ = ("condition", "action")

    def __init__(self, condition: Goal, action: Goal, source: Source | None = None) -> None:
        self.parts, self.source = (condition, action), source

    @property
    def condition(self) -> Goal:
        return self.parts[0]

    @property
    def action(self) -> Goal:
        return self.parts[1]

    @property
    def outer(self) -> list[Var]:
        return []

    @cached_property
    def expanded(self) -> Not:
        """The same goal as `not (condition, not action)`. Its `goal` finds the counterexamples."""
        unmet = Not(self.action, self.source)
        unmet.shared = [v for v in self.action.variables if v in self.shared or v in self.condition.outer]
        negation = Not(all_of([self.condition, unmet], self.source), self.source)
        negation.shared = self.shared
        return negation

    def joined(self, terms: list[Term]) -> Term:
        return Struct("forall", tuple(terms))

    def _polarities(self, polarity: Polarity) -> list[Polarity]:
        return [polarity._replace(negations=polarity.negations + more) for more in (1, 2)]


class Aggregate(Goal):
    """`aggregate_all(form, goal, result)`. For `findall(T, goal, result)` the form is `bag(T)`."""

    __match_args__ = ("form", "goal", "result")

    grouping: Sequence[Var] = ()  # the variables of its form and goal that the rest of the clause binds

    def __init__(self, form: Term, goal: Goal, result: Term, source: Source | None = None, findall: bool = False):
        self.form, self.parts, self.result, self.source, self.findall = form, (goal,), result, source, findall

    @property
    def goal(self) -> Goal:
        return self.parts[0]

    @cached_property
    def outer(self) -> list[Var]:
        return variables(self.result)

    def joined(self, terms: list[Term]) -> Term:
        if self.findall:
            return Struct("findall", (*args_of(self.form), terms[0], self.result))
        return Struct("aggregate_all", (self.form, terms[0], self.result))

    def _polarities(self, polarity: Polarity) -> list[Polarity]:
        return [polarity._replace(aggregated=True)]

    def _rebuilt(self, change: Callable[[Goal], Goal], rewrite: Rewrite) -> Self:
        goal = super()._rebuilt(change, rewrite)
        goal.form, goal.result, goal.findall = rewrite(self.form), rewrite(self.result), self.findall
        goal.grouping = variables(*map(rewrite, self.grouping))
        return goal


def all_of(goals: Iterable[Goal], source: Source | None = None) -> Goal:
    """The conjunction of goals that keep their scopes: a flat `And`, or the one goal itself."""
    parts = [part for goal in goals for part in goal.conjuncts]
    return parts[0] if len(parts) == 1 else And(parts, source)


def conjoin(terms: Sequence[Term]) -> Term:
    result = terms[-1] if terms else TRUE
    for term in terms[-2::-1]:
        result = Struct(",", (term, result))
    return result


def disjoin(terms: Sequence[Term]) -> Term:
    result = terms[-1] if terms else "fail"
    for term in terms[-2::-1]:
        is_guarded = key_of(term) == ("->", 2)  # on its own, it would take what follows for its else branch
        result = Struct(";", (conjoin([term, TRUE]) if is_guarded else term, result))
    return result


def negate(term: Term) -> Term:
    return Struct("not", (term,))
