"""Guesses at the facts to add or remove so that a goal holds. They are hopeful, and each is tried before it counts.

The search runs the written rules backwards. Where a fact is missing it may be assumed, with unknowns for its numbers.
Where a negation or an aggregate stands in the way, one of the things that its proof rests on is upset.
"""

from collections.abc import Collection, Iterator, Sequence
from heapq import heappop, heappush
from itertools import count, islice
from typing import NamedTuple

from ...kb.clauses import conjoin
from ...kb.errors import EvaluationError
from ...kb.relation import Relation
from ...kb.terms import Key, Row, Struct, Term, Var, args_of, is_ground, is_number, key_of, struct, variables
from ...kb.unify import Bindings, canonical, match, rename, resolve_row, substitute, unify
from ...kb.values import NULL
from ..base import Base
from ..constraints import is_arithmetic
from ..rules.growth import GrowthError
from ..rules.lowering import CONTROL
from .agenda import Agenda, Task, branches_of, tasks_of, under
from .goals import AGGREGATES, COMPOUNDS, NEGATIONS, called, is_recursive, negated
from .proof import Proof
from .prover import Prover

_MAX_ANSWERS = 200  # of one goal, that are followed up
_MAX_VARIED = 12  # and of those, how many are tried with other numbers
_MAX_RECURSIONS = 12
_MAX_UPSETS = 24  # of each kind, for one proof
_LONG, _SAMPLE = 5_000, 20  # of a relation that long, so many rows stand for all
_RECURSION, _OTHER = "recursion", "other"  # the names of marks, each of which has a variable of its own and a goal


class Guess(NamedTuple):
    add: Row = ()  # these may hold variables
    remove: Row = ()
    tests: Row = ()  # the goals that were left waiting for those variables
    before: Row = ()  # `Result = Value` for each aggregate that was upset
    size: int = 0  # a fact that is removed to be added with another number counts once

    def under(self, bindings: Bindings) -> "Guess":
        add, tests, before = (resolve_row(terms, bindings) for terms in (self.add, self.tests, self.before))
        return Guess(add, self.remove, tests, before, self.size)


class _State(NamedTuple):
    tasks: Sequence[Task]
    guess: Guess
    owed: frozenset[Term] = frozenset()  # the marks of goals that were unfolded, and have not yet used a change
    equation: tuple[Term, Term] | None = None  # still to be solved, since most states are never taken up
    detours: int = 0  # the search takes recursion and late answers last


