"""The `formulate`, `concept` and `operational` statements, and keeping concepts in step with the theory."""

from collections.abc import Sequence
from itertools import count, zip_longest

from ...kb.change import Change
from ...kb.clauses import TRUE, Statement, items_of, outer_variables
from ...kb.errors import KBError, ReadError, Source, located
from ...kb.syntax.writer import write, write_key
from ...kb.terms import Key, Struct, Term, Var, indicator, is_ground, list_items, variables
from ..answers import shown_variables
from ..base import Base
from ..planning.domain import stated_goal
from ..planning.validation import steps_of
from ..rules.validation import check_head
from .definition import Definition, Purpose, binds_target, definitions_of, predicates_in, read_definition, store
from .examples import with_plan
from .formulation import define, redefine
from .objects import mentions, object_name, swapped
from .theory import Theory, in_order_of_need


def declare(base: Base, statements: list[Statement]) -> None:
    _declare_operational(base, [statement for statement in statements if statement.word == "operational"])
    saved: dict[str, list[Definition]] = {}
    for definition in [read_definition(statement) for statement in statements if statement.word == "concept"]:
        saved.setdefault(definition.purpose.name, []).append(definition)
    for name, definitions in saved.items():
        _check_name(base, name, definitions[0].purpose.source)
        store(base, definitions)
    requests: dict[Term, Statement] = {}
    for request in [statement for statement in statements if statement.word == "formulate"]:
        if "name" not in request.sections:
            raise ReadError("`formulate` in a file needs `name:`, so that rules can use the concept", request.source)
        if (first := requests.setdefault(request.sections["name"], request)).identity != request.identity:
            advice = "rename one, or list all the examples in one"
            raise ReadError(f"this concept is already formulated at {first.source}; {advice}", request.source)
    goals = {concept: request.subject or TRUE for concept, request in requests.items()}
    for concept in in_order_of_need(base, goals):
        formulate(base, requests[concept])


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


def formulate(base: Base, request: Statement) -> str:
    """Make and store the concept that a `formulate` statement asks for, and give its name."""
    with base, base.transaction(), located(request.source):
        purpose, examples, plans = _read_request(base, request)
        pairs = [
            with_plan(base, purpose, example, steps) for example, steps in _paired(examples, plans, request.source)
        ]
        if purpose.target.name == "_":
            example, steps = pairs[0]
            purpose.target.name = _free_name(object_name(base, steps, example) or "X", purpose.goal)
        definitions = [define(base, purpose, example, steps) for example, steps in pairs]
        if not all(binds_target(base, each.conditions("functional", "context"), each.cast) for each in definitions):
            advice = "`lasting:` names the conditions to keep although operators change them"
            base.warn(
                f"no lasting fact is asked of `{purpose.target.name}`, so almost anything is a member; {advice}",
                request.source,
            )
        store(base, definitions)
        return purpose.name


def refresh(base: Base) -> None:
    """Formulate again each concept whose theory has changed. One concept can be part of another's theory."""
    names = list(dict.fromkeys(statement.subject or "" for statement in base.store.statements("concept")))
    for _ in names:
        if not any([_refresh(base, definitions_of(base, name)) for name in names]):
            break


def _refresh(base: Base, definitions: list[Definition]) -> bool:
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


def _is_current(base: Base, definition: Definition) -> bool:
    return definition.theory == Theory(base, definition.purpose.name, definition.purpose.goal, definition.plan).checksum


def _read_request(base: Base, request: Statement) -> tuple[Purpose, list[Term], list[list[Term]]]:
    """The purpose, examples and plans. A target that is an object gives way to a variable, which is yet to be named."""
    sections, source = request.sections, request.source
    goal = stated_goal(base, source) if request.subject is None else request.subject
    base.check_query(goal, source)
    name = sections.get("name", next(n for i in count(1) if base.kind_of(((n := f"concept{i}"), 1)) == "undefined"))
    if type(name) is not str:
        raise KBError(f"`name:` takes a word that starts with a small letter, not `{write(name)}`", source)
    _check_name(base, name, source)
    examples, plans = request.items("example"), _plans(base, sections.get("plan"), source)
    if variable := next((example for example in examples if not is_ground(example)), None):
        raise KBError(f"`example:` takes objects, not `{write(variable)}`", source)
    target = sections["target"] if "target" in sections else _only_variable(goal, source)
    if type(target) is not Var:
        if not is_ground(target):
            raise KBError(f"`target:` takes one variable or object, not `{write(target)}`", source)
        thing, target = target, Var()
        goal, plans = swapped(goal, thing, target), [[swapped(step, thing, target) for step in plan] for plan in plans]
        examples = examples or [thing]
    elif target not in outer_variables(goal) and not any(target in variables(*plan) for plan in plans):
        raise KBError(f"the target `{target.name}` is no variable of the goal or the plan", source)
    return Purpose(name, goal, target, _lasting(base, request), source), examples, plans


def _only_variable(goal: Term, source: Source | None) -> Var:
    found = shown_variables(goal)
    if len(found) != 1:
        problem = "has several variables" if found else "has no variable"
        raise KBError(
            f"`{write(goal)}` {problem}; say which variable or object the concept is about with `target:`", source
        )
    return found[0]


def _plans(base: Base, section: Term | None, source: Source | None) -> list[list[Term]]:
    """One plan, or a list of plans."""
    if section is None:
        return []
    items = items_of(section)
    several = items and all(list_items(item) is not None for item in items)
    return [steps_of(base, plan, source) for plan in (items if several else [section])]


def _paired(
    examples: Sequence[Term], plans: list[list[Term]], source: Source | None
) -> list[tuple[Term | None, list[Term] | None]]:
    """A single plan serves every example, each in the place of the first; and a single example serves every plan."""
    if not plans or not examples:
        return list(zip_longest(examples, plans)) or [(None, None)]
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


def _check_name(base: Base, name: str, source: Source | None) -> None:
    check_head(Struct(name, (Var(),)), source)
    key = name, 1
    if base.store.relations.get(key) or any(rule.owner is None for rule in base.store.rules(key)):
        raise KBError(f"`{write_key(key)}` already has facts or rules; give the concept another name", source)


def _free_name(name: str, goal: Term) -> str:
    taken = {variable.name for variable in variables(goal)}
    return next(each for i in count(1) if (each := name + str(i) * (i > 1)) not in taken)
