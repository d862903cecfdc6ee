"""The landmark-cut heuristic of Helmert and Domshlak, computed incrementally and on bitsets."""

from collections.abc import Generator
from math import lcm
from typing import NamedTuple

from ..bitsets import bitset, members
from ..steps import exact_cost
from .task import GroundTask

_STATE_WORK = 5  # microseconds, roughly, to start on a state


class Landmark(NamedTuple):
    """Every plan takes one of these actions. Over a state's landmarks, no action is charged more than it costs."""

    units: int
    cost: int


def whole_costs(task: GroundTask) -> tuple[list[int], int]:
    """Each action's cost as a whole number, so that sums are exact; and the number that stands for a cost of 1."""
    ratios = {cost: exact_cost(cost).as_integer_ratio() for cost in {action.cost for action in task.actions}}
    unit = lcm(*[denominator for _, denominator in ratios.values()])
    return [ratios[action.cost][0] * unit // ratios[action.cost][1] for action in task.actions], unit


class LandmarkCut:
    """Finds the landmarks of a state."""

    def __init__(self, task: GroundTask, costs: list[int]) -> None:
        self._relaxation = relaxation = task.relaxation
        by_cost: dict[int, list[int]] = {}
        for unit in members(relaxation.useful):
            by_cost.setdefault(costs[relaxation.owners[unit]] if unit < len(relaxation.owners) else 0, []).append(unit)
        self._by_cost = {cost: bitset(units) for cost, units in by_cost.items()}
        self._kin: dict[int, int] = {}  # an action's units share its cost
        for unit in range(len(costs), len(relaxation.owners)):
            owner = relaxation.owners[unit]
            self._kin[owner] = self._kin.get(owner, 1 << owner) | 1 << unit

    def landmarks(self, state: int, inherited: list[Landmark]) -> Generator[int, None, list[Landmark] | None]:
        """Yields the work of each cut. Returns the inherited landmarks and the new ones, or None at a dead end."""
        relaxation, landmarks, remaining = self._relaxation, list(inherited), dict(self._by_cost)
        for landmark in inherited:
            _charge(remaining, landmark)
        relaxation.work = _STATE_WORK + len(inherited)
        while layers := self._explore(state, free := remaining.get(0, 0)):
            cut = self._with_kin(self._cut(layers, free))
            landmarks.append(Landmark(cut, min([cost for cost, units in remaining.items() if units & cut])))
            _charge(remaining, landmarks[-1])
            yield relaxation.work
            relaxation.work = len(remaining)
        yield relaxation.work
        return None if layers is None else landmarks

    def _explore(self, state: int, free: int) -> list[int] | None:
        """The facts first reached with one unit that is not free, with two and so on up to the goal; then the rest.

        This stands in for h-max, which would weigh the costs: any choice of cuts is admissible, and this is quicker.
        There are no layers if the goal is free, and the result is None if it is out of reach.
        """
        relaxation = self._relaxation
        goal, users, added = relaxation.goal, relaxation.users, relaxation.added
        missing, idle, paid = relaxation.needed & ~state, relaxation.useful, 0
        layers: list[int] = []
        while True:
            if not layers and not missing & goal:
                return []
            relaxation.work += relaxation.layer_work
            blocked = idle & users(missing)
            units, idle = idle ^ blocked, blocked
            paid |= units
            if units & free and (more := added(units & free) & missing):
                missing ^= more
                if layers:
                    layers[-1] |= more
                continue
            if not missing & goal:
                return [*layers, missing]
            if not (new := added(paid) & missing):
                return None
            missing ^= new
            layers.append(new)
            paid = 0

    def _cut(self, layers: list[int], free: int) -> int:
        """The units that enter the zone from which the goal is free, going back by each unit's dearest precondition."""
        relaxation = self._relaxation
        pre, achievers, users = relaxation.pre, relaxation.achievers.rows, relaxation.users.rows
        layers = layers[::-1]
        entering = inside = 0
        facts = relaxation.goal
        while True:
            for layer in layers:
                if dearest := facts & layer:
                    break
            fact = dearest.bit_length() - 1
            entering |= achievers[fact]
            inside |= users[fact]
            cut = entering & relaxation.useful & ~inside
            relaxation.work += 1
            if not (open_units := cut & free):
                return cut
            facts = pre[open_units.bit_length() - 1]

    def _with_kin(self, cut: int) -> int:
        if self._kin:
            owners = self._relaxation.owners
            for unit in members(cut):
                cut |= self._kin.get(owners[unit], 0)
        return cut


def _charge(remaining: dict[int, int], landmark: Landmark) -> None:
    """Take a landmark's cost off each of its units. `remaining` holds the units by what is left of their cost."""
    cut, paid = landmark
    for cost, units in [(cost, charged) for cost, units in remaining.items() if (charged := units & cut)]:
        if left := remaining[cost] ^ units:
            remaining[cost] = left
        else:
            del remaining[cost]
        remaining[cost - paid] = remaining.get(cost - paid, 0) | units
