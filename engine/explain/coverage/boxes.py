"""Bounds on single variables. Most conditions of a table of rules are such, and need no algebra."""

import math
from collections.abc import Collection

from ....kb.terms import Struct, Term, Var, args_of, key_of

# An end of a range is a number, and then whether it lies just below that (-1), at it (0) or just above it (1).
_End = tuple[float, int]
_ALL: tuple[_End, _End] = (-math.inf, 0), (math.inf, 0)
# For each comparison, the ranges that pass it: where each starts and ends beside the number, or None for no end.
_PASSING: dict[str, list[tuple[int | None, int | None]]] = {
    "<": [(None, -1)],
    "=<": [(None, 0)],
    ">": [(1, None)],
    ">=": [(0, None)],
    "=:=": [(0, 0)],
    "=\\=": [(None, -1), (1, None)],
}


class Box(dict[Var, tuple[_End, _End]]):
    """The lowest and highest values of each variable."""

    def within(self, comparison: Term, whole: Collection[Var]) -> "list[Box] | None":
        """The parts of the box that pass a comparison of a variable with a number; or None, for any other test."""
        match args_of(comparison), _PASSING.get(key_of(comparison)[0]):
            case (Var() as variable, int(number) | float(number)), [*ranges]:
                pass
            case (int(number) | float(number), Var() as variable), [*mirrored]:
                ranges = [(high and -high, low and -low) for low, high in mirrored]
            case _:
                return None
        boxes = []
        for start, end in ranges:
            low, high = self.get(variable, _ALL)
            low = low if start is None else max(low, _lowest(number, start, variable in whole))
            high = high if end is None else min(high, _highest(number, end, variable in whole))
            if low <= high:
                boxes.append(Box(self | {variable: (low, high)}))
        return boxes

    def comparisons(self) -> list[Term]:
        ends = [(v, name, end) for v, (low, high) in self.items() for name, end in ((">", low), ("<", high))]
        inclusive = {">": ">=", "<": "=<"}
        return [
            Struct(name if side else inclusive[name], (v, number))
            for v, name, (number, side) in ends
            if abs(number) != math.inf
        ]


def _lowest(number: float, side: int, is_whole: bool) -> _End:
    return (math.floor(number) + 1 if side else math.ceil(number), 0) if is_whole else (number, side)


def _highest(number: float, side: int, is_whole: bool) -> _End:
    return (math.ceil(number) - 1 if side else math.floor(number), 0) if is_whole else (number, side)
