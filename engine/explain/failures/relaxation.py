"""How near a false conjunction comes to holding: the fewest conditions to give up so that the rest have a solution."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from heapq import nsmallest
from itertools import combinations
from math import comb, inf
from typing import TypeGuard

from ....kb.budget import Budget
from ....kb.errors import EvaluationError, LimitError
from ....kb.goals import Aggregate, Atom, Goal, conjoin, negate
from ....kb.terms import Key, Row, Struct, Term, Var, key_of, split_list, variables
from ....kb.unify import Bindings, apart, renaming, substitute
from ...core.snapshot import Snapshot
from ...core.sorting import in_order
from ..asking import PreparedGoal, work_limit, would_bind
from ..goals import gap, independent_groups, is_recursive, unknowns_of
from ..grammar import reads_words
from ..proof import Condition

_MAX_SUBSETS = 40  # of one size; with more, conditions are kept greedily instead
_MAX_ROWS = 10_000  # of a goal that has very many, among which the nearest is looked for
_FEW_ROWS = 1_000  # a goal that is estimated to have more is not run to see whether it has just one
_TEST, _RULE, _FACT, _PARAMETER = range(4)  # kinds of condition, in the order in which they are blamed


@dataclass
class Relaxation:
    """A split of a group: under its rows all of `held` hold and each of `failed` fails. The rest cannot be tried."""

    group: "Group"
    held: Sequence[Condition]
    failed: Sequence[Condition] = ()

    @cached_property
    def outputs(self) -> list[Var]:
        return self.group.unknowns_in(self.held)

    @cached_property
    def _question(self) -> PreparedGoal:
        return self._asking([each.goal for each in self.held])

    @cached_property
    def _least_question(self) -> PreparedGoal | None:
        """Like `_question`, but with each condition as `_with_least` gives it; or None if that changes none."""
        goals = [self._with_least(each) for each in self.held]
        return self._asking(goals) if goals != [each.goal for each in self.held] else None

    def _with_least(self, condition: Condition) -> Term:
        """The goal of a condition that holds, narrowed to its least value if only that one matters.

        That is so of a recursion that may not end, when the one value that it gives fails an upper limit.
        """
        base, goal = self.group.base, condition.goal
        limited = [each.form.args[0 if "<" in each.form.key[0] else 1] for each in self.failed if _is_order(each.form)]
        values = [each for each in self.group.unknowns_in([condition]) if each in limited]
        if len(values) != 1 or not is_recursive(base, goal) or not base.program.component(goal).growing:
            return goal
        others = [each for each in self.held if each is not condition]
        if set(self.group.unknowns_in([condition])) - set(self.group.unknowns_in(others)) != set(values):
            return goal
        own = Var()
        return Struct("aggregate_all", (Struct("min", (own,)), substitute(goal, {values[0]: own}), values[0]))

    def _asking(self, goals: list[Term]) -> PreparedGoal:
        group = self.group
        if self.failed and len(self.held) + 1 < len(group.conditions):  # if all the others hold, the last must fail
            local = renaming(*group.unknowns - group.runnable(self.held)[1])
            goals += [negate(substitute(each.goal, local)) for each in self.failed]
        return PreparedGoal(group.base, conjoin(goals), group.inputs, self.outputs)

    def rows(self, key: Row) -> Collection[Row] | None:
        """Its solutions for these inputs, or None if it raises an error that the rule's other conditions prevent."""
        for question in filter(None, [self._least_question, self._question]):
            with suppress(EvaluationError, LimitError):
                return question.some(key, _MAX_ROWS, Budget(self.group.work_limit))
        return None

    def closest(self, rows: Collection[Row], given: Bindings, count: int) -> list[Row]:
        """The `count` rows that bring the sides of its failed comparisons closest, with ties in standard order."""
        comparisons = [each.goal for each in self.failed if _is_comparison(each.form)]
        if len(rows) == 1 or not comparisons:
            return in_order(rows)[:count]
        places = {i: output for i, output in enumerate(self.outputs) if output in variables(*comparisons)}
        by_numbers: dict[Row, list[Row]] = {}
        for row in rows:
            by_numbers.setdefault(tuple([row[i] for i in places]), []).append(row)

        def total_gap(numbers: Row) -> float:
            values = given | dict(zip(places.values(), numbers))
            return sum([gap(each, values) for each in comparisons])

        closest = nsmallest(count, in_order(by_numbers), key=total_gap)
        return [row for numbers in closest for row in in_order(by_numbers[numbers])][:count]

    @cached_property
    def suppliers(self) -> list[Condition]:
        """The held conditions whose values reach a failed test, directly or through builtins."""
        base, failed = self.group.base, [each.form for each in self.failed]
        tests = [atom for goal in failed for atom in goal.atoms() if _needs_inputs(base, atom)]
        tested = {v for goal in (*tests, *(each for each in failed if type(each) is Aggregate)) for v in goal.variables}
        held = [each.form for each in self.held if tested and not _is_comparison(each.form)]
        steps = [set(goal.variables) for goal in held if _needs_inputs(base, goal)]
        for _ in steps:
            tested.update(*[step for step in steps if step & tested])
        return [each for each in self.held if not tested.isdisjoint(self.group.unknowns_in([each]))]

    def bindings(self, row: Row) -> Bindings:
        return {variable: value for variable, value in zip(self.outputs, apart(row)) if type(value) is not Var}


