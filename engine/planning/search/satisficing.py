"""Finding some plan quickly: two searches with different blind spots take turns."""

from math import inf

from ....kb.budget import Budget
from ..effort import show_progress, take_turn
from .greedy import GreedySearch
from .mutexes import prune, pruning_due
from .task import GroundTask
from .width import WidthSearch

_HEAD_START = 4_000  # of the greedy search, whose plans are the better on easy tasks


def some_plan(task: GroundTask, budget: Budget) -> list[int] | None:
    """The actions of some plan, or None if there is none. Each search is complete, so the first to end settles it.

    A turn that gets nearer to the goal is free. If neither gets on, the task is searched for dead ends, and both
    start again without those.
    """
    due = pruning_due(task)
    while True:
        greedy, width = searches = GreedySearch(task), WidthSearch(task)
        runs, spent = [search.run() for search in searches], [0, _HEAD_START]
        while True:
            if sum(spent) >= due:
                due = inf
                if prune(task, budget):
                    break
            turn = spent.index(min(spent))
            before = searches[turn].best
            work, ended, plan = take_turn(runs[turn], budget)
            if ended:
                return plan
            spent[turn] += work if searches[turn].best == before else 0
            states = len(greedy.paths) + len(width.paths)
            show_progress(budget, states, f", about {greedy.best[0]:,} steps from the goal")
