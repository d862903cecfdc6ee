"""Every fact and step that a plan could reach if nothing were ever deleted, as a query to the rule engine."""

from math import inf

from ....kb.budget import Budget
from ....kb.change import Change, FactTable
from ....kb.clauses import Clause
from ....kb.goals import TRUE, Atom, Goal, all_of, conjoin
from ....kb.operators import Operator
from ....kb.terms import InternalName, Key, Row, Struct, Term, Var, args_of, key_of, struct
from ...core.snapshot import Snapshot
from ...core.sorting import in_order
from ..relevance import TYPING, Relevance, Ungroundable
from ..steps import is_computed
from .conditions import ConditionCompiler, GroundCondition, Instances, ground_rows

MAX_ACTIONS = 1_000_000  # more would take minutes to ground, and gigabytes
_INVENTION_WORK = 100_000  # on the facts of a task whose steps make new terms, which may have no end
_FEW_STEPS = 4_000  # listing so many steps of an operator costs about as much as compiling its joins


class Reachability:
    """Operators become rules in an overlay of the base, whose fixpoint is what can be reached.

    Where an operator's static conditions allow few steps, it gets no rule. All of those steps are taken to be
    reachable, which costs less than compiling its joins.
    """

    def __init__(
        self, base: Snapshot, relevance: Relevance, compiler: type[ConditionCompiler] = ConditionCompiler
    ) -> None:
        relevance.check_groundable()
        self.relevance, self.reached = relevance, base.cold()
        self.compiler = compiler(relevance, base.store, self.reached)
        self._steps: dict[Operator, Term] = {}
        self._listed: dict[Operator, list[Row]] = {}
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
        if relevance.inventive:
            with Budget(_INVENTION_WORK).until_spent() as budget:
                for name, arity in sorted(relevance.fluents):
                    self.reached.solve(struct(name, *[Var() for _ in range(arity)]), budget=budget)
                return
            raise Ungroundable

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
            atom, args = effect.atom, args_of(effect.atom)
            if effect.kind == "set" and is_computed(args[-1]):
                atom = Struct(key_of(atom)[0], (*args[:-1], value := Var()))
                body = conjoin([body, Struct("is", (value, args[-1]))])
            change.add.append(Clause(atom, body, operator.source))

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
