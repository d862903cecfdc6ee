"""Every fact and step that a plan could reach if nothing were ever deleted, as one query to the rule engine."""

from math import prod
from typing import NamedTuple

from ...kb.change import Change, FactTable
from ...kb.clauses import TRUE, Clause, conjoin, conjuncts
from ...kb.operators import Effect, Operator
from ...kb.terms import Key, Row, Struct, Term, Var, key_of, struct, variables
from ..answers import in_order
from ..base import Base
from ..rules.query import Query
from .conditions import Compiler, Condition, ground_rows
from .dependence import Dependence, Ungroundable
from .steps import fact_of

MAX_ACTIONS = 1_000_000
_MAX_GENERATIONS = 2_000
_FEW_STEPS = 400
_TYPING = ("instance_of", 2)


class _Inventor(NamedTuple):
    """An effect that may make new values, the query for its instances, and those that have been seen."""

    operator: Operator
    effect: Effect
    query: Query
    done: set[Row]


class Reachability:
    """Operators become rules in a copy of the base, whose fixpoint is what can be reached.

    An effect that makes new values might have no fixpoint, so it gets no rule. `grow` adds its facts a generation at a
    time, until there are no more and the result is `closed`. A step without variables needs no rule either:
    it is taken to be reachable, and the ground task finds out if it is not.
    """

    def __init__(self, base: Base, dependence: Dependence) -> None:
        if dependence.opaque:
            raise Ungroundable
        self.dependence, self.reached = dependence, base.fork()
        self.compiler = Compiler(dependence, self.reached)
        self._steps: dict[Operator, Term] = {}
        self._inventors: list[_Inventor] = []
        self._waiting: set[Term] = set()
        self._generations = self._invented = 0
        self._types: dict[str, FactTable] = {}
        self._members: dict[Term, list[Term]] = {}
        self._has_plain_types = base.kind_of(_TYPING) == "builtin" and _TYPING not in dependence.dynamic
        self._invents = {
            e for each in dependence.operators for e in dependence.effects(each) if dependence.invents(each, e)
        }
        change = Change()
        for clause in [rule for key in sorted(dependence.dynamic) for rule in dependence.rules[key]]:
            if (body := dependence.relaxed(clause.body)) != clause.body:
                change.remove.append(clause)
                change.add.append(Clause(clause.head, body, clause.source))
        for operator in dependence.operators:
            change.add += self._rules(operator)
        change.tables += self._types.values()
        change.withdraw += base.store.statements("never")
        self.reached.apply(change)

    @property
    def closed(self) -> bool:
        return not self._waiting

    def precondition(self, operator: Operator) -> Condition:
        return Condition(self.compiler, operator.precondition, (), operator.deciding, operator.source)

    def _rules(self, operator: Operator) -> list[Clause]:
        rules, step = [], TRUE
        if operator.scope:
            precondition = self.precondition(operator)
            step = self._steps[operator] = struct(f"$step{len(self._steps)}", *precondition.variables)
            rules.append(Clause(step, self._body(operator, precondition), operator.source))
        for effect in self.dependence.effects(operator):
            if effect.kind == "del":
                continue
            body = conjoin([goal for goal in (step, self.dependence.relaxed(effect.condition)) if goal != TRUE])
            if effect in self._invents:
                query = self.reached.query(body, (), variables(effect.atom), operator.source)
                self._inventors.append(_Inventor(operator, effect, query, set()))
            else:
                rules.append(Clause(effect.atom, body, operator.source))
        return rules

    def _body(self, operator: Operator, precondition: Condition) -> Term:
        """The relaxed precondition; or only its static part, if the types alone allow few steps.

        Each dynamic goal is one more join to plan and compile, which costs more than some steps that cannot be reached.
        """
        goals, sizes = [], dict[Term, int]()
        for goal in conjuncts(precondition.relaxed):
            match goal:
                case Struct("instance_of", (Var() as variable, str(kind))) if self._has_plain_types:
                    table = self._instances_of(kind)
                    sizes[variable] = min(len(table), sizes.get(variable, len(table)))
                    goal = Struct(table.name, (variable,))
            goals.append(goal)
        few = sizes.keys() >= set(variables(*goals)) and prod(sizes.values()) <= _FEW_STEPS and not self._invents
        return conjoin([goal for goal in goals if not (few and self.dependence.is_dynamic(goal))])

    def _instances_of(self, kind: str) -> FactTable:
        """A type as a relation of its own, whose size the engine then knows when it orders a join."""
        if kind not in self._types:
            if not self._types:
                pairs = self.reached.query(Struct("instance_of", (Var(), Var()))).rows()
                for member, own in pairs:
                    self._members.setdefault(own, []).append(member)
            self._types[kind] = FactTable(f"$type{len(self._types)}", [self._members.get(kind, [])])
        return self._types[kind]

    def grow(self, size: int) -> bool:
        """Add generations while the steps that make them would stay within this number. False if none was added."""
        before = self._generations
        while True:
            instances = self._next_generation()
            growth = 1 + len(self._waiting) / (self._invented + len(self._inventors) + 1)
            if self.closed or instances * growth**2 > size or self._generations >= _MAX_GENERATIONS:
                return self._generations > before
            self.reached.apply(Change.of(self._waiting))
            self._generations += 1
            self._invented += len(self._waiting)
            self._waiting = set()

    def _next_generation(self) -> int:
        instances = 0
        for operator, effect, query, done in self._inventors:
            query.keep()
            rows = query.rows()
            instances += len(self._step_query(operator).rows()) if operator in self._steps else len(rows)
            for row in set(rows) - done if len(rows) > len(done) else ():
                fact = fact_of(operator, effect, dict(zip(query.outputs, row)))
                if not self.reached.store.has_fact(fact):
                    self._waiting.add(fact)
                done.add(row)
        return instances

    def _step_query(self, operator: Operator) -> Query:
        query = self.reached.query(self._steps[operator])
        query.keep()
        return query

    def steps(self, operator: Operator, precondition: Condition) -> list[Row]:
        """The rows of an operator's precondition."""
        return self._rows(self._steps[operator]) if operator in self._steps else precondition.rows()

    def atoms(self) -> dict[Key, list[Row]]:
        patterns = [struct(name, *[Var() for _ in range(arity)]) for name, arity in sorted(self.dependence.fluents)]
        return {key_of(pattern): self._rows(pattern) for pattern in patterns}

    def _rows(self, pattern: Term) -> list[Row]:
        """All the facts of one predicate."""
        solver = self.reached.solver
        predicate = solver.program.predicate(key_of(pattern))
        if predicate.component.forward:
            solver.derive(predicate.component)
        if predicate.relation is None:
            return ground_rows(self.reached.query(pattern))
        if len(predicate.relation) > MAX_ACTIONS:
            raise Ungroundable
        return in_order(predicate.relation.scan())
