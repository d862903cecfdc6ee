"""Goals waiting to be run, for the two searches that step through the written rules with some values unknown."""

from collections.abc import Sequence
from functools import cached_property

from ....kb.goals import Atom, Goal, goal_of
from ....kb.terms import Struct, Term, is_ground
from ....kb.unify import Bindings
from ...core.snapshot import Snapshot
from ..asking import would_bind
from ..goals import called


class Expansion:
    """One replacement of a goal by a rule's body. It keeps the goal, with its variables numbered, if that recurs."""

    def __init__(self, recursive_goal: Term | None = None) -> None:
        self.recursive_goal = recursive_goal


class AgendaTask:
    """A goal that waits to be run in a snapshot. It stands for the goal that it calls, if it is a `call/N`."""

    def __init__(self, base: Snapshot, goal: Goal, within: tuple[Expansion, ...] = ()) -> None:
        term = called(base, goal.term)
        self._base, self.goal = base, goal if term is goal.term else goal_of(term)
        self.within = within  # some of the expansions that led to it

    @cached_property
    def is_ready(self) -> bool:
        """Whether the rule engine can answer its goal as it stands."""
        return is_ground(self.goal.term) or would_bind(self._base, self.goal, self.goal.shared) is not None

    @cached_property
    def is_inexact(self) -> bool:
        """Whether it would now give only some of its answers, as `atom_concat` does backwards, and so should wait."""
        goal, base = self.goal, self._base
        if is_ground(goal.term):
            return False
        if type(goal) is Atom and (goal.is_primitive or base.program.component(goal.term).range_restricted):
            return False
        return bool(base.prepare(goal.term)[0].procedure.inexact)

    def under(self, bindings: Bindings) -> "AgendaTask":
        """The task with the result of a unification applied. If that changes nothing, it keeps what it knows."""
        if bindings.keys().isdisjoint(self.goal.variables):
            return self
        return AgendaTask(self._base, self.goal.resolve(bindings), self.within)


def tasks_of(base: Snapshot, body: Goal, within: tuple[Expansion, ...] = ()) -> list[AgendaTask]:
    """A task for each conjunct. `==` becomes `=`, which says the same of values, and can give an unknown its value."""
    goals = [Atom(Struct("=", g.args)) if type(g) is Atom and g.key == ("==", 2) else g for g in body.conjuncts]
    return [AgendaTask(base, goal, within) for goal in goals]


def under(tasks: Sequence[AgendaTask], bindings: Bindings) -> list[AgendaTask]:
    return [task.under(bindings) for task in tasks]
