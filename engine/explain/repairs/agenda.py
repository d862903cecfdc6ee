"""Goals waiting to be run, for the two searches that step through the written rules with some values unknown."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ....kb.goals import Atom, Goal, goal_of
from ....kb.terms import Struct, Term, Var, is_ground
from ...core.snapshot import Snapshot
from ..asking import would_bind
from ..goals import called


class Expansion:
    """One replacement of a goal by a rule's body. It keeps the goal, with its variables numbered, if that recurs."""

    def __init__(self, recursive_goal: Term | None = None) -> None:
        self.recursive_goal = recursive_goal


class AgendaTask(NamedTuple):
    goal: Goal
    within: tuple[Expansion, ...] = ()  # some of those that led to it

    def direct(self, base: Snapshot) -> "AgendaTask":
        """The task with the goal that a `call/N` stands for in the place of that call."""
        term = called(base, self.goal.term)
        return (
            AgendaTask(goal_of(term), self.within)
            if isinstance(self.goal, Atom) and term is not self.goal.term
            else self
        )

    def is_ready(self, base: Snapshot) -> bool:
        """Whether the rule engine can answer its goal as it stands."""
        if is_ground(self.goal.term):
            return True
        goal = self.direct(base).goal
        return would_bind(base, goal, goal.shared) is not None


def tasks_of(body: Goal, within: tuple[Expansion, ...] = ()) -> list[AgendaTask]:
    """A task for each conjunct. `==` becomes `=`, which says the same of values, and can give an unknown its value."""
    goals = body.conjuncts
    return [
        AgendaTask(Atom(Struct("=", g.args)) if type(g) is Atom and g.key == ("==", 2) else g, within) for g in goals
    ]


def under(tasks: Sequence[AgendaTask], bindings: Mapping[Var, Term]) -> Sequence[AgendaTask]:
    """The tasks with the result of a unification applied to their goals."""
    if not bindings:
        return tasks
    return [
        task if is_ground(task.goal.term) else AgendaTask(task.goal.resolve(bindings), task.within) for task in tasks
    ]
