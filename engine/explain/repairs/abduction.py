"""Guesses at the facts to add or remove so that a goal holds. They are hopeful, and each is tried before it counts.

The search runs the written rules backwards. Where a fact is missing it may be assumed, with unknowns for its numbers.
Where a negation or an aggregate stands in the way, one of the things that its proof rests on is upset.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from heapq import heappop, heappush
from itertools import chain, count, islice, zip_longest
from typing import NamedTuple

from ....kb.budget import Budget
from ....kb.clauses import conjoin
from ....kb.errors import EvaluationError
from ....kb.terms import Key, Row, Struct, Term, Var, args_of, is_ground, is_number, key_of, struct, variables
from ....kb.unify import Bindings, apart, canonical, rename, resolve_row, substitute, unify
from ....kb.values import NULL
from ...constraints import is_arithmetic
from ...core.base import Base
from ...rules.analysis.lowering import CONTROL
from ...rules.builtins.aggregates import NUMERIC
from ...rules.growth import GrowthError
from ..asking import answers, first_rows
from ..goals import AGGREGATES, COMPOUNDS, NEGATIONS, called, is_recursive, most_general, negated
from ..proof import Proof
from ..prover import Prover
from ..rulebook import Rulebook
from .agenda import Mark, Task, branches_of, tasks_of, under
from .days import day_of
from .effort import SMALL_STEP, STEP, charge
from .reach import Dependencies, Reach
from .tweaks import Tweak, Tweaks, added, filled, removed

_MAX_ANSWERS = 200  # of one goal, that are followed up
_MAX_VARIED = 12  # and of those, how many are tried with other numbers
_MAX_RECURSIONS = 12
_MAX_UPSETS = 24  # of each kind, for one proof
_LONG, _SAMPLE = 5_000, 20  # of a relation that long, so many rows stand for all
_MEASURES = ("between", "@<", "@>", "@=<", "@>=", "compare", "days_between", "years_between", "date_parts")


class Guess(NamedTuple):
    tweaks: Tweaks = ()
    tests: Row = ()  # the goals that were left waiting for their unknowns
    totals: Row = ()  # `Result = Value` for each aggregate that was upset, with the value that it had

    def under(self, bindings: Bindings) -> "Guess":
        tests, totals = resolve_row(self.tests, bindings), resolve_row(self.totals, bindings)
        return Guess(filled(self.tweaks, bindings), tests, totals)


class _State(NamedTuple):
    tasks: Sequence[Task]
    guess: Guess
    owed: frozenset[Mark] = frozenset()  # goals that were unfolded, and have not yet used a change
    equation: tuple[Term, Term] | None = None  # still to be solved, since most states are never taken up
    detours: int = 0  # the search takes recursion and late answers last

    def solved(self) -> "_State | None":
        if self.equation is None:
            return self
        if (bindings := unify(*self.equation)) is None:
            return None
        return _State(under(self.tasks, bindings), self.guess.under(bindings), self.owed, None, self.detours)

    def paid(self, task: Task, *more: Tweak, detours: int = 0) -> "_State":
        """The task has used a change: one of the guess's, or a new one."""
        guess = self.guess._replace(tweaks=self.guess.tweaks + more)
        return _State(self.tasks, guess, self.owed.difference(task.within), None, self.detours + detours)


