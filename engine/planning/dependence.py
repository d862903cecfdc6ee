"""Which operators and predicates bear on a goal, and which of those predicates a plan can change."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from ...kb.clauses import TRUE, Clause, atoms_in, conjoin, conjuncts, keys_in
from ...kb.errors import EvaluationError, LimitError, Source
from ...kb.operators import Effect, Operator
from ...kb.stack import recursive
from ...kb.terms import Key, Row, Struct, Term, Var, args_of, is_ground, key_of, variables
from ...kb.unify import apart, resolve_row, unify
from ..core.base import Base
from ..rules.analysis.lowering import CONTROL
from .steps import is_computed

_MAX_ANSWERS = 200_000


class Ungroundable(Exception):
    """The task has no propositional form, or too large a one. It is searched as it stands."""


class Way(NamedTuple):
    """A step or a rule's head, what it needs, and the atom that it then makes true or false."""

    head: Term
    conditions: list[Term]
    made: Term
    source: Source | None


class Dependence:
    """A fluent is a predicate in an effect. A dynamic predicate is a fluent, or rests on one; the rest are static."""

    def __init__(self, base: Base, operators: Sequence[Operator], goals: Sequence[Term]) -> None:
        self._base = base
        self.rules: dict[Key, list[Clause]] = {}  # of each relevant predicate
        self._uses: dict[Key, list[Key]] = {}
        self._users: dict[Key, list[Key]] = {}
        self._finite: dict[Key, bool] = {}
        self._changers: dict[Key, list[tuple[Operator, Effect]]] = {}
        for operator in operators:
            for effect in operator.effects:
                self._changers.setdefault(key_of(effect.atom), []).append((operator, effect))
        self.opaque = False  # something is asked whose own dependencies are unknown, so everything is relevant
        self.operators = self._relevant_operators(operators, goals)
        self.fluents = {key_of(effect.atom) for operator in self.operators for effect in self.effects(operator)}
        self.dynamic = self.resting_on(self.fluents)

    def _relevant_operators(self, operators: Sequence[Operator], goals: Sequence[Term]) -> list[Operator]:
        pending, found = self._called(goals), set()
        for key in pending:
            if key in self.rules:
                continue
            pending += self._visit(key)
            for operator, effect in self._changers.get(key, ()):
                pending += self._called([effect.condition, *(() if operator in found else operator.preconditions)])
                found.add(operator)
        if self.opaque:
            for key in self._changers.keys() - self.rules.keys():
                self.rules[key] = []
        return [operator for operator in operators if self.opaque or operator in found]

    def _visit(self, key: Key) -> list[Key]:
        kind = self._base.kind_of(key)
        self.opaque |= kind == "computed" or (kind == "builtin" and key[0] == "call")
        self.rules[key] = self._base.rules_of(key)
        self._uses[key] = self._called([rule.body for rule in self.rules[key]])
        for used in self._uses[key]:
            self._users.setdefault(used, []).append(key)
        return self._uses[key]

    def _called(self, goals: Iterable[Term]) -> list[Key]:
        atoms = [atom for goal in goals if goal != TRUE for atom, _ in atoms_in(goal)]
        self.opaque |= Var in map(type, atoms)
        return [key for atom in atoms if (key := key_of(atom)) not in CONTROL]

    def effects(self, operator: Operator) -> list[Effect]:
        """Those that matter."""
        return [effect for effect in operator.effects if key_of(effect.atom) in self.rules]

    def ways(self, goal: Term) -> Iterator[Way]:
        """Each effect or rule that could make an atom, or the negation of one, true."""
        negated = key_of(goal) == ("not", 1)
        atom = args_of(goal)[0] if negated else goal
        options = [
            (operator.head, (operator.precondition, effect.condition), effect.atom, effect.pattern, operator.source)
            for operator, effect in self._changers.get(key_of(atom), ())
            if effect.kind != ("add" if negated else "del")
        ]
        for rule in () if negated else self.rules.get(key_of(atom), ()):
            options.append((rule.head, (rule.body, TRUE), rule.head, rule.head, rule.source))
        for head, conditions, made, pattern, source in options:
            pattern, *parts = apart((pattern, head, conjoin(conditions), made))
            if (bindings := unify(pattern, atom)) is not None:
                head, body, made = resolve_row(parts, bindings)
                yield Way(head, conjuncts(body), made, source)

    def answers(self, static: Term, outputs: Sequence[Var]) -> list[Row] | None:
        """All the rows of a static goal. None if it needs inputs, or has too many."""
        with suppress(EvaluationError, LimitError):
            query, below = self._base.query(static, (), outputs), _closure(keys_in([static]), self._uses)
            if not (query.is_vast and any(key in _closure(self._uses.get(key, ()), self._uses) for key in below)):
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
        atoms = [each for rule in self.rules[key] for each in atoms_in(rule.body)]
        if any(key_of(atom) in cycle and not positive for atom, positive in atoms):
            raise Ungroundable
        return len(below)

    def is_dynamic(self, goal: Term) -> bool:
        key = key_of(goal)
        return not self.dynamic.isdisjoint(keys_in([goal])) if key in CONTROL else key in self.dynamic

    @recursive
    def relaxed(self, goal: Term) -> Term:
        """The goal without its dynamic negations: it holds of all the facts ever reached if it holds in some state."""
        if key_of(goal) not in CONTROL or not self.is_dynamic(goal):
            return goal
        match goal:
            case Struct("," | "->", sides):
                return conjoin([each for side in sides for p in conjuncts(side) for each in conjuncts(self.relaxed(p))])
            case Struct(";", (left, right)):
                return Struct(";", (self._relaxed_branch(left), self._relaxed_branch(right)))
            case Struct("not" | "forall", _):
                return TRUE
        raise Ungroundable  # an aggregate over what changes

    def _relaxed_branch(self, goal: Term) -> Term:
        return self.relaxed(conjoin(args_of(goal)) if key_of(goal) == ("->", 2) else goal)

    @cached_property
    def inventive(self) -> set[Effect]:
        """The effects that may add a number or term that no fact held, and so may go on doing so for ever."""
        return {effect for each in self.operators for effect in self.effects(each) if self._invents(each, effect)}

    def _invents(self, operator: Operator, effect: Effect) -> bool:
        if effect.kind == "del":
            return False
        if effect.kind == "set" and is_computed(args_of(effect.atom)[-1]):
            return True
        return not self._passes_on(effect.atom, [*operator.preconditions, *conjuncts(effect.condition)])

    def _passes_on(self, atom: Term, goals: Sequence[Term]) -> bool:
        unknown = [arg for arg in args_of(atom) if not is_ground(arg)]
        return not unknown or self.looked_up(goals).issuperset(unknown)

    @recursive
    def looked_up(self, goals: Sequence[Term]) -> set[Term]:
        """The variables that these goals take from facts, or from rules that only pass on what facts hold."""
        found: set[Term] = set()
        for goal in goals:
            match goal:
                case Struct(";", (left, right)):
                    found |= self.looked_up(conjuncts(left)) & self.looked_up(conjuncts(right))
                case Struct("between", (int(), int(), value)) | Struct("member", (value, Struct(ground=True))) if (
                    key_of(goal) not in self.dynamic
                ):
                    found.update(variables(value))
                case _ if key_of(goal) in self.rules and self._is_finite(key_of(goal)):
                    found.update(variables(goal))
        return found

    @recursive
    def _is_finite(self, key: Key) -> bool:
        if key not in self._finite:
            finite = self._base.kind_of(key) in ("user", "undefined") or key == ("instance_of", 2)
            if finite and self.rules[key]:
                component = self._base.solver.program.predicate(key).component
                finite = component.total and not component.growing
            self._finite[key] = finite  # which a recursive call then takes for granted
            if finite and key in self.dynamic:
                self._finite[key] = all(self._passes_on(rule.head, conjuncts(rule.body)) for rule in self.rules[key])
        return self._finite[key]


def connected(goals: Iterable[Term], ignoring: Collection[Var] = ()) -> list[list[Term]]:
    """The goals in groups that share no variable."""
    groups: list[list[Term]] = []
    for goal in goals:
        own = set(variables(goal)).difference(ignoring)
        tied = [group for group in groups if own.intersection(variables(*group))] if own else []
        if tied:
            groups = [group for group in groups if group not in tied]
        groups.append([*[each for group in tied for each in group], goal])
    return groups


def _closure(keys: Iterable[Key], edges: Mapping[Key, list[Key]]) -> set[Key]:
    found = set(keys)
    pending = list(found)
    for key in pending:
        pending += (new := set(edges.get(key, ())) - found)
        found |= new
    return found
