"""`show CONCEPT`: where a concept came from, what it says, and what falls under it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ...kb.change import Change
from ...kb.clauses import Statement
from ...kb.errors import KBError
from ...kb.goals import conjoin, negate, outer_variables
from ...kb.syntax.writer import write
from ...kb.terms import Struct, Term, Var, subterms, variables
from ...kb.unify import substitute
from ...kb.values import to_json
from ..core.base import Base
from ..core.sorting import in_order
from ..planning.plans import find_plan
from ..report.model import Block, Node, Table, counted, heading
from ..report.result import Result
from .formulate import formulate
from .formulation.definition import RECOGNIZED, STAGES, ConceptDefinition, definitions_of
from .formulation.examples import most_like
from .formulation.objects import facts_about
from .formulation.roles import Verdict, analyze, runnable
from .formulation.type_climbing import with_types

MAX_MEMBERS_SHOWN = 20  # so that the definitions stay on the screen; the JSON has them all
# The search for a non-member with another plan is a side remark, so it is brief, and is left out for a large base.
OUTSIDER_EFFORT = 0.01  # as a share of what `plan` spends
MAX_OUTSIDER_FACTS = 5_000
_AS_ARGUMENT = 999  # the priority to write a condition at, so that a disjunction has its brackets

_TITLES = {
    "functional": ("functional definition", "what the plan needs of {}"),
    "context": ("context", "what it needs of the other participants"),
    "structural": ("structural definition", "what makes the example meet the functional one"),
    "assumptions": ("assumptions", "what that proof takes for granted about the other participants"),
}
_FATES = {"functional": "kept", "context": "kept as context", "dropped": "dropped"}
_LEGEND = (
    "could serve now: it meets all the regressed conditions, the dropped ones too",
    "recognized: it meets the structural definition, so it is built as an example is",
)


class Outsider(NamedTuple):
    """An object that is no member, and yet reaches the goal by another plan."""

    thing: Term
    plan: list[Term]


@dataclass(repr=False)
class Concept(Result):
    definitions: list[ConceptDefinition]  # with the goal's objects replaced by types
    verdicts: list[list[Verdict]]  # for each definition
    members: list[Term]
    ready: list[Term]  # the members for which a plan would work now
    recognized: list[Term]
    outsider: Outsider | None = None

    @property
    def name(self) -> str:
        return self.definitions[0].purpose.name

    def report(self) -> list[Block]:
        purpose = self.definitions[0].purpose
        title = f"{write(Struct(self.name, (purpose.target,)))}: what serves for {write(purpose.goal)}"
        blocks: list[Block] = [Node(title, str(purpose.source or ""), "heading")]
        for definition, verdicts in zip(self.definitions, self.verdicts):
            blocks += _stages(definition, verdicts)
        return blocks + self._membership()

    def _membership(self) -> list[Block]:
        ready, recognized = set(self.ready), set(self.recognized)
        shown = self.members[:MAX_MEMBERS_SHOWN]
        rows = [[write(each), *["yes" if each in group else "no" for group in (ready, recognized)]] for each in shown]
        blocks: list[Block] = [Node(counted(len(self.members), "member"), style="heading")]
        if rows:
            blocks.append(Table(["member", "could serve now", "recognized"], rows))
        if len(shown) < len(self.members):
            blocks.append(Node(f"and {len(self.members) - len(shown):,} more", style="dim"))
        if rows:
            blocks += [Node(line, style="dim") for line in _LEGEND]
        if self.outsider:
            thing, plan = self.outsider
            examples = ", ".join(dict.fromkeys(write(each.example) for each in self.definitions))
            advice = f"to include it, formulate again with `example: {examples}, {write(thing)}`"
            lines = [*_numbered(plan), Node(advice, style="dim")]
            blocks.append(heading(f"{write(thing)} is no member, but reaches the goal by another plan", lines))
        return blocks

    def to_sympy(self) -> list[list[Any]]:
        """For each definition, the conditions that are only about numbers, as sympy relations."""
        from ..constraints.symbolic import as_sympy

        return [as_sympy(each.conditions("functional", "context")) for each in self.definitions]

    def to_json(self) -> dict[str, Any]:
        purpose = self.definitions[0].purpose
        groups = {"members": self.members, "ready": self.ready, "recognized": self.recognized}
        outsider = self.outsider and {"example": write(self.outsider.thing), "plan": _texts(self.outsider.plan)}
        return {
            "name": self.name,
            "goal": write(purpose.goal),
            "target": purpose.target.name,
            "definitions": list(map(_definition_json, self.definitions, self.verdicts)),
            **{key: [to_json(each) for each in group] for key, group in groups.items()},
            "suggestion": outsider,
        }


def _stages(definition: ConceptDefinition, verdicts: Sequence[Verdict]) -> list[Block]:
    steps = _numbered(definition.plan) or [Node("the goal holds already", style="dim")]
    blocks: list[Block] = [heading(f"plan for {write(definition.example)}", steps)]
    if definition.unsupported:
        blocks.append(Node(f"no longer supported: {definition.unsupported}", style="bad"))
    if not definition.stages:
        return blocks
    lines = [
        Node(write(condition, _AS_ARGUMENT), f"{_FATES[role]}: {reason}", "dim" if role == "dropped" else "")
        for condition, role, reason in verdicts
    ]
    blocks.append(heading("regressed conditions", lines, "what must hold before the plan"))
    for stage, (title, note) in _TITLES.items():
        if stage == "structural" and set(definition.stages[stage]) == set(definition.stages["functional"]):
            blocks.append(Node(title, "the same, as no rule lies beneath the functional one", "heading"))
        elif definition.stages[stage] or stage == "functional":
            texts = _texts(definition.stages[stage]) or ["true"]
            blocks.append(heading(title, texts, note.format(definition.purpose.target.name)))
    return blocks


def _definition_json(definition: ConceptDefinition, verdicts: Sequence[Verdict]) -> dict[str, Any]:
    return {
        "example": write(definition.example),
        "plan": _texts(definition.plan),
        **{stage: _texts(definition.stages.get(stage, [])) for stage in STAGES},
        "dropped": [
            f"{write(each.condition, _AS_ARGUMENT)}: {each.reason}" for each in verdicts if each.role == "dropped"
        ],
        "unsupported": definition.unsupported or None,
    }


def _texts(terms: Sequence[Term]) -> list[str]:
    """The terms as text. The variables of a definition have distinct names already, so each is written alone."""
    return [write(term, _AS_ARGUMENT) for term in terms]


def _numbered(steps: Sequence[Term]) -> list[Node]:
    return [Node(f"{i}. {write(step)}") for i, step in enumerate(steps, 1)]


def formulated(base: Base, request: Statement) -> Concept:
    """Run `formulate` as a command, and describe the new concept. If describing it fails, it is not kept."""
    with base, base.transaction():
        return _concept(base, definitions_of(base, formulate(base, request)))


def show(base: Base, name: str) -> Concept | None:
    """The description of the concept with this name, or None if there is none."""
    with base:
        if not (definitions := definitions_of(base, name)):
            return None
        concept = _concept(base, definitions)
        if sum(map(len, base.store.relations.values())) <= MAX_OUTSIDER_FACTS:
            with suppress(KBError):
                concept.outsider = _outsider(base, definitions[0], concept.members)
        return concept


def _concept(base: Base, definitions: list[ConceptDefinition]) -> Concept:
    name, anything = definitions[0].purpose.name, Var()
    recognized = _answers(base, Struct(RECOGNIZED[0], (name, anything)), anything)
    # Facts may have given an example back what it lacked when the theory changed.
    definitions = [replace(d, unsupported="") if d.stages and d.example in recognized else d for d in definitions]
    shown = [with_types(base, definition) for definition in definitions]
    ready = {(thing,) for definition in definitions if definition.stages for thing in _ready(base, definition)}
    return Concept(
        shown,
        [_verdicts(base, stored, displayed) for stored, displayed in zip(definitions, shown)],
        _answers(base, Struct(name, (anything,)), anything),
        [thing for (thing,) in in_order(ready)],
        recognized,
    )


def _verdicts(base: Base, stored: ConceptDefinition, displayed: ConceptDefinition) -> list[Verdict]:
    if not stored.stages:
        return []
    verdicts = analyze(base, stored.stages["regressed"], stored.cast, stored.purpose.lasting).verdicts
    return [verdict._replace(condition=shown) for verdict, shown in zip(verdicts, displayed.stages["regressed"])]


def _ready(base: Base, definition: ConceptDefinition) -> list[Term]:
    """The members that meet all the regressed conditions. An object that none of them binds is the example's."""
    target, conditions = definition.purpose.target, definition.stages["regressed"]
    outer = {*definition.cast.objects, *outer_variables(conjoin(conditions))}
    bound = runnable(base, conditions, {target, *definition.given}, outer)[1]
    values = {variable: thing for variable, thing in definition.objects.items() if variable not in bound}
    goal = conjoin([*conditions, Struct(definition.purpose.name, (target,))])
    return _answers(base, substitute(goal, values | definition.given), target)


def _answers(base: Base, goal: Term, variable: Var) -> list[Term]:
    query, key = base.prepare(goal, [variable])
    return [thing for (thing,) in in_order(query.rows(key))]


def _outsider(base: Base, definition: ConceptDefinition, members: Sequence[Term]) -> Outsider | None:
    """An object that is no member and yet serves, if a brief search finds a plan for one."""
    goal, target = definition.purpose.goal, definition.purpose.target
    if target in variables(goal):
        outside = negate(Struct(definition.purpose.name, (target,)))
        plan = find_plan(base, conjoin([goal, outside]), effort=OUTSIDER_EFFORT)
        thing = plan.bindings.get(target)
        return Outsider(thing, plan.steps) if plan.steps and thing is not None and thing not in members else None
    without_members = base.overlay(Change.of(remove=[fact for each in members for fact in facts_about(base, each)]))
    steps = find_plan(without_members, goal, effort=OUTSIDER_EFFORT).steps or []
    thing = most_like(base, definition.example, steps, {*subterms(goal), *members, *definition.objects.values()})
    return None if thing is None else Outsider(thing, steps)
