"""Objects that nothing in a task tells apart. A short plan touches few of them, so a sample can stand for the rest."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import repeat
from math import ceil, inf

from ...kb.change import Change
from ...kb.clauses import TRUE, Clause, Statement, conjoin, conjuncts, outer_variables
from ...kb.errors import EvaluationError, LimitError
from ...kb.operators import Operator
from ...kb.terms import (
    Key,
    Row,
    Struct,
    Term,
    Var,
    args_of,
    in_standard_order,
    indicator,
    is_ground,
    key_of,
    struct,
    subterms,
    variables,
)
from ..base import Base
from ..rules.builtins.arithmetic import COMPARISONS
from .dependence import Dependence, Ungroundable, connected
from .grounding import Action

_CONNECTIVES = {(",", 2), (";", 2), ("->", 2), ("not", 1), ("forall", 2)}
_EQUALITIES = {("=", 2), ("\\=", 2), ("==", 2), ("\\==", 2), ("dif", 2), ("true", 0), ("fail", 0), ("false", 0)}
_ARITHMETIC = {(name, 2) for name in ("is", *COMPARISONS)}


class Symmetry:
    """The task with each static condition replaced by a table of its answers, and the classes of like objects.

    Two vessels are alike if the operators' conditions say the same of both, whatever else is known about them.
    """

    def __init__(self, base: Base, dependence: Dependence, goals: Sequence[Term]) -> None:
        if dependence.opaque:
            raise Ungroundable
        self._base, self._dependence = base, dependence
        self._tables: dict[Key, Collection[Row]] = {}
        self._rules: list[Clause] = []
        self._calculates = bool(dependence.inventive) or not all(is_ground(each.cost) for each in dependence.operators)
        for key in sorted(dependence.dynamic):
            self._copy(key)
        self.operators = list(map(self._operator, dependence.operators))
        self.goals = [self._tabled(goal, ()) for goal in goals]
        texts = [*self.goals, *[rule.term for rule in self._rules], *map(_text_of, self.operators)]
        self.width = max(len(variables(text)) for text in texts)  # no condition tells this many of a class from more
        self._classes = self._classify(set(subterms(*texts)))
        self.largest = max(map(len, self._classes), default=0)

    def sample(self, size: int) -> Base:
        """A base with only the first so many objects of each class."""
        spare = {thing for things in self._classes for thing in things[size:]}
        facts = [struct(key[0], *row) for key, rows in self._tables.items() for row in rows if spare.isdisjoint(row)]
        relations = [Statement("relation", indicator(key)) for key in self._tables]
        base = Base()
        base.apply(Change([*map(Clause, facts), *self._rules], declare=relations))
        return base

    def size_for(self, actions: Sequence[Action], plan: Sequence[int], optimal: bool) -> float:
        """From this size on, a sample's plan is one for the whole; or the sample has the like of every cheaper one."""
        if not optimal:
            return self.width + self._most_of_a_class({thing for step in plan for thing in actions[step].values})
        cost = sum(actions[step].cost for step in plan)
        kinds = {(self._most_of_a_class(set(action.values)), action.cost) for action in actions}
        touched = [ceil(count * cost / price) if price else inf for count, price in kinds if count]
        return self.width + max(touched, default=0)

    def _most_of_a_class(self, things: set[Term]) -> int:
        counts = Counter([self._class_of[thing] for thing in things if thing in self._class_of])
        return max(counts.values(), default=0)

    def _classify(self, named: set[Term]) -> list[list[Term]]:
        """Objects are alike if each stands in the same places, beside the same others. Each class is in order."""
        places: dict[Term, list[object]] = defaultdict(list)
        for key, rows in self._tables.items():
            columns = list(zip(*rows))
            for place, column in enumerate(columns):
                for thing, row in zip(column, zip(repeat((key, place)), *columns[:place], *columns[place + 1 :])):
                    places[thing].append(row)
        named.update(subterms(*[thing for thing in places if type(thing) is Struct]))
        classes = defaultdict(list)
        for thing, own in places.items():
            if thing not in named and type(thing) is not Var and (type(thing) is str or not self._calculates):
                classes[frozenset(own)].append(thing)
        found = [in_standard_order(things) for things in classes.values() if len(things) > self.width]
        self._class_of = {thing: number for number, things in enumerate(found) for thing in things}
        return found

    def _operator(self, operator: Operator) -> Operator:
        relevant = [effect for effect in self._dependence.effects(operator) if effect.condition != TRUE]
        tabled = {effect: self._tabled(effect.condition, [effect.atom, *operator.scope]) for effect in relevant}
        effects = [effect._replace(condition=tabled.get(effect, effect.condition)) for effect in operator.effects]
        precondition = self._tabled(operator.precondition, operator.deciding)
        return replace(operator, preconditions=tuple(conjuncts(precondition)), effects=tuple(effects))

    def _copy(self, key: Key) -> None:
        """Take over a predicate with its rules."""
        if key not in self._tables:
            relation = self._base.store.relations.get(key)
            self._tables[key] = relation.scan() if relation else []
            for rule in self._dependence.rules[key]:
                self._rules.append(Clause(rule.head, self._tabled(rule.body, [rule.head]), rule.source))

    def _tabled(self, goal: Term, context: Sequence[Term]) -> Term:
        """Static goals that have a variable to themselves make one table, which leaves that variable out."""
        goals = conjuncts(goal)
        static = [each for each in goals if not self._dependence.is_dynamic(each) and key_of(each) != ("->", 2)]
        rest = [each for each in goals if each not in static]
        shared, tables = set(variables(*context, *rest)), []
        for group in connected(static, ignoring=shared):
            table = self._table(conjoin(group), [each for each in variables(*group) if each in shared])
            tables += [] if table is None else [table]
            rest += group if table is None else []
        parts = [self._part(each, [*context, *[other for other in goals if other is not each]]) for each in rest]
        return conjoin([*tables, *parts])

    def _table(self, goal: Term, outputs: list[Var]) -> Term | None:
        """None if the goal needs inputs."""
        if set(outputs) <= set(outer_variables(goal)):
            with suppress(EvaluationError, LimitError):
                if not (query := self._base.query(goal, (), outputs)).is_vast:
                    name = f"$static{len(self._tables)}"
                    self._tables[name, len(outputs)] = list(query.rows())
                    return struct(name, *outputs)
        return None

    def _part(self, goal: Term, context: list[Term]) -> Term:
        key, args = key_of(goal), args_of(goal)
        if key in _CONNECTIVES:
            sides = [self._tabled(arg, [*context, *args[:i], *args[i + 1 :]]) for i, arg in enumerate(args)]
            return Struct(key[0], tuple(sides))
        if self._base.kind_of(key) in ("user", "undefined") or key in self._dependence.dynamic:
            self._copy(key)
        elif key in _ARITHMETIC:
            self._calculates = True
        elif key not in _EQUALITIES:
            raise Ungroundable  # it may count objects, or look into their names
        return goal


def _text_of(operator: Operator) -> Term:
    effects = [term for _, *terms in operator.effects for term in terms]
    return Struct("operator", (operator.head, operator.precondition, operator.cost, *effects))
