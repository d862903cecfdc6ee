"""Goals waiting to be run, for the two searches that step through the written rules with some values unknown."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ....kb.clauses import conjuncts
from ....kb.terms import Row, Struct, Term, Var, args_of, is_ground, key_of, variables
from ....kb.unify import resolve, resolve_row
from ...core.base import Base
from ..asking import would_bind
from ..goals import CHOICES, branches, called, visible_variables


class Task(NamedTuple):
    goal: Term
    shared: Row  # what it has in common with the rest of its clause; its other variables are local
    within: tuple["Mark", ...] = ()  # some of the goals that were unfolded to reach it

    def under(self, bindings: Mapping[Var, Term]) -> "Task":
        if is_ground(self.goal):
            return self
        return Task(resolve(self.goal, bindings), resolve_row(self.shared, bindings), self.within)

    def is_ready(self, base: Base) -> bool:
        """Whether the engine can answer it as it stands."""
        return is_ground(self.goal) or would_bind(base, called(base, self.goal), variables(*self.shared)) is not None


class Mark:
    """One unfolding of a goal. It keeps the goal, with its variables numbered, only if that is recursive."""

    def __init__(self, recursive_goal: Term | None = None) -> None:
        self.recursive_goal = recursive_goal


def tasks_of(body: Term, outside: Collection[Var] = (), within: tuple[Mark, ...] = ()) -> list[Task]:
    """`==` becomes `=`, which says the same once its sides have values, and can give an unknown its value."""
    scope = {*outside, *visible_variables(body)}
    goals = [Struct("=", args_of(goal)) if key_of(goal) == ("==", 2) else goal for goal in conjuncts(body)]
    return [Task(goal, tuple([v for v in variables(goal) if v in scope]), within) for goal in goals]


def branches_of(task: Task, within: tuple[Mark, ...] = ()) -> list[list[Task]]:
    """The tasks of each branch of a choice, or of a conjunction's only one."""
    outside = variables(*task.shared)
    bodies = branches(task.goal, outside) if key_of(task.goal) in CHOICES else [task.goal]
    return [tasks_of(body, outside, within) for body in bodies]


def under(tasks: Sequence[Task], bindings: Mapping[Var, Term]) -> Sequence[Task]:
    return [task.under(bindings) for task in tasks] if bindings else tasks
