"""`formulate`: reading what is asked for, and storing a definition for each example, or for each way to serve."""

from collections.abc import Sequence
from itertools import count, zip_longest

from ...kb.clauses import Statement, items_of
from ...kb.errors import KBError, Source, located
from ...kb.goals import TRUE
from ...kb.syntax.writer import write, write_key
from ...kb.terms import Key, Struct, Term, Var, args_of, is_ground, key_of, list_items, variables
from ..core.base import Base
from ..planning.domain import stated_goal
from ..planning.validation import steps_of
from ..rules import check_head
from .completion import as_it_stands, completed
from .conditions.naming import capitalized
from .formulation.cast import TYPING, instances
from .formulation.definition import ConceptDefinition, Purpose, binds_target, predicates_in, store
from .formulation.examples import with_plan
from .formulation.objects import mentions, object_name, swapped
from .formulation.stages import define
from .serving.places import fillers, with_places
from .serving.relation import define_relations
from .serving.search import Server, search_for
from .targets import target_of


def formulate(base: Base, request: Statement, completes: bool = False) -> tuple[str, bool | None]:
    """Make and store the concept that a `formulate` statement asks for. Gives its name, and whether it is complete.

    It is completed if there is no `example:` or `plan:`, or if `completes`. Otherwise that is left open, as None.
    """
    with base, base.transaction(), located(request.source):
        define_relations(base)
        purpose, examples, plans = _read_request(base, request)
        completes = completes or not (plans or request.items("example"))
        pairs = _paired(examples, plans, request.source) if examples or plans else []
        servers = [Server(*with_plan(base, purpose, example, steps, not completes)) for example, steps in pairs]
        purpose = with_places(base, purpose, *servers[0]) if servers else purpose
        search = search_for(base, purpose) if completes else None
        if search and not (servers and servers[0].steps):
            servers = [search.first()]
        if purpose.target.name == "_":
            named = capitalized(write(args_of(purpose.kind)[1])) if key_of(purpose.kind) == TYPING else None
            named = named or object_name(base, servers[0].steps, servers[0].thing)
            purpose.target.name = _free_name(named or "X", purpose.goal)
        is_settled = completes and not servers[0].steps
        definitions = [define(base, as_it_stands(base, purpose) if is_settled else purpose, *each) for each in servers]
        definitions, problem = completed(base, purpose, definitions[0], search) if search else (definitions, "")
        if problem:
            base.warn(f"`{purpose.name}` could not be completed, as {problem}; others may serve too", request.source)
        _warn_if_vacuous(base, definitions)
        store(base, definitions)
        return purpose.name, not problem if completes else None


def _warn_if_vacuous(base: Base, definitions: Sequence[ConceptDefinition]) -> None:
    purpose = definitions[0].purpose
    if not all(binds_target(base, each.conditions("functional", "context"), each.cast) for each in definitions):
        problem = f"no lasting fact is asked of `{purpose.target.name}`, so almost anything is a member"
        base.warn(f"{problem}; `lasting:` names the conditions to keep although operators change them", purpose.source)


def name_and_goal(base: Base, request: Statement) -> tuple[str, Term]:
    """The name and the goal that a request gives, or the next free name and the stated goal."""
    goal = stated_goal(base, request.source) if request.subject is None else request.subject
    base.check_query(goal, request.source)
    taken = {key[0].partition("_")[0] for key in base.store.predicates()}
    name = request.sections.get("name", next(n for i in count(1) if (n := f"concept{i}") not in taken))
    if type(name) is not str:
        raise KBError(f"`name:` takes a word that starts with a small letter, not `{write(name)}`", request.source)
    return name, goal


def _read_request(base: Base, request: Statement) -> tuple[Purpose, list[Term], list[list[Term]]]:
    """The purpose, examples and plans. A target that is an object gives way to a variable, which is yet to be named."""
    source, (name, goal) = request.source, name_and_goal(base, request)
    check_name(base, name, source)
    examples, plans = request.items("example"), _plans(base, request.sections.get("plan"), source)
    if variable := next((example for example in examples if not is_ground(example)), None):
        raise KBError(f"`example:` takes objects, not `{write(variable)}`", source)
    target, thing, kind, places = target_of(base, request.sections.get("target"), goal, plans, source)
    of_kind = None if kind == TRUE else instances(base, kind)
    if wrong := [each for each in examples if of_kind is not None and each not in of_kind]:
        raise KBError(f"the example `{write(wrong[0])}` is not of the kind that `target:` names", source)
    if thing is not None:
        goal, plans = swapped(goal, thing, target), [[swapped(step, thing, target) for step in plan] for plan in plans]
        examples = examples or [thing]
    elif places and not examples:
        used = [
            [each for each in fillers(places, target, plan) if of_kind is None or each in of_kind] for plan in plans
        ]
        if not all(used):
            raise KBError("no step of the plan has an object that `target:` names", source)
        examples = [things[0] for things in used]
    return Purpose(name, goal, target, _lasting(base, request), source, kind, places), examples, plans


def _plans(base: Base, section: Term | None, source: Source | None) -> list[list[Term]]:
    """The steps of each plan in a `plan:` section, which holds one plan or a list of them."""
    if section is None:
        return []
    items = items_of(section)
    several = items and all(list_items(item) is not None for item in items)
    return [steps_of(base, plan, source) for plan in (items if several else [section])]


def _paired(
    examples: Sequence[Term], plans: list[list[Term]], source: Source | None
) -> list[tuple[Term | None, list[Term] | None]]:
    """Each example with its plan, of which either is None if it was not given.

    A single plan serves every example, each in the place of the one that it names. A single example serves every plan.
    """
    if not plans or not examples:
        return list(zip_longest(examples, plans))
    if len(examples) == len(plans):
        return list(zip(examples, plans))
    if len(examples) == 1:
        return [(examples[0], plan) for plan in plans]
    if len(plans) == 1:
        shown = next((example for example in examples if mentions(plans[0], example)), Var())
        return [(example, [swapped(step, shown, example) for step in plans[0]]) for example in examples]
    raise KBError(f"there are {len(examples)} examples and {len(plans)} plans; give one plan for each example", source)


def _lasting(base: Base, request: Statement) -> list[Key]:
    keys = predicates_in(request.items("lasting"), "lasting:", request.source)
    for key in keys:
        if base.kind_of(key) == "undefined":
            raise KBError(f"nothing is known about `{write_key(key)}`{base.suggestion(key)}", request.source)
    return keys


def check_name(base: Base, name: str, source: Source | None) -> None:
    """Refuse a name for a concept if it is reserved, or the user's own clauses have it."""
    check_head(Struct(name, (Var(),)), source)
    key = name, 1
    if base.store.relations.get(key) or any(rule.owner is None for rule in base.store.rules(key)):
        raise KBError(f"`{write_key(key)}` already has facts or rules; give the concept another name", source)


def _free_name(name: str, goal: Term) -> str:
    taken = {variable.name for variable in variables(goal)}
    return next(each for i in count(1) if (each := name + str(i) * (i > 1)) not in taken)
