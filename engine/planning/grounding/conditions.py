"""Conditions as propositions.

The rule engine solves a condition's static part, and finds the values that its dynamic part could have. For each
solution what is left is a conjunction of numbered facts. Negation is pushed inwards as far as the atoms, so that the
relaxation behind the heuristics sees what it takes to make a derived condition false.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import repeat
from typing import NamedTuple

from ....kb.clauses import Clause, conjoin, conjuncts, negate, outer_variables
from ....kb.errors import Source
from ....kb.stack import recursive
from ....kb.store import Store
from ....kb.terms import Key, Row, Struct, Term, Var, args_of, is_ground, key_of, variables
from ....kb.unify import substitute
from ...core.base import Base
from ...core.sorting import in_order
from ...rules.query import Query
from ..dependence import Dependence, Ungroundable
from .facts import Axiom, Conjunction, Facts, all_of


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


class Condition:
    """A conjunction of goals. Its rows hold the `inputs`, the `wanted` variables, and those of its dynamic parts."""

    def __init__(
        self, compiler: "Compiler", goal: Term, inputs: Sequence[Var], wanted: Sequence[Var], source: Source | None
    ) -> None:
        self._compiler, self._inputs, self._source = compiler, inputs, source
        dependence, goals = compiler.dependence, conjuncts(goal)
        visible = {*inputs, *wanted, *outer_variables(goal)}
        self._parts: list[tuple[Term, Sequence[Term]]] = []
        static = []
        for i, part in enumerate(goals):
            if not dependence.is_dynamic(part):
                static.append(part)
            elif key_of(part) in ((";", 2), ("->", 2)):
                outside = visible.intersection(variables(*inputs, *wanted, *goals[:i], *goals[i + 1 :]))
                self._parts.append((part, [variable for variable in variables(part) if variable in outside]))
            else:
                self._parts.append((part, [variable for variable in variables(part) if variable in visible]))
        self.variables = variables(*inputs, *wanted, *[variable for _, shared in self._parts for variable in shared])
        self.relaxed = dependence.relaxed(goal)
        self._asked = conjoin(static) if visible.issubset(inputs) else self.relaxed
        self._query: Query | None = None
        self._sides: list[tuple[Sides, Sequence[Term]]] | None = None

    def rows(self, key: Row = ()) -> list[Row]:
        """In standard order, so that nothing depends on the order of the facts."""
        reached = self._compiler.reached
        if not self.variables:  # no code is compiled for each of the thousands of actions of a ground domain
            goals = conjuncts(self._asked)
            return [()] if all(map(reached.holds, goals if is_ground(self._asked) else [self._asked])) else []
        if self._asked == "true" and len(key) == len(self.variables):
            return [key]
        if self._query is None:
            self._query = reached.query(self._asked, self._inputs, self.variables[len(key) :], self._source)
        return [key + row for row in ground_rows(self._query, key)]

    def residues(self, rows: Sequence[Row]) -> list[Conjunction | None]:
        """For each row, the facts that must hold."""
        instances = Instances(self.variables, rows)
        columns = [map(sides.holds, instances.of(args)) for sides, args in self._compiled()]
        return list(map(all_of, zip(*columns))) if columns else [()] * len(rows)

    def holds(self, key: Row = ()) -> Conjunction | None:
        return self._compiler.facts.any_of(self.residues(self.rows(key)))

    def fails(self, key: Row = ()) -> Conjunction | None:
        rows = self.rows(key)
        instances = Instances(self.variables, rows)
        columns = [map(sides.fails, instances.of(args)) for sides, args in self._compiled()]
        return all_of(list(map(self._compiler.facts.any_of, zip(*columns) if columns else [()] * len(rows))))

    def _compiled(self) -> list[tuple[Sides, Sequence[Term]]]:
        if self._sides is None:
            self._sides = [self._compiler.part(goal, variables(*shared), self._source) for goal, shared in self._parts]
        return self._sides


def ground_rows(query: Query, key: Row = ()) -> list[Row]:
    rows = query.rows(key)
    if query.procedure.open_outputs and any(variables(*row) for row in rows):
        raise Ungroundable
    return in_order(rows)


class Compiler:
    """Turns conditions into `facts`. `reached` is a base in which every fact that a plan could bring about holds."""

    def __init__(self, dependence: Dependence, store: Store, reached: Base) -> None:
        self.dependence, self._store, self.reached = dependence, store, reached
        self.start({})

    def start(self, atoms: dict[Key, list[Row]]) -> None:
        """Begin again, with these as the atoms. Conditions that were already worked out are of no further use."""
        self.facts = Facts(atoms)
        self._predicates: dict[Key, Sides] = {}
        self._undefined: list[tuple[int, Sides, Row]] = []

    def finish(self) -> None:
        """Give their bodies to the recursive facts that have been mentioned."""
        while self._undefined:
            fact, definition, row = self._undefined.pop()
            if (body := definition.holds(row)) is not None:
                self.facts.axioms[fact].bodies.append(body)

    @recursive
    def part(self, goal: Term, shared: list[Var], source: Source | None) -> tuple[Sides, Sequence[Term]]:
        """One dynamic goal of a conjunction, and the arguments that it is to be given."""
        match goal:
            case Struct("not", (inner,)):
                if key_of(inner) in self.dependence.dynamic and len(variables(inner)) == len(shared):
                    sides, args = self.part(inner, shared, source)
                else:
                    sides, args = self._union([self._nested(inner, shared, source)]), shared
                return Sides(sides.fails, sides.holds), args
            case Struct("forall", (condition, action)):
                return self.part(negate(conjoin([condition, negate(action)])), shared, source)
            case Struct(";" | "->", (_, _)):
                return self._union([self._nested(each, shared, source) for each in _branches(goal, shared)]), shared
        key = key_of(goal)
        if key not in self._predicates:
            self._predicates[key] = self._predicate(key)
        return self._predicates[key], args_of(goal)

    def _nested(self, goal: Term, inputs: list[Var], source: Source | None) -> Sides:
        condition = Condition(self, goal, inputs, (), source)
        return Sides(condition.holds, condition.fails)

    def _union(self, options: list[Sides]) -> Sides:
        holds = _Memo(lambda row: self.facts.any_of([option.holds(row) for option in options]))
        fails = _Memo(lambda row: all_of([option.fails(row) for option in options]))
        return Sides(holds.__getitem__, fails.__getitem__)

    def _predicate(self, key: Key) -> Sides:
        if not (rules := self.dependence.rules[key]):
            return self._stored(key)
        definition = self._union([self._stored(key), *map(self._rule, rules)])
        level = self.dependence.recursion_level(key)
        return self._recursive(definition, 2 * level) if level else definition

    def _stored(self, key: Key) -> Sides:
        if key not in self.dependence.fluents:
            stored = self._store.relations.get(key, ())
            return Sides(lambda row: () if row in stored else None, lambda row: None if row in stored else ())
        numbers, offset = self.facts.numbers[key], self.facts.atom_count
        present: dict[Row, Conjunction] = {row: (number,) for row, number in numbers.items()}
        return Sides(present.get, lambda row: (numbers[row] + offset,) if row in numbers else ())

    def _rule(self, clause: Clause) -> Sides:
        inputs = [Var() for _ in args_of(clause.head)]
        matches = [Struct("=", pair) for pair in zip(inputs, args_of(clause.head))]
        return self._nested(conjoin([*matches, clause.body]), inputs, clause.source)

    def _recursive(self, definition: Sides, stratum: int) -> Sides:
        """Negation cannot be pushed through a cycle, so here it is a fact of its own, in the next stratum."""

        def name(row: Row) -> Conjunction:
            fact = self.facts.derive(Axiom(stratum, []))
            self._undefined.append((fact, definition, row))
            return (fact,)

        holds = _Memo(name)
        fails = _Memo(lambda row: (self.facts.derive(Axiom(stratum + 1, [], *holds[row] or ())),))
        return Sides(holds.__getitem__, fails.__getitem__)


class _Memo(dict[Row, Conjunction | None]):
    def __init__(self, compute: Callable[[Row], Conjunction | None]) -> None:
        self._compute = compute

    def __missing__(self, row: Row) -> Conjunction | None:
        result = self[row] = self._compute(row)
        return result


@recursive
def _branches(goal: Term, shared: Collection[Var]) -> list[Term]:
    match goal:
        case Struct(";", (Struct("->", (condition, then)), otherwise)):
            own = {variable: Var(variable.name) for variable in variables(condition) if variable not in shared}
            return [conjoin([condition, then]), conjoin([negate(substitute(condition, own)), otherwise])]
        case Struct("->", (condition, then)):
            return [conjoin([condition, then])]
        case Struct(";", (left, right)):
            return _branches(left, shared) + _branches(right, shared)
    return [goal]
