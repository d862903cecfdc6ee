"""Goals waiting to be run, for the two searches that step through the written rules with some values unknown."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...kb.clauses import Clause, conjuncts, outer_variables
from ...kb.terms import Key, Row, Struct, Term, Var, args_of, is_ground, key_of, variables
from ...kb.unify import canonical, renaming, resolve, resolve_row, substitute
from ..base import Base
from .bodies import Rulebook
from .goals import AGGREGATES, CHOICES, NEGATIONS, branches, called, visible_variables


class Task(NamedTuple):
    goal: Term
    shared: Row  # what it has in common with the rest of its clause; its other variables are local
    within: tuple[Term, ...] = ()  # the goals that were unfolded to reach it

    def under(self, bindings: Mapping[Var, Term]) -> "Task":
        if is_ground(self.goal):
            return self
        return Task(resolve(self.goal, bindings), resolve_row(self.shared, bindings), self.within)


def tasks_of(body: Term, outside: Collection[Var] = (), within: tuple[Term, ...] = ()) -> list[Task]:
    scope = {*outside, *outer_variables(body)}
    return [Task(goal, tuple(v for v in variables(goal) if v in scope), within) for goal in conjuncts(body)]


def branches_of(task: Task, within: tuple[Term, ...] = ()) -> list[list[Task]]:
    """The tasks of each branch of a choice, or of a conjunction's only one."""
    outside = variables(*task.shared)
    bodies = branches(task.goal, outside) if key_of(task.goal) in CHOICES else [task.goal]
    return [tasks_of(body, outside, within) for body in bodies]


class Agenda:
    """What both searches need to know of the rules. Facts may change under it, but rules may not."""

    def __init__(self, base: Base) -> None:
        self._base = base
        self._rulebook = base.state(Rulebook)
        self._runs: dict[Row, bool] = {}
        self._dependencies: dict[Key, set[Key]] = {}

    def rules(self, goal: Term) -> list[Clause]:
        return self._rulebook.rules(key_of(goal))

    def unfoldings(self, goal: Term, within: tuple[Term, ...] = ()) -> Iterator[tuple[Term, list[Task]]]:
        """The head and body of each rule that fits a goal's constants, with variables of their own."""
        for rule in self.rules(goal):
            if any(a != b for a, b in zip(args_of(goal), args_of(rule.head)) if type(a) is type(b) is str):
                continue
            fresh = renaming(rule.head, rule.body)
            head = substitute(rule.head, fresh)
            yield head, tasks_of(substitute(rule.body, fresh), variables(head), within)

    def is_ready(self, task: Task) -> bool:
        """Whether the engine can answer it as it stands."""
        goal = called(self._base, task.goal)
        key = key_of(goal)
        if type(goal) is Var:
            return False
        if is_ground(goal) or (key in self._base.store.relations and not self.rules(goal)):
            return True
        if key in NEGATIONS:
            return all(map(is_ground, task.shared))
        if key in AGGREGATES:
            return set(variables(*task.shared)).isdisjoint(variables(*args_of(goal)[:2]))
        identity = canonical((goal, *task.shared))
        if identity not in self._runs:
            outputs = variables(*visible_variables(goal), *(task.shared if key in CHOICES else ()))
            self._runs[identity] = self._base.prepare(goal, outputs)[0].procedure.safe
        return self._runs[identity]

    def rests_on(self, goal: Term, keys: Collection[Key]) -> bool:
        key = key_of(goal)
        if not self.rules(goal):
            return key in keys or (type(goal) is Struct and not self._base.dependencies(goal).isdisjoint(keys))
        if key not in self._dependencies:
            general = Struct(key[0], tuple(Var() for _ in range(key[1]))) if key[1] else goal
            self._dependencies[key] = self._base.dependencies(general)
        return not self._dependencies[key].isdisjoint(keys)


def under(tasks: Sequence[Task], bindings: Mapping[Var, Term]) -> list[Task]:
    return [task.under(bindings) for task in tasks] if bindings else list(tasks)
