"""The sums of a comparison's numbers in each version, unless a sum would count two equal amounts as one."""

from collections.abc import Mapping, Sequence
from math import isclose
from typing import TypeAlias

import numpy as np

from ....kb.errors import EvaluationError
from ....kb.terms import Var, struct
from .pairing import Version, difference
from .sides import VersionSide

Totals: TypeAlias = dict[str, dict[str, int | float]]

_ROUNDING = 1e-14  # two sums of the same numbers may differ in the last of their 15 digits


def totals_of(versions: Mapping[VersionSide, Version], compared: Sequence[Var]) -> tuple[Totals, dict[str, str]]:
    """The `old` and `new` sum of each variable that has numbers, and for each that cannot be summed, the reason.

    Where `by:` gives each thing one answer in both versions, that answer is the thing's one amount.
    """
    totals: Totals = {}
    untotalled: dict[str, str] = {}
    is_keyed = all(version.is_keyed for version in versions.values())
    for variable in compared:
        name = variable.name
        if not all(version.amounts[name].are_numbers for version in versions.values()):
            continue
        sums = {side: difference(each.amounts[name].parts(np.arange(each.size))) for side, each in versions.items()}
        if not is_keyed and (objection := _objection(variable, sums)):
            untotalled[name] = objection
        else:
            totals[name] = {side.name: amount for side, amount in sums.items()}
    return totals, untotalled


def _objection(variable: Var, sums: Mapping[VersionSide, int | float]) -> str | None:
    """Why a variable's sum is not its total in one of the versions, or None if it is in both."""
    for side, amount in sums.items():
        if reason := _lost_amount(side, variable, amount):
            return f"in the {side.name} version, {reason}"
    return None


def _lost_amount(side: VersionSide, variable: Var, of_answers: int | float) -> str | None:
    """Why the sum of a variable over the goal's answers is not the total that `aggregate_all` gives, if it is not."""
    amounts, result = struct(",", side.goal, struct("number", variable)), Var()
    try:
        total = side.base.solve(struct("aggregate_all", struct("sum", variable), amounts, result))[0][result]
    except EvaluationError as error:
        return error.message
    if total == of_answers or (isinstance(total, float) and isclose(total, of_answers, rel_tol=_ROUNDING)):
        return None
    return "one answer stands for two equal amounts; give the goal a named variable that tells them apart"
