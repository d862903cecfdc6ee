"""A ground numeric task, in the form that the searches run on. It keeps only what can bear on the goal."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache, reduce
from operator import or_
from typing import NamedTuple

from ....kb.errors import EvaluationError
from ....kb.graphs import reachable
from ....kb.stack import recursive
from ....kb.terms import Struct, Term, args_of, key_of, number, struct
from ...rules import NumberTooLarge
from ..bitsets import bitset, members
from ..grounding.facts import Conjunction
from ..links import Role
from ..relevance import Ungroundable
from .expressions import Arithmetic, Function, State, quantities_in
from .grounding import NumericAction, NumericGrounding

_SLOW_RUN = 50  # times that an action is repeated at once, where the rule engine does some of the arithmetic


class VariableUpdate(NamedTuple):
    variable: int
    value: Function
    term: Term


class CompiledEffect(NamedTuple):
    """What an action does if a condition holds. The facts are bitsets."""

    condition: Conjunction
    add: int
    delete: int
    updates: Sequence[VariableUpdate]


class CompiledAction(NamedTuple):
    """An action. Its precondition is also split into the atoms that must be present or absent, tests, and the rest."""

    pre: Conjunction
    present: int
    mentioned: int
    slacks: Sequence[Function]
    derived: Conjunction
    changes: Sequence[CompiledEffect]  # the first has no condition
    may_clash: bool
    cost: Function
    ground: NumericAction


class NumericTask:
    """Facts are numbered as in the grounding. `slacks` has the tests, and `axioms` the other derived facts."""

    def __init__(self, grounding: NumericGrounding, goal: Conjunction, invariant: Conjunction) -> None:
        self._facts, self._invariant = grounding.plain.facts, invariant
        self.atom_count, start = self._facts.atom_count, grounding.symbolic.start
        self._all_tests = {fact: test for test, fact in grounding.tests.items()}
        self.needed, quantities, actions = self._relevant(grounding.actions, [*goal, *invariant])
        self.quantities = [None, *quantities]  # by their places in a state
        numbers = {quantity: place for place, quantity in enumerate(quantities, 1)}
        assignments = dict.fromkeys([each for action in actions for _, each in action.sets])
        sets = [each for each in assignments if each.args[0] in numbers]
        self.arithmetic = Arithmetic(grounding.symbolic.original, start, numbers, sets)
        self._updates = {
            each: VariableUpdate(numbers[each.args[0]], self.arithmetic.function(each.args[1]), each.args[1])
            for each in sets
        }
        self.tests = {fact: test for fact, test in self._all_tests.items() if fact in self.needed}
        self.slacks = {fact: self.arithmetic.slack(test) for fact, test in self.tests.items()}
        derived = self.needed.difference(self.tests)
        self.axioms = {fact: axiom for fact, axiom in self._facts.axioms.items() if fact in derived}
        self._atoms = bitset({fact % self.atom_count for fact in self.needed if fact < 2 * self.atom_count})
        deleted = [each.delete for action in actions for each in action.outcomes]
        self._always = set(members(grounding.plain.initial & ~reduce(or_, deleted, 0)))
        self.goal, self.moves = self._open(goal), list(map(self._move, actions))
        self.initial: State = (grounding.plain.initial & self._atoms, *[start.get(each, 0) for each in quantities])
        dropped = [each.args[1] for each in assignments if each not in self._updates]
        self.may_fail = not all(map(self.arithmetic.is_exact, dropped)) or self.arithmetic.asks_engine
        self.is_complete = True  # until a step is left out, as its numbers are too large or it raises an error
        self._fixpoint = lru_cache(1)(self._derived)

    def _relevant(
        self, actions: Sequence[NumericAction], wanted: Sequence[int]
    ) -> tuple[set[int], list[Term], list[NumericAction]]:
        """The facts, changing quantities and actions that the wanted facts rest on."""
        axioms, offset = self._facts.axioms, self.atom_count
        monotone = not any(axiom.unless is not None for axiom in axioms.values()) and not any(
            action.facts.outcomes or any(condition for condition, _ in action.sets) for action in actions
        )
        edges: dict[object, list[object]] = {fact: list(quantities_in(test)) for fact, test in self._all_tests.items()}
        for fact, (_, bodies, unless) in axioms.items():
            edges.setdefault(fact, [*[each for body in bodies for each in body], *([] if unless is None else [unless])])
        changing = set()
        for position, action in enumerate(actions):
            _, reads, facts, sets = action
            node, counts = (position,), Counter([each.args[0] for _, each in sets])
            conditions = [
                fact
                for own in [*[each.condition for each in facts.outcomes], *[own for own, _ in sets]]
                for fact in own
            ]
            clashing = [quantity for quantity, count in counts.items() if count > 1]
            edges[node] = [*facts.pre, *conditions, *clashing, *reads]
            for each in action.outcomes:
                for fact in [*each.add, *[offset + atom for atom in members(each.delete)]]:
                    for literal in [fact] if monotone else [fact % offset, fact % offset + offset]:
                        edges.setdefault(literal, []).append(node)
            for _, assignment in sets:
                edges.setdefault(assignment.args[0], []).append(node)
        for quantity, value in [each.args for each in dict.fromkeys([s for action in actions for _, s in action.sets])]:
            edges[quantity] += quantities_in(value)
            changing.add(quantity)
        found = dict.fromkeys(reachable(list[object](wanted), lambda node: edges.get(node, ())))
        useful = [action for position, action in enumerate(actions) if (position,) in found]
        quantities = [each for each in found if isinstance(each, str | Struct) and each in changing]
        return {each for each in found if type(each) is int}, list(quantities), useful

    def _open(self, facts: Conjunction) -> Conjunction:
        """These facts, without repeats or those that always hold."""
        return tuple([fact for fact in dict.fromkeys(facts) if fact not in self._always])

    def _move(self, action: NumericAction) -> CompiledAction:
        facts, offset, updates = action.facts, self.atom_count, dict[Conjunction, list[VariableUpdate]]()
        for condition, assignment in action.sets:
            if update := self._updates.get(assignment):
                updates.setdefault(self._open(condition), []).append(update)
        variables = [update.variable for own in updates.values() for update in own]
        changes = [CompiledEffect((), bitset(facts.add) & self._atoms, facts.delete, updates.pop((), ()))]
        changes += [
            CompiledEffect(self._open(own), bitset(add) & self._atoms, gone, ()) for own, add, gone in facts.outcomes
        ]
        changes += [CompiledEffect(condition, 0, 0, own) for condition, own in updates.items()]
        pre = self._open(facts.pre)
        present = bitset([fact for fact in pre if fact < offset])
        absent = bitset([fact - offset for fact in pre if offset <= fact < 2 * offset])
        return CompiledAction(
            pre,
            -1 if present & absent else present,
            present | absent,
            [self.slacks[fact] for fact in pre if fact in self.slacks],
            tuple([fact for fact in pre if fact in self.axioms]),
            changes,
            len(set(variables)) < len(variables),
            self.arithmetic.function(action.cost),
            action,
        )

    def holds(self, fact: int, state: State) -> bool:
        if fact < 2 * self.atom_count:
            return bool(state[0] >> fact % self.atom_count & 1) == (fact < self.atom_count)
        if fact in self.slacks:
            return self.slacks[fact](state) >= 0
        return fact in self._fixpoint(state) if self.axioms[fact].stratum else self.body(fact, state) is not None

    @recursive
    def body(self, fact: int, state: State) -> Conjunction | None:
        """The first of a derived fact's bodies that holds."""
        return next((body for body in self.axioms[fact].bodies if self.all_hold(body, state)), None)

    def all_hold(self, facts: Iterable[int], state: State) -> bool:
        for fact in facts:  # noqa: SIM110 (a generator would take twice as long)
            if not self.holds(fact, state):
                return False
        return True

    def _derived(self, state: State) -> set[int]:
        """The derived facts that hold, of those that rest on a recursion."""
        found: set[int] = set()

        def holds(fact: int) -> bool:
            return fact in found if fact in self.axioms and self.axioms[fact].stratum else self.holds(fact, state)

        for stratum in sorted({axiom.stratum for axiom in self.axioms.values()} - {0}):
            own = {fact: axiom for fact, axiom in self.axioms.items() if axiom.stratum == stratum}
            found.update([fact for fact, axiom in own.items() if axiom.unless is not None and not holds(axiom.unless)])
            while new := [f for f in own.keys() - found if any(all(map(holds, body)) for body in own[f].bodies)]:
                found.update(new)
                self.arithmetic.work += len(own)
        return found

    def is_allowed(self, state: State) -> bool:
        return self.all_hold(self._invariant, state)

    def is_goal(self, state: State) -> bool:
        return self.all_hold(self.goal, state)

    def successor(self, state: State, action: int) -> State | None:
        """The state after an action, or None if it cannot be taken."""
        _, present, mentioned, slacks, derived, changes, may_clash, _, _ = self.moves[action]
        if state[0] & mentioned != present:
            return None
        for slack in slacks:
            if not slack(state) >= 0:
                return None
        if derived and not self.all_hold(derived, state):
            return None
        _, add, delete, updates = changes[0]
        for change in changes[1:]:
            if self.all_hold(change.condition, state):
                add, delete, updates = add | change.add, delete | change.delete, [*updates, *change.updates]
        values, limit = list(state), self.arithmetic.limit
        values[0] = state[0] & ~delete | add
        try:
            for variable, function, _ in updates:
                values[variable] = value = function(state)
                if not -limit < value < limit:
                    raise NumberTooLarge("")
        except (EvaluationError, NumberTooLarge):
            self.is_complete = False
            return None
        if may_clash and any(values[variable] != function(state) for variable, function, _ in updates):
            return None
        after = tuple(values)
        return after if not self._invariant or self.is_allowed(after) else None

    @cached_property
    def _by_atom(self) -> dict[int, list[int]]:
        """Each action, under the atom of its precondition that the fewest share, or under -1."""
        needs = [[fact for fact in move.pre if fact < self.atom_count] for move in self.moves]
        counts, table = Counter([fact for own in needs for fact in own]), dict[int, list[int]]()
        for action, own in enumerate(needs):
            table.setdefault(min(own, key=lambda f: (self.initial[0] >> f & 1, counts[f]), default=-1), []).append(
                action
            )
        return table

    def successors(self, state: State) -> list[tuple[int, State]]:
        """Each action that can be taken, and the state after it."""
        table, successor = self._by_atom, self.successor
        actions = [action for atom in (-1, *members(state[0])) for action in table.get(atom, ())]
        found = [(action, after) for action in actions if (after := successor(state, action))]
        self.arithmetic.work += 3 + len(actions) // 2 + len(found) * (1 + len(state) // 50)
        return found

    def repeated(self, state: State, action: int, times: int) -> Iterator[State]:
        """The states that come of taking an action up to so many times, for as long as it changes anything."""
        for _ in range(min(times, _SLOW_RUN) if self.arithmetic.asks_engine else times):
            if (after := self.successor(state, action)) is None or after == state:
                return
            self.arithmetic.work += 2 + len(state) // 50
            yield (state := after)

    def states(self, plan: Sequence[int]) -> list[State]:
        """The initial state, and the one after each step."""
        states = [self.initial]
        for action in plan:
            assert (after := self.successor(states[-1], action))
            states.append(after)
        return states

    def cost(self, state: State, action: int) -> int | float:
        cost = self.moves[action].cost(state)
        if cost < 0:
            raise Ungroundable  # lifted search says which step it is
        return number(cost) if type(cost) is float else cost

    def costs(self, plan: Sequence[int]) -> list[int | float]:
        return list(map(self.cost, self.states(plan), plan))

    def roles(self, plan: Sequence[int], states: Sequence[State]) -> list[Role]:
        """The role of each step of a plan, and then that of the goal."""
        roles = []
        for action, before, after in zip(plan, states, states[1:]):
            fired = [each for each in self.moves[action].changes if self.all_hold(each.condition, before)]
            updates = [update for each in fired for update in each.updates]
            read = [variable for update in updates for variable in self.arithmetic.variables(update.term)]
            needs = self._needs([*self.moves[action].pre, *[f for each in fired for f in each.condition]], read, before)
            flipped = [atom + self.atom_count * (before[0] >> atom & 1) for atom in members(before[0] ^ after[0])]
            changed = [variable for variable, _, _ in updates if before[variable] != after[variable]]
            roles.append(Role(needs, self._needs(flipped, changed, after)))
        return [*roles, Role(self._needs(list(self.goal), [], states[-1]))]

    def _needs(self, facts: list[int], variables: list[int], state: State) -> list[Term]:
        """The facts and negations, as they are written, that some numbered facts and variables rest on in a state."""
        facts = reachable(facts, lambda fact: (fact in self.axioms and self.body(fact, state)) or ())
        tested = [each for fact in facts if fact in self.tests for each in self.arithmetic.variables(self.tests[fact])]
        literals = [self._facts.literal(fact) for fact in facts if fact < 2 * self.atom_count]
        values = [
            self.fact(each, number(float(state[each])) if type(state[each]) is float else state[each])
            for each in dict.fromkeys([*tested, *variables])
        ]
        return [*literals, *values]

    def fact(self, variable: int, value: Term) -> Term:
        """The fact which says that a variable has a value."""
        quantity = self.quantities[variable]
        assert quantity is not None
        return struct(key_of(quantity)[0], *args_of(quantity), value)
