"""Search without grounding: the rule engine is put into each state and asked what can be done there.

It is slow beside the ground searches, but takes any knowledge base: endless numbers, aggregates, computed relations.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import NamedTuple

from ...kb.budget import Budget
from ...kb.change import Change
from ...kb.errors import EvaluationError
from ...kb.goals import Goal, all_of
from ...kb.limits import MAX_DIGITS
from ...kb.operators import Operator
from ...kb.syntax.writer import write
from ...kb.terms import Key, Row, Term, args_of, is_number, key_of, standard_order, variables
from ...kb.unify import Bindings
from ..core.snapshot import Snapshot
from ..core.sorting import in_order
from ..rules import NumberTooLarge
from . import reductions
from .effort import show_progress
from .relevance import Relevance, Ungroundable, connected
from .steps import ClashError, Transition, exact_cost, transition

_STATE_WORK = 60  # microseconds, roughly, to enter a state
_FACT_WORK = 5  # and for each fact in which it differs from the present
_STEP_WORK = 40  # and to work out one step
# Plain search takes the shallowest state first, with its depth multiplied by these.
_NOT_NOVEL = 16  # if it has nothing that other states have not had
_NOT_APT = 128  # if its step changes no fact that is about the goal's objects alone
_PER_UNMET = 4  # for each part of the goal that does not hold, and each step that the heuristic still expects


class _SearchNode(NamedTuple):
    state: frozenset[Term]  # the facts in which it differs from the present
    cost: int | Fraction
    path: "_StepSequence"


class _StepSequence:
    """A sequence of steps that shares its start with others, and compares in standard order."""

    __slots__ = ("before", "step", "rank", "length")

    def __init__(self, before: "_StepSequence | None" = None, step: Term = "", rank: int = 0) -> None:
        self.before, self.step, self.rank = before, step, rank
        self.length: int = before.length + 1 if before else 0

    def __lt__(self, other: "_StepSequence") -> bool:
        left, right = self, other
        while left.length != right.length:
            left, right = (left.before or left, right) if left.length > right.length else (left, right.before or right)
        while left.before and right.before and left.before is not right.before:
            left, right = left.before, right.before
        return self.length < other.length if left is right else left.rank < right.rank

    def steps(self) -> list[Term]:
        steps, path = [], self
        while path.before:
            steps.append(path.step)
            path = path.before
        return steps[::-1]


class _NoveltyRank:
    """The order of a search that need not be optimal. Each way in which a state falls short multiplies its depth.

    So an endless supply of promising states cannot starve the others.
    """

    def __init__(self, relevance: Relevance, goal: Goal) -> None:
        self._objects = {arg for atom in goal.atoms() for arg in atom.args}
        self._quantities = {key_of(effect.atom) for effect in relevance.inventive}
        self._seen: dict[int, set[Term]] = {}
        self._ranges: dict[tuple[int, Key, Row, int], tuple[float, float]] = {}

    def rank(self, parent: _SearchNode, node: _SearchNode, unmet: int) -> int:
        """The place of a state in the queue, lowest first. Its novelty is among the states with the same `unmet`."""
        seen = self._seen.setdefault(unmet, set())
        novel = sum(self._is_novel(fact, unmet) for fact in node.state - seen)
        seen |= node.state
        apt = any(args and self._objects.issuperset(args) for args in map(args_of, node.state - parent.state))
        penalty: int = (1 if novel else _NOT_NOVEL) * (1 if apt else _NOT_APT) * _PER_UNMET**unmet
        return (node.path.length + 1) * penalty

    def _is_novel(self, fact: Term, unmet: int) -> bool:
        """Whether a fact not seen before counts as novel. Numbers never run out, so only a record high or low does."""
        key, args = key_of(fact), args_of(fact)
        things = tuple([arg for arg in args if not is_number(arg)])
        if key not in self._quantities or things == args:
            return True
        record = False
        for place, value in enumerate(args):
            if isinstance(value, int | float):
                low, high = self._ranges.get(quantity := (unmet, key, things, place), (inf, -inf))
                self._ranges[quantity] = min(low, value), max(high, value)
                record |= not low <= value <= high
        return record


class LiftedSearch:
    """A* if `optimal`, and else the most promising first. No state on the way may make one of the `nevers` true."""

    def __init__(
        self, base: Snapshot, relevance: Relevance, goal: Goal, nevers: Sequence[Goal], optimal: bool, budget: Budget
    ) -> None:
        self._base, self._optimal, self._budget = base, optimal, budget
        self._preconditions = {
            operator: base.query(operator.precondition, (), operator.deciding, operator.source).form
            for operator in relevance.operators
        }
        self._nevers = [base.query(never.term, source=never.source) for never in nevers]
        self._parts = [base.query(all_of(group).term, (), ()).form for group in connected(goal.conjuncts)]
        self._novelty = _NoveltyRank(relevance, goal)
        self._estimate: Callable[[frozenset[Term]], int | Fraction | None] = lambda _: 0
        with suppress(Ungroundable):
            self._estimate = reductions.MergedTask(
                reductions.TabledTask(base, relevance, [goal]), optimal, budget
            ).estimate
        self._closed: dict[frozenset[Term], tuple[int | Fraction, _StepSequence]] = {}
        self._too_large: NumberTooLarge | None = None  # why a step was left out, so that a failure proves nothing

    def run(self) -> list[Term] | None:
        """The steps of a plan, or None if there is none."""
        order = count()
        if self._estimate(frozenset()) is None:
            return None
        queue: list[tuple[int | Fraction, _StepSequence | int, _SearchNode]] = []
        queue.append((0, 0, _SearchNode(frozenset(), 0, _StepSequence())))
        for never in self._nevers:
            never.keep()  # so that each state only brings it up to date
        while queue:
            if self._is_stale(node := heappop(queue)[2]):
                continue
            self._closed[node.state] = node.cost, node.path
            self._budget.spend(_STATE_WORK + _FACT_WORK * len(node.state))
            show_progress(self._budget, len(self._closed))
            present = set(filter(self._base.store.has_fact, node.state))
            state = self._base.overlay(Change.of(node.state - present, present))
            if any(state.bind(never.form).rows() for never in self._nevers):
                continue
            if not (unmet := sum(not state.bind(part).rows() for part in self._parts)):
                return node.path.steps()
            for child in self._children(state, node):
                if self._is_stale(child) or (left := self._estimate(child.state)) is None:
                    continue
                if self._optimal:
                    heappush(queue, (child.cost + left, child.path, child))
                else:
                    heappush(queue, (self._novelty.rank(node, child, unmet + int(left)), next(order), child))
        if self._too_large:
            raise self._too_large
        return None

    def _is_stale(self, node: _SearchNode) -> bool:
        """Whether a state has been expanded. A* reopens one on a better path, as landmark cuts are not consistent."""
        return node.state in self._closed and not (self._optimal and (node.cost, node.path) < self._closed[node.state])

    def _children(self, state: Snapshot, node: _SearchNode) -> Iterator[_SearchNode]:
        has_fact = state.store.has_fact
        steps: list[Transition] = []
        for operator in self._preconditions:
            with self._within_number_limit(operator):
                steps += self._transitions(state, operator)
        self._budget.spend(_STEP_WORK * len(steps))
        for rank, step in enumerate(sorted(steps, key=lambda each: standard_order(each.step))):
            flipped = [fact for fact in step.added if not has_fact(fact)] + list(filter(has_fact, step.deleted))
            differences = node.state.symmetric_difference(flipped)
            yield _SearchNode(differences, node.cost + exact_cost(step.cost), _StepSequence(node.path, step.step, rank))

    @contextmanager
    def _within_number_limit(self, operator: Operator) -> Iterator[None]:
        """Leave out a step whose numbers are too large. A plan may do without it, but is then not proved cheapest."""
        try:
            yield
        except NumberTooLarge:
            problem = f"the numbers of `{write(operator.head)}` grow past {MAX_DIGITS:,} digits; bound them in `pre:`"
            self._too_large = NumberTooLarge(problem, operator.source)
            if self._optimal:
                raise self._too_large from None

    def _transitions(self, state: Snapshot, operator: Operator) -> list[Transition]:
        """Every step of an operator that can be taken in a state."""
        ways: dict[Row, list[Bindings]] = {}
        for row in in_order(state.bind(self._preconditions[operator]).rows()):
            step = row[: len(operator.parameters)]
            if variables(*step):
                name = next(each.name for each, value in zip(operator.parameters, step) if variables(value))
                message = f"nothing gives the parameter `{name}` of `{operator.key[0]}` a value; bind it in `pre:`"
                raise EvaluationError(message, operator.source)
            ways.setdefault(step, []).append(dict(zip(operator.deciding, row)))
        transitions = []
        for group in ways.values():
            with suppress(ClashError), self._within_number_limit(operator):
                transitions.append(transition(state, operator, group))
        return transitions
