"""Which changeable facts a goal rests on, and which operators can make it true or false."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from ....kb.clauses import keys_in
from ....kb.operators import Effect, Operator
from ....kb.stack import recursive
from ....kb.terms import Key, Row, Struct, Term, Var, key_of, struct
from ....kb.unify import apart, canonical, rename, resolve, resolve_row, unify
from ...core.base import Base
from ...core.computed import provider_of
from ...explain.goals import called
from ...planning.domain import operators

_DEEPEST = 4  # below this depth a call's arguments are forgotten, so that there are finitely many calls


class Reading(NamedTuple):
    """Facts that a goal consults. An atom that is a variable stands for any fact, as under `call`."""

    atom: Term
    row: Row  # what the variables that were asked about are then
    helps: bool  # whether adding such a fact can make the goal true; if not, deleting one can


class Cause(NamedTuple):
    """An operator's effect that bears on a goal."""

    operator: Operator
    effect: Effect


class Footprints:
    """Good while the rules and operators stay as they are."""

    def __init__(self, base: Base) -> None:
        self._base = base
        self._causes: dict[Key, list[Cause]] = {}
        self._readings: dict[Row, list[Reading]] = {}
        self._settled: dict[Key, bool] = {}
        for operator in operators(base):
            for effect in operator.effects:
                self._causes.setdefault(key_of(effect.atom), []).append(Cause(operator, effect))

    def readings(self, goal: Term, asked: Row = ()) -> list[Reading]:
        """What the goal consults of the predicates that operators change, following rules by unification."""
        if type(goal) is not Var and all(map(self._is_settled, keys_in([goal]))):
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
        for causes in self._causes.values() if type(atom) is Var else [self._causes.get(key_of(atom), [])]:
            for cause in causes:
                fits = cause.effect.kind != ("del" if adds else "add")
                if fits and unify(rename(cause.effect.pattern), atom) is not None:
                    return cause
        return None

    def _is_settled(self, key: Key) -> bool:
        """Whether it is plain from the names alone that no operator bears on a predicate."""
        if key not in self._settled:
            used = self._base.dependencies(_open_goal(key))
            self._settled[key] = not any(
                each in self._causes or each[0] == "call" or provider_of(self._base, each) for each in {key, *used}
            )
        return self._settled[key]

    def _walk(self, goal: Term, asked: Row) -> Iterator[Reading]:
        pending, seen = [(goal, asked, True)], set[object]()
        for body, row, sign in pending:
            for atom, helps in _signed_atoms(self._base, body, sign):
                atom, *values = apart(tuple([_pruned(term, _DEEPEST) for term in (atom, *row)]))
                identity = canonical((atom, *values)), helps
                if identity in seen or (type(atom) is not Var and self._is_settled(key_of(atom))):
                    continue
                seen.add(identity)
                if type(atom) is Var or key_of(atom) in self._causes:
                    yield Reading(atom, tuple(values), helps)
                for rule in self._base.rules_of(key_of(atom)):
                    if (unifier := unify(rule.head, atom)) is not None:
                        pending.append((resolve(rule.body, unifier), resolve_row(values, unifier), helps))


def _signed_atoms(base: Base, goal: Term, sign: bool) -> Iterator[tuple[Term, bool]]:
    """Each atomic goal, with True if it helps and False if it hinders. One that can do either comes twice."""
    pending = [(goal, sign)]
    for goal, sign in pending:
        match goal := called(base, goal):
            case Struct("," | ";", (left, right)):
                pending += [(left, sign), (right, sign)]
            case Struct("->", (condition, then)):
                pending += [(condition, True), (condition, False), (then, sign)]
            case Struct("not", (inner,)):
                pending.append((inner, not sign))
            case Struct("forall", (condition, action)):
                pending += [(condition, not sign), (action, sign)]
            case Struct("aggregate_all" | "findall", (_, inner, _)):
                pending += [(inner, True), (inner, False)]
            case Var():
                yield from [(Var(), True), (Var(), False)]
            case Struct("call", _) if base.kind_of(key_of(goal)) == "builtin":
                pending.append((Var(), sign))
            case Struct() if provider := provider_of(base, key_of(goal)):
                pending += [(_open_goal(table), sign) for table in provider.reads for sign in (True, False)]
            case _:
                yield goal, sign


def _open_goal(key: Key) -> Term:
    return struct(key[0], *[Var() for _ in range(key[1])])


@recursive
def _pruned(term: Term, depth: int) -> Term:
    if type(term) is not Struct:
        return term
    return Struct(term.name, tuple([_pruned(arg, depth - 1) for arg in term.args])) if depth else Var()
