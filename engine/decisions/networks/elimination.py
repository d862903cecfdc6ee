"""Bucket elimination (Dechter 1999): tables are multiplied, and variables summed out one at a time.

Variables are numbers. A set of them is the bits of an integer, where the lowest bit is the first to be summed out. The
axes of every table are in that order, so tables line up by broadcasting alone, and each sum is over the first axis.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..arrays import Floats, Scaled

Observed: TypeAlias = Mapping[int, Sequence[int]]  # for some variables, the values that the evidence leaves them
_Buckets: TypeAlias = defaultdict[int, list[tuple[int, Floats]]]  # tables with their variables, by the first of those

_WHOLE = slice(None)
_LINEUPS_KEPT = 8192  # a network of a hundred variables meets a few thousand, whatever the evidence


class Factor(NamedTuple):
    """A table with an axis for each variable in its scope."""

    scope: tuple[int, ...]
    table: Floats


class _Step(NamedTuple):
    """One variable summed out of the product of the tables that hold it."""

    scope: int
    product: Floats
    total: Floats


class Elimination:
    """The tables of some variables, laid out for one order of summing. The last in the order is never summed out."""

    def __init__(self, factors: Mapping[int, Factor], order: Sequence[int], sizes: Sequence[int]) -> None:
        self._bits = {variable: 1 << place for place, variable in enumerate(order)}
        self._sizes, self._last = sizes, order[-1]
        self._tables = {}
        for variable, (scope, table) in factors.items():
            ordered = sorted(scope, key=self._bits.__getitem__)
            turned = np.ascontiguousarray(table.transpose([scope.index(each) for each in ordered]))
            self._tables[variable] = sum(self._bits[each] for each in scope), turned, itemgetter(*ordered)

    def total(self, variables: Iterable[int], observed: Observed) -> Scaled:
        """For each value of the last variable, the product of these variables' tables, summed over all the others."""
        steps, in_logarithms = self._sum_out(variables, observed, False)
        if not in_logarithms:
            return Scaled(*np.frexp(steps[-1].product))
        exponents = np.nan_to_num(steps[-1].product, neginf=0).astype(np.int32)
        return Scaled(np.exp2(steps[-1].product - exponents), exponents)

    def chances(self, variables: Iterable[int], observed: Observed) -> dict[int, Floats]:
        """For each variable that is summed out, the probability of each value (rows) given the last one's (columns).

        The steps are gone through backwards. Each gives its variable's probabilities given some that are later.
        """
        (*steps, _), in_logarithms = self._sum_out(variables, observed, True)
        last, width = self._bits[self._last], self._sizes[self._last]
        joints: dict[int, tuple[int, Floats]] = dict.fromkeys((0, last), (last, np.ones(width)))
        found = {}
        for scope, product, total in reversed(steps):
            if in_logarithms:
                shares = np.exp2(product - np.nan_to_num(total, neginf=0))
            else:
                shares = product / np.where(total > 0, total, 1)
            first = scope & -scope
            rest, whole = scope ^ first, scope | last
            later = _marginal(*joints[rest & -rest], rest | last)
            joints[first] = whole, shares[_lineup(scope, whole)] * later[_lineup(rest | last, whole)]
            found[first] = _marginal(*joints[first], first | last)
        return {variable: found[bit] for variable, bit in self._bits.items() if bit in found}

    def _sum_out(self, variables: Iterable[int], observed: Observed, keep: bool) -> tuple[list[_Step], bool]:
        """The steps, or just the final one unless `keep` is set, and whether their numbers are logarithms.

        They are only if some product is too small for a double, as it may be with hundreds of findings.
        """
        try:
            with np.errstate(under="raise"):
                return self._steps(*self._buckets(variables, observed), np.multiply, np.add, keep), False
        except FloatingPointError:
            buckets, hidden = self._buckets(variables, observed)
            with np.errstate(divide="ignore", under="ignore"):
                for bucket in buckets.values():
                    bucket[:] = [(scope, np.log2(table)) for scope, table in bucket]
                return self._steps(buckets, hidden, np.add, np.logaddexp2, keep), True

    def _buckets(self, variables: Iterable[int], observed: Observed) -> tuple[_Buckets, int]:
        """The variables' tables cut down to the evidence, and the variables that are left in them."""
        bits, last = self._bits, self._last
        buckets: _Buckets = defaultdict(list, {bits[last]: [(bits[last], np.ones(self._sizes[last]))]})
        picks: list[Any] = [_WHOLE] * len(self._sizes)
        known = hidden = 0
        for variable, values in observed.items():
            if len(values) == 1 and variable != last:
                picks[variable] = values[0]
                known |= bits[variable]
            elif variable in bits:
                allowed = np.bincount(values, minlength=self._sizes[variable]).astype(np.float64)
                buckets[bits[variable]].append((bits[variable], allowed))
        for variable in variables:
            scope, table, pick = self._tables[variable]
            if scope & known:
                scope, table = scope & ~known, table[pick(picks)]
            buckets[scope & -scope].append((scope, table))
            hidden |= scope
        return buckets, hidden & ~bits[last]

    def _steps(self, buckets: _Buckets, hidden: int, times: np.ufunc, plus: np.ufunc, keep: bool) -> list[_Step]:
        steps, sum_up = [], plus.reduce
        while first := hidden & -hidden:
            hidden ^= first
            scope, product = _product(buckets.pop(first), times)
            rest, total = scope ^ first, sum_up(product)
            buckets[rest & -rest].append((rest, total))
            if keep:
                steps.append(_Step(scope, product, total))
        scope, product = _product(buckets[self._bits[self._last]], times)
        if constants := buckets[0]:  # they tell no values apart, but one that is 0 makes the evidence impossible
            product = times(product, times.reduce([table for _, table in constants]))
        return [*steps, _Step(scope, product, product)]


def _product(tables: list[tuple[int, Floats]], times: np.ufunc) -> tuple[int, Floats]:
    """The product of some tables, with its variables. The small ones are multiplied first."""
    if len(tables) > 2:
        tables.sort(key=lambda each: each[1].size)
    scope, product = tables[0]
    for own, table in tables[1:]:
        whole = scope | own
        left = product if scope == whole else product[_lineup(scope, whole)]
        scope, product = whole, times(left, table if own == whole else table[_lineup(own, whole)])
    return scope, product


def _marginal(scope: int, table: Floats, kept: int) -> Floats:
    """A table summed over all but some of its variables."""
    summed: Floats = np.add.reduce(table, tuple([axis for axis, own in enumerate(_lineup(kept, scope)) if not own]))
    return summed


@lru_cache(_LINEUPS_KEPT)
def _lineup(scope: int, whole: int) -> tuple[slice | None, ...]:
    """The index that gives a table an axis of length 1 for each variable of `whole` that it lacks."""
    index = []
    while first := whole & -whole:
        index.append(_WHOLE if scope & first else None)
        whole ^= first
    return tuple(index)
