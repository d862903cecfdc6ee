"""A task restated without the static knowledge behind it, so that its objects can be left out or merged."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from ....kb.change import Change
from ....kb.clauses import TRUE, Clause, Statement, conjoin, conjuncts, outer_variables
from ....kb.operators import Operator
from ....kb.stack import recursive
from ....kb.terms import (
    InternalName,
    Key,
    Row,
    Struct,
    Term,
    Var,
    args_of,
    indicator,
    is_ground,
    key_of,
    struct,
    subterms,
    variables,
)
from ...core.base import Base
from ...rules.builtins.arithmetic import COMPARISONS
from ..dependence import Dependence, Ungroundable, connected

_CONNECTIVES = {(",", 2), (";", 2), ("->", 2), ("not", 1), ("forall", 2)}
_EQUALITIES = {("=", 2), ("\\=", 2), ("==", 2), ("\\==", 2), ("dif", 2), ("true", 0), ("fail", 0), ("false", 0)}
_ARITHMETIC = {(name, 2) for name in ("is", *COMPARISONS)}


class TabledTask:
    """Each static condition becomes a table of its answers. The facts that steps change are tables too.

    So two vessels have like rows if the operators' conditions say the same of both, whatever else is known about them.
    """

    def __init__(self, base: Base, dependence: Dependence, goals: Sequence[Term]) -> None:
        if dependence.opaque:
            raise Ungroundable
        self._base, self._dependence = base, dependence
        self.tables: dict[Key, Collection[Row]] = {}
        self.rules: list[Clause] = []
        self.impartial = True  # no condition counts objects, or looks into their names
        self._calculates = bool(dependence.inventive) or not all(is_ground(each.cost) for each in dependence.operators)
        for key in sorted(dependence.dynamic):
            self._copy(key)
        self.operators = list(map(self._operator, dependence.operators))
        self.goals = [self._tabled(goal, ()) for goal in goals]
        texts = [*self.goals, *[rule.term for rule in self.rules], *map(_text_of, self.operators)]
        self.named = set(subterms(*texts))
        self.width = max(len(variables(text)) for text in texts)  # the most objects that one condition can be about

    def is_object(self, term: Term) -> bool:
        """A number is one only if nothing calculates."""
        return type(term) is str or not (self._calculates or isinstance(term, Struct | Var))

    def base_with(self, facts: Iterable[Term], rules: Sequence[Clause]) -> Base:
        base = Base()
        relations = [Statement("relation", indicator(key)) for key in self.tables]
        base.apply(Change([*map(Clause, facts), *rules], declare=relations))
        return base

    def _operator(self, operator: Operator) -> Operator:
        relevant = [effect for effect in self._dependence.effects(operator) if effect.condition != TRUE]
        tabled = {effect: self._tabled(effect.condition, [effect.atom, *operator.scope]) for effect in relevant}
        effects = [effect._replace(condition=tabled.get(effect, effect.condition)) for effect in operator.effects]
        precondition = self._tabled(operator.precondition, operator.deciding)
        return replace(operator, preconditions=tuple(conjuncts(precondition)), effects=tuple(effects))

    def _copy(self, key: Key) -> None:
        """Take over a predicate with its rules."""
        if key not in self.tables:
            relation = self._base.store.relations.get(key)
            self.tables[key] = dict.fromkeys(relation.scan() if relation else ())
            for rule in self._dependence.rules[key]:
                self.rules.append(Clause(rule.head, self._tabled(rule.body, [rule.head]), rule.source))

    @recursive
    def _tabled(self, goal: Term, context: Sequence[Term]) -> Term:
        """Static goals that have a variable to themselves make one table, which leaves that variable out."""
        goals = conjuncts(goal)
        static = [each for each in goals if not self._dependence.is_dynamic(each) and key_of(each) != ("->", 2)]
        rest = [each for each in goals if each not in static]
        shared, tables = set(variables(*context, *rest)), []
        for group in connected(static, ignoring=shared):
            if table := self._table(conjoin(group), [each for each in variables(*group) if each in shared]):
                tables.append(table)
            else:
                rest += group
        parts = [self._part(each, [*context, *[other for other in goals if other is not each]]) for each in rest]
        return conjoin([*tables, *parts])

    def _table(self, goal: Term, outputs: list[Var]) -> Term | None:
        """None if the goal needs inputs."""
        if not set(outputs) <= set(outer_variables(goal)) or (rows := self._dependence.answers(goal, outputs)) is None:
            return None
        name = InternalName(f"static{len(self.tables)}")
        self.tables[name, len(outputs)] = rows
        return struct(name, *outputs)

    @recursive
    def _part(self, goal: Term, context: list[Term]) -> Term:
        """A goal that cannot be a table, with the tables inside it or in its rules."""
        key, args = key_of(goal), args_of(goal)
        if key in _CONNECTIVES:
            sides = [self._tabled(arg, [*context, *args[:i], *args[i + 1 :]]) for i, arg in enumerate(args)]
            return Struct(key[0], tuple(sides))
        if self._base.kind_of(key) in ("user", "undefined") or key in self._dependence.dynamic:
            self._copy(key)
        elif key in _ARITHMETIC:
            self._calculates = True
        elif key not in _EQUALITIES:
            self.impartial = False
        return goal


def _text_of(operator: Operator) -> Term:
    effects = [term for _, *terms in operator.effects for term in terms]
    return Struct("operator", (operator.head, operator.precondition, operator.cost, *effects))
