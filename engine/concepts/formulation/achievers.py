"""What steps can put right: the effects that could make a condition true, and what they ask that never changes."""

from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from typing import NamedTuple

from ....kb.budget import Budget
from ....kb.errors import KBError
from ....kb.goals import TRUE, conjoin, conjuncts, disjoin, outer_variables
from ....kb.terms import Key, Row, Struct, Term, Var, args_of, key_of, variables
from ....kb.unify import Bindings, apart, canonical, match, resolve, substitute, unify, unify_rows
from ...constraints import is_arithmetic
from ...core.base import Base
from ...explain.goals import written_rules
from ...planning.steps import is_computed
from ..conditions.standardizing import negated_goals, renamed_rule, standardized
from ..conditions.subsumption import entails
from ..conditions.tidying import truth_of
from ..regression.negation import oriented
from ..regression.read_sets import Cause, ReadSets
from .cast import classified, idle_types, instances, is_stored, linked_groups, runnable
from .stocks import bounds_on, crossing, number_in

MAX_ACHIEVERS = 60  # that are followed back from one condition; past these, steps are presumed to supply what is needed
_JOIN_WORK = 200_000  # on finding out whether an operator's lasting conditions can be met; past this they can


class _Achiever(NamedTuple):
    """An effect, and what it needs in order to bear on one condition."""

    cause: Cause
    made: Term  # the effect's atom, in the variables of what it needs
    lasting: list[Term]
    changing: list[Term]


