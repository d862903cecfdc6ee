"""Objects that nothing in a task tells apart. A short plan touches few of them, so a sample can stand for the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import repeat
from math import ceil, inf

from ....kb.terms import Struct, Term, in_standard_order, struct, subterms
from ...core.snapshot import Snapshot
from ..grounding.actions import Action
from .tables import TabledTask

_WORTHWHILE = 3  # the task must have this many times the objects of a sample, or grounding it whole is as quick


class Symmetry:
    """Objects are alike if each stands in the same places, beside the same others.

    No condition can tell `width` untouched objects of a class from more, so a sample needs only that many to spare.
    """

    def __init__(self, task: TabledTask) -> None:
        self._task = task
        places: dict[Term, list[object]] = defaultdict(list)
        for key, rows in task.tables.items() if task.is_generic else ():
            columns = list(zip(*rows))
            for place, column in enumerate(columns):
                for thing, row in zip(column, zip(repeat((key, place)), *columns[:place], *columns[place + 1 :])):
                    places[thing].append(row)
        fixed = task.named.union(subterms(*[thing for thing in places if type(thing) is Struct]))
        classes = defaultdict(list)
        for thing, own in places.items():
            if thing not in fixed and task.is_object(thing):
                classes[frozenset(own)].append(thing)
        self._classes = list(map(in_standard_order, classes.values()))
        self._class_of = {thing: number for number, things in enumerate(self._classes) for thing in things}

    def is_worthwhile(self, size: float) -> bool:
        sampled = sum(min(size, len(things)) for things in self._classes)
        return _WORTHWHILE * sampled < len(self._class_of)

    def sample(self, size: int) -> Snapshot:
        """A snapshot of the task that has only the first `size` objects of each class."""
        spare, tables = {thing for things in self._classes for thing in things[size:]}, self._task.tables
        facts = [struct(key[0], *row) for key, rows in tables.items() for row in rows if spare.isdisjoint(row)]
        return self._task.base_with(facts, self._task.rules)

    def size_for(self, actions: Sequence[Action], plan: Sequence[int], optimal: bool) -> float:
        """The least sample that shows a plan to hold for the whole task; or, if `optimal`, to be cheapest there."""
        if not optimal:
            return self._task.width + self._most_of_a_class(
                subterms(*[thing for step in plan for thing in actions[step].values])
            )
        cost = sum(actions[step].cost for step in plan)
        kinds = {(self._most_of_a_class(subterms(*action.values)), action.cost) for action in actions}
        touched = [ceil(count * cost / price) if price else inf for count, price in kinds if count]
        return self._task.width + max(touched, default=0)

    def _most_of_a_class(self, things: Iterable[Term]) -> int:
        counts = Counter([self._class_of[thing] for thing in set(things) if thing in self._class_of])
        return max(counts.values(), default=0)
