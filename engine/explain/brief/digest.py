"""A hash of the rules and facts that decide a goal, which depends on nothing but what they say."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

from ....kb.clauses import Anonymous, Clause
from ....kb.goals import PRIMITIVES, RESERVED
from ....kb.graphs import reachable
from ....kb.names import positional
from ....kb.store import Store
from ....kb.syntax.operators import STANDARD, using
from ....kb.syntax.writer import write, write_number, write_text
from ....kb.terms import Key, Struct, Term, key_of, subterms
from ....kb.unify import canonical
from ...core.computed import provider_of
from ...core.snapshot import Snapshot
from ..asking import per_program
from ..goals import most_general
from .grounds import Ground


def digest_of(base: Snapshot, root: Ground) -> str:
    """The SHA-256 of a ground's rules, facts and missing facts, each on a line in standard form, and sorted."""
    nodes, rule_texts = list(root.nodes()), per_program(base, _rule_texts)
    clauses = {node.goal for node in nodes if node.holds and node.kind == "record"}
    closures = [node.goal for node in nodes if node.kind == "test" and _calls_goals(base, key_of(node.goal))]
    clauses.update(_clauses_behind(base.store, _named(base.store, *closures) if closures else []))
    partial = [key for node in nodes if node.is_partial for key in base.program.dependencies(node.goal)]
    clauses.update(_clauses_of(base.store, set(partial)))
    # The proof of a decision shows only the few facts that tell most, so its figures stand for the rest of the model.
    for node in [node for node in nodes if node.parts and provider_of(base, key_of(node.goal))]:
        clauses.update([each.goal for each in (node, *(part.ground for part in node.parts))])
    rules = {rule for node in nodes for rule in node.rules}
    missing = {node.goal for node in nodes if not (node.holds or node.parts or node.kind == "test")}
    with using(STANDARD):
        rule_texts |= {rule: _standard_form(rule.term) for rule in rules if rule not in rule_texts}
        lines = {*map(_standard_form, clauses), *map(rule_texts.__getitem__, rules)}
        lines.update([f"not {_standard_form(goal)}" for goal in missing])
    return sha256("\n".join(sorted(lines)).encode(errors="backslashreplace")).hexdigest()


def _rule_texts(_: Snapshot) -> dict[Clause, str]:
    return {}


def _standard_form(clause: Term) -> str:
    if type(clause) is Struct and {*map(type, clause.args)} <= {str, int, float}:  # a plain fact, written quickly
        return f"{write_text(key_of(clause)[0])}({', '.join(map(_constant, clause.args))})"
    return write(canonical((positional(clause),))[0])


def _constant(value: Any) -> str:
    return write_text(value) if type(value) is str else write_number(value)


def _calls_goals(base: Snapshot, key: Key) -> bool:
    return key not in PRIMITIVES and key not in RESERVED and base.program.predicate(key).component.higher_order


def _clauses_behind(store: Store, keys: list[Key]) -> Iterator[Term]:
    """All the clauses that a builtin such as `maplist` may have used, since no explanation goes inside one."""
    return _clauses_of(store, reachable(keys, lambda key: _named(store, *[rule.body for rule in store.rules(key)])))


def _clauses_of(store: Store, keys: Iterable[Key]) -> Iterator[Term]:
    for key in keys:
        yield from (*store.facts(most_general(key)), *(rule.term for rule in store.rules(key)))


def _named(store: Store, *terms: Term) -> list[Key]:
    """The predicates that have the name of some part of these terms, or of the lambdas in them."""
    names = {key_of(part)[0] for part in subterms(*terms)}
    inner = [_named(store, name.clause.body) for name in names if isinstance(name, Anonymous)]
    return [key for keys in ([each for each in store.predicates() if each[0] in names], *inner) for key in keys]
