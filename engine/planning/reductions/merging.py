"""A heuristic for a task that cannot be grounded: landmark cuts in a small one, where similar objects are one."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import cache

from ....kb.budget import Budget
from ....kb.clauses import Clause
from ....kb.goals import TRUE, Atom, Goal, Or, conjoin, disjoin, goal_of
from ....kb.operators import Effect, Operator
from ....kb.stack import recursive
from ....kb.terms import (
    InternalName,
    Row,
    Struct,
    Term,
    Var,
    args_of,
    is_ground,
    key_of,
    standard_order,
    struct,
    variables,
)
from ..effort import take_turn
from ..grounding.actions import Grounding
from ..grounding.facts import NEVER
from ..grounding.reachability import Reachability
from ..relevance import Relevance
from ..search.cuts import LandmarkCut, whole_costs
from ..search.task import GroundTask
from .tables import TabledTask

_OTHER = Struct(InternalName("other"), ())  # every compound term, and every value that is worked out
_THING = InternalName("thing")


class MergedTask:
    """Objects that are not named merge if they stand in the same places. Deletes and negations are left out.

    Every plan of the real task is then one here too, so no estimate is too high. Unless `priced`, it counts steps.
    """

    def __init__(self, task: TabledTask, priced: bool, budget: Budget) -> None:
        self._tables, self._priced, self._budget = task.tables, priced, budget
        self._images = _images(task)
        self._counts = Counter([struct(key[0], *self._row(row)) for key, rows in task.tables.items() for row in rows])
        things = [Struct(_THING, (image,)) for image in {_OTHER, *self._images.values()}]
        rules = [Clause(head := self._atom(rule.head), self._body(rule.goal, head)) for rule in task.rules]
        base, goal = task.base_with([*self._counts, *things], rules), goal_of(self._body(task.goals[0]), outputs=())
        operators = [self._operator(number, operator) for number, operator in enumerate(task.operators)]
        grounding = Grounding(Reachability(base, Relevance(base, operators, [goal])), base.store)
        self._numbers, self._initial = grounding.facts.numbers, grounding.initial
        wanted = grounding.condition(goal)
        ground = GroundTask(
            grounding.facts, grounding.actions, self._initial, (NEVER,) if wanted is None else wanted, ()
        )
        costs, self._unit = whole_costs(ground)
        self._cuts = LandmarkCut(ground, costs)
        self._estimate = cache(self._cut_total)

    def estimate(self, flipped: Iterable[Term]) -> int | Fraction | None:
        """A lower bound on the cost left in the state with these facts flipped. None if the goal is out of reach."""
        counts: dict[Term, int] = {}
        for fact in flipped:
            if key_of(fact) in self._numbers:
                image, lost = self._atom(fact), args_of(fact) in self._tables[key_of(fact)]
                counts[image] = counts.get(image, self._counts[image]) + (-1 if lost else 1)
        state = self._initial
        for image, count in counts.items():
            bit = 1 << self._numbers[key_of(image)][args_of(image)]
            state = state | bit if count else state & ~bit
        return self._estimate(state)

    def _cut_total(self, state: int) -> int | Fraction | None:
        cutting, ended, landmarks = self._cuts.landmarks(state, []), False, None
        while not ended:
            work, ended, landmarks = take_turn(cutting, self._budget)
        self._budget.spend(work)
        if landmarks is None:
            return None
        total = sum(each.cost for each in landmarks)
        return total if self._unit == 1 else Fraction(total, self._unit)

    def _operator(self, number: int, operator: Operator) -> Operator:
        adding = [effect for effect in operator.effects if effect.kind != "del" and key_of(effect.atom) in self._tables]
        effects = [
            Effect(
                "add", atom := self._atom(effect.atom), self._body(operator.condition_of(effect), atom, operator.scope)
            )
            for effect in adding
        ]
        mentioned = variables(*[term for _, *terms in effects for term in terms])
        head = struct(f"step{number}", *[variable for variable in mentioned if variable in operator.scope])
        conditions = (self._body(operator.goal, head),)
        cost = 1 if not self._priced else operator.cost if is_ground(operator.cost) else 0
        return replace(operator, head=head, preconditions=conditions, effects=tuple(effects), cost=cost)

    @recursive
    def _body(self, goal: Goal, head: Term = TRUE, bound: Iterable[Var] = ()) -> Term:
        """The positive atoms of a goal, merged. A variable of the head, unless `bound`, ranges over everything."""
        things: list[Term] = [Struct(_THING, (each,)) for each in variables(head) if each not in bound]
        parts: list[Term] = []
        for part in goal.conjuncts:
            if type(part) is Or:
                parts.append(disjoin(list(map(self._body, part.branches))))
            elif type(part) is Atom and part.key in self._tables:
                parts.append(self._atom(part.term))
        return conjoin([*parts, *things])

    def _atom(self, atom: Term) -> Term:
        return struct(key_of(atom)[0], *self._row(args_of(atom)))

    def _row(self, row: Row) -> list[Term]:
        return [term if type(term) is Var else self._images.get(term, _OTHER) for term in row]


def _images(task: TabledTask) -> dict[Term, Term]:
    """For each object, the first in standard order of those that it is merged with."""
    places = defaultdict(set)
    for key, rows in task.tables.items():
        for row in rows:
            named = tuple([term if term in task.named else None for term in row])
            for place, term in enumerate(row):
                places[term].add((key, place, named))
    images = {thing: thing for thing in task.named if task.is_object(thing)}
    firsts: dict[frozenset[object], Term] = {}
    for thing in sorted(filter(task.is_object, places.keys() - task.named), key=standard_order):
        images[thing] = firsts.setdefault(frozenset(places[thing]), thing)
    return images
