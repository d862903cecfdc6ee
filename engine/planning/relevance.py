"""Relevance analysis: which operators and predicates bear on a goal, and which of those a plan can change."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from ...kb.clauses import Clause
from ...kb.errors import EvaluationError, LimitError, Source
from ...kb.goals import TRUE, And, Atom, Forall, Goal, If, Not, Or, all_of, conjoin, goal_of
from ...kb.graphs import reachable
from ...kb.operators import Effect, Operator
from ...kb.stack import recursive
from ...kb.terms import Key, Row, Struct, Term, Var, args_of, is_ground, key_of, variables
from ...kb.unify import apart, renaming, resolve_row, unify
from ..core.snapshot import Snapshot
from .steps import is_computed

TYPING = ("instance_of", 2)

_MAX_ANSWERS = 200_000  # of a static goal that is made a table; listing more would take seconds


class Ungroundable(Exception):
    """The task has no propositional form, or too large a one. It is searched as it stands."""


class Achiever(NamedTuple):
    """A step or a rule's head, what it needs, and the atom that it then makes true or false."""

    head: Term
    conditions: Sequence[Goal]
    made: Term
    source: Source | None


class Relevance:
    """A fluent is a predicate in an effect. A dynamic predicate is a fluent, or rests on one; the rest are static."""

    def __init__(
        self, base: Snapshot, operators: Sequence[Operator], goals: Sequence[Goal], python_is_opaque: bool = False
    ) -> None:
        self._base, self._all_operators, self._goals = base, operators, goals
        self.python_is_opaque = python_is_opaque
        self.rules: dict[Key, list[Clause]] = {}  # of each relevant predicate
        self.opaque: set[Key] = set()  # those that may ask anything, so that everything is relevant
        self._uses: dict[Key, list[Key]] = {}
        self._users: dict[Key, list[Key]] = {}
        self._finite: dict[Key, bool] = {}
        self._changers: dict[Key, list[tuple[Operator, Effect]]] = {}
        for operator in operators:
            for effect in operator.effects:
                self._changers.setdefault(key_of(effect.atom), []).append((operator, effect))
        self.operators = self._relevant_operators(operators, goals)
        self.fluents = {key_of(effect.atom) for operator in self.operators for effect in self.effects(operator)}
        self.dynamic = self.resting_on(self.fluents | self.opaque)

    def check_groundable(self) -> None:
        """Raise `Ungroundable` if only the rule engine can tell what a condition means in each state.

        That is so of an opaque goal, an aggregate over what changes, and the negation of an undefined predicate,
        which is an error only if it is reached.
        """
        goals = [*self._goals, *[rule.goal for rules in self.rules.values() for rule in rules]]
        for operator in self.operators:
            conditional = [effect for effect in self.effects(operator) if effect.condition != TRUE]
            goals += [operator.goal, *map(operator.condition_of, conditional)]
        for atom, polarity in [each for goal in goals for each in goal.polarities()]:
            if atom.key in self.opaque or (polarity.aggregated and atom.key in self.dynamic):
                raise Ungroundable
            if not (polarity.positive or atom.is_primitive) and self._base.program.component(atom.term).undefined:
                raise Ungroundable

    def with_clashes(self) -> "Relevance":
        """The same analysis, widened to whatever decides if a relevant step would set one thing to two values."""
        conditions = [
            each.condition_of(effect) for each in self.operators for effect in each.effects if effect.kind == "set"
        ]
        if self.rules.keys() >= set(_called(conditions)):
            return self
        goals = [*self._goals, *conditions]
        return Relevance(self._base, self._all_operators, goals, self.python_is_opaque).with_clashes()

    def _relevant_operators(self, operators: Sequence[Operator], goals: Sequence[Goal]) -> list[Operator]:
        pending, found = _called(goals), set()
        for key in pending:
            if key in self.rules:
                continue
            pending += self._visit(key)
            for operator, effect in self._changers.get(key, ()):
                pending += () if effect.condition == TRUE else operator.condition_of(effect).called_keys()
                pending += () if operator in found else operator.goal.called_keys()
                found.add(operator)
        return [operator for operator in operators if operator in found]

    def _visit(self, key: Key) -> list[Key]:
        """Note a predicate as relevant, and give those that it may ask."""
        kind = self._base.kind_of(key)
        is_library = kind == "builtin" and key != TYPING  # its rules ask the library's names, not the user's
        self.rules[key] = [] if is_library else self._base.rules_of(key)
        self._uses[key] = _called([rule.goal for rule in self.rules[key]])
        for used in self._uses[key]:
            self._users.setdefault(used, []).append(key)
        is_higher_order = is_library and self._base.program.predicate(key).component.higher_order
        if kind == "computed" or is_higher_order or (kind == "python" and self.python_is_opaque):
            self.opaque.add(key)
            return list(self._changers)
        return self._uses[key]

    def effects(self, operator: Operator) -> list[Effect]:
        """The effects of an operator on the relevant predicates."""
        return [effect for effect in operator.effects if key_of(effect.atom) in self.rules]

    def achievers(self, goal: Goal) -> Iterator[Achiever]:
        """Each effect or rule that could make an atom, or the negation of one, true."""
        negated = isinstance(goal, Not)
        atom = goal.parts[0].term if negated else goal.term
        options = [
            (operator.head, [operator.precondition, effect.condition], effect.atom, effect.pattern, operator.source)
            for operator, effect in self._changers.get(key_of(atom), ())
            if effect.kind != ("add" if negated else "del")
        ]
        for rule in () if negated else self.rules.get(key_of(atom), ()):
            options.append((rule.head, [rule.goal.term], rule.head, rule.head, rule.source))
        for head, conditions, made, pattern, source in options:
            pattern, *parts = apart((pattern, head, conjoin(conditions), made))
            if (bindings := unify(pattern, atom)) is not None:
                head, body, made = resolve_row(parts, bindings)
                yield Achiever(head, goal_of(body, head=head).conjuncts, made, source)

    def answers(self, static: Goal, outputs: Sequence[Var]) -> list[Row] | None:
        """All the rows of a static goal. None if it needs inputs to give them all, or has too many."""
        with suppress(EvaluationError, LimitError):
            query, program = self._base.query(static.term, (), outputs), self._base.program
            recurs = (program.predicate(key).component.recursive for key in program.dependencies(static.term))
            if not (query.procedure.inexact or (query.is_vast and any(recurs))):
                rows, complete = query.some((), _MAX_ANSWERS)  # which could not cut a recursion short
                return list(rows) if complete else None
        return None

    def resting_on(self, keys: Iterable[Key]) -> set[Key]:
        """These predicates, and the relevant ones that depend on them."""
        return _closure(keys, self._users)

    def recursion_level(self, key: Key) -> int:
        """0 unless the predicate is recursive, and then more than that of any recursion below it."""
        below = _closure(self._uses[key], self._uses)
        if key not in below:
            return 0
        cycle = below & self.resting_on([key])
        atoms = [each for rule in self.rules[key] for each in rule.goal.polarities()]
        if any(atom.key in cycle and not polarity.positive for atom, polarity in atoms):
            raise Ungroundable
        return len(below)

    def is_dynamic(self, goal: Goal) -> bool:
        return goal.key in self.dynamic if type(goal) is Atom else not self.dynamic.isdisjoint(goal.called_keys())

    @recursive
    def relaxed(self, goal: Goal) -> Goal:
        """The goal without its dynamic negations: it holds of all the facts ever reached if it holds in some state."""
        match goal:
            case And(parts):
                return all_of(map(self.relaxed, parts))
            case Or() | If() if self.is_dynamic(goal):
                return Or(list(map(self.relaxed, branches(goal))))
            case Not() | Forall() if self.is_dynamic(goal):
                return And(())
        return goal

    @cached_property
    def inventive(self) -> set[Effect]:
        """The effects that may add a number or term that no fact held, and so may go on doing so for ever."""
        return {effect for each in self.operators for effect in self.effects(each) if self._invents(each, effect)}

    def _invents(self, operator: Operator, effect: Effect) -> bool:
        if effect.kind == "del":
            return False
        if effect.kind == "set" and is_computed(args_of(effect.atom)[-1]):
            return True
        return not self._passes_on(effect.atom, [operator.goal, operator.condition_of(effect)])

    def _passes_on(self, atom: Term, goals: Sequence[Goal]) -> bool:
        """Whether every argument of the atom is a constant, or a value that the goals take from some fact."""
        unknown = [arg for arg in args_of(atom) if not is_ground(arg)]
        return not unknown or self.looked_up(all_of(goals)).issuperset(unknown)

    @recursive
    def looked_up(self, goal: Goal) -> set[Term]:
        """The variables that a goal takes from facts, or from rules that only pass on what facts hold."""
        match goal:
            case And(parts):
                return set[Term]().union(*map(self.looked_up, parts))
            case Or() | If():
                return set.intersection(*map(self.looked_up, goal.branches))
            case Atom() if goal.key in self.rules and self._is_finite(goal.key):
                return set(goal.variables)
            case Atom(Struct("between", (int(), int(), value)) | Struct("member", (value, Struct(ground=True)))):
                return set(variables(value) if self._base.kind_of(goal.key) == "builtin" else ())
        return set()

    def _is_finite(self, key: Key) -> bool:
        if key not in self._finite:
            finite = self._base.kind_of(key) in ("user", "undefined") or key == TYPING
            if finite and self.rules[key]:
                component = self._base.program.predicate(key).component
                finite = component.range_restricted and not component.growing
            self._finite[key] = finite  # which a recursive call then takes for granted
            if finite and key in self.dynamic:
                self._finite[key] = all(self._passes_on(rule.head, [rule.goal]) for rule in self.rules[key])
        return self._finite[key]


def branches(goal: Goal) -> Sequence[Goal]:
    """The alternatives of a disjunction or if-then-else, whose local variables no other goal can take for its own."""
    return (goal.substitute(renaming(*local)) if (local := goal.local) else goal).branches


def connected(goals: Iterable[Goal], ignoring: Collection[Var] = ()) -> list[list[Goal]]:
    """The goals in groups, such that no two groups share a variable, apart from those in `ignoring`."""
    groups: list[list[Goal]] = []
    for goal in goals:
        own = set(goal.shared).difference(ignoring)
        tied = [group for group in groups if any(own.intersection(each.shared) for each in group)] if own else []
        if tied:
            groups = [group for group in groups if group not in tied]
        groups.append([*[each for group in tied for each in group], goal])
    return groups


def _called(goals: Iterable[Goal]) -> list[Key]:
    return [key for goal in goals for key in goal.called_keys()]


def _closure(keys: Iterable[Key], edges: Mapping[Key, list[Key]]) -> set[Key]:
    return set(reachable(keys, lambda key: edges.get(key, ())))
