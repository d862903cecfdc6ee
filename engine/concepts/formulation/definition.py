"""One definition of a concept: the `concept` statement that stores it, and the rules that it stands for."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ....kb.change import Change
from ....kb.clauses import Clause, Statement
from ....kb.errors import ReadError, Source
from ....kb.goals import TRUE, conjoin, conjuncts, outer_variables
from ....kb.syntax.writer import write
from ....kb.terms import (
    NIL,
    Key,
    Struct,
    Term,
    Var,
    args_of,
    indicated_key,
    indicator,
    is_ground,
    key_of,
    make_list,
    subterms,
    variables,
)
from ....kb.unify import Bindings, substitute
from ...core.base import Base
from ...core.computed import ANY_OBJECT
from ...rules import YES, Builtin, Mode, Solutions
from .cast import Cast, runnable
from .objects import stored_objects

RECOGNIZED = ("recognized", 2)
STAGES = ("regressed", "functional", "context", "structural", "assumptions")

_OBJECTS = 1000  # the rows that a join should expect from listing every object, so that it does that last


@dataclass(frozen=True)
class Purpose:
    """What a concept is for. The target is a variable of the goal, or stands for an object that only the plan uses."""

    name: str
    goal: Term
    target: Var
    lasting: Sequence[Key] = ()
    source: Source | None = None
    kind: Term = TRUE  # a goal that the target must meet, if `target:` named a type or a predicate
    places: Sequence[Term] = ()  # if only the plan uses it, the steps that may, each with the target as one parameter

    @property
    def is_in_goal(self) -> bool:
        return self.target in variables(self.goal)


@dataclass(frozen=True)
class ConceptDefinition:
    purpose: Purpose
    example: Term
    plan: Sequence[Term]
    theory: str  # a checksum of the rules and operators that it came from
    objects: Bindings = field(default_factory=dict)  # the example's value for each other object's variable
    stages: dict[str, list[Term]] = field(default_factory=dict)  # none if the plan no longer works
    unsupported: str = ""

    @property
    def given(self) -> Bindings:
        """The objects that the goal names. Membership is for these, and any others that fit."""
        named = set(subterms(self.purpose.goal))
        return {variable: value for variable, value in self.objects.items() if value in named}

    @property
    def cast(self) -> Cast:
        return Cast(self.purpose.target, {self.purpose.target, *self.objects}, self.given.keys())

    def conditions(self, *stages: str) -> list[Term]:
        return [condition for stage in stages for condition in self.stages[stage]] if self.stages else ["fail"]

    def body(self, base: Base, *stages: str) -> Term:
        """These stages' conditions as a goal whose answers give the target a value."""
        conditions = self.conditions(*stages)
        return conjoin(with_objects(base, conditions, self.cast) if self.stages else conditions)


class ConceptRule(Clause):
    """A rule that a `concept` statement stands for. Its context and usual values concern the other participants."""

    @property
    def context(self) -> Collection[int]:
        goals, context = conjuncts(self.body), self.owner.items("context") if self.owner else []
        end = len(goals) - (key_of(goals[-1]) == ANY_OBJECT) if goals else 0
        return range(end - len(context), len(goals)) if context else ()

    @property
    def usual_values(self) -> Mapping[Var, Term]:
        pairs = self.owner.items("objects") if self.owner else []
        return {variable: thing for variable, thing in map(args_of, pairs) if type(variable) is Var}


def binds_target(base: Base, conditions: Sequence[Term], cast: Cast) -> bool:
    """Whether the answers to the conditions give the target a value."""
    outer = {*cast.objects, *outer_variables(conjoin(conditions))}
    return cast.target in runnable(base, conditions, cast.given, outer)[1]


def with_objects(base: Base, conditions: Sequence[Term], cast: Cast) -> list[Term]:
    """The conditions, with one that lists every object if they give the target no value."""
    return [*conditions, *([] if binds_target(base, conditions, cast) else [Struct(ANY_OBJECT[0], (cast.target,))])]


def members_of(base: Base, definition: ConceptDefinition) -> set[Term]:
    """The objects that meet one definition, which need not be stored."""
    body = substitute(definition.body(base, "functional", "context"), definition.given)
    query, key = base.prepare(body, [definition.purpose.target])
    return {row[0] for row in query.rows(key)}


