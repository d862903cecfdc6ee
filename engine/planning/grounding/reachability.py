"""Every fact and step that a plan could reach if nothing were ever deleted, as a query to the rule engine."""

from math import inf
from typing import NamedTuple

from ....kb.change import Change, FactTable
from ....kb.clauses import Clause
from ....kb.goals import TRUE, Atom, Goal, all_of, conjoin
from ....kb.operators import Effect, Operator
from ....kb.terms import InternalName, Key, Row, Struct, Term, Var, args_of, key_of, struct, variables
from ...core.snapshot import Snapshot
from ...core.sorting import in_order
from ...rules import Query
from ..relevance import TYPING, Relevance, Ungroundable
from ..steps import fact_of
from .conditions import ConditionCompiler, GroundCondition, Instances, ground_rows

MAX_ACTIONS = 1_000_000  # more would take minutes to ground, and gigabytes
_MAX_GENERATIONS = 2_000  # of new values; each is a change to the rule engine, so lifted search is quicker past this
_FEW_STEPS = 4_000  # listing so many steps of an operator costs about as much as compiling its joins


class _Inventor(NamedTuple):
    """An effect that may make new values, the query for its instances, and those that have been seen."""

    operator: Operator
    effect: Effect
    query: Query
    done: set[Row]


class Reachability:
    """Operators become rules in an overlay of the base, whose fixpoint is what can be reached.

    Two kinds get no rule. Where an operator's static conditions allow few steps, all of those are taken to be
    reachable, which costs less than compiling its joins. And an effect that makes new values might have no fixpoint,
    so `grow` adds its facts a generation at a time, until there are no more and the result is `closed`.
    """

    def __init__(self, base: Snapshot, relevance: Relevance) -> None:
        relevance.check_groundable()
        self.relevance, self.reached = relevance, base.cold()
        self.compiler = ConditionCompiler(relevance, base.store, self.reached)
        self._steps: dict[Operator, Term] = {}
        self._listed: dict[Operator, list[Row]] = {}
        self._inventors: list[_Inventor] = []
        self._waiting: set[Term] = set()
        self._generations = self._invented = 0
        self._types = self._type_tables()
        self.reached.edit(Change(tables=list(self._types.values())))
        change = Change()
        for clause in [rule for key in sorted(relevance.dynamic) for rule in relevance.rules[key]]:
            if (body := relevance.relaxed(clause.goal).term) != clause.goal.term:
                change.remove.append(clause)
                change.add.append(Clause(clause.head, body, clause.source))
        for operator in relevance.operators:
            self._add_effects(operator, self._add_steps(operator, change), change)
        self.reached.edit(change)

    @property
    def closed(self) -> bool:
        return not self._waiting

    def precondition(self, operator: Operator) -> GroundCondition:
        return GroundCondition(self.compiler, operator.goal, (), operator.deciding)

    def _type_tables(self) -> dict[Term, FactTable]:
        """Each type as a relation of its own, whose size the engine then knows when it orders a join."""
        relevance, members = self.relevance, dict[Term, list[Term]]()
        if TYPING in relevance.rules and TYPING not in relevance.dynamic and self.reached.kind_of(TYPING) != "user":
            for member, kind in ground_rows(self.reached.query(Struct("instance_of", (Var(), Var())))):
                members.setdefault(kind, []).append(member)
        return {
            kind: FactTable(InternalName(f"type{number}"), [each])
            for number, (kind, each) in enumerate(members.items())
        }

    def _add_steps(self, operator: Operator, change: Change) -> Term:
        """A goal that is true of the operator's reachable steps."""
        if not operator.scope:
            return TRUE
        precondition = self.precondition(operator)
        names, goals = precondition.variables, list(map(self._typed, precondition.relaxed.conjuncts))
        static = all_of([goal for goal in goals if not self.relevance.is_dynamic(goal)])
        if (
            not self.relevance.inventive
            and self._most_solutions(static, [*names, *precondition.relaxed.variables]) <= _FEW_STEPS
        ):
            rows = self._listed[operator] = ground_rows(*self.reached.prepare(static.term, names))
            for effect in self.relevance.effects(operator):
                if effect.kind != "del" and effect.condition == TRUE:
                    facts = dict.fromkeys(Instances(names, rows).of(args_of(effect.atom)))
                    change.add += [Clause(struct(key_of(effect.atom)[0], *row)) for row in facts]
            return static.term
        step = self._steps[operator] = struct(InternalName(f"step{len(self._steps)}"), *names)
        change.add.append(Clause(step, all_of(goals).term, operator.source))
        return step

    def _typed(self, goal: Goal) -> Goal:
        if type(goal) is Atom and goal.key == TYPING and (table := self._types.get(goal.args[1])):
            return Atom(Struct(table.name, goal.args[:1]))
        return goal

    def _most_solutions(self, static: Goal, names: list[Var]) -> float:
        """A bound on a goal's solutions, from the sizes of the stored relations in it that bind all these variables."""
        relations, most, unbound = self.reached.store.relations, 1, set(names)
        stored = [goal for goal in static.conjuncts if type(goal) is Atom and goal.args and goal.key in relations]
        sizes = {atom: len(relations[atom.key]) for atom in stored if not self.relevance.rules.get(atom.key)}
        for atom in sorted(sizes, key=lambda atom: sizes[atom] ** (1 / len(atom.args))):
            if not unbound.isdisjoint(atom.args):
                most, unbound = most * sizes[atom], unbound.difference(atom.args)
        return inf if unbound else most

    def _add_effects(self, operator: Operator, step: Term, change: Change) -> None:
        for effect in self.relevance.effects(operator):
            if effect.kind == "del" or (operator in self._listed and effect.condition == TRUE):
                continue
            body = conjoin([step, self.relevance.relaxed(operator.condition_of(effect)).term])
            if effect in self.relevance.inventive:
                query = self.reached.query(body, (), variables(effect.atom), operator.source)
                self._inventors.append(_Inventor(operator, effect, query, set()))
            else:
                change.add.append(Clause(effect.atom, body, operator.source))

    def grow(self, size: int) -> bool:
        """Add generations while the steps that make them would stay within this number. False if none was added."""
        before = self._generations
        while True:
            instances = self._next_generation()
            growth = 1 + len(self._waiting) / (self._invented + len(self._inventors) + 1)
            if self.closed or instances * growth**2 > size or self._generations >= _MAX_GENERATIONS:
                return self._generations > before
            self.reached.edit(Change.of(self._waiting))
            self._generations += 1
            self._invented += len(self._waiting)
            self._waiting = set()

    def _next_generation(self) -> int:
        """Work out the facts that wait to be added, and count the steps that make new values."""
        instances = 0
        for operator, effect, query, done in self._inventors:
            query.keep()
            rows = query.rows()
            steps = self._kept(self._steps[operator]).rows() if operator in self._steps else ()
            instances += max(len(steps), len(rows))
            for row in set(rows) - done if len(rows) > len(done) else ():
                fact = fact_of(operator, effect, dict(zip(query.outputs, row)))
                if not self.reached.store.has_fact(fact):
                    self._waiting.add(fact)
                done.add(row)
        return instances

    def _kept(self, goal: Term) -> Query:
        query = self.reached.query(goal)
        query.keep()
        return query

    def steps(self, operator: Operator, precondition: GroundCondition) -> list[Row]:
        """The rows of an operator's precondition."""
        if operator in self._steps:
            return self._rows(self._steps[operator])
        return self._listed[operator] if operator in self._listed else precondition.rows()

    def atoms(self) -> dict[Key, list[Row]]:
        patterns = [struct(name, *[Var() for _ in range(arity)]) for name, arity in sorted(self.relevance.fluents)]
        return {key_of(pattern): self._rows(pattern) for pattern in patterns}

    def _rows(self, pattern: Term) -> list[Row]:
        """All the facts of one predicate."""
        if (component := self.reached.program.component(pattern)).bottom_up:
            self.reached.derive(component)
        relation, _ = self.reached.relation(pattern)
        if relation is None:
            return ground_rows(self.reached.query(pattern))
        if len(relation) > MAX_ACTIONS:
            raise Ungroundable
        return in_order(relation.scan())