class Abducer:
    """Good for one state of the base."""

    def __init__(self, base: Base, agenda: Agenda, changeable: Collection[Key]) -> None:
        self._base, self._agenda, self._changeable = base, agenda, changeable
        self.prover = Prover(base, max_rows=_MAX_ANSWERS)
        self._answers: dict[Row, list[Term]] = {}
        self._size = 0
        self.steps = 0.0  # that the search under way has left

    def guesses(self, goal: Term, size: int, steps: float) -> Iterator[Guess]:
        """Those that change exactly so many facts, as far as so many steps find them."""
        self._size, self.steps, ticket = size, steps, count(0, -1)
        queue = [(0, 0, _State(tasks_of(rename(goal)), Guess()))]
        while queue and self.steps > 0:
            state = heappop(queue)[2]
            self.steps -= max(1, len(state.tasks) / 8)
            if state.equation:
                if (bindings := unify(*state.equation)) is None:
                    continue
                state = _State(
                    under(state.tasks, bindings), state.guess.under(bindings), state.owed, None, state.detours
                )
            if not state.owed <= {goal for task in state.tasks for goal in task.within}:
                continue  # a derivation that uses no change is among the goal's answers already
            task = self._next(state)
            if task is not None:
                rest = state._replace(tasks=[other for other in state.tasks if other is not task])
                for child in reversed(list(self._expand(task, rest))):
                    heappush(queue, (child.detours, next(ticket), child))
                    self.steps -= 1 / 8
            elif state.guess.size == size:
                yield state.guess._replace(tests=(*state.guess.tests, *(task.goal for task in state.tasks)))

    def _next(self, state: _State) -> Task | None:
        """Tests before lookups, and lookups before rules. None if all that are left are waiting."""
        best: tuple[int, Task | None] = 5, None
        for task in state.tasks:
            key = key_of(task.goal)
            opens = bool(self._agenda.rules(task.goal)) or key in COMPOUNDS
            if not self._agenda.is_ready(task):
                rank = 4 if opens else 5
            elif key == ("between", 3) and not is_ground(task.goal):  # a range, if a fact is assumed for it
                rank = 5 if args_of(task.goal)[2] in variables(*state.guess.add) else 4
            elif is_ground(task.goal) or (self._base.kind_of(key) == "builtin" and not opens):
                return task
            else:
                rank = 2 * opens + (not any(map(is_ground, args_of(task.goal))))
            best = (rank, task) if rank < best[0] else best
        return best[1]

    def _expand(self, task: Task, state: _State) -> Iterator[_State]:
        task = task._replace(goal=called(self._base, task.goal))
        goal, key, ready = task.goal, key_of(task.goal), self._agenda.is_ready(task)
        answers = [each for each in self._answers_to(goal) if each not in state.guess.remove] if ready else []
        for i, answer in enumerate(answers):
            equation = (
                None if key in NEGATIONS or is_ground(goal) else (answer if is_ground(answer) else rename(answer), goal)
            )
            yield _State(state.tasks, state.guess, state.owed, equation, state.detours + (i // 4).bit_length())
        if answers and (key in NEGATIONS or all(map(is_ground, task.shared))):
            return
        if key in NEGATIONS:
            yield from self._upset(negated(goal), task, state)
        elif key in AGGREGATES:
            yield from self._recount(task, state)
        else:
            yield from self._vary(task, state, self._answers_to(goal)[:_MAX_VARIED] if ready else [])
            yield from self._assume(task, state, bool(answers))
            yield from self._unfold(task, state, ready)

    def _answers_to(self, goal: Term) -> list[Term]:
        if (identity := canonical((goal,))) not in self._answers:
            try:
                answers = self._sample(goal) or list(islice(self.prover.answers(goal), _MAX_ANSWERS))
            except (EvaluationError, GrowthError):
                answers = []
            self._answers[identity] = answers
        return self._answers[identity]

    def _sample(self, goal: Term) -> list[Term]:
        """A few answers, if the goal asks for all of a long relation."""
        if is_ground(goal) or key_of(goal) in CONTROL:
            return []
        call = self._base.solver.program.call(goal)
        relation = call.predicate.relation
        if relation is None or len(relation) < _LONG or call.args != call.variables:
            return []
        return [substitute(goal, dict(zip(call.variables, row))) for row in some_rows(relation, _SAMPLE)]

    def _vary(self, task: Task, state: _State, facts: list[Term]) -> Iterator[_State]:
        """Keep a fact, but leave open those of its numbers that other goals test and none looks up: each, then all."""
        store, key = self._base.store, key_of(task.goal)
        if key not in self._changeable or not facts:
            return
        lookups = [
            each.goal for each in state.tasks if store.defines(key_of(each.goal)) and self._agenda.is_ready(each)
        ]
        tested = set(variables(*(other.goal for other in state.tasks))).difference(variables(*lookups))
        unknowns = {i: arg for i, arg in enumerate(args_of(task.goal)) if type(arg) is Var and arg in tested}
        for fact in filter(store.has_fact, facts):
            alone = [{i: unknown} for i, unknown in unknowns.items() if is_number(args_of(fact)[i])]
            for columns in [*alone, unknowns] if len(alone) > 1 else [unknowns]:
                for varied, changed in self._open(fact, columns, task, state):
                    yield changed._replace(equation=(varied, task.goal))

    def _open(self, fact: Term, unknowns: dict[int, Var], task: Task, state: _State) -> Iterator[tuple[Term, _State]]:
        """Put unknowns for some numbers or empty cells of a fact. That is free if it has others already."""
        guess = state.guess
        current = next((new for new in guess.add if fact in guess.remove and match(new, fact) is not None), fact)
        args = [
            unknowns.get(i, arg) if is_number(arg) or arg == NULL else arg for i, arg in enumerate(args_of(current))
        ]
        if (varied := struct(key_of(fact)[0], *args)) == current:
            return
        if current is not fact:
            add = tuple(varied if new is current else new for new in guess.add)
            yield varied, _paid(task, state)._replace(guess=guess._replace(add=add))
        elif guess.size < self._size and fact not in guess.remove:
            yield varied, _changed(task, state, (varied,), (fact,))

    def _assume(self, task: Task, state: _State, has_answers: bool) -> Iterator[_State]:
        owned = [rule.head for rule in self._agenda.rules(task.goal) if rule.owner]
        if key_of(task.goal) in self._changeable and all(unify(head, task.goal) is None for head in owned):
            for assumed in state.guess.add:
                yield _paid(task, state)._replace(equation=(task.goal, assumed))
            if state.guess.size < self._size and task.goal not in (*state.guess.add, *state.guess.remove):
                # Another fact beside those there are comes later; one that rules should give begs the question.
                detours = 2 if self._agenda.rules(task.goal) else int(has_answers)
                yield _changed(task, state, add=(task.goal,), detours=detours)

    def _unfold(self, task: Task, state: _State, ready: bool) -> Iterator[_State]:
        goal, guess = task.goal, state.guess
        keys = self._changeable if guess.size < self._size else _changed_keys(guess)
        if ready and not self._agenda.rests_on(goal, keys):
            return
        recursions = [mark for mark in task.within if key_of(mark)[0] == _RECURSION]
        earlier = [args_of(mark)[1] for mark in recursions if key_of(args_of(mark)[1]) == key_of(goal)]
        if (variant := canonical((goal,))[0]) in earlier or len(earlier) >= _MAX_RECURSIONS:
            return
        mark = Struct(_RECURSION if is_recursive(self._base, goal) else _OTHER, (Var(), variant))
        # What this goal owes settles what those above it do.
        within = (*(recursions if ready else task.within), mark)
        owed = state.owed.difference(task.within) | {mark} if ready else state.owed
        state = state._replace(owed=owed, detours=state.detours + bool(earlier))
        if key_of(goal) in COMPOUNDS:
            yield from (state._replace(tasks=[*body, *state.tasks]) for body in branches_of(task, within))
        for head, body in self._agenda.unfoldings(goal, within):
            yield state._replace(tasks=[*body, *state.tasks], equation=(head, goal))

    def _recount(self, task: Task, state: _State) -> Iterator[_State]:
        """Leave the result open, and change what is behind it."""
        *question, result = args_of(task.goal)
        free = Struct(key_of(task.goal)[0], (*question, Var()))
        if answers := self._answers_to(free):
            before = (*state.guess.before, Struct("=", (result, args_of(answers[0])[2])))
            yield from self._upset(free, task, state._replace(guess=state.guess._replace(before=before)))
        else:
            yield self._require(_another_row(free), task, state)

    def _upset(self, goal: Term, task: Task, state: _State) -> Iterator[_State]:
        """Break the first proof of a true goal. If it has others, they come to light when this is tried."""
        if self._agenda.rests_on(goal, _changed_keys(state.guess)):
            yield _paid(task, state)
        if not (answers := self._answers_to(goal)):
            return
        nodes = list(self.prover.proof(answers[0]).nodes())
        self.steps -= len(nodes) / 8
        facts = [each.goal for each in nodes if each.by == "fact" and not each.clause]
        facts = [fact for fact in facts if key_of(fact) in self._changeable]
        numbers = [(fact, i) for fact in facts for i in range(key_of(fact)[1])] if any(map(_computes, nodes)) else []
        spare = state.guess.size < self._size
        for options in (
            (changed for fact, i in numbers for _, changed in self._open(fact, {i: Var()}, task, state)),
            (_changed(task, state, remove=(fact,)) for fact in facts if spare and fact not in state.guess.remove),
            (self._require(wanted, task, state) for node in nodes if spare and (wanted := _opposite(node)) is not None),
        ):
            yield from islice(options, _MAX_UPSETS)

    def _require(self, goal: Term, task: Task, state: _State) -> _State:
        """Go on to make a goal true in a way that it is not yet."""
        mark = Struct(_OTHER, (Var(), goal))
        tasks = [*tasks_of(goal, (), (*task.within, mark)), *state.tasks]
        return state._replace(tasks=tasks, owed=state.owed | {mark})


def some_rows(relation: Relation, count: int) -> list[Row]:
    if relation.rows or not relation:
        return list(islice(relation.rows, count))
    block = relation.columns()[0]
    return block.rows_at(range(min(count, block.size)))


def _paid(task: Task, state: _State) -> _State:
    return state._replace(owed=state.owed.difference(task.within))


def _changed(task: Task, state: _State, add: Row = (), remove: Row = (), detours: int = 0) -> _State:
    old = state.guess
    guess = old._replace(add=old.add + add, remove=old.remove + remove, size=old.size + 1)
    return _paid(task, state)._replace(guess=guess, detours=state.detours + detours)


def _changed_keys(guess: Guess) -> set[Key]:
    return {key_of(fact) for fact in guess.add + guess.remove}


def _opposite(node: Proof) -> Term | None:
    """A goal whose becoming true, in a new way, would upset a step of a proof."""
    if key_of(node.goal) in NEGATIONS:
        return rename(negated(node.goal))
    return _another_row(node.goal) if key_of(node.goal) in AGGREGATES else None


def _another_row(aggregate: Term) -> Term:
    """Its goal, with a test that marks whatever it adds up as a number."""
    form, goal, _ = args_of(rename(aggregate))
    amounts = variables(*args_of(form)[:1]) if key_of(form)[0] in ("sum", "mean", "min", "max") else []
    return conjoin([goal, *(Struct("number", (amount,)) for amount in amounts)])


def _computes(node: Proof) -> bool:
    if key_of(node.goal) in AGGREGATES:
        return args_of(node.goal)[0] != "count"
    return is_arithmetic(node.goal) or key_of(node.goal) == ("between", 3)
