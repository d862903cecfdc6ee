"""Finding some plan quickly: two searches with different blind spots take turns."""

from .effort import Effort
from .greedy import GreedySearch
from .task import Task
from .width import WidthSearch

_HEAD_START = 8_000  # of the greedy search, whose plans are the better on easy tasks


def some_plan(task: Task, effort: Effort) -> list[int] | None:
    """Each search is complete, so the first to end settles it."""
    greedy, width = GreedySearch(task), WidthSearch(task)
    runs, spent = [greedy.run(), width.run()], [0, _HEAD_START]
    while True:
        turn = spent.index(min(spent))
        work, ended, plan = effort.turn(runs[turn])
        if ended:
            return plan
        spent[turn] += work
        effort.states = len(greedy.paths) + len(width.paths)
        effort.note = f", about {greedy.best:,} steps from the goal"