class Achievers:
    """For the conditions of one definition. Those among them that give a variable a type say what it can stand for."""

    def __init__(self, base: Base, conditions: Sequence[Term], outer: Collection[Var], lasting: Collection[Key]):
        self._base, self._read_sets, self._outer, self._lasting = base, ReadSets(base), outer, lasting
        self._facts = [each for each in conditions if is_stored(base, each) and not self._changes(each)]
        self._types = [each for each in conditions if classified(base, each) and not self._changes(each)]
        self._tests = list(filter(is_arithmetic, conditions))
        self._satisfiable: dict[Row, bool] = {}
        self._needs: dict[Cause, Term] = {}
        self._followed = 0

    def cause(self, condition: Term, makes: bool) -> Cause | None:
        """An effect that can make a condition true, or false, for objects of these types; or None if it lasts."""
        if makes and is_stored(self._base, condition) and (tests := bounds_on(condition, self._tests)):
            return next((each.cause for test in tests for each in self._improvers(condition, test)), None)
        achievers = self._achievers(condition, makes, self._outer)
        return next((each.cause for each in achievers if self._is_possible(each)), None)

    def cause_for_any_type(self, condition: Term, makes: bool) -> Cause | None:
        return next((each.cause for each in self._achievers(condition, makes, self._outer)), None)

    def obtainable(self, condition: Term, known: Sequence[Term], bound: Collection[Var], given: Bindings) -> Term:
        """A goal that holds if the condition does, or a step could make it so. It leaves out what is `known`.

        It is about the `bound` variables, apart from those `given`. Any other of the condition's may take any value.
        """
        self._followed = 0
        return self._obtainable(condition, list(known), set(bound), given, ())

    def attainable(
        self, test: Term, atoms: Sequence[Term], known: Sequence[Term], bound: Collection[Var], given: Bindings
    ) -> Term:
        """A goal that holds if the numbers in some atoms pass a test, or a step could make them pass it.

        It is the test itself if no step can. The other arguments are as for `obtainable`.
        """
        self._followed = 0
        improvers = [each for atom in atoms for each in self._improvers(atom, test)]
        options = self._options(improvers, list(known), set(bound), given, tuple(map(key_of, atoms)))
        if not options:
            return TRUE if options is None else test
        own: Bindings = {v: Var(v.name) for v in variables(*atoms) if v not in bound}
        return disjoin([substitute(conjoin([*atoms, test]), own), *options])

    def traces(self, condition: Term, target: Var) -> list[Term] | None:
        """Facts of which an object must have one now if it is ever to meet a condition; or None if it needs none.

        A level can be set only where there is one, and a parcel that is nowhere and aboard nothing cannot arrive.
        """

        def loosened(atoms: Sequence[Term]) -> list[Term]:
            own = [each for each in atoms if is_stored(self._base, each) and target in args_of(each)]
            return [
                Struct(key_of(each)[0], tuple([arg if arg is target else Var() for arg in args_of(each)]))
                for each in own
            ]

        found = loosened([condition])
        for atom in found:
            for achiever in filter(self._is_possible, self._achievers(atom, True, [target])):
                if not (needs := loosened([*achiever.lasting, *achiever.changing])):
                    return None
                if not any(match(each, need, {target: target}) is not None for each in found for need in needs):
                    found.append(needs[0])
        return found or None

    def _obtainable(
        self, condition: Term, known: list[Term], bound: set[Var], given: Bindings, wanted: tuple[object, ...]
    ) -> Term:
        """What can be had only by having one of its own kind first, as a place is reached from another, is free."""
        denied = negated_goals(condition)
        kind = key_of(conjoin(denied or [condition]))
        loose = set(variables(condition)).difference(bound).intersection([*self._outer, *outer_variables(condition)])
        own: Bindings = {v: Var("_" if v in loose else v.name) for v in variables(condition) if v not in bound}
        if kind in wanted or not runnable(self._base, [condition], bound, {*bound, *loose})[0]:
            return TRUE
        achievers = self._achievers(condition, True, {*bound, *loose})
        options = self._options(achievers, known, bound, given, (*wanted, kind), loose)
        return TRUE if options is None else disjoin([substitute(condition, own), *options])

    def _options(
        self,
        achievers: Iterable[_Achiever],
        known: list[Term],
        bound: set[Var],
        given: Bindings,
        wanted: tuple[object, ...],
        loose: Set[Var] = frozenset(),
    ) -> list[Term] | None:
        """What each effect asks of the bound variables, less those that ask more than another. None if one is free."""
        options: list[list[Term]] = []
        for achiever in achievers:
            self._followed += 1
            if self._followed > MAX_ACHIEVERS:
                return None
            if any(truth_of(self._base, substitute(each, given)) is False for each in achiever.lasting):
                continue
            if self._is_possible(achiever):
                lasting = [each for each in achiever.lasting if loose.isdisjoint(variables(each))]
                needs = self._asked_by(achiever._replace(lasting=lasting), known, bound, given, wanted)
                if not needs:
                    return None
                if not any(entails(needs, other, bound) for other in options):
                    options = [*[other for other in options if not entails(other, needs, bound)], needs]
        return list(map(conjoin, options))

    def _asked_by(
        self, achiever: _Achiever, known: list[Term], bound: set[Var], given: Bindings, wanted: tuple[object, ...]
    ) -> list[Term]:
        """What an effect asks of the bound variables that is not known to hold, and that no step gives freely."""
        subjects = bound - given.keys()
        outer = {*bound, *outer_variables(conjoin([*achiever.lasting, *achiever.changing]))}
        groups = linked_groups(runnable(self._base, achiever.lasting, bound, outer)[0], bound)
        needs = [each for group in groups if subjects.intersection(variables(*group)) for each in group]
        inner = bound.union(outer_variables(conjoin(needs)))
        for condition in achiever.changing:
            if subjects.intersection(variables(condition)) and inner.issuperset(
                outer.intersection(variables(condition)).difference(outer_variables(condition))
            ):
                needs += conjuncts(self._obtainable(condition, [*known, *needs], inner, given, wanted))
        idle = [each for each in idle_types(self._base, needs) if classified(self._base, each) not in bound]
        groups = linked_groups([each for each in needs if each not in idle], bound)
        return [each for group in groups if not entails(known, group, bound) for each in group]

    def _achievers(self, condition: Term, makes: bool, outer: Collection[Var]) -> Iterator[_Achiever]:
        if self._has_lasting_proof(condition, makes):
            return
        asked = tuple([variable for variable in variables(condition) if variable in outer])
        for reading in self._read_sets.readings(condition, asked):
            adds = makes == reading.helps
            for cause in () if key_of(reading.atom) in self._lasting else self._read_sets.causes(reading.atom, adds):
                effect = cause.effect
                is_exact = effect.kind != "set" or (adds and not is_computed(args_of(effect.atom)[-1]))
                made, pattern, needs = apart((effect.atom, effect.pattern, self._needs_of(cause)))
                supplied = made if is_exact else pattern
                if (unifier := unify_rows(apart((reading.atom, *reading.row)), (supplied, *asked))) is not None:
                    values, equations = oriented(unifier, asked.__contains__)
                    goals = conjuncts(substitute(needs, values))
                    lasting = [each for each in goals if not self._changes(each)]
                    changing = [each for each in goals if each not in lasting]
                    yield _Achiever(cause, substitute(made, values), equations + lasting, changing)

    def _improvers(self, atom: Term, test: Term) -> Iterator[_Achiever]:
        """The effects that can make an atom's number pass a test, each with what that asks of the lasting numbers."""
        if (number := number_in(atom)) is None:
            return
        others = set(variables(test)) - {number}
        sources = [each for each in self._facts if others.intersection(variables(each))]
        for achiever in self._achievers(atom, True, set(self._outer) - {number}):
            facts = [each for each in achiever.lasting if not is_arithmetic(each)]
            needs, onto = [*achiever.lasting, *achiever.changing], others.union(variables(*facts))
            implied = crossing(test, number, achiever.made, needs, onto)
            if implied is not None and self._is_possible(achiever._replace(lasting=[*sources, *facts, *implied])):
                yield achiever._replace(lasting=[*facts, *implied])

    def _needs_of(self, cause: Cause) -> Term:
        if cause not in self._needs:
            goals = [cause.operator.goal, cause.operator.condition_of(cause.effect)]
            self._needs[cause] = conjoin([each for goal in goals for each in conjuncts(standardized(goal))])
        return self._needs[cause]

    def _changes(self, condition: Term) -> bool:
        return bool(self._read_sets.readings(condition))

    def _has_lasting_proof(self, condition: Term, makes: bool) -> bool:
        """Whether a condition is declared lasting, or is derived and has a fact or a rule that no step bears on."""
        key = key_of(condition)
        if key in self._lasting or key_of(conjoin(negated_goals(condition) or [])) in self._lasting:
            return True
        if not (rules := written_rules(self._base, key)) or self._read_sets.direct_cause(condition, makes):
            return False
        unifiers = [(unify(head, condition), body) for head, body in map(renamed_rule, rules)]
        bodies = [resolve(body, unifier) for unifier, body in unifiers if unifier is not None]
        changing = all(self._read_sets.cause(body, makes, self._lasting) for body in bodies)
        return not changing or bool(self._base.store.facts(condition))

    def _is_possible(self, achiever: _Achiever) -> bool:
        """Whether some objects of the right types meet an effect's lasting conditions."""
        used = set(variables(*achiever.lasting))
        types = [each for each in self._types if classified(self._base, each) in used]
        goals = list(dict.fromkeys([*types, *achiever.lasting]))
        outer = {*self._outer, *outer_variables(conjoin([*goals, *achiever.changing]))}
        return all(map(self._can_hold, linked_groups(runnable(self._base, goals, (), outer)[0])))

    def _can_hold(self, goals: list[Term]) -> bool:
        if (identity := canonical(tuple(goals))) not in self._satisfiable:
            self._satisfiable[identity] = True
            with suppress(KBError):
                self._satisfiable[identity] = has_answer(self._base, goals, Budget(_JOIN_WORK))
        return self._satisfiable[identity]


def has_answer(base: Base, goals: Sequence[Term], budget: Budget) -> bool:
    """Whether the goals hold together. Where they only give types to one variable, no join is compiled."""
    if all(classified(base, goal) for goal in goals) and len(variables(*goals)) == 1:
        return bool(set.intersection(*[instances(base, goal) for goal in goals]))
    return base.holds(conjoin(goals), budget=budget)
