"""A task restated without the static knowledge behind it, so that its objects can be left out or merged."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from ....kb.change import Change
from ....kb.clauses import Clause, Statement
from ....kb.dates import read_date
from ....kb.goals import Atom, Forall, Goal, If, Not, Or, all_of, conjoin, disjoin, goal_of, negate
from ....kb.operators import Operator
from ....kb.stack import recursive
from ....kb.terms import InternalName, Key, Row, Struct, Term, Var, indicator, is_ground, struct, subterms, variables
from ...core.snapshot import Snapshot
from ..relevance import Relevance, Ungroundable, branches, connected

_EQUALITIES = {("=", 2), ("\\=", 2), ("==", 2), ("\\==", 2), ("dif", 2), ("fail", 0), ("false", 0)}


class TabledTask:
    """Each static condition becomes a table of its answers. The facts that steps change are tables too.

    So two vessels have like rows if the operators' conditions say the same of both, whatever else is known about them.
    """

    def __init__(self, base: Snapshot, relevance: Relevance, goals: Sequence[Goal]) -> None:
        if relevance.opaque:
            raise Ungroundable
        self._base, self._relevance = base, relevance
        self.tables: dict[Key, Collection[Row]] = {}
        self.rules: list[Clause] = []
        self.is_generic = True  # no condition counts objects, or looks into their names
        self._calculates = bool(relevance.inventive) or not all(is_ground(each.cost) for each in relevance.operators)
        for key in sorted(relevance.dynamic):
            self._copy(key)
        self.operators = list(map(self._operator, relevance.operators))
        self.goals = [goal_of(self._tabled(goal, ()), goal.source, outputs=()) for goal in goals]
        texts = [
            *[each.term for each in self.goals],
            *[rule.term for rule in self.rules],
            *map(_text_of, self.operators),
        ]
        self.named = set(subterms(*texts))
        self.width = max(len(variables(text)) for text in texts)  # the most objects that one condition can be about

    def is_object(self, term: Term) -> bool:
        """Whether a term is only a name. A number or date is, if nothing calculates or compares."""
        if type(term) is str:
            return not (self._calculates and read_date(term))
        return not (self._calculates or isinstance(term, Struct | Var))

    def base_with(self, facts: Iterable[Term], rules: Sequence[Clause]) -> Snapshot:
        base = Snapshot()
        relations = [Statement("relation", indicator(key)) for key in self.tables]
        base.edit(Change([*map(Clause, facts), *rules], declare=relations))
        return base

    def _operator(self, operator: Operator) -> Operator:
        tabled = {
            effect: self._tabled(operator.condition_of(effect), variables(effect.atom, *operator.scope))
            for effect in self._relevance.effects(operator)
        }
        effects = [effect._replace(condition=tabled.get(effect, effect.condition)) for effect in operator.effects]
        return replace(
            operator, preconditions=(self._tabled(operator.goal, operator.deciding),), effects=tuple(effects)
        )

    def _copy(self, key: Key) -> None:
        """Give the task a predicate's stored facts and its rules."""
        if key not in self.tables:
            relation = self._base.store.relations.get(key)
            self.tables[key] = dict.fromkeys(relation.scan() if relation else ())
            for rule in self._relevance.rules[key]:
                self.rules.append(Clause(rule.head, self._tabled(rule.goal, variables(rule.head)), rule.source))

    @recursive
    def _tabled(self, goal: Goal, outside: Sequence[Var]) -> Term:
        """The goal with tables for its static parts. A variable that only they use stays out of the tables."""
        rest = list(filter(self._relevance.is_dynamic, goal.conjuncts))
        static = [part for part in goal.conjuncts if part not in rest]
        shared, tables = {*outside, *[variable for part in rest for variable in part.shared]}, []
        for group in connected(static, ignoring=shared):
            outputs = variables(*[variable for part in group for variable in part.shared if variable in shared])
            if table := self._table(all_of(group), outputs):
                tables.append(table)
            else:
                rest += group
        return conjoin([*tables, *map(self._part, rest)])

    def _table(self, goal: Goal, outputs: list[Var]) -> Term | None:
        """The atom of a new table of a static goal's answers, or None if the goal needs inputs."""
        if not set(outputs) <= set(goal.outer) or (rows := self._relevance.answers(goal, outputs)) is None:
            return None
        name = InternalName(f"static{len(self.tables)}")
        self.tables[name, len(outputs)] = rows
        return struct(name, *outputs)

    @recursive
    def _part(self, goal: Goal) -> Term:
        """A goal that cannot be a table, with the tables inside it or in its rules."""
        match goal:
            case Or() | If():
                return disjoin([self._tabled(branch, goal.shared) for branch in branches(goal)])
            case Not(inner):
                return negate(self._tabled(inner, goal.shared))
            case Forall():
                return self._part(goal.expanded)
            case Atom() if self._base.kind_of(goal.key) in ("user", "undefined") or goal.key in self._relevance.dynamic:
                self._copy(goal.key)
            case Atom() if goal.is_comparison or goal.is_evaluation:
                self._calculates = True
            case _:
                self.is_generic &= type(goal) is Atom and goal.key in _EQUALITIES
        return goal.term


def _text_of(operator: Operator) -> Term:
    effects = [term for _, *terms in operator.effects for term in terms]
    return Struct("operator", (operator.head, operator.precondition, operator.cost, *effects))
