"""`formulate` as a command. With `roles: true`, a wider goal's plan gives a concept for each part in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

from ...kb.clauses import Statement
from ...kb.errors import KBError, located
from ...kb.syntax.writer import write
from ...kb.terms import Struct, Term, args_of, make_list, standard_order, variables
from ...kb.unify import substitute
from ..core.base import Base
from ..planning.validation import steps_of
from ..report.model import Block, heading
from ..report.result import Result
from .formulate import formulate, name_and_goal
from .formulation.examples import plan_for, state_after
from .formulation.objects import mentions, numbered_objects, participant_names
from .formulation.theory import Theory
from .listing import as_texts, conditions_in_brief, numbered_steps, step_names
from .serving.places import filled_parameters
from .show import MAX_MEMBERS_SHOWN, Concept, described


class PlayedPart(NamedTuple):
    """A role in a plan, and the concept that has been stored for it."""

    name: str
    players: list[Term]  # the plan's objects that have it
    complete: bool | None


@dataclass(repr=False)
class Roles(Result):
    goal: Term
    plan: list[Term]
    parts: list[PlayedPart]
    concepts: list[Concept]  # one for each part

    def report(self) -> list[Block]:
        blocks: list[Block] = [
            heading(f"what {write(self.goal)} asks of each thing in its plan", numbered_steps(self.plan))
        ]
        for part, concept in zip(self.parts, self.concepts):
            title = write(Struct(part.name, (concept.definitions[0].purpose.target,)))
            steps = [step for step in self.plan if any(mentions([step], each) for each in part.players)]
            members = [
                *map(write, concept.members[:MAX_MEMBERS_SHOWN]),
                *["..."][: len(concept.members) > MAX_MEMBERS_SHOWN],
            ]
            tally = replace(concept.tally, text=f"{concept.tally.text}: {', '.join(members)}", style="")
            lines = [*conditions_in_brief(concept.listings, ["functional"]), tally]
            blocks.append(heading(title, lines, f"as {', '.join(map(write, part.players))} in {step_names(steps)}"))
        return blocks

    def to_json(self) -> dict[str, Any]:
        roles = [{"players": as_texts(part.players), **each.to_json()} for part, each in zip(self.parts, self.concepts)]
        return {"goal": write(self.goal), "plan": as_texts(self.plan), "roles": roles}


def formulated(base: Base, request: Statement) -> Concept | Roles:
    """Run `formulate` as a command, and describe what it made. If describing that fails, nothing is kept."""
    with base, base.transaction():
        if not asks_for_roles(request):
            name, complete = formulate(base, request)
            return replace(described(base, name), complete=complete)
        goal, plan, parts = formulate_roles(base, request)
        return Roles(goal, plan, parts, [replace(described(base, each.name), complete=each.complete) for each in parts])


def asks_for_roles(request: Statement) -> bool:
    if (value := request.sections.get("roles", "false")) not in ("true", "false"):
        raise KBError(f"`roles:` takes true or false, not `{write(value)}`", request.source)
    return value == "true"


def formulate_roles(base: Base, request: Statement) -> tuple[Term, list[Term], list[PlayedPart]]:
    """Store a concept for each role in a plan for the goal. Gives the goal, the plan, and the roles."""
    with located(request.source):
        if clash := next((key for key in ("target", "example") if request.items(key)), None):
            raise KBError(f"`roles: true` takes every object of the plan in turn; leave out `{clash}:`")
        stem, goal = name_and_goal(base, request)
        goal, plan = _settled_plan(base, goal, request)
        casts = _casts(base, plan, Theory(base, stem, goal, plan).constants)
        if not casts:
            raise KBError(f"the plan for `{write(goal)}` has no objects that others could replace, so it has no roles")
        sections = {key: value for key, value in request.sections.items() if key != "roles"}
        names, parts = list[str](), []
        for players, word in zip(casts, participant_names(base, plan, [players[0] for players in casts])):
            wanted = f"{stem}_{_snake_case(word)}"
            names.append(next(name for i in count(1) if (name := wanted + str(i) * (i > 1)) not in names))
            own = sections | {"name": names[-1], "target": players[0], "plan": make_list(plan)}
            made = formulate(base, Statement("formulate", goal, own, request.source), "plan" not in request.sections)
            parts.append(PlayedPart(names[-1], players, made[1]))
        return goal, plan, parts


def _settled_plan(base: Base, goal: Term, request: Statement) -> tuple[Term, list[Term]]:
    """The plan that is given or found, and the goal with the values that it gives."""
    if "plan" in request.sections:
        steps = steps_of(base, request.sections["plan"], request.source)
    elif (found := plan_for(base, goal, False, request.source).steps) is None:
        raise KBError(f"no plan achieves `{write(goal)}`; `plan` says what stands in the way")
    else:
        steps = found
    answers = state_after(base, goal, steps, request.source).solve(goal)
    used = [{v: each for v, each in answer.items() if mentions(steps, each)} for answer in answers]
    best = min(used, key=lambda values: (-len(values), [standard_order(values.get(v, 0)) for v in variables(goal)]))
    return substitute(goal, best), steps


def _casts(base: Base, plan: Sequence[Term], constants: set[Term]) -> list[list[Term]]:
    """The plan's objects in order of appearance, grouped by the parameters that they are given to.

    Nothing could take the place of the `constants`, which the rules or operators name, so they have no role.
    """
    filled, casts = filled_parameters(base, plan), dict[object, list[Term]]()
    things, numbered = dict.fromkeys(arg for step in plan for arg in args_of(step)), numbered_objects(base, plan)
    for thing in [each for each in things if (type(each) is str or each in numbered) and each not in constants]:
        casts.setdefault(frozenset(each for each, things in filled.items() if thing in things), []).append(thing)
    return list(casts.values())


def _snake_case(word: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in word).lstrip("_")
