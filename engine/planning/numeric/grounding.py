"""Grounding a symbolic task. It is the usual grounding, in which each test is a derived fact that is always true."""

from collections.abc import Sequence
from typing import NamedTuple

from ....kb.goals import TRUE, And, Atom, Goal, goal_of
from ....kb.operators import Operator
from ....kb.terms import Key, Row, Struct, Term, Var, args_of, key_of, variables
from ....kb.unify import substitute
from ...core.snapshot import Snapshot
from ...rules import compare
from ..grounding.actions import Action, Grounding, Outcome
from ..grounding.conditions import ConditionCompiler, GroundCondition, Sides
from ..grounding.facts import Conjunction, GroundAxiom, merged
from ..grounding.reachability import Reachability
from ..relevance import Relevance, Ungroundable
from .expressions import is_numeric, quantities_in
from .symbolic import ASK, TEST, SymbolicTask

# For each comparison, the orders of its two sides in which it holds.
_ORDERS = {"<": "<", "=<": "<=", ">": ">", ">=": ">=", "=:=": "=", "=": "=", "=\\=": "<>"}


class NumericAction(NamedTuple):
    cost: Term  # which may hold symbols, as may the step
    reads: list[Term]  # the quantities in those two
    facts: Action
    sets: list[tuple[Conjunction, Struct]]  # each `quantity = symbol`, and the condition on it

    @property
    def step(self) -> Term:
        return args_of(args_of(self.facts.step)[0])[0]

    @property
    def outcomes(self) -> list[Outcome]:
        """All its effects on facts, conditional or not."""
        return [Outcome((), self.facts.add, self.facts.delete), *self.facts.outcomes]


class NumericGrounding:
    """The actions, in the standard order of their steps, and the `tests` among the facts that they mention."""

    def __init__(self, task: SymbolicTask, goals: Sequence[Goal]) -> None:
        self.symbolic, self._queries = task, dict[Term, GroundCondition]()
        operators = list(task.assignments)
        conditions = [goal_of(each.condition) for own in task.assignments.values() for each in own]
        relevance = _TestedRelevance(task.base, operators, [*map(task.goal, goals), *conditions])
        reachability = Reachability(task.base, relevance, _TestCompiler)
        assert isinstance(reachability.compiler, _TestCompiler)
        self._compiler, self.plain = reachability.compiler, Grounding(reachability, task.base.store)
        self._patterns = {operator: self._patterns_of(operator) for operator in operators}
        self.actions = list(map(self._action, self.plain.actions))
        self._compiler.finish()
        self.tests = self._compiler.tests

    @property
    def needs_replay(self) -> bool:
        steps = {
            (each.facts.operator, self._patterns[each.facts.operator][0].key(each.facts.values))
            for each in self.actions
        }
        return len(steps) < len(self.actions) or self.symbolic.needs_replay or self.plain.needs_replay

    def condition(self, goal: Goal) -> Conjunction | None:
        return self.plain.condition(self.symbolic.goal(goal))

    def _patterns_of(self, operator: Operator) -> list["_Pattern"]:
        """Those of an operator's step, its cost, and each of its assignments."""
        terms = [
            *args_of(args_of(operator.head)[0])[:2],
            *[each.change for each in self.symbolic.assignments[operator]],
        ]
        return [_Pattern(term, operator.parameters) for term in terms]

    def _action(self, action: Action) -> NumericAction:
        operator, sets = action.operator, list[tuple[Conjunction, Term]]()
        step, cost, *patterns = self._patterns[operator]
        for pattern, (change, condition, _) in zip(patterns, self.symbolic.assignments[operator]):
            if condition == TRUE:
                sets.append(((), pattern.instance(action.values)))
            else:
                sets += self._conditional(change, condition, dict(zip(operator.parameters, action.values)))
        changes = [(facts, each) for facts, each in dict.fromkeys(sets) if type(each) is Struct]
        is_doubled = len({each.args[0] for _, each in changes}) < len(changes)
        if is_doubled and any(each.is_addition for each in self.symbolic.assignments[operator]):
            raise Ungroundable
        if not all(is_numeric(each.args[1]) for _, each in changes):
            raise Ungroundable
        price = cost.instance(action.values)
        has_symbols = Struct in map(type, (*step.key(action.values), *args_of(step.term)))
        reads = quantities_in(price) + (quantities_in(step.instance(action.values)) if has_symbols else [])
        return NumericAction(price, reads, action, changes)

    def _conditional(self, change: Term, condition: Term, values: dict[Var, Term]) -> list[tuple[Conjunction, Term]]:
        """Each instance of an assignment, for these values of the parameters, after the facts on which it is made."""
        inputs = [each for each in variables(change, condition) if each in values]
        if (identity := Struct("if", (change, condition))) not in self._queries:
            goal = goal_of(condition, inputs=inputs, outputs=variables(change))
            self._queries[identity] = GroundCondition(self._compiler, goal, inputs, variables(change))
        query = self._queries[identity]
        rows = query.rows(tuple([values[each] for each in inputs]))
        instances = [substitute(change, dict(zip(query.variables, row))) for row in rows]
        return [(facts, each) for facts, each in zip(query.residues(rows), instances) if facts is not None]


