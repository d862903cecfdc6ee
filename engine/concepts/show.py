"""`show CONCEPT`: where a concept came from, what it says, and what falls under it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ...kb.errors import KBError
from ...kb.syntax.writer import write
from ...kb.terms import Struct, Term, Var, in_standard_order, key_of
from ...kb.values import to_json
from ..core.base import Base
from ..report.model import Block, Node, Table, counted, heading
from ..report.result import Result
from .formulation.cast import TYPING, idle_types, instances
from .formulation.definition import RECOGNIZED, ConceptDefinition, Purpose, definitions_of
from .formulation.roles import verdicts
from .formulation.type_climbing import with_types
from .listing import ShownDefinition, as_texts, listed, more, numbered_steps, step_names
from .serving.analogy import meeting
from .serving.relation import Servers, in_steps, obstacle, purpose_of
from .serving.search import Server, search_for

MAX_MEMBERS_SHOWN = 20  # so that the definitions stay on the screen; the JSON has them all
# Planning for the members is a side remark, so it is brief, and is left to `serves` in a large base.
BRIEF_EFFORT = 0.01  # of each search, as a share of what `plan` spends
MAX_FACTS_TO_PLAN = 20_000

_READY = "could serve now: it meets all the regressed conditions, the dropped ones too"
_RECOGNIZED = "recognized: it meets the structural definition, so it is built as an example is"


class Prospect(NamedTuple):
    """Whether a member can serve from the present state."""

    when: str  # `now`, `after N steps`, `never`, or `unknown` if the search gave up
    steps: int | None = None
    why: str = ""


@dataclass(repr=False)
class Concept(Result):
    listings: list[ShownDefinition]
    members: list[Term]
    ready: list[Term]  # the members for which a definition's plan would work now
    recognized: list[Term]
    complete: bool | None = None  # whether every object that can serve is a member; None if that was not looked into
    prospects: dict[Term, Prospect] = field(default_factory=dict)  # which only `show` works out
    outsider: Server | None = None  # an object that is no member, and yet serves

    @property
    def definitions(self) -> list[ConceptDefinition]:
        return [each.definition for each in self.listings]

    @property
    def name(self) -> str:
        return self.definitions[0].purpose.name

    def report(self) -> list[Block]:
        purpose = self.definitions[0].purpose
        title = f"{write(Struct(self.name, (purpose.target,)))}: what serves for {write(purpose.goal)}"
        blocks = [Node(title, str(purpose.source or ""), "heading"), *listed(self.listings), *self._membership()]
        if self.outsider:
            thing, plan = self.outsider
            advice = "to include it, formulate again with it as a further `example:`, or with none"
            lines = [*numbered_steps(plan), Node(advice, style="dim")]
            blocks.append(heading(f"{write(thing)} is no member, but reaches the goal by another plan", lines))
        return blocks

    @property
    def tally(self) -> Node:
        """How many members it has, and whether those are all that can serve."""
        notes = {True: "complete: every object that can serve is one", False: "not complete: others may serve"}
        return Node(
            counted(len(self.members), "member"), "" if self.complete is None else notes[self.complete], "heading"
        )

    def _membership(self) -> list[Block]:
        if not (shown := self.members[:MAX_MEMBERS_SHOWN]):
            return [self.tally]
        columns, legend = {"member": list(map(write, shown))}, []
        if self.prospects:
            columns["serves"] = [self.prospects[each].when for each in shown]
        else:
            columns["could serve now"], legend = _marks(shown, self.ready), [_READY]
        if any(each.has_structure for each in self.listings):
            columns["recognized"], legend = _marks(shown, self.recognized), [*legend, _RECOGNIZED]
        if self.prospects:
            columns["why"] = [self.prospects[each].why for each in shown]
        table = Table(list(columns), list(zip(*columns.values())))
        return [self.tally, table, *more(len(self.members) - len(shown)), *[Node(line, style="dim") for line in legend]]

    def to_sympy(self) -> list[list[Any]]:
        """For each definition, the conditions that are only about numbers, as sympy relations."""
        from ..constraints.symbolic import as_sympy

        return [as_sympy(each.conditions("functional", "context")) for each in self.definitions]

    def to_json(self) -> dict[str, Any]:
        purpose = self.definitions[0].purpose
        groups = {"members": self.members, "ready": self.ready, "recognized": self.recognized}
        outsider = self.outsider and {"example": write(self.outsider.thing), "plan": as_texts(self.outsider.steps)}
        return {
            "name": self.name,
            "goal": write(purpose.goal),
            "target": purpose.target.name,
            "definitions": [each.to_json() for each in self.listings],
            **{key: [to_json(each) for each in group] for key, group in groups.items()},
            "complete": self.complete,
            "serves": [{"member": to_json(thing), **each._asdict()} for thing, each in self.prospects.items()] or None,
            "suggestion": outsider,
        }


def _marks(things: list[Term], group: list[Term]) -> list[str]:
    marked = set(group)
    return ["yes" if each in marked else "no" for each in things]


def show(base: Base, name: str) -> Concept | None:
    """The description of the concept with this name, with what each member can do now; or None if there is none."""
    with base:
        if not definitions_of(base, name):
            return None
        concept = described(base, name)
        if sum(map(len, base.store.relations.values())) <= MAX_FACTS_TO_PLAN:
            _add_prospects(base, concept, purpose_of(base, name))
        return concept


def described(base: Base, name: str) -> Concept:
    """A stored concept's definitions and members. Nothing is planned."""
    members = instances(base, Struct(name, (Var(),)))
    recognized = instances(base, Struct(RECOGNIZED[0], (name, Var())))
    # Facts may have given an example back what it lacked when the theory changed.
    stored = [
        replace(d, unsupported="") if d.stages and d.example in recognized else d for d in definitions_of(base, name)
    ]
    ready = [meeting(base, each.stages["regressed"], each.cast, each.objects) for each in stored if each.stages]
    listings, able = [_listing(base, each) for each in stored], members.intersection(set[Term]().union(*ready))
    return Concept(listings, in_standard_order(members), in_standard_order(able), in_standard_order(recognized))


