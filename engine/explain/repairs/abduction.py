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
from ....kb.errors import EvaluationError
from ....kb.goals import RESERVED, Aggregate, Atom, Forall, Goal, Not, conjoin, goal_of
from ....kb.terms import ByName, Key, Row, Struct, Term, Var, args_of, is_ground, is_number, key_of, struct, variables
from ....kb.unify import Bindings, apart, canonical, rename, resolve_row, substitute, unify
from ....kb.values import NULL
from ...constraints import is_arithmetic
from ...core.snapshot import Snapshot
from ...rules import GrowthError, aggregate_of
from ..asking import answers
from ..goals import is_compound, is_recursive, most_general, negated, with_open_result
from ..proof import Proof
from ..prover import Prover
from ..rulebook import rulebook_for_repairs
from .agenda import AgendaTask, Expansion, tasks_of, under
from .days import DATE_POSITIONS, day_of
from .effort import ENDLESS_GOAL, SMALL_STEP, STEP, charge
from .reach import Dependencies, Reach
from .tweaks import Tweak, Tweaks, added, filled, removed

_MAX_ANSWERS = 200  # of one goal, that are followed up; more would use up the budget alone
_MAX_VARIED = 12  # and of those, how many are tried with other numbers
_MAX_RECURSIONS = 12  # unfoldings of one predicate inside itself; leads reach the ends of longer chains
_MAX_UPSETS = 24  # ways of each kind to break one proof, so that a long sum leaves budget for others
_LONG, _SAMPLE = 5_000, 20  # of a relation that long, so many rows stand for all
_EARLY_ANSWERS = 4  # of one goal, that are followed up at once; later ones count as detours
_LAST = (2, 0)  # the rank of a task that is run only when no other can be
_MEASURES = ("between", "@<", "@>", "@=<", "@>=", "compare", *(name for name, _ in DATE_POSITIONS))


class Guess(NamedTuple):
    """Changes to the facts, which may hold unknowns, after which abduction expects the goal to hold."""

    tweaks: Tweaks = ()
    tests: Row = ()  # the goals that were left waiting for their unknowns
    totals: Row = ()  # `Result = Value` for each aggregate that was upset, with the value that it had

    @property
    def identity(self) -> Row:
        """Equal for guesses that differ only in the names of their variables."""
        return canonical(tuple(map(conjoin, (added(self.tweaks), removed(self.tweaks), self.tests, self.totals))))

    def under(self, bindings: Bindings) -> "Guess":
        tests, totals = resolve_row(self.tests, bindings), resolve_row(self.totals, bindings)
        return Guess(filled(self.tweaks, bindings), tests, totals)


class _State(NamedTuple):
    tasks: Sequence[AgendaTask]
    guess: Guess
    owed: frozenset[Expansion] = frozenset()  # goals that were unfolded, and have not yet used a change
    equation: tuple[Term, Term] | None = None  # still to be solved, since most states are never taken up
    detours: int = 0  # the search takes recursion and late answers last

    def solved(self) -> "_State | None":
        """The state with its equation applied, or None if the equation has no solution."""
        if self.equation is None:
            return self
        if (bindings := unify(*self.equation)) is None:
            return None
        return _State(under(self.tasks, bindings), self.guess.under(bindings), self.owed, None, self.detours)

    def paid(self, task: AgendaTask, *more: Tweak, detours: int = 0) -> "_State":
        """The state once a task has used a change: one that the guess has already, or `more`."""
        guess = self.guess._replace(tweaks=self.guess.tweaks + more)
        return _State(self.tasks, guess, self.owed.difference(task.within), None, self.detours + detours)