class Abducer:
    """Good for one state of the base."""

    def __init__(self, base: Base, dependencies: Dependencies, changeable: Collection[Key]) -> None:
        self._base, self._dependencies, self._changeable = base, dependencies, changeable
        self._rulebook, self._prover = base.state(Rulebook), Prover(base, max_rows=_MAX_ANSWERS)
        self._answers: dict[Row, list[Term]] = {}
        self._size, self._budget = 0, Budget()  # of the search under way

    def guesses(self, goal: Term, size: int, budget: Budget) -> Iterator[Guess]:
        """Those that change exactly so many facts, as far as the budget goes."""
        self._size, self._budget, ticket = size, budget, count(0, -1)
        queue = [(0, 0, _State(tasks_of(rename(goal)), Guess()))]
        while queue and budget.left:
            unsolved = heappop(queue)[2]
            charge(budget, max(STEP, len(unsolved.tasks) * SMALL_STEP))
            state = unsolved.solved()
            if state is None or not state.owed <= {mark for task in state.tasks for mark in task.within}:
                continue  # a derivation that uses no change is among the goal's answers already
            if (task := self._next(state)) is not None:
                rest = state._replace(tasks=[other for other in state.tasks if other is not task])
                for child in reversed(children := list(self._expand(task, rest))):
                    heappush(queue, (child.detours, next(ticket), child))
                charge(budget, len(children) * SMALL_STEP)
            elif len(state.guess.tweaks) == size:
                yield state.guess._replace(tests=(*state.guess.tests, *(task.goal for task in state.tasks)))

    def _next(self, state: _State) -> Task | None:
        """Tests before lookups, and lookups before rules. None if all that are left are waiting."""
        ranked = []
        for task in state.tasks:
            goal, key = task.goal, key_of(task.goal)
            opens = key in COMPOUNDS or bool(self._rulebook.rules(key))
            if not task.is_ready(self._base):
                ranked += [(4, task)] if opens else []
            elif key == ("between", 3) and not is_ground(goal):  # a range, if a fact is assumed for it
                ranked += [] if args_of(goal)[2] in variables(*added(state.guess.tweaks)) else [(4, task)]
            elif is_ground(goal) or (not opens and self._base.kind_of(key) == "builtin"):
                return task
            else:
                ranked.append((2 * opens + (not any(map(is_ground, args_of(goal)))), task))
        return min(ranked, key=lambda each: each[0])[1] if ranked else None

    def _expand(self, task: Task, state: _State) -> Iterator[_State]:
        task = task._replace(goal=called(self._base, task.goal))
        goal, key, ready, gone = task.goal, key_of(task.goal), task.is_ready(self._base), removed(state.guess.tweaks)
        known = self._answers_to(goal) if ready else []
        standing = [each for each in known if each not in gone]
        for i, answer in enumerate(_distinct(standing, task, state)):
            equation = None if key in NEGATIONS or is_ground(goal) else (apart((answer,))[0], goal)
            yield _State(state.tasks, state.guess, state.owed, equation, state.detours + (i // 4).bit_length())
        if standing and (key in NEGATIONS or all(map(is_ground, task.shared))):
            return
        if key in NEGATIONS:
            yield from self._upset(negated(goal), task, state)
        elif key in AGGREGATES:
            yield from self._recount(task, state)
        else:
            if key in self._changeable:
                yield from self._vary(task, state, known[:_MAX_VARIED])
                yield from self._assume(task, state, bool(standing))
            yield from self._unfold(task, state, ready)

    def _answers_to(self, goal: Term) -> list[Term]:
        if (identity := canonical((goal,))) not in self._answers:
            try:
                self._answers[identity] = self._sample(goal) or list(islice(answers(self._base, goal), _MAX_ANSWERS))
            except (EvaluationError, GrowthError):
                self._answers[identity] = []
        return self._answers[identity]

    def _sample(self, goal: Term) -> list[Term]:
        """A few answers, if the goal asks for all of a long relation."""
        if is_ground(goal) or key_of(goal) in CONTROL:
            return []
        call = self._base.solver.program.call(goal)
        relation = call.predicate.relation
        if relation is None or len(relation) < _LONG or call.args != call.variables:
            return []
        return [substitute(goal, dict(zip(call.variables, row))) for row in first_rows(relation, _SAMPLE)]

    def _has_room(self, state: _State) -> bool:
        return len(state.guess.tweaks) < self._size

    @cached_property
    def _possible_reach(self) -> Reach:
        return self._dependencies.reach(map(most_general, self._changeable))

    def _reach(self, state: _State) -> Reach:
        return self._dependencies.reach(added(state.guess.tweaks) + removed(state.guess.tweaks))

    # Making a goal true

    def _vary(self, task: Task, state: _State, facts: list[Term]) -> Iterator[_State]:
        """Keep a fact, but leave open those of its numbers that other goals test and none looks up: each, then all."""
        base = self._base
        lookups = [each.goal for each in state.tasks if base.store.defines(key_of(each.goal)) and each.is_ready(base)]
        tested = set(variables(*(other.goal for other in state.tasks))).difference(variables(*lookups))
        unknowns = {i: arg for i, arg in enumerate(args_of(task.goal)) if type(arg) is Var and arg in tested}
        for fact in filter(base.store.has_fact, facts):
            alone = [{i: unknown} for i, unknown in unknowns.items() if self._can_move(fact, i)]
            for columns in [*alone, unknowns] if len(alone) > 1 else [unknowns]:
                for varied, changed in self._open(fact, columns, task, state):
                    yield changed._replace(equation=(varied, task.goal))

    def _can_move(self, fact: Term, column: int) -> bool:
        value = args_of(fact)[column]
        return is_number(value) or (bool(day_of(value)) and (key_of(fact), column) in self._dependencies.ordered)

    def _open(self, fact: Term, unknowns: dict[int, Var], task: Task, state: _State) -> Iterator[tuple[Term, _State]]:
        """Put unknowns for some numbers, dates or empty cells of a fact. That is free if it has others already."""
        tweaks = state.guess.tweaks
        current = next((new for old, new in tweaks if old == fact), fact)
        if current is None:
            return
        cells = enumerate(args_of(current))
        args = [unknowns.get(i, a) if a == NULL or self._can_move(current, i) else a for i, a in cells]
        if (varied := struct(key_of(fact)[0], *args)) == current:
            return
        if current is not fact:
            tweaks = tuple(Tweak(old, varied if old == fact else new) for old, new in tweaks)
            yield varied, state._replace(guess=state.guess._replace(tweaks=tweaks)).paid(task)
        elif self._has_room(state):
            yield varied, state.paid(task, Tweak(fact, varied))

    def _assume(self, task: Task, state: _State, has_answers: bool) -> Iterator[_State]:
        goal, tweaks = task.goal, state.guess.tweaks
        if any(rule.owner and unify(rule.head, goal) is not None for rule in self._rulebook.fitting(goal)):
            return  # a statement's relation takes no facts
        for assumed in added(tweaks):
            yield state.paid(task)._replace(equation=(goal, assumed))
        if self._has_room(state) and goal not in added(tweaks) + removed(tweaks):
            # Another fact beside those there are comes later; one that rules should give begs the question.
            detours = 2 if self._rulebook.rules(key_of(goal)) else int(has_answers)
            yield state.paid(task, Tweak(None, goal), detours=detours)

    def _unfold(self, task: Task, state: _State, ready: bool) -> Iterator[_State]:
        goal, key = task.goal, key_of(task.goal)
        if key not in COMPOUNDS and not self._rulebook.rules(key):
            return
        if ready and not (self._possible_reach if self._has_room(state) else self._reach(state)).touches(goal):
            return
        recursions = {mark: mark.recursive_goal for mark in task.within if mark.recursive_goal is not None}
        earlier = [each for each in recursions.values() if key_of(each) == key]
        if (variant := canonical((goal,))[0]) in earlier or len(earlier) >= _MAX_RECURSIONS:
            return
        mark = Mark(variant if is_recursive(self._base, goal) else None)
        within = (*(recursions if ready else task.within), mark)
        owed = state.owed.difference(task.within) | {mark} if ready else state.owed  # its debt covers those above it
        state = state._replace(owed=owed, detours=state.detours + bool(earlier))
        if key in COMPOUNDS:
            yield from (state._replace(tasks=[*body, *state.tasks]) for body in branches_of(task, within))
        for rule in self._rulebook.unfoldings(goal):
            body = tasks_of(rule.body, variables(rule.head), within)
            yield state._replace(tasks=[*body, *state.tasks], equation=(rule.head, goal))

    # Making a goal false, or an aggregate another

    def _recount(self, task: Task, state: _State) -> Iterator[_State]:
        """Leave the result open, and change what is behind it."""
        *question, result = args_of(task.goal)
        free = Struct(key_of(task.goal)[0], (*question, Var()))
        if now := self._answers_to(free):
            totals = (*state.guess.totals, Struct("=", (result, args_of(now[0])[2])))
            yield from self._upset(free, task, state._replace(guess=state.guess._replace(totals=totals)))
        else:
            yield _requiring(_another_row(free), task, state)

    def _upset(self, goal: Term, task: Task, state: _State) -> Iterator[_State]:
        """Break the first proof of a true goal. If it has others, they come to light when this is tried."""
        if self._reach(state).touches(goal):
            yield state.paid(task)
        nodes = self._proof_nodes(goal)
        facts = [each.goal for each in nodes if each.by == "fact" and not each.clause]
        facts = [fact for fact in facts if key_of(fact) in self._changeable]
        cells = [(fact, i) for fact in facts for i in range(key_of(fact)[1])] if any(map(_computes, nodes)) else []
        kinds = [(changed for fact, i in cells for changed in self._free(fact, i, task, state))]
        if self._has_room(state):
            gone = removed(state.guess.tweaks)
            steps = [node for node in nodes if key_of(node.goal) in NEGATIONS + AGGREGATES]
            kinds.append(state.paid(task, Tweak(fact, None)) for fact in facts if fact not in gone)
            kinds.append(_requiring(_opposite(step.goal), task, state, step is not nodes[0]) for step in steps)
        yield from filter(None, chain.from_iterable(islice(zip_longest(*kinds), _MAX_UPSETS)))  # the kinds take turns

    def _free(self, fact: Term, column: int, task: Task, state: _State) -> Iterator[_State]:
        """Open one number, with a test that marks it as having to move, whatever other tests it passes."""
        unknown = Var()
        guess = state.guess._replace(tests=(*state.guess.tests, Struct("number", (unknown,))))
        return (changed for _, changed in self._open(fact, {column: unknown}, task, state._replace(guess=guess)))

    def _proof_nodes(self, goal: Term) -> list[Proof]:
        known = self._answers_to(goal)
        proof = self._prover.proof(known[0]) if known else None
        nodes = list(proof.nodes()) if proof else []
        charge(self._budget, len(nodes) * SMALL_STEP)
        return nodes


def _distinct(answers: list[Term], task: Task, state: _State) -> Collection[Term]:
    """One of those that differ only in arguments that nothing else reads."""
    if len(answers) < 2:
        return answers
    read = set(variables(*(each.goal for each in state.tasks), *added(state.guess.tweaks), *state.guess.tests))
    places = [i for i, arg in enumerate(args_of(task.goal)) if not read.isdisjoint(variables(arg))]
    found: dict[Row, Term] = {}
    for answer in answers:
        found.setdefault(tuple([args_of(answer)[i] for i in places]), answer)
    return found.values()


def _requiring(goal: Term, task: Task, state: _State, detours: int = 0) -> _State:
    """Go on to make a goal true in a way that it is not yet."""
    mark = Mark()
    tasks = [*tasks_of(goal, (), (*task.within, mark)), *state.tasks]
    return _State(tasks, state.guess, state.owed | {mark}, None, state.detours + detours)


def _opposite(step: Term) -> Term:
    """A goal whose becoming true, in a new way, would upset a negation or an aggregate."""
    return rename(negated(step)) if key_of(step) in NEGATIONS else _another_row(step)


def _another_row(aggregate: Term) -> Term:
    """Its goal, with a test that marks whatever it adds up as a number."""
    form, goal, _ = args_of(rename(aggregate))
    amounts = variables(*args_of(form)[:1]) if key_of(form)[0] in NUMERIC else []
    return conjoin([goal, *(Struct("number", (amount,)) for amount in amounts)])


def _computes(node: Proof) -> bool:
    if key_of(node.goal) in AGGREGATES:
        return args_of(node.goal)[0] != "count"
    return is_arithmetic(node.goal) or key_of(node.goal)[0] in _MEASURES