class _Pattern:
    """A term with some of an operator's parameters in it. Equal instances are one object, and so quick to look up."""

    def __init__(self, term: Term, parameters: Sequence[Var]) -> None:
        self.term, self._names = term, [each for each in variables(term) if each in parameters]
        self._places, self._instances = list(map(parameters.index, self._names)), dict[Row, Term]()

    def key(self, values: Row) -> Row:
        return tuple([values[place] for place in self._places])

    def instance(self, values: Row) -> Term:
        if (key := self.key(values)) not in self._instances:
            self._instances[key] = substitute(self.term, dict(zip(self._names, key)))
        return self._instances[key]


class _TestedRelevance(Relevance):
    """All the operators are relevant, and a test may be true or false."""

    def __init__(self, base: Snapshot, operators: Sequence[Operator], goals: Sequence[Goal]) -> None:
        super().__init__(base, operators, [*goals, *[operator.goal for operator in operators]])
        self.operators = list(operators)
        self.dynamic |= self.resting_on([TEST]) & self.rules.keys()

    def relaxed(self, goal: Goal) -> Goal:
        return And(()) if type(goal) is Atom and goal.key == TEST else super().relaxed(goal)


class _TestCompiler(ConditionCompiler):
    """Each of the `tests` is `A >= B`, `A > B`, or `ask(Goal, Truth)`."""

    def start(self, atoms: dict[Key, list[Row]]) -> None:
        super().start(atoms)
        self.tests: dict[Term, int] = {}

    def _predicate(self, key: Key) -> Sides:
        if key != TEST:
            return super()._predicate(key)
        return Sides(lambda row: self._facts(row[0], True), lambda row: self._facts(row[0], False))

    def _facts(self, test: Term, truth: bool) -> Conjunction | None:
        name, args = key_of(test)[0], args_of(test)
        if name == ASK:
            return self._test(ASK, args[0], int(truth))
        if name == "=" and not all(map(is_numeric, args)):
            return () if (args[0] == args[1]) == truth else None
        if not quantities_in(test) and all(isinstance(arg, int | float) for arg in args):
            return () if compare("=:=" if name == "=" else name, args[0], args[1]) == truth else None
        orders, (left, right) = {order for order in "<=>" if (order in _ORDERS[name]) == truth}, args
        sides = [(left, right), (right, left)]
        if "=" in orders:
            return merged([self._test(">=", *pair) for other, pair in zip("<>", sides) if other not in orders])
        return self.facts.any_of([self._test(">", *pair) for order, pair in zip("><", sides) if order in orders])

    def _test(self, name: str, *args: Term) -> Conjunction:
        if (test := Struct(name, args)) not in self.tests:
            self.tests[test] = self.facts.derive(GroundAxiom(0, [()]))
        return (self.tests[test],)
