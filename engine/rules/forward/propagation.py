"""Carries a change of stored facts up through the derived relations, a stratum at a time."""

import heapq
from collections.abc import Collection

from ....kb.edits import Delta
from ....kb.errors import KBError
from ..analysis.literals import Predicate
from ..analysis.program import Program
from ..evaluator import Evaluator
from .maintenance import maintain
from .update import Deltas


def propagate(solver: Evaluator, changed: dict[Predicate, Delta]) -> None:
    """Bring every derived relation up to date with changes that the stored ones already have.

    A component that cannot be maintained cheaply is dropped, to be derived afresh when it is next needed.
    """
    database, deltas = solver.database, dict(changed)
    queue = [(predicate.component.rank, predicate.component) for predicate in changed]
    queued, touched = {component for _, component in queue}, set[Predicate]()
    heapq.heapify(queue)
    outgrown = False
    while queue:
        _, component = heapq.heappop(queue)
        if database.has_derived(component):
            try:
                maintain(solver, component, deltas, touched)
            except KBError:  # it was too much work, or an error that will be met again by whoever asks
                solver.discard(component.members)
                continue
        for member in component.members:
            if member in deltas or database.relation(member) is None:
                touched.add(member)
                outgrown = outgrown or (member in deltas and solver.planner.has_outgrown(member))
                for user in _concerned(solver.program, member, deltas):
                    if user.component not in queued:
                        queued.add(user.component)
                        heapq.heappush(queue, (user.component.rank, user.component))
    database.disturbed.update(deltas)
    if outgrown:
        solver.planner.reset()
        solver.relink()


def _concerned(program: Program, predicate: Predicate, deltas: Deltas) -> Collection[Predicate]:
    """The users of a predicate that its change may affect: those whose calls' constants a changed row has."""
    if predicate not in deltas:
        return program.users.get(predicate, {})
    values = {pair for rows in deltas[predicate] for row in rows for pair in enumerate(row)}
    return program.users_within(predicate, values)
