"""Which bindings of a rule a changed fact can affect through a negation, an aggregate or a rule that runs on call."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ....kb.terms import Row, Var, variables
from ....kb.unify import resolve_row, unify_rows
from ..analysis.literals import Call, Literal, Predicate, call_of, shared_variables

AtHand = Callable[[Predicate], bool]  # whether a predicate's facts are stored or derived

_MAX_ATOMS = 500  # under one goal; with more, the triggers would cost more to plan than deriving afresh


class Trigger(NamedTuple):
    """A row of `predicate` that matches `pattern`, joined with `siblings`, gives `values` for the rule's `keys`."""

    predicate: Predicate
    pattern: Row
    siblings: list[Literal]
    values: Row
    keys: tuple[Var, ...]


def triggers(literal: Literal, at_hand: AtHand) -> tuple[list[Trigger], list[Predicate]]:
    """A literal's triggers, and the predicates under it that cannot be seen through."""
    call = call_of(literal)
    if call is None:
        return [], []
    keys = shared_variables(literal)
    found, opaque = [], []
    for count, (atom, siblings, values) in enumerate(_atoms(call, keys, at_hand)):
        if count > _MAX_ATOMS:
            return [], _named(call.predicate)
        if at_hand(atom.predicate):
            found.append(_trigger(atom, siblings, values, keys))
        elif atom.predicate.builtin is None:
            opaque += _named(atom.predicate)
    return found, opaque


def _named(predicate: Predicate) -> list[Predicate]:
    """The predicate, or for a helper, everything that its rule uses."""
    return [used for member in predicate.component.members for used in member.uses] if predicate.helper else [predicate]


def _atoms(call: Call, values: Row, at_hand: AtHand) -> Iterator[tuple[Call, list[Call], Row]]:
    """Unfold a call as far as relations, builtins and recursions: each, the goals beside it, and `values` there."""
    pending = [(call, list[Call](), values)]
    while pending:
        call, siblings, values = pending.pop()
        if at_hand(call.predicate) or call.predicate.cyclic or call.predicate.builtin:
            yield call, siblings, values
            continue
        for rule in call.predicate.rules:
            rule = rule.renamed()
            if (bindings := unify_rows(rule.head, call.args)) is not None:
                body = rule.under(bindings).body
                outer = [sibling.under(bindings) for sibling in siblings]
                stored = [each for each in body if isinstance(each, Call) and at_hand(each.predicate)]
                for literal in body:
                    if inner := call_of(literal):
                        beside = [*outer, *(each for each in stored if each is not literal)]
                        pending.append((inner, beside, resolve_row(values, bindings)))


def _trigger(atom: Call, siblings: list[Call], values: Row, keys: tuple[Var, ...]) -> Trigger:
    bound, wanted = set(atom.variables), set(variables(*values))
    joined: list[Literal] = []
    while not wanted <= bound:
        linked = [sibling for sibling in siblings if sibling not in joined and not bound.isdisjoint(sibling.variables)]
        if not linked:
            break
        joined += linked
        bound.update(variable for sibling in linked for variable in sibling.variables)
    if wanted & bound <= set(atom.variables):
        joined, bound = [], set(atom.variables)
    known = [(key, value) for key, value in zip(keys, values) if bound.issuperset(variables(value))]
    return Trigger(
        atom.predicate, atom.args, joined, tuple(value for _, value in known), tuple(key for key, _ in known)
    )
