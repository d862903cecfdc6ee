"""Deriving every predicate that has rules, as far as each has a finite set of facts and needs no inputs."""

from collections.abc import Sequence

from ...kb.terms import Key
from .analysis.literals import Call, Component, Predicate, call_of
from .analysis.ordering import MODES
from .analysis.termination import takes_any_list
from .growth import FACTS_PER_STEP
from .solver import Solver

_HELPER_STEPS = 100_000  # for a growing recursion that other rules call; a grammar would never finish


def materialize(solver: Solver, keys: Sequence[Key]) -> dict[Key, int]:
    """Derive and keep the facts of these predicates. Gives their number for each that can be listed."""
    predicates = [solver.program.predicate(key) for key in keys]
    unlisted = {each for each in predicates if takes_any_list(each)}
    for component in solver.components_under(predicates):
        if component.bottom_up and not _is_growing_helper(solver, component):
            solver.derive(component)
        elif component.bottom_up and not solver.try_to_derive(component, FACTS_PER_STEP * _HELPER_STEPS):
            unlisted.update(component.members)
    counts = {}
    for predicate in predicates:
        if (relation := solver.database.relation(predicate)) is not None:
            counts[predicate.key] = len(relation)
        elif predicate not in unlisted and (_is_listable(predicate) or _lacks_an_input(predicate)):
            counts[predicate.key] = len(set(solver.backward.routines[MODES.whole(predicate)].call(())))
    solver.eager = True
    return counts


def _is_growing_helper(solver: Solver, component: Component) -> bool:
    """Such a recursion often has no end of facts, while the rules that call it need only a few."""
    users = [user for member in component.members for user in solver.program.users[member]]
    return component.growing and any(user.component is not component and not user.helper for user in users)


def _is_listable(predicate: Predicate) -> bool:
    """Whether it needs no inputs. One that uses an inexact mode is listed, but its facts are not kept."""
    whole = MODES.whole(predicate)
    return predicate.component.range_restricted or bool(whole.inexact and whole.safe and not whole.open_outputs)


def _lacks_an_input(predicate: Predicate) -> bool:
    """Whether one of its rules waits for a value that neither a goal nor a caller can give. Running it says which."""
    plain = [rule for rule in predicate.rules if all(_binds_all(call) for call in map(call_of, rule.body))]
    return not all(MODES.plan(rule, rule.head, ()).safe for rule in plain)


def _binds_all(call: Call | None) -> bool:
    return call is None or (call.predicate.component.range_restricted and not call.predicate.helper)
