"""Read sets: which changeable facts a goal rests on, and which operators can make it true or false."""

from collections.abc import Collection, Iterator
from itertools import product
from typing import NamedTuple

from ....kb.goals import RESERVED, goal_of
from ....kb.goals.grammar import calls_a_goal
from ....kb.operators import Effect, Operator
from ....kb.stack import recursive
from ....kb.terms import Key, Row, Struct, Term, Var, key_of
from ....kb.unify import apart, canonical, rename, resolve, resolve_row, unify
from ...core.base import Base
from ...core.computed import provider_of
from ...explain.goals import called, most_general
from ...planning.domain import operators

MAX_ARGUMENT_DEPTH = 4  # below this depth a call's arguments are forgotten, so that there are finitely many calls

_EITHER_WAY = (True, False)


class Reading(NamedTuple):
    """Facts that a goal consults. An atom that is a variable stands for any fact, as under `call`."""

    atom: Term
    row: Row  # what the variables that were asked about are then
    helps: bool  # whether adding such a fact can make the goal true; if not, deleting one can


class Cause(NamedTuple):
    """An operator's effect that bears on a goal."""

    operator: Operator
    effect: Effect


class ReadSets:
    """Valid while the rules and operators stay as they are. If `python_asks_base`, Python may read any fact."""

    def __init__(self, base: Base, python_asks_base: bool = False) -> None:
        self._base, self._python_asks_base = base, python_asks_base
        self._causes: dict[Key, list[Cause]] = {}
        self._readings: dict[Row, list[Reading]] = {}
        self._static: dict[Key, bool] = {}
        for operator in operators(base):
            for effect in operator.effects:
                self._causes.setdefault(key_of(effect.atom), []).append(Cause(operator, effect))

    def readings(self, goal: Term, asked: Row = ()) -> list[Reading]:
        """What the goal consults of the predicates that operators change, following rules by unification."""
        if type(goal) is not Var and key_of(goal) not in RESERVED and self._is_static(key_of(goal)):
            return []
        identity = canonical((goal, *asked))
        if identity not in self._readings:
            self._readings[identity] = list(self._walk(identity[0], identity[1:]))
        return self._readings[identity]

    def cause(self, goal: Term, makes: bool, lasting: Collection[Key] = ()) -> Cause | None:
        """An effect that can make the goal true, or false. Those on lasting predicates do not count."""
        readings = [reading for reading in self.readings(goal) if key_of(reading.atom) not in lasting]
        return next(filter(None, [self.direct_cause(atom, makes == helps) for atom, _, helps in readings]), None)

    def direct_cause(self, atom: Term, adds: bool) -> Cause | None:
        """An effect that can add, or delete, such a fact."""
        return next(self.causes(atom, adds), None)

    def causes(self, atom: Term, adds: bool) -> Iterator[Cause]:
        """Every effect that can add, or delete, such a fact."""
        for causes in self._causes.values() if type(atom) is Var else [self._causes.get(key_of(atom), [])]:
            for cause in causes:
                fits = cause.effect.kind != ("del" if adds else "add")
                if fits and unify(rename(cause.effect.pattern), atom) is not None:
                    yield cause

    def _is_static(self, key: Key) -> bool:
        """Whether it is plain from the names alone that no operator bears on a predicate."""
        if key not in self._static:
            used = {key, *self._base.program.dependencies(most_general(key))}
            self._static[key] = not any(each in self._causes or self._hidden_reads(each) for each in used)
        return self._static[key]

    def _hidden_reads(self, key: Key) -> list[Term]:
        """The facts that a predicate reads where no rule shows it. A variable stands for any fact."""
        if provider := provider_of(self._base, key):
            return [most_general(table) for table in provider.reads] or [Var()]
        kind = self._base.kind_of(key)
        return (
            [Var()]
            if (kind == "builtin" and calls_a_goal(key)) or (kind == "python" and self._python_asks_base)
            else []
        )

    def _walk(self, goal: Term, asked: Row) -> Iterator[Reading]:
        pending, seen = [(goal, asked, True)], set[object]()
        for body, row, sign in pending:
            for atom, helps in self._signed_atoms(body, sign):
                atom, *values = apart(tuple([_pruned(term, MAX_ARGUMENT_DEPTH) for term in (atom, *row)]))
                if (identity := (canonical((atom, *values)), helps)) in seen:
                    continue
                seen.add(identity)
                if type(atom) is Var or key_of(atom) in self._causes:
                    yield Reading(atom, tuple(values), helps)
                for rule in [] if type(atom) is Var else self._base.rules_of(key_of(atom)):
                    if (unifier := unify(rule.head, atom)) is not None:
                        pending.append((resolve(rule.goal.term, unifier), resolve_row(values, unifier), helps))

    def _signed_atoms(self, goal: Term, sign: bool) -> Iterator[tuple[Term, bool]]:
        """Each atom that is not static, with True if it helps and False if it hinders. It may come with both."""
        pending = [(goal, sign)]
        for goal, sign in pending:
            for atom, polarity in goal_of(goal).polarities():
                signs = [sign == (polarity.sign > 0)] if polarity.sign else _EITHER_WAY
                if atom.is_primitive or self._is_static(atom.key):
                    continue
                if (callee := called(self._base, atom.term)) is not atom.term:
                    pending += [(callee, each) for each in signs]
                elif hidden := self._hidden_reads(atom.key):
                    yield from product(hidden, _EITHER_WAY)
                else:
                    yield from [(atom.term, each) for each in signs]


@recursive
def _pruned(term: Term, depth: int) -> Term:
    if type(term) is not Struct:
        return term
    return Struct(term.name, tuple([_pruned(arg, depth - 1) for arg in term.args])) if depth else Var()