class Abducer:
    """Guesses at changes to the `changeable` predicates, in one state of a base."""

    def __init__(self, base: Snapshot, dependencies: Dependencies, changeable: Collection[Key]) -> None:
        self._base, self._dependencies, self._changeable = base, dependencies, changeable
        self._rulebook, self._prover = base.theory.state(rulebook_for_repairs), Prover(base, max_rows=_MAX_ANSWERS)
        self._answers: dict[Row, list[Term]] = {}
        self._size, self._budget = 0, Budget()  # of the search under way

    def guesses(self, goal: Term, size: int, budget: Budget) -> Iterator[Guess]:
        """The guesses that change exactly `size` facts, most direct first, as far as the budget goes."""
        self._size, self._budget, ticket = size, budget, count(0, -1)
        queue = [(0, 0, _State(tasks_of(self._base, goal_of(rename(goal))), Guess()))]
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
                yield state.guess._replace(tests=(*state.guess.tests, *(task.goal.term for task in state.tasks)))

    def _next(self, state: _State) -> AgendaTask | None:
        """The task to run next: tests before lookups, and lookups before rules. None if all are waiting for values."""
        ranked: list[tuple[tuple[int, int], AgendaTask]] = []
        for task in state.tasks:
            goal, key = task.goal.term, key_of(task.goal.term)
            opens = is_compound(task.goal) or bool(self._rulebook.rules(key))
            if not task.is_ready:
                ranked += [(_LAST, task)] if opens else []
            elif task.is_inexact:
                ranked.append((_LAST, task))
            elif key == ("between", 3) and not is_ground(goal):  # a range, if a fact is assumed for it
                ranked += [] if args_of(goal)[2] in variables(*added(state.guess.tweaks)) else [(_LAST, task)]
            elif is_ground(goal) or (not opens and self._base.kind_of(key) == "builtin"):
                return task
            else:
                ranked.append(((opens, not any(map(is_ground, args_of(goal)))), task))
        return min(ranked, key=lambda each: each[0])[1] if ranked else None

    def _expand(self, task: AgendaTask, state: _State) -> Iterator[_State]:
        """The states that follow from running a task: first by its answers as they are, and then by changing facts."""
        goal, ready, gone = task.goal, task.is_ready, removed(state.guess.tweaks)
        known = self._answers_to(goal.term) if ready else []
        standing, binds = [each for each in known if each not in gone], not isinstance(goal, Not | Forall)
        for i, answer in enumerate(_distinct(standing, task, state)):
            equation = (apart((answer,))[0], goal.term) if binds and not is_ground(goal.term) else None
            detours = state.detours + (i // _EARLY_ANSWERS).bit_length()
            yield _State(state.tasks, state.guess, state.owed, equation, detours)
        if standing and not (binds and goal.shared):
            return
        match goal:
            case Not() | Forall():
                yield from self._upset(negated(goal), task, state)
            case Aggregate():
                yield from self._recount(goal, task, state)
            case Atom(key=key) if key in self._changeable:
                yield from self._vary(task, state, known[:_MAX_VARIED])
                yield from self._assume(task, state, bool(standing))
        yield from self._unfold(task, state, ready)

    def _answers_to(self, goal: Term) -> list[Term]:
        if (identity := canonical((goal,))) not in self._answers:
            try:
                self._answers[identity] = self._sample(goal) or self._first_answers(goal)
            except (EvaluationError, GrowthError):
                self._answers[identity] = []
        return self._answers[identity]

    def _first_answers(self, goal: Term) -> list[Term]:
        """The first answers to a goal. If it may have no end of them, those that a bounded amount of work finds."""
        found: list[Term] = []
        if not self._base.prepare(goal)[0].planned().endless:
            return list(islice(answers(self._base, goal), _MAX_ANSWERS))
        with Budget(ENDLESS_GOAL).until_spent() as work:
            found.extend(islice(answers(self._base, goal, work), _MAX_ANSWERS))
        charge(self._budget, work.spent)
        return found

    def _sample(self, goal: Term) -> list[Term]:
        """A few answers if a goal asks for the whole of a long relation, or else none."""
        if is_ground(goal) or key_of(goal) in RESERVED:
            return []
        relation, args = self._base.relation(goal)
        if relation is None or len(relation) < _LONG or list(args) != variables(*args):
            return []
        return [substitute(goal, dict(zip(variables(*args), row))) for row in relation.first_rows(_SAMPLE)]

    def _has_room(self, state: _State) -> bool:
        return len(state.guess.tweaks) < self._size

    @cached_property
    def _possible_reach(self) -> Reach:
        return self._dependencies.reach(map(most_general, self._changeable))

    def _reach(self, state: _State) -> Reach:
        return self._dependencies.reach(added(state.guess.tweaks) + removed(state.guess.tweaks))

    # Making a goal true

    def _vary(self, task: AgendaTask, state: _State, facts: list[Term]) -> Iterator[_State]:
        """States that keep a fact but open its numbers that other goals test and none looks up: each, then all."""
        base = self._base
        others = [each.goal.term for each in state.tasks]
        lookups = [g for g, each in zip(others, state.tasks) if base.store.defines(key_of(g)) and each.is_ready]
        tested = set(variables(*others)).difference(variables(*lookups))
        unknowns = {i: arg for i, arg in enumerate(args_of(task.goal.term)) if type(arg) is Var and arg in tested}
        for fact in filter(base.store.has_fact, facts):
            alone = [{i: unknown} for i, unknown in unknowns.items() if _can_move(args_of(fact)[i])]
            for columns in [*alone, unknowns] if len(alone) > 1 else [unknowns]:
                for varied, changed in self._open(fact, columns, task, state):
                    yield changed._replace(equation=(varied, task.goal.term))

    def _open(
        self, fact: Term, unknowns: dict[int, Var], task: AgendaTask, state: _State
    ) -> Iterator[tuple[Term, _State]]:
        """A fact with unknowns for some numbers, dates or empty cells, and the state that makes that replacement.

        It counts as no further change if the guess already replaces that fact.
        """
        tweaks = state.guess.tweaks
        current = next((new for old, new in tweaks if old == fact), fact)
        if current is None:
            return
        cells = enumerate(args_of(current))
        args = [unknowns.get(i, a) if a == NULL or _can_move(a) else a for i, a in cells]
        if (varied := struct(key_of(fact)[0], *args)) == current:
            return
        if current is not fact:
            tweaks = tuple(Tweak(old, varied if old == fact else new) for old, new in tweaks)
            yield varied, state._replace(guess=state.guess._replace(tweaks=tweaks)).paid(task)
        elif self._has_room(state):
            yield varied, state.paid(task, Tweak(fact, varied))

    def _assume(self, task: AgendaTask, state: _State, has_answers: bool) -> Iterator[_State]:
        """States in which a goal is one of the guess's new facts, or is assumed as one more."""
        goal, tweaks = task.goal.term, state.guess.tweaks
        if any(rule.owner and unify(rule.head, goal) is not None for rule in self._rulebook.fitting(goal)):
            return  # a statement's relation takes no facts
        for assumed in added(tweaks):
            yield state.paid(task)._replace(equation=(goal, assumed))
        if self._has_room(state) and goal not in added(tweaks) + removed(tweaks):
            # Another fact beside those there are comes later; one that rules should give begs the question.
            detours = 2 if self._rulebook.rules(key_of(goal)) else int(has_answers)
            yield state.paid(task, Tweak(None, goal), detours=detours)

    def _unfold(self, task: AgendaTask, state: _State, ready: bool) -> Iterator[_State]:
        """A state for each branch of a choice, or each rule that fits a call, if a change could alter its answers."""
        goal, key = task.goal.term, key_of(task.goal.term)
        if not is_compound(task.goal) and not self._rulebook.rules(key):
            return
        if ready and not (self._possible_reach if self._has_room(state) else self._reach(state)).touches(task.goal):
            return
        recursions = {mark: mark.recursive_goal for mark in task.within if mark.recursive_goal is not None}
        earlier = [each for each in recursions.values() if key_of(each) == key]
        if (variant := canonical((goal,))[0]) in earlier or len(earlier) >= _MAX_RECURSIONS:
            return
        mark = Expansion(variant if is_recursive(self._base, goal) else None)
        within = (*(recursions if ready else task.within), mark)
        owed = state.owed.difference(task.within) | {mark} if ready else state.owed  # its debt covers those above it
        state = state._replace(owed=owed, detours=state.detours + bool(earlier))
        for branch in task.goal.branches if is_compound(task.goal) else ():
            yield state._replace(tasks=[*tasks_of(self._base, branch, within), *state.tasks])
        for head, body in self._rulebook.unfoldings(goal):
            yield state._replace(tasks=[*tasks_of(self._base, body, within), *state.tasks], equation=(head, goal))

    # Making a goal false, or changing what an aggregate comes to

    def _recount(self, aggregate: Aggregate, task: AgendaTask, state: _State) -> Iterator[_State]:
        """States that leave the result of an aggregate open, and change the rows behind it."""
        free = with_open_result(aggregate)
        if now := self._answers_to(free.term):
            totals = (*state.guess.totals, Struct("=", (aggregate.result, args_of(now[0])[2])))
            yield from self._upset(free, task, state._replace(guess=state.guess._replace(totals=totals)))
        else:
            yield self._requiring(_opposite(free), task, state)

    def _upset(self, goal: Goal, task: AgendaTask, state: _State) -> Iterator[_State]:
        """States that break the first proof of a true goal. If it has others, they come to light in the trial."""
        if self._reach(state).touches(goal):
            yield state.paid(task)
        nodes = self._proof_nodes(goal.term)
        steps = [goal_of(node.goal) for node in nodes if node.by != "fact"]
        facts = [each.goal for each in nodes if each.by == "fact" and not each.clause]
        facts = [fact for fact in facts if key_of(fact) in self._changeable]
        cells = [(fact, i) for fact in facts for i in range(key_of(fact)[1])] if any(map(_computes, steps)) else []
        kinds = [(changed for fact, i in cells for changed in self._free(fact, i, task, state))]
        if self._has_room(state):
            gone = removed(state.guess.tweaks)
            closed = [step for step in steps if isinstance(step, Not | Forall | Aggregate)]
            kinds.append(state.paid(task, Tweak(fact, None)) for fact in facts if fact not in gone)
            kinds.append(self._requiring(_opposite(step), task, state, step is not steps[0]) for step in closed)
        kinds.append(changed for fact in facts for changed in self._alter(fact, task, state))
        yield from filter(None, chain.from_iterable(islice(zip_longest(*kinds), _MAX_UPSETS)))  # the kinds take turns

    def _free(self, fact: Term, column: int, task: AgendaTask, state: _State) -> Iterator[_State]:
        """States that open one number of a fact, marked as having to move whatever other tests it passes."""
        unknown = Var()
        guess = state.guess._replace(tests=(*state.guess.tests, Struct("number", (unknown,))))
        return (changed for _, changed in self._open(fact, {column: unknown}, task, state._replace(guess=guess)))

    def _alter(self, fact: Term, task: AgendaTask, state: _State) -> Iterator[_State]:
        """States in which the row with a fact's declared key stays, but has different text in one of its other columns.

        The new row leaves its remaining columns open, so that other goals can change those as well.
        """
        declaration, name, args = self._base.store.declaration(key_of(fact)), key_of(fact)[0], args_of(fact)
        if declaration is None or declaration.key is None or fact in removed(state.guess.tweaks):
            return
        row = declaration.same_key(args)
        altered = struct(name, *row)
        rivals = [new for new in added(state.guess.tweaks) if unify(new, altered) is not None]
        for i in name.written if type(name) is ByName else range(len(args)):
            if i not in declaration.key and type(args[i]) is str and not _can_move(args[i]):
                tests = (*state.guess.tests, Struct("\\=", (row[i], args[i])))
                tested = state._replace(guess=state.guess._replace(tests=tests))
                yield from (tested.paid(task)._replace(equation=(altered, new)) for new in rivals)
                if not rivals and self._has_room(state):
                    yield tested.paid(task, Tweak(None, altered), detours=1)

    def _requiring(self, goal: Term, task: AgendaTask, state: _State, detours: int = 0) -> _State:
        """The state that goes on to make a goal true in a way that it is not yet."""
        mark = Expansion()
        tasks = [*tasks_of(self._base, goal_of(goal), (*task.within, mark)), *state.tasks]
        return _State(tasks, state.guess, state.owed | {mark}, None, state.detours + detours)

    def _proof_nodes(self, goal: Term) -> list[Proof]:
        known = self._answers_to(goal)
        proof = self._prover.proof(known[0]) if known else None
        nodes = list(proof.nodes()) if proof else []
        charge(self._budget, len(nodes) * SMALL_STEP)
        return nodes


def _distinct(answers: list[Term], task: AgendaTask, state: _State) -> Collection[Term]:
    """The answers to a task, with only one of any that differ just in arguments that no other goal reads."""
    if len(answers) < 2:
        return answers
    read = set(variables(*(each.goal.term for each in state.tasks), *added(state.guess.tweaks), *state.guess.tests))
    places = [i for i, arg in enumerate(args_of(task.goal.term)) if not read.isdisjoint(variables(arg))]
    found: dict[Row, Term] = {}
    for answer in answers:
        found.setdefault(tuple([args_of(answer)[i] for i in places]), answer)
    return found.values()


def _can_move(value: Term) -> bool:
    return is_number(value) or bool(day_of(value))


def _opposite(step: Not | Forall | Aggregate) -> Term:
    """A goal whose becoming true in a new way would upset a negation or an aggregate.

    For an aggregate it is one more row, with a test that marks whatever is added up as a number.
    """
    if not isinstance(step, Aggregate):
        return rename(negated(step).term)
    kind = aggregate_of(step.form)
    amounts = variables(*args_of(step.form)[:1]) if kind and kind.takes != "terms" else []
    return rename(conjoin([step.goal.term, *(Struct("number", (amount,)) for amount in amounts)]))


def _computes(goal: Goal) -> bool:
    """Whether a step of a proof may come out otherwise when a number or a date moves."""
    if isinstance(goal, Aggregate):
        return goal.form != "count"
    return is_arithmetic(goal.term) or key_of(goal.term)[0] in _MEASURES
