"""Finding some plan quickly: two searches with different blind spots take turns."""

from .effort import Effort
from .greedy import GreedySearch
from .task import Task
from .width import WidthSearch

_TURN = 2_000
_HEAD_START = 8_000  # of the greedy search, whose plans are the better on easy tasks


def some_plan(task: Task, effort: Effort) -> list[int] | None:
    """Each search is complete, so the first to end settles it."""
    greedy = GreedySearch(task)
    searches = [greedy.run(), WidthSearch(task).run()]
    spent = [0, _HEAD_START]
    while True:
        turn, work, states = spent.index(min(spent)), 0, 0
        try:
            while work < _TURN:
                work += next(searches[turn])
                states += 1
        except StopIteration as end:
            plan: list[int] | None = end.value
            return plan
        spent[turn] += work
        effort.note = f", about {greedy.best:,} steps from the goal"
        effort.spend(work, states)