class Group:
    """Conditions that share unknowns, and so must be relaxed together. It holds for one state of the base."""

    def __init__(self, base: Snapshot, conditions: list[Condition], inputs: Sequence[Var], unknowns: set[Var]) -> None:
        self.base, self.conditions, self.inputs = base, conditions, inputs
        self._unknowns = {each: [v for v in variables(each.goal) if v in unknowns] for each in conditions}
        self.unknowns = set(self.unknowns_in(conditions))
        self._anchors = {each for each in conditions if any(v in inputs for v in variables(each.goal))}
        self._modes: dict[tuple[object, ...], Sequence[Var] | None] = {}
        self._by_size: dict[int, list[Relaxation]] = {}
        self.work_limit = work_limit(base, [each.form for each in conditions])

    def nearest(self, key: Row, changing: Collection[Key]) -> tuple[Relaxation, Collection[Row]]:
        """The relaxation that gives up the fewest conditions and has solutions for these inputs, and its solutions."""
        for relaxation in self._least_first(changing):
            if not relaxation.failed and self.work_limit < inf and self._is_false(key):
                continue
            if rows := relaxation.rows(key):
                return relaxation, rows
            if rows is None:
                break
        relaxation = self._greedy(key)
        return relaxation, relaxation.rows(key) or [()]

    def _is_false(self, key: Row) -> bool:
        """Whether the conditions are known to have no solution. That may end where listing their solutions does not."""
        question = PreparedGoal(self.base, conjoin([each.goal for each in self.conditions]), self.inputs, ())
        try:
            return not question.some(key, 1, Budget(self.work_limit))
        except (EvaluationError, LimitError):
            return False

    # Few conditions: every subset, smallest first

    def _least_first(self, changing: Collection[Key]) -> Iterator[Relaxation]:
        """The relaxations in order of how many conditions they give up, counting any that can then not be tried."""
        count, waiting = len(self.conditions), list[Relaxation]()
        for size in range(count + 1):
            if comb(count, size) > _MAX_SUBSETS:
                break
            if size not in self._by_size:
                found = [each for failed in combinations(self.conditions, size) if (each := self._without(failed))]
                self._by_size[size] = sorted(found, key=lambda each: self._preference(each, changing))
            waiting = sorted(self._by_size[size] + waiting, key=lambda each: -len(each.held))
            while waiting and not 0 < len(waiting[0].held) < count - size:
                yield waiting.pop(0)
        yield from waiting

    def _without(self, failed: Sequence[Condition]) -> Relaxation | None:
        """The relaxation that gives up these conditions, or None if the others do not bind their inputs."""
        held, bound = self.runnable(self._about_the_goal(failed) if failed else self.conditions)
        if any(self._binds(each, bound, endless=True) is None for each in failed or self.conditions):
            return None
        return Relaxation(self, held if failed else self.conditions, failed)

    def _preference(self, relaxation: Relaxation, changing: Collection[Key]) -> tuple[int, int, int]:
        """A sort key that blames what may be changed first; then a test, a rule, a fact, or last a parameter."""

        def firmness(condition: Condition) -> int:
            if self.base.kind_of(key := key_of(condition.goal)) == "builtin":
                return _TEST
            return _PARAMETER if condition in self._parameters else _RULE if self.base.store.rules(key) else _FACT

        failed = relaxation.failed
        fixed = (
            sum(self.base.program.dependencies(each.goal).isdisjoint(changing) for each in failed) if changing else 0
        )
        return fixed, sum(map(firmness, failed)), -sum(condition.place[-1] for condition in failed)

    def _about_the_goal(self, failed: Sequence[Condition]) -> list[Condition]:
        """The other conditions that are linked to an input. That something else has a handle explains nothing."""
        kept = [each for each in self.conditions if each not in failed or self._binds(each, ()) is None]
        if self._anchors:
            anchors = self._anchors | self._parameters
            kept = [each for group in independent_groups(kept, self.unknowns) if anchors & {*group} for each in group]
        return [each for each in self.conditions if each in kept and each not in failed]

    @cached_property
    def _parameters(self) -> set[Condition]:
        """The conditions that have one solution whatever the goal is, such as `tax_year(Year)`."""
        general = [each for each in self.conditions if each not in self._anchors and self._binds(each, ()) is not None]
        return {each for each in general if _has_one_solution(self.base, each.goal)}

    # Many conditions, or an error: one pass

    def _greedy(self, key: Row) -> Relaxation:
        """The relaxation that keeps each condition that those kept so far allow. It is found by bisection."""
        held: list[Condition] = []
        failed: list[Condition] = []
        pending = list(self.conditions)
        while order := self._outwards(held, pending):
            trials = [Relaxation(self, held + order[: i + 1]) for i in range(len(order))]
            count = bisect_left(trials, True, key=lambda trial: not trial.rows(key))
            held += order[:count]
            if count < len(order) and trials[count].rows(key) is not None:
                failed.append(order[count])
            pending = [each for each in pending if each not in order[: count + 1]]
        return Relaxation(self, held, failed)

    def _outwards(self, held: list[Condition], pending: list[Condition]) -> list[Condition]:
        """The pending conditions that can run after those held, each linked to an earlier one if it can be."""
        order, pending, bound = [], list(pending), self.runnable(held)[1]
        while ready := [each for each in pending if self._binds(each, bound) is not None]:
            linked = (each for each in ready if each in self._anchors or not bound.isdisjoint(self._unknowns[each]))
            order.append(condition := next(linked, ready[0]))
            pending.remove(condition)
            bound.update(self._binds(condition, bound) or ())
        return order

    # Modes

    def unknowns_in(self, conditions: Sequence[Condition]) -> list[Var]:
        return list(dict.fromkeys(unknown for each in conditions for unknown in self._unknowns[each]))

    def runnable(self, conditions: Sequence[Condition]) -> tuple[list[Condition], set[Var]]:
        """The conditions that get the inputs that they need from one another, and the unknowns that they bind."""
        bound: set[Var] = set()
        while True:
            count, ready = len(bound), []
            for each in conditions:
                if (more := self._binds(each, bound)) is not None:
                    ready.append(each)
                    bound.update(more)
            if len(bound) == count:
                return ready, bound

    def _binds(self, condition: Condition, bound: Collection[Var], endless: bool = False) -> Sequence[Var] | None:
        free = [unknown for unknown in self._unknowns[condition] if unknown not in bound]
        if (mode := (condition.place, endless, *free)) not in self._modes:
            self._modes[mode] = would_bind(self.base, condition.form, free, {*self.inputs, *bound}, endless)
        return self._modes[mode]


