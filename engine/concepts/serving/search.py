"""Searching for an object that serves a purpose. One search looks at all the objects that are still in question."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ....kb.change import Change
from ....kb.clauses import Clause
from ....kb.errors import KBError
from ....kb.goals import TRUE, conjoin, negate
from ....kb.syntax.writer import write
from ....kb.terms import InternalName, Struct, Term, in_standard_order, indicator, key_of
from ....kb.unify import substitute
from ...core.base import Base
from ...planning.domain import operators
from ...planning.effort import GaveUp
from ...planning.plans import Plan, find_plan
from ..formulation.cast import instances
from ..formulation.definition import Purpose
from ..formulation.examples import gave_up
from ..formulation.objects import stored_values
from .places import entrances, fillers

MAX_TRIALS = 300  # searches with some objects or operators set aside, to find one more that a plan needs

_ASIDE, _OF_KIND = InternalName("set aside"), InternalName("of the kind")


class Server(NamedTuple):
    thing: Term
    steps: list[Term]


class ServerSearch(ABC):
    """Plans in an overlay, whose relation `_ASIDE` holds what a plan must do without. The base must not change."""

    def __init__(self, base: Base, purpose: Purpose, effort: float) -> None:
        self._base, self._purpose, self.effort = base, purpose, effort
        self._state, self._aside = base.overlay(), set[Term]()
        self._state.edit(Change.of([Struct(_ASIDE, (_ASIDE,))]))  # so that the relation is never undefined

    def settled(self) -> list[Term]:
        """The objects that serve with no step at all."""
        return []

    @abstractmethod
    def another(self, known: Collection[Term]) -> Server | None:
        """An object that serves and is not among those known, with its plan; or None if there is none."""

    @abstractmethod
    def plan_for(self, thing: Term) -> list[Term] | None:
        """A plan by which one object serves, or None if it cannot."""

    def first(self) -> Server:
        """An object to learn from. It needs steps if any does, as only a plan shows what the purpose asks."""
        goal, settled = self._purpose.goal, self.settled()
        try:
            server = self.another(settled) or next((Server(thing, []) for thing in settled), None)
        except GaveUp:
            raise gave_up(goal, self._purpose.source) from None
        if server is None and (self._purpose.is_in_goal or not self._plan(goal, ()).found):
            raise KBError(f"no plan achieves `{write(goal)}`; `plan` says what stands in the way")
        if server is None:
            raise KBError(f"no plan for `{write(goal)}` needs what `target:` names; choose another target")
        return server

    def _plan(self, goal: Term, aside: Iterable[Term]) -> Plan:
        old, self._aside = self._aside, set(aside)
        added, removed = (
            [Clause(Struct(_ASIDE, (each,))) for each in part] for part in (self._aside - old, old - self._aside)
        )
        self._state.edit(Change(added, removed))
        return find_plan(self._state, goal, source=self._purpose.source, effort=self.effort, explains=False)

    def _is_free(self, thing: Term) -> Term:
        return negate(Struct(_ASIDE, (thing,)))


class _GoalSearch(ServerSearch):
    """For a target that is a variable of the goal. An object serves if the goal can be reached with it as that."""

    def __init__(self, base: Base, purpose: Purpose, effort: float) -> None:
        super().__init__(base, purpose, effort)
        self._goal = purpose.goal
        if purpose.kind != TRUE:  # what counts is of which kind it is now, not after the plan
            self._state.edit(Change.of([Struct(_OF_KIND, (each,)) for each in instances(base, purpose.kind)]))
            self._goal = conjoin([Struct(_OF_KIND, (purpose.target,)), purpose.goal])

    def settled(self) -> list[Term]:
        return in_standard_order({answer[self._purpose.target] for answer in self._state.solve(self._goal)})

    def another(self, known: Collection[Term]) -> Server | None:
        plan = self._plan(conjoin([self._goal, self._is_free(self._purpose.target)]), known)
        return None if plan.steps is None else Server(plan.bindings[self._purpose.target], plan.steps)

    def plan_for(self, thing: Term) -> list[Term] | None:
        return self._plan(substitute(self._goal, {self._purpose.target: thing}), ()).steps


class _PartSearch(ServerSearch):
    """For a target that only the steps name. An object serves if a plan needs it in the purpose's places, and no other.

    Where no one object is enough, it serves if it is one of a team of which none can be spared.
    """

    def __init__(self, base: Base, purpose: Purpose, effort: float) -> None:
        super().__init__(base, purpose, effort)
        self._candidates = frozenset(stored_values(base) if purpose.kind == TRUE else instances(base, purpose.kind))
        self._plans: dict[frozenset[Term], list[Term] | None] = {}
        self._too_weak: set[Term] = set()  # those that cannot do it alone
        self._has_single = False
        self._teams: dict[frozenset[Term], list[Term]] = {}
        self._trials = 0
        change = Change()
        for operator in operators(base):
            tests = list(map(self._is_free, self._fillers([operator.head]) or [indicator(operator.key)]))
            sections = operator.statement.sections | {"pre": conjoin([*operator.statement.items("pre"), *tests])}
            change.withdraw.append(operator.statement)
            change.declare.append(replace(operator.statement, sections=sections))
        self._state.edit(change)

    def another(self, known: Collection[Term]) -> Server | None:
        self._trials = 0
        if not self._teams and (server := self._single(known)):
            return server
        return None if self._has_single or not self._takes_a_team else self._in_team(frozenset(known))

    def plan_for(self, thing: Term) -> list[Term] | None:
        self._trials = 0
        if thing not in self._candidates:
            return None
        if (steps := self._plan_with(frozenset([thing]))) or not self._takes_a_team:
            return steps
        server = self._in_team(self._candidates - {thing})
        return server and server.steps

    @cached_property
    def _takes_a_team(self) -> bool:
        return not self._has_single and self._single(()) is None

    def _single(self, known: Collection[Term]) -> Server | None:
        while steps := self._plan_with(self._candidates.difference(known, self._too_weak)):
            users = self._users(steps)
            for thing in in_standard_order(users):
                if alone := (steps if len(users) == 1 else self._plan_with(frozenset([thing]))):
                    self._has_single = True
                    return Server(thing, alone)
            self._too_weak |= users
            self._trials = 0
        return None

    def _in_team(self, known: frozenset[Term]) -> Server | None:
        if self._can_enter(self._candidates - known):
            for team, steps in self._minimal_teams(known):
                if team - known:
                    return Server(in_standard_order(team - known)[0], steps)
        return None

    def _can_enter(self, things: frozenset[Term]) -> bool:
        """Whether one of these objects could ever take a step in one of the places."""
        wanted = Change.of([Struct(_OF_KIND, (each,)) for each in things])
        self._state.edit(wanted)
        goals = [
            conjoin([Struct(_OF_KIND, (self._purpose.target,)), each])
            for _, each in entrances(self._base, self._purpose)
            if things
        ]
        try:
            return any(self._plan(goal, ()).found for goal in goals)
        finally:
            self._state.edit(Change(remove=wanted.add))

    def _minimal_teams(self, last: frozenset[Term]) -> Iterator[tuple[frozenset[Term], list[Term]]]:
        """Every team of which none can be spared, with a plan. Those that do without `last` tend to come first.

        Any other team lacks some member of a known one, so each of those is set aside in turn.
        """
        pending, seen, hopeless = [frozenset[Term](), last], set[object](), list[frozenset[Term]]()
        while pending:
            if (aside := pending.pop()) in seen or any(map(aside.issuperset, hopeless)):
                continue
            seen.add(aside)
            team = next(filter(aside.isdisjoint, self._teams), None) or self._new_team(self._candidates - aside)
            if team is None:
                hopeless.append(aside)
                continue
            self._count_trial()
            yield team, self._teams[team]
            pending += [aside | {each} for each in in_standard_order(team)]

    def _new_team(self, allowed: frozenset[Term]) -> frozenset[Term] | None:
        if not (steps := self._plan_with(allowed)):
            return None
        for thing in in_standard_order(team := self._users(steps)):
            if thing in team and len(team) > 2 and (shorter := self._plan_with(team - {thing})):
                team, steps = self._users(shorter), shorter
        self._teams[team] = steps
        return team

    def _plan_with(self, allowed: frozenset[Term]) -> list[Term] | None:
        """A plan that needs some of these objects in the places, and has no other candidate there; or None."""
        return self._plan_without(self._candidates - allowed) if allowed else None

    def _plan_without(self, aside: frozenset[Term]) -> list[Term] | None:
        """A plan that uses no candidate shows another way to the goal, each of whose means is set aside in turn."""
        if aside not in self._plans:
            self._count_trial()
            steps = self._plan(self._purpose.goal, aside).steps
            if steps is not None and not self._users(steps):
                means = [each for step in steps[::-1] for each in self._fillers([step]) or [indicator(key_of(step))]]
                steps = next(
                    filter(None, (self._plan_without(aside | {each}) for each in means if each not in aside)), None
                )
            self._plans[aside] = steps
        return self._plans[aside]

    def _count_trial(self) -> None:
        self._trials += 1
        if self._trials > MAX_TRIALS:
            problem = f"there are too many ways to reach `{write(self._purpose.goal)}` to tell which objects are needed"
            raise GaveUp(f"{problem}; make the target a variable of the goal", self._purpose.source)

    def _fillers(self, steps: list[Term]) -> list[Term]:
        return fillers(self._purpose.places, self._purpose.target, steps)

    def _users(self, steps: list[Term]) -> frozenset[Term]:
        return self._candidates.intersection(self._fillers(steps))


def search_for(base: Base, purpose: Purpose, effort: float = 1) -> ServerSearch:
    """The search for what serves a purpose. Each of its plans may take `effort` times the planner's usual work."""
    return (_GoalSearch if purpose.is_in_goal else _PartSearch)(base, purpose, effort)
