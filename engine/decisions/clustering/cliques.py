"""A least cover of a graph by cliques, by branch and bound. Sets of points are the bits of integers."""

from typing import TypeAlias

from ....kb.budget import Budget
from ....kb.stack import recursive

Bits: TypeAlias = int

STEP_WORK = 10  # the budget's units for placing one point
_STARTS = 16  # points from which a greedy independent set is sought; each costs a pass over the graph


def members_of(bits: Bits) -> list[int]:
    members = []
    while bits:
        members.append(bits.bit_length() - 1)
        bits ^= 1 << members[-1]
    return members[::-1]


def least_cover(neighbours: list[Bits], to_beat: int, budget: Budget) -> tuple[list[Bits], bool]:
    """The best cover by fewer than `to_beat` cliques, if any is found, and whether the search ran to its end.

    Each point is its own neighbour. The point with the fewest cliques to join is placed next, as in DSATUR.
    """
    seeds = _independent_set(neighbours)
    cliques, fits = [1 << seed for seed in seeds], [neighbours[seed] for seed in seeds]  # fits: who may join each
    best: list[Bits] = []

    @recursive
    def place(rest: Bits) -> None:
        nonlocal best, to_beat
        if len(cliques) >= to_beat:
            return
        if not rest:
            best, to_beat = list(cliques), len(cliques)
            return
        budget.spend(STEP_WORK)
        bit = _in_fewest(rest, fits)
        own = neighbours[bit.bit_length() - 1]
        for i, fit in enumerate(fits):
            if fit & bit:
                cliques[i], fits[i] = cliques[i] | bit, fit & own
                place(rest ^ bit)
                cliques[i], fits[i] = cliques[i] ^ bit, fit
                if not fit & rest & ~own:  # joining this one shut nobody out, so no other choice is better
                    return
        cliques.append(bit)
        fits.append(own)
        place(rest ^ bit)
        del cliques[-1], fits[-1]

    with budget.until_spent():
        place((1 << len(neighbours)) - 1 - sum(cliques))
        return best, True
    return best, False


def _independent_set(neighbours: list[Bits]) -> list[int]:
    """A large set of points of which no two are neighbours, so that each needs a clique of its own."""

    def starting_with(point: int) -> list[int]:
        found, rest = [point], ((1 << len(neighbours)) - 1) & ~neighbours[point]
        while rest:
            found.append(min(members_of(rest), key=lambda other: (neighbours[other] & rest).bit_count()))
            rest &= ~neighbours[found[-1]]
        return found

    return max(map(starting_with, range(min(len(neighbours), _STARTS))), key=len)


def _in_fewest(points: Bits, sets: list[Bits]) -> Bits:
    """The first of the points that are in the fewest sets. All are counted at once, in binary, an integer a digit."""
    digits = [0] * len(sets).bit_length()
    for members in sets:
        carry, place = members & points, 0
        while carry:
            digits[place], carry = digits[place] ^ carry, digits[place] & carry
            place += 1
    for digit in reversed(digits):
        points = points & ~digit or points
    return points & -points
