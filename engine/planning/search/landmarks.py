"""The landmark-count heuristic of Richter and Westphal: how many facts that every plan needs are still to come."""

from ..bitsets import Image, bitset, members
from .task import DEAD, GroundTask, Paths


class LandmarkCount:
    """A fact is a landmark if not even a relaxed plan can do without it."""

    def __init__(self, task: GroundTask, paths: Paths) -> None:
        self._goal, self._paths = task.goal, paths
        relaxation = task.relaxation
        route = relaxation.route(relaxation.plan(task.initial) or [])
        needs: dict[int, int] = {}  # of each landmark, what must hold just before it first does
        for fact in members(route & ~task.initial):
            achievers = relaxation.achievers.rows[fact]
            reached = relaxation.reached(task.initial, banned=achievers)
            if task.goal & ~reached and (first := achievers & relaxation.enabled(reached)):
                candidates = members(relaxation.pre[first.bit_length() - 1])
                needs[fact] = bitset([each for each in candidates if not first & ~relaxation.users.rows[each]])
        self._needs = Image([needs.get(fact, 0) for fact in range(route.bit_length())])
        self._waiting = {DEAD: bitset(needs)}  # for each state, the landmarks that the path to it has not passed

    def estimate(self, state: int) -> int:
        """The number of landmarks that the path to a state has not passed, or that are needed again."""
        path = [state]
        while path[-1] not in self._waiting:
            path.append(self._paths[path[-1]][0])
        waiting = self._waiting[path.pop()]
        for each in reversed(path):
            waiting = self._waiting[each] = waiting & ~each
        return (waiting | (self._needs(waiting) | self._goal) & ~state).bit_count()
