"""Why a member is in its category, or is not in another, when the categories were found `by: decision`."""

import numpy as np

from ....kb.syntax.writer import write
from ....kb.terms import Struct, Term
from ...core.computed import Reasons
from ...core.snapshot import Snapshot
from ..abstraction import Abstraction
from ..arrays import Floats
from ..decimals import as_term
from ..wording import figure
from .premises import cell


def _fits(abstraction: Abstraction, member: int) -> Floats:
    """How well each category suits a member: its action's utility in a state, or minus its shortfall from an action."""
    source, kept = abstraction.source, abstraction.kept
    if abstraction.recipe.over == "states":
        return source.utilities[:, member][kept]
    return -source.shortfalls(kept, member)


def _contest(base: Snapshot, abstraction: Abstraction, member: int, label: int, rival: int) -> list[Term]:
    """The cells that say which of two categories suits a member, and the test that the first must pass to get it."""
    source, kept = abstraction.source, abstraction.kept
    own, theirs = map(as_term, _fits(abstraction, member)[[label, rival]])
    actions, state = [source.actions[kept[each]] for each in (label, rival)], member
    test = Struct(">", (own, theirs))
    if abstraction.recipe.over == "actions":
        test = Struct("<", (-own, -theirs))
        losses = np.maximum(source.utilities[member] - source.utilities[kept[[label, rival]]], 0) * source.probabilities
        state = int(np.abs(losses[0] - losses[1]).argmax())
    cells = [cell(base, source, action, source.states[state]) for action in actions]
    return [*cells, test if own != theirs else Struct("@<", tuple(actions))]


def why_kept_together(base: Snapshot, abstraction: Abstraction, members: list[int]) -> Reasons:
    """Why some members, all of one category, are in it and not in the one that suits each next best."""
    label, count = int(abstraction.groups.labels[members[0]]), len(abstraction.groups)
    action, goals = write(abstraction.source.actions[abstraction.kept[label]]), list[Term]()
    if abstraction.recipe.over == "states":
        note = f"{action} is the best there of the actions worth keeping"
    else:
        members = [each for each in members if each != abstraction.kept[label]]
        losses = " and ".join(figure(0.0 - _fits(abstraction, each)[label]) for each in members)
        note = f"{action} is worth keeping"
        note += f", and the best to stand in, giving up {losses}" if members else ""
    for member in members if count > 1 else ():
        rival = int(np.where(np.arange(count) == label, -np.inf, _fits(abstraction, member)).argmax())
        goals += _contest(base, abstraction, member, label, rival)
    return Reasons(goals, note)


def why_kept_apart(base: Snapshot, abstraction: Abstraction, one: int, other: int) -> Reasons:
    """Why the second member is not in the category of the first."""
    if abstraction.recipe.over == "actions" and other in abstraction.kept:
        one, other = other, one
    labels, items = abstraction.groups.labels[[one, other]].tolist(), abstraction.items
    first, second = (write(abstraction.source.actions[abstraction.kept[label]]) for label in labels)
    if abstraction.recipe.over == "states":
        note = f"of the actions worth keeping, {first} is the best in {write(items[one])}"
        note += f", and {second} in {write(items[other])}"
    elif other in abstraction.kept:
        own = Struct("category", (abstraction.recipe.name, items[other], items[other]))
        return Reasons([own], f"both {first} and {second} are worth keeping")
    else:
        note = f"{second} stands in for {write(items[other])} better than {first} does"
    return Reasons(_contest(base, abstraction, other, *labels), note)
