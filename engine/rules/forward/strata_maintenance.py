"""Keeps a recursion through negation or aggregates true to a change, such as a new price in a bill of materials.

The keys of `local_strata.py` that the change reaches are put in order, and each is derived again if a key that it waits
for has changed. A cycle among them is left to a fresh derivation, which can tell what it means.
"""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import TypeAlias

from ....kb.edits import Delta
from ....kb.errors import LimitError
from ....kb.terms import Row, Var
from ..analysis.literals import Absent, Call, Component, Literal, Predicate, Rule, calls_in
from ..planner import BottomUpJoin, Planner
from .local_strata import key_positions, sites_of
from .update import AffectedBindings, Deltas, Update

_Node: TypeAlias = tuple[Predicate, Row]  # a member, and one of its keys


def _suspects(goal: Literal) -> list[Rule]:
    """If a goal only checks a total for merged amounts (see totals/guards.py), the rules that find what it looks at."""
    bodies = [rule.body for rule in goal.call.predicate.rules] if isinstance(goal, Absent) else []
    turns = [body for body in bodies if len(body) == 2 and isinstance(body[1], Call) and body[1].predicate.raises]
    return (
        [rule for first, _ in turns if isinstance(first, Call) for rule in first.predicate.rules]
        if turns == bodies
        else []
    )


class KeyRules:
    """The ways to find the keys that a change reaches, and to derive the facts of one key. They hold no facts."""

    def __init__(self, component: Component, planner: Planner) -> None:
        sites = sites_of(component, every_branch=True)
        self._positions = key_positions(component, sites)
        if not all(self._positions.values()):
            raise LimitError("this cannot be maintained")
        self._seeds: list[tuple[Predicate, AffectedBindings]] = []
        self._waiting: dict[Predicate, list[tuple[Predicate, BottomUpJoin]]] = {each: [] for each in component.members}
        self.opaque: set[Predicate] = set()  # a change under one of these cannot be traced to keys
        self._alarms: list[BottomUpJoin] = []  # while none of these holds, no check on a total can raise its error
        for (head, *awaited), conditions, later in sites:
            checks = {goal: found for goal in (*conditions.body, *later) if (found := _suspects(goal))}
            self._alarms += [BottomUpJoin(each, (), ()) for found in checks.values() for each in found if not awaited]
            later = [goal for goal in later if goal not in checks]
            rule = Rule(self._key(head), [goal for goal in conditions.body if goal not in checks], conditions.clause)
            self._seeds.append((head.predicate, reach := AffectedBindings(rule, planner.is_at_hand)))
            self.opaque |= reach.opaque | {call.predicate for call in calls_in(later)}
            for call in awaited:
                self._waiting[call.predicate].append((head.predicate, BottomUpJoin(rule, self._key(call), rule.head)))
        self._deriving = {
            each: [BottomUpJoin(rule, self._key(Call(each, rule.head)), rule.head) for rule in each.rules]
            for each in component.members
        }
        self.reads = {predicate for _, reach in self._seeds for predicate in reach.reads}

    def _key(self, atom: Call) -> Row:
        return tuple([atom.args[i] for i in self._positions[atom.predicate]])

    def run(self, update: Update) -> Deltas:
        """What the component gained and lost."""
        if any(update.results(alarm, [()]) for alarm in self._alarms):
            raise LimitError("this cannot be maintained")
        seeds = {(member, key) for member, reach in self._seeds for keys in reach.around(update) for key in keys}
        stale, deltas = set(seeds), Deltas()
        for stratum, waiting in self._strata(update, seeds):
            for node in [node for node in stratum if node in stale]:
                if self._derive_again(update, *node, deltas):
                    stale.update(waiting[node])
            update.solver.clear_tables()
        return deltas

    def _strata(self, update: Update, seeds: set[_Node]) -> Iterator[tuple[list[_Node], dict[_Node, list[_Node]]]]:
        """The keys that some seeds reach, lowest first; and for each key, those that wait for it."""
        waiting: dict[_Node, list[_Node]] = {}
        order, pending = TopologicalSorter[_Node](dict.fromkeys(seeds, ())), list(seeds)
        for node in pending:
            if node not in waiting:
                joins = self._waiting[node[0]]
                waiting[node] = [(user, key) for user, join in joins for key in update.results(join, [node[1]])]
                update.budget.spend(1 + len(waiting[node]))
                pending += waiting[node]
                for user in waiting[node]:
                    order.add(user, node)
        try:
            order.prepare()
        except CycleError:
            raise LimitError("this cannot be maintained") from None
        while stratum := list(order.get_ready()):
            yield stratum, waiting
            order.done(*stratum)

    def _derive_again(self, update: Update, member: Predicate, key: Row, deltas: Deltas) -> bool:
        """Replace the facts of one key, and say whether they differ."""
        values, relation = dict(zip(self._positions[member], key)), update.relations[member]
        old = set(relation.matching(tuple([values[i] if i in values else Var() for i in range(member.arity)])))
        new = {row for join in self._deriving[member] for row in update.results(join, [key])}
        if old != new:
            added, removed = dict.fromkeys(new - old, 0), dict.fromkeys(old - new, 0)
            relation.update(added, removed)
            delta = deltas.setdefault(member, Delta({}, {}))
            delta.added.update(added)
            delta.removed.update(removed)
        return old != new
