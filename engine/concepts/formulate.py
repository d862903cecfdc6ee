"""`formulate`: reading what is asked for, and storing a definition for each example."""

from collections.abc import Sequence
from itertools import count, zip_longest

from ...kb.clauses import Statement, items_of
from ...kb.errors import KBError, Source, located
from ...kb.goals import outer_variables
from ...kb.syntax.writer import write, write_key
from ...kb.terms import Key, Struct, Term, Var, is_ground, list_items, variables
from ..core.answers import shown_variables
from ..core.base import Base
from ..planning.domain import stated_goal
from ..planning.validation import steps_of
from ..rules import check_head
from .formulation.definition import Purpose, binds_target, predicates_in, store
from .formulation.examples import with_plan
from .formulation.objects import mentions, object_name, swapped
from .formulation.stages import define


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


def _read_request(base: Base, request: Statement) -> tuple[Purpose, list[Term], list[list[Term]]]:
    """The purpose, examples and plans. A target that is an object gives way to a variable, which is yet to be named."""
    sections, source = request.sections, request.source
    goal = stated_goal(base, source) if request.subject is None else request.subject
    base.check_query(goal, source)
    name = sections.get("name", next(n for i in count(1) if base.kind_of(((n := f"concept{i}"), 1)) == "undefined"))
    if type(name) is not str:
        raise KBError(f"`name:` takes a word that starts with a small letter, not `{write(name)}`", source)
    check_name(base, name, source)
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


def check_name(base: Base, name: str, source: Source | None) -> None:
    """Refuse a name for a concept if it is reserved, or the user's own clauses have it."""
    check_head(Struct(name, (Var(),)), source)
    key = name, 1
    if base.store.relations.get(key) or any(rule.owner is None for rule in base.store.rules(key)):
        raise KBError(f"`{write_key(key)}` already has facts or rules; give the concept another name", source)


def _free_name(name: str, goal: Term) -> str:
    taken = {variable.name for variable in variables(goal)}
    return next(each for i in count(1) if (each := name + str(i) * (i > 1)) not in taken)