class Parse(Group):
    """The body of a grammar rule. It reads words from left to right, so what fails is the first part that cannot."""

    def nearest(self, key: Row, changing: Collection[Key]) -> tuple[Relaxation, Collection[Row]]:
        held: list[Condition] = []
        rows: Collection[Row] = [()]
        while ready := [each for each in self.conditions if self._is_next(each, held)]:
            if not (further := Relaxation(self, [*held, ready[0]]).rows(key)):
                relaxation = Relaxation(self, held, ready[:1] if further is not None else ())
                places = [i for i, output in enumerate(relaxation.outputs) if output in ready[0].form.variables]
                return relaxation, [
                    min(in_order(rows), key=lambda row: sum(len(split_list(row[i])[0]) for i in places))
                ]
            held, rows = [*held, ready[0]], further
        return Relaxation(self, held), rows

    def _is_next(self, condition: Condition, held: list[Condition]) -> bool:
        return condition not in held and self._binds(condition, self.runnable(held)[1], endless=True) is not None


def stages_of(
    base: Snapshot, conditions: list[Condition], inputs: Sequence[Var], is_risky: Callable[[Goal], bool]
) -> list[list[Group]]:
    """The groups of a body, in the stages in which to relax them: first without the risky conditions, if it has any."""
    unknowns = set(unknowns_of(conditions, inputs))

    if reads_words(base, conditions):
        return [[Parse(base, conditions, inputs, unknowns)]]

    def groups(members: list[Condition]) -> list[Group]:
        alone = [[each] for each in members if unknowns.isdisjoint(variables(each.goal))]
        return [Group(base, group, inputs, unknowns) for group in alone + independent_groups(members, unknowns)]

    if len(safe := [each for each in conditions if not is_risky(each.form)]) == len(conditions):
        return [groups(conditions)]
    return [groups(Group(base, safe, inputs, unknowns).runnable(safe)[0]), groups(conditions)]


def _is_comparison(goal: Goal) -> bool:
    return isinstance(goal, Atom) and goal.is_comparison


def _is_order(goal: Goal) -> TypeGuard[Atom]:
    return isinstance(goal, Atom) and goal.is_comparison and goal.key[0] in ("<", "=<", ">", ">=")


def _needs_inputs(base: Snapshot, goal: Goal) -> bool:
    """Whether a goal is a test or a function, and not a lookup."""
    if not isinstance(goal, Atom) or type(goal.term) is Var:
        return False
    return goal.is_primitive or not base.program.component(goal.term).range_restricted


def _has_one_solution(base: Snapshot, goal: Term) -> bool:
    try:
        query, key = base.prepare(goal)
        return not is_recursive(base, goal) and query.planned().rows <= _FEW_ROWS and len(query.some(key, 1)[0]) == 1
    except (EvaluationError, LimitError):
        return False
