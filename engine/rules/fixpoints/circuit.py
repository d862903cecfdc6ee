"""The well-founded model of a ground program, held as a circuit of gates.

Gate `n` has two wires: `2n` says that it is true and `2n + 1` that it is false, so `wire ^ 1` is the negation. What is
certain spreads along the wires in linear time. Facts that could then hold only by way of one another are an unfounded
set, and are false (Van Gelder, Ross and Schlipf). Whatever is left when there are no more of those is undefined.

Only a fact can be unfounded. Any other gate is a part of a rule's body, so a fact under two negations, as in `forall`,
counts as positive, as it does in Denecker's inductive definitions.
"""

from collections.abc import Callable, Iterable, Sequence
from decimal import localcontext
from typing import Any

from ....kb.budget import Budget
from ....kb.numbers import UNROUNDED
from ..builtins.arithmetic import Exact


def _never(_: Exact) -> bool:
    return False


class Circuit:
    def __init__(self) -> None:
        self.inputs: list[list[int]] = []  # of each gate
        self.facts: list[int] = []  # the true wires of the gates that are facts
        self.unknown: list[int] = []  # and of those that are never decided
        self.times: dict[int, int] = {}  # the wires that are certain, and the order in which they became so
        self._tests: dict[int, tuple[Sequence[Exact], Callable[[Exact], bool]]] = {}
        self._conjunctions: set[int] = set()

    def any_of(self, wires: Iterable[int] = ()) -> int:
        """The true wire of a new disjunction, whose `inputs` can still be added to."""
        self.inputs.append(list(wires))
        return 2 * len(self.inputs) - 2

    def all_of(self, wires: Sequence[int]) -> int:
        if len(wires) == 1:
            return wires[0]
        self._conjunctions.add(wire := self.any_of(wires))
        return wire

    def make_threshold(self, wire: int, amounts: Sequence[tuple[int, Exact]], holds: Callable[[Exact], bool]) -> None:
        """Make a gate a test on the sum of the amounts whose wires are true. It may rise or fall, but not both."""
        with localcontext(UNROUNDED):
            low, high = (sum(amount for _, amount in amounts if (amount < 0) == is_low) for is_low in (True, False))
            rises = holds(high)
            if holds(low) == rises:
                self._conjunctions.update([wire] if rises else [])
                return
            self.inputs[wire // 2] = [each ^ ((amount < 0) == rises) for each, amount in amounts]
            weights: list[Exact] = [-amount if amount < 0 else amount for _, amount in amounts]
        upward, downward = (lambda gain: holds(low + gain) == rises), (lambda loss: holds(high - loss) != rises)
        self._tests[wire], self._tests[wire ^ 1] = (
            (weights, upward if rises else downward),
            (weights, downward if rises else upward),
        )

    def is_decided(self, wire: int) -> bool:
        return wire in self.times or wire ^ 1 in self.times

    def solve(self, budget: Budget) -> None:
        """Fill in `times`."""
        self._users: list[list[tuple[int, Exact]]] = [[] for _ in range(2 * len(self.inputs))]
        self._is_enough: list[Callable[[Any], bool]] = [_never] * len(self._users)
        for gate in set(range(0, len(self._users), 2)).difference(self.unknown):
            self._connect(gate)
        sums: dict[int, Exact] = {}
        certain = [wire for wire, is_enough in enumerate(self._is_enough) if is_enough(0)]
        undecided = self.facts
        while True:
            with localcontext(UNROUNDED):
                self._spread(certain, sums, self.times, {})
                undecided = [fact for fact in undecided if not self.is_decided(fact)]
                assumed = [*(fact ^ 1 for fact in undecided), *self.unknown, *(wire ^ 1 for wire in self.unknown)]
                possible: dict[int, int] = {}
                self._spread(assumed, {}, possible, sums)
            budget.spend(len(possible))
            if not (certain := [fact ^ 1 for fact in undecided if fact not in possible]):
                return

    def _connect(self, gate: int) -> None:
        inputs = self.inputs[gate // 2]
        for side in (0, 1):
            needed = len(inputs) if (gate in self._conjunctions) != side else 1
            weights, self._is_enough[gate ^ side] = self._tests.get(gate ^ side) or ([1] * len(inputs), needed.__le__)
            for wire, weight in zip(inputs, weights):
                self._users[wire ^ side].append((gate ^ side, weight))

    def _spread(
        self, wires: list[int], sums: dict[int, Exact], reached: dict[int, int], earlier: dict[int, Exact]
    ) -> None:
        """Add some wires to `reached`, and all that follow from them. `earlier` has the sums to start from."""
        users, is_enough, times = self._users, self._is_enough, self.times
        reached.update({wire: len(reached) + i for i, wire in enumerate(wires)})
        for wire in wires:
            for user, weight in users[wire]:
                if user not in reached and user not in times and user ^ 1 not in times:
                    total = sums[user] = weight + (sums[user] if user in sums else earlier.get(user, 0))
                    if is_enough[user](total):
                        reached[user] = len(reached)
                        wires.append(user)
