"""The best actions to keep: so many, the fewest within a loss, or the best at a price; and the loss for each count."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from ....kb.budget import Budget
from .programme import solve_programme
from .regrets import Regrets, Terms, work_of
from .relaxation import Floor
from .search import Incumbent

_WORK = 4e6  # for the search of one choice, in the budget's units: about four seconds
_FOR_FLOOR, _FOR_SWAPS = 1 / 2, 1 / 4  # shares of that, which a large table needs for its first floor and local search
_FOR_A_COUNT = 1 / 16  # for each of the counts that bisection tries
_CURVE_WORK = 2e5  # for each point of a curve, which is enough to prove those of a table of 30 by 105
_FEWEST_BRANCHES = 1000  # a search that could afford fewer would not get to its end
# A share of the work for the search, and then the pairs that an integer programme may have. A small programme settles
# ties that the search cannot. A larger takes HiGHS some seconds, and so waits until the search has had its full turn.
_ROUNDS = ((1 / 100, 600), (1, 3200))
_MOST_NODES = 50  # of a programme
_EVERY_COUNT_TO = 12  # a curve has each count up to this one, and then round numbers
_ROUND_COUNTS = (15, 20, 30, 50, 100, 200, 500, 1000)


class Selection(NamedTuple):
    kept: list[int]
    loss: float
    gap: float  # the most by which another choice could be better; 0 if this one is proved the best
    fewest: int  # no fewer actions could do what was asked

    @property
    def exact(self) -> bool:
        return not self.gap and self.fewest == len(self.kept)


class Tradeoff(NamedTuple):
    """The least loss that was found with so many groups, and the least that there could be."""

    groups: int
    loss: float
    at_least: float


def select(regrets: Regrets, cut: str, level: float) -> Selection:
    """The choice that the section `groups:`, `loss:` or `cost:` asks for."""
    if cut == "groups":
        return _best(regrets, Terms(int(level)), _WORK)
    return _best_at_price(regrets, level) if cut == "cost" and level else _fewest_within(regrets, level)


def _best(regrets: Regrets, terms: Terms, work: float, start: list[int] | None = None) -> Selection:
    incumbent, least = _solve(regrets, terms, work, start or regrets.greedy(terms.most), math.inf)
    kept, gap = incumbent.kept, incumbent.total - least if least < incumbent.to_beat else 0
    return Selection(kept, regrets.loss(kept), gap, len(kept))


def _solve(regrets: Regrets, terms: Terms, work: float, start: list[int], wanted: float) -> tuple[Incumbent, float]:
    """A good choice, and the highest floor that was proved. A total of `wanted` or more is not sought."""
    incumbent = Incumbent(regrets, terms, regrets.improved(start, terms, Budget(work * _FOR_SWAPS)), wanted)
    floor, swaps = incumbent.first_floor(Budget(work * _FOR_FLOOR)), Budget(work * _FOR_SWAPS)
    least = max(floor.height, terms.price)
    for share, pairs in _ROUNDS if work >= _WORK else [(1, 0)]:
        if least >= incumbent.to_beat:
            break
        incumbent.polish(swaps)
        if work > _FEWEST_BRANCHES * work_of(regrets.table.size) and incumbent.search(floor, Budget(work * share)):
            least = math.inf
        elif pairs:
            least = max(least, _by_programme(regrets, terms, incumbent, floor, pairs))
    incumbent.polish(swaps)
    return incumbent, least


def _by_programme(regrets: Regrets, terms: Terms, incumbent: Incumbent, floor: Floor, most_pairs: int) -> float:
    """Offer what an integer programme finds, if the floor leaves a small one. Gives the floor that it proves."""
    floors = floor.with_each_action(terms)[:, None] + np.maximum(regrets.table - floor.caps, 0)
    is_possible = floors <= incumbent.total + regrets.doubt(incumbent.total)
    actions, states = np.nonzero(is_possible & (regrets.table < regrets.table.max(axis=0)))
    if len(actions) > most_pairs:
        return 0
    kept, least = solve_programme(regrets, terms, incumbent.total, (actions, states), _MOST_NODES)
    incumbent.offer(kept)
    return least


def _best_at_price(regrets: Regrets, price: float) -> Selection:
    """Of choices that tie, this is one with the fewest actions."""
    order = regrets.greedy(len(regrets.table))
    losses = np.minimum.accumulate(regrets.table[order]).sum(axis=1)
    start = order[: int((losses + price * np.arange(len(order))).argmin()) + 1]
    best = _best(regrets, Terms(len(regrets.table), price), _WORK, start)
    while best.exact and len(best.kept) > 1:
        limit = best.loss + price
        fewer, _ = _solve(regrets, Terms(len(best.kept) - 1), _WORK, best.kept[:-1], limit + regrets.doubt(limit))
        if fewer.total > limit + regrets.doubt(limit):
            break
        best = Selection(fewer.kept, fewer.total, 0, len(fewer.kept))
    return best


def _fewest_within(regrets: Regrets, loss: float) -> Selection:
    """Local search finds a count that is enough, and then each smaller one is tried until one is not."""
    limit, order = loss + regrets.doubt(loss), regrets.greedy(len(regrets.table))
    found = {len(order): order}

    def is_enough(count: int) -> bool:
        found[count] = regrets.improved(order[:count], Terms(count), Budget(_WORK * _FOR_A_COUNT))
        return regrets.loss(found[count]) <= limit

    def attempt(start: list[int], work: float) -> tuple[Incumbent, bool]:
        """A choice of no more actions than `start` has, and whether it is proved that so many are too few."""
        wanted = limit + regrets.doubt(regrets.loss(start))
        incumbent, least = _solve(regrets, Terms(len(start)), work, start, wanted)
        return incumbent, incumbent.total > limit and least >= incumbent.to_beat

    def may_do(count: int) -> bool:
        return not attempt(order[:count], _WORK * _FOR_A_COUNT)[1]

    kept, fewest = found[bisect_left(range(len(order)), True, 1, key=is_enough)], 1
    while len(kept) > 1:
        fewer, is_too_few = attempt(kept[:-1], _WORK)
        if fewer.total > limit:
            fewest = len(kept) if is_too_few else bisect_left(range(len(kept) - 1), True, 1, key=may_do)
            break
        kept = fewer.kept
    best = _best(regrets, Terms(len(kept)), _WORK, kept)
    return best._replace(fewest=min(fewest, len(best.kept)))


def curve(regrets: Regrets, own: Tradeoff) -> list[Tradeoff]:
    """The loss against the number of actions kept, until nothing is lost. `own` is a point that is known already."""
    enough = len(regrets.greedy(len(regrets.table)))
    counts = {*range(1, _EVERY_COUNT_TO + 1), *_ROUND_COUNTS, own.groups, enough}
    points: list[Tradeoff] = []
    for count in sorted(counts):
        point = own
        if count != own.groups:
            _, loss, gap, _ = _best(regrets, Terms(count), _CURVE_WORK)
            point = Tradeoff(count, min([loss, *(each.loss for each in points)]), loss - gap)
        points.append(point)
        if not point.loss and count >= own.groups:
            break
    return points
