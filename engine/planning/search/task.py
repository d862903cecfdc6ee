"""A ground task, in the form that the searches run on. States, and sets of actions, are bitsets."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from functools import lru_cache
from typing import TypeAlias

from ..bitsets import bitset
from ..grounding.actions import Action
from ..grounding.facts import Conjunction, NumberedFacts
from .relaxation import DeleteRelaxation

DEAD = -1  # in place of a state that breaks a `never`, or is known to lead nowhere
_REMEMBERED = 50_000  # states whose derived facts are kept, as most successors have been met before
_AXIOMS_PER_WORK, _BITS_PER_WORK = 6, 1_000  # axioms tried, or bits of a state copied, in a microsecond

Search: TypeAlias = Generator[int, None, list[int] | None]  # yields its work; ends with a plan, or None if none exists


class Paths(dict[int, tuple[int, int]]):
    """For each state that a search has met, the state before it and the action from there."""

    def __init__(self, initial: int) -> None:
        super().__init__({DEAD: (DEAD, 0), initial: (DEAD, 0)})

    def to(self, state: int) -> list[int]:
        plan = []
        while (link := self[state])[0] != DEAD:
            state, action = link
            plan.append(action)
        return plan[::-1]


class _Stratum:
    """Axioms, as bitsets. Each is a derived fact with one of its bodies."""

    def __init__(self) -> None:
        self.negations: list[tuple[int, int]] = []  # each fact, and the one whose absence it is
        self.first: list[tuple[int, int]] = []  # the axioms that wait for no other of this stratum
        self.waiting: dict[int, list[tuple[int, int]]] = {}  # the rest, under each fact of this stratum that they need

    def closed(self, state: int) -> tuple[int, int]:
        """The state with all that these axioms derive from it, and how many of them were tried."""
        for fact, opposite in self.negations:
            if not state & opposite:
                state |= fact
        axioms, waiting = self.first.copy(), self.waiting
        for fact, body in axioms:
            if state & body == body and not state >> fact & 1:
                state |= 1 << fact
                axioms += waiting.get(fact, ())
        return state, len(axioms)


class GroundTask:
    """A state holds the atoms, negations and derived facts that something useful asks for."""

    def __init__(
        self, facts: NumberedFacts, actions: Sequence[Action], initial: int, goal: Conjunction, invariant: Conjunction
    ) -> None:
        self.facts, self.actions, self.goal = facts, actions, bitset(goal)
        self.relaxation = relaxation = DeleteRelaxation(facts, actions, self.goal, bitset(invariant))
        self.pre, self._add = relaxation.pre, relaxation.add
        self._delete = [action.delete for action in actions]
        self._outcomes = {
            number: [(bitset(condition), bitset(add), delete) for condition, add, delete in action.outcomes]
            for number, action in enumerate(actions)
            if action.outcomes
        }
        self._invariant = 0
        self._track(relaxation.needed)
        self.possible = relaxation.prune(self._completed(initial))
        self._invariant = bitset(invariant)
        self._track(relaxation.needed)
        self._choices = (1 << len(actions)) - 1
        self.conditional = bool(self._outcomes)
        self._fatal = [0] * len(actions)
        self._plain = not (self._outcomes or self._negated or self._strata or self._invariant)
        self._state_of = lru_cache(_REMEMBERED)(self._completed) if self._strata else self._completed
        self.initial = self._state_of(initial & self._atoms)

    def _track(self, needed: int) -> None:
        offset = self.facts.atom_count
        self._negated = needed >> offset & (1 << offset) - 1
        self._atoms = needed & (1 << offset) - 1 | self._negated
        self.literals = self._atoms | self._negated << offset
        strata, axioms = defaultdict[int, _Stratum](_Stratum), self.facts.axioms
        for fact, (level, bodies, unless) in axioms.items():
            if needed >> fact & 1 and unless is not None:
                strata[level].negations.append((1 << fact, 1 << unless))
            for body in bodies if needed >> fact & 1 else ():
                own = [each for each in body if each in axioms and axioms[each].stratum == level]
                own = [each for each in own if axioms[each].unless is None]
                for queue in [strata[level].waiting.setdefault(each, []) for each in own] or [strata[level].first]:
                    queue.append((fact, bitset(body)))
        self._strata = [strata[level] for level in sorted(strata)]
        self.step_work = 1 + needed.bit_length() // _BITS_PER_WORK + bool(self._outcomes)

    def applicable(self, state: int) -> int:
        return self.relaxation.enabled(state) & self._choices

    def is_goal(self, state: int) -> bool:
        return state & self.goal == self.goal

    def successor(self, state: int, action: int) -> int:
        add, delete = self._add[action], self._delete[action]
        if self._plain:
            state = (state ^ state & delete | add) & self._atoms
        else:
            for condition, more, fewer in self._outcomes.get(action, ()):
                if state & condition == condition:
                    add, delete = add | more, delete | fewer
            state = self._state_of((state & ~delete | add) & self._atoms)
        return DEAD if state & self._fatal[action] else state

    def made_true(self, action: int) -> int:
        """The literals that hold after an action, conditional effects aside."""
        return self._add[action] & self.literals

    def made_false(self, action: int) -> int:
        add = self._add[action]
        return (self._delete[action] & ~add | (add & self._negated) << self.facts.atom_count) & self.literals

    def restrict(self, allowed: dict[int, int]) -> None:
        """Keep only these actions. After each, a state with a literal outside those given for it is a dead end."""
        self.relaxation.useful &= ~self._choices | bitset(allowed)
        for action, literals in allowed.items():
            self._fatal[action] = self.literals ^ literals

    def _completed(self, atoms: int) -> int:
        state = atoms | (self._negated & ~atoms) << self.facts.atom_count
        for stratum in self._strata:
            state, tried = stratum.closed(state)
            self.relaxation.work += tried // _AXIOMS_PER_WORK
        return state if state & self._invariant == self._invariant else DEAD

    def states(self, plan: Sequence[int]) -> list[int]:
        """The initial state, and the one after each step."""
        states = [self.initial]
        for action in plan:
            states.append(self.successor(states[-1], action))
        return states

    def solves(self, plan: Sequence[int]) -> bool:
        state = self.initial
        for action in plan:
            if state & self.pre[action] != self.pre[action] or (state := self.successor(state, action)) == DEAD:
                return False
        return self.is_goal(state)
