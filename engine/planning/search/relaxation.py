"""The delete relaxation of a ground task, and the relaxed plans that guide the search."""

from collections.abc import Sequence
from functools import cache, reduce
from operator import or_

from ..bitsets import Image, bitset, members, transposed, union_within
from ..grounding.actions import Action
from ..grounding.facts import NumberedFacts

_SPARSE = 16  # units are tried one by one if that is this many times less work than a whole layer
_CANDIDATES = 4  # achievers of a fact that are compared, as each costs a little time
# The work of one layer, in microseconds: a fixed part, and parts for each fact, each unit and each pair of the two.
_LAYER_WORK, _FACT_WORK, _UNIT_WORK, _PAIR_WORK = 2, 0.004, 0.008, 0.000_004


class DeleteRelaxation:
    """A list of units, each with preconditions and added facts; deleting an atom adds its negation.

    The actions come first, under their own numbers, then the conditional effects, and then the axioms. A whole layer of
    the planning graph is two `Image` calls: the units that lack nothing, and the facts that those add.
    """

    def __init__(self, facts: NumberedFacts, actions: Sequence[Action], goal: int, invariant: int) -> None:
        self.goal = goal
        self.owners = list(range(len(actions)))  # the action of each unit that is no axiom
        pres, adds = [action.pre for action in actions], [action.add for action in actions]
        deletes = [action.delete for action in actions]
        for number, action in enumerate(actions):
            for condition, add, delete in action.outcomes:
                pres.append(action.pre + condition)
                adds.append(add)
                deletes.append(delete)
                self.owners.append(number)
        for fact, axiom in facts.axioms.items():
            bodies = axiom.bodies if axiom.unless is None else [()]
            pres += bodies
            adds += [(fact,)] * len(bodies)
        offset = facts.atom_count
        width = 2 * offset + len(facts.axioms)
        self.users = Image(transposed(pres, width))
        unless = bitset([axiom.unless for axiom in facts.axioms.values() if axiom.unless is not None])
        self.needed = bitset([fact for fact, units in enumerate(self.users.rows) if units]) | goal | invariant | unless
        shared = cache(bitset)  # many units have the same preconditions, or effects
        self.pre, self.add = list(map(shared, pres)), list(map(shared, adds))
        negated = self.needed >> offset & (1 << offset) - 1
        for unit, delete in enumerate(deletes if negated else ()):
            if made_false := (delete & negated & ~self.add[unit]) << offset:
                self.add[unit] |= made_false
                adds[unit] += tuple(members(made_false))
        self.achievers, self.added = Image(transposed(adds, width)), Image(self.add)
        self.useful = (1 << len(pres)) - 1
        self._unconditional = bitset([unit for unit, pre in enumerate(pres) if not pre])
        self.work = 0
        self._invariant = invariant
        self._monotone = len(self.owners) == len(actions) and not unless
        count, units = self.needed.bit_count(), len(pres)
        self.layer_work = int(_LAYER_WORK + _FACT_WORK * count + _UNIT_WORK * units + _PAIR_WORK * count * units)

    def prune(self, initial: int) -> bool:
        """Keep the units that can be reached and can help, and the facts that those need. False if there is no plan.

        Under conditional effects a step can help by making a fact false that nothing negates, so all of them stay.
        """
        missing, possible, units = self.needed & ~initial, 0, self.enabled(initial)
        while units:
            possible |= units
            missing ^= (fresh := union_within(missing, units, self.add, self.achievers.rows))
            units = self._ready(self.useful ^ possible, missing, fresh)
        self.useful = possible
        if self._monotone:
            fresh, mentioned = self.goal | self._invariant, self.needed
            self.needed = self.useful = 0
            while fresh:
                self.needed |= fresh
                new = self.achievers(fresh) & possible & ~self.useful
                self.useful |= new
                fresh = union_within(mentioned & ~self.needed, new, self.pre, self.users.rows)
        return not self.goal & missing

    def enabled(self, facts: int) -> int:
        """The useful units whose preconditions are among these facts."""
        return self._ready(self.useful, self.needed & ~facts, self.needed & facts) | self._unconditional & self.useful

    def _ready(self, units: int, missing: int, fresh: int) -> int:
        """Those of the units that need nothing missing. One that needs nothing fresh may be left out."""
        few = self.layer_work // _SPARSE
        if few and fresh.bit_count() < few and (candidates := units & self.users(fresh)).bit_count() < few:
            self.work += few
            return bitset([unit for unit in members(candidates) if not self.pre[unit] & missing])
        self.work += self.layer_work // 2
        return units ^ units & self.users(missing)

    def reached(self, facts: int, banned: int) -> int:
        """All that can be reached from these facts without the banned units."""
        while new := self.added(self.enabled(facts) & ~banned) & ~facts:
            facts |= new
        return facts

    def plan(self, state: int, banned: int = 0) -> list[int] | None:
        """The units of a relaxed plan, last first, as FF finds it. None if the goal cannot be reached even so."""
        goal, ready, added, idle = self.goal, self._ready, self.added, self.useful ^ self.useful & banned
        missing, new = self.needed & ~state, 0
        layers: list[tuple[int, int]] = []
        while missing & goal:
            units = ready(idle, missing, new) if layers else self.enabled(state) & idle
            self.work += self.layer_work // 2
            if not (new := added(units) & missing):
                return None
            idle ^= units
            missing ^= new
            layers.append((units, new))
        return self._extracted(state, layers)

    def cheap_plan(self, state: int, by_weight: dict[int, int]) -> list[int] | None:
        """The same, but each unit takes as long as its weight, so that facts come by their cheapest routes.

        `by_weight` has the units of each weight. Every distinct time costs a layer, so the weights should be small.
        """
        missing, now, units = self.needed & ~state, 0, self.enabled(state)
        idle, due = self.useful, dict[int, int]()
        layers: list[tuple[int, int]] = []
        while missing & self.goal:
            idle ^= units
            for weight, members_of_it in by_weight.items() if units else ():
                if starting := units & members_of_it:
                    due[now + weight] = due.get(now + weight, 0) | starting
            if not due:
                return None
            units = due.pop(now := min(due))
            self.work += self.layer_work // 2 + len(by_weight) // 2
            if new := self.added(units) & missing:
                layers.append((units, new))
                missing ^= new
            units = new and self._ready(idle, missing, new)
        return self._extracted(state, layers)

    def _extracted(self, state: int, layers: list[tuple[int, int]]) -> list[int]:
        """A relaxed plan from the layers of a planning graph, each of which has its units and its new facts."""
        pre, add, achievers = self.pre, self.add, self.achievers.rows
        plan, wanted = [], self.goal | state
        for units, new in reversed(layers):
            open_facts = wanted & new
            while open_facts:
                candidates = achievers[open_facts.bit_length() - 1] & units
                best = candidates.bit_length() - 1
                if (candidates := candidates ^ 1 << best) and (extra := (pre[best] & ~wanted).bit_count()):
                    for _ in range(_CANDIDATES - 1):
                        unit = candidates.bit_length() - 1
                        if (own := (pre[unit] & ~wanted).bit_count()) < extra:
                            best, extra = unit, own
                        if not extra or not (candidates := candidates ^ 1 << unit):
                            break
                plan.append(best)
                wanted |= pre[best]
                open_facts &= ~add[best]
        self.work += len(plan)
        return plan

    def route(self, plan: list[int]) -> int:
        """The facts that a relaxed plan passes through."""
        return reduce(or_, map(self.pre.__getitem__, plan), self.goal)

    def actions_of(self, plan: list[int]) -> list[int]:
        """The distinct actions of a relaxed plan, in the order in which they would be taken."""
        owners, count = self.owners, len(self.owners)
        return list(dict.fromkeys([owners[unit] for unit in reversed(plan) if unit < count]))
