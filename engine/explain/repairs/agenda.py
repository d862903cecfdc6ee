"""Goals waiting to be run, for the two searches that step through the written rules with some values unknown."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ....kb.goals import Atom, Goal, goal_of
from ....kb.terms import Struct, Term, Var, is_ground
from ...core.base import Base
from ..asking import would_bind
from ..goals import called


class Unfolding:
    """One replacement of a goal by a rule's body. It keeps the goal, with its variables numbered, if that recurs."""

    def __init__(self, recursive_goal: Term | None = None) -> None:
        self.recursive_goal = recursive_goal


class Task(NamedTuple):
    goal: Goal
    within: tuple[Unfolding, ...] = ()  # some of those that led to it

    def direct(self, base: Base) -> "Task":
        """The task with the goal that a `call/N` stands for in the place of that call."""
        term = called(base, self.goal.term)
        return Task(goal_of(term), self.within) if isinstance(self.goal, Atom) and term is not self.goal.term else self

    def is_ready(self, base: Base) -> bool:
        """Whether the rule engine can answer its goal as it stands."""
        if is_ground(self.goal.term):
            return True
        goal = self.direct(base).goal
        return would_bind(base, goal, goal.shared) is not None


def tasks_of(body: Goal, within: tuple[Unfolding, ...] = ()) -> list[Task]:
    """A task for each conjunct. `==` becomes `=`, which says the same of values, and can give an unknown its value."""
    goals = body.conjuncts
    return [Task(Atom(Struct("=", g.args)) if type(g) is Atom and g.key == ("==", 2) else g, within) for g in goals]


def under(tasks: Sequence[Task], bindings: Mapping[Var, Term]) -> Sequence[Task]:
    """The tasks with the result of a unification applied to their goals."""
    if not bindings:
        return tasks
    return [task if is_ground(task.goal.term) else Task(task.goal.resolve(bindings), task.within) for task in tasks]