def _listing(base: Base, stored: ConceptDefinition) -> ShownDefinition:
    shown = with_types(base, stored)
    judged = [each._replace(condition=new) for each, new in zip(verdicts(base, stored), shown.conditions("regressed"))]
    conditions = shown.conditions("functional", "context")
    context = shown.conditions("context")
    plain = [each for each in conditions if each in context and key_of(each)[1] == 1 or key_of(each) == TYPING]
    return ShownDefinition(shown, judged, [*idle_types(base, conditions), *plain])


def _add_prospects(base: Base, concept: Concept, purpose: Purpose) -> None:
    """Say when each member can serve, and find an object that serves and is no member."""
    with suppress(KBError):
        servers = Servers(base, purpose, BRIEF_EFFORT)
        with suppress(KBError):
            outsiders = in_standard_order(servers.all().keys() - set(concept.members))
            concept.complete = not outsiders
            if outsiders and (steps := search_for(base, purpose, BRIEF_EFFORT).plan_for(outsiders[0])) is not None:
                concept.outsider = Server(outsiders[0], steps)
        for place, member in enumerate(concept.members):
            concept.prospects[member] = _prospect(base, purpose, servers, member, place < MAX_MEMBERS_SHOWN)


def _prospect(base: Base, purpose: Purpose, servers: Servers, member: Term, is_shown: bool) -> Prospect:
    """Only a member that is shown gets a search of its own."""
    if not (is_shown or servers.is_whole or member in servers.found):
        return Prospect("unknown", why="the search gave up")
    try:
        if server := servers.one(member):
            return Prospect(in_steps(server.steps), len(server.steps), step_names(server.steps) or "the goal holds")
        return Prospect("never", why=obstacle(base, purpose, member, BRIEF_EFFORT) if is_shown else "no plan exists")
    except KBError as error:
        return Prospect("unknown", why=error.message.partition(";")[0])
