"""Dead ends that the relaxation cannot see, found from pairs of facts (h², after Alcázar and Torralba)."""

from collections.abc import Iterable
from functools import reduce
from math import inf
from operator import and_
from typing import NamedTuple

from ....kb.budget import Budget
from ..bitsets import bitset, members
from .task import GroundTask

_MAX_FACTS = 10_000  # the tables hold a bit for each pair
_PATIENCE = 3  # search gets this many times the usual work of pruning first, so that easy tasks lose little
# That usual work, in microseconds: a fixed part, a part for each action, and a part for each pair of facts.
_FIXED_WORK, _ACTION_WORK, _PAIR_WORK = 3_000, 25, 1 / 3


class _Move(NamedTuple):
    """An action, taken forwards or backwards."""

    needs: int
    keeps: int
    gives: int


def pruning_due(task: GroundTask) -> float:
    """After how much fruitless search `prune` is worth its time: a few times what it usually takes."""
    facts = task.literals.bit_count()
    usual = _FIXED_WORK + _ACTION_WORK * len(task.actions) + _PAIR_WORK * facts**2
    return inf if task.conditional or facts > _MAX_FACTS else _PATIENCE * usual


def prune(task: GroundTask, budget: Budget) -> bool:
    """Rule out the actions and states that lie on no plan. False if no dead end was found.

    A table has a row for each fact: those that can hold beside it. One is filled from the initial state, and one back
    from the goal, each within the other, until they agree.
    """
    literals, found = task.literals, False
    moves = {
        action: _Move(task.pre[action] & literals, ~task.made_false(action), task.made_true(action))
        for action in members(task.applicable(-1))
    }
    backward = [literals] * literals.bit_length()
    while True:
        forward, contexts = _spread(task.initial & literals, moves, backward, budget)
        reached = bitset([fact for fact, row in enumerate(forward) if row])
        undoing = {action: _reversed(moves[action], contexts[action]) for action in reversed(contexts)}
        backward, contexts = _spread(_beside(forward, members(task.goal & literals), reached), undoing, forward, budget)
        moves = {action: moves[action] for action in reversed(contexts)}
        if backward == forward:
            break
        found = True
    if found:
        task.restrict({action: _beside(backward, members(move.gives), literals) for action, move in moves.items()})
    return found


def _spread(
    start: int, moves: dict[int, _Move], allowed: list[int], budget: Budget
) -> tuple[list[int], dict[int, int]]:
    """The table that the moves lead to; and for each one that can be made, the facts that can hold before it."""
    table = [start & row if start >> fact & 1 else 0 for fact, row in enumerate(allowed)]
    listed = [(action, members(move.needs), members(move.gives), *move) for action, move in moves.items()]
    contexts: dict[int, int] = {}
    reached, pairs = start, 1
    while pairs:
        pairs = 0
        for action, needed, given, needs, keeps, gives in listed:
            context = _beside(table, needed, reached)
            if context & needs == needs and context != contexts.get(action):
                contexts[action] = context
                for fact in given:
                    if new := (context & keeps | gives) & allowed[fact] & ~table[fact]:
                        table[fact] |= new
                        reached |= (bit := 1 << fact)
                        pairs += new.bit_count()
                        for other in members(new):
                            table[other] |= bit
        budget.spend(len(listed) + _PAIR_WORK * pairs)
    return table, contexts


def _reversed(move: _Move, context: int) -> _Move:
    """A move taken backwards. A fact that it changes but does not need may have held before, if `context` has it."""
    needs, keeps, gives = move
    return _Move(gives | needs & keeps, context & keeps & ~gives, needs | context & (gives | ~keeps))


def _beside(table: list[int], facts: Iterable[int], among: int) -> int:
    return reduce(and_, map(table.__getitem__, facts), among)
