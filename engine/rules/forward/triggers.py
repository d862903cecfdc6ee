"""Which bindings of a rule a changed fact can affect through a negation, an aggregate or a rule that runs on call."""

from collections.abc import Iterator
from typing import NamedTuple

from ....kb.relation import Relation
from ....kb.terms import Row, Var, variables
from ....kb.unify import resolve_row, unify_rows
from ..analysis.literals import Call, Literal, Predicate, call_of, shared_variables

_MAX_ATOMS = 500


class Trigger(NamedTuple):
    """A row of `relation` that matches `pattern`, joined with `siblings`, gives `values` for the rule's `keys`."""

    relation: Relation
    pattern: Row
    siblings: list[Literal]
    values: Row
    keys: tuple[Var, ...]


def triggers(literal: Literal) -> tuple[list[Trigger], list[Predicate]]:
    """A literal's triggers, and the predicates under it that cannot be seen through."""
    call = call_of(literal)
    if call is None:
        return [], []
    keys = shared_variables(literal)
    found, opaque = [], []
    for count, (atom, siblings, values) in enumerate(_atoms(call, [], keys)):
        if count > _MAX_ATOMS:
            return [], _named(call.predicate)
        if atom.predicate.relation is not None:
            found.append(_trigger(atom.predicate.relation, atom, siblings, values, keys))
        elif atom.predicate.builtin is None:
            opaque += _named(atom.predicate)
    return found, opaque


def _named(predicate: Predicate) -> list[Predicate]:
    """The predicate, or for a helper, everything that its rule uses."""
    return [used for member in predicate.component.members for used in member.uses] if predicate.helper else [predicate]


def _atoms(call: Call, siblings: list[Call], values: Row) -> Iterator[tuple[Call, list[Call], Row]]:
    """Unfold a call as far as the relations that it reads, and the recursions."""
    pending = [(call, siblings, values)]
    while pending:
        call, siblings, values = pending.pop()
        if call.predicate.relation is not None or call.predicate.cyclic or call.predicate.builtin:
            yield call, siblings, values
            continue
        for rule in call.predicate.rules:
            rule = rule.renamed()
            if (bindings := unify_rows(rule.head, call.args)) is not None:
                body = rule.under(bindings).body
                outer = [sibling.under(bindings) for sibling in siblings]
                stored = [each for each in body if isinstance(each, Call) and each.predicate.relation is not None]
                for literal in body:
                    if inner := call_of(literal):
                        beside = [*outer, *(each for each in stored if each is not literal)]
                        pending.append((inner, beside, resolve_row(values, bindings)))


def _trigger(relation: Relation, atom: Call, siblings: list[Call], values: Row, keys: tuple[Var, ...]) -> Trigger:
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
    return Trigger(relation, atom.args, joined, tuple(value for _, value in known), tuple(key for key, _ in known))