def definitions_of(base: Base, name: Term) -> list[ConceptDefinition]:
    return [read_definition(each) for each in base.store.statements("concept") if each.subject == name]


def store(base: Base, definitions: Sequence[ConceptDefinition]) -> None:
    """Make these all the definitions of their concept."""
    name = definitions[0].purpose.name
    change = Change(withdraw=[each for each in base.store.statements("concept") if each.subject == name])
    statements = {(statement := _statement(each)).identity: (statement, each) for each in definitions}
    if list(statements) == [each.identity for each in change.withdraw]:
        return
    for statement, definition in statements.values():
        target = definition.purpose.target
        for head, stages in (
            (Struct(name, (target,)), ("functional", "context")),
            (Struct(RECOGNIZED[0], (name, target)), ("structural", "assumptions", "context")),
        ):
            body = substitute(definition.body(base, *stages), definition.given)
            change.add.append(ConceptRule(head, body, statement.source, statement))
        change.declare.append(statement)
    base.apply(change)


def _statement(definition: ConceptDefinition) -> Statement:
    purpose = definition.purpose
    sections: dict[str, Term] = {"goal": purpose.goal, "target": purpose.target}
    if purpose.lasting:
        sections["lasting"] = make_list([indicator(key) for key in purpose.lasting])
    if purpose.kind != TRUE:
        sections["kind"] = purpose.kind
    if purpose.places:
        sections["places"] = make_list(purpose.places)
    sections |= {"example": definition.example, "plan": make_list(definition.plan)}
    if definition.objects:
        sections["objects"] = conjoin([Struct("=", pair) for pair in definition.objects.items()])
    for stage, conditions in definition.stages.items():
        sections[stage] = conjoin([_with_own_blanks(condition) for condition in conditions]) if conditions else NIL
    if definition.unsupported:
        sections["unsupported"] = definition.unsupported
    return Statement("concept", purpose.name, sections | {"theory": definition.theory}, purpose.source)


def _with_own_blanks(condition: Term) -> Term:
    """The condition with a new variable for each `_`, so that it is still written `_` if several stages have it."""
    return substitute(condition, {variable: Var() for variable in variables(condition) if variable.name == "_"})


def read_definition(statement: Statement) -> ConceptDefinition:
    name, sections, source = statement.subject, statement.sections, statement.source
    stages = {stage: statement.items(stage) for stage in STAGES if stage in sections}
    missing = [key for key in ("goal", "target", "example", "plan", *(STAGES if stages else ())) if key not in sections]
    target = sections.get("target")
    if type(name) is not str or missing or type(target) is not Var:
        lack = "a name" if type(name) is not str else f"`{missing[0]}:`" if missing else "a variable as its `target:`"
        raise ReadError(
            f"this `concept` needs {lack}; `save` writes these statements, and `formulate` makes one", source
        )
    objects: Bindings = {}
    for pair in statement.items("objects"):
        match pair:
            case Struct("=", (Var() as variable, value)) if is_ground(value) and variable is not target:
                objects[variable] = value
            case _:
                raise ReadError(f"`objects:` takes `Variable = object`, not `{write(pair)}`", source)
    lasting = predicates_in(statement.items("lasting"), "lasting:", source)
    purpose = Purpose(
        name, sections["goal"], target, lasting, source, sections.get("kind", TRUE), statement.items("places")
    )
    theory, unsupported = str(sections.get("theory", "")), str(sections.get("unsupported", ""))
    return ConceptDefinition(
        purpose, sections["example"], statement.items("plan"), theory, objects, stages, unsupported
    )


def predicates_in(items: Iterable[Term], word: str, source: Source | None) -> list[Key]:
    keys = []
    for item in items:
        if (key := indicated_key(item)) is None:
            raise ReadError(f"`{word}` takes predicates written as name/arity, not `{write(item)}`", source)
        keys.append(key)
    return keys


def define_objects(base: Base) -> None:
    """Give the base the relation from which a concept that asks no fact of its target draws its members."""
    if base.kind_of(ANY_OBJECT) == "undefined":
        base.define(ANY_OBJECT, Builtin((Mode((0,), _is_object), Mode((), stored_objects, _OBJECTS)), "computed"))


def _is_object(snapshot: object, value: Term) -> Solutions:
    return YES
