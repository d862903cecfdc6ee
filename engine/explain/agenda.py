"""Goals waiting to be run, for the two searches that step through the written rules with some values unknown."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...kb.clauses import Clause, atoms_in, conjuncts, outer_variables
from ...kb.terms import Key, Row, Term, Var, args_of, is_ground, key_of, variables
from ...kb.unify import canonical, renaming, resolve, resolve_row, substitute
from ..base import Base
from ..rules.lowering import CONTROL
from .bodies import Rulebook
from .goals import AGGREGATES, CHOICES, NEGATIONS, branches, called, is_recursive, visible_variables

_CALL = ("call", 1)


class Task(NamedTuple):
    goal: Term
    shared: Row  # what it has in common with the rest of its clause; its other variables are local
    within: tuple[Term, ...] = ()  # marks for some of the goals that were unfolded to reach it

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
        self._explored: set[Key] = set()
        self._users: dict[Key, set[Key]] = defaultdict(set)
        self._dependents: dict[frozenset[Key], set[Key]] = {}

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
        """Whether the engine can answer it as it stands, and need not invent ever longer terms to do so."""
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
            procedure = self._base.prepare(goal, outputs)[0].procedure
            self._runs[identity] = procedure.safe and not (procedure.open_outputs and is_recursive(self._base, goal))
        return self._runs[identity]

    def rests_on(self, goal: Term, keys: Collection[Key]) -> bool:
        """Whether changing the facts of these predicates may change its answers."""
        if not keys:
            return False
        own = [_CALL if type(atom) is Var else key_of(atom) for atom, _ in atoms_in(goal)]
        self._explore(own)
        if (identity := frozenset(keys)) not in self._dependents:
            pending = [*keys, _CALL]
            found = self._dependents[identity] = set(pending)
            for key in pending:
                pending += (new := self._users[key] - found)
                found.update(new)
        return not self._dependents[identity].isdisjoint(own)

    def _explore(self, keys: list[Key]) -> None:
        pending = [key for key in keys if key not in self._explored]
        for key in pending:
            if key not in self._explored:
                self._explored.add(key)
                self._dependents = {}
                atoms = [atom for rule in self._rulebook.rules(key) for atom, _ in atoms_in(rule.body)]
                used = {_CALL if type(atom) is Var else key_of(atom) for atom in atoms}
                for each in used or ([_CALL] if self._is_opaque(key) else []):
                    self._users[each].add(key)
                pending += used

    def _is_opaque(self, key: Key) -> bool:
        """A computed relation or a call may rest on anything."""
        kind = self._base.kind_of(key)
        calls = kind == "builtin" and key not in CONTROL and self._base.solver.program.predicate(key).component.dynamic
        return calls or kind == "computed"


def under(tasks: Sequence[Task], bindings: Mapping[Var, Term]) -> list[Task]:
    return [task.under(bindings) for task in tasks] if bindings else list(tasks)
