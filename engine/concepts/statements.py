"""The `formulate`, `concept` and `operational` statements, and keeping concepts in step with the theory."""

from collections.abc import Mapping

from ...kb.change import Change
from ...kb.clauses import Statement, items_of
from ...kb.errors import ReadError
from ...kb.goals import TRUE, conjoin
from ...kb.syntax.writer import write_key
from ...kb.terms import Term, indicator, key_of
from ..core.base import Base
from ..planning.domain import operators
from .formulate import check_name, formulate
from .formulation.definition import ConceptDefinition, definitions_of, predicates_in, read_definition, store
from .formulation.stages import redefine
from .formulation.theory import Theory
from .parts import asks_for_roles, formulate_roles
from .serving.relation import define_relations


def declare(base: Base, statements: list[Statement]) -> None:
    """Take in the `operational`, `concept` and `formulate` statements of one load, in that order."""
    _declare_operational(base, [statement for statement in statements if statement.word == "operational"])
    saved: dict[str, list[ConceptDefinition]] = {}
    for definition in [read_definition(statement) for statement in statements if statement.word == "concept"]:
        saved.setdefault(definition.purpose.name, []).append(definition)
    for name, definitions in saved.items():
        check_name(base, name, definitions[0].purpose.source)
        define_relations(base)
        store(base, definitions)
    requests: dict[Term, Statement] = {}
    for request in [statement for statement in statements if statement.word == "formulate"]:
        if "name" not in request.sections:
            raise ReadError("`formulate` in a file needs `name:`, so that rules can use the concept", request.source)
        if (first := requests.setdefault(request.sections["name"], request)).identity != request.identity:
            advice = "rename one, or list all the examples in one"
            raise ReadError(f"this concept is already formulated at {first.source}; {advice}", request.source)
    goals = {concept: request.subject or TRUE for concept, request in requests.items()}
    for concept in _in_order_of_need(base, goals):
        (formulate_roles if asks_for_roles(requests[concept]) else formulate)(base, requests[concept])


def _in_order_of_need(base: Base, goals: Mapping[Term, Term]) -> list[Term]:
    """The names of concepts, given with their goals, each after those that a plan for its goal could rest on."""
    if len(goals) < 2:
        return list(goals)
    import networkx as nx

    concepts = {(name, 1): goal for name, goal in goals.items()}
    needs: nx.DiGraph[object] = nx.empty_graph(concepts, nx.DiGraph)
    needs.add_edges_from((key, used) for key, goal in concepts.items() for used in base.program.dependencies(goal))
    for operator in operators(base):
        for effect in operator.effects:
            uses = base.program.dependencies(conjoin([operator.precondition, effect.condition]))
            needs.add_edges_from((key_of(effect.atom), used) for used in uses)
    return sorted(goals, key=lambda name: len(nx.descendants(needs, (name, 1)) & concepts.keys()))


def _declare_operational(base: Base, statements: list[Statement]) -> None:
    change = Change()
    for statement in statements:
        if statement.subject is None:
            raise ReadError("`operational` needs a predicate, as in `operational stable/1`", statement.source)
        for key in predicates_in(items_of(statement.subject), "operational", statement.source):
            if base.kind_of(key) == "undefined":
                base.warn(f"`{write_key(key)}` has no facts or rules{base.suggestion(key)}", statement.source)
            change.declare.append(Statement("operational", indicator(key), source=statement.source))
    if statements:
        base.apply(change)


def refresh(base: Base) -> None:
    """Formulate again each concept whose theory has changed. One concept can be part of another's theory."""
    names = list(dict.fromkeys(statement.subject or "" for statement in base.store.statements("concept")))
    for _ in names:
        if not any([_refresh(base, definitions_of(base, name)) for name in names]):
            break


def _refresh(base: Base, definitions: list[ConceptDefinition]) -> bool:
    """Make one concept's outdated definitions anew, and tell whether it had any."""
    current = [each if _is_current(base, each) else redefine(base, each) for each in definitions]
    for old, new in zip(definitions, current):
        if new.unsupported and new.unsupported != old.unsupported:
            base.warn(
                f"`{new.purpose.name}` is no longer supported: {new.unsupported}; formulate it again",
                new.purpose.source,
            )
    if changed := any(old is not new for old, new in zip(definitions, current)):
        store(base, current)
    return changed


def _is_current(base: Base, definition: ConceptDefinition) -> bool:
    return definition.theory == Theory(base, definition.purpose.name, definition.purpose.goal, definition.plan).checksum
