"""Best-first width search, after Lipovetzky and Geffner. It needs few relaxed plans, and is good on plateaus."""

from functools import cached_property
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from ..bitsets import Image, members, transposed
from .task import GroundTask, Paths, Search

_ALL = 0  # in a novelty table, the key of all the facts seen; a fact's own key is its number plus 1
_GREED = 3  # the weight of the route that is left, against the steps taken
_REDO = 2  # a goal that is reached too early counts as this many left: it must be undone, and done again
_NEW_FACT, _NEW_PAIR, _NOT_NEW = 1, 2, 3  # the novelty of a state
_STATE_WORK = 4  # microseconds, roughly, to expand a state, apart from its actions


class _Stage(NamedTuple):
    """What the states have in common that follow one at which a goal was reached."""

    route: int  # the facts that the relaxed plan from there passes through
    premature: int  # the goals that hold, but will have to be undone


class WidthSearch:
    """States are grouped by the goals they lack and by how far along the route they are.

    One that is the first of its group with some fact comes first, then one that is first with some pair of facts; among
    equals, the one with fewest goals left, and then the least distance as in weighted A*.
    """

    def __init__(self, task: GroundTask) -> None:
        self._task, self._relaxation = task, task.relaxation
        self.paths = Paths(task.initial)
        self._tables: dict[tuple[int, int], dict[int, int]] = {}
        self._order = count()
        self.best = (1 + _REDO) * task.goal.bit_count()  # the fewest goals left so far
        # novelty, goals left, distance, depth, age, state, its stage, the route passed, and the goals just reached
        self._queue: list[tuple[int, int, int, int, int, int, _Stage, int, int]] = []

    def run(self) -> Search:
        task, relaxation, queue = self._task, self._relaxation, self._queue
        if task.is_goal(task.initial):
            return []
        if (stage := self._stage(task.initial, task.goal & task.initial, 0)) is not None:
            queue.append((0, self.best, 0, 0, 0, task.initial, stage, 0, 0))
        while queue:
            novelty, left, _, depth, _, state, stage, passed, reached = heappop(queue)
            relaxation.work = _STATE_WORK
            if reached:
                stage = self._stage(state, reached, stage.premature & state)
                if stage is not None and (early := (stage.premature & reached).bit_count()):
                    heappush(queue, (novelty, left + _REDO * early, 0, depth, next(self._order), state, stage, 0, 0))
                    stage = None
            if stage is not None:
                self.best = min(self.best, left)
                if (end := self._expand(state, stage, passed, depth + 1)) is not None:
                    return self.paths.to(end)
            yield relaxation.work
        return None

    def _stage(self, state: int, reached: int, premature: int) -> _Stage | None:
        """The stage that starts here, or None at a dead end. A goal is premature if every relaxed plan deletes it."""
        relaxation = self._relaxation
        banned = self._deleters(reached)
        units = relaxation.plan(state, banned)
        if units is None and banned:
            units, premature = relaxation.plan(state), premature | reached
        return None if units is None else _Stage(relaxation.route(units) & ~state, premature)

    @cached_property
    def _deleters(self) -> Image:
        task = self._task
        deletes = [action.delete & task.goal for action in task.actions]
        undone = [members(lost & ~add) if lost else () for lost, add in zip(deletes, self._relaxation.add)]
        return Image(transposed(undone, task.goal.bit_length()))

    def _expand(self, state: int, stage: _Stage, passed: int, depth: int) -> int | None:
        """Queue the successors, or return one that is a goal. This is the inner loop, so it is written out."""
        task, paths, tables, queue, order = self._task, self.paths, self._tables, self._queue, self._order
        successor, goal, (route, premature) = task.successor, task.goal, stage
        length, actions = route.bit_count(), members(task.applicable(state))
        self._relaxation.work += task.step_work * len(actions)
        for action in actions:
            if (child := successor(state, action)) in paths:
                continue
            paths[child] = state, action
            if not (lacking := goal ^ goal & child):
                return child
            left = lacking.bit_count() + _REDO * (premature & child).bit_count()
            new = child ^ child & state
            reached = new & goal
            own = 0 if reached else passed | child & route
            progress = own.bit_count()
            seen = tables.get((left, progress)) or tables.setdefault((left, progress), {_ALL: 0})
            novelty = _NEW_PAIR if has_new_pair(seen, child, new) else _NOT_NEW
            if seen[_ALL] & child != child:
                seen[_ALL], novelty = seen[_ALL] | child, _NEW_FACT
            distance = 0 if reached else depth + _GREED * (length - progress)
            heappush(queue, (novelty, left, distance, depth, next(order), child, stage, own, reached))
        return None


def has_new_pair(seen: dict[int, int], state: int, added: int) -> bool:
    """Whether one of the `added` facts is beside another of the state for the first time. It notes them in `seen`."""
    is_new = False
    while added:
        key = added.bit_length()
        added ^= 1 << key - 1
        if (partners := seen.get(key, 0)) & state != state:
            seen[key], is_new = partners | state, True
    return is_new
