"""Conditions as propositions.

The rule engine solves a condition's static part, and finds the values that its dynamic part could have. For each
solution what is left is a conjunction of numbered facts. Negation is pushed inwards as far as the atoms, so that the
relaxation behind the heuristics sees what it takes to make a derived condition false.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import NamedTuple

from ....kb.clauses import Clause
from ....kb.goals import TRUE, Atom, Forall, Goal, If, Not, all_of
from ....kb.stack import recursive
from ....kb.store import Store
from ....kb.terms import Key, Row, Struct, Term, Var, args_of, is_ground, variables
from ....kb.unify import substitute
from ...core.snapshot import Snapshot
from ...core.sorting import in_order
from ...rules import Query
from ..relevance import Relevance, Ungroundable, branches
from .facts import Conjunction, GroundAxiom, NumberedFacts, merged


class Sides(NamedTuple):
    """What it takes for a goal to hold, and to fail, given the values of its arguments."""

    holds: Callable[[Row], Conjunction | None]
    fails: Callable[[Row], Conjunction | None]


class Instances:
    """Rows of values for some variables, from which the arguments of an atom are picked a column at a time."""

    def __init__(self, names: Sequence[Var], rows: Sequence[Row]) -> None:
        self._names, self._rows = names, rows
        self._columns = dict(zip(names, zip(*rows)))

    def of(self, args: Sequence[Term]) -> Iterable[Row]:
        if not args or not self._rows:
            return repeat((), len(self._rows))
        return zip(*map(self._column, args))

    def _column(self, arg: Term) -> Iterable[Term]:
        if type(arg) is Var:
            return self._columns[arg]
        if is_ground(arg):
            return repeat(arg, len(self._rows))
        return [substitute(arg, dict(zip(self._names, row))) for row in self._rows]


class GroundCondition:
    """A conjunction of goals. Its rows hold the `inputs`, the `wanted` variables, and those of its dynamic parts."""

    def __init__(
        self, compiler: "ConditionCompiler", goal: Goal, inputs: Sequence[Var] = (), wanted: Sequence[Var] = ()
    ) -> None:
        self._compiler, self._inputs, self._source = compiler, inputs, goal.source
        is_dynamic = compiler.relevance.is_dynamic
        self._parts = list(filter(is_dynamic, goal.conjuncts))
        self.variables = variables(*inputs, *wanted, *[variable for part in self._parts for variable in part.shared])
        self.relaxed = self._asked = compiler.relevance.relaxed(goal)
        if set(inputs).issuperset([*wanted, *goal.outer]):  # the dynamic parts have no values to find
            self._asked = all_of([part for part in goal.conjuncts if not is_dynamic(part)])
        self._query: Query | None = None
        self._sides: list[tuple[Sides, Sequence[Term]]] | None = None

    def rows(self, key: Row = ()) -> list[Row]:
        """Its solutions for these inputs, in standard order, so that nothing depends on the order of the facts."""
        reached, asked = self._compiler.reached, self._asked
        if not self.variables:  # no code is compiled for each of the thousands of actions of a ground domain
            parts = [asked] if asked.variables else asked.conjuncts
            return [()] if all(reached.holds(part.term) for part in parts) else []
        if asked.term == TRUE and len(key) == len(self.variables):
            return [key]
        if self._query is None:
            self._query = reached.query(asked.term, self._inputs, self.variables[len(key) :], self._source)
        return [key + row for row in ground_rows(self._query, key)]

    def residues(self, rows: Sequence[Row]) -> list[Conjunction | None]:
        """For each row, the numbered facts that must hold for it to be a solution, or None if it never is."""
        instances = Instances(self.variables, rows)
        columns = [map(sides.holds, instances.of(args)) for sides, args in self._compiled()]
        return list(map(merged, zip(*columns))) if columns else [()] * len(rows)

    def holds(self, key: Row = ()) -> Conjunction | None:
        return self._compiler.facts.any_of(self.residues(self.rows(key)))

    def fails(self, key: Row = ()) -> Conjunction | None:
        rows = self.rows(key)
        instances = Instances(self.variables, rows)
        columns = [map(sides.fails, instances.of(args)) for sides, args in self._compiled()]
        return merged(list(map(self._compiler.facts.any_of, zip(*columns) if columns else [()] * len(rows))))

    def _compiled(self) -> list[tuple[Sides, Sequence[Term]]]:
        if self._sides is None:
            self._sides = list(map(self._compiler.part, self._parts))
        return self._sides


def ground_rows(query: Query, key: Row = ()) -> list[Row]:
    rows = query.rows(key)
    if query.procedure.open_outputs and any(variables(*row) for row in rows):
        raise Ungroundable
    return in_order(rows)


class ConditionCompiler:
    """Turns conditions into `facts`. `reached` is a base in which every fact that a plan could bring about holds."""

    def __init__(self, relevance: Relevance, store: Store, reached: Snapshot) -> None:
        self.relevance, self._store, self.reached = relevance, store, reached
        self.needs_replay = False  # the rule engine may refuse what is allowed here, so a plan must be tried there
        self.start({})

    def start(self, atoms: dict[Key, list[Row]]) -> None:
        """Begin again, with these as the atoms. Conditions that were already worked out are of no further use."""
        self.facts = NumberedFacts(atoms)
        self._predicates: dict[Key, Sides] = {}
        self._undefined: list[tuple[int, Sides, Row]] = []

    def finish(self) -> None:
        """Give their bodies to the recursive facts that have been mentioned."""
        while self._undefined:
            fact, definition, row = self._undefined.pop()
            if (body := definition.holds(row)) is not None:
                self.facts.axioms[fact].bodies.append(body)

    @recursive
    def part(self, goal: Goal) -> tuple[Sides, Sequence[Term]]:
        """One dynamic goal of a conjunction, and the arguments that it is to be given."""
        match goal:
            case Atom():
                if goal.key not in self._predicates:
                    self._predicates[goal.key] = self._predicate(goal.key)
                return self._predicates[goal.key], goal.args
            case Not(inner):
                if type(inner) is Atom and not goal.local:
                    sides, args = self.part(inner)
                else:
                    sides, args = self._union([self._nested(inner, goal.shared)]), goal.shared
                return Sides(sides.fails, sides.holds), args
            case Forall():
                return self.part(goal.expanded)
        self.needs_replay |= any(type(part) is If and part.handed for part in goal.walk())
        return self._union([self._nested(branch, goal.shared) for branch in branches(goal)]), goal.shared

    def _nested(self, goal: Goal, inputs: list[Var]) -> Sides:
        condition = GroundCondition(self, goal, inputs)
        return Sides(condition.holds, condition.fails)

    def _union(self, options: list[Sides]) -> Sides:
        holds = _Memo(lambda row: self.facts.any_of([option.holds(row) for option in options]))
        fails = _Memo(lambda row: merged([option.fails(row) for option in options]))
        return Sides(holds.__getitem__, fails.__getitem__)

    def _predicate(self, key: Key) -> Sides:
        if not (rules := self.relevance.rules[key]):
            return self._stored(key)
        definition = self._union([self._stored(key), *map(self._rule, rules)])
        level = self.relevance.recursion_level(key)
        return self._recursive(definition, 2 * level) if level else definition

    def _stored(self, key: Key) -> Sides:
        if key not in self.relevance.fluents:
            stored = self._store.relations.get(key, ())
            return Sides(lambda row: () if row in stored else None, lambda row: None if row in stored else ())
        numbers, offset = self.facts.numbers[key], self.facts.atom_count
        present: dict[Row, Conjunction] = {row: (number,) for row, number in numbers.items()}
        return Sides(present.get, lambda row: (numbers[row] + offset,) if row in numbers else ())

    def _rule(self, clause: Clause) -> Sides:
        inputs = [Var() for _ in args_of(clause.head)]
        matches = [Atom(Struct("=", pair)) for pair in zip(inputs, args_of(clause.head))]
        return self._nested(all_of([*matches, clause.goal], clause.source), inputs)

    def _recursive(self, definition: Sides, stratum: int) -> Sides:
        """Negation cannot be pushed through a cycle, so here it is a fact of its own, in the next stratum."""

        def name(row: Row) -> Conjunction:
            fact = self.facts.derive(GroundAxiom(stratum, []))
            self._undefined.append((fact, definition, row))
            return (fact,)

        holds = _Memo(name)
        fails = _Memo(lambda row: (self.facts.derive(GroundAxiom(stratum + 1, [], *holds[row] or ())),))
        return Sides(holds.__getitem__, fails.__getitem__)


class _Memo(dict[Row, Conjunction | None]):
    def __init__(self, compute: Callable[[Row], Conjunction | None]) -> None:
        self._compute = compute

    @recursive
    def __missing__(self, row: Row) -> Conjunction | None:
        result = self[row] = self._compute(row)
        return result
