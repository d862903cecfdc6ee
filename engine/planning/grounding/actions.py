"""Operators as ground actions over numbered facts."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from operator import attrgetter
from typing import NamedTuple

from ....kb.goals import TRUE, Goal, goal_of
from ....kb.operators import Effect, Operator
from ....kb.store import Store
from ....kb.terms import Key, Row, Term, Var, args_of, is_ground, key_of, standard_order, variables
from ....kb.unify import substitute
from ..bitsets import bitset
from ..relevance import Ungroundable
from ..steps import clash_in, cost_of, fact_of, is_computed
from .conditions import GroundCondition, Instances
from .facts import NEVER, Conjunction
from .reachability import MAX_ACTIONS, Reachability

_MAX_BITS = 5_000_000_000  # actions times atoms, which is the size of the tables that the searches use


class Outcome(NamedTuple):
    """A conditional effect."""

    condition: Conjunction
    add: tuple[int, ...]
    delete: int


class Action(NamedTuple):
    operator: Operator
    values: Row  # starting with those of the parameters
    pre: Conjunction
    add: tuple[int, ...]
    delete: int  # a bitset
    outcomes: Sequence[Outcome]
    cost: int | float

    @property
    def step(self) -> Term:
        return substitute(self.operator.head, dict(zip(self.operator.parameters, self.values)))


class Grounding:
    """The actions, in the standard order of their steps."""

    def __init__(self, reachability: Reachability, store: Store) -> None:
        self._reachability, self._compiler = reachability, reachability.compiler
        self._compiler.start(reachability.atoms())
        self.facts = self._compiler.facts
        self._groups: dict[Key, dict[Row, int]] = {}
        self.initial = bitset(
            numbers[row]
            for key, numbers in self.facts.numbers.items()
            if key in store.relations
            for row in store.relations[key].scan()
        )
        operators = sorted(reachability.relevance.operators, key=lambda operator: operator.key[::-1])
        self.actions: list[Action] = []
        for operator in operators:
            self.actions += self._actions(operator)
        if len(set(map(attrgetter("key"), operators))) < len(operators):
            self.actions.sort(key=lambda action: standard_order(action.step))
        self._compiler.finish()

    @property
    def needs_replay(self) -> bool:
        """Whether only the rule engine can tell that each step of a plan can be taken, and has one outcome."""
        return self._compiler.needs_replay

    def condition(self, goal: Goal) -> Conjunction | None:
        """The numbered facts that hold exactly when a goal does, or None if it never holds."""
        facts = GroundCondition(self._compiler, goal).holds()
        self._compiler.finish()
        return facts

    def _actions(self, operator: Operator) -> list[Action]:
        precondition = self._reachability.precondition(operator)
        names, rows = precondition.variables, self._reachability.steps(operator, precondition)
        if not (rows := _without_clashes(operator, names, rows)):
            return []
        if (len(self.actions) + len(rows)) * max(self.facts.atom_count, _MAX_BITS // MAX_ACTIONS) > _MAX_BITS:
            raise Ungroundable
        instances, effects = Instances(names, rows), self._reachability.relevance.effects(operator)
        repeated = len(names) > len(operator.parameters) and len(set(instances.of(operator.parameters))) < len(rows)
        unseen = [effect for effect in operator.effects if effect.condition != TRUE and effect not in effects]
        self._compiler.needs_replay |= (
            repeated or bool(unseen) or any(effect.kind == "set" for effect in operator.effects)
        )
        adds, deletes = self._changes(operator, [each for each in effects if each.condition == TRUE], names, rows)
        outcomes = self._outcomes(operator, [each for each in effects if each.condition != TRUE], names, rows)
        columns = (rows, precondition.residues(rows), adds, deletes, outcomes, _costs(operator, instances))
        return [Action(operator, *fields) for fields in zip(*columns) if fields[1] is not None]

    def _changes(
        self, operator: Operator, effects: list[Effect], names: Sequence[Var], rows: Sequence[Row]
    ) -> tuple[Iterable[tuple[int, ...]], list[int]]:
        """For each row, the atoms that these effects add, and a bitset of those that they delete."""
        instances, adds, deletes = Instances(names, rows), [], [0] * len(rows)
        for effect in effects:
            key, args = key_of(effect.atom), args_of(effect.atom)
            numbers, atoms = self.facts.numbers[key], instances.of(args)
            if effect.kind == "del":
                found = map(numbers.get, atoms)
                deletes = [old if atom is None else old | 1 << atom for old, atom in zip(deletes, found)]
                continue
            if effect.kind == "set":
                group = self._group(key)
                deletes = [old | group.get(row, 0) for old, row in zip(deletes, instances.of(args[:-1]))]
                if is_computed(args[-1]):
                    atoms = [args_of(fact_of(operator, effect, dict(zip(names, row)))) for row in rows]
            adds.append(map(numbers.get, atoms, repeat(NEVER)))  # under a condition that can never hold
        return zip(*adds) if adds else repeat((), len(rows)), deletes

    def _group(self, key: Key) -> dict[Row, int]:
        """For each row of leading arguments, a bitset of the atoms that have them, all of which a `set` replaces."""
        if key not in self._groups:
            members: dict[Row, list[int]] = {}
            for row, number in self.facts.numbers[key].items():
                members.setdefault(row[:-1], []).append(number)
            self._groups[key] = {row: bitset(numbers) for row, numbers in members.items()}
        return self._groups[key]

    def _outcomes(
        self, operator: Operator, effects: list[Effect], names: Sequence[Var], rows: Sequence[Row]
    ) -> Iterable[Sequence[Outcome]]:
        if not effects:
            return repeat(())
        by_condition: dict[Term, list[Effect]] = {}
        for effect in effects:
            by_condition.setdefault(effect.condition, []).append(effect)
        outcomes: list[list[Outcome]] = [[] for _ in rows]
        for goal, group in by_condition.items():
            atoms = [effect.atom for effect in group]
            inputs = [variable for variable in variables(goal, *atoms) if variable in operator.deciding]
            scoped = goal_of(goal, operator.source, inputs=inputs, outputs=variables(*atoms))
            condition = GroundCondition(self._compiler, scoped, inputs, variables(*atoms))
            keys = list(Instances(names, rows).of(inputs))
            found: dict[Row, list[Outcome]] = {key: [] for key in keys}
            solutions = [row for key in found for row in condition.rows(key)]
            changes = self._changes(operator, group, condition.variables, solutions)
            for row, facts, add, delete in zip(solutions, condition.residues(solutions), *changes):
                if facts is not None:
                    found[row[: len(inputs)]].append(Outcome(facts, add, delete))
            for own, key in zip(outcomes, keys):
                own += found[key]
        return outcomes


def _without_clashes(operator: Operator, names: Sequence[Var], rows: list[Row]) -> list[Row]:
    sets = [effect for effect in operator.effects if effect.kind == "set" and effect.condition == TRUE]
    if len({key_of(effect.atom) for effect in sets}) == len(sets):
        return rows
    things = [Instances(names, rows).of([key_of(effect.atom)[0], *args_of(effect.atom)[:-1]]) for effect in sets]
    return [
        row
        for row, own in zip(rows, zip(*things))
        if len(set(own)) == len(own) or not clash_in([fact_of(operator, each, dict(zip(names, row))) for each in sets])
    ]


def _costs(operator: Operator, instances: Instances) -> Iterable[int | float]:
    if is_ground(operator.cost):
        return repeat(cost_of(operator, {}))
    names = variables(operator.cost)
    rows = list(instances.of(names))
    costs = {row: cost_of(operator, dict(zip(names, row))) for row in set(rows)}
    return map(costs.__getitem__, rows)
