"""The six forms that hold other goals: and, or, if-then-else, not, forall and aggregate."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Self

from ..errors import Source
from ..stack import recursive
from ..terms import Struct, Term, Var, args_of, occurrences, variables
from .goal import Atom, Goal, Polarity, Rewrite
from .joining import conjoin, disjoin, negate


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

    @recursive
    def _rebuilt(self, change: Callable[[Goal], Goal], rewrite: Rewrite) -> Self:
        return type(self)([change(part) for part in self.parts], self.source)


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
